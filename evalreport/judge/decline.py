"""A slide that no single step shows: the slope of a metric over the runs of the history."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.judge.finding import Context, Finding
from evalreport.judge.harm import Comparison, GroupChange, fallen_groups, harm_z, mean_gain, watched
from evalreport.judge.series import PastRun
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ChangeRow
from evalreport.wording import WHOLE_DATASET, describe_segment, listed, percent

FEWEST_RUNS = 5
MOVED = 0.2  # of the share of positives, or summed over the groups' shares: enough to be a cause


@dataclass(frozen=True)
class _Point:
    run: PastRun
    step: int
    value: float
    error: float


@dataclass(frozen=True)
class _Slope:
    per_run: float
    error: float
    start: float  # of the fitted line


def _points(past: Sequence[PastRun], model: str, measure: Measure) -> list[_Point]:
    """From the reference on, since pinning a run declares all before it settled."""
    start = next((step for step, run in enumerate(past) if run.is_reference), 0)
    points = []
    for step, run in list(enumerate(past))[start:]:
        row = None if run.obstacle(measure) else run.row(model, measure)
        if row and row.value is not None and row.interval:
            low, high = row.interval
            error = (high - low) / 2 / run.basis.reading.z + (row.error_bound or 0)
            points.append(_Point(run, step, row.value, error))
    return [point for point in points if point.error > 0]


def _slope(points: Sequence[_Point]) -> _Slope:
    """Each run counts by the inverse of its variance."""
    steps, values, errors = np.array([(point.step, point.value, point.error) for point in points]).T
    (slope, level), covariance = np.polyfit(steps - steps[0], values, 1, w=1 / errors, cov="unscaled")
    # Real weeks differ by more than sampling. Scatter about the line shows by how much, and is no trend.
    scatter = (((values - level - slope * (steps - steps[0])) / errors) ** 2).sum() / (len(points) - 2)
    return _Slope(slope, math.sqrt(covariance[0, 0] * max(scatter, 1)), level)


def _declines(points: Sequence[_Point], slope: _Slope, sign: int, needed: float) -> bool:
    fitted_fall = -sign * slope.per_run * (points[-1].step - points[0].step)
    has_recovered = sign * (slope.start - points[-1].value) < fitted_fall / 4
    return -sign * slope.per_run > needed * slope.error and not has_recovered


def steady_declines(context: Context) -> Iterator[Finding]:
    now = context.reading
    for model in now.models:
        for measure in watched(context):
            points = _points(context.past, model, measure)
            if len(points) < FEWEST_RUNS:
                continue
            if _declines(points, slope := _slope(points), measure.metric.sign, harm_z(now)):
                yield _finding(context, model, measure, points, slope)
                break


def _finding(context: Context, model: str, measure: Measure, points: Sequence[_Point], slope: _Slope) -> Finding:
    now, first, last = context.reading, points[0], points[-1]
    way = "fallen" if measure.metric.sign > 0 else "risen"
    evidence = (
        f"has {way} by about {measure.format_difference(abs(slope.per_run))} a run over {len(points)} runs, from "
        f"{measure.format(first.value)} in {first.run.basis.name} to {measure.format(last.value)}."
    )
    finding = Finding("steady_decline", "warning", "", model, caveat="is in steady decline")
    if excuse := _of_the_rows(context, first.run.basis, model, measure):
        evidence += f" {excuse}"
        finding = replace(finding, caveat=None, aside=f"It scores steadily worse as the {now.rows_name} change")
    elif (fallen := fallen_groups(now, first.run.basis, model, measure, _usable_columns(now))).are_few:
        evidence += f" It is clearest in {listed(list(map(describe_segment, fallen.segments)), 3)}."
        finding = replace(finding, falling=fallen.worth_drawing)
    return replace(
        finding, message=f"The {measure.title} of {model} {evidence}", evidence=f"Its {measure.title} {evidence}"
    )


def _usable_columns(now: Reading) -> list[str]:
    """Not periods, nor those that follow the score."""
    return now.table(ChangeRow)["column"].drop_nulls().unique(maintain_order=True).to_list()


def _of_the_rows(context: Context, first: Basis, model: str, measure: Measure) -> str | None:
    """A sentence, if the model holds its ground within a column's groups, or only the classes' shares have moved."""
    now, then, auc = context.reading, first.reading, context.reading.measure("roc_auc")
    harm, needed = (
        measure.metric.sign * ((then.value(model, measure) or 0) - (now.value(model, measure) or 0)),
        harm_z(now),
    )
    comparison = Comparison(now, first, measure)
    for column in _usable_columns(now):
        changes = comparison.in_groups(model, now.columns[column])
        own = mean_gain(changes)
        if own and _mix_moved(changes) and own.z(0) >= -needed and -own.size < harm / 2:
            return f"Within each {column} the model shows no clear decline, so the mix is the likely cause."
    if now.task.kind != "binary" or not now.has_labels or not measure.metric.moves_with_prevalence:
        return None
    ranking = Comparison(now, first, auc).gain(model, WHOLE_DATASET)
    earlier, share = then.prevalence, now.prevalence
    if ranking and ranking.z(0) > -1 and abs(share - earlier) > MOVED * max(share, earlier):
        return (
            f"Its {auc.title} has held, while the share of {now.cases()} went from {percent(earlier)} to "
            f"{percent(share)}, which moves this metric too."
        )
    return None


def _mix_moved(changes: Sequence[GroupChange]) -> bool:
    weight, earlier = sum(own.group.weight for own in changes), sum(own.earlier_weight for own in changes)
    return sum(abs(own.group.weight / weight - own.earlier_weight / earlier) for own in changes) > MOVED
