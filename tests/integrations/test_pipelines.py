"""MLflow, DVC and Airflow, each the real tool on SQLite and local folders."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import pytest

import evalreport
from tests.support import ROOT, binary, command, project, run, value

pytestmark = pytest.mark.extras


def recipe(language, containing):
    """From the docs, so that what they show is what is tested."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block


def tool(*arguments, folder, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        arguments, cwd=folder, env=os.environ | {"PATH": path} | environment, capture_output=True, text=True
    )


def test_mlflow_gets_metrics_parameters_and_files(tmp_path, monkeypatch):
    import mlflow

    from evalreport.integrations.mlflow import log_report

    monkeypatch.chdir(tmp_path)
    store, models = f"sqlite:///{tmp_path}/mlflow.db", {"a (v1)": {"score": "a"}, "a [v1]": {"score": "b"}}
    config = project(tmp_path, models=models, mlflow={"experiment": "fraud", "tracking_uri": store})
    assert command("run", config, "--format", "md").exit_code == 0
    client = mlflow.MlflowClient(store)
    (logged,) = client.search_runs([client.get_experiment_by_name("fraud").experiment_id])
    report = evalreport.Report.load(tmp_path / "report")
    assert [logged.data.metrics[f"test/{key}/roc_auc"] for key in ("a _v1_", "a _v1__2")] == [
        value(report, "roc_auc", model=name) for name in models
    ]
    assert (logged.info.status, logged.data.params["evalreport.label"]) == ("FINISHED", "y")
    assert [logged.data.tags[f"evalreport.{key}"] for key in ("action", "action_model")] == ["choose", "a (v1)"]
    assert {file.path for file in client.list_artifacts(logged.info.run_id, "evalreport")} == {
        "evalreport/summary.md",
        "evalreport/report.json",
    }
    mlflow.set_tracking_uri(store)
    with mlflow.start_run() as active:
        assert log_report(run(binary(), score="a")) == active.info.run_id
        assert client.get_run(active.info.run_id).info.status == "RUNNING"


def test_the_report_is_written_though_the_tracking_server_is_down(tmp_path, free_port):
    result = command(
        "run",
        project(tmp_path, mlflow={"tracking_uri": f"http://ann:hunter2@127.0.0.1:{free_port}"}),
        "--format",
        "json",
    )
    assert result.exit_code == 0 and "Could not log to MLflow" in result.stderr and "hunter2" not in result.stderr
    assert "hunter2" not in (tmp_path / "report/report.json").read_text()


def test_a_tracking_servers_password_is_not_printed(tmp_path, free_port):
    from mlflow.server import app
    from werkzeug.serving import make_server

    store = {
        "_MLFLOW_SERVER_FILE_STORE": f"sqlite:///{tmp_path}/mlflow.db",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": str(tmp_path / "artifacts"),
    }
    config = project(tmp_path, mlflow={"tracking_uri": f"http://ann:hunter2@127.0.0.1:{free_port}"})
    server = make_server("127.0.0.1", free_port, app)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        with mock.patch.dict(os.environ, store):
            result = tool("evalreport", "run", config, "--format", "json", "--quiet", folder=tmp_path)
    finally:
        server.shutdown()
    assert (result.returncode, result.stdout) == (0, "") and "hunter2" not in result.stderr
    assert "Could not log" not in result.stderr and list(tmp_path.glob("artifacts/**/report.json"))


def test_dvc_keeps_the_metrics_even_when_the_gate_fails(tmp_path):
    project(tmp_path, gates=[{"metric": "roc_auc", "min": 0.99}])
    (tmp_path / "dvc.yaml").write_text(recipe("yaml", "stages:"))
    for arguments in (["init", "--no-scm"], ["config", "core.check_update", "false"]):
        assert tool("dvc", *arguments, folder=tmp_path).returncode == 0
    result = tool("dvc", "repro", folder=tmp_path)
    assert (
        result.returncode != 0 and "Gate failed" in result.stdout and "evaluate:" in (tmp_path / "dvc.lock").read_text()
    )
    shown = json.loads(tool("dvc", "metrics", "show", "--json", folder=tmp_path).stdout)[""]["data"][
        "report/metrics.json"
    ]["data"]
    assert shown["test"]["a"]["roc_auc"] == value(evalreport.Report.load(tmp_path / "report"), "roc_auc", model="a")


def test_airflow_runs_the_operator_and_does_not_retry_a_failed_gate(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/evaluation.py").write_text(
        recipe("python", "EvalReportOperator").replace("/srv/fraud", str(tmp_path))
    )
    project(tmp_path, gates=[{"metric": "roc_auc", "min": 0.7, "models": ["a"]}])
    binary().write_parquet(tmp_path / "2026-03-02.parquet")
    binary(separations=(0.1, 1)).write_parquet(tmp_path / "2026-03-09.parquet")
    settings = {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__API__HOST": "127.0.0.1",
    }

    def airflow(*arguments):
        return tool("airflow", *arguments, folder=tmp_path, **settings)

    assert (
        airflow("db", "migrate").returncode == 0 and "evalreport" in airflow("providers", "list", "-o", "json").stdout
    )
    results = [airflow("dags", "test", "fraud_evaluation", day) for day in ("2026-03-02", "2026-03-09")]
    with sqlite3.connect(tmp_path / "airflow.db") as database:
        tasks = database.execute(
            "select state, try_number, max_tries from task_instance order by start_date"
        ).fetchall()
        summaries = [json.loads(text) for (text,) in database.execute("select value from xcom order by timestamp")]
    assert tasks == [("success", 1, 2), ("failed", 1, 2)], results[0].stdout + results[0].stderr
    assert [summary["verdict"] for summary in summaries] == ["pass", "fail"]
    assert [(summary["action"], summary["action_model"]) for summary in summaries] == [("choose", "a"), ("choose", "b")]
    assert (tmp_path / "reports/2026-03-09/report.html").exists()
