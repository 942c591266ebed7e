"""The geometry of charts. Templates turn it into SVG, which holds numbers, fixed words and short ASCII names."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import TypedDict

from evalreport.render.labels import Label, place_labels
from evalreport.render.styles import Style

Point = tuple[float, float]
_READOUT_STEP = 4  # in the chart's units, between the points that answer the pointer


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    warp: Callable[[float], float] = float

    def share(self, value: float) -> float:
        start, end = self.warp(self.low), self.warp(self.high)
        return (self.warp(min(max(value, self.low), self.high)) - start) / (end - start)


def short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e4, "k")):
        if abs(value) >= size:
            return f"{value / (1e3 if suffix == 'k' else size):.4g}{suffix}".replace("-", "−")
    return (f"{value:.10f}".rstrip("0").rstrip(".") if 0 < abs(value) < 1e-3 else f"{value + 0.0:.6g}").replace(
        "-", "−"
    )


def as_percent(value: float) -> str:
    return f"{percent_figure(value)}%"


def percent_figure(value: float) -> str:
    return short(round(100 * value, 8))


def linear(title: str, values: Iterable[float | None], label: Callable[[float], str] = short, steps: int = 5) -> Axis:
    """From round number to round number, around the values."""
    known = [min(max(value, -1e300), 1e300) for value in values if value is not None] or [0, 1]  # leaves room to round
    low, high = min(known), max(known)
    if high - low <= 1e-9 * max(abs(high), 1e-9):
        low, high = (low - 0.1 * abs(low), high) if low else (0, 1)
    unit = 10 ** math.floor(math.log10((high - low) / steps))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= steps + 1e-9)
    marks = [index * step for index in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(title, marks[0], marks[-1], [(mark, label(float(f"{mark:.12g}"))) for mark in marks])


def unit(title: str, small: bool = False) -> Axis:
    return Axis(title, 0, 1, [(mark, as_percent(mark)) for mark in ((0, 0.5, 1) if small else (0, 0.25, 0.5, 0.75, 1))])


def logarithmic(title: str, lowest: float) -> Axis:
    """Of a share, up to 100%."""
    decades = min(max(math.ceil(-math.log10(lowest)), 1), 6)
    ticks = [(10.0**-power, as_percent(10.0**-power)) for power in range(decades + 1)]
    return Axis(f"{title} (log scale)", 10.0**-decades, 1, ticks, math.log10)


def square_root(title: str, highest: float) -> Axis:
    """Of a share. It opens up the low end, and unlike a logarithm has room for 0."""
    marks = [
        mark for mark in (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1) if mark > highest / 80
    ]
    top = next(mark for mark in marks if mark >= highest)
    shown = [0.0]
    for mark in (mark for mark in marks if mark < top):
        if min(math.sqrt(mark) - math.sqrt(shown[-1]), math.sqrt(top) - math.sqrt(mark)) > math.sqrt(top) / 12:
            shown.append(mark)
    return Axis(f"{title} (square-root scale)", 0, top, [(mark, as_percent(mark)) for mark in (*shown, top)], math.sqrt)


def log_odds(title: str, values: Sequence[float]) -> Axis:
    """Of a probability, opening up both ends."""
    marks = [0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999]
    low = max([marks[0], *(mark for mark in marks[:-1] if mark <= min(values))])
    high = min([marks[-1], *(mark for mark in marks if mark >= max(values) and mark > low)])
    shown = [mark for mark in marks if low <= mark <= high]
    ticks = [(mark, as_percent(mark)) for mark in shown]
    return Axis(f"{title} (log-odds scale)", low, high, ticks, lambda p: math.log(p / (1 - p)))


def _spaced(ticks: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """Every other label is left out where they would touch."""
    crowded = any(abs(right - left) < 3 + 2.7 * len(one + other) for (left, one), (right, other) in pairwise(ticks))
    return [(place, "" if crowded and index % 2 else label) for index, (place, label) in enumerate(ticks)]


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    style: Style
    hover: str
    hollow: bool = False


@dataclass(frozen=True)
class Readout:
    """What a line tells the pointer."""

    name: str
    labels: Sequence[str]
    points: Iterable[tuple[Point, Sequence[str]]]  # each with a value for every label. Only the HTML reads them


class PackedReadout(TypedDict):
    """As pointer.js reads it."""

    name: str
    labels: list[str]
    points: list[str]  # each is x|y|value|value, as the values are figures and hold no bar


@dataclass(frozen=True)
class Line:
    points: Sequence[Point]
    style: Style
    width: float
    filled: bool
    is_labelled: bool
    readout: PackedReadout | None

    @property
    def path(self) -> str:
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in self.points)


@dataclass
class Chart:
    x: Axis
    y: Axis
    width: int = 330
    height: int = 215
    hover: bool = False
    title: str = ""  # what to see
    lines: list[Line] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    left: int = 46
    top = 8

    @property
    def right(self) -> int:
        return self.width - 16

    @property
    def bottom(self) -> int:
        return self.height - 34

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        return _spaced([(self.at(value, self.y.low)[0], label) for value, label in self.x.ticks])

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(self.at(self.x.low, value)[1], label) for value, label in self.y.ticks]

    @property
    def middle(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def labels(self) -> list[Label]:
        lines = [(line.points, line.style if line.is_labelled else None) for line in self.lines]
        return place_labels(lines, (self.left, self.top, self.right, self.bottom))

    def at(self, x: float, y: float) -> Point:
        return round(self.left + self.x.share(x) * (self.right - self.left), 1), round(
            self.bottom - self.y.share(y) * (self.bottom - self.top), 1
        )

    def line(
        self,
        points: Iterable[Point],
        style: Style,
        width: float = 1.6,
        filled: bool = False,
        labelled: bool = False,
        readout: Readout | None = None,
    ) -> None:
        placed = [self.at(*point) for point in points]
        distinct = [point for index, point in enumerate(placed) if not index or point != placed[index - 1]]
        if len(distinct) > 1:
            told = self._thinned(readout) if readout and self.hover else None
            self.lines.append(Line(distinct, style, width, filled, labelled, told))

    def _thinned(self, readout: Readout) -> PackedReadout | None:
        kept: list[tuple[Point, Sequence[str]]] = []
        for point, values in readout.points:
            place = self.at(*point)
            if not kept or math.dist(place, kept[-1][0]) >= _READOUT_STEP:
                kept.append((place, values))
        points = [f"{x:g}|{y:g}|{'|'.join(values)}" for (x, y), values in kept]
        return PackedReadout(name=readout.name, labels=list(readout.labels), points=points) if points else None

    def mark(self, point: Point, style: Style, hover: str, hollow: bool = False) -> None:
        self.marks.append(Mark(*self.at(*point), style, hover, hollow))


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    ends: Point | None
    style: Style
    hover: str


@dataclass(frozen=True)
class Bar:
    start: float
    end: float
    y: float
    style: Style
    hover: str


@dataclass(frozen=True)
class DotPlot:
    """One table row's values, as dots with their intervals or as bars. With neither, it is the axis above them."""

    width: int
    height: float
    ticks: Sequence[tuple[float, str]]
    dots: Sequence[Dot] = ()
    reference: float | None = None
    bars: Sequence[Bar] = ()
    span: Point | None = None  # a line between the dots of a pair


