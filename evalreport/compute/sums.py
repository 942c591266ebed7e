"""Sums by group, in a form that adds up across partitions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
import polars as pl

from evalreport.compute.layout import Layout
from evalreport.metrics.sweep import Floats, Indices
from evalreport.predictions import group_column

MOST_JOINT_GROUPS = 1024


class Sums(dict[Any, Any]):
    """Arrays, or frames whose last column is a weight."""

    def add(self, other: Self) -> None:
        for key, value in other.items():
            if key not in self:
                self[key] = value
            elif isinstance(value, pl.DataFrame):
                self[key] = pl.concat([self[key], value]).group_by(value.columns[:-1]).sum()
            else:
                self[key] = self[key] + value


def add_up(parts: Iterable[Sums]) -> Sums:
    total = Sums()
    for part in parts:
        total.add(part)
    return total


def weighted(term: pl.Expr, weight: pl.Expr | None) -> pl.Expr:
    term = term.cast(pl.Float64)
    return (term if weight is None else term * weight).sum()


def total(weight: pl.Expr | None) -> pl.Expr:
    return pl.len() if weight is None else weight.sum()


@dataclass(frozen=True)
class Grouped:
    """Aggregated rows. One row belongs to a group of each split in `groups`, and a group may hold equal keys twice."""

    groups: list[Indices]
    keys: pl.DataFrame
    values: Floats


def batches(layout: Layout) -> list[tuple[int, ...]]:
    """The splits, in runs whose crossing is small."""
    runs: list[tuple[int, ...]] = [(0,)]
    for split, size in enumerate(layout.sizes[1:], 1):
        if runs[-1] != (0,) and size * prod(layout.sizes[other] for other in runs[-1]) > MOST_JOINT_GROUPS:
            runs.append(())
        runs[-1] += (split,)
    return runs


def grouped(
    layout: Layout, rows: pl.LazyFrame, keys: Sequence[pl.Expr], values: Sequence[pl.Expr], first_key_size: int
) -> Iterator[Grouped]:
    """Several splits share one pass: their crossing is aggregated, and the small result is summed for each."""
    names = [f"key{position}" for position in range(len(keys))]
    # Without weights, several of the sums asked for are the same.
    firsts = [next(at for at, other in enumerate(values) if other.meta.eq(value)) for value in values]
    summed = [values[at].cast(pl.Float64).alias(str(at)) for at in dict.fromkeys(firsts)]
    for batch in batches(layout):
        dtype = pl.UInt32 if first_key_size * prod(layout.sizes[split] for split in batch) < 2**32 else pl.UInt64
        joint, stride, strides = keys[0].cast(dtype), first_key_size, {}
        for split in batch:
            strides[split] = stride
            if split:
                joint = joint + pl.col(group_column(split - 1)).cast(dtype) * stride
                stride *= layout.sizes[split]
        named = [key.alias(name) for key, name in zip([joint, *keys[1:]], names, strict=True)]
        table = rows.group_by(named).agg(summed).collect().sort(names)
        codes = table[names[0]].cast(pl.Int64).to_numpy()
        groups = [layout.offsets[split] + codes // strides[split] % layout.sizes[split] for split in batch]
        yield Grouped(
            groups,
            table.select(pl.first() % first_key_size, *names[1:]),
            np.column_stack([table[str(at)].to_numpy() for at in firsts]),
        )


def totals(layout: Layout, rows: pl.LazyFrame, key: pl.Expr | None, size: int, values: Sequence[pl.Expr]) -> Floats:
    """Groups × the `size` values of `key` × `values`."""
    sums = np.zeros((layout.groups, size, len(values)))
    constant = pl.first().is_null()  # a partition has no nulls, and a literal is no key
    for part in grouped(layout, rows, [constant if key is None else key], values, size):
        for groups in part.groups:
            np.add.at(sums, (groups, part.keys.to_series().to_numpy()), part.values)
    return sums
