"""Textbook tests, corrections and score intervals, which know nothing of the tables that they are used on."""

import math
from functools import cache
from statistics import NormalDist
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

FEWEST_OF_A_CLASS = 10  # below this, tests raise too many false alarms to judge by
ROUGH_BELOW = 30  # rows of a class, below which intervals cover less than they claim
FEW_CLUSTERS = 30  # below which the spread between clusters is itself unsure

Floats = NDArray[np.float64]
Values = TypeVar("Values", float, pl.Expr)


def quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def two_sided_z(confidence_level: float) -> float:
    return quantile((1 + confidence_level) / 2)


def tail(z: ArrayLike) -> Floats:
    """The chance that a standard normal exceeds `z`."""
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(np.asarray(z) / math.sqrt(2)) / 2, np.float64)


def t_as_z(t: pl.Expr, degrees: pl.Expr) -> pl.Expr:
    """The normal deviate with the same tail as Student's `t`, by Wallace's approximation, which errs toward caution."""
    return (8 * degrees + 1) / (8 * degrees + 3) * (degrees * (t**2 / degrees).log1p()).sqrt()


def z_as_t(z: float, degrees: pl.Expr) -> pl.Expr:
    """The inverse of `t_as_z`."""
    exponent = (z * (8 * degrees + 3) / (8 * degrees + 1)) ** 2 / degrees
    return (degrees * 2 * (exponent / 2).sinh() * (exponent / 2).exp()).sqrt()  # eˣ − 1, with its digits near 0


def critical_value(z: float, count: pl.Expr) -> pl.Expr:
    """Student's t for a spread that was estimated from `count` things, and `z` where that is null."""
    return z_as_t(z, (count - 1).clip(1)).fill_null(z)


def holm_of_sorted(p_values: pl.Expr) -> pl.Expr:
    """Holm's correction of p-values in rising order. Null is no test, and stays null."""
    remaining = p_values.count() + 1 - p_values.cum_count()
    return (p_values * remaining).cum_max().clip(upper_bound=1)


def holm(p_values: ArrayLike) -> Floats:
    """In any order. NaN is no test, and stays NaN."""
    table = pl.DataFrame({"p": np.asarray(p_values, float)}, nan_to_null=True)
    return table.select(holm_of_sorted(pl.col("p")).over(order_by="p")).to_series().to_numpy()


def wilson(share: pl.Expr, trials: pl.Expr, z: float | pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    centre = (share + z**2 / (2 * trials)) / (1 + z**2 / trials)
    reach = z * (share * (1 - share) / trials + z**2 / (4 * trials**2)).sqrt() / (1 + z**2 / trials)
    return pl.when(share == 0).then(0).otherwise(centre - reach), pl.when(share == 1).then(1).otherwise(centre + reach)


def unseen_rows(value: Values, lowest: Values, highest: Values, rows: Values, z: float) -> tuple[Values, Values]:
    """The interval of a value that no row moves: a share of rows too small to have been seen may lie at either extreme.

    At a bound this is Wilson's interval. Between the bounds, Wilson's would be wider than that of a model that varies,
    and so let a constant answer pass a test that a poor answer fails.
    """
    unseen = z**2 / (rows + z**2)
    return value - unseen * (value - lowest), value + unseen * (highest - value)


def newcombe(area: Floats, positives: Floats, negatives: Floats, z: Floats) -> tuple[Floats, Floats]:
    """The score interval of a ROC AUC, which needs no observed variance. Its ends are found by bisection."""

    def plausible(true: Floats) -> NDArray[np.bool_]:
        overlap = (1 - true) / (2 - true) + true / (1 + true)
        variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * overlap) / (positives * negatives)
        return (area - true) ** 2 <= z**2 * variance

    inside, outside = np.stack([area, area]), np.stack([np.zeros_like(area), np.ones_like(area)])
    for _ in range(50):
        middle = (inside + outside) / 2
        accepted = plausible(middle)
        inside, outside = np.where(accepted, middle, inside), np.where(accepted, outside, middle)
    return inside[0], inside[1]


def chi_square_tail(value: float, degrees: int) -> float:
    """The chance of a higher value. For whole degrees of freedom it is a finite sum."""
    if value <= 0:
        return 1.0
    half, is_odd = value / 2, degrees % 2
    powers = (step + is_odd / 2 for step in range(degrees // 2))
    terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return terms + is_odd * math.erfc(math.sqrt(half))


@cache
def chi_square_quantile(probability: float, degrees: int) -> float:
    low, high = 0.0, 2.0 * degrees + 200
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if chi_square_tail(middle, degrees) > 1 - probability else (low, middle)
    return high
