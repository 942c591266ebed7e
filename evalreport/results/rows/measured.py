"""The rows of the tables that are computed from the predictions."""

import json
from dataclasses import dataclass
from typing import Literal

from evalreport.results.rows.base import Row
from evalreport.wording import spoken

# A metric without a direction is higher or lower, and not better or worse.
ComparisonVerdict = Literal["better", "worse", "higher", "lower", "within_noise", "too_small", "untested"]


@dataclass(frozen=True, kw_only=True)
class MetricRow(Row):
    dataset: str
    model: str
    segment: str
    class_name: str | None = None
    average: str | None = None
    metric: str
    value: float | None
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    rows: int
    note: str | None = None  # why the value or the interval is missing
    error_bound: float | None = None  # set for curve metrics of a streamed dataset
    # What the value rests on: a proportion's denominator, all rows for a mean, or the rarer class.
    effective_rows: float | None = None
    effective_clusters: float | None = None  # that those rows lie in
    with_unseen_clusters: float | None = None  # the value, if clusters too rare to have been seen went wholly wrong

    @property
    def interval(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)


@dataclass(frozen=True, kw_only=True)
class ComparisonRow(Row):
    """A paired test of a model against the baseline."""

    dataset: str
    model: str
    baseline: str
    segment: str
    class_name: str | None = None
    average: str | None = None
    metric: str
    difference: float | None
    standard_error: float | None
    low: float | None
    high: float | None
    p_value: float | None
    p_adjusted: float | None
    verdict: ComparisonVerdict
    note: str | None = None
    # For recall and its kin: the effective rows that one model gets right and the other wrong.
    disagreements: float | None = None
    mistake: float | None = None  # about the most that one row adds to the metric's sum; None stands for 1


@dataclass(frozen=True, kw_only=True)
class WeakSpotRow(Row):
    dataset: str
    model: str
    segment: str
    metric: str
    value: float
    rest: float  # the value on all other rows
    p_adjusted: float
    rows: int


@dataclass(frozen=True, kw_only=True)
class NetBenefitRow(Row):
    dataset: str
    model: str
    threshold: float
    value: float
    flag_everything: float  # the net benefit of flagging every row


@dataclass(frozen=True, kw_only=True)
class GroupRow(Row):
    """In display order, the whole dataset first."""

    dataset: str
    segment: str
    column: str | None  # a name to show; None for the whole dataset
    group: str | None  # likewise
    rows: int
    weight: float
    positives: float | None = None  # of a binary task
    rarest_class_rows: int
    small: bool  # under min_rows
    rough: bool  # under 30 effective rows, or effective clusters, of a class
    ordered: bool
    rarest_class_effective: float  # that number
    clusters: int | None = None
    # The fields above are of the labelled rows. A run without pending labels leaves the next two unset.
    pending_rows: int | None = None
    pending_weight: float | None = None
    effective_size: float | None = None  # in effective rows or clusters, labelled or not
    compare_to: bool | None = None  # the config names this group as that of its column to compare to

    @property
    def values(self) -> frozenset[tuple[str, str | None]]:
        """Each column with its value, in whichever order a crossing lists them."""
        return frozenset(json.loads(self.segment).items())

    @property
    def columns_crossed(self) -> frozenset[str]:
        return frozenset(json.loads(self.segment))

    @property
    def all_rows(self) -> int:
        return self.rows + (self.pending_rows or 0)

    @property
    def all_weight(self) -> float:
        return self.weight + (self.pending_weight or 0)

    @property
    def name(self) -> str:
        return self.group or ""

    @property
    def label(self) -> str:
        """The name as people read it."""
        return spoken(self.name)


@dataclass(frozen=True, kw_only=True)
class ClassRow(Row):
    """A class in the whole dataset. A binary task lists its negative, then its positive class."""

    dataset: str
    class_name: str
    weight: float
    rows: int


@dataclass(frozen=True, kw_only=True)
class TieRow(Row):
    """The shares of the positives that sit on tied scores of a binary model."""

    dataset: str
    model: str
    share: float | None  # on its commonest score
    top_share: float | None  # on a top score that rows share


@dataclass(frozen=True, kw_only=True)
class NoSkillRow(Row):
    """What a model that knows only the class shares would score on the whole dataset."""

    dataset: str
    average: str | None = None
    metric: str
    value: float | None


@dataclass(frozen=True, kw_only=True)
class SweepRow(Row):
    """Exact counts at one of a thinned set of thresholds, the strictest first."""

    dataset: str
    model: str
    segment: str
    class_name: str | None = None
    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    chosen: bool  # the model's own threshold
    cost: float | None = None  # the total
    recall_by_value: float | None = None


@dataclass(frozen=True, kw_only=True)
class ThresholdRow(Row):
    """What a rule would choose, with its counts on the whole dataset. Only a binary task lists unchosen rules."""

    dataset: str
    model: str
    class_name: str | None = None
    rule: str  # one of the config's, or fixed, flag_nothing or flag_everything
    description: str  # the rule in words
    tuned_on: str | None = None
    threshold: float | None = None
    tp: float | None = None
    fp: float | None = None
    fn: float | None = None
    tn: float | None = None
    cost: float | None = None  # the total
    chosen: bool
    note: str | None = None  # why there is no threshold
    title: str  # the description as a heading has it, without an article
    recall_by_value: float | None = None
    idle_cost: float | None = None  # the total of flagging nothing


@dataclass(frozen=True, kw_only=True)
class ConfusionRow(Row):
    """A non-empty cell of a multiclass confusion matrix on the whole dataset."""

    dataset: str
    model: str
    actual: str
    predicted: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class CalibrationRow(Row):
    """A reliability bin: finer near 0 and 1, merged where sparse. Multiclass: of the top class. Multilabel: pooled."""

    dataset: str
    model: str
    start: float
    end: float
    predicted: float
    observed: float
    low: float
    high: float
    weight: float
    effective_rows: float
    rows: int


@dataclass(frozen=True, kw_only=True)
class GainRow(Row):
    """Flagging the top `share` of the rows of a binary task."""

    dataset: str
    model: str
    share: float
    flagged: float
    positives: float
    recall: float | None  # None without positives
    precision: float
    lift: float | None  # likewise


@dataclass(frozen=True, kw_only=True)
class DistributionRow(Row):
    """A bar of the histogram of a binary model's scores, by class."""

    dataset: str
    model: str
    start: float
    end: float
    positives: float
    negatives: float


@dataclass(frozen=True, kw_only=True)
class MissingPredictionRow(Row):
    """Labelled or pending rows that were left out of a group. A group that lost every row is only in this table."""

    dataset: str
    model: str
    segment: str
    class_name: str | None  # None stands for all; a binary task names both of its own
    rows: int  # that lack this model's score or prediction
    dropped: int  # that lack any model's
    pending: bool | None = None  # these rows' labels are
