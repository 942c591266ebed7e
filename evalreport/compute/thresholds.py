"""Chooses thresholds by rule on the corners of the whole dataset's sweep, and reports what each rule gives."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evalreport import wording
from evalreport.compute.histograms import counts_at
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.prices import idle_cost, total_cost, with_prices
from evalreport.compute.sweep.table import Sweep
from evalreport.config import Config
from evalreport.config.decisions import Costs, Threshold
from evalreport.metrics import count_formula
from evalreport.metrics.counts import FP
from evalreport.metrics.curves import TIE_TOLERANCE
from evalreport.metrics.sweep import ALL_NEGATIVES, ALL_POSITIVES, SCORE, TP
from evalreport.predictions import Task

LIMIT_SLACK = 1e-12  # 0.3 as a limit admits 3 of 10, whatever the rounding
_RECALL, _PRECISION, _ALARMS = map(count_formula, ("recall", "precision", "false_positive_rate"))


class _Rule(NamedTuple):
    title: str
    objective: pl.Expr
    at_least: pl.Expr | None = None
    at_most: pl.Expr | None = None
    usual_limit: float | None = None  # shown beside another rule
    rounding_scale: float = 0  # a difference of two shares has their rounding error, however small it is


_RULES = {
    "max_f1": _Rule("highest F1", count_formula("f1")),
    "max_f_beta": _Rule("highest F-beta", count_formula("f_beta")),
    "closest_to_corner": _Rule("point nearest the perfect ROC corner", -((1 - _RECALL) ** 2 + _ALARMS**2)),
    "youden": _Rule("widest lead of recall over false positive rate", _RECALL - _ALARMS, rounding_scale=1),
    "min_cost": _Rule("lowest cost", -pl.col("total_cost")),
    "min_recall": _Rule("best precision with recall of at least {}", _PRECISION, _RECALL, None, 0.9),
    "min_precision": _Rule("best recall with precision of at least {}", _RECALL, _PRECISION, None, 0.9),
    "max_false_positive_rate": _Rule("best recall with a false positive rate up to {}", _RECALL, None, _ALARMS, 0.01),
    "max_flag_rate": _Rule("best recall flagging at most {}", _RECALL, None, count_formula("flag_rate"), 0.05),
}
_EXTREMES = {math.inf: ("flag_nothing", "flagging nothing"), -math.inf: ("flag_everything", "flagging everything")}


class Choice(NamedTuple):
    rule: str
    title: str
    description: str  # the title, as in the middle of a sentence
    threshold: float | None = None
    tuned_on: str | None = None  # None for a fixed threshold
    note: str | None = None  # why there is no threshold


Choices = Mapping[ScoreColumn, Sequence[Choice]]  # the configured rule's comes first


def uses_threshold(task: Task, model: int) -> bool:
    return task.kind != "multiclass" and not task.models[model].has_prediction


def in_use(task: Task, choices: Choices) -> dict[ScoreColumn, float | None]:
    return {column: own[0].threshold for column, own in choices.items() if uses_threshold(task, column.model)}


def other_rules(config: Config, own: Threshold) -> list[Threshold]:
    names = [name for name in _RULES if name != own.rule and (config.costs or name != "min_cost")]
    return [Threshold.model_validate({"rule": name, "value": _RULES[name].usual_limit}) for name in names]


def title_of(written: Threshold) -> str:
    limit = wording.percent(written.value or 0, 4).rstrip("%").rstrip("0").rstrip(".") + "%"
    return _RULES[written.rule].title.format(limit)


def choose(sweep: Sweep, rules: Sequence[Threshold], dataset: str, costs: Costs | None) -> list[Choice]:
    """By rules that weigh catches against false alarms. Of equally good thresholds, the highest."""
    merits, best = {}, {}
    for written in rules:
        rule, limit, merit = _RULES[written.rule], written.value or 0, pl.col(written.rule)
        allowed = ALL_POSITIVES > 0
        if rule.at_least is not None:
            allowed &= rule.at_least.fill_nan(None) >= limit - LIMIT_SLACK
        if rule.at_most is not None:
            allowed &= rule.at_most <= limit + LIMIT_SLACK
        merits[written.rule] = pl.when(allowed).then(rule.objective.fill_nan(None))
        tolerance = TIE_TOLERANCE * merit.max().abs().clip(rule.rounding_scale)
        best[written.rule] = SCORE.filter(merit >= merit.max() - tolerance).max()
    table = sweep.lazy().with_columns(fn=ALL_POSITIVES - TP, tn=ALL_NEGATIVES - FP)
    if costs:
        table = table.with_columns(total_cost=total_cost(costs))
    table = table.with_columns(**merits).select(ALL_POSITIVES.first(), ALL_NEGATIVES.first(), **best)
    found = table.collect(engine="in-memory").row(0, named=True)

    lacking = "positives" if not found["all_positives"] else "negatives" if not found["all_negatives"] else None
    choices = []
    for written in rules:
        title, threshold = title_of(written), found[written.rule]
        why = f"there are no {lacking} to choose a threshold by" if lacking else f"no threshold gives the {title}"
        note = why if threshold is None else None
        choices.append(Choice(written.rule, title, f"the {title}", threshold, dataset, note))
    return choices


def threshold_table(
    task: Task, choices: Choices, counts: pl.DataFrame, histograms: Mapping[int, pl.DataFrame], config: Config
) -> pl.DataFrame:
    """What each rule would choose, with its counts on the whole dataset. `counts` are at the thresholds in use."""
    listed, counted, cells = {}, [], counts.select("^(tp|fp|fn|tn)(_stake)?$").columns
    of_chosen = counts.select("model", "class", *cells).rows_by_key(["model", "class"], named=True, unique=True)
    for column, own in choices.items():
        found = [of_chosen[column] if own[0].threshold is not None else dict.fromkeys(cells)]
        if task.kind == "binary":
            of_all = counts_at(histograms[column.model], [*(choice.threshold for choice in own), *_EXTREMES]).to_dicts()
            own = [*own, *(Choice(rule, words, words) for rule, words in _EXTREMES.values())]
            found = found + of_all[1:] if uses_threshold(task, column.model) else of_all
        listed[column] = own
        counted += found
    table = choice_table(task, listed).hstack(pl.DataFrame(counted, dict.fromkeys(cells, pl.Float64)))
    if config.costs:
        table = table.with_columns(idle_cost=idle_cost(config.costs))
    return with_prices(table, config.costs)


def choice_table(task: Task, choices: Choices) -> pl.DataFrame:
    """Without the counts."""
    rows = []
    for column, own in choices.items():
        place = {"model": task.models[column.model].name, "class": task.targets[column.class_ or 0]}
        for position, choice in enumerate(own):
            rows.append(place | choice._asdict() | {"chosen": position == 0 and uses_threshold(task, column.model)})
    schema = dict.fromkeys(["model", "class", "rule", "title", "description", "tuned_on", "note"], pl.String())
    return pl.DataFrame(rows, {**schema, "threshold": pl.Float64, "chosen": pl.Boolean})
