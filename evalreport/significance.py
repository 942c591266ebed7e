"""Normal tests and their corrections, shared by comparisons, gaps, findings and gates."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

FEWEST_OF_A_CLASS = 10  # below this, tests raise too many false alarms to judge by
ROUGH_BELOW = 30  # rows of a class, below which intervals cover less than they claim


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


def wilson(share: ArrayLike, trials: ArrayLike, z: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    share, trials = np.asarray(share, float), np.asarray(trials, float)
    centre = (share + z**2 / (2 * trials)) / (1 + z**2 / trials)
    reach = z * np.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2)) / (1 + z**2 / trials)
    return np.where(share == 0, 0, centre - reach), np.where(share == 1, 1, centre + reach)
