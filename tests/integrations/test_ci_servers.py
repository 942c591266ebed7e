"""The documented jobs' commands, and the JUnit file that CI servers read. No server runs here."""

import importlib
import re
import shlex
import sys
from xml.etree import ElementTree

import pytest
from ruamel.yaml import YAML

from tests.integrations.hosts import recipe, tool
from tests.support import binary, command, project, run

IMPOSSIBLE = {"metric": "roc_auc", "min": 0.99, "models": ["a"]}


def test_the_github_job_fails_on_a_gate_and_still_shows_the_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project(tmp_path, gates=[IMPOSSIBLE])
    *_, evaluate, show, upload = YAML().load(recipe("yaml", "runs-on"))["jobs"]["evaluate"]["steps"]
    assert command(*shlex.split(evaluate["run"])[1:]).exit_code == 3
    assert tool("sh", "-c", show["run"], folder=tmp_path, GITHUB_STEP_SUMMARY="shown.md").returncode == 0
    assert "0.99" in (tmp_path / "shown.md").read_text()
    assert (tmp_path / upload["with"]["path"] / "report.html").exists()


def test_the_gitlab_and_jenkins_jobs_find_a_failure_with_its_reason_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project(tmp_path, gates=[IMPOSSIBLE, IMPOSSIBLE | {"severity": "warn"}, {"metric": "roc_auc", "min": 0.5}])
    job = YAML().load(recipe("yaml", "artifacts:"))["evaluate"]
    script, results = job["script"], job["artifacts"]["reports"]["junit"]
    assert re.findall("(?:sh|junit) '(.*?)'", recipe("groovy", "stage")) == [script, results]
    assert command(*shlex.split(script)[1:]).exit_code == 3
    root = ElementTree.parse(results).getroot()
    (failure,), (skipped,) = root.iter("failure"), root.iter("skipped")
    assert "0.99" in failure.text and failure.text == failure.get("message")
    assert skipped.text == f"Warning: {failure.text}"
    assert [root.get(count) for count in ("tests", "failures", "skipped")] == ["4", "1", "1"]


def test_junit_without_gates_has_one_test_which_does_not_pass(tmp_path):
    for _ in range(2):  # the second run must know the file as its own
        run(binary(), score="a").write(tmp_path, "junit")
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    (case,) = root.iter("testcase")
    assert "no gates" in case.find("skipped").text
    assert [root.get(count) for count in ("tests", "failures", "skipped")] == ["1", "0", "1"]


@pytest.mark.parametrize(
    "airflow, blamed", [("", r"pip install \"\.\[airflow\]\""), ("import a_lost_dependency", "a_lost_dependency")]
)
def test_the_operator_blames_the_extra_only_when_airflow_3_is_missing(airflow, blamed, tmp_path, monkeypatch):
    (tmp_path / "airflow.py").write_text(airflow)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(ImportError, match=blamed):
            importlib.import_module("evalreport.integrations.airflow")
    finally:
        sys.modules.pop("airflow", None)
