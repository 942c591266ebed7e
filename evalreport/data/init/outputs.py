"""What the shapes of scores and of predictions have in common: their keys, their scale and the order of classes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, as_list, quoted
from evalreport.data.init.profiles import Profile
from evalreport.spelling import binary_key, is_number, natural_order

POSITION = re.compile(r"(?:LABEL_)?(\d+)")


@dataclass
class Output:
    """A model, or its scores or its predictions until they are joined."""

    name: str
    keys: dict[str, str]  # with their values as YAML
    columns: list[Profile]
    decisions: list[pl.Series] = field(default_factory=list)  # each row's class, to tell a column such as `correct`


def keys_of(classes: Iterable[str]) -> set[str]:
    return set(map(binary_key, classes))


def model_name(pattern: str) -> str:
    return pattern.replace("{class}", "").strip('_.-=()" ') or "model"


def sums_to(columns: Sequence[pl.Series], total: float) -> bool:
    sums = pl.DataFrame([own.alias(str(at)) for at, own in enumerate(columns)]).sum_horizontal(ignore_nulls=False)
    return bool(((sums / total - 1).abs() < 0.03).all()) and all((own >= 0).all() for own in columns)


def score_type(name: str, columns: Sequence[pl.Series]) -> str:
    if names.mentions(name, names.LOGIT):
        return "logit"
    if all(own.is_between(0, 1).all() for own in columns):
        return "probability"
    in_percent = names.mentions(name, names.PERCENT) or "%" in name or (len(columns) > 1 and sums_to(columns, 100))
    if in_percent and all(own.is_between(0, 100).all() for own in columns):
        return "percent"
    # Several scores of both signs, as a network gives them before its softmax.
    is_raw = len(columns) > 1 and any((own < 0).any() for own in columns) and names.mentions(name, names.PREDICTION)
    return "logit" if is_raw and not names.mentions(name, "raw|decision") else "rank"


def scored(key: str, name: str, columns: Sequence[pl.Series]) -> dict[str, str]:
    """The key that names the scores, and their type unless it goes without saying."""
    kind = score_type(name, columns)
    return {key: quoted(name)} | ({} if kind == "probability" else {"score_type": kind})


def is_confidence(column: Profile, classes: int) -> bool:
    """The probability of the predicted class never falls below an even share."""
    whole = {"probability": 1, "percent": 100}.get(score_type(column.name, [column.numbers]))
    is_named = column.is_numeric and not column.is_indicator and names.mentions(column.name, names.SCORE)
    return is_named and whole is not None and bool((column.numbers >= 0.99 * whole / classes).all())


def put_classes(draft: Draft, target: Target, positions: pl.Series, count: int) -> list[str]:
    """In the order in which a model numbers them. `positions` are those that it predicts."""
    listings = (own.listing for own in [*draft.used, *draft.unused.values()] if own.listing)
    if order := next((own for own in listings if target.classes <= set(own) and len(own) == count), None):
        guess = "in the order that the file gives"
    elif keys_of(target.classes) <= set(map(str, range(count))):
        spelt = {binary_key(name): name for name in target.classes}
        order, guess = [spelt.get(str(at), str(at)) for at in range(count)], "in the order of the scores"
    else:
        order, guess = _likelier_order(target, positions), "a guess at how the model numbers them: check it"
    draft.put("classes", as_list(order), guess)
    return order


def _likelier_order(target: Target, positions: pl.Series) -> list[str]:
    """scikit-learn sorts its classes, and Spark takes the commonest first."""
    order = sorted(target.classes, key=natural_order if all(map(is_number, target.classes)) else str)
    if (labels := target.labels) is None:
        return order
    at = positions.str.extract(r"(\d+)$").cast(pl.UInt32).clip(0, len(order) - 1)
    commonest = sorted(order, key=lambda name: -(labels == name).sum())
    return max(order, commonest, key=lambda own: (pl.Series(own).gather(at) == labels).sum())
