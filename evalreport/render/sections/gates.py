"""Every gate check with its reason, the failures first."""

from typing import Any

from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.sections.summary import gate_verdict
from evalreport.render.view import View
from evalreport.results.reading import Record


def status_words(check: Record) -> str:
    return "undecided, blocks" if check["status"] == "undecided" and check["blocks"] else str(check["status"])


def build(view: View) -> dict[str, Any] | None:
    if view.results.verdict is None:
        return None
    checks = sorted(
        view.results.gates.to_dicts(),
        key=lambda check: (not check["blocks"], check["status"] == "pass", check["segment"] != "{}"),
    )
    rows = [
        [
            Cell(
                status_words(check),
                tone="worse" if check["blocks"] else "better" if check["status"] == "pass" else "muted",
            ),
            Cell(check["name"], check["dataset"] * (check["dataset"] != view.dataset)),
            Cell(check["reason"]),
        ]
        for check in checks[: view.most(20, 500)]
    ]
    table = Table(
        [Head("Status", "words"), name("Gate"), Head("Reason", "text")],
        rows,
        left_out(len(checks), len(rows), "checks", "report.json"),
        layout="prose",
    )
    return {"title": "Gates", "verdict": gate_verdict(view.results), "table": table}
