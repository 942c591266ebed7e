"""Why a metric got worse: because the rows changed, or because the model did."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from evalreport.judge.causes import cause_in_words
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Uncertain
from evalreport.judge.finding import Context, Finding
from evalreport.judge.harm import Comparison, Fallen, fallen_groups, harm_z, mean_gain, watched
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ChangeRow
from evalreport.wording import WHOLE_DATASET, describe_segment, listed

MOSTLY_THERE = 0.05  # of the reference's weight may be gone before reweighting can no longer stand in for it
HIDDEN_DECAY_TESTS = 25  # decay that the total does not show is held to this much stricter a level


@dataclass(frozen=True)
class _Change:
    """Of one model in one measure."""

    now: Reading
    basis: Basis
    model: str
    measure: Measure
    splits: Sequence[ChangeRow]

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(self.now, self.basis, self.measure)

    @property
    def harm(self) -> float:
        return -self.measure.metric.sign * self.splits[0].total

    @property
    def is_harm(self) -> bool:
        total = self.comparison.gain(self.model, WHOLE_DATASET)
        return total is not None and total.z(0) < -harm_z(self.now)

    def own_part(self, split: ChangeRow) -> NormalDifference | None:
        """The model's, as a gain."""
        if split.gone_share > MOSTLY_THERE and split.column:  # `within` then holds the missing groups' effect too
            return mean_gain(self.comparison.in_groups(self.model, self.now.columns[split.column]))
        earlier = self.comparison.theirs.uncertain((self.model, WHOLE_DATASET))
        if earlier is None or split.within is None:
            return None
        error = split.standard_error or 0
        return Uncertain(earlier.value + split.within, error, error, split.error_bound or 0).gain_over(
            earlier, self.measure
        )

    def is_excused_by(self, split: ChangeRow) -> bool:
        """A column whose shares have not moved explains nothing, however noisy the part that it leaves."""
        own = self.own_part(split)
        if own is None or not split.shares_moved:
            return False
        return own.z(0) >= -harm_z(self.now) and -own.size < self.harm / 2

    @cached_property
    def excuse(self) -> ChangeRow | None:
        """The column that leaves the least to the model."""
        return max(filter(self.is_excused_by, self.splits), key=self.own_gain, default=None)

    def own_gain(self, split: ChangeRow) -> float:
        own = self.own_part(split)
        return own.size if own else -math.inf

    @property
    def hidden_decay(self) -> ChangeRow | None:
        """The split by which easier rows hide a fall, unless another column's harder rows account for that."""
        sign, needed = self.measure.metric.sign, harm_z(self.now, HIDDEN_DECAY_TESTS)
        of_the_rows = [sign * (split.total - split.within) for split in self.splits if split.within is not None]
        for split in self.splits:
            own = self.own_part(split)
            if own and split.shares_moved and own.z(0) < -needed and min(of_the_rows, default=0) > own.size / 2:
                return split
        return None

    @property
    def moved(self) -> str:
        """Follows "its" or a possessive."""
        measure, split = self.measure, self.splits[0]
        way = "fell" if split.total < 0 else "rose"
        earlier, value = (measure.format(own) for own in (split.reference_value, split.reference_value + split.total))
        return f"{measure.title} {way} from {earlier} in {self.basis.name} to {value}"


def _changes(context: Context, basis: Basis, model: str) -> list[_Change]:
    splits = context.reading.rows(ChangeRow, model=model)
    by_measure = {own: [split for split in splits if split.metric == own.name] for own in watched(context)}
    return [_Change(context.reading, basis, model, measure, own) for measure, own in by_measure.items() if own]


def explain_changes(context: Context) -> Iterator[Finding]:
    """At most one finding for a model. Decay in either metric outweighs a mix that explains the other."""
    if context.basis is None:
        return
    for model in context.reading.models:
        changes = _changes(context, context.basis, model)
        harmed = [change for change in changes if change.is_harm]
        if decayed := next((change for change in harmed if not change.excuse), None):
            yield _decay(decayed)
        elif harmed and (excuse := harmed[0].excuse):
            yield _mix_shift(harmed[0], excuse)
        else:
            yield from [_hidden_decay(change, split) for change in changes if (split := change.hidden_decay)][:1]


