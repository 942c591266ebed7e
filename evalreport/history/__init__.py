"""Saved runs over time: one folder for each run id, holding its report.json."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from evalreport.errors import InputError, Notice
from evalreport.history.order import runs_before
from evalreport.predictions import Task
from evalreport.results import EarlierRuns, Results
from evalreport.results.earlier import MOST_RUNS
from evalreport.results.facts import RunFacts, Stamp
from evalreport.results.store import Head, UnreadableReport, is_report, load_metrics, saved_head
from evalreport.storage import Location
from evalreport.storage.files import LOCK


def entry_name(run_id: str) -> str:
    """Safe as a folder name, and different for different ids even where names ignore case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", run_id):
        return run_id
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', run_id)[:60]}~{hashlib.sha256(run_id.encode()).hexdigest()[:12]}"


def entry_file(folder: Location, run_id: str) -> Location:
    return folder / entry_name(run_id) / "report.json"


def save(results: Results, folder: Location) -> None:
    """An entry is one file, and there is no index, so runs that save at once cannot damage each other's."""
    file = entry_file(folder, results.run.run_id)
    with file.parent.writing({file.name: results.json_pieces()}) as commit:
        commit(())


@dataclass(frozen=True)
class History:
    """The folder as one run sees it. Opening it reads only the first lines of each entry."""

    folder: Location
    stamp: Stamp  # of that run
    heads: Mapping[Location, Head | None]  # of every entry; None if even that much is damaged

    @classmethod
    def open(cls, folder: Location, stamp: Stamp) -> Self:
        entries = folder.in_subfolders("report.json")
        heads = dict(zip(entries, folder.store.read_each(saved_head, entries), strict=True))
        return cls(folder, _in_its_place(stamp, entry_file(folder, stamp.run_id), heads), heads)

    def _holds(self, file: Location, run_id: str) -> bool:
        head = self.heads[file]
        return file.parent.name == entry_name(run_id) or (head is not None and head.run.run_id == run_id)

    def reference(self, run_id: str) -> Results:
        """Whole, whatever its verdict and its place."""
        file = next((file for file in self.heads if self._holds(file, run_id)), None)
        if file is None:
            saved = sorted(filter(None, self.heads.values()), key=lambda head: head.run.place)
            raise InputError(
                f"reference.run: the history in {self.folder} has no run '{run_id}'. "
                f"{_listing([head.run.run_id for head in saved])} Name a saved run, or save this one by running its "
                f"data with --run-id {run_id}."
            )
        try:
            return Results.read(file)
        except UnreadableReport as error:
            raise InputError(
                f"reference.run: the history entry '{file.parent.name}' cannot be read ({error.cause}). Restore it, or "
                f"run its data again with --run-id {run_id}."
            ) from None

    @cached_property
    def _others(self) -> dict[Location, Head | None]:
        return {file: head for file, head in self.heads.items() if not self._holds(file, self.stamp.run_id)}

    @cached_property
    def _before(self) -> list[Head]:
        """Newest first."""
        return runs_before(self.stamp, list(filter(None, self._others.values())))

    @property
    def replaced(self) -> RunFacts | None:
        """The run that this one's id is saved for now."""
        return next((head.run for file, head in self.heads.items() if head and file not in self._others), None)

    @property
    def last_task(self) -> Task | None:
        return self._before[0].run.task if self._before else None

    def previous(self, metrics: Collection[str]) -> Results | None:
        """The latest run with labels that passed, which is the one that `previous` gates go by; else the latest."""
        for head in sorted(self._before, key=lambda head: head.failed):
            if all(dataset.rows for dataset in head.run.datasets):
                with suppress(UnreadableReport):  # `read` reports it
                    return load_metrics(head.file, metrics)
        return None

    def read(self, metrics: Collection[str]) -> tuple[EarlierRuns, list[Notice]]:
        """Those of a trend, and further back the latest that passed if none of them did."""
        earlier, notices = EarlierRuns(), []
        unplaced = [file for file, head in self._others.items() if head is None]  # any of them may be the newest
        failed = {head.file for head in self._before if head.failed}
        files = [*unplaced, *(head.file for head in self._before)]
        load = partial(_run_or_cause, metrics=metrics)
        newest = dict(zip(files, self.folder.store.read_each(load, files[:MOST_RUNS]), strict=False))
        for file in files:
            if len(earlier.runs) >= MOST_RUNS and earlier.passed:
                break
            if len(earlier.runs) >= MOST_RUNS and file in failed:
                continue
            found = newest[file] if file in newest else load(file)
            if isinstance(found, Results):
                earlier.runs.append(found)
            else:
                earlier.damaged.append(file.parent.name)
                message = f"The history entry '{file.parent.name}' cannot be read ({found}), and was skipped."
                notices.append(Notice("history_entry_skipped", message))
        return earlier, notices


def _run_or_cause(file: Location, metrics: Collection[str]) -> Results | str:
    try:
        return load_metrics(file, metrics)
    except UnreadableReport as error:
        return error.cause


def _listing(ids: Sequence[str]) -> str:
    if not ids:
        return "It holds no runs."
    shown = ids if len(ids) <= 30 else [*ids[:10], f"{len(ids) - 29:,} more", *ids[-19:]]
    return f"It holds: {', '.join(shown)}."


def _in_its_place(stamp: Stamp, file: Location, heads: Mapping[Location, Head | None]) -> Stamp:
    """An id that is run again keeps the place of its first run, unless it is given another date."""
    if saved := heads.get(file):
        return replace(stamp, first_time=saved.run.place.time, as_of=stamp.as_of or saved.run.as_of)
    # A damaged entry is restored by running it again. Its lock shows that a run saved there before.
    if file in heads and file.size() and not is_report(file) and (file.parent / LOCK).size() is None:
        raise InputError(
            f"{file} was not written by evalreport, so it is not replaced. Move it, or choose another run id."
        )
    return stamp
