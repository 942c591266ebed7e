"""Which files evalreport wrote. Only those are ever replaced or removed.

Each is known by a mark in its own content. A list of them would go stale when git or DVC restores an earlier one.
"""

import json
from pathlib import Path

from evalreport.errors import InputError
from evalreport.render import exports
from evalreport.results import Results
from evalreport.results.store import is_report

PDF_IDENTIFIER = b"evalreport"
_OPENINGS = {
    "report.html": '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="generator" content="evalreport ',
    "metrics.csv": exports.METRICS_HEADER + "\n",
    "sweeps.csv": exports.SWEEPS_HEADER + "\n",
    "summary.md": "<!-- evalreport -->\n",
    "junit.xml": '<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="evalreport" tests=',
}


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name == "report.json":
        return is_report(path)
    if path.name == "report.pdf":
        return b"/ID [(" + PDF_IDENTIFIER + b") (" in path.read_bytes()
    # As text, so that the line ends and byte-order mark that git or an editor adds do not count.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if path.name == "metrics.json":
            return exports.is_sealed(file.read().encode()) or _is_of_the_report_beside_it(path)
        return file.read(1000).startswith(_OPENINGS[path.name])


def _is_of_the_report_beside_it(path: Path) -> bool:
    """For a metrics.json without a seal: from version 0.1.0, or stripped of trailing spaces."""
    try:
        return bool(json.loads(path.read_bytes()) == json.loads(exports.metrics_tree(Results.load(path.parent))))
    except (InputError, ValueError, RecursionError):
        return False
