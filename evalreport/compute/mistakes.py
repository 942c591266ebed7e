"""Each model's most confident errors. One pass keeps the worst so far, so its memory does not grow with the rows."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from evalreport.compute.decisions import LABEL, Decisions, predicted, score
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.rows import Rows
from evalreport.predictions import NO_CLASS, ORIGIN, WEIGHT, Dataset, origin_column
from evalreport.results.mistakes import FIRST, LAST

_GROUPS = pl.col("^group_[0-9]+$")
_NO_NUMBER = pl.lit(None, pl.Float64)
_NO_TEXT = pl.lit(None, pl.String)


def find_mistakes(dataset: Dataset, rows: Rows, decisions: Decisions, most: int) -> pl.DataFrame:
    """At most `most` for each model and kind of mistake, worst first, with a column for each segment column."""
    assert dataset.trace is not None
    worst: list[pl.DataFrame] = []
    for found in rows.map(partial(_worst_of_partition, decisions, most), "Listing mistakes"):
        worst = [_worst(pl.concat([*worst, found]), most)]
    (mistakes,) = worst
    names = pl.Series([model.name for model in rows.layout.task.models])
    named = mistakes.with_columns(dataset=pl.lit(dataset.name), model=names.gather(mistakes["model"]))
    traced = named.join(dataset.trace(mistakes[ORIGIN]), ORIGIN, maintain_order="left")
    segments = _segment_columns(dataset, rows, traced).values()
    return pl.DataFrame([*traced.select(*FIRST), *segments, *traced.select(*LAST)])


def _worst(mistakes: pl.DataFrame, most: int) -> pl.DataFrame:
    """Of equally confident ones the earliest, so that the list does not depend on how the rows were partitioned."""
    ordered = mistakes.sort("model", "mistake", -pl.col("confidence"), ORIGIN, "class")
    return ordered.filter(pl.int_range(pl.len()).over("model", "mistake") < most)


def _worst_of_partition(decisions: Decisions, most: int, frame: pl.DataFrame) -> pl.DataFrame:
    task, found = decisions.layout.task, []
    for model in range(len(task.models)):
        origin = origin_column(model) if origin_column(model) in frame.columns else ORIGIN
        shared = [pl.lit(model).alias("model"), pl.col(origin).alias(ORIGIN), _GROUPS]
        shared.append((pl.col(WEIGHT) if task.weight_type else _NO_NUMBER).alias(WEIGHT))
        kinds = _wrong_classes if task.kind == "multiclass" else _false_alarms_and_misses
        for is_wrong, columns in kinds(decisions, model):
            wrong = frame.lazy().filter(is_wrong).select(*shared, **columns)
            found.append(wrong.top_k(most, by=["confidence", ORIGIN], reverse=[False, True]))
    return _worst(pl.concat(pl.collect_all(found, engine="in-memory")), most)


def _false_alarms_and_misses(decisions: Decisions, model: int) -> Iterator[tuple[pl.Expr, dict[str, pl.Expr]]]:
    """The most confident false alarm has the highest score, and the most confident miss the lowest."""
    task = decisions.layout.task
    facts, answers = task.models[model], task.classes if task.kind == "binary" else ("false", "true")
    for class_, class_name in enumerate(task.targets):
        truth, flagged = decisions.layout.truth(class_), decisions.flagged(model, class_)
        own = score(model, class_) if facts.has_scores else _NO_NUMBER
        threshold = decisions.thresholds.get(ScoreColumn(model, class_))
        for mistake, is_positive in (("false_positive", False), ("false_negative", True)):
            columns = {
                "mistake": pl.lit(mistake),
                "class": pl.lit(class_name, pl.String),
                "label": pl.lit(answers[is_positive]),
                "prediction": pl.lit(answers[not is_positive]),
                "score": own * facts.sign,
                "threshold": pl.lit(threshold, pl.Float64) * facts.sign,
                "confidence": -own if is_positive else own,
            }
            yield (truth == is_positive) & (flagged != truth), columns


def _wrong_classes(decisions: Decisions, model: int) -> Iterator[tuple[pl.Expr, dict[str, pl.Expr]]]:
    """By the probability of the predicted class, or its score where that is no probability."""
    task = decisions.layout.task
    facts, names = task.models[model], pl.lit(pl.Series([*task.classes, NO_CLASS]))
    confidence = _NO_NUMBER
    if facts.states_confidence:
        confidence = decisions.confidence(model)
    elif facts.has_scores:
        confidence = decisions.score_of(model, predicted(model))
    columns = {
        "mistake": pl.lit("wrong_class"),
        "class": _NO_TEXT,
        "label": names.gather(LABEL),
        "prediction": names.gather(predicted(model)),
        "score": confidence,
        "threshold": _NO_NUMBER,
        "confidence": confidence.fill_null(float("-inf")),
    }
    yield ~decisions.correct(model), columns


def _segment_columns(dataset: Dataset, rows: Rows, mistakes: pl.DataFrame) -> dict[str, pl.Series]:
    """Each once, even if it is also part of a crossing."""
    columns: dict[str, pl.Series] = {}
    for number, segmentation in enumerate(dataset.segmentations, 1):
        for position, column in enumerate(segmentation.columns):
            name = f"{column} (segment)" if column in FIRST | LAST else column
            groups = pl.Series([group[position] for group in segmentation.groups], dtype=pl.String)
            columns.setdefault(name, groups.gather(mistakes[rows.layout.group_column(number)]).alias(name))
    return columns
