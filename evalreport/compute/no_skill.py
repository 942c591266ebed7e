"""What a model would score that knows only how common the classes are."""

from statistics import fmean

import polars as pl

from evalreport.compute.plan import Plan, count_values, with_users_names
from evalreport.compute.pooling import pooled_metrics
from evalreport.compute.prices import typical_costs
from evalreport.compute.totals import sum_runs
from evalreport.config.decisions import Costs
from evalreport.metrics import count_formula
from evalreport.metrics.costs import COST
from evalreport.metrics.counts import ALL, FN, TP
from evalreport.metrics.formulas import CELLS


def no_skill(whole: pl.DataFrame, plan: Plan, costs: Costs | None) -> pl.DataFrame:
    """For metrics at a threshold, the best of three ways to answer without looking at the row.

    `whole` are any one model's counts on the whole dataset.
    """
    weight, binary = whole.select(ALL.first()).item(), plan.task.kind == "binary"
    shares = whole.select((TP + FN) / weight).to_series().to_list()
    counts = _guesses(shares, plan).with_columns(pl.col(CELLS) * weight)  # a user's formula may be a total
    metrics = [metric for metric in plan.per_class if metric.direction] if binary else plan.averaged
    tried = {average: pooled.values for average, pooled in pooled_metrics(counts, plan).items()}
    if binary:
        tried[None] = counts.select(**count_values(metrics))
    if costs and costs.columns:  # a guess does not see the amounts, so it pays their mean
        priced = counts.with_columns(pl.concat([typical_costs(whole, costs)] * 3)).select(cost=count_formula(COST.name))
        average = None if binary else "macro"
        tried[average] = tried[average].hstack(sum_runs(priced, len(shares)) / len(shares))
    found = []
    for metric in (*plan.whole_task, *metrics):
        for average, values in tried.items():
            if metric.name in values:
                defined = [value for value in values[metric.name] if value is not None and abs(value) < float("inf")]
                found.append((average, metric.name, (max if metric.sign > 0 else min)(defined, default=None)))
    for metric in metrics:
        if metric.no_skill and any(shares):
            by_class = [metric.no_skill(share, plan.settings) for share in shares if share]
            found.append((None if binary else "macro", metric.name, fmean(by_class)))
    of_task = {metric.name: metric.no_skill_of_task for metric in plan.whole_task}
    found += [(None, name, value(shares, plan.settings)) for name, value in of_task.items() if value]
    table = pl.DataFrame(found, {"average": pl.String, "metric": pl.String, "value": pl.Float64}, orient="row")
    return with_users_names(table, plan)


def _guesses(shares: list[float], plan: Plan) -> pl.DataFrame:
    """The contingency tables of three models, each of which flags every class at some fixed rate."""
    classes, commonest = len(shares), shares.index(max(shares))
    rates = [0.0] * classes + shares + [1.0] * classes
    if plan.task.kind == "multiclass":
        rates = [float(class_ == commonest) for class_ in range(classes)] + shares + [1 / classes] * classes
    share, rate = pl.Series(shares * 3), pl.Series(rates)
    cells = {"tp": share * rate, "fp": (1 - share) * rate, "fn": share * (1 - rate), "tn": (1 - share) * (1 - rate)}
    return pl.DataFrame(cells).with_columns(plan.setting_columns)
