"""A sweep as a Polars frame. `metrics/sweep.py` explains its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, NewType

import polars as pl

from evalreport import predictions
from evalreport.compute.layout import Layout
from evalreport.metrics.sweep import ABOVE, CURVE, FP, POSITIVES, TIED, TP, previous

Sweep = NewType("Sweep", pl.DataFrame)
Locate = Callable[[pl.DataFrame], pl.Series]
PLACES = ("positives", "tied", "above")


class ScoreColumn(NamedTuple):
    model: int
    class_: int | None  # None pools all classes, for micro averages


@dataclass(frozen=True)
class Corners:
    """Of one score column in the groups of one segmentation, which `curve` numbers from 0."""

    table: pl.DataFrame  # curve, score, score_above, coarse, and the weight and squared weight in each place
    locator: Callable[[], Locate]  # finds a row's entry in a table with a block of corners for each of `PLACES`


def scored_rows(layout: Layout, frame: pl.DataFrame, column: ScoreColumn, *others: str) -> pl.DataFrame:
    """`score`, `truth`, any weight and `others`. Pooled, the classes follow one another."""
    classes = layout.classes if column.class_ is None else [column.class_]
    shared = [*others] if layout.weight is None else [*others, predictions.WEIGHT]
    return pl.concat(
        frame.select(*shared, score=predictions.score_column(column.model, class_), truth=layout.truth(class_))
        for class_ in classes
    )


def sweep_of(corners: pl.DataFrame, settings: Sequence[pl.Expr] = ()) -> Sweep:
    """Adds the running counts. Summing each curve apart keeps a heavy group from costing a light one its digits."""
    curve = pl.col(CURVE)
    table = corners.set_sorted(CURVE).lazy()
    table = table.with_columns(
        *settings,
        is_first=curve.ne_missing(curve.shift(1)),
        is_last=curve.ne_missing(curve.shift(-1)),
        tp=POSITIVES.cum_sum().over(CURVE),
        fp=(TIED + ABOVE).cum_sum().over(CURVE),
    )
    table = table.with_columns(
        tp_before=previous(TP),
        fp_before=previous(FP) + ABOVE,
        all_positives=TP.last().over(CURVE),
        all_negatives=FP.last().over(CURVE),
    )
    return Sweep(table.collect(engine="in-memory"))
