"""Confusion matrices: actual classes in rows, predicted in columns, with the commonest confusions beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.predictions import NO_CLASS
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.styles import Style, shade
from evalreport.render.view import View, count_cell, percent_cell
from evalreport.results.reading import Measure
from evalreport.results.rows import ConfusionRow
from evalreport.wording import count, percent

MOST_CLASSES, MOST_CONFUSIONS = 14, 10
LONGEST_HEAD = 4  # characters; longer class names are numbered


@dataclass(frozen=True, kw_only=True)
class _Confusion(ConfusionRow):
    share: float | None  # of the actual class


@dataclass(frozen=True)
class Matrix:
    model: Style
    detail: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]
    confusions: Table | None = None


def _shaded(weights: Sequence[float], right: int, with_share: bool, worst: float = 1) -> list[Cell]:
    """`right` is the column of the right answer, and `worst` the share at which a mistake is darkest."""
    shares = [weight / sum(weights) if sum(weights) else None for weight in weights]
    return [
        Cell(
            count(weight) if weight or with_share else "",
            percent(share) if with_share else "",
            hover=f"{percent(share)} of the row",
            colours=shade((share or 0) / 4)
            if column == right
            else shade(min((share or 0) / worst, 1), is_mistake=True),
        )
        for column, (weight, share) in enumerate(zip(weights, shares, strict=True))
    ]


def _of_two_classes(view: View, model: str) -> Matrix:
    tn, fp, fn, tp = (view.value(model, Measure(cell)) or 0 for cell in ("tn", "fp", "fn", "tp"))
    threshold = view.value(model, Measure("threshold"))
    rows = [(view.class_name(False), _shaded([tn, fp], 0, True)), (view.class_name(True), _shaded([fn, tp], 1, True))]
    relation = "≤" if model in view.flagging_low_scores else "≥"
    return Matrix(
        view.style(model),
        "" if threshold is None else f"{relation} {Measure('threshold').format(threshold)}",
        ["passed", "flagged"],
        rows,
    )


def _most_confused(view: View) -> list[str]:
    if len(view.task.classes) <= MOST_CLASSES:
        return list(view.task.classes)
    errors = view.table(ConfusionRow, pl.col("actual") != pl.col("predicted"), model=view.focus)
    pairs = errors.sort("weight", descending=True, maintain_order=True).head(100).select("actual", "predicted").rows()
    return list(dict.fromkeys([*(label for pair in pairs for label in pair if label != NO_CLASS), *view.task.classes]))[
        : MOST_CLASSES - 2
    ]


def _largest_mistake(view: View, models: list[str], classes: list[str]) -> float:
    """As a share of its row. All matrices are shaded up to it, so that rare mistakes show and can be compared."""
    cells = view.table(ConfusionRow, pl.col("model").is_in(models), pl.col("actual").is_in(classes))
    shares = cells.with_columns(share=pl.col("weight") / pl.sum("weight").over("model", "actual"))
    return max(shares.filter(pl.col("actual") != pl.col("predicted"))["share"].fill_nan(0), default=0) or 1


def _of_many_classes(view: View, model: str, classes: list[str], worst: float) -> Matrix:
    cells = view.table(ConfusionRow, pl.col("actual").is_in(classes), model=model)
    strays = [NO_CLASS] if NO_CLASS in cells["predicted"] and NO_CLASS not in classes else []
    shown = pl.when(pl.col("predicted").is_in([*classes, *strays])).then("predicted")
    weights = {
        (actual, predicted): weight
        for actual, predicted, weight in cells.group_by("actual", shown).agg(pl.sum("weight")).rows()
    }
    columns: list[str | None] = [*classes, *([None] if len(classes) < len(view.task.classes) else []), *strays]
    numbered = max(map(len, classes)) > LONGEST_HEAD * max(1, 10 / len(columns))
    heads = [str(place) if numbered and label in classes else label or "rest" for place, label in enumerate(columns, 1)]
    rows = [
        (
            f"{actual} ({place})" if numbered else actual,
            _shaded([weights.get((actual, label), 0) for label in columns], place - 1, len(columns) <= 6, worst),
        )
        for place, actual in enumerate(classes, 1)
    ]
    if None in columns:  # the sum of many cells, which would outshine each single one
        for _, row in rows:
            row[len(classes)] = replace(row[len(classes)], colours=shade(0))
    return Matrix(view.style(model), "", heads, rows, commonest_confusions(view, model))


def commonest_confusions(view: View, model: str) -> Table | None:
    cells = view.table(ConfusionRow, model=model).with_columns(share=pl.col("weight") / pl.sum("weight").over("actual"))
    errors = cells.filter(pl.col("actual") != pl.col("predicted")).sort("weight", descending=True, maintain_order=True)
    rows = [
        [Cell(error.actual), Cell(error.predicted), count_cell(error.weight), percent_cell(error.share)]
        for error in _Confusion.from_frame(errors.head(MOST_CONFUSIONS))
    ]
    head = [name("Actual"), name("Taken for"), Head(view.counted("Times")), Head("Of its class")]
    return Table(head, rows, left_out(errors.height, len(rows), "confusions", "report.json")) if rows else None


def of_labels(view: View, model: str, labels: Sequence[str]) -> Matrix:
    """A multilabel task has a matrix of four cells for each label, which is one row here."""
    rows = []
    for label in labels:
        tp, fn, fp, tn = (view.value(model, Measure(cell, None, label)) or 0 for cell in ("tp", "fn", "fp", "tn"))
        rows.append((label, [*_shaded([tp, fn], 0, True), *_shaded([fp, tn], 1, True)]))
    return Matrix(view.style(model), "", ["caught", "missed", "false alarms", "rightly passed"], rows)


def matrices(view: View) -> tuple[list[Matrix], str]:
    """Those of the report, and a note on them."""
    found, note = [], ""
    if view.task.kind == "binary":
        decided = [model for model in view.ranked if view.value(model, Measure("tp")) is not None]
        found = [_of_two_classes(view, model) for model in view.featured(view.most(12, 50), decided)]
    elif view.task.kind == "multiclass":
        classes = _most_confused(view)
        models = view.featured(view.most(2, 6))
        worst = _largest_mistake(view, models, classes)
        found = [_of_many_classes(view, model, classes, worst) for model in models]
        if len(classes) < len(view.task.classes):
            note = (
                f"These are the {len(classes)} of {len(view.task.classes):,} classes in the "
                f"commonest confusions of {view.focus}. Every cell is in report.json."
            )
    if view.task.weight_type:
        note = f"The counts are weighted. {note}"
    return found, note


def build(view: View) -> dict[str, object] | None:
    found, note = matrices(view)
    if not found:
        return None
    return {"title": "Confusion matrices", "matrices": found, "wide": view.task.kind != "binary", "note": note}
