"""Finds scores: a small function for each shape that they are exported in."""

import re
from collections.abc import Iterator

import polars as pl

from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, patterns, quoted
from evalreport.data.init.evidence import separation, top_class
from evalreport.data.init.outputs import POSITION, Output, keys_of, model_name, put_classes, score_type, scored, sums_to
from evalreport.data.init.profiles import Profile
from evalreport.errors import InputError
from evalreport.spelling import binary_key, is_number


def named_cells(draft: Draft, target: Target) -> Iterator[Output]:
    """A map or records in each cell, which name the classes."""
    for column in list(draft.unused.values()):
        scores = column.scores
        if scores is not None and column.names_classes and keys_of(target.classes) <= keys_of(scores.columns):
            yield Output(
                column.name, scored("scores", column.name, scores.get_columns()), [column], [top_class(scores)]
            )


def numbered_cells(draft: Draft, target: Target) -> Iterator[Output]:
    """A list or a vector in each cell, or records that say LABEL_0."""
    able = {
        own: own.scores
        for own in draft.unused.values()
        if own.scores is not None and _is_numbered(own, own.scores, target)
    }
    for column, scores in able.items():
        if names.mentions(column.name, "raw") and len(able) > 1:  # Spark's margins, beside its probabilities
            continue
        for other in draft.unused.values():
            if other.lists_every_class and not other.listing and other.classes == target.classes:
                raise InputError(
                    f"Each row of '{column.name}' is in the order of its own '{other.name}', which differs from row to "
                    "row. Export the two as one column, such as dict(zip(labels, scores))."
                )
        put_classes(draft, target, top_class(scores), scores.width)
        yield Output(column.name, scored("scores", column.name, scores.get_columns()), [column], [top_class(scores)])


def _is_numbered(column: Profile, scores: pl.DataFrame, target: Target) -> bool:
    fits = scores.width == len(target.classes) or keys_of(target.classes) <= set(map(str, range(scores.width)))
    says = names.mentions(column.name, names.SCORE) or (
        names.mentions(column.name, names.PREDICTION) and not column.holds_sets
    )
    is_plain = column.names_classes or says or sums_to(scores.get_columns(), 1)
    return fits and is_plain and all(map(POSITION.fullmatch, scores.columns))


def _numbers(draft: Draft) -> list[Profile]:
    return [column for column in draft.unused.values() if column.is_numeric and not column.is_indicator]


def class_columns(draft: Draft, target: Target) -> Iterator[Output]:
    """A column for each class, such as p_cat, `P (pet=cat)` or `Scored Probabilities for Class "cat"`."""
    for pattern, columns in patterns(target.classes, _numbers(draft)).items():
        scores = [own.numbers for own in columns.values()]
        are_shares, keys = sums_to(scores, 1) or sums_to(scores, 100), scored("scores", pattern, scores)
        # Digits turn up in many names, so such columns must also add up or say what they are.
        says = names.mentions(pattern, *([names.LOGIT] if target.positive else [names.SCORE, names.PREDICTION]))
        is_plain = are_shares or says or not all(map(is_number, target.classes))
        if is_plain and all(own.name in draft.unused for own in columns.values()):
            if target.positive and are_shares:
                keys = {"score": quoted(columns[target.positive].name)} | {k: keys[k] for k in keys if k != "scores"}
            decisions = top_class(pl.DataFrame(dict(zip(columns, scores, strict=True))))
            yield Output(model_name(pattern), keys, list(columns.values()), [decisions])


def numbered_columns(draft: Draft, target: Target) -> Iterator[Output]:
    """Such as prob_0 and prob_1, beside labels that are words."""
    if target.multilabel:
        return
    positions = list(map(str, range(len(target.classes))))
    for pattern, columns in patterns(positions, _numbers(draft)).items():
        scores = pl.DataFrame({at: columns[at].numbers for at in positions})
        if sums_to(scores.get_columns(), 1):
            order = put_classes(draft, target, top_class(scores), scores.width)
            mapped = ", ".join(
                f"{quoted(name)}: {quoted(columns[at].name)}" for at, name in zip(positions, order, strict=True)
            )
            yield Output(model_name(pattern), {"scores": f"{{{mapped}}}"}, list(columns.values()), [top_class(scores)])


def score_like(draft: Draft) -> list[Profile]:
    """Columns that could be one score, by their names or their values, and are no copies of a used one."""
    unfit = (names.ID, names.WEIGHT, names.CORRECT, "threshold|cutoff|loss")
    numbers = [own for own in _numbers(draft) if not names.mentions(own.name, *unfit) and own.numbers.n_unique() > 1]
    numbers = [own for own in numbers if not any(own.numbers.equals(other.numbers) for other in draft.used)]
    return [own for own in numbers if own.is_probability or names.mentions(own.name, names.SCORE, names.PREDICTION)]


def single_scores(draft: Draft, target: Target, has_others: bool) -> Iterator[Output]:
    """Beside a model's probabilities, a number such as credit_score is more likely a feature than a model."""
    if not target.positive or target.labels is None:
        return
    found = {own: separation(own.numbers, target.labels == target.positive) for own in score_like(draft)}
    # A probability that is never under a half, and tells nothing, is the confidence of a prediction.
    able = [
        own
        for own in found
        if not (
            own.is_probability
            and (own.numbers >= 0.5).all()
            and (has_others or not found[own].is_clear)
            and own.rows > 20
        )
    ]
    named = [own for own in able if names.mentions(own.name, names.SCORE, names.PREDICTION)]
    sure = [own for own in named if score_type(own.name, [own.numbers]) != "rank"]
    telling = [own for own in able if found[own].is_clear]
    likeliest = sure or [own for own in telling if own in named] or telling or named or able
    for column in sure if has_others else likeliest:
        keys = scored("score", column.name, [column.numbers])
        for negative in (name for name in target.classes if binary_key(name) != binary_key(target.positive)):
            is_named_for_it = re.search(rf"(^p|[\W_]){re.escape(negative)}\W*$", column.name, re.IGNORECASE)
            # Where the positive class is the usual one and the name says nothing, the model may simply be wrong.
            if found[column].auc < 0.5 and (is_named_for_it or (found[column].is_clear and "positive" in draft.keys)):
                keys["score_for"] = quoted(negative)
        half = {"percent": 50, "logit": 0}.get(keys.get("score_type", ""), 0.5)
        yield Output(column.name, keys, [column], [column.numbers >= half])
