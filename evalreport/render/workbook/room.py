"""How much room a cell needs. A file states its widths and heights, and not every program fits them to the text."""

import math
from unicodedata import east_asian_width

LINE = 15  # points
MOST_LINES = 27  # Excel's tallest row has 409 points


def length(text: str) -> int:
    """In Excel's unit of width, a digit."""
    return len(text) if text.isascii() else sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def lines(text: str, width: float) -> int:
    """When it wraps between words."""
    if length(text) <= width:
        return 1
    count, used = 1, -1.0
    for size in map(length, text.split(" ")):
        if used >= 0 and used + 1 + size > width:
            count, used = count + 1, -1
        used += 1 + size
        broken = max(math.ceil(used / width) - 1, 0)  # a word that is longer than a line
        count, used = count + broken, used - broken * width
    return min(count, MOST_LINES)
