"""Sweeps of a dataset that does not fit in memory: fine score bins stand in for the sort.

The bins follow the data: their edges are quantiles of a sample of the positives and of all rows, and a score that
repeats gets a bin of its own. Each bin's lowest and highest score are tracked, so a bin is known to be exact when
they agree, and every threshold is an observed score. NumPy fills them, over ten times as fast as a `group_by` does.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.sweep import sort
from evalreport.compute.sweep.exact import corner_table, weighted_stakes
from evalreport.compute.sweep.ladder import Ladder
from evalreport.compute.sweep.sort import Floats, Indices
from evalreport.compute.sweep.table import Corners
from evalreport.predictions import WEIGHT, Mapper, Partition, Partitions

MOST_BINS = 32_768
FEWEST_BINS = 32
CELL_BUDGET = 3_000_000  # groups × bins, over all models, classes and segmentations
SAMPLE_PER_BIN = 4
EDGE_SHARES = (0.6, 0.4)  # of the edges, those that follow the positives and those that follow all rows


@dataclass(frozen=True)
class Bins:
    """Of one score column. A segmentation with many groups gets fewer bins, each a run of the fine ones."""

    edges: Floats
    merged: tuple[Indices, ...]  # by segmentation: the bin that each fine bin belongs to

    def fine(self, rows: pl.DataFrame) -> Indices:
        return pl.Series(self.edges).search_sorted(rows["score"], side="right").to_numpy().astype(np.intp)

    def first_fine(self, segmentation: int) -> Indices:
        return np.flatnonzero(np.diff(self.merged[segmentation], prepend=-1))

    def count(self, segmentation: int) -> int:
        return int(self.merged[segmentation][-1]) + 1

    def cells(self, layout: Layout, rows: pl.DataFrame, fine: Indices, segmentation: int) -> Indices:
        """Numbered by group, then from the highest bin down, then by truth."""
        count = self.count(segmentation)
        cells: Indices = (2 * (count - 1 - self.merged[segmentation]))[fine] + rows["truth"].to_numpy()
        if segmentation:
            cells += rows[layout.group_column(segmentation)].to_numpy().astype(np.intp) * (2 * count)
        return cells


@dataclass(frozen=True)
class Filled:
    """One score column's bins, filled."""

    lowest: Floats  # by fine bin
    highest: Floats
    weights: list[np.ndarray]  # by segmentation: each cell's weight and, for sampling weights, its squared weight
    stakes: list[np.ndarray]  # likewise, if the rows are priced

    def __add__(self, other: "Filled") -> "Filled":
        weights = [ours + theirs for ours, theirs in zip(self.weights, other.weights, strict=True)]
        stakes = [ours + theirs for ours, theirs in zip(self.stakes, other.stakes, strict=True)]
        return Filled(np.minimum(self.lowest, other.lowest), np.maximum(self.highest, other.highest), weights, stakes)


class BinnedSweeper:
    def __init__(self, layout: Layout, partitions: Partitions, mapper: Mapper, swept: bool = True) -> None:
        """In two passes: one samples the scores to place the edges, and one fills the bins."""
        columns = layout.score_columns() + ([] if layout.task.kind == "binary" else layout.score_columns(pooled=True))
        columns = [column for column in columns if layout.task.models[column.model].has_scores]
        self._layout, self._filled = layout, dict[ScoreColumn, Filled]()
        self._bins: dict[ScoreColumn, Bins] = {}
        if columns and swept:
            self._bins = _choose_bins(layout, columns, partitions, mapper)
            for part in mapper(partial(_fill, layout, self._bins), partitions, "Counting scores"):
                for column, filled in part.items():
                    self._filled[column] = self._filled[column] + filled if column in self._filled else filled

    def ladder(self, column: ScoreColumn, negated: bool) -> Ladder:
        filled, first_fine_bins = self._filled[column], self._bins[column].first_fine(0)
        lowest = np.minimum.reduceat(filled.lowest, first_fine_bins)[::-1]
        weight = filled.weights[0][0].reshape(-1, 2).sum(axis=1)
        if negated:
            lowest, weight = -np.maximum.reduceat(filled.highest, first_fine_bins), weight[::-1]
        return Ladder(lowest[weight > 0].item, np.cumsum(weight[weight > 0]))

    def sweep(self, column: ScoreColumn, segmentation: int, with_locate: bool) -> Corners:
        filled = self._filled[column]
        weights = filled.weights[segmentation]
        table, by_cell = self._corners(
            column, segmentation, [weights[0], weights[-1], *filled.stakes[segmentation:][:1]]
        )
        locate = partial(_locate, self._layout, column, self._bins[column], segmentation, by_cell)
        return Corners(table, locate if with_locate else None)

    def can_reweigh(self, segmentation: int) -> bool:
        """The bins of very many groups are too coarse for a curve of all rows."""
        return all(4 * bins.count(segmentation) >= bins.count(0) for bins in self._bins.values())

    def reweighed(self, column: ScoreColumn, segmentation: int, factors: Sequence[Floats]) -> Iterator[pl.DataFrame]:
        weights = self._filled[column].weights[segmentation]
        weight, squared = (
            own.reshape(self._layout.group_counts[segmentation], -1, 2) for own in (weights[0], weights[-1])
        )
        for table in factors:
            factor = table[:, np.newaxis, :]
            summed = [(weight * factor).sum(axis=0).ravel(), (squared * factor**2).sum(axis=0).ravel()]
            yield self._corners(column, segmentation, summed)[0]

    def _corners(
        self, column: ScoreColumn, segmentation: int, summed: Sequence[Floats]
    ) -> tuple[pl.DataFrame, Indices]:
        """`summed` are the cells' weights, squared weights and any stakes. Each cell's entry comes with the table."""
        filled, first_fine_bins = self._filled[column], self._bins[column].first_fine(segmentation)
        lowest = np.minimum.reduceat(filled.lowest, first_fine_bins)[::-1].repeat(2)
        highest = np.maximum.reduceat(filled.highest, first_fine_bins)[::-1].repeat(2)

        # Each cell that holds rows is one weighted row to the kernel, already in order.
        cells, ties = np.flatnonzero(summed[0]), sort.Ties.of(np.arange(len(lowest) + 1) % 2 == 1)
        group, position = np.divmod(cells, len(lowest))
        cut = sort.cut_into_corners((group << ties.bits | position << 1 | cells & 1).astype(np.uint64), ties)
        entries = cut.entries()
        table = corner_table(cut, lowest.take, *(cut.weights(own[cells], entries) for own in summed))
        by_cell = np.zeros(len(summed[0]), np.uint32)
        by_cell[cells] = entries
        return table.with_columns(coarse=(lowest < highest)[cut.position]), by_cell


