"""Numbered groups, classes and models in; the named tables of the results out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport import wording
from evalreport.compute import reported
from evalreport.compute.contingency import Counts
from evalreport.compute.estimates import IS_PAIRED, STATUS, Estimates, combined
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Plan, count_values, with_users_names
from evalreport.compute.prices import dearer_mistakes, largest_mistakes, with_prices
from evalreport.compute.support import Support
from evalreport.compute.uncertainty.comparisons import compare
from evalreport.compute.uncertainty.few_rows import cells_with_row_weights, mistakes_as_shares
from evalreport.compute.uncertainty.intervals import with_intervals
from evalreport.compute.uncertainty.unseen_clusters import with_unseen_clusters
from evalreport.config import Config
from evalreport.metrics.costs import COST
from evalreport.predictions import Segmentation

Parts = dict[str, Iterable[pl.DataFrame]]  # by the name of the table that they go to
_BLOCK_ROWS = 2**16  # of estimates at a time, since each is widened by some thirty facts
_OF_A_CLASS = pl.col("class").is_not_null().alias("of_a_class")


@dataclass(frozen=True)
class Tables:
    plan: Plan
    config: Config
    layout: Layout
    segmentations: Sequence[Segmentation]
    counts: Counts

    @cached_property
    def support(self) -> Support:
        return Support.of(self.layout, self.counts)

    @property
    def class_sizes(self) -> pl.DataFrame:
        return self.support.rows.by_class

    @cached_property
    def _reported(self) -> pl.DataFrame:
        return reported.reported_metrics(self.plan, largest_mistakes(self.counts, self.plan))

    @cached_property
    def _dearer_mistakes(self) -> pl.Series | None:
        return dearer_mistakes(self.counts, self.config.costs) if self.config.costs else None

    @cached_property
    def _for_score_intervals(self) -> list[pl.DataFrame]:
        """What some of them read, with a row for each of the counts'."""
        costs, clustered = self.config.costs, bool(self.layout.clusters)
        tables = [mistakes_as_shares(self.counts, costs, clustered)] if costs else []
        on_cells = any(metric.few_rows == "cells" for metric in self.plan.per_class)
        return [*tables, cells_with_row_weights(self.counts, clustered)] if on_cells else tables

    @cached_property
    def groups(self) -> pl.DataFrame:
        named: list[tuple[object, ...]] = [(wording.WHOLE_DATASET, None, None, False, False)]
        for own in self.segmentations:
            for group in own.groups:
                segment = wording.segment_key(dict(zip(own.columns, group, strict=True)))
                names = (segment, wording.column_name(own.columns), wording.group_name(group))
                named.append((*names, own.ordered, group == own.compare_to))
        schema = {"segment": str, "column": str, "group": str, "ordered": bool, "compare_to": bool}
        sizes = self.support.rows.by_group.select(
            "rows",
            "weight",
            "rarest_class_rows",
            positives=pl.col("first_positives") if self.plan.task.kind == "binary" else None,
            small=pl.col("rows") < self.config.min_rows,
            rough=self.support.rough,
            rarest_class_effective=self.support.rarest_class,
            clusters=pl.Series(self.layout.clusters) if self.layout.clusters else None,
            effective_size=(self.support.clusters or self.support.rows).by_group["all_rows"],
        )
        return pl.DataFrame(named, schema, orient="row").hstack(sizes)

    def classes(self) -> pl.DataFrame:
        whole = self.class_sizes.filter(group=0)
        table = whole.select(weight="positives", rows="rows_of_positives")
        if self.plan.task.kind == "binary":
            table = pl.concat([whole.select(weight="negatives", rows="rows_of_negatives"), table])
        return table.with_columns(pl.Series("class", self.plan.task.classes))

    def metrics(self, estimates: Estimates) -> Iterator[pl.DataFrame]:
        note = pl.when(pl.col("value").is_null()).then("no_value").when(pl.col("low").is_null()).then("no_interval")
        for block in self._with_intervals(combined(estimates.filter(~IS_PAIRED), self._unmeasurable())):
            if self.layout.clusters:
                block = with_unseen_clusters(block, self.config.z, count_values(self.plan.per_class))
            block = block.select(
                *("model", "group", "class", "average", "metric", "value", "standard_error", "low", "high", "rows"),
                note=pl.coalesce(pl.col("note").cast(pl.String), note),
                error_bound=pl.when(pl.col("value").is_not_null()).then("error_bound"),
                effective_rows=pl.when("is_measure").then("effective_rows"),
                effective_clusters=pl.when("is_measure").then("clusters"),
                with_unseen_clusters="with_unseen_clusters" if self.layout.clusters else pl.lit(None, pl.Float64),
            )
            yield self._named(block)

    def comparisons(self, estimates: Estimates) -> Iterator[pl.DataFrame]:
        # The tests of one metric are corrected together, so a large table is taken a metric at a time.
        names = estimates.filter(IS_PAIRED)["metric"].unique(maintain_order=True).to_list()
        tests = []
        for batch in filter(None, [names] if estimates.height <= _BLOCK_ROWS else [[name] for name in names]):
            table = estimates.filter(pl.col("metric").is_in(batch))
            alone = pl.concat(self._with_intervals(table.filter(~IS_PAIRED)))
            tests.append(compare(table.filter(IS_PAIRED), alone, self.config))
        return map(self._named, self._in_order(pl.concat(tests)) if tests else [])

    def sweeps(self, points: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """The points that were drawn, and the one at each model's own threshold."""
        place = ["model", "group", "class", "threshold"]
        chosen = self.counts.drop_nulls("threshold").select(*place, "^(tp|fp|fn)(_stake)?$", "tn", chosen=True)
        table = pl.concat([chosen, *(own.with_columns(chosen=False).select(chosen.columns) for own in points)])
        table = table.sort([*place, "chosen"], descending=[False, False, False, True, True], maintain_order=True)
        return self._named(with_prices(table.unique(place, keep="first", maintain_order=True), self.config.costs))

    def awaiting_labels(self, groups: Sequence[int]) -> Estimates:
        """Rows for all that these groups would have with labels."""
        table = self._undefined(pl.col("measurable") & ~pl.col("metric").is_in(self.plan.needing_no_label))
        note = pl.lit("Undefined because every label is pending.", pl.Categorical)
        return table.filter(pl.col("group").is_in(groups)).with_columns(note=note)

    def _unmeasurable(self) -> pl.DataFrame:
        """Rows for what a model gives no way to measure, so that the results say why."""
        return self._undefined(~pl.col("measurable"))

    def _undefined(self, reported: pl.Expr) -> pl.DataFrame:
        places = combined(self.class_sizes["group", "class"], self.support.rows.by_group[["group"]])["group", "class"]
        table = self._reported.filter(reported).join(places.with_columns(_OF_A_CLASS), "of_a_class")
        return table.select("model", "group", "class", "average", "metric", status=pl.lit("undefined", STATUS))

    def _in_order(self, table: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """In blocks, each with the `order` of its metric among the reported ones."""
        keys = table.lazy().select("model", "group", "class", "average", "metric", _OF_A_CLASS).with_row_index("row")
        keys = keys.join(self._reported.lazy().select(*reported.KEYS, "order"), reported.KEYS, nulls_equal=True)
        rows = keys.sort("model", "group", "class", "order").select("row", "order").collect(engine="in-memory")
        for block in rows.iter_slices(_BLOCK_ROWS):
            yield table[block["row"]].with_columns(block["order"])

    def _with_intervals(self, table: Estimates) -> Iterator[pl.DataFrame]:
        facts = self._reported.drop(*reported.KEYS, "order")
        for block in self._in_order(table):
            block = block.hstack([*facts[block["order"]], self.support.rough.gather(block["group"]).alias("rough")])
            if self._dearer_mistakes is not None:
                of_a_cost = pl.when(metric=COST.name).then(self._dearer_mistakes.gather(block["group"]))
                block = block.with_columns(mistake=of_a_cost.otherwise("mistake"))
            for of_counts in self._for_score_intervals:
                block = block.hstack(of_counts[self.layout.place(block["model"], block["group"], block["class"])])
            yield with_intervals(self.support.beside(block), self.config.z, count_values(self.plan.per_class))

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        models = pl.Series([model.name for model in self.plan.task.models])
        names = {column: models.gather(table[column]) for column in ("model", "baseline") if column in table}
        names["class"] = pl.Series(self.plan.task.targets, dtype=pl.String).gather(table["class"])
        names["segment"] = self.groups["segment"].gather(table["group"])
        table = table.with_columns(**names).drop("group", "order", strict=False)
        return with_users_names(table, self.plan) if "metric" in table else table
