"""Takes each dataset through all that needs its rows: its metrics, bands and advice, and any comparison."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from evalreport import judge
from evalreport.compute.bands import band_table
from evalreport.compute.changes import split_changes
from evalreport.compute.evaluate import Evaluation, evaluate_dataset
from evalreport.compute.mistakes import find_mistakes
from evalreport.compute.stability import stability
from evalreport.compute.thresholds import Choices
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.pipeline.past import Past
from evalreport.predictions import Dataset, Mapper
from evalreport.results import Results
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading
from evalreport.results.rows import WarningRow


def as_warnings(notices: Iterable[Notice], config: Config) -> list[WarningRow]:
    return [WarningRow.from_notice(replace(notice, message=config.scrub(notice.message))) for notice in notices]


@contextmanager
def _unchanged(dataset: Dataset) -> Iterator[None]:
    try:
        yield
    finally:  # a change is also the true cause of any error that it led to
        dataset.check_unchanged()


@dataclass
class Measuring:
    config: Config
    mapper: Mapper
    past: Past
    results: Results
    mistakes: dict[str, pl.DataFrame] = field(default_factory=dict)  # by dataset, for those that are traced
    advice: dict[str, judge.Advice] = field(default_factory=dict)  # by dataset
    bases: dict[str, Basis] = field(default_factory=dict)  # likewise, for those that have one
    _tuned: Choices | None = None

    def measure(self, datasets: list[Dataset]) -> None:
        """Empties the list, so that each dataset is let go once it is done."""
        reference, waiting = self.config.reference_dataset, list[tuple[Dataset, Evaluation]]()
        # Taken from the end: the thresholds are tuned first, and then the reference is measured with them.
        datasets.sort(key=lambda dataset: {reference: 1, self.config.tune_on: 2}.get(dataset.name, 0))
        while datasets:
            waiting.append(self._evaluate(datasets.pop()))
            can_compare = reference is None or reference in self.advice
            while waiting and can_compare:
                self._count_bands(*waiting[-1])  # the reference first, since its bands cut the others
                self._compare(*waiting.pop())

    def _reference(self, dataset: str) -> Basis | None:
        """None for the reference itself, and before it is measured."""
        name = self.config.reference_dataset
        if name and name != dataset and name in self.advice:
            return Basis(Reading(self.results, name), name, pinned=True)
        return self.past.reference_for(dataset)

    def _evaluate(self, dataset: Dataset) -> tuple[Dataset, Evaluation]:
        config, name = self.config, dataset.name
        with _unchanged(dataset):
            task, reference = self.results.run.task, self._reference(name)
            evaluation = evaluate_dataset(config, task, dataset, self.mapper, self._tuned, reference)
            self.results = self.results.adding(**evaluation.tables)
            reading, labelled = Reading(self.results, name), evaluation.labelled
            clipped, unseen = (labelled.clipped_rows, labelled.unseen_negatives) if labelled else ({}, {})
            notices = [*dataset.notices, *judge.measuring_notices(reading, clipped, unseen, config)]
            self.results = self.results.adding(warnings=as_warnings(notices, config))
            if labelled and dataset.trace:
                self.mistakes[name] = find_mistakes(
                    dataset, labelled.rows, labelled.decisions, config.output.max_mistakes
                )
            if labelled:
                self.advice[name] = judge.advise(self.results, name, config, labelled.compare)
            else:
                basis = reference or self.past.previous_for(name, "roc_auc")
                self.advice[name] = judge.advise_without_labels(reading, config, basis)
        self._tuned = evaluation.choices if config.tune_on else None
        return dataset, evaluation

    def _count_bands(self, dataset: Dataset, evaluation: Evaluation) -> None:
        if evaluation.labelled:
            with _unchanged(dataset):
                bands = band_table(evaluation.labelled, evaluation.everyone, self.config, self._reference(dataset.name))
            self.results = self.results.adding(**bands)

    def _compare(self, dataset: Dataset, evaluation: Evaluation) -> None:
        name, now = dataset.name, Reading(self.results, dataset.name)
        recommended = self.advice[name].recommendation.measure
        basis = self._reference(name)
        if self.past.is_the_reference:
            basis = Basis(now, f"run {self.past.stamp.run_id}", pinned=True, is_itself=True)
        elif self.config.reference is None:
            basis = self.past.previous_for(name, recommended.name)
        if basis is None:
            return
        self.bases[name] = basis
        with _unchanged(dataset):
            if basis.pinned:
                self.results = self.results.adding(**stability(evaluation.everyone, now, basis))
            if evaluation.labelled and not basis.is_itself:
                changes = split_changes(evaluation.labelled, now, basis, recommended, self.config)
                self.results = self.results.adding(**changes)
