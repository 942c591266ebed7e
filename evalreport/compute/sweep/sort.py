"""The NumPy kernel: sorts rows by score and group, and cuts them into corners.

A plain sort of integers is over twice as fast as an argsort, and what a key carries need not be fetched afterwards,
which matters because random access is the slowest thing here. So each sort packs all that it needs into its keys:

    once for each score column     | leading bits of the score, falling | row      | truth |
    once for each segmentation     | group                              | position | truth |

A row's position is its place in the first sort, so the second leaves every group in order of score.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer]
Flags = NDArray[np.bool_]
_BLOCK = 2**16


def descending_order(score: Floats, truth: Flags) -> tuple[Indices, Flags, "Ties"]:
    """The rows from the highest score to the lowest, their truths, and which of them tie."""
    bits = key_bits(len(score))
    rising = (0.0 - score).view(np.int64)  # which also makes −0 and 0 the same
    for block in _blocks(len(score)):  # a negative float's bits count the wrong way
        rising[block] ^= rising[block] >> 63 & (2**63 - 1)
    rising -= rising.min()
    keys, low_bits = rising.view(np.uint64), np.uint64(2**bits - 1)
    keys <<= np.uint64(64 - max(int(keys.max()).bit_length(), 1))
    keys &= ~low_bits
    _number(keys, truth)
    keys.sort()
    order: np.ndarray = keys.astype(np.int32 if bits < 32 else np.int64)
    order &= 2**bits - 1

    # Only neighbours whose leading bits agree can tie or be out of order, so only their scores are looked at.
    keys |= low_bits
    agree = keys[1:] == keys[:-1]
    close = np.flatnonzero(np.append(agree, False) | np.append(False, agree))
    close_scores = take(score, order[close] >> 1)
    if (close_scores[1:] > close_scores[:-1]).any():
        moved = np.argsort(-close_scores, kind="stable")
        order[close], close_scores = order[close[moved]], close_scores[moved]
    continues = np.zeros(len(score) + 1, bool)
    continues[close[1:]] = close_scores[1:] == close_scores[:-1]
    return order >> 1, _truths(order), Ties.of(continues)


def key_bits(positions: int) -> int:
    return (2 * positions + 1).bit_length()  # of a position and a truth


def _number(keys: np.ndarray, truth: Flags) -> None:
    """Puts 2 × position + truth into the keys' low bits."""
    for block in _blocks(len(keys)):
        keys[block] |= np.arange(2 * block.start, 2 * block.stop, 2, dtype=keys.dtype) | truth[block]


def _blocks(length: int) -> list[slice]:
    """A step in blocks keeps its intermediate arrays, such as NumPy's 64-bit copy of any positions, in the cache."""
    return [slice(start, min(start + _BLOCK, length)) for start in range(0, length, _BLOCK)]


def _truths(keys: Indices) -> Flags:
    return (keys.astype(np.uint8) & 1).view(bool)


def grouped_keys(truth: Flags, groups: Indices) -> Indices:
    """The second sort, of rows that are in order of score."""
    bits, last_group = key_bits(len(truth)), int(groups.max())
    keys: np.ndarray = np.left_shift(groups, bits, dtype=np.uint32 if last_group << bits < 2**32 else np.uint64)
    _number(keys, truth)
    if last_group:
        keys.sort()
    return keys


def order_by_codes(columns: Sequence[np.ndarray]) -> tuple[Indices, Indices] | None:
    """Small numbers packed into one key, and the rows in its order. None if the key would take over 16 bits."""
    key, combinations = np.zeros(len(columns[0]), np.uint16), 1
    for codes in columns:
        count = int(codes.max()) + 1
        if (combinations := combinations * count) >= 2**16:
            return None
        key = key * np.uint16(count) + codes.astype(np.uint16)
    return key, np.argsort(key, kind="stable").astype(np.uint32)  # a radix sort, for 16 bits


def take(values: np.ndarray, positions: Indices) -> np.ndarray:
    taken = np.empty(len(positions), values.dtype)
    for block in _blocks(len(positions)):
        values.take(positions[block], out=taken[block], mode="clip")
    return taken


@dataclass(frozen=True)
class Ties:
    """Which positions hold equal scores."""

    bits: int
    shared: Flags  # by position: another has the same score
    runs: Indices  # the first and the last position of each run of equal scores

    @classmethod
    def of(cls, continues: Flags) -> Self:
        """`continues` says of each position, and of one past the last, whether its score is that of the one before."""
        runs = np.flatnonzero(continues[1:] != continues[:-1]).reshape(-1, 2).T.copy()
        return cls(key_bits(len(continues) - 1), continues[:-1] | continues[1:], runs)

    def positions(self, keys: Indices) -> Indices:
        positions = keys & keys.dtype.type(2**self.bits - 1)
        positions >>= 1
        return positions

    def widened(self, keys: Indices, rows: Indices) -> tuple[Indices, Indices]:
        """The start and stop, among sorted keys, of the rows that share their group and score with each of `rows`."""
        starts, stops = rows.copy(), rows + 1
        positions = self.positions(keys[rows])
        tied = np.flatnonzero(take(self.shared, positions))
        run = np.searchsorted(self.runs[0], positions[tied], side="right") - 1
        first, last = self.runs[:, run].astype(keys.dtype)
        group = keys[rows[tied]] >> self.bits << self.bits
        starts[tied] = np.searchsorted(keys, group | first << 1)
        stops[tied] = np.searchsorted(keys, group | last << 1 | 1, side="right")
        return starts, stops


@dataclass(frozen=True)
class Cut:
    """Sorted keys, cut into corners."""

    group: Indices
    position: Indices
    position_above: Indices  # of the row just before the corner
    rows: tuple[Floats, ...]  # how many are positives, tied and above
    entries: Callable[[], Indices]  # for each key: its place × the number of corners + its corner

    def weights(self, weight: Floats, entries: Indices) -> tuple[Floats, ...]:
        """Like `rows`, of weights in the order of the keys."""
        return tuple(np.bincount(entries, weight, 3 * len(self.group)).reshape(3, -1))


def cut_into_corners(keys: Indices, ties: Ties) -> Cut:
    """A corner is the rows of one score in one group, if they hold a positive or are the group's first or last."""
    groups = np.arange((int(keys[-1]) >> ties.bits) + 1, dtype=keys.dtype)
    group_starts = np.unique(np.searchsorted(keys, groups << ties.bits))
    truth = _truths(keys)
    in_a_corner = truth.copy()
    in_a_corner[group_starts] = in_a_corner[group_starts - 1] = True
    marked = np.flatnonzero(in_a_corner)
    starts, stops = ties.widened(keys, marked)
    distinct = np.flatnonzero(np.append(True, starts[1:] != starts[:-1]))
    starts, stops = starts[distinct], stops[distinct]
    positives = np.add.reduceat(truth[marked], distinct, dtype=np.float64)
    above, at_the_score = starts - np.append(0, stops[:-1]), stops - starts

    def entries() -> Indices:
        count = np.uint32(len(above))
        corner = np.arange(count, dtype=np.uint32)
        as_negatives = np.column_stack([2 * count + corner, count + corner]).ravel()
        found: np.ndarray = np.repeat(as_negatives, np.column_stack([above, at_the_score]).ravel())
        found[marked[truth[marked]]] -= count
        return found

    first_keys = keys[starts]
    rows = (positives, at_the_score - positives, above.astype(np.float64))
    return Cut(first_keys >> ties.bits, ties.positions(first_keys), ties.positions(keys[starts - 1]), rows, entries)
