"""For whom the models work: each segment column's groups, the gaps between them, and the weak spots."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalreport import significance
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.sections.curves import NO_SKILL, curve_chart, sweep_points
from evalreport.render.view import View, count_cell, quality_axis, sentence_case
from evalreport.results.reading import Measure, Record
from evalreport.wording import column_name, decimal, describe_segment, group_name, listed, p_value

PLOT_WIDTH = 280
Values = dict[tuple[str, str], Record]


@dataclass(frozen=True)
class _Column:
    view: View
    title: str
    groups: Sequence[Record]
    values: Values
    tests: Values

    @property
    def models(self) -> list[str]:
        return self.view.featured(self.view.most(4, 6))

    def worst_first(self) -> list[Record]:
        """Those where some model is clearly worse than the baseline, then by the leader's value; unjudged last."""

        def badness(group: Record) -> tuple[bool, bool, float]:
            value = self.values[self.view.leader, group["segment"]]["value"]
            return (
                group["small"] or value is None,
                not self._judged(group, "worse"),
                self.view.quality.metric.sign * (value or 0),
            )

        return sorted(self.groups, key=badness)

    def shown(self) -> list[Record]:
        worst = self.worst_first()[: self.view.most(12, 60)]
        return [group for group in self.groups if group in worst] if self.groups[0]["ordered"] else worst

    def _judged(self, group: Record, verdict: str) -> list[str]:
        return [
            model
            for model in self.view.ranked
            if self.tests.get((model, group["segment"]), {}).get("verdict") == verdict
        ]

    def _remark(self, group: Record) -> Cell:
        record = self.values[self.view.leader, group["segment"]]
        if record["value"] is None:
            return Cell("", f"n/a: {str(record['note']).removeprefix('Undefined because ').rstrip('.')}")
        if group["small"]:
            return Cell("", "too small to judge")
        for verdict in ("worse", "better"):
            if models := self._judged(group, verdict):
                subject = (
                    listed(models, 2)
                    if len(models) < 3 and len("".join(models)) < 45
                    else f"{len(models)} model{'s' * (len(models) > 1)}"
                )
                return Cell(f"{subject} {'is' if len(models) == 1 else 'are'} {verdict}", tone=verdict)
        return Cell("", "rough" if group["rough"] else "within noise" * bool(self.tests))

    def _vanished(self) -> list[str]:
        lacking = self.view.table("missing_predictions")["segment"].unique(maintain_order=True)
        groups = [json.loads(segment) for segment in lacking if segment not in self.view.groups]
        return [group_name(list(group.values())) for group in groups if column_name(list(group)) == self.title]

    def plot(self) -> Table:
        view, measure, shown = self.view, self.view.quality, self.shown()
        records = [[self.values[model, group["segment"]] for model in self.models] for group in shown]
        # A tiny group's wild interval is cut off, and does not flatten the others.
        steady = [record for group, own in zip(shown, records, strict=True) if not group["rough"] for record in own]
        axis = quality_axis(
            measure,
            steady or [record for own in records for record in own],
            *(record["value"] for own in records for record in own),
        )
        binary, rows = view.task.kind == "binary", []
        for group, own in zip(shown, records, strict=True):
            plot = charts.dot_plot(
                axis,
                PLOT_WIDTH,
                [view.entry(model, record, measure) for model, record in zip(self.models, own, strict=True)],
            )
            sizes = [count_cell(group["rows"]), *[count_cell(group["positives"])] * binary]
            rows.append([Cell(group["group"]), *sizes, Cell(plot=plot, sort=own[0]["value"]), self._remark(group)])
        head = [
            name(self.title),
            Head("Rows"),
            *[Head("Positives")] * binary,
            Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])),
        ]
        notes = left_out(len(self.groups), len(shown), "groups, the worst")
        if vanished := self._vanished():
            notes.append(f"Not shown, as every row lacks a prediction: {listed(vanished)}.")
        return Table([*head, Head("Against baseline" * bool(self.tests), "remark")], rows, notes)

    def counts(self) -> Table:
        view, shown = self.view, self.shown()
        names = {
            "binary": ("tp", "fn", "fp", "tn", "precision", "recall"),
            "multiclass": ("accuracy", "precision", "recall", "f1"),
        }
        measures = list(
            dict.fromkeys(
                [
                    *map(view.measure, names.get(view.task.kind, ("exact_match", "precision", "recall", "f1"))),
                    view.quality,
                ]
            )
        )
        segments = pl.col("segment").is_in([group["segment"] for group in shown])
        found = {
            measure: {
                record["segment"]: record
                for record in view.records("metrics", measure.selects, segments, model=view.leader)
            }
            for measure in measures
        }
        rows = [
            [
                Cell(group["group"]),
                *(view.value_cell(found[measure][group["segment"]], measure, False) for measure in measures),
            ]
            for group in shown
        ]
        heads = {"tp": "Caught", "fn": "Missed", "fp": "False alarms", "tn": "Rightly passed"}
        titles = [
            "Quality"
            if len(one.title) > 18 and one == view.quality
            else heads.get(one.name) or sentence_case(one.title)
            for one in measures
        ]
        return Table([name(self.title), *map(Head, titles)], rows)

    def curves(self) -> list[dict[str, Any]]:
        view, models = self.view, [model for model in self.models if model in self.view.scored]
        if view.task.kind != "binary" or not view.has_curves or not models:
            return []
        groups = [group for group in self.worst_first() if group["rarest_class_rows"] and not group["small"]][
            : view.most(4, 12)
        ]
        points, roc = sweep_points(view, [group["segment"] for group in groups]), view.prevalence >= 0.4
        return [
            {
                "name": group["group"],
                "charts": [
                    curve_chart(
                        view, {model: points[model, group["segment"], None] for model in models}, roc, small=True
                    )
                ],
            }
            for group in groups
        ]


