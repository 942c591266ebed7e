"""Everything that is computed for one dataset, a line for each step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from evalreport import progress
from evalreport.compute import histograms, thresholds
from evalreport.compute.contingency import Counts, contingency_tables
from evalreport.compute.count_metrics import count_metrics
from evalreport.compute.curve_metrics import curve_metrics
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import IS_PAIRED, Estimates, combined, noted, with_design_effects
from evalreport.compute.losses import loss_metrics
from evalreport.compute.no_skill import no_skill
from evalreport.compute.outcomes import Outcomes, count_outcomes
from evalreport.compute.plan import OWN, Plan, Subject
from evalreport.compute.row_metrics import row_metrics
from evalreport.compute.rows import Rows
from evalreport.compute.scores import Scores, survey_scores
from evalreport.compute.tables import Tables
from evalreport.compute.uncertainty.calibration import calibration_design_effects
from evalreport.compute.uncertainty.cells import cluster_moments
from evalreport.compute.uncertainty.sampling import telling_shifts
from evalreport.compute.weak_spots import find_weak_spots
from evalreport.config import Config
from evalreport.metrics import CATALOGUE
from evalreport.predictions import NO_CLASS, Dataset, Mapper, Task
from evalreport.results import conform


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
        metric = metric if metric in CATALOGUE else OWN + metric
        plan = self.decisions.plan.only(metric, Subject(names.index(model), names.index(other)))
        decisions = replace(self.decisions, layout=self.rows.layout, plan=plan)
        outcomes = count_outcomes(self.rows, decisions, {})
        estimates, _ = _estimate(self.rows, decisions, outcomes, self.counts, self.tables, self.alone)
        wanted = (pl.col("metric") == metric) & pl.col("average").eq_missing(average)
        wanted &= pl.col("class").is_null() | (plan.task.kind == "binary")
        tests = self.tables.comparisons(combined(self.alone, estimates.filter(IS_PAIRED)).filter(wanted))
        return next((test.row(0, named=True) for test in tests), None)


@dataclass(frozen=True)
class Evaluation:
    tables: Mapping[str, pl.DataFrame]  # as the results hold them
    clipped_rows: Mapping[str, int]  # by model: the rows that it gives a probability of 0
    unseen_negatives: Mapping[str, float]  # by model: how far one of them would lower its average precision
    choices: thresholds.Choices
    compare: PairedTest


def evaluate_dataset(
    config: Config, task: Task, dataset: Dataset, mapper: Mapper, tuned: thresholds.Choices | None = None
) -> Evaluation:
    """`tuned` are the thresholds that were chosen on another dataset."""
    plan = Plan.of(task, config)
    rows = Rows.of(task, dataset, mapper, config.compute.threads)
    choices, scores = survey_scores(rows, plan, config, dataset.name, tuned)
    in_use = {key: own[0].threshold for key, own in choices.items() if thresholds.uses_threshold(task, key.model)}
    decisions = Decisions(rows.layout, plan, in_use)

    progress.step("Counting outcomes")
    edges = histograms.edges_by_model(task, {model: own.edges for model, own in scores.items()})
    outcomes = count_outcomes(rows, decisions, edges)
    counts = contingency_tables(outcomes, decisions)
    if rows.layout.clusters:
        counts = Counts(counts.hstack(pl.concat(cluster_moments(rows, decisions, plan.alone).values())))
    tables = Tables(plan, config, rows.layout, dataset.segmentations, counts)
    estimates, points = _estimate(rows, decisions, outcomes, counts, tables, combined())

    bins = {model: histograms.histogram(outcomes["histogram"][Subject(model)], edges[model]) for model in edges}
    whole_rows, whole_counts = replace(rows, layout=rows.layout.whole), Counts(counts.filter(group=0))
    whole_estimates = estimates.filter(~IS_PAIRED, group=0)
    parts: dict[str, Iterable[pl.DataFrame]] = {
        "thresholds": [thresholds.threshold_table(task, choices, whole_counts, bins, config)],
        "no_skill": [no_skill(whole_counts.filter(model=0), plan, config.costs)],
        "classes": [tables.classes()],
        "groups": [tables.groups],
        "metrics": tables.metrics(estimates),
        "comparisons": tables.comparisons(estimates),
        "sweeps": [tables.sweeps(points)],
        "missing_predictions": [dataset.missing_predictions],
        "weak_spots": find_weak_spots(dataset, rows, decisions, config),
    }
    inflation = calibration_design_effects(whole_rows, decisions, bins, config.z)
    for model, name, table in _tables_by_model(task, outcomes, bins, scores, inflation, config.z):
        parts[name] = [*parts.get(name, ()), table.with_columns(model=pl.lit(task.models[model].name))]
    named = pl.lit(dataset.name).alias("dataset")
    return Evaluation(
        {key: conform(key, *(part.with_columns(named) for part in own if part.height)) for key, own in parts.items()},
        {task.models[subject.model].name: int(table.item()) for subject, table in outcomes["clipped"].items()},
        {task.models[model].name: shift for model, shift in telling_shifts(whole_estimates, task.kind).items()},
        choices,
        PairedTest(whole_rows, decisions, whole_counts, whole_estimates, tables),
    )


def _estimate(
    rows: Rows, decisions: Decisions, outcomes: Outcomes, counts: Counts, tables: Tables, known: Estimates
) -> tuple[Estimates, list[pl.DataFrame]]:
    """`known` are the models' own estimates, where the plan is only for a pair."""
    sizes, rough = tables.class_sizes.filter(pl.col("group") < rows.layout.groups), tables.support.rough
    of_curves, points = curve_metrics(rows, decisions.plan, sizes)
    of_counts = count_metrics(rows, decisions, counts, rough.head(rows.layout.groups))
    of_means = loss_metrics(outcomes, decisions.plan, sizes)
    of_rows = row_metrics(rows, decisions, of_means, combined(known, of_means), sizes)
    table = _without_unmet_thresholds(combined(of_curves, of_counts, of_rows), decisions)
    return with_design_effects(table) if rows.layout.clusters else table, points


def _without_unmet_thresholds(table: Estimates, decisions: Decisions) -> Estimates:
    """Where no threshold meets the rule, nothing was flagged, but the counts are not those of a decision."""
    unmet = [column for column, threshold in decisions.thresholds.items() if threshold is None]
    decided = [metric.name for metric in decisions.plan.per_class if metric.at_threshold and not metric.of_labels_alone]
    for model in {column.model for column in unmet}:
        own, class_ = (pl.col("model") == model) & pl.col("metric").is_in(decided), pl.col("class")
        lacking = own & class_.is_in([column.class_ for column in unmet if column.model == model])
        table = noted(table, lacking, "Undefined because no threshold meets the rule.", undefined=True)
        table = noted(table, own & class_.is_null(), "A class for which no threshold meets the rule flags nothing.")
    return table


def _tables_by_model(
    task: Task,
    outcomes: Outcomes,
    bins: Mapping[int, pl.DataFrame],
    scores: Mapping[int, Scores],
    inflation: Mapping[int, float],
    z: float,
) -> Iterator[tuple[int, str, pl.DataFrame]]:
    for position, model in enumerate(task.models):
        if model.has_probabilities or model.has_confidence:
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
