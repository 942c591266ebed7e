"""The metrics that judge a score column without fixing a threshold."""

import math

import polars as pl

from evalreport.metrics import curves
from evalreport.metrics.at_threshold import NO_POSITIVES, ONE_CLASS
from evalreport.metrics.record import Metric, OfBins, OfSweep, Outcome, Rescaled, RowMean, Setting

BIASED_MAXIMUM = "it is a maximum over thresholds, which noise pushes upward"


def entropy(*shares: float) -> float:
    return -sum(share * math.log(share) for share in shares if share > 0)


def _squared_error(row: Outcome) -> pl.Expr:
    pairs = zip(row.probabilities, row.truths, strict=True)
    return pl.sum_horizontal((probability - truth.cast(pl.Float64)) ** 2 for probability, truth in pairs)


ACROSS_THRESHOLDS = (
    Metric(
        "roc_auc",
        "ROC AUC",
        "area under recall against false positive rate; ties count half",
        "The chance that a random positive scores above a random negative.",
        OfSweep(curves.roc_auc, delong=True),
        moves_with_prevalence=False,
        needs="scores",
        undefined=ONE_CLASS,
        no_skill=lambda prevalence: 0.5,
    ),
    Metric(
        "gini",
        "Gini",
        "2 × ROC AUC − 1",
        "ROC AUC stretched so that guessing scores 0.",
        Rescaled("roc_auc", scale=2, shift=-1),
        moves_with_prevalence=False,
        bounds=(-1, 1),
        needs="scores",
        undefined=ONE_CLASS,
        no_skill=lambda prevalence: 0.0,
    ),
    Metric(
        "ks",
        "KS",
        "largest absolute gap between recall and false positive rate",
        "How far apart the scores of the two classes lie at the best cut (Kolmogorov–Smirnov).",
        OfSweep(curves.ks),
        moves_with_prevalence=False,
        needs="scores",
        undefined=ONE_CLASS,
        no_interval=BIASED_MAXIMUM,
        no_skill=lambda prevalence: 0.0,
    ),
    Metric(
        "average_precision",
        "average precision",
        "Σ (Rₖ − Rₖ₋₁) Pₖ over the distinct scores, with R₀ = 0",
        "How cleanly the positives sit at the top of the list: precision, averaged over every level of recall.",
        OfSweep(curves.average_precision),
        needs="scores",
        undefined=NO_POSITIVES,
        no_skill=lambda prevalence: prevalence,
    ),
    Metric(
        "average_precision_adjusted",
        "adjusted average precision",
        "trapezoid area under precision against recall from the top score down, over 1 − recall at the top score",
        "Average precision over the part of the curve that exists, scaled to full width. It misleads on tied scores.",
        OfSweep(curves.average_precision_adjusted),
        needs="scores",
        undefined=NO_POSITIVES,
        no_skill=lambda prevalence: prevalence,
    ),
    Metric(
        "pr_auc",
        "PR AUC",
        "trapezoid area under precision against recall, starting from (0, 1)",
        "The area under the precision-recall curve. It flatters tied scores.",
        OfSweep(curves.pr_auc),
        needs="scores",
        undefined=NO_POSITIVES,
        no_skill=lambda prevalence: prevalence,
    ),
    Metric(
        "best_f1",
        "best F1",
        "the highest F1 at any threshold",
        "The F1 that these rows would reach with a threshold of their own.",
        OfSweep(curves.best_f1),
        needs="scores",
        undefined=NO_POSITIVES,
        no_interval=BIASED_MAXIMUM,
        no_skill=lambda prevalence: 2 * prevalence / (1 + prevalence),
    ),
    Metric(
        "best_f1_threshold",
        "best F1 threshold",
        "the highest score that reaches the best F1",
        "The threshold that suits these rows best.",
        OfSweep(curves.best_f1_threshold),
        direction=None,
        bounds=(-math.inf, math.inf),
        needs="scores",
        style="threshold",
        undefined=NO_POSITIVES,
    ),
    Metric(
        "log_loss",
        "log loss",
        "−mean log probability of the true class",
        "How surprised the model is by what happened. Confident mistakes cost the most.",
        RowMean(lambda row: row.surprise),
        direction="lower",
        ideal=0,
        bounds=(0, math.inf),
        needs="probabilities",
        no_skill=lambda prevalence: entropy(prevalence, 1 - prevalence),
    ),
    Metric(
        "brier",
        "Brier score",
        "mean squared error of the probability; summed over the classes when multiclass",
        "How far the probabilities lie from what happened.",
        RowMean(_squared_error),
        direction="lower",
        ideal=0,
        needs="probabilities",
        no_skill=lambda prevalence: prevalence * (1 - prevalence),
    ),
    Metric(
        "calibration_error",
        "calibration error",
        "row-weighted mean of |observed − predicted| over equal-width bins; of the top class when multiclass",
        "The typical gap between the stated probability and how often it comes true.",
        OfBins((pl.col("observed") - pl.col("predicted")).abs().sum() / pl.col("weight").sum()),
        direction="lower",
        ideal=0,
        needs="probabilities",
        no_interval="noise alone makes it positive",
        settings=(Setting("calibration_bins", "", 10),),
    ),
)
