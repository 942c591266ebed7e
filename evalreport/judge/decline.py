"""A slide that no single step shows: the slope of a metric over the runs of the history."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalreport.judge.finding import Context, Finding
from evalreport.judge.harm import Comparison, GroupChange, harm_z, mean_gain, watched
from evalreport.judge.series import PastRun
from evalreport.results.reading import Measure
from evalreport.results.rows import ChangeRow
from evalreport.wording import percent

FEWEST_RUNS = 5
CLEARLY_BETTER = 4  # in χ², for one account of the runs against another
MOVED = 0.2  # of the share of positives, or summed over the groups' shares: enough to be a cause


@dataclass(frozen=True)
class _Point:
    run: PastRun
    step: int
    value: float
    error: float


@dataclass(frozen=True)
class _Line:
    slope: float  # per run
    error: float  # of the slope
    start: float
    misfit: float  # χ²


def _points(past: Sequence[PastRun], model: str, measure: Measure) -> list[_Point]:
    """From the reference on, since pinning a run declares all before it settled."""
    start = next((step for step, run in enumerate(past) if run.is_reference), 0)
    points = []
    for step, run in enumerate(past[start:]):
        row = None if run.obstacle(measure) else run.row(model, measure)
        if row and row.value is not None and row.interval:
            low, high = row.interval
            error = (high - low) / 2 / run.basis.reading.z + (row.error_bound or 0)
            points.append(_Point(run, step, row.value, error))
    return [point for point in points if point.error > 0]


def _fit(points: Sequence[_Point]) -> _Line:
    """Each run counts by the inverse of its variance."""
    steps, values, errors = np.array([(one.step - points[0].step, one.value, one.error) for one in points]).T
    (slope, start), covariance = np.polyfit(steps, values, 1, w=1 / errors, cov="unscaled")
    misfit = (((values - start - slope * steps) / errors) ** 2).sum()
    # Real weeks differ by more than sampling. Scatter about the line shows by how much, and is no trend.
    return _Line(slope, math.sqrt(covariance[0, 0] * max(misfit / (len(points) - 2), 1)), start, misfit)


def _misfit_of_a_level(points: Sequence[_Point]) -> float:
    values, errors = np.array([(point.value, point.error) for point in points]).T
    return float((((values - np.average(values, weights=errors**-2)) / errors) ** 2).sum())


def _declines(points: Sequence[_Point], line: _Line, sign: int, needed: float) -> bool:
    fitted_fall = -sign * line.slope * (points[-1].step - points[0].step)
    has_recovered = sign * (line.start - points[-1].value) < fitted_fall / 4
    is_one_odd_run = min(_misfit_of_a_level(points[:-1]), _misfit_of_a_level(points[1:])) < line.misfit - CLEARLY_BETTER
    return -sign * line.slope > needed * line.error and not has_recovered and not is_one_odd_run


def steady_declines(context: Context) -> Iterator[Finding]:
    now = context.reading
    for model in now.models:
        for measure in watched(context):
            points = _points(context.past, model, measure)
            if len(points) < FEWEST_RUNS or points[-1].run is not context.past[-1]:
                continue
            if _declines(points, _fit(points), measure.metric.sign, harm_z(now)):
                yield _finding(Comparison(now, points[0].run.basis, model, measure), points)
                break


def _finding(since_first: Comparison, points: Sequence[_Point]) -> Finding:
    model, measure, first, last = since_first.model, since_first.measure, points[0], points[-1]
    evidence = (
        f"has trended {'down' if measure.metric.sign > 0 else 'up'} over {len(points)} runs, from "
        f"{measure.format(first.value)} in {since_first.basis.name} to {measure.format(last.value)}."
    )
    columns = since_first.now.table(ChangeRow)["column"].drop_nulls().unique(maintain_order=True).to_list()
    fallen, excuse = since_first.fallen(columns), _of_the_mix(since_first, columns) or _of_the_base_rate(since_first)
    if excuse:
        evidence += f" {excuse}"
    elif fallen.are_few:
        evidence += f" It is clearest in {fallen.names}."
    return Finding(
        "steady_decline",
        "warning",
        f"The {measure.title} of {model} {evidence}",
        model,
        caveat=None if excuse else "is in steady decline",
        evidence=f"Its {measure.title} {evidence}",
        aside=f"scores steadily worse as the {since_first.compared_rows} change" if excuse else None,
        falling=[] if excuse else fallen.worth_drawing,
    )


def _of_the_mix(since_first: Comparison, columns: Sequence[str]) -> str | None:
    """A sentence, if the model holds its ground in the groups of a column whose mix has moved."""
    total = since_first.gain()
    for column in columns:
        changes = since_first.in_groups(column)
        gain = mean_gain(changes)
        if not (total and gain and _mix_moved(changes)) or since_first.fell_in_todays_mix(column):
            continue
        if gain.z(0) >= -harm_z(since_first.now) and gain.size > total.size / 2:
            return f"Within each {column} the model shows no clear decline, so the mix is the likely cause."
    return None


def _mix_moved(changes: Sequence[GroupChange]) -> bool:
    weight, earlier = sum(one.group.weight for one in changes), sum(one.earlier_weight for one in changes)
    return sum(abs(one.group.weight / weight - one.earlier_weight / earlier) for one in changes) > MOVED


def _of_the_base_rate(since_first: Comparison) -> str | None:
    """A sentence, if the share of positives has moved, and a metric that it does not move has held."""
    now, steady = since_first.now, since_first.steady
    if now.task.kind != "binary" or steady is since_first:
        return None
    gain, earlier, share = steady.gain(), since_first.basis.reading.prevalence, now.prevalence
    if gain and gain.z(0) > -1 and abs(share - earlier) > MOVED * max(share, earlier):
        return (
            f"Its {steady.measure.title} has held, while the share of {now.cases()} went from {percent(earlier)} to "
            f"{percent(share)}, which moves this metric too."
        )
    return None
