"""The segment columns that are cut from a score, such as a grade. Their groups differ by design.

A column is never excused merely because its groups' scores lie apart, since that is also what a dead group looks like.
"""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport.results.reading import Reading
from evalreport.results.rows import GroupRow, SweepRow


@dataclass(frozen=True)
class ScoreBands:
    reading: Reading

    @cached_property
    def _named(self) -> set[str]:
        """The columns that the config gives as a model's score, or as its bands."""
        settings, models = self.reading.settings, self.reading.models
        of_bands = (bands.column for bands in map(settings.bands, models) if bands)
        return set(filter(None, [*map(settings.score_column, models), *of_bands]))

    @cached_property
    def _cut_from(self) -> dict[str, set[str]]:
        """By column, the models whose scores it cuts into ranges that do not overlap."""
        reading = self.reading
        if reading.task.kind != "binary" or not reading.columns:
            return {}
        is_turned = pl.col("model").is_in(reading.flagging_low_scores)
        risk = pl.when(is_turned).then(-pl.col("threshold")).otherwise("threshold")
        flags_some, flags_all = pl.col("tp") + pl.col("fp") > 0, pl.col("fn") + pl.col("tn") == 0
        ends = {"lowest": risk.filter(flags_all).max(), "highest": risk.filter(flags_some).max()}
        groups = reading.table(GroupRow, pl.col("column").is_not_null()).select("segment", "column")
        ranges = reading.table(SweepRow).group_by("model", "segment").agg(**ends).join(groups, "segment")
        lowest, highest = pl.col("lowest"), pl.col("highest")
        table = (
            ranges.sort(lowest, highest)
            .group_by("column", "model")
            .agg(
                # A rounded score may lie in two grades, so ranges may touch.
                apart=(lowest >= highest.shift()).all() & (lowest.n_unique() == pl.len()),
                groups=pl.len(),
                constant=(lowest == highest).sum(),
            )
        )
        # Two groups that lie apart, or some with a constant score beside others, may be dead ones.
        looks_cut = (pl.col("groups") > 2) & ((pl.col("constant") == 0) | (pl.col("constant") == pl.col("groups")))
        cut = table.filter("apart", pl.col("column").is_in(self._named) | looks_cut)
        found: dict[str, set[str]] = {}
        for column, model in cut.select("column", "model").iter_rows():
            found.setdefault(column, set()).add(model)
        return found

    def narrow_its_scores(self, model: str, group: GroupRow) -> bool:
        """So the model has little left to rank by there. A named column does that to the other models too."""
        cutting = {column: self._cut_from.get(column, set()) for column in group.columns_crossed}
        return any(model in models or (models and column in self._named) for column, models in cutting.items())

    def explain_a_gap(self, model: str, group: GroupRow) -> bool:
        """Also where overrides have moved some rows to another grade."""
        return not self._named.isdisjoint(group.columns_crossed) or self.narrow_its_scores(model, group)
