"""Settles what each model gives, and turns cleaned fields into the columns of a partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport import predictions as columns
from evalreport.config import Config
from evalreport.config.decisions import Costs
from evalreport.data.categories import look_up
from evalreport.data.classes import Classes
from evalreport.data.fields import key
from evalreport.data.survey import SUM_TOLERANCE, Survey
from evalreport.data.values import set_members
from evalreport.errors import InputError, Notice
from evalreport.predictions import Model, ScoreType

ROUNDING = 0.025  # of a sum of probabilities written with two digits


def settle_model(
    config: Config, position: int, name: str, classes: Classes, found: Survey
) -> tuple[Model, list[Notice]]:
    keys, prefix = config.model(name), key("score", position)
    if classes.kind != "binary" and (keys.score or keys.score_for or config.positive):
        raise InputError(
            f"score, score_for and positive belong to a binary task, and this one is {classes.kind}. "
            "Remove them, and give a column per class under scores."
        )
    if keys.confidence and classes.kind == "multilabel":
        raise InputError(f"The model '{name}' gives confidence, which a multilabel task has no use for. Use scores.")
    if keys.class_thresholds and classes.kind != "multilabel":
        raise InputError(f"class_thresholds belongs to a multilabel task, and this one is {classes.kind}. Remove it.")
    for class_name in keys.class_thresholds or ():
        classes.position(class_name, "class_thresholds")
    ranges = [ends for field, ends in found.ranges.items() if f"{field}:".startswith(f"{prefix}:")]
    within_unit = all(0 <= low <= high <= 1 for low, high in ranges)
    score_type: ScoreType | None = (keys.score_type or ("probability" if within_unit else "rank")) if ranges else None
    if score_type == "probability" and not within_unit:
        raise InputError(
            f"The scores of the model '{name}' leave 0 to 1, so they are no probabilities. Check score_type."
        )
    if keys.confidence and classes.kind == "binary":
        score_type = "probability"
    notices = []
    gap = found.sum_gaps.get(prefix, 0)
    if score_type == "probability" and classes.kind != "multilabel" and gap > SUM_TOLERANCE:
        message = f"The probabilities of {name} miss a sum of 1 by up to {gap:.2g}, and were used as given."
        if gap > ROUNDING:
            message += " If a scored class never occurs as a label, list all of them under classes."
        notices.append(Notice("probabilities_not_normalised", message, model=name))
    if (
        keys.threshold
        and (keys.prediction or classes.kind == "multiclass")
        and (not config.threshold or len(config.models) < 2)
    ):
        decides = "its predictions decide" if keys.prediction else "the top score decides a multiclass task"
        notices.append(Notice("threshold_unused", f"The threshold of {name} is not used: {decides}.", model=name))
    has_confidence = bool(keys.confidence) and classes.kind == "multiclass"
    return Model(name, score_type, keys.prediction is not None, has_confidence), notices


def _log_odds(logits: np.ndarray) -> np.ndarray:
    """Each class against the rest. Raw logits may be shifted row by row, so they cannot be ranked down a column."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    odds, on_top = np.exp(shifted), shifted == 0
    alone = on_top & (on_top.sum(axis=1, keepdims=True) == 1)
    others = np.where(alone, -np.inf, shifted)  # summed apart, or a dominant class would lose its digits
    second = others.max(axis=1, keepdims=True)
    rest_of_top = second + np.log(np.exp(others - second).sum(axis=1, keepdims=True))
    rest = np.log(np.where(alone, 1, odds.sum(axis=1, keepdims=True) - odds))
    return np.asarray(shifted - np.where(alone, rest_of_top, rest))


