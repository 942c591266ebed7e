"""Whether a model does better than guessing. Either answer needs an interval that rules the other out."""

import math
from dataclasses import dataclass
from typing import Literal

from evalreport import significance
from evalreport.results.reading import Measure, Reading

MATERIAL = 0.1  # of the way from guessing to the nearer bound: a ROC AUC of 0.55, or a kappa of 0.1
_SAME = 1e-9

Standing = Literal["better", "no_better", "worse", "unclear", "too_few"]


@dataclass(frozen=True)
class Skill:
    measure: Measure  # that the standing is about, and that a sentence must quote
    value: float | None
    guessing: float
    standing: Standing


def _has_enough_rows(reading: Reading) -> bool:
    rows = reading.whole.rarest_class_effective if reading.task.kind == "binary" else reading.whole.rows / 3
    return rows >= significance.FEWEST_OF_A_CLASS


def _standing(reading: Reading, model: str, measure: Measure, guessing: float) -> Standing:
    row, sign = reading.overall(model, measure), measure.metric.sign
    if row.value is None or not _has_enough_rows(reading):
        return "too_few"
    if row.low is None or row.high is None:
        return "unclear"
    if row.standard_error is None and abs(row.value - guessing) < _SAME:  # one constant answer
        return "no_better"
    binning = row.error_bound or 0
    least, most = sorted(sign * (end - guessing) for end in (row.low - binning, row.high + binning))
    if least > _SAME:
        return "better"
    if most < -_SAME:
        return "worse"
    # Without any bound there is no scale on which a gain could be called too slight to matter.
    room = min((abs(bound - guessing) for bound in measure.metric.bounds if math.isfinite(bound)), default=0)
    return "no_better" if most <= MATERIAL * room + _SAME else "unclear"


def _skill_in(reading: Reading, model: str, measure: Measure, guessing: float) -> Skill:
    return Skill(measure, reading.value(model, measure), guessing, _standing(reading, model, measure, guessing))


def basic_skill(reading: Reading, model: str) -> Skill:
    """By a metric on which guessing has a known score whatever the class shares, and that no tuning flatters."""
    scored = any(own.name == model and own.has_scores for own in reading.task.models)
    return _skill_in(reading, model, reading.measure("roc_auc" if scored else "kappa"), 0.5 if scored else 0)


def skill(reading: Reading, model: str, measure: Measure) -> Skill:
    """By the given measure, where that can tell. It takes basic skill too, since noise alone lifts a tuned value."""
    basic, guessing, row = basic_skill(reading, model), reading.no_skill(measure), reading.overall(model, measure)
    is_perfect = guessing == measure.metric.ideal  # as flagging everything is in recall
    if guessing is None or is_perfect or row.value is None:
        return basic
    own = _skill_in(reading, model, measure, guessing)
    if own.standing in ("no_better", "worse") or own.standing == basic.standing:
        return own
    if basic.standing != "better":
        return basic
    untestable = row.low is None and measure.metric.sign * (row.value - guessing) > 0
    return basic if untestable else own
