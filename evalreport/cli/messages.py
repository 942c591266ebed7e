"""Progress, warnings and errors on stderr, and the exit code that each failure gets."""

import io
import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import typer

from evalreport.cli.streams import say
from evalreport.errors import EvalReportError, InputError
from evalreport.progress import logger
from evalreport.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress

MACHINE_FAILED, BAD_INPUT, GATE_FAILED = 1, 2, 3
SHORT_RUN_SECONDS = 2  # a shorter run shows no progress
LINE_SECONDS = 10  # between lines about the same step
_BUG = "evalreport has a bug. Please report it with the lines below."


class _JsonLines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._stderr = sys.stderr

    def emit(self, record: logging.LogRecord) -> None:
        line = {"time": datetime.fromtimestamp(record.created, UTC).isoformat(), "level": record.levelname.lower()}
        extras = {name: getattr(record, name, None) for name in ("event", "code", "done", "total", "exit_code")}
        extras["traceback"] = record.exc_info and logging.Formatter().formatException(record.exc_info)
        line |= {"message": record.getMessage()} | {name: value for name, value in extras.items() if value is not None}
        say(self._stderr, json.dumps(line))


class _Text(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._started = time.monotonic()
        self._last = ("", 0.0)
        self._bar: Progress | None = None

    def emit(self, record: logging.LogRecord) -> None:
        elapsed, message = time.monotonic() - self._started, record.getMessage()
        if getattr(record, "event", None) != "progress":
            self.close()
            prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
            say(sys.stderr, prefix + "\n".join(map(printable, self.format(record).splitlines())))
        elif elapsed >= SHORT_RUN_SECONDS:
            done, total = getattr(record, "done", None), getattr(record, "total", None)
            text = printable(message) + (f" ({done} of {total})" if total else "")
            if sys.stderr and sys.stderr.isatty():
                self._draw(text, done, total)
            elif message != self._last[0] or elapsed - self._last[1] >= LINE_SECONDS:
                self._last = (message, elapsed)
                say(sys.stderr, f"[{elapsed:.0f} s] {text}")

    def _draw(self, text: str, done: int | None, total: int | None) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        if self._bar is None:
            self._bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                console=Console(stderr=True),
                transient=True,
            )
            self._bar.start()
        for task in self._bar.task_ids:
            self._bar.remove_task(task)
        self._bar.add_task(text, completed=done or 0, total=total)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def _explained(error: Exception) -> str | None:
    """None for a bug."""
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. Set compute.memory_limit lower, so that the run streams, or add memory."
    if isinstance(error, OSError):
        return f"{str(error) or type(error).__name__}."
    return str(error) if isinstance(error, EvalReportError) else None


@contextmanager
def reporting(quiet: bool = False, as_json: bool = False) -> Iterator[None]:
    handler = _JsonLines() if as_json else _Text()
    level, propagate = logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.propagate = False
    try:
        # Libraries such as MLflow print log lines and Python warnings of their own, which are not JSON.
        with redirect_stderr(io.StringIO()) if as_json else nullcontext():
            yield
    except typer.Exit:
        raise
    except Exception as error:
        code, message = BAD_INPUT if isinstance(error, InputError) else MACHINE_FAILED, _explained(error)
        logger.error("%s", message or _BUG, exc_info=not message, extra={"event": "error", "exit_code": code})
        raise typer.Exit(code) from None
    finally:
        handler.close()
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
