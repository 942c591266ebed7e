"""The gates on a model's own values: `min`, `max` and `max_gap`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from evalreport.judge.differences import ROUNDING
from evalreport.judge.gaps import GroupValue, clearest_gaps, judged, widest_gap
from evalreport.judge.gates.check import TOO_COARSE, Check, Gating
from evalreport.results.reading import Measure
from evalreport.wording import WHOLE_DATASET, spoken


def told_apart(shown: Callable[[float], str], value: float, limit: float) -> tuple[str, str]:
    """With enough digits to show a value that is only just past its limit."""
    for digits in range(4, 13):
        if shown(value) != shown(limit) or abs(value - limit) <= ROUNDING:
            break
        if f"{value:.{digits}f}" != f"{limit:.{digits}f}":
            return f"{value:.{digits}f}", f"{limit:.{digits}f}"
    return shown(value), shown(limit)


def within_limits(gating: Gating, check: Check, value: float) -> Check:
    low, high = gating.gate.min, gating.gate.max
    if low is not None and value < low - ROUNDING:
        passes, limit, relation = False, low, "below the minimum"
    elif high is not None and value > high + ROUNDING:
        passes, limit, relation = False, high, "above the maximum"
    elif low is not None:
        passes, limit, relation = True, low, "which meets the minimum"
    else:
        passes, limit, relation = True, high or 0, "within the maximum"
    shown, shown_limit = told_apart(gating.measure.format, value, limit)
    reason = f"is {shown}, {relation} of {shown_limit}."
    if passes and low is not None and high is not None:
        reason = "is {}, between the limits of {} and {}.".format(*map(gating.measure.format, (value, low, high)))
    if gating.noise_floors and (floor := gating.noise_floors.value((check.model, check.segment))) is not None:
        reason += f" Noise alone would give {gating.measure.format(floor)}."
    return replace(check, status="pass" if passes else "fail", limit=limit, reason=reason)


def within_gap(gating: Gating, limit: float) -> Iterator[Check]:
    """One check for each model and column."""
    columns = gating.columns
    alpha = gating.reading.alpha / len(gating.models) / len(columns)
    for model, (column, groups) in product(gating.models, columns.items()):
        check = Check(model, WHOLE_DATASET, None, limit=limit, column=column)
        if len(values := judged(gating.estimates, model, groups)) > 1:
            yield _tested(gating.measure, check, values, limit, alpha)
        else:
            reason = f"has a value and an interval in fewer than two groups of {column} that are large enough."
            yield replace(check, reason=reason)


def _tested(measure: Measure, check: Check, values: list[GroupValue], limit: float, alpha: float) -> Check:
    gap, doubted = clearest_gaps(values, limit)[0], False
    fails = gap.p_value(limit) < alpha
    if not fails and widest_gap(values).difference.at_face_value():
        exact = [replace(group, estimate=replace(group.estimate, error_bound=0)) for group in values]
        suspect = clearest_gaps(exact, limit)[0]
        if doubted := suspect.p_value(limit) < alpha:
            gap = suspect
    if gap.size <= limit + ROUNDING:
        gap = widest_gap(values)
    relation = "within"
    if gap.size > limit + ROUNDING:
        relation = "clearly over" if fails else "not clearly over"
    ends = " and ".join(
        f"{measure.format(end.value)} in {check.column} {spoken(end.name)}" for end in (gap.higher, gap.lower)
    )
    size, allowed = measure.format_difference(gap.size), measure.format_difference(limit)
    reason = f"is {ends}. The gap of {size} is {relation} the limit of {allowed}."
    check = replace(check, value=gap.size, status="fail" if fails else "pass", reason=reason, beyond_noise=fails)
    return check.blocked(TOO_COARSE) if doubted else check
