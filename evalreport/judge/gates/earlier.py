"""Finds the earlier value that `no_worse_than: previous` or `reference` compares a check with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from evalreport.judge.estimates import Estimates, Uncertain
from evalreport.judge.gates.check import TOO_FEW_VARY, Check, Gating
from evalreport.judge.gates.references import against
from evalreport.judge.pending import atypical_flag_rates
from evalreport.results import EarlierRuns, Results
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading
from evalreport.significance import FEWEST_OF_A_CLASS
from evalreport.wording import listed


@dataclass(frozen=True)
class _Value:
    source: str  # the name of its run or dataset
    estimate: Uncertain | None
    solid: bool  # it rests on rows enough to show harm against
    lost: bool = False  # the entry lacks a record that it should hold
    waited: bool = False  # it would have had rows enough, but for their pending labels


@dataclass(frozen=True)
class _Earlier:
    """A run or a dataset, as one gate sees it."""

    gating: Gating
    basis: Basis

    @cached_property
    def obstacle(self) -> str | None:
        return self.basis.obstacle(self.gating.reading, self.gating.measure.name)

    @cached_property
    def _estimates(self) -> Estimates:
        return Estimates(self.basis.reading, self.gating.measure)

    @cached_property
    def segments(self) -> dict[str, str]:
        return self.basis.segments(self.gating.reading)

    def lacks(self, check: Check) -> str | None:
        then, class_name = self.basis.reading, self.gating.measure.class_name
        if check.model not in then.models:
            return f"it has no model '{check.model}'"
        return None if class_name in (None, *then.task.classes) else f"it has no class '{class_name}'"

    def value(self, check: Check) -> _Value | None:
        """None if it cannot be compared, or did not have this model, group and class."""
        if self.obstacle or self.lacks(check) or (segment := self.segments.get(check.segment)) is None:
            return None
        estimates, place = self._estimates, (check.model, segment)
        if (row := estimates.rows.get(place)) is None:
            return _Value(self.basis.name, None, solid=False, lost=True)
        estimate, rows = estimates.uncertain(place), estimates.effective_rows(row)
        group = estimates.reading.groups[segment]
        few = estimates.is_small(group) or (rows is not None and rows < FEWEST_OF_A_CLASS)
        waited = group.all_rows - group.rows >= max(group.rows, self.gating.reading.settings.min_rows, 1)
        return _Value(self.basis.name, estimate, solid=estimate is not None and not few, waited=waited)


def _tested(gating: Gating, check: Check, earlier: _Value, remedy: str) -> Check:
    """`remedy` is for an earlier value that is missing."""
    if earlier.estimate is None:
        reason = f"is {gating.measure.format(check.value)}, and {earlier.source} has no value to test it against."
        check = replace(check, reason=reason, blocks=earlier.lost or None)
        return check.saying(remedy) if gating.objects(check) else check
    check = against(gating, check, earlier.estimate.value, f"in {earlier.source}")
    if now := gating.estimates.uncertain((check.model, check.segment)):
        return replace(check, gain=gating.estimates.gain_over(now, earlier.estimate, gating.gate.margin))
    return check.saying(TOO_FEW_VARY)


@dataclass(frozen=True)
class Pinned:
    """The reference never moves on, so nothing that it lacks may pass unchecked: that would be for good."""

    gating: Gating
    reference: Basis

    @cached_property
    def _earlier(self) -> _Earlier:
        return _Earlier(self.gating, self.reference)

    def compare(self, check: Check) -> Check:
        gating, reference = self.gating, self.reference
        value = f"is {gating.measure.format(check.value)}"
        remedy = "Run the reference's own data again, or name another."
        if reference.is_itself:
            reason = f"{value}, and was not compared, as this run is the reference."
            return replace(check, status="pass", reason=reason, not_compared=True)
        column = gating.reading.groups[check.segment].column
        obstacle = self._earlier.obstacle or self._earlier.lacks(check)
        if obstacle := obstacle or (column and reference.column_obstacle(gating.reading, column)):
            return replace(check, reason=f"cannot be compared with {reference.name}: {obstacle}. {remedy}", blocks=True)
        if gating.measure.metric.needs_labels and atypical_flag_rates(reference.reading, check.model):
            reason = f"{value}, and the labels in {reference.name} are incomplete and not typical. {remedy}"
            return replace(check, reason=reason, blocks=True)
        if (earlier := self._earlier.value(check)) is None:
            return self._of_a_new_group(replace(check, reason=f"{value}, and {reference.name} has no such group."))
        if earlier.waited and not earlier.solid:
            reason = f"{value}, and its labels in {reference.name} were still pending. {remedy}"
            return replace(check, reason=reason, blocks=True)
        return _tested(gating, check, earlier, remedy)

    def _of_a_new_group(self, check: Check) -> Check:
        """One that has taken another's place may be the same rows under a new name."""
        now = self.gating.reading
        if now.settings.is_periods(now.groups[check.segment].columns_crossed):
            return check
        present = set(self._earlier.segments.values())
        earlier = self.reference.groups_like(now.groups[check.segment])
        gone = [group.name for group in earlier if group.segment not in present and not group.small]
        if not gone:
            return check
        return check.blocked(f"It has {listed(gone, 3)} instead. Use the same names, or name another reference.")


@dataclass(frozen=True)
class Previous:
    gating: Gating
    earlier: EarlierRuns

    @cached_property
    def _runs(self) -> list[_Earlier]:
        return list(map(self._open, self.earlier.passed))

    def _open(self, saved: Results) -> _Earlier:
        now, named = self.gating.reading, self.gating.gate.dataset
        basis = Basis.of_run(saved, now.dataset, now.results.run.primary_dataset, pinned=False)
        if named and any(dataset.name == named for dataset in saved.run.datasets):
            basis = replace(basis, reading=Reading(saved, named))
        return _Earlier(self.gating, basis)

    def _values(self, check: Check) -> Iterator[_Value]:
        """Newest first."""
        return filter(None, (run.value(check) for run in self._runs))

    def compare(self, check: Check) -> Check:
        """With the latest run that can show harm there: a group that skips a run, or dwindles in one, is not new."""
        value, remedy = f"is {self.gating.measure.format(check.value)}", "Set undecided: pass for one run."
        if not self._runs and self.earlier.damaged:
            entries = listed([f"'{name}'" for name in self.earlier.damaged])
            reason = f"{value}, and no earlier run can be used. In the history folder, restore or delete {entries}."
            return replace(check, reason=reason, blocks=True)
        if self._runs and (latest := self._runs[0]).obstacle:
            reason = f"cannot be compared with {latest.basis.name}: {latest.obstacle}. Start a new history folder."
            return replace(check, reason=reason, blocks=True)
        if solid := next((earlier for earlier in self._values(check) if earlier.solid), None):
            return _tested(self.gating, check, solid, remedy)
        if values := list(self._values(check)):
            return _tested(self.gating, check, next((one for one in values if one.estimate), values[0]), remedy)
        why = "no earlier run passed" if not self._runs else "it is new"
        reason = f"{value}, and was not compared with an earlier value: {why}."
        return replace(check, status="pass", reason=reason, not_compared=True)
