"""Where sweeps come from. Both sources give the same `Sweep`, so every formula serves exact and streamed data."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import polars as pl

from evalreport.compute.corners import Ranking, take
from evalreport.compute.layout import Layout
from evalreport.compute.mappers import threaded
from evalreport.compute.sums import Sums, add_up, batches
from evalreport.metrics.sweep import Flags, Floats, Indices, Sweep
from evalreport.predictions import Partition, score_column

POOLED = -1  # the target that stands for all classes at once, for micro averages
SLICE_ROWS = 500_000

Made = TypeVar("Made")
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


def _slice(frame: pl.DataFrame, start: int, groups: bool = True) -> pl.DataFrame:
    return frame.slice(start, SLICE_ROWS)


class ExactSweeps:
    def __init__(self, layout: Layout, frame: pl.DataFrame) -> None:
        self.layout, self.frame = layout, frame
        self._made: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        with self._locks[key]:
            if key not in self._made:
                self._made[key] = make()
        return cast(Made, self._made[key])

    def ranking(self, model: int, target: int) -> Ranking:
        return self._once((model, target), lambda: Ranking.of(*scored(self.layout, self.frame, model, target)))

    def _ranked_codes(self, model: int, target: int, split: int) -> Indices:
        """Splits with few groups are put in a ranking's order together, as one crossing."""
        batch = next(batch for batch in batches(self.layout) if split in batch)
        sizes = [self.layout.sizes[own] for own in batch]

        def crossed() -> Indices:
            joint = np.zeros(self.frame.height, np.min_scalar_type(prod(sizes)))
            for own, size in zip(batch, sizes, strict=True):
                joint *= size
                joint += 0 if (codes := self.layout.codes(self.frame, own)) is None else codes
            return joint

        def ranked() -> Indices:
            joint = self._once(("crossed", batch), crossed)
            return take(
                np.tile(joint, self.layout.targets) if target == POOLED else joint, self.ranking(model, target).order
            )

        joint = self._once((model, target, batch), ranked)
        position = batch.index(split)
        above = joint // prod(sizes[position + 1 :])
        return above - above // sizes[position] * sizes[position]  # NumPy divides far faster than it takes remainders

    def sweep(self, model: int, target: int, split: int) -> Swept:
        codes = self._ranked_codes(model, target, split) if split else None
        corners = self.ranking(model, target).corners(codes, self.layout.squares)

        def locator() -> Locate:
            places = corners.places()
            return lambda frame, start: places[start : start + frame.height]

        return Swept(corners.sweep, locator)

    def slices(self) -> list[Partition]:
        """The rows as partitions, so that the passes that need no order share the cores and stay small."""
        return [partial(_slice, self.frame, start) for start in range(0, self.frame.height, SLICE_ROWS)]

    def over_rows(self, work: RowWork, split: int) -> Callable[[], Sums]:
        starts = range(0, self.frame.height, SLICE_ROWS)
        sums = add_up(threaded(lambda start: work(self.frame.slice(start, SLICE_ROWS), start), starts))
        return lambda: sums
