"""The formulas of the metrics across thresholds: value, influence values, and the error that binning can cause."""

from dataclasses import replace

import numpy as np

from evalreport.metrics.sweep import Estimate, Floats, Places, Sweep

TIE_TOLERANCE = 1e-15  # equal fractions can differ by a rounding error


def _hidden(sweep: Sweep, values: Floats) -> Floats:
    """Zero at the corners that are known to hold a single score."""
    return np.where(False if sweep.coarse is None else sweep.coarse, values, 0.0)


def outranked_by(sweep: Sweep) -> Places:
    """The share of the group's positives that score above a row, ties counting half."""
    above = sweep.tp_before * sweep.per_positive
    tied = (sweep.tp * sweep.per_positive + above) / 2
    return Places(tied, tied, above)


def outranked_bound(sweep: Sweep) -> Floats:
    return sweep.highest(_hidden(sweep, sweep.weights.positive)) / 2 / sweep.positives


def roc_auc(sweep: Sweep) -> Estimate:
    negatives = sweep.negatives
    beaten = sweep.spread(negatives) - (sweep.fp + sweep.fp_before) / 2
    pairs = sweep.total(sweep.weights.positive) * negatives
    value = sweep.total(sweep.weights.positive * beaten) / pairs

    def influence() -> Places:
        area, per_negative, outranked = sweep.spread(value), sweep.per_negative, outranked_by(sweep)
        return Places(
            (beaten * per_negative - area) * sweep.per_positive,
            (outranked.tied - area) * per_negative,
            (outranked.above - area) * per_negative,
        )

    return Estimate(
        value, influence, lambda: sweep.total(_hidden(sweep, sweep.weights.positive * sweep.weights.tied)) / 2 / pairs
    )


def ks(sweep: Sweep) -> Estimate:
    per_positive, per_negative = sweep.per_positive, sweep.per_negative
    ahead = sweep.tp * per_positive - sweep.fp * per_negative
    behind = sweep.fp_before * per_negative - sweep.tp_before * per_positive

    def error_bound() -> Floats:
        step = np.maximum(sweep.weights.positive * per_positive, sweep.weights.tied * per_negative)
        return sweep.highest(_hidden(sweep, step))

    return Estimate(np.maximum(sweep.highest(ahead), sweep.highest(behind)), error_bound=error_bound)


def _precision_bound(sweep: Sweep) -> Floats:
    """Whatever the order inside a bin, precision there lies between its negatives-first and positives-first ends."""
    best = np.nan_to_num(sweep.tp / (sweep.tp + sweep.fp_before), nan=1.0)
    worst = np.nan_to_num(sweep.tp_before / (sweep.tp_before + sweep.fp))
    return sweep.total(_hidden(sweep, sweep.weights.positive * (best - worst))) / sweep.positives


def average_precision(sweep: Sweep) -> Estimate:
    value = sweep.total(sweep.weights.positive * sweep.precision) / sweep.total(sweep.weights.positive)

    def influence() -> Places:
        by_positive, by_negative = sweep.precision_slopes
        scale = sweep.per_positive
        negative = by_negative * scale
        return Places((sweep.precision + by_positive - sweep.spread(value)) * scale, negative, negative)

    return Estimate(value, influence, lambda: _precision_bound(sweep))


def _trapezoids(sweep: Sweep, skip_first: bool) -> Estimate:
    width = sweep.weights.positive
    if skip_first:
        width = width.copy()
        width[sweep.first] = 0
    total_width = sweep.total(width)
    value = sweep.total(width * sweep.trapezoid_height) / total_width

    def influence() -> Places:
        slopes, scale = sweep.trapezoid_slopes, sweep.spread(1 / total_width)
        places = Places((slopes.positive - sweep.spread(value)) * scale, slopes.tied * scale, slopes.above * scale)
        if skip_first:  # a row at the top score acts only through the corners below it
            second = np.minimum(sweep.first + 1, sweep.last)
            by_positive = sweep.precision_slopes[0][second] + sweep.precision_before_slopes[0][second]
            places.positive[sweep.first] = by_positive / 2 / total_width
            places.tied[sweep.first] = places.above[second]
        return places

    return Estimate(value, influence, lambda: _precision_bound(sweep))


def pr_auc(sweep: Sweep) -> Estimate:
    return _trapezoids(sweep, skip_first=False)


def average_precision_adjusted(sweep: Sweep) -> Estimate:
    area = _trapezoids(sweep, skip_first=True)
    top_recall = sweep.tp[sweep.first] / sweep.positives
    all_on_top = np.isnan(area.value) & (sweep.positives > 0)

    def error_bound() -> Floats:
        # Leaving out the top score moves the area by at most its recall, and a bin can hide which score that is.
        bound, unknown_top = _precision_bound(sweep), _hidden(sweep, np.ones_like(sweep.tp))[sweep.first] > 0
        return np.minimum(np.where(unknown_top, bound + 2 * top_recall, np.nan_to_num(bound / (1 - top_recall))), 1)

    if not all_on_top.any():
        return replace(area, error_bound=error_bound)
    plain = average_precision(sweep)  # which is then the precision at the top score

    def influence() -> Places:
        assert plain.influence and area.influence
        choice = sweep.spread(all_on_top.astype(float)) > 0
        return Places(*(np.where(choice, *both) for both in zip(plain.influence(), area.influence(), strict=True)))

    return Estimate(np.where(all_on_top, plain.value, area.value), influence, error_bound)


def best_f1(sweep: Sweep) -> Estimate:
    value = sweep.highest(sweep.f1)
    return Estimate(
        value, error_bound=lambda: np.maximum(sweep.highest(_hidden(sweep, sweep.f1_with(sweep.fp_before))) - value, 0)
    )


def best_f1_threshold(sweep: Sweep) -> Estimate:
    f1 = sweep.f1
    best = sweep.highest(f1)
    threshold = sweep.highest(np.where(f1 >= sweep.spread(best - TIE_TOLERANCE), sweep.score, -np.inf))
    return Estimate(np.where(np.isnan(best), np.nan, threshold))


def _tied_positives(sweep: Sweep) -> Floats:
    """At each corner whose score several rows have."""
    positive = sweep.weights.positive
    shared = (sweep.weights.tied > 0) | (positive**2 > sweep.squares.positive * (1 + 1e-9))
    return np.where(shared, positive - _hidden(sweep, positive), 0)


def largest_tie(sweep: Sweep) -> Floats:
    """The share of the positives on their commonest score, among the scores that several rows have."""
    return sweep.highest(_tied_positives(sweep)) / sweep.positives


def top_tie(sweep: Sweep) -> Floats:
    """The share of the positives on the top score, if several rows have it."""
    return _tied_positives(sweep)[sweep.first] / sweep.positives
