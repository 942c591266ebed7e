"""Settles the kind of task, its classes and the positive class, once for the whole run."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from evalreport.config import Config
from evalreport.data.label_faults import (
    MOST_CLASSES,
    STRAY_FIX,
    StrayLabel,
    check_labels,
    check_second_header,
    spelt_apart,
    third_label,
)
from evalreport.data.positive import two_classes
from evalreport.errors import InputError, one_of
from evalreport.predictions import TaskKind
from evalreport.spelling import CONVENTIONAL_PAIRS, EMPTY_MARKERS, binary_key, is_number, label_text, natural_order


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
        check_second_header(config, labels, predictions)
        for column, values in {config.label: labels, **predictions}.items():
            check_labels(values, column, config)
        for column, values in predictions.items():
            if labels and not two_at_most and not {*map(binary_key, values)} & {*map(binary_key, [*labels, *listed])}:
                raise spelt_apart(column, values, labels)
        if _must_be_binary(config) and not two_at_most:
            raise third_label(found, labels, listed, config)
        if two_at_most and config.task != "multiclass":
            return Classes("binary", *two_classes(config, labels, found, listed))
    for value in found if listed else ():
        if value not in listed:
            fix = "If it is no class, list it under ignore_labels." if value in labels else STRAY_FIX
            raise StrayLabel(value, f"found '{value:.60}', which is not under classes.{one_of(value, listed)} {fix}")
    names = tuple(listed or in_order(found, order))
    if not 1 + (not multilabel) <= len(names) <= MOST_CLASSES:
        raise InputError(f"Found {len(names):,} classes, expected 2 to {MOST_CLASSES:,}. List them under classes.")
    return Classes("multilabel" if multilabel else "multiclass", names)
