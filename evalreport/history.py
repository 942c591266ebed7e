"""Saved runs over time: one folder for each run id, holding its report.json."""

import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from evalreport import files
from evalreport.errors import InputError, Notice
from evalreport.results import EarlierRuns, Results, RunFacts
from evalreport.results.comparability import counterpart, difference
from evalreport.results.reading import Reading
from evalreport.results.rows import RecommendationRow, TrendRow
from evalreport.results.store import UnreadableReport, is_report, saved_facts
from evalreport.wording import WHOLE_DATASET

MOST_RUNS = 60  # in a trend


def entry_name(run_id: str) -> str:
    """Safe as a folder name, and different for different ids even where names ignore case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", run_id):
        return run_id
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', run_id)[:60]}~{hashlib.sha256(run_id.encode()).hexdigest()[:12]}"


def save(results: Results, folder: Path) -> None:
    entry = folder / entry_name(results.run.run_id)
    with files.locked(entry):
        files.replace_files(entry, {"report.json": results.json_pieces()})


def take_place(folder: Path, run: RunFacts) -> RunFacts:
    """An id that is run again keeps the place of its first run."""
    path = folder / entry_name(run.run_id) / "report.json"
    if saved := saved_facts(path):
        return run.model_copy(update={"first_time": saved.place})
    # A damaged entry is restored by running it again. Its lock shows that a run saved there before.
    if path.is_file() and path.stat().st_size and not is_report(path) and not path.with_name(files.LOCK).exists():
        raise InputError(
            f"{path} was not written by evalreport, so it is not replaced. Move it, or choose another run id."
        )
    return run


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


def read(folder: Path, run: RunFacts, gated: Collection[str]) -> tuple[EarlierRuns, list[Notice]]:
    """The runs before this one's place. `gated` are the metrics that are needed in every group."""
    places = {}
    for path in _entries(folder):
        facts = saved_facts(path)
        if path.parent.name != entry_name(run.run_id) and not (facts and facts.run_id == run.run_id):
            places[path] = facts.place if facts else run.place  # a damaged entry may be the newest
    earlier, notices = EarlierRuns(), []
    for path in sorted(places, key=places.__getitem__, reverse=True):
        if run.first_time and places[path] > run.place:
            continue
        if len(earlier.runs) >= MOST_RUNS and earlier.passed:
            break
        try:
            earlier.runs.append(_trimmed(Results.load(path), gated))
        except UnreadableReport as error:
            earlier.damaged.append(path.parent.name)
            message = f"The history entry '{path.parent.name}' cannot be read ({error.cause}), and was skipped."
            notices.append(Notice("history_entry_skipped", message))
    return earlier, notices


def _trimmed(saved: Results, gated: Collection[str]) -> Results:
    needed = pl.col("segment") == WHOLE_DATASET
    if gated and saved.verdict != "fail":
        needed |= pl.col("metric").is_in([*gated, "prevalence"])  # which weighs the classes of an average
    return Results(saved.run, {"metrics": saved.metrics.filter(needed), "gates": saved.gates, "groups": saved.groups})


def trends(earlier: EarlierRuns, current: Results) -> Iterator[TrendRow]:
    if not earlier.runs:
        return
    for advice in RecommendationRow.from_frame(current.recommendations):
        now = Reading(current, advice.dataset)
        measure = now.scoped(advice.metric, advice.average)
        for saved in [*reversed(earlier.runs[:MOST_RUNS]), current]:
            then = Reading(saved, counterpart(now.dataset, saved.run, current.run))
            note = difference(saved.run, current.run, measure.name)
            if not note and now.task.kind != "binary" and set(then.task.classes) != set(now.task.classes):
                note = "the classes changed"
            for model in now.models:
                found = then.overall(model, measure)
                if found.value is not None:
                    yield TrendRow(
                        run_id=saved.run.run_id,
                        time=saved.run.place,
                        verdict=saved.verdict,
                        dataset=now.dataset,
                        model=model,
                        average=measure.average,
                        metric=measure.name,
                        value=found.value,
                        low=found.low,
                        high=found.high,
                        comparable=note is None,
                        note=note,
                    )
