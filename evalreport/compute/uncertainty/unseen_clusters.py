"""What a cost or a formula would be if clusters too rare to have been seen went wholly wrong.

A perfect value rests on the clusters alone. One mistake says too little of their likeness to prove more, so a strict
gate reads this beside the interval.
"""

from collections.abc import Mapping

import polars as pl

from evalreport import significance
from evalreport.metrics.counts import FN, FP, TN, TP

_COLUMN, _CLUSTER_ROWS = "with_unseen_clusters", pl.col("cluster_rows")


def with_unseen_clusters(table: pl.DataFrame, z: float, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """`table` has what the score intervals read. The new column is null for other metrics, and without clusters."""
    found = pl.Series(_COLUMN, dtype=pl.Float64).extend_constant(None, table.height).rechunk()
    if "cluster_rows" not in table:
        return table.with_columns(found)

    def unseen(trials: str) -> pl.Expr:
        return significance.unseen_rows(pl.lit(0), pl.lit(0), pl.lit(1), pl.col(trials) / _CLUSTER_ROWS, z)[1]

    wanting = table.with_row_index("at").filter(pl.col("few_rows").is_in(["mistakes", "amounts", "cells"]))
    for (method, name), part in wanting.partition_by("few_rows", "metric", as_dict=True).items():
        if method == "mistakes":
            value = pl.sum_horizontal(
                pl.col(f"{cell}_cost") * pl.max_horizontal(f"{cell}_rate", unseen(f"{cell}_trials"))
                for cell in ("fp", "fn")
            )
        elif method == "amounts":
            value = pl.min_horizontal("value", 1 - unseen("amounts"))
        else:
            fp, fn = (
                pl.max_horizontal(cell, z**2 * pl.col(f"{cell}_row") * _CLUSTER_ROWS).clip(upper_bound=of_its_class)
                for cell, of_its_class in {"fp": FP + TN, "fn": TP + FN}.items()
            )
            part, value = part.with_columns(tp=TP + FN - fn, fp=fp, fn=fn, tn=FP + TN - fp), formulas[str(name)]
        found.scatter(part["at"], part.select(pl.when(value.is_finite()).then(value)).to_series())
    return table.with_columns(found)
