"""For whom the models work: each segment column's groups, the gaps between them, and the weak spots."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalreport import significance
from evalreport.metrics.selections import BY_GROUP, BY_GROUP_IF_COMPUTED, BY_GROUP_OF_THE_BASELINE
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.gaps import across_score_bands, gap_table, weak_spot_table
from evalreport.render.points import sweep_points
from evalreport.render.sections.curves import CurvePanel, curve_chart
from evalreport.render.styles import NO_SKILL
from evalreport.render.view import View, count_cell, quality_axis, sentence_case
from evalreport.results.reading import Measure, Place
from evalreport.results.rows import (
    ComparisonRow,
    FindingRow,
    GateRow,
    GroupRow,
    MetricRow,
    MissingPredictionRow,
    ObstacleRow,
)
from evalreport.wording import (
    WHOLE_DATASET,
    column_name,
    group_name,
    listed,
    spoken,
)

PLOT_WIDTH = 280


@dataclass(frozen=True)
class Column:
    view: View
    title: str
    groups: Sequence[GroupRow]
    values: dict[Place, MetricRow]
    tests: dict[Place, ComparisonRow]

    @cached_property
    def _failures(self) -> list[Place]:
        """Where a model is ruled out, or has a finding, in one of these groups. The model in focus comes first."""
        view, segments = self.view, {group.segment for group in self.groups}
        places = [(own.model, own.segment) for own in view.rows(ObstacleRow)]
        findings = view.rows(FindingRow, column=self.title, code="broken_segment")
        places += [(str(own.model), str(view.anchors.segment_of(own))) for own in findings]
        # One that is worse overall is no surprise in a group, and would only crowd out the model in focus.
        behind = {own.model for own in view.rows(FindingRow, code="worse_than_baseline")}
        behind |= {model for model, segment in places if segment == WHOLE_DATASET} - {view.focus}
        order = [model for model in view.featured(len(view.models)) if model not in behind]
        here = [(model, segment) for model, segment in places if model in order and segment in segments]
        return sorted(here, key=lambda place: order.index(place[0]))

    @cached_property
    def _failed_checks(self) -> set[Place]:
        return {(check.model, check.segment) for check in self.view.rows(GateRow, blocks=True)}

    @property
    def subject(self) -> str:
        """The model that fails here, else that in focus."""
        return self._failures[0][0] if self._failures else self.view.focus

    @property
    def pair(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.subject, self.view.baseline])))

    @property
    def scored_pair(self) -> list[str]:
        scored = {model.name for model in self.view.task.models if model.has_scores}
        return [model for model in self.pair if model in scored]

    @cached_property
    def models(self) -> list[str]:
        most = self.view.most(4, 6)
        others = [model for model in self.view.featured(most) if model not in self.pair]
        return [self.subject, *others[: most - len(self.pair)], *self.pair[1:]]

    def _name(self, group: GroupRow) -> Cell:
        return Cell(group.label, sort=self.groups.index(group) if group.ordered else None)

    @cached_property
    def worst_first(self) -> list[GroupRow]:
        """Where a model fails or is clearly worse than the baseline, then by the subject's value; unjudged last."""
        failing = {segment for model, segment in self._failures if model == self.subject}

        def badness(group: GroupRow) -> tuple[bool, bool, bool, float]:
            value = self.values[self.subject, group.segment].value
            return (
                group.segment not in failing,
                group.small or value is None,
                not self._judged(group, "worse"),
                self.view.quality.metric.sign * (value or 0),
            )

        return sorted(self.groups, key=badness)

    def shown(self) -> list[GroupRow]:
        worst = self.worst_first[: self.view.most(12, 60)]
        return [group for group in self.groups if group in worst] if self.groups[0].ordered else worst

    def _judged(self, group: GroupRow, verdict: str) -> list[str]:
        return [
            model
            for model in self.view.ranked
            if self.view.verdict(self.tests.get((model, group.segment)), self.view.quality) == verdict
        ]

    def _why_undefined(self, row: MetricRow) -> str:
        """Where the whole dataset has a value, the cause lies in the group, and the metric's record names it."""
        measure = self.view.quality
        if measure.metric.undefined and self.view.overall(self.subject, measure).value is not None:
            return f"n/a: {measure.metric.undefined}"
        return row.note or "n/a"

    def _remark(self, group: GroupRow) -> Cell:
        row = self.values[self.subject, group.segment]
        if row.value is None:
            return Cell("", self._why_undefined(row))
        if group.small:
            return Cell("", "too small to judge")
        if (self.subject, group.segment) in self._failed_checks and not self._judged(group, "worse"):
            return Cell(f"{self.subject} fails a check", tone="worse")
        for verdict in ("worse", "better"):
            if models := self._judged(group, verdict):
                subject = (
                    listed(models, 2)
                    if len(models) < 3 and len("".join(models)) < 45
                    else f"{len(models)} model{'s' if len(models) > 1 else ''}"
                )
                return Cell(f"{subject} {'is' if len(models) == 1 else 'are'} {verdict}", tone=verdict)
        if group.rough:
            return Cell("", "rough")
        if self.tests and self.view.follows_tuning(self.view.quality, *self.view.models):
            return Cell("", "not tested")
        return Cell("", "within noise" if self.tests else "")

    def _vanished(self) -> list[str]:
        lacking = self.view.table(MissingPredictionRow)["segment"].unique(maintain_order=True)
        groups = [json.loads(segment) for segment in lacking if segment not in self.view.groups]
        return [spoken(group_name(list(group.values()))) for group in groups if column_name(list(group)) == self.title]

    def plot(self) -> Table:
        view, measure, shown = self.view, self.view.quality, self.shown()
        measured = [[self.values[model, group.segment] for model in self.models] for group in shown]
        # A tiny group's wild interval is cut off, and does not flatten the others.
        steady = [row for group, own in zip(shown, measured, strict=True) if not group.rough for row in own]
        axis = quality_axis(
            measure,
            steady or [row for own in measured for row in own],
            *(row.value for own in measured for row in own),
        )
        binary, rows = view.task.kind == "binary", []
        width = PLOT_WIDTH - 80 * (len(view.size_heads) - 1)
        for group, own in zip(shown, measured, strict=True):
            plot = charts.dot_plot(
                axis,
                width,
                [view.entry(model, row, measure) for model, row in zip(self.models, own, strict=True)],
            )
            sizes = view.size_cells(group.rows, group.weight)
            if binary:
                sizes.append(count_cell(group.positives))
            label = replace(self._name(group), anchor=view.anchors.of_group(group.segment))
            rows.append([label, *sizes, Cell(plot=plot, sort=own[0].value), self._remark(group)])
        head = [name(self.title), *view.size_heads]
        if binary:
            head.append(Head(view.counted(sentence_case(view.cases()))))
        head.append(Head(kind="plot", plot=charts.dot_plot(axis, width, [])))
        head.append(Head("Against baseline" if self.tests else "Remark", "remark"))
        notes = left_out(len(self.groups), len(shown), "groups, the worst")
        if self.title in across_score_bands(view):
            notes.append(
                "These groups are bands of a score, so their rates differ by design, and ranking within one is hard."
            )
        if vanished := self._vanished():
            notes.append(f"Not shown, as every row lacks a prediction: {listed(vanished)}.")
        return Table(head, rows, notes)

    def counts(self) -> Table:
        view, shown, kind = self.view, self.shown(), self.view.task.kind
        names = [*BY_GROUP[kind], *filter(view.has, BY_GROUP_IF_COMPUTED)]
        columns = [(self.subject, measure) for measure in dict.fromkeys([*map(view.measure, names), view.quality])]
        columns += [(model, view.measure(name)) for model in self.pair[1:] for name in BY_GROUP_OF_THE_BASELINE[kind]]
        segments = pl.col("segment").is_in([group.segment for group in shown])
        head, rows = [name(self.title)], [[self._name(group)] for group in shown]
        for model, measure in columns:
            found = {row.segment: row for row in view.rows(MetricRow, measure.selects, segments, model=model)}
            head.append(replace(view.metric_head(measure.metric, self._heading(measure)), above=model))
            for group, cells in zip(shown, rows, strict=True):
                cells.append(view.value_cell(found[group.segment], measure, False))
        return Table(head, rows, layout="dense" if len(columns) > 8 else "")

    def _heading(self, measure: Measure) -> str:
        if len(measure.title) > 18 and measure == self.view.quality:
            return "Quality"
        is_lay = measure.metric.style == "count" or measure.metric.needs == "amounts"
        return measure.metric.lay_title if is_lay else sentence_case(measure.title)

    def curves(self) -> list[CurvePanel]:
        """Only where a model fails: elsewhere they would be near-copies of the whole dataset's."""
        view, models = self.view, self.scored_pair
        if view.task.kind != "binary" or not view.has_curves or not self._failures or self.subject not in models:
            return []
        groups = [group for group in self.worst_first if group.rarest_class_rows and not group.small][:4]
        points, roc = sweep_points(view, [group.segment for group in groups]), view.prevalence >= 0.4
        return [
            {
                "name": group.label
                + (f": {self.subject} is weak" if (self.subject, group.segment) in self._failures else ""),
                "charts": [
                    curve_chart(view, {model: points[model, group.segment, None] for model in models}, roc, small=True)
                ],
            }
            for group in groups
        ]


