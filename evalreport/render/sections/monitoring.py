"""What changed since the reference or the previous run, why, and how the metrics have gone over time."""

import polars as pl

from evalreport.metrics.stability import MATERIAL_PSI
from evalreport.render import changes, stability, trends
from evalreport.render.view import View
from evalreport.results.reading import Reading
from evalreport.results.rows import DRIFTS, ChangeRow, StabilityRow, WarningRow
from evalreport.wording import percent


def parts_in_words(view: View) -> str:
    classes = f"the share of {view.cases()}" if view.task.kind == "binary" else "the classes' shares"
    return (
        f"Mix is the effect of groups growing or shrinking, and base rate that of {classes} changing within them. "
        "Within groups is what the column leaves unexplained. The column that explains most comes first, and what "
        "it leaves is put down to the model."
    )


def _base_rate(view: View) -> str:
    """Against a reference dataset. It may move while quality and scores stand still."""
    reference = view.settings.reference
    if not (reference and reference.dataset and view.task.kind == "binary" and view.has_labels):
        return ""
    then = Reading(view.results, reference.dataset)
    if not then.has_labels:
        return ""
    return f"The share of {view.cases()} went from {percent(then.prevalence)} to {percent(view.prevalence)}."


def build(view: View) -> dict[str, object] | None:
    trend = trends.trend(view) if view.trends_are_under_monitoring else None
    names = [*view.table(StabilityRow)["reference"], *view.table(ChangeRow)["reference"]]
    reference = names[0] if names and not view.is_the_reference else None
    if not reference and not trend:
        return None
    section: dict[str, object] = {
        "title": "What changed",
        "findings": view.findings(pl.col("code").is_in(DRIFTS), pl.col("dataset") == view.dataset)[: view.most(6, 50)],
        "trend": trend,
        "reference": reference,
    }
    if not reference:
        return section
    return section | {
        "title": "What changed, and stability" if view.table(StabilityRow).height else section["title"],
        "base_rate": _base_rate(view),
        "splits": changes.splits(view),
        "parts": parts_in_words(view),
        "left_out": [warning.message for warning in view.rows(WarningRow, code="column_follows_score")],
        "stability": stability.overview(view),
        "material": f"{MATERIAL_PSI:g}",
        "level": view.level,
        "histograms": stability.histograms(view, stability.compared(view)),
        "histogram_legend": [stability.THEN_AS_A_LINE],
        "shares": stability.share_tables(view),
        "share_legend": [stability.THEN, stability.NOW],
    }
