"""Saved runs over time: one folder for each run id, holding its report.json."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

from evalreport import files
from evalreport.errors import InputError, Notice, did_you_mean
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
class _Entry:
    path: Path
    head: Head | None  # None if even that is damaged

    @property
    def name(self) -> str:
        return self.path.parent.name

    def holds(self, run_id: str) -> bool:
        return self.name == entry_name(run_id) or (self.head is not None and self.head.run.run_id == run_id)


@dataclass(frozen=True, eq=False)
class _Saved:
    entry: _Entry
    run: RunFacts
    failed: bool


def _is_before(run: RunFacts, stamp: Stamp) -> bool:
    if stamp.as_of is None and stamp.first_time is None:
        return True  # even where another machine's clock is ahead
    is_an_earlier_attempt = stamp.as_of is not None and run.as_of == stamp.as_of
    return run.place <= stamp.place and not is_an_earlier_attempt


def _may_be_before(run: RunFacts, stamp: Stamp) -> bool:
    """It ran earlier, on the same date's data or on data of no stated date."""
    return stamp.as_of is not None and run.as_of in (None, stamp.as_of) and run.place.time <= stamp.place.time


def _without_first_attempts(newest_first: Sequence[_Saved]) -> list[_Saved]:
    """A date that is run again under another id takes the first attempt's place, unless only that one passed."""
    kept, run_again, passed = [], set[date](), set[date]()
    for one in newest_first:
        day = one.run.as_of
        if day is None or day not in (run_again if one.failed else passed):
            kept.append(one)
        if day:
            run_again.add(day)
            passed.update([] if one.failed else [day])
    return kept


@dataclass(frozen=True)
class History:
    """The folder as one run sees it. Opening it reads only the first lines of each entry."""

    folder: Path
    stamp: Stamp  # of that run
    entries: Sequence[_Entry]

    @classmethod
    def open(cls, folder: Path, stamp: Stamp) -> Self:
        entries = [_Entry(path, saved_head(path)) for path in _entries(folder)]
        return cls(folder, _in_its_place(folder, stamp), entries)

    def reference(self, run_id: str) -> Results:
        """Whole, whatever its verdict and its place."""
        entry = next((entry for entry in self.entries if entry.holds(run_id)), None)
        if entry is None:
            saved = [head.run for entry in self.entries if (head := entry.head)]
            ids = [run.run_id for run in sorted(saved, key=lambda run: run.place)]
            raise InputError(
                f"reference.run: the history in {self.folder} has no run '{run_id}'.{did_you_mean(run_id, ids)} "
                f"{_listing(ids)} To save the reference, run its data with --run-id {run_id}."
            )
        try:
            return Results.load(entry.path)
        except UnreadableReport as error:
            raise InputError(
                f"reference.run: the history entry '{entry.name}' cannot be read ({error.cause}). Restore it, or run "
                f"its data again with --run-id {run_id}."
            ) from None

    @cached_property
    def _earlier(self) -> list[_Entry]:
        """Newest first, after the damaged ones, which may be newer."""
        others = [entry for entry in self.entries if not entry.holds(self.stamp.run_id)]
        saved = [_Saved(entry, *entry.head) for entry in others if entry.head]
        saved.sort(key=lambda one: one.run.place, reverse=True)
        before = _without_first_attempts([one for one in saved if _is_before(one.run, self.stamp)])
        if all(one.failed for one in before):  # no date may leave a run with nothing to be checked against
            before = [one for one in saved if one in before or _may_be_before(one.run, self.stamp)]
        return [entry for entry in others if not entry.head] + [one.entry for one in before]

    @property
    def last_task(self) -> Task | None:
        return next((entry.head.run.task for entry in self._earlier if entry.head), None)

    def previous(self, metrics: Collection[str]) -> Results | None:
        """The latest run with labels that passed, which is the one that `previous` gates go by; else the latest."""
        heads = [(entry, entry.head) for entry in self._earlier if entry.head]
        for entry, head in sorted(heads, key=lambda pair: pair[1].failed):
            if all(dataset.rows for dataset in head.run.datasets):
                with suppress(UnreadableReport):  # `read` reports it
                    return load_metrics(entry.path, metrics)
        return None

    def read(self, metrics: Collection[str]) -> tuple[EarlierRuns, list[Notice]]:
        """Those of a trend, and further back the latest that passed if none of them did."""
        earlier, notices = EarlierRuns(), []
        for entry in self._earlier:
            if len(earlier.runs) >= MOST_RUNS and earlier.passed:
                break
            if len(earlier.runs) >= MOST_RUNS and entry.head and entry.head.failed:
                continue
            try:
                earlier.runs.append(load_metrics(entry.path, metrics))
            except UnreadableReport as error:
                earlier.damaged.append(entry.name)
                message = f"The history entry '{entry.name}' cannot be read ({error.cause}), and was skipped."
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
