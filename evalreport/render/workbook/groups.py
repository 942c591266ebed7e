"""The sheets that say for whom the models work: groups, classes, gaps, weak spots and ratios."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalreport.metrics.selections import BY_CLASS, BY_GROUP, BY_GROUP_IF_COMPUTED
from evalreport.render.metric_tables import Selection
from evalreport.render.workbook.overall import notes
from evalreport.render.workbook.sheet import Column, Sheet
from evalreport.render.workbook.source import (
    CLASS,
    GROUP,
    METRIC,
    MODEL,
    NOTE,
    OF_THE_METRIC,
    TOO_SMALL,
    VERDICT,
    Source,
    joined,
    style_of,
    translated,
    where,
)
from evalreport.results.reading import Measure
from evalreport.results.rows import ClassRow, GapRow, RatioRow, WeakSpotRow
from evalreport.wording import WHOLE_DATASET, describe_segment, spoken

_REMARK = Column(
    "Remark", "remark", tone=pl.coalesce(where(pl.col("remark") == TOO_SMALL, "doubtful"), pl.lit("muted"))
)


def _abreast(
    source: Source, table: pl.DataFrame, values: pl.DataFrame, measures: Sequence[Measure], key: str
) -> tuple[pl.DataFrame, list[Column]]:
    """A column for each measure, the first one's `low` and `high`, and a `note` on what is undefined."""
    keys, columns, shown = ("dataset", "model", key), [], []
    for place, measure in enumerate(measures):
        own = values.filter(pl.col("metric") == measure.name, pl.col("average").eq_missing(measure.average))
        ends = () if place else ("low", "high")
        table = joined(table, own.select(*keys, *ends, pl.col("value").alias(f"value_{place}")), *keys)
        is_count = measure.metric.style == "count"
        heading = source.view.counted(measure.metric.lay_title) if is_count else source.title(measure)
        columns.append(Column(heading, f"value_{place}", style_of(measure.metric)))
        # Only the first has an interval whose absence needs a reason.
        note = pl.when(pl.col("value").is_null()).then("note") if place else pl.col("note")
        shown.append(own.select(*keys, title=pl.lit(heading), note=note))
    return joined(table, notes(pl.concat(shown), "title", *keys), *keys), columns


def _each_model(source: Source, table: pl.DataFrame) -> pl.DataFrame:
    return table.join(pl.DataFrame({"model": source.view.ranked}), how="cross", maintain_order="left_right")


def _of_groups(source: Source) -> list[Measure]:
    view = source.view
    names = [*BY_GROUP[view.task.kind], *BY_GROUP_IF_COMPUTED, *(["flag_rate"] if view.task.kind == "binary" else [])]
    main = [measure for own in source.views for measure in Selection(own).main if measure.metric.is_measure]
    defined = [view.measure(name) for name in names if any(own.has(name) for own in source.views)]
    return [view.scoped(own.name, own.average) for own in dict.fromkeys([view.quality, *defined, *main])]


def segments(source: Source) -> Sheet | None:
    view, groups = source.view, source.groups.drop_nulls("column")
    if groups.is_empty():
        return None
    measures, in_a_group = _of_groups(source), pl.col("segment") != WHOLE_DATASET
    values = source.metrics(
        in_a_group, pl.col("class").is_null(), pl.col("metric").is_in([own.name for own in measures])
    )
    table, (quality, *others) = _abreast(source, _each_model(source, groups), values, measures, "segment")
    tests = source.comparisons(in_a_group, view.quality.selects)
    table = joined(
        table, tests.select("dataset", "model", "segment", "difference", "verdict"), "dataset", "model", "segment"
    )
    columns = [
        _REMARK,
        *source.sizes(),
        Column("Waiting for labels", "pending_rows", "count"),
        source.count(view.cases(), "positives") if view.task.kind == "binary" else None,
        replace(quality, tone=pl.coalesce(where("small", "muted"), pl.lit("strong"))),
        *source.interval(quality.style),
        Column("Difference from the baseline", "difference", quality.style, signed=True),
        VERDICT,
        *(replace(column, tone=where("small", "muted")) for column in others),
        NOTE,
    ]
    caption = source.remarks_in_words
    if view.has_labels:
        caption += f" The interval and any comparison are of the {view.quality.title}."
    keys = [*source.dataset, *GROUP, MODEL]
    return Sheet("Segments", "Each model in each group", caption, table, keys, list(filter(None, columns)))


