"""Sums by group, in a form that adds up across partitions.

Polars works out each row's key and terms. Its own grouped sums add floats in the order that threads happen to finish,
which moves the last digit from run to run, so here every sum runs in row order.
"""

from collections.abc import Iterable, Iterator, Sequence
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
    return term.cast(pl.Float64) if weight is None else term.cast(pl.Float64) * weight


def total_by(rows: pl.LazyFrame, keys: Sequence[pl.Expr], term: pl.Expr | None) -> pl.DataFrame:
    """The keys that occur, in order, and the `weight` of each: the sum of `term`, or else the number of rows."""
    summed = rows.group_by(keys).agg(weight=pl.len().cast(pl.Float64) if term is None else term).collect()
    return summed.with_columns([] if term is None else pl.col("weight").list.sum()).sort(summed.columns[:-1])


def batches(layout: Layout) -> list[tuple[int, ...]]:
    """The splits, in runs whose crossing is small."""
    runs: list[tuple[int, ...]] = [(0,)]
    for split, size in enumerate(layout.sizes[1:], 1):
        if runs[-1] != (0,) and size * prod(layout.sizes[other] for other in runs[-1]) > MOST_JOINT_GROUPS:
            runs.append(())
        runs[-1] += (split,)
    return runs


def _crossed(layout: Layout, batch: Sequence[int], key: pl.Expr, size: int) -> tuple[pl.Expr, int]:
    """One number for a row's key and its groups in several splits, and how many such numbers there are."""
    dtype = pl.UInt32 if size * prod(layout.sizes[split] for split in batch) < 2**32 else pl.UInt64
    key = key.cast(dtype)
    for split in filter(None, batch):
        key, size = key + pl.col(group_column(split - 1)).cast(dtype) * size, size * layout.sizes[split]
    return key.alias("crossed"), size


def _groups(layout: Layout, batch: Sequence[int], crossed: Indices, size: int) -> Iterator[Indices]:
    for split in batch:
        yield layout.offsets[split] + crossed // size % layout.sizes[split]
        size *= layout.sizes[split]


def patterns(
    layout: Layout, rows: pl.LazyFrame, keys: Sequence[pl.Expr], first_key_size: int
) -> Iterator[tuple[list[Indices], pl.DataFrame, Floats]]:
    """For keys of which few occur: each pattern's group in several splits, its keys, and its rows' squares."""
    for batch in batches(layout):
        crossed, _ = _crossed(layout, batch, keys[0], first_key_size)
        table = total_by(rows, [crossed, *(key.alias(str(at)) for at, key in enumerate(keys[1:]))], layout.square)
        groups = list(_groups(layout, batch, table["crossed"].cast(pl.Int64).to_numpy(), first_key_size))
        yield groups, table.drop("weight").with_columns(pl.col("crossed") % first_key_size), table["weight"].to_numpy()


def totals(
    layout: Layout, rows: pl.LazyFrame, key: pl.Expr | None, size: int, terms: Sequence[pl.Expr | None]
) -> Floats:
    """Groups × the `size` values of `key` × the sums of `terms`. None counts the rows."""
    # Without weights, several of the terms are the same.
    known = [pl.lit(None) if term is None else term for term in terms]
    firsts = [next(at for at, other in enumerate(known) if other.meta.eq(term)) for term in known]
    wanted = {str(at): term for at in firsts if (term := terms[at]) is not None}
    constant = pl.first().is_null()  # a partition has no nulls, and a literal has no length
    frame, sums = rows.with_columns(key=constant if key is None else key, **wanted).collect(engine="in-memory"), []
    columns = {name: frame[name].to_numpy() for name in wanted}
    for batch in batches(layout):
        crossed, cells = _crossed(layout, batch, pl.col("key"), size)
        codes = frame.select(crossed).to_series().to_numpy().astype(np.intp)
        summed = {at: np.bincount(codes, columns.get(str(at)), cells) for at in set(firsts)}
        shape = [layout.sizes[split] for split in reversed(batch)]
        cube = np.stack([summed[at] for at in firsts], axis=-1).reshape(*shape, size, len(terms))
        for axis in reversed(range(len(batch))):
            sums.append(cube.sum(axis=tuple(other for other in range(len(batch)) if other != axis)))
    return np.concatenate(sums, dtype=np.float64)
