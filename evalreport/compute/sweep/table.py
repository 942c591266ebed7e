"""A sweep as a Polars frame, with the metrics and the points read off it. `metrics/sweep.py` has its columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, NewType

import polars as pl

from evalreport.compute.layout import Layout
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics import sweep
from evalreport.metrics.formulas import OfSweep
from evalreport.metrics.sweep import ABOVE, ALL_NEGATIVES, ALL_POSITIVES, CURVE, FP, IS_FIRST, TP

Sweep = NewType("Sweep", pl.DataFrame)
PLACES = ("positives", "tied", "above")
BLOCK_CORNERS = 2**17


class Corners(NamedTuple):
    """Of one score column in the groups of one segmentation, which `curve` numbers from 0."""

    table: pl.DataFrame  # curve, score, score_above, coarse, and the weight and squared weight in each place
    locate: Callable[[pl.DataFrame], pl.Series] | None  # each row's place × the number of corners + its corner


def in_blocks(corners: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Of whole curves, since formulas widen a sweep to some forty columns."""
    curve, start = corners[CURVE], 0
    while start < corners.height:
        stop = curve.search_sorted(curve[min(start + BLOCK_CORNERS, corners.height) - 1], "right")
        yield corners.slice(start, stop - start)
        start = stop


def sweep_of(corners: pl.DataFrame, settings: Sequence[pl.Expr] = ()) -> Sweep:
    """Adds the running counts. Summing each curve apart keeps a heavy group from costing a light one its digits."""
    curve, steps = pl.col(CURVE), corners.set_sorted(CURVE).lazy()
    steps = steps.with_columns(
        *settings,
        is_first=curve.ne_missing(curve.shift(1)),
        tp=sweep.POSITIVES.cum_sum().over(CURVE),
        fp=(sweep.TIED + ABOVE).cum_sum().over(CURVE),
    )
    steps = steps.with_columns(
        tp_before=pl.when(IS_FIRST).then(0).otherwise(TP.shift(1)),
        fp_before=pl.when(IS_FIRST).then(0).otherwise(FP.shift(1)) + ABOVE,
        all_positives=TP.last().over(CURVE),
        all_negatives=FP.last().over(CURVE),
    )
    if "positives_stake" in corners:
        caught, alarms = pl.col("positives_stake"), pl.col("tied_stake") + pl.col("above_stake")
        missed = pl.when(IS_FIRST).then(0).otherwise(caught).shift(-1, fill_value=0)  # by the corner above
        steps = steps.with_columns(
            tp_stake=caught.cum_sum().over(CURVE),
            fp_stake=alarms.cum_sum().over(CURVE),
            fn_stake=sweep.sum_from_here_down(missed),
        )
    return Sweep(steps.collect(engine="in-memory"))


def points_per_curve(layout: Layout, segmentation: int) -> int:
    if segmentation == 0:
        return min(max(4000 // len(layout.classes), 10), 150)
    return min(max(3000 // (layout.groups * len(layout.classes)), 4), 50)


def thinned(table: Sweep) -> pl.DataFrame:
    """About `points` for each curve: evenly along it, and closer at the top, where a few rows move precision most."""
    recall, alarms = (rate.cast(pl.Float32).fill_nan(0) for rate in (sweep.RECALL, sweep.FALSE_POSITIVE_RATE))
    distance = (recall + recall.sqrt() + alarms.sqrt()) * (pl.col("points") / 3).cast(pl.Float32)
    stride, is_last = pl.col("stride"), IS_FIRST.shift(-1, fill_value=True)
    steps = table.lazy().with_columns(stride=distance.cast(pl.Int32, strict=False).diff())
    kept = IS_FIRST | is_last | (stride > 0) | (stride.shift(-1) > 1)  # a long stride needs both ends
    if "tp_stake" in table:  # one large amount is a step in the cost curve, and the cheapest point is its bottom
        cost, caught = pl.col("fp_stake") + pl.col("fn_stake"), pl.col("positives_stake")
        is_large = caught * pl.col("points") > 3 * (pl.col("tp_stake") + pl.col("fn_stake"))
        kept |= is_large | is_large.shift(-1) | (pl.int_range(pl.len()) == cost.arg_min()).over(CURVE)
    steps = steps.filter(kept)
    corners = steps.collect(engine="in-memory")
    # A long run of negatives is a flat stretch of the curve, which ends just above the next corner.
    flat_ends = corners.filter(ALL_NEGATIVES / (3 * pl.col("points")) < ABOVE)
    flat_ends = flat_ends.with_columns(score="score_above", tp=sweep.TP_BEFORE, fp=sweep.FP_BEFORE)
    if "tp_stake" in table:
        flat_ends = flat_ends.with_columns(
            tp_stake=(pl.col("tp_stake") - pl.col("positives_stake")).clip(0),
            fp_stake=(pl.col("fp_stake") - pl.col("tied_stake")).clip(0),
            fn_stake=pl.col("fn_stake") + pl.col("positives_stake"),
        )
    counts = {"tp": TP, "fp": FP, "fn": ALL_POSITIVES - TP, "tn": ALL_NEGATIVES - FP}
    return pl.concat([corners, flat_ends]).select(CURVE, pl.col("^(tp|fp|fn)_stake$"), threshold="score", **counts)


def measure(
    swept: Sweep, formulas: Mapping[str, OfSweep], with_bounds: bool = False, with_derivatives: bool = False
) -> dict[str, pl.DataFrame]:
    """Tables with a column for each metric: `value`, `variance` and `error_bound` by curve, and on request the
    derivatives by corner, for each of PLACES.
    """
    columns = {name: column for formula in formulas.values() for name, column in formula.columns.items()}
    steps = swept.lazy()
    for name, column in columns.items():
        steps = steps.with_columns(column.alias(name))
    table = steps.collect(engine="in-memory")

    enough_rows = (sweep.EFFECTIVE_POSITIVES > sweep.SEVERAL) & (sweep.EFFECTIVE_NEGATIVES > sweep.SEVERAL)
    values = aggregate(table, [CURVE], enough_rows=enough_rows, **{name: own.value for name, own in formulas.items()})
    found = {"value": values[list(formulas)]}
    if with_bounds:
        bounds = {name: own.error_bound for name, own in formulas.items() if own.error_bound is not None}
        found["error_bound"] = aggregate(table, [CURVE], **bounds)

    varying = {name: own.derivatives for name, own in formulas.items() if own.derivatives}
    if not varying:
        return found
    curve = table.select(pl.col(CURVE).rle_id()).to_series()
    table = table.hstack(values.select(pl.col(list(varying)).name.prefix("value_of_"))[curve])
    parts = []
    for at, place in enumerate(PLACES):
        # Most corners have no ties, and a place without rows adds nothing.
        corners = table.filter(pl.col(place) > 0) if place == "tied" and not with_derivatives else table
        by_metric = [
            corners.lazy().with_columns(value=f"value_of_{name}").with_columns(own[at].alias(name)).select(name)
            for name, own in varying.items()
        ]
        derivatives = pl.DataFrame([own.collect(engine="in-memory").to_series() for own in by_metric])
        sums = variance(pl.col(derivatives.columns), pl.col(f"{place}_squared"))
        parts.append(aggregate(derivatives.hstack(corners[CURVE, f"{place}_squared"]), [CURVE], sums))
        if with_derivatives:
            found[place] = derivatives
    variances = aggregate(pl.concat(parts), [CURVE], pl.all().sum()).drop(CURVE)
    return found | {"variance": variances.select(pl.when(values["enough_rows"]).then(pl.all()))}
