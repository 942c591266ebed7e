"""What the mistakes at a threshold cost, whether each kind has one cost or each row its own."""

from collections.abc import Sequence

import polars as pl

from evalreport.compute.contingency import SIDES, by_cell, squared_weight
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.totals import added, aggregate
from evalreport.config.decisions import Costs
from evalreport.metrics.costs import FN_COST, FP_COST
from evalreport.metrics.counts import ALL, FN, FP, TN, TP
from evalreport.metrics.formulas import CELLS, OfCounts
from evalreport.predictions import cost_column

_TP_STAKE, _FP_STAKE, _FN_STAKE = (pl.col(f"{cell}_stake") for cell in ("tp", "fp", "fn"))


def total_cost(costs: Costs) -> pl.Expr:
    """Over a table of the four counts. With a cost column, it has each cell's stake too."""
    if costs.columns:
        return _FP_STAKE + _FN_STAKE
    return FP * costs.numbers["false_positive"] + FN * costs.numbers["false_negative"]


def idle_cost(costs: Costs) -> pl.Expr:
    """Likewise, that of flagging nothing."""
    return _TP_STAKE + _FN_STAKE if costs.columns else (TP + FN) * costs.numbers["false_negative"]


def with_prices(counts: pl.DataFrame, costs: Costs | None) -> pl.DataFrame:
    """Adds the total `cost` and `recall_by_value` where the config gives them, and drops the stakes."""
    if costs:
        counts = counts.with_columns(cost=total_cost(costs))
    if costs and "false_negative" in costs.columns:
        counts = counts.with_columns(recall_by_value=_TP_STAKE / (_TP_STAKE + _FN_STAKE))
    return counts.drop("^.*_stake$")


def typical_costs(counts: pl.DataFrame, costs: Costs) -> pl.DataFrame:
    """Of each kind of mistake, as the formulas' settings: for a column, its mean over the rows that could be one."""
    means = {
        "false_positive": (_FP_STAKE + pl.col("tn_stake")) / (FP + TN),
        "false_negative": (_TP_STAKE + _FN_STAKE) / (TP + FN),
    }
    typical = {
        mistake: means[mistake].fill_nan(0) if isinstance(cost, str) else pl.lit(cost)
        for mistake, cost in costs.by_mistake.items()
    }
    return counts.with_columns(cost.alias(cost_column(mistake)) for mistake, cost in typical.items()).select(
        FP_COST, FN_COST
    )


def dearer_mistakes(counts: pl.DataFrame, costs: Costs) -> pl.Series:
    """By group, about the most that one mistake costs, as if it had the group's typical weight.

    Among sampled negatives a positive is a light row, so missing it moves the cost by less than its price suggests.
    """

    def row_weight(cells: Sequence[str]) -> pl.Expr:
        return squared_weight(cells) / added(cells)

    table = counts.filter(model=0)
    table = table.with_columns(typical_costs(table.filter(group=0), costs)[table["class"]])
    weighed = [
        cost * (row_weight(SIDES[side]) / row_weight(CELLS)).fill_nan(1)
        for side, cost in {"negatives": FP_COST, "positives": FN_COST}.items()
    ]
    return aggregate(table, ["group"], mistake=pl.max_horizontal(weighed).max())["mistake"]


def largest_mistakes(counts: pl.DataFrame, plan: Plan) -> dict[str, float]:
    """For each of the user's formulas, about the most that one row adds to it, as if it were a mean over rows."""
    own = {name: one.value for name, one in formulas(plan.per_class, OfCounts).items() if one.may_be_a_total}
    if not own:
        return {}
    # From the best cell to the worst, where all four are equally full.
    weight = counts.select(ALL.first()).item()
    derivatives = by_cell(pl.DataFrame(dict.fromkeys(CELLS, weight / len(CELLS))), own)
    return derivatives.select(((pl.all().max() - pl.all().min()) * weight).replace(0, 1)).row(0, named=True)
