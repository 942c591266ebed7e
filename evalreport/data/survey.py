"""What a pass over cleaned rows learns, in a form that adds up across pieces."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from evalreport.data import pending
from evalreport.data.categories import distinct
from evalreport.data.missing import Lacking
from evalreport.data.segments import Group, check_group_count, group_keys
from evalreport.data.validate import PENDING
from evalreport.data.values import set_members

Range = tuple[float, float]


@dataclass
class Survey:
    rows: int = 0  # with those that are pending
    pending: int = 0
    weight: float = 0  # of those rows, if they have any
    dropped: int = 0
    ignored: int = 0  # of those dropped, for their labels
    labels: dict[str, Counter[str]] = field(default_factory=dict)  # by label or prediction field: each value's weight
    ranges: dict[str, Range] = field(default_factory=dict)  # by score field
    sums: dict[str, Range] = field(default_factory=dict)  # by model's scores, of a row's
    differences: dict[str, Range] = field(default_factory=dict)  # by model's two scores, the second less the first
    negatives: dict[str, set[int]] = field(default_factory=dict)  # by label or prediction: its indicators' 0 and -1
    groups: dict[tuple[str, ...], set[Group]] = field(default_factory=dict)  # by the fields of a segmentation
    labelled_groups: dict[tuple[str, ...], set[Group]] = field(default_factory=dict)  # those that hold a label
    lacking: Counter[Lacking] = field(default_factory=Counter)

    def add(self, other: Self) -> None:
        self.rows += other.rows
        self.pending += other.pending
        self.weight += other.weight
        self.dropped += other.dropped
        self.ignored += other.ignored
        self.lacking.update(other.lacking)
        for key, counts in other.labels.items():
            self.labels.setdefault(key, Counter()).update(counts)
        for ours, theirs in [
            (self.ranges, other.ranges),
            (self.sums, other.sums),
            (self.differences, other.differences),
        ]:
            ours |= {key: spanning([own, ours.get(key, own)]) for key, own in theirs.items()}
        for key, negatives in other.negatives.items():
            self.negatives.setdefault(key, set()).update(negatives)
        for keys, groups in other.groups.items():
            self.groups.setdefault(keys, set()).update(groups)
        for keys, groups in other.labelled_groups.items():
            self.labelled_groups.setdefault(keys, set()).update(groups)


def spanning(ranges: Sequence[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _range(frame: pl.DataFrame, values: pl.Expr) -> Range:
    return frame.select(low=values.min(), high=values.max()).row(0)


def complete_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Without incomplete rows, which are counted, and rows of weight 0, which are no rows."""
    if "weight" in frame.columns and (frame["weight"] == 0).any():
        frame = frame.filter(pl.col("weight").ne_missing(0))
    may_be_empty = ("group", "discover", "id", "label") if PENDING in frame.columns else ("group", "discover", "id")
    gappy = [column.name for column in frame if column.has_nulls() and not column.name.startswith(may_be_empty)]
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
    found = _survey(pending.labelled(frame), segmentations)
    found.labelled_groups = {keys: set(groups) for keys, groups in found.groups.items()}
    waiting = pending.waiting(frame)
    found.add(replace(_survey(waiting, segmentations), pending=waiting.height, dropped=dropped))
    return found


def _survey(frame: pl.DataFrame, segmentations: dict[tuple[str, ...], str]) -> Survey:
    found = Survey(rows=frame.height, weight=float(frame["weight"].sum()) if "weight" in frame.columns else 0)
    if frame.is_empty():
        return found
    by_model: dict[str, list[str]] = {}
    for column in frame:
        if column.dtype == pl.Int8 and column.name.startswith(("label", "prediction")):
            found.negatives.setdefault(column.name.rpartition(":")[0], set()).update({*column.unique()} - {1})
        elif column.name.startswith(("label", "prediction")):
            found.labels[column.name] = _weights_by_value(column, frame.get_column("weight", default=None))
        elif column.name.startswith(("score", "confidence")):
            found.ranges[column.name] = _range(frame, pl.col(column.name))
            by_model.setdefault(":".join(column.name.split(":")[:2]), []).append(column.name)
    for model, columns in by_model.items():
        if len(columns) > 1:
            found.sums[model] = _range(frame, pl.sum_horizontal(columns))
        if len(columns) == 2:
            found.differences[model] = _range(frame, pl.col(columns[1]) - pl.col(columns[0]))
    for keys, name in segmentations.items():
        groups = group_keys(frame, keys)
        check_group_count(groups.height, name, slack=10)  # days may yet merge into periods
        found.groups[keys] = set(groups.rows())
    return found
