"""The one formula behind every standard error: of a metric alone, an average, or a difference between two models."""

import polars as pl

from evalreport.compute.totals import weighted_sum

SQUARED_WEIGHT = pl.col("squared_weight")


def variance(
    derivative: pl.Expr, squared_weight: pl.Expr | None = SQUARED_WEIGHT, *, scatter: pl.Expr | None = None
) -> pl.Expr:
    """An aggregation: Σ squared weight × derivative², where `derivative` is that of the value by one row's weight.

    Rows with the same derivative may be merged, such as those of one cell or corner, and `squared_weight` is then their
    sum. Merged rows that differ also give their `scatter`: the same sum, taken about their mean derivative.
    A cluster is one row of weight 1, whose derivative is its rows' Σ weight × derivative; see `units.py`.
    """
    between = weighted_sum(derivative**2, squared_weight)
    return between if scatter is None else between + scatter.sum()
