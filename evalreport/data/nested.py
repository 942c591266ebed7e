"""Records within a cell, typed or as text, and their fields."""

import ast
import json
import re
from contextlib import suppress

import polars as pl

from evalreport.data.categories import Fault
from evalreport.data.values import is_text, unwrapped, without_empties
from evalreport.spelling import SPACES, header_key


def decoded(column: pl.Series) -> pl.Series:
    """Text in JSON, or as Python prints it, becomes the lists and records that it spells."""
    if not is_text(column):
        return column
    text = without_empties(column.cast(pl.String).str.strip_chars(SPACES))
    with suppress(pl.exceptions.PolarsError):
        return text.str.json_decode(infer_schema_length=None)
    as_json = [cell and _as_json(cell, row) for row, cell in enumerate(unwrapped(text))]
    try:
        return pl.Series(column.name, as_json, pl.String).str.json_decode(infer_schema_length=None)
    except pl.exceptions.PolarsError:
        raise Fault("its rows hold lists and records of different shapes. Export them all alike.") from None


def _as_json(cell: str, row: int) -> str:
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(cell, parse_constant=str))
    try:
        return json.dumps(ast.literal_eval(re.sub(r"(?<=[:,] )(-?inf|nan)(?=[,})\]])", r"'\1'", cell)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise Fault(f"found '{cell:.60}', expected a record or a list, as in JSON. Correct it.", row) from None


def only_item(column: pl.Series) -> pl.Series:
    """A pipeline that answers with a list may have put one thing in each."""
    return column.list.first() if column.dtype == pl.List and (column.list.len() <= 1).all() else column


def field_of(records: pl.Series, path: str) -> pl.Series | None:
    """`path` is a field's name, or several joined by dots. None if no row has it."""
    records = only_item(records)
    if isinstance(records.dtype, pl.Map):
        entry = pl.element().struct
        found = records.map.entries().list.eval(entry["value"].filter(entry["key"].cast(pl.String) == path))
        return found.list.first() if (found.list.len() > 0).any() else None
    if not isinstance(records.dtype, pl.Struct):
        return None
    for spelling in (str, header_key):
        for name in records.struct.fields:
            if spelling(name) == spelling(path):
                return records.struct.field(name)
            if spelling(path).startswith(f"{spelling(name)}."):
                return field_of(decoded(records.struct.field(name)), path[len(name) + 1 :])
    return None
