"""Warnings about how a dataset was measured: its thresholds, clusters and sampling, and clipped probabilities."""

from collections.abc import Iterator, Mapping

from evalreport import wording
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.metrics import CATALOGUE
from evalreport.results.reading import Reading
from evalreport.results.rows import ThresholdRow
from evalreport.significance import FEW_CLUSTERS


def measuring_notices(
    reading: Reading, clipped_rows: Mapping[str, int], unseen_negatives: Mapping[str, float], config: Config
) -> Iterator[Notice]:
    dataset = reading.dataset
    yield from _few_clusters(reading)
    if unseen_negatives:
        model = max(unseen_negatives, key=unseen_negatives.__getitem__)
        message = (
            f"Too few negatives were sampled in {dataset} to judge the top of the list: one more there would lower "
            f"the average precision of {model} by {wording.decimal(unseen_negatives[model], 2)}. So average precision, "
            "precision and F1 may be too high. Sample more of the negatives."
        )
        yield Notice("too_few_sampled_negatives", message, dataset)
    for model, rows in clipped_rows.items():
        if rows:
            message = (
                f"In {rows:,} rows of {dataset}, {model} gives what happened "
                "a probability of 0. Log loss clips it at 2.22e-16."
            )
            yield Notice("clipped_probabilities", message, dataset, model)
    chosen = reading.rows(ThresholdRow, chosen=True)
    for row in chosen:
        yield from _of_one_threshold(reading, row)
    yield from _gates_on_tuned_thresholds(reading, config)
    if reading.tuned_here and (config.tune_on is None or dataset == config.primary):
        message = (
            f"Thresholds were chosen on the same rows of {dataset} that they are judged on, so the results at a "
            "threshold are optimistic. Set tune_on to another dataset to avoid that."
        )
        yield Notice("threshold_tuned_in_sample", message, dataset)


def _few_clusters(reading: Reading) -> Iterator[Notice]:
    column, clusters = reading.settings.cluster, reading.whole.clusters
    if clusters is None:
        return
    single = [wording.describe_segment(key) for key, group in reading.groups.items() if group.clusters == 1]
    sentences = []
    effective = reading.overall(reading.models[0], reading.scoped("prevalence", None, reading.task.targets[0]))
    if (worth := round(effective.effective_clusters or clusters)) < FEW_CLUSTERS:
        values = f"{clusters:,} {'values' if clusters > 1 else 'value'} of {column}"
        held = (
            f"only {values}" if clusters < FEW_CLUSTERS else f"{values}, so uneven in size that they count as {worth}"
        )
        sentences.append(
            f"The {reading.rows_name} of {reading.dataset} hold {held}. With under {FEW_CLUSTERS} clusters, intervals "
            "and tests are wide and rough."
        )
    if single:
        sentences.append(
            f"All {reading.rows_name} share one {column} in {wording.listed(single, 3)}, so nothing there has an "
            "interval or a test."
        )
    if sentences:
        yield Notice("few_clusters", " ".join(sentences), reading.dataset)


def _gates_on_tuned_thresholds(reading: Reading, config: Config) -> Iterator[Notice]:
    """Tuning flatters any value at the threshold, but it misleads a test only in the rates that it trades off."""
    titles = []
    for gate in (gate for gate in config.gates if (gate.dataset or config.primary) == reading.dataset):
        metric, models = reading.settings.catalogue[gate.metric], list(gate.models or reading.models)
        if gate.against_baseline:
            models.append(str(reading.baseline))
        is_flattered = metric.at_threshold and bool(metric.direction) and (gate.min, gate.max) != (None, None)
        may_be_a_rate = metric.trades_off or metric.name not in CATALOGUE
        if (may_be_a_rate or is_flattered) and not reading.tuned_here.isdisjoint(models):
            titles.append(metric.title)
    if titles := list(dict.fromkeys(titles)):
        message = (
            f"A gate checks {wording.listed(titles)} at a threshold that was chosen on the same rows of "
            f"{reading.dataset}, so the luck of that choice can pass or fail it. Set threshold to a number, or set "
            "tune_on to another dataset."
        )
        yield Notice("gate_on_tuned_threshold", message, reading.dataset)


def _of_one_threshold(reading: Reading, row: ThresholdRow) -> Iterator[Notice]:
    subject = f"{row.model}, class {row.class_name}" if row.class_name else row.model
    if row.threshold is None:
        message = f"For {subject}, {row.note}, so its metrics at a threshold are undefined."
        yield Notice("threshold_unreachable", message, row.dataset, row.model)
    elif row.rule == "min_cost" and row.cost is not None and row.idle_cost is not None and row.idle_cost < row.cost:
        message = (
            f"For {subject}, flagging nothing would cost {reading.money(row.idle_cost)}, less than the "
            f"{reading.money(row.cost)} at its cheapest threshold."
        )
        yield Notice("flagging_nothing_is_cheaper", message, row.dataset, row.model)
