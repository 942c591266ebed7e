"""Which files evalreport wrote. Only those are ever replaced or removed.

Each is known by a mark in its own content. A list of them would go stale when git or DVC restores an earlier one.
"""

import json
import re
from pathlib import Path

from evalreport.errors import InputError
from evalreport.render import exports
from evalreport.results import Results
from evalreport.results.store import saved_facts

PDF_IDENTIFIER = b"evalreport"
_OPENINGS = {
    "report.html": rb'<!DOCTYPE html>\s+<html lang="en">\s+<head>\s+<meta charset="utf-8">\s+'
    rb'<meta name="generator" content="evalreport ',
    "metrics.csv": rb"dataset,model,segment,group,class,average,metric,value,standard_error,low,high,rows,note,"
    rb"error_bound\b",
    "sweeps.csv": rb"dataset,model,segment,group,class,threshold,tp,fp,fn,tn,chosen,precision,recall,",
    "summary.md": rb"<!-- evalreport -->\s",
    "junit.xml": rb'<\?xml version="1.0" encoding="utf-8"\?>\s+<testsuites name="evalreport" tests=',
    "report.json": rb'\{\s+"format_version": \d+,\s+"verdict": [^,]+,\s+"run": \{"version": "[^"]+", "run_id": ',
}


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name == "metrics.json":
        return exports.is_sealed(path.read_bytes()) or _is_of_the_report_beside_it(path)
    if path.name == "report.pdf":
        return b"/ID [(" + PDF_IDENTIFIER + b") (" in path.read_bytes()
    with path.open("rb") as file:
        if re.match(_OPENINGS[path.name], file.read(1000)):
            return True
    return path.name == "report.json" and saved_facts(path) is not None  # laid out anew, as by jq


def _is_of_the_report_beside_it(path: Path) -> bool:
    """For a metrics.json without a seal: from version 0.1.0, or stripped of trailing spaces."""
    try:
        return bool(json.loads(path.read_bytes()) == json.loads(exports.metrics_tree(Results.load(path.parent))))
    except (InputError, ValueError, RecursionError):
        return False
