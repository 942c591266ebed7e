"""Which saved runs come before a run: by the dates of their data, and else by when they first ran."""

from collections.abc import Sequence
from datetime import date

from evalreport.results.facts import RunFacts, Stamp
from evalreport.results.store import Head


def runs_before(stamp: Stamp, saved: Sequence[Head]) -> list[Head]:
    """Newest first."""
    newest_first = sorted(saved, key=lambda head: head.run.place, reverse=True)
    before = _without_first_attempts([head for head in newest_first if _is_before(head.run, stamp)])
    if any(not head.failed for head in before):
        return before
    # No date may leave a run with nothing to be checked against.
    files = {head.file for head in before}
    return [head for head in newest_first if head.file in files or _may_be_before(head.run, stamp)]


def _is_before(run: RunFacts, stamp: Stamp) -> bool:
    if stamp.as_of is None and stamp.first_time is None:
        return True  # even where another machine's clock is ahead
    is_an_earlier_attempt = stamp.as_of is not None and run.as_of == stamp.as_of
    return run.place <= stamp.place and not is_an_earlier_attempt


def _may_be_before(run: RunFacts, stamp: Stamp) -> bool:
    """It ran earlier, on the same date's data or on data of no stated date."""
    return stamp.as_of is not None and run.as_of in (None, stamp.as_of) and run.place.time <= stamp.place.time


def _without_first_attempts(newest_first: Sequence[Head]) -> list[Head]:
    """A date that is run again under another id takes the first attempt's place, unless only that one passed."""
    kept, run_later, passed_later = [], set[date | None](), set[date | None]()
    for head in newest_first:
        day = head.run.as_of
        is_replaced = day in (run_later if head.failed else passed_later)
        if day is None or not is_replaced:
            kept.append(head)
        run_later.add(day)
        if not head.failed:
            passed_later.add(day)
    return kept
