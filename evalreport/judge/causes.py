"""Puts into words what changed in the rows: which group grew, or which class."""

from typing import NamedTuple

from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ChangeRow, GroupRow, MetricRow
from evalreport.wording import describe_segment, listed, percent

NOTICEABLE = 0.1  # of the share of positives


class _Move(NamedTuple):
    group: GroupRow
    earlier_share: float
    share: float
    hardness: float  # how much worse than the whole its value is

    @property
    def growth(self) -> float:
        return self.share - self.earlier_share


def _from_to(earlier: float, share: float) -> str:
    return f"({percent(share, 0)}, {'up' if share > earlier else 'down'} from {percent(earlier, 0)})"


def cause_in_words(now: Reading, basis: Basis, measure: Measure, split: ChangeRow) -> str:
    """Follows "The drop comes from"."""
    sign = measure.metric.sign
    if split.column and split.gone_groups and split.gone_share > 0.05:
        return f"the lack of {now.rows_name} in {split.column} {listed(split.gone_groups, 3)}"
    if split.column and sign * (split.mix or 0) <= sign * (split.base_rate or 0):
        return _of_the_mix(now, basis, measure, split.model, split.column) + _one_sided(split)
    return _of_the_base_rate(now, basis.reading, split.column)


def _one_sided(split: ChangeRow) -> str:
    return f", while {listed(split.gone_groups, 3)} no longer occurs" if len(split.gone_groups) == 1 else ""


def _of_the_mix(now: Reading, basis: Basis, measure: Measure, model: str, column: str) -> str:
    then, segments, values = basis.reading, basis.segments(now), now.by_group(MetricRow, measure)
    overall, moves = now.value(model, measure) or 0, []
    for group in now.columns[column]:
        earlier, value = then.groups.get(segments.get(group.segment, "")), values[model, group.segment].value
        hardness = 0 if value is None else measure.metric.sign * (overall - value)
        moves.append(
            _Move(
                group, earlier.weight / then.whole.weight if earlier else 0, group.weight / now.whole.weight, hardness
            )
        )
    # Among the groups that grew, since "more of the hard ones" is easier to follow than "fewer of the easy ones".
    earlier_mean = sum(move.earlier_share * move.hardness for move in moves)
    grown = max(moves, key=lambda move: (max(move.growth, 0) * max(move.hardness - earlier_mean, 0), move.growth))
    place = describe_segment(grown.group.segment)
    is_harder = grown.hardness > earlier_mean
    if not grown.earlier_share:
        return f"{now.rows_name} in {place}, which is new" + (" and harder" if is_harder else "")
    more = f"more {now.rows_name} in {place} {_from_to(grown.earlier_share, grown.share)}"
    return f"{more}, which is harder" if is_harder else more


def _of_the_base_rate(now: Reading, then: Reading, column: str | None) -> str:
    if now.task.kind != "binary":
        return f"a change in how common each {'class' if now.task.kind == 'multiclass' else 'label'} is"
    earlier, share = then.prevalence, now.prevalence
    if column and abs(share - earlier) < NOTICEABLE * earlier:
        return f"a change in how common {now.cases()} are in each {column}"
    way = "more" if share > earlier else "fewer"
    return f"{way} {now.cases()} ({percent(share)} of the {now.rows_name}, against {percent(earlier)})"
