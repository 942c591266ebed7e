"""Sources whose columns have types: Parquet, Arrow IPC and frames in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.data.read.dtypes import plain
from evalreport.data.read.files import DataFile, readable
from evalreport.data.read.table import Table, sliced
from evalreport.errors import InputError
from evalreport.predictions import Fingerprint

ArrowColumn = Callable[[int], Any]  # by position, the start of a column as pyarrow reads it


def scanned(name: str, frame: pl.LazyFrame | pl.DataFrame, arrow_column: ArrowColumn | None = None) -> Table:
    rows, schema = frame.lazy().select(pl.len()).collect().item(), frame.collect_schema()
    pieces = sliced(lambda start, length: frame.slice(start, length).lazy, rows)
    return Table(name, schema.names(), rows, pieces, order=partial(_order, schema.dtypes(), arrow_column))


def _order(dtypes: Sequence[pl.DataType], arrow_column: ArrowColumn | None, position: int) -> Sequence[str]:
    if isinstance(dtype := dtypes[position], pl.Enum):
        return dtype.categories.to_list()
    # Polars forgets that Arrow's dictionary was ordered.
    column = arrow_column(position) if arrow_column and dtype == pl.Categorical() else None
    if column is None or not getattr(column.type, "ordered", False):
        return ()
    return list(map(str, column.combine_chunks().dictionary.to_pylist()))


def _openable(path: str) -> Any:
    """Polars takes only names that are UTF-8."""
    return path if readable(path) == path else Path(path).read_bytes()


def _scan_parquet(file: DataFile, start: int = 0, length: int | None = None) -> pl.LazyFrame:
    scan = pl.scan_parquet(_openable(file.address), glob=False, hive_partitioning=False, **file.store.scan_options())
    return scan if length is None else scan.slice(start, length)


def parquet(file: DataFile) -> Table:
    def arrow_column(position: int) -> Any:
        from pyarrow.parquet import ParquetFile

        with file.open() as content:
            parts = ParquetFile(content)
            return parts.read_row_group(0, [table.header[position]]).column(0) if table.rows else None

    table = scanned(file.name, _scan_parquet(file), arrow_column)
    # A scan that has run holds on to the file's footer, which adds up over many files. So each read makes its own.
    pieces = sliced(lambda start, length: partial(_scan_parquet, file, start, length), table.rows)
    return replace(table, pieces=pieces)


def arrow(name: str, path: Path) -> Table:
    with path.open("rb") as file:
        is_stream = file.read(6) != b"ARROW1"

    def arrow_column(position: int) -> Any:
        import pyarrow as pa

        with path.open("rb") as file:
            first = pa.ipc.open_stream(file).read_next_batch() if is_stream else pa.ipc.open_file(file).get_batch(0)
        return pa.table(first).column(position)

    if is_stream:
        table = scanned(name, pl.read_ipc_stream(_openable(str(path))), arrow_column)
        return replace(table, held_whole="Arrow streams (Arrow files can)")
    return scanned(name, pl.scan_ipc(_openable(str(path)), glob=False, hive_partitioning=False), arrow_column)


def pandas_column(column: Any) -> pl.Series:
    import pyarrow as pa

    if getattr(column.dtype, "ordered", False) and column.cat.categories.dtype.kind in "Oiu":
        names = pl.Series(list(map(str, column.cat.categories)), dtype=pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return names.gather(codes).cast(pl.Enum(names.unique(maintain_order=True)))
    try:
        return plain(pl.Series(pa.array(column, from_pandas=True)))
    except (pa.ArrowException, pl.exceptions.PolarsError, OverflowError, ValueError):  # mixed objects
        return pl.Series(pa.array(column.astype("string"), from_pandas=True))


def _from_pandas(frame: Any) -> pl.DataFrame:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [pandas_column(frame.iloc[:, position]).alias(str(position)) for position in range(frame.shape[1])]
    names = [str(name) for name in frame.columns]
    return pl.DataFrame(columns).rename({str(names.index(name)): name for name in names}, strict=False)


def in_memory(name: str, given: Any) -> Table:
    is_series = len(getattr(given, "shape", ())) == 1
    if type(given).__module__.startswith("pandas") and hasattr(given, "columns"):
        if given.columns.has_duplicates:
            raise InputError(f"{name} has two columns of one name. Rename or drop one.")
        frame = _from_pandas(given)
    elif isinstance(given, pl.LazyFrame):
        frame = given.collect()
    elif isinstance(given, pl.DataFrame) or (hasattr(given, "__arrow_c_stream__") and not is_series):
        frame = pl.DataFrame(given)
    else:
        raise InputError(
            f"{name} is a {type(given).__name__}. Give a Polars, pandas or Arrow frame, or give arrays to from_arrays."
        )

    def fingerprint() -> Fingerprint:
        hashes = frame.select(pl.exclude(pl.Object)).hash_rows()
        return Fingerprint(name, None, f"polars-{pl.__version__}:{hashes.sum():016x}")

    is_arrow_table = type(given).__module__.startswith("pyarrow") and hasattr(given, "combine_chunks")
    table = scanned(name, frame, given.column if is_arrow_table else None)
    return replace(table, fingerprint=fingerprint, local_only=True)
