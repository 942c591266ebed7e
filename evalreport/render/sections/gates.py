"""The checks: a grid of every gate by every model, and sentences for those that did not pass."""

from collections.abc import Iterator

import polars as pl

from evalreport.render.checks import Check, gate_verdict, numbered
from evalreport.render.elements import Cell, Head, Table, left_out, name, side_by_side_sets, words
from evalreport.render.view import View
from evalreport.results.rows import ALL_MODELS
from evalreport.wording import WHOLE_DATASET

MODELS_ABREAST = 5
_UNDECIDED = (pl.col("status") == "undecided") & ~pl.col("blocks") & ~pl.col("warns")


def _outcome(checks: int, failed: int, warned: int, undecided: int, not_compared: int) -> Cell:
    def some(number: int, word: str) -> str:
        return word if checks == 1 else f"{word} {number:,} of {checks:,}"

    doubts = {"warn": warned if failed else 0, "undecided": undecided, "not compared": not_compared}
    detail = ", ".join(f"{number:,} {word}" for word, number in doubts.items() if number)
    if failed:
        return Cell(some(failed, "fails"), detail, -failed - warned / checks, "worse")
    if warned:
        return Cell(some(warned, "warns on" if checks > 1 else "warns"), detail, -warned / checks, "warns")
    if not (passed := checks - undecided - not_compared):
        return Cell("", detail if checks > 1 else detail.removeprefix("1 "), 0)
    return Cell(f"passes all {checks:,}" if 1 < passed == checks else some(passed, "passes"), detail, passed, "better")


def _grids(view: View) -> Iterator[Table]:
    counts = view.results.gates.group_by("name", "dataset", "model", maintain_order=True).agg(
        pl.len(), pl.sum("blocks"), pl.sum("warns"), undecided=_UNDECIDED.sum(), not_compared=pl.sum("not_compared")
    )
    cells = {(gate, dataset, model): _outcome(*figures) for gate, dataset, model, *figures in counts.iter_rows()}
    gates, checked = counts.select("name", "dataset").unique(maintain_order=True).rows(), set(counts["model"])
    models = [model for model in dict.fromkeys([*view.ranked, ALL_MODELS]) if model in checked]
    for shown in side_by_side_sets(models, MODELS_ABREAST):
        heads = [
            Head(model, "words", view.style(model)) if model in view.models else words("The data") for model in shown
        ]
        rows = [
            [
                Cell(gate, "" if dataset == view.dataset else f"on {dataset}"),
                *(cells.get((gate, dataset, model), Cell("", "not asked")) for model in shown),
            ]
            for gate, dataset in gates
        ]
        yield Table([name("Gate"), *heads], rows, layout="grid")


def _sentences(view: View, checks: pl.DataFrame, most: int, linked: bool = False) -> Table | None:
    rows = []
    for check in Check.from_frame(checks.head(most)):
        tone = "worse" if check.blocks else "warns" if check.warns else "better" if check.status == "pass" else "muted"
        other_dataset = "" if check.dataset == view.dataset else f"on {check.dataset}"
        evidence = view.anchors.for_check(check) if linked and (check.blocks or check.warns) else ()
        outcome = Cell(check.outcome, tone=tone, anchor=check.anchor if linked else "")
        rows.append([outcome, Cell(check.name, other_dataset), Cell(check.reason, evidence=evidence)])
    head = [words("Status"), name("Gate"), Head("Reason", "text")]
    return (
        Table(head, rows, left_out(checks.height, len(rows), "checks", "report.json"), layout="prose") if rows else None
    )


def build(view: View) -> dict[str, object] | None:
    if view.results.verdict is None:
        return None
    checks = numbered(view.results).sort(
        ~pl.col("blocks"),
        ~pl.col("warns"),
        pl.col("status") == "pass",
        pl.col("model") != view.in_question,
        pl.col("segment") != WHOLE_DATASET,
        maintain_order=True,
    )
    return {
        "title": "Checks",
        "verdict": gate_verdict(view.results),
        "grids": list(_grids(view)),
        "problems": _sentences(view, checks.filter(pl.col("status") != "pass"), view.most(20, 200), linked=True),
        "passes": view.medium == "html" and _sentences(view, checks.filter(status="pass"), 300),
        "table": _sentences(view, checks, view.most(20, 500)),  # all in one, for users' own templates
    }
