"""The metrics of a multiclass or multilabel task as a whole, and the averages over its classes."""

from dataclasses import replace
from typing import Literal

import polars as pl

from evalreport.metrics.across_thresholds import ACROSS_THRESHOLDS, entropy
from evalreport.metrics.at_threshold import AT_THRESHOLD, ONE_CLASS
from evalreport.metrics.record import (
    ALL,
    CELLS,
    FN,
    FP,
    TP,
    Metric,
    OfClasses,
    OfCounts,
    OfPairs,
    Outcome,
    RowMean,
    Setting,
)

AVERAGES: tuple[Literal["macro", "weighted", "micro"], ...] = ("macro", "weighted", "micro")
_BINARY = {metric.name: metric for metric in (*AT_THRESHOLD, *ACROSS_THRESHOLDS)}
_ACTUAL, _PREDICTED = TP + FN, TP + FP


def averaged(metric: Metric, average: str) -> OfClasses:
    assert isinstance(metric.formula, OfCounts)
    if average == "micro":
        return OfClasses({cell: pl.col(cell) for cell in CELLS}, metric.formula.value)
    value = metric.formula.value.fill_nan(0.0 if metric.zero_in_averages else None)
    counted = (_ACTUAL + FP > 0) & value.is_not_null()
    share = pl.when(counted).then(_ACTUAL if average == "weighted" else 1.0).otherwise(0.0)
    return OfClasses({"part": share * value.fill_null(0.0), "whole": share}, pl.col("part") / pl.col("whole"))


def _in_top_k(row: Outcome) -> pl.Expr:
    """A tie goes to the earlier class, as it does for the prediction."""
    position = pl.col("label")
    ahead = (
        (score > row.true_score) | ((score == row.true_score) & (position > index))
        for index, score in enumerate(row.scores)
    )
    return pl.sum_horizontal(ahead) < row.top_k


def _wrong_share(row: Outcome) -> pl.Expr:
    return pl.mean_horizontal(truth != flag for truth, flag in zip(row.truths, row.flags, strict=True))


# Written as sums of products that vanish exactly when a class takes every row.
_AGREEMENT = {
    "covariance": TP * ALL - _ACTUAL * _PREDICTED,
    "actual_spread": _ACTUAL * (FP + pl.col("tn")),
    "predicted_spread": _PREDICTED * (FN + pl.col("tn")),
    "disagreement": _ACTUAL * (FN + pl.col("tn")),
}
_COVARIANCE = pl.col("covariance")


def _over(divisor: pl.Expr) -> pl.Expr:
    return pl.when(divisor > 0).then(_COVARIANCE / divisor)


MULTICLASS = (
    replace(
        _BINARY["accuracy"],
        formula=RowMean(lambda row: row.correct, proportion=True),
        no_skill_of_task=lambda shares, k: max(shares),
    ),
    replace(
        _BINARY["balanced_accuracy"],
        formula=OfClasses(
            {"recalls": (TP / _ACTUAL).fill_nan(0.0), "present": (_ACTUAL > 0).cast(pl.Float64)},
            pl.when(pl.col("present") > 1).then(pl.col("recalls") / pl.col("present")),
        ),
    ),
    replace(
        _BINARY["mcc"],
        formula=OfClasses(_AGREEMENT, _over(pl.col("actual_spread").sqrt() * pl.col("predicted_spread").sqrt())),
    ),
    replace(_BINARY["kappa"], formula=OfClasses(_AGREEMENT, _over(pl.col("disagreement")))),
    Metric(
        "top_k_accuracy",
        "top-k accuracy",
        "rows whose true class is among the k highest scores / all",
        "How often the right answer is on the model's shortlist.",
        RowMean(_in_top_k, proportion=True),
        settings=(Setting("top_k", "", 3),),
        title_with_settings="top-{top_k} accuracy",
        needs="scores",
        style="percent",
        mcnemar=True,
        no_skill_of_task=lambda shares, k: sum(sorted(shares)[-k:]),
    ),
    Metric(
        "roc_auc_ovo",
        "one-against-one ROC AUC",
        "mean ROC AUC over all pairs of classes present (Hand and Till)",
        "How well the scores tell any two classes apart, however common each is.",
        OfPairs(),
        needs="scores",
        undefined=ONE_CLASS,
        no_interval="its pairs of classes share rows; macro ROC AUC has one",
        no_skill_of_task=lambda shares, k: 0.5,
    ),
    replace(_BINARY["log_loss"], no_skill_of_task=lambda shares, k: entropy(*shares)),
    replace(_BINARY["brier"], bounds=(0, 2), no_skill_of_task=lambda shares, k: 1 - sum(share**2 for share in shares)),
    _BINARY["calibration_error"],
)

MULTILABEL = (
    Metric(
        "exact_match",
        "exact match",
        "rows with every label right / all",
        "How often the whole set of labels is right.",
        RowMean(lambda row: row.correct, proportion=True),
        style="percent",
        lay_title="All labels right",
        mcnemar=True,
    ),
    Metric(
        "hamming_loss",
        "Hamming loss",
        "wrong labels / (rows × classes)",
        "The share of all yes-or-no answers that are wrong.",
        RowMean(_wrong_share),
        direction="lower",
        ideal=0,
        style="percent",
        no_skill_of_task=lambda shares, k: sum(min(share, 1 - share) for share in shares) / len(shares),
    ),
)
