"""What changed since the reference or the previous run, why, and how the metrics have gone over time."""

import polars as pl

from evalreport.metrics.stability import MATERIAL_PSI
from evalreport.render import changes, stability, trends
from evalreport.render.view import View
from evalreport.results.rows import DRIFTS, ChangeRow, FindingRow, StabilityRow, WarningRow


def _parts_in_words(view: View) -> str:
    classes = f"the share of {view.cases()}" if view.task.kind == "binary" else "the classes' shares"
    return (
        f"Mix is the effect of groups growing or shrinking, and base rate that of {classes} changing within them. "
        "Within groups is all that a column does not explain, so it is the model's own part only in the first row."
    )


def build(view: View) -> dict[str, object] | None:
    trend = trends.trend(view) if view.trends_are_under_monitoring else None
    names = [*view.table(StabilityRow)["reference"], *view.table(ChangeRow)["reference"]]
    reference = names[0] if names and not view.is_the_reference else None
    if not reference and not trend:
        return None
    section: dict[str, object] = {
        "title": "What changed",
        "findings": view.rows(FindingRow, pl.col("code").is_in(DRIFTS))[: view.most(6, 50)],
        "trend": trend,
        "reference": reference,
    }
    if not reference:
        return section
    return section | {
        "splits": changes.splits(view),
        "parts": _parts_in_words(view),
        "left_out": [warning.message for warning in view.rows(WarningRow, code="column_follows_score")],
        "stability": stability.overview(view),
        "material": f"{MATERIAL_PSI:g}",
        "level": view.level,
        "histograms": stability.histograms(view),
        "histogram_legend": [stability.THEN_AS_A_LINE],
        "shares": stability.share_tables(view),
        "share_legend": [stability.THEN, stability.NOW],
    }
