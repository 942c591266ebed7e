"""A piece of a table in; the raw column of each field out, for the rows that were asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, repeat

import polars as pl

from evalreport.data.categories import Fault, categorical, look_up
from evalreport.data.fields import Field, Place, find_columns
from evalreport.data.nested import decoded, field_of
from evalreport.data.read import reading
from evalreport.data.read.table import Expected, Piece, Table
from evalreport.data.rules import Rules
from evalreport.data.validate import Cells, FieldFault, clean
from evalreport.errors import InputError, Notice
from evalreport.predictions import ORIGIN
from evalreport.spelling import config_key, trim

ORIGINS_PER_PIECE = 2**32  # since a piece of text does not know how many rows come before it


@dataclass(frozen=True)
class Reader:
    name: str
    piece: Piece
    fields: Sequence[Field]
    rules: Rules
    places: Mapping[str, Place]
    constants: Mapping[int, str | None]  # by position, from a hive folder's name
    where: Mapping[Field, frozenset[str]]
    decimal: str | None
    first_origin: int | None  # of the piece's first row, if its rows are traced

    def __call__(self, groups: bool = True) -> pl.DataFrame:
        cells = self.cells(groups)
        try:
            return clean(cells, self.fields, self.rules)
        except FieldFault as fault:
            raise self.error(fault.field, fault.row, str(fault)) from None

    def cells(self, groups: bool = True) -> Cells:
        fields = [field for field in self.fields if groups or not field.splits]
        raw, kept = self._raw(fields)
        columns = {field.key: raw[field.key] if kept is None else raw[field.key].gather(kept) for field in fields}
        if self.first_origin is not None:
            rows = pl.int_range(len(raw[fields[0].key]), eager=True) if kept is None else kept
            columns[ORIGIN] = rows.cast(pl.UInt64) + self.first_origin
        return Cells(columns, self.name, self.decimal)

    def error(self, field: Field, row: int | None, message: str) -> InputError:
        """`row` counts only the rows that were asked for."""
        kept = None if row is None else self._raw([])[1]
        return self._error(field, row if kept is None or row is None else kept[row], message)

    def _error(self, field: Field, row: int | None, message: str) -> InputError:
        place = "" if row is None else f", {self.piece.place(row)}"
        return InputError(f"{self.name}{place}, column '{field.name}': {message}")

    def _raw(self, fields: list[Field]) -> tuple[dict[str, pl.Series], pl.Series | None]:
        """Whole columns, and which of their rows to keep, if not all."""
        if not (fields := [*fields, *self.where, *([self.rules.only[0]] if self.rules.only else [])]):
            return {}, None
        columns, records, raw, chosen = self._read(fields), dict[int, pl.Series](), {}, []
        for field in fields:
            (first, *copies), path = self.places[field.key]
            try:
                if not all(columns[first].equals(columns[copy]) for copy in copies):
                    raise Fault("it appears more than once, with different values. Rename the others.")
                raw[field.key] = columns[first]
                if path:
                    records[first] = records[first] if first in records else decoded(columns[first])
                    found = field_of(records[first], path)
                    raw[field.key] = pl.repeat(None, len(columns[first]), eager=True) if found is None else found
                if field in self.where:
                    chosen.append(_is_among(raw[field.key], self.where[field]))
                elif self.rules.only and field == self.rules.only[0]:
                    chosen.append(categorical(raw[field.key]) == self.rules.only[1])
            except Fault as fault:
                raise self._error(field, fault.row, str(fault)) from None
        masks = pl.DataFrame(mask.alias(str(at)) for at, mask in enumerate(chosen))
        return raw, masks.select(pl.all_horizontal(pl.all()).arg_true()).to_series() if chosen else None

    def _read(self, fields: list[Field]) -> dict[int, pl.Series]:
        wanted: dict[int, Expected] = {}
        for field in fields:
            positions, path = self.places[field.key]
            expected = "anything" if path else field.expected
            for position in set(positions) - set(self.constants):
                wanted[position] = expected if wanted.get(position, expected) == expected else "anything"
        wanted = wanted or {0: "anything"}
        with reading(self.name):
            frame = self.piece.read(wanted)
        constants = {
            at: pl.repeat(value, frame.height, dtype=pl.String, eager=True) for at, value in self.constants.items()
        }
        return dict(zip(wanted, frame, strict=True)) | constants


def _is_among(column: pl.Series, values: frozenset[str]) -> pl.Series:
    return look_up(categorical(column), lambda value: config_key(value) in values, pl.Boolean)


def where_fields(table: Table) -> dict[Field, frozenset[str]]:
    return {
        Field(f"where:{at}", column, "group"): frozenset(map(config_key, values))
        for at, (column, values) in enumerate(table.where.items())
    }


def readers(tables: Sequence[Table], fields: Sequence[Field], rules: Rules, most_rows: int | None) -> Iterator[Reader]:
    is_traced = rules.traced and any(field.is_label for field in fields)  # and so not in a model's own file
    first_origins = count(step=ORIGINS_PER_PIECE) if is_traced else repeat(None)
    for table in tables:
        where = where_fields(table)
        places, constants = locate(table, [*fields, *where, *([rules.only[0]] if rules.only else [])])
        with reading(table.name):
            for piece in table.pieces(most_rows):
                yield Reader(
                    table.name, piece, fields, rules, places, constants, where, table.decimal, next(first_origins)
                )


def locate(table: Table, fields: Sequence[Field]) -> tuple[dict[str, Place], dict[int, str | None]]:
    """Each field's place, and the values of the positions that a hive folder's name supplies."""
    extra = {name: value for name, value in table.constants.items() if name not in map(trim, table.header)}
    places = find_columns(fields, [*table.header, *extra], table.name)
    return places, dict(enumerate(extra.values(), len(table.header)))


def repeated_columns(table: Table, fields: Sequence[Field]) -> list[Notice]:
    places, _ = locate(table, fields)
    names = dict.fromkeys(field.name for field in fields if len(places[field.key].positions) > 1)
    return [
        Notice("duplicate_column", f"{table.name} holds identical copies of the column '{name}'.") for name in names
    ]
