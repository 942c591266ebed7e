"""A few metrics of the whole dataset once more, with each row's weight multiplied by a factor."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined
from evalreport.compute.estimating import counts_of, estimate
from evalreport.compute.evaluate import Labelled
from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.outcomes import count_outcomes
from evalreport.compute.plan import column_of, formulas
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.table import measure as measure_sweep
from evalreport.compute.sweep.table import sweep_of
from evalreport.compute.tables import Tables
from evalreport.config import Config
from evalreport.metrics.formulas import OfSweep
from evalreport.predictions import SQUARED_WEIGHT, WEIGHT, Partition, Partitions, class_weight_column
from evalreport.results.reading import Measure

_NEXT_TO_NOTHING = 1e-12  # a row stays in for its other classes, and a sweep cannot take a weight of 0


class Factors(NamedTuple):
    of_row: pl.Expr  # 0 leaves the row out
    by_group_and_truth: pl.Series  # the same as a table, which only a binary task reads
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


Found = dict[tuple[int, Measure], Reweighted]  # by model and measure


def reweighted(
    labelled: Labelled, segmentation: int, ways: Sequence[Factors], measures: Sequence[Measure], config: Config
) -> list[Found]:
    """For each of the ways to reweight one segmentation's groups. The thresholds stay as they are."""
    rows = labelled.rows
    is_quick = rows.layout.task.kind == "binary" and rows.sweeper.can_reweigh(segmentation)
    of_sweeps = [measure for measure in measures if is_quick and isinstance(measure.metric.formula, OfSweep)]
    others = [measure for measure in measures if measure not in of_sweeps]
    found = _from_sweeps(labelled, segmentation, ways, of_sweeps) if of_sweeps else [{} for _ in ways]
    if others:
        found = [quick | _evaluated_anew(labelled, way, others, config) for quick, way in zip(found, ways, strict=True)]
    return found


def _from_sweeps(
    labelled: Labelled, segmentation: int, ways: Sequence[Factors], measures: Sequence[Measure]
) -> list[Found]:
    """The scores are in order already, or in bins, so this takes no sort and no pass over the rows."""
    rows, plan = labelled.rows, labelled.decisions.plan
    wanted = formulas((measure.metric for measure in measures), OfSweep)
    factors = [way.by_group_and_truth.to_numpy().reshape(-1, 2) for way in ways]

    def of_model(model: int) -> list[dict[str, pl.DataFrame]]:
        tables = rows.sweeper.reweighed(ScoreColumn(model, 0), segmentation, factors)
        return [measure_sweep(sweep_of(corners, plan.setting_columns), wanted, rows.streamed) for corners in tables]

    models = [position for position, model in enumerate(plan.task.models) if model.has_scores]
    by_model = dict(zip(models, rows.in_parallel(of_model, models), strict=True))
    return [
        {
            (model, measure): _of_a_sweep(by_model[model][way], measure.name)
            for model, measure in product(models, measures)
        }
        for way in range(len(ways))
    ]


def _of_a_sweep(measured: Mapping[str, pl.DataFrame], metric: str) -> Reweighted:
    def number(kind: str) -> float | None:
        found: float | None = measured[kind][metric].item() if metric in measured.get(kind, ()) else None
        return found if found is not None and math.isfinite(found) else None

    variance = number("variance")
    return Reweighted(number("value"), None if variance is None else math.sqrt(variance), number("error_bound"), {})


def _evaluated_anew(labelled: Labelled, factors: Factors, measures: Sequence[Measure], config: Config) -> Found:
    old, task = labelled.rows, replace(labelled.rows.layout.task, weight_type="sampling")
    plan = labelled.decisions.plan.with_metrics([column_of(measure.name) for measure in measures])
    per_class = [replace(metric, lifted_by_sampling=False) for metric in plan.per_class]  # which spares a sweep
    plan = replace(plan, task=task, per_class=per_class, pairs=[])
    partitions = _Reweighed(labelled.dataset.partitions, old.layout, factors)
    dataset = replace(labelled.dataset, partitions=partitions, segmentations=(), reweighted=True)
    rows = Rows.of(task, dataset, old.mapper, old.threads, swept=bool(formulas(per_class, OfSweep)))
    table = _estimates(rows, Decisions(rows.layout, plan, labelled.decisions.thresholds), config)
    found = {}
    for measure in measures:
        of_metric = table.filter(metric=column_of(measure.name))
        classes = of_metric.filter(pl.col("class").is_not_null())
        whole = of_metric.filter(pl.col("average").eq_missing(measure.average))
        whole = whole if task.kind == "binary" else whole.filter(pl.col("class").is_null())
        numbers = whole.select("model", "value", pl.col("variance").sqrt(), "error_bound")
        for model, value, error, bound in numbers.iter_rows():
            by_class = {task.targets[at]: own for at, own in classes.filter(model=model)["class", "value"].rows()}
            found[model, measure] = Reweighted(value, error, bound, by_class)
    return found


def _estimates(rows: Rows, decisions: Decisions, config: Config) -> Estimates:
    outcomes = count_outcomes(rows, decisions, {})
    counts = counts_of(rows, decisions, outcomes)
    tables = Tables(decisions.plan, config, rows.layout, (), counts)
    return estimate(rows, decisions, outcomes, counts, tables, combined())[0]
