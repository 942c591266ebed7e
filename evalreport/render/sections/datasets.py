"""The same models across datasets, and across the runs in the history."""

import polars as pl

from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.styles import Style
from evalreport.render.view import DROPS, View, count_cell, percent_cell, quality_axis, sentence_case
from evalreport.results.reading import Reading
from evalreport.results.rows import RecommendationRow, TrendRow
from evalreport.wording import listed

DATASETS_ABREAST = 4


def _across_datasets(view: View) -> list[Table]:
    readings, tables = [Reading(view.results, dataset.name) for dataset in view.results.run.datasets], []
    for start in range(0, len(readings), DATASETS_ABREAST) if len(readings) > 1 else ():
        shown = readings[start : start + DATASETS_ABREAST]
        rows = [
            [
                view.model_cell(model),
                *(view.value_cell(own.overall(model, view.quality), view.quality) for own in shown),
            ]
            for model in view.ranked
        ]
        rows.append([Cell("Rows", tone="muted"), *(count_cell(own.whole.rows) for own in shown)])
        if view.task.kind == "binary":
            rows.append(
                [Cell(f"Share of {view.cases()}", tone="muted"), *(percent_cell(own.prevalence) for own in shown)]
            )
        tables.append(Table([name("Model"), *(Head(own.dataset) for own in shown)], rows, sortable=False))
    return tables


def _trend(view: View) -> dict[str, object] | None:
    points = view.rows(TrendRow)
    runs = {point.run_id: point for point in points}
    if len(runs) < 2:
        return None
    places, models = {run_id: place for place, run_id in enumerate(runs)}, view.featured(6)
    marked = sorted({round(step * (len(runs) - 1) / 5) for step in range(6)})
    times = [run.time for run in runs.values()]
    label = slice(11, 19) if times[0][:10] == times[-1][:10] else slice(10)
    x = charts.Axis(
        "Run, by its time in UTC", -0.5, len(runs) - 0.5, [(place, times[place][label]) for place in marked]
    )
    chart = view.chart(x, quality_axis(view.quality, (point for point in points if point.model in models)), 680, 200)
    for position, model in enumerate(models):
        own, style = [point for point in points if point.model == model], view.style(model)
        nudge = (position - (len(models) - 1) / 2) * min(0.12, 0.008 * len(runs))
        chart.line([(places[point.run_id] + nudge, point.value) for point in own if point.comparable], style, 1.2)
        for point in own:
            at = places[point.run_id] + nudge
            if point.low is not None and point.high is not None:
                chart.line([(at, point.low), (at, point.high)], Style("", style.colour), 0.8)
            hover = f"{model}, run {point.run_id}: {view.quality.format(point.value)}"
            if point.verdict == "fail":
                hover += " (gate failed)"
            chart.mark((at, point.value), style, hover, hollow=not point.comparable)
    apart: dict[str, list[str]] = {}
    for run_id, run in runs.items():
        if run.note:
            apart.setdefault(run.note, []).append(run_id)
    notes = [f"Not comparable, and drawn hollow: {listed(ids)}, as {note}." for note, ids in apart.items()]
    if failed := [run_id for run_id, run in runs.items() if run.verdict == "fail"]:
        notes.append(f"Gates failed in {listed(failed[::-1])}.")
    caption = (
        f"{sentence_case(view.quality.title)} on {view.dataset} in the last {len(runs)} "
        f"runs, with {view.level} intervals. This run is on the right."
    )
    return {"caption": caption, "chart": chart, "legend": view.styles(models), "notes": notes}


def build(view: View) -> dict[str, object] | None:
    tables, trend = _across_datasets(view), _trend(view)
    if not tables and not trend:
        return None
    others = [own for own in RecommendationRow.from_frame(view.results.recommendations) if own.dataset != view.dataset]
    drops, most = [finding.message for finding in view.findings(pl.col("code").is_in(DROPS))], view.most(12, 200)
    return {
        "title": "Datasets and history" if tables and trend else "Datasets" if tables else "History",
        "caption": (
            f"{sentence_case(view.quality.title)} on each dataset, with {view.level} "
            f"intervals. The rest of this report is about {view.dataset}."
        ),
        "tables": tables,
        "others": [f"On {other.dataset}: {other.headline}" for other in others[:8]]
        + drops[:most]
        + left_out(len(drops), most, "drops", "report.json"),
        "trend": trend,
    }
