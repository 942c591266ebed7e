"""What a model gets right and wrong, in totals, and the words for them."""

from dataclasses import dataclass
from functools import cached_property

from evalreport.metrics.selections import TALLIED
from evalreport.render.view import View
from evalreport.results.reading import Measure, Place
from evalreport.results.rows import EarlierRateRow, GroupRow, MetricRow
from evalreport.wording import WHOLE_DATASET, count


@dataclass(frozen=True)
class Tally:
    """Of a binary task, the positives that are caught. Of the others, the rows that are answered rightly."""

    name: str  # a model's, or an earlier run's
    found: float
    sought: float
    false_alarms: float | None = None  # this and the rest are for a binary task
    negatives: float = 0
    cost: float | None = None
    is_earlier: bool = False  # what the rates of that run would give on these rows

    @property
    def missed(self) -> float:
        return self.sought - self.found

    @property
    def flagged(self) -> float:
        return self.found + (self.false_alarms or 0)

    def beside(self, figure: str, is_named: bool = True) -> str:
        """Its own figure, after another's."""
        if self.is_earlier and not is_named:
            return f"against {figure} at its earlier rate"
        return (
            f"against {figure} at the rate of {self.name}" if self.is_earlier else f"against {figure} for {self.name}"
        )


def _total(rate: float | None, size: float) -> float:
    return round((rate or 0) * size, 6)  # a whole count stays whole


def _from_rates(view: View, name: str, group: GroupRow, rates: dict[str, float | None], earlier: bool) -> Tally | None:
    def total(rate: float | None, size: float) -> float:
        return round(_total(rate, size)) if earlier and size >= 10 else _total(rate, size)

    if view.task.kind != "binary":
        right = rates.get(TALLIED[view.task.kind][0])
        return None if right is None else Tally(name, total(right, group.weight), group.weight, is_earlier=earlier)
    positives = group.positives or 0
    negatives, recall, alarms, cost = group.weight - positives, *map(rates.get, TALLIED["binary"])
    if not group.weight or (positives and recall is None) or (negatives and alarms is None):
        return None
    cost = None if cost is None else _total(cost, group.weight)
    return Tally(name, total(recall, positives), positives, total(alarms, negatives), negatives, cost, earlier)


@dataclass(frozen=True)
class Tallies:
    view: View

    @cached_property
    def _rates(self) -> dict[str, dict[Place, MetricRow]]:
        return {name: self.view.by_group(MetricRow, Measure(name)) for name in TALLIED[self.view.task.kind]}

    @cached_property
    def _earlier(self) -> dict[str, list[EarlierRateRow]]:
        found: dict[str, list[EarlierRateRow]] = {}
        for row in self.view.rows(EarlierRateRow):
            found.setdefault(row.segment, []).append(row)
        return found

    def of(self, model: str, segment: str = WHOLE_DATASET) -> Tally | None:
        """None where the model gives no answers."""
        rates = {name: rows[model, segment].value for name, rows in self._rates.items() if (model, segment) in rows}
        return _from_rates(self.view, model, self.view.groups[segment], rates, earlier=False)

    def earlier(self, segment: str = WHOLE_DATASET) -> Tally | None:
        if not (rows := self._earlier.get(segment)):
            return None
        rates: dict[str, float | None] = {row.metric: row.value for row in rows}
        return _from_rates(self.view, rows[0].reference, self.view.groups[segment], rates, earlier=True)


def more_or_fewer(difference: float) -> str:
    """`25 more`, `3 fewer` or `as many`."""
    difference = round(difference, 6)
    return f"{count(abs(difference))} {'more' if difference > 0 else 'fewer'}" if difference else "as many"


def false_alarms(amount: str) -> str:
    return f"{amount} false {'alarm' if amount.split()[0] == '1' else 'alarms'}"


def cases(view: View, amount: str) -> str:
    return f"{amount} {view.cases().removesuffix('s' if amount.split()[0] == '1' else '')}"


def right_answers(view: View, rows: str) -> str:
    """Follows "gets"."""
    return f"{rows} right" if view.task.kind == "multiclass" else f"every label right on {rows}"


def record(view: View, tally: Tally) -> str:
    """Follows the model's name."""
    share = f"{count(tally.found)} of {count(tally.sought)}"
    if tally.false_alarms is None:
        return f"gets {right_answers(view, f'{share} {view.rows_name}')}"
    alarms = false_alarms(count(tally.false_alarms))
    return f"catches {share} {view.cases()}, with {alarms}" if tally.sought else f"raises {alarms}"


def change(view: View, ours: Tally, theirs: Tally) -> str:
    """Follows "would". A trade-off shows both sides."""
    found = ours.found - theirs.found
    if ours.false_alarms is None or theirs.false_alarms is None:
        rows = f"of the {view.rows_name}" if abs(found) == 1 else view.rows_name
        return f"get {right_answers(view, f'{more_or_fewer(found)} {rows}')}"
    alarms = ours.false_alarms - theirs.false_alarms
    joint = ", but" if found * alarms > 0 else " and"
    return f"catch {cases(view, more_or_fewer(found))}{joint} raise {false_alarms(more_or_fewer(alarms))}"


def saving(view: View, amount: float) -> str:
    """Follows "would"."""
    if not round(amount, 6):
        return "cost the same"
    return f"save {view.money(amount)}" if amount > 0 else f"cost {view.money(-amount)} more"
