"""Everything that is computed for one dataset, a line for each step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from evalreport import progress
from evalreport.compute import histograms, thresholds
from evalreport.compute.choosing import Chooser
from evalreport.compute.contingency import Counts
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import IS_PAIRED, Estimates, combined
from evalreport.compute.estimating import counts_of, estimate
from evalreport.compute.no_skill import no_skill
from evalreport.compute.outcomes import Outcomes, count_outcomes
from evalreport.compute.own_points import in_own_points
from evalreport.compute.pending import with_pending_rows, without_labels
from evalreport.compute.plan import Plan, Subject, column_of
from evalreport.compute.rows import Rows
from evalreport.compute.scores import Scores, survey_scores
from evalreport.compute.stability import deciles
from evalreport.compute.swaps import swap_pairs, swap_tables
from evalreport.compute.tables import Parts, Tables
from evalreport.compute.uncertainty.calibration import calibration_design_effects
from evalreport.compute.uncertainty.sampling import telling_shifts
from evalreport.compute.weak_spots import find_weak_spots
from evalreport.config import Config
from evalreport.predictions import NO_CLASS, Dataset, Mapper, Task
from evalreport.results import conform
from evalreport.results.basis import Basis


@dataclass(frozen=True)
class PairedTest:
    """The steps once more, for one metric of any two models on the whole dataset. It holds on to the rows."""

    rows: Rows
    decisions: Decisions
    counts: Counts
    alone: Estimates
    tables: Tables

    def __call__(self, model: str, other: str, metric: str, average: str | None) -> Mapping[str, object] | None:
        names = [own.name for own in self.rows.layout.task.models]
        metric = column_of(metric)
        plan = self.decisions.plan.only(metric, Subject(names.index(model), names.index(other)))
        decisions = replace(self.decisions, layout=self.rows.layout, plan=plan)
        outcomes = count_outcomes(self.rows, decisions, {})
        estimates, _ = estimate(self.rows, decisions, outcomes, self.counts, self.tables, self.alone)
        wanted = (pl.col("metric") == metric) & pl.col("average").eq_missing(average)
        wanted &= pl.col("class").is_null() | (plan.task.kind == "binary")
        tests = self.tables.comparisons(combined(self.alone, estimates.filter(IS_PAIRED)).filter(wanted))
        return next((test.row(0, named=True) for test in tests), None)


@dataclass(frozen=True)
class Labelled:
    """What later steps need of the labelled rows. It holds on to them."""

    dataset: Dataset
    rows: Rows
    decisions: Decisions
    compare: PairedTest
    clipped_rows: Mapping[str, int]  # by model: the rows that it gives a probability of 0
    unseen_negatives: Mapping[str, float]  # by model: how far one of them would lower its average precision


@dataclass(frozen=True)
class Evaluation:
    tables: Mapping[str, pl.DataFrame]  # as the results hold them
    choices: thresholds.Choices
    everyone: Rows  # labelled or pending
    labelled: Labelled | None  # None while every label is pending


def evaluate_dataset(
    config: Config,
    task: Task,
    dataset: Dataset,
    mapper: Mapper,
    tuned: thresholds.Choices | None = None,
    reference: Basis | None = None,
) -> Evaluation:
    """`tuned` are the thresholds that were chosen on another dataset."""
    plan, threads = Plan.of(task, config), config.compute.threads
    everyone = Rows.of(task, dataset.everyone, mapper, threads)
    rows: Rows | None = everyone
    if dataset.with_pending:
        rows = Rows.of(task, dataset, mapper, threads) if dataset.rows else None
    chooser = Chooser(config, plan, dataset.name, everyone, dataset.with_pending is not None, reference, tuned)
    choices, scores = survey_scores(rows, chooser)

    if rows:
        parts, labelled = _with_labels(config, plan, dataset, rows, choices, scores)
    else:
        parts, labelled = {"thresholds": [thresholds.choice_table(task, choices)]}, None
    parts |= {"deciles": [deciles(everyone)], "missing_predictions": [dataset.missing_predictions]}
    tables = _conformed(parts, dataset.name)
    if dataset.with_pending:
        of_everyone = without_labels(config, plan, dataset, everyone, thresholds.in_use(task, choices))
        tables = with_pending_rows(tables, _conformed(of_everyone, dataset.name), plan)
    return Evaluation(in_own_points(tables, task), choices, everyone, labelled)


def _conformed(parts: Parts, dataset: str) -> dict[str, pl.DataFrame]:
    named = pl.lit(dataset).alias("dataset")
    return {key: conform(key, *(part.with_columns(named) for part in own if part.height)) for key, own in parts.items()}


def _with_labels(
    config: Config, plan: Plan, dataset: Dataset, rows: Rows, choices: thresholds.Choices, scores: Mapping[int, Scores]
) -> tuple[Parts, Labelled]:
    task = plan.task
    decisions = Decisions(rows.layout, plan, thresholds.in_use(task, choices))

    progress.step("Counting outcomes")
    edges = histograms.edges_by_model(task, {model: own.edges for model, own in scores.items()})
    outcomes = count_outcomes(rows, decisions, edges, swap_pairs(decisions))
    counts = counts_of(rows, decisions, outcomes)
    tables = Tables(plan, config, rows.layout, dataset.segmentations, counts)
    estimates, points = estimate(rows, decisions, outcomes, counts, tables, combined())

    bins = {model: histograms.histogram(outcomes["histogram"][Subject(model)], edges[model]) for model in edges}
    whole_rows, whole_counts = replace(rows, layout=rows.layout.whole), Counts(counts.filter(group=0))
    whole_estimates = estimates.filter(~IS_PAIRED, group=0)
    parts: Parts = {
        "thresholds": [thresholds.threshold_table(task, choices, whole_counts, bins, config)],
        "no_skill": [no_skill(whole_counts.filter(model=0), plan, config.costs)],
        "classes": [tables.classes()],
        "groups": [tables.groups],
        "metrics": tables.metrics(estimates),
        "comparisons": tables.comparisons(estimates),
        "sweeps": [tables.sweeps(points)],
        "swaps": swap_tables(decisions, outcomes["swaps"]),
        "weak_spots": find_weak_spots(dataset, rows, decisions, config),
    }
    inflation = calibration_design_effects(whole_rows, decisions, bins, config.z)
    for model, name, table in _tables_by_model(task, outcomes, bins, scores, inflation, config.z):
        parts[name] = [*parts.get(name, ()), table.with_columns(model=pl.lit(task.models[model].name))]
    return parts, Labelled(
        dataset,
        rows,
        decisions,
        PairedTest(whole_rows, decisions, whole_counts, whole_estimates, tables),
        {task.models[subject.model].name: int(table.item()) for subject, table in outcomes["clipped"].items()},
        {task.models[model].name: shift for model, shift in telling_shifts(whole_estimates, task.kind).items()},
    )


def _tables_by_model(
    task: Task,
    outcomes: Outcomes,
    bins: Mapping[int, pl.DataFrame],
    scores: Mapping[int, Scores],
    inflation: Mapping[int, float],
    z: float,
) -> Iterator[tuple[int, str, pl.DataFrame]]:
    for position, model in enumerate(task.models):
        if model.states_confidence:
            yield (
                position,
                "calibration",
                histograms.reliability(bins[position], task, position, z, inflation.get(position, 1)),
            )
        if model.has_probabilities and task.kind == "binary":
            yield position, "net_benefit", histograms.net_benefit(bins[position], task, position)
        if position in scores:
            yield position, "gains", scores[position].gains
            yield position, "ties", scores[position].ties
            yield position, "distributions", histograms.distribution(bins[position], scores[position].bin_edges)
        if task.kind == "multiclass":
            cells = outcomes["confusions"][Subject(position)].sort("actual", "predicted")
            sides = (pl.Series(side, [*task.classes, NO_CLASS]).gather(cells[side]) for side in ("actual", "predicted"))
            yield position, "confusions", cells.with_columns(sides)