def _across(axis: Axis, width: int, value: float) -> float:
    return round(13 + axis.share(value) * (width - 28), 1)


def bar_plot(
    axis: Axis, width: int, entries: Sequence[tuple[Style, float, str]], reference: float | None = None
) -> DotPlot:
    """From 0. `entries` hold a style, value and hover text."""
    zero, height = _across(axis, width, 0), max(16, 7 * len(entries) + 6)
    top = height / 2 - 3.5 * (len(entries) - 1)
    bars = [
        Bar(zero, _across(axis, width, value), top + 7 * row, style, hover)
        for row, (style, value, hover) in enumerate(entries)
    ]
    return replace(dot_plot(axis, width, [], reference), height=height, bars=bars)


def pair_plot(axis: Axis, width: int, entries: Sequence[tuple[Style, float, str]]) -> DotPlot:
    """Dots on one line, the first on top. `entries` hold a style, value and hover text."""
    dots = [Dot(_across(axis, width, value), 8, None, style, hover) for style, value, hover in reversed(entries)]
    return replace(dot_plot(axis, width, []), dots=dots, span=(dots[0].x, dots[-1].x) if dots else None)


def dot_plot(
    axis: Axis,
    width: int,
    entries: Sequence[tuple[Style, float | None, float | None, float | None, str]],
    reference: float | None = None,
) -> DotPlot:
    """`entries` hold a style, value, low, high and hover text."""
    at = partial(_across, axis, width)
    spacing = 7 if len(entries) <= 4 else 5.5
    height = max(16, spacing * len(entries) + 4)
    dots = [
        Dot(
            at(value),
            height / 2 + spacing * (row - (len(entries) - 1) / 2),
            None if low is None or high is None else (at(low), at(high)),
            style,
            hover,
        )
        for row, (style, value, low, high, hover) in enumerate(entries)
        if value is not None
    ]
    inside = reference is not None and axis.low <= reference <= axis.high
    return DotPlot(
        width,
        height,
        _spaced([(at(value), label) for value, label in axis.ticks]),
        dots,
        at(reference or 0) if inside else None,
    )
