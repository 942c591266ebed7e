"""Normal tests and their corrections, shared by comparisons, gaps, findings and gates."""

import math
from statistics import NormalDist
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

FEWEST_OF_A_CLASS = 10  # below this, tests raise too many false alarms to judge by
ROUGH_BELOW = 30  # rows of a class, below which intervals cover less than they claim

Values = TypeVar("Values", float, pl.Expr)


def quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def two_sided_z(confidence_level: float) -> float:
    return quantile((1 + confidence_level) / 2)


def tail(z: ArrayLike) -> NDArray[np.float64]:
    """The chance that a standard normal exceeds `z`."""
    return np.asarray(np.frompyfunc(math.erfc, 1, 1)(np.asarray(z) / math.sqrt(2)) / 2, np.float64)


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Down the first axis. NaN is no test, and stays NaN."""
    p = np.asarray(p_values, float)
    order = np.argsort(p, axis=0)
    remaining = np.isfinite(p).sum(axis=0) - np.arange(len(p)).reshape(-1, *[1] * (p.ndim - 1))
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.maximum.accumulate(np.take_along_axis(p, order, 0) * remaining), 0)
    return np.asarray(np.minimum(adjusted, 1), np.float64)


def unseen_rows(value: Values, lowest: Values, highest: Values, rows: Values, z: float) -> tuple[Values, Values]:
    """The interval of a value that no row moves: a share of rows too small to have been seen may lie at either extreme.

    At a bound this is Wilson's interval. Between the bounds, Wilson's would be wider than that of a model that varies,
    and so let a constant answer pass a test that a poor answer fails.
    """
    unseen = z**2 / (rows + z**2)
    return value - unseen * (value - lowest), value + unseen * (highest - value)
