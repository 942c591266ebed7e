"""The groups in which a model leaves a metric undefined through its own fault, and not for lack of data."""

from dataclasses import dataclass

import polars as pl

from evalreport import significance
from evalreport.results.reading import Measure, Place, Reading
from evalreport.results.rows import GroupRow, MetricRow, Row
from evalreport.wording import WHOLE_DATASET

IMPLAUSIBLE = 0.001
_CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Silence:
    """A model leaves a measure undefined in a group whose labels would define it."""

    answer: str | None  # such as "flags nothing"; None for another cause, such as no scores or no threshold
    everywhere: bool


@dataclass(frozen=True, kw_only=True)
class _Culprit(Row):
    model: str
    segment: str
    class_name: str | None
    flags_all: bool | None  # False when it flags nothing, and None when it gives both answers
    everywhere: bool


def _chance_of_silence(reading: Reading, models: pl.Series) -> pl.DataFrame:
    """For each model, group and class with enough rows of both kinds: how likely one constant answer is there."""

    def of(metric: str, column: str = "value") -> pl.Expr:
        return pl.col(column).filter(pl.col("metric") == metric).first()

    needed = pl.col("metric").is_in([*_CELLS, "recall", "specificity"]) & pl.col("model").is_in(models.implode())
    counts = (
        reading.table(MetricRow, needed, average=None)
        .group_by("model", "segment", "class", maintain_order=True)
        .agg(
            *(of(cell).alias(cell) for cell in _CELLS),
            positives=of("recall", "effective_rows"),
            negatives=of("specificity", "effective_rows"),
        )
    )
    counts = counts.join(reading.table(GroupRow).select("segment", "column"), "segment", maintain_order="left")
    flags_nothing, flags_all = pl.col("tp") + pl.col("fp") == 0, pl.col("fn") + pl.col("tn") == 0

    def chance(silent: pl.Expr, flagged: bool) -> pl.Expr:
        # At the rates of the column's groups that are not silent too, or many dead groups would excuse each other.
        tp, fp, fn, tn = (pl.col(cell).filter(~silent).sum().over("model", "class", "column") for cell in _CELLS)
        of_a_positive, of_a_negative = (tp if flagged else fn) / (tp + fn), (fp if flagged else tn) / (fp + tn)
        return of_a_positive.fill_nan(1) ** pl.col("positives") * of_a_negative.fill_nan(1) ** pl.col("negatives")

    counts = counts.with_columns(pl.col("positives", "negatives").fill_null(0)).with_columns(
        flags_all=pl.when(flags_nothing | flags_all).then(flags_all),
        gives_both=(~flags_nothing & ~flags_all).fill_null(False),
        chance=pl.when(flags_nothing).then(chance(flags_nothing, False)).when(flags_all).then(chance(flags_all, True)),
    )
    enough = significance.FEWEST_OF_A_CLASS - 1e-9
    # One answer for every row of a multiclass group is wrong on all the other classes, however few rows it has itself.
    one_answer = pl.col("flags_all") & (reading.task.kind == "multiclass")
    return counts.filter(pl.col("negatives") >= enough, (pl.col("positives") >= enough) | one_answer)


def _with_chances(undefined: pl.DataFrame, chances: pl.DataFrame) -> pl.DataFrame:
    """An undefined class goes with its own chance, and an undefined value of no single class with every class's."""
    undefined, place = undefined.with_row_index("position"), ["model", "segment"]
    of_no_class = undefined.filter(pl.col("undefined_class").is_null())
    of_a_class = undefined.with_columns(pl.col("undefined_class").alias("class"))
    joined = [
        of_no_class.join(chances, place, maintain_order="left_right"),
        of_a_class.join(chances, [*place, "class"], maintain_order="left"),
    ]
    return pl.concat(joined, how="diagonal").sort("position", maintain_order=True)


def silences(reading: Reading, measure: Measure) -> dict[Place, Silence]:
    """Where the measure is undefined, or is an average that leaves out a class for which it is."""
    own = measure.selects
    if measure.average in ("macro", "weighted") and measure.metric.at_threshold and not measure.metric.zero_in_averages:
        own |= (pl.col("metric") == measure.name) & pl.col("class").is_not_null()
    undefined = reading.table(MetricRow, own, pl.col("value").is_null())
    if undefined.is_empty():
        return {}
    undefined = undefined.select(
        "model",
        "segment",
        undefined_class="class",
        everywhere=(pl.col("segment") == WHOLE_DATASET).any().over("model", "class"),
    )
    suspects = _with_chances(undefined, _chance_of_silence(reading, undefined["model"].unique()))
    if measure.average:  # a class without a threshold flags nothing, and still counts in most averages
        has_answers = pl.col("flags_all").is_not_null() | pl.col("gives_both")
        suspects = suspects.filter(pl.col("undefined_class").is_null() | has_answers)
    # Among thousands of groups, one in a thousand is no longer rare.
    limit = min(IMPLAUSIBLE, reading.alpha / len(reading.groups))
    # With rows of both kinds and both answers, it is no lack of data: a ratio has an empty cell, say.
    guilty = suspects.filter(pl.col("everywhere") | pl.col("gives_both") | (pl.col("chance") < limit))
    guilty = guilty.sort("flags_all", descending=True, nulls_last=True, maintain_order=True)
    culprits = _Culprit.from_frame(guilty.unique(["model", "segment"], keep="first", maintain_order=True))
    return {(own.model, own.segment): Silence(_answer(own, measure), own.everywhere) for own in culprits}


def _answer(culprit: _Culprit, measure: Measure) -> str | None:
    if not measure.metric.at_threshold or culprit.flags_all is None:
        return None
    answer = "flags everything" if culprit.flags_all else "flags nothing"
    return answer if culprit.class_name is None else f"{answer} as {culprit.class_name}"
