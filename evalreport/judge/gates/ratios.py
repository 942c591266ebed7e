"""The `min_ratio` gate: a check for each group, against the group that its column is compared to."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nlargest
from itertools import product

from evalreport import significance
from evalreport.judge.differences import ROUNDING, NormalDifference
from evalreport.judge.estimates import Uncertain
from evalreport.judge.gaps import GroupValue, judged
from evalreport.judge.gates.check import Check, Gating
from evalreport.judge.gates.limits import told_apart
from evalreport.judge.gates.strictness import untestable
from evalreport.results.reading import Place
from evalreport.results.rows import GroupRow, RatioRow
from evalreport.wording import decimal

_CONTENDERS = 10  # of each kind, among thousands of groups


@dataclass(frozen=True)
class _Picked:
    """The least room that a group has against any of `among` others. A shortfall is corrected for that choice."""

    room: NormalDifference
    among: int

    @property
    def size(self) -> float:
        return self.room.size

    def z(self, null: float) -> float:
        z = self.room.z(null)
        chance = min(self.among * float(significance.tail(-z)), 0.5)
        return significance.quantile(chance) if z < 0 < chance else z

    def at_face_value(self) -> None:
        return None


@dataclass(frozen=True)
class _Yardstick:
    group: GroupRow
    # What a test compares with. Without `compare_to`, any group may truly be the highest.
    rivals: Sequence[GroupValue]
    among: int  # that each group is in effect compared with


def _contenders(groups: Sequence[GroupValue]) -> list[GroupValue]:
    """Those with the highest rate, and with the highest reach either way, so that no small group hides a large one."""
    reaches: list[Callable[[GroupValue], float]] = [
        lambda group: group.value,
        lambda group: group.value - 3 * group.estimate.error_below,
        lambda group: group.value + 3 * group.estimate.error_above,
    ]
    return list(dict.fromkeys(group for reach in reaches for group in nlargest(_CONTENDERS, groups, reach)))


@dataclass(frozen=True)
class Ratios:
    gating: Gating
    limit: float

    @cached_property
    def _rows(self) -> dict[Place, RatioRow]:
        rows = self.gating.reading.rows(RatioRow, metric=self.gating.measure.name)
        return {(row.model, row.segment): row for row in rows}

    @cached_property
    def _yardsticks(self) -> dict[tuple[str, str], _Yardstick]:
        """By model and column."""
        found, gating = {}, self.gating
        for model, (column, groups) in product(gating.models, gating.columns.items()):
            if other := next((group for group in groups if self._rows[model, group.segment].is_base), None):
                rivals = judged(gating.estimates, model, [other] if other.compare_to else groups)
                found[model, column] = _Yardstick(other, _contenders(rivals), max(len(rivals) - 1, 1))
        return found

    def compare(self, check: Check) -> Check:
        """From a check of the group's rate to one of its ratio."""
        gating, row = self.gating, self._rows.get((check.model, check.segment))
        if row is None or check.reason:
            return replace(check, value=row.ratio if row else None)
        group, rate = gating.reading.groups[check.segment], gating.measure.format(row.value)
        yardstick = self._yardsticks.get((check.model, str(group.column)))
        check = replace(check, value=row.ratio, reason=f"is {rate}.")
        if yardstick is None or row.ratio is None:
            return check.blocked(str(row.note))
        if gating.reading.gives_one_answer(check.model):  # so every group is treated alike
            return check.blocked(f"But {check.model} gives one answer to all {gating.reading.rows_name}.")
        other = yardstick.group
        if gating.estimates.is_small(other):
            too_few = gating.too_few(gating.estimates.rows_in(other))
            return check.blocked(f"It is compared to {other.label}, which {too_few}")
        if group is other:
            role = "The others are compared to it." if group.compare_to else "That is the highest of its column."
            check = replace(check.saying(role), status="pass")
        else:
            passes, (ratio, limit) = row.ratio >= self.limit - ROUNDING, told_apart(decimal, row.ratio, self.limit)
            reason = (
                f"is {rate}, against {gating.measure.format(self._rows[check.model, other.segment].value)} in "
                f"{other.label}. The ratio of {ratio} {'meets' if passes else 'is below'} the minimum of {limit}."
            )
            check = replace(check, status="pass" if passes else "fail", reason=reason)
        needs_no_test = gating.gate.strictness == "point" or group.compare_to
        return check if needs_no_test else self._ready_for_a_test(check, yardstick)

    def _ready_for_a_test(self, check: Check, yardstick: _Yardstick) -> Check:
        """Of rate − limit × the other's rate, which unlike the ratio's logarithm has an error at a rate of 0."""
        own = self.gating.estimates.uncertain((check.model, check.segment))
        others = [rival.estimate for rival in yardstick.rivals if rival.segment != check.segment]
        if own is None or not others:
            return untestable(self.gating, check)
        rooms = (own.minus(_times(other, self.limit)) for other in others)
        least = min(rooms, key=lambda room: room.z(0))
        return replace(check, status="undecided", gain=_Picked(least, yardstick.among))

    def by_column(self, checks: Sequence[Check]) -> list[Check]:
        """A column in which nothing could be compared blocks. Else the `compare_to` group's pass says nothing."""
        groups, kept = self.gating.reading.groups, []

        def column(check: Check) -> tuple[str, frozenset[str]]:
            return check.model, frozenset(json.loads(check.segment))

        def is_base(check: Check) -> bool:
            row = self._rows.get((check.model, check.segment))
            return row is not None and row.is_base

        compared = {column(check) for check in checks if check.status != "undecided" and not is_base(check)}
        for check in checks:
            if column(check) not in compared and not check.blocks and check.status != "fail":
                kept.append(check.blocked("No two groups of its column could be compared."))
            elif not (is_base(check) and groups[check.segment].compare_to and check.status == "pass"):
                kept.append(check)
        return kept


def _times(rate: Uncertain, factor: float) -> Uncertain:
    return Uncertain(factor * rate.value, factor * rate.error_below, factor * rate.error_above)
