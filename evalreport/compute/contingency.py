"""Contingency tables, and the metrics that are formulas over them."""

from collections.abc import Mapping
from typing import NewType

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import place
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.influence import differentiate
from evalreport.metrics.formulas import CELLS

# Sorted by model, group and class, with none left out. Each of tp, fp, fn and tn is a sum of weights, and has
# CELL_squared and CELL_rows beside it. `threshold` is null where none decides. The metrics' settings follow.
Counts = NewType("Counts", pl.DataFrame)
BY_CLASS = ["model", "group", "class"]
CELL = 2 * pl.col("truth").cast(pl.UInt32) + pl.col("flagged").cast(pl.UInt32)  # its position in CELLS
_SUMS = {"": "weight", "_squared": "squared_weight", "_rows": "rows"}


def contingency_tables(outcomes: Outcomes, decisions: Decisions) -> Counts:
    layout = decisions.layout
    multiclass = layout.task.kind == "multiclass"
    cells = pl.concat(
        table.select(place(subject.model)[0], "group", "class", *_SUMS.values(), cell=CELL)
        for subject, table in outcomes.of("cells" if multiclass else "by_class").items()
        if subject.baseline is None
    )
    sums = {
        cell + suffix: pl.col(column).filter(pl.col("cell") == position).sum()
        for suffix, column in _SUMS.items()
        for position, cell in enumerate(CELLS)
    }
    every_place = grid(model=len(layout.task.models), group=layout.groups, **{"class": len(layout.classes)})
    counts = every_place.join(aggregate(cells, BY_CLASS, **sums), BY_CLASS, "left", maintain_order="left")
    counts = counts.with_columns(pl.col(list(sums)).fill_null(0))
    if multiclass:
        counts = _with_true_negatives(counts)
    in_use = [(*column, threshold) for column, threshold in decisions.thresholds.items()]
    thresholds = pl.DataFrame(in_use, {"model": pl.UInt32, "class": pl.UInt32, "threshold": pl.Float64}, orient="row")
    counts = counts.join(thresholds, ["model", "class"], "left", maintain_order="left")
    return Counts(counts.with_columns(decisions.plan.setting_columns))


def grid(**sizes: int) -> pl.DataFrame:
    """Every combination of some numbered columns, in order."""
    table = pl.LazyFrame({"one": [1]})
    for name, size in sizes.items():
        numbers = pl.LazyFrame().select(pl.int_range(size, dtype=pl.UInt32).alias(name))
        table = table.join(numbers, how="cross", maintain_order="left_right")
    return table.drop("one").collect(engine="in-memory")


def _with_true_negatives(counts: pl.DataFrame) -> pl.DataFrame:
    """They are the group's rows that are in no other cell. No rows means no weight, whatever the rounding left."""

    def rest(suffix: str) -> pl.Expr:
        tp, fp, fn = (pl.col(cell + suffix) for cell in ("tp", "fp", "fn"))
        return (tp + fn).sum().over("model", "group") - (fp + fn + tp)

    return counts.with_columns(
        pl.when(rest("_rows") > 0).then(rest(suffix)).otherwise(0).alias(f"tn{suffix}") for suffix in _SUMS
    )


def by_cell(counts: pl.DataFrame, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """The derivatives of formulas over counts: four rows for each of theirs, in the order of CELLS."""
    needed = {name for formula in formulas.values() for name in formula.meta.root_names()}
    return differentiate(counts.select(*needed.union(CELLS)), formulas, {cell: pl.col(cell) for cell in CELLS})


def class_sizes(counts: Counts) -> pl.DataFrame:
    """What the labels alone say of each group and class. Effective rows count for less when their weights differ."""

    def positive(suffix: str) -> pl.Expr:
        return pl.col(f"tp{suffix}") + pl.col(f"fn{suffix}")

    def negative(suffix: str) -> pl.Expr:
        return pl.col(f"fp{suffix}") + pl.col(f"tn{suffix}")

    return counts.filter(model=0).select(
        "group",
        "class",
        positives=positive(""),
        negatives=negative(""),
        positive_rows=positive("_rows"),
        negative_rows=negative("_rows"),
        squared_weight=positive("_squared") + negative("_squared"),
        effective_positives=(positive("") ** 2 / positive("_squared")).fill_nan(0),
        effective_negatives=(negative("") ** 2 / negative("_squared")).fill_nan(0),
    )
