"""The metrics in money. A row's stake is what a mistake on it costs: a miss if it is positive, else a false alarm."""

import math

import polars as pl

from evalreport.metrics.counts import ALL, FN, FP
from evalreport.metrics.formulas import OfCounts, OfRows, ratio_of_means
from evalreport.metrics.metric import Metric

FP_COST, FN_COST = pl.col("false_positive_cost"), pl.col("false_negative_cost")
_STAKE, _TRUTH, _FLAGGED = pl.col("stake"), pl.col("truth"), pl.col("flagged")

COST = Metric(
    "cost", "cost per row", "Cost of mistakes",
    "the sum of each mistake's cost / all", "What the mistakes cost, on average per row.",
    OfCounts((FP * FP_COST + FN * FN_COST) / ALL),
    direction="lower", bounds=(0, math.inf), needs="costs", few_rows="mistakes",
)  # fmt: skip
COST_OF_EACH_ROW = OfRows(_STAKE * _TRUTH.xor(_FLAGGED))  # its formula when a cost is a column

METRICS = (
    COST,
    Metric(
        "recall_by_value", "recall by value", "Value caught",
        "miss costs of the positives that are flagged / miss costs of all positives",
        "Of the money at stake in the positives, the share that is caught.",
        ratio_of_means(_STAKE * (_TRUTH & _FLAGGED), _STAKE * _TRUTH),
        needs="amounts", style="percent", moves_with_prevalence=False, trades_off=True, few_rows="amounts",
        undefined="no positive has a cost above 0",
    ),
)  # fmt: skip
