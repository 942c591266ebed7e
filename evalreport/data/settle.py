"""What only a whole dataset shows: its decimal mark, which labels mean empty, and what its predictions stand for."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

import polars as pl

from evalreport.config import Config
from evalreport.data import values
from evalreport.data.categories import first_row
from evalreport.data.fields import Field
from evalreport.data.label_faults import StrayLabel
from evalreport.data.labels import Classes, markers_of_empty, settle_classes
from evalreport.data.numbers import decimal_marks
from evalreport.data.pieces import readers
from evalreport.data.plan import Plan
from evalreport.data.predicted import respelling
from evalreport.data.read.table import PIECE_ROWS
from evalreport.data.rules import ALL_ROLES, Respelling, Rules
from evalreport.data.survey import Survey
from evalreport.errors import InputError
from evalreport.predictions import NO_CLASS, Task
from evalreport.spelling import binary_key

Marks = frozenset[str]


def find_decimal_marks(plan: Plan) -> dict[tuple[str, str], Marks]:
    """By table and field: the column's own, else the file's, else those of the files saved with the same separator."""
    found = {}
    for dataset in plan.sources:
        numeric = [
            (table, [field for field in fields if field.numeric])
            for own, fields in plan.parts(dataset)
            for table in own
        ]
        # By a table's name or a separator, and by a field or by None for all fields.
        seen: dict[tuple[str | None, str | None], Marks] = defaultdict(frozenset)
        for table, fields in numeric:
            for reader in readers([replace(table, where={})] if fields else [], fields, Rules(), PIECE_ROWS):
                for key, column in reader.cells().columns.items():
                    marks = frozenset(table.decimal or decimal_marks(column))
                    for place in product(filter(None, (table.name, table.separator)), (key, None)):
                        seen[place] |= marks
        for table, fields in numeric:
            for field in fields:
                nearest_first = (seen[place] for place in product((table.name, table.separator), (field.key, None)))
                found[table.name, field.key] = next(filter(None, nearest_first), frozenset())
    return found


def written_predictions(plan: Plan, found: Survey) -> dict[Field, Counter[str]]:
    """Those that are no indicators, which can only be classes."""
    fields = [field for field in plan.fields if field.kind in ("label", "set") and not field.is_label]
    return {field: found.labels.get(field.key, Counter()) for field in fields}


def empty_labels(config: Config, plan: Plan, found: Survey, rules: Rules) -> tuple[str, ...]:
    written = [counts for key, counts in found.labels.items() if key == "label" or not rules.keeps_strays]
    markers = () if plan.multilabel else markers_of_empty({value for own in written for value in own}, config)
    return tuple(dict.fromkeys([*rules.empty_labels, *markers]))


def respellings(config: Config, plan: Plan, found: Survey, rules: Rules) -> dict[str, Respelling]:
    classes = plan.classes or found.labels.get("label", ())
    with _placing_strays(plan, rules):
        return {
            field.key: respelling(written, field.name, classes, config, plan.multilabel)
            for field, written in written_predictions(plan, found).items()
        }


def _continues(found: Survey, earlier: Task) -> bool:
    """Whether labels are pending, and those at hand are all among a saved run's classes."""
    if not found.pending or earlier.kind == "multilabel":
        return False
    return {*map(binary_key, found.labels.get("label", ()))} <= {*map(binary_key, earlier.classes)}


def add_late_classes(found: Survey, earlier: Task | None) -> None:
    """The first labels to arrive may lack a class, or all of them."""
    if earlier and _continues(found, earlier):
        labels = found.labels.setdefault("label", Counter())
        held = {*map(binary_key, labels)}
        labels.update({name: 0 for name in earlier.classes if binary_key(name) not in held})


def _positive_before(config: Config, found: Survey, earlier: Task | None) -> str | None:
    """The first labels to arrive are often the flagged rows', and do not show which class is the minority."""
    is_open = config.positive is None and config.task != "multiclass"
    if is_open and earlier and earlier.kind == "binary" and _continues(found, earlier):
        return earlier.classes[1]
    return None


def find_classes(config: Config, plan: Plan, found: Survey, rules: Rules, earlier: Task | None) -> Classes:
    for field in plan.fields:
        if found.negatives.get(field.stem) == {0, -1}:
            raise InputError(
                f"The indicators in '{field.column}' hold 1, 0 and -1. Say what -1 means, as in aliases: {{-1: 0}}, or "
                "leave the rows with such a label out with ignore_labels: [-1]."
            )
    labels = found.labels.get("label", Counter())
    predictions = {
        field.name: Counter({value: n for value, n in written.items() if value != NO_CLASS or value in labels})
        for field, written in written_predictions(plan, found).items()
    }
    with_scored = config.model_copy(update={"classes": plan.classes}) if plan.classes else config
    if positive := _positive_before(config, found, earlier):
        with_scored = with_scored.model_copy(update={"positive": positive})
    with _placing_strays(plan, rules):
        classes = settle_classes(with_scored, labels, predictions, plan.multilabel, plan.label_order)
    return (
        replace(classes, reason=f"The positive class is '{positive}', as in an earlier run.") if positive else classes
    )


@contextmanager
def _placing_strays(plan: Plan, rules: Rules) -> Iterator[None]:
    """Looks up the first row that holds a value which cannot be a class."""
    try:
        yield
    except StrayLabel as stray:
        for tables, fields in (part for dataset in plan.sources for part in plan.parts(dataset)):
            held = [field for field in fields if field.kind in ("label", "set")]
            for read in readers(tables if held else [], held, replace(rules, droppable=ALL_ROLES), PIECE_ROWS):
                for field, column in zip(held, read(), strict=False):
                    if (row := _first_with(column, stray.value)) is not None:
                        raise read.error(field, row, str(stray)) from None
        raise InputError(f"The labels or predictions: {stray}") from None


def _first_with(column: pl.Series, value: str) -> int | None:
    if column.dtype != pl.List:
        return first_row(column == value)
    return next(iter(values.set_members(column).filter(pl.col("name") == value)["row"]), None)
