"""Counts the lines of a text file, and cuts it into runs of whole records."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evalreport.data.formats.decoding import Text
from evalreport.data.table import PIECE_BYTES

SCAN_BYTES = 2**18  # small enough to stay in the processor's cache
LONGEST_CELL = 2**22  # bytes


@dataclass(frozen=True)
class Run:
    start: int
    end: int
    lines: int  # its records, and more if there are blank lines or cells of several lines


def count_lines(text: Text, start: int, end: int) -> int:
    if start >= end:
        return 0
    # The last byte belongs to the last line, whether or not it is a line end.
    return 1 + sum(int(np.count_nonzero(_is_line_end(block))) for block in _blocks(text, start, end - 1))


def runs(text: Text, start: int, end: int, most_lines: int | None, quoted: bool) -> Iterator[Run]:
    """Each of about `most_lines` lines or `PIECE_BYTES`, whichever is less. With `quoted`, no cut is inside quotes."""
    if start >= end:
        return
    most_lines = most_lines or PIECE_BYTES
    run = _run(text, start, end, most_lines, quoted)
    while run.end < end:
        following = _run(text, run.end, end, most_lines, quoted)
        # A few last rows may not show their decimal mark, so they stay with the rows before.
        if following.end == end and following.lines < run.lines / 10:
            run = Run(run.start, end, run.lines + following.lines)
        else:
            yield run
            run = following
    yield run


def _run(text: Text, start: int, end: int, most_lines: int, quoted: bool) -> Run:
    position, lines, quotes = start, 0, 0  # the line ends and the quotes before the position
    for block in _blocks(text, start, min(start + PIECE_BYTES, end - 1)):
        line_ends = np.flatnonzero(_is_line_end(block))
        room = most_lines - 1 - lines
        is_full = len(line_ends) > room
        if is_full:
            block = block[: line_ends[room]]
        position += len(block)
        lines += min(len(line_ends), room)
        if quoted and b'"' in block:
            quotes += block.count(b'"')
        if is_full:
            break
    stop = _record_end(text, position, end, quotes, quoted)
    return Run(start, stop, lines + count_lines(text, position, stop))


def _record_end(text: Text, start: int, end: int, quotes: int, quoted: bool) -> int:
    """The byte after the record that `start` is in. `quotes` is how many came before `start`."""
    position = start
    for block in _blocks(text, start, end):
        line_ends = np.flatnonzero(_is_line_end(block))
        # A stray quote would forbid every cut, so at last the count is given up.
        if quoted and position - start < LONGEST_CELL:
            quote_offsets = np.flatnonzero(np.frombuffer(block, np.uint8) == ord('"'))
            quotes_before = quotes + np.searchsorted(quote_offsets, line_ends)
            line_ends = line_ends[quotes_before % 2 == 0]
            quotes += len(quote_offsets)
        if len(line_ends):
            return position + int(line_ends[0]) + 1
        position += len(block)
    return end


def _blocks(text: Text, start: int, end: int) -> Iterator[bytes]:
    while block := text.read(start, min(start + SCAN_BYTES, end)):
        if len(block) == SCAN_BYTES:  # a closing carriage return goes with the line feed that may follow it
            block = block.removesuffix(b"\r")
        yield block
        start += len(block)


def _is_line_end(block: bytes) -> NDArray[np.bool_]:
    """For each byte: is it a line feed, or a carriage return that none follows?"""
    codes = np.frombuffer(block, np.uint8)
    found: NDArray[np.bool_] = codes == ord("\n")
    if b"\r" in block:
        found[:-1] |= (codes[:-1] == ord("\r")) & ~found[1:]
    return found
