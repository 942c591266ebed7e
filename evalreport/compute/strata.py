"""One segment column's groups and classes, as heavy as they are now and as they were, and the factors that undo it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.reweighting import Factors
from evalreport.compute.shift import Size, shift
from evalreport.compute.totals import aggregate, repeat_rows
from evalreport.predictions import LABEL
from evalreport.results.reading import Reading
from evalreport.results.rows import GroupRow, MetricRow

_NOW, _THEN = pl.col("weight"), pl.col("reference_weight")
BY_CHANCE = 0.001  # so seldom may a column seem to have moved, since it is then named as a cause
_CLASS = ["label", "class"]


def _weights(reading: Reading, groups: Sequence[GroupRow]) -> pl.DataFrame:
    """By `segment`, `label` and `class`. Only a multilabel task has several labels, each with two classes."""
    sizes = pl.DataFrame({"segment": [own.segment for own in groups], "all": [float(own.weight) for own in groups]})
    shares = reading.table(MetricRow, metric="prevalence", model=reading.models[0], average=None).drop_nulls("value")
    table = shares.select("segment", "class", "value").join(sizes, "segment", maintain_order="left")
    share, weight = pl.col("value"), pl.col("all")
    if reading.task.kind == "multiclass":
        return table.select("segment", "class", label=pl.lit(""), weight=share * weight)
    table = table.with_columns(label=pl.col("class").fill_null(""))
    return pl.concat(
        table.select("segment", pl.lit(name).alias("class"), "label", weight=part * weight)
        for name, part in (("no", 1 - share), ("yes", share))
    )


@dataclass(frozen=True)
class Strata:
    """Of the labelled rows."""

    now: Reading
    then: Reading
    segments: Sequence[str]  # the earlier side's for each group of the rows, or its own where it is new
    table: pl.DataFrame  # segment, label, class, weight, reference_weight: every cell that either side has

    @classmethod
    def of(
        cls,
        now: Reading,
        ours: Sequence[GroupRow],
        then: Reading,
        theirs: Sequence[GroupRow],
        matches: Mapping[str, str],
    ) -> Self:
        """`matches` give the earlier side's segment for each current one that it has."""
        keys, renamed = ["segment", *_CLASS], {own.segment: matches.get(own.segment, own.segment) for own in ours}
        current = aggregate(_weights(now, ours).with_columns(pl.col("segment").replace(renamed)), keys, _NOW.sum())
        earlier = _weights(then, theirs).rename({"weight": "reference_weight"})
        table = current.join(earlier, keys, "full", coalesce=True, maintain_order="left_right").fill_null(0.0)
        return cls(now, then, list(renamed.values()), table)

    @property
    def overlap(self) -> bool:
        return not self.table.filter(_NOW > 0, _THEN > 0).is_empty()

    @property
    def gone_share(self) -> float:
        """Of the earlier weight, where there is now none to reweight; the mean over the classes."""
        by_class = aggregate(self.table, _CLASS, gone=_THEN.filter(_NOW == 0).sum() / _THEN.sum())
        return float(by_class.select(pl.col("gone").fill_nan(None).mean()).item())

    @property
    def shares_moved(self) -> bool:
        now, then = Size.of_labelled(self.now.whole), Size.of_labelled(self.then.whole)
        level = 1 - BY_CHANCE / len(self._shared_labels)
        return any(shift(cells, now, then, level).beyond_noise for cells in self._shared_labels)

    @cached_property
    def _shared_labels(self) -> list[pl.DataFrame]:
        """The cells of each label that both sides have. Those of any one add up to the groups' weights."""
        return self.table.filter(_THEN.sum().over("label") > 0, _NOW.sum().over("label") > 0).partition_by("label")

    def by_group(self, layout: Layout, segmentation: int) -> Factors:
        """They give each group its earlier weight."""
        groups = aggregate(self._shared_labels[0], ["segment"], factor=_THEN.sum() / _NOW.sum())
        factors = pl.DataFrame({"segment": self.segments}).join(groups, "segment", "left", maintain_order="left")
        of_row = pl.lit(factors["factor"]).gather(_group(layout, segmentation))
        return Factors(of_row, repeat_rows(factors, 2 * factors.height)["factor"])

    def by_group_and_class(self, layout: Layout, segmentation: int) -> Factors:
        """A class's weight in groups that no longer hold it is spread over those that do, so its share is as it was."""
        task, spread = layout.task, (_THEN.sum() / _THEN.filter(_NOW > 0).sum()).over(_CLASS)
        cells = self.table.with_columns(factor=pl.when(_NOW > 0, _THEN > 0).then(_THEN / _NOW * spread))
        classes = task.classes if task.kind == "multiclass" else ("no", "yes")
        places = pl.DataFrame({"segment": self.segments}).join(
            pl.DataFrame({"class": classes}), how="cross", maintain_order="left_right"
        )

        def table(label: str) -> pl.Series:
            placed = places.join(cells.filter(label=label), ["segment", "class"], "left", maintain_order="left")
            return placed["factor"].fill_null(0)

        def of_row(label: str, class_: pl.Expr) -> pl.Expr:
            return pl.lit(table(label)).gather(_group(layout, segmentation) * len(classes) + class_.cast(pl.UInt32))

        if task.kind == "multilabel":
            of_classes = [of_row(label, layout.truth(class_)) for class_, label in enumerate(task.classes)]
            return self.by_group(layout, segmentation)._replace(of_classes=of_classes)
        return Factors(of_row("", pl.col(LABEL) if task.kind == "multiclass" else layout.truth(0)), table(""))


def _group(layout: Layout, segmentation: int) -> pl.Expr:
    """Each row's, numbered within the segmentation."""
    if segmentation == 0:
        return pl.repeat(0, pl.len(), dtype=pl.UInt32)
    return pl.col(layout.group_column(segmentation)).cast(pl.UInt32)
