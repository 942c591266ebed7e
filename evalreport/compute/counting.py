"""One partition in; the sums behind every metric that needs no sweep out.

Keys, each after the model's position:

    "cells"                groups × classes × cells × (weight, square, rows)
    ("mean", name, scope)  groups × classes or 1 × (Σ weight·term, Σ square·term, Σ square·term²)
    ("bins", scope)        groups × classes or 1 × calibration bins × (weight, observed, predicted)
    "tally", "confusions", "clipped"   of the whole dataset
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport import predictions
from evalreport.compute.layout import Layout
from evalreport.compute.outcomes import SMALLEST_PROBABILITY, Outcomes
from evalreport.compute.sums import Sums, total_by, totals, weighted
from evalreport.compute.tallies import tally
from evalreport.metrics.sweep import Floats
from evalreport.predictions import LABEL, Partition


def moments(layout: Layout, term: pl.Expr) -> list[pl.Expr]:
    return [weighted(term, layout.weight), weighted(term, layout.square), weighted(term * term, layout.square)]


def mean_and_variance(sums: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """From `moments`, and the groups' weights and squares."""
    weight, square = sizes[:, :1], sizes[:, 1:2]
    mean = sums[..., 0] / weight
    spread = sums[..., 2] - 2 * mean * sums[..., 1] + mean**2 * square
    return mean, np.where(spread > 1e-12 * sums[..., 2], spread, 0) / weight**2  # below that it is rounding


