"""Confidence intervals that stay within a metric's bounds."""

import polars as pl

from evalreport import significance
from evalreport.compute.estimates import NEGLIGIBLE

VALUE, ERROR, LOWEST, HIGHEST = map(pl.col, ("value", "standard_error", "lowest", "highest"))


def _normal_end(z: float) -> pl.Expr:
    """`z` standard errors up: on the logit scale between two bounds, and on the log scale beside one."""
    over_lowest, under_highest, reach = VALUE - LOWEST, HIGHEST - VALUE, z * ERROR
    growth = (reach / over_lowest + reach / under_highest).exp()  # of the odds, or of the distance from the bound
    return (
        pl.when(LOWEST.is_finite() & HIGHEST.is_finite())
        .then(LOWEST + (HIGHEST - LOWEST) / (1 + under_highest / over_lowest / growth))
        .when(LOWEST.is_finite())
        .then(LOWEST + over_lowest * growth)
        .when(HIGHEST.is_finite())
        .then(HIGHEST - under_highest / growth)
        .otherwise(VALUE + reach)
    )


def with_intervals(table: pl.DataFrame, z: float) -> pl.DataFrame:
    """Adds `standard_error`, `low` and `high` to estimates that have their metric's facts and their group's sizes."""
    proportion, rows = pl.col("is_proportion"), pl.col("effective_rows")
    near_lowest = LOWEST.is_finite() & (VALUE - LOWEST).le(NEGLIGIBLE * LOWEST.abs())
    near_highest = HIGHEST - VALUE <= NEGLIGIBLE
    has_variance = pl.col("status").is_in(["estimated", "degenerate"])
    unmoved = has_variance & ~proportion & ((pl.col("status") == "degenerate") | near_lowest | near_highest)

    # Where there is no bound, a row that was not seen may lie one mistake away.
    floor = pl.when(LOWEST.is_finite()).then(LOWEST).otherwise(VALUE - pl.col("mistake"))
    ceiling = pl.when(HIGHEST.is_finite()).then(HIGHEST).otherwise(VALUE + pl.col("mistake"))
    ways = zip(
        significance.wilson(VALUE, pl.col("trials"), z),
        significance.unseen_rows(VALUE, floor, ceiling, rows, z),
        (_normal_end(-z), _normal_end(z)),
        strict=True,
    )
    low, high = (
        pl.when(proportion).then(of_a_share).when(pl.col("unmoved")).then(unseen).otherwise(normal)
        for of_a_share, unseen, normal in ways
    )
    intervals = table.lazy().with_columns(VALUE.clip(LOWEST, HIGHEST))  # rounding can overshoot by the last digit
    intervals = intervals.with_columns(
        standard_error=pl.when(has_variance & ~unmoved).then(pl.col("variance").sqrt()),
        unmoved=unmoved & (rows > 0),
    )
    return _with_newcombe(intervals.with_columns(low=low, high=high).collect(engine="in-memory"), z)


def _with_newcombe(table: pl.DataFrame, z: float) -> pl.DataFrame:
    at = (table["unmoved"] & table["newcombe"]).arg_true()
    if at.is_empty():
        return table
    areas = table[at].select((VALUE - LOWEST) / (HIGHEST - LOWEST), "effective_positives", "effective_negatives")
    area, positives, negatives = (column.to_numpy() for column in areas)
    lowest, highest = table["lowest"][at], table["highest"][at]
    low, high = (lowest + (highest - lowest) * end for end in significance.newcombe(area, positives, negatives, z))
    return table.with_columns(table["low"].clone().scatter(at, low), table["high"].clone().scatter(at, high))
