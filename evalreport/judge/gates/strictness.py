"""Tests a value against the limits of a `lenient` or `strict` gate."""

import math
from dataclasses import replace

from evalreport import significance
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Uncertain
from evalreport.judge.gates.check import Check, Gating


def against_limits(gating: Gating, check: Check) -> Check:
    """A check of the value itself, made ready for a test of its distance from the limit that is most in doubt."""
    gate, estimate = gating.gate, gating.estimates.uncertain((check.model, check.segment))
    if estimate is None:
        return untestable(gating, check)
    if gating.wants_proof:
        estimate = _no_surer_than_perfect(gating, check, estimate)
    limits = [(limit, side) for limit, side in ((gate.min, 1), (gate.max, -1)) if limit is not None]
    rooms = [(limit, _room(gating, estimate, limit, side)) for limit, side in limits]
    limit, room = min(rooms, key=lambda own: own[1].z(0))
    return replace(check, status="undecided", limit=limit, gain=room)


def untestable(gating: Gating, check: Check) -> Check:
    if (check.status == "fail") == gating.wants_proof:  # no test could have changed that
        return check
    untested = check.saying("Too few rows vary to test that.")
    return replace(untested, status="fail" if gating.wants_proof else "undecided")


def _no_surer_than_perfect(gating: Gating, check: Check, estimate: Uncertain) -> Uncertain:
    """Otherwise a model with one mistake could pass a gate that a model with none fails."""
    row, metric, z = gating.estimates.rows[check.model, check.segment], gating.measure.metric, gating.reading.z
    low = high = estimate.value if row.with_unseen_clusters is None else row.with_unseen_clusters
    # Without clusters, a score interval has no such step.
    evidence = row.effective_clusters or (None if metric.few_rows else row.effective_rows)
    lowest, highest = metric.bounds
    if evidence and math.isfinite(highest - lowest):
        low = min(low, significance.unseen_rows(highest, lowest, highest, evidence, z)[0])
        high = max(high, significance.unseen_rows(lowest, lowest, highest, evidence, z)[1])
    return replace(
        estimate,
        error_below=max(estimate.error_below, (estimate.value - low) / z),
        error_above=max(estimate.error_above, (high - estimate.value) / z),
    )


def _room(gating: Gating, estimate: Uncertain, limit: float, side: int) -> NormalDifference:
    """Positive where the limit is met. `side` is 1 for a minimum and −1 for a maximum.

    Without a bound, a value's error can grow as fast as the value. So one that is past its limit is tested with the
    error that it would have at that limit.
    """
    metric, value, z = gating.measure.metric, estimate.value, gating.reading.z
    error = estimate.error_above if limit > value else estimate.error_below
    if side * (value - limit) < 0:
        if metric.has_unbounded_terms and value > max(limit, 0):
            error *= max(limit, 0) / value
        elif metric.few_rows == "cells":
            error = estimate.error_on_the_way(limit - value, z)
    return NormalDifference(side * (value - limit), error, error, estimate.error_bound)
