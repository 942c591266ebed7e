"""Chooses thresholds by rule, on the corners of the whole dataset's sweep."""

from dataclasses import dataclass

import polars as pl

from evalreport import wording
from evalreport.compute.slopes import settings, value_of
from evalreport.config import Config
from evalreport.config.decisions import Threshold
from evalreport.metrics.curves import TIE_TOLERANCE
from evalreport.metrics.sweep import Sweep

LIMIT_SLACK = 1e-12  # 0.3 as a limit admits 3 of 10, whatever the rounding
_RECALL, _PRECISION, _FALSE_ALARMS = value_of("recall"), value_of("precision"), value_of("false_positive_rate")


@dataclass(frozen=True)
class _Rule:
    description: str
    objective: pl.Expr
    at_least: pl.Expr | None = None
    at_most: pl.Expr | None = None


_RULES = {
    "max_f1": _Rule("the highest F1", value_of("f1")),
    "max_f_beta": _Rule("the highest F-beta", value_of("f_beta")),
    "closest_to_corner": _Rule("the point nearest the perfect ROC corner", -((1 - _RECALL) ** 2 + _FALSE_ALARMS**2)),
    "youden": _Rule("the widest lead of recall over false positive rate", _RECALL - _FALSE_ALARMS),
    "min_cost": _Rule("the lowest cost", -value_of("cost")),
    "min_recall": _Rule("the best precision with recall of at least {}", _PRECISION, at_least=_RECALL),
    "min_precision": _Rule("the best recall with precision of at least {}", _RECALL, at_least=_PRECISION),
    "max_false_positive_rate": _Rule(
        "the best recall with a false positive rate up to {}", _RECALL, at_most=_FALSE_ALARMS
    ),
    "max_flag_rate": _Rule("the best recall flagging at most {}", _RECALL, at_most=value_of("flag_rate")),
}
# Shown beside the configured rule, unless it sets its own limit.
_USUAL_LIMITS = {"min_recall": 0.9, "min_precision": 0.9, "max_false_positive_rate": 0.01, "max_flag_rate": 0.05}


@dataclass(frozen=True)
class Choice:
    rule: str
    description: str
    threshold: float | None
    tuned_on: str | None  # None for a fixed threshold
    note: str | None = None  # why there is no threshold


def other_rules(config: Config, own: Threshold) -> list[Threshold]:
    names = [name for name in _RULES if name != own.rule and (config.costs or name != "min_cost")]
    return [Threshold.model_validate({"rule": name, "value": _USUAL_LIMITS.get(name)}) for name in names]


def choose(sweep: Sweep, rules: list[Threshold], config: Config, dataset: str) -> list[Choice]:
    tp, fp = sweep.tp, sweep.fp
    corners = pl.DataFrame({"score": sweep.score, "tp": tp, "fp": fp, "fn": tp[-1] - tp, "tn": fp[-1] - fp})
    table = corners.lazy().with_columns(settings(config))
    choices = []
    for written in rules:
        if written.rule == "fixed":
            choices.append(Choice("fixed", "as configured", written.value, None))
            continue
        rule, limit = _RULES[written.rule], written.value or 0
        allowed = rule.objective.is_not_nan()
        if rule.at_least is not None:
            allowed &= rule.at_least >= limit - LIMIT_SLACK
        if rule.at_most is not None:
            allowed &= rule.at_most <= limit + LIMIT_SLACK
        candidates, merit = (
            table.filter(allowed).select("score", merit=rule.objective).collect(engine="in-memory"),
            pl.col("merit"),
        )
        near_best = merit >= merit.max() - TIE_TOLERANCE * merit.max().abs().clip(1 if written.rule == "youden" else 0)
        threshold = candidates.select(pl.col("score").filter(near_best).max()).item() if tp[-1] > 0 else None
        lacking = "there are no positives" if tp[-1] == 0 else "there are no negatives" if fp[-1] == 0 else None
        description = rule.description.format(wording.percent(limit, 4).rstrip("%").rstrip("0").rstrip(".") + "%")
        note = f"{lacking} to choose a threshold by" if lacking else f"no threshold gives {description}"
        choices.append(Choice(written.rule, description, threshold, dataset, note if threshold is None else None))
    return choices
