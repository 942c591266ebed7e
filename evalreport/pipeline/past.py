"""What a run takes from the saved ones, at each step that needs them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

from evalreport import data, judge
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.history import History
from evalreport.results import EarlierRuns, Results
from evalreport.results.basis import Basis
from evalreport.results.comparability import quantile_cuts
from evalreport.results.facts import RunFacts, Stamp


def _inputs(run: RunFacts) -> list[tuple[int, list[str | None]]]:
    return [(dataset.rows, [file.digest for file in dataset.fingerprints]) for dataset in run.datasets]


@dataclass(frozen=True)
class Past:
    config: Config
    stamp: Stamp  # of this run, in its place
    history: History | None
    reference: Results | None  # the run that the config names, unless it is this one

    @classmethod
    def open(cls, config: Config, stamp: Stamp) -> Self:
        """An unknown reference is refused here, before any row is read."""
        if not config.history:
            return cls(config, stamp, None, None)
        history = History.open(config.folder(config.history), stamp)
        named = config.reference.run if config.reference else None
        reference = history.reference(named) if named and named != stamp.run_id else None
        return cls(config, history.stamp, history, reference)

    @property
    def is_the_reference(self) -> bool:
        return self.config.reference is not None and self.config.reference.run == self.stamp.run_id

    def reference_for(self, dataset: str) -> Basis | None:
        return Basis.of_run(self.reference, dataset, self.config.primary, pinned=True) if self.reference else None

    def previous_for(self, dataset: str, recommended: str) -> Basis | None:
        saved = self.history.previous([recommended, *judge.COMPARED]) if self.history else None
        return Basis.of_run(saved, dataset, self.config.primary, pinned=False) if saved else None

    @property
    def precedent(self) -> data.Precedent:
        if self.reference is None:
            return data.Precedent(self.history.last_task if self.history else None)
        cuts = {}
        for name in self.config.datasets:
            if basis := self.reference_for(name):
                cuts[name] = quantile_cuts(self.reference.run, basis.reading.groups)
        return data.Precedent(self.reference.run.task, cuts)

    def notices(self, run: RunFacts) -> Iterator[Notice]:
        """One slip in a run id would otherwise make decayed data the yardstick, without a word."""
        old = self.history.replaced if self.history and self.is_the_reference else None
        if old and (old.as_of != run.as_of or _inputs(old) != _inputs(run)):
            dated = f" as of {old.as_of}" if old.as_of else ""
            message = (
                f"This run replaces the reference, run {run.run_id}, which was of other data{dated}. If that was not "
                "meant, run that data again under this id."
            )
            yield Notice("reference_replaced", message, run.primary_dataset)

    def earlier_runs(self, advice: Mapping[str, judge.Advice]) -> tuple[EarlierRuns, list[Notice]]:
        """With the metrics that gates and trends read."""
        if self.history is None:
            return EarlierRuns(), []
        recommended = [own.recommendation.measure.name for own in advice.values()]
        gated = [gate.metric for gate in self.config.gates]
        return self.history.read({*recommended, *gated, *judge.WATCHED, *judge.STEADY})
