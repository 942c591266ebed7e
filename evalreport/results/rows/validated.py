"""The rows of the tables that a model validation asks for. All are of a binary task."""

from dataclasses import dataclass
from typing import Literal

from evalreport.results.rows.base import Row

FlaggedBy = Literal["both", "model", "baseline", "neither"]


@dataclass(frozen=True, kw_only=True)
class BandRow(Row):
    """A grade, or a range of a model's scores. Ranges run from the safest to the riskiest, and may be empty."""

    dataset: str
    model: str
    band: str
    start: float | None  # of a range, in the model's own points; None for the lowest, and for a grade
    end: float | None  # which the range leaves out
    cut_on: str | None  # of quantiles that are the reference's: that one, in words
    rows: int
    weight: float
    positives: float
    effective_rows: float | None  # None without rows, or where they are all one cluster
    observed: float | None
    low: float | None
    high: float | None
    predicted: float | None  # None without probabilities
    p_value: float | None  # that the risk is understated
    p_adjusted: float | None
    understated: bool
    in_order: bool  # it has a place in an order of risk, and rows enough to be tested against that
    out_of_order_with: str | None  # a band that should be safer, and whose observed rate is clearly higher


@dataclass(frozen=True, kw_only=True)
class SwapRow(Row):
    """The rows that a model and the baseline flag, one of them, or neither."""

    dataset: str
    model: str
    baseline: str
    flagged_by: FlaggedBy
    rows: int
    positives: float
    negatives: float

    @property
    def weight(self) -> float:
        return self.positives + self.negatives

    @property
    def rate(self) -> float | None:
        return self.positives / self.weight if self.weight else None


@dataclass(frozen=True, kw_only=True)
class RatioRow(Row):
    """A group's rate over that of another group of its column."""

    dataset: str
    model: str
    segment: str
    compared_to: str | None  # that group's name; None if there is none to compare to
    is_base: bool  # this is that group
    metric: str
    value: float | None
    ratio: float | None
    low: float | None
    high: float | None
    note: str | None  # why the ratio or its interval is missing
