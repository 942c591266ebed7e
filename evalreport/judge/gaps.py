"""How far apart the groups of each segment column lie, and whether that is more than noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from evalreport import significance
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Estimates, Uncertain
from evalreport.judge.score_bands import ScoreBands
from evalreport.metrics.selections import GAP_SEARCH
from evalreport.results.reading import Reading
from evalreport.results.rows import GapRow, GroupRow

LARGE_GAP = 0.1  # of ROC AUC, or of a rate
_CONTENDERS = 30  # at each end, among thousands of groups


@dataclass(frozen=True)
class GroupValue:
    segment: str
    name: str
    estimate: Uncertain

    @property
    def value(self) -> float:
        return self.estimate.value


@dataclass(frozen=True)
class Gap:
    higher: GroupValue
    lower: GroupValue
    groups: int  # that the pair was picked from

    @property
    def difference(self) -> NormalDifference:
        return self.higher.estimate.minus(self.lower.estimate)

    @property
    def size(self) -> float:
        return self.higher.value - self.lower.value

    def p_value(self, beyond: float = 0) -> float:
        """Corrected for every ordered pair that could have been picked."""
        return min(1.0, self.groups * (self.groups - 1) * float(significance.tail(self.difference.z(beyond))))


def judged(estimates: Estimates, model: str, groups: Sequence[GroupRow]) -> list[GroupValue]:
    """A model's values in the groups that are large enough to be tested."""
    return [
        GroupValue(group.segment, group.name, estimate)
        for group in groups
        if not estimates.is_small(group) and (estimate := estimates.uncertain((model, group.segment)))
    ]


def widest_gap(values: Sequence[GroupValue]) -> Gap:
    lowest, *_, highest = sorted(values, key=lambda group: group.value)
    return Gap(highest, lowest, len(values))


def clearest_gaps(values: Sequence[GroupValue], beyond: float = 0) -> list[Gap]:
    """Clearest first. The extreme groups are often the small, noisy ones, so other pairs are tried too."""
    z = significance.quantile(1 - 0.05 / len(values) ** 2)  # about what a pair must reach
    highs = sorted(values, key=lambda group: z * group.estimate.error_below - group.value)[:_CONTENDERS]
    lows = sorted(values, key=lambda group: z * group.estimate.error_above + group.value)[:_CONTENDERS]
    gaps = [widest_gap(values)]
    gaps += [Gap(higher, lower, len(values)) for higher, lower in product(highs, lows) if higher.value > lower.value]
    return sorted(gaps, key=lambda gap: (-gap.difference.z(beyond), -gap.size))


def _shown(values: Sequence[GroupValue], alpha: float) -> Gap:
    """The clearest pair, unless a slight gap between two huge groups would hide a large one that is clear too."""
    gaps = clearest_gaps(values)
    large = next((gap for gap in gaps if gap.size >= LARGE_GAP), None)
    return large if large and large.p_value() < alpha else gaps[0]


def find_gaps(reading: Reading) -> Iterator[GapRow]:
    score_bands = ScoreBands(reading)
    compared = [Estimates(reading, reading.measure(name)) for name in GAP_SEARCH[reading.task.kind]]
    for model, (column, groups), estimates in product(reading.models, reading.columns.items(), compared):
        if len(values := judged(estimates, model, groups)) > 1:
            gap = _shown(values, reading.alpha)
            yield GapRow(
                dataset=reading.dataset,
                model=model,
                column=column,
                average=estimates.measure.average,
                metric=estimates.measure.name,
                gap=gap.size,
                ratio=gap.lower.value / gap.higher.value if gap.higher.value else None,
                highest=gap.higher.name,
                lowest=gap.lower.name,
                highest_value=gap.higher.value,
                lowest_value=gap.lower.value,
                p_adjusted=gap.p_value(),
                beyond_noise=gap.p_value() < reading.alpha,
                across_score_bands=score_bands.explain_a_gap(model, groups[0]),
            )
