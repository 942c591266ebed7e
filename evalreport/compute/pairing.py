"""The pass over rows that gives the variance of paired differences at a threshold, and of pooled metrics.

A row matters only through its pattern: its cell in each class, under each of two models. Rows are grouped by
pattern, and a pattern is held as its few classes in which it is anything but a true negative.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport import predictions
from evalreport.compute.at_threshold import Slopes
from evalreport.compute.counting import mean_and_variance, moments
from evalreport.compute.layout import Layout, Pair, PairKey
from evalreport.compute.outcomes import Outcomes
from evalreport.compute.sums import Sums, patterns, totals
from evalreport.metrics.sweep import Floats, Indices
from evalreport.predictions import LABEL, Partition

WORD_BITS = 30
Subject = tuple[int, ...]  # one model, or a pair


@dataclass(frozen=True)
class _Entries:
    pattern: Indices
    target: Indices
    cells: list[Indices]  # by model


@dataclass(frozen=True)
class Pairing:
    outcomes: Outcomes
    subjects: Sequence[Subject]
    pooled_slopes: Mapping[int, Floats]
    decisions: bool = True
    means: bool = True

    @property
    def layout(self) -> Layout:
        return self.outcomes.layout

    def __call__(self, partition: Partition) -> Sums:
        frame, sums = partition(groups=self.layout.groups > 1), Sums()
        for subject in self.subjects:
            found = self._patterns(frame.lazy(), subject) if self.decisions else {}
            if len(subject) == 2 and self.means:
                found |= self._mean_differences(self.outcomes.prepared(frame, subject), *subject)
            sums |= {(subject, key): value for key, value in found.items()}
        return sums

    def _keys(self, subject: Subject) -> tuple[list[pl.Expr], int]:
        classes = self.layout.targets
        if self.layout.task.kind == "multiclass":
            digits = [LABEL, *map(predictions.predicted_column, subject)]
            key = pl.sum_horizontal(pl.col(name).cast(pl.UInt64) * classes**at for at, name in enumerate(digits))
            return [key], classes ** len(digits)
        bits = [self.layout.truth(target) for target in range(classes)]
        bits += [self.outcomes.flag(model, target) for model in subject for target in range(classes)]
        words = [bits[start : start + WORD_BITS] for start in range(0, len(bits), WORD_BITS)]
        return [
            pl.sum_horizontal(bit.cast(pl.UInt32) * 2**at for at, bit in enumerate(word)) for word in words
        ], 2**WORD_BITS

    def _entries(self, keys: pl.DataFrame, models: int) -> _Entries:
        classes, words = self.layout.targets, keys.cast(pl.Int64).to_numpy()
        if self.layout.task.kind == "multiclass":
            digits = words // classes ** np.arange(models + 1) % classes  # the label, then each prediction
            pattern, target = np.divmod(np.unique(np.arange(len(words))[:, None] * classes + digits), classes)
            held = target == digits[pattern].T
        else:
            bits = np.unpackbits(words.astype("<u4", "C").view(np.uint8), axis=1, bitorder="little")
            bits = bits.reshape(len(words), -1, 32)[..., :WORD_BITS].reshape(len(words), -1)
            sides = bits[:, : (models + 1) * classes].reshape(len(words), models + 1, classes)
            pattern, target = np.nonzero(sides.any(axis=1))
            held = sides[pattern, :, target].T
        return _Entries(pattern, target, [2 * held[0].astype(np.intp) + flags for flags in held[1:]])

    def _patterns(self, rows: pl.LazyFrame, subject: Subject) -> dict[object, Floats]:
        groups, classes = self.layout.groups, self.layout.targets
        joint = np.zeros((groups, classes, 4, 4))
        pooled = np.zeros((groups, self.pooled_slopes[subject[0]].shape[-1]))
        keys, size = self._keys(subject)
        for in_splits, found, squares in patterns(self.layout, rows, keys, size):
            entries = self._entries(found, len(subject))
            for group in in_splits:
                at = (group[entries.pattern], entries.target)
                np.add.at(joint, (*at, entries.cells[0], entries.cells[-1]), squares[entries.pattern])
                for metric in range(pooled.shape[1]):
                    influence = np.zeros(len(squares))
                    for sign, model, cells in zip((1, -1), subject, entries.cells, strict=False):
                        slopes = self.pooled_slopes[model][..., metric]
                        moved = np.bincount(entries.pattern, slopes[(*at, cells)] - slopes[(*at, 0)], len(squares))
                        influence += sign * (slopes[..., 0].sum(axis=1)[group] + moved)
                    pooled[:, metric] += np.bincount(group, influence**2 * squares, groups)
        return {"joint": joint, "pooled": pooled}

    def _mean_differences(self, rows: pl.LazyFrame, model: int, other: int) -> dict[object, Floats]:
        def summed(
            ours: Mapping[tuple[str, str], pl.Expr], theirs: Mapping[tuple[str, str], pl.Expr]
        ) -> dict[object, Floats]:
            if not (shared := [key for key in ours if key in theirs]):
                return {}
            named = rows.with_columns((ours[key] - theirs[key]).alias(f"term{at}") for at, key in enumerate(shared))
            values = [value for at in range(len(shared)) for value in moments(self.layout, pl.col(f"term{at}"))]
            return dict(
                zip(shared, np.split(totals(self.layout, named, None, 1, values), len(shared), -1), strict=True)
            )

        def of_class(own: int, target: int) -> dict[tuple[str, str], pl.Expr]:
            return {(name, "class"): term for name, term in self.outcomes.class_terms(own, target).items()}

        by_class = [summed(of_class(model, target), of_class(other, target)) for target in range(self.layout.targets)]
        found = {key: np.concatenate([part[key] for part in by_class], axis=1) for key in by_class[0]}
        ours, theirs = (
            {(name, str(scope)): term for (name, scope), term in self.outcomes.task_terms(own).items()}
            for own in (model, other)
        )
        return found | summed(ours, theirs)


def paired_variances(sums: Sums, pair: Pair, slopes: Mapping[int, Slopes], sizes: Floats) -> dict[PairKey, Floats]:
    ours, theirs, found = slopes[pair[0]], slopes[pair[1]], {}
    groups = len(sizes)
    for (subject, key), summed in sums.items():
        if subject != pair:
            continue
        if key == "joint":
            joint = summed.copy()
            rest = sizes[:, 1:2] - joint.sum(axis=(2, 3))
            joint[..., 0, 0] = np.where(rest > 1e-12 * sizes[:, 1:2], rest, 0)
            for position, name in enumerate(ours.class_metrics):
                gaps = ours.by_class[:groups, :, :, None, position] - theirs.by_class[:groups, :, None, :, position]
                found[PairKey(pair, name, "class")] = (gaps**2 * joint).sum(axis=(2, 3))
        elif key == "pooled":
            found |= {PairKey(pair, *metric): summed[:, [at]] for at, metric in enumerate(ours.pooled_metrics)}
        else:
            found[PairKey(pair, key[0], key[1])] = mean_and_variance(summed, sizes)[1]
    return found
