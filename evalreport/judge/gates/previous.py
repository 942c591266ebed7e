"""Finds the earlier value that `no_worse_than: previous` compares a check with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from evalreport.judge.estimates import Estimates, Uncertain
from evalreport.judge.gates.check import Check, Gating
from evalreport.judge.gates.references import against
from evalreport.results import EarlierRuns, Results
from evalreport.results.comparability import counterpart, difference, matching_groups
from evalreport.results.reading import Reading
from evalreport.significance import FEWEST_OF_A_CLASS
from evalreport.wording import listed


@dataclass(frozen=True)
class _Run:
    """An earlier run that passed, as one gate sees it."""

    estimates: Estimates
    current: Reading
    obstacle: str | None  # why it cannot be compared with this one

    @property
    def name(self) -> str:
        return f"run {self.estimates.reading.results.run.run_id}"

    @cached_property
    def segments(self) -> dict[str, str]:
        """This run's for each of the current run's."""
        then, now = self.estimates.reading, self.current
        return matching_groups(then.results.run, then.groups, now.results.run, now.groups)


@dataclass(frozen=True)
class _Reference:
    run: _Run
    estimate: Uncertain | None
    solid: bool  # it rests on rows enough to show harm against
    lost: bool = False  # the entry lacks a record that it should hold


@dataclass(frozen=True)
class Previous:
    gating: Gating
    earlier: EarlierRuns

    @cached_property
    def _runs(self) -> list[_Run]:
        return list(map(self._open, self.earlier.passed))

    def _open(self, saved: Results) -> _Run:
        now, names = self.gating.reading, [dataset.name for dataset in saved.run.datasets]
        named = self.gating.gate.dataset
        dataset = named if named and named in names else counterpart(now.dataset, saved.run, now.results.run)
        obstacle = difference(saved.run, now.results.run, self.gating.measure.name)
        if not obstacle and dataset not in names:
            obstacle = f"it has no dataset '{dataset}'"
        return _Run(Estimates(Reading(saved, dataset), self.gating.measure), now, obstacle)

    def _references(self, check: Check) -> Iterator[_Reference]:
        """Of the comparable runs that had this model, group and class, newest first."""
        class_name = self.gating.measure.class_name
        for run in self._runs:
            then = run.estimates.reading
            if run.obstacle or check.model not in then.models or class_name not in (None, *then.task.classes):
                continue
            if (segment := run.segments.get(check.segment)) is None:
                continue
            if (row := run.estimates.rows.get((check.model, segment))) is None:
                yield _Reference(run, None, solid=False, lost=True)
                continue
            estimate, rows = run.estimates.uncertain((check.model, segment)), run.estimates.effective_rows(row)
            few = then.groups[segment].small or (rows is not None and rows < FEWEST_OF_A_CLASS)
            yield _Reference(run, estimate, solid=estimate is not None and not few)

    def compare(self, check: Check) -> Check:
        """With the latest run that can show harm there: a group that skips a run, or dwindles in one, is not new."""
        value = f"is {self.gating.measure.format(check.value)}"
        if not self._runs and self.earlier.damaged:
            entries = listed([f"'{name}'" for name in self.earlier.damaged])
            reason = f"{value}, and no earlier run can be used. In the history folder, restore or delete {entries}."
            return replace(check, reason=reason, blocks=True)
        if self._runs and (latest := self._runs[0]).obstacle:
            reason = f"cannot be compared with {latest.name}: {latest.obstacle}. Start a new history folder."
            return replace(check, reason=reason, blocks=True)
        if solid := next((reference for reference in self._references(check) if reference.solid), None):
            return self._tested(check, solid)
        if references := list(self._references(check)):
            return self._tested(check, next((one for one in references if one.estimate), references[0]))
        why = "no earlier run passed" if not self._runs else "it is new"
        reason = f"{value}, and was not compared with an earlier value: {why}."
        return replace(check, status="pass", reason=reason, not_compared=True)

    def _tested(self, check: Check, reference: _Reference) -> Check:
        measure, run, then = self.gating.measure, reference.run.name, reference.estimate
        if then is None:
            reason = f"is {measure.format(check.value)}, and {run} has no value to test it against."
            check = replace(check, reason=reason, blocks=reference.lost or None)
            return check.saying("Set undecided: pass for one run.") if self.gating.blocks(check) else check
        check = against(self.gating, check, then.value, f"in {run}")
        if now := self.gating.estimates.uncertain((check.model, check.segment)):
            return replace(check, gain=self.gating.estimates.gain_over(now, then, self.gating.gate.margin))
        return check.saying("Too few rows vary to test the difference.")
