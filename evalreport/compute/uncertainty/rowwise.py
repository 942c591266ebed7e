"""From each row's derivatives to variances: of a model, of a pair, and of their averages over the classes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from evalreport.compute.estimates import IS_PAIRED, Estimates, combined, estimates, labelled
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Subject
from evalreport.compute.totals import repeat_rows, sum_runs
from evalreport.compute.uncertainty.influence import or_zero
from evalreport.compute.uncertainty.units import Units

# A part of the variances, which adds up over slices, under the names of its metrics.
Part = tuple[tuple[str, ...], pl.DataFrame]
ByModel = Mapping[int, pl.DataFrame]  # a column of derivatives for each metric that the model has


def variance_parts(
    units: Units, subjects: Sequence[Subject], derivatives: ByModel, class_: int | None, average: str | None = None
) -> Iterator[Part]:
    needed = {model for subject in subjects for model in subject.models}
    totals = {model: units.totals(table) for model, table in derivatives.items() if model in needed}
    for subject in (subject for subject in subjects if totals.keys() >= set(subject.models)):
        ours, theirs = totals[subject.model], totals[subject.models[-1]]
        if shared := [name for name in ours.columns if name in theirs]:
            table = units.variances(ours if subject.baseline is None else ours[shared] - theirs[shared])
            scope = {"class": pl.lit(class_, pl.UInt32), "average": pl.lit(average, pl.Categorical)}
            yield tuple(shared), labelled(table, subject).with_columns(**scope)


def as_estimates(parts: Iterable[Part]) -> Estimates:
    """Rows that hold only a variance."""
    return combined(*(estimates(table.drop(names), variance=table[list(names)]) for names, table in parts))


def dense(layout: Layout, table: pl.DataFrame, column: str, of_classes: bool = True) -> pl.Series:
    """A column in the order of `Layout.place`, with null where the table has no row."""
    length = len(layout.task.models) * layout.groups * (len(layout.classes) if of_classes else 1)
    nothing = pl.Series(column, dtype=pl.Float64).extend_constant(None, length).rechunk()
    place = layout.place(table["model"], table["group"], table["class"] if of_classes else None)
    return nothing.scatter(place, table[column])


@dataclass(frozen=True)
class ClassShares:
    """How much each class counts in the macro and weighted averages. Each table has a column for each metric."""

    positives: pl.Series  # by group and class
    excess: pl.DataFrame  # by model, group and class: the class's value less the weighted average
    scales: Mapping[str, pl.DataFrame]  # by average, model and group: 1 / the shares of the classes that have a value

    @classmethod
    def of(cls, layout: Layout, table: Estimates, sizes: pl.DataFrame, metrics: Sequence[str]) -> Self:
        classes, table = len(layout.classes), table.filter(~IS_PAIRED, pl.col("class").is_not_null())
        values = pl.DataFrame({name: dense(layout, table.filter(metric=name), "value") for name in metrics})
        counted = values.select(pl.all().is_not_null()).cast(pl.Float64)
        shares = counted * pl.concat([sizes["positives"]] * len(layout.task.models))
        totals = {"macro": sum_runs(counted, classes), "weighted": sum_runs(shares, classes)}
        means = sum_runs(shares * values.fill_null(0), classes) / totals["weighted"]
        scales = {average: or_zero(total.select((1 / pl.all()).name.keep())) for average, total in totals.items()}
        return cls(sizes["positives"], or_zero(values - repeat_rows(means, values.height)), scales)


@dataclass
class Averages:
    """Adds up one slice's derivatives, a class at a time."""

    layout: Layout
    frame: pl.DataFrame
    units: Units
    shares: ClassShares
    sums: dict[tuple[str, int], pl.DataFrame] = field(default_factory=dict)  # by average and model

    def add(self, class_: int, derivatives: ByModel) -> None:
        share = self.shares.positives.gather(self.layout.place(0, self.units.row_groups, class_))
        truth = self.frame.select(self.layout.truth(class_).cast(pl.Float64)).to_series()
        for model, table in derivatives.items():
            if names := [name for name in table.columns if name in self.shares.excess]:
                # A positive also adds to its class's share in the weighted average.
                excess = self.shares.excess[names][self.layout.place(model, self.units.row_groups, class_)]
                terms = {"macro": table[names], "weighted": table[names] * share + excess * truth}
                for average, term in terms.items():
                    self.sums[average, model] = self.sums[average, model] + term if class_ else term

    def parts(self, subjects: Sequence[Subject]) -> Iterator[Part]:
        for average, scales in self.shares.scales.items():
            derivatives = {
                model: table * scales[table.columns][self.layout.place(model, self.units.row_groups, None)]
                for (own, model), table in self.sums.items()
                if own == average
            }
            yield from variance_parts(self.units, subjects, derivatives, None, average)
