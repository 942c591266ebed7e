"""A run's tables with names in place of keys, and the columns that many sheets have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalreport import significance
from evalreport.metrics import Metric
from evalreport.render.view import VERDICTS, View, sentence_case
from evalreport.render.workbook.sheet import Column, NumberStyle, Style, Tone
from evalreport.results import Results
from evalreport.results.reading import Measure
from evalreport.results.rows import ComparisonRow, GroupRow, MetricRow, Row
from evalreport.wording import WHOLE_DATASET

TOO_SMALL = "too small to judge"
OVERALL = (pl.col("segment") == WHOLE_DATASET) & pl.col("class").is_null()
_TUNED = "The thresholds were chosen on these same rows, and no test allows for their luck."

MODEL, CLASS, METRIC = Column("Model", "model"), Column("Class", "class"), Column("Metric", "metric_title")
GROUP = (Column("Column", "column"), Column("Group", "group"))
NOTE = Column("Note", "note", "prose", "muted")
OF_THE_METRIC = pl.col("metric_style")


def translated(column: str, words: Callable[[str], str]) -> pl.Expr:
    """For each distinct value, once."""

    def translate(values: pl.Series) -> pl.Series:
        return values.replace({value: words(value) for value in values.drop_nulls().unique()})

    return pl.col(column).map_batches(translate, pl.String)


def toned(column: str, tones: Mapping[str, Tone]) -> pl.Expr:
    return pl.col(column).replace_strict(tones, default=None, return_dtype=pl.String)


def where(condition: pl.Expr | str, text: str) -> pl.Expr:
    return pl.when(condition).then(pl.lit(text))


def share(part: str, whole: pl.Expr) -> pl.Expr:
    return pl.when(whole > 0).then(pl.col(part) / whole)


def style_of(metric: Metric) -> NumberStyle:
    return "money" if metric.currency else metric.style


VERDICT = Column(
    "Against the baseline",
    pl.col("verdict").replace(VERDICTS),
    tone=toned("verdict", {"better": "good", "worse": "bad"}),
)


@dataclass(frozen=True)
class Source:
    results: Results

    @cached_property
    def views(self) -> list[View]:
        """The primary dataset's first, so that a cap on rows spares it."""
        run = self.results.run
        names = dict.fromkeys([run.primary_dataset, *(dataset.name for dataset in run.datasets)])
        return [View(self.results, name, "pdf") for name in names]

    @property
    def view(self) -> View:
        return self.views[0]

    def table(self, row: type[Row], *conditions: pl.Expr) -> pl.DataFrame:
        """Of every dataset."""
        return pl.concat(view.table(row, *conditions) for view in self.views)

    def metrics(self, *conditions: pl.Expr) -> pl.DataFrame:
        """Without those that only wait for a dataset's labels."""
        labelled = [view.dataset for view in self.views if view.has_labels]
        return self.table(MetricRow, *conditions, pl.col("value").is_not_null() | pl.col("dataset").is_in(labelled))

    def comparisons(self, *conditions: pl.Expr) -> pl.DataFrame:
        """With the verdicts that the report may state."""
        catalogue, tables = self.view.settings.catalogue, []
        trades_off = pl.col("metric").is_in([name for name, metric in catalogue.items() if metric.trades_off])
        for view in self.views:
            tuned = list(view.tuned_here)
            lucky = trades_off & (pl.col("model").is_in(tuned) | pl.col("baseline").is_in(tuned))
            table = view.table(ComparisonRow, *conditions).with_columns(
                pl.when(~lucky).then(pl.col("low", "high", "p_value", "p_adjusted")).name.keep(),
                verdict=pl.coalesce(where(lucky, "untested"), "verdict"),
                note=pl.coalesce(where(lucky & pl.col("difference").is_not_null(), _TUNED), "note"),
            )
            tables.append(table)
        return pl.concat(tables)

    def title(self, measure: Measure) -> str:
        title = " ".join(filter(None, [measure.average, measure.metric.title_in(self.results.run.config)]))
        return sentence_case(self.view.counted(title) if measure.metric.style == "count" else title)

    def titled(self, table: pl.DataFrame) -> pl.DataFrame:
        """With each row's `metric_title` and `metric_style`."""
        if "average" not in table.columns:
            table = table.with_columns(average=pl.lit(None, pl.String))
        measures = [self.view.scoped(*own) for own in table.select("metric", "average").unique().rows()]
        titles = pl.DataFrame(
            [(own.name, own.average, self.title(own), style_of(own.metric)) for own in measures],
            dict.fromkeys(["metric", "average", "metric_title", "metric_style"], pl.String),
            orient="row",
        )
        return joined(table, titles, "metric", "average")

    @cached_property
    def groups(self) -> pl.DataFrame:
        """With the names that people read, and a `remark` on each whose figures say little."""
        label = {own.name: own.label for view in self.views for own in view.groups.values()}
        remark = pl.coalesce(
            where(pl.col("rows") == 0, "waiting for labels"), where("small", TOO_SMALL), where("rough", "rough")
        )
        return self.table(GroupRow).with_columns(pl.col("group").replace(label), remark=remark)

    def grouped(self, table: pl.DataFrame) -> pl.DataFrame:
        """With the `column` and `group` of each row's segment."""
        return joined(table, self.groups.select("dataset", "segment", "column", "group"), "dataset", "segment")

    def ranked(self, table: pl.DataFrame) -> pl.DataFrame:
        """By dataset, and within each the best model first."""
        places = [(view.dataset, model) for view in self.views for model in view.ranked]
        order = pl.DataFrame(places, ["dataset", "model"], orient="row").with_row_index("place")
        return joined(table, order, "dataset", "model").sort("place", maintain_order=True).drop("place")

    @property
    def dataset(self) -> list[Column]:
        """No column if there is only one."""
        return [Column("Dataset", "dataset")] if len(self.views) > 1 else []

    def sizes(self, weight: str | pl.Expr = "weight") -> list[Column]:
        """The rows, and under sampling weights what they stand for."""
        return [
            Column(head.text, own, "count") for head, own in zip(self.view.size_heads, ("rows", weight), strict=False)
        ]

    def count(self, heading: str, values: str | pl.Expr) -> Column:
        """Of a sum of weights."""
        return Column(self.view.counted(sentence_case(heading)), values, "count")

    def interval(
        self, style: Style | pl.Expr, signed: bool = False, ends: Sequence[str] = ("low", "high")
    ) -> list[Column]:
        headings = (f"{self.view.level} low", f"{self.view.level} high")
        return [Column(heading, end, style, "muted", signed) for heading, end in zip(headings, ends, strict=True)]

    @property
    def remarks_in_words(self) -> str:
        view = self.view
        return (
            f"A group of under {view.settings.min_rows:,} {view.rows_name} is {TOO_SMALL}, and a rough one has under "
            f"{significance.ROUGH_BELOW} {view.units_name} of a class."
        )


def joined(table: pl.DataFrame, other: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The table's rows, in their order, each with the other's columns."""
    return table.join(other, keys, "left", nulls_equal=True, maintain_order="left", validate="m:1")
