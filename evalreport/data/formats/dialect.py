"""Finds the separator, the header and any totals row from the two ends of a delimited file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from evalreport.config.sources import Source
from evalreport.data.spelling import header_key, trim
from evalreport.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
RECORDS_SEARCHED = 100
_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?totals?( \(.*\))?:?|(sum|summe|gesamt|gesamtergebnis|totaal|average|mean):?", re.IGNORECASE
)


@dataclass(frozen=True)
class Record:
    fields: list[str]
    line: int  # where it starts, from 1
    end: int  # the byte after it

    @property
    def filled(self) -> list[str]:
        return [field.strip() for field in self.fields if field.strip()]


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: Record
    columns: list[str]
    sample: list[Record]  # the first rows below the header


def records(data: bytes, separator: str, strict: bool = False) -> Iterator[Record]:
    """Row by row in Python, so only for a file's ends and for placing an error."""
    consumed = 0

    def lines() -> Iterator[str]:
        nonlocal consumed
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline=""):
            consumed += len(line.encode(errors="surrogateescape"))
            yield line.lstrip("\ufeff")

    reader, line = csv.reader(lines(), delimiter=separator, strict=strict), 1
    try:
        for fields in reader:
            yield Record(fields, line, consumed)
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise UnclosedQuote(line) from None


class UnclosedQuote(Exception):
    pass


def header_position(rows: Sequence[Record], expected: Sequence[str]) -> tuple[int, int]:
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


def detect(name: str, head: bytes, source: Source, expected: Sequence[str]) -> Dialect:
    declared = re.match(rb'(?:\xef\xbb\xbf)?"?sep=([ -~\t])', head, re.IGNORECASE)
    given = source.separator or (declared[1].decode() if declared and declared[1] != b'"' else None)
    skipped = source.skip_rows if source.skip_rows is not None else int(bool(declared))
    candidates, most_matches = [], 0
    for separator in [given] if given else SEPARATORS:
        if most_matches > 1 and separator.encode() not in head:  # it would give one column, so one match at best
            continue
        below = (record for record in records(head, separator) if record.line > skipped)
        rows = list(islice((record for record in below if "".join(record.filled).strip(",;")), RECORDS_SEARCHED))
        if rows:
            matches, position = header_position(rows if source.skip_rows is None else rows[:1], expected)
            width, sample = len(rows[position].fields), rows[position + 1 :]
            regular = sum(len(row.fields) == width for row in sample) >= 0.9 * len(sample)
            rank = (matches, separator != " ", width > 1, regular, width)
            candidates.append((rank, separator, rows[position], sample))
            most_matches = max(most_matches, matches)
    if not candidates:
        raise InputError(f"{name} is empty. Export it again, with a header and at least one row.")
    _, separator, header, sample = max(candidates, key=lambda candidate: candidate[0])
    return Dialect(separator, header, _columns([trim(field) for field in header.fields], sample), sample)


def _columns(names: list[str], sample: list[Record]) -> list[str]:
    widths = {len(row.fields) for row in sample}
    if widths == {len(names) + 1}:
        if not any(row.fields[-1].strip() for row in sample):  # a separator closes each row
            return [*names, ""]
        if [row.fields[0] for row in sample] == [str(row + 1) for row in range(len(sample))] and len(sample) > 2:
            return ["", *names]  # R's row names
    return names[:-1] if widths == {len(names) - 1} and not names[-1] else names


def _may_end_in_totals(tail: bytes) -> bool:
    """A look at the last line with a word or number, which spares most files the parsing of their tail."""
    for raw in reversed(tail.splitlines()):
        line = raw.decode(errors="replace")
        if line.count('"') % 2:  # the end of a record of several lines
            return True
        if re.search(r"\w", line):
            return bool(_TOTAL.search(line))
    return False


def totals_row(tail: bytes, dialect: Dialect) -> tuple[int, str] | None:
    """Where a closing totals row starts in `tail`, and its word. A word that other rows use is data."""
    if not _may_end_in_totals(tail):
        return None
    rows = [row for row in records(tail, dialect.separator) if row.filled]
    if len(rows) < 2:
        return None
    for position, cell in enumerate(rows[-1].fields):
        if _TOTAL.fullmatch(word := cell.strip()):
            others = [row.fields for row in [*rows[:-1], *dialect.sample[:-1]]]
            used = any(word in map(str.strip, fields) for fields in others)
            if not used and not any(field.strip()[:1].isalpha() for field in rows[-1].fields[:position]):
                return rows[-2].end, word
    return None
