"""Follows a few rows back to the input. Their ids are read only now, so that a run need not hold every row's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evalreport.data import values
from evalreport.data.fields import Field
from evalreport.data.pieces import ORIGINS_PER_PIECE, readers
from evalreport.data.read.table import Table, check_unchanged
from evalreport.data.rules import Rules
from evalreport.predictions import ORIGIN

_TRACED = pl.Schema({ORIGIN: pl.UInt64(), "source": pl.String(), "row": pl.UInt64(), "id": pl.String()})


def trace(tables: Sequence[Table], fields: Sequence[Field], piece_rows: int | None, origins: pl.Series) -> pl.DataFrame:
    """A `row` counts from 1 in its own source, without the header, and whether or not the others were evaluated."""
    field = next((field for field in fields if field.kind == "id"), fields[0])  # any column shows a piece's height
    pieces = origins // ORIGINS_PER_PIECE
    found = [pl.DataFrame(schema=_TRACED)]
    numbers = range(pieces.sort()[-1] + 1 if len(pieces) else 0)
    for number, (source, rows_before, column) in zip(numbers, _pieces(tables, field, piece_rows), strict=False):
        own = origins.filter(pieces == number).unique()
        rows = own % ORIGINS_PER_PIECE
        ids = values.ids(column.gather(rows)) if field.kind == "id" else None
        found.append(pl.DataFrame({ORIGIN: own, "source": source, "row": rows + rows_before + 1, "id": ids}, _TRACED))
    check_unchanged(tables)
    return pl.concat(found)


def _pieces(tables: Sequence[Table], field: Field, piece_rows: int | None) -> Iterator[tuple[str, int, pl.Series]]:
    for table in tables:
        rows_before = 0
        for reader in readers([replace(table, where={})], [field], Rules(), piece_rows):
            column = reader.cells().columns[field.key]
            yield table.name, rows_before, column
            rows_before += len(column)
