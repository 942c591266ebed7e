"""A few metrics of the whole dataset once more, with each row's weight multiplied by a factor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from evalreport.compute.curve_metrics import curve_metrics
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined
from evalreport.compute.estimating import counts_of, estimate
from evalreport.compute.evaluate import Labelled
from evalreport.compute.layout import Layout
from evalreport.compute.outcomes import count_outcomes
from evalreport.compute.plan import Plan, column_of
from evalreport.compute.rows import Rows
from evalreport.compute.tables import Tables
from evalreport.config import Config
from evalreport.metrics.formulas import OfSweep, Rescaled
from evalreport.predictions import SQUARED_WEIGHT, WEIGHT, Partition, Partitions, class_weight_column
from evalreport.results.reading import Measure

_NEXT_TO_NOTHING = 1e-12  # a row stays in for its other classes, and a sweep cannot take a weight of 0


class Factors(NamedTuple):
    of_row: pl.Expr  # 0 leaves the row out
    of_classes: Sequence[pl.Expr] = ()  # of a multilabel task, where each class is reweighted by its own truth


class Reweighted(NamedTuple):
    value: float | None
    standard_error: float | None
    error_bound: float | None
    by_class: Mapping[str | None, float | None]


def _reweigh(layout: Layout, factors: Factors, partition: Partition, groups: bool = True) -> pl.DataFrame:
    """The factors read the segment columns, so those are always fetched."""
    weight, squared = (pl.lit(1.0) if own is None else own for own in (layout.weight, layout.squared_weight))
    columns = {WEIGHT: weight * factors.of_row, SQUARED_WEIGHT: squared * factors.of_row**2}
    for class_, factor in enumerate(factors.of_classes):
        columns[class_weight_column(class_)] = weight * factor.clip(_NEXT_TO_NOTHING)
    frame = partition().with_columns(**columns)
    return frame.filter(pl.col(WEIGHT) > 0).rechunk() if (frame[WEIGHT] == 0).any() else frame


@dataclass(frozen=True)
class _Reweighed:
    partitions: Partitions
    layout: Layout
    factors: Factors

    def __iter__(self) -> Iterator[Partition]:
        return (partial(_reweigh, self.layout, self.factors, partition) for partition in self.partitions)

    def __len__(self) -> int:
        return len(self.partitions)


def reweighted(
    labelled: Labelled, factors: Factors, measures: Sequence[Measure], config: Config
) -> Mapping[tuple[int, Measure], Reweighted]:
    """By model and measure. The thresholds stay as they are."""
    old, task = labelled.rows, replace(labelled.rows.layout.task, weight_type="sampling")
    partitions = _Reweighed(labelled.dataset.partitions, old.layout, factors)
    dataset = replace(labelled.dataset, partitions=partitions, segmentations=(), reweighted=True)
    rows = Rows.of(task, dataset, old.mapper, old.threads)
    plan = labelled.decisions.plan.with_metrics([column_of(measure.name) for measure in measures])
    per_class = [replace(metric, lifted_by_sampling=False) for metric in plan.per_class]  # which spares a sweep
    plan = replace(plan, task=task, per_class=per_class, pairs=[])
    table = _estimates(rows, Decisions(rows.layout, plan, labelled.decisions.thresholds), config)
    found = {}
    for measure in measures:
        own = table.filter(pl.col("average").eq_missing(measure.average), metric=column_of(measure.name))
        if task.kind != "binary":
            own = own.filter(pl.col("class").is_null())
        classes = table.filter(pl.col("class").is_not_null(), metric=column_of(measure.name))
        numbers = own.select("model", "value", pl.col("variance").sqrt(), "error_bound")
        for model, value, error, error_bound in numbers.iter_rows():
            by_class = {task.targets[at]: value for at, value in classes.filter(model=model)["class", "value"].rows()}
            found[model, measure] = Reweighted(value, error, error_bound, by_class)
    return found


def _only_sweeps(plan: Plan) -> bool:
    return plan.task.kind == "binary" and all(isinstance(own.formula, OfSweep | Rescaled) for own in plan.per_class)


def _estimates(rows: Rows, decisions: Decisions, config: Config) -> Estimates:
    if _only_sweeps(decisions.plan):  # nothing is counted or averaged, which spares a pass over the rows
        return curve_metrics(rows, decisions.plan, pl.DataFrame())[0]
    outcomes = count_outcomes(rows, decisions, {})
    counts = counts_of(rows, decisions, outcomes)
    tables = Tables(decisions.plan, config, rows.layout, (), counts)
    return estimate(rows, decisions, outcomes, counts, tables, combined())[0]
