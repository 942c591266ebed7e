"""Seeded simulations on synthetic data. Each group is one test set, and all of them together give the true value."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.support import TWO_MODELS, expit, record, run

pytestmark = pytest.mark.slow
SAMPLES = 2000
METRICS = ("roc_auc", "average_precision", "average_precision_adjusted", "cost")
IN_GROUPS = pl.col("segment") != "{}"


class Design(NamedTuple):
    positives: int
    negatives: int
    area: float
    cluster_rows: int = 1
    negative_weight: int = 1
    amounts: bool = False
    on_average: bool = False  # the number of positives varies from one test set to the next


DESIGNS = {
    "10 positives in 200 rows, ROC AUC 0.85": Design(10, 190, 0.85),
    "The same, with 10 on average": Design(10, 190, 0.85, on_average=True),
    "30 in 600, 0.99": Design(30, 570, 0.99),
    "200 clusters of 5 rows, 0.85": Design(40, 160, 0.85, cluster_rows=5),
    "200 positives and 2,000 negatives of weight 100, 0.95": Design(200, 2000, 0.95, negative_weight=100),
    "50 in 1,000, 0.95": Design(50, 950, 0.95),
    "100 in 1,000, 0.9, with log-normal amounts": Design(100, 900, 0.9, amounts=True),
}


def simulate(design, seed=11):
    """Two equally good models with correlated errors. A cluster shares its label and 70% of each model's noise."""
    random, units = np.random.default_rng(seed), design.positives + design.negatives
    separation = np.sqrt(2) * stats.norm.ppf(design.area)
    unit = np.arange(SAMPLES * units).repeat(design.cluster_rows)
    place = random.integers(units, size=SAMPLES * units)[unit] if design.on_average else unit % units
    label = place < design.positives

    def noise():
        return np.sqrt(0.7) * random.normal(size=SAMPLES * units)[unit] + np.sqrt(0.3) * random.normal(size=len(unit))

    shared, prior = noise(), np.log(design.positives / design.negatives / design.negative_weight)
    scores = {name: separation * (label - 0.5) + 0.8 * shared + 0.6 * noise() for name in "ab"}
    return pl.DataFrame(
        {
            "y": label.astype(int),
            "g": unit // units,
            "unit": unit,
            "w": np.where(label, 1.0, design.negative_weight),
            "amount": random.lognormal(np.log(10) - 0.5, 1, len(unit)),
            **{name: expit(separation * score + prior) for name, score in scores.items()},
        }
    )


def evaluate(design, frame, **keys):
    """A miss costs ten false alarms, and the threshold is the cheapest one for calibrated scores."""
    return run(
        frame,
        **TWO_MODELS,
        baseline="a",
        threshold=1 / 11,
        costs={"false_positive": 1, "false_negative": "amount" if design.amounts else 10},
        segments=["g"],
        cluster="unit" if design.cluster_rows > 1 else None,
        weight="w" if design.negative_weight > 1 else None,
        **keys,
    )


def coverage_and_width(report, metric, **scope):
    truth = record(report, metric, model="a", **scope)["value"]
    intervals = report.metrics.filter(IN_GROUPS, pl.col("value").is_not_null(), metric=metric, model="a", **scope)
    covers = pl.lit(truth).is_between("low", "high").fill_null(False)
    return intervals.select(covers.mean(), (pl.col("high") - pl.col("low")).median()).row(0), truth


def false_alarms(report, metric, **scope):
    """Among the tests that give a verdict, each at the 5% level, and how many do."""
    judged = ~pl.col("verdict").is_in(["too_small", "untested"])
    tests = report.comparisons.filter(IN_GROUPS, judged, metric=metric, **scope)
    return (tests["p_value"] < 0.05).mean(), tests.height


@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_cover_and_tests_keep_their_level_on_hard_data(name):
    design = DESIGNS[name]
    report, failures = evaluate(design, simulate(design)), []
    for metric in METRICS:
        ((coverage, width), truth), (alarms, tests) = coverage_and_width(report, metric), false_alarms(report, metric)
        print(f"{name} | {metric} | {truth:.3g} | {coverage:.1%} | {width:.2g} | {alarms:.1%} of {tests}")
        if coverage < 0.92 or alarms > 0.09 or tests < SAMPLES / 2:
            failures.append(metric)
    assert not failures


def test_macro_f1_with_three_rows_in_each_rare_class_keeps_its_level():
    """Two classes of 85 rows and ten of 3. Each model is right on 70% of the rows, and its errors go anywhere."""
    random, label = np.random.default_rng(12), np.tile(np.repeat(np.arange(12), [85, 85, *[3] * 10]), SAMPLES)
    frame, shared = pl.DataFrame({"y": label, "g": np.arange(len(label)) // 200}), random.normal(size=len(label))
    for name in "ab":
        right = 0.6 * shared + 0.8 * random.normal(size=len(label)) < stats.norm.ppf(0.7)
        frame = frame.with_columns(pl.Series(name, np.where(right, label, random.permutation(label))))
    report = run(frame, models={name: {"prediction": name} for name in "ab"}, baseline="a", segments=["g"])
    alarms, tests = false_alarms(report, "f1", average="macro")
    print(f"macro F1 with 3 rows in each rare class | {alarms:.1%} of {tests}")
    assert tests == SAMPLES and 0.01 <= alarms <= 0.08


CLUSTERS, AMOUNTS = "200 clusters of 5 rows, 0.85", "100 in 1,000, 0.9, with log-normal amounts"


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        (CLUSTERS, "cost"),
        (AMOUNTS, "cost"),
        (AMOUNTS, "recall_by_value"),
        ("30 in 600, 0.99", "positive_likelihood_ratio"),
    ],
)
def test_the_cap_on_the_noise_that_may_excuse_harm_fails_few_equal_models(name, metric):
    """Each test set is a run of its own, since a gate corrects over its groups."""
    design, gates, runs = DESIGNS[name], [{"metric": metric, "no_worse_than": "baseline"}], 150
    frames = simulate(design).partition_by("g")[:runs]
    failed = sum(evaluate(design, frame, gates=gates).verdict == "fail" for frame in frames)
    print(f"{name} | a gate on {metric} fails {failed} of {runs} equal models")
    assert failed <= 0.09 * runs


def test_large_amounts_fail_few_equal_models_in_groups_under_the_cap():
    row, runs, failed = np.arange(4000), 150, Counter()
    y, costs = row % 4 == 0, {"false_positive": 1, "false_negative": "amount"}
    keys = {"models": {name: {"prediction": name} for name in "ab"}, "baseline": "a", "segments": ["g"]}
    gate = {"metric": "recall_by_value", "no_worse_than": "baseline"}
    gates = [gate | {"name": "whole"}, gate | {"name": "groups", "segments": ["g"]}]
    for random in map(np.random.default_rng, range(runs)):
        flags = {name: random.random(row.size) < np.where(y, 0.95, 0.05) for name in "ab"}
        frame = pl.DataFrame({"y": y, "g": row // 400, "amount": random.lognormal(3, 1.5, row.size), **flags})
        failed.update(set(run(frame, **keys, costs=costs, gates=gates).gates.filter("blocks")["name"]))
    print(f"of {runs} equal models with large amounts, gates fail {dict(failed)}")
    assert failed["groups"] <= 0.09 * runs and failed["whole"] <= 0.2 * runs
