"""What the choice changes: three totals, with their differences already taken."""

from dataclasses import dataclass

import polars as pl

from evalreport.render.page_one.case import Case
from evalreport.render.page_one.tally import Tally, class_tally, false_alarms, more_or_fewer, worst_class
from evalreport.render.view import View, sentence_case
from evalreport.results.rows import ConfusionRow, MetricRow
from evalreport.wording import WHOLE_DATASET, count, decimal, percent


@dataclass(frozen=True)
class Tile:
    figure: str
    caption: str
    comparison: str = ""


def _difference(ours: float, theirs: float) -> str:
    return sentence_case(more_or_fewer(ours - theirs))


def _money(view: View, cost: float, theirs: Tally | None) -> Tile:
    if theirs is None or theirs.cost is None:
        return Tile(view.money(cost), "is what its mistakes cost")
    saved = round(theirs.cost - cost, 6)
    amount = view.money(abs(saved))
    if not saved:
        figure = "No change"
    elif theirs.is_earlier:
        figure = f"{amount} {'less' if saved > 0 else 'more'}"
    else:
        figure = f"Would save {amount}" if saved > 0 else f"Would add {amount}"
    return Tile(
        figure,
        "in the cost of mistakes",
        f"{view.money(cost)}, {theirs.beside(view.money(theirs.cost), is_named=False)}",
    )


def _alone(view: View, tally: Tally) -> list[Tile]:
    share = percent(tally.flagged / view.whole.weight)
    return [
        Tile(
            f"{count(tally.found)} caught", f"of {count(tally.sought)} {view.cases()}", f"{count(tally.missed)} missed"
        ),
        Tile(false_alarms(count(tally.false_alarms)), f"among {count(tally.negatives)} {view.cases(False)}"),
        Tile(f"{count(tally.flagged)} flagged", f"{share} of {view.rows_name}"),
    ]


def _compared(view: View, ours: Tally, theirs: Tally) -> list[Tile]:
    def tile(what: str, own: float, other: float) -> Tile:
        return Tile(_difference(own, other), what, f"{count(own)}, {theirs.beside(count(other), is_named=False)}")

    return [
        tile(f"{view.cases()} caught, of {count(ours.sought)}", ours.found, theirs.found),
        tile("false alarms", ours.false_alarms or 0, theirs.false_alarms or 0),
        tile(f"{view.rows_name} flagged", ours.flagged, theirs.flagged),
    ]


def _of_two_classes(view: View, ours: Tally, theirs: Tally | None) -> list[Tile]:
    tiles = _compared(view, ours, theirs) if theirs else _alone(view, ours)
    return tiles if ours.cost is None else [_money(view, ours.cost, theirs), *tiles[:2]]


def _errors(view: View, ours: Tally, theirs: Tally | None) -> Tile:
    def per_hundred(tally: Tally) -> float:
        return 100 * tally.missed / tally.sought

    rate, what = decimal(per_hundred(ours), 1), f"errors per 100 {view.rows_name}"
    if view.task.kind == "multilabel":
        what = f"{view.rows_name} in 100 with a wrong label"
    if theirs is None:
        return Tile(rate, what, f"{count(ours.missed)} of {count(ours.sought)} in all")
    gap = per_hundred(ours) - per_hundred(theirs)
    figure = f"{decimal(abs(gap), 1)} {'more' if gap > 0 else 'fewer'}" if round(gap, 9) else "As many"
    return Tile(figure, what, f"{rate}, {theirs.beside(decimal(per_hundred(theirs), 1), is_named=False)}")


def _commonest_mistake(case: Case) -> list[Tile]:
    errors = case.view.rows(ConfusionRow, pl.col("actual") != pl.col("predicted"), model=case.model)
    if not errors:
        return []
    worst = max(errors, key=lambda error: error.weight)
    mistaken = f"of class “{worst.actual}” taken for “{worst.predicted}”"
    if case.other is None:
        return [Tile(f"{count(worst.weight)} wrong", mistaken, "its commonest mistake")]
    cell = case.view.table(ConfusionRow, model=case.other, actual=worst.actual, predicted=worst.predicted)
    theirs = float(cell["weight"].sum())
    comparison = f"its commonest: {count(worst.weight)}, against {count(theirs)}"
    return [Tile(_difference(worst.weight, theirs), mistaken, comparison)]


def _labels_found(case: Case) -> list[Tile]:
    def total(model: str, cell: str) -> float:
        cells = case.view.table(
            MetricRow, pl.col("class").is_not_null(), model=model, metric=cell, segment=WHOLE_DATASET
        )
        return float(cells["value"].sum())

    found, alarms = total(case.model, "tp"), total(case.model, "fp")
    if case.other is None:
        return [
            Tile(
                f"{count(found)} labels found",
                f"of {count(found + total(case.model, 'fn'))}",
                f"with {false_alarms(count(alarms))}",
            )
        ]
    with_alarms = f"and {false_alarms(more_or_fewer(alarms - total(case.other, 'fp')))}"
    return [Tile(_difference(found, total(case.other, "tp")), "right labels found", with_alarms)]


def _worst_class(case: Case) -> list[Tile]:
    """In its larger fault."""
    if (worst := worst_class(case.view, case.model)) is None:
        return []
    by_alarms, theirs = worst.false_alarms > worst.missed, case.other and class_tally(case.view, case.other, worst.name)
    if not theirs:
        missed = f"{count(worst.missed)} of {count(worst.found + worst.missed)} missed"
        larger, smaller = (worst.alarms, missed) if by_alarms else (missed, worst.alarms)
        return [Tile(larger, f"in its worst {worst.title}", f"and {smaller}")]
    own, other = (tally.false_alarms if by_alarms else tally.missed for tally in (worst, theirs))
    caption = f"{'false alarms' if by_alarms else 'misses'} in its worst {worst.title}"
    return [Tile(_difference(own, other), caption, f"{count(own)}, against {count(other)} for {case.other}")]


def _heading(case: Case, theirs: Tally | None) -> str:
    view, model = case.view, case.model
    if theirs is None:
        return f"What {model} does"
    if theirs.is_earlier:
        return f"What has changed since {theirs.name}"
    if model == view.baseline:
        return f"What keeping {model} means, against {theirs.name}"
    if not view.baseline:
        return f"What {model} would change, against {theirs.name}"
    return f"{'What' if model == case.to_use else 'Not advised: what'} switching to {model} would change"


def tiles(case: Case) -> tuple[str, list[Tile]]:
    """With their heading."""
    view = case.view
    ours, theirs = case.tallied(case.model) if view.has_labels else (None, None)
    if ours is None:
        return "", []
    if view.task.kind == "binary":
        found = _of_two_classes(view, ours, theirs)
    else:
        second = _commonest_mistake(case) if view.task.kind == "multiclass" else _labels_found(case)
        found = [_errors(view, ours, theirs), *second, *_worst_class(case)]
    return view.counted(_heading(case, theirs)), found
