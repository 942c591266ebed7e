"""CSV and its kin. pyarrow parses them, because it checks every row's field count where Polars does not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl

from evalreport.config.sources import Source
from evalreport.data.formats.decoding import Text
from evalreport.data.formats.dialect import Record, UnclosedQuote, detect, records, totals_row
from evalreport.data.formats.lines import count_lines, runs
from evalreport.data.table import PIECE_BYTES, Piece, Table, Wanted
from evalreport.data.values import is_blank, is_text
from evalreport.errors import InputError, Notice

HEAD_BYTES = 2**20
TAIL_BYTES = 2**16


@dataclass(frozen=True)
class _Lines:
    """A run of whole records."""

    text: Text
    start: int
    end: int
    separator: str
    width: int
    unit: str

    def read(self, wanted: Wanted) -> pl.DataFrame:
        data = self.text.read(self.start, self.end)
        quoted = b'"' in data
        if quoted and data.count(b'"') % 2:
            self._check_quotes(data)
        frame = self._parse(data, wanted, quoted)
        if frame is None:  # not plain numbers
            frame = self._parse(data, dict.fromkeys(wanted, "anything"), quoted)
        assert frame is not None
        numbers_first = sorted(frame, key=is_text)  # their blanks are the quickest to find
        # Only the other columns can tell if a row is wholly empty.
        if all(is_blank(column).any() for column in numbers_first):
            whole = self._parse(data, dict.fromkeys(range(self.width), "anything"), quoted)
            assert whole is not None
            return frame.filter(~pl.DataFrame(map(is_blank, whole)).select(pl.all_horizontal(pl.all())).to_series())
        return frame

    def place(self, row: int) -> str:
        record = next(islice(self._filled_records(), row, None), None)
        return self._at(record.line) if record else f"row {row + 1}"

    def _parse(self, data: bytes, wanted: Wanted, quoted: bool) -> pl.DataFrame | None:
        import pyarrow as pa
        from pyarrow import csv

        ragged = []

        def on_ragged(row: Any) -> str:
            if row.text.replace(self.separator, "").replace('""', "").strip():
                ragged.append(row)
            return "error" if ragged else "skip"

        kinds = {"numbers": pa.float64(), "categories": pa.dictionary(pa.int32(), pa.string()), "anything": pa.string()}
        types = {str(position): kinds[expected] for position, expected in wanted.items()}
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=list(map(str, range(self.width))), block_size=2**22),
                csv.ParseOptions(delimiter=self.separator, newlines_in_values=quoted, invalid_row_handler=on_ragged),
                csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=[""]),
            )
        except pa.ArrowInvalid as error:
            if ragged:
                raise self._ragged_error() from None
            if "conversion error" in str(error) and "numbers" in wanted.values():
                return None
            raise
        return pl.DataFrame(table)

    def _filled_records(self) -> Iterator[Record]:
        return (record for record in records(self.text.read(self.start, self.end), self.separator) if record.filled)

    def _at(self, line: int) -> str:
        return f"{self.unit} {self.text.lines_before(self.start) + line}"

    def _ragged_error(self) -> InputError:
        record = next((record for record in self._filled_records() if len(record.fields) != self.width), None)
        place, found = (f", {self._at(record.line)}", len(record.fields)) if record else ("", "another number of")
        return InputError(
            f"{self.text.name}{place}: found {found} fields, expected {self.width} as in the header. "
            f"Quote any text that holds {self.separator!r}, and remove lines that are not data."
        )

    def _check_quotes(self, data: bytes) -> None:
        try:
            for _ in records(data, self.separator, strict=True):
                pass
        except UnclosedQuote as error:
            raise InputError(
                f"{self.text.name}, {self._at(error.args[0])}: a quote opens and is not closed. Close or remove it."
            ) from None


def open_delimited(text: Text, source: Source, expected: Sequence[str], unit: str = "line") -> Table:
    head = text.read(0, HEAD_BYTES)
    if b"\0" in head[:16] or b"\0\0\0\0" in head[:4096].split(b"\n")[0]:
        raise InputError(f"{text.name} is not a text file. Use CSV, Parquet, Arrow, JSON or xlsx, or set its format.")
    dialect = detect(text.name, head, source, expected)
    start, notices = dialect.header.end, []
    tail_start = max(start, text.size - TAIL_BYTES)
    tail = text.read(tail_start, text.size).rstrip(b"\0\x1a\r\n")
    end = tail_start + len(tail)
    if totals := totals_row(tail, dialect):
        end = tail_start + totals[0]
        notices.append(
            Notice("totals_row_skipped", f"{text.name}: the last row, '{totals[1]}', was left out as totals.")
        )
    if not dialect.sample:
        end = start
    separator, width = dialect.separator, len(dialect.columns)  # the pieces outlive the dialect and its sample

    def pieces(most: int | None) -> Iterator[Piece]:
        for run in runs(text, start, end, most, quoted=True):
            lines = _Lines(text, run.start, run.end, separator, width, unit)
            yield Piece(lines.read, lines.place, run.lines)

    lines, reader_bytes = count_lines(text, start, end), 3 * min(end - start, PIECE_BYTES)
    return Table(text.name, dialect.columns, lines, pieces, notices=notices, reader_bytes=reader_bytes)
