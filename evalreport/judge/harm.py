"""Whether a model has lost ground since an earlier run or dataset: on the whole, and in which groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalreport import significance
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Estimates
from evalreport.judge.finding import Context, Falling
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import GroupRow


def watched(context: Context) -> list[Measure]:
    return list(dict.fromkeys([context.measure, context.reading.measure("roc_auc")]))


def harm_z(reading: Reading, tests: int = 1) -> float:
    """Harm alone is tested, at half the level, and the models share that."""
    return significance.quantile(1 - reading.alpha / 2 / len(reading.models) / tests)


class GroupChange(NamedTuple):
    group: GroupRow
    earlier_weight: float
    gain: NormalDifference


class Comparison:
    """One measure, now and earlier."""

    def __init__(self, now: Reading, basis: Basis, measure: Measure) -> None:
        self._earlier_groups, self._segments = basis.reading.groups, basis.segments(now)
        self.ours, self.theirs = Estimates(now, measure), Estimates(basis.reading, measure)

    def gain(self, model: str, segment: str) -> NormalDifference | None:
        ours, theirs = (
            self.ours.uncertain((model, segment)),
            self.theirs.uncertain((model, self._segments.get(segment, ""))),
        )
        return self.ours.gain_over(ours, theirs, 0) if ours and theirs else None

    def in_groups(self, model: str, groups: Sequence[GroupRow]) -> list[GroupChange]:
        """Those that are large enough to judge on both sides."""
        found = []
        for group in groups:
            earlier = self._earlier_groups.get(self._segments.get(group.segment, ""))
            if earlier and not (group.small or earlier.small) and (gain := self.gain(model, group.segment)):
                found.append(GroupChange(group, earlier.weight, gain))
        return found


def mean_gain(changes: Sequence[GroupChange]) -> NormalDifference | None:
    """With each group as heavy as it was."""
    total = sum(change.earlier_weight for change in changes)
    if not total:
        return None
    shares = [(change.earlier_weight / total, change.gain) for change in changes]
    error = math.hypot(*(share * gain.error_above for share, gain in shares))
    size, bound = (
        sum(share * gain.size for share, gain in shares),
        sum(share * gain.error_bound for share, gain in shares),
    )
    return NormalDifference(size, error, error, bound)


@dataclass(frozen=True)
class Fallen:
    """The groups of one column in which a model clearly fell, the clearest first."""

    measure: Measure
    column: str | None = None
    segments: Sequence[str] = ()
    judged: int = 0  # of the column's groups

    @property
    def are_few(self) -> bool:
        return 0 < len(self.segments) < self.judged

    @property
    def worth_drawing(self) -> list[Falling]:
        return [Falling(self.measure, segment) for segment in self.segments[:2]] if self.are_few else []


def fallen_groups(now: Reading, basis: Basis, model: str, measure: Measure, columns: Sequence[str]) -> Fallen:
    """Of whichever column holds the deepest fall.

    By ROC AUC where there is one, since a group's share of positives moves most other metrics.
    """
    auc = now.measure("roc_auc")
    if measure.metric.moves_with_prevalence and not measure.metric.at_threshold and now.value(model, auc) is not None:
        measure = auc
    comparison, needed = Comparison(now, basis, measure), harm_z(now, max(len(now.groups) - 1, 1))
    deepest, found = 0.0, Fallen(measure)
    for column in columns:
        changes = comparison.in_groups(model, now.columns[column])
        fallen = sorted((own for own in changes if own.gain.z(0) < -needed), key=lambda own: own.gain.z(0))
        depth = max((-own.gain.size - own.gain.error_above for own in fallen), default=0)
        if depth > deepest:
            deepest, found = depth, Fallen(measure, column, [own.group.segment for own in fallen], len(changes))
    return found
