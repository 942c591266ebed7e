"""The sheets of what a model's decisions come to: confusion, thresholds, gains and the swap set."""

import polars as pl

from evalreport.render.points import with_rates
from evalreport.render.view import sentence_case
from evalreport.render.workbook.sheet import Column, Sheet
from evalreport.render.workbook.source import CLASS, MODEL, NOTE, OVERALL, Source, joined, share, translated, where
from evalreport.results.rows import ConfusionRow, GainRow, SwapRow, ThresholdRow
from evalreport.wording import listed

MOST_CLASSES = 30  # of a matrix, which is mostly zeros beyond that


def _of_two_classes(source: Source, negative: str, positive: str) -> pl.DataFrame:
    cells = source.metrics(OVERALL, pl.col("metric").is_in(["tp", "fp", "fn", "tn"])).drop_nulls("value")
    return cells.select(
        "dataset",
        "model",
        actual=pl.when(pl.col("metric").is_in(["tp", "fn"])).then(pl.lit(positive)).otherwise(pl.lit(negative)),
        predicted=pl.when(pl.col("metric").is_in(["tp", "fp"])).then(pl.lit(positive)).otherwise(pl.lit(negative)),
        weight="value",
    )


def _mistakes(source: Source, cells: pl.DataFrame) -> Sheet:
    table = cells.with_columns(share=share("weight", pl.sum("weight").over("dataset", "model", "actual")))
    table = table.filter(pl.col("actual") != pl.col("predicted")).sort("weight", descending=True, maintain_order=True)
    keys = [*source.dataset, MODEL, Column("Actual", "actual"), Column("Predicted", "predicted")]
    columns = [source.count(source.view.rows_name, "weight"), Column("Share of the actual class", "share", "percent")]
    caption = "There are too many classes for a matrix, so this lists each model's mistakes, the commonest first."
    return Sheet("Confusion", "Which class is taken for which", caption, source.ranked(table), keys, columns)


def confusion(source: Source) -> Sheet:
    view = source.view
    cells, classes = source.table(ConfusionRow), list(view.task.classes)
    if view.task.kind == "binary":
        if view.class_name(False) != view.class_name(True):
            classes = [view.class_name(False), view.class_name(True)]
        cells = _of_two_classes(source, *classes)
    if len(classes) > MOST_CLASSES:
        return _mistakes(source, cells)
    keys = ("dataset", "model", "actual")
    table = source.ranked(cells.select("dataset", "model").unique())
    table, columns = table.join(pl.DataFrame({"actual": classes}), how="cross", maintain_order="left_right"), []
    # A prediction may be none of the classes.
    for place, name in enumerate(dict.fromkeys([*classes, *cells["predicted"]])):
        key = f"weight_{place}"
        table = joined(table, cells.filter(predicted=name).select(*keys, pl.col("weight").alias(key)), *keys)
        tone = pl.coalesce(where(pl.col("actual") == name, "good"), where(pl.col(key).is_null(), "muted"))
        columns.append(Column(f"Predicted {name}", pl.col(key).fill_null(0), "count", tone))
    columns.append(Column("All", pl.sum_horizontal("^weight_.*$"), "count", "strong"))
    caption = f"{sentence_case(view.counted(view.rows_name))} by actual and predicted class. Green is right."
    named = [*source.dataset, MODEL, Column("Actual", "actual")]
    return Sheet("Confusion", "Which class is taken for which", caption, table, named, columns)


def thresholds(source: Source) -> Sheet:
    view = source.view
    tone = where("chosen", "strong")
    is_trivial = pl.col("rule").is_in(["flag_nothing", "flag_everything"])
    keys = [*source.dataset, MODEL, CLASS, Column("Rule", translated("title", sentence_case), tone=tone)]
    columns = [
        Column("In use", where("chosen", "in use"), tone=tone),
        Column("Threshold", pl.when(~is_trivial).then("threshold"), "threshold", tone),
        Column("Chosen on", "tuned_on"),
        source.count("Caught", "tp"),
        source.count("Missed", "fn"),
        source.count("False alarms", "fp"),
        Column("Precision", "precision", "percent"),
        Column("Recall", "recall", "percent"),
        Column("Value caught", "recall_by_value", "percent"),
        Column(view.counted("Total cost"), "cost", "money"),
        NOTE,
    ]
    caption = "A score at or above the threshold is flagged."
    if view.flagging_low_scores:
        caption += f" For {listed(view.flagging_low_scores)}, it is a score at or below."
    table = with_rates(source.ranked(source.table(ThresholdRow)))
    if (table["tuned_on"] == table["dataset"]).any():
        caption += " Counts are optimistic on the dataset that the threshold was chosen on."
    return Sheet("Thresholds", "The thresholds, and what each rule catches", caption, table, keys, columns)


def gains(source: Source) -> Sheet:
    view = source.view
    keys = [*source.dataset, MODEL, Column("Share flagged", "share", "percent")]
    columns = [
        source.count("Flagged", "flagged"),
        source.count("Caught", "positives"),
        Column("Recall", "recall", "percent"),
        Column("Precision", "precision", "percent"),
        Column("Lift", "lift", "decimal"),
    ]
    caption = f"Lift is how many times more {view.cases()} that catches than flagging as many at random."
    topic = "What flagging the riskiest share would catch"
    return Sheet("Gains", topic, caption, source.ranked(source.table(GainRow)), keys, columns)


def swaps(source: Source) -> Sheet:
    view, weight = source.view, pl.col("positives") + pl.col("negatives")
    names = {
        "model": "only the model: newly flagged",
        "baseline": "only the baseline: newly passed",
        "both": "both",
        "neither": "neither",
    }
    keys = [*source.dataset, MODEL, Column("Flagged by", pl.col("flagged_by").replace(names))]
    columns = [
        *source.sizes(weight),
        Column("Share", weight / weight.sum().over("dataset", "model"), "percent"),
        source.count(view.cases(), "positives"),
        source.count(view.cases(False), "negatives"),
        Column("Observed rate", share("positives", weight), "rate"),
    ]
    caption = f"The labelled {view.rows_name} that a switch from {view.baseline} would newly flag, and newly pass."
    return Sheet("Swaps", "The swap set", caption, source.ranked(source.table(SwapRow)), keys, columns)