@dataclass(frozen=True)
class Encoder:
    classes: Classes
    models: Sequence[Model]
    scored_classes: Sequence[str]  # the order of the score fields
    flipped: Sequence[bool]  # by model: its one score is for the negative class
    costs: Costs | None

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        encode = {"binary": self._binary, "multiclass": self._multiclass, "multilabel": self._multilabel}
        encoded = dict(encode[self.classes.kind](frame))
        if self.costs and self.costs.columns:
            for mistake, cost in self.costs.numbers.items():
                encoded[columns.cost_column(mistake)] = pl.repeat(cost, frame.height, dtype=pl.Float64, eager=True)
        as_read = (columns.WEIGHT, columns.CLUSTER, *map(columns.cost_column, self.costs.columns if self.costs else ()))
        encoded |= {name: frame[name] for name in as_read if name in frame.columns}
        return [column.alias(name) for name, column in encoded.items()]

    def _positions(self, labels: pl.Series) -> pl.Series:
        positions = self.classes.positions()
        dtype = pl.UInt8 if len(positions) <= 256 else pl.UInt16
        return look_up(labels, lambda label: positions[self.classes.spelling(label)], dtype)

    def _scores(self, frame: pl.DataFrame, model: int) -> list[pl.Series]:
        field = {self.classes.spelling(name): position for position, name in enumerate(self.scored_classes)}
        for name in self.classes.names:
            if self.classes.spelling(name) not in field:
                raise InputError(f"The class '{name}' has no score column. List every class under classes.")
        return [frame[key("score", model, field[self.classes.spelling(name)])] for name in self.classes.names]

    def _binary(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        yield columns.truth_column(0), self._positions(frame["label"]) == 1
        for index, model in enumerate(self.models):
            if model.has_prediction:
                flag = self._positions(frame[key("prediction", index)]) == 1
                yield columns.flag_column(index, 0), flag
            if key("confidence", index) in frame.columns:
                confidence = frame[key("confidence", index)]
                yield columns.score_column(index, 0), confidence.zip_with(flag, 1 - confidence)
            elif key("score", index) in frame.columns:
                score = frame[key("score", index)]
                if self.flipped[index]:
                    score = 1 - score if model.score_type == "probability" else -score
                yield columns.score_column(index, 0), score
            elif model.has_scores:
                negative, positive = self._scores(frame, index)
                yield columns.score_column(index, 0), positive - negative if model.score_type == "logit" else positive

    def _multiclass(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        label = self._positions(frame["label"])
        yield columns.LABEL, label
        for index, model in enumerate(self.models):
            if model.has_scores:
                scores = self._scores(frame, index)
                if not model.has_prediction:
                    yield columns.predicted_column(index), _top_class(scores).cast(label.dtype)
                if model.score_type == "logit":
                    scores = pl.DataFrame(_log_odds(pl.DataFrame(scores).to_numpy()), orient="row").get_columns()
                yield from ((columns.score_column(index, target), score) for target, score in enumerate(scores))
            if model.has_prediction:
                yield columns.predicted_column(index), self._positions(frame[key("prediction", index)])
            if model.has_confidence:
                yield columns.confidence_column(index), frame[key("confidence", index)]

    def _multilabel(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        yield from ((columns.truth_column(target), truth) for target, truth in enumerate(self._members(frame, "label")))
        for index, model in enumerate(self.models):
            if model.has_prediction:
                flags = self._members(frame, key("prediction", index))
                yield from ((columns.flag_column(index, target), flag) for target, flag in enumerate(flags))
            if model.has_scores:
                scores = self._scores(frame, index)
                yield from ((columns.score_column(index, target), score) for target, score in enumerate(scores))

    def _members(self, frame: pl.DataFrame, field: str) -> list[pl.Series]:
        if field not in frame.columns:
            return [frame[key(field, target)] for target in range(len(self.classes.names))]
        members = set_members(frame[field])
        held = np.zeros((len(self.classes.names), frame.height), bool)
        held[self._positions(members["name"]).to_numpy(), members["row"].to_numpy()] = True
        return [pl.Series(column) for column in held]


def _top_class(scores: Sequence[pl.Series]) -> pl.Series:
    best, top = scores[0].to_numpy().copy(), np.zeros(len(scores[0]), np.uint16)
    for position, column in enumerate(scores[1:], 1):
        score = column.to_numpy()
        np.maximum(top, (score > best) * np.uint16(position), out=top)  # strictly, so the first class wins a tie
        np.maximum(best, score, out=best)
    return pl.Series(top)
