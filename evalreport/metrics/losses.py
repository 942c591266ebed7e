"""The metrics that judge probabilities."""

import math

import polars as pl

from evalreport.metrics.counts import ONE_CLASS
from evalreport.metrics.formulas import OfBins, OfFit, OfRows, ratio_of_means
from evalreport.metrics.metric import Metric, Setting

CALIBRATION_BINS = Setting("calibration_bins", "Equal-width bins of `calibration_error`.", 10, at_least=1, at_most=1000)


def entropy(*shares: float) -> float:
    return -sum(share * math.log(share) for share in shares if share > 0)


# In a calibrated bin, the gap is about normal, whose mean size is √(2 × variance / π). A bin that seldom holds the
# rarer outcome at all has the smaller mean of twice the expected count.
_SHARE = pl.col("predicted") / pl.col("weight")
_SPREAD = (_SHARE * (1 - _SHARE)).clip(0)
_GAP_BY_CHANCE = pl.min_horizontal(
    (2 / math.pi * pl.col("squared_weight") * _SPREAD).sqrt(), 2 * pl.col("weight") * _SPREAD
)
_UNBOUNDED = (-math.inf, math.inf)

METRICS = (
    Metric(
        "log_loss", "log loss", "Surprise",
        "−mean log probability of the true class",
        "How surprised the model is by what happened. Confident mistakes cost the most.",
        OfRows(-pl.col("log_probability")),
        direction="lower", bounds=(0, math.inf), needs="probabilities",
        no_skill=lambda share, _: entropy(share, 1 - share),
        lay_phrase="error in the probabilities",
    ),
    Metric(
        "brier", "Brier score", "Error of the probabilities",
        "mean squared error of the probability; summed over the classes when multiclass",
        "How far the probabilities lie from what happened.",
        OfRows(pl.col("squared_error")),
        direction="lower", needs="probabilities", no_skill=lambda share, _: share * (1 - share),
        lay_phrase="error in the probabilities",
    ),
    Metric(
        "calibration_error", "calibration error", "Gap to the true chance",
        "row-weighted mean of |observed − predicted| over equal-width bins; of the top class when multiclass",
        "The typical gap between the stated probability and how often it comes true.",
        OfBins((pl.col("observed") - pl.col("predicted")).abs().sum() / pl.col("weight").sum()),
        direction="lower", needs="probabilities", settings=(CALIBRATION_BINS,),
        no_interval="noise alone makes it positive", noise_floor="calibration_noise_floor",
    ),
    Metric(
        "calibration_noise_floor", "noise floor of calibration error", "Gap by chance alone",
        "the expected calibration error if every probability were true",
        "The calibration error that a perfectly calibrated model would show on as many independent rows.",
        OfBins(_GAP_BY_CHANCE.sum() / pl.col("weight").sum()),
        direction=None, needs="probabilities", settings=(CALIBRATION_BINS,),
        no_interval="it follows from the probabilities alone",
    ),
    Metric(
        "calibration_slope", "calibration slope", "Spread of the probabilities",
        "slope of an unpenalised logistic fit of the label on logit p",
        "Below 1 the probabilities are too extreme, and above 1 too timid.",
        OfFit("slope"),
        on_request=True, direction=None, ideal=1, bounds=_UNBOUNDED, needs="probabilities",
        undefined="the scores are all alike or separate the classes completely, or only one class is present",
    ),
    Metric(
        "calibration_intercept", "calibration intercept", "Level of the probabilities",
        "intercept of a logistic fit of the label with logit p as its offset",
        "Below 0 the probabilities are too high on the whole, and above 0 too low.",
        OfFit("intercept"),
        on_request=True, direction=None, ideal=0, bounds=_UNBOUNDED, needs="probabilities", undefined=ONE_CLASS,
    ),
    Metric(
        "observed_expected_ratio", "observed over expected", "Cases for each one predicted",
        "Σ label / Σ p", "How many positives occurred for each one that the probabilities predict.",
        ratio_of_means(pl.col("truth").cast(pl.Float64), pl.col("probability")),
        on_request=True, direction=None, ideal=1, bounds=(0, math.inf), needs="probabilities",
        undefined="every probability is 0",
    ),
)  # fmt: skip
