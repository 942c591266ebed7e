"""Searches single columns and pairs for the groups where a model does worse than on the other rows.

Quality is measured so that a group's class mix cannot pass for a weakness: by ROC AUC in a binary task, and
otherwise by how often a row is right compared with the rows of its own class.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import polars as pl

from evalreport import predictions, significance, wording
from evalreport.compute.across_thresholds import class_sizes, influence_and_variance
from evalreport.compute.corners import Ranking, take
from evalreport.compute.layout import Layout
from evalreport.compute.mappers import threaded
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.sweeps import ExactSweeps
from evalreport.config import Config
from evalreport.metrics import PER_CLASS
from evalreport.metrics.record import OfSweep
from evalreport.metrics.sweep import Floats, Indices
from evalreport.predictions import Segmentation

MOST_SPOTS = 5  # for each model
SMALLEST_DROP = 0.03  # with millions of rows, smaller ones are significant and still not worth a look
FEWEST_ROWS_OF_A_CLASS = 20


@dataclass(frozen=True)
class _Quality:
    """Arrays by group, for the groups that hold rows."""

    value: Floats
    merit: Floats  # what is tested: the value, adjusted for the class mix
    variance: Floats
    size: Floats  # how much each group counts in an average of merits
    testable: np.ndarray


def _by_ranking(layout: Layout, ranking: Ranking, codes: Indices) -> _Quality:
    sweep, formula = ranking.corners(take(codes, ranking.order), layout.squares).sweep, PER_CLASS["roc_auc"].formula
    assert isinstance(formula, OfSweep)
    estimate = formula.estimate(sweep)
    assert estimate.influence
    variance = influence_and_variance(sweep, formula, estimate.influence())[1]
    positives, negatives = class_sizes(sweep)
    testable = np.minimum(positives, negatives) >= FEWEST_ROWS_OF_A_CLASS
    return _Quality(estimate.value, estimate.value, variance, positives * negatives / (positives + negatives), testable)


def _by_correctness(layout: Layout, correct: Floats, surplus: Floats, weight: Floats, codes: Indices) -> _Quality:
    def summed(values: Floats | None) -> Floats:
        return np.bincount(codes, values).astype(float)

    square = layout.squares(weight)
    assert square is not None
    size, merit = summed(weight), summed(weight * surplus) / summed(weight)
    variance = summed(square * (surplus - merit[codes]) ** 2) / size**2
    # A small group that is always wrong has no spread of its own, so it is given at least the overall one.
    variance = np.maximum(variance, np.average(surplus**2, weights=weight) * summed(square) / size**2)
    testable = size**2 / summed(square) >= FEWEST_ROWS_OF_A_CLASS
    held = size > 0
    return _Quality((summed(weight * correct) / size)[held], merit[held], variance[held], size[held], testable[held])


@dataclass(frozen=True)
class _Candidate:
    z: float
    columns: tuple[int, ...]
    code: int


@dataclass(frozen=True)
class _Search:
    columns: Sequence[Segmentation]
    values: Sequence[Indices]
    rows: Floats | None  # that each row stands for
    quality: Callable[[Indices], _Quality]
    config: Config

    def size(self, columns: tuple[int, ...]) -> int:
        return prod(len(self.columns[column].groups) for column in columns)

    def codes(self, columns: tuple[int, ...]) -> Indices:
        codes = self.values[columns[0]].astype(np.uint16)
        return codes if len(columns) == 1 else codes * len(self.columns[columns[1]].groups) + self.values[columns[1]]

    def candidates(self, explained: np.ndarray, columns: tuple[int, ...]) -> list[_Candidate]:
        """Each group against the average within the others, leaving out the rows of spots already found."""
        aside = self.size(columns)
        codes = np.where(explained, np.uint16(aside), self.codes(columns))
        rows = np.bincount(codes, self.rows)
        held, found = np.flatnonzero(rows), self.quality(codes)
        counted = np.isfinite(found.merit) & np.isfinite(found.variance) & (held != aside)
        size = np.where(counted, found.size, 0)
        merits, variances = np.where(counted, size * found.merit, 0), np.where(counted, size**2 * found.variance, 0)
        others = size.sum() - size
        drop = (merits.sum() - merits) / others - found.merit
        z = drop / np.sqrt(found.variance + (variances.sum() - variances) / others**2)
        weak = counted & found.testable & (drop >= SMALLEST_DROP) & (rows[held] >= self.config.min_rows)
        weak &= others >= FEWEST_ROWS_OF_A_CLASS / 2
        return [_Candidate(float(z[at]), columns, int(held[at])) for at in np.flatnonzero(weak)]

    def spots(self, models: int) -> list[dict[str, Any]]:
        """The strongest candidate is taken and its rows set aside, so those that it explains fade."""
        searched = [columns for width in (1, 2) for columns in combinations(range(len(self.columns)), width)]
        tried = models * sum(map(self.size, searched))
        needed = significance.quantile(1 - (1 - self.config.confidence_level) / 2 / tried)
        explained, spots = np.zeros(len(self.values[0]), bool), list[dict[str, Any]]()
        while len(spots) < MOST_SPOTS:
            found = [
                one
                for some in threaded(partial(self.candidates, explained), searched)
                for one in some
                if one.z > needed
            ]
            for best in sorted(found, key=lambda one: -one.z):
                inside = self.codes(best.columns) == best.code
                rest, value = self.quality(inside.astype(np.uint8)).value
                if rest - value >= SMALLEST_DROP:
                    break
            else:
                break
            rows = inside.sum() if self.rows is None else self.rows[inside].sum()
            p_adjusted = min(1.0, 2 * tried * float(significance.tail(best.z)))
            spots.append(
                {
                    "segment": self._segment(best),
                    "value": value,
                    "rest": rest,
                    "p_adjusted": p_adjusted,
                    "rows": int(rows),
                    "z": best.z,
                }
            )
            explained |= inside
            searched = list(dict.fromkeys(one.columns for one in found))
        return spots

    def _segment(self, spot: _Candidate) -> str:
        columns = [self.columns[column] for column in spot.columns]
        positions = np.unravel_index(spot.code, [len(column.groups) for column in columns])
        return wording.segment_key(
            {column.columns[0]: column.groups[at][0] for column, at in zip(columns, positions, strict=True)}
        )


def find_weak_spots(
    sweeps: ExactSweeps, outcomes: Outcomes, columns: Sequence[Segmentation], config: Config
) -> list[dict[str, Any]]:
    layout, frame, task = sweeps.layout, sweeps.frame, sweeps.layout.task
    weight = layout.weights(frame)
    values = [frame[predictions.discover_column(position)].to_numpy() for position in range(len(columns))]
    search = _Search(
        columns, values, weight if task.weight_type == "count" else None, lambda codes: NotImplemented, config
    )
    spots = []
    for position, model in enumerate(task.models):
        if task.kind != "binary":
            metric = "accuracy" if task.kind == "multiclass" else "exact_match"
            truths = (
                [predictions.LABEL]
                if task.kind == "multiclass"
                else list(map(predictions.truth_column, range(layout.targets)))
            )
            rows = frame.with_columns(
                right=outcomes.of_task(position).correct.cast(pl.Float64), share=1.0 if weight is None else weight
            )
            usual = ((pl.col("right") * pl.col("share")).sum() / pl.col("share").sum()).over(truths)
            parts = rows.select("right", (pl.col("right") - usual).alias("surplus"), "share")
            quality = partial(_by_correctness, layout, *(part.to_numpy() for part in parts))
        elif model.has_scores:
            metric, quality = "roc_auc", partial(_by_ranking, layout, sweeps.ranking(position, 0))
        else:  # the ROC AUC of a yes-or-no answer
            flags, truths_ = frame.select(outcomes.flag(position, 0).cast(pl.Float64), layout.truth(0))
            metric, quality = (
                "balanced_accuracy",
                partial(_by_ranking, layout, Ranking.of(flags.to_numpy(), truths_.to_numpy(), weight)),
            )
        spots += [
            spot | {"model": model.name, "metric": metric}
            for spot in replace(search, quality=quality).spots(len(task.models))
        ]
    return sorted(spots, key=lambda spot: -spot["z"])
