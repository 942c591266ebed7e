"""Runs a function over partitions or sweeps: on this machine's threads, or on a Dask cluster."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from evalreport import progress
from evalreport.config.model import Compute
from evalreport.errors import EvalReportError, missing_extra
from evalreport.predictions import Item, Mapper, Result

CONNECT_SECONDS = 5
WORKER_SECONDS = 60
MOST_THREADS = 8  # each holds a sweep or a partition, so memory grows with them
PARTITION_BYTES = 600 * 10**6


def cores() -> int:
    return min(MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def _quietly(work: Callable[[Item], Result], item: Item) -> Result:
    with np.errstate(all="ignore"):  # 0/0 is how a formula says "undefined"
        return work(item)


def threaded(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None, ahead: int = 0
) -> Iterator[Result]:
    """In order, and never far ahead of the consumer, so that results do not pile up. `ahead` allows that many more."""
    threads = threads or cores()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(_quietly, work, item))
            if len(running) > threads + ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _with_progress(results: Iterator[Result], total: int, step: str) -> Iterator[Result]:
    for done, result in enumerate(results, 1):
        if total > 1:
            progress.step(step, done, total)
        yield result


def _local(threads: int, work: Callable[[Item], Result], items: Sequence[Item], step: str) -> Iterator[Result]:
    return _with_progress(threaded(work, items, threads), len(items), step)


def _on_dask(client: Any, work: Callable[[Item], Result], items: Sequence[Item], step: str) -> Iterator[Result]:
    import cloudpickle
    from distributed import KilledWorker

    # A task's result, unlike scattered data, is made again when the worker that holds it dies.
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(work), pure=False)

    def result(future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=WORKER_SECONDS)
            except TimeoutError:
                if future.done() and future.status == "error":
                    raise
                if not client.nthreads():
                    raise EvalReportError(
                        "The Dask cluster has no workers. Start some, or remove compute.dask."
                    ) from None

    def results() -> Iterator[Result]:
        running: deque[Any] = deque()
        ahead = 2 * max(sum(client.nthreads().values()), 2)
        try:
            for item in items:
                running.append(client.submit(_quietly, shared, item, pure=False))
                if len(running) > ahead:
                    yield result(running.popleft())
            while running:
                yield result(running.popleft())
        except KilledWorker:
            raise EvalReportError("Dask workers keep dying on one partition. Give each about 1 GB a thread.") from None

    return _with_progress(results(), len(items), step)


@contextmanager
def open_mapper(settings: Compute) -> Iterator[Mapper]:
    threads = min(cores(), max(1, (settings.memory_limit or 2**62) // PARTITION_BYTES - 1))
    if not settings.dask:
        yield partial(_local, threads)
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise missing_extra("compute.dask", "dask") from None
    with ExitStack() as stack:
        address = settings.dask
        if address == "local":
            cluster = LocalCluster(
                n_workers=threads,
                threads_per_worker=1,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address="127.0.0.1:0",
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(cluster)
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError):
            raise EvalReportError(
                f"No Dask scheduler answered at {settings.dask} within {CONNECT_SECONDS} s. Check compute.dask."
            ) from None
        yield partial(_on_dask, client)
