"""The sheets that look back: why a metric moved, stability, and the trend over the runs."""

import polars as pl

from evalreport.metrics.stability import MATERIAL_PSI
from evalreport.render.workbook.sheet import Column, Sheet
from evalreport.render.workbook.source import (
    CLASS,
    GROUP,
    METRIC,
    MODEL,
    NOTE,
    OF_THE_METRIC,
    Source,
    toned,
    translated,
    where,
)
from evalreport.results.rows import ChangeRow, OtherTrendRow, StabilityBinRow, StabilityRow, TrendRow
from evalreport.wording import WHOLE_DATASET, describe_segment, spoken

_REFERENCE = Column("Compared with", "reference")
_SUBJECT = Column("What", pl.coalesce(pl.format("Groups of {}", "column"), pl.format("Output of {}", "model")))


def _listed(heading: str, column: str) -> Column:
    names = pl.col(column)
    return Column(heading, pl.when(names.list.len() > 0).then(names.list.join(", ")), "prose")


def changes(source: Source) -> Sheet:
    parts = {"Change": "total", "From mix": "mix", "From base rate": "base_rate", "Within groups": "within"}
    columns = [
        _REFERENCE,
        Column("Then", "reference_value", OF_THE_METRIC),
        Column("Now", pl.col("reference_value") + pl.col("total"), OF_THE_METRIC),
        *(Column(heading, part, OF_THE_METRIC, signed=True) for heading, part in parts.items()),
        Column("Shares", pl.when("shares_moved").then(pl.lit("moved")).otherwise(pl.lit("within noise"))),
        _listed("New groups", "new_groups"),
        _listed("Groups that are gone", "gone_groups"),
    ]
    caption = (
        "Each row splits the whole change by one column. Mix is the effect of groups growing or shrinking, and base "
        "rate that of the classes' shares changing within them. Within groups is what the column leaves unexplained."
    )
    keys = [*source.dataset, MODEL, METRIC, Column("Split by", "column")]
    return Sheet(
        "Changes", "Why a metric moved", caption, source.titled(source.ranked(source.table(ChangeRow))), keys, columns
    )


def stability(source: Source) -> Sheet:
    verdict = pl.coalesce(
        where(pl.col("psi").is_null(), "not compared"),
        where(~pl.col("beyond_noise"), "within noise"),
        where(pl.col("psi") >= MATERIAL_PSI, "shifted"),
        pl.lit(f"under {MATERIAL_PSI:g}"),
    )
    columns = [
        _REFERENCE,
        Column("PSI", "psi", "decimal", "strong"),
        Column("Noise level", "noise_level", "decimal"),
        Column("Verdict", verdict, tone=where(verdict == "shifted", "bad")),
        NOTE,
    ]
    caption = (
        f"PSI measures how far shares have moved. Unchanged data stays under the noise level {source.view.level} of "
        f"the time. A shift counts from {MATERIAL_PSI:g}."
    )
    keys = [*source.dataset, _SUBJECT, CLASS]
    return Sheet(
        "Stability", "How far scores and groups have shifted", caption, source.table(StabilityRow), keys, columns
    )


def shares(source: Source) -> Sheet:
    keys = [*source.dataset, _SUBJECT, CLASS, Column("Range or group", translated("bin", spoken))]
    columns = [
        Column("In the reference", "reference_share", "percent"),
        Column("Now", "share", "percent"),
        Column("Change", pl.col("share") - pl.col("reference_share"), "percent", signed=True),
    ]
    caption = f"The share of {source.view.rows_name} in each range of scores, predicted class or group."
    return Sheet("Shares", "The shares behind each PSI", caption, source.table(StabilityBinRow), keys, columns)


def trend(source: Source) -> Sheet:
    table = pl.concat([source.table(TrendRow), source.table(OtherTrendRow)], how="diagonal")
    series = ("dataset", "model", "metric", "average", "segment", "class")
    # Each series in one stretch, oldest first.
    table = table.with_row_index().sort(pl.min("index").over(series), "index")
    group = pl.when(pl.col("segment") != WHOLE_DATASET).then(translated("segment", describe_segment))
    keys = [*source.dataset, MODEL, METRIC, CLASS, Column(GROUP[1].heading, group), Column("Run", "run_id")]
    columns = [
        Column("Date", pl.coalesce("as_of", pl.col("time").str.head(10))),
        Column(
            "Value", "value", OF_THE_METRIC, pl.when("comparable").then(pl.lit("strong")).otherwise(pl.lit("muted"))
        ),
        *source.interval(OF_THE_METRIC),
        Column("The run's gates", "verdict", tone=toned("verdict", {"pass": "good", "fail": "bad"})),
        Column(
            "Remark",
            pl.coalesce(where(~pl.col("comparable"), "not comparable"), where("is_reference", "the reference")),
        ),
        NOTE,
    ]
    caption = "The oldest run comes first. The date is that of the data, or else of the run."
    return Sheet("Trend", "The metrics over the runs", caption, source.titled(table), keys, columns)
