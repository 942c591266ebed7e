"""The rows of the tables that compare a dataset with its reference, or a run with those before it."""

from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.results.rows.base import Row
from evalreport.results.rows.judged import Verdict


@dataclass(frozen=True, kw_only=True)
class DecileRow(Row):
    """A tenth of a model's scores, or more where they tie. A later run is cut at these scores."""

    dataset: str
    model: str
    class_name: str | None
    start: float | None  # None for the lowest
    weight: float


@dataclass(frozen=True, kw_only=True)
class StabilityRow(Row):
    """Of a model's scores, or of a segment column's groups."""

    dataset: str
    model: str | None = None
    class_name: str | None = None  # in a multilabel task
    column: str | None = None
    reference: str  # in words, such as "run 2026-W01"
    psi: float | None = None
    noise_level: float | None = None  # the PSI that unchanged data stays under, at the confidence level
    beyond_noise: bool | None = None
    note: str | None = None  # why there is no PSI

    @staticmethod
    def most_moved(rows: "list[StabilityRow]") -> "StabilityRow":
        """One without a PSI only if none has any."""
        return max(rows, key=lambda row: -1 if row.psi is None else row.psi)


@dataclass(frozen=True, kw_only=True)
class StabilityBinRow(Row):
    """What a PSI adds up: a range of scores, a predicted class or a group."""

    dataset: str
    model: str | None
    class_name: str | None
    column: str | None
    bin: str
    start: float | None  # of a range of scores; None for the lowest
    share: float
    reference_share: float


@dataclass(frozen=True, kw_only=True)
class ChangeRow(Row):
    """A metric's change, split into three parts that add up to it."""

    dataset: str
    model: str
    column: str | None  # None takes the dataset as one group, for lack of a column to split by
    average: str | None
    metric: str
    reference: str  # in words
    reference_value: float
    total: float
    mix: float | None
    base_rate: float | None  # also None for a metric of whole label sets, where `within` includes it
    within: float | None
    standard_error: float | None  # of the reweighted value, which is reference_value + within
    error_bound: float | None  # of that value, in a streamed dataset
    shares_moved: bool  # the groups' or the classes' shares differ from the reference's beyond noise
    new_groups: Sequence[str]
    gone_groups: Sequence[str]
    gone_share: float  # of a class's reference weight, on average, that lay where it now has no rows


@dataclass(frozen=True, kw_only=True)
class TrendRow(Row):
    """The recommended metric in a saved run or in this one, oldest first."""

    run_id: str
    time: str
    verdict: Verdict | None
    dataset: str
    model: str
    average: str | None
    metric: str
    value: float
    low: float | None
    high: float | None
    comparable: bool
    note: str | None  # why the run is not comparable
    as_of: str | None = None
    is_reference: bool | None = None
    position: int | None = None  # of the run among those that the trends cover, from 0


@dataclass(frozen=True, kw_only=True)
class OtherTrendRow(TrendRow):
    """Of ROC AUC, of a gated metric, or of a group that is falling."""

    segment: str
    class_name: str | None


@dataclass(frozen=True, kw_only=True)
class EarlierRateRow(Row):
    """What the only model scored in the reference or the previous run, in a group of this run."""

    dataset: str
    model: str
    segment: str
    metric: str
    reference: str  # in words
    value: float
