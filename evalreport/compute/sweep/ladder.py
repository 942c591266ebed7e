"""A score column from its highest score down, without labels: where its deciles lie, and what fits a budget."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evalreport.compute.sweep.sort import Floats

_SLACK = 1e-12  # three weights of 0.1 are 0.3, whatever the rounding


@dataclass(frozen=True)
class Ladder:
    """A step is a row, or in a streamed dataset a bin with its lowest score. Steps may tie."""

    score_at: Callable[[int], float]
    running: Sequence[float] | Floats  # the weight down to each step, with its own

    @property
    def weight(self) -> float:
        return float(self.running[-1])

    def _descent(self, step: int) -> float:
        return -self.score_at(step)

    def weight_from(self, score: float) -> float:
        """At or above a step's score."""
        steps = bisect_right(range(len(self.running)), -score, key=self._descent)
        return float(self.running[steps - 1]) if steps else 0.0

    def quantiles(self, parts: int) -> list[float]:
        """The scores at ranks ⌊k·n / parts⌋, counted from 0 at the lowest. Equal ones merge."""
        above = (self.weight * k / parts * (1 - _SLACK) for k in range(1, parts))
        return sorted({self.score_at(bisect_left(self.running, weight)) for weight in above})

    def cuts_into(self, parts: int) -> list[float]:
        """Quantiles that leave no part empty, unless every score is the same."""
        lowest = self.score_at(len(self.running) - 1)
        if lowest == self.score_at(0):
            return [lowest]
        return sorted({self.above_the_lowest() if cut == lowest else cut for cut in self.quantiles(parts)})

    def above_the_lowest(self) -> float:
        """The next score up, or with none the next number."""
        lowest = self.score_at(len(self.running) - 1)
        higher = bisect_left(range(len(self.running)), -lowest, key=self._descent)
        return self.score_at(higher - 1) if higher else math.nextafter(lowest, math.inf)

    def lowest_within(self, weight: float) -> float | None:
        """The lowest threshold that flags no more than this. None if the top score alone flags more."""
        fitting = bisect_right(self.running, weight * (1 + _SLACK))
        if fitting < len(self.running):  # the steps that tie with the first one too many go with it
            fitting = bisect_left(range(fitting), self._descent(fitting), key=self._descent)
        return self.score_at(fitting - 1) if fitting else None
