"""CSV and its kin. pyarrow parses them, because it checks every row's field count where Polars does not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import polars as pl

from evalreport.config.sources import Source
from evalreport.data.read.dialect import Record, detect, is_well_quoted, records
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

        ragged, rows = [], 0

        def on_ragged(row: Any) -> str:
            if row.text.replace(self.separator, "").replace('""', "").strip():
                ragged.append(row)
            return "error" if ragged else "skip"

        size, schema, quoted = self.end - self.start, self._schema(), self.census.quotes > 0
        block = size + 1 if size <= PIECE_BYTES else max(BLOCK_BYTES, 2 * self.census.longest_line)
        try:
            for batch in csv.open_csv(
                pa.OSFile(bytes(self.text.path)).get_stream(self.start, size),
                csv.ReadOptions(column_names=schema.names, block_size=block, use_threads=False),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=quoted, invalid_row_handler=on_ragged),
                csv.ConvertOptions(column_types=schema, check_utf8=False),
            ):
                rows += batch.num_rows
                yield batch
        except pa.ArrowInvalid as error:
            self._check_quotes()
            if ragged:
                raise self._ragged_error() from None
            if "straddl" in str(error):
                raise ValueError(f"a cell of several lines is over {block // 2**20} MB") from None
            if "Empty CSV" not in str(error):
                raise
        if rows < self.census.lines or self.census.quotes % 2:  # pyarrow takes all up to the next quote for one cell
            self._check_quotes()

    def _records(self) -> Iterator[Record]:
        with self.text.path.open("rb") as file:
            file.seek(self.start)
            for record in records(file, self.separator):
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

    def first_empty_row(self) -> str | None:
        """In a file of one column, a blank line is one too."""
        rows = (one for one in self._records() if len(one.fields) == self.width or self.width == 1)
        return next((self._at(row.line) for row in rows if not row.filled), None)

    @cached_property
    def _open_quote(self) -> int | None:
        """The line of a quote that runs on over later rows, where a cell of several lines would end properly."""
        for record in self._records():
            if any("\n" in cell or "\r" in cell for cell in record.fields):
                written = self.text.read(self.start + record.start, self.start + record.end)
                if not is_well_quoted(written, self.separator):
                    return record.line
        return None

    def _check_quotes(self) -> None:
        if self.census.quotes and self._open_quote:
            place = self._at(self._open_quote)
            raise InputError(f"{self.text.name}, {place}: a quote opens and is not closed. Close or remove it.")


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
    return Table(
        text.name,
        dialect.columns,
        census.lines,
        body.pieces,
        first_empty_row=body.first_empty_row,
        notices=notices,
        separator=dialect.separator,
        reader_bytes=3 * min(end - start, 4 * PIECE_BYTES),
    )
