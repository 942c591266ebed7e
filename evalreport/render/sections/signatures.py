"""The lines on which the report is signed, under what identifies the run."""

from evalreport.render.sections.summary import gate_verdict
from evalreport.render.view import View
from evalreport.wording import listed


def build(view: View) -> dict[str, object] | None:
    if not view.appearance.signatures:
        return None
    run = view.results.run
    return {
        "title": "Sign-off",
        "day": run.time[:10],
        "datasets": listed([dataset.name for dataset in run.datasets]),
        "focus": view.focus,
        "verdict": gate_verdict(view.results) if view.results.verdict else "No gates were set",
        "roles": view.appearance.signatures,
    }
