"""Finds the mark that joins the labels of a set, where that is not the config's separator."""

import json
from collections import Counter
from collections.abc import Collection
from itertools import chain

from evalreport.config import Config
from evalreport.data.labels import listed_classes
from evalreport.errors import InputError

_SEPARATORS, _ALSO_IN_NAMES = ",;|\t", "+/& "


def joining_mark(names: Collection[str]) -> str | None:
    """The mark by which most of the names that hold it are plainly other names, joined."""
    for mark in _SEPARATORS + _ALSO_IN_NAMES:
        joined = [{part.strip() for part in name.split(mark)} for name in names if mark in name]
        uses = Counter(chain(names, *joined))
        shared = {part for part in uses if part in names or (mark in _SEPARATORS and uses[part] > 1)}
        plain = sum(parts <= shared for parts in joined)
        if 2 * plain > len(joined) and (plain > 1 or mark in _SEPARATORS):
            return mark
    return None


def check_separator(names: Collection[str], others: Collection[str], config: Config) -> None:
    """`names` come from text that seems not to hold the separator, and `others` from any column."""
    listed = listed_classes(config)
    mark = joining_mark({*names, *others, *listed})
    if mark and (examples := sorted(name for name in names if mark in name and name not in listed)):
        raise InputError(
            f"Found the label '{examples[0]:.60}', which looks like several joined by {mark!r}. Set "
            f'label_separator: {json.dumps(mark)}, or if it is one class, label_separator: "|".'
        )
