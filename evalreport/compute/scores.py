"""What the whole dataset's sweep says before any row is counted: thresholds, and a binary model's gains and ties."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import filterfalse

import numpy as np
import polars as pl

from evalreport.compute import thresholds
from evalreport.compute.choosing import Chooser, flagged_weights
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.table import Sweep, sweep_of
from evalreport.metrics import sweep
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, FP, POSITIVES, TIED, TP
from evalreport.predictions import Model

GAIN_SHARES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(tenths / 10 for tenths in range(1, 11))]
DISTRIBUTION_BINS = 40
_EVERYONE = ALL_POSITIVES + ALL_NEGATIVES


@dataclass(frozen=True)
class Scores:
    """Of a binary model."""

    gains: pl.DataFrame
    ties: pl.DataFrame
    bin_edges: list[float]  # of the distribution of the scores
    edges: list[float]  # those, and every rule's threshold


_Surveyed = tuple[Sequence[thresholds.Choice], Scores | None]


def survey_scores(rows: Rows | None, chooser: Chooser) -> tuple[thresholds.Choices, dict[int, Scores]]:
    """`rows` are the labelled ones, if there are any."""
    plan, task = chooser.plan, chooser.plan.task
    binary = task.kind == "binary"

    def survey(chooser: Chooser, column: ScoreColumn) -> _Surveyed:
        table = sweep_of(rows.sweep(column, 0).table, plan.setting_columns) if rows else None
        choices = chooser.choose(column, table)
        if not binary or table is None:
            return choices, None
        bin_edges = _distribution_edges(table, task.models[column.model])
        chosen = [choice.threshold for choice in choices if choice.threshold is not None]
        return choices, Scores(_gains(table), _ties(table), bin_edges, bin_edges + chosen)

    def survey_all(chooser: Chooser, columns: Sequence[ScoreColumn]) -> dict[ScoreColumn, _Surveyed]:
        return dict(zip(columns, chooser.everyone.in_parallel(partial(survey, chooser), columns), strict=True))

    if chooser.tuned and not binary:
        return chooser.tuned, {}
    swept = [thresholds.uses_threshold(task, at) or (binary and own.has_scores) for at, own in enumerate(task.models)]
    columns = [column for column in chooser.everyone.layout.score_columns() if swept[column.model]]
    found = survey_all(chooser, list(filterfalse(chooser.waits_for_baseline, columns)))
    if matching := list(filter(chooser.waits_for_baseline, columns)):
        baseline = [model.name for model in task.models].index(str(chooser.config.baseline))
        flags = flagged_weights(chooser.everyone, plan, baseline, {column: own for column, (own, _) in found.items()})
        found |= survey_all(replace(chooser, baseline_flags=flags), matching)
    choices = {column: found[column][0] for column in columns}
    return choices, {column.model: scores for column in columns if (scores := found[column][1])}


def _gains(table: Sweep) -> pl.DataFrame:
    """A share that ends among tied scores takes their positives in proportion."""
    share = pl.Series("share", GAIN_SHARES)
    corners = table.select((TP + FP).search_sorted(share * _EVERYONE.first(), "left").clip(0, table.height - 1))
    flagged = _EVERYONE * share
    reached = ((flagged - sweep.TP_BEFORE - sweep.FP_BEFORE) / (POSITIVES + TIED)).clip(0, 1)
    caught = sweep.TP_BEFORE + reached * POSITIVES
    rates = {"recall": caught / ALL_POSITIVES, "precision": caught / flagged, "lift": caught / ALL_POSITIVES / share}
    return table[corners.to_series()].select(share, flagged=flagged, positives=caught, **rates)


def _ties(table: Sweep) -> pl.DataFrame:
    """The shares of the positives on their commonest score and on the top score, if several rows have that score."""
    several_rows = (TIED > 0) | (POSITIVES**2 > sweep.POSITIVES_SQUARED * sweep.SEVERAL)
    tied = pl.when(several_rows & ~sweep.COARSE).then(POSITIVES).otherwise(0)
    return table.select(share=tied.max() / ALL_POSITIVES.first(), top_share=tied.first() / ALL_POSITIVES.first())


def _distribution_edges(table: Sweep, model: Model) -> list[float]:
    """Evenly spaced, in log-odds for probabilities that crowd one end. The outer bins take in any outliers."""
    flagged = (TP + FP) / _EVERYONE
    outliers = pl.min_horizontal(rate.search_sorted(0.005, "left") for rate in (sweep.RECALL.fill_nan(1), flagged))
    middle = flagged.search_sorted(0.5, "left")
    high, median = table.select(high=sweep.SCORE.get(outliers), median=sweep.SCORE.get(middle)).row(0)
    lowest, highest = table["score"][-1], table["score"][0]
    inner = 2 * np.linspace(lowest / 2, high / 2, DISTRIBUTION_BINS + 1)  # halved, so that their span is finite
    if model.score_type == "probability" and not 0.1 < abs(median) < 0.9:
        ends = np.clip(np.abs([lowest, high]), 1e-4, 1 - 1e-4)
        first, last = np.log(ends / (1 - ends))
        inner = model.sign / (1 + np.exp(-np.linspace(first, last, DISTRIBUTION_BINS + 1)))
    return sorted({lowest, *np.clip(inner[1:-1], lowest, highest).tolist(), highest})
