"""The one chart of where the model fails: its worst groups or classes, else its trend, else its curve."""

from dataclasses import replace

from evalreport.render import charts, trends
from evalreport.render.elements import Cell
from evalreport.render.gains import gains_chart
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.groups import at_its_weakest, at_the_spot
from evalreport.render.page_one.lens import Lens, lenses
from evalreport.render.page_one.pairs import ROWS, Failing, Row, pairs
from evalreport.render.page_one.tally import class_tally, worst_class
from evalreport.render.styles import NO_SKILL, yardstick_style
from evalreport.render.view import View
from evalreport.results.banding import Banding
from evalreport.results.reading import Measure
from evalreport.results.rows import DRIFTS
from evalreport.wording import count, fine_percent, percent


def _of_classes(case: Case) -> Failing | None:
    view, models, worst = case.view, [case.model, *filter(None, [case.other])], worst_class(case.view, case.model)
    if worst is None:
        return None
    classes, rows = view.worst_classes(case.model), []
    for name in classes[: ROWS[view.squeeze]]:
        scores = [view.value(model, Measure("f1", None, name)) for model in models]
        tallies = [class_tally(view, model, name) for model in models]
        figures = [f"{count(own.missed)} of {count(own.found + own.missed)} missed, {own.alarms}" for own in tallies]
        rows.append(Row(Cell(name, tone="best" if name == worst.name else ""), scores, figures))
    axis = charts.linear("", [1, *(value for row in rows for value in row.values)], steps=4)
    kind, kinds = view.class_word, view.classes_word
    which = f"{len(rows)} of the {len(classes):,} {kinds}" if len(rows) < len(classes) else f"The {kinds}"
    caption = (
        f"{which}, worst first. A false alarm is a {kind} given wrongly. The further left a dot, the larger "
        "the share of mistakes (F1)."
    )
    title = f"Where it fails: {case.model} does worst on the {worst.title}"
    return Failing(title, caption, pairs(kind.capitalize(), view.styles(models), rows, axis, width=170))


def _of_bands(view: View, model: str) -> Failing:
    banding = Banding.of(view, model)
    tested = [band for band in banding.bands if band.p_value is not None]
    shown = sorted(tested, key=lambda band: band.p_value or 0)[: ROWS[view.squeeze] + 1]
    rows: list[Row] = []
    for band in (band for band in tested if band in shown):
        label = Cell(banding.name(band), sort=len(rows), tone="worse" if band.understated else "")
        rates = [band.predicted, band.observed]
        rows.append(Row(label, rates, list(map(fine_percent, rates))))
    axis = charts.square_root("", max(value or 0 for row in rows for value in row.values))
    styles = [replace(view.style(model), name=f"{model} predicts"), yardstick_style("what happened")]
    predicted, observed = fine_percent(shown[0].predicted), fine_percent(shown[0].observed)
    title = f"Where it fails: {model} predicts {predicted} in {banding.describe(shown[0])}, and {observed} happened"
    which = f", in {len(rows)} of its {len(banding.bands)} bands" if len(rows) < len(banding.bands) else ""
    caption = (
        f"Share of {view.rows_name} that are {view.cases()}{which}. Red marks a prediction that is clearly too low. "
        "The scale is uneven, to make room for small shares."
    )
    return Failing(title, caption, pairs(banding.column or "Score", styles, rows, axis))


def _of_the_trend(view: View) -> Failing | None:
    if (trend := trends.trend(view, height=150, with_panels=False)) is None:
        return None
    return Failing(f"Over time: {trend.movement}", trend.caption, chart=trend.chart, legend=trend.legend)


def _of_the_curve(case: Case, model: str) -> Failing | None:
    view, tally = case.view, case.tallies.of(model)
    if view.task.kind != "binary" or tally is None or not (tally.sought and tally.negatives):
        return None
    missed, flagged = percent(tally.missed / tally.sought, 0), Lens(view, on_false_alarms=True).in_percent(tally)
    title = f"Where it fails: {model} misses {missed} of {view.cases()} and {flagged}"
    if not (tally.missed or tally.false_alarms):
        title = f"Where it fails: {model} makes no mistake on these {view.rows_name}"
    models = list(dict.fromkeys(filter(None, [model, case.model, case.other])))
    if view.has_curves and (scored := [own for own in models if own in view.scored])[:1] == [model]:
        caption = (
            f"The more {view.rows_name} are flagged, the more are caught. A marker shows where a model is set now."
        )
        return Failing(
            title, caption, chart=gains_chart(view, scored, 680, 165), legend=[*view.styles(scored), NO_SKILL]
        )
    tallies = [own for own in map(case.tallies.of, models) if own]
    rows = [
        Row(Cell(lens.title), [lens.share(own) for own in tallies], [lens.figure(own) for own in tallies])
        for lens in lenses(view)
    ]
    caption = view.counted("A perfect model has 100% in the first row and 0% in the second") + "."
    return Failing(title, caption, pairs("", [view.style(own.name) for own in tallies], rows, charts.unit("")))


def failing(case: Case) -> Failing | None:
    view, spot, flaw = case.view, case.spot, case.flaw
    if not view.has_labels:
        return _of_the_trend(view)
    if spot and (found := at_the_spot(case, spot)):
        return found
    if flaw and flaw.code == "understated_band":
        return _of_bands(view, str(flaw.model))
    if flaw and flaw.code in DRIFTS and flaw.code != "mix_shift" and (found := _of_the_trend(view)):
        return found
    if view.task.kind != "binary":
        return _of_classes(case) or _of_the_trend(view)
    return at_its_weakest(case) or _of_the_trend(view) or _of_the_curve(case, case.model)
