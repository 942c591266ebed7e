"""Contingency tables, rolled up from the outcomes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NewType

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import labelled
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.plan import formulas
from evalreport.compute.totals import added, aggregate, repeat_rows, sum_runs
from evalreport.compute.uncertainty.cells import moment
from evalreport.compute.uncertainty.influence import differentiate
from evalreport.metrics import Metric
from evalreport.metrics.formulas import CELLS, OfCounts

# Sorted by model, group and class, with none left out. Each of tp, fp, fn and tn is a sum of weights, and has
# CELL_squared and CELL_rows beside it. `threshold` is null where none decides. The metrics' settings follow.
# Priced rows add CELL_stake and CELL_stake_squared, and clusters the moments of `uncertainty/cells.py`.
Counts = NewType("Counts", pl.DataFrame)
BY_CLASS = ["model", "group", "class"]
SIDES = {"positives": ("tp", "fn"), "negatives": ("fp", "tn")}
_SUMS = {"": "weight", "_squared": "squared_weight", "_rows": "rows"}
_STAKES = {"_stake": "stake", "_stake_squared": "stake_squared"}


def contingency_tables(outcomes: Outcomes, decisions: Decisions) -> Counts:
    layout, task = decisions.layout, decisions.layout.task
    lacks_true_negatives = task.kind == "multiclass" and not layout.priced
    cubes = outcomes["cells" if lacks_true_negatives else "by_class"]
    cells = pl.concat((labelled(cubes[subject], subject) for subject in decisions.plan.alone), how="diagonal")
    cell = 2 * pl.col("truth") + pl.col("flagged")
    sums = {
        name + suffix: pl.col(column).filter(cell == position).sum()
        for suffix, column in (_SUMS | (_STAKES if layout.priced else {})).items()
        for position, name in enumerate(CELLS)
    }
    in_use = [(*column, decisions.thresholds.get(column)) for column in layout.score_columns()]
    counts = pl.DataFrame(in_use, {"model": pl.UInt32, "class": pl.UInt32, "threshold": pl.Float64}, orient="row")
    counts = counts.join(pl.select(group=pl.int_range(layout.groups, dtype=pl.UInt32)), how="cross")
    counts = counts.join(aggregate(cells, BY_CLASS, **sums), BY_CLASS, "left").sort(BY_CLASS)
    counts = counts.with_columns(pl.col(list(sums)).fill_null(0), *decisions.plan.setting_columns)
    return Counts(_with_true_negatives(counts) if lacks_true_negatives else counts)


def _with_true_negatives(counts: pl.DataFrame) -> pl.DataFrame:
    """They are the group's rows that are in no other cell. No rows means no weight, whatever the rounding left."""

    def rest(suffix: str) -> pl.Expr:
        tp, fp, fn = (pl.col(cell + suffix) for cell in ("tp", "fp", "fn"))
        return (tp + fn).sum().over("model", "group") - (fp + fn + tp)

    return counts.with_columns(**{f"tn{suffix}": rest(suffix) * (rest("_rows") > 0) for suffix in _SUMS})


def by_cell(counts: pl.DataFrame, values: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """The derivatives of formulas over counts: four rows for each of theirs, in the order of CELLS."""
    needed = {name for value in values.values() for name in value.meta.root_names()}
    return differentiate(counts.select(*needed.union(CELLS)), values, {cell: pl.col(cell) for cell in CELLS})


def cell_shares(counts: pl.DataFrame) -> pl.Series:
    """Each cell's share of its table, in the order of `by_cell`."""
    return counts.select(pl.concat_arr(pl.col(CELLS) / added(CELLS)).explode()).to_series()


def metric_derivatives(counts: pl.DataFrame, metrics: Iterable[Metric]) -> pl.DataFrame:
    """`by_cell`, for a fixed number of rows: one more in a cell is one fewer elsewhere, which only a total feels."""
    of_counts = formulas(metrics, OfCounts)
    derivatives = by_cell(counts, {name: formula.value for name, formula in of_counts.items()})
    if totals := [name for name, formula in of_counts.items() if formula.may_be_a_total]:
        of_any_row = sum_runs(derivatives[totals] * cell_shares(counts), len(CELLS))
        return derivatives.with_columns(derivatives[totals] - repeat_rows(of_any_row, derivatives.height))
    return derivatives


def squared_weight(cells: Sequence[str], of_clusters: bool = False) -> pl.Expr:
    """The sum, over rows or over clusters, of the square of the weight that each has in these cells."""
    if of_clusters:
        positions = [CELLS.index(cell) for cell in cells]
        return added(moment(first, second) for first in positions for second in positions)
    return added(f"{cell}_squared" for cell in cells)


def effective_count(cells: Sequence[str], of_clusters: bool = False) -> pl.Expr:
    """Kish's: rows, or clusters, count for less when their weights differ."""
    return added(cells) ** 2 / squared_weight(cells, of_clusters)


def class_sizes(counts: Counts, of_clusters: bool = False) -> pl.DataFrame:
    """What the labels alone say of each group and class. The effective counts are of rows, or of clusters."""
    sizes = {"squared_weight": squared_weight(CELLS, of_clusters)}
    for side, cells in SIDES.items():
        sizes[side] = added(cells)
        sizes[f"rows_of_{side}"] = added(f"{cell}_rows" for cell in cells)
        sizes[f"effective_{side}"] = effective_count(cells, of_clusters).fill_nan(0)
    return counts.filter(model=0).select("group", "class", **sizes)
