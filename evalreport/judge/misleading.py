"""The metrics that would mislead on a dataset, each with the proof in its own numbers."""

from collections.abc import Iterator

import polars as pl

from evalreport.metrics.selections import SAMPLING_CHECK
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import ClassRow, GainRow, TieRow, WarningRow
from evalreport.wording import count, decimal, percent

BALANCED = (0.4, 0.6)
HEAVY_TIES = 0.1  # of the positives, on any one score
TIED_TOP = 0.01  # of the positives, on the top score, whose rows the adjusted form leaves out
HEAVY_IMBALANCE = 0.1


def class_shares(reading: Reading) -> dict[str, float]:
    """Of the classes that occur."""
    return {own.class_name: own.weight / reading.whole.weight for own in reading.rows(ClassRow) if own.weight}


def heavy_ties(reading: Reading) -> str | None:
    """The clause that says why adjusted average precision would mislead, if it would."""
    ties = reading.rows(TieRow)
    on_one_score = {tie.model: tie.share or 0 for tie in ties}
    on_top_score = {tie.model: tie.top_share or 0 for tie in ties}
    for shares, limit, score in ((on_one_score, HEAVY_TIES, "one score"), (on_top_score, TIED_TOP, "its top score")):
        model = max(shares, key=shares.__getitem__, default=None)
        if model is not None and shares[model] > limit + 1e-12:
            return f"{model} gives {score} to {percent(shares[model])} of the {reading.cases()}"
    return None


def is_thinly_sampled(reading: Reading) -> bool:
    return not reading.table(WarningRow, code="too_few_sampled_negatives").is_empty()


def _with_two_classes(reading: Reading) -> Iterator[tuple[str, str]]:
    share, cases = reading.prevalence, reading.cases()
    if not 0 < share < 1:
        return
    if not BALANCED[0] <= share <= BALANCED[1]:
        idle = max(share, 1 - share)
        beaten = all((reading.value(model, Measure("accuracy")) or 1) < idle for model in reading.models)
        every = "every model here" if len(reading.models) > 1 else "this model"
        answer = "nothing at all" if share < 0.5 else "everything"
        useless = f" yet catches no {cases}." if share < 0.5 else " yet tells nothing apart."
        yield (
            "accuracy",
            f"Flagging {answer} is {percent(idle)} accurate" + (f", which beats {every}," if beaten else ",") + useless,
        )
    yield (
        "recall",
        f"Flagging everything has a recall of 100%, though only {percent(share)} of its flags would be right.",
    )
    tops = reading.rows(GainRow, pl.col("flagged") >= 1, pl.col("share") <= 0.1, pl.col("recall") < 0.5)
    if tops:
        top = max(tops, key=lambda top: (top.precision, -top.share))
        yield (
            "precision",
            f"Flagging almost nothing flatters it: on its top {percent(top.share)}, {top.model} has a precision "
            f"of {percent(top.precision)} and catches {percent(top.recall)} of the {cases}.",
        )
    else:
        yield "precision", f"It ignores misses: one right flag is 100% precise, however many {cases} are left."
    if share < HEAVY_IMBALANCE and reading.has("roc_auc"):
        model = reading.ranking(Measure("roc_auc"))[0]
        area, precision = (decimal(reading.value(model, Measure(name))) for name in ("roc_auc", "average_precision"))
        yield (
            "roc_auc",
            f"With {count((1 - share) / share)} {reading.cases(False)} to each "
            f"of the {cases}, many false alarms hardly move it: "
            f"{model} has a ROC AUC of {area} and an average precision of {precision}.",
        )
    if share < BALANCED[0] and (ties := heavy_ties(reading)):
        reason = f"It draws a straight line across tied scores and leaves out the top one, and {ties}."
        yield "average_precision_adjusted", reason


def _with_many_classes(reading: Reading) -> Iterator[tuple[str, str]]:
    shares = class_shares(reading)
    if reading.task.kind == "multilabel":
        idle = 1 - sum(shares.values()) / len(reading.task.classes)
        yield (
            "accuracy",
            f"Giving no label at all gets {percent(idle)} of the single yes-or-no answers right, yet finds nothing.",
        )
        yield "exact_match", "One wrong label counts the same as getting every label wrong."
    elif min(shares.values()) < 1 / len(shares) / 2:
        commonest = max(shares, key=shares.__getitem__)
        yield (
            "accuracy",
            f"Always answering {commonest} is {percent(shares[commonest])} "
            "accurate, and the rare classes hardly count.",
        )


def misleading(reading: Reading) -> dict[str, str]:
    """By metric."""
    found = dict(_with_two_classes(reading) if reading.task.kind == "binary" else _with_many_classes(reading))
    if is_thinly_sampled(reading):
        found.pop("roc_auc", None)  # which quotes average precision as the truth
        found |= dict.fromkeys(
            SAMPLING_CHECK, "Too few negatives were sampled at the top of the list, so it reads too high."
        )
    return found
