"""The same input gives the same bits, however Polars shares the rows among its threads."""

import json
import os
import subprocess
import sys

from tests.support import TWO_MODELS, binary

# Polars fixes its number of threads when it is imported, so each number takes a process.
RUNS = """
import json, sys, evalreport, polars
for _ in range(int(sys.argv[2])):
    print(json.dumps(json.loads(evalreport.evaluate(json.loads(sys.argv[1])).to_json()) | {"run": None}))
print(polars.thread_pool_size())
"""


def test_large_weighted_runs_repeat_to_the_last_bit_on_any_number_of_threads(tmp_path):
    binary(300_000, prevalence=0.1).write_parquet(path := tmp_path / "p.parquet", compression="uncompressed")
    config = {"datasets": {"test": str(path)}, "label": "y", **TWO_MODELS, "baseline": "a", "weight": "w"}
    config |= {"segments": ["g", "h"]}

    def results(threads, times):
        environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
        printed = subprocess.check_output([sys.executable, "-c", RUNS, json.dumps(config), str(times)], env=environment)
        *reports, pool_size = map(json.loads, printed.splitlines())
        assert pool_size == threads
        return reports

    (alone,), (first, second) = results(1, times=1), results(4, times=2)
    assert alone["metrics"] and alone["comparisons"]
    assert [name for name in alone if not alone[name] == first[name] == second[name]] == []
