"""The metrics whose variances take each row's derivative: functions of means, fitted lines, and means in clusters."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from evalreport.compute.averages import class_averages
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import IS_PAIRED, Estimates, combined, estimates, with_variances
from evalreport.compute.logistic import fit_lines
from evalreport.compute.plan import Plan, can_measure, names
from evalreport.compute.rows import Rows
from evalreport.compute.totals import weigh_by_group
from evalreport.compute.uncertainty.influence import or_zero
from evalreport.compute.uncertainty.rowwise import Averages, ClassShares, Part, as_estimates, dense, variance_parts
from evalreport.compute.uncertainty.units import units_of
from evalreport.metrics import Metric
from evalreport.metrics.formulas import OfFit, OfMeans, OfRows

_PLACE = ["model", "group", "class"]


class Fitted(NamedTuple):
    """One metric, of each class or of the whole task."""

    metric: Metric
    of_classes: bool
    parameters: pl.DataFrame  # model, group, class, `value`, and what else the derivative reads beside a row
    derivative: pl.Expr


def row_metrics(rows: Rows, decisions: Decisions, means: Estimates, known: Estimates, sizes: pl.DataFrame) -> Estimates:
    """Completes the estimates of the `means` over rows, and adds the others. `known` holds the values of the means."""
    plan, layout = decisions.plan, rows.layout
    scopes = [*((metric, True) for metric in plan.per_class), *((metric, False) for metric in plan.whole_task)]
    scopes = [scope for scope in scopes if _models(plan, scope[0])]
    fitted = [_fit(rows, decisions, *scope) for scope in scopes if isinstance(scope[0].formula, OfMeans | OfFit)]
    values = combined(*(estimates(own.parameters[_PLACE], value=_named_value(own)) for own in fitted))
    table = combined(means, values, class_averages(values, sizes, plan))

    # The outcomes gave the variances of the means for independent rows, except those of their weighted averages.
    of_means = [_as_fitted(*scope, known, sizes) for scope in scopes if isinstance(scope[0].formula, OfRows)]
    known, parts = combined(known, values), list[Part]()
    if layout.clusters:
        fitted += of_means
    elif plan.alone and (averaged := [own for own in of_means if own.of_classes and own.metric in plan.averaged]):
        segmentations = layout.segmentations if "weighted" in plan.gated_averages else [0]
        parts += _variances(rows, decisions, averaged, known, sizes, segmentations, each_class=False)
    if fitted:
        parts += _variances(rows, decisions, fitted, known, sizes, layout.segmentations, each_class=True)
    return with_variances(table, as_estimates(parts), layout.clusters)


def _models(plan: Plan, metric: Metric) -> list[int]:
    needed = {model for subject in (*plan.alone, *plan.pairs) for model in subject.models}
    return [model for model in sorted(needed) if can_measure(plan.task.models[model], metric, whole_task=False)]


def _named_value(fitted: Fitted) -> pl.DataFrame:
    return fitted.parameters.select(pl.col("value").alias(fitted.metric.name))


def _fit(rows: Rows, decisions: Decisions, metric: Metric, of_classes: bool) -> Fitted:
    formula, models, layout = metric.formula, _models(decisions.plan, metric), rows.layout
    if isinstance(formula, OfFit):
        return Fitted(metric, of_classes, *fit_lines(rows, decisions, models, formula))
    assert isinstance(formula, OfMeans)

    def count(frame: pl.DataFrame) -> Iterator[tuple[None, pl.DataFrame]]:
        for model in models:
            for class_ in layout.classes if of_classes else [None]:
                terms = decisions.columns(frame, model, class_).select(**formula.terms).collect(engine="in-memory")
                sums = weigh_by_group(layout, frame.hstack(terms), [], list(formula.terms))
                place = {"model": pl.lit(model, pl.UInt32), "class": pl.lit(class_, pl.UInt32)}
                yield None, sums.select("group", *formula.terms, total_weight="weight", **place)

    means = rows.reduce(count, "Taking means")[None].with_columns(pl.col(list(formula.terms)) / pl.col("total_weight"))
    return Fitted(
        metric, of_classes, means.with_columns(value=formula.value), formula.derivative / pl.col("total_weight")
    )


def _as_fitted(metric: Metric, of_classes: bool, known: Estimates, sizes: pl.DataFrame) -> Fitted:
    assert isinstance(metric.formula, OfRows)
    own = known.filter(~IS_PAIRED, pl.col("average").is_null(), pl.col("class").is_not_null() == of_classes)
    own = own.filter(metric=metric.name).select(*_PLACE, "value")
    weights = sizes.filter(pl.col("class") == 0).select(pl.col("positives") + pl.col("negatives")).to_series()
    derivative = (metric.formula.term.cast(pl.Float64) - pl.col("value")) / pl.col("total_weight")
    return Fitted(metric, of_classes, own.with_columns(total_weight=weights.gather(own["group"])), derivative)


def _variances(
    rows: Rows,
    decisions: Decisions,
    fitted: Sequence[Fitted],
    known: Estimates,
    sizes: pl.DataFrame,
    segmentations: Sequence[int],
    each_class: bool,
) -> list[Part]:
    layout, plan = rows.layout, decisions.plan
    subjects, in_order = [*plan.alone, *plan.pairs], [_in_order(rows, own) for own in fitted]
    averaged = [own.metric.name for own in fitted if own.of_classes and own.metric.name in names(plan.averaged)]
    shares = ClassShares.of(layout, known, sizes, averaged) if averaged else None

    def count(frame: pl.DataFrame) -> Iterator[Part]:
        for segmentation in segmentations:
            units = units_of(layout, frame, segmentation)
            averages = Averages(layout, frame, units, shares) if shares else None
            derive = partial(_derivatives, decisions, in_order, frame, units.row_groups)
            for class_ in layout.classes:
                derivatives = derive(class_)
                yield from variance_parts(units, subjects if each_class else [], derivatives, class_)
                if averages:
                    averages.add(class_, derivatives)
            if averages:
                yield from averages.parts(subjects)
            yield from variance_parts(units, subjects, derive(None), None)

    return list(rows.reduce(count, "Weighing each row").items())


def _in_order(rows: Rows, fitted: Fitted) -> Fitted:
    """With only the parameters that its derivative reads, in order of model, group and class."""
    classes = len(rows.layout.classes) if fitted.of_classes else 1
    needed = [name for name in dict.fromkeys(fitted.derivative.meta.root_names()) if name in fitted.parameters]
    return fitted._replace(
        parameters=pl.DataFrame([dense(rows.layout, fitted.parameters, own, classes) for own in needed])
    )


def _derivatives(
    decisions: Decisions, fitted: Sequence[Fitted], frame: pl.DataFrame, groups: pl.Series, class_: int | None
) -> Mapping[int, pl.DataFrame]:
    layout, found = decisions.layout, dict[int, list[pl.Series]]()
    for own in (own for own in fitted if own.of_classes == (class_ is not None)):
        for model in _models(decisions.plan, own.metric):
            place = groups + model * layout.groups
            parameters = own.parameters[place if class_ is None else place * len(layout.classes) + class_]
            derivative = decisions.columns(frame.hstack(parameters), model, class_).select(own.derivative)
            found.setdefault(model, []).append(
                derivative.collect(engine="in-memory").to_series().alias(own.metric.name)
            )
    return {model: or_zero(pl.DataFrame(columns)) for model, columns in found.items()}
