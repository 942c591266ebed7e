"""The metrics whose variances take each row's derivative: functions of means, fitted lines, and means in clusters."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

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
    values = _values(fitted)
    table = combined(means, values, class_averages(values, sizes, plan))

    if layout.clusters and fitted and plan.alone:  # first as independent rows, which gives their design effects
        unclustered = replace(decisions, layout=replace(layout, clusters=()))
        table = with_variances(
            table, _variances(rows, [_Pass.of(unclustered, fitted, sizes, layout.segmentations)]), ()
        )

    # The outcomes gave the variances of the means for independent rows, except those of their weighted averages.
    of_means = [_as_fitted(*scope, known, sizes) for scope in scopes if isinstance(scope[0].formula, OfRows)]
    passes = []
    if layout.clusters:
        fitted += of_means
    elif plan.alone and (averaged := [own for own in of_means if own.of_classes and own.metric in plan.averaged]):
        segmentations = layout.segmentations if "weighted" in plan.gated_averages else [0]
        passes.append(_Pass.of(decisions, averaged, sizes, segmentations, only_averages=True))
    if fitted:
        passes.append(_Pass.of(decisions, fitted, sizes, layout.segmentations))
    return with_variances(table, _variances(rows, passes), layout.clusters)


def _variances(rows: Rows, passes: Sequence["_Pass"]) -> Estimates:
    return as_estimates(part for one in passes for part in rows.reduce(one.count, "Weighing each row").items())


def _models(plan: Plan, metric: Metric) -> list[int]:
    needed = {model for subject in (*plan.alone, *plan.pairs) for model in subject.models}
    return [model for model in sorted(needed) if can_measure(plan.task.models[model], metric, whole_task=False)]


def _values(fitted: Iterable[Fitted]) -> Estimates:
    tables = [(own.parameters[_PLACE], own.parameters.select(pl.col("value").alias(own.metric.name))) for own in fitted]
    return combined(*(estimates(places, value=values) for places, values in tables))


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


@dataclass(frozen=True)
class _Pass:
    """Over the rows, from the derivatives of some fitted metrics to their variances."""

    decisions: Decisions
    fitted: Sequence[Fitted]  # with only the parameters that the derivative reads, in the order of `Layout.place`
    shares: ClassShares | None
    segmentations: Sequence[int]
    only_averages: bool

    @classmethod
    def of(
        cls,
        decisions: Decisions,
        fitted: Sequence[Fitted],
        sizes: pl.DataFrame,
        segmentations: Sequence[int],
        only_averages: bool = False,
    ) -> Self:
        layout, in_order = decisions.layout, []
        for own in fitted:
            needed = [name for name in own.parameters.columns if name in own.derivative.meta.root_names()]
            parameters = pl.DataFrame([dense(layout, own.parameters, name, own.of_classes) for name in needed])
            in_order.append(own._replace(parameters=parameters))
        averaged = [own for own in fitted if own.of_classes and own.metric in decisions.plan.averaged]
        shares = (
            ClassShares.of(layout, _values(averaged), sizes, names(own.metric for own in averaged))
            if averaged
            else None
        )
        return cls(decisions, in_order, shares, segmentations, only_averages)

    def count(self, frame: pl.DataFrame) -> Iterator[Part]:
        layout, subjects = self.decisions.layout, [*self.decisions.plan.alone, *self.decisions.plan.pairs]
        for segmentation in self.segmentations:
            units = units_of(layout, frame, segmentation)
            averages = Averages(layout, frame, units, self.shares) if self.shares else None
            for class_ in (*layout.classes, None):
                derivatives = self._derivatives(frame, units.row_groups, class_)
                if not self.only_averages:
                    yield from variance_parts(units, subjects, derivatives, class_)
                if averages and class_ is not None:
                    averages.add(class_, derivatives)
            if averages:
                yield from averages.parts(subjects)

    def _derivatives(self, frame: pl.DataFrame, groups: pl.Series, class_: int | None) -> dict[int, pl.DataFrame]:
        found: dict[int, list[pl.Series]] = defaultdict(list)
        for own in (own for own in self.fitted if own.of_classes == (class_ is not None)):
            for model in _models(self.decisions.plan, own.metric):
                rows = frame.hstack(own.parameters[self.decisions.layout.place(model, groups, class_)])
                derivative = self.decisions.columns(rows, model, class_).select(own.derivative.alias(own.metric.name))
                found[model].append(derivative.collect(engine="in-memory").to_series())
        return {model: or_zero(pl.DataFrame(columns)) for model, columns in found.items()}
