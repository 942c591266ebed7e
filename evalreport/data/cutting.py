"""Turns segment and discover columns into categories: numbers into bins, and rare values into one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from evalreport.config.sources import SegmentColumn
from evalreport.data.categories import Fault, categorical
from evalreport.data.fields import Field
from evalreport.data.numbers import numbers
from evalreport.predictions import Cuts
from evalreport.wording import bin_names

MOST_DISCOVER_VALUES = 20
OTHER = "(other)"


def _binned(column: pl.Series, edges: Sequence[float]) -> pl.Series:
    positions = pl.Series(edges, dtype=pl.Float64).search_sorted(column, side="right")
    names = pl.Series(column.name, [*bin_names(edges), ""], pl.Categorical)
    return names.gather(positions.set(column.is_null(), len(edges) + 1))


def _quantile_edges(column: pl.Series, weight: pl.Series | None, parts: int) -> list[float]:
    """Observed values, so that each group's name is exact, and the same under count weights as for repeated rows."""
    rows = pl.DataFrame({"value": column}).with_columns(weight=1.0 if weight is None else weight)
    rows = rows.drop_nulls().sort("value")
    if rows.is_empty():
        return [0.0]
    running = rows["weight"].cum_sum()
    cuts = running.search_sorted(pl.Series(np.arange(1, parts) * running[-1] / parts), side="right")
    edges = rows["value"].gather(cuts.clip(0, rows.height - 1)).unique().sort()
    above_lowest = rows["value"].filter(rows["value"] > rows["value"][0])
    # A cut at the lowest value would leave its group empty; the next value sets the lowest apart.
    return sorted({edge if edge > rows["value"][0] or above_lowest.is_empty() else above_lowest[0] for edge in edges})


def _discovered(column: pl.Series, weight: pl.Series | None) -> pl.Series:
    try:
        numbers(column.head(1000), around={"."})  # a quick way out for words
        parsed = numbers(column).fill_nan(None)
        is_code = column.dtype == pl.String and column.str.contains(r"^\s*0\d").any()
        if parsed.n_unique() > 8 and not is_code:
            return _binned(parsed, _quantile_edges(parsed, weight, 4))
    except Fault:
        pass
    counts = column.drop_nulls().value_counts(name="count").sort(["count", column.name], descending=[True, False])
    if counts.height > MOST_DISCOVER_VALUES:
        text = column.cast(pl.String)
        column = text.set(
            ~column.is_in(counts[column.name].head(MOST_DISCOVER_VALUES).implode()).fill_null(True), OTHER
        )
    return categorical(column)


def cut_numbers(frame: pl.DataFrame, fields: Sequence[Field], whole: pl.DataFrame | None = None) -> pl.DataFrame:
    """Every segment and discover column as categories. Quantiles are those of `whole`, by default the frame itself."""
    whole = frame if whole is None else whole
    weight, cut = whole.get_column("weight", default=None), []
    for field in fields:
        if field.splits and field.key in frame.columns:
            column = frame[field.key]
            if field.cut and field.numeric:
                edges = field.cut.bins or _quantile_edges(whole[field.key], weight, field.cut.quantiles or 2)
                cut.append(_binned(column, edges))
            elif column.dtype != pl.Categorical():
                cut.append(_discovered(column, weight))
    return frame.with_columns(cut)


def cut_alike(fields: Sequence[Field], cuts: Cuts) -> list[Field]:
    """With fixed bins in place of the quantiles that `cuts` has."""

    def fixed(field: Field) -> Field:
        edges = cuts.get((field.column, field.cut.quantiles or 0)) if field.cut else None
        return replace(field, cut=SegmentColumn(column=field.column, bins=tuple(edges))) if edges else field

    return list(map(fixed, fields))
