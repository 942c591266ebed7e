"""What a dataset is compared with: its reference, or else the run before."""

from dataclasses import dataclass

from evalreport.results.comparability import difference, matching_groups
from evalreport.results.reading import Reading
from evalreport.results.rows import GroupRow, MetricRow, RecommendationRow
from evalreport.results.store import Results
from evalreport.wording import WHOLE_DATASET


def _classes_held(reading: Reading) -> list[str]:
    shares = reading.rows(MetricRow, metric="prevalence", model=reading.models[0], segment=WHOLE_DATASET)
    return [row.class_name for row in shares if row.class_name and row.value]


@dataclass(frozen=True)
class Basis:
    reading: Reading
    name: str  # as in a sentence: "run 2026-W01", or a dataset's
    pinned: bool  # it is the config's `reference`
    is_itself: bool = False  # the run is its own reference

    @classmethod
    def of_run(cls, saved: Results, dataset: str, primary: str, pinned: bool) -> "Basis":
        """For a later run's `dataset`. Its `primary` one may be named anew in every run; others match by name."""
        own = saved.run.primary_dataset if dataset == primary else dataset
        return cls(Reading(saved, own), f"run {saved.run.run_id}", pinned)

    @property
    def has_dataset(self) -> bool:
        return any(dataset.name == self.reading.dataset for dataset in self.reading.results.run.datasets)

    @property
    def recommended(self) -> str | None:
        """The metric, once it has been judged."""
        return next((own.metric for own in self.reading.rows(RecommendationRow)), None)

    def obstacle(self, now: Reading, metric: str) -> str | None:
        """Why a metric's values cannot be compared."""
        if changed := difference(self.reading.results.run, now.results.run, metric):
            return changed
        return None if self.has_dataset else f"it has no dataset '{self.reading.dataset}'"

    def column_obstacle(self, now: Reading, column: str) -> str | None:
        """Why the groups of one of the other's segment columns cannot be compared."""
        columns = now.columns[column][0].columns_crossed
        if not (earlier := self.reading.settings.segment(columns)):
            return "it was not split by this column"
        return None if earlier == now.settings.segment(columns) else "the column is cut another way"

    def groups_like(self, group: GroupRow) -> list[GroupRow]:
        """Its own groups of the same column."""
        alike = (own for own in self.reading.columns.values() if own[0].columns_crossed == group.columns_crossed)
        return next(alike, [])

    def new_classes(self, now: Reading) -> list[str]:
        """Those that the other's labels hold, and its own do not."""
        known = set(_classes_held(self.reading))
        return [name for name in _classes_held(now) if name not in known]

    def segments(self, now: Reading) -> dict[str, str]:
        """Its own for each of the other's that is not new."""
        then = self.reading
        return matching_groups(then.results.run, then.groups, now.results.run, now.groups)
