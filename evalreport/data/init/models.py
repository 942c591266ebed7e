"""Finds the models: a small function for each shape that their scores and predictions are exported in."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, as_list, patterns, quoted
from evalreport.data.init.evidence import is_copy, separation, top_class
from evalreport.data.init.profiles import Profile
from evalreport.data.predicted import ZERO_AGAINST_MINUS_ONE
from evalreport.data.spelling import binary_key, is_number, natural_order
from evalreport.errors import InputError
from evalreport.wording import listed

_POSITION = re.compile(r"(?:LABEL_)?(\d+)")


@dataclass
class Output:
    """A model, or its scores or its predictions until they are joined."""

    name: str
    keys: dict[str, str]
    columns: list[Profile]
    decisions: list[pl.Series] = field(default_factory=list)  # each row's class, to tell a column such as `correct`


def find_models(draft: Draft, target: Target) -> list[Output]:
    scored: list[Output] = []
    for shape in (_nested_scores, _class_columns):
        for output in shape(draft, target):
            scored.append(output)
            draft.take(*(column.name for column in output.columns))
    predicted = [*_indicator_columns(draft, target), *_predictions(draft, target)]
    draft.take(*(column.name for output in predicted for column in output.columns))
    singles = _single_scores(draft, named_only=bool(scored))
    for output in predicted:
        if confidence := _confidence(output, singles, target, has_scores=bool(scored)):
            output.keys |= {"confidence": confidence.name} | _score_type(confidence.name, [confidence.numbers])
            output.columns.append(confidence)
            singles.remove(confidence)
    scored += [_single_score(draft, column, target) for column in singles] if target.positive else []
    models = _joined(scored, predicted)
    draft.take(*(column.name for output in models for column in output.columns))
    return models


def _sums_to(columns: Sequence[pl.Series], total: float) -> bool:
    sums = pl.DataFrame([own.alias(str(at)) for at, own in enumerate(columns)]).sum_horizontal(ignore_nulls=False)
    return bool(((sums / total - 1).abs() < 0.03).all()) and all((own >= 0).all() for own in columns)


def _score_type(name: str, columns: Sequence[pl.Series]) -> dict[str, str]:
    """Probabilities need none."""
    if names.mentions(name, names.LOGIT):
        return {"score_type": "logit"}
    if all(own.is_between(0, 1).all() for own in columns):
        return {}
    in_percent = names.mentions(name, names.PERCENT) or "%" in name or (len(columns) > 1 and _sums_to(columns, 100))
    if in_percent and all(own.is_between(0, 100).all() for own in columns):
        return {"score_type": "percent"}
    # Several scores of both signs, as a network gives them before its softmax.
    is_raw = len(columns) > 1 and any((own < 0).any() for own in columns) and names.mentions(name, names.PREDICTION)
    return {"score_type": "logit" if is_raw and not names.mentions(name, "raw|decision") else "rank"}


def _nested_scores(draft: Draft, target: Target) -> Iterator[Output]:
    """A list, a vector, a map or records in each cell."""
    able = []
    for column in draft.unused.values():
        scores = column.scores
        if scores is None or (column.holds_sets and not names.mentions(column.name, names.SCORE)):
            continue
        fits = _by_position(scores, target) or (column.names_classes and _keys(target.classes) <= _keys(scores.columns))
        if fits and (
            column.names_classes
            or names.mentions(column.name, names.SCORE, names.PREDICTION)
            or _sums_to(scores.get_columns(), 1)
        ):
            able.append((column, scores))
    for column, scores in able:
        if names.mentions(column.name, "raw") and len(able) > 1:  # Spark's margins, beside its probabilities
            continue
        if not column.names_classes or not _keys(target.classes) <= _keys(scores.columns):
            _put_classes(draft, target, top_class(scores), scores.width)
        keys = {"scores": column.name} | _score_type(column.name, scores.get_columns())
        yield Output(column.name, keys, [column], [top_class(scores)])


def _keys(classes: Sequence[str] | set[str]) -> set[str]:
    return set(map(binary_key, classes))


def _by_position(scores: pl.DataFrame, target: Target) -> bool:
    if not all(map(_POSITION.fullmatch, scores.columns)):
        return False
    return scores.width == len(target.classes) or _keys(target.classes) <= set(map(str, range(scores.width)))


def _put_classes(draft: Draft, target: Target, positions: pl.Series, count: int) -> None:
    """scikit-learn sorts its classes, and Spark takes the commonest first. The order that agrees more is taken."""
    if _keys(target.classes) <= set(map(str, range(count))):
        spelt = {binary_key(name): name for name in target.classes}
        draft.put("classes", as_list(spelt.get(str(at), str(at)) for at in range(count)), "in the order of the scores")
        return
    order = sorted(target.classes, key=natural_order if all(map(is_number, target.classes)) else str)
    if (labels := target.labels) is not None:
        at = positions.str.extract(r"(\d+)$").cast(pl.UInt32).clip(0, len(order) - 1)
        commonest = sorted(order, key=lambda name: -(labels == name).sum())
        order = max(order, commonest, key=lambda own: (pl.Series(own).gather(at) == labels).sum())
    draft.put("classes", as_list(order), "a guess at the order in which the model numbers them: check it")


def _class_columns(draft: Draft, target: Target) -> Iterator[Output]:
    """A column for each class, such as p_cat, `P (pet=cat)` or `Scored Probabilities for Class "cat"`."""
    numbers = [column for column in draft.unused.values() if column.is_numeric and not column.is_indicator]
    for pattern, columns in patterns(target.classes, numbers).items():
        scores, name = [own.numbers for own in columns.values()], pattern.replace("{class}", " ")
        are_shares = _sums_to(scores, 1) or _sums_to(scores, 100)
        # Digits turn up in many names, so such columns must also add up or say what they are.
        says = names.mentions(name, names.LOGIT) or (
            not target.positive and names.mentions(name, names.SCORE, names.PREDICTION)
        )
        is_plain = are_shares or says or not all(map(is_number, target.classes))
        if is_plain and all(own.name in draft.unused for own in columns.values()):
            keys = {"score": columns[target.positive].name} if target.positive and are_shares else {"scores": pattern}
            decisions = top_class(pl.DataFrame(dict(zip(columns, scores, strict=True))))
            yield Output(_model_name(pattern), keys | _score_type(name, scores), list(columns.values()), [decisions])


def _model_name(pattern: str) -> str:
    return pattern.replace("{class}", "").strip('_.-=()" ') or "model"


def _indicator_columns(draft: Draft, target: Target) -> Iterator[Output]:
    """A yes-or-no column for each class."""
    indicators = [column for column in draft.unused.values() if column.is_indicator]
    for pattern, columns in patterns(target.classes, indicators).items():
        if target.multilabel or ("task" in draft.keys and names.mentions(pattern, names.PREDICTION)):
            yield Output(_model_name(pattern), {"prediction": pattern}, list(columns.values()))


def _predictions(draft: Draft, target: Target) -> Iterator[Output]:
    """One column with the predicted class, its position, or a set of classes."""
    columns = [column for column in draft.unused.values() if column.counts and _could_predict(column, target)]
    named = [column for column in columns if names.mentions(column.name, names.PREDICTION)]
    if target.multilabel or "task" in draft.keys:
        named = [column for column in named if not column.is_indicator]
    for column in named or [column for column in columns if _looks_predicted(column, target)]:
        if column.labels is not None and not column.is_hot and not target.multilabel:
            _reconcile(draft, target, column, column.labels)
        elif column.separator not in (None, "|"):
            draft.put("label_separator", quoted(column.separator or ""), "between a row's classes")
        decisions = [] if column.labels is None else [column.labels]
        yield Output(column.name, {"prediction": column.name}, [column], decisions)


def _are_positions(column: Profile, target: Target) -> bool:
    positions = [_POSITION.fullmatch(value) for value in column.classes]
    numbers = {match[1] for match in positions if match}
    in_range = all(int(number) < len(target.classes) for number in numbers) or numbers <= target.classes
    return all(positions) and in_range and not _keys(column.classes) & _keys(target.classes)


def _could_predict(column: Profile, target: Target) -> bool:
    if column.is_hot:
        return len(column.classes) == len(target.classes)
    shared = sum(count for value, count in column.counts.items() if binary_key(value) in _keys(target.classes))
    is_a_number = column.is_numeric and len(column.classes) > len(target.classes) + 1 and 2 * shared < column.rows
    return (shared > 0 and not is_a_number) or _are_positions(column, target)


def _looks_predicted(column: Profile, target: Target) -> bool:
    """Without a name that says so, as in a text classifier's `label` beside `true_label`."""
    if column.labels is not None and target.labels is not None and is_copy(column.labels, target.labels):
        return False
    is_wordy = not column.is_numeric and not column.is_indicator and column.classes <= target.classes
    is_numbered = any(value.startswith("LABEL_") for value in column.classes)
    return is_wordy or is_numbered or names.words(column.name)[-1:] in (["label"], ["labels"])


