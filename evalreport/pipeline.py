"""From a config to a report: read, compute, judge."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from evalreport import data, history, judge, progress
from evalreport.compute.evaluate import evaluate_dataset
from evalreport.compute.executors import open_mapper
from evalreport.config import Config, load_config
from evalreport.errors import Notice
from evalreport.predictions import Dataset, Task
from evalreport.render.assets import collect_assets
from evalreport.report import Report
from evalreport.results import TABLES, DatasetFacts, EarlierRuns, Results, RunFacts
from evalreport.results.reading import Reading
from evalreport.results.rows import WarningRow
from evalreport.scratch import scratch_folder
from evalreport.version import __version__


def evaluate(
    config: str | os.PathLike[str] | Mapping[str, Any],
    datasets: Mapping[str, Any] | None = None,
    *,
    run_id: str | None = None,
) -> Report:
    """Evaluate the predictions that a config names.

    `config` is a path or a dict. `datasets` maps names to Polars, pandas or Arrow frames, which replace or add to the
    config's own. Nothing is written, except that a config with `history` gets this run saved there under `run_id`.
    Raises `InputError` when the config or the data must be fixed.
    """
    loaded = load_config(config, frames=list(datasets or {}))
    report = compute_report(loaded, datasets or {}, run_id)
    remember(report, loaded)
    return report


def remember(report: Report, config: Config) -> None:
    if config.history:
        with config.scrubbing_errors():
            history.save(report, config.locate(config.history))


def compute_report(config: Config, frames: Mapping[str, Any], run_id: str | None) -> Report:
    with config.scrubbing_errors():
        results, advice = _measure(config, frames, run_id)
        earlier = EarlierRuns()
        if config.history:
            folder = config.locate(config.history)
            run = history.take_place(folder, results.run)
            gated = {gate.metric for gate in config.gates if gate.no_worse_than == "previous"}
            earlier, notices = history.read(folder, run, gated)
            results = Results(run, results.tables).adding(warnings=_warnings(notices, config))
    results = judge.conclude(results, advice, config, earlier)
    results = results.adding(trends=list(history.trends(earlier, results)))
    return Report(results.run, {name: getattr(results, name) for name in TABLES})


def _warnings(notices: list[Notice], config: Config) -> list[WarningRow]:
    return [WarningRow.from_notice(replace(notice, message=config.scrub(notice.message))) for notice in notices]


def _measure(config: Config, frames: Mapping[str, Any], run_id: str | None) -> tuple[Results, dict[str, judge.Advice]]:
    assets = collect_assets(config)
    with open_mapper(config.compute) as mapper, scratch_folder() as scratch:
        progress.step("Reading predictions")
        task, datasets = data.load_datasets(config, frames, mapper, scratch)
        judge.check_feasible(config, task)
        results, advice, tuned = Results(_facts(config, task, datasets, run_id, assets), {}), {}, None
        datasets.sort(key=lambda dataset: dataset.name == config.tune_on)
        while datasets:  # each is let go once it is measured
            name, notices, check_unchanged = datasets[-1].name, datasets[-1].notices, datasets[-1].check_unchanged
            try:
                evaluation = evaluate_dataset(config, task, datasets.pop(), mapper, tuned)
                results = results.adding(**evaluation.tables)
                reading = Reading(results, name)
                of_measuring = judge.measuring_notices(
                    reading, evaluation.clipped_rows, evaluation.unseen_negatives, config
                )
                results = results.adding(warnings=_warnings([*notices, *of_measuring], config))
                advice[name] = judge.advise(results, name, config, evaluation.compare)
            finally:  # a change is also the true cause of any error that it led to
                check_unchanged()
            tuned = evaluation.choices if config.tune_on else None
            del evaluation
    return results.in_dataset_order(), advice


def _facts(config: Config, task: Task, datasets: list[Dataset], run_id: str | None, assets: dict[str, str]) -> RunFacts:
    now = datetime.now(UTC)
    return RunFacts(
        version=__version__,
        run_id=run_id or f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}",
        time=now.isoformat(timespec="microseconds"),
        title=config.mask(config.title),
        task=task,
        primary_dataset=config.primary,
        baseline=config.baseline,
        datasets=tuple(
            DatasetFacts(
                name=dataset.name,
                rows=dataset.rows,
                rows_dropped=dataset.rows_dropped,
                mode="streaming" if dataset.streaming else "exact",
                fingerprints=dataset.fingerprints,
            )
            for dataset in datasets
        ),
        config=config.resolved(),
        assets=assets,
    )
