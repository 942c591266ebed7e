"""A run's results, and their versioned JSON form."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import polars as pl
from pydantic import ValidationError

from evalreport.errors import InputError
from evalreport.results.excerpt import excerpt
from evalreport.results.facts import RunFacts
from evalreport.results.integrity import find_fault, first_complaint, verdict_of
from evalreport.results.json_tables import json_lines, read_table
from evalreport.results.rows import RecommendationRow, Verdict
from evalreport.results.tables import TABLES, Part, Tables, conform, stacked
from evalreport.storage import UNREADABLE, Location

FORMAT_VERSION = 1
HEAD_BYTES = 2**14  # enough for the facts of most runs
_OPENING = rb'\{\s+"format_version": \d+,\s+"verdict": [^,]+,\s+"run": \{"version": "[^"]+", "run_id": '


class UnreadableReport(InputError):
    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause  # a clause, without the file's path


@dataclass(frozen=True, eq=False, repr=False)
class Results(Tables):
    run: RunFacts
    tables: Mapping[str, pl.DataFrame]

    @property
    def verdict(self) -> Verdict | None:
        return verdict_of(self.gates)

    def recommendation(self, dataset: str) -> RecommendationRow:
        return next(row for row in RecommendationRow.from_frame(self.recommendations) if row.dataset == dataset)

    def adding(self, **parts: Part) -> "Results":
        """With more rows in the named tables."""
        grown = {name: stacked(name, [getattr(self, name), conform(name, part)]) for name, part in parts.items()}
        return Results(self.run, {**self.tables, **grown})

    def in_dataset_order(self) -> "Results":
        datasets = [dataset.name for dataset in self.run.datasets]
        return Results(self.run, {name: _in_order(name, table, datasets) for name, table in self.tables.items()})

    def to_json(self) -> str:
        """Strict JSON with one record on each line."""
        return "".join(self.json_pieces())

    def json_pieces(self) -> Iterator[str]:
        """The text of `to_json`, a slice of a table at a time."""
        head = {"format_version": FORMAT_VERSION, "verdict": self.verdict, "run": self.run.model_dump(mode="json")}
        fields = [f'"{key}": {json.dumps(value, ensure_ascii=False, allow_nan=False)}' for key, value in head.items()]
        yield "{\n" + ",\n".join(fields)
        for name in TABLES:
            yield f',\n"{name}": [\n'
            yield from json_lines(getattr(self, name))
            yield "\n]"
        yield "\n}\n"

    @classmethod
    def read(cls, file: Location) -> Self:
        return cls._read(file, json.loads)

    @classmethod
    def _read(cls, file: Location, parse: Callable[[bytes], Any]) -> Self:
        try:
            saved = parse(file.read())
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
            tables = {name: read_table(name, saved.pop(name, []), run.settings) for name in TABLES}
            cause = find_fault(run, tables, saved["verdict"])
        except UNREADABLE as error:
            cause = getattr(error, "strerror", None) or "No such object"
            raise UnreadableReport(f"Cannot read {file}: {cause}. Give the path of a report.json.", cause) from None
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


def report_file(given: Location) -> Location:
    """A report.json, or the one in a folder."""
    return given / "report.json" if given.is_folder() else given


def load_metrics(file: Location, metrics: Collection[str]) -> Results:
    """With the gates and groups, and little else. It is checked like a whole report."""
    # Prevalence weighs the classes of an average, and has a value whenever there are labels.
    return Results._read(file, partial(excerpt, metrics={*metrics, "prevalence"}))


class Head(NamedTuple):
    """What a report.json opens with."""

    file: Location
    run: RunFacts
    failed: bool


def saved_facts(file: Location) -> RunFacts | None:
    head = saved_head(file) if file.size() else None
    return head.run if head else None


def saved_head(file: Location) -> Head | None:
    """Of a report.json, even one whose tables are damaged; None for any other file."""
    try:
        # The facts are on the fourth line, which spares reading a long history whole.
        head = _first_lines(file, 4)
        saved = json.loads(head.rstrip().removesuffix(b",") + b"}" if b'\n"run": {"' in head else file.read())
        found = Head(file, RunFacts.model_validate(saved["run"]), saved["verdict"] == "fail")
        return found if "format_version" in saved else None
    except (*UNREADABLE, ValueError, KeyError, TypeError, RecursionError):
        return None


def _first_lines(file: Location, count: int) -> bytes:
    length = HEAD_BYTES
    while len(start := file.start(length)) == length and start.count(b"\n") < count:
        length *= 8
    return b"\n".join(start.split(b"\n", count)[:count])


def is_report(file: Location) -> bool:
    """Whether evalreport wrote it, even if it was since cut short, or laid out anew as by jq."""
    return bool(re.match(_OPENING, file.start(1000))) or saved_facts(file) is not None


def _in_order(name: str, table: pl.DataFrame, datasets: Sequence[str]) -> pl.DataFrame:
    """Rows of no dataset come first. Each stretch of one dataset's rows moves as a slice, so nothing is copied."""
    if table.is_empty() or (len(datasets) == 1 and not table["dataset"].has_nulls()):
        return table
    stretches: dict[str | None, list[pl.DataFrame]] = {dataset: [] for dataset in (None, *datasets)}
    start = 0
    for length, dataset in table["dataset"].rle().struct.unnest().iter_rows():
        stretches[dataset].append(table.slice(start, length))
        start += length
    return stacked(name, [stretch for own in stretches.values() for stretch in own])
