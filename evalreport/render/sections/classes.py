"""Multiclass and multilabel: each class's metrics, worst first."""

import math

from evalreport.metrics.selections import BY_CLASS
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.sections.confusion import commonest_confusions
from evalreport.render.view import View, quality_axis
from evalreport.results.reading import Measure
from evalreport.results.rows import ClassRow

PLOT_WIDTH = 170
METRICS_ABREAST = 3


def per_class(view: View, classes: list[str], models: list[str]) -> Table:
    sizes = {own.class_name: view.size_cells(own.rows, own.weight) for own in view.rows(ClassRow)}
    names = [
        own
        for own in BY_CLASS[view.task.kind]
        if any(view.value(view.focus, Measure(own, None, label)) is not None for label in classes)
    ]
    shown, f1 = classes[: view.most(25, 200)], Measure("f1")
    scores = {label: [view.overall(model, Measure("f1", None, label)) for model in models] for label in shown}
    axis = quality_axis(f1, (score for own in scores.values() for score in own), steps=4)
    rows = [
        [
            Cell(label, anchor=view.anchors.of_class(label)),
            *sizes[label],
            *(view.overall_cell(view.focus, Measure(own, None, label)) for own in names),
            Cell(
                plot=charts.dot_plot(
                    axis,
                    PLOT_WIDTH,
                    [view.entry(model, score, f1) for model, score in zip(models, scores[label], strict=True)],
                )
            ),
        ]
        for label in shown
    ]
    metrics = [Measure(own).metric for own in names]
    titles = [metric.lay_title if metric.style == "count" else metric.heading for metric in metrics]
    head = [name("Class"), *view.size_heads, *map(view.metric_head, metrics, titles)]
    notes = left_out(len(view.task.classes), len(shown), "classes")
    return Table([*head, Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, []))], rows, notes)


def _on_request(view: View, classes: list[str]) -> list[Table]:
    metrics, shown, tables = view.special_metrics, classes[: view.most(25, 200)], []
    count = math.ceil(len(metrics) / METRICS_ABREAST)
    for part in range(count):
        abreast = metrics[part * len(metrics) // count : (part + 1) * len(metrics) // count]
        rows = [
            [
                Cell(label),
                *(view.overall_cell(view.focus, view.scoped(own.name, None, label), True) for own in abreast),
            ]
            for label in shown
        ]
        head = [name("Class"), *(Head(own.heading) for own in abreast)]
        tables.append(Table(head, rows, left_out(len(view.task.classes), len(shown), "classes"), layout="aligned"))
    return tables


def build(view: View) -> dict[str, object] | None:
    if view.task.kind == "binary" or not (classes := view.worst_classes(view.focus)):
        return None
    models = view.featured(3)
    return {
        "title": "Classes",
        "caption": (
            f"The numbers are those of {view.focus}. The worst class comes first: that with the lowest F1, which the "
            f"plot shows with {view.level} intervals."
        ),
        "legend": view.styles(models),
        "table": per_class(view, classes, models),
        "on_request": _on_request(view, classes),
        "leader": view.focus,
        "confusions": not view.shows("confusion") and commonest_confusions(view, view.focus),
    }
