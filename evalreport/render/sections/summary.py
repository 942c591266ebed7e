"""Page one: the action and what it changes, where the model fails, the leaderboard, and the findings."""

import polars as pl

from evalreport.render.checks import failures, gate_verdict, most_stated, not_compared, pending, warnings
from evalreport.render.page_one.answer import answer, tone_of_the_run
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.failing import failing
from evalreport.render.page_one.leaderboard import leaderboard
from evalreport.render.page_one.pairs import Failing
from evalreport.render.page_one.scale import Scale
from evalreport.render.page_one.tiles import tiles
from evalreport.render.view import DROPS, Finding, View
from evalreport.wording import count, number_of, percent

MOST_SQUEEZE = 5  # which gives up the chart
_MODELS, _FINDINGS = (12, 6, 4, 3, 2, 2), (4, 3, 2, 1, 1, 1)  # by squeeze


def _findings(view: View) -> list[Finding]:
    """This dataset's, and the drops between any two: overfitting shows on test, which may not be this one."""
    return view.findings((pl.col("dataset") == view.dataset) | pl.col("code").is_in(DROPS))


def _also_worth_knowing(case: Case, chart: Failing | None) -> list[Finding]:
    """What the page has not said. Those of the model in question come first, with the grave ones of the data."""
    spot, column = case.spot, chart.column if chart else None

    def is_said(finding: Finding) -> bool:
        if finding == case.flaw or (column and finding.code == "small_groups"):
            return True
        if finding.code == "threshold_tuned_in_sample":
            return case.model in case.view.tuned_here
        is_at_the_spot = spot is not None and (finding.column, finding.group) == (spot.group.column, spot.group.group)
        is_in_the_chart = finding.code == "gap" and finding.column == column
        is_repeated = (
            is_in_the_chart
            or case.restates_an_obstacle(finding)
            or (is_at_the_spot and finding.code == "broken_segment")
        )
        return finding.model == case.model and is_repeated

    def is_of_another(finding: Finding) -> bool:
        return finding.severity == "note" if finding.model is None else finding.model not in (case.model, case.to_use)

    return sorted((finding for finding in _findings(case.view) if not is_said(finding)), key=is_of_another)


def eyebrow(view: View) -> str:
    whole = view.whole
    size = f"{count(whole.rows)} {view.rows_name}"
    if whole.pending_rows:
        size = f"{count(whole.all_rows)} {view.rows_name}, {count(whole.rows) if whole.rows else 'none'} with labels"
    if view.task.kind != "binary":
        size += f", {len(view.task.classes):,} {view.classes_word}"
    elif view.has_labels and view.task.weight_type == "sampling":
        size += f", by weight {percent(view.prevalence)} {view.cases()}"
    elif view.has_labels:
        size += f", {count(whole.positives)} {view.cases()} ({percent(view.prevalence)})"
    if whole.clusters:
        size += f" · {number_of(whole.clusters, 'cluster')} by {view.settings.cluster}"
    run = view.results.run
    return f"{view.dataset} · {size} · " + (f"as of {run.as_of}" if run.as_of else run.time[:10])


def _of_the_gates(view: View) -> dict[str, object]:
    """In the engineer's words, for summary.md and for users' own templates."""
    results, most = view.results, _FINDINGS[view.squeeze]
    failed, more_failed = failures(view, most_stated(view))
    findings = [finding for finding in _findings(view) if not (finding.in_headline and finding.dataset == view.dataset)]
    return {
        "tone": tone_of_the_run(view),
        "verdict": results.verdict and gate_verdict(results),
        "headline": view.advice.headline,
        "detail": view.advice.detail,
        "failures": failed,
        "more_failures": more_failed,
        "warnings": warnings(view, most_stated(view)),
        "pending": pending(view),
        "not_compared": not_compared(results),
        "findings": findings[:most],
        "more_findings": max(len(findings) - most, 0),
    }


def build(view: View) -> dict[str, object]:
    case, most = Case(view), _FINDINGS[view.squeeze]
    chart = None if view.medium == "md" or view.squeeze == MOST_SQUEEZE else failing(case)
    (heading, figures), also = tiles(case), _also_worth_knowing(case, chart)
    return _of_the_gates(view) | {
        "answer": answer(case),
        "tiles_heading": heading,
        "tiles": figures,
        "failing": chart,
        "scale": Scale(view).sentence,
        "leaderboard": leaderboard(view, _MODELS[view.squeeze]),
        "quality": Scale(view).title,
        "why": view.advice.why if view.has_labels else "",
        "against_accuracy": view.advice.against_accuracy,
        "also": also[:most],
        "more_also": max(len(also) - most, 0),
    }
