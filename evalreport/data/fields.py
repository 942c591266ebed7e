"""Which columns a run needs, what each is for, and where a header has them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import polars as pl

from evalreport.config import Config
from evalreport.config.sources import SegmentColumn
from evalreport.data.read.dialect import NO_HEADER
from evalreport.data.read.table import Expected
from evalreport.errors import InputError, did_you_mean
from evalreport.predictions import CLUSTER, cost_column
from evalreport.spelling import binary_key, header_key, is_number, label_text, trim

PLACEHOLDER = "{class}"
NO_SCORES = "Add one, correct the label, or leave such rows out with ignore_labels."
NO_LABELS = " If the labels are yet to come, add the column empty, and set on_missing: {label: pending}."
Kind = Literal[
    "label", "set", "indicator", "hot", "score", "scores", "probability", "weight", "cost", "id", "cluster",
    "group", "discover",
]  # fmt: skip


@dataclass(frozen=True)
class Field:
    key: str  # its name in a cleaned frame
    column: str  # as the config writes it; a pattern if `class_name` is set
    kind: Kind
    model: int | None = None
    class_name: str | None = None
    cut: SegmentColumn | None = None
    in_percent: bool = False
    names: tuple[str, ...] = ()  # of the classes, as a column with a score for each spells them

    @property
    def stem(self) -> str:
        """Its key without a class's position."""
        return self.key.rpartition(":")[0] if self.class_name else self.key

    @property
    def cleaned(self) -> pl.Expr:
        """Its columns in a cleaned frame, where a list has become several, and one-hot columns one."""
        return pl.col(f"^{self.stem}(:[0-9]+)?$")

    @property
    def holds_classes(self) -> bool:
        return self.kind in ("label", "set", "indicator", "hot")

    @property
    def is_label(self) -> bool:
        return self.holds_classes and self.model is None

    @property
    def name(self) -> str:
        return self.column.replace(PLACEHOLDER, self.class_name or PLACEHOLDER)

    @property
    def numeric(self) -> bool:
        cuts_numbers = self.cut is not None and bool(self.cut.bins or self.cut.quantiles)
        return self.kind in ("score", "probability", "weight", "cost") or cuts_numbers

    @property
    def expected(self) -> Expected:
        repeats = self.kind in ("label", "indicator", "group") and not (self.cut and self.cut.every)
        return "categories" if repeats and not self.numeric else "anything"

    @property
    def role(self) -> str:
        """Its key under `on_missing`."""
        if self.model is not None:
            return "score"
        return self.kind if self.kind in ("weight", "cost", "id", "cluster") else "label"

    @property
    def splits(self) -> bool:
        """Such a column may be empty: its empty cells are a group."""
        return self.kind in ("group", "discover")


class Place(NamedTuple):
    positions: list[int]  # in the header; several where a column repeats
    path: str = ""  # of a field within the column's records


def key(role: str, *positions: int) -> str:
    return ":".join([role, *map(str, positions)])


def segment_columns(config: Config) -> list[SegmentColumn]:
    """With those of the bands."""
    return list(dict.fromkeys([*(part for segment in config.segments for part in segment), *config.band_columns]))


def _class_fields(role: str, model: int | None, column: str, multilabel: bool, classes: Sequence[str]) -> list[Field]:
    owner = [] if model is None else [model]
    if PLACEHOLDER not in column:
        return [Field(key(role, *owner), column, "set" if multilabel else "label", model)]
    return [Field(key(role, *owner, index), column, "indicator", model, name) for index, name in enumerate(classes)]


