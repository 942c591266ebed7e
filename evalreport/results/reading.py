"""Look-ups in one dataset's results, and the words for its classes and rows. The judge and the report share them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from evalreport import wording
from evalreport.config.appearance import Appearance
from evalreport.metrics import CATALOGUE, WHOLE_TASK, Metric, default_average
from evalreport.predictions import Task
from evalreport.results.store import Results
from evalreport.significance import two_sided_z
from evalreport.wording import WHOLE_DATASET

Record = dict[str, Any]
_CODES = ("0", "1", "-1", "true", "false", "yes", "no", "y", "n", "t", "f")


@dataclass(frozen=True)
class Measure:
    """A metric, as one class or one average has it."""

    name: str
    average: str | None = None
    class_name: str | None = None

    @property
    def metric(self) -> Metric:
        return CATALOGUE[self.name]

    @property
    def title(self) -> str:
        return self.metric.titled(self.average) + (f" of class {self.class_name}" if self.class_name else "")

    @property
    def selects(self) -> pl.Expr:
        same_scope = pl.col("average").eq_missing(self.average) & pl.col("class").eq_missing(self.class_name)
        return (pl.col("metric") == self.name) & same_scope

    def format(self, value: float | None) -> str:
        return self.metric.format(value)

    def format_difference(self, value: float | None, signed: bool = False) -> str:
        if value is not None and self.metric.style == "percent":
            return f"{wording.decimal(100 * value, 1, signed)} points"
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
    def baseline(self) -> str | None:
        return self.results.run.baseline

    @property
    def settings(self) -> dict[str, Any]:
        return self.results.run.config

    @property
    def alpha(self) -> float:
        return float(1 - self.settings["confidence_level"])

    @property
    def z(self) -> float:
        return two_sided_z(1 - self.alpha)

    @property
    def level(self) -> str:
        return f"{100 * (1 - self.alpha):.6g}%"

    @cached_property
    def appearance(self) -> Appearance:
        return Appearance.model_validate(self.settings["report"])

    def table(self, name: str, *conditions: pl.Expr, **equal: Any) -> pl.DataFrame:
        table: pl.DataFrame = getattr(self.results, name)
        same = (pl.col(column).eq_missing(value) for column, value in equal.items())
        return table.filter(pl.col("dataset") == self.dataset, *conditions, *same)

    def records(self, name: str, *conditions: pl.Expr, **equal: Any) -> list[Record]:
        return self.table(name, *conditions, **equal).to_dicts()

    def measure(self, name: str) -> Measure:
        """What a bare metric name stands for in this task."""
        return Measure(name, default_average(name, self.task.kind))

    def has(self, name: str) -> bool:
        return any(self.value(model, self.measure(name)) is not None for model in self.models)

    def is_whole_task(self, name: str) -> bool:
        return name in WHOLE_TASK[self.task.kind]

    def _overall(self, name: str) -> dict[tuple[str, Measure], Record]:
        return {
            (record["model"], Measure(record["metric"], record["average"], record["class"])): record
            for record in self.records(name, segment=WHOLE_DATASET)
        }

    @cached_property
    def _metrics(self) -> dict[tuple[str, Measure], Record]:
        return self._overall("metrics")

    @cached_property
    def _comparisons(self) -> dict[tuple[str, Measure], Record]:
        return self._overall("comparisons")

    def overall(self, model: str, measure: Measure) -> Record:
        return self._metrics.get((model, measure)) or dict.fromkeys(("value", "low", "high", "note", "error_bound"))

    def value(self, model: str, measure: Measure) -> float | None:
        value: float | None = self.overall(model, measure)["value"]
        return value

    def against_baseline(self, model: str, measure: Measure) -> Record | None:
        return self._comparisons.get((model, measure))

    def by_group(self, name: str, measure: Measure) -> dict[tuple[str, str], Record]:
        """Records of `metrics` or `comparisons`, by model and segment."""
        return {(record["model"], record["segment"]): record for record in self.records(name, measure.selects)}

    def ranking(self, measure: Measure) -> list[str]:
        """Best first; undefined last. The baseline keeps its place on a tie."""

        def merit(model: str) -> tuple[bool, float, bool]:
            value = self.value(model, measure)
            return (value is None, -measure.metric.sign * float(f"{value or 0:.12g}"), model != self.baseline)

        return sorted(self.models, key=merit)

    def no_skill(self, measure: Measure) -> float | None:
        found = self.records("no_skill", metric=measure.name, average=measure.average)
        return found[0]["value"] if found else None

    @cached_property
    def groups(self) -> dict[str, Record]:
        return {group["segment"]: group for group in self.records("groups")}

    @cached_property
    def columns(self) -> dict[str, list[Record]]:
        """The groups of each segment column or crossing."""
        found: dict[str, list[Record]] = {}
        for group in self.groups.values():
            if group["column"] is not None:
                found.setdefault(group["column"], []).append(group)
        return found

    @property
    def whole(self) -> Record:
        return self.groups[WHOLE_DATASET]

    @property
    def prevalence(self) -> float:
        return float(self.whole["positives"] / self.whole["weight"])

    @property
    def rows_name(self) -> str:
        return self.appearance.rows_name

    def class_name(self, positive: bool) -> str:
        """Of a binary task."""
        given = self.appearance.positive_name if positive else self.appearance.negative_name
        label = self.task.classes[positive]
        return given or (("positive" if positive else "negative") if label.casefold() in _CODES else label)

    def cases(self, positive: bool = True) -> str:
        """The rows of a binary class, in the plural."""
        name = self.class_name(positive)
        return f"{name}s" if name in ("positive", "negative") else f"{name} cases"
