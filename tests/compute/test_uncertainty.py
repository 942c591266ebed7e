import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

from evalreport.metrics import CATALOGUE
from evalreport.significance import holm
from tests.support import KEYS, MULTILABEL, TASKS, TWO_MODELS, binary, everything, multiclass, multilabel, record, run

SCORES = pl.col("^[ab](_.*)?$")
SAMPLE_VARIANCE = ["roc_auc", "gini"]  # DeLong divides by n − 1, and has a test of its own


@pytest.mark.parametrize(("cluster", "costs"), [(None, "n"), (None, 3), ("unit", "n"), ("unit", 3)])
@pytest.mark.parametrize("task", TASKS)
def test_standard_errors_match_finite_differences_in_each_units_weight(task, cluster, costs, monkeypatch):
    """A unit is a row or a cluster. A group for each nudge of each unit's weight gives every derivative in one run."""
    monkeypatch.setattr("evalreport.significance.ROUGH_BELOW", 0)  # or a pair's derivatives are those at mean counts
    make, config = TASKS[task]
    frame, step = make(40, seed=4).with_columns(pl.col("^[ab](_.*)?$").round(1).clip(0.05, 0.95)), 1e-5
    frame = frame.with_columns(unit=pl.int_range(40) ** 2 % 23 if cluster else pl.int_range(40))
    config = config | {"weight": "w", "threshold": 0.45, "baseline": "a", "partial_auc_limit": 0.3}
    config |= everything(task) if costs == "n" else {"costs": {"false_positive": 1, "false_negative": costs}}
    config["metrics"] = [
        *config.get("metrics", ()),
        {"name": "own", "formula": "tp / (1e-30 + fn + 2 * fp)", "direction": "higher"},
    ]
    if task != "binary":  # or the groups would have no test of these
        config["gates"] = [{"metric": "roc_auc", "average": average, "min": 0} for average in ("micro", "weighted")]
    units = frame["unit"].unique().to_list()
    nudged = pl.concat(
        frame.with_columns(pl.col("w") * (1 + sign * step * (pl.col("unit") == unit)), g=pl.lit(f"{unit:02}{sign:+}"))
        for unit in units
        for sign in (1, -1)
    )
    correction = len(units) / (len(units) - 1) if cluster else 1
    report, moved = run(frame, **config, cluster=cluster), run(nudged, **config, segments=["g"])
    keys = [key for key in KEYS if key != "segment"]
    for table, column in (("metrics", "value"), ("comparisons", "difference")):
        up, down = (pl.col(column).filter(pl.col("segment").str.contains(sign, literal=True)) for sign in ("+1", "-1"))
        expected = (
            getattr(moved, table)
            .sort("segment")
            .group_by(keys)
            .agg(expected=(((up - down) / (2 * step)) ** 2).sum().sqrt() * correction**0.5)
        )
        found = getattr(report, table).join(expected, keys, nulls_equal=True).drop_nulls("standard_error")
        plain = found.filter(~pl.col("metric").is_in(SAMPLE_VARIANCE))
        assert plain["metric"].n_unique() >= 18
        assert plain["standard_error"].to_numpy() == pytest.approx(plain["expected"].to_numpy(), rel=1e-6, abs=1e-7)
        if task != "binary":
            averaged = set(plain.select("metric", "average").rows())
            assert averaged >= {("average_precision", "weighted"), ("average_precision", "micro"), ("f1", "macro")}
            assert task == "multiclass" or ("log_loss", "weighted") in averaged
        ratios = (
            found.filter(pl.col("metric").is_in(SAMPLE_VARIANCE))
            .select(pl.col("standard_error") / pl.col("expected"))
            .to_series()
        )
        assert len(ratios) and ratios.is_between(0.98, 1.35).all()


