"""A Dask cluster as a run sees it: starting or reaching one, and what each of its failures means."""

import logging
import multiprocessing
import operator
import pkgutil
import ssl
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, LocalCluster
from distributed.comm.core import CommClosedError, FatalCommClosedError
from distributed.utils import get_mp_context, silence_logging_cmgr

from evalreport.errors import EvalReportError, InputError
from evalreport.version import __version__

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 60  # for a first worker, and for each answer from the scheduler
# From the standard library, so that it also runs where evalreport is missing.
_ASK_VERSION = (pkgutil.resolve_name, "evalreport:__version__")
_TRIAL = "evalreport trial worker"

_WORKERS_DIE = "Dask workers keep dying on one partition. Give each about 1 GB a thread."
_NO_WORKERS = "The Dask cluster has no workers. Start some, or remove compute.dask."
_NO_ANSWER = "No Dask scheduler answered at {} within {} s. Check compute.dask."
_LOST = "The Dask scheduler at {} stopped answering during the run. Check its log, start it again, and retry."
_NO_TLS = (
    "The Dask scheduler at {} needs TLS certificates, and {}. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
    "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT and DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY to the cluster's files."
)
_NO_GUARD = (
    "With `compute.dask: local`, each worker imports your script, and so would run it again. "
    'Keep the script in a file, and put its work under `if __name__ == "__main__":`.'
)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._checked: set[str] = set()

    def threads(self) -> int:
        return sum(self._checked_workers().values())

    def submitter(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """A function that starts `work` on one item. `work` travels once."""
        # A task's result, unlike scattered data, is made again when the worker that holds it dies.
        shared = self._submit(cloudpickle.loads, cloudpickle.dumps(work))
        return lambda item: self._submit(operator.call, shared, item)

    def result(self, future: Any) -> Any:
        while True:
            try:
                with self._watching_scheduler():
                    return future.result(timeout=PATIENCE_SECONDS)
            except KilledWorker:
                raise EvalReportError(_WORKERS_DIE) from None
            except TimeoutError:
                if future.status == "error":  # the task's own
                    raise
                if not self.threads():
                    raise EvalReportError(_NO_WORKERS) from None
            finally:
                # A worker may join at any time. With another version, neither its result nor its error can be trusted.
                if future.status in ("finished", "error"):
                    self._checked_workers()

    def check_scheduler(self) -> None:
        """It unpickles every task, so it needs evalreport as the workers do."""
        try:
            found = self._ask(self._client.run_on_scheduler, *_ASK_VERSION)
        except ImportError as error:
            found = error
        _require_our_version(f"scheduler at {self._address}", found)

    def _checked_workers(self) -> dict[str, int]:
        """Each worker's threads, by its address."""
        workers: dict[str, int] = self._ask(self._client.nthreads)
        if new := sorted(workers.keys() - self._checked):
            answers = self._ask(self._client.run, *_ASK_VERSION, workers=new, on_error="return")
            for worker, found in answers.items():
                if not isinstance(found, OSError):  # or it has just died, and is made up for
                    _require_our_version(f"worker at {worker}", found)
                    self._checked.add(worker)
        return workers

    def _submit(self, *call: Any) -> Any:
        with self._watching_scheduler():
            return self._client.submit(*call, pure=False)

    def _ask(self, question: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            with self._watching_scheduler():
                return question(*arguments, **options, callback_timeout=PATIENCE_SECONDS)
        except OSError:  # which includes the timeout
            raise EvalReportError(_LOST.format(self._address)) from None

    @contextmanager
    def _watching_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # a client that has lost its scheduler raises many kinds, some of them bare
            if isinstance(error, CancelledError | CommClosedError) or self._client.status != "running":
                raise EvalReportError(_LOST.format(self._address)) from None
            raise


def _require_our_version(who: str, found: str | Exception) -> None:
    if isinstance(found, Exception):
        raise InputError(f"The Dask {who} cannot import evalreport ({found}). Install evalreport {__version__} there.")
    if found != __version__:
        raise InputError(
            f"The Dask {who} has evalreport {found}, and this run has {__version__}. "
            "Install one version on the scheduler, on every worker and here."
        )


@contextmanager
def open_cluster(address: str, local_workers: int) -> Iterator[Cluster]:
    """`address` is a scheduler's, or `local`."""
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # Dask logs a traceback for each failure below
        if address == "local":
            address = stack.enter_context(_start_local(local_workers)).scheduler_address
        client = _connect(address)
        stack.callback(_disconnect, client)
        cluster = Cluster(client, address)
        cluster.check_scheduler()
        yield cluster


def _connect(address: str) -> Any:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except TypeError:  # how Dask says that it has no certificates
        if not address.startswith(("tls://", "wss://")):
            raise
        raise InputError(_NO_TLS.format(address, "none are configured")) from None
    except (FileNotFoundError, ssl.SSLError, FatalCommClosedError) as error:
        raise InputError(_NO_TLS.format(address, f"those configured do not work ({error})")) from None
    except (OSError, ValueError):
        raise EvalReportError(_NO_ANSWER.format(address, CONNECT_SECONDS)) from None


def _disconnect(client: Any) -> None:
    with suppress(OSError):  # a scheduler that hangs must not hide the error that says so
        client.close()


def _start_local(workers: int) -> Any:
    _require_main_guard()
    try:
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
    except RuntimeError as error:
        raise EvalReportError(f"The local Dask cluster did not start: {error.__cause__ or error}") from None


def _require_main_guard() -> None:
    """Starts an idle process as Dask starts a worker, which imports the script. Without a guard, it comes back here.

    Dask itself would only say that a worker failed to start, and its older versions try again for ever.
    """
    if multiprocessing.current_process().name == _TRIAL:
        raise SystemExit(1)
    trial = get_mp_context().Process(name=_TRIAL)
    trial.start()
    trial.join()
    if trial.exitcode > 0:
        raise InputError(_NO_GUARD)
