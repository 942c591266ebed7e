"""The findings that need no labels: scores and groups that have shifted since the reference."""

from collections.abc import Iterator

from evalreport.judge.finding import Context, Finding
from evalreport.metrics.stability import MATERIAL_PSI, PSI
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import StabilityBinRow, StabilityRow
from evalreport.wording import listed, percent, spoken


def _has_drifted(row: StabilityRow) -> bool:
    return bool(row.beyond_noise) and (row.psi or 0) >= MATERIAL_PSI


def _figures(row: StabilityRow) -> str:
    return f"PSI is {PSI.format(row.psi)}, where {MATERIAL_PSI:g} counts as a shift"


def _largest_move(reading: Reading, row: StabilityRow) -> str:
    own = reading.rows(StabilityBinRow, model=row.model, column=row.column)
    bins = [one for one in own if one.class_name == row.class_name]
    if any(one.start is not None for one in bins):
        return _of_scores(bins)
    grown = max(bins, key=lambda one: one.share - one.reference_share)
    subject = f"in {row.column} {spoken(grown.bin)}" if row.column else f"that gets the answer '{grown.bin}'"
    return f"The share {subject} went from {percent(grown.reference_share)} to {percent(grown.share)}."


def _of_scores(bins: list[StabilityBinRow]) -> str:
    """At the cut where the two distributions lie furthest apart."""
    tails = [bins[at:] for at in range(1, len(bins))]
    tail = max(tails, key=lambda tail: abs(sum(one.share - one.reference_share for one in tail)))
    earlier, share = sum(one.reference_share for one in tail), sum(one.share for one in tail)
    start = Measure("threshold").format(tail[0].start)
    return f"The share that scores {start} or more went from {percent(earlier)} to {percent(share)}."


def _scores_of(row: StabilityRow) -> str:
    return f"the scores of {row.model}" + (f" for {row.class_name}" if row.class_name else "")


def drifts(context: Context) -> Iterator[Finding]:
    reading = context.reading
    rows = reading.rows(StabilityRow)
    drifted = sorted(filter(_has_drifted, rows), key=lambda row: -(row.psi or 0))
    for model in reading.task.models:
        if own := [row for row in drifted if row.model == model.name]:
            what = "scores" if model.has_scores and reading.task.kind != "multiclass" else "predictions"
            if own[0].class_name:
                what += f" for {listed([str(row.class_name) for row in own], 3)}"
            evidence = f"{_figures(own[0])}. {_largest_move(reading, own[0])}"
            message = f"The {what} of {model.name} have shifted since {own[0].reference}: {evidence}"
            caveat = f"gives {what} that have shifted since {own[0].reference}"
            yield Finding("score_drift", "warning", message, model.name, caveat, evidence)
    for row in drifted:
        if row.column:
            evidence = f"{_figures(row)}. {_largest_move(reading, row)}"
            message = f"The mix by {row.column} has shifted since {row.reference}: {evidence}"
            yield Finding("segment_drift", "warning", message)
    if lacking := [row for row in rows if row.note]:
        subjects = [row.column or _scores_of(row) for row in lacking]
        yield Finding("reference_lacks", "warning", f"There is no PSI for {listed(subjects, 3)}. {lacking[0].note}")
