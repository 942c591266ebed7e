"""The action: switch, keep, choose or reject. It reads only the tables, so a saved report can be decided too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.judge.estimates import Estimates
from evalreport.judge.lead import Lead
from evalreport.judge.obstacles import find_obstacles
from evalreport.judge.skill import skill
from evalreport.results import Results
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import DRIFTS, Action, FindingRow, LeadVerdict, ObstacleRow, RecommendationRow
from evalreport.results.tables import conform
from evalreport.wording import WHOLE_DATASET

POWER_Z = 0.84  # a true difference of the size that was seen would then be shown four times in five
PLAINLY_FEWER = 0.5  # of the baseline's catches
_TURNED: dict[LeadVerdict, LeadVerdict] = {"better": "worse", "worse": "better", "higher": "lower", "lower": "higher"}


@dataclass(frozen=True)
class _Difference:
    verdict: LeadVerdict
    size: float | None = None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None

    def turned(self) -> "_Difference":
        size, low, high = (None if value is None else -value for value in (self.size, self.low, self.high))
        return replace(self, verdict=_TURNED.get(self.verdict, self.verdict), size=size, low=high, high=low)


@dataclass(frozen=True)
class _Contest:
    reading: Reading
    advice: RecommendationRow
    lead: Lead | None
    obstacles: Sequence[ObstacleRow]

    @property
    def measure(self) -> Measure:
        return self.reading.scoped(self.advice.metric, self.advice.average)

    @property
    def eligible(self) -> list[str]:
        """Best first."""
        ruled_out = {obstacle.model for obstacle in self.obstacles}
        eligible = [model for model in self.advice.ranking if model not in ruled_out]
        # Without labels, all that tells them apart is whether they give both answers.
        return eligible if self.reading.has_labels else sorted(eligible, key=self.reading.gives_one_answer)

    def action(self) -> tuple[Action, str | None]:
        baseline, eligible = self.reading.baseline, self.eligible
        if not eligible:
            return "reject", None
        if baseline is None:
            return "choose", eligible[0]
        for model in eligible:
            if baseline not in eligible or (model != baseline and self.difference(model, baseline).verdict == "better"):
                return "switch", model
        return "keep", baseline

    def pair(self, to_use: str | None) -> tuple[str, str | None]:
        """The model in question, and the one to compare it with."""
        baseline, ranking = self.reading.baseline, self.advice.ranking
        if len(ranking) == 1 or (to_use is None and ranking[0] == baseline):
            return ranking[0], None
        if baseline:
            challenger = next(model for model in ranking if model != baseline)
            if to_use == baseline == ranking[0]:
                return baseline, challenger
            return (to_use if to_use and to_use != baseline else challenger), baseline
        model = to_use or ranking[0]
        rivals = [other for other in self.eligible if other != model] or [other for other in ranking if other != model]
        if self.lead and model == self.advice.best_model and self.lead.rival in rivals:
            return model, self.lead.rival
        return model, rivals[0]

    def difference(self, model: str, other: str) -> _Difference:
        reading, measure, lead = self.reading, self.measure, self.lead
        ours, theirs = (reading.value(own, measure) for own in (model, other))
        if ours is None or theirs is None:
            return _Difference("untested")
        if ours == theirs:
            return _Difference("tied", 0)
        if reading.follows_tuning(measure, model, other):
            return _Difference("untested", ours - theirs)
        for test in (*(reading.against_baseline(own, measure) for own in (model, other)), lead and lead.test):
            if test and {test.model, test.baseline} == {model, other}:
                found = _Difference(test.verdict, test.difference, test.low, test.high, test.standard_error)
                return found if test.model == model else found.turned()
        if lead and (model, other) == (self.advice.best_model, lead.rival):
            return _Difference(lead.verdict, ours - theirs)
        return _Difference(self._unpaired(model, other), ours - theirs)

    def _unpaired(self, model: str, other: str) -> LeadVerdict:
        """For two models that no paired test has met. It overlooks small leads, so it never says "within noise"."""
        estimates = Estimates(self.reading, self.measure)
        ours, theirs = (estimates.uncertain((own, WHOLE_DATASET)) for own in (model, other))
        z = ours.gain_over(theirs, self.measure).z(0) if ours and theirs else 0
        return "untested" if abs(z) <= self.reading.z else "better" if z > 0 else "worse"

    def rows_to_settle(self, difference: _Difference) -> float | None:
        if difference.verdict != "within_noise" or not difference.size or not difference.standard_error:
            return None
        reading = self.reading
        return round(reading.whole.rows * ((reading.z + POWER_Z) * difference.standard_error / difference.size) ** 2)

    def lacks_data(self, model: str, difference: _Difference) -> bool:
        if not self.reading.has_labels:
            return True
        standing = skill(self.reading, model, self.measure).standing
        return standing in ("too_few", "unclear") or difference.verdict == "too_small"

    def is_badly_set(self, model: str) -> bool:
        """A metric of the scores says nothing of the threshold, at which a better model may do plainly worse."""
        reading, baseline = self.reading, self.reading.baseline
        if reading.gives_one_answer(model) or reading.lacks_a_threshold(model):
            return True
        if reading.task.kind != "binary" or self.measure.metric.at_threshold or baseline in (None, model):
            return False

        def is_worse(name: str, by: float) -> bool:
            """Clearly, and by this share of the baseline's value."""
            test, theirs = reading.against_baseline(model, Measure(name)), reading.value(str(baseline), Measure(name))
            return test is not None and test.verdict == "worse" and abs(test.difference or 0) >= by * (theirs or 0)

        if reading.settings.costs:
            return is_worse("cost", 0)
        return is_worse("recall", PLAINLY_FEWER) or (is_worse("recall", 0) and is_worse("false_positive_rate", 0))


