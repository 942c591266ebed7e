"""Where to set a binary model's threshold: the sweep, each rule's choice, score distributions, gains and lift."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import TypedDict

from evalreport.metrics.selections import THRESHOLD_CHART
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.gains import gains_chart, share_axis
from evalreport.render.points import SweepPoint, readout, rule_points, traced
from evalreport.render.sections.curves import whole_sweeps
from evalreport.render.styles import NO_SKILL, Style, guide, series_style
from evalreport.render.view import View, count_cell, percent_cell, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import DistributionRow, GainRow, ThresholdRow
from evalreport.wording import decimal, listed, percent

_SERIES = {name: series_style(Measure(name).metric.heading, position) for position, name in enumerate(THRESHOLD_CHART)}
_CHOSEN = guide("chosen threshold", "1 2")
_IDLE = guide("flagging nothing")
_THRESHOLD = Measure("threshold")
_TRIVIAL_RULES = ("flag_nothing", "flag_everything")
MOST_MODELS = 6


class ThresholdPanel(TypedDict):
    model: Style | None
    title: str
    legend: list[Style]
    chart: charts.Chart


def _sweep_chart(view: View, sweep: list[SweepPoint]) -> charts.Chart:
    chart = view.chart(share_axis(view), charts.unit("Value"))
    points = [point for point in sweep if point.flag_rate >= max(chart.x.low, 1e-12)]
    for point in (point for point in points if point.chosen):
        chart.line([(point.flag_rate, 0), (point.flag_rate, 1)], _CHOSEN, 1.2)
    for metric, style in _SERIES.items():
        line = traced(points, "flag_rate", metric)
        told = readout(sweep[0].model, line, "flag_rate", metric)
        chart.line([place for place, _ in line], style, labelled=True, readout=told)
    return chart


def _at_the_threshold(view: View, model: str) -> str:
    flagged, recall = (view.value(model, Measure(name)) for name in ("flag_rate", "recall"))
    return model if recall is None else f"{model} flags {percent(flagged)} and catches {percent(recall)}"


def sweep_panel(view: View, model: str, sweep: list[SweepPoint]) -> ThresholdPanel:
    return {
        "model": view.style(model),
        "title": _at_the_threshold(view, model),
        "legend": [*_SERIES.values(), _CHOSEN],
        "chart": _sweep_chart(view, sweep),
    }


def cost_panel(view: View, sweeps: dict[str, list[SweepPoint]]) -> ThresholdPanel:
    x, legend = share_axis(view), view.styles(sweeps)

    def cost(point: SweepPoint) -> float:
        return point.cost or 0

    idle = next((rule.cost or 0 for rule in view.rows(ThresholdRow, rule="flag_nothing")), math.inf)
    ceiling = 1.3 * max(
        min(idle, cost(next(iter(sweeps.values()))[-1])), *(min(map(cost, sweep)) for sweep in sweeps.values())
    )
    chart = view.chart(x, charts.linear("Total cost", [0, ceiling]))
    if idle <= chart.y.high:
        chart.line([(x.low, idle), (1, idle)], _IDLE, 1)
        legend.append(_IDLE)
    for model, sweep in reversed(sweeps.items()):
        points = [point for point in sweep if point.flag_rate >= x.low and cost(point) <= chart.y.high]
        places = [(point.flag_rate, cost(point)) for point in points]
        values = ([_THRESHOLD.format(own.threshold), percent(own.flag_rate), view.money(cost(own))] for own in points)
        told = charts.Readout(model, ["Threshold", "Flag rate", "Total cost"], zip(places, values, strict=True))
        chart.line(places, view.style(model), labelled=True, readout=told)
        for place, point in zip(places, points, strict=True):
            if point.chosen:
                chart.mark(place, view.style(model), f"{point.describe()}, cost {view.money(cost(point))}")
    cheapest = min((point for sweep in sweeps.values() for point in sweep), key=cost)
    title = f"The lowest cost on a curve is {view.money(cost(cheapest))}, for {cheapest.model}"
    return {"model": None, "title": title, "legend": legend, "chart": chart}


def _rules(view: View, model: str) -> Table:
    costed, by_value, rows = view.settings.costs is not None, view.has("recall_by_value"), []
    for rule in rule_points(view, model):
        tone = "best" if rule.chosen else ""
        remark = "in use" if rule.chosen else "unreachable" if rule.note else ""
        shown = "" if rule.rule in _TRIVIAL_RULES else _THRESHOLD.format(rule.threshold)
        row = [
            Cell(sentence_case(rule.title), remark, tone=tone),
            Cell(shown, sort=rule.threshold, tone=tone, hover=str(rule.threshold or "")),
            *map(count_cell, (rule.tp, rule.fn, rule.fp)),
            *map(percent_cell, (rule.precision, rule.recall)),
        ]
        if by_value:
            row.append(percent_cell(rule.recall_by_value))
        if costed:
            row.append(replace(count_cell(rule.cost), text=view.money(rule.cost)))
        rows.append(row)
    heads = ["Threshold", *map(view.counted, ("Caught", "Missed", "False alarms")), "Precision", "Recall"]
    if by_value:
        heads.append("Value caught")
    if costed:
        heads.append(view.counted("Total cost"))
    return Table([Head("Rule", "text"), *map(Head, heads)], rows)


def _class_styles(view: View) -> list[Style]:
    return [Style(view.cases(False), "#94a3b8"), Style(view.cases(True), "#1c2733")]


def distribution_legend(view: View) -> list[Style]:
    return [*_class_styles(view), _CHOSEN]


def _shares(weights: list[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def _class_shares(bins: list[DistributionRow]) -> list[list[float]]:
    return [_shares([one.negatives for one in bins]), _shares([one.positives for one in bins])]


def _are_probabilities(bins: list[DistributionRow]) -> bool:
    return bins[0].start >= 0 and bins[-1].end <= 1


def _score_axis(alike: list[list[DistributionRow]]) -> charts.Axis:
    """One for all these models."""
    inner, ends, uneven = list[float](), list[float](), False
    for bins in alike:
        cuts = [one.start for one in bins[1:]]
        steps = [after - before for before, after in pairwise(cuts)]
        uneven |= bool(steps) and max(steps) > 1.5 * min(steps)
        inner += cuts
        # The bar with the outliers is drawn no wider than its neighbour.
        ends += [max(bins[0].start, 2 * cuts[0] - bins[1].end), min(bins[-1].end, 2 * cuts[-1] - bins[-2].start)]
    return (
        charts.log_odds("Score", inner)
        if uneven and 0 < min(inner) <= max(inner) < 1
        else charts.linear("Score", ends, steps=4)
    )


def distributions(view: View) -> list[tuple[Style, charts.Chart]]:
    """On one scale, but for scores that are no probabilities: those have units of their own."""
    every = {model: view.rows(DistributionRow, model=model) for model in view.featured(view.most(3, 12), view.scored)}
    every = {model: bins for model, bins in every.items() if len(bins) > 1}
    heights = [max(own) for bins in every.values() for own in _class_shares(bins)]
    y = charts.linear("Share of the class", [0, *heights], charts.as_percent, 4)
    probabilities = [bins for bins in every.values() if _are_probabilities(bins)]
    return [
        (
            view.style(model),
            _distribution(view, model, bins, _score_axis(probabilities if _are_probabilities(bins) else [bins]), y),
        )
        for model, bins in every.items()
    ]


def _distribution(view: View, model: str, bins: list[DistributionRow], x: charts.Axis, y: charts.Axis) -> charts.Chart:
    chart = view.chart(x, y, 225, 165)
    spans = [f"{_THRESHOLD.format(one.start)} to {_THRESHOLD.format(one.end)}" for one in bins]
    for style, own in zip(_class_styles(view), _class_shares(bins), strict=True):
        outline = [(end, share) for one, share in zip(bins, own, strict=True) for end in (one.start, one.end)]
        tops = [
            (((one.start + one.end) / 2, share), [span, percent(share)])
            for one, share, span in zip(bins, own, spans, strict=True)
        ]
        told = charts.Readout(f"{model}, {style.name}", ["Score", "Share of the class"], tops)
        chart.line([(outline[0][0], 0), *outline, (outline[-1][0], 0)], style, 1.1, filled=True, readout=told)
    if (threshold := view.value(model, _THRESHOLD)) is not None:
        chart.line([(threshold, 0), (threshold, chart.y.high)], _CHOSEN, 1.2)
    return chart


def _top_shares(view: View, model: str) -> list[GainRow]:
    return [gain for gain in view.rows(GainRow, model=model) if gain.share * view.whole.rows >= 1 and gain.share < 1]


def gain_in_words(view: View, model: str) -> str:
    gains = _top_shares(view, model)
    tenth = next((gain for gain in gains if gain.share >= 0.1), gains[-1])
    return (
        f"top {charts.as_percent(tenth.share)} of {view.rows_name} by the score of {model} hold "
        f"{percent(tenth.recall)} of the {view.cases()}, {decimal(tenth.lift, 1)} times what a random pick would"
    )


def _gains(view: View, models: list[str]) -> dict[str, object]:
    rows = [
        [
            Cell(charts.as_percent(gain.share), sort=gain.share),
            percent_cell(gain.recall),
            percent_cell(gain.precision),
            Cell(f"{decimal(gain.lift, 1)}×", sort=gain.lift),
        ]
        for gain in _top_shares(view, models[0])
    ]
    return {
        "caption": f"The {gain_in_words(view, models[0])}. The table is for this model.",
        "chart": gains_chart(view, models),
        "legend": [*view.styles(models), NO_SKILL],
        "table": Table([name("Top"), *map(Head, ("Caught", "Precision", "Lift"))], rows),
    }


def _loosening(view: View) -> str:
    """What flags more."""
    low = view.flagging_low_scores
    if len(low) == len(view.scored):
        return "Raising the threshold"
    return f"Lowering the threshold, or for {listed(low)} raising it," if low else "Lowering the threshold"


def build(view: View) -> dict[str, object] | None:
    if view.task.kind != "binary" or not view.has_curves or view.results.gains.is_empty():
        return None
    models, costs = view.featured(MOST_MODELS, view.scored), view.settings.costs
    sweeps = whole_sweeps(view, models)
    panels = [sweep_panel(view, model, sweeps[model]) for model in view.featured(1 if costs else 2, models)]
    if costs:
        panels.append(cost_panel(view, sweeps))
    tuned_on = view.settings.tune_on
    return {
        "title": "Thresholds",
        "loosening": _loosening(view),
        "panels": panels,
        "costed": costs is not None,
        "tuned": f"Each rule chose on {tuned_on}; the counts are those on {view.dataset}."
        if tuned_on not in (None, view.dataset)
        else "",
        "rules": [(model, _rules(view, model)) for model in view.scored[: view.most(1, 12)]],
        "distributions": distributions(view),
        "classes": distribution_legend(view),
        "gains": _gains(view, models),
    }
