"""Who is to blame for a change in a metric: the rows, as some column's split shows, or the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Uncertain
from evalreport.judge.harm import Comparison, Fallen, harm_z, mean_gain
from evalreport.metrics.formulas import OfCounts
from evalreport.results.rows import ChangeRow
from evalreport.wording import WHOLE_DATASET

MOST_GONE = 0.05  # of the earlier weight. Past that, reweighting the rest cannot stand in for it
HIDDEN_DECAY_TESTS = 25  # decay that the total does not show is held to this much stricter a level
OTHER_VOLUME = 0.05  # a change in the weight of all rows, from which a total is taken to follow it


@dataclass(frozen=True)
class Change(Comparison):
    splits: Sequence[ChangeRow]  # one for each column

    @property
    def harm(self) -> float:
        return -self.measure.metric.sign * self.splits[0].total

    @property
    def is_against_a_dataset(self) -> bool:
        return self.basis.reading.results.run is self.now.results.run

    @property
    def is_harm(self) -> bool:
        total = self.gain()
        return total is not None and total.z(0) < -harm_z(self.now)

    def models_part(self, split: ChangeRow) -> NormalDifference | None:
        """As a gain."""
        if split.gone_share > MOST_GONE and split.column:  # `within` then holds the missing groups' effect too
            return mean_gain(self.in_groups(split.column))
        earlier = self.theirs.uncertain((self.model, WHOLE_DATASET))
        if earlier is None or split.within is None:
            return None
        error = split.standard_error or 0
        reweighted = Uncertain(earlier.value + split.within, error, error, split.error_bound or 0)
        return reweighted.gain_over(earlier, self.measure)

    def rows_part(self, split: ChangeRow) -> float:
        """As a gain."""
        return 0 if split.within is None else self.measure.metric.sign * (split.total - split.within)

    @property
    def follows_volume(self) -> bool:
        """A formula of the user's may be a total, which moves with the number of rows."""
        formula, ratio = self.measure.metric.formula, self.now.whole.weight / self.basis.reading.whole.weight
        return isinstance(formula, OfCounts) and formula.may_be_a_total and abs(math.log(ratio)) > OTHER_VOLUME

    def _is_excused_by(self, split: ChangeRow) -> bool:
        """A column whose shares have not moved explains nothing, however noisy the part that it leaves."""
        part = self.models_part(split)
        if part is None or not (split.shares_moved or self.follows_volume):
            return False
        is_only_noise = part.z(0) >= -harm_z(self.now) and -part.size < self.harm / 2
        return is_only_noise and (self.is_from_new_classes(split) or not self.fell_in_todays_mix(split.column))

    def _kindest(self, splits: Sequence[ChangeRow]) -> ChangeRow | None:
        """That which leaves the least harm to the model."""

        def gain(split: ChangeRow) -> float:
            part = self.models_part(split)
            return part.size if part else -math.inf

        return max(splits, key=gain, default=None)

    @cached_property
    def excuse(self) -> ChangeRow | None:
        return self._kindest(list(filter(self._is_excused_by, self.splits)))

    @property
    def partial_excuse(self) -> ChangeRow | None:
        """A split whose rows account for over a tenth of the harm, and not through a group that itself fell."""
        telling = [one for one in self.splits if one.shares_moved and self.rows_part(one) < -self.harm / 10]
        return self._kindest([one for one in telling if not self._grew_and_fell(one)])

    def _grew_and_fell(self, split: ChangeRow) -> bool:
        """The groups' own change is twice as large at today's shares as at the earlier ones."""
        changes = self.steady.in_groups(split.column) if split.column else []
        earlier, today = mean_gain(changes), mean_gain(changes, as_now=True)
        return bool(earlier and today and today.size < 2 * earlier.size) and self.fell_in_todays_mix(split.column)

    def is_in_doubt(self, split: ChangeRow) -> bool:
        """Whether the model may be to blame for all of the harm, though this split excuses it."""
        part = self.models_part(split)
        may_have_fallen = split.column is not None and self.loss_in_todays_mix(split.column) is not None
        return part is None or part.z(-self.harm) <= self.now.z or (may_have_fallen and self.is_mostly_mix(split))

    def is_from_new_classes(self, split: ChangeRow) -> bool:
        """They lower every group's value too, which then says nothing of the model."""
        return not self.is_mostly_mix(split) and bool(self.basis.new_classes(self.now))

    def is_mostly_mix(self, split: ChangeRow) -> bool:
        """And less the base rate."""
        sign = self.measure.metric.sign
        return sign * (split.mix or 0) <= sign * (split.base_rate or 0)

    @property
    def hidden_decay(self) -> ChangeRow | None:
        """The split by which easier rows hide a fall."""
        hardest_rows = min(map(self.rows_part, self.splits))
        for split in self.splits:
            part = self.models_part(split)
            if part and split.shares_moved and part.z(0) < -harm_z(self.now, HIDDEN_DECAY_TESTS):
                is_another_columns_mix = hardest_rows <= part.size / 2
                if not is_another_columns_mix:
                    return split
        return None

    def fallen_in(self, splits: Sequence[ChangeRow]) -> Fallen:
        return self.fallen(split.column for split in splits if split.column)
