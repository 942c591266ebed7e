"""What a model gets right and wrong, in totals, and the words for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from evalreport.metrics.selections import TALLIED
from evalreport.render.view import View
from evalreport.results.reading import Measure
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
    """Without the last digits of the product, so that a whole count stays whole and all stays all."""
    return size if rate == 1 else float(f"{(rate or 0) * size:.12g}")


def _from_rates(view: View, name: str, group: GroupRow, rates: Sequence[float | None]) -> Tally | None:
    """`rates` are those of `TALLIED`."""
    if view.task.kind != "binary":
        return None if rates[0] is None else Tally(name, _total(rates[0], group.weight), group.weight)
    (recall, alarms), positives = rates, group.positives or 0
    negatives = group.weight - positives
    if not group.weight or (positives and recall is None) or (negatives and alarms is None):
        return None
    return Tally(name, _total(recall, positives), positives, _total(alarms, negatives), negatives)


@dataclass(frozen=True)
class Tallies:
    view: View

    @cached_property
    def _values(self) -> dict[tuple[str, str, str], float | None]:
        """By metric, model and segment."""
        wanted = pl.col("metric").is_in([*TALLIED[self.view.task.kind], "cost"]) & pl.col("class").is_null()
        rows = self.view.table(MetricRow, wanted, average=None).select("metric", "model", "segment", "value")
        return {(metric, model, segment): value for metric, model, segment, value in rows.iter_rows()}

    @cached_property
    def _earlier(self) -> dict[tuple[str, str], EarlierRateRow]:
        return {(row.metric, row.segment): row for row in self.view.rows(EarlierRateRow)}

    def of(self, model: str, segment: str = WHOLE_DATASET) -> Tally | None:
        """None where the model gives no answers."""
        view, group, cost = self.view, self.view.groups[segment], self._values.get(("cost", model, segment))
        rates = [self._values.get((metric, model, segment)) for metric in TALLIED[view.task.kind]]
        tally = _from_rates(view, model, group, rates)
        return replace(tally, cost=_total(cost, group.weight)) if tally and cost is not None else tally

    def earlier(self, segment: str = WHOLE_DATASET) -> Tally | None:
        """What the earlier rates would give on these rows, in whole counts."""
        view, costs = self.view, self.view.settings.costs
        rows = [self._earlier.get((metric, segment)) for metric in TALLIED[view.task.kind]]
        name = next((row.reference for row in rows if row), None)
        tally = name and _from_rates(view, name, view.groups[segment], [row.value if row else None for row in rows])
        if not tally:
            return None
        tally = replace(tally, found=_whole(tally.found, tally.sought), is_earlier=True)
        if tally.false_alarms is None:
            return tally
        alarms, cost = _whole(tally.false_alarms, tally.negatives), None
        if costs and not costs.columns:  # no rate tells which rows' own costs would have been spared
            cost = alarms * costs.numbers["false_positive"] + tally.missed * costs.numbers["false_negative"]
        return replace(tally, false_alarms=alarms, cost=cost)


def _whole(amount: float, out_of: float) -> float:
    """Weights may add up to very little, and then stay as they are."""
    return min(round(amount), out_of) if out_of >= 10 else amount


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


@dataclass(frozen=True)
class ClassTally:
    name: str
    title: str  # such as "class “8”"
    found: float
    missed: float
    false_alarms: float

    @property
    def alarms(self) -> str:
        return false_alarms(count(self.false_alarms))


def class_tally(view: View, model: str, name: str) -> ClassTally:
    found, missed, alarms = (view.value(model, Measure(cell, None, name)) or 0 for cell in ("tp", "fn", "fp"))
    return ClassTally(name, f"{view.class_word} “{name}”", found, missed, alarms)


def worst_class(view: View, model: str) -> ClassTally | None:
    """None in a binary task, and without any mistake."""
    names = [] if view.task.kind == "binary" else view.worst_classes(model)
    worst = class_tally(view, model, names[0]) if names else None
    return worst if worst and (worst.missed or worst.false_alarms) else None
