"""Rows whose labels have not arrived. They stay in a cleaned frame, marked, with null in their label columns."""

from collections.abc import Sequence

import polars as pl

from evalreport.data.validate import PENDING

LABELS = pl.selectors.matches("^label(:[0-9]+)?$")


def labelled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.remove(PENDING) if PENDING in frame.columns and frame[PENDING].any() else frame


def waiting(frame: pl.DataFrame) -> pl.DataFrame:
    """Without their label columns."""
    return (frame.filter(PENDING) if PENDING in frame.columns else frame.clear()).drop(LABELS)


def with_made_up_labels(frame: pl.DataFrame, classes: Sequence[str]) -> pl.DataFrame:
    """So that every row can be encoded and counted. Nothing that depends on a label is read from these."""
    made_up = {}
    for column in frame.select(LABELS):
        is_indicator = column.dtype == pl.Int8
        made_up[column.name] = column.fill_null(0 if is_indicator else classes[0])
    return frame.with_columns(**made_up)
