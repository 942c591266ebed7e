"""The metrics that draw on the contingency tables of all classes: averages, and those of the whole task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.compute.contingency import by_cell
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.influence import differentiate, or_zero
from evalreport.metrics import Metric
from evalreport.metrics.counts import FN, FP, TP
from evalreport.metrics.formulas import CELLS, OfClasses, OfCounts
from evalreport.metrics.metric import Average

PRESENT = TP + FN + FP > 0  # the class occurs in the truth or in the predictions


@dataclass(frozen=True)
class Pooled:
    """Both tables have a column for each metric."""

    average: Average | None
    values: pl.DataFrame  # a row for each model and group
    derivatives: Callable[[], pl.DataFrame]  # a row for each model, group, class and cell


@dataclass(frozen=True)
class _Classes:
    """Counts, with the ways up from their classes to their groups and down to their cells."""

    counts: pl.DataFrame
    classes: int

    def summed(self, by_class: pl.DataFrame) -> pl.DataFrame:
        owner = pl.int_range(by_class.height, eager=True) // self.classes
        return aggregate(by_class.with_columns(owner=owner.set_sorted()), ["owner"], pl.all().sum()).drop("owner")

    def in_cells(self, table: pl.DataFrame) -> pl.DataFrame:
        """Repeats the rows of a table by class or by group, once for each of its cells."""
        cells = self.counts.height * len(CELLS)
        return table[pl.int_range(cells, dtype=pl.UInt32, eager=True) // (cells // table.height)]


def pooled_metrics(counts: pl.DataFrame, plan: Plan, derivatives: Callable[[], pl.DataFrame]) -> Iterator[Pooled]:
    """`derivatives` gives those of the single classes' metrics."""
    classes = _Classes(counts, len(plan.task.targets))
    if of_whole_task := formulas(plan.whole_task, OfClasses):
        parts = [_of_classes(classes, name, formula, plan) for name, formula in of_whole_task.items()]
        values = pl.DataFrame([part.values.to_series() for part in parts])
        yield Pooled(None, values, lambda: pl.DataFrame([part.derivatives().to_series() for part in parts]))
    if averaged := [metric for metric in plan.averaged if isinstance(metric.formula, OfCounts)]:
        yield from _means_of_classes(classes, averaged, derivatives)
        yield _micro(classes, {name: own.value for name, own in formulas(averaged, OfCounts).items()}, plan)


def _means_of_classes(
    classes: _Classes, metrics: Sequence[Metric], derivatives: Callable[[], pl.DataFrame]
) -> Iterator[Pooled]:
    names = [metric.name for metric in metrics]
    zeroed = pl.col([metric.name for metric in metrics if metric.zero_in_averages])
    table = classes.counts.select(
        present=PRESENT, **{name: own.value for name, own in formulas(metrics, OfCounts).items()}
    )
    table = table.with_columns(zeroed.fill_nan(0))
    counted = table.select((pl.col(names).is_finite() & pl.col("present")).cast(pl.Float64))
    values = or_zero(table.select(names))

    def mean(average: Average, shares: pl.DataFrame) -> Pooled:
        totals = classes.summed(shares)
        means = classes.summed(shares * values) / totals

        def of_mean() -> pl.DataFrame:
            moved = classes.in_cells(shares) * derivatives().select(names)
            if average == "weighted":  # a positive also adds to its class's share
                is_positive = pl.int_range(moved.height, eager=True) % len(CELLS) >= CELLS.index("fn")
                excess = classes.in_cells(counted) * (classes.in_cells(values) - classes.in_cells(means))
                moved += excess * is_positive.cast(pl.Float64)
            return or_zero(moved / classes.in_cells(totals))

        return Pooled(average, means, of_mean)

    yield mean("macro", counted)
    yield mean("weighted", counted * (classes.counts["tp"] + classes.counts["fn"]))


def _micro(classes: _Classes, values: dict[str, pl.Expr], plan: Plan) -> Pooled:
    counts = classes.summed(classes.counts.select(CELLS)).with_columns(plan.setting_columns)

    def derivatives() -> pl.DataFrame:
        entry = pl.int_range(classes.counts.height * len(CELLS), eager=True)
        group, cell = entry // (classes.classes * len(CELLS)), entry % len(CELLS)
        return by_cell(counts, values)[group * len(CELLS) + cell]

    return Pooled("micro", counts.select(**values), derivatives)


def _of_classes(classes: _Classes, name: str, formula: OfClasses, plan: Plan) -> Pooled:
    terms = classes.counts.select(**formula.terms)
    sums = classes.summed(terms).with_columns(plan.setting_columns)

    def derivatives() -> pl.DataFrame:
        """By the chain rule: of the value by each sum, times that of the sum's term by each cell."""
        sizes = classes.summed(terms.select(pl.all().abs().name.suffix("_size")))
        scales = {term: pl.col(f"{term}_size").replace(0, 1) for term in formula.terms}
        by_sum = differentiate(sums.hstack(sizes), {name: formula.value}, scales).to_series()
        by_sums = pl.DataFrame({term: by_sum.gather_every(len(scales), at) for at, term in enumerate(scales)})
        products = classes.in_cells(by_sums) * by_cell(classes.counts, formula.terms)
        return products.sum_horizontal().to_frame(name)

    return Pooled(None, sums.select(formula.value.alias(name)), derivatives)
