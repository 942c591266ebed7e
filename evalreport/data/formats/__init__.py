"""One reader for each format. Each turns a file, a frame or a query into a `Table`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.files import DataFile, find_files, is_remote
from evalreport.data.formats import databases, delimited, json_records, spreadsheet, typed
from evalreport.data.formats.decoding import as_utf8, local_copy
from evalreport.data.table import Table
from evalreport.errors import InputError

_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "ipc",
    b"\xff\xff\xff\xff": "ipc",
    b"PK\3\4": "xlsx",
    b"\xd0\xcf\x11": "xlsx",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A library's complaint about a damaged file is the user's to fix."""
    try:
        yield
    except (OSError, EOFError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or (str(error).splitlines() or ["unknown cause"])[0]
        raise InputError(
            f"Cannot read {name}: {cause}. Check that it is whole and readable, or export it again."
        ) from None


def open_tables(source: Source, config: Config, expected: Sequence[str], scratch: Path) -> list[Table]:
    """`expected` are column names, which tell a header from a title. `scratch` takes converted copies."""
    if source.uri:
        return [databases.query(source, config)]
    path = (source.path or ("",))[0]
    if source.format == "delta" or (not is_remote(path) and (config.locate(path) / "_delta_log").is_dir()):
        return [databases.delta(path, source, config) for path in source.path or ()]
    files = find_files(source, config)
    if not any(file.size for file in files):
        raise InputError(f"{files[0].name} is empty. Export it again, with a header and at least one row.")
    tables = []
    for file in files:
        if file.size:  # Spark leaves empty parts
            with reading(file.name):
                table = _open_file(file, source, expected, scratch)
            table = replace(table, fingerprint=file.fingerprint, has_changed=file.has_changed)
            tables.append(replace(table, constants=file.hive, decimal=source.decimal))
    return tables


def _open_file(file: DataFile, source: Source, expected: Sequence[str], scratch: Path) -> Table:
    start = file.start(8)
    signed = next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic)), None)
    kind = source.format or signed
    if kind == "parquet":
        return typed.parquet(file)
    if kind == "ipc":
        return replace(typed.arrow(file.name, local_copy(file, scratch)), local_only=file.store is not None)
    if kind == "xlsx":
        return spreadsheet.open_sheet(file.name, local_copy(file, scratch), source, expected, scratch)
    if kind is None and file.name.lower().endswith((".parquet", ".xlsx", ".arrow", ".feather")):
        raise InputError(f"{file.name} is not what its name says. Export it again, or set the dataset's format.")
    text = as_utf8(file, source.encoding, scratch)
    if kind in ("json", "jsonl") or (kind is None and json_records.looks_like_json(text)):
        table = json_records.open_json(text, scratch)
    else:
        table = delimited.open_delimited(text, source, expected)
    local_only = table.local_only or str(text.path) != file.address
    return replace(table, notices=[*text.notices, *table.notices], local_only=local_only)
