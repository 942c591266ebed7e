"""Which files evalreport wrote. Only those are ever replaced or removed.

Each is known by a mark in its own content. A list of them would go stale when git or DVC restores an earlier one.
"""

import json

from evalreport.errors import InputError
from evalreport.render import exports
from evalreport.render.decision import DECISION_OPENING
from evalreport.render.figures import file_opening
from evalreport.render.workbook import is_workbook
from evalreport.results import Results, mistakes
from evalreport.results.store import is_report
from evalreport.storage import UNREADABLE, Location

PDF_IDENTIFIER = b"evalreport"
_OPENINGS = {
    "report.html": '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="generator" content="evalreport ',
    "metrics.csv": exports.METRICS_HEADER + "\n",
    "sweeps.csv": exports.SWEEPS_HEADER + "\n",
    "summary.md": "<!-- evalreport -->\n",
    "junit.xml": '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="evalreport" tests=',
    "decision.json": DECISION_OPENING,
}


def is_ours(file: Location) -> bool:
    try:
        return bool(file.size()) and _has_our_mark(file)
    except UNREADABLE:
        return False


def _has_our_mark(file: Location) -> bool:
    if file.name == "report.json":
        return is_report(file)
    if file.name == "report.pdf":
        return b"/ID [(" + PDF_IDENTIFIER + b") (" in file.read()
    if file.name == "metrics.json":
        return exports.is_sealed(_text(file.read()).encode()) or _is_of_the_report_beside_it(file)
    if file.name == "mistakes.csv":
        start = _text(file.start(2**16))
        return start.startswith(",".join(mistakes.FIRST)) and f",{','.join(mistakes.LAST)}\n" in start
    if file.name == "report.xlsx":
        return is_workbook(file.read())
    opening = file_opening(file.name) if file.name.endswith(".svg") else _OPENINGS[file.name]
    return _text(file.start(1000)).startswith(opening)


def _text(content: bytes) -> str:
    """Without the line ends and byte-order mark that git or an editor adds."""
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _is_of_the_report_beside_it(file: Location) -> bool:
    """For a metrics.json without a seal: from version 0.1.0, or stripped of trailing spaces."""
    try:
        beside = Results.read(file.parent / "report.json")
        return bool(json.loads(file.read()) == json.loads(exports.metrics_tree(beside)))
    except (InputError, ValueError, RecursionError):
        return False
