"""Every gate check with its reason, the failures first."""

import polars as pl

from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.sections.summary import gate_verdict
from evalreport.render.view import View
from evalreport.results.rows import GateRow
from evalreport.wording import WHOLE_DATASET


def status_words(check: GateRow) -> str:
    if check.warns:
        return "undecided, warns" if check.status == "undecided" else "warning"
    return "undecided, blocks" if check.status == "undecided" and check.blocks else check.status


def _cells(view: View, check: GateRow) -> list[Cell]:
    tone = "worse" if check.blocks else "better" if check.status == "pass" else "muted"
    tone = "warns" if check.warns else tone
    other_dataset = "" if check.dataset == view.dataset else check.dataset
    return [Cell(status_words(check), tone=tone), Cell(check.name, other_dataset), Cell(check.reason)]


def build(view: View) -> dict[str, object] | None:
    if view.results.verdict is None:
        return None
    checks = view.results.gates.sort(
        ~pl.col("blocks"),
        ~pl.col("warns"),
        pl.col("status") == "pass",
        pl.col("segment") != WHOLE_DATASET,
        maintain_order=True,
    )
    rows = [_cells(view, check) for check in GateRow.from_frame(checks.head(view.most(20, 500)))]
    table = Table(
        [Head("Status", "words"), name("Gate"), Head("Reason", "text")],
        rows,
        left_out(len(checks), len(rows), "checks", "report.json"),
        layout="prose",
    )
    return {"title": "Gates", "verdict": gate_verdict(view.results), "table": table}
