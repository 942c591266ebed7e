"""SQL queries. A database that is down, busy or stopping is no fault of the input, and exits 1."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from typing import Any

import polars as pl

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.read.table import Table
from evalreport.data.read.typed import in_memory
from evalreport.errors import EvalReportError, InputError, missing_extra

LOCK_SECONDS = 5.0
_PASSING_STATES = ("08", "40", "53", "55P03", "57")  # connection, deadlock, resources, lock, shutdown or timeout
_PASSING_CAUSES = (
    "Connection refused", "timeout expired", "too many clients", "too many connections", "connection slots",
    "starting up", "shutting down", "recovery mode", "not yet accepting", "not accepting connections",
    "closed the connection", "terminating connection", "No route to host", "Network is unreachable",
    "Temporary failure in name resolution",
)  # fmt: skip
_LASTING_CAUSES = ("authentication failed", "does not exist", "translate host")
# The driver would give a UUID as bytes, money in cents, a time in UTC and an interval that Polars refuses.
_CASTS = {"uuid": "text", "money": "numeric", "timestamp with time zone": "timestamp", "interval": "text"}
_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\S""", re.DOTALL)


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


def _failed(name: str, cause: str, may_pass: bool) -> EvalReportError:
    if may_pass:
        return EvalReportError(f"The query on {name} failed: {cause}. Try again later.")
    return InputError(f"The query on {name} failed: {cause}. Check the uri and the query.")


def _sqlite(path: str, sql: str, config: Config) -> tuple[list[str], pl.DataFrame]:
    try:
        with closing(sqlite3.connect(f"{config.locate(path).as_uri()}?mode=ro", LOCK_SECONDS, uri=True)) as connection:
            cursor = connection.execute(sql)
            header = [column[0] for column in cursor.description or ()]
            # A SQLite column may mix types, which then meet as text.
            names = list(map(str, range(len(header))))
            return header, pl.DataFrame(cursor.fetchall(), names, orient="row", infer_schema_length=None, strict=False)
    except sqlite3.Error as error:
        busy = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR"))
        raise _failed(path, str(error), busy) from None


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
        known = (cause for cause in (*_PASSING_CAUSES, *_LASTING_CAUSES) if cause in str(error))
        cause = next(known, "the address is not accepted")
        kind = EvalReportError if cause in _PASSING_CAUSES else InputError
        raise kind(f"Cannot connect to {name}: {cause}. Check the server, the uri and the credentials.") from None
    try:
        with connection, connection.cursor() as cursor:
            header, table = _fetch(cursor, _without_semicolon(sql))
    except (dbapi.Error, OSError) as error:
        state = getattr(error, "sqlstate", None) or ""
        may_pass = state.startswith(_PASSING_STATES) or any(cause in str(error) for cause in _PASSING_CAUSES)
        raise _failed(name, str(error).splitlines()[0], may_pass) from None
    # NUMERIC arrives as text in an extension type.
    columns = [column.cast(getattr(column.type, "storage_type", column.type)) for column in table.columns]
    return header, pl.DataFrame([pl.Series(str(index), column) for index, column in enumerate(columns)])


def _without_semicolon(sql: str) -> str:
    """A closing one, which comments may follow."""
    tokens = [token for token in _TOKEN.finditer(sql) if not token[0].startswith(("--", "/*"))]
    end = len(sql)
    while tokens and tokens[-1][0] == ";":
        end = tokens.pop().start()
    return sql[:end]


def _fetch(cursor: Any, sql: str) -> tuple[list[str], Any]:
    cursor.execute("SET TRANSACTION READ ONLY")
    header = cursor.adbc_execute_schema(sql).names
    names = [f"c{position}" for position in range(len(header))]  # the query's own may repeat
    given = f"WITH given ({', '.join(names)}) AS (\n{sql}\n)"  # on lines of its own, since it may end in a comment
    types = ", ".join(f"pg_typeof({name})::text AS {name}" for name in names)
    cursor.execute(f"{given} SELECT {types} FROM (SELECT) AS one LEFT JOIN (SELECT * FROM given LIMIT 0) AS no ON true")
    typed = zip(names, cursor.fetchone(), strict=True)
    columns = ", ".join(f"{name}::{_CASTS[kind]}" if kind in _CASTS else name for name, kind in typed)
    cursor.execute(f"{given} SELECT {columns} FROM given")
    return header, cursor.fetch_arrow_table()
