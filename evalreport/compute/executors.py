"""Runs a function over partitions or sweeps: on this machine's threads, or on a Dask cluster."""

import logging
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from evalreport import progress
from evalreport.config.running import Compute
from evalreport.errors import EvalReportError, missing_extra
from evalreport.predictions import Item, Mapper, Result

CONNECT_SECONDS = 5
WORKER_SECONDS = 60
_WORKERS_DIE = "Dask workers keep dying on one partition. Give each about 1 GB a thread."
_NO_WORKERS = "The Dask cluster has no workers. Start some, or remove compute.dask."
_NO_ANSWER = "No Dask scheduler answered at {} within {} s. Check compute.dask."


def threaded(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """In order, and never far ahead of the consumer, so that results do not pile up."""
    with ThreadPoolExecutor(threads) as pool:  # which starts no thread until it is given work
        on_threads = _in_order(lambda item: pool.submit(work, item), Future.result, items, ahead=2 * threads)
        yield from on_threads if operator.length_hint(items, 2) > 1 else map(work, items)


def _in_order(submit: Callable[..., Any], wait: Callable[..., Any], items: Iterable[Any], ahead: int) -> Iterator[Any]:
    running: deque[Any] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) > ahead:
            yield wait(running.popleft())
    yield from map(wait, running)


def _with_progress(run: Callable[..., Any], work: Callable[..., Any], items: Iterable[Any], step: str) -> Iterator[Any]:
    total = operator.length_hint(items)
    for done, result in enumerate(run(work, items), 1):
        if total > 1:
            progress.step(step, done, max(done, total))
        yield result


def _on_dask(client: Any, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    import cloudpickle
    from distributed import KilledWorker

    # A task's result, unlike scattered data, is made again when the worker that holds it dies.
    shared = client.submit(cloudpickle.loads, cloudpickle.dumps(work), pure=False)

    def wait(future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=WORKER_SECONDS)
            except KilledWorker:
                raise EvalReportError(_WORKERS_DIE) from None
            except TimeoutError:
                if future.done() and future.status == "error":
                    raise
                if not client.nthreads():
                    raise EvalReportError(_NO_WORKERS) from None

    submit = partial(client.submit, operator.call, shared, pure=False)
    return _in_order(submit, wait, items, ahead=2 * max(sum(client.nthreads().values()), 2))


@contextmanager
def open_mapper(settings: Compute) -> Iterator[Mapper]:
    if not settings.dask:
        yield partial(_with_progress, partial(threaded, threads=settings.threads))
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise missing_extra("compute.dask", "dask") from None
    with ExitStack() as stack:
        address = settings.dask
        if address == "local":
            cluster = LocalCluster(
                n_workers=settings.threads,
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
            raise EvalReportError(_NO_ANSWER.format(settings.dask, CONNECT_SECONDS)) from None
        yield partial(_with_progress, partial(_on_dask, client))
