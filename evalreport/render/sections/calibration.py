"""Whether the probabilities can be believed, and whether acting on them does good."""

from typing import TypedDict

from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.styles import Style, guide
from evalreport.render.view import View, count_cell, percent_cell
from evalreport.results.reading import Measure
from evalreport.results.rows import CalibrationRow, CalibrationVerdictRow, NetBenefitRow
from evalreport.wording import count, decimal, percent

PERFECT, _EVERYTHING, _NOTHING = (
    guide("perfectly calibrated"),
    guide("flagging everything"),
    guide("flagging nothing", "1 2"),
)
MOST_MODELS = 3
SUBJECT = {
    "binary": "",
    "multiclass": " The confidence is that of the predicted class.",
    "multilabel": " All labels are pooled.",
}


class DecisionCurve(TypedDict):
    caption: str
    chart: charts.Chart
    legend: list[Style]


def reliability(view: View, bins: dict[str, list[CalibrationRow]]) -> charts.Chart:
    every = [one for own in bins.values() for one in own]
    extreme = sum(one.weight for one in every if not 0.05 < one.predicted < 0.95) > sum(one.weight for one in every) / 2
    titles = (
        ("Confidence", "Share right") if view.task.kind == "multiclass" else ("Predicted probability", "Observed rate")
    )
    values = [one.predicted for one in every] + [one.observed for one in every if 0 < one.observed < 1]
    x, y = (charts.log_odds(title, values) if extreme else charts.unit(title) for title in titles)
    chart = view.chart(x, y, height=260)
    chart.title = "Below the diagonal, a model's probabilities are too high"
    chart.line([(x.low, x.low), (x.high, x.high)], PERFECT, 1)
    for model, own in reversed(bins.items()):
        style = view.style(model)
        chart.line([(one.predicted, one.observed) for one in own], style, 1.2)
        for one in own:
            chart.line([(one.predicted, one.low), (one.predicted, one.high)], Style("", style.colour), 0.8)
            hover = (
                f"{model}: predicted {percent(one.predicted)}, observed {percent(one.observed)}, {count(one.rows)} rows"
            )
            chart.mark((one.predicted, one.observed), style, hover)
    return chart


def _bins_table(view: View, bins: list[CalibrationRow]) -> Table:
    rows = [
        [
            Cell(f"{charts.percent_figure(one.start)}–{charts.as_percent(one.end)}", sort=one.start),
            count_cell(one.rows),
            percent_cell(one.predicted),
            Cell(percent(one.observed), sort=one.observed, hover=f"{percent(one.low)} to {percent(one.high)}"),
        ]
        for one in bins
    ]
    return Table([name("Bin"), view.rows_head, Head("Predicted"), Head("Observed")], rows)


def decision_curve(view: View, models: list[str]) -> DecisionCurve | None:
    curves = {model: own for model in models if (own := view.rows(NetBenefitRow, model=model))}
    if not curves or not 0 < view.prevalence < 1:
        return None
    top = view.prevalence
    chart = view.chart(
        charts.unit("Risk at which acting is worthwhile"),
        charts.linear("Net benefit per row", [-0.1 * top, top]),
        680,
        190,
    )
    first = curves[models[0]]
    chart.line([(0, 0), (1, 0)], _NOTHING, 1.2)
    everything = [
        (step / 1000 * 2 * top, top - (1 - top) * risk / (1 - risk))
        for step in range(1000)
        if (risk := step / 1000 * 2 * top) < 1
    ]
    chart.line([point for point in everything[::20] if point[1] >= chart.y.low], _EVERYTHING, 1)
    for model, own in reversed(curves.items()):
        places = [(point.threshold, point.value) for point in own]
        values = (((x, y), [percent(x, 0), decimal(y, 4)]) for x, y in places)
        chart.line(
            places, view.style(model), labelled=True, readout=charts.Readout(model, ["Risk", "Net benefit"], values)
        )
    useful = [point.threshold for point in first if point.value > max(point.flag_everything, 0) + 1e-12]
    span = "no risk level"
    if useful:
        unbroken = len(useful) == round(100 * (useful[-1] - useful[0])) + 1
        levels = "every risk level" if unbroken else f"{len(useful)} risk levels"
        span = f"{levels} from {percent(useful[0], 0)} to {percent(useful[-1], 0)}"
    caption = (
        f"Acting on the probabilities of {models[0]} beats both flagging everything and flagging nothing at {span}."
    )
    return {"caption": caption, "chart": chart, "legend": [*view.styles(curves), _EVERYTHING, _NOTHING]}


def _with_noise_floor(view: View, model: str, verdict: str) -> str:
    error = Measure("calibration_error")
    value, floor = (view.value(model, Measure(name)) for name in (error.name, str(error.metric.noise_floor)))
    if value is None or floor is None:
        return verdict
    rows = f"as many independent {view.rows_name}" if view.settings.cluster else f"these {view.rows_name}"
    return (
        f"{verdict} Its calibration error is {error.format(value)}, and a perfectly calibrated model would show about "
        f"{error.format(floor)} on {rows}."
    )


def build(view: View) -> dict[str, object] | None:
    verdicts = {own.model: own.message for own in view.rows(CalibrationVerdictRow)}
    if not verdicts:
        return None
    models = view.featured(MOST_MODELS, verdicts)
    bins = {model: view.rows(CalibrationRow, model=model) for model in models}
    weighted = ", and its rates are weighted" if view.task.weight_type else ""
    return {
        "title": "Calibration",
        "verdicts": [
            _with_noise_floor(view, model, verdicts[model]) for model in view.featured(view.most(12, 50), verdicts)
        ],
        "caption": (
            f"Points on the diagonal mean that the probabilities come true; bars are {view.level} "
            f"intervals.{SUBJECT[view.task.kind]} The table is for {models[0]}{weighted}."
        ),
        "legend": [*view.styles(models), PERFECT],
        "chart": reliability(view, bins),
        "table": _bins_table(view, bins[models[0]]),
        "decision": decision_curve(view, models),
    }
