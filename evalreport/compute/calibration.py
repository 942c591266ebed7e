"""Whether probabilities can be believed: the metrics of calibration bins, and the bins of a reliability diagram."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import polars as pl

from evalreport.compute.estimates import Estimates, combined, estimates, place
from evalreport.compute.histograms import RELIABILITY_EDGES, Histogram
from evalreport.compute.plan import Plan, Subject, formulas
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.intervals import wilson
from evalreport.metrics.formulas import OfBins

FEWEST_ROWS, FEWEST_EVENTS = 20, 4  # of a reliability bin


def calibration_metrics(cubes: Iterable[tuple[Subject, pl.DataFrame]], plan: Plan) -> Estimates:
    weight, tables = pl.col("weight"), []
    for subject, cube in cubes:
        if "bin" in cube:
            of_bins = formulas(plan.whole_task if cube["class"].has_nulls() else plan.per_class, OfBins)
            observed, predicted = weight.filter("truth").sum(), pl.col("probability").sum()
            bins = aggregate(cube, ["group", "class", "bin"], weight.sum(), observed=observed, predicted=predicted)
            bins = bins.with_columns(plan.setting_columns)
            values = aggregate(bins, ["group", "class"], **{name: own.value for name, own in of_bins.items()})
            tables.append(estimates(values.with_columns(place(subject.model)[0]), value=values.select(*of_bins)))
    return combined(*tables)


def reliability(histogram: Histogram, z: float) -> pl.DataFrame:
    """Bins that are finer near 0 and 1. From the lowest up, a bin takes in the next until it holds enough."""
    bins = histogram.between(histogram.on_its_scale(RELIABILITY_EDGES))
    merged_bin, held, first_bins = [], _Held(), [bins["bin"][0]]
    for own_bin, *sums in bins.select("bin", "rows", "weight", "positives", "probability").iter_rows():
        if held.is_enough:
            held = _Held()
            first_bins.append(own_bin)
        held = _Held(*(total + more for total, more in zip(astuple(held), sums, strict=True)))
        merged_bin.append(len(first_bins) - 1)
    if not held.is_enough and len(first_bins) > 1:
        first_bins.pop()
    bins = bins.with_columns(merged=pl.Series(merged_bin).clip(upper_bound=len(first_bins) - 1))
    table = aggregate(bins, ["merged"], pl.col(pl.Float64).sum())

    limits, weight = [0.0, *RELIABILITY_EDGES, 1.0], pl.col("weight")
    observed, effective_rows = pl.col("positives") / weight, weight**2 / pl.col("squared_weight")
    low, high = wilson(observed, effective_rows, z)
    return table.select(
        start=pl.Series([limits[first] for first in first_bins]),
        end=pl.Series([limits[first] for first in (*first_bins[1:], bins["bin"][-1] + 1)]),
        predicted=pl.col("probability") / weight,
        observed=observed,
        low=low,
        high=high,
        weight=weight,
        effective_rows=effective_rows,
        rows="rows",
    )


@dataclass(frozen=True)
class _Held:
    rows: float = 0
    weight: float = 0
    positives: float = 0
    probability: float = 0

    @property
    def is_enough(self) -> bool:
        if self.rows < FEWEST_ROWS:
            return False
        shares = (self.positives / self.weight, self.probability / self.weight)
        return self.rows * max(min(share, 1 - share) for share in shares) >= FEWEST_EVENTS
