"""Each group's rates as shares of another group's: the pass rate with a chart, and the other rates beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalreport.metrics.selections import PASS_RATE, RATIOS
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.view import View, count_cell, percent_cell
from evalreport.results.reading import Measure
from evalreport.results.rows import GateRow, GroupRow, RatioRow
from evalreport.wording import decimal, describe_segment, listed

PLOT_WIDTH = 200


def _interval(row: RatioRow) -> str:
    return "" if row.low is None else f"{decimal(row.low, 2)}–{decimal(row.high, 2)}"


@dataclass(frozen=True)
class _OfAModel:
    view: View
    model: str

    @cached_property
    def rows(self) -> dict[tuple[str, str], RatioRow]:
        return {(row.segment, row.metric): row for row in self.view.rows(RatioRow, model=self.model)}

    @cached_property
    def failed(self) -> set[tuple[str, str]]:
        """The segments and metrics that fail a `min_ratio` gate."""
        checks = self.view.rows(GateRow, model=self.model, status="fail")
        return {(check.segment, check.metric) for check in checks if self.view.is_of_a_ratio(check)}

    @cached_property
    def groups(self) -> list[GroupRow]:
        return [group for group in self.view.groups.values() if (group.segment, PASS_RATE) in self.rows]

    @cached_property
    def shown(self) -> list[GroupRow]:
        """In their order. Of too many, those that fail a gate or are compared to, and then the lowest."""
        failing = {segment for segment, _ in self.failed}

        def urgency(group: GroupRow) -> tuple[bool, bool, float]:
            row = self.rows[group.segment, PASS_RATE]
            return not row.is_base and group.segment not in failing, group.small, row.ratio or 0

        kept = {group.segment for group in sorted(self.groups, key=urgency)[: self.view.most(20, 100)]}
        return [group for group in self.groups if group.segment in kept]

    @cached_property
    def _limits(self) -> list[float | None]:
        """Of each group shown."""
        return [self._limit(group) for group in self.shown]

    def _limit(self, group: GroupRow) -> float | None:
        """The highest that a gate sets on its pass rate's ratio."""
        limits = [
            gate.min_ratio
            for gate in self.view.gates_on(self.model)
            if gate.min_ratio and gate.metric == PASS_RATE and gate.covers(set(group.columns_crossed))
        ]
        return max(limits, default=None)

    def _ratio_cell(self, group: GroupRow, metric: str) -> Cell:
        row = self.rows[group.segment, metric]
        if row.ratio is None or row.is_base:
            return Cell("", "n/a" if row.ratio is None else "base", row.ratio, hover=row.note or "")
        tone = "worse" if (group.segment, metric) in self.failed else ""
        figure = decimal(row.ratio, 3 if metric == PASS_RATE else 2)  # 0.796 must not read as four fifths
        return Cell(figure, _interval(row), row.ratio, tone, f"{row.ratio:.6g} of {row.compared_to}")

    def _name(self, group: GroupRow) -> Cell:
        return Cell(describe_segment(group.segment), sort=self.shown.index(group))

    def _remark(self, group: GroupRow) -> Cell:
        if (group.segment, PASS_RATE) in self.failed:
            return Cell("fails a check", tone="worse")
        return Cell("", "too small to judge" if group.all_rows < self.view.settings.min_rows else "")

    def _axis(self, rows: Sequence[RatioRow]) -> charts.Axis:
        steady = [row for row in rows if not self.view.groups[row.segment].small]
        ends = [end for row in steady for end in (row.low, row.high)]
        return charts.linear("", [1, 0.9, *self._limits, *ends, *(row.ratio for row in rows)], steps=4)

    def pass_rates(self) -> Table:
        view, rows = self.view, [self.rows[group.segment, PASS_RATE] for group in self.shown]
        axis, body = self._axis(rows), []
        for group, row, limit in zip(self.shown, rows, self._limits, strict=True):
            hover = f"{self.model}: {decimal(row.ratio, 2)} {_interval(row)}"
            entry = (view.style(self.model), row.ratio, row.low, row.high, hover)
            plot = charts.dot_plot(axis, PLOT_WIDTH, [entry], limit or 1)
            figures = [count_cell(group.all_rows), percent_cell(row.value), self._ratio_cell(group, PASS_RATE)]
            body.append([self._name(group), *figures, Cell(plot=plot), self._remark(group)])
        head = [name("Group"), view.rows_head, Head(view.counted("Pass rate")), Head("Ratio")]
        head += [Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])), Head("", "words")]
        notes = list(dict.fromkeys(f"n/a: {row.note}" for row in rows if row.ratio is None and row.note))
        if limits := sorted(set(filter(None, self._limits))):
            elsewhere = "" if all(self._limits) else ", or 1 in a column without a gate"
            minimum = " or ".join(f"{limit:g}" for limit in limits)
            notes.append(f"The dashed line is the gate's minimum of {minimum}{elsewhere}.")
        return Table(head, body, notes + left_out(len(self.groups), len(rows), "groups, the lowest", "report.json"))

    def other_rates(self) -> Table:
        metrics = [metric for metric in RATIOS if metric != PASS_RATE and self.view.has(metric)]
        head, body = [name("Group")], [[self._name(group)] for group in self.shown]
        for metric in metrics:
            head += [Head(text, above=Measure(metric).metric.heading) for text in ("Rate", "Ratio")]
            for group, cells in zip(self.shown, body, strict=True):
                cells += [percent_cell(self.rows[group.segment, metric].value), self._ratio_cell(group, metric)]
        return Table(head, body)


def build(view: View) -> dict[str, object] | None:
    if view.table(RatioRow).is_empty():
        return None
    shown = [_OfAModel(view, model) for model in view.featured(view.most(3, 12))]
    named = [describe_segment(group.segment) for group in view.groups.values() if group.compare_to]
    return {
        "title": "Ratios between groups",
        "level": view.level,
        "rows_name": view.rows_name,
        "bases": _bases(named, len({group.column for group in shown[0].groups})),
        "models": [
            {"model": view.style(own.model), "pass_rates": own.pass_rates(), "other_rates": own.other_rates()}
            for own in shown
        ],
        "notes": left_out(len(view.models), len(shown), "models", "report.json"),
    }


def _bases(named: list[str], columns: int) -> str:
    highest = "the group with the highest rate, among those large enough to judge"
    if not named:
        return highest
    return listed(named) + (f", and elsewhere {highest}" if len(named) < columns else "")
