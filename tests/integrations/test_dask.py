import logging
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import polars as pl
import pytest

import evalreport
from tests.integrations.hosts import recipe, tool
from tests.monitoring.traffic import waiting
from tests.support import TASKS, assert_same, binary, command, project

pytestmark = pytest.mark.extras


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "processes": True, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 200)


def streamed(folder, task, **compute):
    make, config = TASKS[task]
    make(2000).write_parquet(folder / "p.parquet")
    config = config | {"datasets": {"test": folder / "p.parquet"}, "baseline": "a", "segments": ["g"], "weight": "w"}
    return evalreport.evaluate({"label": "y", "compute": compute} | config)


@pytest.mark.parametrize("task", TASKS)
def test_a_cluster_gives_the_results_of_local_streaming(task, cluster, tmp_path):
    remote, local = streamed(tmp_path, task, dask=cluster.scheduler_address), streamed(tmp_path, task, mode="streaming")
    assert_same(remote, local, tolerance=1e-12)
    assert_same(remote, local, "comparisons", tolerance=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_monitoring_on_a_cluster_gives_the_results_of_local_streaming(task, cluster, tmp_path):
    make, config = TASKS[task]
    make(900, seed=1).write_parquet(tmp_path / "train.parquet")
    waiting(make(900), pl.int_range(900) >= 600, "^(y|is_c0)$").write_parquet(tmp_path / "test.parquet")
    config = {"label": "y", "datasets": {name: tmp_path / f"{name}.parquet" for name in ("train", "test")}} | config
    config |= {"reference": {"dataset": "train"}, "on_missing": {"label": "pending"}, "segments": ["g"]}
    config |= {"baseline": "a", "threshold": {"match": "baseline"}}
    ways = ({"dask": cluster.scheduler_address}, {"mode": "streaming"})
    remote, local = (evalreport.evaluate(config | {"compute": compute}) for compute in ways)
    assert remote.changes.height and remote.changes.equals(local.changes) and remote.stability.equals(local.stability)


def test_validation_on_a_cluster_gives_the_results_of_local_streaming(cluster, tmp_path):
    binary(900).with_columns(points=-pl.col("b")).write_parquet(tmp_path / "p.parquet")
    card = {"score": "points", "lower_is_positive": True, "bands": {"quantiles": 5}}
    config = {"label": "y", "datasets": {"test": tmp_path / "p.parquet"}, "baseline": "card"}
    config |= {"models": {"a": {"score": "a", "bands": {"column": "g"}}, "card": card}}
    ways = ({"dask": cluster.scheduler_address}, {"mode": "streaming"})
    remote, local = (evalreport.evaluate(config | {"compute": compute}) for compute in ways)
    assert remote.bands.height == 8 and remote.bands.equals(local.bands)
    assert remote.swaps.height == 4 and remote.swaps.equals(local.swaps)


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path, caplog):
    killed = []

    def kill_once(entry):
        if entry.getMessage() == "Counting scores" and entry.done == 2 and not killed:
            killed.append(next(iter(cluster.workers.values())).pid)
            os.kill(killed[0], signal.SIGKILL)
        return True

    caplog.handler.addFilter(kill_once)
    with caplog.at_level(logging.INFO, "evalreport"):
        survived = streamed(tmp_path, "binary", dask=cluster.scheduler_address)
    assert killed
    assert_same(survived, streamed(tmp_path, "binary", mode="streaming"), tolerance=1e-12)


def test_a_bad_row_on_a_worker_exits_2(cluster, tmp_path):
    frame = binary(1000).with_columns(a=pl.when(pl.int_range(1000) == 800).then(float("inf")).otherwise("a"))
    result = command("run", project(tmp_path, frame, compute={"dask": cluster.scheduler_address}))
    assert result.exit_code == 2 and "line 802" in result.stderr


def test_an_unreachable_scheduler_is_named(tmp_path, free_port):
    result = command("run", project(tmp_path, compute={"dask": f"tcp://127.0.0.1:{free_port}"}))
    assert result.exit_code == 1 and "No Dask scheduler answered" in result.stderr