def _reconcile(draft: Draft, target: Target, column: Profile, predictions: pl.Series) -> None:
    """Puts the keys that make a column's values the label's classes."""
    ours, theirs = _keys(target.classes), _keys(column.classes)
    if _are_positions(column, target):
        if not all(map(str.isdecimal, ours)):
            _put_classes(draft, target, predictions, len(target.classes))
    elif {frozenset(ours), frozenset(theirs)} == ZERO_AGAINST_MINUS_ONE and target.labels is not None:
        if separation(column.numbers, target.labels == target.positive).auc < 0.5:
            raise InputError(
                f"In the column '{column.name}', the lower value goes with the label 1, as when an anomaly detector "
                "writes -1 for a case. Recode it so that 1 is the positive class."
            )
        draft.put("aliases", "{-1: 0}", "both are the negative class")
    elif strays := sorted(value for value in column.classes if binary_key(value) not in ours):
        reason = f"for {listed(strays, 3)}, which no label holds"
        if target.positive and len(ours) == 2:
            draft.put("stray_predictions", "wrong", f"{reason}; or drop")
        else:
            draft.offer("stray_predictions", "wrong", reason)


def _single_scores(draft: Draft, named_only: bool) -> list[Profile]:
    unfit = (names.ID, names.WEIGHT, names.CORRECT, "threshold|cutoff|loss")
    numbers = [own for own in draft.unused.values() if own.is_numeric and not own.is_indicator]
    numbers = [own for own in numbers if not names.mentions(own.name, *unfit) and own.numbers.n_unique() > 1]
    named = [own for own in numbers if names.mentions(own.name, names.SCORE, names.PREDICTION)]
    sure = [
        own for own in named if own.is_probability or _score_type(own.name, [own.numbers]) != {"score_type": "rank"}
    ]
    if named_only:
        return sure
    # Beside probabilities, a number such as credit_score is more likely a feature than a model.
    return sure or named or [own for own in numbers if own.is_probability]


