"""What the history hands to the judge."""

from dataclasses import dataclass, field

from evalreport.results.store import Results

MOST_RUNS = 60  # in a trend


@dataclass(frozen=True)
class EarlierRuns:
    runs: list[Results] = field(default_factory=list)  # newest first, with the tables that trends and gates read
    damaged: list[str] = field(default_factory=list)  # the names of the entries that could not be read

    @property
    def passed(self) -> list[Results]:
        """A run without gates did not fail either."""
        return [run for run in self.runs if run.verdict != "fail"]
