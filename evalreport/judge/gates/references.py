"""The gates that test a model against the baseline or an earlier run: `no_worse_than` and `better_than`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalreport import significance, wording
from evalreport.judge.differences import ROUNDING, Difference, lower_limit
from evalreport.judge.gates.check import TOO_COARSE, TOO_FEW_VARY, Check, Gating
from evalreport.results.rows import GateStatus
from evalreport.wording import WHOLE_DATASET


def against(gating: Gating, check: Check, reference: float, name: str) -> Check:
    gate, measure = gating.gate, gating.measure
    needed = gate.margin if gate.better_than else -gate.margin
    reason = f"is {measure.format(check.value)}, against {measure.format(reference)} {name}."
    return replace(check, limit=reference + measure.metric.sign * needed, reason=reason)


def against_baseline(gating: Gating, check: Check) -> Check:
    estimates, baseline, place = gating.estimates, str(gating.reading.baseline), (check.model, check.segment)
    reference = estimates.rows[baseline, check.segment]
    if reference.value is None:
        # A baseline with no value anywhere would leave every check of the gate undecided, and let all through.
        nowhere = estimates.value((baseline, WHOLE_DATASET)) is None
        reason = f"cannot be compared, as the baseline has no value. {reference.note or ''}".strip()
        return replace(check, reason=reason, blocks=nowhere or None)
    check = against(gating, check, reference.value, f"for {baseline}")
    test = estimates.comparisons.get(place)
    if check.segment != WHOLE_DATASET and test and test.verdict == "too_small":
        units = gating.reading.units_name
        return check.saying(f"With under {significance.FEWEST_OF_A_CLASS} {units} of a class, that is not tested.")
    gain = estimates.gain_over_baseline(place, gating.gate.margin)
    return replace(check, gain=gain) if gain else check.saying(TOO_FEW_VARY)


def decide(gating: Gating, checks: Sequence[Check]) -> list[Check]:
    """One-sided tests of the checks that have a gain, corrected together.

    The whole dataset and the groups are corrected apart, so that no group decides what is shown of the whole. Harm in
    either fails the gate, so they share its level; a gain must be shown in both, so each has it in full.
    """
    decided = list(checks)
    families = [
        {at: check.gain for at, check in enumerate(checks) if check.gain and (check.segment == WHOLE_DATASET) == whole}
        for whole in (True, False)
    ]
    shares = 2 if not gating.wants_proof and all(families) else 1
    for family in filter(None, families):
        gains, alpha = list(family.values()), gating.reading.alpha
        p_values = _p_values(gating, gains, shares)
        at_face_value = _p_values(gating, [gain.at_face_value() or gain for gain in gains], shares)
        z = significance.quantile(1 - alpha / shares / len(family))
        for (at, gain), p_value, bare_p_value in zip(family.items(), p_values, at_face_value, strict=True):
            if not gating.wants_proof and p_value >= alpha > bare_p_value and gain.at_face_value():
                decided[at] = checks[at].blocked(TOO_COARSE)
            elif gating.gate.strictness != "point":
                decided[at] = _limit_shown(gating, checks[at], p_value, gain)
            elif gating.gate.better_than:
                decided[at] = _gain_shown(gating, checks[at], p_value)
            else:
                decided[at] = _harm_shown(gating, checks[at], p_value, gain, z)
    return decided


def _p_values(gating: Gating, gains: Sequence[Difference], shares: int) -> list[float]:
    margin = gating.gate.margin
    z = [gain.z(margin) if gating.wants_proof else -gain.z(-margin) for gain in gains]
    return list(np.minimum(shares * significance.holm(significance.tail(z)), 1))


def _limit_shown(gating: Gating, check: Check, p_value: float, room: Difference) -> Check:
    shown, is_met = p_value < gating.reading.alpha, room.size >= -ROUNDING
    status: GateStatus = "pass" if shown == gating.wants_proof else "fail"
    check = replace(check, status=status, beyond_noise=shown and not is_met)
    if is_met != gating.wants_proof:  # the value is already on the side that needs no proof
        return check
    if shown:
        return check.saying(f"That is beyond noise ({wording.p_value(p_value)}).", plainly="")
    outcome = "a strict gate needs proof" if gating.wants_proof else "a lenient gate allows that"
    doubt = f"But noise could explain it ({wording.p_value(p_value)}), and {outcome}."
    return check.saying(doubt, plainly="But that could be luck, and this check needs proof.")


def _harm(gating: Gating) -> str:
    return "drop" if gating.measure.metric.sign > 0 else "rise"


def _gain_shown(gating: Gating, check: Check, p_value: float) -> Check:
    margin, shown = gating.gate.margin, p_value < gating.reading.alpha
    amount = gating.measure.format_difference(abs(margin))
    if margin < 0:
        claim = f"A {_harm(gating)} of {amount} or more is {'' if shown else 'not '}ruled out"
    else:
        claim = f"A gain{f' beyond the margin of {amount}' if margin else ''} is {'' if shown else 'not '}shown"
    plainly = f"This check needs proof {'that it is good enough' if margin else 'of a gain'}, and there is none."
    return replace(check, status="pass" if shown else "fail").saying(f"{claim} ({wording.p_value(p_value)}).", plainly)


def _harm_shown(gating: Gating, check: Check, p_value: float, gain: Difference, z: float) -> Check:
    margin, amount = gating.gate.margin, gating.measure.format_difference
    beyond = f" beyond the margin of {amount(margin)}" if margin else ""
    if p_value < gating.reading.alpha:
        claim = f"That is clearly worse{beyond and ',' + beyond}"
        if margin < 0:
            claim = f"That is clearly short of a gain of {amount(-margin)}"
        failed, plainly = (
            replace(check, status="fail", beyond_noise=True),
            claim if margin < 0 else "That is clearly worse",
        )
        return failed.saying(f"{claim} ({wording.p_value(p_value)}).", f"{plainly}.")
    lowest, highest = gating.measure.metric.bounds
    worst = min(-lower_limit(gain, z), highest - lowest)
    ruled_out = gain.z(0) > max(z, ROUNDING)
    doubt = f"any {_harm(gating)} is ruled out" if ruled_out else f"it could be worse by up to {amount(max(worst, 0))}"
    claim = f"It is not clearly short of a gain of {amount(-margin)}" if margin < 0 else f"No harm{beyond} is shown"
    return replace(check, status="pass").saying(f"{claim}; {doubt}.")
