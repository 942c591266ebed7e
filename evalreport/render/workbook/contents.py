"""The workbook's sheets, in order."""

from collections.abc import Callable

from evalreport.render.workbook import groups, judged, monitored, outcomes, overall, probabilities
from evalreport.render.workbook.decision import decision
from evalreport.render.workbook.sheet import Contents, Sheet
from evalreport.render.workbook.source import Source
from evalreport.results import Results

_TOPICS: tuple[Callable[[Source], Sheet | None], ...] = (
    judged.models,
    judged.checks,
    judged.findings,
    overall.metrics,
    overall.comparisons,
    groups.segments,
    groups.gaps,
    groups.weak_spots,
    groups.ratios,
    groups.classes,
    outcomes.confusion,
    outcomes.thresholds,
    outcomes.gains,
    outcomes.swaps,
    probabilities.calibration,
    probabilities.bands,
    monitored.changes,
    monitored.stability,
    monitored.shares,
    monitored.trend,
)


def contents(results: Results) -> Contents:
    source = Source(results)
    sheets = [sheet.trimmed() for topic in _TOPICS if (sheet := topic(source)) and sheet.frame.height]
    return Contents(source.view, decision(source.view), sheets)
