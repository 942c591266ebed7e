"""How a dataset's groups are numbered, and where its rows hold their truths and weights."""

from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import polars as pl

from evalreport import predictions
from evalreport.metrics.costs import FN_COST, FP_COST
from evalreport.predictions import Task

MOST_CROSSED_GROUPS = 1024


class ScoreColumn(NamedTuple):
    model: int
    class_: int | None  # None pools all classes, for micro averages


@dataclass(frozen=True)
class Layout:
    """Segmentation 0 is the whole dataset, as group 0. The groups of the others follow, numbered through."""

    task: Task
    group_counts: tuple[int, ...] = (1,)  # by segmentation
    clusters: tuple[int, ...] = ()  # how many each group holds; empty where the rows are independent
    priced: bool = False  # each row has costs of its own
    reweighted: bool = False  # each row has a squared weight of its own

    @property
    def whole(self) -> "Layout":
        """Without the segments."""
        return replace(self, group_counts=(1,), clusters=self.clusters[:1])

    @property
    def segmentations(self) -> range:
        return range(len(self.group_counts))

    @property
    def groups(self) -> int:
        return sum(self.group_counts)

    @property
    def classes(self) -> range:
        """Those that are evaluated one against the rest: a binary task has one."""
        return range(len(self.task.targets))

    def groups_of(self, segmentation: int) -> range:
        return range(sum(self.group_counts[:segmentation]), sum(self.group_counts[: segmentation + 1]))

    def place(self, model: int | pl.Series, group: pl.Series, class_: int | pl.Series | None) -> pl.Series:
        """The row in a table that has one for each model and group in order, and with `class_` for each class too."""
        place = group + model * self.groups
        return place if class_ is None else place * len(self.classes) + class_

    def score_columns(self, pooled: bool = False) -> list[ScoreColumn]:
        classes = [None] if pooled else list(self.classes)
        return [ScoreColumn(model, class_) for model in range(len(self.task.models)) for class_ in classes]

    def scored_rows(self, frame: pl.DataFrame, column: ScoreColumn, *others: str) -> pl.DataFrame:
        """`score`, `truth`, any weight and `stake`, and `others`. Pooled, the classes follow one another."""
        shared = [*map(pl.col, (*others, *self.weight_columns))]
        if column.class_ is not None:
            shared += self.stakes(column.class_)
        return pl.concat(
            self.weighed_for(frame, class_).select(
                *shared, score=predictions.score_column(column.model, class_), truth=self.truth(class_)
            )
            for class_ in (self.classes if column.class_ is None else [column.class_])
        )

    def weighed_for(self, frame: pl.DataFrame, class_: int | None) -> pl.DataFrame:
        """With the class's own weights, if it has any."""
        if (
            class_ is None
            or not self.reweighted
            or (own := predictions.class_weight_column(class_)) not in frame.columns
        ):
            return frame
        return frame.with_columns(pl.col(own).alias(predictions.WEIGHT))

    def group_column(self, segmentation: int) -> str:
        """Of the rows. It numbers the segmentation's groups from 0; the whole dataset has none."""
        return predictions.group_column(segmentation - 1)

    def group(self, segmentation: int) -> pl.Expr:
        if segmentation == 0:
            return pl.lit(0, pl.UInt32)
        return pl.col(self.group_column(segmentation)).cast(pl.UInt32) + self.groups_of(segmentation).start

    def crossings(self) -> list[list[int]]:
        """The segmentations, in runs that have few groups even when crossed, and can share one pass."""
        runs = [[0]]
        for segmentation in self.segmentations[1:]:
            crossed = prod(self.group_counts[other] for other in (*runs[-1], segmentation))
            if runs[-1] != [0] and crossed > MOST_CROSSED_GROUPS:
                runs.append([])
            runs[-1].append(segmentation)
        return runs

    def truth(self, class_: int) -> pl.Expr:
        if self.task.kind == "multiclass":
            return pl.col(predictions.LABEL) == class_
        return pl.col(predictions.truth_column(class_))

    def stakes(self, class_: int) -> list[pl.Expr]:
        """What a mistake on each row costs, as the column `stake`, if the rows are priced."""
        return [pl.when(self.truth(class_)).then(FN_COST).otherwise(FP_COST).alias("stake")] if self.priced else []

    @property
    def weight_columns(self) -> list[str]:
        if self.reweighted:
            return [predictions.WEIGHT, predictions.SQUARED_WEIGHT]
        return [predictions.WEIGHT] if self.task.weight_type else []

    @property
    def weight(self) -> pl.Expr | None:
        """None where every row weighs 1, which spares a product in each sum."""
        return pl.col(predictions.WEIGHT) if self.task.weight_type else None

    @property
    def row_count(self) -> pl.Expr | None:
        """How many rows each stands for. None where that is 1."""
        return self.weight if self.task.weight_type == "count" else None

    @property
    def squared_weight(self) -> pl.Expr | None:
        """What a row adds to a variance. A count weight stands for that many rows of weight 1, so it is not squared."""
        if self.reweighted:
            return pl.col(predictions.SQUARED_WEIGHT)
        return pl.col(predictions.WEIGHT) ** 2 if self.task.weight_type == "sampling" else self.weight
