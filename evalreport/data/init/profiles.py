"""What each column of an unknown file seems to hold, from a sample of its rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from evalreport.data import values
from evalreport.data.categories import Fault
from evalreport.data.labels import MOST_CLASSES
from evalreport.data.numbers import numbers
from evalreport.data.read import reading
from evalreport.data.read.table import Table
from evalreport.data.spelling import CONVENTIONAL_PAIRS, binary_key
from evalreport.errors import InputError

SAMPLE_ROWS = 50_000
SAMPLE_PIECES = 4  # spread over the data, which may be sorted by class
_EMPTY = ("", "NA", "N/A", "NULL", "NaN", "nan", "null")


@dataclass(eq=False)
class Profile:
    name: str
    rows: int
    numbers: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Float64))  # empty unless all are numbers
    counts: dict[str, int] = field(default_factory=dict)  # empty unless the values could be classes
    holds_sets: bool = False
    has_gaps: bool = False

    @property
    def classes(self) -> set[str]:
        return set(self.counts)

    @property
    def is_numeric(self) -> bool:
        return self.numbers.count() > 0

    @property
    def is_indicator(self) -> bool:
        return bool(self.counts) and any(set(map(binary_key, self.counts)) <= set(pair) for pair in CONVENTIONAL_PAIRS)

    @property
    def is_probability(self) -> bool:
        return self.is_numeric and not self.counts and bool(self.numbers.is_between(0, 1).all())


def _profile(name: str, column: pl.Series) -> Profile:
    found = Profile(name, len(column))
    with suppress(Fault, pl.exceptions.PolarsError):
        found.numbers = numbers(column)
        found.has_gaps = found.numbers.has_nulls()
    if (found.numbers != found.numbers.floor()).any():
        return found
    with suppress(Fault, pl.exceptions.PolarsError):
        found.holds_sets = (
            column.dtype in (pl.List, pl.Array) or column.cast(pl.String).str.contains(r"\||^\[.*\]$").any()
        )
        labels = (
            values.set_members(values.label_sets(column, "|"))["name"] if found.holds_sets else values.labels(column)
        )
        counts = dict(labels.alias("value").value_counts().rows())
        found.has_gaps |= "" in counts
        # NA is a gap among codes, and may be a region among words.
        filled = {value: count for value, count in counts.items() if value not in _EMPTY}
        found.has_gaps |= len(filled) < len(counts) and len(filled) <= 2
        if len(filled) <= min(MOST_CLASSES, max(len(column) / 2, 10)):
            found.counts = filled
    return found


def profile_columns(tables: Sequence[Table]) -> dict[str, Profile]:
    header = list(tables[0].header)
    named = {name: header.index(name) for name in header if name}
    pieces = [(table, piece) for table in tables if list(table.header) == header for piece in table.pieces(SAMPLE_ROWS)]
    if not pieces or not named:
        raise InputError(f"{tables[0].name} has no rows below a header. Check the export.")
    frames = []
    for table, piece in (
        pieces[at] for at in sorted({step * (len(pieces) - 1) // (SAMPLE_PIECES - 1) for step in range(SAMPLE_PIECES)})
    ):
        with reading(table.name):
            frame = piece.read(dict.fromkeys(named.values(), "anything"))
            frame.columns = list(named)
        constants = (
            pl.lit(value, pl.String).alias(name) for name, value in table.constants.items() if name not in named
        )
        frames.append(frame.with_columns(constants))
    with reading(tables[0].name):
        sample = pl.concat(frames, how="diagonal_relaxed")
    return {column.name: _profile(column.name, column) for column in sample}
