"""Sweeps of a dataset in memory. Each score column is sorted once, and its order serves every segmentation."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.sweep import sort
from evalreport.compute.sweep.ladder import Ladder
from evalreport.compute.sweep.table import PLACES, Corners
from evalreport.metrics.sweep import CURVE
from evalreport.predictions import SQUARED_WEIGHT, WEIGHT

ScoreAt = Callable[[sort.Indices], sort.Floats]  # by position
ByPlace = Sequence[sort.Floats]


def corner_table(
    cut: sort.Cut, score_at: ScoreAt, weights: ByPlace, squared: ByPlace, stakes: ByPlace | None = None
) -> pl.DataFrame:
    columns = {CURVE: cut.group, "score": score_at(cut.position), "score_above": score_at(cut.position_above)}
    for place, weight, squared_weight in zip(PLACES, weights, squared, strict=True):
        columns |= {place: weight, f"{place}_squared": squared_weight}
    if stakes:
        columns |= {f"{place}_stake": stake for place, stake in zip(PLACES, stakes, strict=True)}
    return pl.DataFrame(columns, schema_overrides={CURVE: pl.UInt32}).with_columns(coarse=False)


def weighted_stakes(rows: pl.DataFrame) -> sort.Floats:
    return (rows["stake"] * rows[WEIGHT] if WEIGHT in rows else rows["stake"]).to_numpy()


class Ranking:
    """One score column's rows, from the highest score to the lowest."""

    def __init__(self, layout: Layout, rows: pl.DataFrame, copies: int = 1) -> None:
        score = rows["score"].to_numpy()
        order, self.truth, self.ties = sort.descending_order(score, rows["truth"].to_numpy())
        self.order, self._score = order, score
        self.weight = None if layout.weight is None else sort.take(rows[WEIGHT].to_numpy(), self.order)
        self.stake = sort.take(weighted_stakes(rows), self.order) if "stake" in rows else None
        self.squared = sort.take(rows[SQUARED_WEIGHT].to_numpy(), self.order) if layout.reweighted else None
        self.sampled = layout.task.weight_type == "sampling"
        self.copies = copies  # of each row, one for each class that is pooled

    def score_at(self, positions: sort.Indices) -> sort.Floats:
        return sort.take(self._score, sort.take(self.order, positions))

    def ladder(self, negated: bool) -> Ladder:
        sign = -1 if negated else 1
        order = self.order[::sign]
        running = range(1, len(order) + 1) if self.weight is None else np.cumsum(self.weight[::sign])
        return Ladder(lambda step: sign * float(self._score[order[step]]), running)

    def corners(self, groups: sort.Indices | None, with_locate: bool = False) -> Corners:
        """`groups` are in the rows' own order. A group without rows has no curve."""
        ranked_groups = np.zeros(len(self.order), np.uint8) if groups is None else sort.take(groups, self.order)
        keys = sort.grouped_keys(self.truth, ranked_groups)
        cut = sort.cut_into_corners(keys, self.ties)
        if self.weight is None and self.stake is None and not with_locate:
            return Corners(corner_table(cut, self.score_at, cut.rows, cut.rows), None)
        entries, weights, squared = cut.entries(), cut.rows, cut.rows
        in_key_order = slice(None) if groups is None else self.ties.positions(keys)
        if self.weight is not None:
            weight = self.weight[in_key_order]
            weights = cut.weights(weight, entries)
            squared = weights
            if self.sampled:
                squared = cut.weights(weight**2 if self.squared is None else self.squared[in_key_order], entries)
        stakes = None if self.stake is None else cut.weights(self.stake[in_key_order], entries)
        table = corner_table(cut, self.score_at, weights, squared, stakes)
        if not with_locate:
            return Corners(table, None)
        by_row = np.empty_like(entries)
        by_row[self.order[in_key_order]] = entries
        by_copy = by_row.reshape(self.copies, -1)
        return Corners(table, lambda frame: pl.Series(by_copy[:, frame["row"][0] :][:, : frame.height].ravel()))

    def reweighed(self, groups: sort.Indices | None, factors: Sequence[sort.Floats]) -> Iterator[pl.DataFrame]:
        """The corners of one curve of all rows, for each table of factors by group and truth."""
        stratum = self.truth.astype(np.uint16)
        if groups is not None:
            stratum += 2 * sort.take(groups, self.order).astype(np.uint16)
        keys = sort.grouped_keys(self.truth, np.zeros(len(self.order), np.uint8))
        cut_all = cache(lambda: _cut_with_entries(keys, self.ties))

        def corners(table: sort.Floats) -> pl.DataFrame:
            factor = sort.take(table.ravel(), stratum)
            kept = slice(None) if factor.all() else factor > 0
            cut, entries = cut_all() if isinstance(kept, slice) else _cut_with_entries(keys[kept], self.ties)
            weight = factor if self.weight is None else factor * self.weight
            weights = cut.weights(weight[kept], entries)
            weight *= weight if self.sampled else factor  # in place, as each is as long as the rows
            return corner_table(cut, self.score_at, weights, cut.weights(weight[kept], entries))

        return map(corners, factors)


def _cut_with_entries(keys: sort.Indices, ties: sort.Ties) -> tuple[sort.Cut, sort.Indices]:
    cut = sort.cut_into_corners(keys, ties)
    return cut, cut.entries().astype(np.intp)  # which NumPy would otherwise convert for every sum


class ExactSweeper:
    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        self._layout, self._frame = layout, frame
        self._rankings: dict[ScoreColumn, Ranking] = {}
        self._locks: dict[ScoreColumn, threading.Lock] = defaultdict(threading.Lock)

    def _ranking(self, column: ScoreColumn) -> Ranking:
        with self._locks[column]:
            if column not in self._rankings:
                rows = self._layout.scored_rows(self._frame, column)
                self._rankings[column] = Ranking(self._layout, rows, rows.height // self._frame.height)
        return self._rankings[column]

    def ladder(self, column: ScoreColumn, negated: bool) -> Ladder:
        return self._ranking(column).ladder(negated)

    def _groups(self, segmentation: int) -> sort.Indices | None:
        return self._frame[self._layout.group_column(segmentation)].to_numpy() if segmentation else None

    def can_reweigh(self, segmentation: int) -> bool:
        """With clusters, a variance takes each row's derivative, and not the corners alone."""
        return not self._layout.clusters

    def reweighed(
        self, column: ScoreColumn, segmentation: int, factors: Sequence[sort.Floats]
    ) -> Iterator[pl.DataFrame]:
        return self._ranking(column).reweighed(self._groups(segmentation), factors)

    def sweep(self, column: ScoreColumn, segmentation: int, with_locate: bool) -> Corners:
        groups = self._groups(segmentation)
        if groups is not None and column.class_ is None:
            groups = np.tile(groups, len(self._layout.classes))
        return self._ranking(column).corners(groups, with_locate)
