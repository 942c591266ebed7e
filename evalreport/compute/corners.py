"""Rows in, a `Sweep` out: one sort of each score column, then one sort of small integers for each way of grouping.

NumPy does this step. Its vectorised sort of packed keys is over twice as fast as an argsort, and what a key carries
need not be fetched afterwards, which matters because random access is the slowest thing here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from evalreport.metrics.sweep import Flags, Floats, Indices, Places, Sweep

_BLOCK = 2**16
PLACES = 3  # a row's place is 3 × its corner, plus its position in `Places`


def descending_order(score: Floats, truth: Flags) -> tuple[Indices, Floats, Flags]:
    """The rows from the highest score to the lowest, with their scores and truths."""
    bits = _key_bits(len(score))
    keys = score.view(np.int64) >> 63  # turned into unsigned keys that fall as the score rises
    np.invert(keys, out=keys)
    keys &= np.int64(2**63 - 1)
    keys ^= score.view(np.int64)
    packed = keys.view(np.uint64)
    packed -= packed.min()
    packed <<= np.uint64(64 - max(int(packed.max()).bit_length(), 1))
    # The low bits make room for each row's number and truth, so that one plain sort gives both.
    low = np.uint64(2**bits - 1)
    packed &= ~low
    packed |= _numbered(truth)
    packed.sort()
    order: np.ndarray = packed.astype(np.int32 if bits < 32 else np.int64)
    order &= 2**bits - 1
    truth = _is_odd(order)
    order >>= 1
    ranked = take(score, order)
    # Scores that differ only in those low bits are still in row order, and are sorted again.
    prefixes = np.unique(packed[np.flatnonzero(ranked[1:] > ranked[:-1])] & ~low)
    if len(prefixes):
        starts = np.searchsorted(packed, prefixes)
        lengths = np.searchsorted(packed, prefixes | low, side="right") - starts
        rows = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
        moved = rows[np.argsort(-ranked[rows])]
        order[rows], ranked[rows], truth[rows] = order[moved], ranked[moved], truth[moved]
    return order, ranked, truth


def _key_bits(rows: int) -> int:
    return (2 * rows + 1).bit_length()


def _numbered(truth: Flags) -> Indices:
    """2 × position + truth."""
    keys: np.ndarray = np.arange(0, 2 * len(truth), 2, dtype=np.uint32 if _key_bits(len(truth)) <= 32 else np.uint64)
    keys |= truth
    return keys


def _is_odd(keys: Indices) -> Flags:
    odd = keys.astype(np.uint8)
    odd &= 1
    return odd.view(bool)


def take(values: np.ndarray, positions: Indices) -> np.ndarray:
    """In blocks, because NumPy first copies narrow positions to 64 bits."""
    taken = np.empty(len(positions), values.dtype)
    for start in range(0, len(positions), _BLOCK):
        block = slice(start, start + _BLOCK)
        values.take(positions[block].astype(np.intp), out=taken[block], mode="clip")
    return taken


@dataclass(frozen=True)
class Corners:
    sweep: Sweep
    places: Callable[[], Indices]  # of the rows, in the order that they were given


@dataclass(frozen=True)
class Scale:
    """Scores from high to low. A row's key holds its group, then its position on the scale, then its truth."""

    score: Floats
    tied: Flags  # by position: it continues a run of equal scores
    runs: Indices  # the first and last position of each such run

    @classmethod
    def of(cls, score: Floats) -> Self:
        tied = np.zeros(len(score) + 1, bool)
        np.equal(score[1:], score[:-1], out=tied[1:-1])
        return cls(score, tied, np.flatnonzero(tied[1:] != tied[:-1]).reshape(-1, 2).T.copy())

    @property
    def bits(self) -> int:
        return _key_bits(len(self.score))

    def positions(self, keys: Indices) -> Indices:
        positions = keys & keys.dtype.type(2**self.bits - 1)
        positions >>= 1
        return positions

    def widened(self, keys: Indices, rows: Indices) -> tuple[Indices, Indices]:
        """The start and end, among sorted keys, of the rows of the same group and score as each of `rows`."""
        starts, stops, positions = rows.copy(), rows + 1, self.positions(keys[rows]).astype(np.intp)
        inside = np.flatnonzero(self.tied[positions] | self.tied[1:][positions])
        first, last = self.runs[:, np.searchsorted(self.runs[0], positions[inside], side="right") - 1].astype(
            keys.dtype
        )
        group = keys[rows[inside]] >> self.bits << self.bits
        starts[inside] = np.searchsorted(keys, group | first << 1)
        stops[inside] = np.searchsorted(keys, group | last << 1 | 1, side="right")
        return starts, stops


@dataclass(frozen=True)
class Ranking:
    """Rows from the highest score to the lowest."""

    order: Indices
    scale: Scale
    keys: Indices  # without a group
    weight: Floats | None

    @classmethod
    def of(cls, score: Floats, truth: Flags, weight: Floats | None) -> Self:
        order, ranked, truth = descending_order(score, truth)
        return cls(order, Scale.of(ranked), _numbered(truth), None if weight is None else take(weight, order))

    def corners(self, codes: Indices | None, square: Callable[[Floats | None], Floats | None]) -> Corners:
        """`codes` are the groups of the ranked rows. Groups without rows are left out."""
        keys, weight = self.keys, self.weight
        if codes is not None:
            keys = codes.astype(np.uint32 if int(codes.max()).bit_length() + self.scale.bits <= 32 else np.uint64)
            keys <<= self.scale.bits
            keys |= self.keys
            keys.sort()
            weight = None if weight is None else take(weight, self.scale.positions(keys))
        found = find_corners(keys, self.scale, weight, square(weight))

        def places() -> Indices:
            ranked = found.places()
            rows = self.order if codes is None else take(self.order, self.scale.positions(keys))
            placed = np.empty_like(ranked)
            for start in range(0, len(rows), _BLOCK):
                placed[rows[start : start + _BLOCK].astype(np.intp)] = ranked[start : start + _BLOCK]
            return placed

        return Corners(found.sweep, places)


def find_corners(keys: Indices, scale: Scale, weight: Floats | None, square: Floats | None) -> Corners:
    """For sorted keys, with the weights in their order."""
    groups = np.arange((int(keys[-1]) >> scale.bits) + 1, dtype=keys.dtype)
    firsts = np.unique(np.searchsorted(keys, groups << scale.bits))
    truth = _is_odd(keys)
    marked = truth.copy()
    marked[firsts] = marked[firsts - 1] = True
    rows = np.flatnonzero(marked)
    starts, stops = scale.widened(keys, rows)
    opens = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
    starts, stops = starts[opens], stops[opens]
    gaps = starts - np.append(0, stops[:-1])

    def places() -> Indices:
        corner = PLACES * np.arange(len(starts), dtype=np.int32 if len(starts) < 2**29 else np.int64)
        placed: np.ndarray = np.repeat(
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
    score, score_above = (take(scale.score, scale.positions(keys[at])) for at in (starts, starts - 1))
    return Corners(Sweep(bounds, score, score_above, weights, squares), places)
