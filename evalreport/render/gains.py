"""Charts along the share of rows that are flagged."""

from collections.abc import Sequence

from evalreport.render import charts
from evalreport.render.points import readout, sweep_points, traced
from evalreport.render.styles import NO_SKILL
from evalreport.render.view import View
from evalreport.results.reading import Measure
from evalreport.wording import WHOLE_DATASET, percent


def _drawable(words: str, fallback: str) -> str:
    return words if words.isascii() and len(words) <= 20 else fallback


def share_axis(view: View) -> charts.Axis:
    """Logarithmic when the positives are rare, because all the action is then in the top few percent."""
    title = f"Share of {_drawable(view.rows_name, 'rows')} flagged"
    if view.prevalence >= 0.2:
        return charts.unit(title)
    return charts.logarithmic(title, max(view.prevalence / 20, 1 / view.whole.rows))


def gains_chart(view: View, models: Sequence[str], width: int = 330, height: int = 215) -> charts.Chart:
    chart = view.chart(share_axis(view), charts.unit("Share caught"), width, height)
    shares = [chart.x.low * (1 / chart.x.low) ** (step / 30) for step in range(31)] if chart.x.low else [0, 1]
    chart.line([(share, share) for share in shares], NO_SKILL, 1, labelled=True)
    sweeps = sweep_points(view, [WHOLE_DATASET])
    for model in reversed(models):
        whole = traced(sweeps[model, WHOLE_DATASET, None], "flag_rate", "recall")
        line = [(place, point) for place, point in whole if point.flag_rate >= chart.x.low]
        places, told = [place for place, _ in line], readout(model, line, "flag_rate", "recall")
        chart.line(places if chart.x.low else [(0, 0), *places], view.style(model), labelled=True, readout=told)
        caught, alarms, recall = (view.value(model, Measure(name)) for name in ("tp", "fp", "recall"))
        if caught is not None and alarms is not None and recall is not None:
            flagged = (caught + alarms) / view.whole.weight
            chart.mark(
                (flagged, recall), view.style(model), f"{model} flags {percent(flagged)} and catches {percent(recall)}"
            )
    return chart
