"""The one formula behind every standard error: of a metric alone, an average, or a difference between two models."""

import polars as pl

from evalreport.compute.totals import weighted_sum

SQUARED_WEIGHT = pl.col("squared_weight")


def variance(
    derivative: pl.Expr,
    squared_weight: pl.Expr | None = SQUARED_WEIGHT,
    *,
    scatter: pl.Expr | None = None,
    cluster: pl.Expr | None = None,
) -> pl.Expr:
    """An aggregation: Σ squared weight × derivative², where `derivative` is that of the value by one row's weight.

    Rows with the same derivative may be merged, such as those of one cell or corner, and `squared_weight` is then their
    sum. Merged rows that differ also give their `scatter`: the same sum, taken about their mean derivative.

    Rows of one `cluster` are not independent, so their `weight` × derivative is added up before it is squared.
    """
    if cluster is not None:
        terms = (derivative * pl.col("weight")).sort_by(cluster, maintain_order=True)  # `over` would split its sums too
        ends = terms.cum_sum().filter(cluster.sort().is_last_distinct())
        return variance(ends - ends.shift(fill_value=0), None) * cluster.n_unique() / (cluster.n_unique() - 1)
    between = weighted_sum(derivative**2, squared_weight)
    return between if scatter is None else between + scatter.sum()
