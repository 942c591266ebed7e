"""Confidence intervals that stay within a metric's bounds."""

import numpy as np

from evalreport.compute.layout import Measured
from evalreport.metrics.sweep import Flags, Floats
from evalreport.significance import wilson

_NEGLIGIBLE = 1e-12  # slopes and sums are good to about this, relative to the value


def interval(measured: Measured, bounds: tuple[float, float], z: float) -> tuple[Floats, Floats, Floats]:
    """Standard error, low and high. Built on the logit scale between two bounds, and on the log scale above one."""
    value, (lowest, highest) = measured.value, bounds
    error = np.sqrt(np.full_like(value, np.nan) if measured.variance is None else measured.variance)
    if measured.trials is not None:
        return np.where(np.isnan(value), np.nan, error), *wilson(value, measured.trials, z)
    inside = (value > lowest + _NEGLIGIBLE * abs(lowest)) & (value < highest - _NEGLIGIBLE)
    error = np.where(inside & (error > _NEGLIGIBLE * np.abs(value)), error, np.nan)
    if np.isinf(highest):
        factor = np.exp(z * error / value)
        return error, value / factor, value * factor
    width = highest - lowest
    share = (value - lowest) / width
    factor = np.exp(z * error / width / (share * (1 - share)))
    odds_against = (1 - share) / share
    return error, lowest + width / (1 + odds_against * factor), lowest + width / (1 + odds_against / factor)


def newcombe(area: Floats, positives: Floats, negatives: Floats, z: float) -> tuple[Floats, Floats]:
    """The score interval of a ROC AUC, which needs no observed variance."""

    def plausible(true: Floats) -> Flags:
        overlap = (1 - true) / (2 - true) + true / (1 + true)
        variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * overlap) / (positives * negatives)
        return (area - true) ** 2 <= z**2 * variance

    def edge_toward(bound: float) -> Floats:
        inside, outside = area, np.full_like(area, bound)
        for _ in range(60):
            middle = (inside + outside) / 2
            accepted = plausible(middle)
            inside, outside = np.where(accepted, middle, inside), np.where(accepted, outside, middle)
        return inside

    return edge_toward(0), edge_toward(1)


def unseen_rows(value: Floats, lowest: float, highest: Floats | float, rows: Floats, z: float) -> tuple[Floats, Floats]:
    """For a value that no row moves: a share of rows too small to have been seen may lie at either extreme.

    At a bound this is Wilson's interval. Between the bounds, Wilson's would be wider than that of a model that varies,
    and so let a constant answer pass a test that a poor answer fails.
    """
    unseen = z**2 / (rows + z**2)
    return value - unseen * (value - lowest), value + unseen * (highest - value)
