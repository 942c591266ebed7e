"""Sweeps of a dataset in memory. Each score column is sorted once, and its order serves every segmentation."""

import threading
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.sweep import sort
from evalreport.compute.sweep.table import PLACES, Corners
from evalreport.metrics.sweep import CURVE
from evalreport.predictions import WEIGHT


def corner_table(
    cut: sort.Cut, score: sort.Floats, weights: Sequence[sort.Floats], squared: Sequence[sort.Floats]
) -> pl.DataFrame:
    columns = {CURVE: cut.group, "score": score[cut.position], "score_above": score[cut.position_above]}
    for place, weight, squared_weight in zip(PLACES, weights, squared, strict=True):
        columns |= {place: weight, f"{place}_squared": squared_weight}
    return pl.DataFrame(columns, schema_overrides={CURVE: pl.UInt32}).with_columns(coarse=False)


class Ranking:
    """One score column's rows, from the highest score to the lowest."""

    def __init__(self, layout: Layout, rows: pl.DataFrame) -> None:
        self.order, self.score, self.truth = sort.descending_order(rows["score"].to_numpy(), rows["truth"].to_numpy())
        self.ties = sort.Ties.of(self.score)
        self.weight = None if layout.weight is None else sort.take(rows[WEIGHT].to_numpy(), self.order)
        self.sampled = layout.task.weight_type == "sampling"

    def corners(self, groups: sort.Indices | None, with_locate: bool = False) -> Corners:
        """`groups` are in the rows' own order. A group without rows has no curve."""
        ranked_groups = np.zeros(len(self.order), np.uint8) if groups is None else sort.take(groups, self.order)
        keys = sort.grouped_keys(self.truth, ranked_groups)
        cut = sort.cut_into_corners(keys, self.ties)
        if self.weight is None and not with_locate:
            return Corners(corner_table(cut, self.score, cut.rows, cut.rows), None)
        entries, positions = cut.entries(), self.ties.positions(keys)
        weights = squared = cut.rows
        if self.weight is not None:
            weight = self.weight if groups is None else sort.take(self.weight, positions)
            weights = cut.weights(weight, entries)
            squared = cut.weights(weight**2, entries) if self.sampled else weights
        table = corner_table(cut, self.score, weights, squared)
        if not with_locate:
            return Corners(table, None)
        by_row = pl.Series(sort.put(entries, self.order if groups is None else sort.take(self.order, positions)))
        return Corners(table, lambda frame: by_row.slice(frame["row"][0], frame.height))


class ExactSweeper:
    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        self._layout, self._frame = layout, frame
        self._rankings: dict[ScoreColumn, Ranking] = {}
        self._locks: dict[ScoreColumn, threading.Lock] = defaultdict(threading.Lock)

    def sweep(self, column: ScoreColumn, segmentation: int, with_locate: bool) -> Corners:
        with self._locks[column]:
            if column not in self._rankings:
                self._rankings[column] = Ranking(self._layout, self._layout.scored_rows(self._frame, column))
        groups = self._frame[self._layout.group_column(segmentation)].to_numpy() if segmentation else None
        if groups is not None and column.class_ is None:
            groups = np.tile(groups, len(self._layout.classes))
        return self._rankings[column].corners(groups, with_locate)
