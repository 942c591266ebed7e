"""Whether the values of two runs mean the same, and which dataset and group of one stands for which of the other."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence

from evalreport.config.decisions import Costs
from evalreport.metrics import CATALOGUE
from evalreport.metrics.own import tokens
from evalreport.predictions import Cuts, Task
from evalreport.results.facts import RunFacts
from evalreport.wording import bin_edges, bin_names, bin_start, listed, segment_key

_OF_EVERY_METRIC = {"label": "the label column", "weight": "the weight column", "ignore_labels": "ignore_labels"}


def difference(then: RunFacts, now: RunFacts, metric_name: str) -> str | None:
    """Why the two runs' values of a metric cannot be compared."""
    metric = now.settings.catalogue[metric_name]
    changed = [
        words
        for key, words in _OF_EVERY_METRIC.items()
        if (then.config.get(key) or None) != (now.config.get(key) or None) and (metric.needs_labels or key != "label")
    ]
    if len({run.config.get("stray_predictions") or "error" for run in (then, now)}) > 1:
        changed.append("stray_predictions")
    if then.task.classes != now.task.classes and (then.config.get("aliases") or {}) != now.config.get("aliases", {}):
        changed.append("aliases")  # one that only spells a class another way changes nothing
    for setting in metric.settings:
        if setting.value_in(then.config) != setting.value_in(now.config):
            changed.append(setting.key)
    if metric.needs_costs and not _same_costs(then.settings.costs, now.settings.costs):
        changed.append("the costs")
    if metric.needs == "order" and then.task.classes != now.task.classes:
        changed.append("the order of the classes")
    earlier = None if metric_name in CATALOGUE else then.settings.catalogue.get(metric_name)
    if earlier and tokens(earlier.definition) != tokens(metric.definition):
        changed.append(f"the formula of {metric_name}")
    if of_the_task := _changed_in_task(then.task, now.task):
        changed.append(of_the_task)
    return f"{listed(changed)} changed" if changed else None


def _changed_in_task(then: Task, now: Task) -> str | None:
    if then.kind != now.kind:
        return "the kind of task"
    is_turned_round = now.kind == "binary" and then.classes[1].casefold() != now.classes[1].casefold()
    return "the positive class" if is_turned_round else None


def difference_of_scores(then: Task, now: Task, model: str) -> str | None:
    """Why a score of the model does not mean in one run what it means in the other.

    Probabilities and ranks are not told apart, since one score above 1 turns the first into the second.
    """
    if changed := _changed_in_task(then, now):
        return f"{changed} changed"
    earlier, current = (next((own for own in task.models if own.name == model), None) for task in (then, now))
    if earlier is None or current is None:
        return f"it has no model '{model}'"
    if earlier.lower_is_positive != current.lower_is_positive:
        return "lower_is_positive changed"
    kinds = {earlier.score_type, current.score_type}
    return None if len(kinds) == 1 or kinds == {"probability", "rank"} else "the kind of score changed"


def _same_costs(then: Costs | None, now: Costs | None) -> bool:
    """To name the currency for the first time changes nothing."""
    if then is None or now is None:
        return then is now
    return then.by_mistake == now.by_mistake and len({then.currency, now.currency} - {None}) < 2


def matching_groups(then: RunFacts, earlier: Iterable[str], now: RunFacts, current: Iterable[str]) -> dict[str, str]:
    """For each of a dataset's segments that is not new, the earlier run's. Both lists must be whole."""
    before = [json.loads(segment) for segment in earlier]
    groups = {segment: json.loads(segment) for segment in current}
    for columns, column, _ in _quantile_columns(now) & _quantile_columns(then):
        own = [values for values in groups.values() if values.keys() == columns]
        bins = _matching_bins(_bins(before, columns, column), _bins(own, columns, column))
        for values in own:
            values[column] = bins.get(values[column], values[column])
    known = {frozenset(values.items()): segment_key(values) for values in before}
    return {segment: known[key] for segment, values in groups.items() if (key := frozenset(values.items())) in known}


def quantile_cuts(run: RunFacts, segments: Iterable[str]) -> Cuts:
    """Those that made a dataset's segments."""
    groups = [json.loads(segment) for segment in segments]
    return {
        (column, parts): bin_edges(_bins(groups, columns, column)) for columns, column, parts in _quantile_columns(run)
    }


def _quantile_columns(run: RunFacts) -> set[tuple[frozenset[str], str, int]]:
    """Each after the columns of its segment, and before its number of parts."""
    return {
        (frozenset(other["column"] for other in parts), part["column"], part["quantiles"])
        for parts in run.config["segments"]
        for part in parts
        if part.get("quantiles")
    }


def _bins(groups: Iterable[Mapping[str, str | None]], columns: frozenset[str], column: str) -> list[str]:
    names = {name for values in groups if values.keys() == columns and (name := values[column])}
    return sorted(names, key=bin_start)


def _matching_bins(earlier: Sequence[str], current: Sequence[str]) -> dict[str, str]:
    """Without a reference, quantiles are cut anew on each run's rows, so they match by position and not by name."""
    if (both := {*earlier, *current}) and both <= set(bin_names(bin_edges(both))):  # both were cut on a reference
        return {}
    if len(earlier) == len(current) or not (earlier and current):
        return dict(zip(current, earlier, strict=False))
    # Ties have merged some cuts. The top bins still match, and each other goes with the one that holds its start.
    starts = list(map(bin_start, earlier))
    matches = {name: earlier[max(bisect_right(starts, bin_start(name)) - 1, 0)] for name in current}
    return matches | {current[-1]: earlier[-1]}
