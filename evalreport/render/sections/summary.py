"""Page one: the answer, the leaderboard, what it means in counts, and the findings."""

import math
from dataclasses import dataclass, replace

import polars as pl

from evalreport.metrics.selections import LEADERBOARD
from evalreport.metrics.stability import PSI
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name, words
from evalreport.render.view import DROPS, VERDICTS, View, quality_axis, sentence_case
from evalreport.results import Results
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import DRIFTS, FindingRow, GateRow
from evalreport.wording import count, listed, percent

MOST_SQUEEZE = 4
_MODELS, _FINDINGS = (12, 8, 5, 3, 2), (5, 4, 3, 2, 1)  # by squeeze
_DOUBTS = [
    *DRIFTS, "atypical_labels", "reference_replaced", "understated_band", "bands_out_of_order",
    "threshold_outside_scores", "inverted_scores", "ratio_far_above_one",
]  # fmt: skip


@dataclass(frozen=True)
class Tile:
    figure: str
    caption: str
    comparison: str


def gate_verdict(results: Results) -> str:
    checks, failed = results.gates.height, int(results.gates["blocks"].sum())
    undecided = results.gates.filter(status="undecided", blocks=False, warns=False).height
    warnings = int(results.gates["warns"].sum())
    if failed:
        return f"Gate failed: {failed:,} of {checks:,} checks" if checks > 1 else "Gate failed"
    doubts = [f"{warnings:,} {'warnings' if warnings > 1 else 'warning'}"] if warnings else []
    if undecided:
        doubts.append(f"{undecided:,} of {checks:,} checks undecided")
    if doubts:
        return f"Gates passed, with {listed(doubts)}"
    return f"Gates passed: all {checks:,} checks" if checks > 1 and not not_compared(results) else "Gates passed"


def not_compared(results: Results) -> str | None:
    """Of the `previous` checks that passed for lack of an earlier value."""
    unchecked = results.gates.filter("not_compared")
    if unchecked.is_empty():
        return None
    if Reading(results, results.run.primary_dataset).is_the_reference:
        return "This run is the reference, so there was nothing to compare it with."
    if unchecked.height == 1:
        return str(unchecked["reason"].item())
    models = listed(unchecked["model"].unique(maintain_order=True).to_list(), 3)
    return (
        f"{unchecked.height:,} checks of {models} were not compared with an earlier run, as none has a value for them."
    )


def _needs_labels(view: View) -> pl.Expr:
    return pl.col("metric").is_in([name for name, metric in view.settings.catalogue.items() if metric.needs_labels])


def failures(view: View, most: int) -> tuple[list[str], str | None]:
    """The reasons of the first failed checks, the leader's before the others', and a sentence that counts the rest."""
    failed = view.results.gates.filter("blocks").sort(pl.col("model") != view.leader, maintain_order=True)
    if not view.has_labels:  # `pending` speaks for these
        failed = failed.remove(_needs_labels(view), dataset=view.dataset)
    rest, sentence = failed.slice(most), None
    if rest.height:
        models = listed(rest["model"].unique(maintain_order=True).to_list(), 3)
        sentence = f"{rest.height:,} more {'checks' if rest.height > 1 else 'check'} failed, of {models}."
    return failed["reason"].head(most).to_list(), sentence


def warnings(view: View, most: int) -> list[str]:
    """The reasons of the first checks that only warn, and a sentence that counts the rest."""
    reasons = view.results.gates.filter("warns")["reason"].to_list()
    rest = len(reasons) - most
    return [*reasons[:most], f"{rest:,} more checks warn."] if rest > 1 else reasons


def _has_finding(view: View, codes: list[str]) -> bool:
    return not view.table(FindingRow, pl.col("code").is_in(codes)).is_empty()


def pending(view: View) -> str | None:
    whole = view.whole
    if not whole.pending_rows:
        return None
    if not view.has_labels:
        waiting = f"All {whole.all_rows:,} {view.rows_name} are waiting for their labels."
        if view.table(GateRow, _needs_labels(view), blocks=True).is_empty():
            return waiting
        return f"{waiting} Checks that need them are undecided, and fail the run unless a gate has undecided: pass."
    is_typical = not _has_finding(view, ["atypical_labels"])
    doubt = "" if is_typical else " Those are not typical of the rest, so the figures may move."
    share = percent(whole.pending_rows / whole.all_rows, 0)
    return (
        f"{whole.pending_rows:,} of the {whole.all_rows:,} {view.rows_name} ({share}) are waiting for their labels. "
        f"Quality is judged on the other {whole.rows:,}.{doubt}"
    )