@dataclass(frozen=True)
class Counting:
    outcomes: Outcomes
    calibration_bins: int
    tally_edges: Mapping[int, Floats]  # by model

    @property
    def layout(self) -> Layout:
        return self.outcomes.layout

    @property
    def _sizes(self) -> list[pl.Expr | None]:
        return [self.layout.weight, self.layout.square, None]

    def __call__(self, partition: Partition) -> Sums:
        frame, sums = partition(), Sums()
        for model in range(len(self.layout.task.models)):
            rows = self.outcomes.prepared(frame, [model])
            found = self._classes(rows, model)
            if self.layout.task.kind == "multiclass":
                found |= self._multiclass(rows, model)
            if terms := self.outcomes.task_terms(model):
                named = rows.with_columns(term.alias(f"term{at}") for at, term in enumerate(terms.values()))
                values = [value for at in range(len(terms)) for value in moments(self.layout, pl.col(f"term{at}"))]
                summed = np.split(totals(self.layout, named, None, 1, values), len(terms), axis=-1)
                found |= {("mean", *key): part for key, part in zip(terms, summed, strict=True)}
            if model in self.tally_edges:
                found["tally"] = self._tally(rows, model)
            if self.layout.task.models[model].score_type == "probability":
                found["clipped"] = self._clipped(rows, model) if _reaches_an_end(self.layout, frame, model) else 0
            sums |= {(model, key): value for key, value in found.items()}
        return sums

    def _bin(self, probability: pl.Expr) -> pl.Expr:
        # 0.29 × 100 falls short of 29, so the product's bin is checked against the true edge on both sides.
        count = self.calibration_bins
        edges = pl.lit(pl.Series(np.arange(count + 1) / count))
        nearest = (probability * count + 0.5).cast(pl.UInt32, wrap_numerical=True)
        return (nearest - (probability < edges.gather(nearest)).cast(pl.UInt32)).clip(upper_bound=count - 1)

    def _classes(self, rows: pl.LazyFrame, model: int) -> dict[object, object]:
        """Each class against the rest, in one aggregation by cell and calibration bin."""
        calibrated = self.layout.task.models[model].has_probabilities
        if self.layout.task.kind == "multiclass" and not calibrated:
            return {}
        bins, parts, names = self.calibration_bins if calibrated else 1, [], list[str]()
        for target in range(self.layout.targets):
            outcome, terms = self.outcomes.of_class(model, target), self.outcomes.class_terms(model, target)
            key, values = outcome.truths[0].cast(pl.UInt32) * 2 + outcome.flags[0].cast(pl.UInt32), self._sizes
            names, named = list(terms), rows.with_columns(**terms)
            if calibrated:
                named = named.with_columns(probability=outcome.probabilities[0])
                key = key * bins + self._bin(pl.col("probability"))
                values.append(weighted(pl.col("probability"), self.layout.weight))
            values += [value for name in terms for value in moments(self.layout, pl.col(name))]
            parts.append(totals(self.layout, named, key, 4 * bins, values).reshape(self.layout.groups, 4, bins, -1))
        sums = np.stack(parts, axis=1)
        found: dict[object, object] = {"cells": sums[..., :3].sum(axis=3)}
        if calibrated:
            parts = [sums[..., 0].sum(axis=2), sums[:, :, 2:, :, 0].sum(axis=2), sums[..., 3].sum(axis=2)]
            found["bins", "class"] = np.stack(parts, axis=-1)
            means = np.split(sums[..., 4:].sum(axis=(2, 3)), len(names), axis=-1)
            found |= {("mean", name, "class"): part for name, part in zip(names, means, strict=True)}
        return found

    def _multiclass(self, rows: pl.LazyFrame, model: int) -> dict[object, object]:
        label, predicted = pl.col(LABEL), pl.col(predictions.predicted_column(model))
        correct, classes = label == predicted, self.layout.targets

        def wrong_and_right(of: pl.Expr) -> Floats:
            key = of.cast(pl.UInt32) * 2 + correct.cast(pl.UInt32)
            return totals(self.layout, rows, key, 2 * classes, self._sizes).reshape(self.layout.groups, classes, 2, -1)

        by_label = wrong_and_right(label)
        cells = np.concatenate([wrong_and_right(predicted)[:, :, :1], by_label], axis=2)
        rest = by_label.sum(axis=(1, 2))[:, None] - cells.sum(axis=2)
        rest *= rest[..., 2:] > 0  # no rows means no weight, whatever the rounding left
        confusions = total_by(rows, [label.alias("actual"), predicted.alias("predicted")], self.layout.weight)
        found: dict[object, object] = {
            "cells": np.concatenate([rest[:, :, None], cells], axis=2),
            "confusions": confusions,
        }
        if model in self.tally_edges:
            confidence, weight = self.outcomes.confidence(model), self.layout.weight
            values = [weight, weighted(correct, weight), weighted(confidence, weight)]
            found["bins", "task"] = totals(self.layout, rows, self._bin(confidence), self.calibration_bins, values)[
                :, None
            ]
        return found

    def _tally(self, rows: pl.LazyFrame, model: int) -> Floats:
        """Binary: of the score. Multiclass: of the confidence. Multilabel: of all classes' scores together."""
        columns: Sequence[tuple[pl.Expr, pl.Expr]]
        logit = self.layout.task.models[model].score_type == "logit"
        if self.layout.task.kind == "multiclass":
            columns, logit = [(self.outcomes.confidence(model), self.outcomes.of_task(model).correct)], False
        else:
            columns = [
                (pl.col(predictions.score_column(model, one)), self.layout.truth(one))
                for one in range(self.layout.targets)
            ]
        weight = [] if self.layout.weight is None else [self.layout.weight]
        frames = (rows.select(*weight, score=score, truth=truth).collect() for score, truth in columns)
        return np.asarray(sum(tally(self.layout, frame, self.tally_edges[model], logit) for frame in frames))

    def _clipped(self, rows: pl.LazyFrame, model: int) -> int:
        if self.layout.task.kind == "multiclass":
            given = [self.outcomes.of_task(model).true_score]
        else:
            given = [self.outcomes.of_class(model, target).true_score for target in range(self.layout.targets)]
        return int(rows.select((pl.min_horizontal(given) < SMALLEST_PROBABILITY).sum()).collect().item())


def _reaches_an_end(layout: Layout, frame: pl.DataFrame, model: int) -> bool:
    scores = (frame[predictions.score_column(model, target)].to_numpy() for target in range(layout.targets))
    return any(min(score.min(), 1 - score.max()) < SMALLEST_PROBABILITY for score in scores)
