"""The findings on a model's bands: risk that it understates, and observed rates that are out of order."""

from collections.abc import Iterator

import polars as pl

from evalreport.judge.finding import Context, Finding
from evalreport.results.banding import Banding
from evalreport.results.rows import BandRow
from evalreport.wording import fine_percent


def understated_bands(context: Context) -> Iterator[Finding]:
    reading = context.reading
    for model in reading.table(BandRow, understated=True)["model"].unique(maintain_order=True):
        banding = Banding.of(reading, model)
        worst, *others = sorted(
            (band for band in banding.bands if band.understated), key=lambda band: band.p_value or 0
        )
        also = f" It does so in {banding.mention(*others)} too." if others else ""
        caveat = f"understates the risk in {banding.describe(worst)}"
        evidence = f"it predicts {fine_percent(worst.predicted)}, and {fine_percent(worst.observed)} happened.{also}"
        message = f"{model} {caveat}: {evidence}"
        yield Finding("understated_band", "warning", message, model, caveat, f"There {evidence}")


def bands_out_of_order(context: Context) -> Iterator[Finding]:
    """A column that several models share gives each the same sentence, which `find` keeps once."""
    reading = context.reading
    for model in reading.table(BandRow, pl.col("out_of_order_with").is_not_null())["model"].unique(maintain_order=True):
        banding = Banding.of(reading, model)
        (band, safer), *others = banding.out_of_order
        whose = f"The bands of {banding.column or model}"
        message = (
            f"{whose} are out of order: {banding.describe(band)} should be riskier than {banding.describe(safer)}, but "
            f"{fine_percent(band.observed)} there are {reading.cases()}, against {fine_percent(safer.observed)}."
        )
        if others:
            message += f" {len(others)} more {'bands are' if len(others) > 1 else 'band is'} out of order."
        yield Finding("bands_out_of_order", "warning", message, None if banding.column else model)