def _gaps(view: View) -> Table | None:
    gaps = sorted(view.records("gaps", model=view.leader), key=lambda gap: (not gap["beyond_noise"], -gap["gap"]))
    shown, rows = gaps[: view.most(12, 80)], []
    for gap in shown:
        measure = Measure(gap["metric"], gap["average"])
        ends = [
            Cell(measure.format(gap[f"{end}_value"]), gap[end], gap[f"{end}_value"]) for end in ("highest", "lowest")
        ]
        size = [
            Cell(measure.format_difference(gap["gap"]), sort=gap["gap"]),
            Cell(decimal(gap["ratio"], 2), sort=gap["ratio"]),
        ]
        verdict = Cell("beyond noise", tone="best") if gap["beyond_noise"] else Cell("", "within noise")
        rows.append([Cell(gap["column"]), Cell(sentence_case(measure.title)), *ends, *size, verdict])
    head = [
        name("Column"),
        name("Metric"),
        name("Higher"),
        name("Lower"),
        Head("Gap"),
        Head("Ratio"),
        Head("", "words"),
    ]
    return Table(head, rows, left_out(len(gaps), len(shown), "gaps", "report.json")) if rows else None


def _weak_spots(view: View) -> Table | None:
    spots = view.records("weak_spots")
    rows = []
    for spot in spots[: view.most(12, 250)]:
        measure = Measure(spot["metric"])
        values = [Cell(measure.format(spot[side]), sort=spot[side]) for side in ("value", "rest")]
        place = [view.model_cell(spot["model"]), Cell(describe_segment(spot["segment"])), count_cell(spot["rows"])]
        rows.append(
            [*place, Cell(measure.metric.heading), *values, Cell(p_value(spot["p_adjusted"]), sort=spot["p_adjusted"])]
        )
    head = [
        name("Model"),
        name("Where"),
        Head("Rows"),
        name("Metric"),
        Head("There"),
        Head("Elsewhere"),
        Head("Corrected"),
    ]
    return Table(head, rows, left_out(len(spots), len(rows), "weak spots", "report.json")) if rows else None


def build(view: View) -> dict[str, Any] | None:
    searched = view.settings["discover"]
    if not view.columns and not searched:
        return None
    values, tests = view.by_group("metrics", view.quality), view.by_group("comparisons", view.quality)
    columns = [_Column(view, title, groups, values, tests) for title, groups in view.columns.items()]
    decided = view.value(view.leader, view.measure("f1")) is not None
    detailed = view.most(6, 20)
    moves = view.task.kind == "binary" and view.quality.name not in (
        "roc_auc",
        "gini",
        "ks",
        "balanced_accuracy",
        "recall",
        "specificity",
    )
    return {
        "title": "Segments",
        "caption": f"{sentence_case(view.quality.title)} in each group, with {view.level} intervals."
        + f" It moves with a group's share of {view.cases()}, so compare the models within a group." * moves
        + f" A rough group has under {significance.ROUGH_BELOW} rows of a class."
        * any(group["rough"] for group in view.groups.values()),
        "leader": view.leader,
        "columns": [
            {
                "title": column.title,
                "order": "In order" if column.groups[0]["ordered"] else "Worst first",
                "legend": view.styles(column.models),
                "plot": column.plot(),
                "counts": place < detailed and decided and column.counts(),
                "panels": place < detailed and column.curves(),
                "curve_legend": [*view.styles(model for model in column.models if model in view.scored), NO_SKILL],
            }
            for place, column in enumerate(columns)
        ],
        "gaps": _gaps(view),
        "searched": listed(searched, 8),
        "weak_spots": _weak_spots(view),
    }
