"""What the mistakes at a threshold cost, whether each kind has one cost or each row its own."""

import polars as pl

from evalreport.compute.contingency import by_cell
from evalreport.compute.plan import Plan, formulas
from evalreport.config.decisions import Costs
from evalreport.metrics.costs import COST, FN_COST, FP_COST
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


def largest_mistakes(counts: pl.DataFrame, plan: Plan, costs: Costs | None) -> dict[str, float]:
    """About the most that one row adds to a metric that is a mean over rows, by metric, where that is not 1."""
    whole, found = counts.filter(model=0, group=0), {}
    if costs:
        found[COST.name] = typical_costs(whole, costs).select(pl.max_horizontal(pl.all()).max()).item()
    if own := {
        name: formula.value for name, formula in formulas(plan.per_class, OfCounts).items() if formula.may_be_a_total
    }:
        # From the best cell to the worst, where all four are equally full.
        weight = whole.select(ALL.first()).item()
        derivatives = by_cell(pl.DataFrame(dict.fromkeys(CELLS, weight / len(CELLS))), own)
        found |= derivatives.select(((pl.all().max() - pl.all().min()) * weight).replace(0, 1)).row(0, named=True)
    return found
