"""What every format is read into: a header, and pieces of rows that can be read apart."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from evalreport.data.read.dtypes import plain
from evalreport.errors import EvalReportError, Notice
from evalreport.predictions import Fingerprint

PIECE_CELLS = 8_000_000  # of a streamed piece, so that wide tables get fewer rows
PIECE_ROWS = 1_000_000
PIECE_BYTES = 16 * 2**20

Expected = Literal["categories", "anything"]  # lets a reader convert a column as it reads, which is faster
Wanted = Mapping[int, Expected]  # by column position
Scan = Callable[[], pl.LazyFrame]


@dataclass(frozen=True)
class Sought:
    """The columns that a config names. They tell a header from a title, and totals from data."""

    names: Collection[str] = ()
    classes: Collection[str] = ()  # those with labels or predictions
    numbers: Collection[str] = ()  # those with scores or weights. Like the former, they may be patterns
    listed: Collection[str] = ()  # the classes


@dataclass(frozen=True)
class Piece:
    read: Callable[[Wanted], pl.DataFrame]  # the wanted columns, in that order, under any names
    place: Callable[[int], str]  # a row's place in the file, such as "line 7"
    rows: int  # of a text file, its lines
    is_loaded: bool = False  # it holds its rows, where others only know where to find them


@dataclass(frozen=True)
class Table:
    name: str
    header: Sequence[str]
    rows: int  # of a text file, its lines, which may be more than its rows
    pieces: Callable[[int | None], Iterable[Piece]]  # given the most rows that a piece should hold
    fingerprint: Callable[[], Fingerprint] | None = None
    has_changed: Callable[[], bool] | None = None  # of a file, since it was opened
    constants: Mapping[str, str | None] = field(default_factory=dict)  # from hive folder names
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by column, the values of the rows to keep
    order: Callable[[int], Sequence[str]] = lambda position: ()  # of an ordered categorical column's values
    first_empty_row: Callable[[], str | None] = lambda: None  # its place, if one was skipped
    notices: Sequence[Notice] = ()
    separator: str | None = None  # of delimited text
    decimal: str | None = None
    reader_bytes: int = 0  # the memory that parsing a piece takes, beyond the columns that it gives
    held_whole: str | None = None  # what kind of source this is, if it cannot be read in pieces
    local_only: bool = False  # in this process's memory or temporary folder, where no other machine can read it


def sliced(scan_of: Callable[[int, int], Scan], rows: int) -> Callable[[int | None], list[Piece]]:
    """Pieces of a typed table. `scan_of` is given a piece's first row and its length."""

    def piece(start: int, length: int) -> Piece:
        scan = scan_of(start, length)

        def read(wanted: Wanted) -> pl.DataFrame:
            part = scan()
            types = part.collect_schema().dtypes()
            words = [at for at, expected in wanted.items() if expected == "categories" and types[at] == pl.String]
            columns = [pl.nth(at).cast(pl.Categorical) if at in words else pl.nth(at) for at in wanted]
            return pl.DataFrame(map(plain, part.select(columns).collect()))

        return Piece(read, lambda row: f"row {start + row + 1}", min(length, rows - start))

    def pieces(most: int | None) -> list[Piece]:
        length = most or max(rows, 1)
        return [piece(start, length) for start in range(0, rows, length)]

    return pieces


def check_unchanged(tables: Sequence[Table]) -> None:
    """A file is read several times over, so one that is replaced meanwhile would give a mix of two."""
    for table in tables:
        if table.has_changed and table.has_changed():
            raise EvalReportError(f"{table.name} changed while it was being read. Run again once it is complete.")
