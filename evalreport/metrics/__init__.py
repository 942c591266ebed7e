"""The metric catalogue. Tables, intervals, gates, config keys, the glossary and the docs all read these records."""

import polars as pl

from evalreport.metrics import costs, counts, curves, losses, multiclass, stability
from evalreport.metrics.formulas import OfCounts, OfSweep, Rescaled
from evalreport.metrics.metric import AVERAGES as AVERAGES
from evalreport.metrics.metric import Metric as Metric
from evalreport.metrics.metric import Setting as Setting

PER_CLASS: dict[str, Metric] = {
    metric.name: metric for metric in (*curves.METRICS, *losses.METRICS, *counts.METRICS, *costs.METRICS)
}
WHOLE_TASK: dict[str, dict[str, Metric]] = {
    "binary": {},
    "multiclass": {metric.name: metric for metric in multiclass.MULTICLASS},
    "multilabel": {metric.name: metric for metric in multiclass.MULTILABEL},
}
AGAINST_REFERENCE: dict[str, Metric] = {stability.PSI.name: stability.PSI}  # in every task, and of no single class
CATALOGUE: dict[str, Metric] = PER_CLASS | {
    name: metric
    for metrics in (*WHOLE_TASK.values(), AGAINST_REFERENCE)
    for name, metric in metrics.items()
    if name not in PER_CLASS
}


def is_per_class(name: str) -> bool:
    """A name that is not in the catalogue is a user's own formula, which is."""
    return name in PER_CLASS or name not in CATALOGUE


def is_whole_task(name: str, task: str) -> bool:
    return name in WHOLE_TASK[task] or name in AGAINST_REFERENCE


def all_settings() -> list[Setting]:
    return list(dict.fromkeys(setting for metric in CATALOGUE.values() for setting in metric.settings))


def count_formula(name: str) -> pl.Expr:
    """A metric of the contingency table, as an expression over the columns tp, fp, fn and tn."""
    formula = PER_CLASS[name].formula
    assert isinstance(formula, OfCounts)
    return formula.value


def default_average(metric: str, task: str) -> str | None:
    """Which average a bare metric name stands for."""
    return None if task == "binary" or is_whole_task(metric, task) else "macro"


def is_averaged(metric: Metric, task: str) -> bool:
    return task != "binary" and metric.is_measure and bool(metric.direction) and metric.name not in WHOLE_TASK[task]


def has_average(metric: Metric, task: str, average: str) -> bool:
    """Only counts and sweeps are pooled. For a mean over rows, that would only repeat its macro average."""
    return is_averaged(metric, task) and (
        average != "micro" or isinstance(metric.formula, OfCounts | OfSweep | Rescaled)
    )
