"""Which metric to trust, why, and which would mislead. Every reason quotes this dataset's own numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from evalreport.config import Config
from evalreport.metrics.counts import BETA
from evalreport.metrics.selections import SAMPLING_CHECK
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import Avoided, ClassRow, GainRow, TieRow, WarningRow
from evalreport.wording import count, decimal, listed, percent

BALANCED = (0.4, 0.6)
HEAVY_TIES = 0.1  # of the positives, on any one score
TIED_TOP = 0.01  # of the positives, on the top score, whose rows the adjusted form leaves out
HEAVY_IMBALANCE = 0.1
_ALSO_RANKED = ("roc_auc", "average_precision", "f1", "balanced_accuracy", "mcc", "accuracy", "log_loss")


@dataclass(frozen=True)
class Recommendation:
    measure: Measure
    why: str  # for a reader who knows no metric
    reasons: list[str]
    avoid: list[Avoided]
    against_accuracy: str | None  # why the class shares make accuracy mislead, if they do


@dataclass(frozen=True)
class _Choice:
    metric: str
    why: str  # for a reader who knows no metric
    evidence: str | None = None


def _shares(reading: Reading) -> dict[str, float]:
    """Of the classes that occur."""
    return {own.class_name: own.weight / reading.whole.weight for own in reading.rows(ClassRow) if own.weight}


def _unscored(reading: Reading) -> str:
    names = [model.name for model in reading.task.models if not model.has_scores]
    return (names and f"{listed(names)} {'gives' if len(names) == 1 else 'give'} no scores") or ""


def _heavy_ties(reading: Reading) -> str | None:
    """The clause that says why adjusted average precision would mislead, if it would."""
    ties = reading.rows(TieRow)
    on_one_score = {tie.model: tie.share or 0 for tie in ties}
    on_top_score = {tie.model: tie.top_share or 0 for tie in ties}
    for shares, limit, score in ((on_one_score, HEAVY_TIES, "one score"), (on_top_score, TIED_TOP, "its top score")):
        model = max(shares, key=shares.__getitem__, default=None)
        if model is not None and shares[model] > limit + 1e-12:
            return f"{model} gives {score} to {percent(shares[model])} of the {reading.cases()}"
    return None


def _for_many_classes(reading: Reading) -> _Choice:
    shares, unscored = _shares(reading), _unscored(reading)
    rarest = min(shares, key=shares.__getitem__, default=None)
    rarity = rarest and f"The rarest class, {rarest}, has {percent(shares[rarest])} of the {reading.rows_name}"
    if reading.task.kind == "multilabel":
        if unscored:
            why = (
                "Each label is judged on how many of its cases are found and how "
                "few false alarms that takes, and all count equally."
            )
            return _Choice("f1", why, f"{unscored}, so the models are compared on their decisions.")
        why = (
            "Each label is judged on how cleanly its cases come at the top of "
            "the list, and rare labels count as much as common ones."
        )
        return _Choice("average_precision", why, rarity and f"{rarity}.")
    even = 1 / len(shares)
    if rarest and shares[rarest] < even / 2:
        why = "Some classes are much rarer than others, so each class is judged on its own and all count equally."
        return _Choice("f1", why, f"{rarity}, under half of an even share ({percent(even)}).")
    why = "No class is rare, so the share of right answers is a fair measure."
    return _Choice("accuracy", why, f"{rarity}, at least half of an even share ({percent(even)}).")


def _for_two_classes(reading: Reading, config: Config) -> _Choice:
    share, cases, unscored = reading.prevalence, reading.cases(), _unscored(reading)
    rare = share < BALANCED[0]
    made_up = f"{percent(share)} of the {reading.rows_name} are {cases}"
    if config.costs:
        false_alarm, miss = (
            f"its {cost}" if isinstance(cost, str) else reading.money(cost) for cost in config.costs.by_mistake.values()
        )
        why = (
            f"A false alarm costs {false_alarm} and a miss costs {miss}, so "
            "the best model is the one whose mistakes cost least."
        )
        return _Choice("cost", why, f"{made_up}.")
    if config.goal == "decisions" or unscored:
        evidence = (
            f"{made_up}, and {unscored or 'the goal is decisions'}, so the models are compared at their thresholds."
        )
        if rare:
            why = f"The {cases} are the minority, so what counts is catching them with few false alarms."
            weighing = (
                f" Catching them is given {config.setting(BETA):g} times the weight." if config.gives(BETA) else ""
            )
            return _Choice("f_beta" if config.gives(BETA) else "f1", why + weighing, evidence)
        if share <= BALANCED[1]:
            return _Choice(
                "accuracy",
                "The two classes are about equally common, so the share of right answers is a fair measure.",
                evidence,
            )
        why = f"The {reading.cases(False)} are the minority, so both classes are given equal weight."
        return _Choice("balanced_accuracy", why, evidence)
    if not rare:
        why = (
            f"The {cases} are not rare, so what counts is how often one of them "
            f"is ranked above one of the {reading.cases(False)}."
        )
        return _Choice("roc_auc", why, f"{made_up}, and from 40% up the classes count as balanced.")
    why = (
        f"The {cases} are {'rare' if share < 0.15 else 'the minority'} here, so what "
        "counts is how cleanly a model puts them at the top of its list."
    )
    if ties := _heavy_ties(reading):
        evidence = f"{made_up}. Plain average precision is used because {ties}, and the adjusted form misleads on ties."
        return _Choice("average_precision", why, evidence)
    return _Choice(
        "average_precision_adjusted", why, f"{made_up}. Below 40%, the majority dominates most other metrics."
    )


def _by_rule(reading: Reading, config: Config) -> _Choice:
    if config.goal == "probabilities" and reading.task.kind != "multilabel":
        why = (
            "The probabilities themselves will be used, so a model is judged "
            "on how much probability it gave to what happened."
        )
        return _Choice(
            "log_loss", why, "The goal is probabilities. Log loss is lowest only when they are both sharp and honest."
        )
    if config.ordinal:
        why = "The classes are in order, so an answer is judged by how far it lies from the truth."
        return _Choice("quadratic_kappa", why, f"The order is {listed(reading.task.classes, 9)}.")
    choice = _for_two_classes(reading, config) if reading.task.kind == "binary" else _for_many_classes(reading)
    if choice.metric in SAMPLING_CHECK and _is_thinly_sampled(reading):
        why = (
            "The negatives are a sample, and too few of them reach the top of the list to judge how clean it is. So "
            "what counts is how often a positive is ranked above a negative, which sampling does not distort."
        )
        return _Choice("roc_auc", why, "With more negatives, average precision would be recommended; with costs, cost.")
    return choice


def _is_thinly_sampled(reading: Reading) -> bool:
    return not reading.table(WarningRow, code="too_few_sampled_negatives").is_empty()


def _misleading_for_two_classes(reading: Reading) -> Iterator[tuple[str, str]]:
    share, cases = reading.prevalence, reading.cases()
    if not 0 < share < 1:
        return
    if not BALANCED[0] <= share <= BALANCED[1]:
        idle = max(share, 1 - share)
        beaten = all((reading.value(model, Measure("accuracy")) or 1) < idle for model in reading.models)
        every = "every model here" if len(reading.models) > 1 else "this model"
        answer = "nothing at all" if share < 0.5 else "everything"
        yield (
            "accuracy",
            f"Flagging {answer} is {percent(idle)} accurate" + (f", which beats {every}." if beaten else "."),
        )
    yield (
        "recall",
        f"Flagging everything has a recall of 100%, though only {percent(share)} of its flags would be right.",
    )
    tops = reading.rows(GainRow, pl.col("flagged") >= 1, pl.col("share") <= 0.1, pl.col("recall") < 0.5)
    if tops:
        top = max(tops, key=lambda top: (top.precision, -top.share))
        yield (
            "precision",
            f"Flagging almost nothing flatters it: on its top {percent(top.share)}, {top.model} has a precision "
            f"of {percent(top.precision)} and catches {percent(top.recall)} of the {cases}.",
        )
    else:
        yield "precision", f"It ignores misses: one right flag is 100% precise, however many {cases} are left."
    if share < HEAVY_IMBALANCE and reading.has("roc_auc"):
        model = reading.ranking(Measure("roc_auc"))[0]
        area, precision = (decimal(reading.value(model, Measure(name))) for name in ("roc_auc", "average_precision"))
        yield (
            "roc_auc",
            f"With {count((1 - share) / share)} {reading.cases(False)} to each "
            f"of the {cases}, many false alarms hardly move it: "
            f"{model} has a ROC AUC of {area} and an average precision of {precision}.",
        )
    if share < BALANCED[0] and (ties := _heavy_ties(reading)):
        reason = f"It draws a straight line across tied scores and leaves out the top one, and {ties}."
        yield "average_precision_adjusted", reason


def _misleading_for_many_classes(reading: Reading) -> Iterator[tuple[str, str]]:
    shares = _shares(reading)
    if reading.task.kind == "multilabel":
        idle = 1 - sum(shares.values()) / len(reading.task.classes)
        yield "accuracy", f"Giving no label at all gets {percent(idle)} of the yes-or-no answers right."
        yield "exact_match", "One wrong label counts the same as getting every label wrong."
    elif min(shares.values()) < 1 / len(shares) / 2:
        commonest = max(shares, key=shares.__getitem__)
        yield (
            "accuracy",
            f"Always answering {commonest} is {percent(shares[commonest])} "
            "accurate, and the rare classes hardly count.",
        )


def _other_orders(reading: Reading, chosen: Measure) -> Iterator[tuple[str, str]]:
    ranking = [model for model in reading.ranking(chosen) if reading.value(model, chosen) is not None]
    for measure in map(reading.measure, _ALSO_RANKED):
        values = {model: value for model in ranking if (value := reading.value(model, measure)) is not None}
        order = sorted(values, key=lambda model: -measure.metric.sign * round(values[model], 12))
        swapped = next(((ours, theirs) for ours, theirs in zip(values, order, strict=True) if ours != theirs), None)
        if swapped and reading.value(swapped[0], chosen) != reading.value(swapped[1], chosen):
            ours, theirs = swapped
            shown = f"{theirs} ({measure.format(values[theirs])}) ahead of {ours} ({measure.format(values[ours])})"
            yield measure.name, f"It ranks the models in another order, with {shown}."


def recommend(reading: Reading, config: Config) -> Recommendation:
    choice = usual = _by_rule(reading, config)
    misleading = _misleading_for_two_classes if reading.task.kind == "binary" else _misleading_for_many_classes
    avoid = dict(misleading(reading))
    if _is_thinly_sampled(reading):
        avoid.pop("roc_auc", None)  # which quotes average precision as the truth
        avoid |= dict.fromkeys(
            SAMPLING_CHECK, "Too few negatives were sampled at the top of the list, so it reads too high."
        )
    if config.primary_metric and config.primary_metric != usual.metric:
        measure = reading.measure(config.primary_metric)
        doubt = avoid.get(measure.name)
        why = f"The config asks for it. {measure.metric.meaning}" + (
            f" It is a poor choice here. {doubt}" if doubt else ""
        )
        choice = _Choice(
            measure.name, why, f"Without primary_metric, {reading.measure(usual.metric).title} would be recommended."
        )
    measure = reading.measure(choice.metric)
    against_accuracy = None if measure.name == "accuracy" else avoid.get("accuracy")
    for name, reason in _other_orders(reading, measure):
        avoid[name] = f"{avoid[name]} {reason}" if name in avoid else reason
    reasons = [choice.why, choice.evidence]
    headline = dict.fromkeys([measure, *map(reading.measure, ("roc_auc", "average_precision", "f1", "accuracy"))])
    unskilled = [
        f"{own.format(value)} in {own.title}"
        for own in headline
        if reading.has(own.name) and (value := reading.no_skill(own)) is not None
    ]
    if unskilled:
        reasons.append(f"A model with no skill can score {listed(unskilled, 9)}.")
    if reading.task.kind != "multiclass" and any(not model.has_prediction for model in reading.task.models):
        reasons.append(
            "Precision, recall, F1 and accuracy hold for one threshold only; another could change their ranking."
        )
    return Recommendation(
        measure,
        choice.why,
        [reason for reason in reasons if reason],
        [Avoided(metric=name, reason=reason) for name, reason in avoid.items() if name != measure.name],
        against_accuracy,
    )
