"""The metrics that draw on the contingency tables of all classes: averages, and those of the whole task.

The tables here have no keys, since their rows are in the order of the counts, and a column for each metric.
"""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from evalreport.compute.contingency import by_cell, metric_derivatives
from evalreport.compute.plan import Plan, count_values, formulas
from evalreport.compute.totals import added, repeat_rows, sum_runs
from evalreport.compute.uncertainty.influence import differentiate, or_zero
from evalreport.metrics.counts import FN, FP, TP
from evalreport.metrics.formulas import CELLS, OfClasses, OfCounts

PRESENT = TP + FN + FP > 0  # the class occurs in the truth or in the predictions


class Pooled(NamedTuple):
    values: pl.DataFrame  # by model and group
    derivatives: Callable[[pl.DataFrame], pl.DataFrame]  # by model, group, class and cell, given the classes' own


def pooled_metrics(counts: pl.DataFrame, plan: Plan) -> dict[str | None, Pooled]:
    """By average, which is None for the metrics of the whole task."""
    pooled: dict[str | None, Pooled] = {}
    if parts := [_of_classes(counts, plan, *named) for named in formulas(plan.whole_task, OfClasses).items()]:
        values = pl.DataFrame([part.values.to_series() for part in parts])
        pooled[None] = Pooled(values, lambda own: pl.DataFrame([part.derivatives(own).to_series() for part in parts]))
    if formulas(plan.averaged, OfCounts):
        pooled["macro"] = _mean_of_classes(counts, plan, weighted=False)
        pooled["weighted"] = _mean_of_classes(counts, plan, weighted=True)
        pooled["micro"] = _micro(counts, plan)
    return pooled


def _mean_of_classes(counts: pl.DataFrame, plan: Plan, weighted: bool) -> Pooled:
    zeroed = [metric.name for metric in plan.averaged if metric.zero_in_averages]
    values = counts.select(**count_values(plan.averaged)).with_columns(pl.col(zeroed).fill_nan(0))
    counted = values.select(pl.all().is_finite() & counts.select(PRESENT).to_series()).cast(pl.Float64)
    values, shares = or_zero(values), counted * (counts["tp"] + counts["fn"]) if weighted else counted
    totals = sum_runs(shares, len(plan.task.targets))
    means = sum_runs(shares * values, len(plan.task.targets)) / totals

    def derivatives(of_classes: pl.DataFrame) -> pl.DataFrame:
        cells = of_classes.height
        moved = repeat_rows(shares, cells) * of_classes[values.columns]
        if weighted:  # a positive also adds to its class's share
            is_positive = pl.int_range(cells, eager=True) % len(CELLS) >= CELLS.index("fn")
            excess = counted * (values - repeat_rows(means, values.height))
            moved += repeat_rows(excess, cells) * is_positive.cast(pl.Float64)
        return or_zero(moved / repeat_rows(totals, cells))

    return Pooled(means, derivatives)


def _micro(counts: pl.DataFrame, plan: Plan) -> Pooled:
    summed = sum_runs(counts.select(CELLS), len(plan.task.targets)).with_columns(plan.setting_columns)
    values = count_values(plan.averaged)

    def derivatives(_: pl.DataFrame) -> pl.DataFrame:
        entry = pl.int_range(counts.height * len(CELLS), eager=True)
        group, cell = entry // (len(plan.task.targets) * len(CELLS)), entry % len(CELLS)
        return metric_derivatives(summed, plan.averaged)[group * len(CELLS) + cell]

    return Pooled(summed.select(**values), derivatives)


def _of_classes(counts: pl.DataFrame, plan: Plan, name: str, formula: OfClasses) -> Pooled:
    terms = counts.select(**formula.terms).with_columns(pl.all().abs().name.suffix("_size"))
    sums = sum_runs(terms, len(plan.task.targets)).with_columns(plan.setting_columns)

    def derivatives(_: pl.DataFrame) -> pl.DataFrame:
        """By the chain rule: of the value by each sum, times that of the sum's term by each cell."""
        scales = {term: pl.col(f"{term}_size").replace(0, 1) for term in formula.terms}
        by_sum = differentiate(sums, {name: formula.value}, scales).to_series()
        by_sums = pl.DataFrame({term: by_sum.gather_every(len(scales), at) for at, term in enumerate(scales)})
        products = repeat_rows(by_sums, counts.height * len(CELLS)) * by_cell(counts, formula.terms)
        return products.select(added(products.columns).alias(name))

    return Pooled(sums.select(formula.value.alias(name)), derivatives)
