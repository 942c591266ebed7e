"""The few points of a sweep that are worth drawing, each with its exact counts, and the gains table."""

import numpy as np
import polars as pl

from evalreport.metrics.sweep import Floats, Sweep

GAIN_SHARES = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *np.arange(1, 11) / 10])


def points_per_group(split: int, groups: int, classes: int) -> int:
    return int(np.clip(4000 // classes, 10, 150) if split == 0 else np.clip(3000 // (groups * classes), 4, 50))


def thinned(sweep: Sweep, points: int) -> dict[str, np.ndarray]:
    """Evenly along the curve, and closer at the top, where a few rows move precision most."""
    recall = np.fmax(sweep.tp * sweep.per_positive, 0, dtype=np.float32)
    alarms = np.fmax(sweep.fp * sweep.per_negative, 0, dtype=np.float32)
    step = ((recall + np.sqrt(recall) + np.sqrt(alarms)) * (points / 3)).astype(np.int32)
    moved = step - sweep.previous(step)
    keep = (moved > 0) | (sweep.following(moved) > 1)  # a long stride needs both of its ends
    keep[sweep.first] = keep[sweep.last] = True
    at = np.flatnonzero(keep)
    group = np.searchsorted(sweep.bounds, at, side="right") - 1
    # A long run of negatives is a flat stretch of the curve, which ends just above the next corner.
    flat = sweep.weights.above[at] > sweep.negatives[group] / (3 * points)
    before, group = at[flat], np.append(group, group[flat])
    tp, fp = np.append(sweep.tp[at], sweep.tp_before[before]), np.append(sweep.fp[at], sweep.fp_before[before])
    return {
        "group": group,
        "threshold": np.append(sweep.score[at], sweep.score_above[before]),
        "tp": tp,
        "fp": fp,
        "fn": sweep.positives[group] - tp,
        "tn": sweep.negatives[group] - fp,
    }


def gains(sweep: Sweep) -> pl.DataFrame:
    """Of the whole dataset. A share that ends among tied scores takes their positives in proportion."""
    everyone, positives = sweep.positives[0] + sweep.negatives[0], sweep.positives[0]
    flagged: Floats = GAIN_SHARES * everyone
    at = np.searchsorted(sweep.tp + sweep.fp, flagged).clip(0, len(sweep.tp) - 1)
    positive, tied = sweep.weights.positive[at], sweep.weights.tied[at]
    reached = np.clip((flagged - sweep.tp_before[at] - sweep.fp_before[at]) / (positive + tied), 0, 1)
    caught = sweep.tp_before[at] + reached * positive
    recall = caught / positives
    columns = {"flagged": flagged, "positives": caught, "recall": recall, "precision": caught / flagged}
    return pl.DataFrame({"share": GAIN_SHARES, **columns, "lift": recall / GAIN_SHARES})