def _imperative(reading: Reading, decided: RecommendationRow) -> str:
    model, is_alone = decided.action_model, len(reading.models) == 1
    if model is None:
        return f"Do not rely on {f'{reading.models[0]} as it stands' if is_alone else 'any of these models yet'}."
    reference = reading.settings.reference
    is_monitored = bool(is_alone and reference and reference.run and not reading.is_the_reference)
    if decided.action == "keep" or is_monitored:
        has_changed = not reading.table(FindingRow, pl.col("code").is_in(DRIFTS), model=model).is_empty()
        is_unsettled = decided.ranking[0] != model or (not is_alone and decided.difference is None)
        until = " for now" if decided.too_little_data or has_changed or is_unsettled else ""
        order = f"Keep using {model}{until}" if is_alone else f"Keep {model}{until}"
    elif decided.too_little_data or reading.value(model, reading.scoped(decided.metric, decided.average)) is None:
        order = f"Use {model} only on trial"
    else:
        order = f"Switch to {model}" if decided.action == "switch" else f"Use {model}"
    return f"{order}, but not at its present cut-off." if decided.badly_set else f"{order}."


def _sentence(reading: Reading, decided: RecommendationRow) -> str:
    doubt = "There is too little data to judge." if reading.has_labels else "Quality cannot be judged without labels."
    return f"{doubt} {_imperative(reading, decided)}" if decided.too_little_data else _imperative(reading, decided)


def _decided(contest: _Contest) -> RecommendationRow:
    action, to_use = contest.action()
    model, other = contest.pair(to_use)
    difference = contest.difference(model, other) if other else _Difference("untested")
    decided = replace(
        contest.advice,
        action=action,
        action_model=to_use,
        too_little_data=contest.lacks_data(to_use or model, difference),
        badly_set=to_use is not None and contest.is_badly_set(to_use),
        in_question=model,
        compared_with=other,
        difference=difference.size,
        difference_low=difference.low,
        difference_high=difference.high,
        difference_verdict=difference.verdict if other else None,
        rows_to_settle=contest.rows_to_settle(difference),
    )
    return replace(decided, action_sentence=_sentence(contest.reading, decided))


def decide(results: Results, leads: Mapping[str, Lead | None]) -> Results:
    """With an action for every dataset. One that `leads` lacks goes by the verdict that it has saved."""
    decided, obstacles = [], []
    for advice in RecommendationRow.from_frame(results.recommendations):
        reading = Reading(results, advice.dataset)
        saved = Lead(advice.rival, advice.lead) if advice.rival and advice.lead else None
        found = find_obstacles(reading, reading.scoped(advice.metric, advice.average))
        decided.append(_decided(_Contest(reading, advice, leads.get(advice.dataset, saved), found)))
        obstacles += found
    tables = {"recommendations": conform("recommendations", decided), "obstacles": conform("obstacles", obstacles)}
    return Results(results.run, {**results.tables, **tables})
