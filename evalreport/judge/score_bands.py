"""The segment columns that are cut from a score, such as a grade. Their groups differ by design.

Scores also lie apart between products, or in a group where the model is dead. So poor ranking is excused only in a
column that the config names for the model, and that the scores bear out.
"""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport.results.reading import Measure, Place, Reading
from evalreport.results.rows import GroupRow, MetricRow, SweepRow


def _lie_apart(low: str, high: str) -> pl.Expr:
    """A rounded score may lie in two grades, so ranges may touch."""
    lows, highs = (pl.col(end).sort_by(low, high) for end in (low, high))
    return (lows >= highs.shift()).all() & (lows.n_unique() == pl.len()) & (pl.len() > 1)


@dataclass(frozen=True)
class ScoreBands:
    reading: Reading

    @cached_property
    def _columns(self) -> pl.DataFrame:
        """By model and column: whether it `follows` the scores but for overrides, and is `plainly_cut` from them."""
        reading, counts = self.reading, pl.sum_horizontal("tp", "fp", "fn", "tn")
        is_turned = pl.col("model").is_in(reading.flagging_low_scores)
        risk = pl.when(is_turned).then(-pl.col("threshold")).otherwise("threshold")
        flagged = (pl.col("tp") + pl.col("fp")) / counts
        ranges = (
            reading.table(SweepRow, pl.col("class").is_null())
            .group_by("model", "segment")
            .agg(
                lowest=risk.filter(pl.col("fn") + pl.col("tn") == 0).max(),
                lower_quartile=risk.filter(flagged >= 0.75).max(),
                upper_quartile=risk.filter(flagged >= 0.25).max(),
                highest=risk.filter(flagged > 0).max(),
            )
        )
        groups = reading.table(GroupRow, pl.col("column").is_not_null()).select("segment", "column")
        # Two groups that lie apart, or some with a constant score beside others, may be dead ones.
        are_alike = (pl.len() > 2) & ((pl.col("lowest") == pl.col("highest")).n_unique() == 1)
        return (
            ranges.join(groups, "segment")
            .group_by("model", "column")
            .agg(
                follows=_lie_apart("lower_quartile", "upper_quartile"),
                plainly_cut=_lie_apart("lowest", "highest") & are_alike,
            )
        )

    @cached_property
    def _named(self) -> dict[tuple[str, str], set[str]]:
        """By a model and its own score or bands column: the models whose scores that column follows."""
        settings, found = self.reading.settings, {}
        for model in self.reading.models:
            if (bands := settings.bands(model)) and bands.column:
                found[model, bands.column] = set(self._columns.filter("follows", column=bands.column)["model"])
            if column := settings.score_column(model):
                found[model, column] = {model}
        return found

    @cached_property
    def _plainly_cut(self) -> set[tuple[str, str]]:
        return set(self._columns.filter("plainly_cut").select("model", "column").iter_rows())

    @cached_property
    def _areas(self) -> dict[Place, MetricRow]:
        return self.reading.by_group(MetricRow, Measure("roc_auc"))

    def _followed(self, model: str, group: GroupRow) -> set[str]:
        return {other for column in group.columns_crossed for other in self._named.get((model, column), ())}

    def explain_a_gap(self, model: str, group: GroupRow) -> bool:
        is_plainly_cut = any((model, column) in self._plainly_cut for column in group.columns_crossed)
        return is_plainly_cut or bool(self._followed(model, group))

    def explain_poor_ranking(self, model: str, group: GroupRow) -> bool:
        """Little is left to rank by within a band, but that does not make a model rank backwards."""
        if not self._followed(model, group):
            return False
        area = self._areas[model, group.segment]
        return area.high is None or area.high >= 0.5

    def handicap(self, model: str, group: GroupRow) -> bool:
        """The bands are of this model's score, which leaves any other model more to rank by."""
        return model in self._followed(model, group) and self.explain_poor_ranking(model, group)
