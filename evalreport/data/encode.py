"""Turns cleaned fields into the columns of a partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalreport import predictions as columns
from evalreport.config.decisions import Costs
from evalreport.data.categories import look_up
from evalreport.data.fields import key
from evalreport.data.labels import Classes
from evalreport.data.values import set_members
from evalreport.errors import InputError
from evalreport.predictions import NO_CLASS, Model


def _bounded(logits: pl.Series) -> pl.Series:
    """A masked class has the lowest float as its logit, and a difference from that would overflow."""
    return logits.clip(-1e300, 1e300)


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
    costs: Costs | None

    def __call__(self, frame: pl.DataFrame) -> list[pl.Series]:
        encode = {"binary": self._binary, "multiclass": self._multiclass, "multilabel": self._multilabel}
        encoded = dict(encode[self.classes.kind](frame))
        if self.costs and self.costs.columns:
            for mistake, cost in self.costs.numbers.items():
                encoded[columns.cost_column(mistake)] = pl.repeat(cost, frame.height, dtype=pl.Float64, eager=True)
        as_read = (columns.WEIGHT, columns.CLUSTER, *map(columns.cost_column, self.costs.columns if self.costs else ()))
        encoded |= {name: frame[name] for name in as_read if name in frame.columns}
        encoded |= {name: frame[name] for name in frame.columns if name.startswith(columns.ORIGIN)}
        return [column.alias(name) for name, column in encoded.items()]

    def _positions(self, labels: pl.Series) -> pl.Series:
        positions = {NO_CLASS: len(self.classes.names)} | self.classes.positions()
        dtype = pl.UInt8 if len(positions) <= 256 else pl.UInt16
        return look_up(labels, lambda label: positions[self.classes.spelling(label)], dtype)

    @cached_property
    def score_fields(self) -> dict[str, int]:
        """By `spelling`, each class's place among a model's scores."""
        return {self.classes.spelling(name): position for position, name in enumerate(self.scored_classes)}

    def _scores(self, frame: pl.DataFrame, model: int) -> list[pl.Series]:
        for name in self.classes.names:
            if self.classes.spelling(name) not in self.score_fields:
                raise InputError(f"The class '{name}' has no score column. List every class under classes.")
        return [
            frame[key("score", model, self.score_fields[self.classes.spelling(name)])] for name in self.classes.names
        ]

    def _binary(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        truth = self._positions(frame["label"]) == 1
        yield columns.truth_column(0), truth
        for index, model in enumerate(self.models):
            if model.has_prediction:
                predicted = self._positions(frame[key("prediction", index)])
                flag = (~truth).zip_with(predicted == 2, predicted == 1)  # what names no class is wrong either way
                yield columns.flag_column(index, 0), flag
            if key("confidence", index) in frame.columns:
                confidence = frame[key("confidence", index)]
                yield columns.score_column(index, 0), confidence.zip_with(flag, (model.certainty or 1) - confidence)
            elif key("score", index) in frame.columns:
                score = frame[key("score", index)]
                if model.scoring == "flipped":
                    score = model.certainty - score if model.certainty else -score
                yield columns.score_column(index, 0), -score if model.lower_is_positive else score
            elif model.has_scores:
                negative, positive = self._scores(frame, index)
                score = _bounded(positive) - _bounded(negative) if model.scoring == "difference" else positive
                yield columns.score_column(index, 0), score

    def _multiclass(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        label = self._positions(frame["label"])
        yield columns.LABEL, label
        for index, model in enumerate(self.models):
            if model.has_scores:
                scores = self._scores(frame, index)
                if not model.has_prediction:
                    yield columns.predicted_column(index), _top_class(scores).cast(label.dtype)
                if model.score_type == "logit":
                    scores = pl.DataFrame(
                        _log_odds(pl.DataFrame(list(map(_bounded, scores))).to_numpy()), orient="row"
                    ).get_columns()
                yield from ((columns.score_column(index, target), score) for target, score in enumerate(scores))
            if model.has_prediction:
                yield columns.predicted_column(index), self._positions(frame[key("prediction", index)])
            if model.has_confidence:
                confidence = pl.col(key("confidence", index))
                confidence = columns.share_of(confidence) if model.scoring == "percent" else confidence
                yield columns.confidence_column(index), frame.select(confidence).to_series()

    def _multilabel(self, frame: pl.DataFrame) -> Iterator[tuple[str, pl.Series]]:
        *truths, _ = self._members(frame, "label")
        yield from ((columns.truth_column(target), truth) for target, truth in enumerate(truths))
        for index, model in enumerate(self.models):
            if model.has_prediction:
                *flags, stray = self._members(frame, key("prediction", index))
                if model.has_strays:
                    yield columns.stray_column(index), stray
                yield from ((columns.flag_column(index, target), flag) for target, flag in enumerate(flags))
            if model.has_scores:
                scores = self._scores(frame, index)
                yield from ((columns.score_column(index, target), score) for target, score in enumerate(scores))

    def _members(self, frame: pl.DataFrame, field: str) -> list[pl.Series]:
        """For each class, and last for `NO_CLASS`, whether each row holds it."""
        if field not in frame.columns:
            indicators = [frame[key(field, target)] == 1 for target in range(len(self.classes.names))]
            return [*indicators, pl.repeat(False, frame.height, eager=True)]
        members = set_members(frame[field])
        held = np.zeros((len(self.classes.names) + 1, frame.height), bool)
        held[self._positions(members["name"]).to_numpy(), members["row"].to_numpy()] = True
        return [pl.Series(column) for column in held]


def _top_class(scores: Sequence[pl.Series]) -> pl.Series:
    best, top = scores[0].to_numpy().copy(), np.zeros(len(scores[0]), np.uint16)
    for position, column in enumerate(scores[1:], 1):
        score = column.to_numpy()
        np.maximum(top, (score > best) * np.uint16(position), out=top)  # strictly, so the first class wins a tie
        np.maximum(best, score, out=best)
    return pl.Series(top)
