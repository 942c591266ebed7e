"""Counts at a threshold with the rates that follow from them, for the charts and tables that show both."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.metrics import count_formula
from evalreport.metrics.selections import SWEEP_RATES
from evalreport.render.charts import Point, Readout
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import SweepRow, ThresholdRow
from evalreport.wording import percent


@dataclass(frozen=True, kw_only=True)
class SweepPoint(SweepRow):
    precision: float | None
    recall: float | None
    false_positive_rate: float | None
    f1: float | None
    flag_rate: float

    def rate(self, metric: str) -> float | None:
        value: float | None = getattr(self, metric)
        return value

    def describe(self) -> str:
        return (
            f"{self.model} at {Measure('threshold').format(self.threshold)}: recall {percent(self.recall)}, "
            f"precision {percent(self.precision)}, false positive rate {percent(self.false_positive_rate)}"
        )


@dataclass(frozen=True, kw_only=True)
class RulePoint(ThresholdRow):
    precision: float | None
    recall: float | None


def with_rates(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.with_columns(count_formula(name).fill_nan(None).alias(name) for name in SWEEP_RATES)


def sweep_points(
    reading: Reading, segments: Sequence[str], classes: Sequence[str] = ()
) -> dict[tuple[str, str, str | None], list[SweepPoint]]:
    """By model, segment and class, from the strictest threshold on."""
    wanted = [pl.col("segment").is_in(segments)]
    if classes:
        wanted.append(pl.col("class").is_in(classes))
    points: dict[tuple[str, str, str | None], list[SweepPoint]] = {}
    for point in SweepPoint.from_frame(with_rates(reading.table(SweepRow, *wanted))):
        points.setdefault((point.model, point.segment, point.class_name), []).append(point)
    return points


def rule_points(reading: Reading, model: str) -> list[RulePoint]:
    return list(RulePoint.from_frame(with_rates(reading.table(ThresholdRow, model=model))))


def traced(sweep: Sequence[SweepPoint], x: str, y: str) -> list[tuple[tuple[float, float], SweepPoint]]:
    """The points at which both rates are defined, each after its place on a chart of one against the other."""
    return [
        ((across, up), point)
        for point in sweep
        if (across := point.rate(x)) is not None and (up := point.rate(y)) is not None
    ]


def readout(name: str, line: Sequence[tuple[Point, SweepPoint]], *rates: str) -> Readout:
    """Of a line that `traced` gave."""
    measures = [Measure("threshold"), *map(Measure, rates)]
    points = ((place, [own.format(point.rate(own.name)) for own in measures]) for place, point in line)
    return Readout(name, [own.metric.heading for own in measures], points)
