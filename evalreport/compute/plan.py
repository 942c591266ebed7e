"""What is to be computed: which metrics, for which models and pairs of models, with which settings."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import polars as pl

from evalreport.config import Config
from evalreport.metrics import CATALOGUE, WHOLE_TASK, Metric, all_settings, is_averaged, is_per_class
from evalreport.metrics.formulas import Formula, OfBins, OfCounts, Rescaled
from evalreport.predictions import Model, Task, cost_column

Kind = TypeVar("Kind", bound=Formula)
OWN = "own:"  # metrics are columns here, so a user's name for one is kept apart from the other columns' by this prefix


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
    # An average's interval in the groups can take a further pass over the rows, so these say which are needed.
    curve_averages_in_groups: bool
    gated_averages: frozenset[str]

    @classmethod
    def of(cls, task: Task, config: Config) -> Self:
        settings = {setting.key: config.setting(setting) for setting in all_settings()}
        if config.costs:
            settings |= {cost_column(mistake): cost for mistake, cost in config.costs.numbers.items()}
        models = [model.name for model in task.models]
        baseline = models.index(config.baseline) if config.baseline else None
        judged_by = filter(None, [config.primary_metric, *(gate.metric for gate in config.gates)])
        catalogue = config.catalogue
        judged_by_curves = task.kind == "multilabel" or any(catalogue[name].needs == "scores" for name in judged_by)
        per_class = [metric for name, metric in catalogue.items() if is_per_class(name) and config.computes(metric)]
        return cls(
            task,
            per_class=[own if own.name in CATALOGUE else replace(own, name=column_of(own.name)) for own in per_class],
            whole_task=list(filter(config.computes, WHOLE_TASK[task.kind].values())),
            settings=settings,
            alone=[Subject(model) for model in range(len(models))],
            pairs=[Subject(model, baseline) for model in range(len(models)) if baseline not in (None, model)],
            curve_averages_in_groups=judged_by_curves,
            gated_averages=frozenset(gate.average for gate in config.gates if gate.average),
        )

    @property
    def needing_no_label(self) -> list[str]:
        return names(metric for metric in self.per_class if not metric.needs_labels)

    def only(self, name: str, pair: Subject) -> Self:
        """For one paired test."""
        return replace(self.with_metrics([name]), alone=[], pairs=[pair])

    def with_metrics(self, wanted: Collection[str]) -> Self:
        """Only these, by their `column_of`, and any that they are made from."""
        whole_task = [metric for metric in self.whole_task if metric.name in wanted]
        needed = set(wanted) - set(names(whole_task))
        needed |= {formula.source for name, formula in formulas(self.per_class, Rescaled).items() if name in needed}
        per_class = [metric for metric in self.per_class if metric.name in needed]
        return replace(self, per_class=per_class, whole_task=whole_task)

    @property
    def averaged(self) -> list[Metric]:
        return [metric for metric in self.per_class if is_averaged(metric, self.task.kind)]

    @property
    def setting_columns(self) -> list[pl.Expr]:
        return [pl.lit(value, pl.Float64).alias(key) for key, value in self.settings.items()]


def formulas(metrics: Iterable[Metric], kind: type[Kind]) -> dict[str, Kind]:
    """Those of one kind, by their metric's name."""
    return {metric.name: metric.formula for metric in metrics if isinstance(metric.formula, kind)}


def column_of(metric: str) -> str:
    return metric if metric in CATALOGUE else OWN + metric


def with_users_names(table: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    has_own = any(metric.name.startswith(OWN) for metric in plan.per_class)
    return table.with_columns(pl.col("metric").cast(pl.String).str.strip_prefix(OWN)) if has_own else table


def names(metrics: Iterable[Metric]) -> list[str]:
    return [metric.name for metric in metrics]


def count_values(metrics: Iterable[Metric]) -> dict[str, pl.Expr]:
    return {name: formula.value for name, formula in formulas(metrics, OfCounts).items()}


def can_measure(model: Model, metric: Metric, whole_task: bool) -> bool:
    if metric.needs == "probabilities":
        of_confidence = model.has_confidence and whole_task and isinstance(metric.formula, OfBins)
        return model.has_probabilities or of_confidence
    return model.has_scores or metric.needs != "scores"
