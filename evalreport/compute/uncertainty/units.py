"""What counts as one piece of evidence: a row, or the rows of one cluster within one group."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.sweep.sort import Floats, Indices
from evalreport.compute.totals import aggregate, sum_by_codes
from evalreport.compute.uncertainty.variance import variance
from evalreport.predictions import CLUSTER, WEIGHT


class Units(Protocol):
    @property
    def row_groups(self) -> pl.Series: ...

    def totals(self, derivatives: pl.DataFrame) -> pl.DataFrame:
        """From the derivatives of the rows to those of the units."""

    def variances(self, totals: pl.DataFrame) -> pl.DataFrame:
        """`group`, and the variance from each column."""


def units_of(layout: Layout, frame: pl.DataFrame, segmentation: int) -> Units:
    return (Clusters if layout.clusters else SingleRows).of(layout, frame, segmentation)


@dataclass(frozen=True)
class SingleRows:
    layout: Layout
    rows: pl.DataFrame

    @classmethod
    def of(cls, layout: Layout, frame: pl.DataFrame, segmentation: int) -> Self:
        rows = frame.with_columns(group=layout.group(segmentation))
        return cls(layout, rows[["group", *layout.weight_columns]])

    @property
    def row_groups(self) -> pl.Series:
        return self.rows["group"]

    def totals(self, derivatives: pl.DataFrame) -> pl.DataFrame:
        return derivatives

    def variances(self, totals: pl.DataFrame) -> pl.DataFrame:
        sums = [variance(pl.col(name), self.layout.squared_weight) for name in totals.columns]
        return sum_by_codes(self.rows.hstack(totals), ["group"], sums)


@dataclass(frozen=True)
class Clusters:
    """NumPy adds up each cluster's rows, since Polars takes over three times as long for so many tiny groups."""

    row_groups: pl.Series
    weight: Floats | None
    of_rows: Indices  # each row's unit
    groups: pl.Series  # each unit's, in order

    @classmethod
    def of(cls, layout: Layout, frame: pl.DataFrame, segmentation: int) -> Self:
        groups = frame.with_columns(group=layout.group(segmentation))["group"]
        codes = frame[layout.group_column(segmentation)] if segmentation else None
        return cls.within(frame, groups, codes)

    @classmethod
    def within(cls, frame: pl.DataFrame, groups: pl.Series, codes: pl.Series | None) -> Self:
        """`codes` are the groups in a type so narrow that they sort fast, or None if there is only one."""
        order = slice(None) if codes is None else np.argsort(codes.to_numpy(), kind="stable")
        group, cluster = groups.to_numpy()[order], frame[CLUSTER].to_numpy()[order]
        is_first = np.append(True, (cluster[1:] != cluster[:-1]) | (group[1:] != group[:-1]))
        of_rows = np.empty(frame.height, np.intp)
        of_rows[order] = np.cumsum(is_first) - 1
        weight = frame[WEIGHT].to_numpy() if WEIGHT in frame else None
        return cls(groups, weight, of_rows, pl.Series("group", group[is_first], pl.UInt32).set_sorted())

    def totals(self, derivatives: pl.DataFrame) -> pl.DataFrame:
        sums = {}
        for column in derivatives:
            terms = column.to_numpy() if self.weight is None else column.to_numpy() * self.weight
            sums[column.name] = np.bincount(self.of_rows, terms)
        return pl.DataFrame(sums)

    def weights_by_code(self, codes: pl.Series, count: int) -> list[pl.Series]:
        """For each code from 0 up, the weight that each unit has of it."""
        units = len(self.groups)
        weights = np.bincount(codes.to_numpy().astype(np.intp) * units + self.of_rows, self.weight, count * units)
        return [pl.Series(own, dtype=pl.Float64) for own in weights.reshape(count, units)]

    def variances(self, totals: pl.DataFrame) -> pl.DataFrame:
        return aggregate(totals.hstack([self.groups]), ["group"], variance(pl.col(totals.columns), None))
