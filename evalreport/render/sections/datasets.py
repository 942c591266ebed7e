"""The same models across datasets, and across runs where the monitoring section does not show that."""

from itertools import product
from typing import Literal

import polars as pl

from evalreport.metrics.selections import ACROSS_DATASETS
from evalreport.render import trends
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.view import DROPS, View, count_cell, percent_cell, sentence_case
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import RecommendationRow

DATASETS_ABREAST = 4


def _layout(readings: list[Reading]) -> Literal["aligned", "stacked"]:
    return "aligned" if len(readings) < DATASETS_ABREAST else "stacked"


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
        sizes = [[Cell(view.rows_head.text, tone="muted"), *(count_cell(own.whole.rows) for own in shown)]]
        if any(own.whole.pending_rows for own in shown):
            waiting = (count_cell(own.whole.pending_rows or 0) for own in shown)
            sizes.append([Cell("Further rows that wait for a label", tone="muted"), *waiting])
        if view.task.kind == "binary":
            positives = (count_cell(own.whole.positives) for own in shown)
            sizes.append([Cell(view.counted(sentence_case(view.cases())), tone="muted"), *positives])
            sizes.append(
                [
                    Cell(view.counted(f"Share of {view.cases()}"), tone="muted"),
                    *(percent_cell(own.prevalence if own.has_labels else None) for own in shown),
                ]
            )
        tables.append(
            Table([name("Model"), *(Head(own.dataset) for own in shown)], rows, layout=_layout(shown), totals=sizes)
        )
        if view.task.kind == "binary" and (discrimination := _discrimination(view, shown)).rows:
            tables.append(discrimination)
    return tables


def _discrimination(view: View, readings: list[Reading]) -> Table:
    measures, rows = [measure for measure in map(Measure, ACROSS_DATASETS) if measure != view.quality], []
    for model, measure in product(view.featured(view.most(2, 12), view.scored), measures):
        found = [own.overall(model, measure) for own in readings]
        if any(row.value is not None for row in found):
            cells = (view.value_cell(row, measure) for row in found)
            rows.append([view.model_cell(model), Cell(measure.metric.heading), *cells])
    return Table(
        [name("Model"), name("Further metric"), *(Head(own.dataset) for own in readings)],
        rows,
        layout=_layout(readings),
    )


def build(view: View) -> dict[str, object] | None:
    tables, trend = _across_datasets(view), None if view.trends_are_under_monitoring else trends.trend(view)
    if not tables and not trend:
        return None
    others = [own for own in RecommendationRow.from_frame(view.results.recommendations) if own.dataset != view.dataset]
    drops, most = [finding.message for finding in view.findings(pl.col("code").is_in(DROPS))], view.most(12, 200)
    return {
        "title": "Datasets and history" if tables and trend else "Datasets" if tables else "History",
        "caption": (
            f"{sentence_case(view.quality.title)} on each dataset, with {view.level} "
            f"intervals. Where it names no other, this report is about {view.dataset}."
        ),
        "tables": tables,
        "others": [f"On {other.dataset}: {other.headline}" for other in others[:8]]
        + drops[:most]
        + left_out(len(drops), most, "drops", "report.json"),
        "trend": trend,
    }