def _tone(view: View) -> str:
    """Never green over drift, a failed back-test, a misread score, or figures that labels may yet overturn."""
    results = view.results
    is_in_doubt = _has_finding(view, _DOUBTS)
    if results.verdict != "fail" and (is_in_doubt or results.gates["warns"].any() or not view.has_labels):
        return "warn"
    return results.verdict or "neutral"


def _findings(view: View) -> list[FindingRow]:
    """This dataset's, and the drops between any two: overfitting shows on test, which may not be this one."""
    own = (pl.col("dataset") == view.dataset) & ~pl.col("in_headline")
    return view.findings(own | pl.col("code").is_in(DROPS))


def scale_sentence(view: View) -> str:
    if not view.has_labels:
        return "What can be measured without labels. PSI is the shift since the reference: up to 0.1 is stable."
    measure, unskilled = view.quality, view.no_skill(view.quality)
    sentence = f"Prediction quality is {measure.title}"
    if not measure.metric.no_interval:
        sentence += f", with its {view.level} interval"
    if measure.metric.direction == "lower":
        sentence += "; lower is better"
    ends = []
    if unskilled is not None:
        ends.append(f"with no skill it is {measure.format(unskilled)}")
    ideal = measure.metric.ideal
    if ideal is not None and math.isfinite(ideal):
        perfect = charts.as_percent(ideal) if measure.metric.style == "percent" and ideal else charts.short(ideal)
        ends.append(f"a perfect model scores {perfect}")
    return f"{sentence}. {sentence_case('; '.join(ends))}." if ends else f"{sentence}."


def _against_baseline(view: View, model: str) -> Cell:
    test = view.against_baseline(model, view.quality)
    if test is None or test.difference is None:
        return Cell("", "baseline" if model == view.baseline else "not tested")
    verdict = str(view.verdict(test, view.quality))
    difference = view.quality.format_difference(test.difference, signed=True)
    return Cell(difference, VERDICTS.get(verdict, verdict), test.difference, verdict)


def _lay_measures(view: View) -> list[Measure]:
    measures = list(map(view.measure, LEADERBOARD[view.task.kind]))
    if view.task.kind == "binary":  # the footnote explains both
        return measures
    return [measure for measure in measures if measure != view.quality]


def _lay_head(measure: Measure) -> Head:
    """A lay title would hide that the value is an average."""
    return Head(sentence_case(measure.title) if measure.average else measure.metric.lay_title)


def _without_labels(view: View, models: list[str]) -> Table:
    measures = [Measure("threshold"), Measure("flag_rate")] if view.task.kind == "binary" else []
    measures.append(Measure(PSI.name))
    rows = [[view.model_cell(model), *(view.overall_cell(model, own) for own in measures)] for model in models]
    return Table([name("Model"), *(Head(own.metric.heading) for own in measures)], rows)


def leaderboard(view: View, most: int | None = None) -> Table:
    if not view.has_labels:
        return _without_labels(view, view.featured(most or len(view.models)))
    measure, others = view.quality, _lay_measures(view)
    shown = {view.leader, *view.featured(most or len(view.models))}
    models = [model for model in view.ranked if model in shown]
    drawn, compared = view.medium in ("html", "pdf"), view.baseline is not None and len(view.models) > 1
    unskilled = view.no_skill(measure)
    axis = quality_axis(measure, (view.overall(model, measure) for model in models), unskilled, steps=3)
    head = [name("Model"), words("Prediction quality")]
    if drawn:
        head.append(Head(kind="plot", plot=charts.dot_plot(axis, 130, [])))
    if compared:
        head.append(words("Against baseline"))
    head += map(_lay_head, others)
    rows = []
    for model in models:
        found = view.overall(model, measure)
        row = [view.model_cell(model), view.value_cell(found, measure, tone="best")]
        if drawn:
            row.append(Cell(plot=charts.dot_plot(axis, 130, [view.entry(model, found, measure)], unskilled)))
        if compared:
            row.append(_against_baseline(view, model))
        rows.append(row + [view.overall_cell(model, other) for other in others])
    notes = []
    if view.task.kind == "binary":
        notes.append(
            f"Caught: the share of {view.cases()} that are flagged (recall). Flags "
            f"right: the share of flags that are {view.cases()} (precision)."
        )
    if len(models) < len(view.models):
        notes.append(f"{len(view.models) - len(models)} more models are in the metric tables.")
    if view.focus != view.leader and drawn:
        notes.append(f"The pages that follow describe {view.focus}.")
    return Table(head, rows, notes)


