"""The metrics of one contingency table."""

import math
from typing import Any

import polars as pl

from evalreport.metrics.formulas import CELLS, OfCounts
from evalreport.metrics.metric import Metric, Setting

TN, FP, FN, TP = map(pl.col, CELLS)
ALL = TP + FP + FN + TN

_ABOUT_BETA = "How many times recall outweighs precision in `f_beta`. Default: 2."
BETA = Setting("beta", _ABOUT_BETA, 2.0, above=0, at_most=1000, stays_unset=True)
_BETA_SQUARED = BETA.column**2

NO_POSITIVES = "there are no positives"
NO_NEGATIVES = "there are no negatives"
ONE_CLASS = "only one class is present"
NOTHING_TO_FIND = "there are no positives and nothing is flagged"


def _count(cell: str, title: str, lay_title: str, meaning: str) -> Metric:
    facts: dict[str, Any] = {"direction": None, "bounds": (0, math.inf), "style": "count"}
    return Metric(cell, title, lay_title, cell.upper(), meaning, OfCounts(pl.col(cell)), **facts)


def _share(
    name: str, title: str, lay_title: str, part: list[str], rest: list[str], meaning: str, **facts: Any
) -> Metric:
    """The cells of `part`, over those of `part` and `rest`."""
    value = pl.sum_horizontal(part) / (pl.sum_horizontal(part) + pl.sum_horizontal(rest))
    numerator = part[0].upper() if len(part) == 1 else f"({' + '.join(part).upper()})"
    denominator = "all" if len(part + rest) == len(CELLS) else f"({' + '.join(part + rest).upper()})"
    formula = OfCounts(value, trials=(*part, *rest))
    return Metric(name, title, lay_title, f"{numerator} / {denominator}", meaning, formula, style="percent", **facts)


