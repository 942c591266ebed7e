"""The pass over the rows that contingency tables, losses and calibration all roll up from."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Literal

import polars as pl

from evalreport.compute.decisions import LABEL, Decisions, bin_of, predicted, score
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Subject, formulas
from evalreport.compute.rows import Rows
from evalreport.compute.swaps import count_swaps
from evalreport.compute.totals import aggregate, weigh_by_group, weighted_sum
from evalreport.metrics.formulas import OfBins

# Tables of sums, as `weigh_by_group` makes them, for each model that has one. A pair of models has the first two,
# by group and class alone, with the differences of the row means' terms.
Name = Literal[
    "by_class",  # group, class, truth, flagged, bin: the cube. It sums the probability and the terms of row means
    "by_row",  # the same with a null class, for the whole row of a multiclass or multilabel task
    "cells",  # multiclass: group, class, truth, flagged, without the true negatives
    "confusions",  # multiclass: actual, predicted
    "histogram",  # the whole dataset's bin and truth, between the given edges
    "clipped",  # how many rows give what happened a probability of 0
    "swaps",  # for a pair of models: flagged_by
]
Outcomes = Mapping[Name, Mapping[Subject, pl.DataFrame]]


def count_outcomes(
    rows: Rows, decisions: Decisions, histogram_edges: Mapping[int, pl.Series], swaps: Sequence[Subject] = ()
) -> Outcomes:
    outcomes: dict[Name, dict[Subject, pl.DataFrame]] = defaultdict(dict)
    if decisions.plan.alone or any(_classes_to_count(decisions, pair) for pair in decisions.plan.pairs):
        tables = rows.reduce(partial(_count, decisions, histogram_edges, swaps), "Counting outcomes")
        for (name, subject), table in tables.items():
            outcomes[name][subject] = table
    return outcomes


def _count(
    decisions: Decisions, histogram_edges: Mapping[int, pl.Series], swaps: Sequence[Subject], frame: pl.DataFrame
) -> Iterator[tuple[tuple[Name, Subject], pl.DataFrame]]:
    layout, plan = decisions.layout, decisions.plan
    subjects = {subject: _classes_to_count(decisions, subject) for subject in (*plan.alone, *plan.pairs)}
    for class_ in (*layout.classes, None):
        table_of = cache(partial(decisions.table, layout.weighed_for(frame, class_), class_=class_))
        for subject in (subject for subject, classes in subjects.items() if class_ in classes):
            cube = _cube(layout, list(map(table_of, subject.models)), decisions.means(subject, class_))
            name: Name = "by_row" if class_ is None else "by_class"
            yield (name, subject), cube.with_columns(pl.lit(class_, pl.UInt32).alias("class"))
    for pair in swaps:
        yield ("swaps", pair), count_swaps(decisions, pair, frame)
    for model, subject in enumerate(plan.alone):
        if layout.task.kind == "multiclass":
            answers = frame.select(pl.exclude("^score_.*$"), actual=LABEL, predicted=predicted(model))
            weight = weighted_sum(None, layout.weight)
            yield ("confusions", subject), aggregate(answers, ["actual", "predicted"], weight=weight)
            cells = _multiclass_cells(answers).filter(pl.col("class") < len(layout.classes))  # without NO_CLASS
            yield ("cells", subject), weigh_by_group(layout, cells, ["class", "truth", "flagged"])
        if model in histogram_edges:
            for table in _binned_rows(decisions, frame, model, histogram_edges[model]):
                terms = [name for name in ("probability", "stake") if name in table]
                yield ("histogram", subject), weigh_by_group(layout.whole, table, ["bin", "truth"], terms)
        if layout.task.models[model].certainty:
            yield ("clipped", subject), frame.select(rows=decisions.is_clipped(model).sum().cast(pl.Float64))


def _classes_to_count(decisions: Decisions, subject: Subject) -> list[int | None]:
    """None is the whole row. Multiclass contingency tables need no pass for each class, which spares one if it can."""
    layout = decisions.layout
    for_counts = subject.baseline is None and (layout.task.kind != "multiclass" or layout.priced)
    classes = layout.classes if for_counts or decisions.means(subject, 0) else []
    for_bins = subject.baseline is None and formulas(decisions.plan.whole_task, OfBins)
    return [*classes, None] if for_bins or decisions.means(subject, None) else [*classes]


def _cube(layout: Layout, tables: list[pl.DataFrame], means: list[str]) -> pl.DataFrame:
    """Of one model's rows, or of the differences between two models'."""
    ours, *theirs = tables
    if theirs:
        return weigh_by_group(layout, ours.with_columns(ours[means] - theirs[0][means]), [], varying=means)
    means = [*means, "stake"] if "stake" in ours else means
    if "probability" in ours:
        return weigh_by_group(layout, ours, ["truth", "flagged", "bin"], ["probability"], means)
    return weigh_by_group(layout, ours, ["truth", "flagged"], varying=means)


def _multiclass_cells(answers: pl.DataFrame) -> pl.DataFrame:
    """A row is a catch or a miss of its own class, and if it is wrong, a false alarm of the predicted one."""
    actual, answer = pl.col("actual").cast(pl.UInt32), pl.col("predicted").cast(pl.UInt32)
    own_class = answers.with_columns(actual.alias("class"), truth=True, flagged=actual == answer)
    false_alarms = answers.filter(actual != answer).with_columns(answer.alias("class"), truth=False, flagged=True)
    return pl.concat([own_class, false_alarms])


def _binned_rows(decisions: Decisions, frame: pl.DataFrame, model: int, edges: pl.Series) -> Iterator[pl.DataFrame]:
    """Binary: by score. Multiclass: by confidence. Multilabel: all classes' scores together."""
    if decisions.layout.task.kind == "multiclass":
        table = frame.with_columns(probability=decisions.confidence(model), truth=decisions.correct(model))
        yield table.with_columns(bin=bin_of(pl.col("probability"), edges))
        return
    for class_ in decisions.layout.classes:
        own, truth = score(model, class_), decisions.layout.truth(class_)
        table = frame.with_columns(probability=decisions.probability(model, own), truth=truth, bin=bin_of(own, edges))
        yield table.with_columns(decisions.layout.stakes(class_))
