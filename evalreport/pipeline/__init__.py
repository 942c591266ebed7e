"""From a config to a report: read, compute, judge."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from evalreport import data, history, judge, progress
from evalreport.compute.executors import open_mapper
from evalreport.config import Config, load_config
from evalreport.pipeline.measuring import Measuring, as_warnings
from evalreport.pipeline.past import Past
from evalreport.predictions import Dataset, Task
from evalreport.render.assets import collect_assets
from evalreport.report import Report
from evalreport.results import TABLES, DatasetFacts, Results, RunFacts
from evalreport.results.facts import Stamp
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
        past = Past.open(config, _stamp(config, run_id))
        measuring = _measure(config, frames, past)
        earlier, notices = past.earlier_runs(measuring.advice)
    notices += past.notices(measuring.results.run)
    results = measuring.results.in_dataset_order().adding(warnings=as_warnings(notices, config))
    results = judge.conclude(results, measuring.advice, config, earlier, measuring.bases)
    return Report(results.run, {name: getattr(results, name) for name in TABLES})


def _stamp(config: Config, run_id: str | None) -> Stamp:
    now = datetime.now(UTC)
    run_id = run_id or f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    return Stamp(run_id, now.isoformat(timespec="microseconds"), config.as_of)


def _measure(config: Config, frames: Mapping[str, Any], past: Past) -> Measuring:
    assets = collect_assets(config)
    with open_mapper(config.compute) as mapper, scratch_folder() as scratch:
        progress.step("Reading predictions")
        task, datasets = data.load_datasets(config, frames, mapper, scratch, past.precedent)
        judge.check_feasible(config, task)
        measuring = Measuring(config, mapper, past, Results(_facts(config, task, datasets, past.stamp, assets), {}))
        measuring.measure(datasets)
    return measuring


def _facts(config: Config, task: Task, datasets: list[Dataset], stamp: Stamp, assets: dict[str, str]) -> RunFacts:
    return RunFacts(
        version=__version__,
        **asdict(stamp),
        title=config.mask(config.title),
        task=task,
        primary_dataset=config.primary,
        baseline=config.baseline,
        datasets=tuple(
            DatasetFacts(
                name=dataset.name,
                rows=dataset.rows,
                rows_dropped=dataset.rows_dropped,
                rows_pending=dataset.everyone.rows - dataset.rows,
                mode="streaming" if dataset.streaming else "exact",
                fingerprints=dataset.fingerprints,
            )
            for dataset in datasets
        ),
        config=config.resolved(),
        assets=assets,
    )
