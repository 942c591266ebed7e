"""The metrics of a threshold sweep, each with its derivatives and the error that a streamed dataset's bins can cause."""

import math

import polars as pl

from evalreport.metrics import sweep
from evalreport.metrics.counts import NO_POSITIVES, ONE_CLASS
from evalreport.metrics.formulas import Derivatives, OfClassPairs, OfSweep, Rescaled
from evalreport.metrics.metric import Metric
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, FP, FP_BEFORE, POSITIVES, TP, TP_BEFORE, VALUE

TIE_TOLERANCE = 1e-15  # equal fractions can differ by a rounding error
_BIASED_MAXIMUM = "it is a maximum over thresholds, which noise pushes upward"


def _per_row(weight: pl.Expr, rows: pl.Expr) -> pl.Expr:
    """1 / weight, stretched so that a class's variance is a sample variance, over n − 1, as DeLong's is."""
    stretch = pl.when(rows > sweep.SEVERAL).then((rows / (rows - 1)).sqrt()).otherwise(1)
    return (stretch / weight.first()).over(sweep.CURVE)


# Ties count half.
_NEGATIVES_BELOW = ALL_NEGATIVES - (FP + FP_BEFORE) / 2
_SHARE_OVER_TIED = (TP + TP_BEFORE) / 2 / ALL_POSITIVES
_SHARE_OVER_ABOVE = TP_BEFORE / ALL_POSITIVES
_PAIRS = POSITIVES.sum() * ALL_NEGATIVES.first()

ROC_AUC = Metric(
    "roc_auc",
    "ROC AUC",
    "Ranked rightly",
    "area under recall against false positive rate; ties count half",
    "The chance that a random positive scores above a random negative.",
    OfSweep(
        value=(POSITIVES * _NEGATIVES_BELOW).sum() / _PAIRS,
        columns={
            "per_positive": _per_row(ALL_POSITIVES, sweep.EFFECTIVE_POSITIVES),
            "per_negative": _per_row(ALL_NEGATIVES, sweep.EFFECTIVE_NEGATIVES),
        },
        derivatives=Derivatives(
            positive=(_NEGATIVES_BELOW / ALL_NEGATIVES - VALUE) * pl.col("per_positive"),
            tied=(_SHARE_OVER_TIED - VALUE) * pl.col("per_negative"),
            above=(_SHARE_OVER_ABOVE - VALUE) * pl.col("per_negative"),
        ),
        error_bound=sweep.if_coarse(POSITIVES * sweep.TIED).sum() / 2 / _PAIRS,
    ),
    moves_with_prevalence=False,
    needs="scores",
    undefined=ONE_CLASS,
    no_skill=lambda prevalence: 0.5,
    newcombe=True,
)

# The ROC AUC of class i against class j is the share of i's rows that outrank a row of j, averaged over j's rows.
ONE_AGAINST_ONE = OfClassPairs(
    Derivatives(positive=0 * POSITIVES, tied=_SHARE_OVER_TIED, above=_SHARE_OVER_ABOVE),
    error_bound=sweep.if_coarse(POSITIVES).max() / 2 / ALL_POSITIVES.first(),
)

GINI = Metric(
    "gini",
    "Gini",
    "Ranking skill",
    "2 × ROC AUC − 1",
    "ROC AUC stretched so that guessing scores 0.",
    Rescaled(ROC_AUC.name, scale=2, shift=-1),
    bounds=(-1, 1),
    moves_with_prevalence=False,
    needs="scores",
    undefined=ONE_CLASS,
    no_skill=lambda prevalence: 0.0,
    newcombe=True,
)

KS = Metric(
    "ks",
    "KS",
    "Widest separation",
    "largest absolute gap between recall and false positive rate",
    "How far apart the scores of the two classes lie at the best cut (Kolmogorov–Smirnov).",
    OfSweep(
        value=pl.max_horizontal(
            (sweep.RECALL - sweep.FALSE_POSITIVE_RATE).max(),
            (FP_BEFORE / ALL_NEGATIVES - TP_BEFORE / ALL_POSITIVES).max(),
        ),
        error_bound=sweep.if_coarse(pl.max_horizontal(POSITIVES / ALL_POSITIVES, sweep.TIED / ALL_NEGATIVES)).max(),
    ),
    moves_with_prevalence=False,
    needs="scores",
    undefined=ONE_CLASS,
    no_interval=_BIASED_MAXIMUM,
    no_skill=lambda prevalence: 0.0,
)