def _where(fallen: Fallen) -> str:
    if fallen.are_few:
        return f" in {listed(list(map(describe_segment, fallen.segments)), 3)}"
    return f" in every {fallen.column} that is large enough to judge" if len(fallen.segments) > 1 else ""


def _fallen(change: _Change, columns: Sequence[str | None]) -> Fallen:
    return fallen_groups(change.now, change.basis, change.model, change.measure, list(filter(None, columns)))


def _decay(change: _Change) -> Finding:
    model = change.model
    fallen = _fallen(change, [split.column for split in change.splits])
    kindest = max(change.splits, key=change.own_gain)
    own = change.own_part(kindest)
    cause = f"The model itself does worse{_where(fallen)}."
    if kindest.column is None:
        cause = "A change in the classes' shares does not explain it, and no segment column could be tried."
    elif own and kindest.shares_moved and 0.1 < (share := -own.size / change.harm) < 0.9:
        part = f"{round(100 * share, -1):.0f}%"
        cause += f" That is about {part} of the change, and the rest comes from a different mix by {kindest.column}."
    cause += _other_threshold(change)
    caveat = f"has got worse{_where(fallen) if fallen.are_few else ''}"
    message = f"For {model}, {change.moved}. {cause}"
    return Finding(
        "model_decay", "critical", message, model, caveat, f"Its {change.moved}. {cause}", falling=fallen.worth_drawing
    )


def _other_threshold(change: _Change) -> str:
    threshold = Measure("threshold")
    then, now = (reading.value(change.model, threshold) for reading in (change.basis.reading, change.now))
    if not change.measure.metric.at_threshold or None in (then, now) or then == now:
        return ""
    return f" Its threshold also moved, from {threshold.format(then)} to {threshold.format(now)}."


def _hidden_decay(change: _Change, split: ChangeRow) -> Finding:
    fallen, measure = _fallen(change, [split.column]), change.measure
    own = change.own_part(split)
    mix = f"the mix by {split.column}" if split.column else "the classes' shares"
    size = measure.format_difference(abs(own.size) if own else None)
    evidence = (
        f"{measure.title} would be {size} worse than in {change.basis.name}, had {mix} stayed the same. "
        f"The model itself does worse{_where(fallen)}, and easier {change.now.rows_name} hide that."
    )
    caveat = f"has got worse{_where(fallen) if fallen.are_few else ''}"
    message = f"For {change.model}, {evidence}"
    return Finding(
        "model_decay", "critical", message, change.model, caveat, f"Its {evidence}", falling=fallen.worth_drawing
    )


def _mix_shift(change: _Change, split: ChangeRow) -> Finding:
    now, own, fallen = change.now, change.own_part(split), _fallen(change, [split.column])
    # "Unchanged" needs an interval that rules out the model's being the larger part.
    is_sure = own is not None and own.z(-change.harm / 2) > now.z and own.z(0) < now.z
    state = "is unchanged" if is_sure else "shows no clear decline"
    scope = f"within each {split.column}" if split.column else "on each class"
    if fallen.segments:
        scope, state = (
            "the model itself",
            f"accounts for little of it, though it does worse{_where(replace(fallen, judged=len(now.groups)))}",
        )
    elif split.new_groups:
        scope = f"within each other {split.column} the model"
    else:
        scope += " the model"
    word = "drop" if change.measure.metric.sign > 0 else "rise"
    cause = f"The {word} comes from {cause_in_words(now, change.basis, change.measure, split)}; {scope} {state}."
    return Finding(
        "mix_shift",
        "warning",
        f"For {change.model}, {change.moved}. {cause}",
        change.model,
        evidence=f"Its {change.moved}. {cause}",
        aside=f"It scores worse than before because the {now.rows_name} have changed",
        falling=fallen.worth_drawing,
    )
