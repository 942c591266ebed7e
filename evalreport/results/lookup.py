"""Finds one value by the names that a user gives. Nothing is guessed, and each miss says what the report does hold."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from evalreport.errors import InputError, one_of
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import MetricRow
from evalreport.results.store import Results
from evalreport.spelling import value_key
from evalreport.wording import WHOLE_DATASET, listed, spoken


def find_value(
    results: Results,
    metric: str,
    model: str | None,
    segment: Mapping[str, Any] | None,
    dataset: str | None,
    class_name: Any,
    average: str | None,
) -> float | None:
    run = results.run
    datasets = [own.name for own in run.datasets]
    reading = Reading(results, run.primary_dataset if dataset is None else known("dataset", dataset, datasets))
    measure = _measure(reading, metric, class_name, average)
    rows = reading.table(
        MetricRow, measure.selects, model=_model(reading, model), segment=known_segment(reading, segment)
    )
    return rows["value"].item() if rows.height else None


def known(what: str, given: Any, names: Iterable[str]) -> str:
    """A name may be given as the number or boolean that it was in the data."""
    text, names = str(given), list(dict.fromkeys(names))
    for spelling in (str, _plainly):
        for name in names:
            if spelling(name) == spelling(text):
                return name
    raise InputError(f"There is no {what} '{text:.60}'.{_hint(text, names)}")


def _hint(text: str, names: list[str]) -> str:
    """A word such as auc is part of several names, and the nearest of them is only a guess."""
    longer = [name for name in names if len(text) > 2 and text.casefold() in name.casefold().split("_")]
    if longer:
        return f" Choose from: {', '.join(longer[:30])}."
    return one_of(text[:60], names) if names else ""


def _plainly(name: str) -> str:
    """The same also for a date and its midnight."""
    return re.sub(r"(?<=\d\d-\d\d)[ T]00:00:00(\.0+)?$|(?<=:\d\d)\.0+$", "", value_key(name))


def _model(reading: Reading, model: str | None) -> str:
    if model is not None:
        return known("model", model, reading.models)
    if len(reading.models) > 1:
        raise InputError(
            f"The report has the models {listed(reading.models)}. Name one, as in model={reading.models[0]!r}."
        )
    return reading.models[0]


def known_segment(reading: Reading, segment: Mapping[str, Any] | None) -> str:
    if segment is None:
        return WHOLE_DATASET
    if not isinstance(segment, Mapping):
        raise InputError(f"segment: found a {type(segment).__name__}, expected a mapping such as {{'region': 'EU'}}.")
    groups = {key: json.loads(key) for key in reading.groups}
    if not any(groups.values()) and segment:
        raise InputError("The report has no segments. Evaluate again with segments.")
    columns = dict.fromkeys(column for group in groups.values() for column in group)
    wanted = {}
    for column, value in segment.items():
        column = known("segment column", column, columns)
        values = dict.fromkeys(group[column] for group in groups.values() if group.get(column) is not None)
        as_shown = {spoken(own): own for own in values}  # as the pages name a bin
        wanted[column] = None if value is None else as_shown.get(str(value)) or known(column, value, values)
    for key, group in groups.items():
        if group == wanted:
            return key
    if any(group.keys() == wanted.keys() for group in groups.values()):
        raise InputError(f"No row of {reading.dataset} is in the segment {wanted}. See report.groups.")
    raise InputError(f"The report is not split by {' and '.join(wanted)} as such. Add {list(wanted)} under segments.")


def _measure(reading: Reading, metric: str, class_name: Any, average: str | None) -> Measure:
    metric = known("metric", metric, reading.settings.catalogue)
    scopes = reading.table(MetricRow, pl.col("metric") == metric).select("class", "average").unique(maintain_order=True)
    if scopes.is_empty():
        cause = "Its labels are all pending." if not reading.has_labels else _why_absent(reading, metric)
        raise InputError(f"The report has no {metric} for {reading.dataset}. {cause}")
    classes, averages = (list(dict.fromkeys(column.drop_nulls())) for column in scopes)
    if class_name is not None and average is not None:
        raise InputError("Give class_name or average, and not both.")
    if (class_name is not None and not classes) or (average is not None and not averages):
        argument = "average" if class_name is None else "class_name"
        raise InputError(f"In this {reading.task.kind} task, {metric} takes no {argument}. Leave it out.")
    if class_name is not None:
        return Measure(metric, None, known("class", class_name, classes))
    if average is not None:
        return Measure(metric, known(f"average of {metric} named", average, averages))
    measure = reading.measure(metric)
    if (None, measure.average) not in scopes.rows():
        raise InputError(f"{metric} has a value for each class. Name one, as in class_name={classes[0]!r}.")
    return measure


def _why_absent(reading: Reading, metric: str) -> str:
    if reading.settings.catalogue[metric].on_request and metric not in reading.settings.requests:
        return f"It is computed on request: evaluate again with metrics=[{metric!r}]."
    return f"It does not apply to this {reading.task.kind} task, or needs scores, costs or a reference that it lacks."
