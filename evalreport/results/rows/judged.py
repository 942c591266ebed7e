"""The rows of the tables that say what the numbers mean."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, Self, TypedDict, get_args

from evalreport.errors import Notice
from evalreport.results.rows.base import Row
from evalreport.results.rows.measured import ComparisonVerdict

Verdict = Literal["pass", "fail"]
GateStatus = Literal["pass", "fail", "undecided"]
LeadVerdict = Literal[ComparisonVerdict, "tied"]
CalibrationVerdict = Literal[
    "calibrated", "overstates", "understates", "overconfident", "underconfident", "uneven", "too_small"
]
Severity = Literal["critical", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
DRIFTS = ("model_decay", "mix_shift", "steady_decline", "score_drift", "segment_drift")  # the findings on a change


class Avoided(TypedDict):
    """A metric that would mislead."""

    metric: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class RecommendationRow(Row):
    dataset: str
    metric: str
    average: str | None
    best_model: str | None
    reasons: Sequence[str]
    avoid: Sequence[Avoided]
    ranking: Sequence[str]  # the models, best first
    runner_up: str | None
    lead: LeadVerdict | None  # of the best against `rival`; None for one model
    lead_p_value: float | None
    headline: str  # with `detail`, the answer to "which model?"
    detail: str
    why: str  # the reason for the metric, in lay words
    rival: str | None  # the first model that the best does not clearly beat, else the runner-up
    against_accuracy: str | None  # why the class shares make accuracy mislead, if they do


@dataclass(frozen=True, kw_only=True)
class GateRow(Row):
    """One check of a gate."""

    name: str
    dataset: str
    model: str
    segment: str
    class_name: str | None
    average: str | None
    metric: str
    value: float | None
    limit: float | None
    status: GateStatus
    reason: str
    blocks: bool  # this check fails the run
    not_compared: bool  # it passed because no earlier run has a value for it
    warns: bool  # it would fail the run, but for its gate's `severity: warn`


@dataclass(frozen=True, kw_only=True)
class GapRow(Row):
    """The two groups of a segment column that are most clearly apart."""

    dataset: str
    model: str
    column: str
    class_name: str | None = None
    average: str | None
    metric: str
    gap: float
    ratio: float | None
    highest: str
    lowest: str
    highest_value: float
    lowest_value: float
    p_adjusted: float
    beyond_noise: bool
    across_score_bands: bool | None = None  # the column is cut from a score, so the gap is by design


@dataclass(frozen=True, kw_only=True)
class WarningRow(Row):
    code: str
    dataset: str | None = None
    model: str | None = None
    message: str

    @classmethod
    def from_notice(cls, notice: Notice) -> Self:
        return cls(**asdict(notice))


@dataclass(frozen=True, kw_only=True)
class FindingRow(Row):
    """Worst first within each dataset."""

    dataset: str
    model: str | None
    code: str
    severity: Severity
    message: str
    in_headline: bool


@dataclass(frozen=True, kw_only=True)
class CalibrationVerdictRow(Row):
    """One sentence on whether a model's probabilities can be believed."""

    dataset: str
    model: str
    verdict: CalibrationVerdict
    message: str
