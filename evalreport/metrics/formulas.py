"""The kinds of formula. Each is a Polars expression over one table, whose columns are listed here or in `sweep.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

CELLS = ("tn", "fp", "fn", "tp")  # in the order of 2 × truth + flagged


@dataclass(frozen=True)
class OfCounts:
    """Over a contingency table: tp, fp, fn, tn and threshold. Its interval follows from its derivative in each cell."""

    value: pl.Expr
    trials: tuple[str, ...] = ()  # for a proportion, the cells of its denominator: gives a Wilson interval
    may_be_a_total: bool = False  # it may grow with the rows, and is then judged for as many rows as there are


@dataclass(frozen=True)
class OfClasses:
    """`terms` are evaluated on each class's contingency table and summed; `value` is an expression over those sums."""

    terms: Mapping[str, pl.Expr]
    value: pl.Expr


class Derivatives(NamedTuple):
    """How a value moves with the weight of one row, for each place at a corner. Each reads only that corner's row."""

    positive: pl.Expr
    tied: pl.Expr
    above: pl.Expr


@dataclass(frozen=True)
class OfSweep:
    """Over the corners of one curve."""

    value: pl.Expr  # an aggregation
    derivatives: Derivatives | None = None  # without them there is no interval and no paired test
    error_bound: pl.Expr | None = None  # an aggregation: how far coarse corners can have moved the value
    columns: Mapping[str, pl.Expr] = field(default_factory=dict)  # added first, in order, and shared by name


@dataclass(frozen=True)
class OfClassPairs:
    """The mean, over ordered pairs of classes, of what the first one's sweep gives the rows of the second."""

    of_negatives: Derivatives
    error_bound: pl.Expr


@dataclass(frozen=True)
class OfRows:
    """The weighted mean of `term` over the rows, which have these columns:

    one class against the rest   truth, flagged, probability, log_odds, log_probability (of what happened),
                                 squared_error, and with a cost column the stake: what a mistake on this row costs
    multiclass                   correct, label and predicted (positions in the classes), rank (of the true class,
                                 from 1), log_probability, squared_error
    multilabel                   correct (in every label), wrong_share (of the labels)
    """

    term: pl.Expr
    proportion: bool = False


@dataclass(frozen=True)
class OfMeans:
    """A function of several weighted means over the rows, such as their ratio. The rows are those of `OfRows`."""

    terms: Mapping[str, pl.Expr]  # over a row
    value: pl.Expr  # over the terms' means, each under its term's name
    derivative: pl.Expr  # by one row's share of all the weight: over that row, the means and `value`


@dataclass(frozen=True)
class OfFit:
    """A coefficient of a logistic regression of the truth on the score's log-odds."""

    coefficient: Literal["slope", "intercept"]  # the intercept is that of a fit whose slope is held at 1


@dataclass(frozen=True)
class OfBins:
    """An aggregation over calibration bins, with sums of `weight`, `squared_weight`, `observed` and `predicted`."""

    value: pl.Expr


@dataclass(frozen=True)
class OfShares:
    """An aggregation over bins, with each one's `share` and `reference_share` of `rows` and `reference_rows`."""

    value: pl.Expr


@dataclass(frozen=True)
class Rescaled:
    """Another metric, times `scale`, plus `shift`."""

    source: str
    scale: float
    shift: float


def ratio_of_means(numerator: pl.Expr, denominator: pl.Expr) -> OfMeans:
    return OfMeans(
        terms={"numerator": numerator, "denominator": denominator},
        value=pl.col("numerator") / pl.col("denominator"),
        derivative=(numerator - pl.col("value") * denominator) / pl.col("denominator"),
    )


Formula = OfCounts | OfClasses | OfSweep | OfClassPairs | OfRows | OfMeans | OfFit | OfBins | OfShares | Rescaled