def test_the_documented_script_starts_its_own_cluster_and_needs_its_guard(tmp_path):
    frame = binary().select(churned="y", p_churn="a")
    frame.write_csv(tmp_path / "predictions.csv")
    guarded = recipe("python", "__main__", page="performance.md")
    (tmp_path / "guarded.py").write_text(guarded)
    (tmp_path / "bare.py").write_text(guarded.replace('__name__ == "__main__"', "True"))

    refused = tool(sys.executable, "bare.py", folder=tmp_path)
    assert refused.stderr.count("Traceback") == 1 and not (tmp_path / "report").exists(), refused.stderr
    assert "InputError" in refused.stderr.splitlines()[-1] and 'if __name__ == "__main__":' in refused.stderr

    assert tool(sys.executable, "guarded.py", folder=tmp_path).returncode == 0
    config = {"label": "churned", "score": "p_churn", "compute": {"mode": "streaming"}}
    assert_same(evalreport.Report.load(tmp_path / "report"), evalreport.evaluate(config, {"test": frame}))


@pytest.mark.parametrize("files, cause", [({}, "none are configured"), ({"ca-file": "gone.pem"}, "do not work")])
def test_tls_without_certificates_exits_2(files, cause, tmp_path, free_port):
    import dask

    settings = {"distributed.comm.tls.client.cert": "gone.pem"} if files else {}
    with dask.config.set(settings | {f"distributed.comm.tls.{key}": name for key, name in files.items()}):
        result = command("run", project(tmp_path, compute={"dask": f"tls://127.0.0.1:{free_port}"}))
    assert result.exit_code == 2 and cause in result.stderr and "TLS__CA_FILE" in result.stderr


WITHOUT_EVALREPORT = "import sys; sys.modules['evalreport'] = None"
OTHER_VERSION = "import evalreport; evalreport.__version__ = '0.0.1'"
SERVE = """
import asyncio, distributed
async def serve():
    async with distributed.{} as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(serve())
"""


@pytest.fixture
def start():
    """Starts a scheduler, or a worker for one, as a process on loopback, and returns it with its address."""
    with ExitStack() as stack:

        def start(scheduler=None, prelude=""):
            options = "host='127.0.0.1', protocol='tcp://', dashboard_address='127.0.0.1:0'"
            node = f"Worker({scheduler!r}, nthreads=1, {options})" if scheduler else f"Scheduler(port=0, {options})"
            arguments = [sys.executable, "-c", prelude + SERVE.format(node)]
            process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process, process.stdout.readline().strip()

        yield start


def midway(monkeypatch, act):
    """Calls `act` once, when some pieces of the data are done and others are not."""
    waiting = [act]

    def step(message, done=None, total=None):
        if done == 2 and waiting:
            waiting.pop()()

    monkeypatch.setattr("evalreport.progress.step", step)


def run_on(scheduler, folder):
    binary(2000).write_parquet(folder / "p.parquet")
    config = project(folder, datasets={"test": "p.parquet"}, compute={"dask": scheduler})
    result = command("run", config, "--format", "json")
    assert "Traceback" not in result.stderr and not (folder / "report").exists()
    return result


def test_a_scheduler_without_evalreport_exits_2(start, tmp_path):
    _, scheduler = start(prelude=WITHOUT_EVALREPORT)
    result = run_on(scheduler, tmp_path)
    assert result.exit_code == 2 and f"scheduler at {scheduler} cannot import evalreport" in result.stderr


def test_a_worker_without_evalreport_exits_2(start, tmp_path):
    _, scheduler = start()
    _, worker = start(scheduler, WITHOUT_EVALREPORT)
    result = run_on(scheduler, tmp_path)
    assert result.exit_code == 2 and f"worker at {worker} cannot import evalreport" in result.stderr


def test_a_worker_of_another_version_exits_2_even_if_it_joins_midway(start, tmp_path, monkeypatch):
    _, scheduler = start()
    start(scheduler)
    midway(monkeypatch, lambda: start(scheduler, OTHER_VERSION))
    result = run_on(scheduler, tmp_path)
    assert result.exit_code == 2 and f"has evalreport 0.0.1, and this run has {evalreport.__version__}" in result.stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_a_scheduler_that_stops_midway_exits_1(stop, start, tmp_path, monkeypatch):
    process, scheduler = start()
    start(scheduler)

    def stop_it():
        monkeypatch.setattr("evalreport.compute.dask_cluster.PATIENCE_SECONDS", 1)
        process.send_signal(stop)

    monkeypatch.setattr("evalreport.compute.dask_cluster.CONNECT_SECONDS", 2)
    midway(monkeypatch, stop_it)
    result = run_on(scheduler, tmp_path)
    assert result.exit_code == 1 and f"scheduler at {scheduler} stopped answering" in result.stderr
