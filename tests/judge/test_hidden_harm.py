"""Harm that brings its own noise with it must not excuse itself: a large amount, a broken cluster, an emptying cell."""

import numpy as np
import polars as pl
import pytest

from tests.support import record, run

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


@pytest.mark.parametrize("negative_weight", [1, 100, 10_000])
def test_missing_a_large_amount_among_sampled_negatives(negative_weight):
    y = ROW < 40
    frame = pl.DataFrame({"y": y, "amount": np.where(ROW == 0, 1e7, 50.0), "w": np.where(y, 1, negative_weight)})
    frame = frame.with_columns(old=pl.Series(ROW < 36), m1=pl.Series((ROW > 0) & (ROW < 36)), m2=False)
    costs = {"false_positive": 1, "false_negative": "amount"}
    assert blocks(frame, {"metric": "cost", "no_worse_than": "baseline"}, costs=costs, weight="w") == [True, True]


def test_a_mistake_is_sized_by_the_weights_of_its_own_group():
    """Negatives are sampled in one group only. There the dearer mistake is a false alarm, and elsewhere a miss."""
    y, sampled = ROW % 10 == 0, ROW < 1000
    frame = pl.DataFrame({"y": y, "a": y, "b": y, "g": sampled, "w": np.where(sampled & ~y, 1000, 1)})
    keys = {"models": {name: {"prediction": name} for name in "ab"}, "baseline": "a", "weight": "w", "segments": ["g"]}
    tests = run(frame, **keys, costs={"false_positive": 2, "false_negative": 30}).comparisons.filter(metric="cost")
    assert sorted(tests["mistake"]) == pytest.approx([2, 2, 30], rel=0.01)


