"""Types that Polars has no text for: UUIDs, and pandas' periods and intervals. They are spelt as in a CSV file."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta

import polars as pl

_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_EPOCH = datetime(1970, 1, 1)


def plain(column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype == pl.Binary and (column.bin.size() == 16).all() and not _is_words(column):
        return column.bin.encode("hex").str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    if dtype == pl.Object and all(isinstance(value, uuid.UUID | None) for value in column):
        return pl.Series(column.name, [value and str(value) for value in column], pl.String)
    if not isinstance(dtype, pl.Extension):
        return column
    stored = column.ext.storage()
    if dtype.ext_name() == "pandas.period":
        name = _period_name(json.loads(dtype.ext_metadata() or "")["freq"])
        names = {ordinal: name(ordinal) for ordinal in stored.drop_nulls().unique()}
        return stored.replace_strict(names, default=None, return_dtype=pl.String)
    if dtype.ext_name() == "pandas.interval":
        closed = json.loads(dtype.ext_metadata() or "")["closed"]
        opening, closing = "[" if closed in ("left", "both") else "(", "]" if closed in ("right", "both") else ")"
        left, right = (stored.struct.field(side).cast(pl.String) for side in ("left", "right"))
        return (opening + left + ", " + right + closing).alias(column.name)
    return plain(stored)


def _is_words(column: pl.Series) -> bool:
    with suppress(pl.exceptions.PolarsError):
        return not column.cast(pl.String).str.contains(r"\p{Cc}").any()
    return False


def _period_name(frequency: str) -> Callable[[int], str]:
    """A period is stored as the number of periods since 1970."""
    unit, _, anchor = frequency.partition("-")

    def week(ordinal: int) -> str:
        last = date(1969, 12, 28) + timedelta(weeks=ordinal, days=_WEEKDAYS.index(anchor))
        return f"{last - timedelta(days=6)}/{last}"

    names: dict[str, Callable[[int], str]] = {
        "Y": lambda ordinal: str(1970 + ordinal),
        "Q": lambda ordinal: f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}",
        "M": lambda ordinal: f"{1970 + ordinal // 12}-{ordinal % 12 + 1:02}",
        "W": week,
        "D": lambda ordinal: f"{_EPOCH + timedelta(days=ordinal):%Y-%m-%d}",
        "h": lambda ordinal: f"{_EPOCH + timedelta(hours=ordinal):%Y-%m-%d %H:%M}",
    }
    if (name := names.get({"A": "Y", "H": "h"}.get(unit, unit))) is None:
        raise ValueError(f"periods of the frequency {frequency} must be saved as text")
    return name
