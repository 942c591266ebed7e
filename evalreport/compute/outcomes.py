"""The pass over the rows that contingency tables, losses and calibration all roll up from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from evalreport import predictions
from evalreport.compute import losses
from evalreport.compute.decisions import Decisions, bin_of, score
from evalreport.compute.plan import Subject
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, weigh_by_group, weighted_sum

Name = Literal["by_class", "by_row", "cells", "confusions", "histogram", "clipped"]


@dataclass(frozen=True)
class Outcomes:
    """Tables of sums, as `weigh_by_group` makes them, for each model or pair that has one:

    by_class     group, class, truth, flagged, bin: the cube. It sums the probability and the terms of row means
    by_row       the same with a null class, for the whole row of a multiclass or multilabel task
    cells        multiclass: group, class, truth, flagged, without the true negatives
    confusions   multiclass: actual, predicted
    histogram    the whole dataset's bin and truth, between the edges that `count_outcomes` was given
    clipped      how many rows give what happened a probability of 0

    A pair has `by_class` and `by_row`, by group and class alone, with the differences of the terms.
    """

    tables: Mapping[tuple[Name, Subject], pl.DataFrame]

    def of(self, name: Name) -> dict[Subject, pl.DataFrame]:
        return {subject: table for (own, subject), table in self.tables.items() if own == name}

    @property
    def cubes(self) -> list[tuple[Subject, pl.DataFrame]]:
        return [*self.of("by_class").items(), *self.of("by_row").items()]


def count_outcomes(rows: Rows, decisions: Decisions, histogram_edges: Mapping[int, pl.Series]) -> Outcomes:
    return Outcomes(rows.reduce(partial(_count, decisions, histogram_edges), "Counting outcomes"))


def _count(
    decisions: Decisions, histogram_edges: Mapping[int, pl.Series], frame: pl.DataFrame
) -> Iterator[tuple[tuple[Name, Subject], pl.DataFrame]]:
    task = decisions.layout.task
    for subject in (*decisions.plan.alone, *decisions.plan.pairs):
        for class_ in _classes_to_count(decisions, subject):
            if subject.baseline is None:
                table = _cube(decisions, frame, subject.model, class_)
            else:
                table = losses.sum_differences(decisions, frame, subject, class_)
            name: Name = "by_row" if class_ is None else "by_class"
            yield (name, subject), table.with_columns(pl.lit(class_, pl.UInt32).alias("class"))
    for subject in decisions.plan.alone:
        model = subject.model
        if task.kind == "multiclass":
            answers = frame.with_columns(actual=predictions.LABEL, predicted=predictions.predicted_column(model))
            weight = weighted_sum(None, decisions.layout.weight)
            yield ("confusions", subject), aggregate(answers, ["actual", "predicted"], weight=weight)
            yield ("cells", subject), _multiclass_cells(decisions, answers)
        if model in histogram_edges:
            for table in _histograms(decisions, frame, model, histogram_edges[model]):
                yield ("histogram", subject), table
        if task.models[model].score_type == "probability":
            yield ("clipped", subject), frame.select(rows=decisions.is_clipped(model).sum().cast(pl.Float64))


def _classes_to_count(decisions: Decisions, subject: Subject) -> list[int | None]:
    """None is the whole row. Multiclass contingency tables need no pass for each class, so that is spared if it can be."""
    layout, alone = decisions.layout, subject.baseline is None
    classes: list[int | None] = []
    if losses.shared_means(decisions, subject, 0) or (alone and layout.task.kind != "multiclass"):
        classes += layout.classes
    if losses.shared_means(decisions, subject, None):
        classes.append(None)
    return classes


def _cube(decisions: Decisions, frame: pl.DataFrame, model: int, class_: int | None) -> pl.DataFrame:
    table, means = decisions.table(frame, model, class_), decisions.means(model, class_)
    if "probability" in table:
        return weigh_by_group(decisions.layout, table, ["truth", "flagged", "bin"], ["probability"], means)
    return weigh_by_group(decisions.layout, table, ["truth", "flagged"], varying=means)


def _multiclass_cells(decisions: Decisions, answers: pl.DataFrame) -> pl.DataFrame:
    """A row is a catch or a miss of its own class, and if it is wrong, a false alarm of the predicted one."""
    actual, predicted = pl.col("actual").cast(pl.UInt32), pl.col("predicted").cast(pl.UInt32)
    answers = answers.select(pl.exclude("^score_.*$"))
    own_class = answers.with_columns(actual.alias("class"), truth=True, flagged=actual == predicted)
    false_alarms = answers.filter(actual != predicted).with_columns(predicted.alias("class"), truth=False, flagged=True)
    return weigh_by_group(decisions.layout, pl.concat([own_class, false_alarms]), ["class", "truth", "flagged"])


def _histograms(decisions: Decisions, frame: pl.DataFrame, model: int, edges: pl.Series) -> Iterator[pl.DataFrame]:
    """Binary: of the score. Multiclass: of the confidence. Multilabel: of all classes' scores together."""
    layout = decisions.layout
    if layout.task.kind == "multiclass":
        columns = [(decisions.confidence(model), decisions.correct(model), pl.col("value"))]
    else:
        probability = decisions.probability(model, pl.col("value"))
        columns = [(score(model, class_), layout.truth(class_), probability) for class_ in layout.classes]
    for value, truth, probability in columns:
        table = frame.with_columns(value=value, truth=truth)
        table = table.with_columns(bin=bin_of(pl.col("value"), edges), probability=probability)
        yield weigh_by_group(layout.whole, table, ["bin", "truth"], ["probability"])