def _choose_bins(
    layout: Layout, columns: Sequence[ScoreColumn], partitions: Partitions, mapper: Mapper
) -> dict[ScoreColumn, Bins]:
    budget = CELL_BUDGET // len(columns) // len(layout.group_counts)
    counts = [int(np.clip(budget // groups, FEWEST_BINS, MOST_BINS)) for groups in layout.group_counts]
    size = max(SAMPLE_PER_BIN * counts[0] // len(partitions), 16)
    samples = list(mapper(partial(_sample, layout, columns, size), partitions, "Sampling scores"))
    bins = {}
    for column in columns:
        pooled = [np.concatenate(parts, axis=1) for parts in zip(*(sample[column] for sample in samples), strict=True)]
        edges = {count: _edges(pooled, count) for count in set(counts)}
        fine = np.unique(np.concatenate(list(edges.values())))
        merged = tuple(np.append(0, np.searchsorted(edges[count], fine, side="right")) for count in counts)
        bins[column] = Bins(fine, merged)
    return bins


def _sample(
    layout: Layout, columns: Sequence[ScoreColumn], size: int, partition: Partition
) -> dict[ScoreColumn, list[Floats]]:
    """Scores of the positives and of all rows, each above the weight that it stands for."""
    frame = partition(groups=False)
    samples: dict[ScoreColumn, list[Floats]] = {column: [] for column in columns}
    for column in columns:
        rows = layout.scored_rows(frame, column)
        for among in (rows.filter("truth"), rows):
            drawn = among if among.height <= size else among[np.random.default_rng(0).choice(among.height, size, False)]
            weight = np.ones(drawn.height) if layout.weight is None else drawn[WEIGHT].to_numpy()
            samples[column].append(np.stack([drawn["score"].to_numpy(), weight * among.height / max(drawn.height, 1)]))
    return samples


def _edges(samples: Sequence[Floats], bins: int) -> Floats:
    edges = []
    for (scores, weights), share in zip(samples, EDGE_SHARES, strict=True):
        values, positions, repeats = np.unique(scores, return_inverse=True, return_counts=True)
        chosen, count = np.arange(len(values)), int(bins * share)
        if len(values) > count:
            running = np.cumsum(np.bincount(positions, weights))
            chosen = np.searchsorted(running, np.linspace(0, running[-1], count)).clip(0, len(values) - 1)
        edges += [values[chosen], np.nextafter(values[chosen[repeats[chosen] > 1]], np.inf)]
    return np.unique(np.concatenate(edges))


def _fill(layout: Layout, bins: Mapping[ScoreColumn, Bins], partition: Partition) -> dict[ScoreColumn, Filled]:
    frame, filled = partition(), {}
    for column, own in bins.items():
        rows = layout.scored_rows(frame, column, *map(layout.group_column, layout.segmentations[1:]))
        fine, score = own.fine(rows), rows["score"].to_numpy()
        lowest, highest = np.full(len(own.edges) + 1, np.inf), np.full(len(own.edges) + 1, -np.inf)
        np.minimum.at(lowest, fine, score)
        np.maximum.at(highest, fine, score)
        summed = [None if layout.weight is None else rows[WEIGHT].to_numpy()]
        if layout.task.weight_type == "sampling":
            summed.append(rows.select(layout.squared_weight).to_series().to_numpy())
        weights, stakes = [], []
        for segmentation, groups in enumerate(layout.group_counts):
            cells, size = own.cells(layout, rows, fine, segmentation), 2 * groups * own.count(segmentation)
            weights.append(np.stack([np.bincount(cells, weight, size) for weight in summed]))
            if "stake" in rows:
                stakes.append(np.bincount(cells, weighted_stakes(rows), size))
        filled[column] = Filled(lowest, highest, weights, stakes)
    return filled


def _locate(
    layout: Layout, column: ScoreColumn, bins: Bins, segmentation: int, by_cell: Indices, frame: pl.DataFrame
) -> pl.Series:
    rows = layout.scored_rows(frame, column, *([layout.group_column(segmentation)] if segmentation else []))
    return pl.Series(by_cell[bins.cells(layout, rows, bins.fine(rows), segmentation)])
