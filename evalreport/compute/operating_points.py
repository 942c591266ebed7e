"""Each model's thresholds: those chosen, what the other rules would choose, and the warnings that they call for."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from evalreport import wording
from evalreport.compute import slopes
from evalreport.compute.tallies import Tally
from evalreport.compute.thresholds import Choice
from evalreport.config import Config
from evalreport.errors import Notice
from evalreport.metrics.sweep import Floats
from evalreport.predictions import Task

Choices = Mapping[tuple[int, int], list[Choice]]  # by model and target; the one in use comes first, if any is


def uses_threshold(task: Task, model: int) -> bool:
    return task.kind != "multiclass" and not task.models[model].has_prediction


def threshold_records(
    task: Task, choices: Choices, counts: Mapping[int, Floats], tallies: Mapping[int, Tally], config: Config
) -> list[dict[str, Any]]:
    """`counts` are each model's classes × cells on the whole dataset."""
    records: list[dict[str, Any]] = []
    for (model, target), own in choices.items():
        place = {"model": task.models[model].name, "class": task.targets[target]}
        for position, choice in enumerate(own):
            chosen = position == 0 and uses_threshold(task, model)
            record: dict[str, Any] = place | asdict(choice) | {"chosen": chosen}
            if choice.threshold is not None:
                record |= (
                    slopes.by_cell(counts[model][target]) if chosen else tallies[model].counts_at(choice.threshold)
                )
            records.append(record)
        if task.kind == "binary":
            for rule, threshold in {"flag_nothing": np.inf, "flag_everything": -np.inf}.items():
                description = rule.replace("flag_", "flagging ")
                records.append(
                    place
                    | {"rule": rule, "description": description, "chosen": False}
                    | tallies[model].counts_at(threshold)
                )
    for record in records:
        record |= {cell: float(record[cell]) for cell in ("tp", "fp", "fn", "tn") if cell in record}
        if config.costs and "tp" in record:
            record["cost"] = record["fp"] * config.costs.false_positive + record["fn"] * config.costs.false_negative
    return records


def threshold_notices(records: list[dict[str, Any]], dataset: str, config: Config) -> Iterator[Notice]:
    chosen = [record for record in records if record["chosen"]]
    for record in chosen:
        subject = record["model"] + (f", class {record['class']}" if record["class"] else "")
        if record["threshold"] is None:
            message = f"For {subject}, {record['note']}, so its metrics at a threshold are undefined."
            yield Notice("threshold_unreachable", message, dataset, record["model"])
        elif record["rule"] == "min_cost" and config.costs:
            idle = (record["tp"] + record["fn"]) * config.costs.false_negative
            if idle < record["cost"]:
                message = (
                    f"For {subject}, flagging nothing would cost {wording.count(idle)}, less than the "
                    f"{wording.count(record['cost'])} at its cheapest threshold."
                )
                yield Notice("flagging_nothing_is_cheaper", message, dataset, record["model"])
    in_sample = [record for record in chosen if record["tuned_on"] == dataset and record["threshold"] is not None]
    if in_sample and (config.tune_on is None or dataset == config.primary):
        message = (
            f"Thresholds were chosen on the same rows of {dataset} that they are judged on, so the results at a "
            "threshold are optimistic. Set tune_on to another dataset to avoid that."
        )
        yield Notice("threshold_tuned_in_sample", message, dataset)
