"""Tells a closing row of totals from a last row of data that happens to say "Average"."""

import io
import math
import re
from collections.abc import Collection, Sequence

from evalreport.data.read.dialect import Dialect, records
from evalreport.data.read.table import Sought
from evalreport.spelling import EMPTY_MARKERS, TOTALS, header_key, is_number


def totals_row(tail: bytes, dialect: Dialect, sought: Sought, is_whole: bool) -> tuple[int, str] | None:
    """Where a closing totals row starts in `tail`, and its word. `is_whole` says that `tail` holds every row."""
    if not _may_end_in_totals(tail):
        return None
    rows = [row for row in records(io.BytesIO(tail), dialect.separator) if row.filled]
    if len(rows) < 2:
        return None
    last = [cell.strip() for cell in rows[-1].fields]
    above = rows[:-1] if is_whole else [*rows[1:-1], *dialect.sample[:-1]]
    others = [[cell.strip() for cell in row.fields] for row in above if len(row.fields) == len(dialect.columns)]
    word = next((cell for cell in last if cell[:1].isalpha() or TOTALS.fullmatch(cell)), "")
    if not TOTALS.fullmatch(word) or any(word in row for row in others):
        return None
    if len(last) == len(dialect.columns) and _is_data(last, others, dialect.columns, sought, is_whole):
        return None
    return rows[-2].end, word


def _may_end_in_totals(tail: bytes) -> bool:
    """A look at the last line with a word or number, which spares most files the parsing of their tail."""
    for raw in reversed(tail.splitlines()):
        line = raw.decode(errors="replace")
        if line.count('"') % 2:  # the end of a record of several lines
            return True
        if re.search(r"\w", line):
            return bool(TOTALS.search(line))
    return False


def _is_data(last: list[str], others: list[list[str]], header: Sequence[str], sought: Sought, is_whole: bool) -> bool:
    classes = _positions(header, sought.classes)
    used = classes | _positions(header, sought.numbers) if sought.names else set(range(len(header)))
    patterns = [name for name in sought.numbers if "{class}" in name]
    for at in used:
        cell, column = last[at], [row[at] for row in others]
        has_scores = any(header_key(name.replace("{class}", cell)) in map(header_key, header) for name in patterns)
        if at in classes and (cell in sought.listed or has_scores):
            continue
        if not _fits(cell, column, at in classes):
            return False
        # Only a rating is called so. Beside a single score, a third class could not be evaluated.
        is_third = len(set(column)) <= 2 and all(_number(last[other]) for other in used - {at})
        if at in classes and TOTALS.fullmatch(cell) and (is_third or cell.casefold() not in ("average", "mean")):
            return False
    sums = [(_number(last[at]), [one for row in others for one in _number(row[at])]) for at in used]
    sums = [(own, known) for own, known in sums if own and len(known) > 1]
    if not is_whole:  # one row does not outweigh the hundreds that were seen
        return not any(own[0] >= sum(known) > 0 <= min(known) for own, known in sums)
    return not (sums and all(math.isclose(own[0], sum(known), rel_tol=1e-3) for own, known in sums))


def _positions(header: Sequence[str], names: Collection[str]) -> set[int]:
    shapes = [".+".join(map(re.escape, header_key(name).split("{class}"))) for name in names]
    return {at for at, name in enumerate(header) if any(re.fullmatch(shape, header_key(name)) for shape in shapes)}


def _number(cell: str) -> list[float]:
    """The cell's number, if it is one."""
    digits = re.sub(r"[%$€£¥\s']|[.,](?=\d{3}[.,])", "", cell)
    return [float(digits.replace(",", ".")) / (100 if cell.endswith("%") else 1)] if is_number(digits) else []


def _fits(cell: str, column: list[str], holds_classes: bool) -> bool:
    """Whether the cell could be one more of the column."""
    if cell in column:
        return True
    known = [number for other in column for number in _number(other)]
    if cell.casefold() in EMPTY_MARKERS:
        return False
    if len(known) <= len(column) / 2:  # words, of which a spreadsheet gives a count
        return bool(known) or not _number(cell)
    if not _number(cell):
        return False
    [number] = _number(cell)
    if min(known) >= 0 and max(known) <= 1 < number and not holds_classes:
        return False
    return not holds_classes or (number.is_integer() and number <= 2 * max(known) + 1)
