from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalreport
from tests.support import binary, codes, record, run, value

LIMITS = {"min_recall": "0.6", "min_precision": "0.5", "max_false_positive_rate": "0.3", "max_flag_rate": "0.4"}
COSTS = {"false_positive": 2, "false_negative": 5}
rows = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 9), st.integers(1, 3)), max_size=16)


def brute_force(table, rule):
    """In exact fractions, over every observed score."""
    allowed = []
    for threshold in {score for _, score, _ in table}:
        tp, fp, fn, tn = (
            Fraction(sum(n for y, s, n in table if (y, s >= threshold) == cell))
            for cell in ((1, 1), (0, 1), (1, 0), (0, 0))
        )
        recall, precision, alarms, limit = tp / (tp + fn), tp / (tp + fp), fp / (fp + tn), Fraction(LIMITS.get(rule, 0))
        merit, meets = {
            "max_f1": (2 * tp / (2 * tp + fp + fn), True),
            "max_f_beta": (5 * tp / (5 * tp + 4 * fn + fp), True),
            "closest_to_corner": (-((1 - recall) ** 2) - alarms**2, True),
            "youden": (recall - alarms, True),
            "min_cost": (-2 * fp - 5 * fn, True),
            "min_recall": (precision, recall >= limit),
            "min_precision": (recall, precision >= limit),
            "max_false_positive_rate": (recall, alarms <= limit),
            "max_flag_rate": (recall, (tp + fp) / (tp + fp + fn + tn) <= limit),
        }[rule]
        allowed += [(merit, threshold)] * meets
    return max(allowed)[1] if allowed else None


@given(rows, st.integers(0, 9), st.integers(0, 9))
@settings(max_examples=20)
def test_every_rule_against_a_brute_force_search(table, positive, negative):
    table = [*table, (1, positive, 1), (0, negative, 1)]
    rules = {rule: rule for rule in ("max_f1", "max_f_beta", "closest_to_corner", "youden", "min_cost")}
    rules |= {rule: {rule: limit} for rule, limit in LIMITS.items()}
    models = {name: {"score": "s", "threshold": rule} for name, rule in rules.items()}
    report = run(pl.DataFrame(table, ["y", "s", "n"], orient="row"), models=models, weight="n", costs=COSTS)
    assert {rule: value(report, "threshold", model=rule) for rule in rules} == {
        rule: brute_force(table, rule) for rule in rules
    }


def test_thresholds_tuned_on_one_dataset_apply_to_the_other():
    frames = {"test": binary(seed=2), "validation": binary(seed=1)}
    report = evalreport.evaluate(
        {"label": "y", "score": "a", "tune_on": "validation", "primary_dataset": "test", "costs": COSTS}, frames
    )
    assert value(report, "threshold", dataset="test") == value(
        run(frames["validation"], score="a", costs=COSTS), "threshold"
    )
    assert "threshold_tuned_in_sample" not in codes(report)
    for rule in report.thresholds.filter(dataset="test").drop_nulls("threshold").to_dicts():
        flagged = frames["test"].filter(pl.col("a") >= rule["threshold"])["y"]
        assert (rule["tp"], rule["fp"]) == (flagged.sum(), len(flagged) - flagged.sum())
        assert rule["cost"] == 2 * rule["fp"] + 5 * rule["fn"]
    costs = dict(report.thresholds.filter(dataset="test").select("rule", "cost").rows())
    positives = frames["test"]["y"].sum()
    assert (costs["flag_nothing"], costs["flag_everything"]) == (5 * positives, 2 * (600 - positives))


def test_an_unreachable_rule_leaves_its_metrics_undefined():
    report = run(
        pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.9, 0.7, 0.5, 0.3]}), score="s", threshold={"min_precision": 0.9}
    )
    assert "threshold_unreachable" in codes(report)
    assert value(report, "tp") is None and "no threshold" in record(report, "recall")["note"]
    assert (value(report, "roc_auc"), value(report, "prevalence")) == (0.25, 0.5)


@pytest.mark.parametrize(("miss", "warns"), [(0.1, True), (10, False)])
def test_it_is_said_when_flagging_nothing_is_cheaper(miss, warns):
    report = run(
        pl.DataFrame({"y": [0, 1, 0], "s": [0.9, 0.7, 0.5]}),
        score="s",
        costs={"false_positive": 1, "false_negative": miss},
    )
    assert ("flagging_nothing_is_cheaper" in codes(report)) == warns
