"""Raw columns in; their fields out, typed and checked, with null for what is to be dropped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import polars as pl

from evalreport.data import answers, dates, values
from evalreport.data.categories import Fault, categorical, first_row
from evalreport.data.fields import Field
from evalreport.data.numbers import check_none_merged, numbers
from evalreport.data.read import reading
from evalreport.data.rules import Rules
from evalreport.data.scores import class_scores
from evalreport.predictions import ORIGIN

IGNORED = "ignored"  # Boolean, with `ignore_labels`. Such a row keeps only its place and its id, for pairing
PENDING = "pending"  # Boolean, with `on_missing: {label: pending}`. Null in a row that is ignored or unmatched
MOST_COUNT = 1e18  # of all rows together, since results count them in 64 bits


@dataclass(frozen=True)
class Cells:
    """A piece's columns as they were read."""

    columns: dict[str, pl.Series]  # by field
    table: str
    decimal: str | None

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))


class FieldFault(Fault):
    """A fault whose field is known."""

    def __init__(self, field: Field, message: str, row: int | None) -> None:
        super().__init__(message, row)
        self.field = field


@contextmanager
def _blaming(field: Field, cells: Cells, rows: pl.Series | None = None) -> Iterator[None]:
    """`rows` are the places of the rows being checked, if those are not all."""
    try:
        with reading(f"{cells.table}, column '{field.name}'"):
            yield
    except Fault as fault:
        raise FieldFault(
            field, str(fault), fault.row if rows is None or fault.row is None else rows[fault.row]
        ) from None


def clean(cells: Cells, fields: Sequence[Field], rules: Rules) -> pl.DataFrame:
    """Takes each column out of `cells`, so that its memory is freed once it is clean."""
    fields = [field for field in fields if field.key in cells.columns]
    ignored = _ignored(cells, fields, rules)
    rows = (~ignored).arg_true() if ignored is not None and ignored.any() else None
    cleaned: dict[str, list[pl.Series]] = {}
    pending = None  # known once the labels are clean, and they come first
    for field in fields:
        raw = cells.columns.pop(field.key).alias(field.key)
        own_rows = None if field.kind == "id" else rows
        with _blaming(field, cells, own_rows):
            columns = _clean(field, raw if own_rows is None else raw.gather(own_rows), cells, rules, pending)
        if field.is_label and rules.pending:
            is_empty = pl.select(pl.any_horizontal(column.is_null() for column in columns)).to_series()
            pending = is_empty if pending is None else pending | is_empty
        cleaned.setdefault(field.stem, []).extend(columns)
    for field in {field.stem: field for field in fields if field.kind in ("indicator", "hot")}.values():
        if not rules.multilabel:
            with _blaming(replace(field, class_name=None), cells, rows):
                cleaned[field.stem] = [answers.one_hot(cleaned[field.stem], rules.classes).alias(field.stem)]
    frame = [column for columns in cleaned.values() for column in columns]
    if pending is not None:
        frame.append(pending.alias(PENDING))
    if ignored is not None and rows is not None:
        places = ((~ignored).cum_sum().cast(pl.Int64) - 1).set(ignored, None)
        frame = [column if column.name == "id" else column.gather(places) for column in frame]
    if ORIGIN in cells.columns:
        frame.append(cells.columns[ORIGIN].alias(ORIGIN))
    return pl.DataFrame(frame if ignored is None else [*frame, ignored.alias(IGNORED)])


def with_numbers(cells: Cells, fields: Sequence[Field], rules: Rules) -> Cells:
    """With its numbers parsed, which is all that depends on the file. Then it may be cleaned along with others."""
    parsed = {}
    for field in fields:
        if field.numeric and field.key in cells.columns and values.is_text(cells.columns[field.key]):
            parsed[field.key] = _numbers(field, cells.columns[field.key], cells, rules)
    return replace(cells, columns=cells.columns | parsed)


def _ignored(cells: Cells, fields: Sequence[Field], rules: Rules) -> pl.Series | None:
    if not rules.ignored:
        return None
    found = None
    for field in fields:
        if field.is_label:
            with _blaming(field, cells):
                own = answers.is_ignored(field, cells.columns[field.key], rules)
            found = own if found is None else found | own
    return found


def _numbers(field: Field, raw: pl.Series, cells: Cells, rules: Rules) -> pl.Series:
    around = None if rules.marks is None else rules.marks.get((cells.table, field.key), frozenset())
    parsed = numbers(raw, cells.decimal, around, field.in_percent)
    if field.kind == "score":
        check_none_merged(raw, parsed)
    return parsed


