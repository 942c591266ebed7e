"""The leaderboard, the gates and the catalogue as text for stdout."""

from collections.abc import Sequence

import polars as pl
from rich.cells import cell_len

from evalreport.metrics import CATALOGUE, PER_CLASS, WHOLE_TASK
from evalreport.render.checks import Check, failures, gate_verdict, not_compared, numbered, pending, warnings
from evalreport.render.page_one.answer import answer
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.leaderboard import leaderboard
from evalreport.render.page_one.scale import Scale
from evalreport.render.view import View
from evalreport.results import Results
from evalreport.results.rows import DRIFTS, FindingRow
from evalreport.wording import printable

MOST_FAILURES = 10


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "   ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def summary(results: Results) -> str:
    view = View(results, results.run.primary_dataset, "terminal")
    table = leaderboard(view)
    rows = [[head.text for head in table.head], *([cell.plain for cell in row] for row in table.rows)]
    said = answer(Case(view))
    decision = [said.action, said.reason, f"How sure: {said.certainty}", f"Next: {said.step.text}"]
    standing = filter(None, [view.advice.headline, view.advice.detail, pending(view)])
    lines = [*filter(None, decision), "", *standing, "", *_aligned(rows), "", Scale(view).sentence]
    if results.verdict:
        failed, more_failed = failures(view, MOST_FAILURES)
        warned = [f"Warning: {reason}" for reason in warnings(view, MOST_FAILURES)]
        notes = filter(None, [*failed, more_failed, *warned, not_compared(results)])
        lines += ["", f"{gate_verdict(results)}.", *(f"  {note}" for note in notes)]
    if drifts := view.rows(FindingRow, pl.col("code").is_in(DRIFTS), in_headline=False):
        lines += ["", *(finding.message for finding in drifts[:MOST_FAILURES])]
    return "\n".join(map(printable, lines))


def gates(results: Results) -> str:
    rows = [[check.outcome.upper(), check.reason] for check in Check.from_frame(numbered(results))]
    return "\n".join([*_aligned(rows), f"{gate_verdict(results)}."])


def catalogue() -> str:
    def tasks(name: str) -> str:
        own = [task for task, metrics in WHOLE_TASK.items() if name in metrics]
        return own[0] if own and name not in PER_CLASS else "all"

    rows = []
    for name, metric in CATALOGUE.items():
        better = metric.direction or ("-" if metric.ideal is None else f"near {metric.ideal:g}")
        rows.append([name, better, tasks(name), metric.meaning + (" On request." if metric.on_request else "")])
    return "\n".join(_aligned([["Metric", "Better", "Tasks", "Meaning"], *rows]))
