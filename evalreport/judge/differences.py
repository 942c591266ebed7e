"""The evidence that one value exceeds another, in a form that can be tested against any margin."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

ROUNDING = 1e-12
COARSE_BINS = 0.05  # an error bound past which streaming could hide a dead group


class Difference(Protocol):
    @property
    def size(self) -> float: ...

    def z(self, null: float) -> float:
        """By how many standard errors the difference lies above `null`."""

    def at_face_value(self) -> "Difference | None":
        """Without its error bound, if that is too large to excuse the difference."""


def _ratio(excess: float, error: float) -> float:
    if abs(excess) <= ROUNDING:
        return 0.0
    return excess / error if error > 0 else math.copysign(math.inf, excess)


@dataclass(frozen=True)
class NormalDifference:
    size: float
    error_below: float  # the standard error toward a null below `size`
    error_above: float
    error_bound: float = 0  # how far streaming's bins may have moved it
    row_step: float = 0  # of a paired difference: how far one row can move it

    def z(self, null: float) -> float:
        excess = self.size - null
        certain = math.copysign(max(abs(excess) - self.error_bound, 0), excess)
        if excess < 0:
            return _ratio(certain, self.error_above)
        if null >= 0:
            return _ratio(certain, self.error_below)
        # A true drop of `null` takes |null| / row_step rows that disagree, and their count varies like a Poisson's,
        # however well the rows at hand agree. A gain that is shown rules out every drop.
        error = max(self.error_below, math.sqrt(-null * self.row_step))
        return max(_ratio(certain, error), self.z(0))

    def at_face_value(self) -> Difference | None:
        return replace(self, error_bound=0) if self.error_bound > COARSE_BINS else None


@dataclass(frozen=True)
class PairedShares:
    """Tango's score test, of two shares of the same rows. At a null of 0 it is McNemar's test."""

    gained: float
    lost: float
    rows: float

    @property
    def size(self) -> float:
        return (self.gained - self.lost) / self.rows

    def z(self, null: float) -> float:
        if abs(null) >= 1:
            return _ratio(self.size - null, 0)
        gained, lost, rows = self.gained, self.lost, self.rows
        linear = -gained - lost + (2 * rows - gained + lost) * null
        lost_share = (math.sqrt(max(linear**2 + 8 * rows * lost * null * (1 - null), 0)) - linear) / (4 * rows)
        return _ratio(self.size - null, math.sqrt(max(2 * lost_share + null * (1 - null), 0) / rows))

    def at_face_value(self) -> None:
        return None


def lower_limit(difference: Difference, z: float) -> float:
    """The lowest null that the difference does not exceed by `z` standard errors."""
    reach = 1e-4
    while difference.z(difference.size - reach) < z:
        reach *= 2
    rejected, kept = difference.size - reach, difference.size
    for _ in range(30):
        middle = (rejected + kept) / 2
        rejected, kept = (middle, kept) if difference.z(middle) >= z else (rejected, middle)
    return kept
