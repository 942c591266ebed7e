"""One measure's values in every group, with the uncertainty that each can be tested by."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport import significance
from evalreport.judge.differences import Difference, NormalDifference, PairedShares
from evalreport.metrics.record import RowMean
from evalreport.results.reading import Measure, Reading, Record

Place = tuple[str, str]  # a model and a segment


@dataclass(frozen=True)
class Uncertain:
    """A value with a standard error on each side, which keeps the skew of an interval near a bound."""

    value: float
    error_below: float
    error_above: float
    error_bound: float = 0

    def minus(self, other: "Uncertain") -> NormalDifference:
        """Of independent values, by Newcombe's method: from the sides that face each other."""
        return NormalDifference(
            self.value - other.value,
            math.hypot(self.error_below, other.error_above),
            math.hypot(self.error_above, other.error_below),
            self.error_bound + other.error_bound,
        )

    def gain_over(self, other: "Uncertain", measure: Measure) -> NormalDifference:
        return self.minus(other) if measure.metric.sign > 0 else other.minus(self)


@dataclass(frozen=True)
class Estimates:
    reading: Reading
    measure: Measure

    @cached_property
    def records(self) -> dict[Place, Record]:
        return self.reading.by_group("metrics", self.measure)

    @cached_property
    def comparisons(self) -> dict[Place, Record]:
        return self.reading.by_group("comparisons", self.measure)

    def value(self, place: Place) -> float | None:
        value: float | None = self.records.get(place, {}).get("value")
        return value

    def uncertain(self, place: Place) -> Uncertain | None:
        """None without a value, or when too few rows vary."""
        if self.value(place) is None:
            return None
        record = self.records[place]
        if self.measure.average and record["low"] is None:
            return self._from_classes(place)
        return self._of_record(record)

    def gain_over_baseline(self, place: Place, mistake: float) -> Difference | None:
        """Paired. `mistake` is the most that one row adds to the metric's sum."""
        theirs = (str(self.reading.baseline), place[1])
        both, test = (self.records[place], self.records[theirs]), self.comparisons.get(place)
        gain = self.measure.metric.sign * (both[0]["value"] - both[1]["value"])
        rows = min(record["effective_rows"] or 0 for record in both)
        if not rows:
            return None
        if test and test["disagreements"] is not None:
            gained, lost = ((test["disagreements"] + side * gain * rows) / 2 for side in (1, -1))
            return PairedShares(max(gained, 0), max(lost, 0), rows)
        error_bound, error = sum(record["error_bound"] or 0 for record in both), None
        if test and test["high"] is not None:  # a total effect has an interval, but no standard error
            error = max(test["high"] - test["difference"] - error_bound, 0) / self.reading.z
        elif self.measure.average in ("macro", "weighted"):
            error = self._paired_error_from_classes(place)
        if error is not None:
            return NormalDifference(gain, error, min(error, self._largest_error(both[1])), error_bound, mistake / rows)
        # Pooled classes can be ranked anew while each class's own order stays, so their paired errors say nothing.
        ours, baseline = self.uncertain(place), self.uncertain(theirs)
        return ours.gain_over(baseline, self.measure) if ours and baseline else None

    def _largest_error(self, baseline: Record) -> float:
        """The most noise that may excuse harm: that of two unrelated models which each vary as much as the baseline.

        One certain mistake adds as much to a log loss's error as to its value, and would otherwise hide itself.
        """
        metric = self.measure.metric
        if isinstance(metric.formula, RowMean) and metric.bounds[1] == math.inf and baseline["standard_error"]:
            rough = self.reading.groups[baseline["segment"]]["rough"]  # then the baseline's error is itself unsure
            return (2 if rough else math.sqrt(2)) * float(baseline["standard_error"])
        return math.inf

    def effective_rows(self, record: Record) -> float | None:
        if record["effective_rows"] is not None:
            return float(record["effective_rows"])
        # Version 0.1.0 saved none, and no interval at a bound. The group's counts stand in where they can.
        group, rests_on = self.reading.groups[record["segment"]], self.measure.metric.rests_on
        if rests_on == "the rarer class" and (self.reading.task.kind == "binary" or record["low"] is None):
            return float(group["rarest_class_rows"])
        return float(group["rows"]) if rests_on == "all rows" else None

    def _of_record(self, record: Record) -> Uncertain | None:
        value, low, high, rows = record["value"], record["low"], record["high"], self.effective_rows(record)
        lacking = low is None or high is None
        if lacking and (record["effective_rows"] is not None or not rows or rows < 2):
            return None
        # So few rows can agree by luck, and then their own spread is far too small.
        if rows and (lacking or rows < significance.ROUGH_BELOW):
            lowest, highest = self.measure.metric.bounds
            ends = significance.unseen_rows(
                value, lowest, highest if highest < math.inf else value, rows, self.reading.z
            )
            low, high = ends if lacking else (min(low, ends[0]), max(high, ends[1]))
        z = self.reading.z
        return Uncertain(value, (value - low) / z, (high - value) / z, record["error_bound"] or 0)

    @cached_property
    def _classes(self) -> dict[Place, list[tuple[float, Record]]]:
        """The classes that have a value, each with its share in the average and its paired error."""
        keys, of_a_class = ["model", "segment", "class"], pl.col("class").is_not_null()
        shares = self.reading.table("metrics", of_a_class, metric="prevalence").select(*keys, share="value")
        paired = self.reading.table("comparisons", of_a_class, metric=self.measure.name)
        paired_error = pl.coalesce("standard_error", (pl.col("high") - pl.col("difference")) / self.reading.z)
        table = (
            self.reading.table("metrics", of_a_class, pl.col("value").is_not_null(), metric=self.measure.name)
            .join(shares, keys, maintain_order="left")
            .join(paired.select(*keys, paired_error=paired_error), keys, "left", maintain_order="left")
        )
        if self.measure.average == "macro":
            table = table.with_columns(share=1.0)
        share = pl.col("share")
        found = defaultdict(list)
        for record in table.with_columns(share / share.sum().over("model", "segment")).to_dicts():
            if record["share"] > 0:
                found[record["model"], record["segment"]].append((record["share"], record))
        return found

    def _from_classes(self, place: Place) -> Uncertain | None:
        """The weighted sum of the classes' errors, which is the most that they can add up to."""
        classes = [(share, self._of_record(record)) for share, record in self._classes[place]]
        if not any(own for _, own in classes):
            return None
        unknown = 1 / self.reading.z  # a class with one row may lie anywhere
        return Uncertain(
            self.records[place]["value"],
            sum(share * (own.error_below if own else unknown) for share, own in classes),
            sum(share * (own.error_above if own else unknown) for share, own in classes),
            self.records[place]["error_bound"] or 0,
        )

    def _paired_error_from_classes(self, place: Place) -> float | None:
        errors = [(share, record["paired_error"]) for share, record in self._classes[place]]
        if all(error is None for _, error in errors):
            return None
        return float(sum(share * (1 / self.reading.z if error is None else error) for share, error in errors))
