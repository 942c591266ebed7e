"""From rows and their decisions to counts and estimates: the steps that every evaluation shares."""

import polars as pl

from evalreport.compute.contingency import Counts, contingency_tables
from evalreport.compute.count_metrics import count_metrics
from evalreport.compute.curve_metrics import curve_metrics
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined, noted, with_design_effects
from evalreport.compute.losses import loss_metrics
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.row_metrics import row_metrics
from evalreport.compute.rows import Rows
from evalreport.compute.tables import Tables
from evalreport.compute.uncertainty.cells import cluster_moments


def counts_of(rows: Rows, decisions: Decisions, outcomes: Outcomes) -> Counts:
    counts = contingency_tables(outcomes, decisions)
    if rows.layout.clusters:
        return Counts(counts.hstack(pl.concat(cluster_moments(rows, decisions, decisions.plan.alone).values())))
    return counts


def estimate(
    rows: Rows, decisions: Decisions, outcomes: Outcomes, counts: Counts, tables: Tables, known: Estimates
) -> tuple[Estimates, list[pl.DataFrame]]:
    """`known` are the models' own estimates, where the plan is only for a pair."""
    sizes, rough = tables.class_sizes.filter(pl.col("group") < rows.layout.groups), tables.support.rough
    of_curves, points = curve_metrics(rows, decisions.plan, sizes)
    of_counts = count_metrics(rows, decisions, counts, rough.head(rows.layout.groups))
    of_means = loss_metrics(outcomes, decisions.plan, sizes)
    of_rows = row_metrics(rows, decisions, of_means, combined(known, of_means), sizes)
    table = _without_unmet_thresholds(combined(of_curves, of_counts, of_rows), decisions)
    return with_design_effects(table) if rows.layout.clusters else table, points


def _without_unmet_thresholds(table: Estimates, decisions: Decisions) -> Estimates:
    """Where no threshold meets the rule, nothing was flagged, but the counts are not those of a decision."""
    unmet = [column for column, threshold in decisions.thresholds.items() if threshold is None]
    decided = [metric.name for metric in decisions.plan.per_class if metric.at_threshold and not metric.of_labels_alone]
    for model in {column.model for column in unmet}:
        own, class_ = (pl.col("model") == model) & pl.col("metric").is_in(decided), pl.col("class")
        lacking = own & class_.is_in([column.class_ for column in unmet if column.model == model])
        table = noted(table, lacking, "Undefined because no threshold meets the rule.", undefined=True)
        table = noted(table, own & class_.is_null(), "A class for which no threshold meets the rule flags nothing.")
    return table
