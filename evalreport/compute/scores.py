"""What the whole dataset's sweep says before any row is counted: thresholds, and a binary model's gains and ties."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from evalreport.compute import thresholds
from evalreport.compute.plan import Plan
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.table import ScoreColumn, Sweep, sweep_of
from evalreport.config import Config
from evalreport.metrics import sweep
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, FP, POSITIVES, TIED, TP

GAIN_SHARES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(tenths / 10 for tenths in range(1, 11))]
DISTRIBUTION_BINS = 40
_EVERYONE = ALL_POSITIVES + ALL_NEGATIVES


@dataclass(frozen=True)
class Scores:
    """Of a binary model."""

    gains: pl.DataFrame
    ties: pl.DataFrame
    distribution_edges: list[float]


def survey_scores(
    rows: Rows, plan: Plan, config: Config, dataset: str, tuned: thresholds.Choices | None
) -> tuple[thresholds.Choices, dict[int, Scores]]:
    """`tuned` are the thresholds that were chosen on another dataset."""
    task, binary = plan.task, plan.task.kind == "binary"

    def survey(column: ScoreColumn) -> tuple[list[thresholds.Choice], Scores | None]:
        table = sweep_of(rows.sweep(column, 0).table, plan.setting_columns)
        model = task.models[column.model]
        own = config.threshold_of(model.name, task.targets[column.class_ or 0])
        rules = [own, *thresholds.other_rules(config, own)] if binary else [own]
        choices = tuned[column] if tuned else thresholds.choose(table, rules, dataset)
        if not binary:
            return choices, None
        return choices, Scores(
            _gains(table), _ties(table), _distribution_edges(table, model.score_type == "probability")
        )

    if tuned and not binary:
        return tuned, {}
    columns = [
        ScoreColumn(position, class_)
        for position, model in enumerate(task.models)
        for class_ in rows.layout.classes
        if thresholds.uses_threshold(task, position) or (binary and model.has_scores)
    ]
    found = dict(zip(columns, rows.in_parallel(survey, columns), strict=True))
    choices = {column: own for column, (own, _) in found.items()}
    return choices, {column.model: scores for column, (_, scores) in found.items() if scores}


def _gains(table: Sweep) -> pl.DataFrame:
    """A share that ends among tied scores takes their positives in proportion."""
    share = pl.Series("share", GAIN_SHARES)
    corners = table.select((TP + FP).search_sorted(share * _EVERYONE.first(), "left").clip(0, table.height - 1))
    flagged = pl.col("share") * _EVERYONE
    reached = ((flagged - sweep.TP_BEFORE - sweep.FP_BEFORE) / (POSITIVES + TIED)).clip(0, 1)
    caught = sweep.TP_BEFORE + reached * POSITIVES
    recall = caught / ALL_POSITIVES
    gains = table[corners.to_series()].with_columns(share)
    return gains.select(
        "share", flagged=flagged, positives=caught, recall=recall, precision=caught / flagged, lift=recall / share
    )


def _ties(table: Sweep) -> pl.DataFrame:
    """The shares of the positives on their commonest score and on the top score, if several rows have that score."""
    several_rows = (TIED > 0) | (POSITIVES**2 > sweep.POSITIVES_SQUARED * sweep.SEVERAL)
    tied = pl.when(several_rows & ~sweep.COARSE).then(POSITIVES).otherwise(0)
    return table.select(share=tied.max() / ALL_POSITIVES.first(), top_share=tied.first() / ALL_POSITIVES.first())


def _distribution_edges(table: Sweep, probability: bool) -> list[float]:
    """Evenly spaced, in log-odds for probabilities that crowd one end. The outer bins take in any outliers."""
    flagged, score = (TP + FP) / _EVERYONE, sweep.SCORE
    past_outliers = pl.min_horizontal(
        sweep.RECALL.fill_nan(1).search_sorted(0.005, "left"), flagged.search_sorted(0.005, "left")
    )
    lowest, median, high, highest = table.select(
        lowest=score.last(),
        median=score.gather(flagged.search_sorted(0.5, "left")),
        high=score.gather(past_outliers),
        highest=score.first(),
    ).row(0)
    inner = np.linspace(lowest, high, DISTRIBUTION_BINS + 1)
    if probability and not 0.1 < median < 0.9:
        ends = np.clip([lowest, high], 1e-4, 1 - 1e-4)
        inner = 1 / (1 + np.exp(-np.linspace(*np.log(ends / (1 - ends)), DISTRIBUTION_BINS + 1)))
    return sorted({lowest, *np.clip(inner[1:-1], lowest, highest).tolist(), highest})
