"""A gate with what it is checked on, and the outcome of one of its checks."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

from evalreport.config.decisions import Gate
from evalreport.judge.differences import Difference
from evalreport.judge.estimates import Estimates
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import GateStatus, GroupRow
from evalreport.wording import WHOLE_DATASET

TOO_FEW_VARY = "Too few rows vary to test the difference."
TOO_COARSE = "The streamed score bins are too coarse there to tell. Set compute.mode: exact, or use fewer segments."


@dataclass(frozen=True)
class Check:
    model: str
    segment: str
    value: float | None
    reason: str = ""  # follows "The recall of champion in region EU"
    status: GateStatus = "undecided"
    limit: float | None = None
    blocks: bool | None = None  # if undecided. Unset for too few rows, which blocks only on the whole dataset
    gain: Difference | None = None  # over the baseline, the earlier run or a limit; positive when better
    column: str | None = None  # of a gap, or whose stability is checked
    not_compared: bool = False  # no earlier run has a value for it
    beyond_noise: bool = False  # a test has shown the failure
    lay_words: tuple[tuple[str, str], ...] = ()  # sentences of the reason, each with its stand-in

    def saying(self, sentence: str, plainly: str | None = None) -> "Check":
        """`plainly` stands in for a sentence that only an engineer would follow."""
        lay_words = self.lay_words if plainly is None else (*self.lay_words, (sentence, plainly))
        return replace(self, reason=f"{self.reason} {sentence}", lay_words=lay_words)

    def blocked(self, sentence: str, plainly: str | None = None) -> "Check":
        return replace(self.saying(sentence, plainly), status="undecided", blocks=True)

    @property
    def plain_reason(self) -> str:
        reason = self.reason
        for sentence, plainly in self.lay_words:
            reason = reason.replace(f" {sentence}", plainly and f" {plainly}")
        return reason


@dataclass(frozen=True)
class Gating:
    gate: Gate
    reading: Reading
    measure: Measure

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self.reading, self.measure)

    @cached_property
    def noise_floors(self) -> Estimates | None:
        floor = self.measure.metric.noise_floor
        return Estimates(self.reading, replace(self.measure, name=floor)) if floor else None

    @property
    def first_limit(self) -> float | None:
        return next((own for own in (self.gate.min, self.gate.max, self.gate.min_ratio) if own is not None), None)

    def too_few(self, rows: int) -> str:
        """The reason of a check on so few."""
        return f"is not judged on {rows:,} rows, under min_rows ({self.reading.settings.min_rows})."

    @property
    def wants_proof(self) -> bool:
        """It passes only when a test shows that it should. Any other tested gate fails only on proof."""
        return self.gate.better_than is not None or self.gate.strictness == "strict"

    @property
    def models(self) -> list[str]:
        named = dict.fromkeys(self.gate.models or self.reading.models)
        return [model for model in named if not (self.gate.against_baseline and model == self.reading.baseline)]

    @property
    def name(self) -> str:
        gate = self.gate
        if gate.name:
            return gate.name
        if gate.max_gap is not None:
            rule = f"gap at most {gate.max_gap:g}"
        elif gate.no_worse_than:
            rule = f"no worse than {gate.no_worse_than}"
        elif gate.better_than:
            rule = "better than baseline"
        else:
            limits = {"at least": gate.min, "at most": gate.max, "ratio at least": gate.min_ratio}
            rule = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if limit is not None)
            rule += "" if gate.strictness == "point" else f", {gate.strictness}"
        return f"{self.measure.title} {rule}" + (f", margin {gate.margin:g}" if gate.margin else "")

    def covers(self, segment: str) -> bool:
        return self.gate.covers(set(json.loads(segment)))

    @property
    def columns(self) -> dict[str, list[GroupRow]]:
        """The groups of each segment column or crossing that the gate covers."""
        return {name: groups for name, groups in self.reading.columns.items() if self.covers(groups[0].segment)}

    def blocks(self, check: Check) -> bool:
        return self.gate.severity == "block" and self.objects(check)

    def objects(self, check: Check) -> bool:
        """Whether the check fails the run, or with `severity: warn` would."""
        if check.status != "undecided":
            return check.status == "fail"
        if self.gate.undecided:
            return self.gate.undecided == "fail"
        return check.segment == WHOLE_DATASET if check.blocks is None else check.blocks
