"""Page one's chart, which is mostly a few rows with a pair of dots and their counts."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.styles import Style

ROWS = (6, 5, 4, 3, 2)  # by squeeze


@dataclass(frozen=True)
class Failing:
    title: str
    caption: str
    table: Table | None = None
    chart: charts.Chart | None = None
    legend: Sequence[Style] = ()
    column: str | None = None  # whose groups it shows


@dataclass(frozen=True)
class Row:
    name: Cell
    values: Sequence[float | None]  # one for each series
    figures: Sequence[str]


def pairs(what: str, styles: Sequence[Style], rows: Sequence[Row], axis: charts.Axis, width: int = 290) -> Table:
    body = []
    for row in rows:
        series = list(zip(styles, row.values, row.figures, strict=True))
        dots = [(style, value, f"{style.name}: {figure}") for style, value, figure in series if value is not None]
        figures = [Cell(figure, sort=value, tone="wraps") for _, value, figure in series]
        body.append([row.name, Cell(plot=charts.pair_plot(axis, width, dots)), *figures])
    head = [name(what), Head(kind="plot", plot=charts.dot_plot(axis, width, []))]
    return Table([*head, *(Head(style.name, model=style) for style in styles)], body)