def _clean(field: Field, raw: pl.Series, cells: Cells, rules: Rules, pending: pl.Series | None) -> list[pl.Series]:
    if field.splits:
        return [_numbers(field, raw, cells, rules).fill_nan(None) if field.numeric else _groups(field, raw)]
    if field.kind == "id":
        return [values.ids(raw)]
    if field.kind == "scores":
        cleaned = _by_class(field, class_scores(raw, len(rules.classes), field.names, field.in_percent))
    elif field.kind == "hot":
        cleaned = _by_class(field, [answers.indicators(own, rules) for own in answers.hot(raw, rules)])
    elif field.numeric:
        cleaned = [_numbers(field, raw, cells, rules)]
    elif field.kind == "cluster":
        cleaned = [values.clusters(raw)]
    elif field.kind == "label":
        cleaned = [answers.single(field, raw, rules)]
    else:
        cleaned = [answers.sets(raw, rules) if field.kind == "set" else answers.indicators(raw, rules)]
    if field.kind == "cost" and pending is not None:  # what a mistake cost often arrives with the label
        cleaned = [column.set(pending & column.is_null(), 0) for column in cleaned]
    may_be_empty = field.role in rules.droppable or (field.is_label and rules.pending)
    for column in cleaned:
        if column.dtype == pl.Float64:
            _check_numbers(field, column, rules)
        if column.has_nulls() and not may_be_empty:
            raise _empty(field, raw, first_row(column.is_null()) or 0)
    respelling = (rules.respelt or {}).get(field.key)
    return [answers.respelt(cleaned[0], respelling)] if respelling else cleaned


def _by_class(field: Field, columns: Sequence[pl.Series]) -> list[pl.Series]:
    return [column.alias(f"{field.key}:{position}") for position, column in enumerate(columns)]


def _groups(field: Field, raw: pl.Series) -> pl.Series:
    if field.cut and field.cut.every:
        return dates.days(raw, field.cut.date_format).alias(field.key)
    if field.kind == "discover" and raw.dtype != pl.Boolean:  # whether it holds numbers is settled on the whole column
        return raw.cast(pl.Float64) if raw.dtype.is_numeric() else raw.cast(pl.String)
    return categorical(raw)


def _empty(field: Field, raw: pl.Series, row: int) -> Fault:
    written = "" if raw.dtype.is_nested() else str(raw[row] or "").strip()
    found = f"'{written:.60}' counts as empty" if written else "it is empty"
    listing = " If it is a class, list it under classes." if written and field.kind == "label" else ""
    filling = "Fill it in, with 0 where a mistake is free" if field.kind == "cost" else "Fill it in"
    waiting = ", or {label: pending} if their labels are yet to come" if field.is_label else ""
    fix = f"{filling}, or set on_missing: {{{field.role}: drop}} to leave such rows out{waiting}."
    return Fault(f"{found}. {fix}{listing}", row)


def _check_numbers(field: Field, column: pl.Series, rules: Rules) -> None:
    drop = "{cost: drop}" if field.kind == "cost" else "drop"
    checks = [(~column.is_finite(), f"a finite number. Correct it, or empty it and set on_missing: {drop}")]
    if field.kind == "cost":
        checks.append((column < 0, "a cost of 0 or more. Correct it, or write 0 where a mistake is free"))
        checks.append((column > 1e30, "a cost of at most 1e30. Rescale the costs"))
    if field.kind == "probability":
        top, what = (100, "a percentage") if field.in_percent else (1, "a probability")
        checks.append((~column.is_between(0, top), f"{what} from 0 to {top}. Correct it, or check score_type"))
    if field.kind == "weight":
        checks.append((column < 0, "a weight of 0 or more. Correct it, or remove the row"))
        checks.append(((column > 1e30) | column.is_between(0, 1e-30, "none"), "1e-30 to 1e30. Rescale the weights"))
        if rules.whole_weights:
            checks.append((column != column.floor(), "a whole count. Correct it, or set weight_type: sampling"))
            checks.append((column > MOST_COUNT, "a count of at most 1e18. Correct it, or set weight_type: sampling"))
    for faulty, expected in checks:
        if (row := first_row(faulty)) is not None:
            raise Fault(f"found {column[row]:.15g}, expected {expected}.", row)
