"""The metric catalogue. Tables, intervals, gates, the glossary and the docs all read these records."""

import polars as pl

from evalreport.metrics.across_thresholds import ACROSS_THRESHOLDS
from evalreport.metrics.at_threshold import AT_THRESHOLD
from evalreport.metrics.record import Metric, OfCounts
from evalreport.metrics.whole_task import AVERAGES, MULTICLASS, MULTILABEL

PER_CLASS: dict[str, Metric] = {metric.name: metric for metric in (*ACROSS_THRESHOLDS, *AT_THRESHOLD)}
WHOLE_TASK: dict[str, dict[str, Metric]] = {
    "binary": {},
    "multiclass": {metric.name: metric for metric in MULTICLASS},
    "multilabel": {metric.name: metric for metric in MULTILABEL},
}
CATALOGUE: dict[str, Metric] = PER_CLASS | {
    metric.name: metric for metric in (*MULTICLASS, *MULTILABEL) if metric.name not in PER_CLASS
}


def count_formula(name: str) -> pl.Expr:
    """A metric of the contingency table, as an expression over the columns tp, fp, fn and tn."""
    formula = PER_CLASS[name].formula
    assert isinstance(formula, OfCounts)
    return formula.value


def default_average(metric: str, task: str) -> str | None:
    """Which average a bare metric name stands for."""
    return None if task == "binary" or metric in WHOLE_TASK[task] else "macro"


def is_averaged(metric: Metric, task: str) -> bool:
    return task != "binary" and metric.is_measure and bool(metric.direction) and metric.name not in WHOLE_TASK[task]


__all__ = [
    "AVERAGES",
    "CATALOGUE",
    "PER_CLASS",
    "WHOLE_TASK",
    "Metric",
    "count_formula",
    "default_average",
    "is_averaged",
]