@pytest.mark.parametrize("keys", [{}, {"cluster": "pair"}])
def test_recall_by_value_that_loses_a_large_amount_too(keys):
    frame = pl.DataFrame({"y": ROW < 200, "amount": np.where(ROW < 2, 1e5, 50.0), "pair": ROW // 2, "old": ROW < 200})
    frame = frame.with_columns(m1=pl.Series((ROW > 0) & (ROW < 100)), m2=pl.Series(ROW == 5), m3=pl.Series(ROW == 500))
    costs = {"false_positive": 1, "false_negative": "amount"}
    assert blocks(frame, {"metric": "recall_by_value", "no_worse_than": "baseline"}, costs=costs, **keys) == [True] * 3


def odds(false_alarms, caught=50):
    return (caught > ROW) | ((ROW >= 100) & (100 + false_alarms > ROW))


@pytest.mark.parametrize("metric", ["positive_likelihood_ratio", "own"])
def test_a_baseline_with_one_false_alarm_excuses_no_coin_flip(metric):
    """With forty models, the correction asks for more than the plain reach of the baseline's interval can give."""
    models = {"m_same": odds(1), "m_three": odds(3), "m_none": odds(950, caught=0)}
    frame = pl.DataFrame({"y": ROW < 100, "old": odds(1), **models, **{f"m{n}": odds(950) for n in range(37)}})
    gate = {"metric": metric, "no_worse_than": "baseline"}
    own = {"name": "own", "formula": "tp / fp", "direction": "higher"}
    assert blocks(frame, gate, metrics=[own]) == [False, False] + [True] * 38
    assert not any(blocks(frame["y", "old", "m0"], gate | {"margin": 900}, metrics=[own]))


def test_a_coin_flip_is_called_worse_than_a_baseline_with_one_false_alarm():
    frame = pl.DataFrame({"y": ROW < 100, "a": odds(1), "b": odds(950)})
    keys = {"models": {name: {"prediction": name} for name in "ab"}, "metrics": ["positive_likelihood_ratio"]}
    test = record(run(frame, **keys, baseline="a"), "positive_likelihood_ratio", "comparisons")
    assert test["verdict"] == "worse" and test["high"] < 0
    assert test["low"] == pytest.approx(test["difference"] - 1.96 * test["standard_error"], rel=1e-3)


@pytest.mark.parametrize(
    ("metric", "side", "unprovable", "provable"),
    [
        ("cost", "max", 0.1, 1),
        ("negative_likelihood_ratio", "max", 0.04, 0.2),
        ("own", "min", 0.96, 0.8),
        ("recall_by_value", "min", 0.93, 0.7),
    ],
)
def test_a_miss_proves_no_more_of_a_cost_or_a_formula_in_clusters(metric, side, unprovable, provable):
    y, amount = ROW % 2 == 0, np.where(ROW % 4 == 0, 1, 9)
    frame = pl.DataFrame({"y": y, "site": ROW // 40, "amount": amount, "old": y, "m0": y, "m1": y & (ROW > 0)})
    keys = {
        "cluster": "site",
        "costs": {"false_positive": 1, "false_negative": "amount"},
        "metrics": [{"name": "own", "formula": "tp / (tp + fn)"}],
    }
    gate = {"metric": metric, "strictness": "strict"}
    assert blocks(frame, gate | {side: unprovable}, **keys) == [True, True]
    assert blocks(frame, gate | {side: provable}, **keys) == [False, False]


def test_a_miss_proves_no_more_of_f1_than_none_does():
    frame = pl.DataFrame({"y": ROW < 100, "old": ROW < 100, "m0": ROW < 100, "m1": ROW < 99})
    for limit in np.linspace(0.96, 0.975, 16):
        perfect, one_miss = (
            blocks(frame["y", "old", name], {"metric": "f1", "min": limit, "strictness": "strict", "models": [name]})
            for name in ("m0", "m1")
        )
        assert perfect <= one_miss


def test_a_formula_that_no_single_cell_moves_is_not_certain():
    frame, own = pl.DataFrame({"y": ROW < 200, "old": ROW < 200, "m": ROW < 200}), {"name": "own", "formula": "fp * fn"}
    assert blocks(frame, {"metric": "own", "max": 0.001, "strictness": "strict"}, metrics=[own]) == [True]


@pytest.mark.parametrize(("metric", "large"), [("cost", 1e6), ("recall_by_value", 5000)])
def test_in_a_group_a_large_amount_fails_only_beside_more_mistakes(metric, large):
    y, old = ROW % 1000 < 200, ROW % 1000 < 190
    frame = pl.DataFrame({"y": y, "g": ROW // 1000, "amount": np.where(ROW == 0, large, 50.0), "old": old})
    frame = frame.with_columns(
        m_unlucky=pl.Series(old & (ROW > 0)),
        m_worse=pl.Series(old & (ROW > 40)),
    )
    gate = {"metric": metric, "no_worse_than": "baseline", "segments": ["g"]}
    keys = {"costs": {"false_positive": 1, "false_negative": "amount"}, "segments": ["g"]}
    assert blocks(frame, gate, **keys) == [False, False, True, False]


def test_unseen_clusters_hold_as_much_of_each_class_as_the_seen_ones():
    """Each of 50 sites has 2 positives and 38 negatives. The amounts differ within a site, and not between sites."""
    y = ROW % 20 == 0
    frame = pl.DataFrame({"y": y, "site": ROW // 40, "amount": np.where(ROW % 40, 10, 190), "p": y})
    own = {"name": "own", "formula": "fp / (fp + tn)", "direction": "lower"}
    costs = {"false_positive": 0, "false_negative": "amount"}
    report = run(frame, prediction="p", cluster="site", costs=costs, metrics=[own, "positive_likelihood_ratio"])
    unseen = 1.96**2
    for metric, end, expected in [
        ("own", "high", unseen / 50),
        ("recall_by_value", "low", 50 / (50 + unseen)),
        ("cost", "high", unseen * 200 / (2000 + unseen * 2)),
    ]:
        found = record(report, metric)
        assert found["with_unseen_clusters"] == pytest.approx(expected, rel=1e-3)
        assert found[end] == pytest.approx(expected, rel=0.1)  # or one mistake would prove more than none
    assert record(report, "positive_likelihood_ratio")["with_unseen_clusters"] is None
