"""Values that cannot be classes, such as scores, a row of units or a third label, and what to tell the user."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from evalreport import wording
from evalreport.config import Config
from evalreport.errors import InputError
from evalreport.spelling import TOTALS, binary_key, is_number, natural_order

MOST_CLASSES = 5_000
STRAY_FIX = "Give another spelling under aliases, or set stray_predictions: wrong or drop."
_NO_DATA = (
    "found '{:.60}', which looks like units, totals or a second header. Remove that row, or if it is a class, set "
    "task: multiclass."
)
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


def quoted(values: Collection[str]) -> str:
    return wording.listed([f"'{value:.40}'" for value in sorted(values, key=natural_order)], most=8)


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


def check_second_header(config: Config, labels: Counter[str], predictions: Mapping[str, Counter[str]]) -> None:
    """Among numbers, one rare word in the labels and another in the predictions are no classes."""
    words = [[value for value in own if not is_number(binary_key(value))] for own in (labels, *predictions.values())]
    are_lone = all(len(own) == 1 for own in words) and len(labels) > 2 and labels[words[0][0]] <= 1
    if are_lone and len({own[0] for own in words}) > 1 and not config.classes and config.task != "multiclass":
        raise StrayLabel(words[0][0], _NO_DATA.format(words[0][0]))


def _looks_binary(labels: Counter[str], without: str) -> bool:
    return labels[without] < min(count for value, count in labels.items() if value != without)


def likely_markers(labels: Collection[str]) -> list[str]:
    """Such as -100, by which a framework marks the rows to leave out. In -1 and 1 alone, it is a class."""
    negative = sorted(label for label in labels if re.fullmatch(r"-\d+", label))
    return negative if len(labels) > 2 * len(negative) else []


def spelt_apart(column: str, values: Collection[str], labels: Collection[str]) -> InputError:
    return InputError(
        f"The column '{column}' holds {quoted(values)}, but the labels are {quoted(labels)}. Spell the classes alike "
        "in both, or give other spellings under aliases; positions need classes, and scores go under score."
    )


def third_label(found: Counter[str], labels: Counter[str], listed: list[str], config: Config) -> InputError:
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
