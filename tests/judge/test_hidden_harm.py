"""Harm that brings its own noise with it must not excuse itself: a large amount, a broken cluster, an emptying cell."""

import numpy as np
import polars as pl
import pytest

from tests.support import run

ROW = np.arange(2000)
LENIENT = {"strictness": "lenient"}


def blocks(frame, gate, **keys):
    """For each model but `old`, in order. They share one gate, and so its correction."""
    models = {name: {"prediction": name} for name in frame.columns if name == "old" or name.startswith("m")}
    report = run(frame, models=models, baseline="old", gates=[gate], **keys)
    return report.gates.filter(pl.col("model") != "old")["blocks"].to_list()


@pytest.mark.parametrize("large", [2e4, 1e6])
@pytest.mark.parametrize("gate", [{"no_worse_than": "baseline"}, {"max": 2.5, **LENIENT}])
def test_missing_a_large_amount_too(gate, large):
    y = ROW < 400
    frame = pl.DataFrame({"y": y, "amount": np.where(ROW == 0, large, 100.0), "old": ROW < 360, "m1": ROW < 300})
    frame = frame.with_columns(m2=pl.col("m1") & pl.Series(ROW > 0))
    costs = {"false_positive": 1, "false_negative": "amount"}
    assert blocks(frame, {"metric": "cost", **gate}, costs=costs) == [True, True]


def test_getting_a_whole_cluster_wrong_too():
    y, wrong = ROW % 2 == 0, np.random.default_rng(0).random(2000) < 0.045
    frame = pl.DataFrame({"y": y, "site": ROW // 40, "old": y ^ wrong, "m1": y ^ (wrong | (ROW % 120 == 7))})
    frame = frame.with_columns(m2=pl.when(site=3).then(~pl.col("y")).otherwise("m1"))
    assert blocks(frame, {"metric": "accuracy", "no_worse_than": "baseline"}, cluster="site") == [True, True]


def test_a_miss_proves_no_more_than_none_does_in_clusters():
    y = ROW % 2 == 0
    frame = pl.DataFrame({"y": y, "site": ROW // 40, "old": y, "m1": y, "m2": y & (ROW > 0)})
    gate = {"metric": "recall", "strictness": "strict"}
    assert blocks(frame, gate | {"min": 0.97}, cluster="site") == [True, True]
    assert blocks(frame, gate | {"min": 0.9}, cluster="site") == [False, False]


@pytest.mark.parametrize("gate", [{"no_worse_than": "baseline"}, {"max": 2, **LENIENT}])
def test_a_ratio_whose_denominator_dwindles(gate):
    alarms = (ROW >= 400) & (ROW < 600)
    models = {f"m{caught}": alarms | (caught > ROW) for caught in (50, 10, 3, 2, 1)}
    frame = pl.DataFrame({"y": ROW < 400, "old": alarms | (ROW < 100), **models})
    own = {"name": "own", "formula": "fp / tp", "direction": "lower"}
    assert blocks(frame, {"metric": "own", **gate}, metrics=[own]) == [True] * 5


def test_a_strict_gate_on_a_formula_passes_the_better_values_only():
    frame = pl.DataFrame(
        {"y": ROW < 60, "old": ROW < 60, **{f"m{caught}": caught > ROW for caught in (60, 59, 55, 50)}}
    )
    gate, own = {"metric": "own", "min": 0.88, "strictness": "strict"}, {"name": "own", "formula": "tp / (tp + fn)"}
    assert blocks(frame, gate, metrics=[own]) == [False, False, True, True]
