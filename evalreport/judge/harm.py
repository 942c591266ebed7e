"""Whether a model has lost ground since an earlier run or dataset: on the whole, and in which groups."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from evalreport import significance
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Estimates
from evalreport.judge.finding import Context, Falling
from evalreport.metrics.selections import TALLIED
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import GroupRow
from evalreport.wording import WHOLE_DATASET, describe_segment, listed

# What is read of the earlier runs beside the recommended metric: of all, and of the one that a change is split against.
STEADY = ("roc_auc", "balanced_accuracy", "threshold")
COMPARED = (*STEADY, "tp", "fp", "flag_rate", *chain(*TALLIED.values()))


def watched(context: Context) -> list[Measure]:
    return list(dict.fromkeys([context.measure, context.reading.measure("roc_auc")]))


def harm_z(reading: Reading, tests: int = 1) -> float:
    """Harm alone is tested, at half the level, and the models share that."""
    return significance.quantile(1 - reading.alpha / 2 / len(reading.models) / tests)


class GroupChange(NamedTuple):
    group: GroupRow
    earlier_weight: float
    gain: NormalDifference


def mean_gain(changes: Sequence[GroupChange], as_now: bool = False) -> NormalDifference | None:
    """With each group as heavy as it was, or as it is now."""
    weights = [change.group.weight if as_now else change.earlier_weight for change in changes]
    if not (total := sum(weights)):
        return None
    parts = [(weight / total, change.gain) for weight, change in zip(weights, changes, strict=True)]
    size = sum(share * gain.size for share, gain in parts)
    error = math.hypot(*(share * gain.error_above for share, gain in parts))
    return NormalDifference(size, error, error, sum(share * gain.error_bound for share, gain in parts))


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
    def names(self) -> str:
        return listed(list(map(describe_segment, self.segments)), 3)

    @property
    def worth_drawing(self) -> list[Falling]:
        return [Falling(self.measure, segment) for segment in self.segments[:2]] if self.are_few else []


@dataclass(frozen=True)
class Comparison:
    """One model in one measure, now and earlier."""

    now: Reading
    basis: Basis
    model: str
    measure: Measure

    @cached_property
    def ours(self) -> Estimates:
        return Estimates(self.now, self.measure)

    @cached_property
    def theirs(self) -> Estimates:
        return Estimates(self.basis.reading, self.measure)

    @cached_property
    def segments(self) -> dict[str, str]:
        return self.basis.segments(self.now)

    def gain(self, segment: str = WHOLE_DATASET) -> NormalDifference | None:
        ours = self.ours.uncertain((self.model, segment))
        theirs = self.theirs.uncertain((self.model, self.segments.get(segment, "")))
        return self.ours.gain_over(ours, theirs, 0) if ours and theirs else None

    def in_groups(self, column: str) -> list[GroupChange]:
        """Those that are large enough to judge on both sides."""
        found = []
        for group in self.now.columns[column]:
            earlier = self.basis.reading.groups.get(self.segments.get(group.segment, ""))
            if earlier and not (group.small or earlier.small) and (gain := self.gain(group.segment)):
                found.append(GroupChange(group, earlier.weight, gain))
        return found

    @property
    def compared_rows(self) -> str:
        """What to call them. With labels pending, a change in them need not be one in the traffic."""
        any_pending = self.now.whole.pending_rows or self.basis.reading.whole.pending_rows
        return f"labelled {self.now.rows_name}" if any_pending else self.now.rows_name

    @property
    def thresholds(self) -> tuple[float | None, float | None]:
        """Of a binary model: earlier, and now."""
        threshold = Measure("threshold")
        return self.basis.reading.value(self.model, threshold), self.now.value(self.model, threshold)

    @cached_property
    def steady(self) -> "Comparison":
        """In the nearest measure that a group's share of positives does not move."""
        metric, auc = self.measure.metric, self.now.measure("roc_auc")
        if not metric.moves_with_prevalence:
            return self
        by_decisions = metric.at_threshold and len(set(self.thresholds)) == 1
        has_scores = self.now.value(self.model, auc) is not None
        measure = auc if has_scores and not by_decisions else self.now.measure("balanced_accuracy")
        return Comparison(self.now, self.basis, self.model, measure)

    def fallen(self, columns: Iterable[str]) -> Fallen:
        """In whichever column holds the deepest fall."""
        needed = harm_z(self.now, max(len(self.now.groups) - 1, 1))
        deepest, found = 0.0, Fallen(self.steady.measure)
        for column in columns:
            changes = self.steady.in_groups(column)
            fallen = sorted((one for one in changes if one.gain.z(0) < -needed), key=lambda one: one.gain.z(0))
            depth = max((-one.gain.size - one.gain.error_above for one in fallen), default=0)
            if depth > deepest:
                deepest = depth
                found = Fallen(self.steady.measure, column, [one.group.segment for one in fallen], len(changes))
        return found

    def fallen_classes(self) -> list[str]:
        """The clearest first, unless all fell. By recall, or where a threshold could move that, by ROC AUC."""
        task, then = self.now.task, self.basis.reading
        if task.kind == "binary":
            return []
        by_scores = task.kind == "multilabel" and self.now.value(self.model, self.now.measure("roc_auc")) is not None
        falls = {}
        for name in task.classes:
            measure = Measure("roc_auc" if by_scores else "recall", None, name)
            now, earlier = self.now.overall(self.model, measure), then.overall(self.model, measure)
            if now.value is not None and now.high is not None and earlier.value is not None and earlier.low is not None:
                error = math.hypot(now.high - now.value, earlier.value - earlier.low) / self.now.z
                falls[name] = (earlier.value - now.value) / error if error else 0
        needed = harm_z(self.now, len(task.classes))
        fallen = sorted((name for name in falls if falls[name] > needed), key=lambda name: -falls[name])
        return fallen if len(fallen) < len(falls) else []

    def loss_in_todays_mix(self, column: str) -> NormalDifference | None:
        """The groups' own change at their shares of today, if it is at least half of the whole's.

        Reweighting to the earlier mix makes light of a fall in the very group that grew.
        """
        in_groups, whole = mean_gain(self.steady.in_groups(column), as_now=True), self.steady.gain()
        return in_groups if in_groups and whole and in_groups.size <= whole.size / 2 < 0 else None

    def fell_in_todays_mix(self, column: str | None) -> bool:
        loss = self.loss_in_todays_mix(column) if column else None
        return loss is not None and loss.z(0) < -harm_z(self.now)
