"""Contingency tables in; the estimates of every metric over them out."""

from itertools import product

import polars as pl

from evalreport.compute.contingency import BY_CLASS, Counts, class_sizes, effective_count, metric_derivatives
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined, estimates, labelled, noted, with_variances
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Plan, Subject, count_values, formulas
from evalreport.compute.pooling import PRESENT, Pooled, pooled_metrics
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty import patterns
from evalreport.compute.uncertainty.cells import cluster_moments, cluster_variances
from evalreport.compute.uncertainty.sampling import count_shifts
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import CELLS, OfCounts

_BY_GROUP = ["model", "group"]


def count_metrics(rows: Rows, decisions: Decisions, counts: Counts, rough: pl.Series) -> Estimates:
    """`rough` says of each group whether it has few effective rows, or clusters, of some class."""
    plan, layout = decisions.plan, rows.layout
    derivatives, pooled = _derivatives(counts, plan), pooled_metrics(counts, plan)
    influences = _pooled_influences(layout, plan, counts, rough, pooled, derivatives)
    if derivatives.width and not layout.clusters:  # each class's own paired variances come from the same pass
        influences = {pair: {} for pair in plan.pairs} | influences
    sums = patterns.sum_patterns(rows, decisions, influences)

    tables = [_of_each_class(counts, layout, plan, derivatives)] if plan.alone and count_values(plan.per_class) else []
    for average, own in pooled.items():
        table = pl.concat(labelled(sums[subject, average].sort("group"), subject) for subject in influences)
        places = table.select(*_BY_GROUP, "baseline", average=pl.lit(average, pl.Categorical))
        values = own.values[layout.place(places["model"], places["group"], None)]
        tables.append(estimates(places, value=values, variance=table))
    for pair in plan.pairs if derivatives.width and not layout.clusters else ():
        table = patterns.paired_variances(layout, derivatives, pair, sums[pair, "joint"], class_sizes(counts))
        tables.append(estimates(labelled(table["group", "class"], pair), variance=table[derivatives.columns]))
    table = combined(*tables)
    if layout.clusters:
        of_each_class = _clustered_classes(rows, decisions, counts, derivatives)
        found = combined(of_each_class, patterns.sum_clusters(rows, decisions, influences))
        table = with_variances(table, found, layout.clusters)
    return _with_zero_notes(table, counts, plan)


def _derivatives(counts: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    measures = [metric for metric in plan.per_class if metric.is_measure]
    return metric_derivatives(counts, measures) if count_values(measures) else pl.DataFrame()


def _pooled_influences(
    layout: Layout, plan: Plan, counts: Counts, rough: pl.Series, pooled: dict[str | None, Pooled], own: pl.DataFrame
) -> dict[Subject, dict[str | None, patterns.PooledInfluence]]:
    """In a rough group, a pair's are taken at the two models' mean counts, as if neither were better.

    A model that gets all three rows of a rare class right, or all wrong, otherwise shows no noise in that class.
    """
    if not pooled:
        return {}
    models = range(len(layout.task.models))
    usual = {average: patterns.pooled(layout, table.derivatives(own), models) for average, table in pooled.items()}
    influences = dict.fromkeys([*plan.alone, *plan.pairs], usual)
    for pair in plan.pairs if rough.any() else ():
        actual = pl.concat(counts.filter(model=model) for model in pair.models)
        other = pl.col(CELLS).gather((pl.int_range(pl.len()) + pl.len() // 2) % pl.len())
        at_the_mean = pl.when(rough.gather(actual["group"])).then((pl.col(CELLS) + other) / 2).otherwise(pl.col(CELLS))
        means = actual.with_columns(at_the_mean)
        derivatives = _derivatives(means, plan)
        influences[pair] = {
            average: patterns.centred(layout, table.derivatives(derivatives), pair.models, actual)
            for average, table in pooled_metrics(means, plan).items()
        }
    return influences


def _of_each_class(counts: Counts, layout: Layout, plan: Plan, derivatives: pl.DataFrame) -> Estimates:
    squared_weight = pl.concat_arr(f"{cell}_squared" for cell in CELLS).alias("squared_weight")
    cells = counts.select(squared_weight).with_row_index("place").explode("squared_weight")
    denominators = {name: own.trials for name, own in formulas(plan.per_class, OfCounts).items() if own.trials}
    numbers = {
        "value": counts.select(**count_values(plan.per_class)),
        "variance": aggregate(cells.hstack(derivatives), ["place"], variance(pl.col(derivatives.columns))),
        "trials": counts.select(effective_count(own).alias(name) for name, own in denominators.items()),
    }
    if layout.clusters:
        numbers["clusters"] = counts.select(
            effective_count(own, True).alias(name) for name, own in denominators.items()
        )
    if layout.task.weight_type == "sampling":
        numbers["shift"] = count_shifts(counts, count_values(own for own in plan.per_class if own.lifted_by_sampling))
    return estimates(counts[BY_CLASS], **numbers)


def _clustered_classes(rows: Rows, decisions: Decisions, counts: Counts, derivatives: pl.DataFrame) -> Estimates:
    """The variances of each class's own metrics. The counts hold the moments of each model alone."""
    if not derivatives.width:
        return combined()
    plan, tables = decisions.plan, []
    by_cell = [derivatives.gather_every(len(CELLS), cell) for cell in range(len(CELLS))]
    if plan.alone:
        tables.append(estimates(counts[BY_CLASS], variance=cluster_variances(counts, by_cell)))
    for pair, moments in cluster_moments(rows, decisions, plan.pairs).items():
        ours, theirs = ([table.filter(counts["model"] == model) for table in by_cell] for model in pair.models)
        differences = [
            ours[2 * truth + our] - theirs[2 * truth + their] for truth, our, their in product((0, 1), repeat=3)
        ]
        places = labelled(counts.filter(model=pair.model)["group", "class"], pair)
        tables.append(estimates(places, variance=cluster_variances(moments, differences)))
    return combined(*tables)


def _with_zero_notes(table: Estimates, counts: Counts, plan: Plan) -> Estimates:
    for name, value in count_values(metric for metric in plan.averaged if metric.zero_in_averages).items():
        zeroed = pl.struct(_BY_GROUP).is_in(counts.filter(PRESENT, value.is_nan())[_BY_GROUP].to_struct().implode())
        where = (pl.col("metric") == name) & pl.col("average").is_in(["macro", "weighted"]) & zeroed
        table = noted(table, where, f"A class whose {name} is undefined counts as 0.")
    return table
