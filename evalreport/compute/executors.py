"""Runs a function over partitions or sweeps: on this machine's threads, or on a Dask cluster."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from evalreport import progress
from evalreport.config.running import Compute
from evalreport.errors import missing_extra
from evalreport.predictions import Item, Mapper, Result

if TYPE_CHECKING:
    from evalreport.compute.dask_cluster import Cluster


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


def _on_dask(cluster: "Cluster", work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    ahead = 2 * max(cluster.threads(), 2)
    return _in_order(cluster.submitter(work), cluster.result, items, ahead)


@contextmanager
def open_mapper(settings: Compute) -> Iterator[Mapper]:
    if not settings.dask:
        yield partial(_with_progress, partial(threaded, threads=settings.threads))
        return
    if find_spec("distributed") is None:
        raise missing_extra("compute.dask", "dask")
    from evalreport.compute.dask_cluster import open_cluster

    with open_cluster(settings.dask, settings.threads) as cluster:
        yield partial(_with_progress, partial(_on_dask, cluster))
