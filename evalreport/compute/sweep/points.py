"""The few points of each curve that are worth drawing, each with its exact counts."""

import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.sweep.table import Sweep
from evalreport.metrics import sweep
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, FP, TP


def points_per_curve(layout: Layout, segmentation: int) -> int:
    classes = len(layout.classes)
    if segmentation == 0:
        return min(max(4000 // classes, 10), 150)
    return min(max(3000 // (layout.groups * classes), 4), 50)


def thinned(table: Sweep) -> pl.DataFrame:
    """About `points` for each curve: evenly along it, and closer at the top, where a few rows move precision most."""
    recall = (TP * (1 / ALL_POSITIVES)).cast(pl.Float32).fill_nan(0)
    alarms = (FP * (1 / ALL_NEGATIVES)).cast(pl.Float32).fill_nan(0)
    distance = (recall + recall.sqrt() + alarms.sqrt()) * (pl.col("points") / 3).cast(pl.Float32)
    stride = pl.col("stride")
    kept = table.lazy().with_columns(stride=distance.cast(pl.Int32).diff())
    # A long stride needs both of its ends.
    corners = kept.filter(sweep.IS_FIRST | sweep.IS_LAST | (stride > 0) | (stride.shift(-1) > 1)).collect(
        engine="in-memory"
    )
    # A long run of negatives is a flat stretch of the curve, which ends just above the next corner.
    flat_ends = corners.filter(ALL_NEGATIVES / (3 * pl.col("points")) < sweep.ABOVE)
    flat_ends = flat_ends.with_columns(score="score_above", tp=sweep.TP_BEFORE, fp=sweep.FP_BEFORE)
    points = pl.concat([corners, flat_ends])
    return points.select(sweep.CURVE, threshold="score", tp=TP, fp=FP, fn=ALL_POSITIVES - TP, tn=ALL_NEGATIVES - FP)
