"""Confidence intervals that stay within a metric's bounds."""

from collections.abc import Mapping

import polars as pl

from evalreport import significance
from evalreport.compute.estimates import NEGLIGIBLE
from evalreport.compute.uncertainty.few_rows import with_score_intervals

VALUE, ERROR, LOWEST, HIGHEST = map(pl.col, ("value", "standard_error", "lowest", "highest"))


def _normal_end(critical: pl.Expr) -> pl.Expr:
    """So many standard errors up: on the logit scale between two bounds, and on the log scale beside one."""
    over_lowest, under_highest, reach = VALUE - LOWEST, HIGHEST - VALUE, critical * ERROR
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


def with_intervals(table: pl.DataFrame, z: float, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """Adds `standard_error`, `low` and `high` to estimates that have their metric's facts and their support."""
    intervals = with_score_intervals(_intervals(table, z), formulas)
    if not table["shift"].sum():
        return intervals
    shifted = with_score_intervals(_intervals(table.with_columns(VALUE - pl.col("shift").fill_null(0)), z), formulas)
    return intervals.with_columns(
        low=pl.when(pl.col("low").is_not_null()).then(pl.min_horizontal("low", shifted["low"]))
    )


def _intervals(table: pl.DataFrame, z: float) -> pl.DataFrame:
    proportion, rows, critical = pl.col("is_proportion"), pl.col("effective_rows"), pl.col("critical")
    near_lowest = LOWEST.is_finite() & (VALUE - LOWEST).le(NEGLIGIBLE * LOWEST.abs())
    near_highest = HIGHEST - VALUE <= NEGLIGIBLE
    has_variance = pl.col("status").is_in(["estimated", "degenerate"])
    unmoved = has_variance & ~proportion & ((pl.col("status") == "degenerate") | near_lowest | near_highest)

    # Where there is no bound, a row that was not seen may lie one mistake away.
    floor = pl.when(LOWEST.is_finite()).then(LOWEST).otherwise(VALUE - pl.col("mistake"))
    ceiling = pl.when(HIGHEST.is_finite()).then(HIGHEST).otherwise(VALUE + pl.col("mistake"))
    ways = zip(
        significance.wilson(VALUE, rows, critical),
        significance.unseen_rows(VALUE, floor, ceiling, rows, z),
        (_normal_end(-critical), _normal_end(critical)),
        strict=True,
    )
    low, high = (
        pl.when(proportion & has_variance).then(of_a_share).when(pl.col("unmoved")).then(unseen).otherwise(normal)
        for of_a_share, unseen, normal in ways
    )
    intervals = table.lazy().with_columns(VALUE.clip(LOWEST, HIGHEST))  # rounding can overshoot by the last digit
    intervals = intervals.with_columns(
        standard_error=pl.when(has_variance & ~unmoved).then(pl.col("variance").sqrt()),
        unmoved=unmoved & (rows > 0),
        critical=significance.critical_value(z, pl.when(status="estimated").then("clusters")),
    )
    return intervals.with_columns(low=low, high=high).collect(engine="in-memory")
