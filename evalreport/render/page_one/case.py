"""The facts that every part of page one must agree on: whose case it is, what stands in its way, and where."""

import math
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport.render.checks import Check, needs_labels, numbered
from evalreport.render.page_one.tally import Tallies, Tally
from evalreport.render.view import Finding, View
from evalreport.results.reading import Measure
from evalreport.results.rows import ALL_MODELS, DRIFTS, GroupRow, ObstacleRow
from evalreport.wording import WHOLE_DATASET

SLIPPED = 1.2  # times the earlier mistakes, beside their noise
_RESTATE_AN_OBSTACLE = ("broken_segment", "missing_predictions")


@dataclass(frozen=True)
class Spot:
    """The group in which a model fails."""

    model: str
    group: GroupRow
    measure: Measure  # in which it does
    is_against_its_whole: bool = False  # and not against another model, or its own past


@dataclass(frozen=True)
class Case:
    view: View

    @property
    def model(self) -> str:
        return self.view.in_question

    @property
    def other(self) -> str | None:
        return self.view.advice.compared_with

    @property
    def to_use(self) -> str | None:
        return self.view.advice.action_model

    @property
    def gain(self) -> float:
        """Of the model over the other, in the recommended metric. Positive is better."""
        return self.view.quality.metric.sign * (self.view.advice.difference or 0)

    @property
    def is_unranked(self) -> bool:
        """The recommended metric has no value for one of the two."""
        return any(self.view.value(model, self.view.quality) is None for model in (self.model, self.other) if model)

    @property
    def has_slipped(self) -> bool:
        """A model without a rival does much worse than its earlier rates, whether or not a test has shown that."""
        ours, theirs = self.tallied(self.model)
        if ours is None or theirs is None or not theirs.is_earlier:
            return False
        mistakes = [(ours.missed, theirs.missed), (ours.false_alarms or 0, theirs.false_alarms or 0)]
        return any(now > SLIPPED * earlier + 3 * math.sqrt(earlier + 1) for now, earlier in mistakes)

    @cached_property
    def tallies(self) -> Tallies:
        return Tallies(self.view)

    def tallied(self, model: str, segment: str = WHOLE_DATASET) -> tuple[Tally | None, Tally | None]:
        """The model's own, and that of the model or the earlier run that it is measured against."""
        other = self.other if model == self.model else self.model
        theirs = self.tallies.of(other, segment) if other else self.tallies.earlier(segment)
        return self.tallies.of(model, segment), theirs

    @cached_property
    def _obstacles(self) -> list[ObstacleRow]:
        return self.view.rows(ObstacleRow)

    def obstacles(self, model: str | None) -> list[ObstacleRow]:
        return [obstacle for obstacle in self._obstacles if obstacle.model == model]

    def gravest_obstacle(self, model: str) -> ObstacleRow:
        """Of several failed checks, that in the group which the page shows."""
        first, *others = self.obstacles(model)
        shown = self.spot.group.segment if self.spot and self.spot.model == model else None
        return next((own for own in others if (own.cause, own.segment) == (first.cause, shown)), first)

    @cached_property
    def objections(self) -> list[Check]:
        """The checks that block, then those that warn, each with those of the model in question first."""
        checks = numbered(self.view.results).filter(pl.col("blocks") | pl.col("warns"))
        if not self.view.has_labels:  # the sentence on the pending labels speaks for these
            checks = checks.remove(needs_labels(self.view), dataset=self.view.dataset)
        is_own = pl.col("model").is_in([self.model, ALL_MODELS])
        return list(Check.from_frame(checks.sort("warns", ~is_own, maintain_order=True)))

    @cached_property
    def findings(self) -> list[Finding]:
        return self.view.findings(pl.col("dataset") == self.view.dataset)

    def restates_an_obstacle(self, finding: Finding) -> bool:
        obstacles = self.obstacles(finding.model)
        if finding.code not in _RESTATE_AN_OBSTACLE:
            return False
        is_there = self.view.anchors.segment_of(finding) in {obstacle.segment for obstacle in obstacles}
        return is_there or (finding.severity == "critical" and any(own.cause == "worse_in_group" for own in obstacles))

    @cached_property
    def flaw(self) -> Finding | None:
        """The gravest of the model that would be in use. What has changed comes first."""
        model = self.to_use or self.model
        flaws = [own for own in self.findings if own.model == model and own.gist and not self.restates_an_obstacle(own)]
        return min(flaws, key=lambda finding: finding.code not in DRIFTS, default=None)

    def _failed_group(self, model: str) -> Spot | None:
        """Of a check that the model passes on the whole: the group that is furthest from the limit."""
        view = self.view
        failed = [own for own in self.objections if own.blocks and (own.model, own.dataset) == (model, view.dataset)]
        everywhere = {check.name for check in failed if check.segment == WHOLE_DATASET}
        failed = [check for check in failed if check.name not in everywhere and check.segment in view.groups]
        # A ratio fails in two groups at once, and may do so where the model is at its best.
        failed = [check for check in failed if not view.is_of_a_ratio(check)]
        if not failed:
            return None
        alike = (check for check in failed if check.name == failed[0].name)
        worst = max(alike, key=lambda check: abs((check.value or 0) - (check.limit or 0)))
        return Spot(model, view.groups[worst.segment], view.scoped(worst.metric, worst.average, worst.class_name))

    @cached_property
    def spot(self) -> Spot | None:
        if not self.view.has_labels:  # every finding and count of a group needs them
            return None
        groups = self.view.groups
        contenders = [self.model]
        if self.view.baseline and self.view.baseline != self.model:
            contenders.append(self.view.baseline)
        for model in contenders:
            for obstacle in (own for own in self.obstacles(model) if own.cause == "worse_in_group"):
                if obstacle.segment != WHOLE_DATASET and obstacle.segment in groups:
                    return Spot(model, groups[obstacle.segment], self.view.quality)
            if spot := self._failed_group(model):
                return spot
        if self.flaw and (segment := self.view.anchors.segment_of(self.flaw)):
            is_standing = self.flaw.code not in DRIFTS
            by_ranking = is_standing and self.view.has("roc_auc")
            measure = self.view.measure("roc_auc") if by_ranking else self.view.quality
            return Spot(str(self.flaw.model), groups[segment], measure, is_against_its_whole=is_standing)
        return None
