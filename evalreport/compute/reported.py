"""Every metric that is reported for a model, with the facts of its record as columns."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, get_args

import polars as pl

from evalreport.compute.plan import Plan, can_measure
from evalreport.metrics import AVERAGES, Metric, has_average
from evalreport.metrics.formulas import OfCounts, OfRows
from evalreport.metrics.metric import FewRows
from evalreport.predictions import Model

KEYS = ["model", "of_a_class", "average", "metric"]


def reported_metrics(plan: Plan, mistakes: Mapping[str, float]) -> pl.DataFrame:
    """In the order of the results, which `order` numbers."""
    scopes = product(enumerate(plan.task.models), _scopes(plan))
    rows = [{"model": position, **_facts(mistakes, model, *scope)} for (position, model), scope in scopes]
    types: dict[str, Any] = {
        "model": pl.UInt32,
        "average": pl.Categorical,
        "metric": pl.Categorical,
        "few_rows": pl.Enum(get_args(FewRows)),
    }
    return pl.DataFrame(rows, schema_overrides=types, infer_schema_length=None).with_row_index("order")


def _facts(
    mistakes: Mapping[str, float], model: Model, metric: Metric, average: str | None, of_a_class: bool
) -> dict[str, object]:
    formula, measurable = metric.formula, can_measure(model, metric, whole_task=not (average or of_a_class))
    is_share_of_cells = of_a_class and isinstance(formula, OfCounts) and bool(formula.trials)
    is_share_of_rows = measurable and not average and isinstance(formula, OfRows) and formula.proportion
    return {
        "of_a_class": of_a_class,
        "average": average,
        "metric": metric.name,
        "measurable": measurable,
        "is_measure": metric.is_measure,
        "lowest": float(metric.bounds[0]),
        "highest": float(metric.bounds[1]),
        "is_proportion": is_share_of_cells or is_share_of_rows,
        "on_all_rows": metric.rests_on == "all rows",
        "mcnemar": metric.mcnemar and (is_share_of_cells or is_share_of_rows),
        "few_rows": metric.few_rows if of_a_class else None,
        "mistake": mistakes.get(metric.name, 1.0),
        "sign": metric.sign if metric.direction else 0,
        "no_value": _why_no_value(model, metric, measurable),
        "no_interval": _why_no_interval(metric, average),
    }


def _scopes(plan: Plan) -> Iterator[tuple[Metric, str | None, bool]]:
    yield from ((metric, None, False) for metric in plan.whole_task)
    for average in AVERAGES:
        yield from (
            (metric, average, False) for metric in plan.averaged if has_average(metric, plan.task.kind, average)
        )
    yield from ((metric, None, True) for metric in plan.per_class)


def _why_no_value(model: Model, metric: Metric, measurable: bool) -> str:
    if not measurable:
        return "The scores are not probabilities." if model.has_scores else "The model gives no scores."
    if metric.style == "threshold" and metric.at_threshold:
        return "The model's own predictions decide." if model.has_prediction else "The top score decides."
    return f"Undefined because {metric.undefined or 'no class has a value'}."


def _why_no_interval(metric: Metric, average: str | None) -> str | None:
    if metric.no_interval:
        return f"No interval: {metric.no_interval}."
    has_variance = isinstance(metric.formula, OfCounts) or (isinstance(metric.formula, OfRows) and average == "macro")
    if average and not has_variance:
        return "No interval: too few rows vary, or it is a group's and no gate needs it."
    return "No interval: too few rows vary." if metric.is_measure else None
