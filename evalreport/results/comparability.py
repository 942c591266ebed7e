"""Whether the values of two runs mean the same, and which dataset and group of one stands for which of the other."""

import json
from collections.abc import Iterable

from evalreport.config.decisions import DEFAULT_BETA
from evalreport.results.facts import RunFacts
from evalreport.wording import bin_start, listed

GroupKey = frozenset[tuple[str, object]]  # each column with its value

_OF_EVERY_METRIC = {"label": "the label column", "weight": "the weight column"}
_OF_ONE_METRIC = {
    "f_beta": "beta",
    "cost": "costs",
    "top_k_accuracy": "top_k",
    "calibration_error": "calibration_bins",
}


def difference(then: RunFacts, now: RunFacts, metric: str) -> str | None:
    """Why the two runs' values of a metric cannot be compared."""

    def setting(run: RunFacts, key: str) -> object:
        return run.config.get(key) or (DEFAULT_BETA if key == "beta" else None)

    changed = [words for key, words in _OF_EVERY_METRIC.items() if setting(then, key) != setting(now, key)]
    if (key := _OF_ONE_METRIC.get(metric)) and setting(then, key) != setting(now, key):
        changed.append("the costs" if key == "costs" else key)
    if then.task.kind != now.task.kind:
        changed.append("the kind of task")
    elif now.task.kind == "binary" and then.task.classes[1].casefold() != now.task.classes[1].casefold():
        changed.append("the positive class")
    return f"{listed(changed)} changed" if changed else None


def counterpart(dataset: str, then: RunFacts, now: RunFacts) -> str:
    """The earlier run's name for a dataset. The primary one may be named anew in every run."""
    return then.primary_dataset if dataset == now.primary_dataset else dataset


def group_keys(run: RunFacts, segments: Iterable[str]) -> dict[str, GroupKey]:
    """For all of a dataset's groups, a key that is the same in every run.

    Quantiles are cut anew on each run's rows, so such a group is known by its position and not by its name.
    """
    groups = {segment: json.loads(segment) for segment in segments}
    for parts in run.config["segments"]:
        columns = {part["column"] for part in parts}
        own = [values for values in groups.values() if values.keys() == columns]
        for part in (part for part in parts if part.get("quantiles")):
            column = part["column"]
            names = sorted({values[column] for values in own} - {None}, key=bin_start)
            for values in own:
                if values[column] is not None:
                    values[column] = (names.index(values[column]), part["quantiles"])
    return {segment: frozenset(values.items()) for segment, values in groups.items()}