def _confidence(output: Output, scores: Sequence[Profile], target: Target, has_scores: bool) -> Profile | None:
    """With two classes, a confidence never falls below a half, whichever class is predicted."""
    prediction = output.columns[0]
    alike = [own for own in scores if names.stem(own.name) == names.stem(prediction.name)]
    for score in [] if target.multilabel or has_scores else alike or scores:
        kind = _score_type(score.name, [score.numbers]).get("score_type")
        half = {None: 0.5, "percent": 50}.get(kind)
        if half and (not target.positive or (len(prediction.classes) >= 2 and (score.numbers >= half).all())):
            return score
    return None


def _single_score(draft: Draft, column: Profile, target: Target) -> Output:
    keys = {"score": column.name} | _score_type(column.name, [column.numbers])
    negative = next((name for name in target.classes if binary_key(name) != binary_key(target.positive or "")), None)
    if negative and target.labels is not None:
        found = separation(column.numbers, target.labels == target.positive)
        is_named_for_it = re.search(rf"(^p|[\W_]){re.escape(negative)}\W*$", column.name, re.IGNORECASE)
        # Where the positive class is the usual one and the name says nothing, the model may simply be wrong.
        if found.auc < 0.5 and (is_named_for_it or (found.is_clear and "positive" in draft.keys)):
            keys["score_for"] = negative
    half = {"percent": 50, "logit": 0}.get(keys.get("score_type", ""), 0.5)
    return Output(column.name, keys, [column], [column.numbers >= half])


def _joined(scored: list[Output], predicted: list[Output]) -> list[Output]:
    """A score and a prediction with one stem are one model, and so are the only two."""
    alone = [output for output in predicted if "confidence" not in output.keys]
    for output in alone:
        partners = [
            own for own in scored if "prediction" not in own.keys and names.stem(own.name) == names.stem(output.name)
        ]
        if len(partners) == 1 or len(scored) == len(predicted) == 1:
            partner = (partners or scored)[0]
            partner.keys |= output.keys
            partner.columns += output.columns
            partner.decisions += output.decisions
            partner.name = names.stem(output.name) or partner.name
    return [*scored, *(own for own in predicted if not any(own.columns[0] in other.columns for other in scored))]


def no_models(draft: Draft, target: Target, data: str) -> InputError:
    """Names what stands in the way, where some column is nearly a model's."""
    columns, classes = list(draft.unused.values()), listed(sorted(target.classes, key=natural_order), 8)
    causes = [f"In the column '{own.name}', init {own.obstacle}" for own in columns if own.obstacle]
    causes += [
        f"The column '{own.name}' has {own.scores.width} scores in each row"
        + (f", for {listed(own.scores.columns, 8)}" if own.names_classes else "")
        + f", but the labels are {classes}. Write the config by hand, with scores and classes."
        for own in columns
        if own.scores is not None
    ]
    causes += [
        f"The column '{own.name}' holds {listed(sorted(own.classes), 8)}, but the labels are {classes}. "
        "Write the config by hand, with prediction and aliases."
        for own in columns
        if own.counts and names.mentions(own.name, names.PREDICTION)
    ]
    if not target.positive and (scores := _single_scores(draft, named_only=False)):
        causes.append(
            f"The labels are {classes}, so each needs a score, and {listed([own.name for own in scores], 8)} "
            "is not a column for each. Map classes to columns under scores, or choose another --label."
        )
    everything = ", ".join(own.name for own in [*draft.used, *columns])
    cause = next(iter(causes), f"Its columns are: {everything}")
    return InputError(f"No column of {data} can be read as a score or a prediction of '{target.name}'. {cause}")
