"""The metrics of probabilities and other means over rows, rolled up from the outcomes."""

import polars as pl

from evalreport.compute.averages import class_averages
from evalreport.compute.estimates import NEGLIGIBLE, Estimates, combined, estimates, labelled
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.variance import SQUARED_WEIGHT, variance
from evalreport.metrics.formulas import OfBins, OfRows

_WEIGHT = pl.col("weight").sum()
_BY = ["model", "baseline", "group", "class"]


def loss_metrics(outcomes: Outcomes, plan: Plan, sizes: pl.DataFrame) -> Estimates:
    tables = []
    for cubes, metrics in ((outcomes["by_class"], plan.per_class), (outcomes["by_row"], plan.whole_task)):
        for subject, cube in cubes.items():
            tables.append(_row_means(labelled(cube, subject), plan))
            if "bin" in cube and (of_bins := formulas(metrics, OfBins)):
                tables.append(_of_bins(labelled(cube, subject), of_bins, plan))
    # The macro average of a row mean is one itself, so it came with the whole row's, and has a variance.
    is_averaged = pl.col("metric").is_in(list(formulas(plan.averaged, OfRows)))
    macro = pl.when(is_averaged & pl.col("class").is_null()).then(pl.lit("macro", pl.Categorical))
    table = combined(*tables).with_columns(average=macro)
    return combined(table, class_averages(table, sizes, plan).remove(is_averaged, average="macro"))


def _row_means(cube: pl.DataFrame, plan: Plan) -> Estimates:
    means = {name: own for name, own in formulas([*plan.per_class, *plan.whole_task], OfRows).items() if name in cube}
    if not means:
        return combined()
    values = aggregate(cube, _BY, pl.col(list(means)).sum() / _WEIGHT, trials=_WEIGHT**2 / SQUARED_WEIGHT.sum())
    variances = aggregate(cube, _BY, *map(_variance_of_mean, means))
    trials = values.select(pl.col("trials").alias(name) for name, formula in means.items() if formula.proportion)
    return estimates(values[_BY], value=values[list(means)], variance=variances, trials=trials)


def _variance_of_mean(name: str) -> pl.Expr:
    """A row's derivative is its term's distance from the mean, over the total weight."""
    by_squares, squared = pl.col(f"{name}_by_squares"), pl.col(f"{name}_squared")
    own_mean = by_squares / SQUARED_WEIGHT
    spread = variance(own_mean - pl.col(name).sum() / _WEIGHT, scatter=squared - by_squares * own_mean)
    is_rounding = spread <= NEGLIGIBLE * squared.sum()
    return (pl.when(is_rounding).then(0).otherwise(spread) / _WEIGHT**2).alias(name)


def _of_bins(cube: pl.DataFrame, of_bins: dict[str, OfBins], plan: Plan) -> Estimates:
    observed, predicted = pl.col("weight").filter("truth").sum(), pl.col("probability").sum()
    bins = aggregate(cube, [*_BY, "bin"], _WEIGHT, SQUARED_WEIGHT.sum(), observed=observed, predicted=predicted)
    values = aggregate(bins.with_columns(plan.setting_columns), _BY, **{name: of_bins[name].value for name in of_bins})
    return estimates(values[_BY], value=values[list(of_bins)])
