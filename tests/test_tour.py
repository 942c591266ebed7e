"""The tables of docs/architecture.md are what a real run of its example computes."""

import re
import sys
import threading
from collections import defaultdict

import polars as pl

import evalreport
from evalreport.compute.plan import Subject
from evalreport.compute.rows import Rows
from evalreport.metrics.formulas import CELLS
from tests.support import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")


def run_and_watch(config):
    """The report, and what each function in compute/ returned, by the function's name."""
    returned = defaultdict(list)

    def watch(frame, event, value):
        if event == "return" and frame.f_globals.get("__name__", "").startswith("evalreport.compute"):
            returned[frame.f_code.co_name].append(value)

    threading.setprofile(watch)
    sys.setprofile(watch)
    try:
        return evalreport.evaluate(config), returned
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


def tables_of_the_run(config):
    report, returned = run_and_watch(config)
    rows = next(value for value in returned["of"] if isinstance(value, Rows)).partitions[0]()
    sweep = next(table for table in returned["sweep_of"] if table["score"][0] == rows["score_0_0"].max())
    cube = returned["count_outcomes"][0]["by_class"][Subject(0)]
    counts = returned["contingency_tables"][0]
    by_row = next(value for value in returned["of"] if isinstance(value, pl.DataFrame) and "roc_auc" in value)
    estimates = pl.concat([returned["count_metrics"][0], returned["curve_metrics"][0][0]])
    followed = pl.col("metric").is_in(["f1", "roc_auc"])
    yield rows
    yield sweep.filter(curve=0)["score", "positives", "tied", "above", "tp", "fp", "tp_before", "fp_before"]
    yield cube["group", "class", "truth", "flagged", "bin", "weight", "squared_weight", "probability", "brier"]
    yield counts["model", "group", "class", "threshold", "tp", "fp", "fn", "tn"]
    yield returned["by_cell"][0].head(4).select(pl.Series("cell", CELLS), "f1")
    yield rows["row", "truth_0", "score_0_0"].hstack(by_row["roc_auc", "average_precision"])
    yield estimates.filter(followed, model=0)["model", "baseline", "group", "metric", "value", "variance", "status"]
    results = report.metrics.filter(followed, model="new")
    yield results["model", "segment", "metric", "value", "standard_error", "low", "high"]


def text(value):
    if isinstance(value, float):
        return f"{round(value, 4) + 0:g}"
    return "null" if value is None else str(value).lower()


def printed(table):
    columns = [[column.name, *map(text, column)] for column in table]
    aligned = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
    return "".join("  ".join(line) + "\n" for line in zip(*aligned, strict=True))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_tour_prints_real_tables(tmp_path):
    (tmp_path / "predictions.csv").write_text(blocks("csv")[0])
    (tmp_path / "config.yaml").write_text(blocks("yaml")[0])
    computed = list(map(printed, tables_of_the_run(tmp_path / "config.yaml")))
    assert blocks("text") == computed, "The page should show:\n\n" + "\n".join(computed)
