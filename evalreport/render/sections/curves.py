"""ROC and precision-recall curves, with the models overlaid and each operating point marked."""

from collections.abc import Sequence
from typing import TypedDict

from evalreport.render import charts
from evalreport.render.points import SweepPoint, readout, sweep_points, traced
from evalreport.render.styles import NO_SKILL
from evalreport.render.view import View
from evalreport.results.reading import Measure
from evalreport.wording import WHOLE_DATASET, decimal, percent

SMALL = (170, 150)


class CurvePanel(TypedDict):
    name: str
    charts: list[charts.Chart | None]


def whole_sweeps(view: View, models: Sequence[str]) -> dict[str, list[SweepPoint]]:
    """Of a binary task, by model."""
    points = sweep_points(view, [WHOLE_DATASET])
    return {model: points[model, WHOLE_DATASET, None] for model in models}


def curve_chart(view: View, sweeps: dict[str, list[SweepPoint]], roc: bool, small: bool = False) -> charts.Chart | None:
    """`sweeps` are by model, best first. None where one of the two classes is absent."""
    last = next(iter(sweeps.values()))[-1]
    if last.recall is None or last.false_positive_rate is None:
        return None
    x, y = ("false_positive_rate", "recall") if roc else ("recall", "precision")
    axes = (charts.unit(Measure(name).metric.heading, small) for name in (x, y))
    chart = view.chart(next(axes), next(axes), *(SMALL if small else ()))
    prevalence = (last.tp + last.fn) / (last.tp + last.fn + last.fp + last.tn)
    chart.line([(0, 0), (1, 1)] if roc else [(0, prevalence), (1, prevalence)], NO_SKILL, 1, labelled=not small)
    for model, sweep in reversed(sweeps.items()):
        points, style = traced(sweep, x, y), view.style(model)
        places = [place for place, _ in points]
        drawn, told = [(0, 0), *places] if roc else _steps(places), readout(model, points, x, y)
        chart.line(drawn, style, 1.2 if small else 1.6, labelled=not small, readout=told)
        for place, point in points:
            if point.chosen:
                chart.mark(place, style, point.describe())
    return chart


def _steps(places: list[charts.Point]) -> list[charts.Point]:
    """Precision does not run straight across a block of tied scores, so a long stride is drawn as a step."""
    drawn = [(0.0, places[0][1])]
    for recall, precision in places:
        if recall - drawn[-1][0] > 0.08:
            drawn.append((drawn[-1][0], precision))
        drawn.append((recall, precision))
    return drawn


def _title(view: View, models: list[str], roc: bool) -> str:
    measure = Measure("roc_auc" if roc else "average_precision")
    best = next(model for model in view.ranking(measure) if model in models)
    area, curve = measure.format(view.value(best, measure)), "ROC" if roc else "Precision and recall"
    if len(models) == 1:
        return f"{curve}: an area of {area}, where no skill has {measure.format(view.no_skill(measure))}"
    if sum(measure.format(view.value(model, measure)) == area for model in models) > 1:
        return f"{curve}: several share the largest area, {area}"
    return f"{curve}: {best} has the largest area, {area}"


def class_panels(
    view: View, models: Sequence[str], classes: Sequence[str], roc: bool, small: bool = True
) -> list[CurvePanel]:
    """Each class against the rest. The area is that of the first model."""
    points, area = sweep_points(view, [WHOLE_DATASET], classes), "roc_auc" if roc else "average_precision"
    return [
        {
            "name": f"{label}: area {decimal(view.value(models[0], Measure(area, None, label)))}",
            "charts": [curve_chart(view, {model: points[model, WHOLE_DATASET, label] for model in models}, roc, small)],
        }
        for label in classes
    ]


def _of_classes(view: View) -> dict[str, object]:
    """Precision and recall alone: the ROC curves of classes against the rest all look alike."""
    models, classes = view.featured(4, view.scored), view.worst_classes(view.focus)
    shown = classes[: view.most(4, 8)]
    panels = class_panels(view, models, shown, roc=False)
    which = f"The {len(shown)} worst classes of {len(classes):,}" if len(shown) < len(classes) else "The classes"
    caption = (
        f"{which}, each against the rest. Higher is better, and the area is that of {models[0]}. All are in sweeps.csv."
    )
    return {"caption": caption, "legend": [*view.styles(models), NO_SKILL], "charts": [], "panels": panels}


def deciding(view: View, models: Sequence[str]) -> list[str]:
    """The models whose own predictions are marked beside the curves of `models`."""
    return [
        model.name
        for model in view.task.models
        if model.has_prediction and (model.name in models or not model.has_scores)
    ]


def overlaid(view: View, sweeps: dict[str, list[SweepPoint]], marked: Sequence[str], roc: bool) -> charts.Chart | None:
    """Of a binary task's whole dataset."""
    chart = curve_chart(view, sweeps, roc)
    if chart is None:
        return None
    chart.title = _title(view, list(sweeps), roc)
    for model in marked:
        recall, precision, alarms = (
            view.value(model, Measure(name)) for name in ("recall", "precision", "false_positive_rate")
        )
        x, y = (alarms, recall) if roc else (recall, precision)
        if x is not None and y is not None:
            rates = f"recall {percent(recall)}, precision {percent(precision)}, false positive rate {percent(alarms)}"
            chart.mark((x, y), view.style(model), f"{model}: {rates}")
    return chart


def _of_two_classes(view: View) -> dict[str, object]:
    models = view.featured(view.most(6, 12), view.scored)
    sweeps, marked = whole_sweeps(view, models), deciding(view, models)
    drawn = [chart for roc in (False, True) if (chart := overlaid(view, sweeps, marked, roc))]
    caption = (
        "The further a curve lies above the dashed line, the better its model ranks. Markers show where each operates."
    )
    if len(models) < len(view.scored):
        caption += f" {len(view.scored) - len(models)} more models are in sweeps.csv."
    legend = [*view.styles(dict.fromkeys([*models, *marked])), NO_SKILL]
    return {"caption": caption, "legend": legend, "charts": drawn, "panels": []}


def build(view: View) -> dict[str, object] | None:
    if not view.has_curves:
        return None
    return {"title": "Curves"} | (_of_two_classes(view) if view.task.kind == "binary" else _of_classes(view))
