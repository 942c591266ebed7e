"""The metrics of a threshold sweep, each with its derivatives and the error that streamed bins can cause."""

import math
from typing import Any

import polars as pl

from evalreport.metrics import sweep
from evalreport.metrics.counts import NO_POSITIVES, ONE_CLASS
from evalreport.metrics.formulas import Derivatives, OfClassPairs, OfSweep, Rescaled
from evalreport.metrics.metric import Metric, Setting
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, FP, FP_BEFORE, POSITIVES, TP, TP_BEFORE, VALUE

TIE_TOLERANCE = 1e-15  # equal fractions can differ by a rounding error
_BIASED_MAXIMUM = "it is a maximum over thresholds, which noise pushes upward"


def _per_row(weight: pl.Expr, rows: pl.Expr) -> pl.Expr:
    """1 / weight, stretched so that a class's variance is a sample variance, over n − 1, as DeLong's is."""
    stretch = pl.when(rows > sweep.SEVERAL).then((rows / (rows - 1)).sqrt()).otherwise(1)
    return (stretch / weight.first()).over(sweep.CURVE)


# ROC AUC. Ties count half.
_NEGATIVES_BELOW, _PAIRS = pl.col("negatives_below"), POSITIVES.sum() * ALL_NEGATIVES.first()
_SHARE_OVER_TIED, _SHARE_OVER_ABOVE = (TP + TP_BEFORE) / 2 / ALL_POSITIVES, TP_BEFORE / ALL_POSITIVES
ROC_AREA = OfSweep(
    columns={
        "negatives_below": ALL_NEGATIVES - (FP + FP_BEFORE) * 0.5,
        "per_positive": _per_row(ALL_POSITIVES, sweep.EFFECTIVE_POSITIVES),
        "per_negative": _per_row(ALL_NEGATIVES, sweep.EFFECTIVE_NEGATIVES),
    },
    value=(POSITIVES * _NEGATIVES_BELOW).sum() / _PAIRS,
    derivatives=Derivatives(
        positive=(_NEGATIVES_BELOW / ALL_NEGATIVES - VALUE) * pl.col("per_positive"),
        tied=(_SHARE_OVER_TIED - VALUE) * pl.col("per_negative"),
        above=(_SHARE_OVER_ABOVE - VALUE) * pl.col("per_negative"),
    ),
    error_bound=sweep.if_coarse(POSITIVES * sweep.TIED).sum() / 2 / _PAIRS,
)
# That of class i against class j is the share of i's rows that outrank a row of j, averaged over j's rows.
ONE_AGAINST_ONE = OfClassPairs(
    Derivatives(positive=pl.lit(0.0), tied=_SHARE_OVER_TIED, above=_SHARE_OVER_ABOVE),
    error_bound=sweep.if_coarse(POSITIVES).max() / 2 / ALL_POSITIVES.first(),
)

