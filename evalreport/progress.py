"""Steps of a run, told to the `evalreport` logger so that each host shows them in its own way."""

import logging

logger = logging.getLogger("evalreport")


def step(message: str, done: int | None = None, total: int | None = None) -> None:
    """With `done` and `total`, a terminal draws a bar."""
    logger.info("%s", message, extra={"event": "progress", "done": done, "total": total})


def announce(message: str) -> None:
    """A choice made on the user's behalf, shown however short the run is."""
    logger.info("%s", message, extra={"event": "choice"})


def warn(code: str, message: str) -> None:
    logger.warning("%s", message, extra={"event": "warning", "code": code})
