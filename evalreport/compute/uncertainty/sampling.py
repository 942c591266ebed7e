"""The guard for sampled negatives.

Where each negative stands for many, the top of a model's list often holds none of them. Precision there is then too
high, and no derivative shows it. So the value is taken once more with one further negative on top: its `shift`.
"""

from collections.abc import Mapping

import polars as pl

from evalreport.compute.estimates import Estimates
from evalreport.compute.sweep.table import Sweep, measure
from evalreport.compute.totals import aggregate
from evalreport.metrics import default_average, sweep
from evalreport.metrics.counts import FN, FP, TN, TP
from evalreport.metrics.formulas import OfSweep
from evalreport.metrics.selections import SAMPLING_CHECK
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, CURVE
from evalreport.predictions import TaskKind

SAMPLED_FROM = 1.5  # times the weight of a positive
_SLIGHT = 0.001  # a shift that changes no digit of the report


def _unseen_weight(of_a_negative: pl.Expr, of_a_positive: pl.Expr) -> pl.Expr:
    """W − 1 where a negative weighs W and a positive 1, on any scale of the weights."""
    is_sampled = (of_a_negative / of_a_positive).fill_nan(0) >= SAMPLED_FROM
    return pl.when(is_sampled).then(of_a_negative - of_a_positive).otherwise(0)


def count_shifts(counts: pl.DataFrame, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    of_a_negative = pl.sum_horizontal("fp_squared", "tn_squared") / (FP + TN)
    of_a_positive = pl.sum_horizontal("tp_squared", "fn_squared") / (TP + FN)
    shifted = counts.with_columns(fp=FP + _unseen_weight(of_a_negative, of_a_positive))
    drops = counts.select(**formulas) - shifted.select(**formulas)
    return drops.select(pl.all().clip(0))  # a false alarm can raise a kappa that is below 0


def sweep_shifts(swept: Sweep, formulas: Mapping[str, OfSweep], values: pl.DataFrame) -> pl.DataFrame:
    of_a_negative = (sweep.TIED_SQUARED.sum() + sweep.ABOVE_SQUARED.sum()) / ALL_NEGATIVES.first()
    of_a_positive = sweep.POSITIVES_SQUARED.sum() / ALL_POSITIVES.first()
    unseen = aggregate(swept, [CURVE], unseen=_unseen_weight(of_a_negative, of_a_positive))["unseen"]
    values = values[list(formulas)]
    if not unseen.sum():
        return values * 0
    by_corner = unseen.gather(swept[CURVE].rle_id())
    shifted = Sweep(swept.with_columns(pl.col("fp", "fp_before", "all_negatives") + by_corner))
    plain = {name: OfSweep(formula.value, columns=formula.columns) for name, formula in formulas.items()}
    return values - measure(shifted, plain)["value"]


def telling_shifts(whole: Estimates, task: TaskKind) -> dict[int, float]:
    """By model, the shifts of average precision on the whole dataset that exceed its standard error."""
    table = whole.filter(
        pl.col("metric").is_in(SAMPLING_CHECK),
        pl.col("average").eq_missing(default_average(SAMPLING_CHECK[0], task)),
        pl.col("shift") > pl.col("variance").sqrt().fill_null(0).clip(_SLIGHT),
    )
    return dict(table.group_by("model").agg(pl.col("shift").max()).sort("model").iter_rows())
