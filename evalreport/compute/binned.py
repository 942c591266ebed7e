"""Sweeps of a dataset that does not fit in memory, from positives and negatives counted in fine score bins.

The bins follow the data: their edges are quantiles of a sample of the positives and of all rows, and a score that
repeats gets a bin of its own. Each bin's lowest and highest score are tracked, so a bin is known to be exact when
they agree, and every threshold is an observed score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from evalreport.compute.corners import Scale, find_corners
from evalreport.compute.layout import Layout
from evalreport.compute.sums import Sums, add_up
from evalreport.compute.sweeps import POOLED, Locate, RowWork, Swept, repeated, scored
from evalreport.metrics.sweep import Flags, Floats, Indices
from evalreport.predictions import Mapper, Partition

MOST_BINS = 32_768
FEWEST_BINS = 32
CELL_BUDGET = 3_000_000  # groups × bins, over all models, classes and splits
SAMPLE_PER_BIN = 4

Column = tuple[int, int]  # a model and a target


@dataclass(frozen=True)
class Bins:
    """Of one score column. A split with many groups gets fewer bins, each a run of the fine ones."""

    edges: Floats
    merged: tuple[Indices, ...]  # by split: the bin that each fine bin belongs to

    def fine(self, score: Floats) -> Indices:
        return pl.Series(self.edges).search_sorted(pl.Series(score), side="right").to_numpy()

    def size(self, split: int) -> int:
        return int(self.merged[split][-1]) + 1

    def cells(self, fine: Indices, truth: Flags, codes: Indices | None, split: int) -> Indices:
        """Numbered by group, then from the highest bin down, then by truth."""
        cells = (2 * (self.size(split) - 1 - self.merged[split]))[fine]
        cells += truth
        return cells if codes is None else cells + codes.astype(np.intp) * (2 * self.size(split))


def _sample(layout: Layout, columns: Sequence[Column], size: int, partition: Partition) -> dict[Column, list[Floats]]:
    """Scores of the positives and of all rows, each beside the weight that it stands for."""
    frame, samples = partition(groups=False), {}
    for column in columns:
        score, truth, weight = scored(layout, frame, *column)
        parts = []
        for rows in (np.flatnonzero(truth), np.arange(len(score))):
            drawn = rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)
            weights = np.ones(len(drawn)) if weight is None else weight[drawn]
            parts.append(np.stack([score[drawn], weights * len(rows) / max(len(drawn), 1)]))
        samples[column] = parts
    return samples


def _edges(samples: Sequence[Floats], bins: int) -> Floats:
    edges = []
    for (scores, weights), share in zip(samples, (0.6, 0.4), strict=True):
        values, positions, repeats = np.unique(scores, return_inverse=True, return_counts=True)
        chosen, count = np.arange(len(values)), int(bins * share)
        if len(values) > count:
            running = np.cumsum(np.bincount(positions, weights))
            chosen = np.searchsorted(running, np.linspace(0, running[-1], count)).clip(0, len(values) - 1)
        edges += [values[chosen], np.nextafter(values[chosen[repeats[chosen] > 1]], np.inf)]
    return np.unique(np.concatenate(edges))


def _count(layout: Layout, bins: dict[Column, Bins], partition: Partition) -> tuple[Sums, dict[Column, Floats]]:
    frame, counts, extremes = partition(), Sums(), {}
    for (model, target), own in bins.items():
        score, truth, weight = scored(layout, frame, model, target)
        fine, square = own.fine(score).astype(np.intp), layout.squares(weight)
        extremes[model, target] = np.full((2, len(own.edges) + 1), np.inf)  # the lowest, and minus the highest
        np.minimum.at(extremes[model, target][0], fine, score)
        np.minimum.at(extremes[model, target][1], fine, -score)
        for split, groups in enumerate(layout.sizes):
            codes = repeated(layout.codes(frame, split), layout.targets if target == POOLED else 1)
            cells, size = own.cells(fine, truth, codes, split), 2 * groups * own.size(split)
            summed = [weight] if square is weight else [weight, square]
            counts[model, target, split] = np.stack([np.bincount(cells, values, size) for values in summed])
    return counts, extremes


def _locate(
    layout: Layout, column: Column, bins: Bins, split: int, places: Indices, frame: pl.DataFrame, start: int
) -> Indices:
    score, truth, _ = scored(layout, frame, *column)
    return places[bins.cells(bins.fine(score), truth, layout.codes(frame, split), split)]


def _row_work(requests: dict[int, RowWork], groups: bool, partition: Partition) -> Sums:
    frame = partition(groups=groups)
    return Sums({(ticket, key): sums for ticket, work in requests.items() for key, sums in work(frame, 0).items()})


class BinnedSweeps:
    def __init__(
        self, layout: Layout, columns: Sequence[Column], partitions: Sequence[Partition], mapper: Mapper
    ) -> None:
        self.layout, self.partitions, self.mapper = layout, partitions, mapper
        self._requests: list[tuple[RowWork, int]] = []
        self._served: dict[int, Sums] = {}
        if columns:
            self._bins = self._choose_bins(columns)
            self._counts = Sums()
            self._extremes: dict[Column, Floats] = {}
            for counts, extremes in mapper(partial(_count, layout, self._bins), partitions, "Counting scores"):
                self._counts.add(counts)
                self._extremes = {
                    key: np.minimum(ends, self._extremes.get(key, ends)) for key, ends in extremes.items()
                }

    def _choose_bins(self, columns: Sequence[Column]) -> dict[Column, Bins]:
        budget = CELL_BUDGET // len(columns) // len(self.layout.sizes)
        sizes = [int(np.clip(budget // groups, FEWEST_BINS, MOST_BINS)) for groups in self.layout.sizes]
        each = max(SAMPLE_PER_BIN * sizes[0] // len(self.partitions), 16)
        samples = list(self.mapper(partial(_sample, self.layout, columns, each), self.partitions, "Sampling scores"))
        bins = {}
        for column in columns:
            pooled = [np.concatenate([sample[column][part] for sample in samples], axis=1) for part in (0, 1)]
            edges = {size: _edges(pooled, size) for size in set(sizes)}
            fine = np.unique(np.concatenate(list(edges.values())))
            merged = tuple(np.append(0, np.searchsorted(edges[size], fine, side="right")) for size in sizes)
            bins[column] = Bins(fine, merged)
        return bins

    def sweep(self, model: int, target: int, split: int) -> Swept:
        bins, counts = self._bins[model, target], self._counts[model, target, split]
        firsts = np.flatnonzero(np.diff(bins.merged[split], prepend=-1))
        lowest, negated_highest = np.minimum.reduceat(self._extremes[model, target], firsts, axis=1)[:, ::-1]
        # Each filled cell is one weighted row to the exact sweep.
        cells = np.flatnonzero(counts[0])
        scale, weight = Scale.of(np.repeat(lowest, 2)), counts[0][cells].astype(float)
        group, position = np.divmod(cells, len(scale.score))
        keys = (group << scale.bits | position << 1 | cells & 1).astype(np.uint64)
        corners = find_corners(keys, scale, weight, weight if len(counts) == 1 else counts[1][cells])
        coarse = np.isin(corners.sweep.score, lowest[lowest < -negated_highest])

        def locator() -> Locate:
            places = np.zeros(counts.shape[1], np.int32)
            places[cells] = corners.places()
            return partial(_locate, self.layout, (model, target), bins, split, places)

        return Swept(replace(corners.sweep, coarse=coarse), locator)

    def over_rows(self, work: RowWork, split: int) -> Callable[[], Sums]:
        self._requests.append((work, split))
        return partial(self._answer, len(self._requests) - 1)

    def _answer(self, ticket: int) -> Sums:
        if ticket not in self._served:
            waiting = {index: request for index, request in enumerate(self._requests) if index not in self._served}
            requests = {index: work for index, (work, _) in waiting.items()}
            work = partial(_row_work, requests, any(split for _, split in waiting.values()))
            sums = add_up(self.mapper(work, self.partitions, "Pairing scores"))
            for index in waiting:
                self._served[index] = Sums({key: value for (owner, key), value in sums.items() if owner == index})
        return self._served[ticket]
