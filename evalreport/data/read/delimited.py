"""CSV and its kin. pyarrow parses them, because it checks every row's field count where Polars does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from evalreport.config.sources import Source
from evalreport.data.read.dialect import Record, UnclosedQuote, detect, records
from evalreport.data.read.table import PIECE_BYTES, Piece, Sought, Table, Wanted
from evalreport.data.read.text import Census, Text
from evalreport.data.read.totals import totals_row
from evalreport.errors import InputError, Notice

HEAD_BYTES = 2**20
TAIL_BYTES = 2**16
BLOCK_BYTES = 2**22  # a record must fit in one. pyarrow reads 32 ahead, so larger ones cost much memory


@dataclass(frozen=True)
class _Body:
    """The records between the header and any totals."""

    text: Text
    start: int
    end: int
    lines_above: int
    census: Census
    separator: str
    width: int
    unit: str

    def pieces(self, most: int | None) -> Iterator[Piece]:
        if self.start >= self.end:
            return
        if self.end - self.start <= PIECE_BYTES and self.census.lines <= (most or PIECE_BYTES):
            yield Piece(self._read_whole, lambda row: self._place(self._whole(), 0, row), self.census.lines)
            return
        # Only a parser that starts at the top knows where a quoted cell ends, so a large file is read in turn.
        first = 0
        for cells in self._runs(most):
            place = partial(self._place, cells, first)
            yield Piece(partial(_filled_rows, cells), place, cells.num_rows, is_loaded=True)
            first += cells.num_rows

    def _read_whole(self, wanted: Wanted) -> pl.DataFrame:
        return _filled_rows(self._whole(), wanted)

    def _whole(self) -> Any:
        import pyarrow as pa

        return pa.Table.from_batches(list(self._batches()), self._schema())

    def _runs(self, most: int | None) -> Iterator[Any]:
        import pyarrow as pa

        held = self._schema().empty_table()
        for batch in self._batches():
            held = pa.concat_tables([held, pa.Table.from_batches([batch])]) if held.num_rows else pa.table(batch)
            while held.num_rows and (held.num_rows >= (most or PIECE_BYTES) or held.nbytes >= PIECE_BYTES):
                yield held.slice(0, most)
                held = held.slice(min(most or held.num_rows, held.num_rows))
        if held.num_rows:
            yield held

    def _schema(self) -> Any:
        import pyarrow as pa

        return pa.schema([(str(position), pa.string()) for position in range(self.width)])

    def _batches(self) -> Iterator[Any]:
        import pyarrow as pa
        from pyarrow import csv

        ragged = []

        def on_ragged(row: Any) -> str:
            if row.text.replace(self.separator, "").replace('""', "").strip():
                ragged.append(row)
            return "error" if ragged else "skip"

        size, schema, quoted = self.end - self.start, self._schema(), self.census.quotes > 0
        block = size + 1 if size <= PIECE_BYTES else max(BLOCK_BYTES, 2 * self.census.longest_line)
        try:
            yield from csv.open_csv(
                pa.OSFile(bytes(self.text.path)).get_stream(self.start, size),
                csv.ReadOptions(column_names=schema.names, block_size=block, use_threads=False),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=quoted, invalid_row_handler=on_ragged),
                csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
        except pa.ArrowInvalid as error:
            if ragged:
                raise self._ragged_error() from None
            if "straddl" in str(error):
                self.check_quotes()
                raise ValueError(f"a cell of several lines is over {block // 2**20} MB") from None
            if "Empty CSV" not in str(error):
                raise

    def _records(self, strict: bool = False) -> Iterator[Record]:
        with self.text.path.open("rb") as file:
            file.seek(self.start)
            for record in records(file, self.separator, strict):
                yield record
                if self.start + record.end >= self.end:
                    return

    def _at(self, line: int) -> str:
        return f"{self.unit} {self.lines_above + line}"

    def _place(self, cells: Any, first: int, row: int) -> str:
        """`first` is how many rows the parser gave before these cells."""
        index = first + int(_is_filled(cells).arg_true()[row])
        record = next(islice((record for record in self._records() if len(record.fields) == self.width), index, None))
        return self._at(record.line)

    def _ragged_error(self) -> InputError:
        record = next((one for one in self._records() if len(one.fields) != self.width and one.filled), None)
        place, found = (f", {self._at(record.line)}", len(record.fields)) if record else ("", "another number of")
        return InputError(
            f"{self.text.name}{place}: found {found} fields, expected {self.width} as in the header. "
            f"Quote any text that holds {self.separator!r}, and remove lines that are not data."
        )

    def check_quotes(self) -> None:
        try:
            for _ in self._records(strict=True):
                pass
        except UnclosedQuote as error:
            raise InputError(
                f"{self.text.name}, {self._at(error.args[0])}: a quote opens and is not closed. Close or remove it."
            ) from None


def _is_filled(cells: Any) -> pl.Series:
    from pyarrow import compute

    filled = pl.repeat(False, cells.num_rows, eager=True)
    for column in cells.columns:
        filled |= (pl.Series(compute.binary_length(column)) > 0) & ~pl.Series(compute.utf8_is_space(column))
        if filled.all():
            break
    return filled


def _filled_rows(cells: Any, wanted: Wanted) -> pl.DataFrame:
    columns = (cells[at].dictionary_encode() if kind == "categories" else cells[at] for at, kind in wanted.items())
    frame, filled = pl.DataFrame(pl.Series(str(at), own) for at, own in enumerate(columns)), _is_filled(cells)
    return frame if filled.all() else frame.filter(filled)


def open_delimited(text: Text, source: Source, sought: Sought, unit: str = "line") -> Table:
    head = text.read(0, HEAD_BYTES)
    if b"\0" in head[:16] or b"\0\0\0\0" in head[:4096].split(b"\n")[0]:
        raise InputError(f"{text.name} is not a text file. Use CSV, Parquet, Arrow, JSON or xlsx, or set its format.")
    dialect = detect(text.name, head, source, sought.names)
    start, notices = dialect.start, []
    tail_start = max(start, text.size - TAIL_BYTES)
    tail = text.read(tail_start, text.size).rstrip(b"\0\x1a\r\n")
    end = tail_start + len(tail)
    if totals := totals_row(tail, dialect, sought, is_whole=tail_start == start):
        end = tail_start + totals[0]
        notices.append(
            Notice("totals_row_skipped", f"{text.name}: the last row, '{totals[1]}', was left out as totals.")
        )
    census, lines_above = text.census(start, end), len(head[:start].splitlines())
    body = _Body(text, start, end, lines_above, census, dialect.separator, len(dialect.columns), unit)
    if census.quotes % 2:  # pyarrow would take the rest of the file for one cell
        body.check_quotes()
    return Table(
        text.name,
        dialect.columns,
        census.lines,
        body.pieces,
        notices=notices,
        separator=dialect.separator,
        reader_bytes=min(3 * (end - start), 6 * PIECE_BYTES),
    )
