"""Metrics across the runs of the history, as charts on one axis of runs."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalreport.metrics.stability import PSI
from evalreport.render import charts
from evalreport.render.elements import Panel
from evalreport.render.styles import Style, guide
from evalreport.render.view import View, quality_axis, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import GateRow, OtherTrendRow, TrendRow
from evalreport.wording import WHOLE_DATASET, describe_segment, listed

_MADE_UP_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")  # of a run that was given none
_LONGEST_ID = 16
_REFERENCE, _LIMIT = guide("the reference run", "1.5 2"), Style("a check's limit", "#b42318", "5 3")


@dataclass(frozen=True)
class Trend:
    movement: str  # of the model in focus, from the first run to the last
    caption: str
    legend: Sequence[Style]
    chart: charts.Chart
    notes: Sequence[str]
    panels: Sequence[Panel]  # of the other metrics, and of falling groups


@dataclass(frozen=True)
class Series:
    measure: Measure
    segment: str
    points: list[TrendRow]

    @property
    def name(self) -> str:
        place = "" if self.segment == WHOLE_DATASET else f" in {describe_segment(self.segment)}"
        return (
            "PSI of the model's output" if self.measure.name == PSI.name else sentence_case(self.measure.title) + place
        )


@dataclass(frozen=True)
class _Runs:
    view: View
    runs: Sequence[TrendRow]  # a point of each, oldest first

    @cached_property
    def places(self) -> dict[str, int]:
        return {run.run_id: place for place, run in enumerate(self.runs)}

    @cached_property
    def labels(self) -> tuple[str, list[str]]:
        """What the axis is titled, and each run's label on it."""
        ids, dates = [run.run_id for run in self.runs], [run.as_of for run in self.runs]
        if all(len(name) <= _LONGEST_ID and not _MADE_UP_ID.fullmatch(name) for name in ids):
            return "Run", ids
        if any(dates):
            return "Date of the data", [run.as_of or run.time[:10] for run in self.runs]
        part = slice(11, 19) if self.runs[0].time[:10] == self.runs[-1].time[:10] else slice(10)
        return "Run, by its time in UTC", [run.time[part] for run in self.runs]

    def axis(self, width: int) -> charts.Axis:
        """Labelled at even steps back from the latest run, as closely as the labels fit."""
        (title, labels), count = self.labels, len(self.runs)
        fitting = max((width - 62) // (6 * max(map(len, labels)) + 10), 1)
        marked = range(count - 1, -1, -math.ceil(count / fitting))
        return charts.Axis(title, -0.8, count - 0.2, [(place, labels[place]) for place in reversed(marked)])

    def limit(self, series: Series) -> float | None:
        """That of this run's gate, if all models have the same."""
        checks = self.view.rows(GateRow, series.measure.selects, segment=series.segment)
        limits = {check.limit for check in checks if check.model in self.view.models} - {None}
        is_of_values = not self.view.settings.gates_between_groups(series.measure.name)
        return limits.pop() if len(limits) == 1 and is_of_values else None

    def chart(self, series: Series, models: Sequence[str], width: int, height: int) -> charts.Chart:
        view, measure, limit = self.view, series.measure, self.limit(series)
        y = quality_axis(measure, (point for point in series.points if point.model in models), limit)
        chart = view.chart(self.axis(width), y, width, height)
        for place in (self.places[run.run_id] for run in self.runs if run.is_reference):
            chart.line([(place, y.low), (place, y.high)], _REFERENCE, 1.2)
        if limit is not None:
            chart.line([(chart.x.low, limit), (chart.x.high, limit)], _LIMIT, 0.9)
        for position, model in enumerate(models):
            nudge = (position - (len(models) - 1) / 2) * min(0.12, 0.008 * len(self.runs))
            own = [(self.places[point.run_id] + nudge, point) for point in series.points if point.model == model]
            _draw(chart, own, view.style(model), measure)
        return chart


def _draw(chart: charts.Chart, points: Sequence[tuple[float, TrendRow]], style: Style, measure: Measure) -> None:
    chart.line([(at, point.value) for at, point in points if point.comparable], style, 1.2)
    for at, point in points:
        if point.low is not None and point.high is not None:
            chart.line([(at, point.low), (at, point.high)], Style("", style.colour), 0.8)
        dated = f" ({point.as_of})" if point.as_of else ""
        hover = f"{point.model}, run {point.run_id}{dated}: {measure.format(point.value)}"
        if point.verdict == "fail":
            hover += " (gate failed)"
        chart.mark((at, point.value), style, hover, hollow=not point.comparable)


def all_series(view: View) -> list[Series]:
    """The recommended metric's first. A single point is no trend."""
    found = {(view.quality, WHOLE_DATASET): view.rows(TrendRow)}
    for point in view.rows(OtherTrendRow):
        found.setdefault((view.scoped(point.metric, point.average, point.class_name), point.segment), []).append(point)
    return [Series(*key, points) for key, points in found.items() if len({point.run_id for point in points}) > 1]


def _notes(view: View, runs: Sequence[TrendRow], main: Series, needs_labels: bool) -> list[str]:
    apart: dict[str, dict[str, None]] = {}
    for point in main.points:
        if point.note:
            apart.setdefault(point.note, {})[point.run_id] = None
    notes = [f"Not comparable, and drawn hollow: {listed(list(ids))}, as {note}." for note, ids in apart.items()]
    if failed := [run.run_id for run in reversed(runs) if run.verdict == "fail"]:
        notes.append(f"Gates failed in {listed(failed)}.")
    if not view.has_labels:
        notes.append("This run has no labels yet, so it is missing from the charts that need them.")
    elif view.whole.pending_rows and needs_labels:
        notes.append(f"This run's point rests on the {view.whole.rows:,} {view.rows_name} that have labels so far.")
    return notes


def _movement(view: View, series: Series) -> str:
    points = [point for point in series.points if point.model == view.focus and point.comparable]
    title = series.measure.title
    if len(points) < 2:
        return f"the {title} in each run"
    first, last = (series.measure.format(point.value) for point in (points[0], points[-1]))
    return f"the {title} of {view.focus} went from {first} to {last}"


def trend(view: View, height: int = 200, with_panels: bool = True, main: Series | None = None) -> Trend | None:
    """`main` is the series for the large chart, in place of the first."""
    series = all_series(view)
    if not series:
        return None
    main, others = main or series[0], series[1:] if with_panels else []
    by_id = {point.run_id: point for own in series for point in own.points}
    runs = _Runs(view, sorted(by_id.values(), key=lambda run: run.position or 0))
    models, shown = view.featured(6), sorted(others, key=lambda own: own.segment == WHOLE_DATASET)[: view.most(6, 24)]
    legend = view.styles(models)
    if any(run.is_reference for run in runs.runs):
        legend.append(_REFERENCE)
    if any(runs.limit(own) is not None for own in (main, *shown)):
        legend.append(_LIMIT)
    caption = f"{main.name} over {len(by_id)} runs, with {view.level} intervals."
    if runs.runs[-1].run_id == view.results.run.run_id:
        caption += " This run is on the right."
    panels = [Panel(own.name, runs.chart(own, models, 330, 170)) for own in shown]
    chart = runs.chart(main, models, 680, height)
    notes = _notes(view, runs.runs, main, any(own.measure.metric.needs_labels for own in (main, *shown)))
    return Trend(_movement(view, main), caption, legend, chart, notes, panels)
