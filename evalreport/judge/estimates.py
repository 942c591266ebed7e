"""One measure's values in every group, with the uncertainty that each can be tested by."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalreport import significance
from evalreport.judge.differences import ROUNDING, Difference, NormalDifference, PairedShares
from evalreport.metrics.costs import COST
from evalreport.results.reading import Measure, Place, Reading
from evalreport.results.rows import ComparisonRow, GroupRow, MetricRow
from evalreport.wording import WHOLE_DATASET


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

    def error_on_the_way(self, move: float, z: float) -> float:
        """Over a signed move past the interval, of a value whose error shrinks as it goes, as a ratio's does.

        The interval's two reaches give the rate at which it shrinks.
        """
        toward, away = (self.error_below, self.error_above)[:: 1 if move < 0 else -1]
        distance = abs(move)
        if not 0 < toward < away or distance <= z * toward:
            return toward
        shrinking = 1 - toward / away
        left = 1 - distance * shrinking / (z * toward)
        return distance * math.log(1 - shrinking) / (z * math.log(left)) if left > 0 else 0


@dataclass(frozen=True, kw_only=True)
class _AveragedClass(MetricRow):
    share: float  # in the average


@dataclass(frozen=True)
class Estimates:
    reading: Reading
    measure: Measure

    @cached_property
    def rows(self) -> dict[Place, MetricRow]:
        return self.reading.by_group(MetricRow, self.measure)

    @cached_property
    def comparisons(self) -> dict[Place, ComparisonRow]:
        return self.reading.by_group(ComparisonRow, self.measure)

    def value(self, place: Place) -> float | None:
        row = self.rows.get(place)
        return row.value if row else None

    def rows_in(self, group: GroupRow) -> int:
        """That the measure counts."""
        return group.rows if self.measure.metric.needs_labels else group.all_rows

    def is_small(self, group: GroupRow) -> bool:
        if group.pending_rows and not self.measure.metric.needs_labels:
            return group.all_rows < self.reading.settings.min_rows
        return group.small

    def uncertain(self, place: Place) -> Uncertain | None:
        """None without a value, or when too few rows vary."""
        row = self.rows.get(place)
        if row is None or row.value is None:
            return None
        if self.measure.average and row.low is None:
            return self._from_classes(place, row.value)
        return self._of_row(row)

    def gain_over(self, own: Uncertain, reference: Uncertain, margin: float) -> NormalDifference:
        """Of independent values, to be tested for harm beyond `margin`.

        A ratio on a nearly empty cell has so large an error that even a fall to 0 would lie within it. So each value's
        error is taken on the way to the other's interval.
        """
        gain, metric, z = own.gain_over(reference, self.measure), self.measure.metric, self.reading.z
        if metric.few_rows != "cells" or gain.size + margin >= 0:
            return gain
        errors = []
        for start, end, side in ((own, reference, metric.sign), (reference, own, -metric.sign)):
            reach = z * (end.error_below if side > 0 else end.error_above)
            distance = max(-gain.size - margin - reach, ROUNDING)
            errors.append(start.error_on_the_way(side * distance, z))
        return replace(gain, error_above=math.hypot(*errors))

    def gain_over_baseline(self, place: Place, margin: float) -> Difference | None:
        """Paired."""
        baseline_place = (str(self.reading.baseline), place[1])
        ours, theirs, test = self.rows[place], self.rows[baseline_place], self.comparisons.get(place)
        rows = min(ours.effective_rows or 0, theirs.effective_rows or 0)
        if ours.value is None or theirs.value is None or not rows:
            return None
        gain = self.measure.metric.sign * (ours.value - theirs.value)
        if test and test.disagreements is not None:
            gained, lost = ((test.disagreements + side * gain * rows) / 2 for side in (1, -1))
            return PairedShares(max(gained, 0), max(lost, 0), rows)
        own, baseline = self.uncertain(place), self.uncertain(baseline_place)
        unpaired = self.gain_over(own, baseline, margin) if own and baseline else None
        error_bound = (ours.error_bound or 0) + (theirs.error_bound or 0)
        # From the interval, which a total effect has too, and which allows for few clusters and sampled negatives.
        if test and test.low is not None and test.high is not None and test.difference is not None:
            reaches = (test.difference - test.low, test.high - test.difference)[:: self.measure.metric.sign]
            below, above = (max(reach - error_bound, 0) / self.reading.z for reach in reaches)
            mistake = 1 if test.mistake is None else test.mistake
            largest = self._largest_error(theirs, -gain, mistake / (theirs.effective_rows or rows))
            if self.measure.metric.adds_up_amounts and place[1] != WHOLE_DATASET:
                largest = max(largest, self._error_by_count(place, -gain))
            above = min(above, largest)
            if unpaired and self.measure.metric.few_rows == "cells":
                above = min(above, unpaired.error_above)
            return NormalDifference(gain, below, above, error_bound, mistake / rows)
        return unpaired

    def _largest_error(self, baseline: MetricRow, harm: float, row_step: float) -> float:
        """The most noise that may excuse harm: that of two unrelated models which each vary as much as the baseline.

        One certain mistake, one large amount or one broken cluster adds as much to the error as to the harm, and so
        does an emptying cell to a ratio. Each would otherwise hide itself.
        """
        metric = self.measure.metric
        if metric.adds_up_amounts or (metric.has_unbounded_terms and baseline.standard_error):
            rough = self.reading.groups[baseline.segment].rough  # then the baseline's error is itself unsure
            of_typical_mistakes = math.sqrt(max(harm, 0) * row_step) if metric.adds_up_amounts else 0
            return math.hypot((2 if rough else math.sqrt(2)) * (baseline.standard_error or 0), of_typical_mistakes)
        if (baseline.effective_clusters or metric.few_rows == "cells") and (own := self._of_row(baseline)):
            return math.sqrt(2) * (own.error_below if metric.sign > 0 else own.error_above)
        return math.inf

    def _error_by_count(self, place: Place, harm: float) -> float:
        """The error at which harm to an amount is as clear as the rise in the number of mistakes.

        Among many groups, an equally good model always misses a large amount in some. That alone must not fail it.
        """
        gains = (rate.gain_over_baseline(place, 0) for rate in self._rates if place in rate.rows)
        clearest = max((-gain.z(0) for gain in gains if gain), default=math.inf)
        return harm / clearest if clearest > 0 else math.inf

    @cached_property
    def _rates(self) -> list["Estimates"]:
        """Those that count the mistakes whose amounts the measure adds up."""
        names = ["recall", "specificity"] if self.measure.name == COST.name else ["recall"]
        return [Estimates(self.reading, replace(self.measure, name=name)) for name in names]

    def effective_rows(self, row: MetricRow) -> float | None:
        if row.effective_rows is not None:
            return row.effective_rows
        # Version 0.1.0 saved none, and no interval at a bound. The group's counts stand in where they can.
        group, rests_on = self.reading.groups[row.segment], self.measure.metric.rests_on
        if rests_on == "the rarer class" and (self.reading.task.kind == "binary" or row.low is None):
            return float(group.rarest_class_rows)
        return float(group.rows) if rests_on == "all rows" else None

    def _of_row(self, row: MetricRow) -> Uncertain | None:
        if row.value is None:
            return None
        rows = self.effective_rows(row)
        if interval := row.interval:
            low, high = interval
            if rows and rows < significance.ROUGH_BELOW:  # they can agree by luck, and then their spread is too small
                unseen_low, unseen_high = self._unseen_rows(row.value, rows)
                low, high = min(low, unseen_low), max(high, unseen_high)
        elif row.effective_rows is None and rows and rows >= 2:
            low, high = self._unseen_rows(row.value, rows)
        else:
            return None
        z = self.reading.z
        return Uncertain(row.value, (row.value - low) / z, (high - row.value) / z, row.error_bound or 0)

    def _unseen_rows(self, value: float, rows: float) -> tuple[float, float]:
        """The interval reaches only toward a bound that the metric has."""
        lowest, highest = (bound if math.isfinite(bound) else value for bound in self.measure.metric.bounds)
        return significance.unseen_rows(value, lowest, highest, rows, self.reading.z)

    @cached_property
    def _class_tables(self) -> dict[tuple[object, ...], pl.DataFrame]:
        """By place, the classes that have a value and a share in the average. They stay frames, as they may be many."""
        keys, of_a_class = ["model", "segment", "class"], pl.col("class").is_not_null()
        shares = self.reading.table(MetricRow, of_a_class, metric="prevalence").select(*keys, share="value")
        table = self.reading.table(MetricRow, of_a_class, pl.col("value").is_not_null(), metric=self.measure.name)
        table = table.join(shares, keys, maintain_order="left")
        if self.measure.average == "macro":
            table = table.with_columns(share=1.0)
        share = pl.col("share")
        table = table.with_columns(share / share.sum().over("model", "segment")).filter(share > 0)
        return table.partition_by("model", "segment", as_dict=True)

    def _classes(self, place: Place) -> list[_AveragedClass]:
        table = self._class_tables.get(place)
        return [] if table is None else list(_AveragedClass.from_frame(table))

    def _from_classes(self, place: Place, average: float) -> Uncertain | None:
        """The weighted sum of the classes' errors, which is the most that they can add up to."""
        classes = [(row.share, self._of_row(row)) for row in self._classes(place)]
        if not any(own for _, own in classes):
            return None
        unknown = 1 / self.reading.z  # a class with one row may lie anywhere
        return Uncertain(
            average,
            sum(share * (own.error_below if own else unknown) for share, own in classes),
            sum(share * (own.error_above if own else unknown) for share, own in classes),
            self.rows[place].error_bound or 0,
        )
