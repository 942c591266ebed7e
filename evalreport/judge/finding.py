"""One thing worth knowing, and what the rules that find such things are given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalreport.judge.score_bands import ScoreBands
from evalreport.judge.series import PastRun
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import Severity


class Falling(NamedTuple):
    measure: Measure
    segment: str


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    model: str | None = None
    caveat: str | None = None  # follows "but it" in the headline, should this be about the best model
    evidence: str | None = None  # the sentence that then follows it
    segment: str | None = None
    aside: str | None = None  # in place of a caveat, where the model is not to blame; it follows "It"
    cause: str | None = None  # of an aside, in lay words
    column: str | None = None  # of a finding on a whole segment column
    falling: Sequence[Falling] = ()  # the groups whose own trends are worth drawing


@dataclass(frozen=True)
class Context:
    reading: Reading
    measure: Measure  # the recommended one
    earlier: Reading | None  # the dataset listed before this one
    basis: Basis | None  # its reference, or else the previous run
    past: Sequence[PastRun]  # oldest first, and this one last

    @cached_property
    def score_bands(self) -> ScoreBands:
        return ScoreBands(self.reading)
