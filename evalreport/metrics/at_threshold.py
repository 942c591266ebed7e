"""The metrics of one contingency table."""

import math
from typing import Any

import polars as pl

from evalreport.metrics.record import ALL, BETA, BETA_SETTING, FN, FN_COST, FP, FP_COST, TN, TP, Metric, OfCounts

NO_POSITIVES = "there are no positives"
NO_NEGATIVES = "there are no negatives"
ONE_CLASS = "only one class is present"
NOTHING_TO_FIND = "there are no positives and nothing is flagged"


def _count(name: str, title: str, definition: str, meaning: str) -> Metric:
    return Metric(name, title, definition, meaning, OfCounts(pl.col(name)), None, (0, math.inf), style="count")


def _share(name: str, title: str, part: str, rest: str, meaning: str, **facts: Any) -> Metric:
    cells = (*part.split(), *rest.split())
    numerator = pl.sum_horizontal(part.split(), ignore_nulls=False)
    value = numerator / (numerator + pl.sum_horizontal(rest.split(), ignore_nulls=False))
    top = " + ".join(part.upper().split())
    bottom = "all" if len(cells) == 4 else f"({' + '.join(cells).upper()})"
    definition = f"({top}) / {bottom}" if " " in part else f"{top} / {bottom}"
    return Metric(name, title, definition, meaning, OfCounts(value, cells), style="percent", **facts)


AT_THRESHOLD = (
    Metric(
        "threshold",
        "threshold",
        "flagged when score ≥ threshold",
        "The score from which a row is flagged.",
        OfCounts(pl.col("threshold")),
        direction=None,
        bounds=(-math.inf, math.inf),
        style="threshold",
        undefined="the model's own predictions decide",
    ),
    _count("tp", "true positives", "TP", "Positives that are flagged: the catches."),
    _count("fp", "false positives", "FP", "Negatives that are flagged: the false alarms."),
    _count("fn", "false negatives", "FN", "Positives that are not flagged: the misses."),
    _count("tn", "true negatives", "TN", "Negatives that are rightly left alone."),
    _share(
        "accuracy",
        "accuracy",
        "tp tn",
        "fp fn",
        "The share of all answers that are right.",
        mcnemar=True,
        lay_title="Right answers",
    ),
    _share(
        "precision",
        "precision",
        "tp",
        "fp",
        "Of the rows flagged, the share that really are positive.",
        undefined="nothing is flagged",
        lay_title="Flags right",
        zero_in_averages=True,
    ),
    _share(
        "recall",
        "recall",
        "tp",
        "fn",
        "Of the positives, the share that is caught. Also called sensitivity or true positive rate.",
        lay_title="Caught",
        moves_with_prevalence=False,
        undefined=NO_POSITIVES,
        mcnemar=True,
        zero_in_averages=True,
    ),
    _share(
        "specificity",
        "specificity",
        "tn",
        "fp",
        "Of the negatives, the share that is left alone.",
        moves_with_prevalence=False,
        undefined=NO_NEGATIVES,
        mcnemar=True,
    ),
    _share(
        "false_positive_rate",
        "false positive rate",
        "fp",
        "tn",
        "Of the negatives, the share that raises a false alarm.",
        moves_with_prevalence=False,
        direction="lower",
        ideal=0,
        undefined=NO_NEGATIVES,
        mcnemar=True,
    ),
    _share(
        "false_negative_rate",
        "false negative rate",
        "fn",
        "tp",
        "Of the positives, the share that is missed.",
        moves_with_prevalence=False,
        direction="lower",
        ideal=0,
        undefined=NO_POSITIVES,
        mcnemar=True,
    ),
    _share(
        "negative_predictive_value",
        "negative predictive value",
        "tn",
        "fn",
        "Of the rows not flagged, the share that really are negative.",
        undefined="everything is flagged",
    ),
    Metric(
        "f1",
        "F1",
        "2TP / (2TP + FP + FN)",
        "Precision and recall in one number, high only when both are.",
        OfCounts(2 * TP / (2 * TP + FP + FN)),
        undefined=NOTHING_TO_FIND,
    ),
    Metric(
        "f_beta",
        "F-beta",
        "(1 + β²)TP / ((1 + β²)TP + β²FN + FP)",
        "Like F1, with recall counted β times as much as precision.",
        OfCounts((1 + BETA**2) * TP / ((1 + BETA**2) * TP + BETA**2 * FN + FP)),
        settings=(BETA_SETTING,),
        title_with_settings="F-beta (β = {beta:g})",
        undefined=NOTHING_TO_FIND,
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        "the mean recall of the classes",
        "Accuracy as if every class were equally common.",
        OfCounts((TP / (TP + FN) + TN / (TN + FP)) / 2),
        moves_with_prevalence=False,
        style="percent",
        undefined=ONE_CLASS,
    ),
    Metric(
        "mcc",
        "MCC",
        "(TP·TN − FP·FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN))",
        "Matthews' correlation between answers and truth: 1 is perfect and 0 is guessing.",
        OfCounts((TP * TN - FP * FN) / (((TP + FP) * (TN + FN)).sqrt() * ((TP + FN) * (TN + FP)).sqrt())),
        bounds=(-1, 1),
        undefined="the truth or the prediction is the same on every row",
    ),
    Metric(
        "kappa",
        "Cohen's kappa",
        "(accuracy − chance agreement) / (1 − chance agreement)",
        "How far the answers agree with the truth beyond luck: 1 is perfect and 0 is guessing.",
        OfCounts(2 * (TP * TN - FP * FN) / ((TP + FP) * (FP + TN) + (TP + FN) * (FN + TN))),
        bounds=(-1, 1),
        undefined="truth and prediction are one and the same class on every row",
    ),
    _share("prevalence", "prevalence", "tp fn", "fp tn", "The share of rows that are positive.", direction=None),
    _share("flag_rate", "flag rate", "tp fp", "fn tn", "The share of rows that are flagged.", direction=None),
    Metric(
        "cost",
        "cost per row",
        "(FP × its cost + FN × its cost) / all",
        "What the mistakes cost, on average per row.",
        OfCounts((FP * FP_COST + FN * FN_COST) / ALL),
        direction="lower",
        ideal=0,
        bounds=(0, math.inf),
        needs="costs",
    ),
)
