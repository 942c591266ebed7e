"""Puts into words what changed in the rows: which group grew, or which class."""

from typing import NamedTuple

from evalreport.judge.attribution import MOST_GONE, Change
from evalreport.results.rows import ChangeRow, GroupRow
from evalreport.wording import count, describe_segment, listed, percent

NOTICEABLE = 0.1  # a change in the share of positives, as a part of itself


class _Move(NamedTuple):
    group: GroupRow
    earlier: GroupRow | None
    earlier_share: float
    share: float
    badness: float  # its value, with higher as worse. The earlier one, so that decay does not pass for a hard group

    @property
    def growth(self) -> float:
        return self.share - self.earlier_share


def cause_in_words(change: Change, split: ChangeRow) -> str:
    """Follows "The drop comes from"."""
    rows = change.compared_rows
    if split.column and split.gone_groups and split.gone_share > MOST_GONE:
        return f"the lack of {rows} in {split.column} {listed(split.gone_groups, 3)}"
    if not change.is_mostly_mix(split):
        return _of_the_base_rate(change, split.column)
    if split.column and (split.shares_moved or not change.follows_volume):
        return _of_the_mix(change, split.column)
    now, earlier = change.now.whole.weight, change.basis.reading.whole.weight
    return f"{'more' if now > earlier else 'fewer'} {rows} ({count(now)}, against {count(earlier)})"


def _moves(change: Change, column: str) -> list[_Move]:
    now, then, sign = change.now, change.basis.reading, change.measure.metric.sign
    moves = []
    for group in now.columns[column]:
        earlier = then.groups.get(change.segments.get(group.segment, ""))
        values = [
            change.theirs.value((change.model, earlier.segment)) if earlier else None,
            change.ours.value((change.model, group.segment)),
            then.value(change.model, change.measure),
        ]
        value = next(value for value in values if value is not None)
        earlier_share = earlier.weight / then.whole.weight if earlier else 0
        moves.append(_Move(group, earlier, earlier_share, group.weight / now.whole.weight, -sign * value))
    return moves


def _of_the_mix(change: Change, column: str) -> str:
    moves = _moves(change, column)
    usual = sum(move.earlier_share * move.badness for move in moves) / sum(move.earlier_share for move in moves)
    # Among the groups that grew, since "more of the hard ones" is easier to follow than "fewer of the easy ones".
    grown = max(moves, key=lambda move: (max(move.growth, 0) * max(move.badness - usual, 0), move.growth))
    rows, is_harder = f"{change.compared_rows} in {describe_segment(grown.group.segment)}", grown.badness > usual
    if not grown.earlier_share:
        return f"{rows}, which is new and harder" if is_harder else f"{rows}, which is new"
    more = f"more {rows} ({percent(grown.share, 0)}, up from {percent(grown.earlier_share, 0)})"
    return f"{more}, which is harder" if is_harder else more


def _of_the_base_rate(change: Change, column: str | None) -> str:
    now, then = change.now, change.basis.reading
    if now.task.kind != "binary":
        if new := change.basis.new_classes(now):
            return f"a new {now.class_word}, {new[0]}" if len(new) == 1 else f"new classes: {listed(new, 3)}"
        return f"a change in how common each {now.class_word} is"
    earlier, share, place = then.prevalence, now.prevalence, ""
    # A metric such as ROC AUC moves only with where the positives are, and not with how many there are.
    is_of_the_whole = change.measure.metric.moves_with_prevalence and abs(share - earlier) > NOTICEABLE * earlier
    if column and not is_of_the_whole:
        rates = [
            (_rate(move.earlier), _rate(move.group), move)
            for move in _moves(change, column)
            if move.earlier and move.earlier.weight and move.group.weight
        ]
        earlier, share, move = max(rates, key=lambda rate: abs(rate[1] - rate[0]) * rate[2].share)
        place = f" in {describe_segment(move.group.segment)}"
    way = "more" if share > earlier else "fewer"
    rows = f"the {change.compared_rows} there" if place else f"the {change.compared_rows}"
    return f"{way} {now.cases()}{place} ({percent(share)} of {rows}, against {percent(earlier)})"


def _rate(group: GroupRow) -> float:
    return (group.positives or 0) / group.weight
