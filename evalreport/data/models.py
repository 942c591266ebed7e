"""Settles what kind of scores each model gives, and says where its settings do not fit them."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.config import Config
from evalreport.config.model import ModelKeys
from evalreport.data.fields import key
from evalreport.data.labels import Classes
from evalreport.data.survey import Range, Survey, spanning
from evalreport.errors import InputError, Notice
from evalreport.predictions import NO_CLASS, Model, ScoreType, Scoring

SUM_TOLERANCE = 1e-3
ROUNDING = 0.025  # of a sum of probabilities written with two digits


def settle_model(config: Config, position: int, name: str, classes: Classes, found: Survey) -> Model:
    keys = config.model(name)
    _check_keys(config, name, keys, classes)
    score_type: ScoreType | None = None
    if ends := _score_range(position, found):
        score_type = keys.score_type or ("probability" if 0 <= ends[0] <= ends[1] <= 1 else "rank")
    elif keys.confidence and classes.kind == "binary":
        score_type = "percent" if keys.score_type == "percent" else "probability"
    has_strays = NO_CLASS in found.labels.get(key("prediction", position), ()) and NO_CLASS not in classes.names
    has_confidence = bool(keys.confidence) and classes.kind == "multiclass"
    lower_is_positive = bool(keys.lower_is_positive and keys.score)
    model = Model(name, score_type, keys.prediction is not None, has_confidence, has_strays, lower_is_positive)
    if ends and model.certainty and not 0 <= ends[0] <= ends[1] <= model.certainty:
        raise InputError(
            f"The scores of the model '{name}' leave 0 to {model.certainty:g}, so they are no probabilities. "
            "Check score_type."
        )
    return replace(model, scoring=_scoring(model, keys, position, classes, found))


def _scoring(model: Model, keys: ModelKeys, position: int, classes: Classes, found: Survey) -> Scoring:
    if keys.score_for is not None and classes.position(keys.score_for, "score_for") == 0 and keys.score:
        return "flipped"
    if classes.kind == "binary" and keys.scores:
        ranks = _may_be_logits(model, position, found) and not _fixed_thresholds(model, keys)
        return "difference" if model.gives_logits or ranks else "as given"
    return "percent" if model.has_confidence and keys.score_type == "percent" else "as given"


def _check_keys(config: Config, name: str, keys: ModelKeys, classes: Classes) -> None:
    if classes.kind != "binary" and (keys.score or keys.score_for or config.positive):
        raise InputError(
            f"score, score_for and positive belong to a binary task, and this one is {classes.kind}. "
            "Remove them, and give a column per class under scores."
        )
    if keys.confidence and classes.kind == "multilabel":
        raise InputError(f"The model '{name}' gives confidence, which a multilabel task has no use for. Use scores.")
    if keys.class_thresholds and classes.kind != "multilabel":
        raise InputError(f"class_thresholds belongs to a multilabel task, and this one is {classes.kind}. Remove it.")
    for class_name in keys.class_thresholds or ():
        classes.position(class_name, "class_thresholds")


def _score_range(position: int, found: Survey) -> Range | None:
    ranges = [ends for field, ends in found.ranges.items() if f"{field}:".startswith(f"{key('score', position)}:")]
    return spanning(ranges) if ranges else None


def _may_be_logits(model: Model, position: int, found: Survey) -> bool:
    """Two logits may be shifted row by row, so neither ranks the rows alone. With a constant sum, either does."""
    if model.score_type != "rank" or (scores := key("score", position)) not in found.differences:
        return False
    lowest, highest = found.sums[scores]
    return highest - lowest > ROUNDING * max(1, min(abs(lowest), abs(highest)))


def _fixed_thresholds(model: Model, keys: ModelKeys) -> list[float]:
    rules = [] if model.has_prediction else [keys.threshold, *(keys.class_thresholds or {}).values()]
    return [rule.value for rule in rules if rule and rule.rule == "fixed" and rule.value is not None]


def model_notices(config: Config, position: int, model: Model, classes: Classes, found: Survey) -> Iterator[Notice]:
    name, keys = model.name, config.model(model.name)
    sums = found.sums.get(key("score", position), ()) if classes.kind != "multilabel" else ()
    if model.certainty and (gap := max((abs(end / model.certainty - 1) for end in sums), default=0)) > SUM_TOLERANCE:
        message = f"The probabilities of {name} miss a sum of 1 by up to {gap:.2g}, and were used as given."
        if gap > ROUNDING:
            message += " If a scored class never occurs as a label, list all of them under classes."
        yield Notice("probabilities_not_normalised", message, model=name)
    is_its_own = not config.threshold or len(config.models) < 2
    if keys.threshold and (keys.prediction or classes.kind == "multiclass") and is_its_own:
        decides = "its predictions decide" if keys.prediction else "the top score decides a multiclass task"
        yield Notice("threshold_unused", f"The threshold of {name} is not used: {decides}.", model=name)
    if classes.kind == "binary" and _may_be_logits(model, position, found) and _fixed_thresholds(model, keys):
        message = (
            f"Of the two scores of {name}, only that for '{classes.names[1]}' was used, since the threshold is a "
            "number. If they are logits, set score_type: logit; else name the one column under score."
        )
        yield Notice("scores_may_be_misread", message, model=name)
    ends = _score_range(position, found) or found.ranges.get(key("confidence", position))
    if keys.bands and not (keys.score_type or model.lower_is_positive) and ends and ends[0] >= 0 and 1 < ends[1] <= 100:
        message = (
            f"The scores of {name} were read as ranks, so its bands have no back-test. If they are percentages, set "
            "score_type: percent; if not, score_type: rank."
        )
        yield Notice("scores_may_be_misread", message, model=name)
    if keys.score_type == "percent" and ends and ends[1] <= 1:
        message = f"No score of {name} is above 1%. If they run from 0 to 1, remove score_type: percent."
        yield Notice("scores_may_be_misread", message, model=name)


def threshold_notices(
    config: Config, position: int, model: Model, classes: Classes, positive: int, found: Survey
) -> Iterator[Notice]:
    """Of one dataset. `positive` is that class's place among two columns of scores."""
    scores, ends = key("score", position), _score_range(position, found)
    if ends is None or classes.kind == "multiclass":
        return
    if model.scoring == "difference":
        ends = found.differences[scores]
    elif classes.kind == "binary":
        ends = found.ranges.get(key(scores, positive), ends)
    if model.scoring == "flipped" or (model.scoring == "difference" and positive == 0):
        ends = ((model.certainty or 0) - ends[1], (model.certainty or 0) - ends[0])
    low, high = ends
    for threshold in dict.fromkeys(_fixed_thresholds(model, config.model(model.name))):
        in_percent = 0 < threshold < 1 and low >= 0 and 50 < high <= 100
        if low <= threshold <= high and not in_percent:
            continue
        if low < threshold <= high:
            flagged = "only the lowest" if model.lower_is_positive else "all but the lowest"
        else:
            flagged = "nothing" if (threshold > high) != model.lower_is_positive else "every row"
        fix = "Give it on their scale"
        if model.scoring == "flipped":
            fix += ", which score_for has turned round, or put lower_is_positive: true in the place of score_for"
        elif in_percent and not model.certainty:
            fix += ", and set score_type: percent"
        message = (
            f"The scores of {model.name} run from {low:.4g} to {high:.4g}, so the threshold {threshold:g} flags "
            f"{flagged}. {fix}."
        )
        yield Notice("threshold_outside_scores", message, model=model.name)
