"""Settles the kind of task, its classes and the positive class, once for the whole run."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from evalreport import wording
from evalreport.config import Config
from evalreport.errors import InputError, one_of
from evalreport.predictions import TaskKind
from evalreport.spelling import (
    CONVENTIONAL_PAIRS,
    EMPTY_MARKERS,
    TOTALS,
    binary_key,
    is_number,
    label_text,
    natural_order,
)

MOST_CLASSES = 5_000
MINORITY = 0.4
STRAY_FIX = "Give another spelling under aliases, or set stray_predictions: wrong or drop."
_NO_DATA = (
    "found '{:.60}', which looks like units, totals or a second header. Remove that row, or if it is a class, set "
    "task: multiclass."
)
_SEPARATORS, _ALSO_IN_NAMES = ",;|\t", "+/& "
_UNITS = re.compile(
    r"[(\[<#%=_-].*|.*[)\]>%]|.+/.+|units?|flag|bool(ean)?|binary|int(eger)?\d*|float\d*|double|num(ber|eric)?|str(ing)?"
    r"|text|category|class|label",
    re.IGNORECASE,
)


class StrayLabel(InputError):
    """A value that cannot be a class. The loader looks up a row that holds it."""

    def __init__(self, value: str, message: str) -> None:
        super().__init__(message)
        self.value = value


@dataclass(frozen=True)
class Classes:
    kind: TaskKind
    names: tuple[str, ...]  # binary: (negative, positive)
    reason: str | None = None

    def spelling(self, label: str) -> str:
        return binary_key(label_text(label)) if self.kind == "binary" else label_text(label)

    def positions(self) -> dict[str, int]:
        """By `spelling`."""
        return {self.spelling(name): position for position, name in enumerate(self.names)}

    def position(self, label: str, setting: str) -> int:
        if (position := self.positions().get(self.spelling(label))) is None:
            raise InputError(f"{setting}: '{label}' is not one of the classes.{one_of(label, self.names)}")
        return position


def listed_classes(config: Config) -> list[str]:
    return list(dict.fromkeys(label_text(name) for name in config.classes or ()))


def markers_of_empty(found: Collection[str], config: Config) -> tuple[str, ...]:
    """`NA` and the like are empty where they would be a stray class, and a class among other words."""
    named = {*listed_classes(config), config.positive}
    markers = {value for value in found if value.casefold() in (*EMPTY_MARKERS, "nan") and value not in named}
    others = {binary_key(value) for value in found if value not in markers}
    coded = all(is_number(value) or any(value in pair for pair in CONVENTIONAL_PAIRS) for value in others)
    words = {value for value in markers if value.casefold() in ("none", "nil", "nat")}  # may well be a third class
    if config.classes or coded or (len(others) == 2 and _must_be_binary(config)):
        return ("", *markers)
    return ("", *(markers - words)) if len(others) == 2 and config.task is None else ("",)


def _must_be_binary(config: Config) -> bool:
    scored = any(config.model(name).score for name in config.model_names or [""])
    return config.task == "binary" or scored or config.positive is not None


def check_labels(labels: Counter[str], column: str, config: Config) -> None:
    """Refuses a column that holds scores, or a line that is not data."""
    fractions = [value for value in labels if is_number(value) and not value.lstrip("+-").isdecimal()]
    if not config.classes and len(labels) > 2 and len(fractions) > len(labels) / 2 and config.task != "multiclass":
        raise InputError(
            f"The column '{column}' holds {len(labels):,} different numbers such as {fractions[0]}, expected classes. "
            "Scores go under score. If these are classes, set task: multiclass."
        )
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"The column '{column}' holds {len(labels):,} classes; the limit is {MOST_CLASSES:,}. Is it an id?"
        )
    words = [value for value in labels if not is_number(binary_key(value)) and not config.classes]
    lone_word = len(words) == 1 and len(labels) > 2 and labels[words[0]] <= 1 and config.task != "multiclass"
    for value in words:
        is_no_class = lone_word and (_UNITS.fullmatch(value) or TOTALS.fullmatch(value))
        if is_no_class or (value.casefold() == column.casefold() and len(labels) > 2 and _looks_binary(labels, value)):
            raise StrayLabel(value, _NO_DATA.format(value))


def _check_second_header(config: Config, labels: Counter[str], predictions: Mapping[str, Counter[str]]) -> None:
    """Among numbers, one rare word in the labels and another in the predictions are no classes."""
    words = [[value for value in own if not is_number(binary_key(value))] for own in (labels, *predictions.values())]
    are_lone = all(len(own) == 1 for own in words) and len(labels) > 2 and labels[words[0][0]] <= 1
    if are_lone and len({own[0] for own in words}) > 1 and not config.classes and config.task != "multiclass":
        raise StrayLabel(words[0][0], _NO_DATA.format(words[0][0]))


def _looks_binary(labels: Counter[str], without: str) -> bool:
    return labels[without] < min(count for value, count in labels.items() if value != without)


def joining_mark(names: Collection[str]) -> str | None:
    """The mark by which most of the names that hold it are plainly other names, joined."""
    for mark in _SEPARATORS + _ALSO_IN_NAMES:
        joined = [{part.strip() for part in name.split(mark)} for name in names if mark in name]
        uses = Counter(chain(names, *joined))
        shared = {part for part in uses if part in names or (mark in _SEPARATORS and uses[part] > 1)}
        plain = sum(parts <= shared for parts in joined)
        if 2 * plain > len(joined) and (plain > 1 or mark in _SEPARATORS):
            return mark
    return None


def check_separator(names: Collection[str], others: Collection[str], config: Config) -> None:
    """`names` come from text that seems not to hold the separator, and `others` from any column."""
    listed = listed_classes(config)
    mark = joining_mark({*names, *others, *listed})
    if mark and (examples := sorted(name for name in names if mark in name and name not in listed)):
        raise InputError(
            f"Found the label '{examples[0]:.60}', which looks like several joined by {mark!r}. Set "
            f'label_separator: {json.dumps(mark)}, or if it is one class, label_separator: "|".'
        )


def likely_markers(labels: Collection[str]) -> list[str]:
    """Such as -100, by which a framework marks the rows to leave out. In -1 and 1 alone, it is a class."""
    negative = sorted(label for label in labels if re.fullmatch(r"-\d+", label))
    return negative if len(labels) > 2 * len(negative) else []


def spelt_apart(column: str, values: Collection[str], labels: Collection[str]) -> InputError:
    return InputError(
        f"The column '{column}' holds {quoted(values)}, but the labels are {quoted(labels)}. Spell the classes alike "
        "in both, or give other spellings under aliases; positions need classes, and scores go under score."
    )


def in_order(names: Collection[str], order: Sequence[str]) -> list[str]:
    """That of an ordered categorical column, and else the natural one."""
    places = {label_text(name): place for place, name in enumerate(order)}
    return sorted(names, key=lambda name: (places.get(name, len(places)), natural_order(name)))


def settle_classes(
    config: Config,
    labels: Counter[str],
    predictions: Mapping[str, Counter[str]],
    multilabel: bool,
    order: Sequence[str],
) -> Classes:
    """`labels` holds each true label's weight, and `predictions` the same for each prediction column."""
    listed = listed_classes(config)
    found = labels.copy()
    for counts in predictions.values():
        found.update(counts)
    two_at_most = len({binary_key(value) for value in [*found, *listed]}) <= 2
    if not multilabel:
        _check_second_header(config, labels, predictions)
        for column, values in {config.label: labels, **predictions}.items():
            check_labels(values, column, config)
        for column, values in predictions.items():
            if labels and not two_at_most and not {*map(binary_key, values)} & {*map(binary_key, [*labels, *listed])}:
                raise spelt_apart(column, values, labels)
        if _must_be_binary(config) and not two_at_most:
            raise _third_label(found, labels, listed, config)
        if two_at_most and config.task != "multiclass":
            return _binary(config, labels, found, listed)
    for value in found if listed else ():
        if value not in listed:
            fix = "If it is no class, list it under ignore_labels." if value in labels else STRAY_FIX
            raise StrayLabel(value, f"found '{value:.60}', which is not under classes.{one_of(value, listed)} {fix}")
    names = tuple(listed or in_order(found, order))
    if not 1 + (not multilabel) <= len(names) <= MOST_CLASSES:
        raise InputError(f"Found {len(names):,} classes, expected 2 to {MOST_CLASSES:,}. List them under classes.")
    return Classes("multilabel" if multilabel else "multiclass", names)


