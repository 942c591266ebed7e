"""The shape that all of a dataset's numbers share: one row for each group, one column for each class."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from evalreport import predictions
from evalreport.metrics.sweep import Flags, Floats, Indices
from evalreport.predictions import Task

Scope = Literal["class", "task", "macro", "weighted", "micro"]
Pair = tuple[int, int]  # a model, and the one it is compared with


class Key(NamedTuple):
    model: int
    metric: str
    scope: Scope


class PairKey(NamedTuple):
    pair: Pair
    metric: str
    scope: Scope


@dataclass
class Measured:
    """Arrays of groups × classes, with one column outside the scope `class`. NaN where undefined."""

    value: Floats
    variance: Floats | None = None
    trials: Floats | None = None  # of a proportion: its effective sample size
    error_bound: Floats | None = None
    note: str | None = None  # about the cells marked in `noted`
    noted: Flags | None = None


@dataclass(frozen=True)
class Layout:
    task: Task
    sizes: tuple[int, ...]  # the groups in each split. Split 0 is the whole dataset; split i is segmentation i − 1

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        return (0, *accumulate(self.sizes))

    @property
    def groups(self) -> int:
        return self.offsets[-1]

    @property
    def targets(self) -> int:
        return len(self.task.targets)

    @property
    def whole(self) -> Self:
        return replace(self, sizes=(1,))

    def rows_of(self, split: int) -> slice:
        return slice(self.offsets[split], self.offsets[split + 1])

    def empty(self, columns: int) -> Floats:
        return np.full((self.groups, columns), np.nan)

    def codes(self, frame: pl.DataFrame, split: int) -> Indices | None:
        return frame[predictions.group_column(split - 1)].to_numpy() if split else None

    def truth(self, target: int) -> pl.Expr:
        if self.task.kind == "multiclass":
            return pl.col(predictions.LABEL) == target
        return pl.col(predictions.truth_column(target))

    def weights(self, frame: pl.DataFrame) -> Floats | None:
        return frame[predictions.WEIGHT].to_numpy() if self.task.weight_type else None

    def squares(self, weights: Floats | None) -> Floats | None:
        """What each row adds to a variance. A count weight stands for that many rows of weight 1."""
        return weights**2 if weights is not None and self.task.weight_type == "sampling" else weights

    @property
    def weight(self) -> pl.Expr | None:
        return pl.col(predictions.WEIGHT) if self.task.weight_type else None

    @property
    def square(self) -> pl.Expr | None:
        return pl.col(predictions.WEIGHT) ** 2 if self.task.weight_type == "sampling" else self.weight
