"""The columns of a sweep, for formulas to use.

A curve bends only at a positive's score, so a table of those scores, with the highest and lowest added, holds the exact
curve and every optimal threshold. Each row of the table is such a corner, from the highest score down. Many curves lie
end to end in one table: an aggregation sees one at a time, and a column stays within its own by `.over(CURVE)`.
"""

import polars as pl

CURVE = "curve"
SCORE = pl.col("score")
IS_FIRST = pl.col("is_first")
COARSE = pl.col("coarse")  # in a streamed dataset: the corner is a bin that hides several scores

# The weight in each of the three places that a row can have, and the squared weights that variances need.
POSITIVES = pl.col("positives")  # the positives at this score
TIED = pl.col("tied")  # the negatives at this score
ABOVE = pl.col("above")  # the negatives between the previous corner and this one
POSITIVES_SQUARED, TIED_SQUARED, ABOVE_SQUARED = map(pl.col, ("positives_squared", "tied_squared", "above_squared"))

TP, FP = pl.col("tp"), pl.col("fp")  # with this score as the threshold
TP_BEFORE, FP_BEFORE = pl.col("tp_before"), pl.col("fp_before")  # with a threshold just above it
ALL_POSITIVES, ALL_NEGATIVES = pl.col("all_positives"), pl.col("all_negatives")
VALUE = pl.col("value")  # for derivatives only: the metric's own value

RECALL, FALSE_POSITIVE_RATE, PRECISION = TP / ALL_POSITIVES, FP / ALL_NEGATIVES, TP / (TP + FP)

# Aggregations. Unequal sampling weights make rows count for less.
EFFECTIVE_POSITIVES = (ALL_POSITIVES.first() ** 2 / POSITIVES_SQUARED.sum()).fill_nan(0)
EFFECTIVE_NEGATIVES = (ALL_NEGATIVES.first() ** 2 / (TIED_SQUARED.sum() + ABOVE_SQUARED.sum())).fill_nan(0)
SEVERAL = 1 + 1e-9  # more effective rows than this are more than one


def sum_from_here_down(column: pl.Expr) -> pl.Expr:
    return column.cum_sum(reverse=True).over(CURVE)


def if_coarse(column: pl.Expr) -> pl.Expr:
    return pl.when(COARSE).then(column).otherwise(0)