def quoted(values: Collection[str]) -> str:
    return wording.listed([f"'{value:.40}'" for value in sorted(values, key=natural_order)], most=8)


def _third_label(found: Counter[str], labels: Counter[str], listed: list[str], config: Config) -> InputError:
    cause = "task: binary" if config.task == "binary" else "positive" if config.positive else "a single score"
    markers = set(likely_markers(found))
    likeliest = sorted(found, key=lambda value: (value in markers, value not in labels, -found[value]))
    main = {binary_key(value) for value in listed or likeliest[:2]}
    stray = [value for value in likeliest if binary_key(value) not in main]
    fix = STRAY_FIX if stray and stray[-1] not in labels else "Correct it, or list it under ignore_labels or aliases."
    message = (
        f"{cause} needs two classes, but there are {quoted({*found, *listed})}. {fix} "
        "For more classes, remove that key and give a column per class under scores."
    )
    return StrayLabel(stray[-1], f"found '{stray[-1]:.60}': {message}") if stray else InputError(message)


def _binary(config: Config, labels: Counter[str], found: Counter[str], listed: list[str]) -> Classes:
    spelt: dict[str, str] = {}  # the classes' own spelling, else the labels' commonest
    for value in [*listed, *sorted(found, key=lambda value: (-labels[value], value))]:
        spelt.setdefault(binary_key(value), value)
    pair = next((pair for pair in CONVENTIONAL_PAIRS if set(spelt) <= set(pair)), None)
    if pair:
        as_words = {"0": "false", "1": "true"} if {"true", "false"} & {*map(str.casefold, spelt.values())} else {}
        spelt = {key: spelt.get(key, as_words.get(key, key)) for key in pair}
    if config.positive is not None:
        positive, why = binary_key(label_text(config.positive)), "as configured"
        if positive not in spelt:
            spelt = {key: name for key, name in spelt.items() if key in map(binary_key, [*found, *listed])}
            if len(spelt) == 2:
                raise InputError(
                    f"positive: '{config.positive}' never occurs. The labels are {quoted(spelt.values())}."
                )
            spelt[positive] = config.positive
    elif pair:
        positive, why = pair[1], f"as is usual for '{spelt[pair[0]]}' and '{spelt[pair[1]]}'"
    else:
        total = labels.total() or 1  # every label may be pending
        shares = {key: sum(n for value, n in labels.items() if binary_key(value) == key) / total for key in spelt}
        positive = min(shares, key=shares.__getitem__)
        if not 0 < shares[positive] < MINORITY:
            raise InputError(
                f"Cannot tell which of {quoted(spelt.values())} in the column '{config.label}' is the positive class. "
                f"Name it, as in positive: {spelt[positive]}."
            )
        why = f"because it is the minority, with {wording.percent(shares[positive])} of the rows"
    negative = next((name for key, name in spelt.items() if key != positive), f"not {spelt[positive]}")
    return Classes("binary", (negative, spelt[positive]), f"The positive class is '{spelt[positive]}', {why}.")
