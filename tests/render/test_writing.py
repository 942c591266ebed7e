"""Whatever goes wrong, every output is whole, and nobody else's file is touched."""

import builtins
import json
import os
import subprocess
import sys

import pytest

from evalreport import EvalReportError, InputError, Report
from tests.support import binary, run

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
        "import sys, pathlib; from evalreport import Report, history; report = Report.load(sys.argv[1])\n"
        "for _ in range(10): report.write(sys.argv[2], 'csv,md,junit,dvc'); "
        "history.save(report, pathlib.Path(sys.argv[3]))"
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
