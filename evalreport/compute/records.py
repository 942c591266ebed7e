"""Arrays by group and class in; the long tables of groups, metrics and comparisons out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evalreport import significance, wording
from evalreport.compute.at_threshold import applies
from evalreport.compute.intervals import interval, newcombe
from evalreport.compute.layout import Key, Layout, Measured, Pair, PairKey, Scope
from evalreport.compute.outcomes import can_measure
from evalreport.config import Config
from evalreport.metrics import AVERAGES, PER_CLASS, WHOLE_TASK, Metric, is_averaged
from evalreport.metrics.record import OfBins, OfSweep, Rescaled, RowMean
from evalreport.metrics.sweep import Floats
from evalreport.predictions import Model, Segmentation

_SAME = 1e-12  # differences below this are rounding


def _stacked(parts: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Each part holds arrays of one shape and single values."""
    columns = {}
    for name in parts[0]:
        if isinstance(parts[0][name], np.ndarray):
            columns[name] = pl.Series(
                np.concatenate([np.broadcast_to(part[name], part["value"].shape).ravel() for part in parts])
            )
        else:
            repeats = np.repeat(np.arange(len(parts)), [part["value"].size for part in parts])
            columns[name] = pl.Series([part[name] for part in parts], dtype=pl.String).gather(repeats)
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class Records:
    layout: Layout
    segmentations: Sequence[Segmentation]
    cells: Floats  # of any model: groups × classes × cells × (weight, square, rows)
    config: Config

    @cached_property
    def class_rows(self) -> Floats:
        """Groups × classes × (negatives, positives)."""
        rows = self.cells[..., 0 if self.layout.task.weight_type == "count" else 2]
        return np.asarray(rows.reshape(*rows.shape[:2], 2, 2).sum(axis=-1))

    @cached_property
    def effective_class_rows(self) -> Floats:
        """Like `class_rows`, but unequal sampling weights make rows count for less."""
        sides = self.cells.reshape(*self.cells.shape[:2], 2, 2, -1).sum(axis=3)
        return np.where(sides[..., 0] > 0, sides[..., 0] ** 2 / sides[..., 1], 0)

    def effective_rows(self, found: Measured, metric: Metric, scope: Scope) -> Floats:
        """What a value rests on: a proportion's denominator, all rows for a mean, and else the rarer class."""
        if found.trials is not None:
            return found.trials
        weight, square, _ = self.cells[:, :1].sum(axis=2).transpose(2, 0, 1)
        everything = np.asarray(weight**2 / square)
        if metric.rests_on == "all rows":
            return everything
        rarer = np.asarray(self.effective_class_rows.min(axis=-1))
        if scope == "class":
            return rarer
        if scope != "macro":
            return np.asarray(np.minimum(rarer.sum(axis=1, keepdims=True), everything))
        # A mean of K shares varies like one share of K² / Σ(1 / n) rows.
        present, inverses = (rarer > 0).sum(axis=1, keepdims=True), np.where(rarer > 0, 1 / rarer, 0)
        return np.asarray(np.minimum(present**2 / inverses.sum(axis=1, keepdims=True), everything))

    def interval(self, found: Measured, metric: Metric, scope: Scope) -> tuple[Floats, Floats, Floats]:
        """Standard error, low and high. A value at its bound or without variance has no error, yet is not certain."""
        error, low, high = interval(found, metric.bounds, self.z)
        if found.variance is None:
            return error, low, high
        rows = np.broadcast_to(self.effective_rows(found, metric, scope), low.shape)
        flat = np.isnan(low) & np.isfinite(found.value + found.variance) & (rows > 0)
        value, (lowest, highest) = found.value[flat], metric.bounds
        source = PER_CLASS[metric.formula.source] if isinstance(metric.formula, Rescaled) else metric
        if isinstance(source.formula, OfSweep) and source.formula.delong and scope == "class":
            negatives, positives = self.effective_class_rows[flat].T
            ends = newcombe((value - lowest) / (highest - lowest), positives, negatives, self.z)
            low[flat], high[flat] = (lowest + (highest - lowest) * end for end in ends)
        else:
            ceiling = value + self.config.cost_of_a_mistake(metric) if np.isinf(highest) else highest
            low[flat], high[flat] = significance.unseen_rows(value, lowest, ceiling, rows[flat], self.z)
        return error, low, high

    @property
    def rows(self) -> Floats:
        return np.asarray(self.class_rows[:, 0].sum(axis=-1))

    @property
    def z(self) -> float:
        return significance.two_sided_z(self.config.confidence_level)

    @cached_property
    def groups(self) -> pl.DataFrame:
        named: list[tuple[str, str | None, str | None, bool]] = [(wording.WHOLE_DATASET, None, None, False)]
        for own in self.segmentations:
            for group in own.groups:
                segment = wording.segment_key(dict(zip(own.columns, group, strict=True)))
                named.append((segment, wording.column_name(own.columns), wording.group_name(group), own.ordered))
        schema = {"segment": pl.String, "column": pl.String, "group": pl.String, "ordered": pl.Boolean}
        binary, weights = self.layout.task.kind == "binary", self.cells[:, 0, :, 0]
        present = np.where(self.class_rows[..., 1] > 0, self.class_rows[..., 1], self.rows[:, None])
        rarest = self.class_rows[:, 0].min(axis=-1) if binary else present.min(axis=1)
        return pl.DataFrame(named, schema, orient="row").with_columns(
            rows=self.rows,
            weight=weights.sum(axis=-1),
            positives=weights[:, 2:].sum(axis=-1) if binary else None,
            rarest_class_rows=rarest,
            small=self.rows < self.config.min_rows,
            rough=rarest < significance.ROUGH_BELOW,
        )

    def reported(self) -> Iterator[tuple[Metric, Scope]]:
        kind = self.layout.task.kind
        yield from ((metric, "task") for metric in WHOLE_TASK[kind].values())
        metrics = [metric for metric in PER_CLASS.values() if applies(metric, self.config)]
        for average in AVERAGES:
            for metric in metrics:
                # Pooling a mean over rows only repeats its macro average.
                if is_averaged(metric, kind) and not (
                    average == "micro" and isinstance(metric.formula, RowMean | OfBins)
                ):
                    yield metric, average
        yield from ((metric, "class") for metric in metrics)

    def _place(self, model: int, metric: Metric, scope: Scope, groups: int) -> dict[str, Any]:
        return {
            "model": self.layout.task.models[model].name,
            "average": scope if scope in AVERAGES else None,
            "metric": metric.name,
            "model_position": np.array(model),
            "group": np.arange(groups)[:, None],
            "target": 1 + np.arange(self.layout.targets) if scope == "class" else np.array(0),
        }

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        table = table.sort("model_position", "group", "target", maintain_order=True)
        classes = pl.Series([None, *self.layout.task.targets], dtype=pl.String)
        return table.with_columns(
            self.groups["segment"].gather(table["group"]), classes.gather(table["target"]).alias("class")
        )

    def metrics(self, measured: Mapping[Key, Measured]) -> pl.DataFrame:
        parts: list[dict[str, Any]] = []
        for position, model in enumerate(self.layout.task.models):
            for metric, scope in self.reported():
                absent = Measured(self.layout.empty(self.layout.targets if scope == "class" else 1))
                found = measured.get(Key(position, metric.name, scope), absent)
                found.value = found.value.clip(*metric.bounds)  # rounding can overshoot by the last digit
                error, low, high = self.interval(found, metric, scope)
                rests_on = self.effective_rows(found, metric, scope) if metric.is_measure else absent.value
                numbers = {
                    "value": found.value,
                    "standard_error": error,
                    "low": low,
                    "high": high,
                    "rows": self.rows[:, None],
                    "effective_rows": rests_on,
                }
                bound = absent.value if found.error_bound is None else found.error_bound
                noted = np.array(False) if found.noted is None else found.noted
                extras = {
                    "error_bound": np.where(np.isnan(found.value), np.nan, bound),
                    "noted": noted,
                    "note": found.note,
                }
                parts.append(
                    self._place(position, metric, scope, self.layout.groups)
                    | numbers
                    | extras
                    | _reasons(model, metric, scope, found)
                )
        note = pl.when("noted").then("note").when(pl.col("value").is_nan()).then("no_value")
        return self._named(_stacked(parts)).with_columns(note=note.when(pl.col("low").is_nan()).then("no_interval"))

    def comparisons(
        self, measured: Mapping[Key, Measured], variances: Mapping[PairKey, Floats], pairs: Sequence[Pair]
    ) -> pl.DataFrame:
        parts: list[dict[str, Any]] = []
        for metric, scope in self.reported():
            tested = [pair for pair in pairs if PairKey(pair, metric.name, scope) in variances]
            family = [self._compared(measured, variances, PairKey(pair, metric.name, scope), metric) for pair in tested]
            if family:
                adjusted = self._corrected(np.stack([part["p_value"] for part in family]))
                parts += [part | {"p_adjusted": own} for part, own in zip(family, adjusted, strict=True)]
        if not parts:
            return pl.DataFrame()
        difference, alpha = pl.col("value"), 1 - self.config.confidence_level
        shown = pl.when(difference > 0).then("above").otherwise("below")
        verdict = (
            pl.when("too_small").then(pl.lit("too_small")).when(pl.col("p_value").is_nan()).then(pl.lit("untested"))
        )
        note = pl.when(difference.is_nan()).then(pl.lit("The metric is undefined for one of the models."))
        return self._named(_stacked(parts)).with_columns(
            difference=difference,
            verdict=verdict.when(pl.col("p_adjusted") < alpha).then(shown).otherwise(pl.lit("within_noise")),
            note=note.when(pl.col("p_value").is_nan()).then(
                pl.lit("Not tested: too few rows vary to estimate the noise.")
            ),
        )

    def _corrected(self, p_values: Floats) -> Floats:
        """Of pairs × groups × classes. The whole dataset is corrected apart, so that no segment changes its verdict."""
        _, groups, classes = p_values.shape
        in_groups = np.where(self.rows[1:groups, None] >= self.config.min_rows, p_values[:, 1:], np.nan)
        corrected = significance.holm(in_groups.reshape(-1, classes)).reshape(in_groups.shape)
        return np.concatenate([significance.holm(p_values[:, :1]), corrected], axis=1)

    def _unpaired_error(self, ours: Measured, theirs: Measured, metric: Metric, scope: Scope) -> Floats:
        """From the sides of the two intervals that face each other."""
        reaches = []
        for own, other in ((ours, theirs), (theirs, ours)):
            _, low, high = self.interval(own, metric, scope)
            reaches.append(np.where(own.value > other.value, own.value - low, high - own.value))
        return np.asarray(np.hypot(*reaches) / self.z)

    def _compared(
        self, measured: Mapping[Key, Measured], variances: Mapping[PairKey, Floats], key: PairKey, metric: Metric
    ) -> dict[str, Any]:
        variance = variances[key]
        groups = len(variance)
        first, second = (measured[Key(model, key.metric, key.scope)] for model in key.pair)
        ours, theirs = first.value[:groups], second.value[:groups]
        scale = np.maximum(np.abs(ours), np.abs(theirs))
        same = np.abs(ours - theirs) <= _SAME * scale
        difference, error = np.where(same, 0, ours - theirs), np.sqrt(variance)
        too_small = self.rows[:groups, None] < self.config.min_rows
        few_of_a_class = self.class_rows[:groups].min(axis=-1) < significance.FEWEST_OF_A_CLASS
        trials = first.trials[:groups] if metric.mcnemar and first.trials is not None else None

        # No variance beside a difference means that the effect is total, not that it cannot be tested.
        flat = error <= 1e-10 * scale
        doubtful = flat & ~same
        if trials is None and first.trials is not None:  # a precision of 1 may rest on a single flag
            doubtful |= (np.isin(ours, (0, 1)) | np.isin(theirs, (0, 1))) & ~same
        error = np.where(flat, np.where(same, 0, np.nan), error) + 0 * difference
        noise = error
        if doubtful.any():
            noise = np.where(doubtful, self._unpaired_error(first, second, metric, key.scope)[:groups], error)
        null_error, disagreements = noise, np.full_like(difference, np.nan)
        if trials is not None:  # McNemar's test takes its variance at no difference
            null_error = np.sqrt(variance + difference**2 / trials)
            disagreements = (trials * null_error) ** 2
            few_of_a_class = few_of_a_class & ~(trials >= significance.FEWEST_OF_A_CLASS)
        if key.scope == "class":
            too_small = too_small | few_of_a_class
        binning = sum(np.nan_to_num(own.error_bound[:groups]) for own in (first, second) if own.error_bound is not None)
        certain = np.maximum(np.abs(difference) - binning, 0)
        words = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}[
            metric.direction
        ]
        return self._place(key.pair[0], metric, key.scope, groups) | {
            "baseline": self.layout.task.models[key.pair[1]].name,
            "value": difference,
            "standard_error": error,
            "low": difference - self.z * noise - binning,
            "high": difference + self.z * noise + binning,
            "p_value": np.where(certain == 0, 1, 2 * significance.tail(certain / null_error)),
            "disagreements": disagreements,
            "too_small": too_small,
            "above": words[0],
            "below": words[1],
        }


def _reasons(model: Model, metric: Metric, scope: Scope, found: Measured) -> dict[str, str | None]:
    if not can_measure(model, metric, scope):
        no_value = "The scores are not probabilities." if model.has_scores else "The model gives no scores."
    elif metric.style == "threshold" and metric.at_threshold:
        no_value = "The model's own predictions decide." if model.has_prediction else "The top score decides."
    else:
        no_value = f"Undefined because {metric.undefined or 'no class has a value'}."
    no_interval = (
        f"No interval: {metric.no_interval}." if metric.no_interval else found.note if found.noted is None else None
    )
    default = "No interval: too few rows vary." if metric.is_measure else None
    return {"no_value": no_value, "no_interval": no_interval or default}
