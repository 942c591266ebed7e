"""The groups in which a model gave no usable answer, through its own fault and not for lack of data."""

from dataclasses import dataclass

import polars as pl

from evalreport import significance
from evalreport.judge.estimates import Place
from evalreport.results.reading import Measure, Reading
from evalreport.wording import WHOLE_DATASET

IMPLAUSIBLE = 0.001
_CELLS = ("tp", "fp", "fn", "tn")


@dataclass(frozen=True)
class Silence:
    """A model leaves a measure undefined in a group whose labels would define it."""

    class_name: str | None
    flags_all: bool | None  # or nothing; None if it has no answers to count
    everywhere: bool

    @property
    def clause(self) -> str:
        """With the model as its subject."""
        named = "" if self.class_name is None else f" as {self.class_name}"
        return f"flags {'everything' if self.flags_all else 'nothing'}{named}"


@dataclass(frozen=True)
class Loss:
    """Over half of a group's rows were dropped for an empty score or prediction."""

    segment: str
    rows: int  # before any was dropped
    lacking: dict[str, int]  # the models to blame, each with the rows that it lacks

    def extent(self, model: str) -> str:
        """As in "no prediction for … rows"."""
        lacking = self.lacking[model]
        return f"any of the {self.rows:,}" if lacking == self.rows else f"{lacking:,} of the {self.rows:,}"


def losses(reading: Reading) -> dict[str, Loss]:
    """By segment, among the groups that would have been large enough to judge."""
    found = {}
    for (segment,), models in reading.table("missing_predictions").group_by("segment", maintain_order=True):
        dropped = models["dropped"][0]
        rows = dropped + reading.groups.get(segment, {}).get("rows", 0)
        if 2 * dropped > rows >= reading.settings["min_rows"]:
            # A model that lacks a stray row beside another's outage is not to blame.
            share = pl.col("rows")
            blamed = models.filter((2 * share > rows) | (2 * share >= share.max()))
            found[segment] = Loss(segment, rows, dict(blamed.select("model", "rows").iter_rows()))
    return found


def _chance_of_silence(reading: Reading, models: pl.Series) -> pl.DataFrame:
    """For each model, group and class with enough rows of both kinds: how likely one constant answer is there."""

    def of(metric: str, column: str = "value") -> pl.Expr:
        return pl.col(column).filter(pl.col("metric") == metric).first()

    needed = pl.col("metric").is_in([*_CELLS, "recall", "specificity"]) & pl.col("model").is_in(models.implode())
    counts = (
        reading.table("metrics", needed, average=None)
        .group_by("model", "segment", "class", maintain_order=True)
        .agg(
            *(of(cell).alias(cell) for cell in _CELLS),
            positives=of("recall", "effective_rows"),
            negatives=of("specificity", "effective_rows"),
        )
    )
    whole = pl.col("segment") == WHOLE_DATASET
    tp, fp, fn, tn = (pl.col(cell).filter(whole).first().over("model", "class") - pl.col(cell) for cell in _CELLS)

    def chance(of_a_positive: pl.Expr, of_a_negative: pl.Expr) -> pl.Expr:
        return of_a_positive.fill_nan(1) ** pl.col("positives") * of_a_negative.fill_nan(1) ** pl.col("negatives")

    flags_nothing, flags_all = pl.col("tp") + pl.col("fp") == 0, pl.col("fn") + pl.col("tn") == 0
    return counts.with_columns(
        flags_all=pl.when(flags_nothing | flags_all).then(flags_all),
        chance=pl.when(flags_nothing)
        .then(chance(fn / (tp + fn), tn / (fp + tn)))
        .when(flags_all)
        .then(chance(tp / (tp + fn), fp / (fp + tn))),
    ).filter(pl.min_horizontal(pl.col("positives", "negatives").fill_null(0)) >= significance.FEWEST_OF_A_CLASS - 1e-9)


def silences(reading: Reading, measure: Measure) -> dict[Place, Silence]:
    """Where the measure is undefined, or is an average that leaves out a class for which it is."""
    own = measure.selects
    if measure.average in ("macro", "weighted") and not measure.metric.zero_in_averages:
        own |= (pl.col("metric") == measure.name) & pl.col("class").is_not_null()
    undefined = reading.table("metrics", own, pl.col("value").is_null())
    if undefined.is_empty():
        return {}
    undefined = undefined.select(
        "model",
        "segment",
        undefined_class="class",
        everywhere=(pl.col("segment") == WHOLE_DATASET).any().over("model", "class"),
    )
    suspects = undefined.join(
        _chance_of_silence(reading, undefined["model"].unique()), ["model", "segment"], maintain_order="left_right"
    ).filter(pl.col("undefined_class").is_null() | (pl.col("undefined_class") == pl.col("class")))
    if measure.average:  # a class without a threshold flags nothing, and still counts in most averages
        suspects = suspects.filter(pl.col("undefined_class").is_null() | pl.col("flags_all").is_not_null())
    # Among thousands of groups, one in a thousand is no longer rare.
    limit = min(IMPLAUSIBLE, reading.alpha / len(reading.groups))
    guilty = suspects.filter(pl.col("everywhere") | (pl.col("chance") < limit))
    found: dict[Place, Silence] = {}
    for row in guilty.sort("flags_all", descending=True, nulls_last=True, maintain_order=True).to_dicts():
        flags_all = row["flags_all"] if measure.metric.at_threshold else None
        found.setdefault((row["model"], row["segment"]), Silence(row["class"], flags_all, row["everywhere"]))
    return found
