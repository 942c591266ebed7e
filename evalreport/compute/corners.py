"""Rows in, a `Sweep` out: one sort for each score column, then a linear pass for each way of grouping.

NumPy does this step. Its vectorised sort of packed keys is over twice as fast as any argsort, and every later
step is a gather or a running sum in the order that the sort gives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from evalreport.metrics.sweep import Flags, Floats, Indices, Places, Sweep

PLACES = 3  # a row's place is 3 × its corner, plus its position in `Places`


def descending_order(score: Floats) -> tuple[Indices, Floats]:
    """The positions of the scores from high to low, and the scores in that order."""
    bits = max(len(score) - 1, 1).bit_length()
    keys = score.view(np.int64) >> 63  # turned into unsigned keys that fall as the score rises
    np.invert(keys, out=keys)
    keys &= np.int64(2**63 - 1)
    keys ^= score.view(np.int64)
    packed = keys.view(np.uint64)
    packed -= packed.min()
    packed <<= np.uint64(64 - max(int(packed.max()).bit_length(), 1))
    # The low bits make room for each row's position, so that one plain sort gives the order.
    low = np.uint64(2**bits - 1)
    packed &= ~low
    packed |= np.arange(len(score), dtype=np.uint32 if bits <= 32 else np.uint64)
    packed.sort()
    order = packed.astype(np.int32 if bits < 32 else np.int64)
    order &= 2**bits - 1
    ranked = take(score, order)
    # Scores that differ only in those low bits are still in row order, and are sorted again.
    prefixes = np.unique(packed[np.flatnonzero(ranked[1:] > ranked[:-1])] & ~low)
    if len(prefixes):
        starts = np.searchsorted(packed, prefixes)
        lengths = np.searchsorted(packed, prefixes | low, side="right") - starts
        rows = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        moved = rows[np.argsort(-ranked[rows])]
        order[rows], ranked[rows] = order[moved], ranked[moved]
    return order, ranked


def take(values: np.ndarray, positions: Indices) -> np.ndarray:
    """In blocks, because NumPy first copies narrow positions to 64 bits."""
    taken = np.empty(len(positions), values.dtype)
    for start in range(0, len(positions), 2**16):
        block = slice(start, start + 2**16)
        values.take(positions[block], out=taken[block], mode="clip")
    return taken


@dataclass(frozen=True)
class Corners:
    sweep: Sweep
    places: Callable[[], Indices]  # of the rows, in the order that they were given


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest score to the lowest."""

    order: Indices
    score: Floats
    truth: Flags
    weight: Floats | None

    @classmethod
    def of(cls, score: Floats, truth: Flags, weight: Floats | None) -> Self:
        order, ranked = descending_order(score)
        return cls(order, ranked, take(truth, order), None if weight is None else take(weight, order))

    def corners(self, codes: Indices | None, square: Callable[[Floats | None], Floats | None]) -> Corners:
        """`codes` are the rows' groups, in their original order. Groups without rows are left out."""
        if codes is None:
            within, ends = None, np.array([len(self.order)])
            score, truth, weight = self.score, self.truth, self.weight
        else:
            codes = take(codes, self.order)
            within = np.argsort(codes, kind="stable")  # a radix sort, which keeps each group ranked
            codes = codes[within]
            ends = np.append(np.flatnonzero(codes[1:] != codes[:-1]) + 1, len(codes))
            score, truth = self.score[within], self.truth[within]
            weight = None if self.weight is None else self.weight[within]
        found = find_corners(score, truth, ends, weight, square(weight))

        def places() -> Indices:
            ranked = found.places()
            placed = np.empty_like(ranked)
            placed[self.order if within is None else self.order[within]] = ranked
            return placed

        return Corners(found.sweep, places)


def _widened(rows: Indices, tied: Flags) -> tuple[Indices, Indices]:
    """The start and end of each row's run of equal scores. `tied[i]` says that row i continues a run."""
    starts, ends = rows.copy(), rows + 1
    inside = np.flatnonzero(tied[rows] | tied[ends])
    if len(inside):
        edges = np.flatnonzero(tied[1:] != tied[:-1])  # each longer run's first row, then its last
        run = np.searchsorted(edges[::2], rows[inside], side="right") - 1
        starts[inside], ends[inside] = edges[2 * run], edges[2 * run + 1] + 1
    return starts, ends


def find_corners(score: Floats, truth: Flags, ends: Indices, weight: Floats | None, square: Floats | None) -> Corners:
    """For rows that lie group after group, each from its highest score down, with `ends` closing the groups."""
    firsts = np.append(0, ends[:-1])
    tied = np.zeros(len(score) + 1, bool)
    np.equal(score[1:], score[:-1], out=tied[1:-1])
    tied[ends] = False
    marked = truth.copy()
    marked[firsts] = marked[ends - 1] = True
    rows = np.flatnonzero(marked)
    starts, stops = _widened(rows, tied)
    opens = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
    starts, stops = starts[opens], stops[opens]
    gaps = starts - np.append(0, stops[:-1])

    def places() -> Indices:
        corner = PLACES * np.arange(len(starts), dtype=np.int32 if len(starts) < 2**29 else np.int64)
        placed = np.repeat(
            np.column_stack([corner + 2, corner + 1]).ravel(), np.column_stack([gaps, stops - starts]).ravel()
        )
        placed -= truth
        return placed

    if weight is None:
        positive = np.add.reduceat(truth[rows], opens, dtype=np.float64)
        weights = squares = Places(positive, stops - starts - positive, gaps.astype(np.float64))
    else:
        placed = places().astype(np.intp)

        def summed(values: Floats | None) -> Places:
            return Places(*np.bincount(placed, values, PLACES * len(starts)).reshape(-1, PLACES).T.astype(float, "C"))

        weights = summed(weight)
        squares = weights if square is weight else summed(square)
    bounds = np.append(np.searchsorted(starts, firsts), len(starts))
    return Corners(Sweep(bounds, score[starts], score[starts - 1], weights, squares), places)
