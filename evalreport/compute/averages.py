"""Estimates made from others: averages of the classes' values, and rescaled metrics."""

import polars as pl

from evalreport.compute.estimates import COLUMNS, Estimates, combined, status
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.totals import aggregate
from evalreport.metrics.formulas import Rescaled

_BY = ["model", "group", "metric"]


def class_averages(by_class: Estimates, sizes: pl.DataFrame, plan: Plan, macro_variances: Estimates) -> Estimates:
    """Over the classes in which a metric is defined. Formulas over counts are averaged in `pooling.py`."""
    names = [metric.name for metric in plan.averaged]
    if not names:
        return combined()
    table = by_class.filter(pl.col("metric").is_in(names), pl.col("class").is_not_null(), pl.col("baseline").is_null())
    table = table.join(sizes.select("group", "class", "positives"), ["group", "class"], maintain_order="left")
    tables = []
    for average, size in {"macro": pl.lit(1.0), "weighted": pl.col("positives")}.items():
        share = pl.when(pl.col("value").is_not_null()).then(size)
        numbers = pl.col("value", "error_bound")
        mean = pl.when(numbers.count() > 0).then((numbers * share).sum() / share.sum()).fill_nan(None)
        means = aggregate(table, _BY, mean.name.keep())
        tables.append(means.with_columns(average=pl.lit(average, pl.Categorical)))
    variances = macro_variances.select(*_BY, "average", "variance", has_variance=True)
    averages = pl.concat(tables).join(variances, [*_BY, "average"], "left", maintain_order="left")
    averages = averages.with_columns(status=status(pl.col("has_variance").is_not_null()))
    return Estimates(pl.concat([combined(), averages], how="diagonal").select(COLUMNS))


def rescaled_metrics(table: Estimates, plan: Plan) -> Estimates:
    tables = []
    for name, formula in formulas(plan.per_class, Rescaled).items():
        rescaled = table.filter(metric=formula.source).with_columns(
            pl.col("value") * formula.scale + formula.shift,
            pl.col("variance") * formula.scale**2,
            pl.col("error_bound") * abs(formula.scale),
            metric=pl.lit(name, pl.Categorical),
        )
        tables.append(rescaled)
    return combined(*tables)
