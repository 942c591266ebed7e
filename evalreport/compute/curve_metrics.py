"""Sweeps in; the estimates of every metric over them, and the points to draw, out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from evalreport import progress
from evalreport.compute.averages import class_averages, with_rescaled
from evalreport.compute.estimates import NUMBERS, Estimates, combined, estimates, noted, with_variances
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.table import PLACES, in_blocks, measure, points_per_curve, sweep_of, thinned
from evalreport.compute.uncertainty.curves import RowPass, SweepKey
from evalreport.compute.uncertainty.influence import Influence, or_zero
from evalreport.compute.uncertainty.rowwise import ClassShares, Part
from evalreport.compute.uncertainty.sampling import sweep_shifts
from evalreport.metrics.formulas import OfClassPairs, OfSweep
from evalreport.metrics.sweep import CURVE

_NO_BOUND = "Not computed when streaming, because nothing bounds the error that score bins cause in it."


def curve_metrics(rows: Rows, plan: Plan, sizes: pl.DataFrame) -> tuple[Estimates, list[pl.DataFrame]]:
    row_pass = RowPass.of(rows.layout, plan)
    if not row_pass.models or not formulas(plan.per_class, OfSweep):
        return combined(), []
    passes = rows.segmentations_by_pass() if row_pass.subjects else [list(rows.layout.segmentations)]
    tables, points, sums = [], [], list[Part]()
    for done, segmentations in enumerate(passes, 1):
        progress.step("Sweeping thresholds", done, len(passes))
        influences: dict[SweepKey, Influence] = {}
        batches = _batches(rows, plan, row_pass.models, segmentations)
        measured = []
        for table, drawn, influence in rows.in_parallel(partial(_measure, rows, plan, row_pass), batches):
            measured.append(table)
            points += drawn
            influences |= influence
        if influences:
            is_averaged = plan.averaged and row_pass.varying
            shares = ClassShares.of(rows.layout, combined(*measured), sizes, row_pass.varying) if is_averaged else None
            sums += rows.reduce(partial(row_pass.count, influences, shares), "Pairing scores").items()
        tables += measured
    table = row_pass.with_class_pairs(combined(*tables), sums, sizes)
    variances = row_pass.variances(table, sums)
    table = with_variances(combined(table, class_averages(table, sizes, plan)), variances, rows.layout.clusters)
    if rows.streamed:  # everywhere or nowhere, since an average would otherwise leave classes out
        table = noted(table, (pl.col("note") == _NO_BOUND).any().over("model", "metric"), _NO_BOUND, undefined=True)
    return with_rescaled(table, plan), points


def _batches(rows: Rows, plan: Plan, models: Sequence[int], segmentations: Sequence[int]) -> list[list[SweepKey]]:
    """Pooled sweeps are the longest, and go first so that the other threads do not wait for them at the end."""
    batches = []
    for pooled in (True, False) if plan.alone and plan.averaged else (False,):
        columns = [column for column in rows.layout.score_columns(pooled) if column.model in models]
        keys = [SweepKey(column, segmentation) for column in columns for segmentation in segmentations]
        size = rows.sweeps_at_once(pooled)
        batches += [keys[start : start + size] for start in range(0, len(keys), size)]
    return batches


def _measure(
    rows: Rows, plan: Plan, row_pass: RowPass, keys: Sequence[SweepKey]
) -> tuple[Estimates, list[pl.DataFrame], dict[SweepKey, Influence]]:
    layout, pooled = rows.layout, keys[0].column.class_ is None
    parts, curves, locators = list[pl.DataFrame](), list[tuple[int, int | None, int]](), {}
    for key in keys:
        corners = rows.sweep(*key, with_locate=bool(row_pass.columns(key)))
        if corners.locate:
            locators[key] = (sum(map(len, parts)), corners.table.height, corners.locate)
        points = points_per_curve(layout, key.segmentation)
        parts.append(corners.table.with_columns(pl.col(CURVE) + len(curves), points=points))
        curves += [(*key.column, group) for group in layout.groups_of(key.segmentation)]
    places = pl.DataFrame(curves, dict.fromkeys(("model", "class", "group"), pl.UInt32), orient="row")

    wanted = formulas(plan.averaged if pooled else plan.per_class, OfSweep)
    lifted = {
        metric.name: wanted[metric.name]
        for metric in plan.per_class
        if metric.name in wanted and metric.lifted_by_sampling
    }
    if pooled and not locators:
        wanted = {name: replace(formula, derivatives=None) for name, formula in wanted.items()}
    if not pooled:  # these get their values in the row pass
        for name, formula in formulas(plan.whole_task, OfClassPairs).items():
            wanted[name] = OfSweep(pl.len(), formula.of_negatives, formula.error_bound)
    blocks, drawn = defaultdict(list), []
    for block in in_blocks(pl.concat(parts, rechunk=True)):
        sweep = sweep_of(block, plan.setting_columns)
        if plan.alone and not pooled:
            thin = thinned(sweep)
            drawn.append(places[thin[CURVE]].hstack(thin.drop(CURVE)))
        found = measure(sweep, wanted, rows.streamed, with_derivatives=bool(locators))
        if lifted and layout.task.weight_type == "sampling":
            found["shift"] = sweep_shifts(sweep, lifted, found["value"])
        for name, table in found.items():
            blocks[name].append(table)
    measured = {name: pl.concat(tables) for name, tables in blocks.items()}
    if pooled:  # the sweep has taken one row's classes for so many independent rows
        measured.pop("variance", None)

    influences = {}
    for key, (start, length, locate) in locators.items():
        entries = pl.concat(measured[place].slice(start, length) for place in PLACES)
        influences[key] = Influence(or_zero(entries[row_pass.columns(key)]).rechunk(), locate)
    places = places.with_columns(average=pl.lit("micro" if pooled else None, pl.Categorical))
    table = estimates(places, **{name: measured[name] for name in NUMBERS if name in measured})
    if any(part["coarse"].any() for part in parts):
        measures = pl.col("metric").is_in([metric.name for metric in plan.per_class if metric.is_measure])
        unbounded = measures & pl.col("value").is_not_null() & pl.col("error_bound").is_null()
        table = noted(table, unbounded, _NO_BOUND)
    return table, drawn, influences
