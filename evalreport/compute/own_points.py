"""Turns the scores of a `lower_is_positive` model, which the engine holds negated, back into the user's points."""

from collections.abc import Mapping

import polars as pl

from evalreport.compute.decisions import score
from evalreport.compute.layout import ScoreColumn
from evalreport.metrics import CATALOGUE
from evalreport.predictions import Task


def own_points(task: Task, column: ScoreColumn) -> pl.Expr:
    """Each row's score as the user gave it."""
    held = score(column.model, column.class_ or 0)
    return -held if task.models[column.model].lower_is_positive else held


def in_own_points(tables: Mapping[str, pl.DataFrame], task: Task) -> Mapping[str, pl.DataFrame]:
    """The results' tables. Deciles and bands are cut in those points to begin with."""
    negated = [model.name for model in task.models if model.lower_is_positive]
    if not negated:
        return tables
    is_negated = pl.col("model").is_in(negated)
    is_a_score = pl.col("metric").is_in([name for name, metric in CATALOGUE.items() if metric.style == "threshold"])

    def turned(column: str, source: str | None = None, where: pl.Expr = is_negated) -> pl.Expr:
        return pl.when(where).then(-pl.col(source or column)).otherwise(column).alias(column)

    changes = {
        "metrics": [turned("value", where=is_negated & is_a_score)],
        "thresholds": [turned("threshold")],
        "sweeps": [turned("threshold")],
        "distributions": [turned("start", "end"), turned("end", "start")],
    }
    found = {name: table.with_columns(changes[name]) if name in changes else table for name, table in tables.items()}
    if "distributions" in found:
        found["distributions"] = found["distributions"].sort(pl.col("model").rle_id(), "start", maintain_order=True)
    return found
