"""Grouped sums that come out the same to the last bit in every run, and add up across slices of the rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.sweep.sort import order_by_codes

Key = TypeVar("Key")
_MANY_ROWS = 2**16

# Polars shares a sum's rows among its threads as they come free, which moves the last digit from run to run.
# A median cannot be merged from such shares, so asking for one makes it add each group's rows in order.
_IN_ROW_ORDER = pl.lit(0).median().alias("in_row_order")


def added(terms: Iterable[str | pl.Expr]) -> pl.Expr:
    """Across columns, with null as 0. `sum_horizontal` adds more than two in an order that its threads decide."""
    sums = [pl.col(term) if isinstance(term, str) else term for term in terms]
    while len(sums) > 2:
        sums = [pl.sum_horizontal(sums[start : start + 2]) for start in range(0, len(sums), 2)]
    return pl.sum_horizontal(sums)


def aggregate(table: pl.DataFrame | pl.LazyFrame, by: Sequence[str], *sums: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
    """Every `group_by` that adds floats goes through here. The groups keep the order in which they first occur."""
    if not by:
        return table.lazy().select(*sums, **named).collect(engine="in-memory")
    grouped = table.lazy().group_by(by, maintain_order=True).agg(_IN_ROW_ORDER, *sums, **named)
    return grouped.collect(engine="in-memory").drop("in_row_order")


def sum_by_codes(rows: pl.DataFrame, by: Sequence[str], sums: Sequence[pl.Expr]) -> pl.DataFrame:
    """`aggregate` in any order, by codes from 0 up. Sorting many rows by them first saves over a third."""
    worth_it = rows.height >= _MANY_ROWS and not all(rows[key].is_sorted() for key in by)
    packed = order_by_codes([rows[key].to_numpy() for key in by]) if worth_it else None
    if packed is None:
        return aggregate(rows, by, *sums)
    (key, order), summed = packed, {name for own in sums for name in own.meta.root_names()}
    in_order = rows.select(pl.col(summed), key=pl.Series(key)).with_row_index("row")[order].set_sorted("key")
    table = aggregate(in_order, ["key"], pl.col("row").first(), *sums)
    return rows[table["row"], by].hstack(table.drop("key", "row"))


def merged(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The Float64 columns are sums, and the others are their keys."""
    keys = [name for name, dtype in parts[0].schema.items() if dtype != pl.Float64]
    return aggregate(pl.concat(parts), keys, pl.col(pl.Float64).sum()).select(parts[0].columns)


def add_up(tables: Iterable[tuple[Key, pl.DataFrame]]) -> dict[Key, pl.DataFrame]:
    """Merges the tables that come under one key, as they come, so that memory does not grow with their number."""
    parts: dict[Key, list[pl.DataFrame]] = defaultdict(list)
    waiting_rows: dict[Key, int] = defaultdict(int)
    for key, table in tables:
        parts[key].append(table)
        waiting_rows[key] += max(table.height, 1000)  # even a tiny table takes some memory
        if waiting_rows[key] > 2 * parts[key][0].height + _MANY_ROWS:
            parts[key], waiting_rows[key] = [merged(parts[key])], 0
    return {key: own[0] if len(own) == 1 else merged(own) for key, own in parts.items()}


def sum_runs(table: pl.DataFrame, length: int) -> pl.DataFrame:
    """The sums of each `length` rows in turn."""
    return table.select(pl.all().reshape((-1, length)).arr.sum())


def repeat_rows(table: pl.DataFrame, height: int) -> pl.DataFrame:
    """Each row in turn, as often as fills `height`."""
    return table[pl.int_range(height, dtype=pl.UInt32, eager=True) // (height // table.height)]


def weighted_sum(term: pl.Expr | None, weight: pl.Expr | None) -> pl.Expr:
    """None stands for 1."""
    if term is None:
        return pl.len().cast(pl.Float64) if weight is None else weight.sum()
    return term.sum() if weight is None else (term * weight).sum()


def sum_by_group(layout: Layout, rows: pl.DataFrame, keys: Sequence[str], sums: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """`group`, `keys` and `sums`. Rows are grouped by several segment columns at once, and each rolls up from that."""
    parts = []
    for segmentations in layout.crossings():
        columns = [layout.group_column(segmentation) for segmentation in segmentations if segmentation]
        crossed = sum_by_codes(rows, [*columns, *keys], [own.alias(name) for name, own in sums.items()])
        parts += [crossed.select(layout.group(one).alias("group"), *keys, *sums) for one in segmentations]
    return parts[0] if len(parts) == 1 else merged(parts)


def weigh_by_group(
    layout: Layout, rows: pl.DataFrame, keys: Sequence[str], terms: Sequence[str] = (), varying: Sequence[str] = ()
) -> pl.DataFrame:
    """`weight`, `squared_weight`, `rows`, and Σ weight × term under the name of each of `terms` and `varying`.

    For their variances, `varying` also get Σ squared weight × term as NAME_by_squares, and × term² as NAME_squared.
    """
    sampled = layout.task.weight_type == "sampling"
    sums = {"weight": weighted_sum(None, layout.weight)}
    sums |= {name: weighted_sum(pl.col(name), layout.weight) for name in (*terms, *varying)}
    sums |= {f"{name}_squared": weighted_sum(pl.col(name) ** 2, layout.squared_weight) for name in varying}
    if sampled:
        sums |= {"squared_weight": weighted_sum(None, layout.squared_weight), "rows": weighted_sum(None, None)}
        sums |= {f"{name}_by_squares": weighted_sum(pl.col(name), layout.squared_weight) for name in varying}
        return sum_by_group(layout, rows, keys, sums)
    same_sums = {"squared_weight": "weight", "rows": "weight"} | {f"{name}_by_squares": name for name in varying}
    return sum_by_group(layout, rows, keys, sums).with_columns(**same_sums)