def caption(view: View) -> str:
    text = f"{sentence_case(view.quality.title)} in each group, with {view.level} intervals."
    if view.task.kind == "binary" and view.quality.metric.moves_with_prevalence:
        text += f" It moves with a group's share of {view.cases()}, so compare the models within a group."
    if any(group.rough for group in view.groups.values()):
        text += f" A rough group has under {significance.ROUGH_BELOW} {view.units_name} of a class."
    return text


def segment_columns(view: View) -> list[Column]:
    values, tests = view.by_group(MetricRow, view.quality), view.by_group(ComparisonRow, view.quality)
    return [Column(view, title, groups, values, tests) for title, groups in view.columns.items()]


def build(view: View) -> dict[str, object] | None:
    searched = view.settings.discover
    if not view.columns and not searched:
        return None
    decided = view.value(view.focus, view.measure("f1")) is not None
    detailed = view.most(6, 20)
    return {
        "title": "Segments",
        "caption": caption(view),
        "leader": view.focus,
        "columns": [
            {
                "title": column.title,
                "order": "In order" if column.groups[0].ordered else "Worst first",
                "groups": len(column.groups),
                "models": listed(column.pair),
                "legend": view.styles(column.models),
                "plot": column.plot(),
                "counts": place < detailed and decided and column.counts(),
                "panels": place < detailed and column.curves(),
                "curve_legend": [*view.styles(column.scored_pair), NO_SKILL],
            }
            for place, column in enumerate(segment_columns(view))
        ],
        "gaps": gap_table(view),
        "searched": listed(searched, 8),
        "weak_spots": weak_spot_table(view),
    }
