"""The temporary folder, which may hold copies of the user's rows."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

_STOPS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGXCPU") if hasattr(signal, name)]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Removed also when a scheduler stops the process. A host that handles those signals itself keeps its handlers."""
    with TemporaryDirectory(prefix="evalreport-") as folder:

        def clean_and_stop(number: int, frame: object) -> None:
            shutil.rmtree(folder, ignore_errors=True)
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            os._exit(128 + number)  # a container's first process survives the signal

        on_main_thread = threading.current_thread() is threading.main_thread()
        taken = [stop for stop in _STOPS if on_main_thread and signal.getsignal(stop) == signal.SIG_DFL]
        for stop in taken:
            signal.signal(stop, clean_and_stop)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)  # while the handlers still stand
            for stop in taken:
                signal.signal(stop, signal.SIG_DFL)
