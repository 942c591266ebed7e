"""One thing worth knowing, and what the rules that find such things are given."""

from dataclasses import dataclass

from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import Severity


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    model: str | None = None
    caveat: str | None = None  # follows "but it" in the headline, should this be about the best model
    evidence: str | None = None  # the sentence that then follows it
    segment: str | None = None


@dataclass(frozen=True)
class Context:
    reading: Reading
    measure: Measure  # the recommended one
    earlier: Reading | None  # the dataset listed before this one
