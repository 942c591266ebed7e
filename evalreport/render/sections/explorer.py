"""The counts behind the threshold explorer, which only the HTML has."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product

import polars as pl

from evalreport.render import charts
from evalreport.render.points import SweepPoint, sweep_points
from evalreport.render.view import View, sentence_case
from evalreport.results.rows import MetricRow
from evalreport.wording import WHOLE_DATASET, currency_affixes, describe_segment, listed

# So that the page's size does not grow with the groups or classes. Weights and costs make a sweep longer.
MOST_SWEEPS = 400
MOST_BYTES = 450_000

Place = tuple[str, str, str | None]  # model, segment and class
Packed = dict[str, object]

_ROW_NAMES = {"multiclass": ("another class", "this class"), "multilabel": ("without it", "with the label")}


def _exact(value: float) -> float:
    return int(value) if value.is_integer() else value


def _rounded(value: float) -> float:
    """The last digits of a sum of weights only take room."""
    return _exact(float(f"{value:.12g}"))


def _packed(sweep: list[SweepPoint]) -> Packed:
    sums = {name: [getattr(point, name) for point in sweep] for name in ("tp", "fp", "cost", "recall_by_value")}
    return {
        **{name: list(map(_rounded, values)) for name, values in sums.items() if values[0] is not None},
        "threshold": [_exact(point.threshold) for point in sweep],
        "chosen": next((index for index, point in enumerate(sweep) if point.chosen), None),
    }


def _sweeps(view: View, segments: Sequence[str], classes: Sequence[str]) -> dict[Place, Packed]:
    """One without a chosen threshold has the true and false positives of the model's own predictions."""
    sweeps = {place: _packed(sweep) for place, sweep in sweep_points(view, segments, classes).items()}
    rows = view.rows(MetricRow, pl.col("metric").is_in(["tp", "fp"]), pl.col("segment").is_in(segments))
    counts = {(row.model, row.segment, row.class_name, row.metric): row.value for row in rows}
    for place, sweep in sweeps.items():
        tp, fp = counts.get((*place, "tp")), counts.get((*place, "fp"))
        if sweep["chosen"] is None and tp is not None and fp is not None:
            sweep["predicted"] = [_rounded(tp), _rounded(fp)]
    return sweeps


def _how_many_fit(sizes: Sequence[int], room: int) -> int:
    """From the first on, and at least one."""
    return max(sum(total <= room for total in accumulate(sizes)), 1)


