"""Parses a few metrics out of a report.json, in a small part of the time that all of it takes.

Every release writes one record on each line, so the others can be passed over as bytes.
"""

import json
import re
from collections.abc import Collection
from typing import Any

_WHOLE_TABLES = ("recommendations", "gates", "groups")  # small, and needed to believe the rest
_END = b"\n]\n}\n"


def _span(text: bytes, table: str, start: int) -> tuple[int, int]:
    opening = f'\n"{table}": [\n'.encode()
    first = text.index(opening, start) + len(opening)
    return first, text.index(b"\n]", first)


def _lines_of(text: bytes, start: int, stop: int, metrics: Collection[str]) -> list[bytes]:
    names = b"|".join(re.escape(json.dumps(name, ensure_ascii=False).encode()) for name in metrics)
    lines = {}  # by their start, as a segment column may be named "metric" too
    for match in re.compile(rb'"metric":(?:%b)' % names).finditer(text, start, stop):
        first = text.rfind(b"\n", 0, match.start()) + 1
        lines[first] = text[first : text.index(b"\n", match.end())].removesuffix(b",")
    return list(lines.values())


def excerpt(text: bytes, metrics: Collection[str]) -> Any:
    """As `json.loads` would give it, without the other metrics and most other tables.

    A file that was laid out anew, or cut short, is parsed whole.
    """
    try:
        start, stop = _span(text, "metrics", 0)
        lines = _lines_of(text, start, stop, metrics)
        if not lines or not text.endswith(_END):
            raise ValueError("not as it was written")
        saved = json.loads(b"%b%b]}" % (text[:start], b",".join(lines)))
        for table in _WHOLE_TABLES:
            start, stop = _span(text, table, stop)
            saved[table] = json.loads(b"[%b]" % text[start:stop])
    except ValueError:
        return json.loads(text)
    return saved