def classes(source: Source) -> Sheet | None:
    view = source.view
    labelled = [own for own in source.views if own.has_labels]
    if view.task.kind == "binary" or not labelled:
        return None
    tables = []
    for own in labelled:
        places = {name: place for place, name in enumerate(own.worst_classes(own.focus))}
        worst_first = pl.col("class").replace_strict(places, default=len(places), return_dtype=pl.Int64)
        tables.append(own.table(ClassRow).sort(worst_first, maintain_order=True))
    special = [metric.name for metric in labelled[0].special_metrics]
    names = list(dict.fromkeys(["f1", "tp", "fn", "fp", *BY_CLASS[view.task.kind], "roc_auc", *special]))
    values = source.metrics(
        pl.col("segment") == WHOLE_DATASET, pl.col("class").is_not_null(), pl.col("metric").is_in(names)
    )
    measures = [view.scoped(name) for name in names if name == "f1" or values.filter(metric=name)["value"].count()]
    table, (f1, *others) = _abreast(source, _each_model(source, pl.concat(tables)), values, measures, "class")
    columns = [*source.sizes(), replace(f1, tone="strong"), *source.interval(f1.style), *others, NOTE]
    caption = f"Each class against all the others. The class where {labelled[0].focus} has the lowest F1 comes first."
    return Sheet("Classes", "Each model in each class", caption, table, [*source.dataset, CLASS, MODEL], columns)


def gaps(source: Source) -> Sheet:
    verdict = pl.coalesce(
        where("across_score_bands", "by design: bands of a score"),
        where("beyond_noise", "beyond noise"),
        pl.lit("within noise"),
    )
    columns = [
        CLASS,
        Column("Higher group", translated("highest", spoken)),
        Column("Higher value", "highest_value", OF_THE_METRIC),
        Column("Lower group", translated("lowest", spoken)),
        Column("Lower value", "lowest_value", OF_THE_METRIC),
        Column("Gap", "gap", OF_THE_METRIC),
        Column("Lower ÷ higher", "ratio", "decimal"),
        Column("Corrected p", "p_adjusted", "p_value"),
        Column("Verdict", verdict, tone=pl.coalesce(where(verdict == "beyond noise", "strong"), pl.lit("muted"))),
    ]
    caption = "The two groups of each column that are most clearly apart. Percentages differ by percentage points."
    table, keys = source.titled(source.ranked(source.table(GapRow))), [*source.dataset, MODEL, GROUP[0], METRIC]
    return Sheet("Gaps", "Gaps between groups", caption, table, keys, columns)


def weak_spots(source: Source) -> Sheet:
    keys = [*source.dataset, MODEL, Column("Where", translated("segment", describe_segment))]
    columns = [
        Column(source.view.rows_head.text, "rows", "count"),
        METRIC,
        Column("There", "value", OF_THE_METRIC),
        Column("Elsewhere", "rest", OF_THE_METRIC),
        Column("Corrected p", "p_adjusted", "p_value"),
    ]
    caption = "Found by a search of the columns under discover. The corrected p allows for that search."
    table = source.titled(source.table(WeakSpotRow))
    return Sheet("Weak spots", "Where a model does worse than elsewhere", caption, table, keys, columns)


def ratios(source: Source) -> Sheet:
    view = source.view
    sizes = source.groups.select("dataset", "segment", "column", "group", "rows", "pending_rows")
    table = joined(source.titled(source.ranked(source.table(RatioRow))), sizes, "dataset", "segment")
    counts_pending = pl.col("metric").is_in(
        [name for name, own in view.settings.catalogue.items() if not own.needs_labels]
    )
    rows = pl.col("rows") + pl.when(counts_pending).then(pl.col("pending_rows").fill_null(0)).otherwise(0)
    remark = pl.coalesce(where(rows < view.settings.min_rows, TOO_SMALL), where("is_base", "base"))
    columns = [
        Column(view.rows_head.text, rows, "count"),
        Column("Rate", "value", OF_THE_METRIC),
        Column("Compared to", translated("compared_to", spoken)),
        Column("Ratio", "ratio", "decimal", "strong"),
        *source.interval("decimal"),
        _REMARK,
        NOTE,
    ]
    caption = (
        f"A group's rate divided by that of its column's base. The pass rate is the share of {view.rows_name} that "
        "are not flagged. The intervals have no correction for their number. These are figures, and no legal "
        "conclusion."
    )
    keys = [*source.dataset, MODEL, METRIC, *GROUP]
    return Sheet("Ratios", "Ratios between groups", caption, table.with_columns(remark=remark), keys, columns)
