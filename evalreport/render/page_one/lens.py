"""The count in which a group's failure shows. The answer and the chart use the same one."""

import math
from dataclasses import dataclass

from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.tally import Tally, false_alarms, right_answers
from evalreport.render.view import View
from evalreport.wording import count, percent

_OF_CATCHES = ("recall", "false_negative_rate", "recall_by_value", "negative_predictive_value")
_OF_FALSE_ALARMS = ("false_positive_rate", "specificity", "precision", "pass_rate", "flag_rate")


@dataclass(frozen=True)
class Lens:
    view: View
    on_false_alarms: bool = False

    def part(self, tally: Tally) -> float:
        return tally.false_alarms or 0 if self.on_false_alarms else tally.found

    def whole(self, tally: Tally) -> float:
        return tally.negatives if self.on_false_alarms else tally.sought

    def share(self, tally: Tally) -> float | None:
        return self.part(tally) / self.whole(tally) if self.whole(tally) else None

    def badness(self, tally: Tally) -> float:
        return (self.share(tally) or 0) * (1 if self.on_false_alarms else -1)

    def harm(self, ours: Tally, usual: Tally) -> float:
        """Roughly in standard errors, so that misses and false alarms can be weighed against each other."""
        share = ((self.share(ours) or 0) + (self.share(usual) or 0)) / 2
        spread = math.sqrt(share * (1 - share) / self.whole(ours)) if self.whole(ours) and 0 < share < 1 else math.inf
        return (self.badness(ours) - self.badness(usual)) / spread

    def figure(self, tally: Tally) -> str:
        return f"{count(self.part(tally))} of {count(self.whole(tally))}"

    def in_counts(self, tally: Tally) -> str:
        """Follows the model's name."""
        return (
            f"raises {false_alarms(count(self.part(tally)))}"
            if self.on_false_alarms
            else self._does(self.figure(tally))
        )

    def in_percent(self, tally: Tally) -> str:
        return self._does(f"{percent(self.share(tally), 0)} of")

    def _does(self, amount: str) -> str:
        view = self.view
        if view.task.kind != "binary":
            return f"gets {right_answers(view, f'{amount} {view.rows_name}')}"
        return (
            f"wrongly flags {amount} {view.cases(False)}"
            if self.on_false_alarms
            else f"catches {amount} {view.cases()}"
        )

    @property
    def title(self) -> str:
        view = self.view
        if view.task.kind != "binary":
            return f"Share of {view.rows_name} " + (
                "answered rightly" if view.task.kind == "multiclass" else "with every label right"
            )
        return (
            f"Share of {view.cases(False)} wrongly flagged"
            if self.on_false_alarms
            else f"Share of {view.cases()} caught"
        )


def lens_on(case: Case, spot: Spot) -> Lens:
    """Against the other model there, or else against the model's own record on the whole."""
    ours, theirs = case.tallied(spot.model, spot.group.segment)
    usual = theirs if theirs and not spot.beside_its_other_groups else case.tallies.of(spot.model)
    if ours is None or usual is None or ours.false_alarms is None:
        return Lens(case.view)
    if spot.metric in _OF_CATCHES + _OF_FALSE_ALARMS:
        return Lens(case.view, spot.metric in _OF_FALSE_ALARMS)
    return max(Lens(case.view), Lens(case.view, on_false_alarms=True), key=lambda lens: lens.harm(ours, usual))