# In the order of the report's tables. A record's lines are its names, its words, its formula and its other facts.
METRICS = (
    Metric(
        "threshold", "threshold", "Cut-off",
        "flagged when score ≥ threshold, or ≤ with lower_is_positive", "The score from which a row is flagged.",
        OfCounts(pl.col("threshold")),
        direction=None, bounds=(-math.inf, math.inf), style="threshold", undefined="the model's own predictions decide",
        needs_labels=False,
    ),
    _count("tp", "true positives", "Caught", "Positives that are flagged: the catches."),
    _count("fp", "false positives", "False alarms", "Negatives that are flagged: the false alarms."),
    _count("fn", "false negatives", "Missed", "Positives that are not flagged: the misses."),
    _count("tn", "true negatives", "Rightly passed", "Negatives that are rightly left alone."),
    _share(
        "accuracy", "accuracy", "Right answers", ["tp", "tn"], ["fp", "fn"],
        "The share of all answers that are right.", mcnemar=True,
        lay_phrase="share of right answers",
    ),
    _share(
        "precision", "precision", "Flags right", ["tp"], ["fp"],
        "Of the rows flagged, the share that really are positive.",
        undefined="nothing is flagged", zero_in_averages=True, trades_off=True, lifted_by_sampling=True,
        lay_phrase="share of right flags",
    ),
    _share(
        "recall", "recall", "Caught", ["tp"], ["fn"],
        "Of the positives, the share that is caught. Also called sensitivity or true positive rate.",
        undefined=NO_POSITIVES, moves_with_prevalence=False, mcnemar=True, zero_in_averages=True, trades_off=True,
        lay_phrase="share of {cases} caught",
    ),
    _share(
        "specificity", "specificity", "Left alone", ["tn"], ["fp"],
        "Of the negatives, the share that is left alone.",
        undefined=NO_NEGATIVES, moves_with_prevalence=False, mcnemar=True, trades_off=True,
        lay_phrase="share of {others} left alone",
    ),
    _share(
        "false_positive_rate", "false positive rate", "Wrongly flagged", ["fp"], ["tn"],
        "Of the negatives, the share that raises a false alarm.",
        direction="lower", undefined=NO_NEGATIVES, moves_with_prevalence=False, mcnemar=True, trades_off=True,
        lay_phrase="share of {others} wrongly flagged",
    ),
    _share(
        "false_negative_rate", "false negative rate", "Missed", ["fn"], ["tp"],
        "Of the positives, the share that is missed.",
        direction="lower", undefined=NO_POSITIVES, moves_with_prevalence=False, mcnemar=True, trades_off=True,
        lay_phrase="share of {cases} missed",
    ),
    _share(
        "negative_predictive_value", "negative predictive value", "All-clears right", ["tn"], ["fn"],
        "Of the rows not flagged, the share that really are negative.",
        undefined="everything is flagged", trades_off=True,
    ),
    Metric(
        "f1", "F1", "Balance of catches and alarms",
        "2TP / (2TP + FP + FN)", "Precision and recall in one number, high only when both are.",
        OfCounts(2 * TP / (2 * TP + FP + FN)), undefined=NOTHING_TO_FIND, lifted_by_sampling=True,
        lay_phrase="balance of catches and false alarms",
    ),
    Metric(
        "f_beta", "F-beta", "Tilted balance of catches and alarms",
        "(1 + β²)TP / ((1 + β²)TP + β²FN + FP)", "Like F1, with recall counted β times as much as precision.",
        OfCounts((1 + _BETA_SQUARED) * TP / ((1 + _BETA_SQUARED) * TP + _BETA_SQUARED * FN + FP)),
        settings=(BETA,), title_with_settings="F-beta (β = {beta:g})", undefined=NOTHING_TO_FIND,
        lifted_by_sampling=True,
        lay_phrase="balance of catches and false alarms",
    ),
    Metric(
        "balanced_accuracy", "balanced accuracy", "Right in an average class",
        "the mean recall of the classes", "Accuracy as if every class were equally common.",
        OfCounts((TP / (TP + FN) + TN / (TN + FP)) / 2),
        moves_with_prevalence=False, style="percent", undefined=ONE_CLASS,
        lay_phrase="share of right answers in an average class",
    ),
    Metric(
        "mcc", "MCC", "Link to the truth",
        "(TP·TN − FP·FN) / √((TP + FP)(TP + FN)(TN + FP)(TN + FN))",
        "Matthews' correlation between answers and truth: 1 is perfect and 0 is guessing.",
        OfCounts((TP * TN - FP * FN) / (((TP + FP) * (TN + FN)).sqrt() * ((TP + FN) * (TN + FP)).sqrt())),
        bounds=(-1, 1), undefined="the truth or the prediction is the same on every row", lifted_by_sampling=True,
        lay_phrase="agreement with the truth",
    ),
    Metric(
        "kappa", "Cohen's kappa", "Agreement beyond luck",
        "(accuracy − chance agreement) / (1 − chance agreement)",
        "How far the answers agree with the truth beyond luck: 1 is perfect and 0 is guessing.",
        OfCounts(2 * (TP * TN - FP * FN) / ((TP + FP) * (FP + TN) + (TP + FN) * (FN + TN))),
        bounds=(-1, 1), undefined="truth and prediction are one and the same class on every row",
        lifted_by_sampling=True,
        lay_phrase="agreement with the truth",
    ),
    Metric(
        "positive_likelihood_ratio", "positive likelihood ratio", "Odds after a flag",
        "recall / false positive rate", "How many times a flag multiplies the odds that a row is positive.",
        OfCounts(TP / (TP + FN) / (FP / (FP + TN))),
        on_request=True, bounds=(0, math.inf), moves_with_prevalence=False, trades_off=True, few_rows="cells",
        undefined="there are no positives or no false alarms",
    ),
    Metric(
        "negative_likelihood_ratio", "negative likelihood ratio", "Odds after an all-clear",
        "false negative rate / specificity", "What is left of the odds that a row is positive when it is not flagged.",
        OfCounts(FN / (TP + FN) / (TN / (FP + TN))),
        on_request=True, direction="lower", bounds=(0, math.inf), moves_with_prevalence=False, trades_off=True,
        few_rows="cells", undefined="there are no positives, or no negative is left alone",
    ),
    _share(
        "prevalence", "prevalence", "Positive", ["tp", "fn"], ["fp", "tn"],
        "The share of rows that are positive.", direction=None, of_labels_alone=True,
    ),
    _share(
        "flag_rate", "flag rate", "Flagged", ["tp", "fp"], ["fn", "tn"],
        "The share of rows that are flagged.", direction=None, trades_off=True, needs_labels=False,
        lay_phrase="share of {rows} flagged",
    ),
    _share(
        "pass_rate", "pass rate", "Passed", ["fn", "tn"], ["tp", "fp"],
        "The share of rows that are not flagged: the approval rate, where a flag is a refusal.",
        on_request=True, direction=None, trades_off=True, needs_labels=False,
        lay_phrase="share of {rows} passed",
    ),
)  # fmt: skip
