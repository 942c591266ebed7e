"""Look-ups in one dataset's results, and the words for its classes and rows. The judge and the report share them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import polars as pl

from evalreport import wording
from evalreport.config.appearance import Appearance
from evalreport.config.decisions import Gate
from evalreport.metrics import CATALOGUE, Metric, default_average, is_whole_task
from evalreport.predictions import Task
from evalreport.results.rows import ComparisonRow, GateRow, GroupRow, MetricRow, NoSkillRow, RatioRow, Row, ThresholdRow
from evalreport.results.settings import Settings
from evalreport.results.store import Results
from evalreport.results.tables import TABLE_NAMES, ColumnError
from evalreport.significance import two_sided_z
from evalreport.wording import WHOLE_DATASET

Place = tuple[str, str]  # a model and a segment
AnyRow = TypeVar("AnyRow", bound=Row)
OfMeasure = TypeVar("OfMeasure", MetricRow, ComparisonRow)
_CODES = ("0", "1", "-1", "true", "false", "yes", "no", "y", "n", "t", "f")


@dataclass(frozen=True)
class Measure:
    """A metric, as one class or one average has it."""

    name: str
    average: str | None = None
    class_name: str | None = None
    # A run's own, from `Reading.scoped`, also knows the user's formulas and currency.
    catalogue: Mapping[str, Metric] = field(default_factory=lambda: CATALOGUE, compare=False, repr=False)

    @property
    def metric(self) -> Metric:
        return self.catalogue[self.name]

    @property
    def title(self) -> str:
        title = f"{self.average} {self.metric.title}" if self.average else self.metric.title
        return f"{title} of class {self.class_name}" if self.class_name else title

    @property
    def selects(self) -> pl.Expr:
        same_scope = pl.col("average").eq_missing(self.average) & pl.col("class").eq_missing(self.class_name)
        return (pl.col("metric") == self.name) & same_scope

    def format(self, value: float | None) -> str:
        return self.metric.format(value)

    def format_difference(self, value: float | None, signed: bool = False) -> str:
        if value is not None and self.metric.style == "percent":
            return f"{wording.decimal(100 * value, 1, signed)} points"
        if self.metric.currency:
            return wording.money(value, self.metric.currency, signed)
        return wording.decimal(value, signed=signed)


@dataclass(frozen=True)
class Reading:
    results: Results
    dataset: str

    @property
    def task(self) -> Task:
        return self.results.run.task

    @property
    def models(self) -> list[str]:
        return [model.name for model in self.task.models]

    @property
    def flagging_low_scores(self) -> list[str]:
        """The models with `lower_is_positive`."""
        return [model.name for model in self.task.models if model.lower_is_positive]

    @property
    def baseline(self) -> str | None:
        return self.results.run.baseline

    @cached_property
    def settings(self) -> Settings:
        return self.results.run.settings

    @property
    def alpha(self) -> float:
        return 1 - self.settings.confidence_level

    @cached_property
    def z(self) -> float:
        return two_sided_z(1 - self.alpha)

    @property
    def level(self) -> str:
        return f"{100 * (1 - self.alpha):.6g}%"

    @cached_property
    def appearance(self) -> Appearance:
        return self.settings.appearance

    def table(self, row: type[Row], *conditions: pl.Expr, **equal: str | bool | None) -> pl.DataFrame:
        """This dataset's part of the table of those rows. `equal` names columns and the values that they must have."""
        table: pl.DataFrame = getattr(self.results, TABLE_NAMES[row])
        if unknown := equal.keys() - row.columns().keys():
            raise ColumnError(f"The table {TABLE_NAMES[row]} has no column {', '.join(unknown)}.")
        if table.is_empty():
            return table
        wanted = [*conditions, *(pl.col(column).eq_missing(value) for column, value in equal.items())]
        own = table["dataset"] == self.dataset
        if not own.all(ignore_nulls=False):
            wanted.append(pl.lit(own))
        return table.filter(wanted) if wanted else table

    def rows(self, row: type[AnyRow], *conditions: pl.Expr, **equal: str | bool | None) -> list[AnyRow]:
        return list(row.from_frame(self.table(row, *conditions, **equal)))

    def measure(self, name: str) -> Measure:
        """What a bare metric name stands for in this task."""
        return self.scoped(name, default_average(name, self.task.kind))

    def scoped(self, name: str, average: str | None = None, class_name: str | None = None) -> Measure:
        return Measure(name, average, class_name, self.settings.catalogue)

    def money(self, value: float | None) -> str:
        costs = self.settings.costs
        return wording.money(value, costs.currency if costs else None)

    @cached_property
    def tuned_here(self) -> set[str]:
        """The models whose thresholds were chosen on the rows that they are judged on."""
        tuned = self.table(ThresholdRow, pl.col("threshold").is_not_null(), chosen=True, tuned_on=self.dataset)
        return set(tuned["model"])

    def follows_tuning(self, measure: Measure, *models: str | None) -> bool:
        """A rate then carries the luck of where each threshold fell, which no test of it allows for."""
        return measure.metric.trades_off and not self.tuned_here.isdisjoint(models)

    def gates_on(self, model: str) -> list[Gate]:
        """Those that name this dataset, or none."""
        here = (gate for gate in self.settings.gates if gate.dataset in (None, self.dataset))
        return [gate for gate in here if model in (gate.models or self.models)]

    def is_of_a_ratio(self, check: GateRow) -> bool:
        """Whether it has a `min_ratio` gate's metric, limit and value. A saved check does not name its gate."""
        limits = {(gate.metric, gate.min_ratio) for gate in self.settings.gates if gate.min_ratio}
        if (check.metric, check.limit) not in limits:
            return False
        ratios = self.table(RatioRow, model=check.model, segment=check.segment, metric=check.metric)["ratio"]
        return check.value is None or check.value in ratios

    def has(self, name: str) -> bool:
        return any(self.value(model, self.measure(name)) is not None for model in self.models)

    def is_whole_task(self, name: str) -> bool:
        return is_whole_task(name, self.task.kind)

    def _overall(self, row: type[OfMeasure], *conditions: pl.Expr) -> dict[tuple[str, Measure], OfMeasure]:
        found = self.rows(row, *conditions, segment=WHOLE_DATASET)
        return {(own.model, Measure(own.metric, own.average, own.class_name)): own for own in found}

    @cached_property
    def _metrics(self) -> dict[tuple[str, Measure], MetricRow]:
        return self._overall(MetricRow, pl.col("class").is_null())

    @cached_property
    def _class_metrics(self) -> dict[str, dict[tuple[str, Measure], MetricRow]]:
        """Filled one metric at a time, because there may be thousands of classes."""
        return {}

    @cached_property
    def _comparisons(self) -> dict[tuple[str, Measure], ComparisonRow]:
        return self._overall(ComparisonRow, pl.col("class").is_null())

    def _metrics_with(self, measure: Measure) -> dict[tuple[str, Measure], MetricRow]:
        if measure.class_name is None:
            return self._metrics
        if measure.name not in self._class_metrics:
            self._class_metrics[measure.name] = self._overall(MetricRow, pl.col("metric") == measure.name)
        return self._class_metrics[measure.name]

    def overall(self, model: str, measure: Measure) -> MetricRow:
        """On the whole dataset. A measure that was not computed gets a row without a value."""
        return self._metrics_with(measure).get((model, measure)) or MetricRow(
            dataset=self.dataset,
            model=model,
            segment=WHOLE_DATASET,
            class_name=measure.class_name,
            average=measure.average,
            metric=measure.name,
            value=None,
            rows=0,
        )

    def value(self, model: str, measure: Measure) -> float | None:
        return self.overall(model, measure).value

    def gives_one_answer(self, model: str) -> bool:
        """At its threshold, a binary model flags nothing or everything."""
        return self.task.kind == "binary" and self.value(model, Measure("flag_rate")) in (0, 1)

    def lacks_a_threshold(self, model: str) -> bool:
        """No threshold meets a binary model's rule, although there are labels to choose one by."""
        thresholds = self.table(ThresholdRow, model=model, chosen=True)["threshold"]
        return self.task.kind == "binary" and self.has_labels and thresholds.has_nulls()

    def against_baseline(self, model: str, measure: Measure) -> ComparisonRow | None:
        """On the whole dataset, for a measure of no single class."""
        return self._comparisons.get((model, measure))

    def by_group(self, row: type[OfMeasure], measure: Measure) -> dict[Place, OfMeasure]:
        return {(own.model, own.segment): own for own in self.rows(row, measure.selects)}

    def ranking(self, measure: Measure) -> list[str]:
        """Best first; undefined last. The baseline keeps its place on a tie."""

        def merit(model: str) -> tuple[bool, float, bool]:
            value = self.value(model, measure)
            return (value is None, -measure.metric.sign * float(f"{value or 0:.12g}"), model != self.baseline)

        return sorted(self.models, key=merit)

    @cached_property
    def _no_skill(self) -> dict[tuple[str, str | None], float | None]:
        return {(own.metric, own.average): own.value for own in self.rows(NoSkillRow)}

    def no_skill(self, measure: Measure) -> float | None:
        return self._no_skill.get((measure.name, measure.average))

    @cached_property
    def groups(self) -> dict[str, GroupRow]:
        return {group.segment: group for group in self.rows(GroupRow)}

    @cached_property
    def columns(self) -> dict[str, list[GroupRow]]:
        """The groups of each segment column or crossing."""
        found: dict[str, list[GroupRow]] = {}
        for group in self.groups.values():
            if group.column is not None:
                found.setdefault(group.column, []).append(group)
        return found

    @property
    def whole(self) -> GroupRow:
        return self.groups[WHOLE_DATASET]

    @property
    def is_the_reference(self) -> bool:
        """Whether the run is the one that its config names."""
        reference = self.settings.reference
        return reference is not None and reference.run == self.results.run.run_id

    @property
    def has_labels(self) -> bool:
        """False while every one is pending."""
        return self.whole.rows > 0

    @property
    def positives(self) -> float:
        """Their weight, in a binary task."""
        if self.whole.positives is None:
            raise ValueError(f"{self.dataset} has no count of positives")
        return self.whole.positives

    @property
    def prevalence(self) -> float:
        return self.positives / self.whole.weight

    @property
    def rows_name(self) -> str:
        return self.appearance.rows_name

    @property
    def units_name(self) -> str:
        """What counts as one piece of evidence, in the plural."""
        if self.settings.cluster:
            return "clusters"
        return "effective rows" if self.task.weight_type == "sampling" else "rows"

    @property
    def class_word(self) -> str:
        """What a multiclass or multilabel task calls one of its classes."""
        return "class" if self.task.kind == "multiclass" else "label"

    @property
    def classes_word(self) -> str:
        return "classes" if self.task.kind == "multiclass" else "labels"

    def class_name(self, positive: bool) -> str:
        """Of a binary task."""
        given = self.appearance.positive_name if positive else self.appearance.negative_name
        label = self.task.classes[positive]
        return given or (("positive" if positive else "negative") if label.casefold() in _CODES else label)

    def cases(self, positive: bool = True) -> str:
        """The rows of a binary class, in the plural."""
        name = self.class_name(positive)
        return f"{name}s" if name in ("positive", "negative") else f"{name} cases"

    def lay_title(self, measure: Measure, before_a_figure: bool = True) -> str:
        """For a reader who knows no metric. A figure that is no plain share needs the metric's own title too."""
        if not (phrase := measure.metric.lay_phrase):
            return measure.title
        cases, others = (
            (self.cases(), self.cases(False)) if self.task.kind == "binary" else ("true cases", "other rows")
        )
        phrase = phrase.format(cases=cases, others=others, rows=self.rows_name)
        is_plain = measure.metric.style == "percent" and not (measure.average or measure.class_name)
        return f"{phrase} ({measure.title})" if before_a_figure and not is_plain else phrase
