"""Models side by side, with the metrics that need no threshold apart from those that do."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from evalreport.metrics import AVERAGES, PER_CLASS, WHOLE_TASK, is_averaged
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.view import View, sentence_case
from evalreport.results.reading import Measure
from evalreport.wording import listed

MODELS_ABREAST = 4
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}
_HEADLINE = (
    "precision",
    "recall",
    "f1",
    "balanced_accuracy",
    "mcc",
    "cost",
    "roc_auc",
    "average_precision",
    "log_loss",
)


def _row(view: View, measure: Measure, models: Sequence[str]) -> list[Cell]:
    metric = measure.metric
    defined = [model for model in view.ranking(measure) if view.value(model, measure) is not None]
    best = view.value(defined[0], measure) if len(defined) > 1 and metric.direction else None
    title = sentence_case(measure.title).replace("Top-k", f"Top-{view.settings['top_k']}")
    title += f" (β = {view.settings['beta'] or 2:g})" * (measure.name == "f_beta")
    cells = [Cell(title, _ARROWS[metric.direction], tone="best" * (measure == view.quality), hover=metric.meaning)]
    for model in models:
        record, test = view.overall(model, measure), view.against_baseline(model, measure)
        mark = test["verdict"] if test and test["verdict"] in ("better", "worse") else ""
        cells.append(
            view.value_cell(record, measure, tone="best" * (best is not None and record["value"] == best), mark=mark)
        )
    return cells


def _tables(view: View, measures: Sequence[Measure]) -> Iterator[Table]:
    measures = [measure for measure in measures if any(view.value(model, measure) is not None for model in view.models)]
    abreast = math.ceil(
        len(view.models) / math.ceil(len(view.models) / (MODELS_ABREAST if len(view.models) <= 8 else 6))
    )
    for start in range(0, len(view.models), abreast) if measures else ():
        models = view.ranked[start : start + abreast]
        lacking: dict[str, dict[str, None]] = {}
        for measure in measures:
            for model in models:
                if (record := view.overall(model, measure))["value"] is None and record["note"]:
                    lacking.setdefault(record["note"], {})[model] = None
        notes = [f"n/a for {listed(list(names))}: {note[0].lower()}{note[1:]}" for note, names in lacking.items()]
        rows = [_row(view, measure, models) for measure in measures]
        yield Table(
            [name("Metric"), *map(view.model_head, models)],
            rows,
            notes,
            sortable=False,
            layout="stacked" if abreast > MODELS_ABREAST else "aligned",
        )


def threshold_sentence(view: View) -> str:
    ways: dict[str, dict[str, None]] = {}
    for record in view.records("thresholds", chosen=True):
        way = (
            f"chosen on {record['tuned_on']} for {record['description']}" if record["tuned_on"] else "set in the config"
        )
        ways.setdefault(way, {})[record["model"]] = None
    subject = "The threshold" if view.task.kind == "binary" else "Each label's threshold"
    whose = {way: f" of {listed(list(models))}" * (len(models) < len(view.models)) for way, models in ways.items()}
    sentences = [f"{subject}{whose[way]} was {way}." for way in list(ways)[:4]]
    if deciding := [model.name for model in view.task.models if model.has_prediction]:
        sentences.append(f"For {listed(deciding)}, the given predictions decide.")
    return " ".join(sentences)


def _bound_sentence(view: View) -> str:
    bounds = {
        name: max(view.overall(model, view.measure(name))["error_bound"] or 0 for model in view.models)
        for name in ("roc_auc", "average_precision")
    }
    if not any(bounds.values()):
        return ""
    return (
        f" This dataset was streamed, so these come from fine score bins: ROC AUC is within {bounds['roc_auc']:.1e} "
        f"of the exact value, and average precision within {bounds['average_precision']:.1e}."
    )


def _averages(view: View) -> Table:
    names = [name for name in ("precision", "recall", "f1", "roc_auc", "average_precision") if view.has(name)]
    rows = [
        [view.model_cell(model), Cell(average), *(view.overall_cell(model, Measure(name, average)) for name in names)]
        for model in view.featured(view.most(4, 50))
        for average in AVERAGES
    ]
    return Table([name("Model"), name("Average"), *(Head(PER_CLASS[own].heading) for own in names)], rows)


def build(view: View) -> dict[str, Any]:
    kind = view.task.kind
    if kind == "binary":
        shown = [
            Measure(name) for name, metric in PER_CLASS.items() if metric.style != "count" and name != "prevalence"
        ]
        parts = [
            (
                "Across all thresholds",
                "These judge the scores themselves." + _bound_sentence(view),
                [one for one in shown if not one.metric.at_threshold],
            ),
            ("At the threshold", threshold_sentence(view), [one for one in shown if one.metric.at_threshold]),
        ]
    else:
        macro = [
            Measure(name, "macro")
            for name in dict.fromkeys([*_HEADLINE, view.quality.name])
            if name in PER_CLASS and is_averaged(PER_CLASS[name], kind)
        ]
        decided = threshold_sentence(view) if kind == "multilabel" else "Each row gets one class."
        parts = [
            ("The whole task", decided, list(map(Measure, WHOLE_TASK[kind]))),
            (
                "Averaged over classes",
                "Each class is judged against the rest, and all count equally." + _bound_sentence(view),
                macro,
            ),
        ]
    return {
        "title": "Metrics",
        "level": view.level,
        "several": len(view.models) > 1,
        "baseline": len(view.models) > 1 and view.baseline,
        "parts": [
            {"title": title, "caption": caption, "tables": tables}
            for title, caption, own in parts
            if (tables := list(_tables(view, own)))
        ],
        "averages": kind != "binary" and _averages(view),
    }
