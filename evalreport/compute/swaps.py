"""The swap set: which rows a binary model and the baseline both flag, which only one does, and which neither."""

from collections.abc import Mapping

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.plan import Subject
from evalreport.compute.totals import weighted_sum
from evalreport.results.rows import FlaggedBy


def swap_pairs(decisions: Decisions) -> list[Subject]:
    """A model whose rule no threshold meets has made no decision."""
    if decisions.plan.task.kind != "binary":
        return []
    unmet = {column for column, threshold in decisions.thresholds.items() if threshold is None}
    return [pair for pair in decisions.plan.pairs if unmet.isdisjoint(ScoreColumn(model, 0) for model in pair.models)]


def count_swaps(decisions: Decisions, pair: Subject, frame: pl.DataFrame) -> pl.DataFrame:
    layout, (ours, theirs) = decisions.layout, (decisions.flagged(model, 0) for model in pair.models)
    sets: dict[FlaggedBy, pl.Expr] = {
        "both": ours & theirs,
        "model": ours & ~theirs,
        "baseline": ~ours & theirs,
        "neither": ~ours & ~theirs,
    }
    truth = layout.truth(0)
    tables = (
        frame.lazy().select(
            flagged_by=pl.lit(name),
            rows=weighted_sum(held, layout.row_count).cast(pl.Float64),
            positives=weighted_sum(held & truth, layout.weight).cast(pl.Float64),
            negatives=weighted_sum(held & ~truth, layout.weight).cast(pl.Float64),
        )
        for name, held in sets.items()
    )
    return pl.concat(tables).collect(engine="in-memory")


def swap_tables(decisions: Decisions, sums: Mapping[Subject, pl.DataFrame]) -> list[pl.DataFrame]:
    names = [pl.lit(model.name) for model in decisions.plan.task.models]
    return [table.with_columns(model=names[pair.model], baseline=names[pair.models[1]]) for pair, table in sums.items()]