# Partial ROC AUC. A positive adds the part of the window that lies below it, its `room`. Tied rows lie on a slope, of
# which the share `inside` is within the window. A negative moves each corner's room through its false positive rates.
PARTIAL_LIMIT = Setting(
    "partial_auc_limit", "The false positive rate where `partial_roc_auc` ends.", 0.1, above=0, at_most=1
)
_WINDOW, _INSIDE, _ROOM = PARTIAL_LIMIT.column, pl.col("inside"), pl.col("room")
_RATE_BEFORE, _SHARE_OF_POSITIVES = FP_BEFORE / ALL_NEGATIVES, POSITIVES / ALL_POSITIVES
_MOST_ROOM, _LEAST_ROOM = (_WINDOW - _RATE_BEFORE).clip(0), (_WINDOW - sweep.FALSE_POSITIVE_RATE).clip(0)
_BY_RATE_BEFORE, _BY_RATE = (_SHARE_OF_POSITIVES * (_INSIDE**2 / 2 - _INSIDE), _SHARE_OF_POSITIVES * _INSIDE**2 / -2)
_MCCLISH = 1 / (2 * _WINDOW - _WINDOW**2)  # with the shift below, guessing scores 0.5 and a perfect model 1
_PARTIAL_AREA = OfSweep(
    columns={
        "inside": (_MOST_ROOM * ALL_NEGATIVES / sweep.TIED).fill_nan(0).clip(0, 1),
        "room": _INSIDE * (_MOST_ROOM + _LEAST_ROOM) / 2,
        "mean_room": (_SHARE_OF_POSITIVES * _ROOM).sum().over(sweep.CURVE),
        "room_by_negative": sweep.sum_from_here_down(_BY_RATE_BEFORE + _BY_RATE)
        - (_BY_RATE_BEFORE * _RATE_BEFORE + _BY_RATE * sweep.FALSE_POSITIVE_RATE).sum().over(sweep.CURVE),
    },
    value=(0.5 + (pl.col("mean_room") - _WINDOW**2 / 2) * _MCCLISH).first(),
    derivatives=Derivatives(
        positive=(_ROOM - pl.col("mean_room")) * _MCCLISH / ALL_POSITIVES,
        tied=(pl.col("room_by_negative") - _BY_RATE_BEFORE) * _MCCLISH / ALL_NEGATIVES,
        above=pl.col("room_by_negative") * _MCCLISH / ALL_NEGATIVES,
    ),
    error_bound=sweep.if_coarse(_SHARE_OF_POSITIVES * (_MOST_ROOM - _ROOM) * _MCCLISH).sum(),
)

_AHEAD, _BEHIND = sweep.RECALL - sweep.FALSE_POSITIVE_RATE, FP_BEFORE / ALL_NEGATIVES - TP_BEFORE / ALL_POSITIVES
_LONGEST_STEP = pl.max_horizontal(POSITIVES / ALL_POSITIVES, sweep.TIED / ALL_NEGATIVES)
_KS = OfSweep(pl.max_horizontal(_AHEAD.max(), _BEHIND.max()), error_bound=sweep.if_coarse(_LONGEST_STEP).max())

# Average precision. A corner adds positives × precision to the area. One more flagged row moves that by its `lever`
# × (truth − precision), so a negative costs `loss`. A row is flagged at its own corner and at all below.
_PRECISION, _LEVER, _LOSS = pl.col("precision"), pl.col("lever"), pl.col("loss")
_AT_THE_CORNER = {"precision": sweep.PRECISION, "lever": POSITIVES / (TP + FP), "loss": _LEVER * _PRECISION}
# Whatever the order inside a bin, precision there lies between its negatives-first and positives-first ends.
_PRECISION_RANGE = (TP / (TP + FP_BEFORE)).fill_nan(1) - (TP_BEFORE / (TP_BEFORE + FP)).fill_nan(0)
_PRECISION_BOUND = sweep.if_coarse(POSITIVES * _PRECISION_RANGE).sum() / ALL_POSITIVES.first()
_STEPS = OfSweep(
    columns={
        **_AT_THE_CORNER,
        "gain_below": sweep.sum_from_here_down(_LEVER - _LOSS),
        "by_negative": -sweep.sum_from_here_down(_LOSS) / ALL_POSITIVES,
    },
    value=(POSITIVES * _PRECISION).sum() / POSITIVES.sum(),
    derivatives=Derivatives(
        (_PRECISION + pl.col("gain_below") - VALUE) / ALL_POSITIVES, pl.col("by_negative"), pl.col("by_negative")
    ),
    error_bound=_PRECISION_BOUND,
)

