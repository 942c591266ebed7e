"""Outputs and the history in an object store."""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evalreport import EvalReportError, InputError, Report, history
from evalreport.results import Results
from evalreport.storage import Location
from tests.integrations.loopback_s3 import loopback_s3
from tests.support import binary, command, project, run

pytestmark = pytest.mark.extras
GOOD, BAD = binary(800, separations=(2.5, 1)), binary(800, seed=1, separations=(0.3, 1))
WEEKLY = {"history": "s3://models/history", "gates": [{"metric": "roc_auc", "no_worse_than": "previous"}]}
FORMATS = "csv,md,dvc,decision,mistakes"


@pytest.fixture(scope="module")
def server():
    with loopback_s3() as server:
        yield server


@pytest.fixture
def s3(server, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    server.clear()
    yield server
    server.before = lambda request: None


@pytest.fixture(scope="module")
def runs():
    return [run(frame, score="a", gates=[{"metric": "f1", "min": 0.1}]) for frame in (GOOD, BAD)]


def week(folder, frame, run_id, *arguments, **config):
    path = project(folder, frame, **WEEKLY | config)
    return command("run", path, "--run-id", run_id, "--format", "decision", *arguments)


def test_the_store_gets_the_bytes_that_the_disk_does_and_report_json_last(s3, runs, tmp_path):
    urls = runs[0].write("s3://models/out/", FORMATS)
    stored = [request.key for request in s3.requests if request.method == "PUT"]
    assert urls == [f"s3://models/{key}" for key in stored] and stored[-2:] == ["out/decision.json", "out/report.json"]
    paths = runs[0].write(tmp_path / "out", FORMATS)
    assert [s3.get(key) for key in stored] == [path.read_bytes() for path in paths]
    assert s3.client.head_object(Bucket="models", Key="out/report.json")["ContentType"] == "application/json"
    for address in ("s3://models/out", "s3://models/out/report.json", Path("s3://models/out")):
        assert Report.load(address).to_json() == runs[0].to_json()


def test_a_weekly_job_without_a_disk(s3, tmp_path):
    for name, frame, code in (("2026-W01", GOOD, 0), ("2026 week 2/x", BAD, 3), ("2026-W03", BAD, 3)):
        (tmp_path / str(len(s3.stored()))).mkdir()
        assert week(tmp_path / str(len(s3.stored())), frame, name, "--out", "s3://models/latest").exit_code == code
    assert set(Report.load("s3://models/latest").trends["run_id"]) == {"2026-W01", "2026 week 2/x", "2026-W03"}
    assert f"history/{history.entry_name('2026-W01')}/report.json" in s3.stored() and len(s3.stored("history")) == 3
    assert command("gate", "s3://models/latest").exit_code == 3
    assert command("render", "s3://models/latest", "--format", "md").stdout == "Wrote s3://models/latest/summary.md\n"
    assert command("render", "s3://models/latest/report.json", "--out", "here", "--format", "json").exit_code == 0
    assert (tmp_path / "here/report.json").read_bytes() == s3.get("latest/report.json")
    assert not list(tmp_path.glob("**/s3:")) and not list(tmp_path.glob("evalreport-*"))


def test_the_reference_and_the_options_of_the_config(s3, tmp_path, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    options = {"aws_endpoint_url": s3.url, "aws_access_key_id": "testing", "aws_secret_access_key": "hunter2hunter2"}
    s3.put("data.csv", GOOD.write_csv())
    config = {"storage_options": options, "output": {"folder": "s3://models/out"}, "reference": {"run": "first"}}
    config["datasets"] = {"test": "s3://models/data.csv"}
    assert "not saved yet" in command("check", project(tmp_path, **WEEKLY | config)).stdout
    assert [week(tmp_path, GOOD, name, **config).exit_code for name in ("first", "second")] == [0, 0]
    assert "not saved yet" not in command("check", tmp_path / "config.yaml").stdout
    assert Report.load("s3://models/out", storage_options=options).stability.height
    assert not any(b"hunter2" in s3.get(key) for key in s3.stored())


def test_other_peoples_objects_stay_and_an_earlier_runs_go(s3, runs):
    assert "s3://models/out/charts/roc.svg" in runs[0].write("s3://models/out", f"{FORMATS},charts,xlsx")
    s3.put("out/summary.md", b"mine")
    s3.put("out/junit.xml", b"")
    runs[1].write("s3://models/out", "junit")
    assert s3.stored() == ["out/junit.xml", "out/report.json", "out/summary.md"]
    with pytest.raises(InputError, match="not written by evalreport"):
        runs[0].write("s3://models/out", "md")
    assert s3.get("out/summary.md") == b"mine"


@pytest.mark.parametrize("down_from", ["", "out/decision.json", "out/report.json"])
def test_an_outage_exits_1_and_keeps_the_finished_report(down_from, s3, runs, tmp_path):
    runs[1].write("s3://models/out", "json")
    s3.before = lambda request: 503 if not down_from or request[:2] == ("PUT", down_from) else None
    result = command("run", project(tmp_path), "--out", "s3://models/out", "--format", FORMATS)
    kept = Path(re.search(r"was kept in (\S+)\.", result.stderr)[1])
    assert result.exit_code == 1 and len(list(kept.iterdir())) == 7 and Report.load(kept).metrics.height
    s3.before = lambda request: None
    assert s3.get("out/report.json") == runs[1].to_json().encode()
    assert command("run", tmp_path / "config.yaml", "--out", "s3://models/out", "--format", FORMATS).exit_code == 0


FAILURES = {
    "the listing": lambda request: not request.key,
    "the first lines": lambda request: request.range,
    "an entry": lambda request: request.method == "GET" and request.key and not request.range,
    "saving": lambda request: request.method == "PUT",
}


@pytest.mark.parametrize(("status", "code"), [(503, 1), (403, 2)])
@pytest.mark.parametrize("step", FAILURES)
def test_a_history_that_cannot_be_reached_is_never_taken_for_an_empty_one(step, status, code, s3, tmp_path):
    assert week(tmp_path, GOOD, "good").exit_code == 0
    s3.before = lambda request: status if FAILURES[step](request) else None
    result = week(tmp_path, BAD, "bad", "--out", "second")
    assert result.exit_code == code and "s3://models/history" in result.stderr
    assert ("The outputs are in second" in result.stderr) == (tmp_path / "second").exists() == (step == "saving")


@pytest.mark.parametrize("folder", ["/h", "a//h//", "a b/ü~%20[1]", "h.json"])
def test_a_history_is_found_however_its_folder_is_spelt(folder, s3, tmp_path):
    runs = [("good", GOOD), ("bad", BAD), ("bad", BAD)]
    assert [week(tmp_path, frame, name, history=f"s3://models/{folder}").exit_code for name, frame in runs] == [0, 3, 3]


def test_an_account_that_may_only_write(s3, runs):
    s3.before = lambda request: None if request.method == "PUT" else 403
    runs[0].write("s3://models/out", "decision", storage_options={"allow_http": True})
    s3.before = lambda request: None
    assert s3.stored() == ["out/decision.json", "out/report.json"]


def test_an_outage_shows_no_secret(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    s3.before = lambda request: 503
    result = command("run", project(tmp_path, output={"folder": "s3://models/${MY_TOKEN}", "formats": "json"}))
    assert result.exit_code == 1 and "is tried again" in result.stderr and "hunter2" not in result.output


def test_a_bucket_that_is_not_there(s3, tmp_path):
    result = week(tmp_path, GOOD, "good", history="s3://modles/history")
    assert result.exit_code == 2 and "bucket s3://modles does not exist" in result.stderr
    result = command("run", project(tmp_path), "--out", "s3://modles/out", "--format", "json")
    assert result.exit_code == 2 and "does not exist" in result.stderr and "was kept in" not in result.stderr
    with pytest.raises(InputError, match=r"Cannot read s3://models/none/report\.json: No such object"):
        Report.load("s3://models/none")


def test_a_damaged_entry_blocks_as_on_the_disk(s3, tmp_path):
    assert week(tmp_path, GOOD, "good").exit_code == 0
    whole = s3.get("history/good/report.json")
    for damaged in (whole[:-500], b""):
        s3.put("history/good/report.json", damaged)
        result = week(tmp_path, BAD, "bad")
        assert result.exit_code == 3 and "'good' cannot be read" in result.stderr


def test_a_long_history_costs_one_listing_and_the_first_lines_of_old_entries(s3, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MOST_RUNS", 5)
    for number in range(30):
        facts = runs[0].run.model_copy(update={"run_id": f"r{number}", "time": f"2026-01-{number + 1:02}T00:00"})
        history.save(Results(facts, runs[0].tables), Location.of(WEEKLY["history"]))
    s3.requests.clear()
    assert week(tmp_path, GOOD, "now").exit_code == 0
    reads = [request for request in s3.requests if request.method != "PUT"]
    assert sum(not request.key for request in reads) == 1 and sum(bool(request.range) for request in reads) == 30
    whole = {request.key.split("/")[1] for request in reads if request.key and not request.range}
    assert whole == {f"r{number}" for number in range(25, 30)}


def test_runs_at_once_leave_a_whole_history(s3, tmp_path):
    config = project(tmp_path, GOOD, **WEEKLY)
    start = [sys.executable, "-m", "evalreport", "run", config, "--out", "s3://models/out", "--format", "decision"]
    started = [subprocess.Popen([*start, "--quiet", "--run-id", name]) for name in ("one", "two", "two")]
    assert [process.wait() for process in started] == [0, 0, 0]
    assert [Report.load(f"s3://models/{key}").run.run_id for key in s3.stored("history")] == ["one", "two"]
    assert json.loads(s3.get("out/decision.json"))["time"] == Report.load("s3://models/out").run.time


def test_a_run_that_is_overtaken_leaves_no_mix_of_two(s3, runs):
    def overtake(request):
        if request[:2] == ("PUT", "out/report.json"):
            s3.before = lambda request: None
            ThreadPoolExecutor().submit(runs[1].write, "s3://models/out", "decision").result()

    s3.before = overtake
    runs[0].write("s3://models/out", "decision")
    assert json.loads(s3.get("out/decision.json"))["run_id"] == Report.load("s3://models/out").run.run_id


def test_a_rival_that_never_stops_is_an_error(s3, runs):
    def replace_the_decision(request):
        if request[:2] == ("PUT", "out/report.json"):
            s3.put("out/decision.json", b"another")

    s3.before = replace_the_decision
    with pytest.raises(EvalReportError, match=r"Another run keeps writing.*was kept in"):
        runs[0].write("s3://models/out", "decision")