def _tiles(view: View) -> tuple[str, list[Tile]]:
    if not view.has_labels:
        return "", []
    best = view.leader
    other = next((model for model in (view.baseline, view.advice.runner_up) if model and model != best), None)

    def tile(measure: Measure, caption: str) -> Tile:
        comparison = f"{measure.format(view.value(other, measure))} for {other}" if other else ""
        return Tile(measure.format(view.value(best, measure)), caption, comparison)

    if view.task.kind == "binary":
        threshold = view.value(best, Measure("threshold"))
        tiles = [
            tile(Measure("tp"), f"of {count(view.whole.positives)} {view.cases()} caught"),
            tile(Measure("fp"), "false alarm" if view.value(best, Measure("fp")) == 1 else "false alarms"),
            tile(Measure("flag_rate"), f"of {'all ' if view.whole.pending_rows else ''}{view.rows_name} flagged"),
        ]
        if view.has("recall_by_value"):
            tiles[-1] = tile(Measure("recall_by_value"), f"of the value in {view.cases()} caught")
        at = "" if threshold is None else f" at its threshold of {Measure('threshold').format(threshold)}"
        if at and best in view.flagging_low_scores:
            at += " or below"
        return view.counted(f"What {best} would do{at}"), tiles if view.value(best, Measure("tp")) is not None else []
    recalls = {
        label: value
        for label in view.task.classes
        if (value := view.value(best, Measure("recall", None, label))) is not None
    }
    if view.task.kind == "multiclass":
        right = tile(Measure("accuracy"), f"of {view.rows_name} get the right class")
    else:
        right = tile(Measure("exact_match"), f"of {view.rows_name} get every label right")
    tiles = [right, tile(Measure("recall", "macro"), "of an average class is found")]
    if recalls:
        hardest = min(recalls, key=recalls.__getitem__)
        tiles.append(tile(Measure("recall", None, hardest), f"of the hardest class, {hardest}, is found"))
    return f"What {best} would do", tiles


def eyebrow(view: View) -> str:
    whole = view.whole
    size = f"{count(whole.rows)} {view.rows_name}"
    if whole.pending_rows:
        size = f"{count(whole.all_rows)} {view.rows_name}, {count(whole.rows) if whole.rows else 'none'} with labels"
    if view.task.kind != "binary":
        size += f", {len(view.task.classes):,} {'classes' if view.task.kind == 'multiclass' else 'labels'}"
    elif view.has_labels and view.task.weight_type == "sampling":
        size += f", by weight {percent(view.prevalence)} {view.cases()}"
    elif view.has_labels:
        size += f", {count(whole.positives)} {view.cases()} ({percent(view.prevalence)})"
    if whole.clusters:
        size += f" · {whole.clusters:,} {'clusters' if whole.clusters > 1 else 'cluster'} by {view.settings.cluster}"
    run = view.results.run
    return f"{view.dataset} · {size} · " + (f"as of {run.as_of}" if run.as_of else run.time[:10])


def build(view: View) -> dict[str, object]:
    results, most = view.results, _FINDINGS[view.squeeze]
    findings = _findings(view)
    failed, more_failed = failures(view, 2 if view.squeeze < 2 else 1)
    heading, tiles = _tiles(view)
    return {
        "tone": _tone(view),
        "verdict": results.verdict and gate_verdict(results),
        "headline": view.advice.headline,
        "detail": view.advice.detail,
        "failures": failed,
        "more_failures": more_failed,
        "warnings": warnings(view, 2 if view.squeeze < 2 else 1),
        "pending": pending(view),
        "not_compared": not_compared(results),
        "scale": scale_sentence(view),
        "leaderboard": replace(leaderboard(view, _MODELS[view.squeeze]), sortable=False),
        "tiles_heading": heading,
        "tiles": tiles,
        "quality": view.quality.title,
        "why": view.advice.why if view.has_labels else "",
        "against_accuracy": view.advice.against_accuracy,
        "findings": findings[:most],
        "more_findings": max(len(findings) - most, 0),
    }
