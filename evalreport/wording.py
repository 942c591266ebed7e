"""Numbers and names as people read them, the same in sentences, tables and the terminal."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise

NOT_AVAILABLE = "n/a"
MISSING_VALUE = "(missing)"
WHOLE_DATASET = "{}"
_EDGE = r"(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)"
_BINS = [  # as `bin_names` writes them, alone or in a crossing
    (re.compile(rf"(?:^|(?<= × )){name}(?=$| × )"), words)
    for name, words in (
        (f"< {_EDGE}", r"under \1"),
        (rf"\[{_EDGE}, {_EDGE}\)", r"\1 to under \2"),
        (f">= {_EDGE}", r"\1 or more"),
    )
]


def segment_key(segment: Mapping[str, str | None]) -> str:
    """A segment as the tables hold it."""
    return json.dumps(segment, ensure_ascii=False)


def column_name(columns: Sequence[str]) -> str:
    return " × ".join(columns)


def group_name(values: Sequence[str | None]) -> str:
    return " × ".join(MISSING_VALUE if value is None else value for value in values)


def bin_names(edges: Sequence[float]) -> list[str]:
    ends = [repr(float(edge) + 0.0).removesuffix(".0") for edge in edges]
    return [f"< {ends[0]}", *(f"[{low}, {high})" for low, high in pairwise(ends)), f">= {ends[-1]}"]


def bin_start(name: str) -> float:
    """The inverse of `bin_names`. A saved report holds a bin by its name alone."""
    return -math.inf if name.startswith("<") else float(name.lstrip("[>= ").split(",")[0])


def bin_edges(names: Iterable[str | None]) -> list[float]:
    """All that these bins start or end at. An empty cell's group has none."""
    return sorted({float(end) for name in names if name for end in name.strip("[<>= )").split(",")})


def told_apart_figures(cuts: Sequence[float]) -> dict[float, str]:
    """Exact if all are short, as those that people choose are. Else with the digits that keep them distinct."""
    are_short = all(float(f"{cut:.6g}") == cut for cut in cuts)
    for digits in range(6 if are_short else 3, 18):
        # No digit before the point is rounded away.
        rounded = {cut: float(f"{cut:.{max(digits, len(f'{abs(cut):.0f}') + 1)}g}") + 0.0 for cut in cuts}
        if len(set(rounded.values())) == len(rounded):
            break
    return {cut: f"{Decimal(repr(own)):,f}".removesuffix(".0").replace("-", "−") for cut, own in rounded.items()}


def spoken(group: str) -> str:
    """A group's name, with `[50, 500)` as `50 to under 500`."""
    for pattern, words in _BINS:
        group = pattern.sub(words, group)
    return group


def describe_segment(key: str, words: Callable[[str], str] = spoken) -> str:
    """`region EU and amount under 50`, or `the whole dataset`."""
    parts = [f"{column} {words(group_name([value]))}" for column, value in json.loads(key).items()]
    return " and ".join(parts) or "the whole dataset"


def in_segment(key: str) -> str:
    """` in region EU`, or nothing for the whole dataset."""
    return "" if key == WHOLE_DATASET else f" in {describe_segment(key)}"


def number_of(amount: int, noun: str) -> str:
    """`1 warning` or `1,200 warnings`."""
    return f"{amount:,} {noun}" if amount == 1 else f"{amount:,} {noun}s"


def count(value: float | None) -> str:
    """Weighted counts keep a few digits when they are small."""
    if value is None:
        return NOT_AVAILABLE
    return f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"


def decimal(value: float | None, digits: int = 3, signed: bool = False) -> str:
    """Small values get the digits that keep them from reading as zero."""
    if value is None:
        return NOT_AVAILABLE
    if 1e-7 < abs(value) < 10**-digits:
        digits = math.ceil(-math.log10(abs(value)))
    text = f"{abs(value):,.{digits}f}"
    if not text.strip("0."):
        return text
    return ("−" if value < 0 else "+" if signed else "") + text


def money(value: float | None, currency: str | None, signed: bool = False) -> str:
    """`€2.33`, `2.33 EUR` or `€1,250`. Without a currency it is a count."""
    if value is None or currency is None:
        return count(value)
    size = abs(value)
    is_whole = size >= 100 or abs(size - round(size)) < 1e-9
    figure = f"{size:,.0f}" if is_whole else decimal(size, max(2, 2 - math.ceil(math.log10(size))))
    sign = "" if not figure.strip("0.") else "−" if value < 0 else "+" if signed else ""
    before, after = currency_affixes(currency)
    return f"{sign}{before}{figure}{after}"


def currency_affixes(currency: str) -> tuple[str, str]:
    """A symbol goes before the figure, and a word after it."""
    return ("", f"\xa0{currency}") if currency[-1].isalnum() or currency.endswith(".") else (currency, "")


def percent(share: float | None, digits: int = 1) -> str:
    return NOT_AVAILABLE if share is None else f"{percent_figure(share, digits)}%"


def fine_percent(share: float | None) -> str:
    """With two significant digits, which tell the safest grades apart."""
    if share is not None and 1e-9 < share < 0.01:
        return percent(share, -1 - math.floor(math.log10(share)))
    return percent(share)


def percent_figure(share: float, digits: int = 1) -> str:
    """Without the percent sign. Never 0 or 100 unless it is exactly that."""
    distance = 100 * min(abs(share), abs(1 - share))
    if 1e-7 < distance < 10**-digits:
        digits = math.ceil(-math.log10(distance))
    return decimal(round(100 * share, 10), digits)  # or the order of a sum decides which way 9.25 rounds


def p_value(value: float | None) -> str:
    if value is None:
        return NOT_AVAILABLE
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def listed(names: Sequence[str], most: int = 4) -> str:
    """`a, b and c`, or `a, b, c and 7 more`."""
    shown = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else list(names)
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal or break XML."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text)
