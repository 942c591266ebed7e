"""Printing that cannot stop a run. The files and the exit code are the result, whoever is still listening."""

import os
from contextlib import suppress
from typing import TextIO


def say(stream: TextIO | None, text: str) -> None:
    """`stream` is None when it was closed before the start."""
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
    except OSError:  # as behind `| head -1`. Python would flush the rest at exit, fail again and change the exit code
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
