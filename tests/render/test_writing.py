"""Whatever goes wrong, every output is whole, and nobody else's file is touched."""

import builtins
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from evalreport import EvalReportError, InputError, Report
from evalreport.render import exports
from evalreport.results import Results
from evalreport.storage import files
from tests.support import ROOT, binary, command, run

FORMATS = ["csv", "md", "junit", "dvc"]
# Stops for good at the nth call that touches the disk, as a kill would, with no chance to clean up.
KILLED = """
import os, signal, sys
from evalreport import Report
report, calls = Report.load(sys.argv[1]), iter(range(99))
def dying(call):
    return lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == int(sys.argv[3]) else call(*given)
os.fsync, os.replace = dying(os.fsync), dying(os.replace)
report.write(sys.argv[2], "csv,md,junit,dvc")
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """An old and a new report, each with the folder that it was written to."""
    made = [
        (run(binary(seed=seed), score="a", gates=[{"metric": "f1", "min": 0.1}]), tmp_path_factory.mktemp("run"))
        for seed in (0, 1)
    ]
    for report, folder in made:
        report.write(folder, FORMATS)
    return made


@pytest.mark.parametrize("call", [2, 7, 11])
def test_a_kill_leaves_every_file_whole(call, runs, tmp_path):
    (old, old_folder), (new, new_folder) = runs
    old.write(tmp_path, FORMATS)
    assert subprocess.run([sys.executable, "-c", KILLED, new_folder, tmp_path, str(call)]).returncode == -9
    found = contents(tmp_path)
    assert found.keys() == contents(old_folder).keys() and found["report.json"] == contents(old_folder)["report.json"]
    assert all(data in (contents(old_folder)[name], contents(new_folder)[name]) for name, data in found.items())
    new.write(tmp_path, FORMATS)
    assert contents(tmp_path) == contents(new_folder) and not list(tmp_path.glob("*.tmp"))


def test_a_full_disk_changes_nothing(runs, tmp_path, monkeypatch):
    (old, old_folder), (new, _) = runs
    old.write(tmp_path, FORMATS)
    room = iter([True, True])

    def fsync(descriptor):
        if not next(room, False):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(EvalReportError, match="No space left"):
        new.write(tmp_path, "csv")
    assert contents(tmp_path) == contents(old_folder) and not list(tmp_path.glob("*.tmp"))


def test_two_runs_at_once_leave_one_runs_files(runs, tmp_path):
    script = (
        "import sys; from evalreport import Report, history, storage; report = Report.load(sys.argv[1])\n"
        "for _ in range(10): report.write(sys.argv[2], 'csv,md,junit,dvc'); "
        "history.save(report, storage.Location.of(sys.argv[3]))"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, folder, tmp_path / "out", tmp_path / "history"])
        for _, folder in runs
    ]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert contents(tmp_path / "out") in [contents(folder) for _, folder in runs]
    assert {Report.load(entry).run.run_id for entry in (tmp_path / "history").iterdir()} == {
        report.run.run_id for report, _ in runs
    }


def test_an_earlier_runs_leftovers_go_and_other_files_stay(runs, tmp_path):
    (old, _), (new, _) = runs
    old.write(tmp_path, FORMATS)
    old.write(tmp_path, "json")
    assert len(contents(tmp_path)) == 6  # the same run's files are no leftovers
    mine = {"notes.txt": b"mine", "report.html": b"<html>mine</html>", "metrics.json": b'{"train": {"loss": 1}}'}
    for name, data in mine.items():
        (tmp_path / name).write_bytes(data)
    new.write(tmp_path, "json")
    assert contents(tmp_path) == mine | {"report.json": new.to_json().encode()}
    with pytest.raises(InputError, match="not written by evalreport"):
        new.write(tmp_path, "dvc")


LOOKALIKES = {
    "metrics.json": '{"test": {"a": {"accuracy": 0.9, "prevalence": 0.3, "false_positive_rate": 0.1}}}',
    "metrics.csv": exports.METRICS_HEADER + ",my_comment\n",
    "sweeps.csv": "dataset,model,segment,group,class,cut\n",
    "junit.xml": '<testsuites name="evalreport"/>',
    "summary.md": "<!-- evalreport notes, by hand -->\n",
    "report.pdf": "%PDF-1.7 /Title (Why we use evalreport)",
    "report.html": '<p>It writes <meta name="generator" content="evalreport 0.1.0"></p>',
    "report.json": json.dumps({"format_version": 1, "verdict": "pass", "run": {"version": "2"}}, indent=0),
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_file_that_only_resembles_ours_is_neither_removed_nor_replaced(name, runs, tmp_path):
    (old, _), (new, _) = runs
    old.write(tmp_path, FORMATS)
    (tmp_path / name).write_text(LOOKALIKES[name])
    with pytest.raises(InputError, match=f"{name} was not written by evalreport"):
        new.write(
            tmp_path, [*FORMATS, name.removeprefix("report.")] if name in ("report.pdf", "report.html") else FORMATS
        )
    if name != "report.json":
        new.write(tmp_path, "json")
    assert (tmp_path / name).read_text() == LOOKALIKES[name]


def test_metrics_json_is_known_alone_and_is_the_users_once_edited(runs, tmp_path):
    (_, old_folder), (new, new_folder) = runs
    restored_by_git = (old_folder / "metrics.json").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "metrics.json").write_bytes(restored_by_git)
    new.write(tmp_path, "dvc")
    text = (tmp_path / "metrics.json").read_text()
    assert text == (new_folder / "metrics.json").read_text()
    (tmp_path / "metrics.json").write_text(text.replace('"tp": ', '"tp": 1'))
    with pytest.raises(InputError, match="not written by evalreport"):
        new.write(tmp_path, "dvc")


@pytest.mark.parametrize(("formats", "left"), [(FORMATS, 6), ("json", 1)])
def test_a_folder_of_format_version_1_is_known(formats, left, runs, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/version_1", tmp_path, dirs_exist_ok=True)
    new, new_folder = runs[1]
    new.write(tmp_path, formats)
    assert len(contents(tmp_path)) == left and contents(tmp_path).items() <= contents(new_folder).items()


def test_our_own_pages_are_known(runs, tmp_path):
    run(binary(50), score="a", report={"sections": ["summary"]}).write(tmp_path, "html,pdf")
    runs[0][0].write(tmp_path, "json")
    assert contents(tmp_path).keys() == {"report.json"}


def test_render_replaces_no_other_run_and_removes_nothing(runs, tmp_path):
    (_, old_folder), (_, new_folder) = runs
    shutil.copytree(new_folder, out := tmp_path / "out")
    shutil.copy(old_folder / "report.json", out / "last_week.json")
    before = contents(out)
    for arguments in ([out / "last_week.json"], [old_folder, "--out", out]):
        result = command("render", *arguments, "--format", "md")
        assert result.exit_code == 2 and "another run" in result.stderr and contents(out) == before
    assert command("render", out, "--format", "html").exit_code == 0
    assert contents(out).items() > before.items()
    (out / "trimmed.json").write_text(json.dumps(json.loads(before["report.json"]) | {"gains": []}))
    assert command("render", out / "trimmed.json", "--format", "md").exit_code == 0
    (out / "report.json").rename(out / "this_week.json")
    assert command("render", out / "last_week.json", "--format", "csv").exit_code == 2
    assert set(before.values()) < set(contents(out).values())


def test_two_threads_writing_their_first_pdf_leave_stdout_alone(runs, tmp_path):
    script = (
        "import sys; from concurrent.futures import ThreadPoolExecutor; from evalreport import Report\n"
        "report = Report.load(sys.argv[1]); report.run.config['report']['sections'] = ['summary']\n"
        "list(ThreadPoolExecutor(2).map(lambda name: report.write(f'{sys.argv[2]}/{name}', 'pdf'), 'ab'))\n"
        "print('heard')"
    )
    done = subprocess.run([sys.executable, "-c", script, runs[0][1], tmp_path], capture_output=True, text=True)
    assert done.stdout == "heard\n" and len(list(tmp_path.glob("*/report.pdf"))) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second account")
def test_a_second_account_can_write_where_the_folder_allows_it():
    def write_as_nobody():
        os.seteuid(65534)
        try:
            with files.locked(folder):
                files.replace_files(folder, {"summary.md": b"theirs"})
        finally:
            os.seteuid(0)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        with files.locked(folder):
            pass
        write_as_nobody()
        (folder / ".evalreport.lock").chmod(0o644)  # as version 0.1.0 left it
        write_as_nobody()
        assert (folder / "summary.md").stat().st_uid == 65534
        folder.chmod(0o755)
        with pytest.raises(EvalReportError, match="Give this account write access"):
            write_as_nobody()


def test_without_pango_the_rest_is_written_and_the_install_line_given(runs, tmp_path, monkeypatch):
    real_import = builtins.__import__

    def failing(name, *rest, **options):
        if name.startswith("weasyprint"):
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real_import(name, *rest, **options)

    monkeypatch.setattr(builtins, "__import__", failing)
    with pytest.raises(EvalReportError, match="apt-get install libpango"):
        runs[0][0].write(tmp_path, "html,pdf")
    assert contents(tmp_path).keys() == {"report.html", "report.json"}


def test_the_same_input_gives_the_same_results():
    frame = binary(5000)
    first, second = (
        json.loads(run(frame, score="a", segments=["g", ["g", "h"]], weight="w").to_json()) for _ in range(2)
    )
    assert first | {"run": None} == second | {"run": None}


def test_the_size_of_a_slice_changes_no_byte(runs, tmp_path, monkeypatch):
    report, folder = runs[0]
    monkeypatch.setattr("evalreport.results.json_tables.SLICE_ROWS", 7)
    monkeypatch.setattr(exports, "SLICE_ROWS", 7)
    report.write(tmp_path, FORMATS)
    assert contents(tmp_path) == contents(folder)


def test_a_failure_between_two_slices_changes_nothing(tmp_path):
    def failing():
        yield "half"
        raise MemoryError

    (tmp_path / "first").write_bytes(b"old")
    with pytest.raises(MemoryError):
        files.replace_files(tmp_path, {"first": b"new", "second": failing()})
    assert contents(tmp_path) == {"first": b"old"} and not list(tmp_path.glob(".*"))


def test_render_parses_the_report_once(runs, tmp_path, monkeypatch):
    runs[0][0].write(tmp_path, "json")
    loaded, load = [], Results.read.__func__
    monkeypatch.setattr(Results, "read", classmethod(lambda cls, path: loaded.append(path) or load(cls, path)))
    assert command("render", tmp_path, "--format", "md").exit_code == 0 and len(loaded) == 1


def test_charts_and_the_workbook_are_replaced_and_removed_but_not_the_users_own(runs, tmp_path):
    (old, _), (new, _) = runs
    paths = old.write(tmp_path, "charts,xlsx,decision")
    assert [path.name for path in paths[-3:]] == ["report.xlsx", "decision.json", "report.json"]
    mine = [
        old.chart("roc").save(tmp_path / "charts/slide.svg"),
        shutil.copy(tmp_path / "charts/roc.svg", tmp_path / "charts/old.svg"),
    ]
    before = (tmp_path / "charts/roc.svg").read_bytes()
    new.write(tmp_path, "charts,xlsx")
    assert (tmp_path / "charts/roc.svg").read_bytes() != before
    assert command("render", tmp_path, "--format", "charts").stdout.count("Wrote") == 1
    old.write(tmp_path, "json")
    assert {path for path in tmp_path.rglob("[!.]*") if path.is_file()} == {*mine, tmp_path / "report.json"}
    old.chart("roc").save(tmp_path / "charts/roc.svg")
    with pytest.raises(InputError, match=r"roc\.svg was not written by evalreport"):
        new.write(tmp_path, "charts")


def test_an_empty_folder_of_charts_goes_and_a_file_of_that_name_stays(runs, tmp_path):
    (old, _), (new, _) = runs
    old.write(tmp_path, "charts")
    new.write(tmp_path, "json")
    (tmp_path / "charts").write_text("mine")
    with pytest.raises(InputError, match="charts was not written by evalreport"):
        old.write(tmp_path, "charts")
    assert len(old.write(tmp_path, "json")) == 1 and (tmp_path / "charts").read_text() == "mine"
