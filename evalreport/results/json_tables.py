"""A table as the list of records that report.json holds, and back."""

from collections.abc import Iterator

import polars as pl

from evalreport.results.migration import with_newer_columns
from evalreport.results.settings import Settings
from evalreport.results.tables import TABLES, from_dicts
from evalreport.wording import segment_key

SLICE_ROWS = 20_000  # that are turned into text at a time


def json_lines(table: pl.DataFrame) -> Iterator[str]:
    """One record on each line, in pieces."""
    for position, rows in enumerate(table.iter_slices(SLICE_ROWS)):
        if position:
            yield ",\n"
        yield rows.select(_json_record(table.columns).str.join(",\n")).item()


def _json_record(columns: list[str]) -> pl.Expr:
    if "segment" not in columns:
        return pl.struct(columns).struct.json_encode()
    # The segment is JSON already, so it is spliced in and not quoted again.
    position = columns.index("segment")
    before = pl.struct(columns[:position]).struct.json_encode().str.strip_suffix("}")
    after = pl.struct(columns[position + 1 :]).struct.json_encode().str.strip_prefix("{")
    return pl.concat_str(before, pl.lit(',"segment":'), "segment", pl.lit(","), after)


def read_table(name: str, records: object, settings: Settings) -> pl.DataFrame:
    """From parsed JSON, which it changes in place. Raises ValueError with the cause."""
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{name} is not a list of records")
    if "segment" in TABLES[name]:
        for record in records:
            if not isinstance(record.get("segment"), dict):
                raise ValueError(f"a record of {name} lacks 'segment'")
            record["segment"] = segment_key(record["segment"])
    try:
        table = from_dicts(name, records)
    except (TypeError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise ValueError(f"{name} holds a value of the wrong type") from None
    return with_newer_columns(name, table, records[0], settings) if records else table
