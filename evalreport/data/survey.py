"""What a pass over cleaned rows learns, in a form that adds up across pieces."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from evalreport.data.categories import distinct
from evalreport.data.missing import Lacking
from evalreport.data.segments import Group, check_group_count, group_keys
from evalreport.data.values import set_members

SUM_TOLERANCE = 1e-3


@dataclass
class Survey:
    rows: int = 0
    dropped: int = 0
    labels: dict[str, Counter[str]] = field(default_factory=dict)  # by label or prediction field: each value's weight
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # by score field
    sum_gaps: dict[str, float] = field(default_factory=dict)  # by model's scores: how far a row's sum strays from 1
    groups: dict[tuple[str, ...], set[Group]] = field(default_factory=dict)  # by the fields of a segmentation
    lacking: Counter[Lacking] = field(default_factory=Counter)

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.dropped += other.dropped
        self.lacking.update(other.lacking)
        for key, counts in other.labels.items():
            self.labels.setdefault(key, Counter()).update(counts)
        for key, (low, high) in other.ranges.items():
            known = self.ranges.get(key, (low, high))
            self.ranges[key] = (min(low, known[0]), max(high, known[1]))
        for key, gap in other.sum_gaps.items():
            self.sum_gaps[key] = max(gap, self.sum_gaps.get(key, 0))
        for keys, groups in other.groups.items():
            self.groups.setdefault(keys, set()).update(groups)


def complete_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Without incomplete rows, which are counted, and rows of weight 0, which are no rows."""
    if "weight" in frame.columns and (frame["weight"] == 0).any():
        frame = frame.filter(pl.col("weight").ne_missing(0))
    gappy = [c.name for c in frame if c.has_nulls() and not c.name.startswith(("group", "discover", "id"))]
    kept = frame.drop_nulls(gappy) if gappy else frame
    return kept, frame.height - kept.height


def _weights_by_value(column: pl.Series, weight: pl.Series | None) -> Counter[str]:
    if column.dtype == pl.List:
        column, weight = set_members(column)["name"], None
    totals = np.bincount(column.to_physical().to_numpy(), None if weight is None else weight.to_numpy())
    values = distinct(column)
    return Counter(dict(zip(values, totals[values.to_physical().to_numpy()].tolist(), strict=True)))


def survey(frame: pl.DataFrame, dropped: int, segmentations: dict[tuple[str, ...], str]) -> Survey:
    """`segmentations` gives each one's fields, and its name for errors."""
    found = Survey(frame.height, dropped)
    if frame.is_empty():
        return found
    by_model: dict[str, list[str]] = {}
    for column in frame:
        if column.name.startswith(("label", "prediction")) and column.dtype != pl.Boolean:
            found.labels[column.name] = _weights_by_value(column, frame.get_column("weight", default=None))
        elif column.name.startswith("score"):
            found.ranges[column.name] = frame.select(low=pl.min(column.name), high=pl.max(column.name)).row(0)
            by_model.setdefault(":".join(column.name.split(":")[:2]), []).append(column.name)
    for model, columns in by_model.items():
        if len(columns) > 1:
            found.sum_gaps[model] = frame.select((pl.sum_horizontal(columns) - 1).abs().max()).item()
    for keys, name in segmentations.items():
        groups = group_keys(frame, keys)
        check_group_count(groups.height, name, slack=10)  # days may yet merge into periods
        found.groups[keys] = set(groups.rows())
    return found
