"""Arrays by group and class in; the long tables of groups, metrics and comparisons out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from evalreport import significance, wording
from evalreport.compute.at_threshold import applies
from evalreport.compute.intervals import interval
from evalreport.compute.layout import Key, Layout, Measured, Pair, PairKey, Scope
from evalreport.compute.outcomes import can_measure
from evalreport.config import Config
from evalreport.metrics import AVERAGES, PER_CLASS, WHOLE_TASK, Metric, is_averaged
from evalreport.metrics.record import OfBins, RowMean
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
                error, low, high = interval(found, metric.bounds, self.z)
                numbers = {
                    "value": found.value,
                    "standard_error": error,
                    "low": low,
                    "high": high,
                    "rows": self.rows[:, None],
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
                judged = self.rows[: len(family[0]["value"]), None] >= self.config.min_rows
                judged[0] = True
                adjusted = significance.holm(
                    np.concatenate([np.where(judged, part["p_value"], np.nan) for part in family])
                )
                parts += [
                    part | {"p_adjusted": own}
                    for part, own in zip(family, np.split(adjusted, len(family)), strict=True)
                ]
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

    def _compared(
        self, measured: Mapping[Key, Measured], variances: Mapping[PairKey, Floats], key: PairKey, metric: Metric
    ) -> dict[str, Any]:
        groups = len(variances[key])
        ours, theirs = (measured[Key(model, key.metric, key.scope)].value[:groups] for model in key.pair)
        scale = np.maximum(np.abs(ours), np.abs(theirs))
        same = np.abs(ours - theirs) <= _SAME * scale
        difference, error = np.where(same, 0, ours - theirs), np.sqrt(variances[key])
        flat = error <= 1e-10 * scale
        error = np.where(flat, np.where(same, 0, np.nan), error) + 0 * difference
        null_error = error
        if metric.mcnemar and self.layout.task.weight_type != "sampling":  # its variance is taken at no difference
            null_error = np.sqrt(variances[key] + difference**2 / self.rows[:groups, None])
        too_small = self.rows[:groups, None] < self.config.min_rows
        if key.scope == "class":
            too_small = too_small | (self.class_rows[:groups].min(axis=-1) < significance.FEWEST_OF_A_CLASS)
        words = {"higher": ("better", "worse"), "lower": ("worse", "better"), None: ("higher", "lower")}[
            metric.direction
        ]
        return self._place(key.pair[0], metric, key.scope, groups) | {
            "baseline": self.layout.task.models[key.pair[1]].name,
            "value": difference,
            "standard_error": error,
            "low": difference - self.z * error,
            "high": difference + self.z * error,
            "p_value": np.where(same, 1, 2 * significance.tail(np.abs(difference) / null_error)),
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
    default = "No interval: the value is at its limit, or too few rows vary." if metric.is_measure else None
    return {"no_value": no_value, "no_interval": no_interval or default}
