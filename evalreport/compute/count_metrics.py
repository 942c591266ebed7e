"""Contingency tables in; the estimates of every metric over them out."""

import polars as pl

from evalreport.compute.contingency import BY_CLASS, Counts, by_cell, class_sizes
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined, estimates, place, undefined_where
from evalreport.compute.plan import Plan, formulas
from evalreport.compute.pooling import PRESENT, pooled_metrics
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty import patterns
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import CELLS, OfClasses, OfCounts


def count_metrics(rows: Rows, decisions: Decisions, counts: Counts) -> Estimates:
    plan, layout = decisions.plan, rows.layout
    varying = formulas((metric for metric in plan.per_class if metric.is_measure), OfCounts)
    if not varying and not formulas(plan.whole_task, OfClasses):
        return combined()
    derivatives = by_cell(counts, {name: own.value for name, own in varying.items()}) if varying else pl.DataFrame()
    pooled = list(pooled_metrics(counts, plan, lambda: derivatives))
    influence = {own.average: patterns.PooledInfluence.of(layout, own.derivatives()) for own in pooled}
    sums = patterns.sum_patterns(rows, decisions, [*plan.alone, *plan.pairs] if pooled else plan.pairs, influence)

    tables = [_of_each_class(counts, plan, derivatives)] if plan.alone else []
    for own in pooled:
        average = pl.lit(own.average, pl.Categorical).alias("average")
        for subjects in filter(None, (plan.alone, plan.pairs)):
            table = pl.concat(sums[one, own.average].sort("group").with_columns(place(*one)) for one in subjects)
            fields = {"variance": table.select(own.values.columns)}
            if subjects is plan.alone:
                fields["value"] = own.values
            tables.append(estimates(table.with_columns(average), **fields))
    for pair in plan.pairs if varying else ():
        table = patterns.paired_variances(layout, derivatives, pair, sums[pair, "joint"], class_sizes(counts))
        tables.append(estimates(table.with_columns(place(*pair)[:2]), variance=table.select(*varying)))
    return _without_unmet_thresholds(_with_zero_notes(combined(*tables), counts, plan), decisions)


def _of_each_class(counts: Counts, plan: Plan, derivatives: pl.DataFrame) -> Estimates:
    of_counts = formulas(plan.per_class, OfCounts)
    squared_weight = pl.concat_arr(f"{cell}_squared" for cell in CELLS).alias("squared_weight")
    cells = counts.select(squared_weight).with_row_index("place").explode("squared_weight").set_sorted("place")
    variances = aggregate(cells.hstack(derivatives), ["place"], variance(pl.col(derivatives.columns)))
    trials = {
        name: pl.sum_horizontal(own.trials) ** 2 / pl.sum_horizontal(f"{cell}_squared" for cell in own.trials)
        for name, own in of_counts.items()
        if own.trials
    }
    values = counts.select(**{name: own.value for name, own in of_counts.items()})
    return estimates(counts.select(BY_CLASS), value=values, variance=variances, trials=counts.select(**trials))


def _with_zero_notes(table: Estimates, counts: Counts, plan: Plan) -> Estimates:
    zeroed = formulas((metric for metric in plan.averaged if metric.zero_in_averages), OfCounts)
    if not zeroed:
        return table
    by = ["model", "group"]
    found = counts.group_by(by).agg((PRESENT & own.value.is_nan()).any().alias(name) for name, own in zeroed.items())
    found = found.unpivot(index=by, variable_name="metric").filter("value")
    text = pl.format("A class whose {} is undefined counts as 0.", "metric")
    notes = found.select(*by, pl.col("metric").cast(pl.Categorical), text=text)
    noted = table.join(notes, [*by, "metric"], "left", maintain_order="left")
    note = pl.when(pl.col("average").is_in(["macro", "weighted"])).then("text")
    return Estimates(noted.with_columns(note=note).drop("text"))


def _without_unmet_thresholds(table: Estimates, decisions: Decisions) -> Estimates:
    """Where no threshold meets the rule, nothing was flagged, but the counts are not those of a decision."""
    unmet = [column for column, threshold in decisions.thresholds.items() if threshold is None]
    of_labels = pl.col("metric").is_in([metric.name for metric in decisions.plan.per_class if metric.of_labels_alone])
    for model in {column.model for column in unmet}:
        own = pl.col("model") == model
        unmet_class = pl.col("class").is_in([column.class_ for column in unmet if column.model == model])
        table = undefined_where(table, own & unmet_class & ~of_labels, "Undefined because no threshold meets the rule.")
        text = pl.lit("A class for which no threshold meets the rule flags nothing.")
        table = Estimates(
            table.with_columns(note=pl.when(own & pl.col("class").is_null()).then(text).otherwise("note"))
        )
    return table
