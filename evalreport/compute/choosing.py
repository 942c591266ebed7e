"""Settles each score column's thresholds: as given, by its labels, or by how many rows it may flag."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from evalreport import wording
from evalreport.compute import thresholds
from evalreport.compute.decisions import Decisions
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.plan import Plan
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.table import Sweep
from evalreport.compute.thresholds import Choice, Choices
from evalreport.compute.totals import weighted_sum
from evalreport.config import Config
from evalreport.config.decisions import Threshold
from evalreport.errors import InputError
from evalreport.results.basis import Basis
from evalreport.results.comparability import difference_of_scores
from evalreport.results.reading import Measure


@dataclass(frozen=True)
class Chooser:
    config: Config
    plan: Plan
    dataset: str
    everyone: Rows  # labelled or pending
    has_pending: bool
    reference: Basis | None  # None in the reference itself
    tuned: Choices | None  # chosen on another dataset
    baseline_flags: Mapping[int, float] = field(default_factory=dict)  # by class, once its thresholds are settled

    def rule(self, column: ScoreColumn) -> Threshold:
        task = self.plan.task
        rule = self.config.threshold_of(task.models[column.model].name, task.targets[column.class_ or 0])
        is_idle = rule.rule in ("reference", "match") and not thresholds.uses_threshold(task, column.model)
        if is_idle or (rule.rule == "reference" and self.reference is None):
            return self.config.default_threshold
        return rule

    def waits_for_baseline(self, column: ScoreColumn) -> bool:
        return not self.tuned and self.rule(column).rule == "match"

    def choose(self, column: ScoreColumn, sweep: Sweep | None) -> Sequence[Choice]:
        """The configured rule's first, and in a binary task the other rules'. `sweep` is None without labels."""
        if self.tuned:
            return self.tuned[column]
        rules = [self.rule(column)]
        if self.plan.task.kind == "binary" and sweep is not None:
            rules += thresholds.other_rules(self.config, rules[0])
        found = {rule: self._without_labels(column, rule) for rule in rules}
        by_labels = [rule for rule in rules if found[rule] is None]
        if sweep is None:
            found |= {rule: self._unmet(rule) for rule in by_labels}
        elif by_labels:
            chosen = thresholds.choose(sweep, by_labels, self.dataset, self.config.costs)
            found |= dict(zip(by_labels, chosen, strict=True))
        return list(filter(None, found.values()))

    def _unmet(self, rule: Threshold) -> Choice:
        title, note = thresholds.title_of(rule), "there are no labels yet to choose a threshold by"
        return Choice(rule.rule, title, f"the {title}", None, self.dataset, note)

    def _without_labels(self, column: ScoreColumn, rule: Threshold) -> Choice | None:
        if rule.rule == "fixed":
            sign = self.plan.task.models[column.model].sign
            return Choice("fixed", "as configured", "as configured", sign * (rule.value or 0))
        if rule.rule == "reference" and self.reference:
            return self._as_in(self.reference, column)
        if rule.rule == "match":
            title = f"as many flags as {self.config.baseline}"
            return self._within(column, self.baseline_flags[column.class_ or 0], rule, title)
        if rule.rule == "max_flags":
            return self._within(column, rule.value or 0, rule, f"at most {wording.count(rule.value)} flags")
        if rule.rule == "max_flag_rate" and self.has_pending:  # pending rows are flagged, and use the budget too
            budget = (rule.value or 0) * self.everyone.ladder(column).weight
            return self._within(column, budget, rule, thresholds.title_of(rule))
        return None

    def _within(self, column: ScoreColumn, budget: float, rule: Threshold, title: str) -> Choice:
        threshold = self.everyone.ladder(column).lowest_within(budget)
        first = "lowest" if self.plan.task.models[column.model].lower_is_positive else "top"
        note = f"even the {first} score alone would flag too many" if threshold is None else None
        return Choice(rule.rule, title, title, threshold, note=note)

    def _as_in(self, reference: Basis, column: ScoreColumn) -> Choice:
        task, then = self.plan.task, reference.reading
        model, class_name = task.models[column.model], task.targets[column.class_ or 0]
        threshold = then.value(model.name, Measure("threshold", None, class_name))
        obstacle = difference_of_scores(then.task, task, model.name)
        if obstacle or threshold is None:
            whose = model.name if class_name is None else f"{model.name}, class {class_name}"
            raise InputError(
                f"threshold: reference finds none for {whose} in {reference.name}: {obstacle or 'it has none'}. "
                "Give this model a threshold of its own, or name another reference."
            )
        title = f"as in {reference.name}"
        return Choice("reference", title, title, model.sign * threshold)


def flagged_weights(rows: Rows, plan: Plan, model: int, choices: Choices) -> dict[int, float]:
    """By class."""
    decisions = Decisions(rows.layout, plan, thresholds.in_use(plan.task, choices))
    layout = rows.layout

    def count(frame: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        for class_ in layout.classes:
            flagged = decisions.flagged(model, class_).cast(pl.Float64)
            yield class_, frame.select(weight=weighted_sum(flagged, layout.weight))

    return {class_: table.item() for class_, table in rows.reduce(count, "Counting flags").items()}