# A corner adds positives × precision to the area. One more flagged row moves that by `share` × (truth − precision).
_PRECISION, _SHARE = pl.col("precision"), pl.col("share")
_AT_THE_CORNER = {"precision": sweep.PRECISION, "share": POSITIVES / (TP + FP)}
_BY_POSITIVE, _BY_NEGATIVE = _SHARE * (1 - _PRECISION), _SHARE * _PRECISION * -1

# Whatever the order inside a bin, precision there lies between its negatives-first and positives-first ends.
_PRECISION_RANGE = (TP / (TP + FP_BEFORE)).fill_nan(1) - (TP_BEFORE / (TP_BEFORE + FP)).fill_nan(0)
_PRECISION_BOUND = sweep.if_coarse(POSITIVES * _PRECISION_RANGE).sum() / ALL_POSITIVES.first()

AVERAGE_PRECISION = Metric(
    "average_precision",
    "average precision",
    "Clean top of the list",
    "Σ (Rₖ − Rₖ₋₁) Pₖ over the distinct scores, with R₀ = 0",
    "How cleanly the positives sit at the top of the list: precision, averaged over every level of recall.",
    OfSweep(
        value=(POSITIVES * _PRECISION).sum() / POSITIVES.sum(),
        columns=_AT_THE_CORNER | {"by_negative": sweep.sum_from_here_down(_BY_NEGATIVE) / ALL_POSITIVES},
        derivatives=Derivatives(
            positive=(_PRECISION + sweep.sum_from_here_down(_BY_POSITIVE) - VALUE) / ALL_POSITIVES,
            tied=pl.col("by_negative"),
            above=pl.col("by_negative"),
        ),
        error_bound=_PRECISION_BOUND,
    ),
    needs="scores",
    undefined=NO_POSITIVES,
    no_skill=lambda prevalence: prevalence,
)

# A trapezoid's height is the mean of precision at a corner and just above it. A row at a corner's score moves that
# corner's right side, and both sides of every corner below.
_PRECISION_BEFORE, _SHARE_BEFORE, _HEIGHT = pl.col("precision_before"), pl.col("share_before"), pl.col("height")
_AREA_BY_POSITIVE, _AREA_BY_TIED, _AREA_BY_ABOVE = map(pl.col, ("area_by_positive", "area_by_tied", "area_by_above"))
_BEFORE_BY_POSITIVE, _BEFORE_BY_NEGATIVE = _SHARE_BEFORE * (1 - _PRECISION_BEFORE), -_SHARE_BEFORE * _PRECISION_BEFORE
_TRAPEZOIDS = _AT_THE_CORNER | {
    "precision_before": pl.when(sweep.IS_FIRST).then(1).otherwise(TP_BEFORE / (TP_BEFORE + FP_BEFORE)),
    "share_before": pl.when(sweep.IS_FIRST).then(0).otherwise(POSITIVES / (TP_BEFORE + FP_BEFORE)),
    "height": (_PRECISION + _PRECISION_BEFORE) / 2,
    "area_by_positive": sweep.sum_from_here_down(_BY_POSITIVE + sweep.following(_BEFORE_BY_POSITIVE)) / 2,
    "area_by_tied": sweep.sum_from_here_down(_BY_NEGATIVE + sweep.following(_BEFORE_BY_NEGATIVE)) / 2,
    "area_by_above": _AREA_BY_TIED + _BEFORE_BY_NEGATIVE / 2,
}

PR_AUC = Metric(
    "pr_auc",
    "PR AUC",
    "Area of right flags",
    "trapezoid area under precision against recall, starting from (0, 1)",
    "The area under the precision-recall curve. It flatters tied scores.",
    OfSweep(
        value=(POSITIVES * _HEIGHT).sum() / POSITIVES.sum(),
        columns=_TRAPEZOIDS,
        derivatives=Derivatives(
            positive=(_HEIGHT + _AREA_BY_POSITIVE - VALUE) / ALL_POSITIVES,
            tied=_AREA_BY_TIED / ALL_POSITIVES,
            above=_AREA_BY_ABOVE / ALL_POSITIVES,
        ),
        error_bound=_PRECISION_BOUND,
    ),
    needs="scores",
    undefined=NO_POSITIVES,
    no_skill=lambda prevalence: prevalence,
)

