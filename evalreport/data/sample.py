"""Looks at a column before the first pass, for what the fields to be read depend on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from evalreport.data import values
from evalreport.data.batches import Batches
from evalreport.data.categories import Fault, distinct
from evalreport.data.fields import Field, no_such_columns
from evalreport.data.nested import decoded, only_item
from evalreport.data.pieces import locate, readers, where_fields
from evalreport.data.read import reading
from evalreport.data.read.table import PIECE_ROWS, Table
from evalreport.data.rules import Rules
from evalreport.errors import InputError, Notice, one_of
from evalreport.spelling import config_key, natural_order

FIRST_ROWS = 1000
Holders = Callable[[Field], list[Table]]  # the tables of all datasets that hold a field


@contextmanager
def first_values(
    tables: Sequence[Table], field: Field, is_telling: Callable[[pl.Series], bool] = lambda column: True
) -> Iterator[pl.Series]:
    """The raw cells of the first piece that is filled and telling. A `Fault` in them is given its place."""
    most = max(FIRST_ROWS, max(table.rows for table in tables) // 1000)
    column, reader = pl.Series(dtype=pl.String), None
    try:
        with reading(tables[0].name):
            for reader in readers(tables, [replace(field, kind="set")], Rules(), most):
                cells = reader.cells().columns[field.key]
                text = cells.cast(pl.String) if cells.dtype in (pl.String, pl.Categorical, pl.Enum) else None
                filled = cells if text is None else values.without_empties(text.str.strip_chars())
                if filled.count() and is_telling(column := cells):
                    break
            yield column
    except Fault as fault:
        raise (reader.error(field, fault.row, str(fault)) if reader else InputError(str(fault))) from None


def distinct_values(tables: Sequence[Table], fields: Sequence[Field], rules: Rules) -> dict[str, set[str]]:
    """By field, over all rows whose labels are not ignored."""
    found: dict[str, set[str]] = {field.key: set() for field in fields}
    for read in Batches(tables, fields, rules, PIECE_ROWS):
        frame = read()
        for field in fields:
            column = frame[field.key].drop_nulls()
            found[field.key].update(distinct(values.set_members(column)["name"] if field.kind == "set" else column))
    return found


def check_nested_fields(table: Table, fields: Sequence[Field]) -> None:
    """A field that no record has is a misspelt name, and not a column of empty cells."""
    places, _ = locate(table, fields)
    for field in (field for field in fields if places[field.key].path):
        whole = replace(field, column=table.header[places[field.key].positions[0]], class_name=None)
        with first_values([table], whole) as records:
            text = records.cast(pl.String).str.strip_chars() if values.is_text(records) else None
            if records.count() and not (
                records.dtype.is_nested() if text is None else text.str.contains(r"^[{\[]").any()
            ):
                raise no_such_columns([field], table.header, table.name)
            inner = only_item(decoded(records))
        with first_values([table], field) as found:
            if records.count() and not found.count():
                names = [f"{whole.name}.{name}" for name in inner.struct.fields] if inner.dtype == pl.Struct else []
                raise no_such_columns([field], [*names, *table.header], table.name)


def where_notices(tables: Sequence[Table]) -> Iterator[Notice]:
    """A misspelt value would quietly leave out its rows."""
    wanted = where_fields(tables[0])
    found = distinct_values([replace(table, where={}) for table in tables], list(wanted), Rules()) if wanted else {}
    for field, keys in wanted.items():
        held, name = {config_key(value) for value in found[field.key]}, tables[0].name
        known = sorted(held - {""}, key=natural_order)
        for value in sorted(keys - held):
            message = f"where: no row of {name} has '{value}' in the column '{field.name}'.{one_of(value, known)}"
            if not keys & held:
                raise InputError(message)
            yield Notice("where_unmatched", message)
        for value in (value for value in known if value not in keys and value.casefold() in map(str.casefold, keys)):
            message = f"where: case counts, so rows of {name} with '{value}' under '{field.name}' were left out."
            yield Notice("where_unmatched", message)
