"""Estimates made from others: averages of the classes' values, and rescaled metrics."""

import polars as pl

from evalreport.compute.estimates import IS_PAIRED, Estimates, combined, status
from evalreport.compute.plan import Plan, formulas, names
from evalreport.compute.totals import aggregate
from evalreport.metrics.formulas import Rescaled

_BY = ["model", "group", "metric"]


def class_averages(table: Estimates, sizes: pl.DataFrame, plan: Plan) -> Estimates:
    """Over the classes in which a metric is defined, as yet without variances. `pooling.py` averages the counts."""
    if not plan.averaged:
        return combined()
    table = table.filter(pl.col("metric").is_in(names(plan.averaged)), ~IS_PAIRED)
    by_class = table.join(sizes.select("group", "class", "positives"), ["group", "class"], maintain_order="left")
    numbers, tables = pl.col("value", "error_bound", "shift"), []
    for average, size in {"macro": pl.lit(1.0), "weighted": pl.col("positives")}.items():
        share = pl.when(pl.col("value").is_not_null()).then(size)
        mean = pl.when(numbers.count() > 0).then((numbers * share).sum() / share.sum()).fill_nan(None)
        tables.append(aggregate(by_class, _BY, mean.name.keep(), average=pl.lit(average, pl.Categorical)))
    return combined(*tables).with_columns(status=status(has_variance=pl.lit(False)))


def with_rescaled(table: Estimates, plan: Plan) -> Estimates:
    for name, formula in formulas(plan.per_class, Rescaled).items():
        rescaled = table.filter(metric=formula.source).with_columns(
            pl.col("value") * formula.scale + formula.shift,
            pl.col("variance") * formula.scale**2,
            pl.col("error_bound") * abs(formula.scale),
            metric=pl.lit(name, pl.Categorical),
        )
        table = combined(table, rescaled)
    return table
