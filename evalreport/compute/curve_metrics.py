"""Sweeps in; the estimates of every metric over them, and the points to draw, out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import polars as pl

from evalreport import progress
from evalreport.compute.averages import class_averages
from evalreport.compute.estimates import Estimates, combined, estimates, undefined_where
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.points import points_per_curve, thinned
from evalreport.compute.sweep.table import PLACES, ScoreColumn, Sweep, sweep_of
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty import curves
from evalreport.compute.uncertainty.curves import SweepKey
from evalreport.compute.uncertainty.influence import Influence, or_zero
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import OfClassPairs, OfSweep
from evalreport.metrics.sweep import COARSE, CURVE, EFFECTIVE_NEGATIVES, EFFECTIVE_POSITIVES, SEVERAL, VALUE

_UNBOUNDED = "Not computed when streaming, because the error that score bins cause in it has no known bound."


@dataclass(frozen=True)
class _Batch:
    """What is kept of some sweeps once they are measured."""

    estimates: Estimates
    points: pl.DataFrame | None
    influences: Mapping[SweepKey, Influence]


def curve_metrics(rows: Rows, plan: Plan, sizes: pl.DataFrame) -> tuple[Estimates, list[pl.DataFrame]]:
    layout = rows.layout
    scored = {position for position, model in enumerate(layout.task.models) if model.has_scores}
    subjects = [subject for subject in (*plan.alone, *plan.pairs) if scored.issuperset(subject.models)]
    models = sorted({model for subject in subjects for model in subject.models})
    if not models or not formulas(plan.per_class, OfSweep):
        return combined(), []
    request = curves.Request.of(layout, plan, subjects)
    passes = rows.segmentations_by_pass() if request.takes_a_pass else [list(layout.segmentations)]
    tables, points, sums = [], [], []
    for done, segmentations in enumerate(passes, 1):
        progress.step("Sweeping thresholds", done, len(passes))
        influences: dict[SweepKey, Influence] = {}
        for batch in rows.in_parallel(
            partial(_measure, rows, plan, request), _batches(rows, plan, models, segmentations)
        ):
            tables.append(batch.estimates)
            points += [] if batch.points is None else [batch.points]
            influences |= batch.influences
        if influences:
            sums.append(rows.reduce(partial(curves.sum_influence, request, influences), "Pairing scores"))
    by_class = combined(*tables)
    spanning = curves.of_row_sums(request, sums, by_class, sizes)
    if not plan.alone:
        return spanning.paired, []
    by_class = Estimates(by_class.filter(~pl.col("metric").is_in(request.of_class_pairs)))
    averages = class_averages(by_class, sizes, plan, spanning.macro_variances)
    return combined(by_class, averages, spanning.paired, spanning.of_class_pairs), points


def _batches(rows: Rows, plan: Plan, models: Sequence[int], segmentations: Sequence[int]) -> list[list[SweepKey]]:
    """Pooled sweeps are the longest, and go first so that the other threads do not wait for them at the end."""
    batches = []
    for pooled in (True, False) if plan.alone and plan.averaged else (False,):
        classes = [None] if pooled else list(rows.layout.classes)
        columns = [ScoreColumn(model, class_) for model in models for class_ in classes]
        keys = [SweepKey(column, segmentation) for segmentation in segmentations for column in columns]
        size = rows.sweeps_at_once(pooled)
        batches += [keys[start : start + size] for start in range(0, len(keys), size)]
    return batches


def _measure(rows: Rows, plan: Plan, request: curves.Request, keys: Sequence[SweepKey]) -> _Batch:
    layout, pooled = rows.layout, keys[0].column.class_ is None
    parts, places, locators = [], list[tuple[int, int | None, int]](), {}
    for key in keys:
        corners = rows.sweep(*key)
        points = pl.lit(points_per_curve(layout, key.segmentation), pl.UInt16)
        parts.append(corners.table.with_columns(pl.col(CURVE) + len(places), points=points))
        first = layout.first_group(key.segmentation)
        places += [(*key.column, first + group) for group in range(layout.group_counts[key.segmentation])]
        if not pooled and request.columns(key.segmentation):
            locators[key] = corners.locator()
        del corners  # it holds arrays as long as the dataset
    curve_places = pl.DataFrame(places, dict.fromkeys(("model", "class", "group"), pl.UInt32), orient="row")

    wanted = formulas(plan.averaged if pooled else plan.per_class, OfSweep)
    if pooled:
        wanted = {name: OfSweep(own.value, None, own.error_bound, own.columns) for name, own in wanted.items()}
        curve_places = curve_places.with_columns(average=pl.lit("micro"))
    else:  # only their error bounds come from single sweeps
        for name, own in formulas(plan.whole_task, OfClassPairs).items():
            wanted[name] = OfSweep(pl.len(), own.of_negatives, own.error_bound)
    tables, drawn, derivatives = [], [], []
    for block in in_blocks(pl.concat(parts, rechunk=True)):
        sweep = sweep_of(block, plan.setting_columns)
        if plan.alone and not pooled:
            drawn.append(thinned(sweep))
        fields, by_place = measure_sweep(sweep, wanted, with_bounds=rows.streamed, keep_derivatives=bool(locators))
        tables.append(fields)
        derivatives.append(by_place)
    table = estimates(curve_places, **{field: pl.concat(own[field] for own in tables) for field in tables[0]})

    influences = {}
    for key, start, part in zip(keys, accumulate((part.height for part in parts), initial=0), parts, strict=False):
        if key in locators:
            own_rows = (pl.concat(in_place).slice(start, part.height) for in_place in zip(*derivatives))
            entries = pl.concat(own_rows).select(request.columns(key.segmentation))
            influences[key] = Influence(entries.rechunk(), locators[key])
    points = pl.concat(drawn) if drawn else None
    return _Batch(table, None if points is None else curve_places[points[CURVE]].hstack(points.drop(CURVE)), influences)


def in_blocks(corners):
    import os

    B = int(os.environ.get("B", 2**17))
    curve = corners[CURVE]
    start = 0
    while start < corners.height:
        stop = curve.search_sorted(curve[min(start + B, corners.height) - 1], "right")
        yield corners.slice(start, stop - start)
        start = stop


def measure_sweep(
    sweep: Sweep, wanted: Mapping[str, OfSweep], with_bounds: bool = False, keep_derivatives: bool = False
) -> tuple[dict[str, pl.DataFrame], list[pl.DataFrame]]:
    """`value`, `variance` and `error_bound` by curve, and the derivatives for each of PLACES. Metrics are the columns."""
    fields: dict[str, dict[str, pl.Series]] = {"value": {}, "variance": {}, "error_bound": {}}
    derivatives: list[dict[str, pl.Series]] = [{} for _ in PLACES]
    enough_rows = aggregate(sweep, [CURVE], enough=(EFFECTIVE_POSITIVES > SEVERAL) & (EFFECTIVE_NEGATIVES > SEVERAL))
    table: pl.DataFrame = sweep
    for position, (name, formula) in enumerate(wanted.items()):
        # A formula's own columns are kept only while another needs them.
        needed = {column for later in list(wanted.values())[position:] for column in later.columns}
        steps = table.lazy().select(column for column in table.columns if column in sweep or column in needed)
        for column, expression in formula.columns.items():
            steps = steps if column in table else steps.with_columns(expression.alias(column))
        table = steps.collect(engine="in-memory")

        sums = {"value": formula.value}
        if with_bounds and formula.error_bound is not None:
            sums["error_bound"] = formula.error_bound
        measured = table.lazy()
        if formula.derivatives:
            in_places = {f"by_{place}": own for place, own in zip(PLACES, formula.derivatives, strict=True)}
            measured = measured.with_columns(value=formula.value.over(CURVE)).with_columns(**in_places)
            if keep_derivatives:
                frame = measured.collect(engine="in-memory")
                measured = frame.lazy()
                for kept, column in zip(derivatives, or_zero(frame.select(*in_places)), strict=True):
                    kept[name] = column
            parts = [variance(pl.col(f"by_{place}"), pl.col(f"{place}_squared")) for place in PLACES]
            sums |= {"value": VALUE.first(), "variance": parts[0] + parts[1] + parts[2]}
        for column in aggregate(measured, [CURVE], **sums).drop(CURVE):
            fields[column.name][name] = column
    tables = {field: pl.DataFrame(columns) for field, columns in fields.items()}
    if fields["variance"]:
        tables["variance"] = tables["variance"].select(pl.when(enough_rows["enough"]).then(pl.all()))
    return tables, [pl.DataFrame(columns) for columns in derivatives]
