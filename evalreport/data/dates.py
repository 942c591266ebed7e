"""Dates as people write them in; the name of each one's period out. Times and offsets stay as written."""

import re
from collections.abc import Callable, Collection
from datetime import date, datetime, timedelta

import polars as pl

from evalreport.data.categories import Fault, categorical, distinct, first_row
from evalreport.errors import InputError
from evalreport.spelling import EMPTY_MARKERS, trim

_TIME = r"(?i)(T|,? +(at )?)\d{1,2}:\d\d.*$"
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
_CLEAR = (
    "%Y %m %d",
    "%Y%m%d",
    "%Y %m",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%d%b%Y",
    "%Y %b %d",
)
_ORDERS = {"day first": ("%d %m %Y", "%d %m %y"), "month first": ("%m %d %Y", "%m %d %y")}
_PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: f"{day.year}-{day.month:02}",
    "quarter": lambda day: f"{day.year}-Q{(day.month + 2) // 3}",
    "year": lambda day: str(day.year),
}


def _parse(text: str, formats: Collection[str]) -> date | None:
    if re.fullmatch(r"[2-6]\d{4}", text):  # a spreadsheet's day number, from 1954 to 2091
        return date(1899, 12, 30) + timedelta(days=int(text))
    words = (
        re.sub(r"[-/.,\s年月日]+", " ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)).strip().replace("Sept ", "Sep ")
    )
    for pattern in formats if not words.isdecimal() or len(words) == 8 else ():
        try:
            return datetime.strptime(words, pattern).date()
        except ValueError:
            continue
    return None


def days(column: pl.Series, date_format: str | None) -> pl.Series:
    """Each row's day as a category, still as written: the order of day and month is settled on the whole column."""
    if column.dtype in (pl.Date, pl.Datetime):
        return categorical(column.dt.date())
    text = column.cast(pl.String).str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in(EMPTY_MARKERS).fill_null(True), None)
    if date_format:
        try:
            parsed = text.str.to_date(date_format, strict=False, exact="%H" in date_format or "%I" in date_format)
        except pl.exceptions.PolarsError:
            raise Fault(f"'{date_format}' is not a date_format. Write one such as \"%d/%m/%Y\".") from None
        row, found = first_row(parsed.is_null() & text.is_not_null()), categorical(parsed)
    else:
        found = categorical(
            text.str.replace(_TIME, "").str.replace(_WEEKDAY, "").str.replace(r"^(\d{5})[.,]\d+$", "$1"), trim
        )
        formats = [*_CLEAR, *(pattern for patterns in _ORDERS.values() for pattern in patterns)]
        unread = next((day for day in distinct(found) if day and not _parse(day, formats)), None)
        row = None if unread is None else first_row(found == unread)
    if row is not None:
        raise Fault(f"found '{text[row]:.60}', expected a date. Correct it, or set the segment's date_format.", row)
    return found


def periods(written: Collection[str], every: str, where: str) -> dict[str, str]:
    """The period of each day that `days` gave."""
    parsed = {text: _parse(text, _CLEAR) for text in written if text}
    unclear = sorted(text for text, day in parsed.items() if day is None)
    readings = [[_parse(text, formats) for text in unclear] for formats in _ORDERS.values()]
    fitting = [reading for reading in readings if all(reading)]
    if not fitting or fitting[0] != fitting[-1]:
        cause = "could be day first or month first" if fitting else "mix day-first and month-first order"
        raise InputError(
            f"{where}: dates such as '{unclear[0]}' {cause}. Set the segment's date_format, such as \"%d/%m/%Y\"."
        )
    parsed |= dict(zip(unclear, fitting[0], strict=True))
    return {text: _PERIODS[every](day) for text, day in parsed.items() if day}
