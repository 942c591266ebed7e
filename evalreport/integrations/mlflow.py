"""Logs a report's metrics, parameters and files to MLflow."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evalreport.errors import EvalReportError, missing_extra, scrub
from evalreport.render.exports import safe_names, scalar_key, scalars
from evalreport.report import Report

__all__ = ["log_report"]

_FORBIDDEN = r"[^A-Za-z0-9_\- ]"  # also / and ., which MLflow would read as a path
_BATCH = 900
_PARAMETERS = ("label", "weight", "baseline", "goal", "threshold", "tune_on", "costs", "confidence_level", "min_rows")
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the address that it prints includes the password
    # MLflow's own retries wait for minutes on a server that is down.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


def require() -> None:
    if find_spec("mlflow") is None:
        raise missing_extra("Logging to MLflow", "mlflow")


@contextmanager
def _environment_defaults() -> Iterator[None]:
    added = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


def log_report(
    report: Report,
    files: Iterable[Path] | None = None,
    *,
    experiment: str | None = None,
    tracking_uri: str | None = None,
) -> str:
    """Log to the active run, else to the one in MLFLOW_RUN_ID, else to a new one in `experiment`. Returns its id.

    `files` are the paths that `Report.write` returned. Without them, the HTML and JSON are made for the purpose.
    """
    require()
    with _environment_defaults(), TemporaryDirectory() as scratch:
        import mlflow

        paths = report.write(scratch, ["html"]) if files is None else list(files)
        try:
            client, active = mlflow.MlflowClient(tracking_uri), mlflow.active_run()
            joined = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID")
            run_id: str = joined or _new_run(client, experiment, report.run.run_id)
            _log(client, run_id, report, paths)
            if not joined:
                client.set_terminated(run_id)
        except Exception as error:  # each kind of store raises its own
            raise EvalReportError(f"Could not log to MLflow: {scrub(str(error))}.") from None
    return run_id


def _new_run(client: Any, experiment: str | None, name: str) -> str:
    experiment = experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or "evalreport"
    found = client.get_experiment_by_name(experiment)
    return str(
        client.create_run(
            found.experiment_id if found else client.create_experiment(experiment), run_name=name
        ).info.run_id
    )


def _log(client: Any, run_id: str, report: Report, paths: list[Path]) -> None:
    from mlflow.entities import Metric, Param, RunTag

    datasets = safe_names((dataset.name for dataset in report.run.datasets), _FORBIDDEN)
    models = safe_names((model.name for model in report.run.task.models), _FORBIDDEN)
    now = int(time.time() * 1000)
    metrics = [
        Metric(f"{datasets[scalar.dataset]}/{models[scalar.model]}/{scalar_key(scalar)}{suffix}", value, now, 0)
        for scalar in scalars(report)
        for suffix, value in (("", scalar.value), ("_low", scalar.low), ("_high", scalar.high))
        if value is not None
    ]
    for start in range(0, len(metrics), _BATCH):
        client.log_batch(run_id, metrics=metrics[start : start + _BATCH])
    advice = report.recommendation(report.run.primary_dataset)
    settings = {f"evalreport.{key}": report.run.config[key] for key in _PARAMETERS} | {
        "evalreport.task": report.run.task.kind
    }
    tags = {
        "verdict": report.verdict,
        "run_id": report.run.run_id,
        "metric": advice.metric,
        "best_model": advice.best_model,
        "headline": advice.headline,
        "action": advice.action,
        "action_model": advice.action_model or "",  # or that of an earlier report in the same run would stand
        "action_sentence": advice.action_sentence,
    }
    logged = client.get_run(run_id).data.params  # a parameter cannot be changed, and a run may get two reports
    client.log_batch(
        run_id,
        params=[
            Param(key, value if isinstance(value, str) else json.dumps(value))
            for key, value in settings.items()
            if value is not None and key not in logged
        ],
        tags=[RunTag(f"evalreport.{key}", value) for key, value in tags.items() if value is not None],
    )
    for path in paths:
        client.log_artifact(run_id, str(path), "evalreport")
