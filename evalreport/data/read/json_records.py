"""JSON Lines, and JSON in the layouts that pandas writes. Values are read as text, so no type is guessed."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.data.read.table import PIECE_BYTES, Piece, Table, Wanted
from evalreport.data.read.text import Text, spool
from evalreport.errors import InputError

SAMPLE_BYTES = 2**20


def looks_like_json(text: Text) -> bool:
    start = text.read(0, 256).removeprefix(codecs.BOM_UTF8)
    return bool(re.search(r"\.(nd)?jsonl?(\.\w+)?$", text.name.lower()) or re.match(rb'\s*(\[\s*)?\{\s*"', start))


@dataclass(frozen=True)
class _Lines:
    text: Text
    start: int
    end: int
    lines_above: int
    header: list[str]
    unit: str

    def read(self, wanted: Wanted) -> pl.DataFrame:
        schema = {self.header[position]: pl.String for position in wanted}
        data = self._data()
        if not data.strip():
            return pl.DataFrame(schema=schema)
        try:
            frame = pl.read_ndjson(data, schema=schema)
            # Polars reads a line that is no object as a row of nulls.
            if not frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
                return frame
        except pl.exceptions.PolarsError:
            pass
        # Python's parser names the faulty line, and accepts the NaN that Python itself writes.
        return pl.read_ndjson(b"".join(_encoded(record for _, record in self.records())), schema=schema)

    def place(self, row: int) -> str:
        return self._at(next(islice(self.records(), row, None))[0])

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(self._data().splitlines(), 1):
            if line.strip():
                record = _parsed(line)
                if not isinstance(record, dict):
                    raise InputError(
                        f"{self.text.name}, {self._at(number)}: expected one JSON object on each line. "
                        "Mend or remove this line."
                    )
                yield number, record

    def _data(self) -> bytes:
        return self.text.read(self.start, self.end).removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a\0")

    def _at(self, line: int) -> str:
        return f"{self.unit} {self.lines_above + line}"


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data, parse_constant=str)
    except (ValueError, RecursionError) as error:
        return error


def _encoded(records: Any) -> Iterator[bytes]:
    return (json.dumps(record).encode() + b"\n" for record in records)


def _records_of(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    values = list(document.values())
    if all(isinstance(value, dict) for value in values):  # by column, then by index
        index = dict.fromkeys(key for value in values for key in value)
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    nested = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(nested) == 1:
        return nested[0]
    if all(isinstance(value, list) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def open_json(text: Text, scratch: Path) -> Table:
    lines = _head(text).removeprefix(codecs.BOM_UTF8).strip().splitlines()
    if len(lines) > 1 and isinstance(_parsed(lines[0]), dict):
        return _open_lines(text, "line")
    document = _parsed(text.read(0, text.size))
    if isinstance(document, json.JSONDecodeError):
        raise InputError(f"{text.name}, line {document.lineno}: this is not JSON ({document.msg}). Export it again.")
    records = _records_of(document)
    if not (isinstance(records, list) and records and all(isinstance(record, dict) for record in records)):
        raise InputError(f"{text.name} holds no records. Expected a list of objects, or an object of columns.")
    table = _open_lines(Text(text.name, spool(_encoded(records), scratch)), "record")
    return replace(table, held_whole="JSON documents (JSON Lines can)", local_only=True)


def _head(text: Text) -> bytes:
    """Whole lines: the first megabyte and one more."""
    with text.path.open("rb") as file:
        return b"".join([*file.readlines(SAMPLE_BYTES), file.readline()])


def _open_lines(text: Text, unit: str) -> Table:
    sample = [record for _, record in _Lines(text, 0, len(_head(text)), 0, [], unit).records()]
    header = list(dict.fromkeys(key for record in sample for key in record))

    def pieces(most: int | None) -> Iterator[Piece]:
        start = above = 0
        with text.path.open("rb") as file:
            while lengths := list(map(len, file.readlines(PIECE_BYTES))):
                for first in range(0, len(lengths), most or len(lengths)):
                    run = lengths[first : first + (most or len(lengths))]
                    lines = _Lines(text, start, start + sum(run), above, header, unit)
                    yield Piece(lines.read, lines.place, len(run))
                    start, above = lines.end, above + len(run)

    rows = text.census(0, text.size).lines
    return Table(text.name, header, rows, pieces, reader_bytes=5 * min(text.size, PIECE_BYTES))
