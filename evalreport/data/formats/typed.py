"""Sources whose columns have types: Parquet, Arrow IPC and frames in memory."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.data.files import DataFile
from evalreport.data.table import Table, sliced
from evalreport.errors import InputError
from evalreport.predictions import Fingerprint


def scanned(name: str, frame: pl.LazyFrame | pl.DataFrame) -> Table:
    rows = frame.lazy().select(pl.len()).collect().item()
    pieces = sliced(lambda start, length: frame.slice(start, length).lazy, rows)
    return Table(name, frame.collect_schema().names(), rows, pieces)


def _scan_parquet(file: DataFile, start: int = 0, length: int | None = None) -> pl.LazyFrame:
    options = None if file.store is None else dict(file.store)
    scan = pl.scan_parquet(
        file.address, glob=False, hive_partitioning=False, storage_options=options, credential_provider=None
    )
    return scan if length is None else scan.slice(start, length)


def parquet(file: DataFile) -> Table:
    table = scanned(file.name, _scan_parquet(file))
    # A scan that has run holds on to the file's footer, which adds up over many files. So each read makes its own.
    pieces = sliced(lambda start, length: partial(_scan_parquet, file, start, length), table.rows)
    return replace(table, pieces=pieces)


def arrow(name: str, path: Path) -> Table:
    with path.open("rb") as file:
        is_stream = file.read(6) != b"ARROW1"
    if is_stream:
        return replace(scanned(name, pl.read_ipc_stream(path)), held_whole="Arrow streams (Arrow files can)")
    return scanned(name, pl.scan_ipc(path, glob=False, hive_partitioning=False))


def _from_pandas(frame: Any) -> pl.DataFrame:
    import pyarrow as pa

    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = []
    for position in range(frame.shape[1]):
        column = frame.iloc[:, position]
        try:
            columns.append(pl.Series(str(position), pa.array(column, from_pandas=True)))
        except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError):  # mixed objects, intervals
            columns.append(pl.Series(str(position), pa.array(column.astype("string"), from_pandas=True)))
    names = [str(name) for name in frame.columns]
    return pl.DataFrame(columns).rename({str(names.index(name)): name for name in names}, strict=False)


def in_memory(name: str, given: Any) -> Table:
    if type(given).__module__.startswith("pandas") and hasattr(given, "columns"):
        if given.columns.has_duplicates:
            raise InputError(f"{name} has two columns of one name. Rename or drop one.")
        frame = _from_pandas(given)
    elif isinstance(given, pl.LazyFrame):
        frame = given.collect()
    elif isinstance(given, pl.DataFrame) or hasattr(given, "__arrow_c_stream__"):
        frame = pl.DataFrame(given)
    else:
        raise InputError(f"{name} is a {type(given).__name__}. Give a Polars, pandas or Arrow frame.")

    def fingerprint() -> Fingerprint:
        hashes = frame.select(pl.exclude(pl.Object)).hash_rows()
        return Fingerprint(name, None, f"polars-{pl.__version__}:{hashes.sum():016x}")

    return replace(scanned(name, frame), fingerprint=fingerprint, local_only=True)
