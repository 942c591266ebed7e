"""What each column of an unknown file seems to hold, from a sample of its rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from evalreport.data import answers, scores, values
from evalreport.data.categories import Fault, distinct
from evalreport.data.label_faults import MOST_CLASSES
from evalreport.data.nested import decoded, only_item
from evalreport.data.numbers import numbers
from evalreport.data.read import reading
from evalreport.data.read.table import Piece, Table
from evalreport.data.separators import joining_mark
from evalreport.data.shapes import holds_lists
from evalreport.errors import InputError
from evalreport.spelling import CONVENTIONAL_PAIRS, binary_key, natural_order

SAMPLE_ROWS = 50_000
SAMPLE_PIECES = 4  # spread over the data, which may be sorted by class
DEEPEST = 3  # records within records
_EMPTY = ("", "NA", "N/A", "NULL", "NaN", "nan", "null")
_UNFIT = (Fault, pl.exceptions.PolarsError)


@dataclass(eq=False)
class Profile:
    name: str
    rows: int
    numbers: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.Float64))  # empty unless all are numbers
    labels: pl.Series | None = None  # each row's one value as text, null where empty, if they could be classes
    counts: dict[str, int] = field(default_factory=dict)  # empty unless the values could be classes
    has_gaps: bool = False
    separator: str | None = None  # if it holds sets of classes, or lists of indicators
    lists_every_class: bool = False  # in each row, so it names scores and is no label
    listing: list[str] | None = None  # those names, if their order never changes
    is_hot: bool = False  # lists of indicators
    scores: pl.DataFrame | None = None  # a column for each class, if each cell has a score for each
    names_classes: bool = False  # those columns' names are the data's own, and no positions
    obstacle: str | None = None  # why its scores for each class cannot be read

    @property
    def classes(self) -> set[str]:
        return set(self.counts)

    @property
    def holds_sets(self) -> bool:
        return self.separator is not None

    @property
    def is_numeric(self) -> bool:
        return self.numbers.count() > 0

    @property
    def is_indicator(self) -> bool:
        keys = set(map(binary_key, self.counts))
        return bool(keys) and not self.holds_sets and any(keys <= set(pair) for pair in CONVENTIONAL_PAIRS)

    @property
    def is_probability(self) -> bool:
        return self.is_numeric and not self.counts and bool(self.numbers.is_between(0, 1).all())


def _as_single_values(found: Profile, column: pl.Series) -> None:
    labels = values.labels(column).cast(pl.String).alias("value")
    # NA is a gap among codes, and may be a region among words.
    filled = labels.set(labels.is_in(_EMPTY), None)
    found.has_gaps |= (labels == "").any() or (filled.has_nulls() and filled.drop_nulls().n_unique() <= 2)
    if filled.drop_nulls().n_unique() <= min(MOST_CLASSES, max(len(column) / 2, 10)):
        found.labels, found.counts = filled, dict(filled.drop_nulls().value_counts().rows())


def _as_sets(found: Profile, column: pl.Series) -> None:
    written = set(distinct(values.labels(column.head(5000)))) if values.is_text(column) else set[str]()
    is_piped = any("|" in value for value in written)
    if not (separator := "|" if is_piped or holds_lists(column) else joining_mark(written)):
        return
    sets = values.label_sets(column, separator)
    members = values.set_members(sets)
    if members["name"].n_unique() > MOST_CLASSES or (members["name"].cast(pl.String).str.contains(r"^-?\d*\.\d")).any():
        return
    found.separator, found.labels, found.has_gaps = separator, None, False
    found.counts = dict(members["name"].value_counts().rows())
    if len(found.counts) > 1 and set(found.counts.values()) == {len(column)} and not answers.hot_length(sets):
        found.lists_every_class = True
        found.listing = members["name"][: len(found.counts)].to_list() if sets.n_unique() == 1 else None
    if length := answers.hot_length(sets):
        ones = members.filter(pl.col("name").cast(pl.String).is_in(["1", "true", "True"]))["row"]
        found.is_hot, found.counts = True, dict.fromkeys(map(str, range(length)), 1)
        if len(ones) == ones.n_unique() == len(column):
            positions = members.with_columns(at=pl.int_range(pl.len()).over("row"))
            found.labels = positions.filter(pl.col("name").cast(pl.String).is_in(["1", "true", "True"]))["at"].cast(str)


def _as_class_scores(found: Profile, column: pl.Series) -> None:
    shaped = scores.shaped(column)
    named = scores.named_scores(shaped)
    names = [] if named is None else sorted(distinct(named["name"]), key=natural_order)
    count = len(names) or (0 if named is not None else int(shaped.list.len().drop_nulls().mode().sort()[-1]))
    if not 1 < count <= MOST_CLASSES:
        return
    try:
        columns = scores.class_scores(shaped, count, names)
    except Fault as fault:
        found.obstacle = str(fault)
        return
    if not any(column.is_nan().any() for column in columns):
        found.scores = pl.DataFrame(dict(zip(names or map(str, range(count)), columns, strict=True)))
        found.names_classes, found.has_gaps = bool(names), columns[0].has_nulls()


def _profiles(name: str, column: pl.Series, depth: int = 0) -> Iterator[Profile]:
    """Of the column, and of each field of its records."""
    found = Profile(name, len(column))
    yield found
    with suppress(*_UNFIT):
        found.numbers = numbers(column)
        found.has_gaps = found.numbers.has_nulls()
    if (found.numbers != found.numbers.floor()).any() or not column.count():
        return
    is_text = values.is_text(column)
    first = values.unwrapped(column.drop_nulls().head(100).cast(pl.String)) if is_text else None
    is_nested = column.dtype.is_nested() if first is None else first.str.contains(r"^\s*[\[{(]").any()
    has_records = re.search("Struct|Map", str(column.dtype)) if first is None else first.str.contains(r"\{.*:").any()
    if not has_records and (is_text or not is_nested):
        with suppress(*_UNFIT):
            _as_single_values(found, column)
    if not found.is_numeric and not has_records:
        with suppress(*_UNFIT):
            _as_sets(found, column)
    if is_nested and not found.is_hot:
        with suppress(*_UNFIT, IndexError):
            _as_class_scores(found, column)
        if found.scores is not None and not found.holds_sets:
            found.labels, found.counts = None, {}
    if has_records and depth < DEEPEST:
        with suppress(*_UNFIT):
            records = only_item(decoded(column))
            is_vector = found.scores is not None and not found.names_classes
            if records.dtype != pl.Struct or is_vector:
                return
            for own in records.struct.unnest():
                yield from _profiles(f"{name}.{own.name}", own, depth + 1)


def _spread_pieces(tables: Sequence[Table]) -> Iterator[tuple[Table, Piece]]:
    total, passed = sum(table.rows for table in tables), 0
    marks = [step * (total - 1) // (SAMPLE_PIECES - 1) for step in range(SAMPLE_PIECES)]
    for table in tables:
        with reading(table.name):
            for piece in table.pieces(SAMPLE_ROWS):
                if any(passed <= mark < passed + piece.rows for mark in marks):
                    yield table, piece
                passed += piece.rows


def profile_columns(tables: Sequence[Table]) -> dict[str, Profile]:
    header = list(tables[0].header)
    named = {name: header.index(name) for name in header if name}
    alike = [table for table in tables if named and list(table.header) == header]
    frames = []
    for table, piece in _spread_pieces(alike):
        with reading(table.name):
            frame = piece.read(dict.fromkeys(named.values(), "anything"))
        frame.columns = list(named)
        constants = (
            pl.lit(value, pl.String).alias(name) for name, value in table.constants.items() if name not in named
        )
        frames.append(frame.with_columns(constants))
    if not any(frame.height for frame in frames):
        raise InputError(f"{tables[0].name} has no rows below a header. Check the export.")
    with reading(tables[0].name):
        sample = pl.concat(frames, how="diagonal_relaxed")
    return {profile.name: profile for column in sample for profile in _profiles(column.name, column)}
