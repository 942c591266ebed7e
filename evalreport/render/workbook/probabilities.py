"""The sheets that set predicted rates against observed ones: calibration and bands."""

import polars as pl

from evalreport.render.workbook.sheet import Column, Sheet
from evalreport.render.workbook.source import MODEL, Source, joined, share, where
from evalreport.results.banding import Banding
from evalreport.results.rows import BandRow, CalibrationRow, CalibrationVerdictRow

_SUBJECTS = {
    "binary": "",
    "multiclass": " The probability is that of the predicted class, and the observed rate is how often it is right.",
    "multilabel": " All labels are pooled.",
}


def calibration(source: Source) -> Sheet:
    view = source.view
    columns = [
        Column("Probability from", "start", "percent"),
        Column("Probability to", "end", "percent"),
        *source.sizes(),
        Column("Predicted", "predicted", "rate"),
        Column("Observed", "observed", "rate", "strong"),
        *source.interval("rate"),
        Column(
            "Verdict on the model", pl.when(pl.struct("dataset", "model").is_first_distinct()).then("message"), "prose"
        ),
    ]
    verdicts = source.table(CalibrationVerdictRow).select("dataset", "model", "message")
    table = joined(source.ranked(source.table(CalibrationRow)), verdicts, "dataset", "model")
    caption = "Where probabilities come true, the observed rate is near the predicted one." + _SUBJECTS[view.task.kind]
    keys = [*source.dataset, MODEL]
    return Sheet("Calibration", "Whether the probabilities come true", caption, table, keys, columns)


def _band_names(source: Source) -> pl.DataFrame:
    names = []
    for view in source.views:
        for model in view.models:
            banding = Banding.of(view, model)
            names += [(view.dataset, model, band.band, banding.name(band)) for band in banding.bands]
    return pl.DataFrame(names, dict.fromkeys(["dataset", "model", "band", "name"], pl.String), orient="row")


def bands(source: Source) -> Sheet | None:
    view, table = source.view, source.table(BandRow)
    if table.is_empty():
        return None
    names = _band_names(source)
    table = joined(source.ranked(table), names, "dataset", "model", "band")
    safer = names.rename({"band": "out_of_order_with", "name": "safer"})
    table = joined(table, safer, "dataset", "model", "out_of_order_with")
    faults = [where("understated", "risk understated"), pl.format("out of order with {}", "safer")]
    is_faulty = pl.col("understated") | pl.col("safer").is_not_null()
    remark = pl.when(is_faulty).then(pl.concat_str(faults, separator=", ", ignore_nulls=True))
    columns = [
        *source.sizes(),
        Column("Share", share("weight", pl.sum("weight").over("dataset", "model")), "percent"),
        source.count(view.cases(), "positives"),
        Column("Observed", "observed", "rate", "strong"),
        *source.interval("rate"),
        Column("Predicted", "predicted", "rate"),
        Column("p", "p_value", "p_value"),
        Column("Corrected p", "p_adjusted", "p_value"),
        Column("Remark", pl.coalesce(remark, where(pl.col("rows") == 0, "no rows")), tone=where(is_faulty, "bad")),
    ]
    caption = "A band is out of order when its observed rate is clearly below that of one that should be safer."
    if table["p_value"].count():
        caption += " A small p says that the model understates the band's risk."
    keys = [*source.dataset, MODEL, Column("Band", "name")]
    return Sheet("Bands", "What happened in each grade or band of scores", caption, table, keys, columns)
