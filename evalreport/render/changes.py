"""Why a metric moved: its three parts under each segment column, as a table with bars."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.metrics.formulas import Rescaled
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.styles import Style, bar_style, guide
from evalreport.render.view import View
from evalreport.results.reading import Measure
from evalreport.results.rows import ChangeRow, FindingRow
from evalreport.wording import listed

PLOT_WIDTH = 280


@dataclass(frozen=True)
class Split:
    """Of one model's change in one metric."""

    heading: str
    legend: Sequence[Style]
    table: Table
    model: str
    measure: Measure


def _one_sided(row: ChangeRow) -> list[str]:
    notes = []
    if row.new_groups:
        notes.append(f"New in {row.column}, and counted under mix: {listed(row.new_groups)}.")
    if row.gone_groups:
        notes.append(f"Gone from {row.column}, which is counted under within groups: {listed(row.gone_groups)}.")
    return notes


def _unexplained(row: ChangeRow) -> tuple[bool, bool, float]:
    """A column whose shares have not moved explains nothing, however little it leaves."""
    return row.within is None, not row.shares_moved, abs(row.within or 0)


def _split(view: View, measure: Measure, every: Sequence[ChangeRow]) -> Split:
    first, rows = every[0], sorted(every, key=_unexplained)[: view.most(6, 40)]
    styles = [
        bar_style("Mix", "#64748b"),
        bar_style("Base rate"),
        bar_style("Within groups", view.style(first.model).colour),
    ]
    parts = [(row.mix, row.base_rate, row.within) for row in rows]
    label = charts.percent_figure if measure.metric.style == "percent" else charts.short
    noise = view.z * (first.standard_error or 0)  # on the axis, so that a slight change does not fill it
    axis = charts.linear("", [-noise, noise, first.total, *(part for own in parts for part in own)], label, steps=4)
    body = []
    for row, own in zip(rows, parts, strict=True):
        cells = [
            Cell(measure.format_difference(_rounded(part, first.reference_value), signed=True), sort=part)
            for part in own
        ]
        bars = [
            (style, part or 0, f"{style.name}: {cell.text}")
            for style, part, cell in zip(styles, own, cells, strict=True)
        ]
        plot = charts.bar_plot(axis, PLOT_WIDTH, bars, first.total)
        remark = "same mix" if row.column and not row.shares_moved else ""
        body.append([Cell(row.column or "(no column)", remark), *cells, Cell(plot=plot)])
    head = [name("Split by"), *(Head(style.name) for style in styles)]
    head.append(Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])))
    notes = [note for row in rows for note in _one_sided(row)]
    notes += left_out(len(every), len(rows), "columns", "report.json")
    earlier, now = (measure.format(value) for value in (first.reference_value, first.reference_value + first.total))
    total = measure.format_difference(first.total, signed=True)
    heading = f"The {measure.title} of {first.model} went from {earlier} to {now} ({total})."
    return Split(heading, [*styles, guide("The whole change", "2 2")], Table(head, body, notes), first.model, measure)


def _rounded(part: float | None, value: float) -> float | None:
    """Digits that the value itself does not show would only widen the column."""
    return None if part is None else round(part, 3 if abs(value) >= 0.05 else 6)


def splits(view: View) -> list[Split]:
    """The models that got worse come first."""
    harmed = {row.model for row in view.rows(FindingRow, pl.col("code").is_in(["model_decay", "mix_shift"]))}
    by_subject: dict[tuple[str, Measure], list[ChangeRow]] = {}
    formula = view.quality.metric.formula
    twin = formula.source if isinstance(formula, Rescaled) else ""  # whose split is the same one, scaled
    for row in view.rows(ChangeRow, pl.col("metric") != twin):
        by_subject.setdefault((row.model, view.scoped(row.metric, row.average)), []).append(row)
    ranked = view.featured(len(view.models), (model for model, _ in by_subject))
    found = []
    for model in sorted(ranked, key=lambda model: model not in harmed)[: view.most(2 if len(harmed) > 1 else 1, 12)]:
        found += [_split(view, measure, rows) for (whose, measure), rows in by_subject.items() if whose == model]
    return found
