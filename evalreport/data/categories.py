"""Text columns as categories, so that any work on the text is done once for each distinct value."""

from collections.abc import Callable
from typing import cast

import numpy as np
import polars as pl
from polars._typing import PolarsDataType

from evalreport.spelling import trim

_SMALL_INTEGER = 2**16
_FIRST_ROWS = 10_000
MOST_DISTINCT = 200_000  # far above the limits on classes and groups, which are checked with better words


class Fault(Exception):
    """A value that cannot be used. The reader adds the file, the line and the column."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


def first_row(mask: pl.Series) -> int | None:
    return int(mask.arg_true()[0]) if mask.any() else None


def distinct(column: pl.Series) -> pl.Series:
    """Of a categorical column without nulls."""
    codes = column.to_physical()
    low, high = (cast(int, end or 0) for end in (codes.min(), codes.max()))
    # Usually the first rows already hold every code in that range, and the rest need no look.
    seen = codes.head(_FIRST_ROWS).unique()
    return (seen if len(seen) == high - low + 1 else codes.unique()).sort().cat.to(column.dtype)


def look_up(column: pl.Series, convert: Callable[[str], object], dtype: PolarsDataType) -> pl.Series:
    """`convert` applied to a categorical column without nulls."""
    values = distinct(column)
    converted = pl.Series(column.name, [convert(value) for value in values], dtype)
    codes = values.to_physical().to_numpy()
    positions = np.zeros(int(codes.max(initial=0)) + 1, np.uint32)
    positions[codes] = np.arange(len(codes))
    return converted.gather(positions).gather(column.to_physical()) if len(codes) else converted


def categorical(column: pl.Series, respell: Callable[[str], str] = trim) -> pl.Series:
    """Any plain column as categories. Empty cells are the category ""."""
    dtype = column.dtype
    if dtype.is_nested() or dtype == pl.Object:
        raise Fault(
            "found lists or nested values, expected one value in each row. For label sets, set task: multilabel."
        )
    if dtype == pl.Boolean or dtype.is_integer():
        low, high = (int(cast(int, end or 0)) for end in (column.min(), column.max()))
        if -_SMALL_INTEGER < low <= high < _SMALL_INTEGER:  # no text is made for each row
            names = ["false", "true"] if dtype == pl.Boolean else list(map(str, range(low, high + 1)))
            positions = (column.cast(pl.Int32) - (0 if dtype == pl.Boolean else low)).fill_null(len(names))
            return pl.Series(column.name, [*names, ""], pl.Categorical).gather(positions)
    if dtype.is_float():  # pandas turns whole numbers with gaps into floats
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype != pl.Categorical():
        column = column.cast(pl.String).cast(pl.Categorical)
    column = column.fill_null("") if column.has_nulls() else column
    values = distinct(column)
    if len(values) > MOST_DISTINCT:
        raise Fault(
            f"found over {MOST_DISTINCT:,} different values, expected classes or groups. Is it an id or a score?"
        )
    return column if all(respell(value) == value for value in values) else look_up(column, respell, pl.Categorical)
