"""The threshold sweep of one score column in several groups, held as its corners.

A curve bends only at a positive's score, so a table of those scores, with each group's highest and lowest added,
holds the exact curves and every optimal threshold. All groups lie end to end in flat arrays, highest score first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer]
Flags = NDArray[np.bool_]
_FEW_GROUPS = 32


class Places(NamedTuple):
    """One number for each place that a row can have at a corner."""

    positive: Floats  # positives at the corner's score
    tied: Floats  # negatives at that score
    above: Floats  # negatives between the previous corner and this one


@dataclass(frozen=True)
class Estimate:
    """A metric's value in each group, NaN where undefined. The other parts are computed on request."""

    value: Floats
    influence: Callable[[], Places] | None = None  # the derivative by the weight of a row in each place
    error_bound: Callable[[], Floats] | None = None  # of a binned sweep


@dataclass(frozen=True, eq=False)
class Sweep:
    bounds: Indices  # group g holds corners bounds[g] to bounds[g + 1]; none is empty
    score: Floats
    score_above: Floats  # the lowest score among the negatives `above`, where there are any
    weights: Places
    squares: Places  # what rows add to a variance: squared sampling weights, else the weights
    coarse: Flags | None = None  # in a binned sweep, the corners that may hide several scores

    @property
    def first(self) -> Indices:
        return self.bounds[:-1]

    @property
    def last(self) -> Indices:
        return self.bounds[1:] - 1

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.first)

    def variance(self, influence: Places) -> Floats:
        variance, groups = np.zeros(len(self.first)), [slice(*ends) for ends in pairwise(self.bounds.tolist())]
        for values, squares in zip(influence, self.squares, strict=True):
            if len(groups) > _FEW_GROUPS:
                variance += self.total(values * values * squares)
            else:  # in one pass, with no arrays in between
                variance += [np.einsum("i,i,i", values[group], values[group], squares[group]) for group in groups]
        return variance

    def highest(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.first)

    def spread(self, per_group: Floats) -> Floats:
        """A group's value at each of its corners; a lone group broadcasts."""
        return per_group if len(per_group) == 1 else np.repeat(per_group, np.diff(self.bounds))

    def running(self, values: Floats, upward: bool = False) -> Floats:
        # Summing each group apart keeps a heavy group from costing a light one its digits.
        totals, step = np.empty_like(values), -1 if upward else 1
        for start, end in pairwise(self.bounds.tolist()):
            np.add.accumulate(values[start:end][::step], out=totals[start:end][::step])
        return totals

    def previous(self, values: Floats, at_first: float = 0.0) -> Floats:
        shifted = np.empty_like(values)
        shifted[1:] = values[:-1]
        shifted[self.first] = at_first
        return shifted

    def following(self, values: Floats) -> Floats:
        shifted = np.empty_like(values)
        shifted[:-1] = values[1:]
        shifted[self.last] = 0
        return shifted

    @cached_property
    def tp(self) -> Floats:
        return self.running(self.weights.positive)

    @cached_property
    def fp(self) -> Floats:
        return self.running(self.weights.tied + self.weights.above)

    @cached_property
    def tp_before(self) -> Floats:
        """At the next higher score, which need not be a corner."""
        return self.previous(self.tp)

    @cached_property
    def fp_before(self) -> Floats:
        return self.previous(self.fp) + self.weights.above

    @cached_property
    def positives(self) -> Floats:
        return self.tp[self.last]

    @cached_property
    def negatives(self) -> Floats:
        return self.fp[self.last]

    @cached_property
    def per_positive(self) -> Floats:
        return self.spread(1 / self.positives)

    @cached_property
    def per_negative(self) -> Floats:
        return self.spread(1 / self.negatives)

    @cached_property
    def f1(self) -> Floats:
        return self.f1_with(self.fp)

    def f1_with(self, fp: Floats) -> Floats:
        f1 = self.tp + fp
        f1 += self.spread(np.where(self.positives > 0, self.positives, np.nan))
        return np.multiply(np.divide(self.tp, f1, out=f1), 2, out=f1)

    @cached_property
    def trapezoid_height(self) -> Floats:
        return (self.precision + self.precision_before) / 2

    @cached_property
    def trapezoid_slopes(self) -> Places:
        """How the area under the trapezoids, Σ positives × height, moves with one more row in each place."""
        by_positive, by_negative = self.precision_slopes
        before_by_positive, before_by_negative = self.precision_before_slopes
        places = Places(
            self.following(before_by_positive), self.following(before_by_negative), before_by_negative.copy()
        )
        for values, at_corner in zip(places, (by_positive, by_negative, by_negative), strict=True):
            values += at_corner
            values /= 2
        np.add(places.positive, self.trapezoid_height, out=places.positive)
        return places

    @cached_property
    def precision(self) -> Floats:
        return self.tp / (self.tp + self.fp)

    @cached_property
    def precision_before(self) -> Floats:
        precision = self.tp_before / (self.tp_before + self.fp_before)
        precision[self.first] = 1
        return precision

    @cached_property
    def precision_slopes(self) -> tuple[Floats, Floats]:
        return self._slopes(self.precision, self.tp + self.fp)

    @cached_property
    def precision_before_slopes(self) -> tuple[Floats, Floats]:
        flagged = self.tp_before + self.fp_before
        flagged[self.first] = np.inf
        return self._slopes(self.precision_before, flagged)

    def _slopes(self, precision: Floats, flagged: Floats) -> tuple[Floats, Floats]:
        """How Σ positives × precision, from each corner down, moves with one more positive or negative flagged."""
        share = self.weights.positive / flagged
        by_negative = -share * precision
        return self.running(share + by_negative, upward=True), self.running(by_negative, upward=True)
