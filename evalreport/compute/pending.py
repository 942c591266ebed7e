"""The metrics that need no label, on the labelled and the pending rows together."""

from collections.abc import Mapping

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import combined
from evalreport.compute.estimating import counts_of, estimate
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.outcomes import count_outcomes
from evalreport.compute.plan import Plan
from evalreport.compute.rows import Rows
from evalreport.compute.tables import Parts, Tables
from evalreport.config import Config
from evalreport.predictions import Dataset
from evalreport.results import conform


def _groups_without_labels(dataset: Dataset) -> list[int]:
    """By their numbers among everyone's groups."""
    is_labelled = [dataset.rows > 0]
    for labelled, everyone in zip(dataset.segmentations, dataset.everyone.segmentations, strict=True):
        held = set(labelled.groups)
        is_labelled += [group in held for group in everyone.groups]
    return [number for number, labelled in enumerate(is_labelled) if not labelled]


def without_labels(
    config: Config, plan: Plan, dataset: Dataset, everyone: Rows, thresholds: Mapping[ScoreColumn, float | None]
) -> Parts:
    """A group that has no label at all also gets the other metrics, each with the reason why it has no value."""
    decisions = Decisions(everyone.layout, plan.with_metrics(plan.needing_no_label), thresholds)
    outcomes = count_outcomes(everyone, decisions, {})
    counts = counts_of(everyone, decisions, outcomes)
    tables = Tables(plan, config, everyone.layout, dataset.everyone.segmentations, counts)
    estimates, _ = estimate(everyone, decisions, outcomes, counts, tables, combined())
    return {
        "groups": [tables.groups],
        "metrics": tables.metrics(combined(estimates, tables.awaiting_labels(_groups_without_labels(dataset)))),
        "comparisons": tables.comparisons(estimates),
    }


def with_pending_rows(
    labelled: Mapping[str, pl.DataFrame], everyone: Mapping[str, pl.DataFrame], plan: Plan
) -> dict[str, pl.DataFrame]:
    """The results' tables, from those of the labelled rows and those that `without_labels` gave."""
    groups, metrics, comparisons = (labelled.get(name, conform(name)) for name in ("groups", "metrics", "comparisons"))
    needs_no_label = pl.col("metric").is_in(plan.needing_no_label)
    is_labelled = pl.col("segment").is_in(groups["segment"].implode())
    of_everyone = everyone["metrics"].filter(needs_no_label | ~is_labelled)
    of_everyone = of_everyone.with_columns(rows=pl.when(needs_no_label).then("rows").otherwise(0))
    return {
        **labelled,
        "groups": conform("groups", _groups(groups, everyone["groups"], plan)),
        "metrics": conform("metrics", metrics.remove(needs_no_label), of_everyone),
        "comparisons": conform("comparisons", comparisons.remove(needs_no_label), everyone["comparisons"]),
    }


def _groups(labelled: pl.DataFrame, everyone: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    of_everyone = ["dataset", "column", "group", "ordered", "compare_to", "effective_size"]
    table = everyone.select("segment", *of_everyone, all_rows="rows", all_weight="weight")
    table = table.join(labelled.drop(of_everyone), "segment", "left", maintain_order="left")
    sizes = ["rows", "weight", "rarest_class_rows", "rarest_class_effective"]
    if plan.task.kind == "binary":
        sizes.append("positives")
    table = table.with_columns(pl.col(sizes).fill_null(0), pl.col("small", "rough").fill_null(True))
    pending_rows = pl.col("all_rows") - pl.col("rows")
    pending_weight = pl.when(pending_rows > 0).then(pl.col("all_weight") - pl.col("weight")).otherwise(0)
    return table.with_columns(pending_rows=pending_rows, pending_weight=pending_weight).drop("all_rows", "all_weight")
