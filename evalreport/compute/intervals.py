"""Confidence intervals that stay within a metric's bounds."""

import numpy as np

from evalreport.compute.layout import Measured
from evalreport.metrics.sweep import Flags, Floats

_NEGLIGIBLE = 1e-12  # slopes and sums are good to about this, relative to the value


def wilson(share: Floats, trials: Floats, z: float) -> tuple[Floats, Floats]:
    centre = (share + z**2 / (2 * trials)) / (1 + z**2 / trials)
    reach = z * np.sqrt(share * (1 - share) / trials + z**2 / (4 * trials**2)) / (1 + z**2 / trials)
    return np.where(share == 0, 0, centre - reach), np.where(share == 1, 1, centre + reach)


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
