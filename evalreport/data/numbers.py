"""Numbers however they are spelt: with a decimal comma, thousands marks, a currency or a percent sign."""

import re
from collections.abc import Set
from typing import cast

import polars as pl

from evalreport.data.categories import Fault, first_row
from evalreport.data.values import filled_text, is_text

_GROUPING = r"(\d)[ '’\xa0\x{202f}\x{2009}](\d{3})"
_THOUSANDS = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_OTHER = {".": ",", ",": "."}
_EXACT_UP_TO = 2.0**53


class UnsettledMark(Exception):
    """A value such as 1.234, in rows that do not show which mark is the decimal one."""


def _tidied(column: pl.Series) -> pl.Series:
    """Without spaces, signs of the wrong kind and currency symbols; null where empty."""
    text = filled_text(column).str.replace(r"^(-?)[$€£¥] ?|[ \xa0]?[$€£¥]$", "$1")
    return text.str.replace_all(_GROUPING, "$1$2").str.replace_all(_GROUPING, "$1$2")


def decimal_marks(column: pl.Series) -> frozenset[str]:
    """The marks that some value can only be using for decimals."""
    if not is_text(column):
        return frozenset()
    text = column.cast(pl.String)
    return _marks(_tidied(text.filter(text.str.contains("[.,]"))).str.replace(r"\s*%$", ""))


def _marks(text: pl.Series) -> frozenset[str]:
    text = text.filter(~text.str.contains(_EITHER_WAY))
    certain = r"^[+-]?(\d*|[\d\{1}]+)\{0}\d+([eE][+-]?\d+)?$|^[+-]?\d+(\{1}\d{{3}}){{2,}}$"
    return frozenset(mark for mark, other in _OTHER.items() if text.str.contains(certain.format(mark, other)).any())


def _may_be_thousands(text: pl.Series) -> bool:
    """Of plain numbers. The first few nearly always tell."""
    if any("." in value and not re.match(_EITHER_WAY, value) for value in text[:20].to_list() if value):
        return False
    pointed = text.filter(text.str.contains(".", literal=True))
    return not pointed.is_empty() and pointed.str.contains(_EITHER_WAY).all()


def numbers(
    column: pl.Series, decimal: str | None = None, around: Set[str] | None = frozenset(), in_percent: bool = False
) -> pl.Series:
    """Float64, null where empty. The decimal mark is `decimal`, else the column's own, else that in use `around` it.

    With `in_percent`, "57%" is 57 and not 0.57.
    """
    if column.dtype == pl.Decimal:  # through text, which rounds once
        column, decimal = column.cast(pl.String), "."
    if not is_text(column):
        if column.dtype.is_nested() or column.dtype.is_temporal() or column.dtype == pl.Object:
            raise Fault(
                f"found values of type {column.dtype}, expected numbers. A score for each class goes under scores, "
                "and a field of a record is written column.field."
            )
        return column.cast(pl.Float64)
    column = column.cast(pl.String)
    plain = column.cast(pl.Float64, strict=False)
    is_plain = plain.null_count() == column.null_count() or (plain.is_null() == (column == "")).all()
    if is_plain and (decimal == "." or not (decimal or _may_be_thousands(column))):
        return plain
    text = _tidied(column)
    percent = text.str.ends_with("%").fill_null(False) & (not in_percent)
    text = _with_points(text.str.replace(r"\s*%$", ""), decimal, around)
    # Moving the exponent keeps 57.3% exactly equal to 0.573, which a division would not.
    parsed = (text + "e-2").zip_with(percent, text).cast(pl.Float64, strict=False)
    if (row := first_row(parsed.is_null() & text.is_not_null())) is not None:
        fix = "Correct it, or remove the row if it holds units, totals or a second header."
        if column[row].lstrip().startswith(("[", "{")):
            fix = "A score for each class goes under scores, and a field of a record is written column.field."
        raise Fault(f"found '{column[row]:.60}', expected a number. {fix}", row)
    return parsed


def _with_points(text: pl.Series, decimal: str | None, around: Set[str] | None) -> pl.Series:
    """With a point as the decimal mark, and no thousands mark."""
    marks: Set[str] = {decimal} if decimal else _marks(text)
    unclear = text.str.contains(_EITHER_WAY)
    if not marks and unclear.any():
        if around is None:
            raise UnsettledMark
        marks = around
    if len(marks) == 1:
        [mark] = marks
        grouped = text.str.contains(_THOUSANDS.format(_OTHER[mark], mark)).fill_null(False)
        text = text.str.replace_all(_OTHER[mark], "", literal=True).zip_with(grouped, text)
        return text.str.replace(",", ".") if mark == "," else text
    if (row := first_row(unclear & (text.str.contains(",") | bool(marks)))) is not None:
        raise Fault(f"'{text[row]}' could hold a decimal mark or a thousands mark. Set the dataset's decimal.", row)
    return text.str.replace(",", ".")


def check_none_merged(written: pl.Series, floats: pl.Series) -> None:
    """Scores that differ must not become ties."""
    if written.dtype.is_float() or all(
        abs(cast(float, end or 0)) < _EXACT_UP_TO for end in (floats.min(), floats.max())
    ):
        return
    large = floats.abs() >= _EXACT_UP_TO
    rows = pl.DataFrame({"digits": written.cast(pl.String), "float": floats}).with_row_index().filter(large)
    whole = rows.with_columns(pl.col("digits").str.extract(r"^\s*[+-]?0*(\d+)(\.0*)?\s*$")).drop_nulls()
    merged = whole.filter(pl.col("digits") != pl.col("digits").first().over("float"))
    if merged.height:
        raise Fault(
            f"found {merged['digits'][0]:.60}, too large to be told from its neighbours as a floating-point number. "
            "Subtract a constant from the scores, or export their ranks.",
            merged["index"][0],
        )
