"""The pass that sees each row's place in several sweeps at once: for pairs, averages, clusters and class pairs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import polars as pl

from evalreport.compute.estimates import Estimates, combined, estimates, labelled
from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.plan import Plan, Subject, formulas
from evalreport.compute.totals import aggregate, weighted_sum
from evalreport.compute.uncertainty.influence import Influence
from evalreport.compute.uncertainty.rowwise import Averages, ClassShares, Part, as_estimates, variance_parts
from evalreport.compute.uncertainty.units import Units, units_of
from evalreport.metrics.formulas import OfClassPairs, OfSweep
from evalreport.predictions import LABEL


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
    pooled_in: Sequence[int]  # those of them that need the micro average's too
    of_class_pairs: list[str]

    @classmethod
    def of(cls, layout: Layout, plan: Plan) -> Self:
        scored = {position for position, model in enumerate(layout.task.models) if model.has_scores}
        alone, pairs = ([one for one in own if scored.issuperset(one.models)] for own in (plan.alone, plan.pairs))
        models = sorted({model for subject in alone + pairs for model in subject.models})
        subjects = pairs if layout.task.kind == "binary" and not layout.clusters else alone + pairs
        varying = [name for name, formula in formulas(plan.per_class, OfSweep).items() if formula.derivatives]
        in_groups = pairs or layout.clusters or plan.curve_averages_in_groups
        varying_in = [] if not (subjects and varying) else layout.segmentations if in_groups else [0]
        pooled_in = [] if not (alone and plan.averaged) else varying_in if "micro" in plan.gated_averages else [0]
        of_class_pairs = list(formulas(plan.whole_task, OfClassPairs))
        return cls(layout, models, subjects, varying, varying_in, pooled_in, of_class_pairs)

    def columns(self, key: SweepKey) -> list[str]:
        """Of the sweep's influence table."""
        if key.column.class_ is None:
            return self.varying if key.segmentation in self.pooled_in else []
        return self.varying + self.of_class_pairs if key.segmentation in self.varying_in else self.of_class_pairs

    def count(
        self, influences: Mapping[SweepKey, Influence], shares: ClassShares | None, frame: pl.DataFrame
    ) -> Iterator[Part]:
        # Without clusters, a class's own sweep has given its variance.
        of_a_class = [subject for subject in self.subjects if self.layout.clusters or subject.baseline is not None]
        for segmentation in sorted({key.segmentation for key in influences}):
            units = units_of(self.layout, frame, segmentation)
            averages = Averages(self.layout, frame, units, shares) if shares else None
            against_all: dict[int, pl.DataFrame] = {}
            for class_ in self.layout.classes:
                keys = {model: SweepKey(ScoreColumn(model, class_), segmentation) for model in self.models}
                in_class = {model: influences[key].of(frame) for model, key in keys.items()}
                for model, table in in_class.items() if self.of_class_pairs else ():
                    own = table[self.of_class_pairs]
                    against_all[model] = against_all[model] + own if class_ else own
                if segmentation in self.varying_in:
                    derivatives = {model: table[self.varying] for model, table in in_class.items()}
                    yield from variance_parts(units, of_a_class, derivatives, class_)
                    if averages:
                        averages.add(class_, derivatives)
            if averages:
                yield from averages.parts(self.subjects)
            if segmentation in self.pooled_in:
                yield from self._pooled(influences, frame, units, segmentation)
            for model, table in against_all.items():
                sums = weighted_sum(pl.col(self.of_class_pairs), self.layout.weight)
                table = aggregate(frame.hstack([*table, units.row_groups]), ["group", LABEL], sums)
                yield tuple(self.of_class_pairs), labelled(table, Subject(model))

    def _pooled(
        self, influences: Mapping[SweepKey, Influence], frame: pl.DataFrame, units: Units, segmentation: int
    ) -> Iterator[Part]:
        """A row lies in the pooled sweep once for each class."""
        derivatives: dict[int, pl.DataFrame] = {}
        for model in self.models:
            influence = influences[SweepKey(ScoreColumn(model, None), segmentation)]
            entries = influence.locate(frame)
            for class_ in self.layout.classes:
                own = influence.table[entries.slice(class_ * frame.height, frame.height)]
                derivatives[model] = derivatives[model] + own if class_ else own
        yield from variance_parts(units, self.subjects, derivatives, None, "micro")

    def variances(self, by_class: Estimates, parts: Sequence[Part]) -> Estimates:
        """A class with too few rows for a variance of its own has no test, nor has an average of only such classes."""
        found = as_estimates(part for part in parts if list(part[0]) == self.varying)
        by, testable = ["model", "group", "metric"], pl.col("variance").is_not_null().alias("testable")
        by_class = by_class.filter(pl.col("class").is_not_null()).select(*by, "class", testable)
        scopes = pl.concat([by_class, by_class.group_by(by).agg(pl.col("testable").any())], how="diagonal")
        found = found.join(scopes, [*by, "class"], "left", nulls_equal=True, maintain_order="left")
        return found.with_columns(variance=pl.when("testable").then("variance")).drop("testable")

    def with_class_pairs(self, table: Estimates, parts: Sequence[Part], sizes: pl.DataFrame) -> Estimates:
        """Their sums are by the rows' own class, so those are the classes that are present."""
        if not (found := [sums for names, sums in parts if list(names) == self.of_class_pairs]):
            return table
        by, present, of_pairs = (
            ["model", "group"],
            pl.len().cast(pl.Float64),
            pl.col("metric").is_in(self.of_class_pairs),
        )
        sums = pl.concat(found).join(
            sizes, left_on=["group", LABEL], right_on=["group", "class"], maintain_order="left"
        )
        mean = (pl.col(self.of_class_pairs) / pl.col("positives")).sum() / (present * (present - 1))
        values = aggregate(sums, by, mean)
        bounds = aggregate(table.filter(of_pairs), [*by, "metric"], pl.col("error_bound").mean())
        means = estimates(values[by], value=values[self.of_class_pairs])
        return combined(table.remove(of_pairs), means.update(bounds, on=[*by, "metric"], maintain_order="left"))
