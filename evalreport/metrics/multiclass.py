"""The metrics of a multiclass or multilabel task as a whole."""

from dataclasses import replace

import polars as pl

from evalreport.metrics import counts, curves, losses
from evalreport.metrics.counts import ALL, FN, FP, ONE_CLASS, TN, TP
from evalreport.metrics.formulas import OfClasses, OfMeans, OfRows
from evalreport.metrics.metric import Metric, Setting

TOP_K = Setting("top_k", "The k of `top_k_accuracy`.", 3, at_least=1)
_BINARY = {metric.name: metric for metric in (*counts.METRICS, *losses.METRICS)}
_ACTUAL, _PREDICTED = TP + FN, TP + FP


def _covariance_over(divisor: pl.Expr, **terms: pl.Expr) -> OfClasses:
    """Each of `terms` is a product that vanishes exactly when one class takes every row."""
    value = pl.when(divisor > 0).then(pl.col("covariance") / divisor)
    return OfClasses({"covariance": TP * ALL - _ACTUAL * _PREDICTED, **terms}, value)


_RIGHT_ROWS = OfRows(pl.col("correct"), proportion=True)
_MEAN_RECALL = OfClasses(
    terms={"recalls": (TP / _ACTUAL).fill_nan(0.0), "present": (_ACTUAL > 0).cast(pl.Float64)},
    value=pl.when(pl.col("present") > 1).then(pl.col("recalls") / pl.col("present")),
)
# Predictions that name no class are one more column of the confusion matrix. Without any, their sum is only rounding.
_STRAYS, _ANSWERED, _SPREAD = pl.col("strays"), pl.col("answered"), pl.col("predicted_spread")
_ANSWERS_SPREAD = pl.when((_SPREAD > 0) | (_STRAYS > 1e-9 * _ANSWERED)).then(_SPREAD + _STRAYS * _ANSWERED)
_MCC = _covariance_over(
    pl.col("actual_spread").sqrt() * _ANSWERS_SPREAD.sqrt(),
    actual_spread=_ACTUAL * (FP + TN),
    predicted_spread=_PREDICTED * (FN + TN),
    strays=FN - FP,
    answered=_PREDICTED,
)

# The mean squared distance between label and prediction, against what it would be if the two were unrelated.
_LABEL, _ANSWER = pl.col("label").cast(pl.Float64), pl.col("predicted").cast(pl.Float64)
_DISTANCE, _SQUARES = (_LABEL - _ANSWER) ** 2, _LABEL**2 + _ANSWER**2
_MEAN_DISTANCE, _MEAN_SQUARES, _MEAN_LABEL, _MEAN_ANSWER = map(pl.col, ("distance", "squares", "mean_label", "answer"))
_BY_CHANCE = _MEAN_SQUARES - 2 * _MEAN_LABEL * _MEAN_ANSWER
_CHANCE_BY_ROW = (
    _SQUARES - _MEAN_SQUARES - 2 * (_LABEL - _MEAN_LABEL) * _MEAN_ANSWER - 2 * (_ANSWER - _MEAN_ANSWER) * _MEAN_LABEL
)
_QUADRATIC_KAPPA = OfMeans(
    terms={"distance": _DISTANCE, "squares": _SQUARES, "mean_label": _LABEL, "answer": _ANSWER},
    value=pl.when(_BY_CHANCE.gt(1e-13 * _MEAN_SQUARES)).then(1 - _MEAN_DISTANCE / _BY_CHANCE),  # else it is rounding
    derivative=((1 - pl.col("value")) * _CHANCE_BY_ROW - (_DISTANCE - _MEAN_DISTANCE)) / _BY_CHANCE,
)

MULTICLASS = (
    replace(_BINARY["accuracy"], formula=_RIGHT_ROWS, no_skill_of_task=lambda shares, _: max(shares)),
    replace(_BINARY["balanced_accuracy"], formula=_MEAN_RECALL),
    replace(_BINARY["mcc"], formula=_MCC),
    replace(_BINARY["kappa"], formula=_covariance_over(pl.col("disagreement"), disagreement=_ACTUAL * (FN + TN))),
    Metric(
        "quadratic_kappa", "quadratic kappa", "Closeness beyond luck",
        "Cohen's kappa with weights (i − j)² over the order of the classes",
        "How close the answers lie to the truth beyond luck, where a far miss counts for more than a near one.",
        _QUADRATIC_KAPPA,
        needs="order", bounds=(-1, 1), undefined=_BINARY["kappa"].undefined, no_skill_of_task=lambda *_: 0.0,
        lay_phrase="closeness to the truth",
    ),
    Metric(
        "top_k_accuracy", "top-k accuracy", "On the shortlist",
        "rows whose true class is among the k highest scores / all",
        "How often the right answer is on the model's shortlist.",
        OfRows(pl.col("rank") <= TOP_K.column, proportion=True),
        needs="scores", settings=(TOP_K,), title_with_settings="top-{top_k} accuracy", style="percent", mcnemar=True,
        no_skill_of_task=lambda shares, settings: sum(sorted(shares)[-int(settings[TOP_K.key]) :]),
    ),
    Metric(
        "roc_auc_ovo", "one-against-one ROC AUC", "Classes told apart",
        "mean ROC AUC over all pairs of classes present (Hand and Till)",
        "How well the scores tell any two classes apart, however common each is.",
        curves.ONE_AGAINST_ONE,
        moves_with_prevalence=False, needs="scores", undefined=ONE_CLASS, no_skill_of_task=lambda shares, _: 0.5,
        no_interval="its pairs of classes share rows; macro ROC AUC has one",
    ),
    replace(_BINARY["log_loss"], no_skill_of_task=lambda shares, _: losses.entropy(*shares)),
    replace(_BINARY["brier"], bounds=(0, 2), no_skill_of_task=lambda shares, _: 1 - sum(share**2 for share in shares)),
    _BINARY["calibration_error"],
    _BINARY["calibration_noise_floor"],
)  # fmt: skip

MULTILABEL = (
    Metric(
        "exact_match", "exact match", "All labels right",
        "rows with every label right / all", "How often the whole set of labels is right.",
        _RIGHT_ROWS, style="percent", mcnemar=True,
        lay_phrase="share of {rows} with every label right",
    ),
    Metric(
        "hamming_loss", "Hamming loss", "Labels wrong",
        "wrong labels / (rows × classes)", "The share of all yes-or-no answers that are wrong.",
        OfRows(pl.col("wrong_share")), direction="lower", style="percent",
        no_skill_of_task=lambda shares, _: sum(min(share, 1 - share) for share in shares) / len(shares),
    ),
)  # fmt: skip
