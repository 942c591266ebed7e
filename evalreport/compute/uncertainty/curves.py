"""The pass that sees each row's place in several sweeps at once: for paired tests, macro averages and class pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import polars as pl

from evalreport.compute.estimates import Estimates, combined, estimates, labelled
from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.plan import Plan, Subject, formulas
from evalreport.compute.totals import aggregate, sum_by_codes, weighted_sum
from evalreport.compute.uncertainty.influence import Influence
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import OfClassPairs, OfSweep
from evalreport.predictions import LABEL

Sums = tuple[Literal["variances", "class pairs"], pl.DataFrame]


class SweepKey(NamedTuple):
    column: ScoreColumn
    segmentation: int


@dataclass(frozen=True)
class RowPass:
    layout: Layout
    models: Sequence[int]  # that are swept
    subjects: Sequence[Subject]  # that need this pass
    varying: list[str]  # the metrics that have derivatives
    varying_in: Sequence[int]  # the segmentations that need those row by row
    of_class_pairs: list[str]

    @classmethod
    def of(cls, layout: Layout, plan: Plan) -> Self:
        scored = {position for position, model in enumerate(layout.task.models) if model.has_scores}
        alone, pairs = ([one for one in own if scored.issuperset(one.models)] for own in (plan.alone, plan.pairs))
        models = sorted({model for subject in alone + pairs for model in subject.models})
        subjects = pairs if layout.task.kind == "binary" else alone + pairs
        varying = [name for name, formula in formulas(plan.per_class, OfSweep).items() if formula.derivatives]
        varying_in = layout.segmentations if pairs or plan.curve_averages_in_groups else [0]
        of_class_pairs = list(formulas(plan.whole_task, OfClassPairs))
        return cls(layout, models, subjects, varying, varying_in if subjects else [], of_class_pairs)

    def columns(self, segmentation: int) -> list[str]:
        """Of the influence tables."""
        return self.varying + self.of_class_pairs if segmentation in self.varying_in else self.of_class_pairs

    def count(self, influences: Mapping[SweepKey, Influence], frame: pl.DataFrame) -> Iterator[Sums]:
        for segmentation in sorted({key.segmentation for key in influences}):
            rows = frame.with_columns(group=self.layout.group(segmentation))
            in_all_classes: dict[int, pl.DataFrame] = {}
            for class_ in self.layout.classes:
                keys = {model: SweepKey(ScoreColumn(model, class_), segmentation) for model in self.models}
                in_class = {model: influences[key].of(frame) for model, key in keys.items()}
                yield from self._variances(rows, segmentation, in_class, class_)
                for model, derivatives in in_class.items():
                    in_all_classes[model] = in_all_classes[model] + derivatives if class_ else derivatives
            if self.layout.task.kind != "binary":
                yield from self._variances(rows, segmentation, in_all_classes, None)
            for model in self.models if self.of_class_pairs else ():
                sums = weighted_sum(pl.col(self.of_class_pairs), self.layout.weight)
                table = aggregate(rows.hstack(in_all_classes[model]), ["group", LABEL], sums)
                yield "class pairs", labelled(table, Subject(model))

    def _variances(
        self, rows: pl.DataFrame, segmentation: int, derivatives: Mapping[int, pl.DataFrame], class_: int | None
    ) -> Iterator[Sums]:
        for subject in self.subjects if self.varying and segmentation in self.varying_in else ():
            if subject.baseline is None and class_ is not None:
                continue  # which its own sweep has given
            ours, *theirs = (derivatives[model] for model in subject.models)
            variances = [variance(pl.col(name), self.layout.squared_weight) for name in self.varying]
            sums = sum_by_codes(rows.hstack(ours - theirs[0] if theirs else ours), ["group"], variances)
            yield "variances", labelled(sums, subject).with_columns(pl.lit(class_, pl.UInt32).alias("class"))

    def completed(self, by_class: Estimates, sums: Sequence[Sums], sizes: pl.DataFrame) -> Estimates:
        """Adds what the pass found. A model's macro rows hold only a variance."""
        of_pairs = pl.col("metric").is_in(self.of_class_pairs)
        tables = [by_class.remove(of_pairs)]
        if variances := [table for name, table in sums if name == "variances"]:
            tables.append(self._scaled(pl.concat(variances), by_class.filter(pl.col("class").is_not_null())))
        if of_class_pairs := [table for name, table in sums if name == "class pairs"]:
            tables.append(self._mean_over_pairs(pl.concat(of_class_pairs), by_class.filter(of_pairs), sizes))
        return combined(*tables)

    def _scaled(self, sums: pl.DataFrame, by_class: Estimates) -> Estimates:
        """A macro average is over the classes that are defined. Where no class has enough rows, there is no test."""
        by, testable = ["model", "group", "metric"], pl.col("variance").is_not_null()
        defined = pl.col("value").count().cast(pl.Float64)
        of_macro = by_class.group_by(by).agg(scale=pl.when(testable.any()).then(1 / defined**2))
        scales = pl.concat([by_class.select(*by, "class", scale=pl.when(testable).then(1.0)), of_macro], how="diagonal")
        macro = pl.when(pl.col("class").is_null()).then(pl.lit("macro", pl.Categorical))
        table = estimates(sums.drop(self.varying).with_columns(average=macro), variance=sums[self.varying])
        table = table.join(scales, [*by, "class"], "left", nulls_equal=True, maintain_order="left")
        return table.with_columns(pl.col("variance") * pl.col("scale")).drop("scale")

    def _mean_over_pairs(self, sums: pl.DataFrame, by_class: Estimates, sizes: pl.DataFrame) -> Estimates:
        """`sums` are by the rows' own class, so those are the classes that are present."""
        by, present = ["model", "group"], pl.len().cast(pl.Float64)
        sums = sums.join(sizes, left_on=["group", LABEL], right_on=["group", "class"], maintain_order="left")
        mean = (pl.col(self.of_class_pairs) / pl.col("positives")).sum() / (present * (present - 1))
        values = aggregate(sums, by, mean)
        bounds = aggregate(by_class, [*by, "metric"], pl.col("error_bound").mean())
        table = estimates(values[by], value=values[self.of_class_pairs])
        return table.update(bounds, on=[*by, "metric"], maintain_order="left")
