"""The swap set: the rows that a switch from the baseline would newly flag, and those that it would let pass."""

from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.view import View, count_cell, percent_cell, rate_cell, sentence_case
from evalreport.results.rows import FlaggedBy, SwapRow
from evalreport.wording import count, fine_percent, percent


def _held(view: View, swap: SwapRow) -> str:
    if not swap.weight:
        return "none"
    positives = f"{count(swap.positives)} {view.cases()} ({fine_percent(swap.rate)})"
    return f"{count(swap.weight)} {view.rows_name}, with {positives}"


def _passed(view: View, by_both: SwapRow, by_one: SwapRow) -> str:
    weight, positives = by_both.weight + by_one.weight, by_both.positives + by_one.positives
    if not weight:
        return "none"
    return f"{percent(weight / view.whole.weight)}, of which {fine_percent(positives / weight)} are {view.cases()}"


def _of_a_model(view: View, model: str) -> dict[str, object]:
    swaps = {swap.flagged_by: swap for swap in view.rows(SwapRow, model=model)}
    names: dict[FlaggedBy, Cell] = {
        "model": Cell(f"Only {model}", "newly flagged", tone="best"),
        "baseline": Cell(f"Only {view.baseline}", "newly passed", tone="best"),
        "both": Cell("Both"),
        "neither": Cell("Neither"),
    }
    rows = [
        [
            cell,
            *view.size_cells(swaps[who].rows, swaps[who].weight),
            percent_cell(swaps[who].weight / view.whole.weight),
            *map(count_cell, (swaps[who].positives, swaps[who].negatives)),
            rate_cell(swaps[who].rate),
        ]
        for who, cell in names.items()
    ]
    counts = (Head(view.counted(text)) for text in ("Positives", "Negatives"))
    head = [name("Flagged by"), *view.size_heads, Head("Share"), *counts, Head("Observed rate")]
    scope = [f"among the labelled {view.rows_name}"] if view.whole.pending_rows else []
    if view.task.weight_type == "sampling":
        scope.append("by weight")
    opening = sentence_case(", ".join([*scope, "a switch"]))
    return {
        "model": view.style(model),
        "sentence": (
            f"{opening} would newly flag {_held(view, swaps['model'])}, and newly pass "
            f"{_held(view, swaps['baseline'])}."
        ),
        "table": Table(head, rows),
        "passed": (
            f"{model} passes {_passed(view, swaps['neither'], swaps['baseline'])}; "
            f"{view.baseline} passes {_passed(view, swaps['neither'], swaps['model'])}."
        ),
    }


def build(view: View) -> dict[str, object] | None:
    models = set(view.table(SwapRow)["model"])
    if not models:
        return None
    shown = view.featured(view.most(2, 12), models)
    return {
        "title": "Swap set",
        "baseline": view.baseline,
        "positives": view.cases(),
        "models": [_of_a_model(view, model) for model in shown],
        "notes": left_out(len(models), len(shown), "models", "report.json"),
    }
