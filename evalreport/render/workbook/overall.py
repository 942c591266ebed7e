"""The sheets of every metric on the whole dataset, and of the paired tests."""

import polars as pl

from evalreport.render.workbook.sheet import Column, Sheet
from evalreport.render.workbook.source import (
    METRIC,
    MODEL,
    NOTE,
    OF_THE_METRIC,
    OVERALL,
    VERDICT,
    Source,
    joined,
    translated,
    where,
)

_MEASURE = ("dataset", "metric", "average")


def notes(table: pl.DataFrame, subject: str, *keys: str) -> pl.DataFrame:
    """For the rows that become one: each `note` once, after the subjects that it is about unless they are all."""
    sized = table.with_columns(subjects=pl.len().over(keys)).drop_nulls("note")
    each = sized.group_by(*keys, "note", maintain_order=True).agg(
        pl.col(subject).str.join(", "), of_all=pl.len() == pl.first("subjects")
    )
    said = pl.when("of_all").then("note").otherwise(pl.format("{}: {}", subject, "note"))
    return each.group_by(keys).agg(note=said.str.join(" "))


def _in_order(source: Source, table: pl.DataFrame) -> pl.DataFrame:
    """Each dataset's deciding metric first, and then as in the catalogue."""
    datasets = pl.Enum([view.dataset for view in source.views])
    metrics = pl.Enum(list(source.view.settings.catalogue))
    deciding = source.results.recommendations.select(*_MEASURE, decides=True)
    return joined(table, deciding, *_MEASURE).sort(
        pl.col("dataset").cast(datasets),
        pl.col("decides").is_null(),
        pl.col("metric").cast(metrics),
        "average",
        maintain_order=True,
    )


def metrics(source: Source) -> Sheet:
    view, values, columns = source.view, source.metrics(OVERALL), []
    table = values.select(_MEASURE).unique()
    for place, model in enumerate(view.ranked):
        names = {name: f"{name}_{place}" for name in ("value", "low", "high")}
        table = joined(table, values.filter(model=model).select(*_MEASURE, *names).rename(names), *_MEASURE)
        columns.append(Column(model, names["value"], OF_THE_METRIC, where("decides", "strong")))
        columns += source.interval(OF_THE_METRIC, ends=(names["low"], names["high"]))
    table = source.titled(_in_order(source, joined(table, notes(values, "model", *_MEASURE), *_MEASURE)))
    catalogue = view.settings.catalogue
    directions = {name: metric.direction for name, metric in catalogue.items()}
    columns += [
        Column("Better is", pl.col("metric").replace_strict(directions, return_dtype=pl.String)),
        NOTE,
        Column("Meaning", translated("metric", lambda name: catalogue[name].meaning), "prose", "muted"),
    ]
    keys = [*source.dataset, Column(METRIC.heading, METRIC.values, tone=where("decides", "strong"))]
    caption = (
        f"The deciding metric is in bold. After each model come the ends of its {view.level} interval. A value that "
        "is undefined is empty, and the note says why."
    )
    return Sheet("Metrics", "Every metric, by model", caption, table, keys, columns)


def comparisons(source: Source) -> Sheet:
    table = source.titled(_in_order(source, source.ranked(source.comparisons(OVERALL))))
    columns = [
        Column("Difference", "difference", OF_THE_METRIC, signed=True),
        *source.interval(OF_THE_METRIC, signed=True),
        VERDICT,
        Column("p", "p_value", "p_value"),
        Column("Corrected p", "p_adjusted", "p_value"),
        NOTE,
    ]
    caption = (
        f"A model's value minus that of {source.view.baseline}, on the same {source.view.rows_name}. Percentages "
        "differ by percentage points. The verdict goes by the corrected p, which allows for the number of tests."
    )
    keys = [*source.dataset, METRIC, MODEL]
    return Sheet("Comparisons", "Each model against the baseline", caption, table, keys, columns)
