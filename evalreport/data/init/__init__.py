"""Looks at a prediction file and writes a config for it, saying what was guessed."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.init.profiles import Profile, profile_columns
from evalreport.data.labels import MINORITY
from evalreport.data.read import open_tables
from evalreport.data.read.files import is_remote
from evalreport.data.read.table import Sought
from evalreport.data.spelling import CONVENTIONAL_PAIRS, binary_key, is_number, label_text
from evalreport.errors import InputError, one_of
from evalreport.scratch import scratch_folder
from evalreport.wording import listed

MOST_SEGMENTS = 4
MOST_SEGMENT_VALUES = 30
_TRUTH = "label|labels|target|truth|actual|true|outcome|obs|observed|gold|y|class|ground|is|churn|churned|fraud|default"
_PREDICTION = "pred|preds|predict|predicted|prediction|predictions|hat|yhat|ypred|flag|flagged|decision"
_SCORE = r"score|scores|prob|probs|proba|probability|p\d*|risk|logit|logits|confidence|conf"
_NEVER_A_SEGMENT = "id|uuid|index|key|unnamed|row|weight|wt"


def _mentions(name: str, words: str) -> bool:
    parts = re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(re.fullmatch(words, part) for part in parts)


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*", text) and text != "null"
    return text if plain else json.dumps(text.replace("${", "$${"), ensure_ascii=False)


@dataclass
class _Draft:
    unused: dict[str, Profile]
    lines: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)

    def put(self, key: str, value: str, guess: str) -> None:
        self.lines.append(f"{key}: {value}".ljust(34) + f"  # {' '.join(guess.split())}")
        self.guesses.append(f"{key}: {value}, {guess}")

    def take(self, *names: str) -> None:
        for name in names:
            self.unused.pop(name, None)

    def patterns(self, classes: set[str], among: list[Profile]) -> dict[str, list[str]]:
        """Patterns such as `p_{class}` that give every class a column, with those columns."""
        found: dict[str, dict[str, str]] = {}
        for column in among:
            for label in classes:
                for match in re.finditer(re.escape(label), column.name, re.IGNORECASE):
                    pattern = f"{column.name[: match.start()]}{{class}}{column.name[match.end() :]}"
                    found.setdefault(pattern, {})[label] = column.name
        return {pattern: list(columns.values()) for pattern, columns in found.items() if len(columns) == len(classes)}


def _find_label(columns: dict[str, Profile], data: str) -> Profile:
    def likelihood(column: Profile) -> tuple[int, bool, int]:
        named = 2 * _mentions(column.name, "label|labels|target|truth|actual|true|outcome|obs|gold|y") + _mentions(
            column.name, _TRUTH
        )
        others = [other for other in columns.values() if other is not column]
        echoed = any(
            other.classes and other.classes <= column.classes and _mentions(other.name, _PREDICTION) for other in others
        )
        echoed |= all(any(label.casefold() in other.name.casefold() for other in others) for label in column.classes)
        return 2 * named + 2 * echoed + column.is_indicator, len(column.classes) == 2, -len(column.classes)

    able = [
        column
        for column in columns.values()
        if column.classes and not _mentions(column.name, f"{_PREDICTION}|{_NEVER_A_SEGMENT}")
    ]
    if not able:
        raise InputError(
            f"No column of {data} looks like the true class. Name it with "
            f"--label. Its columns are: {', '.join(columns)}"
        )
    return max(able, key=likelihood)


def _indicator_families(draft: _Draft) -> tuple[str, set[str]] | None:
    """Such as true_cat, true_dog: a prefix for truth that several yes-or-no columns share."""
    families: dict[str, set[str]] = {}
    for name, column in draft.unused.items():
        parts = re.fullmatch(r"((?:y_)?(?:true|label|target|actual|y)[_.:-])(.+)", name, re.IGNORECASE)
        if parts and column.is_indicator and not _mentions(parts[2], f"{_PREDICTION}|true|test"):
            families.setdefault(parts[1], set()).add(parts[2])
    return next(((f"{prefix}{{class}}", classes) for prefix, classes in families.items() if len(classes) > 1), None)


def _positive(draft: _Draft, label: Profile) -> str:
    keys = {binary_key(value): value for value in label.classes}
    for pair in CONVENTIONAL_PAIRS:
        if set(keys) <= set(pair):
            return keys.get(pair[1], pair[1])
    rarer = min(sorted(label.counts), key=label.counts.__getitem__)
    share = label.counts[rarer] / sum(label.counts.values())
    draft.put(
        "positive", _quoted(rarer), "the rarer class" if share < MINORITY else "a guess between even classes: check it"
    )
    return rarer


def _models(draft: _Draft, classes: set[str], positive: str | None, multilabel: bool) -> dict[str, dict[str, str]]:
    models: dict[str, dict[str, str]] = {}
    numbers = [column for column in draft.unused.values() if column.is_numeric and not column.is_indicator]
    for pattern, names in draft.patterns(classes, numbers).items():
        total = (
            sum((draft.unused[name].numbers for name in names[1:]), draft.unused[names[0]].numbers)
            if set(names) <= set(draft.unused)
            else None
        )
        # Digits turn up in many names, so two such columns must also be each other's complement.
        if total is not None and (positive is None or ((total - 1).abs() < 0.02).all() or not is_number(positive)):
            scored = next(
                (
                    name
                    for name in names
                    if positive and pattern.replace("{class}", positive).casefold() == name.casefold()
                ),
                None,
            )
            models[pattern.replace("{class}", "").strip("_.- ") or "model"] = (
                {"score": scored} if scored else {"scores": pattern}
            )
            draft.take(*names)
    if multilabel:
        for pattern, names in draft.patterns(
            classes, [column for column in draft.unused.values() if column.is_indicator]
        ).items():
            models[pattern.replace("{class}", "").strip("_.- ") or "decisions"] = {"prediction": pattern}
            draft.take(*names)
    keys = set(map(binary_key, classes))
    able = [
        column
        for column in draft.unused.values()
        if column.classes and (multilabel or set(map(binary_key, column.classes)) & keys)
    ]
    predictions = [
        column.name
        for column in able
        if _mentions(column.name, _PREDICTION) and (not positive or len(column.classes) <= 2)
    ]
    predictions = predictions or [
        column.name
        for column in able
        if not column.is_numeric and not column.is_indicator and column.classes <= classes
    ]
    scores = [column for column in numbers if column.name in draft.unused and column.name not in predictions]
    scores = [column for column in scores if not _mentions(column.name, _NEVER_A_SEGMENT)]
    named = [column for column in scores if _mentions(column.name, f"{_SCORE}|{_PREDICTION}")]
    scores = [column for column in scores if column.is_probability and (column in named or not (named or models))] or (
        [] if models else named
    )
    for prediction in predictions:
        stem = os.path.commonprefix
        partners = sorted(scores, key=lambda score: -len(stem([score.name, prediction])))
        if partners and not multilabel and _is_confidence(draft.unused[prediction], partners[0], positive):
            models[prediction] = {"prediction": prediction, "confidence": partners[0].name}
            scores.remove(partners[0])
    if positive:
        models |= {
            score.name: {"score": score.name} | ({"score_type": "logit"} if _mentions(score.name, "logits?") else {})
            for score in scores
        }
    alone = [prediction for prediction in predictions if prediction not in models]
    if len(models) == 1 and len(alone) == 1 and "prediction" not in (only := next(iter(models.values()))):
        only["prediction"] = alone[0]
    else:
        models |= {prediction: {"prediction": prediction} for prediction in alone}
    draft.take(*(column for keys_ in models.values() for column in keys_.values()))
    return models


def _is_confidence(prediction: Profile, score: Profile, positive: str | None) -> bool:
    """A two-class confidence never falls below a half, whichever class is predicted."""
    return score.is_probability and (
        positive is None or (len(prediction.classes) == 2 and bool((score.numbers >= 0.5).all()))
    )


def _put_models(draft: _Draft, models: dict[str, dict[str, str]]) -> None:
    meanings = {
        "score": "higher means more likely positive",
        "scores": "one column for each class",
        "prediction": "the predicted class",
        "confidence": "the probability of the predicted class",
        "score_type": "going by its name",
    }
    if len(models) == 1:
        for key, column in next(iter(models.values())).items():
            draft.put(key, _quoted(column), meanings[key])
        return
    draft.lines.append("models:")
    for name, keys in models.items():
        written = ", ".join(f"{key}: {_quoted(column)}" for key, column in keys.items())
        draft.put(f"  {_quoted(name)}", f"{{{written}}}", meanings[list(keys)[-1]])
    draft.lines.append(
        f"# baseline: {_quoted(next(iter(models)))}".ljust(34) + "  # tests every other model against this one"
    )


def _put_rest(draft: _Draft) -> None:
    long_by = next(
        (
            name
            for name, column in draft.unused.items()
            if re.fullmatch(r"model([_ ]?(name|id))?", name.lower()) and len(column.classes) > 1
        ),
        None,
    )
    if long_by:
        draft.put("model_column", _quoted(long_by), "one row for each example and model")
        draft.take(long_by)
        if ids := [name for name in draft.unused if _mentions(name, "id|uuid")]:
            draft.put("id", _quoted(ids[0]), "pairs the models' rows")
    for name in [name for name, column in draft.unused.items() if _mentions(name, "weight|wt") and column.is_numeric][
        :1
    ]:
        draft.lines.append(f"# weight: {_quoted(name)}".ljust(34) + "  # if these are row weights")
    segments = [
        name
        for name, column in draft.unused.items()
        if 1 < len(column.classes) <= min(MOST_SEGMENT_VALUES, column.rows / 2)
        and not _mentions(name, f"{_NEVER_A_SEGMENT}|{_PREDICTION}")
    ]
    segments = sorted(segments, key=lambda name: draft.unused[name].is_numeric)[:MOST_SEGMENTS]
    if segments:
        draft.put("segments", f"[{', '.join(map(_quoted, segments))}]", "columns with few values")


def suggest_config(data: str, folder: Path, label_name: str | None = None) -> tuple[str, list[str]]:
    """The text of a config to be saved in `folder`, and a line on each guess."""
    with scratch_folder() as scratch:
        config = Config.model_validate({"label": "label"})
        tables = open_tables(Source.model_validate(data), config, Sought([label_name] if label_name else []), scratch)
        columns = profile_columns(tables)
    if label_name and label_name not in columns:
        raise InputError(f"{data} has no column '{label_name}'.{one_of(label_name, columns)}")
    path = data if is_remote(data) or os.path.isabs(data) else os.path.relpath(data, folder)
    draft = _Draft(
        dict(columns), ["# Written by `evalreport init`. Check each guess.", f"datasets: {{test: {_quoted(path)}}}"]
    )
    positive, multilabel = None, True
    if not label_name and (family := _indicator_families(draft)):
        classes = family[1]
        draft.put("label", _quoted(family[0]), f"a yes-or-no column for each of {listed(sorted(classes))}")
        draft.take(*(family[0].replace("{class}", name) for name in classes))
    else:
        label = columns[label_name] if label_name else _find_label(columns, data)
        classes, multilabel = set(map(label_text, label.classes)), label.holds_sets
        draft.put("label", _quoted(label.name), f"the true class: {listed(sorted(classes))}")
        draft.take(label.name)
        if multilabel:
            draft.put("task", "multilabel", "each row holds a set of classes")
        elif 0 < len(set(map(binary_key, classes))) <= 2:
            positive = _positive(draft, label)
    if not (models := _models(draft, classes, positive, multilabel)):
        raise InputError(
            f"No column of {data} looks like a score or a prediction of "
            f"{draft.guesses[0].split(',')[0]}. Its columns are: {', '.join(columns)}"
        )
    _put_models(draft, models)
    if gappy := [
        name
        for name, column in columns.items()
        if name not in draft.unused and column.has_gaps and not column.holds_sets
    ]:
        draft.put("on_missing", "drop", f"leaves out the rows with an empty {listed(gappy)}")
    _put_rest(draft)
    return "\n".join(draft.lines) + "\n", [guess.strip() for guess in draft.guesses]