def test_delong_against_its_definition():
    frame = binary(150, decimals=1)
    report, y = run(frame, **TWO_MODELS, baseline="a"), frame["y"].to_numpy() == 1
    wins = {name: (np.sign(frame[name].to_numpy()[y, None] - frame[name].to_numpy()[~y]) + 1) / 2 for name in "ab"}

    def error(pairs):
        return np.sqrt(pairs.mean(axis=1).var(ddof=1) / y.sum() + pairs.mean(axis=0).var(ddof=1) / (~y).sum())

    assert record(report, "roc_auc", model="b")["standard_error"] == pytest.approx(error(wins["b"]), abs=1e-12)
    test, difference = record(report, "roc_auc", "comparisons"), wins["b"] - wins["a"]
    assert test["p_value"] == pytest.approx(2 * stats.norm.sf(abs(difference.mean()) / error(difference)), abs=1e-12)


def test_wilson_and_mcnemar():
    frame = binary(300)
    report = run(frame, **TWO_MODELS, baseline="a", threshold=0.5, confidence_level=0.9)
    right_a, right_b = ((frame[name] >= 0.5) == frame["y"] for name in "ab")
    interval = stats.binomtest(right_a.sum(), 300).proportion_ci(0.9, "wilson")
    found = record(report, "accuracy", model="a")
    assert (found["low"], found["high"]) == pytest.approx(tuple(interval), abs=1e-12)
    only_a, only_b = (right_a & ~right_b).sum(), (right_b & ~right_a).sum()
    chi_square = (only_a - only_b) ** 2 / (only_a + only_b)
    assert record(report, "accuracy", "comparisons")["p_value"] == pytest.approx(
        stats.chi2.sf(chi_square, 1), abs=1e-10
    )


def test_holm():
    assert holm([0.04, np.nan, 0.01, 0.03]) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_identical_models_tie_exactly():
    report = run(binary().with_columns(b="a"), **TWO_MODELS, baseline="a", segments=["g"])
    assert report.comparisons.select("difference", "p_value", "verdict").unique().rows() == [(0, 1, "within_noise")]
    assert report.recommendations["lead"].item() == "tied"


def test_one_positive_gets_no_interval_and_says_so():
    found = record(run(pl.DataFrame({"y": [1, 0, 0, 0], "s": [0.9, 0.8, 0.2, 0.1]}), score="s"), "roc_auc")
    assert (found["value"], found["low"]) == (1, None) and "No interval" in found["note"]


@pytest.mark.parametrize(("score", "area"), [(pl.col("y"), 1), (1 - pl.col("y"), 0), (pl.lit(0.3), 0.5)])
def test_a_roc_auc_without_variance_gets_newcombes_interval(score, area):
    report = run(pl.DataFrame({"y": [1] * 12 + [0] * 50}).with_columns(s=score), score="s")

    def excess(true):
        spread = true * (1 - true) * (1 + 30 * ((1 - true) / (2 - true) + true / (1 + true))) / (12 * 50)
        return (area - true) ** 2 - stats.norm.ppf(0.975) ** 2 * spread

    low = optimize.brentq(excess, 0, area - 1e-9) if area > 0 else 0
    high = optimize.brentq(excess, area + 1e-9, 1) if area < 1 else 1
    found, gini = record(report, "roc_auc"), record(report, "gini")
    assert (found["low"], found["high"], gini["low"]) == pytest.approx((low, high, 2 * low - 1), abs=1e-9)


def test_other_metrics_at_a_bound_get_wilsons_interval_on_the_rarer_class():
    frame = pl.DataFrame({"y": [1] * 12 + [0] * 50})
    report, low = run(frame.with_columns(s="y"), score="s"), stats.binomtest(12, 12).proportion_ci(0.95, "wilson").low
    for metric in ("f1", "average_precision", "balanced_accuracy"):
        assert record(report, metric)["low"] == pytest.approx(low)
    assert record(report, "mcc")["low"] == pytest.approx(2 * low - 1)
    assert record(run(frame.with_columns(p=0), prediction="p"), "f1")["high"] == pytest.approx(1 - low)


