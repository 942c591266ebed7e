"""Saved runs over time: one folder for each run id, holding its report.json."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from evalreport import files
from evalreport.errors import InputError, Notice
from evalreport.history.order import runs_before
from evalreport.predictions import Task
from evalreport.results import EarlierRuns, Results
from evalreport.results.earlier import MOST_RUNS
from evalreport.results.facts import RunFacts, Stamp
from evalreport.results.store import Head, UnreadableReport, is_report, load_metrics, saved_facts, saved_head


def entry_name(run_id: str) -> str:
    """Safe as a folder name, and different for different ids even where names ignore case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", run_id):
        return run_id
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', run_id)[:60]}~{hashlib.sha256(run_id.encode()).hexdigest()[:12]}"


def save(results: Results, folder: Path) -> None:
    entry = folder / entry_name(results.run.run_id)
    with files.locked(entry):
        files.replace_files(entry, {"report.json": results.json_pieces()})


def _entries(folder: Path) -> Iterator[Path]:
    """Not by a glob, which would pass over an entry that this account may not open."""
    for entry in sorted(folder.iterdir()) if folder.is_dir() else []:
        try:
            (entry / "report.json").stat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            pass
        yield entry / "report.json"


@dataclass(frozen=True)
class History:
    """The folder as one run sees it. Opening it reads only the first lines of each entry."""

    folder: Path
    stamp: Stamp  # of that run
    heads: Mapping[Path, Head | None]  # of every entry; None if even that much is damaged

    @classmethod
    def open(cls, folder: Path, stamp: Stamp) -> Self:
        return cls(folder, _in_its_place(folder, stamp), {path: saved_head(path) for path in _entries(folder)})

    def _holds(self, path: Path, run_id: str) -> bool:
        head = self.heads[path]
        return path.parent.name == entry_name(run_id) or (head is not None and head.run.run_id == run_id)

    def reference(self, run_id: str) -> Results:
        """Whole, whatever its verdict and its place."""
        path = next((path for path in self.heads if self._holds(path, run_id)), None)
        if path is None:
            saved = sorted(filter(None, self.heads.values()), key=lambda head: head.run.place)
            raise InputError(
                f"reference.run: the history in {self.folder} has no run '{run_id}'. "
                f"{_listing([head.run.run_id for head in saved])} Name a saved run, or save this one by running its "
                f"data with --run-id {run_id}."
            )
        try:
            return Results.load(path)
        except UnreadableReport as error:
            raise InputError(
                f"reference.run: the history entry '{path.parent.name}' cannot be read ({error.cause}). Restore it, or "
                f"run its data again with --run-id {run_id}."
            ) from None

    @cached_property
    def _others(self) -> dict[Path, Head | None]:
        return {path: head for path, head in self.heads.items() if not self._holds(path, self.stamp.run_id)}

    @cached_property
    def _before(self) -> list[Head]:
        """Newest first."""
        return runs_before(self.stamp, list(filter(None, self._others.values())))

    @property
    def replaced(self) -> RunFacts | None:
        """The run that this one's id is saved for now."""
        return next((head.run for path, head in self.heads.items() if head and path not in self._others), None)

    @property
    def last_task(self) -> Task | None:
        return self._before[0].run.task if self._before else None

    def previous(self, metrics: Collection[str]) -> Results | None:
        """The latest run with labels that passed, which is the one that `previous` gates go by; else the latest."""
        for head in sorted(self._before, key=lambda head: head.failed):
            if all(dataset.rows for dataset in head.run.datasets):
                with suppress(UnreadableReport):  # `read` reports it
                    return load_metrics(head.path, metrics)
        return None

    def read(self, metrics: Collection[str]) -> tuple[EarlierRuns, list[Notice]]:
        """Those of a trend, and further back the latest that passed if none of them did."""
        earlier, notices = EarlierRuns(), []
        unplaced = [path for path, head in self._others.items() if head is None]  # any of them may be the newest
        failed = {head.path for head in self._before if head.failed}
        for path in [*unplaced, *(head.path for head in self._before)]:
            if len(earlier.runs) >= MOST_RUNS and earlier.passed:
                break
            if len(earlier.runs) >= MOST_RUNS and path in failed:
                continue
            try:
                earlier.runs.append(load_metrics(path, metrics))
            except UnreadableReport as error:
                earlier.damaged.append(path.parent.name)
                message = f"The history entry '{path.parent.name}' cannot be read ({error.cause}), and was skipped."
                notices.append(Notice("history_entry_skipped", message))
        return earlier, notices


def _listing(ids: Sequence[str]) -> str:
    if not ids:
        return "It holds no runs."
    shown = ids if len(ids) <= 30 else [*ids[:10], f"{len(ids) - 29:,} more", *ids[-19:]]
    return f"It holds: {', '.join(shown)}."


def _in_its_place(folder: Path, stamp: Stamp) -> Stamp:
    """An id that is run again keeps the place of its first run, unless it is given another date."""
    path = folder / entry_name(stamp.run_id) / "report.json"
    if saved := saved_facts(path):
        return replace(stamp, first_time=saved.place.time, as_of=stamp.as_of or saved.as_of)
    # A damaged entry is restored by running it again. Its lock shows that a run saved there before.
    if path.is_file() and path.stat().st_size and not is_report(path) and not path.with_name(files.LOCK).exists():
        raise InputError(
            f"{path} was not written by evalreport, so it is not replaced. Move it, or choose another run id."
        )
    return stamp
