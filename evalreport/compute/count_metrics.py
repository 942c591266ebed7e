"""Contingency tables in; the estimates of every metric over them out."""

import polars as pl

from evalreport.compute.contingency import BY_CLASS, Counts, by_cell, class_sizes
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined, estimates, labelled, noted
from evalreport.compute.plan import Plan, count_values, formulas
from evalreport.compute.pooling import PRESENT, pooled_metrics
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty import patterns
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import CELLS, OfCounts

_BY_GROUP = ["model", "group"]


def count_metrics(rows: Rows, decisions: Decisions, counts: Counts) -> Estimates:
    plan, layout = decisions.plan, rows.layout
    varying = count_values(metric for metric in plan.per_class if metric.is_measure)
    derivatives = by_cell(counts, varying) if varying else pl.DataFrame()
    pooled = pooled_metrics(counts, plan)
    influences = {average: patterns.pooled(layout, own.derivatives(derivatives)) for average, own in pooled.items()}
    subjects = [*plan.alone, *plan.pairs] if pooled else plan.pairs if varying else []
    sums = patterns.sum_patterns(rows, decisions, subjects, influences)

    tables = [_of_each_class(counts, plan, derivatives)] if plan.alone else []
    for average, own in pooled.items():
        table = pl.concat(labelled(sums[subject, average].sort("group"), subject) for subject in subjects)
        places = table.select(*_BY_GROUP, "baseline", average=pl.lit(average, pl.Categorical))
        values = own.values[places["model"] * layout.groups + places["group"]]
        tables.append(estimates(places, value=values, variance=table))
    for pair in plan.pairs if varying else ():
        table = patterns.paired_variances(layout, derivatives, pair, sums[pair, "joint"], class_sizes(counts))
        tables.append(estimates(labelled(table["group", "class"], pair), variance=table[list(varying)]))
    return _without_unmet_thresholds(_with_zero_notes(combined(*tables), counts, plan), decisions)


def _of_each_class(counts: Counts, plan: Plan, derivatives: pl.DataFrame) -> Estimates:
    squared_weight = pl.concat_arr(f"{cell}_squared" for cell in CELLS).alias("squared_weight")
    cells = counts.select(squared_weight).with_row_index("place").explode("squared_weight").set_sorted("place")
    variances = aggregate(cells.hstack(derivatives), ["place"], variance(pl.col(derivatives.columns)))
    trials = {
        name: pl.sum_horizontal(own.trials) ** 2 / pl.sum_horizontal(f"{cell}_squared" for cell in own.trials)
        for name, own in formulas(plan.per_class, OfCounts).items()
        if own.trials
    }
    values = counts.select(**count_values(plan.per_class))
    return estimates(counts[BY_CLASS], value=values, variance=variances, trials=counts.select(**trials))


def _with_zero_notes(table: Estimates, counts: Counts, plan: Plan) -> Estimates:
    for name, value in count_values(metric for metric in plan.averaged if metric.zero_in_averages).items():
        zeroed = pl.struct(_BY_GROUP).is_in(counts.filter(PRESENT, value.is_nan())[_BY_GROUP].to_struct().implode())
        where = (pl.col("metric") == name) & pl.col("average").is_in(["macro", "weighted"]) & zeroed
        table = noted(table, where, f"A class whose {name} is undefined counts as 0.")
    return table


def _without_unmet_thresholds(table: Estimates, decisions: Decisions) -> Estimates:
    """Where no threshold meets the rule, nothing was flagged, but the counts are not those of a decision."""
    unmet = [column for column, threshold in decisions.thresholds.items() if threshold is None]
    of_labels = pl.col("metric").is_in([metric.name for metric in decisions.plan.per_class if metric.of_labels_alone])
    for model in {column.model for column in unmet}:
        own, class_ = pl.col("model") == model, pl.col("class")
        lacking = own & class_.is_in([column.class_ for column in unmet if column.model == model]) & ~of_labels
        table = noted(table, lacking, "Undefined because no threshold meets the rule.", undefined=True)
        table = noted(table, own & class_.is_null(), "A class for which no threshold meets the rule flags nothing.")
    return table
