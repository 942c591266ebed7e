"""The rows of the tables that say what the numbers mean."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, Self, TypedDict, get_args

from evalreport.errors import Notice
from evalreport.results.rows.base import Row
from evalreport.results.rows.measured import ComparisonVerdict

ALL_MODELS = "all models"  # which the check of a column's stability is about
Verdict = Literal["pass", "fail"]
GateStatus = Literal["pass", "fail", "undecided"]
LeadVerdict = Literal[ComparisonVerdict, "tied"]
CalibrationVerdict = Literal[
    "calibrated", "overstates", "understates", "overconfident", "underconfident", "uneven", "too_small"
]
Action = Literal["switch", "keep", "choose", "reject"]
Cause = Literal["failed_check", "no_skill", "worse_in_group"]
Severity = Literal["critical", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
DRIFTS = ("model_decay", "mix_shift", "steady_decline", "score_drift", "segment_drift")  # the findings on a change


class Avoided(TypedDict):
    """A metric, with what is said of it."""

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
    good_for: Sequence[Avoided] | None = None  # metrics that the report relies on, and that tell only a part
    action: Action | None = None  # unset only until the decision is made
    action_model: str | None = None  # the one to use
    action_sentence: str | None = None
    too_little_data: bool | None = None
    badly_set: bool | None = None  # the model to use needs another threshold first
    # The comparison that the action rests on. The model in question is the one to use, or a challenger ahead of it.
    in_question: str | None = None
    compared_with: str | None = None
    difference: float | None = None  # in the recommended metric: the first of those two, minus the second
    difference_low: float | None = None
    difference_high: float | None = None
    difference_verdict: LeadVerdict | None = None
    rows_to_settle: float | None = None  # in all, if the difference is within noise


@dataclass(frozen=True, kw_only=True)
class ObstacleRow(Row):
    """Why a model is not eligible for use. A model's gravest comes first."""

    dataset: str
    model: str
    segment: str
    cause: Cause
    reason: str  # follows the model's name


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
    plain_reason: str | None = None  # for a reader who knows no statistics; only of a check that blocks or warns
    beyond_noise: bool | None = None  # a test has shown the failure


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
    gist: str | None = None  # of a flaw, in lay words that follow the model's name
    column: str | None = None  # the segment column that it is about, and the group, as in `groups`
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class CalibrationVerdictRow(Row):
    """One sentence on whether a model's probabilities can be believed."""

    dataset: str
    model: str
    verdict: CalibrationVerdict
    message: str
