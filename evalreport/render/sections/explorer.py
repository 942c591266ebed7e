"""The counts behind the threshold explorer, which only the HTML has."""

from evalreport.render import charts
from evalreport.render.points import SweepPoint, sweep_points
from evalreport.render.view import View, sentence_case
from evalreport.wording import WHOLE_DATASET, currency_affixes, describe_segment

MOST_SWEEPS = 400  # so that the page's size does not grow with the groups


def _compact(value: float) -> float:
    return int(value) if value == int(value) else value


def _packed(sweep: list[SweepPoint]) -> dict[str, object]:
    prices = {name: [getattr(point, name) for point in sweep] for name in ("cost", "recall_by_value")}
    return {
        **{name: values for name, values in prices.items() if values[0] is not None},
        "threshold": [_compact(point.threshold) for point in sweep],
        "tp": [_compact(point.tp) for point in sweep],
        "fp": [_compact(point.fp) for point in sweep],
        "chosen": next((index for index, point in enumerate(sweep) if point.chosen), None),
    }


def build(view: View) -> dict[str, object] | None:
    if view.medium != "html" or view.task.kind == "multiclass" or not view.has_curves:
        return None
    binary, costs = view.task.kind == "binary", view.settings.costs
    sweeps_per_model = MOST_SWEEPS // len(view.scored)
    classes = [] if binary else view.worst_classes(view.focus)[: max(sweeps_per_model // 4, 1)]
    targets = view.task.targets if binary else classes
    labelled = [segment for segment, group in view.groups.items() if group.rows]
    by_size = sorted(labelled, key=lambda segment: -view.groups[segment].rows)
    largest = set(by_size[: max(sweeps_per_model // len(targets), 1)])
    segments = [segment for segment in view.groups if segment in largest]
    points = sweep_points(view, segments, classes)
    sweeps = [
        [[_packed(points[model, segment, label]) for label in targets] for segment in segments] for model in view.scored
    ]
    notes = ["The counts are weighted."] if view.task.weight_type else []
    if len(segments) < len(labelled) or len(targets) < len(view.task.targets):
        notes.append("The largest groups and hardest labels are offered; the others are in sweeps.csv.")
    return {
        "title": "Threshold explorer",
        "models": view.scored,
        "segments": [
            sentence_case(describe_segment(key)) if key == WHOLE_DATASET else describe_segment(key) for key in segments
        ],
        "classes": classes,
        "negative": view.class_name(False) if binary else "without it",
        "positive": view.class_name(True) if binary else "with the label",
        "costed": costs is not None,
        "prices": [
            *([("recall_by_value", "Value caught")] if view.has("recall_by_value") else []),
            *([("cost", "Total cost")] if costs else []),
        ],
        "note": " ".join(notes),
        "charts": [
            charts.Chart(charts.unit(x), charts.unit(y))
            for x, y in (("Recall", "Precision"), ("False positive rate", "Recall"))
        ],
        "data": {
            "sweeps": sweeps,
            "currency": currency_affixes(costs.currency) if costs and costs.currency else None,
            "flags_low_scores": [model in view.flagging_low_scores for model in view.scored],
            "colours": [style.colour for style in view.styles(view.scored)],
        },
    }
