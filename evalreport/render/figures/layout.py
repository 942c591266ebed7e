"""Places a drawing's title, legend, body and notes on a page that grows to hold them. The template only draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from evalreport.render.charts import Chart, DotPlot
from evalreport.render.elements import Cell, Head, Panel
from evalreport.render.figures import text
from evalreport.render.figures.drawing import QUARTER, WHOLE, Drawing, Grid, Plotted
from evalreport.render.styles import Style

MARGIN = 18
INK, GREY, RULE = "#1c2733", "#5b6878", "#dde2e8"
_TONES = {"worse": "#b42318", "better": "#1a7f4b", "muted": GREY}
_LEADING = 1.3  # of a line, in its type's size
_LINE = 10 * _LEADING
_SWATCH, _GAP = 25, 12
_WIDEST_CELL, _NARROWEST_HEAD = 170, 62


@dataclass(frozen=True)
class Words:
    """One line."""

    text: str
    size: float = 10
    colour: str = INK
    bold: bool = False
    anchor: str = "start"
    upright: bool = False

    @property
    def width(self) -> float:
        return text.width(self.text, self.size, self.bold)


@dataclass(frozen=True)
class Box:
    width: float
    height: float
    colour: str


Placed = tuple[float, float, Words | Box | Style | Chart | DotPlot]


@dataclass(frozen=True)
class _Entry:
    """What one cell of a table holds."""

    lines: Sequence[Words]
    swatch: Style | None = None
    plot: DotPlot | None = None

    @property
    def indent(self) -> float:
        return _SWATCH if self.swatch else 0

    @property
    def width(self) -> float:
        return self.plot.width if self.plot else self.indent + max((line.width for line in self.lines), default=0)

    @property
    def height(self) -> float:
        return self.plot.height if self.plot else _LINE * len(self.lines)


@dataclass
class Sheet:
    """Filled from the top down. A place is a thing's upper left corner, or for words their anchor on the baseline."""

    shorten: Callable[[str], str]
    width: float = WHOLE[0]
    height: float = 0
    placed: list[Placed] = field(default_factory=list)

    def _lines(
        self,
        words: str,
        room: float,
        size: float = 10,
        colour: str = INK,
        bold: bool = False,
        anchor: str = "start",
        most: int = 4,
    ) -> list[Words]:
        lines = text.wrapped(text.legal(self.shorten(words)), room, size, bold, most)
        return [Words(line, size, colour, bold, anchor) for line in lines]

    def _stack(self, x: float, top: float, lines: Sequence[Words]) -> float:
        """Returns their height."""
        y = top
        for line in lines:
            self.placed.append((x, y + line.size, line))
            y += line.size * _LEADING
        return y - top

    def paragraph(self, words: str, size: float, colour: str, bold: bool = False, most: int = 4) -> None:
        self.height += self._stack(0, self.height, self._lines(words, self.width, size, colour, bold, most=most))

    def legend(self, styles: Sequence[Style]) -> None:
        x = 0.0
        for style in styles:
            (name,) = self._lines(style.name, self.width - _SWATCH, most=1) or [Words("")]
            if x and x + _SWATCH + name.width > self.width:
                x, self.height = 0, self.height + 15
            self.placed += [(x, self.height + 2, style), (x + _SWATCH, self.height + 10, name)]
            x += _SWATCH + name.width + _GAP
        self.height += 19 if styles else 0

    def chart(self, chart: Chart) -> None:
        self.placed.append((0, self.height, chart))
        self.height += chart.height

    def panels(self, panels: Sequence[Panel]) -> None:
        width, height = QUARTER
        for start in range(0, len(panels), 2):
            pair = panels[start : start + 2]
            names = [self._lines(panel.name, width - _GAP, bold=True) for panel in pair]
            top = self.height + _LINE * max(map(len, names))
            for place, (panel, name) in enumerate(zip(pair, names, strict=True)):
                self._stack(place * width, top - _LINE * len(name), name)
                self.placed.append((place * width, top, panel.chart))
            self.height = top + height + 4

    def _cell(self, cell: Cell, anchor: str) -> _Entry:
        lines = self._lines(cell.text, _WIDEST_CELL, 10, _TONES.get(cell.tone, INK), cell.tone == "best", anchor)
        return _Entry([*lines, *self._lines(cell.detail, _WIDEST_CELL, 10, GREY, anchor=anchor)], cell.model, cell.plot)

    def _head(self, head: Head, room: float, anchor: str, axis_title: str) -> _Entry:
        if head.plot:  # the last line is left to the ticks
            return _Entry([*self._lines(axis_title, head.plot.width, 10, GREY, anchor="middle"), Words("")])
        if head.model or head.kind != "number":
            room = _WIDEST_CELL
        return _Entry(self._lines(head.text, max(room, _NARROWEST_HEAD), 10, GREY, anchor=anchor), head.model)

    def _entry(self, entry: _Entry, left: float, width: float, top: float) -> None:
        if entry.plot:
            self.placed.append((left, top, entry.plot))
        anchor = entry.lines[0].anchor if entry.lines else "start"
        if entry.swatch:
            self.placed.append((left + (width - entry.width if anchor == "end" else 0), top + 2, entry.swatch))
        self._stack(left + {"start": entry.indent, "middle": width / 2, "end": width}[anchor], top, entry.lines)

    def table(self, plotted: Plotted) -> None:
        table, heads, columns = plotted.table, [], []
        for head, cells in zip(table.head, zip(*table.rows, strict=True), strict=True):
            anchor = "end" if head.kind == "number" else "start"
            columns.append([self._cell(cell, anchor) for cell in cells])
            heads.append(self._head(head, max(entry.width for entry in columns[-1]), anchor, plotted.axis_title))
        widths = [max(entry.width for entry in (head, *column)) for head, column in zip(heads, columns, strict=True)]
        gap = max(_GAP, (self.width - sum(widths)) / (len(widths) - 1))
        lefts = list(accumulate((width + gap for width in widths[:-1]), initial=0.0))
        self.width = max(self.width, lefts[-1] + widths[-1])
        self.height += max(head.height for head in heads)
        for head, entry, left, width in zip(table.head, heads, lefts, widths, strict=True):
            self._entry(entry, left, width, self.height - entry.height)
            ticks = head.plot.ticks if head.plot else ()
            for x, label in ticks:
                self.placed.append((left + x, self.height - 3, Words(label, colour=GREY, anchor="middle")))
        self.height += 2
        for row in zip(*columns, strict=True):
            height = max(entry.height for entry in row) + 4
            self.placed.append((0, self.height, Box(self.width, 0.6, RULE)))
            for entry, left, width in zip(row, lefts, widths, strict=True):
                self._entry(entry, left, width, self.height + (height - entry.height) / 2)
            self.height += height
        self.placed.append((0, self.height, Box(self.width, 0.6, RULE)))
        self.height += 2

    def grid(self, grid: Grid) -> None:
        matrix = grid.matrix
        names = [self._lines(name, _WIDEST_CELL, anchor="end") for name, _ in matrix.rows]
        left = _LINE + _GAP + max((line.width for name in names for line in name), default=0) + 8
        size = 15 if len(matrix.rows) <= 3 else 10
        cells = [cell for _, row in matrix.rows for cell in row]
        widest = max(max(text.width(cell.text, size, bold=True), text.width(cell.detail)) for cell in cells)
        width = max(widest + 8, 30, (self.width - left) / len(matrix.columns))
        least = size * _LEADING + (_LINE if any(cell.detail for cell in cells) else 0) + 5
        height = max(least, 190 / max(len(names), 2))
        across = width * len(matrix.columns)
        self.width = max(self.width, left + across)
        self.height += (
            self._stack(
                left + across / 2, self.height, self._lines(grid.columns_title, across, 10, GREY, anchor="middle")
            )
            + 3
        )
        heads = [self._lines(head, width - 2, anchor="middle") for head in matrix.columns]
        self.height += _LINE * max(map(len, heads)) + 3
        for place, head in enumerate(heads):
            self._stack(left + (place + 0.5) * width, self.height - 3 - _LINE * len(head), head)
        top = self.height
        for name, (_, row) in zip(names, matrix.rows, strict=True):
            tall = max(height, _LINE * len(name) + 4)
            self._stack(left - 8, self.height + (tall - _LINE * len(name)) / 2, name)
            for place, cell in enumerate(row):
                self._shaded(cell, left + place * width, Box(width - 1.5, tall - 1.5, ""), size)
            self.height += tall
        title = Words(grid.rows_title, colour=GREY, anchor="middle", upright=True)
        self.placed.append((9, (top + self.height) / 2, title))

    def _shaded(self, cell: Cell, left: float, box: Box, size: float) -> None:
        background, colour = cell.colours or ("#ffffff", INK)
        self.placed.append((left, self.height, Box(box.width, box.height, background)))
        lines = [Words(cell.text, size, colour, True, "middle"), Words(cell.detail, 10, colour, False, "middle")]
        lines = [line for line in lines if line.text]
        height = sum(line.size * _LEADING for line in lines)
        self._stack(left + box.width / 2, self.height + (box.height - height) / 2, lines)


def lay_out(drawing: Drawing, subtitle: str, shorten: Callable[[str], str]) -> Sheet:
    """The body comes first, as a table may widen the page."""
    body, notes = Sheet(shorten), list(drawing.notes)
    if isinstance(drawing.body, Chart):
        body.chart(drawing.body)
    elif isinstance(drawing.body, Plotted):
        body.table(drawing.body)
        notes += drawing.body.table.footnotes
    elif isinstance(drawing.body, Grid):
        body.grid(drawing.body)
    else:
        body.panels(drawing.body)
    page = Sheet(shorten, math.ceil(body.width))
    page.paragraph(drawing.title, 13.5, INK, bold=True)
    page.height += 2
    page.paragraph(subtitle, 10, GREY)
    page.height += 9
    page.legend(drawing.legend)
    page.placed += [(x, y + page.height, thing) for x, y, thing in body.placed]
    page.height += body.height + (6 if notes else 0)
    for note in notes:
        page.paragraph(note, 9, GREY, most=12)
    return page
