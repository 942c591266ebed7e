"""The pieces that sections hand to templates, already worked out and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from evalreport.render.charts import Chart, DotPlot
from evalreport.render.styles import Style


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


@dataclass(frozen=True)
class Table:
    head: Sequence[Head]
    rows: Sequence[Sequence[Cell]]
    footnotes: Sequence[str] = field(default_factory=list)
    sortable: bool = True
    # aligned: details form a column of their own. stacked: they go below the text. prose: the last column is text.
    # dense: in smaller type, for many columns.
    layout: Literal["", "aligned", "stacked", "prose", "dense"] = ""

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
