"""The models by prediction quality, with the one to use marked."""

from dataclasses import replace

import polars as pl

from evalreport.metrics.selections import LEADERBOARD
from evalreport.metrics.stability import PSI
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name, words
from evalreport.render.page_one.scale import Scale
from evalreport.render.view import VERDICTS, View, interval_text, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import ALL_MODELS, ObstacleRow
from evalreport.wording import number_of

PLOT_WIDTH = 140
_PLAIN_VERDICTS = {"within_noise": "could be luck"}


def _is_drawn(view: View) -> bool:
    return view.medium in ("html", "pdf")


def standing(view: View, model: str) -> str:
    """What the action makes of the model. Empty for one that is merely not chosen."""
    if model == view.advice.action_model:
        is_unjudged = view.advice.too_little_data or view.value(model, view.quality) is None
        return "on trial" if is_unjudged and view.advice.action != "keep" else "use this"
    return "" if view.table(ObstacleRow, model=model).is_empty() else "ruled out"


def _model_cell(view: View, model: str) -> Cell:
    cell = replace(view.model_cell(model), detail=standing(view, model))
    return replace(cell, tone="use") if model == view.advice.action_model else cell


def _against_baseline(view: View, model: str) -> Cell:
    test, scale = view.against_baseline(model, view.quality), Scale(view)
    if test is None or test.difference is None:
        return Cell("", "the model to beat" if model == view.baseline else "not tested")
    verdict, gain = str(view.verdict(test, view.quality)), view.quality.metric.sign * test.difference
    above, below = ("better", "worse") if view.quality.metric.direction else ("higher", "lower")
    if scale.is_total_cost:
        above, below = "less", "more"
    text = f"{scale.size(gain)} {above if gain > 0 else below}" if gain else "the same"
    return Cell(text, (VERDICTS | _PLAIN_VERDICTS).get(verdict, "") if gain else "", gain, verdict)


def _checks(view: View, model: str) -> Cell:
    checks = view.results.gates.filter(pl.col("model").is_in([model, ALL_MODELS]))
    failed, warned = int(checks["blocks"].sum()), int(checks["warns"].sum())
    passed = checks.filter(status="pass", not_compared=False).height
    if failed or warned:
        text = f"fails {failed:,} of {checks.height:,}" if failed else number_of(warned, "warning")
        return Cell(text, "", failed + warned / checks.height, "worse" if failed else "warns")
    if not passed:
        return Cell("", "none made", 0)
    return Cell("passes", f"{checks.height - passed:,} untested" if passed < checks.height else "", 0)


def _lay_measures(view: View) -> list[Measure]:
    """For text, which has no chart to show them."""
    measures = [] if _is_drawn(view) else list(map(view.measure, LEADERBOARD[view.task.kind]))
    return [measure for measure in measures if measure != view.quality or view.task.kind == "binary"]


def _lay_head(measure: Measure) -> Head:
    """A lay title would hide that the value is an average."""
    return Head(sentence_case(measure.title) if measure.average else measure.metric.lay_title)


def _without_labels(view: View, models: list[str]) -> Table:
    measures = [Measure("threshold"), Measure("flag_rate")] if view.task.kind == "binary" else []
    measures.append(Measure(PSI.name))
    rows = [[view.model_cell(model), *(view.overall_cell(model, own) for own in measures)] for model in models]
    return Table([name("Model"), *(Head(own.metric.heading) for own in measures)], rows)


def _plots(view: View, models: list[str]) -> tuple[Head, list[Cell]]:
    scale, rows = Scale(view), [view.overall(model, view.quality) for model in models]
    ends = [[scale.shown(end) for end in (row.value, row.low, row.high)] for row in rows]
    axis, cells = charts.linear("", [end for own in ends for end in own], scale.tick, steps=3), []
    for row, (value, low, high) in zip(rows, ends, strict=True):
        span = f" ({scale.format(row.low)} to {scale.format(row.high)})" if row.interval else ""
        entry = (view.style(row.model), value, low, high, f"{row.model}: {scale.format(row.value)}{span}")
        cells.append(Cell(plot=charts.dot_plot(axis, PLOT_WIDTH, [entry], scale.shown(view.no_skill(view.quality)))))
    return Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])), cells


def _quality(view: View, model: str) -> Cell:
    scale, row = Scale(view), view.overall(model, view.quality)
    span = interval_text(row, view.quality)
    if scale.is_total_cost and span:
        span = f"{scale.format(row.low)}–{scale.format(row.high)}"
    return Cell(scale.format(row.value), "" if _is_drawn(view) else span, row.value, "best", span or row.note or "")


def _notes(view: View, shown: int) -> list[str]:
    is_drawn, notes = _is_drawn(view), []
    if not view.quality.metric.no_interval:
        span = "A line shows" if is_drawn else "Brackets show"
        notes.append(f"{span} where the true value lies, with {view.level} confidence.")
    if is_drawn and view.advice.difference_verdict in ("better", "worse") and Scale(view).ranges_overlap:
        notes.append(f"Lines may overlap though a lead is clear, as all models face the same {view.rows_name}.")
    if view.results.verdict:
        notes.append("A check is a requirement that was set for the models in advance.")
    if view.results.gates["warns"].any():
        notes.append("One that was set as advice only gives a warning, and rules nothing out.")
    model = view.advice.action_model or view.in_question
    if (cut_off := view.value(model, Measure("threshold"))) is not None:
        side = "below" if model in view.flagging_low_scores else "above"
        notes.append(
            f"{model} flags at a score of {Measure('threshold').format(cut_off)} or {side}: its cut-off, or threshold."
        )
    if view.task.kind == "binary" and not is_drawn:
        notes.append(
            f"Caught: the share of {view.cases()} that are flagged (recall). Flags "
            f"right: the share of flags that are {view.cases()} (precision)."
        )
    if shown < len(view.models):
        notes.append(f"The metric tables have all {len(view.models)} models.")
    if view.focus != view.in_question and is_drawn and len(view.appearance.sections) > 1:
        notes.append(f"The pages that follow describe {view.focus}.")
    return [" ".join(notes)] if notes else []


def leaderboard(view: View, most: int | None = None) -> Table:
    if not view.has_labels:
        return _without_labels(view, view.featured(most or len(view.models)))
    shown = {view.leader, view.in_question, *view.featured(most or len(view.models))}
    models = [model for model in view.ranked if model in shown]
    columns = [
        (name("Model"), [_model_cell(view, model) for model in models]),
        (Head(sentence_case(Scale(view).title)), [_quality(view, model) for model in models]),
    ]
    if _is_drawn(view):
        columns.append(_plots(view, models))
    if view.baseline and len(view.models) > 1:
        baseline = view.baseline if len(view.baseline) <= 20 else "the baseline"
        columns.append((words(f"Against {baseline}"), [_against_baseline(view, model) for model in models]))
    if view.results.verdict:
        columns.append((words("Checks"), [_checks(view, model) for model in models]))
    columns += [(_lay_head(own), [view.overall_cell(model, own) for model in models]) for own in _lay_measures(view)]
    heads, cells = zip(*columns, strict=True)
    return Table(heads, list(zip(*cells, strict=True)), _notes(view, len(models)), layout="bracketed")
