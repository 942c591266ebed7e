"""One dataset across the runs of the history."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport.results import EarlierRuns
from evalreport.results.basis import Basis
from evalreport.results.earlier import MOST_RUNS
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import MetricRow
from evalreport.wording import WHOLE_DATASET


@dataclass(frozen=True)
class PastRun:
    basis: Basis
    now: Reading
    is_reference: bool

    def obstacle(self, measure: Measure) -> str | None:
        then, now = self.basis.reading.task, self.now.task
        has_other_classes = now.kind != "binary" and set(then.classes) != set(now.classes)
        return self.basis.obstacle(self.now, measure.name) or ("the classes changed" if has_other_classes else None)

    @cached_property
    def _segments(self) -> dict[str, str]:
        return self.basis.segments(self.now)

    def row(self, model: str, measure: Measure, segment: str = WHOLE_DATASET) -> MetricRow | None:
        """`segment` is one of the current run's. None without a value."""
        then, found = self.basis.reading, None
        if segment == WHOLE_DATASET:
            found = then.overall(model, measure)
        elif segment in self._segments:
            place = (pl.col("model") == model) & (pl.col("segment") == self._segments[segment])
            found = next(iter(then.rows(MetricRow, measure.selects, place)), None)
        return found if found and found.value is not None else None


def past_runs(now: Reading, earlier: EarlierRuns, reference: Basis | None) -> Sequence[PastRun]:
    """Oldest first, and this one last. A reference run that is older than the others leads them all the same."""
    if not earlier.runs:
        return []
    current, named = now.results.run, now.settings.reference
    runs = [*reversed(earlier.runs[:MOST_RUNS]), now.results]
    if reference and named and named.run and reference.reading.results.run.place < runs[0].run.place:
        runs.insert(0, reference.reading.results)
    return [
        PastRun(
            Basis.of_run(saved, now.dataset, current.primary_dataset, pinned=False),
            now,
            is_reference=named is not None and saved.run.run_id == named.run,
        )
        for saved in runs
    ]
