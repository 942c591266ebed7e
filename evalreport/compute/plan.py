"""What is to be computed: which metrics, for which models and pairs of models, with which settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import polars as pl

from evalreport.config import Config
from evalreport.metrics import CATALOGUE, PER_CLASS, WHOLE_TASK, Metric, all_settings, is_averaged
from evalreport.metrics.formulas import Formula, OfBins, OfCounts, Rescaled
from evalreport.predictions import Model, Task

Kind = TypeVar("Kind", bound=Formula)


class Subject(NamedTuple):
    """A model alone, or its difference from a baseline."""

    model: int
    baseline: int | None = None

    @property
    def models(self) -> list[int]:
        return [self.model] if self.baseline is None else [self.model, self.baseline]


@dataclass(frozen=True)
class Plan:
    task: Task
    per_class: Sequence[Metric]
    whole_task: Sequence[Metric]
    settings: Mapping[str, float]
    alone: Sequence[Subject]
    pairs: Sequence[Subject]
    curve_averages_in_groups: bool  # whether they get intervals, which takes a pass over the rows

    @classmethod
    def of(cls, task: Task, config: Config) -> Self:
        settings = {setting.key: config.setting(setting) for setting in all_settings()}
        if config.costs:
            settings |= {f"{mistake}_cost": cost for mistake, cost in config.costs}
        names = [model.name for model in task.models]
        baseline = names.index(config.baseline) if config.baseline else None
        judged_by = filter(None, [config.primary_metric, *(gate.metric for gate in config.gates)])
        judged_by_curves = task.kind == "multilabel" or any(CATALOGUE[name].needs == "scores" for name in judged_by)
        return cls(
            task,
            per_class=[metric for metric in PER_CLASS.values() if config.costs or metric.needs != "costs"],
            whole_task=list(WHOLE_TASK[task.kind].values()),
            settings=settings,
            alone=[Subject(model) for model in range(len(names))],
            pairs=[Subject(model, baseline) for model in range(len(names)) if baseline not in (None, model)],
            curve_averages_in_groups=judged_by_curves,
        )

    def only(self, name: str, pair: Subject) -> Self:
        """For one paired test."""
        whole_task = [metric for metric in self.whole_task if metric.name == name]
        formula = CATALOGUE[name].formula
        needed = (name, formula.source) if isinstance(formula, Rescaled) else (name,)
        per_class = [metric for metric in self.per_class if metric.name in needed and not whole_task]
        return replace(self, per_class=per_class, whole_task=whole_task, alone=[], pairs=[pair])

    @property
    def averaged(self) -> list[Metric]:
        return [metric for metric in self.per_class if is_averaged(metric, self.task.kind)]

    @property
    def setting_columns(self) -> list[pl.Expr]:
        return [pl.lit(value, pl.Float64).alias(key) for key, value in self.settings.items()]


def formulas(metrics: Iterable[Metric], kind: type[Kind]) -> dict[str, Kind]:
    """Those of one kind, by their metric's name."""
    return {metric.name: metric.formula for metric in metrics if isinstance(metric.formula, kind)}


def count_values(metrics: Iterable[Metric]) -> dict[str, pl.Expr]:
    return {name: formula.value for name, formula in formulas(metrics, OfCounts).items()}


def can_measure(model: Model, metric: Metric, whole_task: bool) -> bool:
    if metric.needs == "probabilities":
        of_confidence = model.has_confidence and whole_task and isinstance(metric.formula, OfBins)
        return model.has_probabilities or of_confidence
    return model.has_scores or metric.needs != "scores"
