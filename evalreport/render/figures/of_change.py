"""The figures that compare this run with earlier ones, or with a reference."""

import json

from evalreport.metrics.stability import MATERIAL_PSI, PSI
from evalreport.render import changes as change_tables
from evalreport.render import stability as shifts
from evalreport.render import trends
from evalreport.render.figures.drawing import Drawing, FigureView, Lacking, Plotted
from evalreport.render.sections.monitoring import parts_in_words
from evalreport.render.styles import bar_style, guide
from evalreport.results.lookup import known
from evalreport.results.rows import ChangeRow, StabilityRow
from evalreport.wording import WHOLE_DATASET, describe_segment, listed


def _series(view: FigureView) -> trends.Series:
    every = [own for own in trends.all_series(view) if any(view.model in (None, point.model) for point in own.points)]
    if not every:
        raise Lacking("it needs a history with at least two runs" + (f" of {view.model}" if view.model else ""))
    if view.metric is not None:
        known("trend of the metric", view.metric, (own.measure.name for own in every))
    for own in every:
        is_the_measure = view.metric in (None, own.measure.name) and own.measure.class_name == view.class_name_asked
        if is_the_measure and json.loads(own.segment) == view.segment:
            return own
    if (view.metric, view.class_name_asked, view.segment) == (None, None, {}):
        return every[0]
    raise Lacking(f"the history follows only these: {listed([own.name for own in every], 12)}")


def trend(view: FigureView) -> Drawing:
    series = _series(view)
    found = trends.trend(view, with_panels=False, main=series)
    assert found
    place = "" if series.segment == WHOLE_DATASET else f", in {describe_segment(series.segment)}"
    absent = view.styles(set(view.models) - {point.model for point in series.points})
    legend = [style for style in found.legend if style not in absent]
    models = [model for model in view.featured(len(view.models)) if view.style(model) in legend]
    bars = [f"Bars are {view.level} intervals."] if any(point.low is not None for point in series.points) else []
    return Drawing(f"Over time{place}: {found.movement}", models, found.chart, legend, [*bars, *found.notes])


def _reference(view: FigureView, row: type[StabilityRow | ChangeRow] = StabilityRow) -> str:
    names = view.table(row)["reference"]
    if names.is_empty() or view.is_the_reference:
        raise Lacking(f"{view.dataset} was not compared in this way with a reference or an earlier run")
    return str(names[0])


def stability(view: FigureView) -> Drawing:
    reference, table = _reference(view), shifts.overview(view)
    assert table
    bars = {bar.style.colour for row in table.rows for cell in row if cell.plot for bar in cell.plot.bars}
    compared = view.table(StabilityRow)["model"].to_list()
    models = [model for model in view.ranked if model in compared and view.style(model).colour in bars]
    legend = [bar_style(model, view.style(model).colour) for model in models]
    if shifts.NOW.colour in bars:
        legend.append(bar_style("a column's groups", shifts.NOW.colour))
    legend.append(guide(f"a shift counts from {MATERIAL_PSI:g}", "2 2"))
    notes = [
        f"PSI measures how far shares have moved. Unchanged data stays under the noise level {view.level} of the time."
    ]
    return Drawing(f"Stability: what has shifted since {reference}", models, Plotted(table, "PSI"), legend, notes)


def score_shift(view: FigureView) -> Drawing:
    reference = _reference(view)
    for model in view.scored:
        compared = shifts.compared(view, lambda row: row.model == model)  # noqa: B023
        if panels := shifts.histograms(view.in_quarters if len(compared) > 1 else view, compared):
            title = f"Scores of {model} against {reference}: without a shift, every bar would meet the line"
            legend = [bar_style("Now", view.style(model).colour), shifts.THEN_AS_A_LINE]
            if len(compared) > 1:
                return Drawing(title, [model], panels, legend, ["The largest shifts come first."])
            return Drawing(title, [model], panels[0].chart, legend, [f"The PSI is {PSI.format(compared[0][0].psi)}."])
    raise Lacking(f"no scores were compared with those of {reference}")


def share_shift(view: FigureView) -> Drawing:
    reference = _reference(view)
    if view.column is not None:
        known("compared column", view.column, view.table(StabilityRow)["column"].drop_nulls())
    columns = shifts.compared(
        view, lambda row: view.model is None and row.column is not None and view.column in (None, row.column)
    )
    predictions = shifts.compared(view, lambda row: view.column is None and row.model == view.focus)
    for row, bins in (*columns, *predictions):
        if not shifts.is_of_scores(bins):
            title = f"Shares since {reference}: {row.column or f'the predictions of {row.model}'}"
            body = Plotted(shifts.share_table(view, row, bins), f"Share of the {view.rows_name}")
            notes = [f"The PSI is {PSI.format(row.psi)}" + ("." if row.beyond_noise else ", which is within noise.")]
            return Drawing(title, [row.model] if row.model else [], body, [shifts.THEN, shifts.NOW], notes)
    raise Lacking(f"no such groups or predicted classes were compared with those of {reference}")


def changes(view: FigureView) -> Drawing:
    reference, splits = _reference(view, ChangeRow), change_tables.splits(view)
    if not splits:
        raise Lacking(f"{view.focus} was not compared with {reference}")
    if view.metric is not None:
        known("split of the metric", view.metric, (split.measure.name for split in splits))
    split = next(split for split in splits if view.metric in (None, split.measure.name))
    unit = ", in points" if split.measure.metric.style == "percent" else ""
    body = Plotted(split.table, f"Change in {split.measure.title}{unit}")
    title = f"{split.heading.removesuffix('.')} since {reference}"
    return Drawing(title, [split.model], body, split.legend, [parts_in_words(view)])
