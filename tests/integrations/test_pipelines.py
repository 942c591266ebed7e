"""DVC and Airflow, each the real tool on SQLite and local folders."""

import json
import sqlite3
import sys

import pytest

import evalreport
from tests.integrations.hosts import recipe, tool
from tests.support import binary, project, value

pytestmark = pytest.mark.extras


def test_dvc_keeps_an_experiment_whose_gate_failed(tmp_path):
    project(tmp_path, gates=[{"metric": "roc_auc", "min": 0.99}])
    (tmp_path / "dvc.yaml").write_text(recipe("yaml", "stages:"))
    start = (
        "git init && git config user.name Ann && git config user.email ann@example.com && dvc init"
        " && dvc config core.check_update false && git add . && git commit -m Start"
    )
    assert tool("sh", "-c", start, folder=tmp_path).returncode == 0
    result = tool("sh", "-c", recipe("sh", "dvc exp run"), folder=tmp_path)
    assert result.returncode == 3 and "Gate failed" in result.stdout, result.stderr
    _workspace, commit = json.loads(tool("dvc", "exp", "show", "--json", folder=tmp_path).stdout)
    (experiment,) = commit["experiments"]
    kept = experiment["revs"][0]["data"]
    measured = value(evalreport.Report.load(tmp_path / "report"), "roc_auc", model="a")
    assert kept["metrics"]["report/metrics.json"]["data"]["test"]["a"]["roc_auc"] == measured
    assert kept["params"]["config.yaml"]["data"]["label"] == "y"


# A run that an asset triggers has no logical date, like the first of these. A scheduled run has one.
THREE_RUNS = """
from datetime import UTC, datetime
from airflow.utils.cli import get_bagged_dag

def march(day):
    return datetime(2026, 3, day, tzinfo=UTC)

dag = get_bagged_dag(None, "fraud_evaluation")
dag.test(logical_date=None, run_after=march(2))
dag.test(logical_date=march(9), run_after=march(20))
dag.test(logical_date=march(16), run_after=march(21))
"""


def test_airflow_runs_the_recipe_with_and_without_a_date_and_does_not_retry_a_failed_gate(tmp_path):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/evaluation.py").write_text(
        recipe("python", "EvalReportOperator").replace("/srv/fraud", str(tmp_path))
    )
    project(tmp_path, gates=[{"metric": "roc_auc", "min": 0.7, "models": ["a"]}])
    binary().write_parquet(tmp_path / "2026-03-02.parquet")
    binary(separations=(0.1, 1)).write_parquet(tmp_path / "2026-03-09.parquet")
    binary().write_parquet(tmp_path / "2026-03-16.parquet")
    settings = {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__API__HOST": "127.0.0.1",
    }

    def call(*arguments):
        return tool(*arguments, folder=tmp_path, **settings)

    assert call("airflow", "db", "migrate").returncode == 0
    assert "evalreport" in call("airflow", "providers", "list", "-o", "json").stdout
    result = call(sys.executable, "-c", THREE_RUNS)
    with sqlite3.connect(tmp_path / "airflow.db") as database:
        tasks = database.execute(
            "select state, try_number, max_tries from task_instance order by start_date"
        ).fetchall()
        summaries = [json.loads(text) for (text,) in database.execute("select value from xcom order by timestamp")]
    assert tasks == [("success", 1, 2), ("failed", 1, 2), ("success", 1, 2)], result.stdout + result.stderr
    assert [summary["verdict"] for summary in summaries] == ["pass", "fail", "pass"]
    assert [(summary["action"], summary["action_model"]) for summary in summaries] == [("choose", one) for one in "aba"]
    for summary, day in zip(summaries, ("2026-03-02", "2026-03-09", "2026-03-16"), strict=True):
        assert str(tmp_path / "reports" / day / "report.html") in summary["files"]
        assert str(evalreport.Report.load(tmp_path / "reports" / day).run.as_of) == day