# The top corner has no trapezoid, so a row there acts only through the corners below. When every positive is at the
# top there is no area at all, and the value is the precision at that score.
_WIDTH, _TOTAL_WIDTH = pl.col("width"), pl.col("total_width")
_TOP_RECALL = sweep.RECALL.first()


def _adjusted_derivative(elsewhere: pl.Expr, at_the_top: pl.Expr, all_on_top: pl.Expr) -> pl.Expr:
    of_area = pl.when(sweep.IS_FIRST).then(at_the_top).otherwise(elsewhere) / _TOTAL_WIDTH
    return pl.when(_TOTAL_WIDTH > 0).then(of_area).otherwise(all_on_top / ALL_POSITIVES)


AVERAGE_PRECISION_ADJUSTED = Metric(
    "average_precision_adjusted",
    "adjusted average precision",
    "Clean top of the list, adjusted",
    "trapezoid area under precision against recall from the top score down, over 1 − recall at the top score",
    "Average precision over the part of the curve that exists, scaled to full width. It misleads on tied scores.",
    OfSweep(
        value=pl.when(_WIDTH.sum() > 0)
        .then((_WIDTH * _HEIGHT).sum() / _WIDTH.sum())
        .when(ALL_POSITIVES.first() > 0)
        .then(_PRECISION.first()),
        columns=_TRAPEZOIDS
        | {
            "width": pl.when(sweep.IS_FIRST).then(0).otherwise(POSITIVES),
            "total_width": _WIDTH.sum().over(sweep.CURVE),
        },
        derivatives=Derivatives(
            _adjusted_derivative(
                _HEIGHT + _AREA_BY_POSITIVE - VALUE, _AREA_BY_POSITIVE - _BY_POSITIVE / 2, all_on_top=_BY_POSITIVE
            ),
            _adjusted_derivative(_AREA_BY_TIED, sweep.following(_AREA_BY_ABOVE), all_on_top=_BY_NEGATIVE),
            pl.when(_TOTAL_WIDTH > 0).then(_AREA_BY_ABOVE / _TOTAL_WIDTH).otherwise(0),
        ),
        # Leaving out the top score moves the area by at most its recall, and a bin can hide which score that is.
        error_bound=pl.when(sweep.COARSE.first())
        .then(_PRECISION_BOUND + 2 * _TOP_RECALL)
        .otherwise((_PRECISION_BOUND / (1 - _TOP_RECALL)).fill_nan(0))
        .clip(upper_bound=1),
    ),
    needs="scores",
    undefined=NO_POSITIVES,
    no_skill=lambda prevalence: prevalence,
)

_F1 = pl.col("f1")
_WITH_F1 = {"f1": pl.when(ALL_POSITIVES > 0).then(2 * TP / (TP + FP + ALL_POSITIVES))}
_F1_WITH_POSITIVES_FIRST = 2 * TP / (TP + FP_BEFORE + ALL_POSITIVES)

BEST_F1 = Metric(
    "best_f1",
    "best F1",
    "Best balance in reach",
    "the highest F1 at any threshold",
    "The F1 that these rows would reach with a threshold of their own.",
    OfSweep(
        value=_F1.max(),
        columns=_WITH_F1,
        error_bound=(sweep.if_coarse(_F1_WITH_POSITIVES_FIRST).max() - _F1.max()).clip(0),
    ),
    needs="scores",
    undefined=NO_POSITIVES,
    no_interval=_BIASED_MAXIMUM,
    no_skill=lambda prevalence: 2 * prevalence / (1 + prevalence),
)

BEST_F1_THRESHOLD = Metric(
    "best_f1_threshold",
    "best F1 threshold",
    "Best cut-off",
    "the highest score that reaches the best F1",
    "The threshold that suits these rows best.",
    OfSweep(sweep.SCORE.filter(_F1.max() - TIE_TOLERANCE <= _F1).max(), columns=_WITH_F1),
    direction=None,
    bounds=(-math.inf, math.inf),
    needs="scores",
    style="threshold",
    undefined=NO_POSITIVES,
)

# In the order of the report's tables.
METRICS = (ROC_AUC, GINI, KS, AVERAGE_PRECISION, AVERAGE_PRECISION_ADJUSTED, PR_AUC, BEST_F1, BEST_F1_THRESHOLD)
