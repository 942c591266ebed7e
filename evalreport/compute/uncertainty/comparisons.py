"""Paired tests: a model against a baseline, on the same rows."""

import math

import polars as pl

from evalreport.compute.estimates import NEGLIGIBLE, NO_NOISE, first_that_holds
from evalreport.config import Config
from evalreport.significance import FEWEST_OF_A_CLASS, ROUGH_BELOW, critical_value, holm_of_sorted, t_as_z

_PLACE = ["group", "class", "average", "metric"]
_UNDEFINED = "The metric is undefined for one of the models."
_UNTESTED = "Not tested: too few rows vary to estimate the noise."
_ROUGH = f"Rough: a class has under {ROUGH_BELOW} effective rows or clusters."
_TEST = ["difference", "standard_error", "low", "high", "p_value", "p_adjusted", "disagreements"]
_IS_RATIO = (pl.col("few_rows") == "cells") & (pl.col("lowest") == 0)
OURS, THEIRS, DIFFERENCE = pl.col("value"), pl.col("their_value"), pl.col("difference")


def compare(variances: pl.DataFrame, alone: pl.DataFrame, config: Config) -> pl.DataFrame:
    """`variances` are the paired rows of the estimates, and `alone` the models' own, with their intervals and facts."""
    z, numbers = config.z, pl.col("value", "low", "high", "error_bound", "shift")
    theirs = alone.lazy().select(*_PLACE, numbers.name.prefix("their_"), baseline="model")
    paired = variances.lazy().select("model", "baseline", *_PLACE, paired_variance="variance")
    table = alone.lazy().drop("baseline").join(paired, ["model", *_PLACE], nulls_equal=True, maintain_order="left")
    table = table.join(theirs, ["baseline", *_PLACE], nulls_equal=True, maintain_order="left")

    binning = pl.col("error_bound").fill_null(0) + pl.col("their_error_bound").fill_null(0)
    below, above = (binning + pl.col(shift).fill_null(0) for shift in ("shift", "their_shift"))
    certain = (DIFFERENCE.abs() - pl.when(DIFFERENCE > 0).then(below).otherwise(above)).clip(0)
    statistic, sample = certain / pl.col("null_error"), pl.col("sample")
    deviate = pl.coalesce(t_as_z(statistic, (sample - 1).clip(1)), statistic)
    p_value = pl.when(certain == 0).then(1).otherwise((deviate / math.sqrt(2)).erfc())
    near = critical_value(z, sample) * pl.col("noise")
    far = pl.when(_IS_RATIO & (z * pl.col("standard_error") > near)).then(z * pl.col("standard_error")).otherwise(near)
    few_rows = pl.col("rows") < config.min_rows
    # McNemar's test needs only its own denominator.
    enough_trials = pl.col("mcnemar") & (pl.coalesce("clusters", "trials", 0).round(9) >= FEWEST_OF_A_CLASS)
    few_of_a_class = (pl.col("rarer_class") < FEWEST_OF_A_CLASS).fill_null(False) & ~enough_trials
    table = _with_noise(table, z).with_columns(
        low=DIFFERENCE - pl.when(DIFFERENCE > 0).then(near).otherwise(far) - below,
        high=DIFFERENCE + pl.when(DIFFERENCE < 0).then(near).otherwise(far) + above,
        p_value=p_value,
        is_whole=pl.col("group") == 0,
        corrected=pl.when((pl.col("group") == 0) | ~few_rows).then(p_value),
    )
    # The whole dataset is corrected apart, so that no segment changes its verdict.
    family, untested = ["metric", "average", "class", "is_whole"], pl.col("p_value").is_null()
    table = table.with_columns(p_adjusted=holm_of_sorted(pl.col("corrected")).over(family, order_by="corrected"))
    verdict = first_that_holds(
        too_small=few_rows | few_of_a_class,
        untested=untested,
        within_noise=(pl.col("p_adjusted") >= 1 - config.confidence_level).fill_null(True),
        better=DIFFERENCE * pl.col("sign") > 0,
        worse=DIFFERENCE * pl.col("sign") < 0,
        higher=DIFFERENCE > 0,
        lower=True,
    )
    note = pl.when(DIFFERENCE.is_null()).then(pl.lit(_UNDEFINED)).when(untested).then(pl.lit(_UNTESTED))
    note = note.when(pl.col("class").is_null() & ~pl.col("on_all_rows") & ~pl.col("is_proportion"), "rough").then(
        pl.lit(_ROUGH)
    )
    mistake = pl.when(pl.col("mistake") != 1).then("mistake")
    tests = table.select("model", "baseline", *_PLACE, *_TEST, verdict=verdict, note=note, mistake=mistake)
    return tests.collect(engine="in-memory")


def _with_noise(table: pl.LazyFrame, z: float) -> pl.LazyFrame:
    """Adds `difference` and `standard_error`, the `noise` for its interval, and the `null_error` for its test.

    Where the noise is estimated from a `sample` of few clusters or positives, the test is Student's.
    """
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
    their_reach = pl.when(THEIRS > OURS).then(THEIRS - pl.col("their_low")).otherwise(pl.col("their_high") - THEIRS)
    unpaired = (our_reach**2 + their_reach**2).sqrt() / z
    # A likelihood ratio's error grows with its value, so there too the intervals may show what derivatives cannot.
    is_skewed = (_IS_RATIO & (unpaired < pl.col("standard_error"))).fill_null(False)
    is_unpaired = (no_noise | at_an_end | is_skewed) & ~same
    positives = pl.when(few_rows="positives").then("effective_positives")
    table = table.with_columns(
        noise=pl.when(is_unpaired).then(unpaired).otherwise("standard_error"),
        sample=pl.when(~is_unpaired).then(pl.min_horizontal(positives, "clusters")),
    )

    at_no_difference = (pl.col("paired_variance") + DIFFERENCE**2 / trials).sqrt()  # as McNemar's test takes it
    mcnemar = pl.col("mcnemar") & pl.col("clusters").is_null()  # which counts each disagreement as independent
    return table.with_columns(
        null_error=pl.when(mcnemar).then(at_no_difference).otherwise("noise"),
        disagreements=pl.when(mcnemar).then((trials * at_no_difference) ** 2),
    )
