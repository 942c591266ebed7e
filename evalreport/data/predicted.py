"""Predictions that are not spelt as the labels are: positions, `LABEL_n`, and strays that name no class."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from evalreport import wording
from evalreport.config import Config
from evalreport.data.label_faults import STRAY_FIX, StrayLabel, likely_markers, quoted, spelt_apart
from evalreport.data.labels import Classes, listed_classes
from evalreport.data.rules import Respelling, Rules
from evalreport.errors import InputError, Notice, one_of
from evalreport.predictions import NO_CLASS
from evalreport.spelling import CONVENTIONAL_PAIRS, binary_key, label_text

ZERO_AGAINST_MINUS_ONE = {frozenset(("0", "1")), frozenset(("-1", "1"))}
_POSITION = re.compile(r"(?:LABEL_)?(0|[1-9]\d{0,8})")


def _spelling(classes: Collection[str], config: Config, multilabel: bool) -> Callable[[str], str]:
    is_binary = len({*map(binary_key, classes)}) <= 2 and config.task != "multiclass" and not multilabel
    return binary_key if is_binary else str


def by_position(values: Collection[str], classes: Collection[str], config: Config) -> dict[str, str]:
    """The class that each position stands for, unless some such value is itself a class or they count from 1."""
    listed, known = listed_classes(config), {*map(binary_key, classes)}
    positions = {value: int(match[1]) for value in values if (match := _POSITION.fullmatch(value))}
    if known & {*map(binary_key, values)}:
        positions = {value: at for value, at in positions.items() if not value.isdecimal()}
    if known & {*map(binary_key, positions)}:
        return {}
    if not listed:
        meaning = Rules.of(config).meaning
        return {value: meaning(str(at)) for value, at in positions.items() if not value.isdecimal()}
    if 0 not in positions.values() and max(positions.values(), default=0) >= len(listed):
        return {}
    return {value: listed[at] for value, at in positions.items() if at < len(listed)}


def respelling(
    values: Collection[str], column: str, classes: Collection[str], config: Config, multilabel: bool
) -> Respelling:
    """For one column of predictions. `classes` are those listed or scored, else the labels."""
    spelling = _spelling(classes, config, multilabel)
    known = {*map(spelling, classes)}
    if spelling is binary_key and len(known) < 2:  # the other class need not occur
        usual = next((pair for pair in CONVENTIONAL_PAIRS if known <= set(pair)), ())
        known |= {binary_key(label_text(config.positive))} - known if config.positive else set()
        known |= set(usual) if len(known) < 2 else set()
    changes: dict[str, str | None] = dict(by_position(values, {*classes, *known}, config))
    meant = {value: spelling(changes.get(value) or value) for value in values}
    strays = sorted(value for value in values if meant[value] not in known)
    if strays and len(strays) == len(values) and (changes or config.stray_predictions):
        raise spelt_apart(column, values, classes)
    if config.task != "multiclass" and {frozenset(known), frozenset(meant.values())} == ZERO_AGAINST_MINUS_ONE:
        raise InputError(
            f"The labels are {quoted(classes)}, but the column '{column}' holds {quoted(values)}. Say what -1 means: "
            "aliases: {-1: 0} if it is the negative class. If it is the positive one, as for an anomaly detector, "
            "recode the column."
        )
    if not config.stray_predictions:
        return changes
    if strays and config.stray_predictions == "error":
        message = f"found '{strays[0]:.60}', which is no class.{one_of(strays[0], sorted(classes))} {STRAY_FIX}"
        raise StrayLabel(strays[0], message)
    if NO_CLASS in classes:
        raise InputError(f"A class is named '{NO_CLASS}', which stands for stray predictions. Rename it under aliases.")
    return changes | dict.fromkeys(strays, NO_CLASS if config.stray_predictions == "wrong" else None)


def respelling_notices(model: str, counts: Counter[str], changes: Respelling, classes: Classes) -> Iterator[Notice]:
    """`counts` are of the predictions as they were written."""
    if wrong := [value for value, _ in counts.most_common() if changes.get(value) == NO_CLASS]:
        share = wording.percent(sum(counts[value] for value in wrong) / counts.total())
        examples = wording.listed([f"'{value:.40}'" for value in wrong], most=3)
        message = f"{share} of the predictions of {model} name no class, and count as wrong: {examples}."
        yield Notice("stray_predictions", message, model=model)
    positions = [value for value, meaning in changes.items() if value.isdecimal() and meaning not in (None, NO_CLASS)]
    if positions and "0" not in positions:
        message = (
            f"The predictions of {model} were read as positions under classes, counted from 0, which never occurs. "
            "If they count from 1, give each its class under aliases."
        )
        yield Notice("suspicious_class", message, model=model)
    elif (
        positions
        and classes.kind == "binary"
        and classes.spelling(changes["0"] or "") == classes.spelling(classes.names[1])
    ):
        message = (
            f"The prediction 0 of {model} was read as '{classes.names[1]}', the first under classes and the positive "
            "one. If 1 stands for it, list the classes the other way round."
        )
        yield Notice("suspicious_class", message, model=model)


def suspicious_classes(
    config: Config, classes: Classes, labels: Collection[str], predictions: Mapping[str, Collection[str]], scored: bool
) -> Iterator[Notice]:
    """`predictions` are by model. With `scored`, every class has a score of its own, and so is a real one."""
    if config.classes or scored or not predictions:
        return
    for model, values in predictions.items():
        if classes.kind != "binary" and (only_predicted := {*values} - {*labels, NO_CLASS}):
            message = (
                f"{model} predicts {quoted(only_predicted)}, which no label holds. Each was counted as a class, "
                "which lowers the macro averages. If it is none, set stray_predictions; else list it under classes."
            )
            yield Notice("suspicious_class", message, model=model)
    predicted = {value for values in predictions.values() for value in values}
    if markers := [label for label in likely_markers(labels) if label not in predicted]:
        message = (
            f"The label {quoted(markers)} is never predicted, and was counted as a class. If it marks rows to "
            f"leave out, set ignore_labels: [{', '.join(markers)}]; else list it under classes."
        )
        yield Notice("suspicious_class", message)
