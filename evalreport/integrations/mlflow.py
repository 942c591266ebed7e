"""Logs a report's metrics, parameters and files to MLflow."""

import json
import os
import posixpath
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evalreport.errors import EvalReportError, missing_extra, scrub
from evalreport.render.exports import safe_names, scalar_key, scalars
from evalreport.report import Report

__all__ = ["log_report"]

_FORBIDDEN = r"[^\w\- ]"  # also / and ., which MLflow would read as a path
_ARTIFACTS = "evalreport"
_BATCH = 900
_PARAMETERS = ("label", "weight", "baseline", "goal", "threshold", "tune_on", "costs", "confidence_level", "min_rows")
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # the address that it prints includes the password
    # MLflow's own settings wait for many minutes on a server that is down or hangs. These wait for about 40 s.
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "12",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}
# To end a run after a failure, which may have used up most of the minute.
_ONE_SHORT_TRY = _DEFAULTS | {"MLFLOW_HTTP_REQUEST_TIMEOUT": "5", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}


def require() -> None:
    if find_spec("mlflow") is None:
        raise missing_extra("Logging to MLflow", "mlflow")


@contextmanager
def _environment(defaults: Mapping[str, str]) -> Iterator[None]:
    """MLflow takes these settings from the environment alone. The host's own values win."""
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


def log_report(
    report: Report,
    files: Iterable[Path | str] | None = None,
    *,
    experiment: str | None = None,
    tracking_uri: str | None = None,
) -> str:
    """Log to the active run, else to the one in MLFLOW_RUN_ID, else to a new one in `experiment`. Returns its id.

    `files` are what `Report.write` returned. Without them, or when they are in an object store, the HTML and JSON are
    made for the purpose. `mistakes.csv` holds rows, and is never uploaded.
    """
    require()
    given = list(files or ())
    urls = [file for file in given if isinstance(file, str) and "://" in file]
    started = None
    with TemporaryDirectory() as scratch:
        paths = report.write(scratch, ["html"]) if files is None or urls else []
        paths += [Path(file) for file in given if file not in urls]
        try:
            with _environment(_DEFAULTS):
                import mlflow

                client, active = mlflow.MlflowClient(tracking_uri), mlflow.active_run()
                run_id: str = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID", "")
                if not run_id:
                    run = client.create_run(_experiment_id(client, experiment), run_name=report.run.run_id)
                    run_id = started = run.info.run_id
                _log_values(client, run_id, report, _folder_of(urls))
                _upload(client, run_id, map(Path, paths))
                if started:
                    client.set_terminated(started)
        except BaseException as error:  # each kind of store raises its own, and Ctrl-C must end the run too
            if started:
                with _environment(_ONE_SHORT_TRY), suppress(Exception):
                    client.set_terminated(started, "FAILED")
            if not isinstance(error, Exception):
                raise
            raise EvalReportError(f"Could not log to MLflow: {scrub(str(error)).rstrip('.')}.") from None
    return run_id


def _experiment_id(client: Any, name: str | None) -> str:
    """The named experiment, else the one that `mlflow.start_run` would use, else one called evalreport."""
    import mlflow

    # There is no public way to ask what `set_experiment` chose. It also sets MLFLOW_EXPERIMENT_ID, as a fallback.
    chosen = getattr(mlflow.tracking.fluent, "_active_experiment_id", None)
    if chosen and not name:
        # By name, because `client` may be of another store, where that id is another experiment's.
        name = mlflow.get_experiment(chosen).name
    name = name or os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if not name and (given := os.environ.get("MLFLOW_EXPERIMENT_ID")):
        return given
    name = name or "evalreport"
    found = client.get_experiment_by_name(name)
    return str(found.experiment_id if found else client.create_experiment(name))


def _folder_of(urls: list[str]) -> str | None:
    return min((posixpath.dirname(scrub(url)) for url in urls), key=len, default=None)


def _upload(client: Any, run_id: str, paths: Iterable[Path]) -> None:
    for path in paths:
        if path.match("charts/*.svg"):
            client.log_artifact(run_id, str(path), f"{_ARTIFACTS}/charts")
        elif path.name != "mistakes.csv":  # a tracking server has more readers than the data has
            client.log_artifact(run_id, str(path), _ARTIFACTS)


def _log_values(client: Any, run_id: str, report: Report, folder: str | None) -> None:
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
        "folder": folder,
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
