"""The counts behind the threshold explorer, which only the HTML has."""

from typing import Any

from evalreport.render import charts
from evalreport.render.sections.curves import sweep_points, worst_classes
from evalreport.render.view import View, sentence_case
from evalreport.wording import WHOLE_DATASET, describe_segment

MOST_SWEEPS = 400  # so that the page's size does not grow with the groups


def _compact(value: float) -> float:
    return int(value) if value == int(value) else value


def build(view: View) -> dict[str, Any] | None:
    if view.medium != "html" or view.task.kind == "multiclass" or not view.has_curves:
        return None
    binary = view.task.kind == "binary"
    classes: list[Any] = (
        [None] if binary else worst_classes(view, "average_precision")[: max(MOST_SWEEPS // len(view.scored) // 4, 1)]
    )
    largest = sorted(view.groups, key=lambda segment: -view.groups[segment]["rows"])[
        : max(MOST_SWEEPS // len(view.scored) // len(classes), 1)
    ]
    segments = [segment for segment in view.groups if segment in largest]
    points = sweep_points(view, segments, None if binary else classes)

    def packed(sweep: list[dict[str, Any]]) -> dict[str, Any]:
        columns = {name: [_compact(point[name]) for point in sweep] for name in ("threshold", "tp", "fp")}
        return columns | {"chosen": next((index for index, point in enumerate(sweep) if point["chosen"]), None)}

    sweeps = [
        [[packed(points[model, segment, label]) for label in classes] for segment in segments] for model in view.scored
    ]
    cut = len(segments) < len(view.groups) or (not binary and len(classes) < len(view.task.classes))
    return {
        "title": "Threshold explorer",
        "models": view.scored,
        "segments": [
            sentence_case(describe_segment(key)) if key == WHOLE_DATASET else describe_segment(key) for key in segments
        ],
        "classes": [] if binary else classes,
        "negative": view.class_name(False) if binary else "without it",
        "positive": view.class_name(True) if binary else "with the label",
        "costed": view.settings["costs"] is not None,
        "note": "The largest groups and hardest labels are offered; the others are in sweeps.csv." * cut,
        "charts": [
            charts.Chart(charts.unit(x), charts.unit(y))
            for x, y in (("Recall", "Precision"), ("False positive rate", "Recall"))
        ],
        "data": {
            "sweeps": sweeps,
            "costs": view.settings["costs"],
            "colours": [style.colour for style in view.styles(view.scored)],
        },
    }
