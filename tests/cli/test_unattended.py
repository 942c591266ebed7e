"""A run that nobody watches: closed pipes, signals, and secrets in the config."""

import gzip
import os
import signal
import subprocess
import sys

import pytest

from tests.support import binary, command, project

FAILING = [{"metric": "roc_auc", "min": 0.99}]
TOKEN = "tok-" + "0123456789abcdef" * 8
# Sends itself a signal in mid-run, after saying what the temporary folder holds.
STOPPED = """
import glob, os, sys
from evalreport import cli, progress
number = int(sys.argv.pop())
def step(message, *counts):
    if message == "Counting outcomes":
        print(len(glob.glob(os.environ["TMPDIR"] + "/*/*")), flush=True)
        os.kill(os.getpid(), number)
progress.step = step
cli.main()
"""


@pytest.mark.parametrize("redirection", [">&- 2>&-", ">/dev/full 2>&1", ""])
def test_nobody_listening_changes_neither_the_report_nor_the_exit_code(redirection, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)  # as `head` does once it has its line
    for arguments in (["run", project(tmp_path, gates=FAILING), "--format", "json"], ["gate", tmp_path / "report"]):
        shell = ["sh", "-c", f'exec "$@" {redirection}', "sh", sys.executable, "-m", "evalreport", *arguments]
        assert subprocess.run(shell, stdout=writer, stderr=writer).returncode == 3
    os.close(writer)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_no_rows_behind(stop, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(binary().write_csv().encode()))
    arguments = ["run", project(tmp_path, datasets={"test": "p.csv.gz"}), str(stop.value)]
    done = subprocess.run(
        [sys.executable, "-c", STOPPED, *arguments],
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # a background job inherits SIGINT ignored
    )
    assert done.stdout == b"1\n" and done.returncode in (-stop, 128 + stop) and not list(scratch.iterdir())


def test_running_out_of_memory_is_said_in_words(tmp_path, monkeypatch):
    def exhausted(*arguments):
        raise MemoryError

    monkeypatch.setattr("evalreport.data.load_datasets", exhausted)
    result = command("run", project(tmp_path))
    assert result.exit_code == 1 and "Error: The machine ran out of memory" in result.stderr


def test_a_secret_in_any_free_text_reaches_no_output(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", TOKEN)
    text = "x ${API_TOKEN}"
    config = project(
        tmp_path,
        title=text + " https://wiki.example/?page=3",
        history=text,
        gates=[FAILING[0] | {"name": text}],
        output={"folder": f"out/{text}"},
        report=dict.fromkeys(("positive_name", "negative_name", "rows_name"), text),
    )
    result = command("run", config, "--format", "html,csv,md,junit,dvc")
    written = [path.read_text() for path in tmp_path.rglob("*.*") if path.is_file()]
    assert (
        result.exit_code == 3
        and len(written) > 9
        and "<title>x *** https://wiki.example/?page=3</title>" in "".join(written)
    )
    assert not any(TOKEN[:12] in text for text in [result.output, *written])


@pytest.mark.parametrize(
    "setting",
    ["min_rows", "threshold", "label", "datasets.test", "report.logo", "goal", "classes", "history", "output.folder"],
)
@pytest.mark.parametrize("secret", [f"{TOKEN}\nsecond line", f"a//b\\{TOKEN}/"])
def test_a_long_secret_is_masked_in_errors_before_it_is_cut(setting, secret, tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret)
    result = command("run", project(tmp_path), "--format", "json", "--set", setting + "=data.csv/${API_TOKEN}")
    assert result.exit_code in (1, 2) and "***" in result.stderr and TOKEN[:12] not in result.output
