"""Models side by side, with the metrics that need no threshold apart from those that do."""

import math
from collections.abc import Iterator, Sequence

from evalreport.config.metrics import name_of
from evalreport.metrics import AVERAGES, PER_CLASS, WHOLE_TASK, is_averaged, is_per_class
from evalreport.metrics.selections import EVERY_AVERAGE, MACRO_AVERAGES
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.view import View, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import ThresholdRow
from evalreport.wording import listed

MODELS_ABREAST = 4
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}


def _row(view: View, measure: Measure, models: Sequence[str]) -> list[Cell]:
    metric = measure.metric
    defined = [model for model in view.ranking(measure) if view.value(model, measure) is not None]
    best = view.value(defined[0], measure) if len(defined) > 1 and metric.direction else None
    title = " ".join(filter(None, [measure.average, metric.title_in(view.results.run.config)]))
    tone = "best" if measure == view.quality else ""
    better = _ARROWS[metric.direction] or ("" if metric.ideal is None else f"ideal\xa0{metric.ideal:g}")
    cells = [Cell(sentence_case(title), better, tone=tone, hover=metric.meaning)]
    for model in models:
        found, verdict = view.overall(model, measure), view.verdict(view.against_baseline(model, measure), measure)
        mark = verdict if verdict in ("better", "worse") else ""
        tone = "best" if best is not None and found.value == best else ""
        cells.append(view.value_cell(found, measure, tone=tone, mark=mark))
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
                found = view.overall(model, measure)
                if found.value is None and found.note:
                    lacking.setdefault(found.note, {})[model] = None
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
    for rule in view.rows(ThresholdRow, chosen=True):
        way = "set in the config" if rule.rule == "fixed" else f"set by rule: {rule.description}"
        if rule.tuned_on:
            way = f"chosen on {rule.tuned_on} for {rule.description}"
        ways.setdefault(way, {})[rule.model] = None
    subject = "The threshold" if view.task.kind == "binary" else "Each label's threshold"
    sentences = []
    for way, models in list(ways.items())[:4]:
        whose = f" of {listed(list(models))}" if len(models) < len(view.models) else ""
        sentences.append(f"{subject}{whose} was {way}.")
    if view.tuned_here and view.baseline and len(view.models) > 1:
        sentences.append(
            f"As that was on these same {view.rows_name}, rates such as recall and precision carry its luck and are "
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


def _averages(view: View) -> Table:
    names = [name for name in EVERY_AVERAGE if view.has(name)]
    rows = [
        [view.model_cell(model), Cell(average), *(view.overall_cell(model, Measure(name, average)) for name in names)]
        for model in view.featured(view.most(4, 50))
        for average in AVERAGES
    ]
    return Table([name("Model"), name("Average"), *(Head(PER_CLASS[own].heading) for own in names)], rows)


def build(view: View) -> dict[str, object]:
    kind, catalogue = view.task.kind, view.settings.catalogue
    if kind == "binary":
        shown = [
            view.scoped(name)
            for name, metric in catalogue.items()
            if is_per_class(name) and metric.style != "count" and not metric.of_labels_alone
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
        asked = [*(metric.name for metric in view.special_metrics), *map(name_of, view.settings.requests)]
        macro = [
            view.scoped(name, "macro")
            for name in dict.fromkeys([*MACRO_AVERAGES, *asked, view.quality.name])
            if is_per_class(name) and is_averaged(catalogue[name], kind)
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
