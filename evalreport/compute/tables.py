"""Numbered groups, classes and models in; the named tables of the results out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport import significance, wording
from evalreport.compute import reported
from evalreport.compute.contingency import Counts
from evalreport.compute.estimates import IS_PAIRED, STATUS, Estimates, combined
from evalreport.compute.plan import Plan
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.comparisons import compare
from evalreport.compute.uncertainty.intervals import with_intervals
from evalreport.config import Config
from evalreport.predictions import Segmentation

_BLOCK_ROWS = 2**16  # of estimates at a time, since each is widened by some thirty facts
_OF_A_CLASS = pl.col("class").is_not_null().alias("of_a_class")
_POSITIVE_ROWS, _NEGATIVE_ROWS = pl.col("rows_of_positives"), pl.col("rows_of_negatives")
_RARER_CLASS_ROWS = pl.min_horizontal(_POSITIVE_ROWS, _NEGATIVE_ROWS).alias("rarer_class_rows")
_RARER_CLASS = pl.min_horizontal("effective_positives", "effective_negatives")


@dataclass(frozen=True)
class Tables:
    plan: Plan
    config: Config
    segmentations: Sequence[Segmentation]
    class_sizes: pl.DataFrame

    @cached_property
    def _reported(self) -> pl.DataFrame:
        return reported.reported_metrics(self.plan, self.config)

    @cached_property
    def _group_sizes(self) -> pl.DataFrame:
        rows, weight = (_POSITIVE_ROWS + _NEGATIVE_ROWS).first(), (pl.col("positives") + pl.col("negatives")).first()
        all_rows, rarer = weight**2 / pl.col("squared_weight").first(), _RARER_CLASS.filter(_RARER_CLASS > 0)
        rarest = _RARER_CLASS_ROWS if self.plan.task.kind == "binary" else _POSITIVE_ROWS.filter(_POSITIVE_ROWS > 0)
        return aggregate(
            self.class_sizes,
            ["group"],
            rows=rows,
            weight=weight,
            first_positives=pl.col("positives").first(),
            rarest_class_rows=rarest.min().fill_null(rows),
            all_rows=all_rows,
            pooled_rows=rarer.sum().clip(upper_bound=all_rows),
            # A mean of K shares varies like one share of K² / Σ(1 / n) rows.
            macro_rows=(rarer.len() ** 2 / (1 / rarer).sum()).fill_nan(None).clip(upper_bound=all_rows),
        )

    @cached_property
    def groups(self) -> pl.DataFrame:
        named: list[tuple[str, str | None, str | None, bool]] = [(wording.WHOLE_DATASET, None, None, False)]
        for own in self.segmentations:
            for group in own.groups:
                segment = wording.segment_key(dict(zip(own.columns, group, strict=True)))
                named.append((segment, wording.column_name(own.columns), wording.group_name(group), own.ordered))
        schema = {"segment": pl.String, "column": pl.String, "group": pl.String, "ordered": pl.Boolean}
        sizes = self._group_sizes.select(
            "rows",
            "weight",
            "rarest_class_rows",
            positives=pl.col("first_positives") if self.plan.task.kind == "binary" else None,
            small=pl.col("rows") < self.config.min_rows,
            rough=pl.col("rarest_class_rows") < significance.ROUGH_BELOW,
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
            block = block.select(
                *("model", "group", "class", "average", "metric", "value", "standard_error", "low", "high", "rows"),
                note=pl.coalesce(pl.col("note").cast(pl.String), note),
                error_bound=pl.when(pl.col("value").is_not_null()).then("error_bound"),
                effective_rows=pl.when("is_measure").then("effective_rows"),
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

    def sweeps(self, points: Sequence[pl.DataFrame], counts: Counts) -> pl.DataFrame:
        """The points that were drawn, and the one at each model's own threshold."""
        place = ["model", "group", "class", "threshold"]
        chosen = counts.drop_nulls("threshold").select(*place, "tp", "fp", "fn", "tn", chosen=True)
        table = pl.concat([chosen, *(own.with_columns(chosen=False).select(chosen.columns) for own in points)])
        table = table.sort([*place, "chosen"], descending=[False, False, False, True, True], maintain_order=True)
        return self._named(table.unique(place, keep="first", maintain_order=True))

    def _unmeasurable(self) -> pl.DataFrame:
        """Rows for what a model gives no way to measure, so that the results say why."""
        places = combined(self.class_sizes["group", "class"], self._group_sizes[["group"]])["group", "class"]
        table = self._reported.filter(measurable=False).join(places.with_columns(_OF_A_CLASS), "of_a_class")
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
        group_sizes = self._group_sizes.select("rows", "all_rows", "pooled_rows", "macro_rows")
        class_sizes = self.class_sizes.select("effective_positives", "effective_negatives", _RARER_CLASS_ROWS)
        # What a value rests on: a proportion's denominator, all rows for a mean, and else the rarer class.
        of_all_classes = pl.when(pl.col("average") == "macro").then("macro_rows").otherwise("pooled_rows")
        of_the_rarer = pl.when(_OF_A_CLASS).then(_RARER_CLASS).otherwise(of_all_classes)
        rests_on = pl.when("is_proportion").then("trials").when("on_all_rows").then("all_rows").otherwise(of_the_rarer)
        for block in self._in_order(table):
            of_class = class_sizes[block["group"] * len(self.plan.task.targets) + block["class"]]
            block = block.hstack([*facts[block["order"]], *group_sizes[block["group"]], *of_class])
            yield with_intervals(block.with_columns(effective_rows=rests_on), self.config.z)

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        models = pl.Series([model.name for model in self.plan.task.models])
        names = {column: models.gather(table[column]) for column in ("model", "baseline") if column in table}
        names["class"] = pl.Series(self.plan.task.targets, dtype=pl.String).gather(table["class"])
        names["segment"] = self.groups["segment"].gather(table["group"])
        return table.with_columns(**names).drop("group", "order", strict=False)
