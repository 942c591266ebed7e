"""Finds the separator and the header from the top of a delimited file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from evalreport.config.sources import Source
from evalreport.errors import InputError
from evalreport.spelling import EMPTY_MARKERS, header_key, is_fraction, is_number, trim

SEPARATORS = (",", ";", "\t", "|", " ")
RECORDS_SEARCHED = 100
NO_HEADER = "If the file has no header, name its columns, as in {path: ..., columns: [label, score]}."


@dataclass(frozen=True)
class Record:
    fields: list[str]
    line: int  # where it starts, from 1
    start: int  # its first byte
    end: int  # the byte after it

    @property
    def filled(self) -> list[str]:
        return [field.strip() for field in self.fields if field.strip()]


@dataclass(frozen=True)
class Dialect:
    separator: str
    start: int  # the byte after the header
    columns: list[str]
    sample: list[Record]  # the first rows below the header


def is_well_quoted(record: bytes, separator: str) -> bool:
    text = re.sub(r'" +(?=[\r\n]|$)', '"', record.decode(errors="replace"))
    try:
        list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))
    except csv.Error:
        return False
    return True


def records(file: BinaryIO, separator: str) -> Iterator[Record]:
    """Row by row in Python, so only for a file's ends and for finding a fault."""
    consumed = 0

    def lines() -> Iterator[str]:
        nonlocal consumed
        for line in io.TextIOWrapper(file, "utf-8", "surrogateescape", newline=""):
            consumed += len(line.encode(errors="surrogateescape"))
            yield line.lstrip("\ufeff")

    csv.field_size_limit(2**31 - 1)
    reader, line, start = csv.reader(lines(), delimiter=separator), 1, 0
    for fields in reader:
        yield Record(fields, line, start, consumed)
        line, start = reader.line_num + 1, consumed


def _header_position(rows: Sequence[Record], expected: Collection[str]) -> tuple[int, int]:
    """How many of the expected names the likeliest header holds, and which row that is."""
    keys = {header_key(name) for name in expected}
    matches = [len(keys & {header_key(field) for field in row.fields}) for row in rows]
    # Among equals, a title has fewer cells than the header, and an index column has no name.
    full = min(_commonest([len(row.fields) for row in rows]), max(len(row.filled) for row in rows))
    wide = [len(row.filled) >= max(min(full, 2), full - 1) for row in rows]
    position = max(range(len(rows)), key=lambda index: (matches[index], wide[index], -index))
    return matches[position], position


def _commonest(widths: list[int]) -> int:
    return max(Counter(widths).items(), key=lambda item: (item[1], item[0]))[0]


def _readings(name: str, head: bytes, source: Source) -> dict[str, list[Record]]:
    """The first rows, by each separator that the file may have."""
    declared = re.match(rb'(?:\xef\xbb\xbf)?"?sep=([ -~\t])', head, re.IGNORECASE)
    given = source.separator or (declared[1].decode() if declared and declared[1] != b'"' else None)
    skipped = source.skip_rows if source.skip_rows is not None else int(bool(declared))
    found = {}
    for separator in [given] if given else [mark for mark in SEPARATORS if mark == "," or mark.encode() in head]:
        below = (record for record in records(io.BytesIO(head), separator) if record.line > skipped)
        if rows := list(islice((record for record in below if "".join(record.filled).strip(",;")), RECORDS_SEARCHED)):
            found[separator] = rows
    if not found:
        raise InputError(f"{name} is empty. Export it again, with a header and at least one row.")
    return found


def detect(name: str, head: bytes, source: Source, expected: Collection[str]) -> Dialect:
    readings = _readings(name, head, source)
    if source.columns:
        return _without_header(name, readings, list(source.columns))
    candidates = []
    for separator, rows in readings.items():
        matches, position = _header_position(rows if source.skip_rows is None else rows[:1], expected)
        width, sample = len(rows[position].fields), rows[position + 1 :]
        regular = sum(len(row.fields) == width for row in sample) >= 0.9 * len(sample)
        candidates.append(((matches, separator != " ", width > 1, regular, width), separator, rows[position], sample))
    (matches, *_), separator, header, sample = max(candidates, key=lambda candidate: candidate[0])
    if _is_data(header, sample) and (not matches or any(map(is_fraction, header.filled))):
        shown = f"{separator.join(header.fields):.60}"
        raise InputError(f"{name}, line {header.line}: found '{shown}', which is data and no header. {NO_HEADER}")
    return Dialect(separator, header.end, _columns([trim(field) for field in header.fields], sample), sample)


def _is_data(header: Record, sample: Sequence[Record]) -> bool:
    if header.filled == [str(position) for position in range(len(header.filled))]:  # pandas' names for an array
        return False
    below = {(position, cell) for row in sample for position, cell in enumerate(row.fields)}
    cells = [(position, cell) for position, cell in enumerate(header.fields) if cell.strip()]
    return all(is_number(cell.strip()) or (position, cell) in below for position, cell in cells)


def _without_header(name: str, readings: dict[str, list[Record]], columns: list[str]) -> Dialect:
    separator = max(readings, key=lambda mark: sum(len(row.fields) == len(columns) for row in readings[mark]))
    first, *rest = readings[separator]
    if list(map(header_key, first.fields)) == list(map(header_key, columns)):  # this file has the header after all
        return Dialect(separator, first.end, columns, rest)
    if len(first.fields) != len(columns):
        raise InputError(
            f"{name}, line {first.line}: found {len(first.fields)} fields, but columns names {len(columns)}. "
            "Name every column, and set skip_rows if there are lines above the data."
        )
    above_numbers = [cell for at, cell in enumerate(first.fields) if rest and all(_has_number(row, at) for row in rest)]
    is_words = bool(above_numbers) and all(
        cell[:1].isalpha() and cell.lower() not in EMPTY_MARKERS for cell in above_numbers
    )
    if is_words or {*map(header_key, first.fields)} == {*map(header_key, columns)}:
        raise InputError(
            f"{name}, line {first.line}: found '{separator.join(first.fields):.60}', which looks like a header. "
            "Remove columns, or to replace the header add skip_rows: 1."
        )
    return Dialect(separator, first.start, columns, [first, *rest])


def _has_number(row: Record, position: int) -> bool:
    return position < len(row.fields) and is_number(row.fields[position].strip())


def _columns(names: list[str], sample: list[Record]) -> list[str]:
    widths = {len(row.fields) for row in sample}
    if widths == {len(names) + 1}:
        if not any(row.fields[-1].strip() for row in sample):  # a separator closes each row
            return [*names, ""]
        if [row.fields[0] for row in sample] == [str(row + 1) for row in range(len(sample))] and len(sample) > 2:
            return ["", *names]  # R's row names
    return names[:-1] if widths == {len(names) - 1} and not names[-1] else names
