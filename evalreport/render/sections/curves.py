"""ROC and precision-recall curves, with the models overlaid and each operating point marked."""

from evalreport.render import charts
from evalreport.render.points import SweepPoint, sweep_points, traced
from evalreport.render.styles import guide
from evalreport.render.view import View
from evalreport.results.reading import Measure
from evalreport.results.rows import ClassRow
from evalreport.wording import WHOLE_DATASET, percent

NO_SKILL = guide("no skill")
SMALL = (170, 150)


def curve_chart(view: View, sweeps: dict[str, list[SweepPoint]], roc: bool, small: bool = False) -> charts.Chart | None:
    """`sweeps` are by model, best first. None where one of the two classes is absent."""
    last = next(iter(sweeps.values()))[-1]
    if last.recall is None or last.false_positive_rate is None:
        return None
    x, y = ("false_positive_rate", "recall") if roc else ("recall", "precision")
    axes = (charts.unit(Measure(name).metric.heading, small) for name in (x, y))
    chart = view.chart(next(axes), next(axes), *(SMALL if small else ()))
    prevalence = (last.tp + last.fn) / (last.tp + last.fn + last.fp + last.tn)
    chart.line([(0, 0), (1, 1)] if roc else [(0, prevalence), (1, prevalence)], NO_SKILL, 1)
    for model, sweep in reversed(sweeps.items()):
        points, style = traced(sweep, x, y), view.style(model)
        places = [place for place, _ in points]
        chart.line([(0, 0), *places] if roc else _steps(places), style, 1.2 if small else 1.6)
        if not small:
            chart.hovers(places, style, [point.describe() for _, point in points].__getitem__)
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


def _caption(view: View) -> str:
    leaders = {name: view.ranking(Measure(name))[0] for name in ("average_precision", "roc_auc")}
    if len(view.scored) == 1:
        return "The further a curve lies above the dashed line, the better the model ranks."
    if len(set(leaders.values())) == 1:
        return f"Higher is better on both. {leaders['roc_auc']} has the largest area under each curve."
    return (
        f"Higher is better on both. {leaders['average_precision']} has the largest "
        f"area on the left, and {leaders['roc_auc']} on the right."
    )


def worst_classes(view: View, measure_name: str) -> list[str]:
    """For the model in focus, among the classes that occur."""
    present = [own.class_name for own in view.rows(ClassRow) if own.rows]
    model = view.focus if Measure(measure_name).metric.at_threshold else view.scored[0]
    return sorted(present, key=lambda label: view.value(model, Measure(measure_name, None, label)) or 0)


def build(view: View) -> dict[str, object] | None:
    if not view.has_curves:
        return None
    if view.task.kind != "binary":
        models, classes = view.featured(4, view.scored), worst_classes(view, "average_precision")
        shown = classes[: view.most(8, 24)]
        points = sweep_points(view, [WHOLE_DATASET], shown)
        panels = [
            {
                "name": label,
                "charts": [
                    curve_chart(view, {model: points[model, WHOLE_DATASET, label] for model in models}, roc, small=True)
                    for roc in (False, True)
                ],
            }
            for label in shown
        ]
        caption = "Each class against the rest, hardest first. Higher is better."
        if len(shown) < len(classes):
            caption += f" These are the {len(shown)} hardest of {len(classes):,}; all are in sweeps.csv."
        return {
            "title": "Curves",
            "caption": caption,
            "legend": [*view.styles(models), NO_SKILL],
            "charts": [],
            "panels": panels,
        }
    models, points = view.featured(view.most(6, 12), view.scored), sweep_points(view, [WHOLE_DATASET])
    drawn = [
        curve_chart(view, {model: points[model, WHOLE_DATASET, None] for model in models}, roc) for roc in (False, True)
    ]
    deciding = [
        model.name
        for model in view.task.models
        if model.has_prediction and (model.name in models or not model.has_scores)
    ]
    for model in deciding:
        recall, precision, alarms = (
            view.value(model, Measure(name)) for name in ("recall", "precision", "false_positive_rate")
        )
        for chart, (x, y) in zip(drawn, ((recall, precision), (alarms, recall)), strict=True):
            if chart and x is not None and y is not None:
                chart.mark(
                    (x, y), view.style(model), f"{model}: recall {percent(recall)}, precision {percent(precision)}"
                )
    caption = f"{_caption(view)} Markers show where each model operates."
    if len(models) < len(view.scored):
        caption += f" {len(view.scored) - len(models)} more models are in sweeps.csv."
    legend = [*view.styles(dict.fromkeys([*models, *deciding])), NO_SKILL]
    return {
        "title": "Curves",
        "caption": caption,
        "legend": legend,
        "charts": drawn,
        "panels": [],
    }
