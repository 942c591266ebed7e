"""SQL queries and Delta tables."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import polars as pl

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.files import is_remote
from evalreport.data.formats.typed import in_memory, scanned
from evalreport.data.table import Table
from evalreport.errors import EvalReportError, InputError, missing_extra
from evalreport.predictions import Fingerprint


def query(source: Source, config: Config) -> Table:
    uri, sql = source.uri or "", source.query or ""
    name, (scheme, _, rest) = config.scrub(uri), uri.partition("://")
    if scheme == "sqlite":
        header, frame = _sqlite(rest.removeprefix("/"), sql, config)
    elif scheme.partition("+")[0] in ("postgres", "postgresql"):
        header, frame = _postgres(f"postgresql://{rest}", name, sql)
    else:
        raise InputError(
            "A dataset's uri must start with sqlite:/// or postgresql://. Export other databases to Parquet."
        )
    return replace(in_memory(name, frame), header=header, held_whole="SQL queries")


def _sqlite(path: str, sql: str, config: Config) -> tuple[list[str], pl.DataFrame]:
    try:
        with closing(sqlite3.connect(f"{config.locate(path).as_uri()}?mode=ro", uri=True)) as connection:
            cursor = connection.execute(sql)
            header = [column[0] for column in cursor.description or ()]
            # A SQLite column may mix types, which then meet as text.
            names = list(map(str, range(len(header))))
            return header, pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None, strict=False)
    except sqlite3.Error as error:
        raise InputError(f"The query on {path} failed: {error}. Check the uri and the query.") from None


def _postgres(uri: str, name: str, sql: str) -> tuple[list[str], pl.DataFrame]:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise missing_extra("Reading from PostgreSQL", "sql") from None
    if "connect_timeout" not in uri:
        uri += f"{'&' if '?' in uri else '?'}connect_timeout=10"
    try:
        connection = dbapi.connect(uri)
    except dbapi.Error as error:
        # The driver may quote any part of a malformed address, so only known causes are passed on.
        causes = ("Connection refused", "timeout expired", "authentication failed", "does not exist", "translate host")
        cause = next((cause for cause in causes if cause in str(error)), "the address is not accepted")
        kind = EvalReportError if cause in causes[:2] else InputError
        raise kind(f"Cannot connect to {name}: {cause}. Check the server, the uri and the credentials.") from None
    with connection, connection.cursor() as cursor:
        try:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute(sql.strip().rstrip(";"))
            table = cursor.fetch_arrow_table()
        except (dbapi.Error, OSError) as error:
            raise InputError(f"The query on {name} failed: {str(error).splitlines()[0]}. Check the query.") from None
    # NUMERIC arrives as text in an extension type.
    columns = [column.cast(getattr(column.type, "storage_type", column.type)) for column in table.columns]
    return table.column_names, pl.DataFrame([pl.Series(str(index), column) for index, column in enumerate(columns)])


def delta(path: str, source: Source, config: Config) -> Table:
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise missing_extra("Reading a Delta table", "delta") from None
    options = source.storage_options or None
    try:
        table = DeltaTable(path if is_remote(path) else str(config.locate(path)), storage_options=options)
        # One version for the whole run, though the table may be written to meanwhile.
        scan = pl.scan_delta(table, version=table.version(), storage_options=options, credential_provider=None)
        fingerprint = Fingerprint(path, None, f"delta:{table.metadata().id}@{table.version()}")
        return replace(scanned(path, scan), fingerprint=lambda: fingerprint)
    except (DeltaError, OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"Cannot read the Delta table {path}: {str(error).splitlines()[0]}. Check its path.") from None
