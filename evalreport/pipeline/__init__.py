"""From a config to a report: read, compute, judge."""

import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import polars as pl

from evalreport import data, history, judge, progress
from evalreport.compute.executors import open_mapper
from evalreport.config import Config
from evalreport.errors import InputError
from evalreport.pipeline.arguments import checked_arguments
from evalreport.pipeline.measuring import Measuring, as_warnings
from evalreport.pipeline.past import Past
from evalreport.predictions import Dataset, Task
from evalreport.render.assets import collect_assets
from evalreport.report import Report
from evalreport.results import TABLES, DatasetFacts, Results, RunFacts
from evalreport.results.facts import Stamp
from evalreport.results.mistakes import no_rows, stacked_mistakes
from evalreport.scratch import scratch_folder
from evalreport.version import __version__


def evaluate(
    config: str | os.PathLike[str] | Mapping[str, Any], datasets: Any = None, *, run_id: str | None = None
) -> Report:
    """Evaluate the predictions that a config names.

    `config` is a path or a dict. `datasets` is a Polars, pandas or Arrow frame, or a mapping of names to frames. They
    replace or add to the config's own. Nothing is written, except that a config with `history` gets this run saved
    there under `run_id`. Raises `InputError` when the config or the data must be fixed.
    """
    loaded, frames = checked_arguments(config, datasets, run_id)
    with_mistakes = "mistakes" in loaded.output.formats
    report = compute_report(loaded, frames, run_id, with_mistakes)
    remember(report, loaded)
    return report if with_mistakes else replace(report, _mistakes=partial(_mistakes_later, loaded, frames, report))


def _mistakes_later(config: Config, frames: Mapping[str, Any], report: Report) -> pl.DataFrame:
    """By evaluating once more, so that a run whose mistakes nobody asks for pays nothing for them."""
    again = compute_report(config, frames, report.run.run_id, with_mistakes=True)
    if again.run.datasets != report.run.datasets or not again.thresholds.equals(report.thresholds):
        raise InputError("The data has changed since it was evaluated. Evaluate it again to list its mistakes.")
    return again.mistakes()


def remember(report: Report, config: Config) -> None:
    if config.history:
        with config.scrubbing_errors():
            history.save(report, config.folder(config.history))


def compute_report(config: Config, frames: Mapping[str, Any], run_id: str | None, with_mistakes: bool) -> Report:
    with config.scrubbing_errors():
        past = Past.open(config, _stamp(config, run_id))
        measuring = _measure(config, frames, past, with_mistakes)
        earlier, notices = past.earlier_runs(measuring.advice)
    notices += past.notices(measuring.results.run)
    results = measuring.results.in_dataset_order().adding(warnings=as_warnings(notices, config))
    results = judge.conclude(results, measuring.advice, config, earlier, measuring.bases)
    mistakes = _mistakes(config, measuring.mistakes).clone if with_mistakes else no_rows
    return Report(results.run, {name: getattr(results, name) for name in TABLES}, mistakes)


def _mistakes(config: Config, by_dataset: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    mistakes = stacked_mistakes([by_dataset[name] for name in config.datasets if name in by_dataset])
    return mistakes.with_columns(pl.col("source").replace({own: config.scrub(own) for own in set(mistakes["source"])}))


def _stamp(config: Config, run_id: str | None) -> Stamp:
    now = datetime.now(UTC)
    run_id = run_id or f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
    return Stamp(run_id, now.isoformat(timespec="microseconds"), config.as_of)


def _measure(config: Config, frames: Mapping[str, Any], past: Past, traced: bool) -> Measuring:
    assets = collect_assets(config)
    with open_mapper(config.compute) as mapper, scratch_folder() as scratch:
        progress.step("Reading predictions")
        task, datasets = data.load_datasets(config, frames, mapper, scratch, past.precedent, traced)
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
