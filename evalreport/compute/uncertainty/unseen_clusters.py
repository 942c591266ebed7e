"""What a cost or a formula would be if clusters too rare to have been seen went wholly wrong.

A perfect value rests on the clusters alone. One mistake says too little of their likeness to prove more, so a strict
gate reads this beside the interval.
"""

from collections.abc import Mapping

import polars as pl

from evalreport import significance
from evalreport.metrics.counts import FN, FP, TN, TP

_COLUMN = "with_unseen_clusters"


def with_unseen_clusters(table: pl.DataFrame, z: float, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """`table` has what the score intervals read. The new column is null for other metrics."""
    found = pl.Series(_COLUMN, dtype=pl.Float64).extend_constant(None, table.height).rechunk()

    def unseen(trials: str, cell: str) -> pl.Expr:
        clusters = pl.col(trials) / pl.col(f"{cell}_cluster_trials")
        return significance.unseen_rows(pl.lit(0), pl.lit(0), pl.lit(1), clusters, z)[1]

    wanting = table.with_row_index("at").filter(pl.col("few_rows").is_in(["mistakes", "amounts", "cells"]))
    wanting = wanting.drop_nulls("value")
    for (method, name), part in wanting.partition_by("few_rows", "metric", as_dict=True).items():
        if method == "mistakes":
            value = pl.sum_horizontal(
                pl.col(f"{cell}_cost") * pl.max_horizontal(f"{cell}_rate", unseen(f"{cell}_trials", cell))
                for cell in ("fp", "fn")
            )
        elif method == "amounts":
            value = pl.min_horizontal("value", 1 - unseen("amounts", "fn"))
        else:
            fp, fn = (
                pl.max_horizontal(cell, z**2 * pl.col(f"{cell}_row") * pl.col(f"{cell}_cluster_rows")).clip(0, side)
                for cell, side in {"fp": FP + TN, "fn": TP + FN}.items()
            )
            part, value = part.with_columns(tp=TP + FN - fn, fp=fp, fn=fn, tn=FP + TN - fp), formulas[str(name)]
        found.scatter(part["at"], part.select(pl.when(value.is_finite()).then(value)).to_series())
    return table.with_columns(found)
