"""Which metric to trust, which would mislead, and how the ranking changes by metric."""

from evalreport.metrics.selections import RANKINGS
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.view import View, sentence_case


def _rankings(view: View) -> Table:
    measures = [
        measure for measure in dict.fromkeys([view.quality, *map(view.measure, RANKINGS)]) if view.has(measure.name)
    ][:6]
    rows = []
    for model in view.ranked:
        row = [view.model_cell(model)]
        for measure in measures:
            merits = {
                own: measure.metric.sign * round(value, 12)
                for own in view.models
                if (value := view.value(own, measure)) is not None
            }
            if model in merits:
                place = 1 + sum(merit > merits[model] for merit in merits.values())
                tone = "best" if place == 1 else ""
                row.append(Cell(f"#{place}", measure.format(view.value(model, measure)), place, tone))
            else:
                row.append(view.overall_cell(model, measure))
        rows.append(row)
    return Table([name("Model"), *(Head(sentence_case(measure.title)) for measure in measures)], rows)


def build(view: View) -> dict[str, object]:
    avoid = [[Cell(view.measure(entry["metric"]).metric.heading), Cell(entry["reason"])] for entry in view.advice.avoid]
    return {
        "title": "Which metric to trust",
        "quality": view.quality.title,
        "meaning": view.quality.metric.meaning,
        "reasons": view.advice.reasons,
        "avoid": avoid
        and Table([name("Metric"), Head("Why it would mislead here", "text")], avoid, sortable=False, layout="prose"),
        "rankings": len(view.models) > 1 and _rankings(view),
    }