# PR AUC. A trapezoid's height is the mean of precision at a corner and just above it, which is 1 above the first.
# A row at a corner's score moves that corner's own precision, and both of every corner below.
_HEIGHT, _AREA_GAIN, _AREA_LOSS = pl.col("height"), pl.col("area_gain"), pl.col("area_loss")
_LEVER_BEFORE, _LOSS_BEFORE = pl.col("lever_before"), pl.col("loss_before")
_TRAPEZOID_COLUMNS = {
    **_AT_THE_CORNER,
    "precision_before": (TP_BEFORE / (TP_BEFORE + FP_BEFORE)).fill_nan(1),
    "lever_before": pl.when(sweep.IS_FIRST).then(0).otherwise(POSITIVES / (TP_BEFORE + FP_BEFORE)),
    "loss_before": _LEVER_BEFORE * pl.col("precision_before"),
    "height": (_PRECISION + pl.col("precision_before")) * 0.5,
    # A shift past a curve's end meets the next one's first corner, whose lever before is 0.
    "area_gain": sweep.sum_from_here_down(_LEVER - _LOSS + (_LEVER_BEFORE - _LOSS_BEFORE).shift(-1, fill_value=0)) / 2,
    "area_loss": sweep.sum_from_here_down(_LOSS + _LOSS_BEFORE.shift(-1, fill_value=0)) / 2,
}
_AREA_BY = Derivatives(_HEIGHT + _AREA_GAIN - VALUE, -_AREA_LOSS, _LOSS_BEFORE * -0.5 - _AREA_LOSS)
_TRAPEZOIDS = OfSweep(
    columns=_TRAPEZOID_COLUMNS,
    value=(POSITIVES * _HEIGHT).sum() / POSITIVES.sum(),
    derivatives=Derivatives(*(derivative / ALL_POSITIVES for derivative in _AREA_BY)),
    error_bound=_PRECISION_BOUND,
)

# The adjusted form has no trapezoid at the top corner, so a row there acts only through the corners below. When every
# positive is at the top there is no area at all, and the value is the precision at that score.
_WIDTH, _ALL_WIDTH, _TOP_RECALL = pl.col("width"), pl.col("all_width"), sweep.RECALL.first()
_BELOW_THE_TOP = pl.when(sweep.IS_FIRST).then(0).otherwise(POSITIVES)


def _adjusted(of_area: pl.Expr, of_area_at_the_top: pl.Expr, of_precision: pl.Expr) -> pl.Expr:
    derivative = pl.when(sweep.IS_FIRST).then(of_area_at_the_top).otherwise(of_area) / _ALL_WIDTH
    return pl.when(_ALL_WIDTH > 0).then(derivative).otherwise(of_precision / ALL_POSITIVES)


_ADJUSTED_TRAPEZOIDS = OfSweep(
    columns={**_TRAPEZOID_COLUMNS, "width": _BELOW_THE_TOP, "all_width": _WIDTH.sum().over(sweep.CURVE)},
    value=((_WIDTH * _HEIGHT).sum() / _WIDTH.sum()).fill_nan(TP.first() / (TP + FP).first() * _TOP_RECALL),
    derivatives=Derivatives(
        positive=_adjusted(_AREA_BY.positive, _AREA_GAIN - (_LEVER - _LOSS) / 2, _LEVER - _LOSS),
        tied=_adjusted(_AREA_BY.tied, _LOSS / 2 - _AREA_LOSS, -_LOSS),
        above=pl.when(_ALL_WIDTH > 0).then(_AREA_BY.above / _ALL_WIDTH).otherwise(0),
    ),
    # Leaving out the top score moves the area by at most its recall, and a bin can hide which score that is.
    error_bound=pl.when(sweep.COARSE.first())
    .then(_PRECISION_BOUND + 2 * _TOP_RECALL)
    .otherwise((_PRECISION_BOUND / (1 - _TOP_RECALL)).fill_nan(0))
    .clip(upper_bound=1),
)

_F1, _WITH_F1 = pl.col("f1"), {"f1": pl.when(ALL_POSITIVES > 0).then(2 * TP / (TP + FP + ALL_POSITIVES))}
_F1_WITH_POSITIVES_FIRST = sweep.if_coarse(2 * TP / (TP + FP_BEFORE + ALL_POSITIVES))

_OF_PRECISION: dict[str, Any] = {
    "needs": "scores",
    "undefined": NO_POSITIVES,
    "no_skill": lambda share, _: share,
    "few_rows": "positives",
    "lifted_by_sampling": True,
    "lay_phrase": "skill at putting {cases} first",
    "lay_reading": "about the share of flags that are right, averaged over all cut-offs",
}

