"""Each row as one model sees it: what it decided, how likely it found the truth, and what that adds to a mean."""

import operator
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import polars as pl

from evalreport import predictions
from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.plan import Plan, Subject, can_measure, formulas
from evalreport.compute.totals import added
from evalreport.metrics import Metric
from evalreport.metrics.formulas import OfRows
from evalreport.metrics.losses import CALIBRATION_BINS

SMALLEST_PROBABILITY = sys.float_info.epsilon
LABEL, TRUTH, TRUE_SCORE = pl.col(predictions.LABEL), pl.col("truth"), pl.col("true_score")


def score(model: int, class_: int) -> pl.Expr:
    return pl.col(predictions.score_column(model, class_))


def predicted(model: int) -> pl.Expr:
    return pl.col(predictions.predicted_column(model))


def bin_of(values: pl.Expr, edges: pl.Series) -> pl.Expr:
    """How many of the edges a value reaches."""
    return pl.lit(edges).search_sorted(values, side="right")


@dataclass(frozen=True)
class Decisions:
    layout: Layout
    plan: Plan
    thresholds: Mapping[ScoreColumn, float | None]  # of the models that use one. With None, nothing is flagged

    def flagged(self, model: int, class_: int) -> pl.Expr:
        if self.layout.task.kind == "multiclass":
            return predicted(model) == class_
        if self.layout.task.models[model].has_prediction:
            return pl.col(predictions.flag_column(model, class_))
        threshold = self.thresholds[ScoreColumn(model, class_)]
        return score(model, class_) >= (float("inf") if threshold is None else threshold)

    def correct(self, model: int) -> pl.Expr:
        if self.layout.task.kind == "multiclass":
            return predicted(model) == LABEL
        right = [self.layout.truth(one) == self.flagged(model, one) for one in self.layout.classes]
        if self.layout.task.kind == "multilabel" and self.layout.task.models[model].has_strays:
            right.append(~pl.col(predictions.stray_column(model)))
        return pl.all_horizontal(right)

    def probability(self, model: int, of_score: pl.Expr) -> pl.Expr:
        facts = self.layout.task.models[model]
        if facts.impossibility:  # 1 − 0.9 falls just short of 0.1, and so into another bin, unless it is rounded
            of_score = (of_score - facts.impossibility).round(13 if facts.score_type == "percent" else 15)
        if facts.score_type == "percent":
            return predictions.share_of(of_score)
        return 1 / (1 + (-of_score).exp()) if facts.gives_logits else of_score

    def confidence(self, model: int) -> pl.Expr:
        """Multiclass: the probability of the predicted class."""
        if self.layout.task.models[model].has_confidence:
            return pl.col(predictions.confidence_column(model))
        return self.probability(model, self.score_of(model, predicted(model))).fill_null(0.0)  # that of no class

    def is_clipped(self, model: int) -> pl.Expr:
        """The model gives what happened a probability of next to 0."""
        truth = self.layout.truth
        given = {one: self.probability(model, score(model, one)) for one in self.layout.classes}
        too_low = [truth(one) & (probability < SMALLEST_PROBABILITY) for one, probability in given.items()]
        if self.layout.task.kind == "multiclass":
            return pl.any_horizontal(too_low)
        too_high = [~truth(one) & (probability > 1 - SMALLEST_PROBABILITY) for one, probability in given.items()]
        return pl.any_horizontal(*too_low, *too_high)

    def means(self, subject: Subject, class_: int | None) -> list[str]:
        """The row means that all of a subject's models have. The whole row's include the averages of the classes'."""
        metrics = [*self.plan.whole_task, *self.plan.averaged] if class_ is None else self.plan.per_class
        ours, theirs = self._terms(subject.models[0], metrics), self._terms(subject.models[-1], metrics)
        return [name for name in ours if name in theirs]

    def columns(self, frame: pl.DataFrame, model: int, class_: int | None) -> pl.LazyFrame:
        """Those that a formula over rows may read. Without a class they are about the whole row."""
        settings = [column for column in self.plan.setting_columns if column.meta.output_name() not in frame]
        rows = frame.lazy().with_columns(settings)
        return self._of_whole_row(rows, model) if class_ is None else self._of_class(rows, model, class_)

    def table(self, frame: pl.DataFrame, model: int, class_: int | None) -> pl.DataFrame:
        """`frame` with `truth`, `flagged`, each row mean's term, any `stake`, and any `probability` with its `bin`.

        Without a class it is about the whole row: the truth is that the model is correct, and it always says so.
        """
        rows = self.columns(frame, model, class_)
        terms = self._terms(model, self.plan.whole_task if class_ is None else self.plan.per_class)
        more = [TRUTH, pl.col("flagged"), *(term.cast(pl.Float64).alias(name) for name, term in terms.items())]
        more += [] if class_ is None else self.layout.stakes(class_)
        if "probability" in rows.collect_schema():
            count = int(self.plan.settings[CALIBRATION_BINS.key])
            edges = pl.Series([edge / count for edge in range(1, count)], dtype=pl.Float64)
            more += [pl.col("probability"), bin_of(pl.col("probability"), edges).alias("bin")]
        table = frame.hstack(rows.select(more).collect(engine="in-memory"))
        if class_ is None and (averaged := list(self._terms(model, self.plan.averaged))):
            of_classes = (self.table(frame, model, one)[averaged] for one in self.layout.classes)
            return table.hstack(reduce(operator.add, of_classes) / len(self.layout.classes))
        return table

    def _terms(self, model: int, metrics: Sequence[Metric]) -> dict[str, pl.Expr]:
        measurable = [metric for metric in metrics if can_measure(self.layout.task.models[model], metric, False)]
        return {name: formula.term for name, formula in formulas(measurable, OfRows).items()}

    def _of_class(self, rows: pl.LazyFrame, model: int, class_: int) -> pl.LazyFrame:
        rows = rows.with_columns(
            *self.layout.stakes(class_), truth=self.layout.truth(class_), flagged=self.flagged(model, class_)
        )
        facts, own = self.layout.task.models[model], score(model, class_)
        if not facts.has_probabilities:
            return rows
        against = facts.certainty + 2 * facts.impossibility - own if facts.certainty else -own
        probability, true_score = self.probability(model, own), pl.when(TRUTH).then(own).otherwise(against)
        rows = rows.with_columns(probability=probability, true_score=true_score, log_odds=self._log_odds(model, own))
        squared_error = (pl.col("probability") - TRUTH) ** 2
        return rows.with_columns(log_probability=self._log_probability(model), squared_error=squared_error)

    def _of_whole_row(self, rows: pl.LazyFrame, model: int) -> pl.LazyFrame:
        classes, facts = self.layout.classes, self.layout.task.models[model]
        rows = rows.with_columns(correct=self.correct(model)).with_columns(truth="correct", flagged=True)
        if self.layout.task.kind == "multilabel":
            wrong = (self.layout.truth(one) != self.flagged(model, one) for one in classes)
            return rows.with_columns(wrong_share=pl.mean_horizontal(wrong))
        rows = rows.with_columns(predicted=predicted(model))
        if facts.states_confidence:
            rows = rows.with_columns(probability=self.confidence(model))
        if not facts.has_scores:
            return rows
        ahead, errors = [], []
        for class_ in classes:
            own = score(model, class_)
            # A tie goes to the earlier class, as it does for the prediction.
            ahead.append((own > TRUE_SCORE) | ((own == TRUE_SCORE) & (class_ < LABEL)))
            errors.append((self.probability(model, own) - self.layout.truth(class_)) ** 2)
        rows = rows.with_columns(true_score=self.score_of(model, LABEL), squared_error=added(errors))
        return rows.with_columns(rank=pl.sum_horizontal(ahead) + 1, log_probability=self._log_probability(model))

    def score_of(self, model: int, chosen: pl.Expr) -> pl.Expr:
        return pl.coalesce(pl.when(chosen == one).then(score(model, one)) for one in self.layout.classes)

    def _log_odds(self, model: int, of_score: pl.Expr) -> pl.Expr:
        if self.layout.task.models[model].gives_logits:
            return of_score
        clipped = self.probability(model, of_score).clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return (clipped / (1 - clipped)).log()

    def _log_probability(self, model: int) -> pl.Expr:
        if self.layout.task.models[model].gives_logits:  # in a form that neither overflows nor needs clipping
            return TRUE_SCORE.clip(upper_bound=0) - (-TRUE_SCORE.abs()).exp().log1p()
        return self.probability(model, TRUE_SCORE).clip(SMALLEST_PROBABILITY).log()
