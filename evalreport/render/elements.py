"""The pieces that sections hand to templates, already worked out and in words."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Literal

from evalreport.render.charts import Chart, DotPlot
from evalreport.render.styles import Style

_UP_TO_THE_POINT = re.compile(r"\D*[\d,]+")
_WIDTHS = {".": 0.5, "%": 1.66, ",": 0.5, " ": 0.4, "\xa0": 0.4}  # in digits
_GAP = 1


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""  # in grey, after the text
    sort: float | None = None
    tone: str = ""  # CSS classes: best, better, worse, muted
    hover: str = ""
    model: Style | None = None
    plot: DotPlot | None = None
    colours: tuple[str, str] | None = None
    mark: str = ""  # better or worse than the baseline
    anchor: str = ""  # by which a claim links to this row
    evidence: Sequence[str] = ()  # the anchors to link to, the most exact first

    @property
    def order(self) -> float | None:
        """What it sorts by. A plot goes by its first dot."""
        is_plotted = self.sort is None and self.plot is not None and self.plot.dots
        return self.plot.dots[-1 if self.plot.span else 0].x if is_plotted and self.plot else self.sort

    @property
    def plain(self) -> str:
        return f"{self.text} ({self.detail})" if self.text and self.detail else self.text or self.detail


@dataclass(frozen=True)
class Head:
    text: str = ""
    kind: str = "number"  # number, name, words or plot
    model: Style | None = None
    plot: DotPlot | None = None
    above: str = ""  # a heading that it shares with its neighbours


def name(text: str) -> Head:
    return Head(text, "name")


def words(text: str) -> Head:
    return Head(text, "words")


def _width(text: str) -> float:
    return sum(_WIDTHS.get(letter, 1) for letter in text)


def _tail(figure: str) -> float:
    """The width of what follows its whole part."""
    whole = _UP_TO_THE_POINT.match(figure)
    return _width(figure[whole.end() :]) if whole else 0


@dataclass(frozen=True)
class Table:
    head: Sequence[Head]
    rows: Sequence[Sequence[Cell]]
    footnotes: Sequence[str] = field(default_factory=list)
    # aligned: details form a column of their own. stacked: they go below the text. prose: the last column is text.
    # dense: in smaller type, for many columns.
    # bracketed: a detail after a text is in brackets. grid: likewise, and words wrap.
    layout: Literal["", "aligned", "stacked", "prose", "dense", "grid", "bracketed"] = ""
    totals: Sequence[Sequence[Cell]] = ()  # rows that stay at the bottom when it is sorted
    sorts_columns: bool = False  # each row can also put the columns in the order of its values

    def room(self, cell: Cell, column: int) -> tuple[float, float]:
        """Before a cell's detail and for it, in digits, so that its column's decimal points stand under each other."""
        tail, detail = self._widest[column]
        return round(tail - _tail(cell.text) + _GAP, 2), round(detail, 2)

    @cached_property
    def _widest(self) -> list[tuple[float, float]]:
        return [
            (max(_tail(cell.text) for cell in column), max(_width(cell.detail) for cell in column))
            for column in zip(*self.rows, *self.totals, strict=True)
        ]

    @property
    def headings(self) -> list[tuple[str, int]]:
        """Those above the heads, if there are any, each with the number of columns that it spans."""
        if not any(head.above for head in self.head):
            return []
        return [(text, len(list(heads))) for text, heads in groupby(self.head, lambda head: head.above)]


@dataclass(frozen=True)
class Panel:
    name: str
    chart: Chart


def left_out(total: int, shown: int, what: str, where: str = "metrics.csv and report.json") -> list[str]:
    return [f"Showing {shown:,} of {total:,} {what}. All are in {where}."] if total > shown else []


def side_by_side_sets(models: Sequence[str], most: int) -> list[Sequence[str]]:
    """For as few tables as `most` columns allow, all about equally wide."""
    size = math.ceil(len(models) / math.ceil(len(models) / most))
    return [models[start : start + size] for start in range(0, len(models), size)]
