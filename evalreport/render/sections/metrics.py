"""The metrics that matter, the deciding one first. Those that need no threshold stand apart from those that do."""

from evalreport.render.metric_tables import Selection, averages, side_by_side
from evalreport.render.view import View
from evalreport.results.rows import ThresholdRow
from evalreport.wording import listed


def _how_thresholds_were_set(view: View) -> list[str]:
    ways: dict[str, list[ThresholdRow]] = {}
    for rule in view.rows(ThresholdRow, chosen=True):
        way = "set in the config" if rule.rule == "fixed" else f"set by rule: {rule.description}"
        ways.setdefault(f"chosen on {rule.tuned_on} for {rule.description}" if rule.tuned_on else way, []).append(rule)
    sentences = []
    for way, rules in list(ways.items())[:4]:
        models = list(dict.fromkeys(rule.model for rule in rules))
        labels = list(dict.fromkeys(rule.class_name for rule in rules if rule.class_name))
        which = ""
        if labels:
            which = f" for {listed(labels)}" if len(labels) < len(view.task.classes) else " for each label"
        whose = f" of {listed(models)}" if len(models) < len(view.models) else ""
        sentences.append(f"The threshold{whose}{which} was {way}.")
    return sentences


def threshold_sentence(view: View) -> str:
    sentences = _how_thresholds_were_set(view)
    if view.tuned_here and view.baseline and len(view.models) > 1:
        sentences.append(
            f"As thresholds were chosen on these same {view.rows_name}, rates such as recall carry their luck and are "
            "not marked better or worse."
        )
    if low := view.flagging_low_scores:
        sentences.append(f"For {listed(low)}, a score at or below the threshold is flagged.")
    if deciding := [model.name for model in view.task.models if model.has_prediction]:
        sentences.append(f"For {listed(deciding)}, the given predictions decide.")
    return " ".join(sentences)


def _bound_sentence(view: View) -> str:
    bounds = {
        name: max(view.overall(model, view.measure(name)).error_bound or 0 for model in view.models)
        for name in ("roc_auc", "average_precision")
    }
    if not any(bounds.values()):
        return ""
    return (
        f" This dataset was streamed, so these come from fine score bins: ROC AUC is within {bounds['roc_auc']:.1e} "
        f"of the exact value, and average precision within {bounds['average_precision']:.1e}."
    )


def build(view: View) -> dict[str, object]:
    selection, kind = Selection(view), view.task.kind
    if kind == "binary":
        parts = [
            (
                "Across all thresholds",
                "These judge the scores themselves." + _bound_sentence(view),
                [own for own in selection.main if not own.metric.at_threshold],
            ),
            ("At the threshold", threshold_sentence(view), [own for own in selection.main if own.metric.at_threshold]),
        ]
    else:
        decided = threshold_sentence(view) if kind == "multilabel" else "Each row gets one class."
        averaged = "Each class is judged against the rest, and all count equally." + _bound_sentence(view)
        parts = [
            ("The whole task", decided, [own for own in selection.main if not own.average]),
            ("Averaged over classes", averaged, [own for own in selection.main if own.average]),
        ]
    parts.sort(key=lambda part: view.quality not in part[2])
    return {
        "title": "Metrics",
        "level": view.level,
        "several": len(view.models) > 1,
        "baseline": len(view.models) > 1 and view.baseline,
        "deciding": view.quality.title,
        "has_more": bool(selection.rest),
        "parts": [
            {"title": title, "caption": caption, "tables": list(side_by_side(view, own))}
            for title, caption, own in parts
            if own
        ],
        "averages": kind != "binary" and selection.averages_are_main and averages(view),
    }
