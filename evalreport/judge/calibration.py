"""One sentence for each model on whether its probabilities can be believed."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from evalreport import significance
from evalreport.judge.finding import Context, Finding
from evalreport.results.reading import Reading
from evalreport.results.rows import CalibrationRow, CalibrationVerdict, CalibrationVerdictRow, Severity
from evalreport.wording import percent

MATERIAL = 0.1  # of the rarer outcome's rate; with many rows, smaller errors are significant and harmless
FEWEST_ROWS = 100


def _verdict(bins: pl.DataFrame, reading: Reading) -> tuple[CalibrationVerdict, str]:
    predicted, observed, weight, rows = (
        bins[name].to_numpy() for name in ("predicted", "observed", "weight", "effective_rows")
    )
    share = weight / weight.sum()
    stated, happened = float(share @ predicted), float(share @ observed)
    rarer = max(min(stated, 1 - stated), min(happened, 1 - happened))
    if rows.sum() < FEWEST_ROWS or rarer * rows.sum() < significance.FEWEST_OF_A_CLASS:
        return "too_small", "has too few rows to tell whether its probabilities can be believed"
    spread = np.maximum(predicted * (1 - predicted), observed * (1 - observed))
    errors, needed = np.sqrt(np.maximum(spread, 1e-12) / rows), significance.quantile(1 - reading.alpha / 6)
    noise = math.hypot(*(share * errors))

    def summed_error(signs: np.ndarray) -> float:
        return float(share @ (signs * (predicted - observed)))

    def leaning(signs: np.ndarray) -> float:
        """The error summed with these signs, or 0 if it is slight or within noise."""
        error = summed_error(signs)
        return error if abs(error) > max(MATERIAL * rarer, needed * noise) else 0

    def is_slight(signs: np.ndarray) -> bool:
        """Whether the whole interval of the error summed with these signs is immaterial."""
        return abs(summed_error(signs)) + reading.z * noise <= MATERIAL * rarer

    verdict: CalibrationVerdict
    of_top_class = reading.task.kind == "multiclass"
    if overall := leaning(np.ones_like(share)):
        if of_top_class:
            verdict = "overconfident" if overall > 0 else "underconfident"
            return (
                verdict,
                f"is {verdict}: it is {percent(stated)} sure on average, and right {percent(happened)} of the time",
            )
        verdict = "overstates" if overall > 0 else "understates"
        return (
            verdict,
            f"{verdict} the risk: it predicts {percent(stated)} on average, and {percent(happened)} happened",
        )
    off = np.abs(predicted - observed) > significance.quantile(1 - reading.alpha / 6 / len(share)) * errors
    worst = int(np.argmax(np.where(off, 1, 1e-9) * share * np.abs(predicted - observed)))
    example = f"where it says {percent(predicted[worst])}, the outcome follows {percent(observed[worst])} of the time"
    right_on_average, sides = is_slight(np.ones_like(share)), np.sign(predicted - stated)
    opening = "is right on average but" if right_on_average else "is"
    if (spread_out := leaning(sides)) and not of_top_class:
        verdict = "overconfident" if spread_out > 0 else "underconfident"
        chances = "too near to" if spread_out > 0 else "too far from"
        return verdict, f"{opening} {verdict}, with chances {chances} 0% or 100%: {example}"
    if share[off] @ np.abs(predicted - observed)[off] > MATERIAL * rarer:
        return "uneven", f"{opening} off in places: {example}"
    averages = f"it predicts {percent(stated)} on average, and {percent(happened)} happened"
    if right_on_average and is_slight(sides):
        return "calibrated", f"shows no material miscalibration: {averages}"
    return "too_small", f"has too little data to tell whether its probabilities are materially off: {averages}"


def judge_calibration(reading: Reading) -> Iterator[CalibrationVerdictRow]:
    for (model,), bins in reading.table(CalibrationRow).partition_by("model", as_dict=True).items():
        verdict, sentence = _verdict(bins, reading)
        yield CalibrationVerdictRow(
            dataset=reading.dataset, model=model, verdict=verdict, message=f"{model} {sentence}."
        )


def miscalibration(context: Context) -> Iterator[Finding]:
    severity: Severity = "warning" if context.reading.settings.goal == "probabilities" else "note"
    for judgement in context.reading.rows(CalibrationVerdictRow):
        if judgement.verdict not in ("calibrated", "too_small"):
            yield Finding("miscalibration", severity, judgement.message, judgement.model)
