"""Warnings about how a dataset was measured: its thresholds, and probabilities that had to be clipped."""

from collections.abc import Iterator, Mapping

from evalreport import wording
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.results.reading import Reading
from evalreport.results.rows import ThresholdRow


def measuring_notices(reading: Reading, clipped_rows: Mapping[str, int], config: Config) -> Iterator[Notice]:
    dataset = reading.dataset
    for model, rows in clipped_rows.items():
        if rows:
            message = (
                f"In {rows:,} rows of {dataset}, {model} gives what happened "
                "a probability of 0. Log loss clips it at 2.22e-16."
            )
            yield Notice("clipped_probabilities", message, dataset, model)
    chosen = reading.rows(ThresholdRow, chosen=True)
    for row in chosen:
        yield from _of_one_threshold(row, config)
    in_sample = any(row.tuned_on == dataset and row.threshold is not None for row in chosen)
    if in_sample and (config.tune_on is None or dataset == config.primary):
        message = (
            f"Thresholds were chosen on the same rows of {dataset} that they are judged on, so the results at a "
            "threshold are optimistic. Set tune_on to another dataset to avoid that."
        )
        yield Notice("threshold_tuned_in_sample", message, dataset)


def _of_one_threshold(row: ThresholdRow, config: Config) -> Iterator[Notice]:
    subject = f"{row.model}, class {row.class_name}" if row.class_name else row.model
    if row.threshold is None:
        message = f"For {subject}, {row.note}, so its metrics at a threshold are undefined."
        yield Notice("threshold_unreachable", message, row.dataset, row.model)
    elif row.rule == "min_cost" and config.costs and row.cost is not None:
        idle = ((row.tp or 0) + (row.fn or 0)) * config.costs.false_negative
        if idle < row.cost:
            message = (
                f"For {subject}, flagging nothing would cost {wording.count(idle)}, less than the "
                f"{wording.count(row.cost)} at its cheapest threshold."
            )
            yield Notice("flagging_nothing_is_cheaper", message, row.dataset, row.model)
