"""Finds the earlier value that `no_worse_than: previous` compares a check with."""

from dataclasses import dataclass, replace
from functools import cached_property

from evalreport.judge.estimates import Estimates, Uncertain
from evalreport.judge.gates.check import Check, Gating
from evalreport.judge.gates.references import against
from evalreport.results import EarlierRuns, Results
from evalreport.results.comparability import GroupKey, counterpart, difference, group_keys
from evalreport.results.reading import Reading
from evalreport.wording import listed


@dataclass(frozen=True)
class _Run:
    """An earlier run that passed, as one gate sees it."""

    estimates: Estimates
    obstacle: str | None  # why it cannot be compared with this one

    @property
    def name(self) -> str:
        return f"run {self.estimates.reading.results.run.run_id}"

    @cached_property
    def segments(self) -> dict[GroupKey, str]:
        reading = self.estimates.reading
        return {key: segment for segment, key in group_keys(reading.results.run, reading.groups).items()}


@dataclass(frozen=True)
class Previous:
    gating: Gating
    earlier: EarlierRuns

    @cached_property
    def _runs(self) -> list[_Run]:
        return list(map(self._open, self.earlier.passed))

    @cached_property
    def _keys(self) -> dict[str, GroupKey]:
        return group_keys(self.gating.reading.results.run, self.gating.reading.groups)

    def _open(self, saved: Results) -> _Run:
        now, names = self.gating.reading, [dataset.name for dataset in saved.run.datasets]
        named = self.gating.gate.dataset
        dataset = named if named and named in names else counterpart(now.dataset, saved.run, now.results.run)
        obstacle = difference(saved.run, now.results.run, self.gating.measure.name)
        if not obstacle and dataset not in names:
            obstacle = f"it has no dataset '{dataset}'"
        return _Run(Estimates(Reading(saved, dataset), self.gating.measure), obstacle)

    def compare(self, check: Check) -> Check:
        """With the latest run that has a value there, so that a group that skips a run is not taken for a new one."""
        value = f"is {self.gating.measure.format(check.value)}"
        if not self._runs and self.earlier.damaged:
            entries = listed([f"'{name}'" for name in self.earlier.damaged])
            reason = f"{value}, and no earlier run can be used. In the history folder, restore or delete {entries}."
            return replace(check, reason=reason, must_decide=True)
        if self._runs and (latest := self._runs[0]).obstacle:
            reason = f"cannot be compared with {latest.name}: {latest.obstacle}. Start a new history folder."
            return replace(check, reason=reason, must_decide=True)
        undefined_in = None
        for run in self._runs:
            place = (check.model, run.segments.get(self._keys[check.segment], ""))
            if run.obstacle or place not in run.estimates.records:
                continue
            if (reference := run.estimates.value(place)) is None:
                undefined_in = undefined_in or run
                continue
            # A value saved without an interval is taken as exact.
            return self._tested(check, run, run.estimates.uncertain(place) or Uncertain(reference, 0, 0))
        if undefined_in:
            reason = f"{value}, and {undefined_in.name} has no value for it. Set undecided: pass for one run."
            return replace(check, reason=reason)
        why = "no earlier run passed" if not self._runs else "it is new"
        return replace(check, status="pass", reason=f"{value}, and was not compared with an earlier value: {why}.")

    def _tested(self, check: Check, run: _Run, then: Uncertain) -> Check:
        check = against(self.gating, check, then.value, f"in {run.name}")
        if now := self.gating.estimates.uncertain((check.model, check.segment)):
            return replace(check, gain=now.gain_over(then, self.gating.measure))
        return check.saying("Too few rows vary to test the difference.")