def plan_fields(config: Config, models: Sequence[str], classes: Sequence[str], multilabel: bool) -> list[Field]:
    """`classes` fill the patterns, and may be empty where there are none."""
    fields = _class_fields("label", None, config.label, multilabel, classes)
    if config.weight:
        fields.append(Field("weight", config.weight, "weight"))
    if config.id:
        fields.append(Field("id", config.id, "id"))
    if config.cluster:
        fields.append(Field(CLUSTER, config.cluster, "cluster"))
    if config.costs:
        fields += [Field(cost_column(mistake), column, "cost") for mistake, column in config.costs.columns.items()]
    fields += [Field(key("group", i), cut.column, "group", cut=cut) for i, cut in enumerate(segment_columns(config))]
    fields += [Field(key("discover", i), name, "discover") for i, name in enumerate(dict.fromkeys(config.discover))]
    for model, name in enumerate(models):
        keys = config.model(name)
        kind: Kind = "probability" if keys.score_type in ("probability", "percent") else "score"
        scored = partial(Field, model=model, in_percent=keys.score_type == "percent")
        if keys.prediction:
            fields += _class_fields("prediction", model, keys.prediction, multilabel, classes)
        if keys.confidence:
            fields.append(scored(key("confidence", model), keys.confidence, "probability"))
        if keys.score:
            fields.append(scored(key("score", model), keys.score, kind))
        if isinstance(keys.scores, str) and PLACEHOLDER not in keys.scores:
            fields.append(scored(key("score", model), keys.scores, "scores"))
        elif keys.scores:
            for index, class_name in enumerate(classes):
                column = keys.scores if isinstance(keys.scores, str) else _mapped(keys.scores, class_name, name)
                fields.append(scored(key("score", model, index), column, kind, class_name=class_name))
    return fields


def _mapped(scores: dict[str, str], class_name: str, model: str) -> str:
    for spelling in (str, binary_key):
        for name, column in scores.items():
            if spelling(label_text(name)) == spelling(class_name):
                return column
    raise InputError(f"The class '{class_name}' has no score column in the model '{model}'. {NO_SCORES}")


def pattern_classes(pattern: str, header: Sequence[str]) -> dict[int, str]:
    """The class that each column fitting the pattern stands for, by position."""
    before, _, after = pattern.partition(PLACEHOLDER)
    shape = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    matches = {position: shape.fullmatch(trim(name)) for position, name in enumerate(header)}
    return {position: label_text(match[1]) for position, match in matches.items() if match}


def find_columns(fields: Sequence[Field], header: Sequence[str], where: str) -> dict[str, Place]:
    """Exact names win over other spellings, and a real column over a field of a nested one."""
    exact, loose = _positions(enumerate(map(trim, header))), _positions(enumerate(map(header_key, header)))
    by_class = {
        pattern: _positions((at, binary_key(name)) for at, name in pattern_classes(pattern, header).items())
        for pattern in {field.column for field in fields if PLACEHOLDER in field.column}
    }

    def named(name: str) -> list[int] | None:
        return exact.get(trim(name)) or loose.get(header_key(name))

    def place(field: Field) -> Place | None:
        if own := named(field.name) or by_class.get(field.column, {}).get(binary_key(field.class_name or "")):
            return Place(own)
        dots = [at for at, character in enumerate(field.name[:-1]) if character == "." and at]
        return next(
            (Place(own, field.name[at + 1 :]) for at in reversed(dots) if (own := named(field.name[:at]))), None
        )

    found = {field.key: own for field in fields if (own := place(field))}
    if missing := [field for field in fields if field.key not in found]:
        raise no_such_columns(missing, header, where)
    return found


def no_such_columns(fields: Sequence[Field], header: Sequence[str], where: str) -> InputError:
    problems = [
        f"{where} has no column '{field.name}'"
        + (
            f" for the class '{field.class_name}'. {NO_SCORES}"
            if field.class_name
            else f".{did_you_mean(field.name, header) or (NO_LABELS if field.is_label else '')}"
        )
        for field in fields
    ]
    names = ", ".join(f"{name:.40}" for name in header[:30] if name) + (", ..." if len(header) > 30 else "")
    hint = f"\n{NO_HEADER}" if any(map(is_number, header)) else ""
    return InputError("\n".join(list(dict.fromkeys(problems))[:10]) + f"\nIts columns are: {names}{hint}")


def _positions(names: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for position, name in names:
        positions.setdefault(name, []).append(position)
    return positions
