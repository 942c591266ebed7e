"""The same input gives the same bits, however Polars shares the rows among its threads."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from evalreport.compute.totals import added, aggregate
from tests.support import TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass

ROWS = 300_000
# Polars fixes its number of threads when it is imported, so each number takes a process.
RUNS = """
import json, sys, evalreport, polars
for config in json.loads(sys.argv[1]):
    print(json.dumps(json.loads(evalreport.evaluate(config).to_json()) | {"run": None}))
print(polars.thread_pool_size())
"""


def results(configs, threads):
    environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    printed = subprocess.check_output([sys.executable, "-c", RUNS, json.dumps(configs)], env=environment)
    *reports, pool_size = map(json.loads, printed.splitlines())
    assert pool_size == threads
    return reports


def test_large_weighted_runs_repeat_to_the_last_bit_on_any_number_of_threads(tmp_path):
    """Polars shares out only the simplest sums, and those are a multiclass task's."""
    configs = []
    for frame, keys in ((binary(ROWS, prevalence=0.1), TWO_MODELS), (multiclass(ROWS, classes=3), TWO_CLASSIFIERS)):
        frame.write_parquet(path := tmp_path / f"{len(configs)}.parquet", compression="uncompressed")
        common = {"label": "y", "baseline": "a", "weight": "w", "segments": ["g"]}
        configs.append({"datasets": {"test": str(path)}, **common, **keys})
    for alone, threaded in zip(results(configs, threads=1) * 2, results(configs * 2, threads=4), strict=True):
        assert alone["metrics"] and alone["comparisons"]
        assert [table for table in alone if alone[table] != threaded[table]] == []


def test_a_grouped_sum_repeats_to_the_last_bit():
    random = np.random.default_rng(0)
    key, weight = random.integers(0, 12, ROWS), random.random(ROWS)
    frame = pl.DataFrame({"key": key, "weight": weight})
    (sums,) = {tuple(aggregate(frame, ["key"], pl.col("weight").sum()).sort("key")["weight"]) for _ in range(20)}
    assert sums == pytest.approx(np.bincount(key, weight), rel=1e-12)


def test_a_sum_across_columns_has_one_order():
    numbers = np.random.default_rng(0).random((1000, 5))
    a, b, c, d, e = numbers.T
    assert pl.DataFrame(numbers, list("abcde")).select(added("abcde")).to_series().to_list() == [
        *((a + b) + (c + d) + e)
    ]
