"""One piece of a table in; its fields out, typed and checked, with null for what is to be dropped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.config.model import OnMissing
from evalreport.data import dates, values
from evalreport.data.categories import Fault, categorical, distinct, first_row, look_up
from evalreport.data.fields import Field, find_columns
from evalreport.data.formats import reading
from evalreport.data.spelling import trim
from evalreport.data.table import Expected, Piece, Table
from evalreport.errors import InputError, Notice

ALL_ROLES = frozenset(OnMissing.model_fields)


@dataclass(frozen=True)
class Rules:
    droppable: frozenset[str] = ALL_ROLES  # an empty cell in any other role is an error
    whole_weights: bool = False
    label_separator: str = "|"
    list_length: int = 0
    empty_labels: tuple[str, ...] = ("",)
    only: tuple[Field, str] | None = None  # the model column of a long table, and the model to keep


@dataclass(frozen=True)
class Cells:
    """A piece's columns as they were read."""

    columns: dict[str, pl.Series]  # by field
    marks: set[str]  # the decimal marks in use
    kept_rows: pl.Series | None = None  # their places in the piece, if it has other models' rows too

    @property
    def height(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def types(self) -> tuple[pl.DataType, ...]:
        return tuple(column.dtype for column in self.columns.values())


class FieldFault(Fault):
    """A fault whose field is known."""

    def __init__(self, field: Field, fault: Fault) -> None:
        super().__init__(str(fault), fault.row)
        self.field = field


@dataclass(frozen=True)
class Reader:
    name: str
    piece: Piece
    fields: Sequence[Field]
    positions: Mapping[str, list[int]]
    constants: Mapping[int, str | None]
    decimal: str | None
    rules: Rules

    def __call__(self, groups: bool = True) -> pl.DataFrame:
        cells = self.cells(groups)
        try:
            return self.clean(cells)
        except FieldFault as fault:
            row = fault.row if cells.kept_rows is None or fault.row is None else cells.kept_rows[fault.row]
            raise self.error(fault.field, row, str(fault)) from None

    def cells(self, groups: bool) -> Cells:
        fields = [field for field in self.fields if groups or not field.splits]
        raw, kept_rows = self._raw(fields), None
        if self.rules.only:
            selector, model = self.rules.only
            kept_rows = (categorical(raw[selector.key]) == model).arg_true()
            raw = {key: column.gather(kept_rows) for key, column in raw.items()}
        marks = {self.decimal} if self.decimal else values.decimal_marks(raw[f.key] for f in fields if f.numeric)
        return Cells(raw, marks, kept_rows)

    def clean(self, cells: Cells) -> pl.DataFrame:
        """Takes each column out of `cells`, so that its memory is freed once it is clean."""
        cleaned: list[pl.Series] = []
        for field in [field for field in self.fields if field.key in cells.columns]:
            try:
                with reading(f"{self.name}, column '{field.name}'"):
                    cleaned += self._clean(field, cells.columns.pop(field.key).alias(field.key), cells.marks)
            except Fault as fault:
                raise FieldFault(field, fault) from None
        return pl.DataFrame(cleaned)

    def error(self, field: Field, row: int | None, message: str) -> InputError:
        place = "" if row is None else f", {self.piece.place(row)}"
        return InputError(f"{self.name}{place}, column '{field.name}': {message}")

    def _raw(self, fields: list[Field]) -> dict[str, pl.Series]:
        fields = [*fields, self.rules.only[0]] if self.rules.only else fields
        wanted: dict[int, Expected] = {}
        for field in fields:
            # With decimal commas, a parser that knows only points would take 1.234 for a fraction.
            expected = "anything" if field.numeric and self.decimal == "," else field.expected
            for position in set(self.positions[field.key]) - set(self.constants):
                wanted[position] = expected if wanted.get(position, expected) == expected else "anything"
        wanted = wanted or {0: "anything"}
        with reading(self.name):
            frame = self.piece.read(wanted)
        columns = dict(zip(wanted, frame, strict=True))
        for position, value in self.constants.items():
            columns[position] = pl.Series([value], dtype=pl.String).new_from_index(0, frame.height)
        for field in fields:
            first, *copies = (columns[position] for position in self.positions[field.key])
            if not all(first.equals(copy) for copy in copies):
                raise self.error(field, None, "it appears more than once, with different values. Rename the others.")
        return {field.key: columns[self.positions[field.key][0]] for field in fields}

    def _clean(self, field: Field, raw: pl.Series, marks: set[str]) -> list[pl.Series]:
        if field.splits:
            return [_split_column(field, raw, marks)]
        if field.kind == "set":
            return [values.label_sets(raw, self.rules.label_separator)]
        if field.kind == "scores":
            scores = values.number_lists(raw, self.rules.list_length)
            cleaned = [score.alias(f"{field.key}:{position}") for position, score in enumerate(scores)]
        elif field.kind == "label":
            cleaned = [self._labels(raw)]
        elif field.numeric:
            cleaned = [values.numbers(raw, marks)]
        elif field.kind == "cluster":
            cleaned = [values.clusters(raw)]
        else:
            cleaned = [values.ids(raw) if field.kind == "id" else values.indicators(raw)]
        for column in cleaned:
            if column.dtype == pl.Float64:
                self._check_numbers(field, column)
            if column.has_nulls() and field.role not in self.rules.droppable and field.kind != "id":
                row = first_row(column.is_null())
                found = (
                    f"'{raw[row]}' counts as empty"
                    if row is not None and str(raw[row] or "").strip()
                    else "it is empty"
                )
                listing = (
                    " If it is a class, list it under classes." if "counts" in found and field.kind == "label" else ""
                )
                filling = "Fill it in, with 0 where a mistake is free" if field.kind == "cost" else "Fill it in"
                fix = f"{filling}, or set on_missing: {{{field.role}: drop}} to leave such rows out."
                raise Fault(f"{found}. {fix}{listing}", row)
        return cleaned

    def _labels(self, raw: pl.Series) -> pl.Series:
        column, empty = values.labels(raw), self.rules.empty_labels
        if not distinct(column).is_in(empty).any():
            return column
        return look_up(column, lambda label: None if label in empty else label, pl.Categorical)

    def _check_numbers(self, field: Field, column: pl.Series) -> None:
        drop = "{cost: drop}" if field.kind == "cost" else "drop"
        checks = [(~column.is_finite(), f"a finite number. Correct it, or empty it and set on_missing: {drop}")]
        if field.kind == "cost":
            checks.append((column < 0, "a cost of 0 or more. Correct it, or write 0 where a mistake is free"))
            checks.append((column > 1e30, "a cost of at most 1e30. Rescale the costs"))
        if field.kind == "probability":
            checks.append((~column.is_between(0, 1), "a probability from 0 to 1. Correct it, or check score_type"))
        if field.kind == "weight":
            checks.append((column < 0, "a weight of 0 or more. Correct it, or remove the row"))
            checks.append(((column > 1e30) | column.is_between(0, 1e-30, "none"), "1e-30 to 1e30. Rescale the weights"))
            if self.rules.whole_weights:
                checks.append((column != column.floor(), "a whole count. Correct it, or set weight_type: sampling"))
        for faulty, expected in checks:
            if (row := first_row(faulty)) is not None:
                raise Fault(f"found {column[row]:.15g}, expected {expected}.", row)


def _split_column(field: Field, raw: pl.Series, marks: set[str]) -> pl.Series:
    if field.cut and field.cut.every:
        return dates.days(raw, field.cut.date_format).alias(field.key)
    if field.numeric:
        return values.numbers(raw, marks).fill_nan(None)
    if field.kind == "discover" and raw.dtype != pl.Boolean:  # whether it holds numbers is settled on the whole column
        return raw.cast(pl.Float64) if raw.dtype.is_numeric() else raw.cast(pl.String)
    return categorical(raw)


def readers(table: Table, fields: Sequence[Field], rules: Rules, most_rows: int | None) -> list[Reader]:
    positions, constants = locate(table, [*fields, rules.only[0]] if rules.only else fields)
    return [
        Reader(table.name, piece, fields, positions, constants, table.decimal, rules)
        for piece in table.pieces(most_rows)
    ]


def locate(table: Table, fields: Sequence[Field]) -> tuple[dict[str, list[int]], dict[int, str | None]]:
    """Each field's positions, and the values of those that a hive folder's name supplies."""
    extra = {name: value for name, value in table.constants.items() if name not in map(trim, table.header)}
    positions = find_columns(fields, [*table.header, *extra], table.name)
    return positions, dict(enumerate(extra.values(), len(table.header)))


def repeated_columns(table: Table, fields: Sequence[Field]) -> list[Notice]:
    positions, _ = locate(table, fields)
    names = dict.fromkeys(field.name for field in fields if len(positions[field.key]) > 1)
    return [
        Notice("duplicate_column", f"{table.name} holds identical copies of the column '{name}'.") for name in names
    ]
