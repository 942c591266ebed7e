"""The metrics that are means over rows, such as log loss, from the sums of their terms."""

from collections.abc import Iterable

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import NEGLIGIBLE, Estimates, combined, estimates, place
from evalreport.compute.plan import Plan, Subject, formulas
from evalreport.compute.totals import aggregate, weigh_by_group
from evalreport.compute.uncertainty.variance import SQUARED_WEIGHT, variance
from evalreport.metrics.formulas import OfRows

_WEIGHT = pl.col("weight").sum()


def shared_means(decisions: Decisions, subject: Subject, class_: int | None) -> list[str]:
    """The row means that all of a subject's models have."""
    ours, theirs = (decisions.means(model, class_) for model in (subject.models[0], subject.models[-1]))
    return [name for name in ours if name in theirs]


def sum_differences(decisions: Decisions, frame: pl.DataFrame, pair: Subject, class_: int | None) -> pl.DataFrame:
    means = shared_means(decisions, pair, class_)
    ours, theirs = (decisions.table(frame, model, class_).select(means) for model in pair.models)
    return weigh_by_group(decisions.layout, frame.hstack(ours - theirs), [], varying=means)


def loss_metrics(cubes: Iterable[tuple[Subject, pl.DataFrame]], plan: Plan) -> Estimates:
    row_means = formulas([*plan.per_class, *plan.whole_task], OfRows)
    of_whole_task = pl.col("metric").is_in([metric.name for metric in plan.whole_task])
    tables = []
    for subject, cube in cubes:
        if not (names := [name for name in row_means if name in cube]):
            continue
        by = ["group", "class"]
        means = aggregate(cube, by, *map(_mean, names), trials=_WEIGHT**2 / SQUARED_WEIGHT.sum())
        fields = {"variance": aggregate(cube, by, *map(_variance_of_mean, names)).select(names)}
        if subject.baseline is None:
            trials = means.select(pl.col("trials").alias(name) for name in names if row_means[name].proportion)
            fields |= {"value": means.select(names), "trials": trials}
        tables.append(estimates(means.select(*place(*subject)[:2], *by), **fields))
    # What spans the classes, and is no metric of the whole task, is the mean of the classes' terms.
    macro = pl.when(pl.col("class").is_null() & ~of_whole_task).then(pl.lit("macro", pl.Categorical))
    return Estimates(combined(*tables).with_columns(average=macro))


def _mean(name: str) -> pl.Expr:
    return pl.col(name).sum() / _WEIGHT


def _variance_of_mean(name: str) -> pl.Expr:
    """A row's derivative is its term's distance from the mean, over the total weight."""
    by_squares, squared = pl.col(f"{name}_by_squares"), pl.col(f"{name}_squared")
    own_mean = by_squares / SQUARED_WEIGHT
    spread = variance(own_mean - _mean(name), scatter=squared - by_squares * own_mean)
    is_rounding = spread <= NEGLIGIBLE * squared.sum()
    return (pl.when(is_rounding).then(0).otherwise(spread) / _WEIGHT**2).alias(name)
