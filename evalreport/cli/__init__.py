"""The `evalreport` command: arguments in, terminal output and an exit code out."""

import atexit
import ctypes
import gc
import math
import os
import sys

from evalreport import machine
from evalreport.cli.commands import app

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _reuse_freed_memory() -> None:
    """By default glibc hands each large array back to the system, and the next one pays for fresh pages."""
    # Polars' allocator gives each thread pools of its own, and what one thread frees is then of no use to the others.
    os.environ.setdefault("_RJEM_MALLOC_CONF", f"narenas:{math.ceil(machine.cores() / 2)},oversize_threshold:0")
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_MMAP_THRESHOLD, 32 * 2**20)
        tune(_M_TRIM_THRESHOLD, 128 * 2**20)


def main() -> None:
    _reuse_freed_memory()
    atexit.register(gc.freeze)  # the system takes the memory back quicker than a last search for garbage
    app(prog_name="evalreport")
