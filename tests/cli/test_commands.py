import json
import subprocess
import sys

import pytest

import evalreport
from evalreport.metrics import CATALOGUE
from tests.support import ROOT, command, project

FAILING = [{"metric": "roc_auc", "min": 0.99}]
SAVED = ROOT / "tests/fixtures/version_1/report.json"


def test_run_prints_the_leaderboard_and_paths_and_warns_on_stderr(tmp_path):
    result = command("run", project(tmp_path), "--format", "json,csv", "--set", "baseline=b", "--run-id", "w1")
    assert result.exit_code == 0 and "a is the best model" in result.stdout and "metrics.csv" in result.stdout
    assert "Warning: Thresholds" in result.stderr and "Warning" not in result.stdout
    saved = evalreport.Report.load(tmp_path / "report")
    assert (saved.run.run_id, saved.run.baseline, saved.verdict) == ("w1", "b", None)
    assert command("gate", tmp_path / "report").exit_code == 2


def test_a_failed_gate_exits_3_after_writing(tmp_path):
    arguments = ["run", project(tmp_path, gates=FAILING), "--format", "json", "--quiet"]
    result = command(*arguments)
    assert (result.exit_code, result.stdout) == (3, "") and "below the minimum" in result.stderr
    assert command(*arguments, "--no-fail").exit_code == 0
    gate = command("gate", tmp_path / "report/report.json")
    assert gate.exit_code == 3 and gate.stdout.count("FAIL") == 2


def test_bad_input_exits_2_and_leaves_earlier_outputs_alone(tmp_path):
    config = project(tmp_path)
    command("run", config, "--format", "json")
    before = (tmp_path / "report/report.json").read_bytes()
    for extra, says in (
        (["--set", "label=z"], "no column 'z'"),
        (["--format", "pfd"], "format 'pfd'"),
        (["--set", "datasets.test=dta.csv"], "'data.csv'"),
    ):
        result = command("run", config, *extra)
        assert result.exit_code == 2 and says in result.stderr and "Traceback" not in result.stderr
    assert (tmp_path / "report/report.json").read_bytes() == before


def test_log_lines_as_json(tmp_path):
    config = project(tmp_path, gates=FAILING, compute={"memory_limit": "100MB"})
    result = command("run", config, "--format", "json", "--log-format", "json")
    lines = [json.loads(line) for line in result.stderr.splitlines()]
    assert {"progress", "choice", "warning"} == {line["event"] for line in lines} and lines[-1]["code"] == "gate_failed"
    assert json.loads(command("run", tmp_path / "none.yaml", "--log-format", "json").stderr)["exit_code"] == 2


def test_check_finds_a_missing_column(tmp_path):
    assert command("check", project(tmp_path)).exit_code == 0
    result = command("check", project(tmp_path, segments=["gg", "nothing"]))
    assert result.exit_code == 2 and "Did you mean 'g'" in result.stderr and "'nothing'" in result.stderr


def test_render_rebuilds_the_same_files_from_the_saved_report_alone(tmp_path):
    formats = ["--format", "html,csv,md,junit,dvc"]
    command("run", project(tmp_path, segments=["g"], baseline="a", gates=FAILING), *formats)
    (tmp_path / "data.csv").unlink()
    assert command("render", tmp_path / "report/report.json", "--out", tmp_path / "again", *formats).exit_code == 0
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("report", "again")
    )
    assert first == second


def test_a_report_of_format_version_1_opens_whole(tmp_path):
    assert command("render", SAVED, "--out", tmp_path, "--format", "html,csv,md,junit,dvc").exit_code == 0
    stored, again = (json.loads(path.read_text()) for path in (SAVED, tmp_path / "report.json"))
    assert stored["format_version"] == 1
    for name, records in stored.items():
        if isinstance(records, list):
            assert all(old.items() <= new.items() for old, new in zip(records, again[name], strict=True))


@pytest.mark.parametrize(
    ("text", "says"), [('{"format_version": 2}', "Upgrade evalreport"), ("[1]", "not a whole"), ("{", "not a whole")]
)
def test_render_refuses_what_it_cannot_read(text, says, tmp_path):
    (tmp_path / "report.json").write_text(text)
    result = command("render", tmp_path / "report.json")
    assert result.exit_code == 2 and says in result.stderr


def test_demo_keeps_an_edited_copy(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert command("demo", tmp_path).exit_code == 2 and (tmp_path / "config.yaml").read_text() == "mine"


def test_the_small_commands():
    assert command("--version").stdout == f"evalreport {evalreport.__version__}\n"
    assert [line.split()[0] for line in command("metrics").stdout.splitlines()[1:]] == list(CATALOGUE)
    assert "datasets" in json.loads(command("schema").stdout)["properties"]


def test_help_imports_neither_polars_nor_weasyprint():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evalreport", "--help"], capture_output=True, text=True
    )
    assert "render" in result.stdout and "typer" in result.stderr
    assert "polars" not in result.stderr and "weasyprint" not in result.stderr


@pytest.mark.parametrize(
    ("module", "config", "extra"),
    [
        ("distributed", {"compute": {"dask": "local"}}, "dask"),
        ("obstore.store", {"datasets": {"test": "s3://bucket/p.csv"}}, "s3"),
        ("deltalake", {"datasets": {"test": {"path": "table", "format": "delta"}}}, "delta"),
        (
            "adbc_driver_postgresql",
            {"datasets": {"test": {"uri": "postgresql://127.0.0.1/x", "query": "select 1"}}},
            "sql",
        ),
        ("mlflow", {"mlflow": {}}, "mlflow"),
    ],
)
def test_a_missing_extra_says_how_to_install_it(module, config, extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    result = command("run", project(tmp_path, **config))
    assert result.exit_code == 2 and f'pip install ".[{extra}]"' in result.stderr


def test_the_public_names():
    assert evalreport.__all__ == ["EvalReportError", "InputError", "Report", "__version__", "evaluate", "from_arrays"]
