"""Which metric to trust, why, and which would mislead. Every reason quotes this dataset's own numbers."""

from dataclasses import dataclass

from evalreport.config import Config
from evalreport.judge.misleading import BALANCED, class_shares, heavy_ties, is_thinly_sampled, misleading
from evalreport.metrics.counts import BETA
from evalreport.metrics.formulas import Rescaled
from evalreport.metrics.selections import LEADERBOARD, SAMPLING_CHECK, TALLIED
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import Avoided
from evalreport.wording import listed, percent


@dataclass(frozen=True)
class Recommendation:
    measure: Measure
    why: str  # for a reader who knows no metric
    reasons: list[str]
    avoid: list[Avoided]
    good_for: list[Avoided]
    against_accuracy: str | None  # why the class shares make accuracy mislead, if they do


@dataclass(frozen=True)
class _Choice:
    metric: str
    why: str  # for a reader who knows no metric
    evidence: str | None = None


def _unscored(reading: Reading) -> str:
    names = [model.name for model in reading.task.models if not model.has_scores]
    return (names and f"{listed(names)} {'gives' if len(names) == 1 else 'give'} no scores") or ""


def _for_many_classes(reading: Reading) -> _Choice:
    shares, unscored = class_shares(reading), _unscored(reading)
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
    if ties := heavy_ties(reading):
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
    if choice.metric in SAMPLING_CHECK and is_thinly_sampled(reading):
        why = (
            "The negatives are a sample, and too few of them reach the top of the list to judge how clean it is. So "
            "what counts is how often a positive is ranked above a negative, which sampling does not distort."
        )
        return _Choice("roc_auc", why, "With more negatives, average precision would be recommended; with costs, cost.")
    return choice


def _relied_on(reading: Reading, config: Config, chosen: Measure) -> set[str]:
    """The metrics that page one or a gate uses, which the reader must then not be told to avoid."""
    kind = reading.task.kind
    names = {chosen.name, *TALLIED[kind], *LEADERBOARD[kind], *(gate.metric for gate in config.gates)}
    if config.segments or config.discover or config.reference or config.history:
        names.add("roc_auc")  # by which the findings compare groups and runs
    formulas = [config.catalogue[name].formula for name in names]
    return names | {formula.source for formula in formulas if isinstance(formula, Rescaled)}


def recommend(reading: Reading, config: Config) -> Recommendation:
    choice = usual = _by_rule(reading, config)
    doubts = misleading(reading)
    if config.primary_metric and config.primary_metric != usual.metric:
        measure = reading.measure(config.primary_metric)
        by = (
            f", to judge a model by its {reading.lay_title(measure, before_a_figure=False)}"
            if measure.metric.lay_phrase
            else ""
        )
        why = f"The report's author chose it{by}. What it shows: {measure.metric.meaning}"
        if doubt := doubts.get(measure.name):
            why += f" Read it with care. {doubt}"
        choice = _Choice(
            measure.name, why, f"Without primary_metric, {reading.measure(usual.metric).title} would be recommended."
        )
    measure = reading.measure(choice.metric)
    against_accuracy = None if measure.name == "accuracy" else doubts.get("accuracy")
    doubts.pop(measure.name, None)
    relied_on = _relied_on(reading, config, measure)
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
        [Avoided(metric=name, reason=doubt) for name, doubt in doubts.items() if name not in relied_on],
        [
            Avoided(metric=name, reason=f"{reading.measure(name).metric.meaning} Do not read it alone. {doubt}")
            for name, doubt in doubts.items()
            if name in relied_on
        ],
        against_accuracy,
    )