def _offered_classes(view: View, hardest_first: list[str], has_groups: bool) -> list[str]:
    """They leave room for the groups, if there are any."""
    if not hardest_first:
        return []
    most, room = (MOST_SWEEPS // 4, MOST_BYTES // 2) if has_groups else (MOST_SWEEPS, MOST_BYTES)
    classes = hardest_first[: max(most // len(view.scored), 1)]
    sweeps = _sweeps(view, [WHOLE_DATASET], classes)
    sizes = [len(json.dumps([sweeps[model, WHOLE_DATASET, label] for model in view.scored])) for label in classes]
    return classes[: _how_many_fit(sizes, room)]


def _offered_sweeps(view: View, largest_first: list[str], classes: list[str]) -> dict[str, list[list[Packed]]]:
    """By segment, then model, then class, in the report's order of segments."""
    targets: Sequence[str | None] = classes or view.task.targets
    segments = largest_first[: max(MOST_SWEEPS // (len(view.scored) * len(targets)), 1)]
    sweeps = _sweeps(view, segments, classes)
    by_segment = {
        segment: [[sweeps[model, segment, label] for label in targets] for model in view.scored]
        for segment in segments
        if all(place in sweeps for place in product(view.scored, [segment], targets))
    }
    sizes = [len(json.dumps(own)) for own in by_segment.values()]
    fitting = list(by_segment)[: _how_many_fit(sizes, MOST_BYTES)]
    return {segment: by_segment[segment] for segment in view.groups if segment in fitting}


def _address_names(segments: Sequence[str]) -> list[str | None]:
    """The whole dataset needs none. Two groups that read alike go by their keys."""
    uses = Counter(map(describe_segment, segments))
    names = {key: describe_segment(key) if uses[describe_segment(key)] == 1 else key for key in segments}
    return [None if key == WHOLE_DATASET else name for key, name in names.items()]


def _without_threshold(view: View, name: str) -> str:
    """Why a model has no chosen threshold, for the sweeps that have none."""
    if next(model for model in view.task.models if model.name == name).has_prediction:
        return "This model's own predictions decide, not a threshold. The slider shows what one on its scores would do."
    if view.task.kind == "multiclass":
        return (
            "This model picks its top class and uses no threshold. The slider shows what one for this class would do."
        )
    return "No threshold meets this model's rule, so it flags nothing. The slider shows what each one would do."


def _note(view: View, groups_are_cut: bool, classes_are_cut: bool) -> str:
    notes = []
    if view.task.kind == "multiclass":
        notes.append("The view is one class against the rest, whereas a model itself picks one class for each row.")
        if of_logits := [model.name for model in view.task.models if model.gives_logits]:
            notes.append(f"For {listed(of_logits, 3)}, a threshold is on the class's log-odds, not on its raw logit.")
    if view.task.weight_type:
        notes.append("The counts are weighted.")
    offered = ["largest groups"] if groups_are_cut else []
    if classes_are_cut:
        offered.append(f"hardest {view.classes_word}")
    if offered:
        notes.append(f"The {' and '.join(offered)} are offered; the others are in sweeps.csv.")
    if unscored := [model for model in view.models if model not in view.scored]:
        notes.append(f"Without scores, there is no threshold to move for {listed(unscored, 3)}.")
    return " ".join(notes)


def build(view: View) -> dict[str, object] | None:
    if view.medium != "html" or not view.has_curves:
        return None
    kind, costs = view.task.kind, view.settings.costs
    labelled = [segment for segment, group in view.groups.items() if group.rows]
    largest_first = sorted(labelled, key=lambda segment: -view.groups[segment].rows)
    hardest_first = [] if kind == "binary" else view.worst_classes(view.focus)
    classes = _offered_classes(view, hardest_first, has_groups=len(labelled) > 1)
    sweeps = _offered_sweeps(view, largest_first, classes)
    segments = list(sweeps)

    negative, positive = (view.class_name(False), view.class_name(True)) if kind == "binary" else _ROW_NAMES[kind]
    prices = {
        "recall_by_value": "Value caught",
        "cost": "Total cost" if kind == "binary" else f"This {view.class_word}'s cost",
    }
    first_sweep = sweeps[WHOLE_DATASET][0][0]
    return {
        "title": "Threshold explorer",
        "models": view.scored,
        "segments": [
            sentence_case(describe_segment(key)) if key == WHOLE_DATASET else describe_segment(key) for key in segments
        ],
        "classes": classes,
        "class_title": sentence_case(view.class_word),
        "negative": negative,
        "positive": positive,
        "costed": "cost" in first_sweep,  # users' copies of the template read it
        "prices": [(key, title) for key, title in prices.items() if key in first_sweep],
        "note": _note(view, len(segments) < len(labelled), len(classes) < len(hardest_first)),
        "charts": [
            charts.Chart(charts.unit(x), charts.unit(y))
            for x, y in (("Recall", "Precision"), ("False positive rate", "Recall"))
        ],
        "chart_titles": ["How many flags are right as more is caught", "How much is caught as false alarms rise"],
        "data": {
            "sweeps": [[sweeps[segment][model] for segment in segments] for model in range(len(view.scored))],
            "names": {"model": view.scored, "group": _address_names(segments), "class": classes},
            "without_threshold": [_without_threshold(view, model) for model in view.scored],
            "currency": currency_affixes(costs.currency) if costs and costs.currency else None,
            "flags_low_scores": [model in view.flagging_low_scores for model in view.scored],
            "colours": [style.colour for style in view.styles(view.scored)],
        },
    }
