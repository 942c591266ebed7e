"""Paired tests: a model against a baseline, on the same rows."""

import math

import polars as pl

from evalreport import significance
from evalreport.compute.estimates import NEGLIGIBLE, NO_NOISE
from evalreport.config import Config

_PLACE = ["group", "class", "average", "metric"]
OURS, THEIRS, DIFFERENCE = pl.col("value"), pl.col("value_baseline"), pl.col("difference")


def compare(variances: pl.DataFrame, alone: pl.DataFrame, config: Config) -> pl.DataFrame:
    """`variances` are the paired rows of the estimates, and `alone` the models' own, with their intervals and facts."""
    z = significance.two_sided_z(config.confidence_level)
    theirs = alone.lazy().select(*_PLACE, "value", "low", "high", "error_bound", baseline="model")
    paired = variances.lazy().select("model", "baseline", *_PLACE, paired_variance="variance")
    table = alone.lazy().drop("baseline").join(paired, ["model", *_PLACE], nulls_equal=True, maintain_order="left")
    table = table.join(theirs, ["baseline", *_PLACE], suffix="_baseline", nulls_equal=True, maintain_order="left")
    table = _with_noise(table, z)

    binning = pl.col("error_bound").fill_null(0) + pl.col("error_bound_baseline").fill_null(0)
    certain = (DIFFERENCE.abs() - binning).clip(0)
    p_value = pl.when(certain == 0).then(1).otherwise((certain / pl.col("null_error") / math.sqrt(2)).erfc())
    few_rows = pl.col("rows") < config.min_rows
    # McNemar's test needs only its own denominator.
    enough_trials = pl.col("mcnemar") & (pl.col("trials").fill_null(0) >= significance.FEWEST_OF_A_CLASS)
    few_of_a_class = (pl.col("rarer_class_rows") < significance.FEWEST_OF_A_CLASS).fill_null(False) & ~enough_trials
    table = table.with_columns(
        low=DIFFERENCE - z * pl.col("noise") - binning,
        high=DIFFERENCE + z * pl.col("noise") + binning,
        p_value=p_value,
        too_small=few_rows | few_of_a_class,
        is_whole=pl.col("group") == 0,
        corrected=pl.when((pl.col("group") == 0) | ~few_rows).then(p_value),
    )
    # The whole dataset is corrected apart, so that no segment changes its verdict.
    table = table.with_columns(p_adjusted=_holm("corrected", family=["metric", "average", "class", "is_whole"]))
    untested = pl.col("p_value").is_null()
    table = table.with_columns(
        verdict=pl.when("too_small")
        .then(pl.lit("too_small"))
        .when(untested)
        .then(pl.lit("untested"))
        .when(pl.col("p_adjusted") < 1 - config.confidence_level)
        .then(pl.when(DIFFERENCE > 0).then("if_above").otherwise("if_below"))
        .otherwise(pl.lit("within_noise")),
        note=pl.when(DIFFERENCE.is_null())
        .then(pl.lit("The metric is undefined for one of the models."))
        .when(untested)
        .then(pl.lit("Not tested: too few rows vary to estimate the noise.")),
    )
    tested = [
        "difference",
        "standard_error",
        "low",
        "high",
        "p_value",
        "p_adjusted",
        "verdict",
        "note",
        "disagreements",
    ]
    return table.select("model", "baseline", *_PLACE, *tested).collect(engine="in-memory")


def _with_noise(table: pl.LazyFrame, z: float) -> pl.LazyFrame:
    """Adds `difference` and `standard_error`, the `noise` for its interval, and the `null_error` for its test."""
    same, no_noise, trials = pl.col("same"), pl.col("no_noise"), pl.col("trials")
    scale, error = pl.max_horizontal(OURS.abs(), THEIRS.abs()), pl.col("paired_variance").sqrt()
    table = table.with_columns(same=(OURS - THEIRS).abs() <= NEGLIGIBLE * scale, no_noise=error <= NO_NOISE * scale)
    table = table.with_columns(
        difference=pl.when(same).then(0).otherwise(OURS - THEIRS),
        standard_error=pl.when(no_noise & same).then(0).when(~no_noise & same.is_not_null()).then(error),
    )

    # No variance beside a difference means that the effect is total, not that it cannot be tested. And a precision of 1
    # may rest on a single flag. Both take their noise from the sides of the two intervals that face each other.
    at_an_end = pl.col("is_proportion") & ~pl.col("mcnemar") & (OURS.is_in([0.0, 1.0]) | THEIRS.is_in([0.0, 1.0]))
    our_reach = pl.when(OURS > THEIRS).then(OURS - pl.col("low")).otherwise(pl.col("high") - OURS)
    their_reach = (
        pl.when(THEIRS > OURS).then(THEIRS - pl.col("low_baseline")).otherwise(pl.col("high_baseline") - THEIRS)
    )
    unpaired = (our_reach**2 + their_reach**2).sqrt() / z
    table = table.with_columns(noise=pl.when((no_noise | at_an_end) & ~same).then(unpaired).otherwise("standard_error"))

    at_no_difference = (pl.col("paired_variance") + DIFFERENCE**2 / trials).sqrt()  # as McNemar's test takes it
    return table.with_columns(
        null_error=pl.when("mcnemar").then(at_no_difference).otherwise("noise"),
        disagreements=pl.when("mcnemar").then((trials * at_no_difference) ** 2),
    )


def _holm(column: str, family: list[str]) -> pl.Expr:
    """Null is no test, and stays null."""
    p_value = pl.col(column)
    remaining = p_value.count() + 1 - p_value.cum_count()
    return (p_value * remaining).cum_max().over(family, order_by=column).clip(upper_bound=1)
