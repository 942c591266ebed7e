"""A run's results, and their versioned JSON form."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import polars as pl
from pydantic import ValidationError

from evalreport.errors import InputError
from evalreport.results.facts import RunFacts
from evalreport.results.integrity import find_fault, first_complaint, verdict_of
from evalreport.results.tables import TABLES
from evalreport.wording import segment_key

FORMAT_VERSION = 1
_OPENING = rb'\{\s+"format_version": \d+,\s+"verdict": [^,]+,\s+"run": \{"version": "[^"]+", "run_id": '


class UnreadableReport(InputError):
    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause  # a clause, without the file's path


def conform(name: str, *parts: pl.DataFrame | list[dict[str, Any]]) -> pl.DataFrame:
    """Frames or lists of records as one table with the stored columns. Absent and non-finite values become null."""
    schema = TABLES[name]
    frames = [pl.DataFrame(part, schema=schema) if isinstance(part, list) else part for part in parts]
    typed = [
        frame.with_columns(pl.lit(None).alias(column) for column in schema if column not in frame.columns).select(
            pl.col(column).cast(dtype) for column, dtype in schema.items()
        )
        for frame in frames
        if frame.height
    ]
    numbers = pl.col(pl.Float64)
    return pl.concat([pl.DataFrame(schema=schema), *typed]).with_columns(pl.when(numbers.is_finite()).then(numbers))


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """`results.metrics`, `results.gates` and the other names in `TABLES` are Polars frames."""

    run: RunFacts
    tables: Mapping[str, pl.DataFrame]

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in TABLES:
            raise AttributeError(name)
        return self.tables[name] if name in self.tables else conform(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *TABLES]

    @property
    def verdict(self) -> Literal["pass", "fail"] | None:
        return verdict_of(self.gates)

    def adding(self, **parts: pl.DataFrame | list[dict[str, Any]]) -> "Results":
        """With more rows in the named tables."""
        grown = {name: conform(name, getattr(self, name), part) for name, part in parts.items()}
        return Results(self.run, {**self.tables, **grown})

    def in_dataset_order(self) -> "Results":
        order = pl.col("dataset").cast(pl.Enum([dataset.name for dataset in self.run.datasets]))
        return Results(self.run, {name: table.sort(order, maintain_order=True) for name, table in self.tables.items()})

    def to_json(self) -> str:
        """Strict JSON with one record on each line."""
        head = {"format_version": FORMAT_VERSION, "verdict": self.verdict, "run": self.run.model_dump(mode="json")}
        fields = [f'"{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in head.items()]
        fields += [f'"{name}": [\n{_json_records(getattr(self, name))}\n]' for name in TABLES]
        return "{\n" + ",\n".join(fields) + "\n}\n"

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a report.json, or the one in a folder."""
        file = Path(path) / "report.json" if os.path.isdir(path) else Path(path)
        try:
            saved = json.loads(file.read_bytes())
            if not isinstance(saved, dict) or type(saved["format_version"]) is not int:
                raise ValueError("it has no format version")
            if saved["format_version"] > FORMAT_VERSION:
                raise UnreadableReport(
                    f"{file} has format version {saved['format_version']}, and this evalreport reads up to version "
                    f"{FORMAT_VERSION}. Upgrade evalreport to open it.",
                    "it is from a newer evalreport",
                )
            run = RunFacts.model_validate(saved["run"])
            # A table that was added after the report was written is empty.
            tables = {name: _from_records(name, saved.get(name, [])) for name in TABLES}
            cause = find_fault(run, tables, saved["verdict"])
        except OSError as error:
            message = f"Cannot read {file}: {error.strerror}. Give the path of a report.json."
            raise UnreadableReport(message, str(error.strerror)) from None
        except KeyError as error:
            cause = f"it lacks {error}"
        except ValidationError as error:
            cause = first_complaint(error, "run")
        except (ValueError, RecursionError) as error:
            cause = str(error)
        if cause:
            message = f"{file} is not a whole report.json ({cause}). Restore it, or run the evaluation again."
            raise UnreadableReport(message, cause)
        return cls(run, tables)


def saved_facts(path: Path) -> RunFacts | None:
    """Of the run in a report.json, even one whose tables are damaged; None for any other file."""
    try:
        with path.open("rb") as file:
            # The facts are on the fourth line, which spares parsing a long history whole.
            head = b"".join(file.readline() for _ in range(4))
            text = head.rstrip().removesuffix(b",") + b"}" if b'\n"run": {"' in head else head + file.read()
        saved = json.loads(text)
        return RunFacts.model_validate(saved["run"]) if "format_version" in saved and "verdict" in saved else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def is_report(path: Path) -> bool:
    """Whether evalreport wrote it, even if it was since cut short, or laid out anew as by jq."""
    with path.open("rb") as file:
        return bool(re.match(_OPENING, file.read(1000))) or saved_facts(path) is not None


def _json_records(table: pl.DataFrame) -> str:
    if table.is_empty():
        return ""
    if "segment" not in table.columns:
        line = pl.struct(pl.all()).struct.json_encode()
    else:
        # The segment is JSON already, so it is spliced in and not quoted again.
        split = table.columns.index("segment")
        before = pl.struct(table.columns[:split]).struct.json_encode().str.strip_suffix("}")
        after = pl.struct(table.columns[split + 1 :]).struct.json_encode().str.strip_prefix("{")
        line = pl.concat_str(before, pl.lit(',"segment":'), "segment", pl.lit(","), after)
    return str(table.select(line.str.join(",\n")).item())


def _from_records(name: str, records: list[dict[str, Any]]) -> pl.DataFrame:
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{name} is not a list of records")
    if "segment" in TABLES[name]:
        if not all(isinstance(record.get("segment"), dict) for record in records):
            raise ValueError(f"a record of {name} lacks 'segment'")
        records = [record | {"segment": segment_key(record["segment"])} for record in records]
    try:
        return conform(name, records)
    except (TypeError, OverflowError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise ValueError(f"{name} holds a value of the wrong type") from None
