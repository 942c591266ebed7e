"""The metrics that judge probabilities."""

import math

import polars as pl

from evalreport.metrics.formulas import OfBins, OfRows
from evalreport.metrics.metric import Metric, Setting

CALIBRATION_BINS = Setting("calibration_bins", "Equal-width bins of `calibration_error`.", 10, at_least=1, at_most=1000)


def entropy(*shares: float) -> float:
    return -sum(share * math.log(share) for share in shares if share > 0)


METRICS = (
    Metric(
        "log_loss", "log loss", "Surprise",
        "−mean log probability of the true class",
        "How surprised the model is by what happened. Confident mistakes cost the most.",
        OfRows(-pl.col("log_probability")),
        direction="lower", bounds=(0, math.inf), needs="probabilities",
        no_skill=lambda share, _: entropy(share, 1 - share),
    ),
    Metric(
        "brier", "Brier score", "Error of the probabilities",
        "mean squared error of the probability; summed over the classes when multiclass",
        "How far the probabilities lie from what happened.",
        OfRows(pl.col("squared_error")),
        direction="lower", needs="probabilities", no_skill=lambda share, _: share * (1 - share),
    ),
    Metric(
        "calibration_error", "calibration error", "Gap to the true chance",
        "row-weighted mean of |observed − predicted| over equal-width bins; of the top class when multiclass",
        "The typical gap between the stated probability and how often it comes true.",
        OfBins((pl.col("observed") - pl.col("predicted")).abs().sum() / pl.col("weight").sum()),
        direction="lower", needs="probabilities", settings=(CALIBRATION_BINS,),
        no_interval="noise alone makes it positive",
    ),
)  # fmt: skip
