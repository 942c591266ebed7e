import logging
import os
import signal

import polars as pl
import pytest

import evalreport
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


def test_dask_local_starts_its_own_cluster(tmp_path):
    assert_same(streamed(tmp_path, "binary", dask="local"), streamed(tmp_path, "binary", mode="streaming"))


def test_an_unreachable_scheduler_is_named(tmp_path, free_port):
    result = command("run", project(tmp_path, compute={"dask": f"tcp://127.0.0.1:{free_port}"}))
    assert result.exit_code == 1 and "No Dask scheduler answered" in result.stderr
