"""What the disk and an object store have in common."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple, TypeVar

BLOCK = 2**22
WILDCARD = re.compile(r"[*?\[]")
Item = TypeVar("Item")
Result = TypeVar("Result")
Commit = Callable[[Collection[str]], None]  # puts the new files in place, and removes the named ones


class Entry(NamedTuple):
    address: str  # an absolute path, or a URL
    size: int
    tag: str | None  # differs once the file is replaced

    def is_same(self, other: "Entry") -> bool:
        """A store quotes a tag in some answers and not in others."""
        return (self.tag or "").strip('"') == (other.tag or "").strip('"')
