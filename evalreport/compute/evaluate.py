"""Everything that is computed for one dataset, a line for each step."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from evalreport import progress, significance
from evalreport.compute import thresholds
from evalreport.compute.averages import class_averages, rescaled_metrics
from evalreport.compute.calibration import calibration_metrics, reliability
from evalreport.compute.contingency import Counts, class_sizes, contingency_tables
from evalreport.compute.count_metrics import count_metrics
from evalreport.compute.curve_metrics import curve_metrics
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import Estimates, combined
from evalreport.compute.histograms import Histogram, histogram_edges
from evalreport.compute.losses import loss_metrics, shared_means
from evalreport.compute.no_skill import no_skill
from evalreport.compute.outcomes import Outcomes, count_outcomes
from evalreport.compute.plan import Plan, Subject
from evalreport.compute.rows import Rows
from evalreport.compute.scores import Scores, survey_scores
from evalreport.compute.tables import Tables
from evalreport.compute.weak_spots import find_weak_spots
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.predictions import Dataset, Mapper, Task
from evalreport.results import conform

_IS_PAIRED = pl.col("baseline").is_not_null()


@dataclass(frozen=True)
class PairedTests:
    """Tests any two models on the whole dataset, while its rows are still at hand."""

    rows: Rows
    decisions: Decisions
    counts: Counts
    alone: Estimates
    tables: Tables

    def __call__(self, model: str, other: str, metric: str, average: str | None) -> dict[str, Any] | None:
        """A record of `comparisons`; None if the metric has no paired test."""
        names = [own.name for own in self.rows.layout.task.models]
        pair = Subject(names.index(model), names.index(other))
        plan = self.decisions.plan.only(metric, pair)
        decisions = replace(self.decisions, layout=self.rows.layout, plan=plan)
        paired = combined(count_metrics(self.rows, decisions, self.counts))
        if shared_means(decisions, pair, 0) or shared_means(decisions, pair, None):
            paired = loss_metrics(count_outcomes(self.rows, decisions, {}).cubes, plan)
        paired = combined(paired, curve_metrics(self.rows, plan, self.tables.class_sizes)[0])
        paired = combined(paired, rescaled_metrics(paired, plan))
        wanted = [pl.col("metric") == metric, pl.col("average").eq_missing(average)]
        if self.rows.layout.task.kind != "binary":
            wanted.append(pl.col("class").is_null())
        tests = self.tables.comparisons(Estimates(self.alone.filter(wanted)), Estimates(paired.filter(wanted)))
        return next((test.row(0, named=True) for test in tests), None)


@dataclass(frozen=True)
class Evaluation:
    tables: Mapping[str, pl.DataFrame]  # as the results hold them
    notices: list[Notice]
    choices: thresholds.Choices
    compare: PairedTests


def evaluate_dataset(
    config: Config, task: Task, dataset: Dataset, mapper: Mapper, tuned: thresholds.Choices | None = None
) -> Evaluation:
    """`tuned` are the thresholds that were chosen on another dataset."""
    plan = Plan.of(task, config)
    rows = Rows.of(task, dataset, mapper, config.compute.threads)
    choices, scores = survey_scores(rows, plan, config, dataset.name, tuned)
    decisions = Decisions(rows.layout, plan, thresholds.in_use(task, choices))

    progress.step("Counting outcomes")
    edges = _histogram_edges(task, choices, scores)
    outcomes = count_outcomes(rows, decisions, edges)
    counts = contingency_tables(outcomes, decisions)
    sizes = class_sizes(counts)

    of_curves, points = curve_metrics(rows, plan, sizes)
    estimates = combined(count_metrics(rows, decisions, counts), of_curves, _probability_metrics(outcomes, plan, sizes))
    estimates = combined(estimates, rescaled_metrics(estimates, plan))
    alone, paired = Estimates(estimates.filter(~_IS_PAIRED)), Estimates(estimates.filter(_IS_PAIRED))

    tables = Tables(plan, config, dataset.segmentations, sizes)
    histograms = {
        subject.model: Histogram.of(task, subject.model, edges[subject.model], sums)
        for subject, sums in outcomes.of("histogram").items()
    }
    whole_counts = Counts(counts.filter(group=0))
    rules = thresholds.threshold_table(task, choices, whole_counts, histograms, config)
    shares = sizes.filter(group=0).select(pl.col("positives") / (pl.col("positives") + pl.col("negatives")).first())
    parts: dict[str, Iterable[pl.DataFrame]] = {
        **_tables_by_model(task, outcomes, histograms, scores, significance.two_sided_z(config.confidence_level)),
        "thresholds": [rules],
        "no_skill": [no_skill(shares.to_series().to_list(), plan)],
        "classes": [tables.classes()],
        "groups": [tables.groups],
        "metrics": tables.metrics(alone),
        "comparisons": tables.comparisons(alone, paired),
        "sweeps": [tables.sweeps(points, counts)],
        "missing_predictions": [dataset.missing_predictions],
        "weak_spots": find_weak_spots(dataset, rows, decisions, config),
    }
    name = pl.lit(dataset.name).alias("dataset")
    return Evaluation(
        {key: conform(key, *(part.with_columns(name) for part in own if part.height)) for key, own in parts.items()},
        [
            *dataset.notices,
            *_clipping(task, outcomes, dataset.name),
            *thresholds.threshold_notices(rules, dataset.name, config),
        ],
        choices,
        PairedTests(rows.whole, decisions, whole_counts, Estimates(alone.filter(group=0)), tables),
    )


def _probability_metrics(outcomes: Outcomes, plan: Plan, sizes: pl.DataFrame) -> Estimates:
    measured = combined(loss_metrics(outcomes.cubes, plan), calibration_metrics(outcomes.cubes, plan))
    averages = class_averages(measured, sizes, plan, macro_variances=combined())
    # The macro average of a row mean is itself one, and was measured with its variance.
    row_means = [metric.name for metric in plan.averaged if metric.is_row_mean]
    return combined(measured, averages.remove(pl.col("metric").is_in(row_means), average="macro"))


def _histogram_edges(task: Task, choices: thresholds.Choices, scores: Mapping[int, Scores]) -> dict[int, pl.Series]:
    found = {}
    for model in range(len(task.models)):
        others = []
        if model in scores:
            (rules,) = (own for column, own in choices.items() if column.model == model)
            others = scores[model].distribution_edges + [own.threshold for own in rules if own.threshold is not None]
        if len(edges := histogram_edges(task, model, others)):
            found[model] = edges
    return found


def _tables_by_model(
    task: Task, outcomes: Outcomes, histograms: Mapping[int, Histogram], scores: Mapping[int, Scores], z: float
) -> dict[str, list[pl.DataFrame]]:
    tables: dict[str, list[pl.DataFrame]] = {}
    for position, model in enumerate(task.models):
        own = {}
        if model.has_probabilities or model.has_confidence:
            own["calibration"] = reliability(histograms[position], z)
        if model.has_probabilities and task.kind == "binary":
            own["net_benefit"] = histograms[position].net_benefit()
        if position in scores:
            own["gains"], own["ties"] = scores[position].gains, scores[position].ties
            own["distributions"] = histograms[position].distribution(scores[position].distribution_edges)
        if task.kind == "multiclass":
            cells = outcomes.of("confusions")[Subject(position)].sort("actual", "predicted")
            sides = (pl.Series(side, task.classes).gather(cells[side]) for side in ("actual", "predicted"))
            own["confusions"] = cells.with_columns(sides)
        for name, table in own.items():
            tables.setdefault(name, []).append(table.with_columns(model=pl.lit(model.name)))
    return tables


def _clipping(task: Task, outcomes: Outcomes, dataset: str) -> Iterator[Notice]:
    for subject, table in outcomes.of("clipped").items():
        if clipped := int(table.item()):
            model = task.models[subject.model].name
            message = (
                f"In {clipped:,} rows of {dataset}, {model} gives what happened "
                "a probability of 0. Log loss clips it at 2.22e-16."
            )
            yield Notice("clipped_probabilities", message, dataset, model)
