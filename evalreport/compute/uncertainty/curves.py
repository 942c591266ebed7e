"""What needs each row's place in several sweeps at once: paired differences, macro averages and pairs of classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import polars as pl

from evalreport.compute.estimates import KEYS, Estimates, combined, estimates, place
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Plan, Subject, formulas
from evalreport.compute.sweep.table import ScoreColumn
from evalreport.compute.totals import aggregate, weighted_sum
from evalreport.compute.uncertainty.influence import Influence
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import OfClassPairs, OfSweep
from evalreport.predictions import LABEL

Key = tuple[Subject, int | Literal["all classes", "class pairs"]]


class SweepKey(NamedTuple):
    column: ScoreColumn
    segmentation: int


@dataclass(frozen=True)
class Request:
    layout: Layout
    subjects: Sequence[Subject]
    varying: Sequence[str]  # the metrics that have derivatives
    varying_in: Sequence[int]  # the segmentations that need them row by row
    of_class_pairs: Sequence[str]

    @classmethod
    def of(cls, layout: Layout, plan: Plan, subjects: Sequence[Subject]) -> Self:
        if layout.task.kind == "binary":  # with one class, a model alone needs nothing but its own sweep
            subjects = [subject for subject in subjects if subject.baseline is not None]
        everywhere = plan.curve_averages_in_groups or any(subject.baseline is not None for subject in subjects)
        segmentations = layout.segmentations if everywhere else [0]
        varying = [name for name, formula in formulas(plan.per_class, OfSweep).items() if formula.derivatives]
        of_class_pairs = list(formulas(plan.whole_task, OfClassPairs))
        return cls(layout, subjects, varying, segmentations if subjects else [], of_class_pairs)

    @property
    def takes_a_pass(self) -> bool:
        return bool(self.subjects)

    def columns(self, segmentation: int) -> list[str]:
        """Of the influence tables."""
        return [*self.varying, *self.of_class_pairs] if segmentation in self.varying_in else [*self.of_class_pairs]


def sum_influence(
    request: Request, influences: Mapping[SweepKey, Influence], frame: pl.DataFrame
) -> Iterator[tuple[Key, pl.DataFrame]]:
    layout, weights = request.layout, frame.select(pl.selectors.by_name("weight", require_all=False))
    for segmentation in sorted({key.segmentation for key in influences}):
        group = layout.group(segmentation).alias("group")
        shared = frame.select(pl.selectors.by_name(LABEL, *weights.columns, require_all=False), group)

        def variances(derivatives: pl.DataFrame) -> pl.DataFrame:
            sums = variance(pl.col(request.varying), layout.squared_weight)
            if segmentation == 0:  # a plain sum is several times as fast as a sum by group
                return aggregate(derivatives.hstack(weights), [], group, sums)
            return aggregate(derivatives.hstack(shared), ["group"], sums)

        in_all_classes: dict[int, pl.DataFrame] = {}
        for class_ in layout.classes:
            of_rows = {}
            for model in {model for subject in request.subjects for model in subject.models}:
                of_rows[model] = influences[SweepKey(ScoreColumn(model, class_), segmentation)].of(frame)
                in_all_classes[model] = in_all_classes[model] + of_rows[model] if class_ else of_rows[model]
            for subject in request.subjects:
                if subject.baseline is not None:
                    yield (subject, class_), variances(of_rows[subject.model] - of_rows[subject.baseline])
        for subject in request.subjects if layout.task.kind != "binary" else ():
            total = in_all_classes[subject.model]
            if subject.baseline is not None:
                total = total - in_all_classes[subject.baseline]
            elif request.of_class_pairs:
                sums = weighted_sum(pl.col(request.of_class_pairs), layout.weight)
                yield (subject, "class pairs"), aggregate(total.hstack(shared), ["group", LABEL], sums)
            if segmentation in request.varying_in:
                yield (subject, "all classes"), variances(total)


class Spanning(NamedTuple):
    paired: Estimates
    macro_variances: Estimates
    of_class_pairs: Estimates


def of_row_sums(
    request: Request, sums: Sequence[Mapping[Key, pl.DataFrame]], by_class: Estimates, sizes: pl.DataFrame
) -> Spanning:
    """`by_class` tells which classes are defined, and which have enough rows for a variance."""
    variances, of_class_pairs = [], []
    for (subject, scope), table in (item for own in sums for item in own.items()):
        if scope == "class pairs":
            of_class_pairs.append(table.with_columns(place(*subject)[0]))
        else:
            variances.append(table.with_columns(place(*subject, None if scope == "all classes" else scope)))
    if not variances:
        return Spanning(combined(), combined(), combined())
    wide = pl.concat(variances).with_columns(average=pl.when(pl.col("class").is_null()).then(pl.lit("macro")))
    table = estimates(wide, variance=wide.select(request.varying))

    of_a_class = by_class.filter(pl.col("class").is_not_null())
    testable, defined = pl.col("variance").is_not_null(), pl.col("value").count().cast(pl.Float64)
    macro_scales = of_a_class.group_by("model", "group", "metric").agg(
        scale=pl.when(testable.any()).then(1 / defined**2)
    )
    class_scales = of_a_class.select("model", "group", "class", "metric", scale=pl.when(testable).then(1.0))
    scales = pl.concat([class_scales, macro_scales], how="diagonal")
    table = table.join(scales, ["model", "group", "class", "metric"], "left", nulls_equal=True, maintain_order="left")
    table = table.with_columns(pl.col("variance") * pl.col("scale")).drop("scale")
    is_paired = pl.col("baseline").is_not_null()
    means = _mean_over_pairs(request, pl.concat(of_class_pairs), by_class, sizes) if of_class_pairs else combined()
    return Spanning(Estimates(table.filter(is_paired)), Estimates(table.filter(~is_paired)), means)


def _mean_over_pairs(request: Request, sums: pl.DataFrame, by_class: Estimates, sizes: pl.DataFrame) -> Estimates:
    """`sums` are by the rows' own class, so those are the classes that are present."""
    by, names, present = ["model", "group"], pl.col(request.of_class_pairs), pl.len().cast(pl.Float64)
    sums = sums.with_columns(pl.col(LABEL).cast(pl.UInt32).alias("class"))
    sums = sums.join(sizes, ["group", "class"], maintain_order="left")
    values = aggregate(sums, by, (names / pl.col("positives")).sum() / (present * (present - 1)))
    table = estimates(values, value=values.select(request.of_class_pairs))
    bounds = by_class.filter(pl.col("metric").is_in(request.of_class_pairs))
    bounds = aggregate(bounds, [*by, "metric"], pl.col("error_bound").mean())
    return Estimates(table.update(bounds, on=[*by, "metric"], maintain_order="left"))
