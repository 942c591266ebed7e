"""Which metric to trust, which would mislead, and where another metric prefers another model."""

from collections.abc import Iterator, Sequence

from evalreport.metrics.selections import RANKINGS
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.view import View, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import Avoided


def _measures(view: View) -> list[Measure]:
    return [own for own in dict.fromkeys([view.quality, *map(view.measure, RANKINGS)]) if view.has(own.name)]


def _is_clearly_better(view: View, model: str, other: str, measure: Measure) -> bool:
    """By their paired test, or without one by intervals that do not meet."""
    if view.baseline in (model, other):
        test = view.against_baseline(other if model == view.baseline else model, measure)
        return view.verdict(test, measure) == ("worse" if model == view.baseline else "better")
    ours, theirs = (view.overall(own, measure).interval for own in (model, other))
    if ours is None or theirs is None or view.follows_tuning(measure, model, other):
        return False
    return ours[0] > theirs[1] if measure.metric.sign > 0 else ours[1] < theirs[0]


def _trade_offs(view: View) -> Iterator[str]:
    best, misleading = view.leader, {entry["metric"] for entry in view.advice.avoid}
    for measure in (own for own in _measures(view)[1:] if own.name not in misleading):
        rivals = (own for own in view.ranking(measure) if own != best)
        if model := next((own for own in rivals if _is_clearly_better(view, own, best, measure)), None):
            theirs, ours = (measure.format(view.value(own, measure)) for own in (model, best))
            yield (
                f"{best} leads in {view.quality.title}, but {model} does clearly better by the "
                f"{view.lay_title(measure)}: {theirs} against {ours}."
            )


def _rankings(view: View) -> Table:
    measures, rows = _measures(view)[:6], []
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


def _remarks(view: View, entries: Sequence[Avoided] | None, heading: str) -> Table | None:
    rows = [[Cell(view.measure(entry["metric"]).metric.heading), Cell(entry["reason"])] for entry in entries or ()]
    return Table([name("Metric"), Head(heading, "text")], rows, layout="prose") if rows else None


def build(view: View) -> dict[str, object]:
    return {
        "title": "Which metric to trust",
        "quality": view.quality.title,
        "meaning": "" if view.quality.metric.meaning in view.advice.why else view.quality.metric.meaning,
        "reasons": view.advice.reasons,
        "avoid": _remarks(view, view.advice.avoid, "Why it would mislead here"),
        "good_for": _remarks(view, view.advice.good_for, "What it is good for"),
        "trade_offs": list(_trade_offs(view)),
        "rankings": len(view.models) > 1 and _rankings(view),
    }
