"""The formulas of the metrics across thresholds: value, influence values, and the error that binning can cause."""

from dataclasses import replace

import numpy as np

from evalreport.metrics.sweep import Estimate, Floats, Places, Sweep

TIE_TOLERANCE = 1e-15  # equal fractions can differ by a rounding error


def _hidden(sweep: Sweep, values: Floats) -> Floats:
    """Zero at the corners that are known to hold a single score."""
    return np.where(False if sweep.coarse is None else sweep.coarse, values, 0.0)


def _scaled(sweep: Sweep, places: Places, divisor: Floats) -> Places:
    scale = sweep.spread(1 / divisor)
    return Places(*(values * scale for values in places))


def outranked_by(sweep: Sweep) -> Places:
    """The share of the group's positives that score above a row, ties counting half."""
    scale = sweep.spread(1 / sweep.positives)
    above = sweep.tp_before * scale
    tied = (sweep.tp * scale + above) / 2
    return Places(tied, tied, above)


def outranked_bound(sweep: Sweep) -> Floats:
    return sweep.highest(_hidden(sweep, sweep.weights.positive)) / 2 / sweep.positives


def roc_auc(sweep: Sweep) -> Estimate:
    positives, negatives = sweep.positives, sweep.negatives
    beaten = sweep.spread(negatives) - (sweep.fp + sweep.fp_before) / 2
    pairs = sweep.total(sweep.weights.positive) * negatives
    value = sweep.total(sweep.weights.positive * beaten) / pairs

    def influence() -> Places:
        area, per_negative, outranked = sweep.spread(value), sweep.spread(1 / negatives), outranked_by(sweep)
        return Places(
            (beaten * per_negative - area) * sweep.spread(1 / positives),
            (outranked.tied - area) * per_negative,
            (outranked.above - area) * per_negative,
        )

    return Estimate(
        value, influence, lambda: sweep.total(_hidden(sweep, sweep.weights.positive * sweep.weights.tied)) / 2 / pairs
    )


def ks(sweep: Sweep) -> Estimate:
    per_positive, per_negative = sweep.spread(1 / sweep.positives), sweep.spread(1 / sweep.negatives)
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
        scale = sweep.spread(1 / sweep.positives)
        negative = by_negative * scale
        return Places((sweep.precision + by_positive - sweep.spread(value)) * scale, negative, negative)

    return Estimate(value, influence, lambda: _precision_bound(sweep))


def _trapezoids(sweep: Sweep, skip_first: bool) -> Estimate:
    height = (sweep.precision + sweep.precision_before) / 2
    width = sweep.weights.positive
    if skip_first:
        width = width.copy()
        width[sweep.first] = 0
    total_width = sweep.total(width)
    value = sweep.total(width * height) / total_width

    def influence() -> Places:
        by_positive, by_negative = sweep.precision_slopes
        before_by_positive, before_by_negative = sweep.precision_before_slopes
        places = Places(
            height - sweep.spread(value) + (by_positive + sweep.following(before_by_positive)) / 2,
            (by_negative + sweep.following(before_by_negative)) / 2,
            (by_negative + before_by_negative) / 2,
        )
        if skip_first:  # a row at the top score acts only through the corners below it
            second = np.minimum(sweep.first + 1, sweep.last)
            places.positive[sweep.first] = (by_positive[second] + before_by_positive[second]) / 2
            places.tied[sweep.first] = places.above[second]
        return _scaled(sweep, places, total_width)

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


def _f1(sweep: Sweep, fp: Floats) -> Floats:
    positives = np.where(sweep.positives > 0, sweep.positives, np.nan)
    return 2 * sweep.tp / (sweep.tp + fp + sweep.spread(positives))


def best_f1(sweep: Sweep) -> Estimate:
    value = sweep.highest(_f1(sweep, sweep.fp))
    return Estimate(
        value, error_bound=lambda: np.maximum(sweep.highest(_hidden(sweep, _f1(sweep, sweep.fp_before))) - value, 0)
    )


def best_f1_threshold(sweep: Sweep) -> Estimate:
    f1 = _f1(sweep, sweep.fp)
    best = sweep.highest(f1)
    threshold = sweep.highest(np.where(f1 >= sweep.spread(best - TIE_TOLERANCE), sweep.score, -np.inf))
    return Estimate(np.where(np.isnan(best), np.nan, threshold))


def largest_tie(sweep: Sweep) -> Floats:
    """The share of the positives on their commonest score, among the scores that several rows have."""
    positive = sweep.weights.positive
    shared = (sweep.weights.tied > 0) | (positive**2 > sweep.squares.positive * (1 + 1e-9))
    return sweep.highest(shared * (positive - _hidden(sweep, positive))) / sweep.positives
