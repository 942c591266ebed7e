"""Each row as a model's decisions and probabilities see it, in Polars expressions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport import predictions
from evalreport.compute.layout import Layout, Scope
from evalreport.metrics import PER_CLASS, WHOLE_TASK, Metric, is_averaged
from evalreport.metrics.record import OfBins, Outcome, RowMean
from evalreport.predictions import LABEL, Model

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)


def can_measure(model: Model, metric: Metric, scope: Scope) -> bool:
    if metric.needs == "probabilities":
        return model.has_probabilities or (
            model.has_confidence and scope == "task" and isinstance(metric.formula, OfBins)
        )
    return model.has_scores or metric.needs != "scores"


@dataclass(frozen=True)
class Outcomes:
    layout: Layout
    thresholds: Mapping[tuple[int, int], float | None]  # by model and target; without one, nothing is flagged
    top_k: int

    def prepared(self, frame: pl.DataFrame, models: Sequence[int]) -> pl.LazyFrame:
        """With the scores of each row's true and predicted class looked up once."""
        picked, rows = [], np.arange(frame.height)
        for model in models:
            if self.layout.task.kind == "multiclass" and self.layout.task.models[model].has_scores:
                scores = pl.concat([frame[predictions.score_column(model, one)] for one in range(self.layout.targets)])
                for name, column in {"true": LABEL, "top": predictions.predicted_column(model)}.items():
                    positions = frame[column].to_numpy().astype(np.int64) * frame.height + rows
                    picked.append(scores.gather(positions).alias(f"{name}_score_{model}"))
        return frame.with_columns(picked).lazy()

    def flag(self, model: int, target: int) -> pl.Expr:
        if self.layout.task.kind == "multiclass":
            return pl.col(predictions.predicted_column(model)) == target
        if self.layout.task.models[model].has_prediction:
            return pl.col(predictions.flag_column(model, target))
        threshold = self.thresholds[model, target]
        return pl.col(predictions.score_column(model, target)) >= (np.inf if threshold is None else threshold)

    def probability(self, model: int, score: pl.Expr) -> pl.Expr:
        return 1 / (1 + (-score).exp()) if self.layout.task.models[model].score_type == "logit" else score

    def _surprise(self, model: int, true_score: pl.Expr) -> pl.Expr:
        if self.layout.task.models[model].score_type == "logit":
            return (-true_score).clip(0) + (-true_score.abs()).exp().log1p()
        return -true_score.clip(SMALLEST_PROBABILITY).log()

    def of_class(self, model: int, target: int) -> Outcome:
        truth, flag = self.layout.truth(target), self.flag(model, target)
        score = pl.col(predictions.score_column(model, target))
        against = -score if self.layout.task.models[model].score_type == "logit" else 1 - score
        true_score = pl.when(truth).then(score).otherwise(against)
        surprise = self._surprise(model, true_score)
        return Outcome(
            [truth], [flag], [score], [self.probability(model, score)], truth == flag, true_score, surprise, 1
        )

    def of_task(self, model: int) -> Outcome:
        targets = range(self.layout.targets)
        truths, flags = [self.layout.truth(one) for one in targets], [self.flag(model, one) for one in targets]
        scores = [pl.col(predictions.score_column(model, one)) for one in targets]
        if self.layout.task.kind == "multiclass":
            correct = pl.col(LABEL) == pl.col(predictions.predicted_column(model))
        else:
            correct = pl.all_horizontal(truth == flag for truth, flag in zip(truths, flags, strict=True))
        true_score = pl.col(f"true_score_{model}")
        probabilities = [self.probability(model, score) for score in scores]
        return Outcome(
            truths, flags, scores, probabilities, correct, true_score, self._surprise(model, true_score), self.top_k
        )

    def confidence(self, model: int) -> pl.Expr:
        """Multiclass: the probability of the predicted class."""
        if self.layout.task.models[model].has_confidence:
            return pl.col(predictions.confidence_column(model))
        return self.probability(model, pl.col(f"top_score_{model}"))

    def class_terms(self, model: int, target: int) -> dict[str, pl.Expr]:
        return {
            metric.name: formula.term(self.of_class(model, target)) for metric, formula in self._means(model, "class")
        }

    def task_terms(self, model: int) -> dict[tuple[str, Scope], pl.Expr]:
        """Row means that span the classes: whole-task metrics, and macro averages of those of single classes."""
        terms: dict[tuple[str, Scope], pl.Expr] = {}
        for metric, formula in self._means(model, "task"):
            terms[metric.name, "task"] = formula.term(self.of_task(model)).cast(pl.Float64)
        for metric, formula in self._means(model, "class"):
            if is_averaged(metric, self.layout.task.kind):
                each = (formula.term(self.of_class(model, target)) for target in range(self.layout.targets))
                terms[metric.name, "macro"] = pl.mean_horizontal(each)
        return terms

    def _means(self, model: int, scope: Scope) -> Iterator[tuple[Metric, RowMean]]:
        for metric in (WHOLE_TASK[self.layout.task.kind] if scope == "task" else PER_CLASS).values():
            if isinstance(metric.formula, RowMean) and can_measure(self.layout.task.models[model], metric, scope):
                yield metric, metric.formula
