"""What a figure is asked to show, and what it holds before it is laid out."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evalreport.render import charts
from evalreport.render.elements import Panel, Table
from evalreport.render.figures import text
from evalreport.render.sections.confusion import Matrix
from evalreport.render.styles import Style
from evalreport.render.view import View

WHOLE, QUARTER = (560, 240), (280, 135)  # a chart alone, and one of several


class Lacking(Exception):
    """The report cannot have this chart. The message is a clause that says why."""


@dataclass(frozen=True)
class Plotted:
    """A table with a plot in each row."""

    table: Table
    axis_title: str


@dataclass(frozen=True)
class Grid:
    matrix: Matrix
    rows_title: str
    columns_title: str


@dataclass(frozen=True)
class Drawing:
    title: str
    models: Sequence[str]  # those that it shows
    body: charts.Chart | Sequence[Panel] | Plotted | Grid
    legend: Sequence[Style] = ()
    notes: Sequence[str] = ()


class _Chart(charts.Chart):
    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        """Labelled from the right as far as there is room, since a run's name may be in a wide script."""
        ticks, taken = [], math.inf
        for place, label in sorted(super().x_ticks, reverse=True):
            half = text.width(label) / 2
            fits = bool(label) and place + half + 3 <= taken
            if fits:
                taken = place - half
            ticks.append((place, label if fits else ""))
        return ticks[::-1]


@dataclass(frozen=True)
class FigureView(View):
    """Makes the sections draw at a figure's size, and only the model that was asked for."""

    medium: str = "pdf"  # which is as still as a slide, and cuts long tables
    model: str | None = None
    column: str | None = None
    class_name_asked: str | None = None
    metric: str | None = None
    segment: Mapping[str, str | None] = field(default_factory=dict)
    size: tuple[int, int] = WHOLE

    @property
    def focus(self) -> str:
        return self.model or super().focus

    @property
    def ranked(self) -> list[str]:
        return [self.model] if self.model else super().ranked

    def featured(self, most: int, among: Iterable[str] | None = None) -> list[str]:
        if self.model is None:
            return super().featured(most, among)
        return [self.model] if among is None or self.model in among else []

    def chart(self, x: charts.Axis, y: charts.Axis, width: int = 0, height: int = 0) -> charts.Chart:
        width, height = self.size
        left = 22 + math.ceil(max(text.width(label) for _, label in y.ticks))
        x = replace(x, title=text.cut(x.title, width - left))
        y = replace(y, title=text.cut(y.title, height - 20))
        return _Chart(x, y, width, height, left=max(left, charts.Chart.left))

    @property
    def in_quarters(self) -> "FigureView":
        return replace(self, size=QUARTER)
