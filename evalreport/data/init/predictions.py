"""Finds predictions, and the keys that make their values the label's classes."""

from collections.abc import Iterator, Sequence

import polars as pl

from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, patterns, quoted
from evalreport.data.init.evidence import is_copy, separation
from evalreport.data.init.outputs import POSITION, Output, is_confidence, keys_of, model_name, put_classes, scored
from evalreport.data.init.profiles import Profile
from evalreport.data.predicted import ZERO_AGAINST_MINUS_ONE
from evalreport.errors import InputError
from evalreport.spelling import binary_key
from evalreport.wording import listed

MOST_ALIASES = 50
_SYNONYMS = ({"0", "no", "n", "neg", "negative"}, {"1", "yes", "y", "pos", "positive"})


def indicator_columns(draft: Draft, target: Target) -> Iterator[Output]:
    """A yes-or-no column for each class."""
    indicators = [column for column in draft.unused.values() if column.is_indicator]
    for pattern, columns in patterns(target.classes, indicators).items():
        if target.multilabel or ("task" in draft.keys and names.mentions(pattern, names.PREDICTION)):
            yield Output(model_name(pattern), {"prediction": quoted(pattern)}, list(columns.values()))


def predicted_columns(draft: Draft, target: Target) -> list[Profile]:
    """Those that say so, else those that hold the label's words."""
    columns = [column for column in draft.unused.values() if could_predict(column, target)]
    named = [column for column in columns if names.mentions(column.name, names.PREDICTION)]
    return named or [column for column in columns if _looks_predicted(column, target)]


def decided_by(scores: Sequence[Output], draft: Draft, target: Target) -> list[Profile]:
    """For each model's scores, a column of any name that says just what they decide, such as SAS's I_BAD."""
    able = [own for own in draft.unused.values() if own.labels is not None and own.classes == target.classes]
    found = (
        next((own for own in able if own.labels is not None and is_copy(own.labels, output.decisions[0])), None)
        for output in scores
    )
    return list(dict.fromkeys(filter(None, found)))


def as_prediction(column: Profile, draft: Draft, target: Target) -> Output:
    if column.labels is not None and not column.is_hot and not target.multilabel:
        _reconcile(draft, target, column, column.labels)
    elif column.separator not in (None, "|"):
        draft.put("label_separator", quoted(column.separator or ""), "between a row's classes")
    decisions = [] if column.labels is None else [column.labels]
    return Output(column.name, {"prediction": quoted(column.name)}, [column], decisions)


def add_confidence(output: Output, draft: Draft, target: Target) -> None:
    prediction = output.columns[0]
    able = [own for own in draft.unused.values() if is_confidence(own, max(len(target.classes), 2))]
    able.sort(key=lambda own: names.stem(own.name) != names.stem(prediction.name))
    if able and not target.multilabel and len(prediction.classes) > 1:
        output.keys |= scored("confidence", able[0].name, [able[0].numbers])
        output.columns.append(able[0])
        draft.take(able[0].name)


def could_predict(column: Profile, target: Target) -> bool:
    if not column.counts or column.lists_every_class or (column.is_indicator and target.multilabel):
        return False
    if column.is_hot:
        return len(column.classes) == len(target.classes)
    keys = keys_of(target.classes)
    shared = sum(count for value, count in column.counts.items() if binary_key(value) in keys)
    is_a_number = column.is_numeric and len(column.classes) > len(target.classes) + 1 and 2 * shared < column.rows
    return (shared > 0 and not is_a_number) or _are_positions(column, target) or bool(_aliases(column, target))


def _are_positions(column: Profile, target: Target) -> bool:
    positions = [POSITION.fullmatch(value) for value in column.classes]
    numbers = {match[1] for match in positions if match}
    in_range = all(int(number) < len(target.classes) for number in numbers) or numbers <= target.classes
    return all(positions) and in_range and not keys_of(column.classes) & keys_of(target.classes)


def _aliases(column: Profile, target: Target) -> dict[str, str]:
    """Such as POSITIVE for pos or 1, and __label__cat for cat. By spelling alone: to go by agreement would flatter."""

    def is_alike(value: str, name: str) -> bool:
        ours, theirs = binary_key(name), binary_key(value).removeprefix("__label__")
        shorter, longer = sorted([ours, theirs], key=len)
        return any({ours, theirs} <= own for own in _SYNONYMS) or (len(shorter) > 2 and longer.startswith(shorter))

    if keys_of(column.classes) & keys_of(target.classes) or len(column.classes) > MOST_ALIASES:
        return {}
    alike = {value: [name for name in target.classes if is_alike(value, name)] for value in sorted(column.classes)}
    return {value: own[0] for value, own in alike.items()} if all(len(own) == 1 for own in alike.values()) else {}


def _looks_predicted(column: Profile, target: Target) -> bool:
    """Without a name that says so, as in a text classifier's `label` beside `true_label`."""
    if column.labels is not None and target.labels is not None and is_copy(column.labels, target.labels):
        return False
    shared = sum(count for value, count in column.counts.items() if value in target.classes)
    is_wordy = not column.is_numeric and not column.is_indicator and 2 * shared > sum(column.counts.values())
    is_numbered = any(value.startswith(("LABEL_", "__label__")) for value in column.classes)
    return is_wordy or is_numbered or names.words(column.name)[-1:] in (["label"], ["labels"])


def _reconcile(draft: Draft, target: Target, column: Profile, predictions: pl.Series) -> None:
    ours, theirs = keys_of(target.classes), keys_of(column.classes)
    if aliases := _aliases(column, target):
        pairs = ", ".join(f"{quoted(value)}: {quoted(name)}" for value, name in aliases.items())
        draft.put("aliases", f"{{{pairs}}}", f"as {column.name} spells the classes")
    elif _are_positions(column, target):
        if not all(map(str.isdecimal, ours)):
            put_classes(draft, target, predictions, len(target.classes))
    elif {frozenset(ours), frozenset(theirs)} == ZERO_AGAINST_MINUS_ONE and target.labels is not None:
        if separation(column.numbers, target.labels == target.positive).auc < 0.5:
            raise InputError(
                f"In the column '{column.name}', the lower value goes with the label 1, as when an anomaly detector "
                "writes -1 for a case. Recode it so that 1 is the positive class."
            )
        draft.put("aliases", "{-1: 0}", "both are the negative class")
    elif strays := sorted(value for value in column.classes if binary_key(value) not in ours):
        reason = f"for {listed(strays, 3)}, which no label holds"
        if (target.positive and len(ours) == 2) or any(" " in value for value in strays):
            draft.put("stray_predictions", "wrong", f"{reason}; or drop")
        else:  # it may be a real class that these labels lack
            draft.offer("stray_predictions", "wrong", reason)
