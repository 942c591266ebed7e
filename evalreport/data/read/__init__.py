"""One reader for each format. Each turns a file, a frame or a query into a `Table`."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.read import databases, delimited, json_records, spreadsheet, typed
from evalreport.data.read.delta import open_delta
from evalreport.data.read.files import DataFile, find_files, refuse_delta_parts, store_of
from evalreport.data.read.table import Sought, Table
from evalreport.data.read.text import as_utf8, is_binary, local_copy
from evalreport.errors import EvalReportError, InputError
from evalreport.storage.bucket import is_outage

_SIGNATURES = {
    b"PAR1": "parquet",
    b"ARROW1": "ipc",
    b"\xff\xff\xff\xff": "ipc",
    b"PK\3\4": "xlsx",
    b"\xd0\xcf\x11": "xlsx",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A library's complaint about a damaged file is the user's to fix. A failing disk or store is not."""
    try:
        yield
    except (OSError, EOFError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = getattr(error, "strerror", None) or (str(error).splitlines() or ["unknown cause"])[0]
        if getattr(error, "errno", None) in (errno.EIO, errno.ESTALE) or ("://" in name and is_outage(error)):
            raise EvalReportError(f"Cannot read {name}: {cause}. Try again later.") from None
        raise InputError(
            f"Cannot read {name}: {cause}. Check that it is whole and readable, or export it again."
        ) from None


def open_tables(source: Source, config: Config, sought: Sought, scratch: Path) -> list[Table]:
    """`scratch` takes converted copies."""
    tables = [databases.query(source, config)] if source.uri else []
    files: dict[str, DataFile] = {}  # by address, so that overlapping patterns do not count a file twice
    for path in dict.fromkeys(source.path or ()):
        store = store_of(path, source, config)
        if source.format == "delta" or store.is_delta_table(path):
            tables.append(open_delta(path, store))
        else:
            files |= {file.address: file for file in find_files(path, store)}
    filled = [file for file in files.values() if file.entry.size]  # Spark leaves empty parts
    if files and not filled:
        name = next(iter(files.values())).name
        raise InputError(f"{name} is empty. Export it again, with a header and at least one row.")
    kinds = [_kind(file, source) for file in filled]
    refuse_delta_parts([file for file, kind in zip(filled, kinds, strict=True) if kind == "parquet"])
    for file, kind in zip(filled, kinds, strict=True):
        with reading(file.name):
            table = _open_file(file, kind, source, sought, scratch)
        tables.append(replace(table, fingerprint=file.fingerprint, has_changed=file.has_changed, constants=file.hive))
    for table in tables:
        if source.columns and list(table.header) != list(source.columns):
            raise InputError(f"{table.name} names its own columns. Remove columns, which is for text without a header.")
    return [replace(table, decimal=source.decimal, where=source.where) for table in tables]


def _kind(file: DataFile, source: Source) -> str | None:
    """None for text whose format is yet to be seen."""
    if source.format:
        return source.format
    with reading(file.name):
        start = file.start(256)
    signed = next((kind for magic, kind in _SIGNATURES.items() if start.startswith(magic) and is_binary(start)), None)
    if signed is None and file.name.lower().endswith((".parquet", ".xlsx", ".arrow", ".feather")):
        raise InputError(f"{file.name} is not what its name says. Export it again, or set the dataset's format.")
    return signed


def _open_file(file: DataFile, kind: str | None, source: Source, sought: Sought, scratch: Path) -> Table:
    if kind == "parquet":
        return typed.parquet(file)
    if kind == "ipc":
        return replace(typed.arrow(file.name, local_copy(file, scratch)), local_only=file.is_remote)
    if kind == "xlsx":
        return spreadsheet.open_sheet(file.name, local_copy(file, scratch), source, sought, scratch)
    text = as_utf8(file, source.encoding, scratch)
    if kind in ("json", "jsonl") or (kind is None and json_records.looks_like_json(text)):
        table = json_records.open_json(text, scratch)
    else:
        table = delimited.open_delimited(text, source, sought)
    local_only = table.local_only or str(text.path) != file.address
    return replace(table, notices=[*text.notices, *table.notices], local_only=local_only)
