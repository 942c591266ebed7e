"""The outputs that other programs read: CSV, JUnit XML and a tree of scalars."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import polars as pl

from evalreport.metrics import PER_CLASS
from evalreport.metrics.record import OfCounts
from evalreport.results import Results
from evalreport.wording import WHOLE_DATASET, describe_segment, printable

SWEPT_METRICS = ("precision", "recall", "false_positive_rate", "f1", "flag_rate")
# Fixed, because other programs load these files by position, and evalreport knows them by their header.
METRICS_HEADER = "dataset,model,segment,group,class,average,metric,value,standard_error,low,high,rows,note,error_bound"
SWEEPS_HEADER = "dataset,model,segment,group,class,threshold,tp,fp,fn,tn,chosen," + ",".join(SWEPT_METRICS)


def with_rates(counts: pl.DataFrame, names: Iterable[str] = SWEPT_METRICS) -> pl.DataFrame:
    formulas = {name: formula for name in names if isinstance(formula := PER_CLASS[name].formula, OfCounts)}
    return counts.with_columns(formula.value.fill_nan(None).alias(name) for name, formula in formulas.items())


def _csv(results: Results, table: pl.DataFrame, header: str) -> str:
    groups = results.groups.select("dataset", "segment", "column", "group")
    table = table.join(groups, ["dataset", "segment"], "left", maintain_order="left")
    table = table.with_columns(segment="column").select(header.split(","))
    # A spreadsheet would run text that starts like a formula. A plain negative number is harmless.
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+@\-]|^[\t\r]") & ~text.str.contains(r"^-\d+(\.\d+)?$")
    return table.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep()).write_csv()


def metrics_csv(results: Results) -> str:
    return _csv(results, results.metrics, METRICS_HEADER)


def sweeps_csv(results: Results) -> str:
    return _csv(results, with_rates(results.sweeps), SWEEPS_HEADER)


def junit(results: Results) -> str:
    checks = results.gates.to_dicts()
    skipped = sum(check["status"] == "undecided" and not check["blocks"] for check in checks)
    totals = {
        "tests": len(checks),
        "failures": sum(check["blocks"] for check in checks),
        "errors": 0,
        "skipped": skipped,
    }
    counts = {name: str(total) for name, total in totals.items()}
    root = ElementTree.Element("testsuites", {"name": "evalreport", **counts})
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": printable(results.run.title), "timestamp": results.run.time[:19], **counts}
    )
    seen: Counter[str] = Counter()
    for check in checks:
        name, reason = (
            printable(f"{check['name']}: {check['model']}, {describe_segment(check['segment'])}"),
            printable(check["reason"]),
        )
        seen[name] += 1
        unique = name if seen[name] == 1 else f"{name} #{seen[name]}"
        case = ElementTree.SubElement(
            suite, "testcase", name=unique, classname=printable(f"evalreport.{check['dataset']}")
        )
        if check["status"] != "pass":  # an undecided check that fails the run must not look harmless
            ElementTree.SubElement(case, "failure" if check["blocks"] else "skipped", message=reason)
        ElementTree.SubElement(case, "system-out").text = reason
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def safe_names(names: Iterable[str], forbidden: str, longest: int = 80) -> dict[str, str]:
    """Each name without the forbidden characters, and numbered where two would become one. Safe names stay."""
    safe = {name: re.sub(forbidden, "_", name)[:longest] for name in names}
    taken = {name for name, own in safe.items() if name == own}
    for name, own in safe.items():
        if name != own:
            safe[name] = next(
                new
                for number in range(1, len(safe) + 2)
                if (new := own if number == 1 else f"{own}_{number}") not in taken
            )
            taken.add(safe[name])
    return safe


def scalars(results: Results) -> list[dict[str, Any]]:
    """The defined whole-dataset values that belong to no single class, each with a `key` such as `f1_macro`."""
    overall = results.metrics.filter(pl.col("class").is_null(), pl.col("value").is_not_null(), segment=WHOLE_DATASET)
    return overall.with_columns(key=pl.concat_str("metric", "average", separator="_", ignore_nulls=True)).to_dicts()


def metrics_tree(results: Results) -> str:
    # DVC reads a dot in a key as nesting.
    datasets = safe_names((dataset.name for dataset in results.run.datasets), r"\.")
    models = safe_names((model.name for model in results.run.task.models), r"\.")
    tree: dict[str, dict[str, dict[str, float]]] = {}
    for record in scalars(results):
        tree.setdefault(datasets[record["dataset"]], {}).setdefault(models[record["model"]], {})[record["key"]] = (
            record["value"]
        )
    body = json.dumps(tree, indent=2, ensure_ascii=False)
    return body + _seal(body.encode()).decode()


def _seal(body: bytes) -> bytes:
    """A checksum, as four lines of that many spaces, by which evalreport knows its file.

    A key would be read as one more dataset.
    """
    return b"\n" + b"".join(b" " * byte + b"\n" for byte in zlib.crc32(body).to_bytes(4))


def is_sealed(data: bytes) -> bool:
    body = data.rstrip()
    return data == body + _seal(body)