# In the order of the report's tables.
METRICS = (
    Metric(
        "roc_auc", "ROC AUC", "Ranked rightly",
        "area under recall against false positive rate; ties count half",
        "The chance that a random positive scores above a random negative.",
        ROC_AREA,
        needs="scores", moves_with_prevalence=False, undefined=ONE_CLASS, no_skill=lambda *_: 0.5,
        few_rows="newcombe",
        lay_phrase="skill at ranking", lay_reading="the chance that a true case is ranked above another row",
    ),
    Metric(
        "gini", "Gini", "Ranking skill",
        "2 × ROC AUC − 1", "How well the scores rank positives above negatives: 1 is perfect and 0 is guessing.",
        Rescaled("roc_auc", scale=2, shift=-1), bounds=(-1, 1),
        needs="scores", moves_with_prevalence=False, undefined=ONE_CLASS, no_skill=lambda *_: 0.0,
        few_rows="newcombe",
        lay_phrase="skill at ranking",
    ),
    Metric(
        "partial_roc_auc", "partial ROC AUC", "Ranked rightly at the top",
        "area under the ROC curve up to a false positive rate, standardised by McClish",
        "ROC AUC where false alarms are few: 1 is perfect and 0.5 is guessing.",
        _PARTIAL_AREA, on_request=True,
        needs="scores", moves_with_prevalence=False, undefined=ONE_CLASS, no_skill=lambda *_: 0.5,
        settings=(PARTIAL_LIMIT,), title_with_settings="partial ROC AUC (false positive rate to {partial_auc_limit:g})",
        few_rows="the rarer class",
        lay_phrase="skill at ranking",
    ),
    Metric(
        "ks", "KS", "Widest separation",
        "largest absolute gap between recall and false positive rate",
        "How far apart the scores of the two classes lie at the best cut (Kolmogorov–Smirnov).",
        _KS, no_interval=_BIASED_MAXIMUM,
        needs="scores", moves_with_prevalence=False, undefined=ONE_CLASS, no_skill=lambda *_: 0.0,
        lay_phrase="skill at ranking",
    ),
    Metric(
        "average_precision", "average precision", "Clean top of the list",
        "Σ (Rₖ − Rₖ₋₁) Pₖ over the distinct scores, with R₀ = 0",
        "How cleanly the positives sit at the top of the list: precision, averaged over every level of recall.",
        _STEPS, **_OF_PRECISION,
    ),
    Metric(
        "average_precision_adjusted", "adjusted average precision", "Clean top of the list, adjusted",
        "trapezoid area under precision against recall from the top score down, over 1 − recall at the top score",
        "Average precision over the part of the curve that exists, scaled to full width. It misleads on tied scores.",
        _ADJUSTED_TRAPEZOIDS, **_OF_PRECISION,
    ),
    Metric(
        "pr_auc", "PR AUC", "Area of right flags",
        "trapezoid area under precision against recall, starting from (0, 1)",
        "The area under the precision-recall curve. It flatters tied scores.",
        _TRAPEZOIDS, **_OF_PRECISION,
    ),
    Metric(
        "best_f1", "best F1", "Best balance in reach",
        "the highest F1 at any threshold", "The F1 that these rows would reach with a threshold of their own.",
        OfSweep(_F1.max(), error_bound=(_F1_WITH_POSITIVES_FIRST.max() - _F1.max()).clip(0), columns=_WITH_F1),
        needs="scores", undefined=NO_POSITIVES, no_interval=_BIASED_MAXIMUM,
        no_skill=lambda share, _: 2 * share / (1 + share),
    ),
    Metric(
        "best_f1_threshold", "best F1 threshold", "Best cut-off",
        "the strictest score that reaches the best F1", "The threshold that suits these rows best.",
        OfSweep(sweep.SCORE.filter(_F1.max() - TIE_TOLERANCE <= _F1).max(), columns=_WITH_F1),
        direction=None, bounds=(-math.inf, math.inf), needs="scores", style="threshold", undefined=NO_POSITIVES,
    ),
)  # fmt: skip