@pytest.mark.parametrize("weight", [None, "w"])
def test_an_average_that_no_row_moves_is_not_taken_for_certain(weight):
    """Whatever the rows weigh, one answer for all has a balanced accuracy of 0.5, and the right answers an F1 of 1."""
    constant = run(multilabel(20).with_columns(SCORES * 0), **MULTILABEL, threshold=0.5, weight=weight)
    perfect = run(multiclass(12), prediction="y", weight=weight)
    for average in ("weighted", "micro"):
        for metric, expected in (("balanced_accuracy", 0.5), ("kappa", 0)):
            found = record(constant, metric, model="a", average=average)
            assert found["value"] == pytest.approx(expected) and found["standard_error"] is None
            assert found["low"] < expected - 0.05 and found["high"] > expected + 0.05
        found = record(perfect, "f1", average=average)
        assert (found["value"], found["standard_error"], found["high"]) == (1, None, 1) and found["low"] < 0.8
    one_class = run(multiclass(12).with_columns(p=pl.lit("c3")), prediction="p", weight=weight)
    averages = pl.concat(report.metrics for report in (constant, perfect, one_class)).drop_nulls("average")
    assert averages.filter((pl.col("high") - pl.col("low") < 0.01) | (pl.col("standard_error") < 1e-9)).is_empty()


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("scores", [SCORES * 0 + 0.25, SCORES.round(0)])
def test_every_value_that_can_have_an_interval_has_one(task, scores):
    make, config = TASKS[task]
    frame = make().with_columns(scores)
    testable = [name for name, metric in CATALOGUE.items() if metric.is_measure and not metric.no_interval]
    found = run(frame, **config, threshold=0.5, costs={"false_positive": 1, "false_negative": 2}).metrics.filter(
        pl.col("metric").is_in(testable), pl.col("value").is_not_null()
    )
    assert found.height > 30
    assert found.filter(
        ~(pl.col("value").is_between("low", "high") & (pl.col("low") < pl.col("high"))).fill_null(False)
    ).is_empty()


def test_segments_do_not_change_what_is_shown_of_the_whole():
    frame = binary(500, separations=(1.5, 1.1))
    plain, split = (
        run(frame, **TWO_MODELS, baseline="b", segments=segments).comparisons.filter(segment="{}")
        for segments in ([], ["g", "h", ["g", "h"]])
    )
    assert plain["p_adjusted"].to_list() == pytest.approx(split["p_adjusted"].to_list())
    assert plain["p_adjusted"].is_between(0.005, 0.05).any()


def test_small_groups_are_not_judged():
    frame = binary(400, separations=(4, 0.1)).with_columns(
        g=pl.when(pl.int_range(400) < 25).then(pl.lit("tiny")).otherwise(pl.lit("big"))
    )
    report = run(frame, **TWO_MODELS, baseline="a", segments=["g"])
    assert [record(report, "roc_auc", "comparisons", {"g": group})["verdict"] for group in ("big", "tiny")] == [
        "worse",
        "too_small",
    ]


@pytest.mark.parametrize("task", TASKS)
def test_the_lead_is_tested_without_a_baseline_as_it_is_with_one(task):
    make, config = TASKS[task]
    for metric in ("gini", "f1", "log_loss"):
        alone, based = (
            run(make(300), **config, primary_metric=metric, **more).recommendations for more in ({}, {"baseline": "b"})
        )
        assert alone["lead_p_value"].item() == pytest.approx(based["lead_p_value"].item(), rel=1e-6)


@pytest.mark.slow
def test_intervals_cover_and_paired_tests_hold_their_level():
    """Each group is one simulated test set, with about 200 positives."""
    samples, rows = 1500, 2000
    frame = binary(samples * rows, seed=7, prevalence=0.1, separations=(1.5, 1.5)).with_columns(
        g=pl.int_range(samples * rows) // rows
    )
    report = run(frame, **TWO_MODELS, baseline="a", threshold=0.25, segments=["g"])
    for metric in ("roc_auc", "average_precision", "average_precision_adjusted", "f1", "log_loss"):
        truth, in_groups = record(report, metric, model="a")["value"], pl.col("segment") != "{}"
        intervals = report.metrics.filter(in_groups, metric=metric, model="a")
        coverage = ((intervals["low"] <= truth) & (truth <= intervals["high"])).sum() / samples
        false_alarms = (report.comparisons.filter(in_groups, metric=metric)["p_value"] < 0.05).sum() / samples
        print(f"{CATALOGUE[metric].title}: coverage {coverage:.1%}, false alarms {false_alarms:.1%}")
        assert 0.92 <= coverage <= 0.975 and 0.02 <= false_alarms <= 0.08
