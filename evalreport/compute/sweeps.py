"""Where sweeps come from. Both sources give the same `Sweep`, so every formula serves exact and streamed data."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from evalreport.compute.corners import Ranking
from evalreport.compute.layout import Layout
from evalreport.compute.mappers import threaded
from evalreport.compute.sums import Sums, add_up
from evalreport.metrics.sweep import Flags, Floats, Indices, Sweep
from evalreport.predictions import score_column

POOLED = -1  # the target that stands for all classes at once, for micro averages
SLICE_ROWS = 500_000

Locate = Callable[[pl.DataFrame, int], Indices]  # the places of a frame's rows, given the first row's position
RowWork = Callable[[pl.DataFrame, int], Sums]


@dataclass(frozen=True)
class Swept:
    sweep: Sweep
    locator: Callable[[], Locate]


class Sweeps(Protocol):
    def sweep(self, model: int, target: int, split: int) -> Swept: ...

    def over_rows(self, work: RowWork, split: int) -> Callable[[], Sums]:
        """`work` summed over all rows. A streamed dataset gathers such requests and serves them in one pass."""


def scored(layout: Layout, frame: pl.DataFrame, model: int, target: int) -> tuple[Floats, Flags, Floats | None]:
    """Scores, truths and weights. Pooled, the classes follow one another."""
    targets = range(layout.targets) if target == POOLED else [target]
    truths = frame.select(layout.truth(one).alias(str(one)) for one in targets)
    score = pl.concat([frame[score_column(model, one)] for one in targets])
    weight = layout.weights(frame)
    return score.to_numpy(), pl.concat(truths.get_columns()).to_numpy(), repeated(weight, len(targets))


def repeated(values: np.ndarray | None, times: int) -> np.ndarray | None:
    return values if values is None or times == 1 else np.tile(values, times)


class ExactSweeps:
    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        self.layout, self.frame = layout, frame
        self._rankings: dict[tuple[int, int], Ranking] = {}
        self._locks: dict[tuple[int, int], threading.Lock] = defaultdict(threading.Lock)

    def ranking(self, model: int, target: int) -> Ranking:
        with self._locks[model, target]:
            if (model, target) not in self._rankings:
                self._rankings[model, target] = Ranking.of(*scored(self.layout, self.frame, model, target))
        return self._rankings[model, target]

    def sweep(self, model: int, target: int, split: int) -> Swept:
        codes = repeated(self.layout.codes(self.frame, split), self.layout.targets if target == POOLED else 1)
        corners = self.ranking(model, target).corners(codes, self.layout.squares)

        def locator() -> Locate:
            places = corners.places()
            return lambda frame, start: places[start : start + frame.height]

        return Swept(corners.sweep, locator)

    def over_rows(self, work: RowWork, split: int) -> Callable[[], Sums]:
        starts = range(0, self.frame.height, SLICE_ROWS)
        sums = add_up(threaded(lambda start: work(self.frame.slice(start, SLICE_ROWS), start), starts))
        return lambda: sums
