"""The count in which a group's failure shows. The answer and the chart use the same one."""

import math
from dataclasses import dataclass

from evalreport.metrics.selections import TALLIED
from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.tally import Tally, false_alarms, right_answers
from evalreport.render.view import View
from evalreport.wording import count, percent

SHOWS_FROM = 1  # standard errors of harm
_COUNTED = {"recall": False, "false_negative_rate": False, "false_positive_rate": True, "specificity": True}


@dataclass(frozen=True)
class Lens:
    view: View
    on_false_alarms: bool = False

    def part(self, tally: Tally) -> float:
        return (tally.false_alarms or 0) if self.on_false_alarms else tally.found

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
            f"raises {false_alarms(count(self.part(tally)))}" if self.on_false_alarms else self.does(self.figure(tally))
        )

    def in_percent(self, tally: Tally) -> str:
        return self.does(f"{percent(self.share(tally), 0)} of")

    def does(self, amount: str) -> str:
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


def lenses(view: View) -> list[Lens]:
    return [Lens(view), Lens(view, on_false_alarms=True)] if view.task.kind == "binary" else [Lens(view)]


def yardstick(case: Case, spot: Spot) -> Tally | None:
    """The other model there, or the earlier rates, or else the model's own record on the whole."""
    _, theirs = case.tallied(spot.model, spot.group.segment)
    return theirs if theirs and not spot.is_against_its_whole else case.tallies.of(spot.model)


def lens_on(case: Case, spot: Spot) -> Lens | None:
    """None if the failure does not show in the counts, as one of ranking or of a single class need not."""
    view, measure = case.view, spot.measure
    ours, usual = case.tallies.of(spot.model, spot.group.segment), yardstick(case, spot)
    if ours is None or usual is None or measure.class_name:
        return None
    if view.task.kind == "binary" and measure.name in _COUNTED:
        lens = Lens(view, on_false_alarms=_COUNTED[measure.name])
        return lens if lens.whole(ours) else None
    if measure.name in TALLIED[view.task.kind]:
        return Lens(view)
    lens = max(lenses(view), key=lambda own: own.harm(ours, usual))
    return lens if lens.harm(ours, usual) >= SHOWS_FROM else None
