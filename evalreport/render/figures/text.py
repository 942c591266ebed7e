"""Fits words into SVG, which wraps nothing itself. Widths are a generous guess at Arial's."""

import re
import unicodedata
from functools import cache

from evalreport.wording import printable

FONT = "Arial, Helvetica, sans-serif"
_BOLD = 1.08
_NARROW, _WIDE = frozenset("fijlrtI .,:;'!|()[]/-·"), frozenset("mwMW@%…—")
_WORD = re.compile(r"[^ ]* +|[^ ]+")
# Surrogates cannot be encoded, and a stray change of direction would turn the rest of the line round.
_UNSAFE = re.compile("[\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
_END_OF_RIGHT_TO_LEFT = re.compile(r"([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc][\d ._-]*?)(?=[,:;] | [·(])")


def legal(text: str) -> str:
    """Fit for XML."""
    return _UNSAFE.sub("", printable(text))


def in_reading_order(text: str) -> str:
    """A mark after a right-to-left name keeps the figures and names that follow it on its right."""
    return _END_OF_RIGHT_TO_LEFT.sub("\\1\u200e", text)


@cache
def _ems(letter: str) -> float:
    if letter in _NARROW:
        return 0.33
    if letter in _WIDE:
        return 1
    if letter.isascii():
        return 0.74 if letter.isupper() else 0.58
    category = unicodedata.category(letter)
    if category in ("Mn", "Cf"):
        return 0
    if category == "So":  # emoji among them
        return 1.3
    return 1.02 if unicodedata.east_asian_width(letter) in "WF" else 0.85 if letter.isupper() else 0.7


def width(text: str, size: float = 10, bold: bool = False) -> float:
    return sum(map(_ems, text)) * size * (_BOLD if bold else 1)


def cut(text: str, room: float, size: float = 10, bold: bool = False) -> str:
    """To one line, with an ellipsis if it is too long."""
    if width(text, size, bold) <= room:
        return text
    return text[: _fitting(text, room - width("…", size, bold), size, bold)].rstrip() + "…"


def _fitting(text: str, room: float, size: float, bold: bool) -> int:
    """How many of its letters fit; at least one."""
    for place, letter in enumerate(text):
        room -= width(letter, size, bold)
        if room < 0:
            return max(place, 1)
    return len(text)


def wrapped(text: str, room: float, size: float = 10, bold: bool = False, most: int = 4) -> list[str]:
    lines, line = [], ""
    for word in _WORD.findall(text):
        if line and width((line + word).rstrip(), size, bold) > room:
            lines.append(line)
            line = ""
        line += word
        while (end := _fitting(line, room, size, bold)) < len(line.rstrip()):
            end = line.rfind("_", 0, end) + 1 or end  # a long name breaks best after an underscore
            lines.append(line[:end])
            line = line[end:]
    lines.append(line)
    if len(lines) > most:
        lines[most - 1 :] = [cut("".join(lines[most - 1 :]), room, size, bold)]
    return [line.strip() for line in lines if line.strip()]
