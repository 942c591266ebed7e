"""Saved runs over time: one folder for each run id, holding its report.json."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evalreport import files
from evalreport.errors import InputError, Notice
from evalreport.results import Results, RunFacts
from evalreport.results.reading import Measure, Reading, Record
from evalreport.wording import WHOLE_DATASET, listed

MOST_RUNS = 60  # in a trend
_MEANING = {
    "label": "the label column",
    "weight": "the weight column",
    "beta": "beta",
    "costs": "the costs",
    "top_k": "top_k",
}


@dataclass
class History:
    runs: list[Results] = field(default_factory=list)  # newest first, with whole-dataset metrics only
    last_good: Results | None = None  # the newest that did not fail, whole
    notices: list[Notice] = field(default_factory=list)


def entry_name(run_id: str) -> str:
    """Safe as a folder name, and different for different ids even where names ignore case."""
    if re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,99}", run_id):
        return run_id
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', run_id)[:60]}~{hashlib.sha256(run_id.encode()).hexdigest()[:12]}"


def save(results: Results, folder: Path) -> None:
    entry = folder / entry_name(results.run.run_id)
    with files.locked(entry):
        files.replace_files(entry, {"report.json": results.to_json().encode()})


def _time_of(path: Path) -> str:
    """From the file's first lines, so that a long history is not parsed whole to be sorted."""
    try:
        with path.open(encoding="utf-8") as file:
            head = "".join(file.readline() for _ in range(4)).rstrip().removesuffix(",")
        return str(json.loads(head + "}")["run"]["time"])
    except (OSError, ValueError, KeyError, TypeError):
        return "~"  # sorts as newest, so it is opened and either read or reported


def read(folder: Path, run_id: str) -> History:
    history = History()
    paths = [path for path in sorted(folder.glob("*/report.json")) if path.parent.name != entry_name(run_id)]
    for path in sorted(paths, key=_time_of, reverse=True):
        if len(history.runs) >= MOST_RUNS and history.last_good:
            break
        try:
            saved = Results.load(path)
        except InputError:
            message = f"The history entry '{path.parent.name}' is damaged or from a newer evalreport, and was skipped."
            history.notices.append(Notice("history_entry_skipped", message))
            continue
        if saved.verdict != "fail" and (history.last_good is None or saved.run.time > history.last_good.run.time):
            history.last_good = saved
        history.runs.append(
            Results(saved.run, {"metrics": saved.metrics.filter(segment=WHOLE_DATASET), "gates": saved.gates})
        )
    history.runs = sorted(history.runs, key=lambda run: run.run.time, reverse=True)[:MOST_RUNS]
    return history


def difference(then: RunFacts, now: RunFacts, metrics: list[str]) -> str | None:
    """Why the two runs' values of these metrics cannot be compared."""
    owned = {"beta": "f_beta", "costs": "cost", "top_k": "top_k_accuracy"}
    changed = [
        words
        for key, words in _MEANING.items()
        if then.config.get(key) != now.config.get(key) and (key not in owned or owned[key] in metrics)
    ]
    if then.task.kind != now.task.kind:
        changed.append("the kind of task")
    elif now.task.kind == "binary" and then.task.classes[1].casefold() != now.task.classes[1].casefold():
        changed.append("the positive class")
    return f"{listed(changed)} changed" if changed else None


def trends(history: History, current: Results) -> Iterator[Record]:
    if not history.runs:
        return
    for advice in current.recommendations.to_dicts():
        measure, now = Measure(advice["metric"], advice["average"]), Reading(current, advice["dataset"])
        for saved in [*reversed(history.runs), current]:
            note, then = difference(saved.run, current.run, [measure.name]), Reading(saved, advice["dataset"])
            if not note and now.task.kind != "binary" and set(then.task.classes) != set(now.task.classes):
                note = "the classes changed"
            for model in now.models:
                if (record := then.overall(model, measure))["value"] is not None:
                    run = {"run_id": saved.run.run_id, "time": saved.run.time, "verdict": saved.verdict}
                    yield record | run | {"comparable": note is None, "note": note}
