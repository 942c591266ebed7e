"""The `evalreport` command: arguments in, terminal output and an exit code out."""

import ctypes
import sys

from evalreport.cli.commands import app

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _reuse_freed_memory() -> None:
    """By default glibc hands each large array back to the system, and the next one pays for fresh pages."""
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_MMAP_THRESHOLD, 32 * 2**20)
        tune(_M_TRIM_THRESHOLD, 128 * 2**20)


def main() -> None:
    _reuse_freed_memory()
    app(prog_name="evalreport")
