"""Sweeps of a dataset in memory. Each score column is sorted once, and its order serves every segmentation."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.sweep import sort
from evalreport.compute.sweep.sort import Flags, Floats, Indices
from evalreport.compute.sweep.table import PLACES, Corners, Locate, ScoreColumn, scored_rows
from evalreport.metrics.sweep import CURVE
from evalreport.predictions import WEIGHT


def corner_table(
    cut: sort.Cut, weights: Sequence[Floats], squared: Sequence[Floats], **scores: np.ndarray
) -> pl.DataFrame:
    columns = {CURVE: cut.group.astype(np.uint32), **scores, **dict(zip(PLACES, weights, strict=True))}
    return pl.DataFrame(columns | {f"{place}_squared": own for place, own in zip(PLACES, squared, strict=True)})


@dataclass(frozen=True)
class Ranking:
    """One score column's rows, from the highest score to the lowest."""

    score: Floats  # in the rows' own order, which spares a copy
    order: Indices
    truth: Flags
    ties: sort.Ties
    weight: Floats | None
    sampled: bool  # the weights are sampling weights

    @classmethod
    def of(cls, layout: Layout, rows: pl.DataFrame) -> Self:
        score = rows["score"].to_numpy()
        order, ranked, truth = sort.descending_order(score, rows["truth"].to_numpy())
        weight = None if layout.weight is None else sort.take(rows[WEIGHT].to_numpy(), order)
        return cls(score, order, truth, sort.Ties.of(ranked), weight, layout.task.weight_type == "sampling")

    def corners(self, groups: Indices | None) -> Corners:
        """`groups` are in the rows' own order. A group without rows has no curve."""
        keys = sort.grouped_keys(self.truth, None if groups is None else sort.take(groups, self.order))
        cut = sort.cut_into_corners(keys, self.ties)
        weights: Sequence[Floats] = cut.rows
        squared = weights
        if self.weight is not None:
            weight = self.weight if groups is None else sort.take(self.weight, self.ties.positions(keys))
            entries = cut.entries().astype(np.intp)
            weights = cut.weights(weight, entries)
            squared = cut.weights(weight**2, entries) if self.sampled else weights
        score = sort.take(self.score, sort.take(self.order, cut.position))
        score_above = sort.take(self.score, sort.take(self.order, cut.position_above))

        def locator() -> Locate:
            rows = self.order if groups is None else sort.take(self.order, self.ties.positions(keys))
            by_row = pl.Series(sort.put(cut.entries(), rows))
            return lambda frame: by_row.slice(frame["row"][0], frame.height)

        table = corner_table(cut, weights, squared, score=score, score_above=score_above)
        return Corners(table.with_columns(coarse=False), locator)


class ExactSweeper:
    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        self._layout, self._frame = layout, frame
        self._rankings: dict[ScoreColumn, Ranking] = {}
        self._locks: dict[ScoreColumn, threading.Lock] = defaultdict(threading.Lock)

    def sweep(self, column: ScoreColumn, segmentation: int) -> Corners:
        with self._locks[column]:
            if column not in self._rankings:
                self._rankings[column] = Ranking.of(self._layout, scored_rows(self._layout, self._frame, column))
        groups = None
        if segmentation:
            groups = self._frame[self._layout.group_column(segmentation)].to_numpy()
            groups = np.tile(groups, len(self._layout.classes)) if column.class_ is None else groups
        return self._rankings[column].corners(groups)
