"""Contingency tables, rolled up from the outcomes."""

from collections.abc import Mapping
from typing import NewType

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import labelled
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.influence import differentiate
from evalreport.metrics.formulas import CELLS

# Sorted by model, group and class, with none left out. Each of tp, fp, fn and tn is a sum of weights, and has
# CELL_squared and CELL_rows beside it. `threshold` is null where none decides. The metrics' settings follow.
Counts = NewType("Counts", pl.DataFrame)
BY_CLASS = ["model", "group", "class"]
_SUMS = {"": "weight", "_squared": "squared_weight", "_rows": "rows"}


def contingency_tables(outcomes: Outcomes, decisions: Decisions) -> Counts:
    layout, task = decisions.layout, decisions.layout.task
    cubes = outcomes["cells" if task.kind == "multiclass" else "by_class"]
    cells = pl.concat((labelled(cubes[subject], subject) for subject in decisions.plan.alone), how="diagonal")
    cell = 2 * pl.col("truth") + pl.col("flagged")
    sums = {
        name + suffix: pl.col(column).filter(cell == position).sum()
        for suffix, column in _SUMS.items()
        for position, name in enumerate(CELLS)
    }
    in_use = [(*column, decisions.thresholds.get(column)) for column in layout.score_columns()]
    counts = pl.DataFrame(in_use, {"model": pl.UInt32, "class": pl.UInt32, "threshold": pl.Float64}, orient="row")
    counts = counts.join(pl.select(group=pl.int_range(layout.groups, dtype=pl.UInt32)), how="cross")
    counts = counts.join(aggregate(cells, BY_CLASS, **sums), BY_CLASS, "left").sort(BY_CLASS)
    counts = counts.with_columns(pl.col(list(sums)).fill_null(0), *decisions.plan.setting_columns)
    return Counts(_with_true_negatives(counts) if task.kind == "multiclass" else counts)


def _with_true_negatives(counts: pl.DataFrame) -> pl.DataFrame:
    """They are the group's rows that are in no other cell. No rows means no weight, whatever the rounding left."""

    def rest(suffix: str) -> pl.Expr:
        tp, fp, fn = (pl.col(cell + suffix) for cell in ("tp", "fp", "fn"))
        return (tp + fn).sum().over("model", "group") - (fp + fn + tp)

    return counts.with_columns(**{f"tn{suffix}": rest(suffix) * (rest("_rows") > 0) for suffix in _SUMS})


def by_cell(counts: pl.DataFrame, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """The derivatives of formulas over counts: four rows for each of theirs, in the order of CELLS."""
    needed = {name for formula in formulas.values() for name in formula.meta.root_names()}
    return differentiate(counts.select(*needed.union(CELLS)), formulas, {cell: pl.col(cell) for cell in CELLS})


def class_sizes(counts: Counts) -> pl.DataFrame:
    """What the labels alone say of each group and class. Effective rows count for less when their weights differ."""
    sizes = {"squared_weight": pl.sum_horizontal(f"{cell}_squared" for cell in CELLS)}
    for side, cells in {"positives": ("tp", "fn"), "negatives": ("fp", "tn")}.items():
        weight, squared, rows = (pl.sum_horizontal(cell + suffix for cell in cells) for suffix in _SUMS)
        sizes |= {side: weight, f"rows_of_{side}": rows, f"effective_{side}": (weight**2 / squared).fill_nan(0)}
    return counts.filter(model=0).select("group", "class", **sizes)
