"""One dataset's results as a medium shows them, and the cells that every section uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalreport import wording
from evalreport.metrics import Metric, is_per_class
from evalreport.render import charts
from evalreport.render.elements import Cell, Head
from evalreport.render.evidence import Anchors
from evalreport.render.styles import Style, model_style
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import (
    SEVERITIES,
    ClassRow,
    ComparisonRow,
    FindingRow,
    MetricRow,
    RecommendationRow,
    TrendRow,
)

VERDICTS = {"within_noise": "within noise", "too_small": "too few to tell", "untested": "not tested"}
DROPS = ("overfitting", "dataset_drop")  # the findings that compare two datasets, and name both


@dataclass(frozen=True, kw_only=True)
class Finding(FindingRow):
    evidence: Sequence[str]  # anchors


@dataclass(frozen=True)
class View(Reading):
    medium: str  # html, pdf, md or terminal
    squeeze: int = 0  # how much of page one to give up so that it fits

    def most(self, on_paper: int, on_screen: int) -> int:
        return on_screen if self.medium == "html" else on_paper

    @cached_property
    def advice(self) -> RecommendationRow:
        return self.results.recommendation(self.dataset)

    @property
    def quality(self) -> Measure:
        return self.scoped(self.advice.metric, self.advice.average)

    @property
    def ranked(self) -> list[str]:
        return list(self.advice.ranking)

    @property
    def leader(self) -> str:
        return self.ranked[0]

    @property
    def in_question(self) -> str:
        """The model to use, or a challenger that scores better and is not taken."""
        return self.advice.in_question or self.leader

    @property
    def focus(self) -> str:
        """The model that the detail pages describe."""
        return self.appearance.focus or self.in_question

    @cached_property
    def anchors(self) -> Anchors:
        return Anchors(self)

    def shows(self, section: str) -> bool:
        """In its own template. A user's may be from before the section took on a part of another."""
        return section in self.appearance.sections and f"sections/{section}.html.j2" not in self.results.run.assets

    def worst_classes(self, model: str) -> list[str]:
        """By F1, which counts both misses and false alarms, among the classes that occur. On a tie, the larger."""
        present = [own.class_name for own in sorted(self.rows(ClassRow), key=lambda own: -own.weight) if own.rows]
        return sorted(present, key=lambda label: self.value(model, Measure("f1", None, label)) or 0)

    @property
    def special_metrics(self) -> list[Metric]:
        """Those of each class that the run has only because its config calls for them."""
        computed = set(self.table(MetricRow, segment=wording.WHOLE_DATASET)["metric"].unique())
        return [
            metric
            for name, metric in self.settings.catalogue.items()
            if name in computed and is_per_class(name) and (metric.on_request or metric.needs == "amounts")
        ]

    def verdict(self, test: ComparisonRow | None, measure: Measure) -> str | None:
        """Of a paired test, as the report may state it."""
        if test is None:
            return None
        return "untested" if self.follows_tuning(measure, test.model, test.baseline) else test.verdict

    def findings(self, *conditions: pl.Expr) -> list[Finding]:
        """Of every dataset, worst first. Another dataset's says which it is."""
        elsewhere = pl.col("dataset") != self.dataset
        named = pl.when(elsewhere & ~pl.col("code").is_in(DROPS)).then(pl.format("On {}: {}", "dataset", "message"))
        table = self.results.findings.filter(*conditions).with_columns(message=named.otherwise("message"))
        severity = pl.col("severity").cast(pl.Enum(SEVERITIES))
        table = table.sort(severity, ~pl.col("code").is_in(DROPS), elsewhere, maintain_order=True)
        return [Finding(**vars(row), evidence=self.anchors.for_finding(row)) for row in FindingRow.from_frame(table)]

    def featured(self, most: int, among: Iterable[str] | None = None) -> list[str]:
        """The model in focus and then the best few, with the baseline among them."""
        able = set(self.models if among is None else among)
        ranked = [model for model in dict.fromkeys([self.focus, *self.ranked]) if model in able]
        return (
            [*ranked[: most - 1], str(self.baseline)] if most > 1 and self.baseline in ranked[most:] else ranked[:most]
        )

    @property
    def trends_are_under_monitoring(self) -> bool:
        """A list of sections or a template from before that section existed expects them under `datasets`."""
        return "monitoring" in self.appearance.sections and "sections/datasets.html.j2" not in self.results.run.assets

    @property
    def has_curves(self) -> bool:
        return self.has("roc_auc") and not self.results.sweeps.is_empty()

    @property
    def scored(self) -> list[str]:
        return self.featured(len(self.models), (model.name for model in self.task.models if model.has_scores))

    def style(self, model: str) -> Style:
        return model_style(model, self.models.index(model))

    def styles(self, models: Iterable[str]) -> list[Style]:
        return list(map(self.style, models))

    def model_cell(self, model: str) -> Cell:
        return Cell(model, model=self.style(model))

    def model_head(self, model: str) -> Head:
        return Head(model, model=self.style(model))

    def counted(self, text: str) -> str:
        """Words for sums of weights, which must not pass for numbers of rows."""
        return f"{text} (weighted)" if self.task.weight_type else text

    @property
    def rows_head(self) -> Head:
        """Over numbers of rows. Under count weights they are those that the rows stand for."""
        rows = sentence_case(self.rows_name)
        return Head(f"{rows} (unweighted)" if self.task.weight_type == "sampling" else self.counted(rows))

    @property
    def size_heads(self) -> list[Head]:
        """Weighted counts in a table need the weighted size beside them, to be read against."""
        weighted = Head(self.counted(sentence_case(self.rows_name)))
        return [self.rows_head, *([weighted] if self.task.weight_type == "sampling" else [])]

    def size_cells(self, rows: int, weight: float) -> list[Cell]:
        return [count_cell(rows), *([count_cell(weight)] if self.task.weight_type == "sampling" else [])]

    def metric_head(self, metric: Metric, text: str) -> Head:
        return Head(self.counted(text) if metric.style == "count" else text)

    def chart(self, x: charts.Axis, y: charts.Axis, width: int = 330, height: int = 215) -> charts.Chart:
        return charts.Chart(x, y, width, height, hover=self.medium == "html")

    def value_cell(
        self, row: MetricRow, measure: Measure, interval: bool = True, tone: str = "", mark: str = ""
    ) -> Cell:
        value, ends = row.value, interval_text(row, measure)
        exact = "" if value is None else f"{value:.6g}" + (f" ({self.level} interval {ends})" if ends else "")
        hover = " ".join(filter(None, [exact, row.note]))
        detail = ends if interval else ""
        return Cell(measure.format(value), detail, value, "muted" if value is None else tone, hover, mark=mark)

    def overall_cell(self, model: str, measure: Measure, interval: bool = False) -> Cell:
        return self.value_cell(self.overall(model, measure), measure, interval)

    def entry(
        self, model: str, row: MetricRow, measure: Measure
    ) -> tuple[Style, float | None, float | None, float | None, str]:
        """For a dot plot."""
        hover = f"{model}: {measure.format(row.value)} {interval_text(row, measure)}"
        return self.style(model), row.value, row.low, row.high, hover


def interval_text(row: MetricRow, measure: Measure) -> str:
    if row.interval is None:
        return ""
    low, high = row.interval
    start = wording.percent_figure(low) if measure.metric.style == "percent" else measure.format(low)
    return f"{start}{' to ' if low < 0 else '–'}{measure.format(high)}"


def quality_axis(
    measure: Measure, rows: Iterable[MetricRow | TrendRow], *also: float | None, steps: int = 5
) -> charts.Axis:
    ends = [end for row in rows for end in (row.value, row.low, row.high)]
    label = charts.as_percent if measure.metric.style == "percent" else charts.short
    return charts.linear(sentence_case(measure.title), [*ends, *also], label, steps)


def count_cell(value: float | None) -> Cell:
    return Cell(wording.count(value), sort=value, tone="muted" if value is None else "")


def percent_cell(value: float | None) -> Cell:
    return Cell(wording.percent(value), sort=value, tone="muted" if value is None else "")


def rate_cell(value: float | None) -> Cell:
    return replace(percent_cell(value), text=wording.fine_percent(value))


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
