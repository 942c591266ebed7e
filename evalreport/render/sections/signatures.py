"""The lines on which the report is signed, under what identifies the run and what a signer must weigh."""

import polars as pl

from evalreport.render.checks import gate_verdict
from evalreport.render.elements import left_out
from evalreport.render.sections import notes
from evalreport.render.view import View
from evalreport.wording import listed


def build(view: View) -> dict[str, object] | None:
    if not view.appearance.signatures:
        return None
    run, most = view.results.run, view.most(6, 20)
    findings = view.findings(pl.col("dataset") == view.dataset)
    findings = [finding for finding in findings if finding.model in (None, view.focus)]
    return {
        "title": "Sign-off",
        "day": run.time[:10],
        "dataset": view.dataset,
        "datasets": listed([dataset.name for dataset in run.datasets]),
        "focus": view.focus,
        "action": view.advice.action_sentence,
        "verdict": gate_verdict(view.results) if view.results.verdict else "No gates were set",
        "findings": findings[:most],
        "more_findings": left_out(len(findings), most, "findings", "report.json"),
        "notes": (notes.build(view) or {}).get("title"),
        "roles": view.appearance.signatures,
    }
