"""A report.json that is older, edited or damaged opens whole or is refused. It never crashes, and never passes."""

import copy
import json

import pytest

from evalreport import Report
from evalreport.results import TABLES
from tests.support import ROOT, binary, command, project

SAVED = ROOT / "tests/fixtures/version_1/report.json"
GATES = [{"metric": "roc_auc", "min": 0.99}, {"metric": "roc_auc", "no_worse_than": "previous", "segments": "all"}]
REMOVED = object()


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failed")
    command("run", project(folder, binary(200), gates=GATES[:1], segments=["h"], baseline="b"), "--format", "json")
    return json.loads((folder / "report/report.json").read_text())


def edited(report, path, value):
    """`*` in the path stands for every record of a list."""
    report = copy.deepcopy(report)
    holders = [report]
    for step in path[:-1]:
        holders = [inner for holder in holders for inner in (holder if step == "*" else [holder[step]])]
    for holder in holders:
        if value is REMOVED:
            del holder[path[-1]]
        else:
            holder[path[-1]] = value
    return json.dumps(report)


def test_tables_and_columns_that_an_older_report_lacks_are_empty():
    report = Report.load(SAVED)
    assert "missing_predictions" not in json.loads(SAVED.read_text())
    assert report.missing_predictions.is_empty() and report.metrics["effective_rows"].is_null().all()


@pytest.mark.parametrize("table", sorted(set(TABLES) - {"metrics", "recommendations", "groups", "gates"}))
def test_a_report_renders_without_any_table_that_no_verdict_rests_on(table, tmp_path):
    (tmp_path / "report.json").write_text(
        json.dumps({k: v for k, v in json.loads(SAVED.read_text()).items() if k != table})
    )
    assert command("render", tmp_path, "--format", "html,csv,md,junit,dvc").exit_code == 0


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["gates", "*", "blocks"], REMOVED, "lacks 'blocks'"),
        (["gates", "*", "blocks"], False, "blocks is false"),
        (["gates", "*", "status"], "ok", "status 'ok'"),
        (["gates"], REMOVED, "holds no checks"),
        (["verdict"], "pass", "verdict is not that of its gate checks"),
        (["format_version"], "1", "no format version"),
        (["recommendations"], [], "recommends no known metric"),
        (["metrics", "*", "value"], "high", "metrics holds a value of the wrong type"),
        (["metrics"], {}, "metrics is not a list"),
        (["run", "task"], REMOVED, "run.task: field required"),
        (["run", "config", "confidence_level"], 95, "run.config.confidence_level"),
    ],
)
def test_an_edit_is_refused_with_its_cause(path, value, cause, failed, tmp_path):
    (tmp_path / "report.json").write_text(edited(failed, path, value))
    for name in ("gate", "render"):
        result = command(name, tmp_path)
        assert result.exit_code == 2 and cause in result.stderr and not result.stdout


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[" * 100_000, b"null", b"\0" * 500], ids=range(5))
def test_what_is_no_report_is_refused(content, tmp_path):
    (tmp_path / "report.json").write_bytes(content)
    assert command("gate", tmp_path).exit_code == 2


def test_what_only_a_page_needs_is_refused_when_it_is_rendered(failed, tmp_path):
    (tmp_path / "report.json").write_text(edited(failed, ["run", "config", "report"], REMOVED))
    result = command("render", tmp_path, "--format", "md")
    assert result.exit_code == 2 and "cannot be rendered" in result.stderr


def paths(report):
    yield from ([key] for key in report)
    yield from (["run", key] for key in report["run"])
    yield from (["run", part, key] for part in ("task", "config") for key in report["run"][part])
    yield from ([table, "*", column] for table in TABLES for column in TABLES[table] if report[table])


@pytest.mark.slow
@pytest.mark.parametrize("value", [REMOVED, "x"], ids=["removed", "text"])
def test_no_single_edit_gives_a_traceback_or_a_pass(value, failed, tmp_path):
    for path in paths(failed):
        (tmp_path / "report.json").write_text(edited(failed, path, value))
        assert command("gate", tmp_path).exit_code in (2, 3), path
        assert command("render", tmp_path, "--format", "html,csv,md,junit,dvc").exit_code in (0, 2), path


def a_pass_then_harm(folder, settings):
    """The history entry of a good run, what it holds, and the config of a next run whose model is dead."""
    command("run", project(folder, binary(300), **settings), "--format", "json", "--run-id", "1")
    entry = folder / "history/1/report.json"
    return entry, json.loads(entry.read_text()), project(folder, binary(300).with_columns(a=0.5), **settings)


@pytest.mark.slow
@pytest.mark.parametrize("value", [REMOVED, "x"], ids=["removed", "text"])
def test_no_single_edit_of_a_history_entry_stops_the_next_run_or_lets_harm_pass(value, tmp_path):
    settings = {"gates": GATES[1:], "segments": [{"column": "w", "quantiles": 2}], "history": "history"}
    entry, passed, config = a_pass_then_harm(tmp_path, settings)
    for path in paths(passed):
        if path[0] in ("run", "metrics", "groups", "gates", "verdict"):
            entry.write_text(edited(passed, path, value))
            assert command("run", config, "--format", "md", "--run-id", "2").exit_code == 3, path


@pytest.mark.slow
@pytest.mark.parametrize("value", [REMOVED, "x"], ids=["removed", "text"])
def test_no_single_edit_of_a_reference_crashes_the_next_run_or_lets_harm_pass(value, tmp_path):
    gates = [{"metric": "roc_auc", "no_worse_than": "reference"}]
    settings = {"gates": gates, "segments": [{"column": "w", "quantiles": 2}], "history": "history"}
    settings |= {"reference": {"run": "1"}, "threshold": "reference"}
    entry, passed, config = a_pass_then_harm(tmp_path, settings)
    for path in paths(passed):
        if path[0] in ("run", "metrics", "groups", "deciles", "recommendations"):
            entry.write_text(edited(passed, path, value))
            assert command("run", config, "--format", "md", "--run-id", "2").exit_code in (2, 3), path
