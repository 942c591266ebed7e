"""How much evidence each group and each value rests on: in effective rows, and in effective clusters if any."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from evalreport import significance
from evalreport.compute.contingency import Counts, class_sizes
from evalreport.compute.layout import Layout
from evalreport.compute.totals import aggregate

_POSITIVE_ROWS, _NEGATIVE_ROWS = pl.col("rows_of_positives"), pl.col("rows_of_negatives")
_POSITIVES, _NEGATIVES = pl.col("effective_positives"), pl.col("effective_negatives")
_RARER_CLASS = pl.min_horizontal(_POSITIVES, _NEGATIVES)
_DIGITS = 9  # ten equal weights must count as ten, whatever the rounding


@dataclass(frozen=True)
class Sizes:
    """In effective rows, or in effective clusters."""

    layout: Layout
    by_class: pl.DataFrame

    @cached_property
    def by_group(self) -> pl.DataFrame:
        rows, weight = (_POSITIVE_ROWS + _NEGATIVE_ROWS).first(), (pl.col("positives") + pl.col("negatives")).first()
        all_rows, rarer = weight**2 / pl.col("squared_weight").first(), _RARER_CLASS.filter(_RARER_CLASS > 0)

        def rarest(positives: pl.Expr, negatives: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
            if self.layout.task.kind == "binary":
                return pl.min_horizontal(positives, negatives).first()
            return positives.filter(positives > 0).min().fill_null(otherwise)

        return aggregate(
            self.by_class,
            ["group"],
            rows=rows,
            weight=weight,
            first_positives=pl.col("positives").first(),
            rarest_class_rows=rarest(_POSITIVE_ROWS, _NEGATIVE_ROWS, rows),
            rarest_class_effective=rarest(_POSITIVES, _NEGATIVES, all_rows).round(_DIGITS),
            all_rows=all_rows,
            pooled_rows=rarer.sum().clip(upper_bound=all_rows),
            # A mean of K shares varies like one share of K² / Σ(1 / n) rows.
            macro_rows=(rarer.len() ** 2 / (1 / rarer).sum()).fill_nan(None).clip(upper_bound=all_rows),
        )

    def of(self, estimates: pl.DataFrame, trials: str) -> pl.DataFrame:
        """What each value rests on: a proportion's denominator, all rows for a mean, and else the rarer class."""
        of_class = self.by_class["effective_positives", "effective_negatives"]
        of_class = of_class[self.layout.place(0, estimates["group"], estimates["class"])]
        of_group = self.by_group["all_rows", "pooled_rows", "macro_rows"][estimates["group"]]
        of_all_classes = pl.when(pl.col("average") == "macro").then("macro_rows").otherwise("pooled_rows")
        of_the_rarer = pl.when(pl.col("class").is_not_null()).then(_RARER_CLASS).otherwise(of_all_classes)
        denominator = pl.when(pl.col("class").is_null()).then("all_rows").otherwise(trials)
        rests_on = (
            pl.when("is_proportion").then(denominator).when("on_all_rows").then("all_rows").otherwise(of_the_rarer)
        )
        return estimates.hstack([*of_class, *of_group]).select(
            _POSITIVES, _NEGATIVES, effective_rows=rests_on, rarer_class=_RARER_CLASS.round(_DIGITS)
        )


@dataclass(frozen=True)
class Support:
    rows: Sizes
    clusters: Sizes | None

    @classmethod
    def of(cls, layout: Layout, counts: Counts) -> Self:
        clusters = Sizes(layout, class_sizes(counts, of_clusters=True)) if layout.clusters else None
        return cls(Sizes(layout, class_sizes(counts)), clusters)

    @property
    def rarest_class(self) -> pl.Series:
        """By group, in whichever are independent."""
        return (self.clusters or self.rows).by_group["rarest_class_effective"]

    @property
    def rough(self) -> pl.Series:
        return self.rarest_class < significance.ROUGH_BELOW

    def beside(self, estimates: pl.DataFrame) -> pl.DataFrame:
        """Adds `rows`, the effective rows of the value and of each class, `rarer_class` and `inflation`.

        With clusters it adds how many the value rests on, as `clusters`.
        Clusters inflate a variance by its design effect, and divide the effective rows by as much. A value that no
        cluster moves shows no design effect, so there each cluster counts as a single row, and `inflation` is null.
        """
        table = estimates.hstack(
            [self.rows.by_group["rows"].gather(estimates["group"]), *self.rows.of(estimates, "trials")]
        )
        if self.clusters is None:
            return table.with_columns(inflation=1.0)
        clusters = self.clusters.of(estimates, "clusters")
        table = table.with_columns(clusters["rarer_class"], clusters=clusters["effective_rows"])
        shown = pl.when(status="estimated").then("design_effect").fill_nan(1).clip(1)
        divisor = pl.coalesce(shown, (pl.col("effective_rows") / pl.col("clusters")).fill_nan(1).clip(1))
        return table.with_columns(pl.col("^effective_.*$") / divisor, inflation=shown)
