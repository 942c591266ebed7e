"""The intervals and tests for few positives, few mistakes and sampled negatives."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats
from sklearn import metrics as sk

from tests.support import TWO_MODELS, binary, codes, multiclass, record, run

Z = stats.norm.ppf(0.975)


def wilson(share, rows):
    return np.sort(np.roots([1 + Z**2 / rows, -2 * share - Z**2 / rows, share**2]))


def ends(found):
    return found["low"], found["high"]


def on_the_logit_scale(found):
    value = found["value"]
    return special.expit(special.logit(value) + np.array([-Z, Z]) * found["standard_error"] / (value * (1 - value)))


def test_roc_auc_with_few_positives_reaches_as_far_as_newcombes_interval():
    frame = binary(200, prevalence=0.06, seed=1)
    found, positives = record(run(frame, score="a"), "roc_auc"), frame["y"].sum()

    def excess(true):
        overlap = (1 - true) / (2 - true) + true / (1 + true)
        return (found["value"] - true) ** 2 - Z**2 * true * (1 - true) * (1 + 99 * overlap) / positives / (
            200 - positives
        )

    low, high = optimize.brentq(excess, 0, found["value"]), optimize.brentq(excess, found["value"], 1)
    delong = on_the_logit_scale(found)
    assert ends(found) == pytest.approx((min(low, delong[0]), max(high, delong[1])))
    assert ends(found) != pytest.approx(tuple(delong))


def test_many_positives_keep_the_usual_intervals():
    report = run(binary(2000), score="a")
    for metric in ("roc_auc", "average_precision"):
        assert ends(record(report, metric)) == pytest.approx(tuple(on_the_logit_scale(record(report, metric))))


def test_no_end_of_an_interval_jumps_up_as_a_model_gets_worse():
    """Each group has five more misranked pairs of rows than the last, across the change of method."""
    negatives, steps = np.arange(100.0), range(300, 1000, 5)
    groups = []
    for step in steps:
        drops = (step + np.arange(60)) // 60  # shared out evenly among the positives
        scores = np.concatenate([negatives, 99.5 - drops])
        groups.append(pl.DataFrame({"y": [0] * 100 + [1] * 60, "s": scores, "g": f"{step:04}"}))
    report = run(pl.concat(groups), score="s", segments=["g"])
    lows = report.metrics.filter(pl.col("segment") != "{}", metric="roc_auc").sort("segment")
    assert lows["value"][0] > 1 - 4 / 60 and lows["value"][-1] < 1 - 8 / 60 and lows["low"].diff().max() < 0


def test_average_precision_with_few_positives_gets_wilsons_interval_and_students_test():
    frame = binary(200, prevalence=0.08, seed=1)
    report, positives = run(frame, **TWO_MODELS, baseline="a"), frame["y"].sum()
    found, test = record(report, "average_precision", model="a"), record(report, "average_precision", "comparisons")
    rows = min(found["value"] * (1 - found["value"]) / found["standard_error"] ** 2, positives)
    assert ends(found) == pytest.approx(tuple(wilson(found["value"], rows)))
    expected = 2 * stats.t.sf(abs(test["difference"]) / test["standard_error"], positives - 1)
    assert test["p_value"] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(("misses", "weight"), [(3, 1), (0, 1), (3, 50)])
def test_cost_with_few_mistakes_adds_up_two_wilson_intervals(misses, weight):
    frame = pl.DataFrame({"y": [1] * 20 + [0] * 180, "p": [0] * misses + [1] * (25 - misses) + [0] * 175})
    frame = frame.with_columns(w=pl.when(y=0).then(weight).otherwise(1))
    found = record(run(frame, prediction="p", weight="w", costs={"false_positive": 2, "false_negative": 30}), "cost")
    total = 20 + 180 * weight
    kinds = [(2, 5 * weight / total, total / weight), (30, misses / total, total)]
    reaches = np.linalg.norm([cost * (wilson(rate, rows) - rate) for cost, rate, rows in kinds], axis=0)
    assert ends(found) == pytest.approx((found["value"] - reaches[0], found["value"] + reaches[1]))


def sampled(weight=100, seed=0):
    frame = binary(2200, seed=seed, prevalence=1 / 11, separations=(2.3, 2.3))
    return frame.with_columns(w=pl.when(y=1).then(1.0).otherwise(weight))


def test_sampled_negatives_lower_the_interval_and_change_the_recommendation():
    frame = sampled()
    report = run(frame, **TWO_MODELS, weight="w", baseline="a")
    y, weight, shifts = frame["y"].to_list(), frame["w"].to_list(), {}
    for model in "ab":
        found = record(report, "average_precision", model=model)
        lowered = sk.average_precision_score([*y, 0], [*frame[model], 2], sample_weight=[*weight, 99])
        assert found["low"] == pytest.approx(on_the_logit_scale(found | {"value": lowered})[0])
        shifts[model] = found["value"] - lowered
    test = record(report, "average_precision", "comparisons")
    reach = stats.t.ppf(0.975, sum(y) - 1) * test["standard_error"]
    assert ends(test) == pytest.approx(
        test["difference"] + np.array([-reach - shifts["b"], reach + shifts["a"]]), abs=1e-5
    )
    advice = report.recommendation("test")
    assert advice.metric == "roc_auc" and "sample" in advice.why
    assert "average_precision" in [entry["metric"] for entry in advice.avoid]
    assert "too_few_sampled_negatives" in codes(report) & codes(report, "findings")


def test_the_guard_goes_by_the_ratio_of_the_weights_and_spares_count_weights():
    frame = sampled()
    report, scaled = (run(frame.with_columns(pl.col("w") * scale), score="a", weight="w") for scale in (1, 1e-4))
    assert ends(record(scaled, "average_precision")) == pytest.approx(ends(record(report, "average_precision")))
    for other in (run(frame, score="a", weight="w", weight_type="count"), run(sampled(2), score="a", weight="w")):
        assert "too_few_sampled_negatives" not in codes(other)
        assert other.recommendation("test").metric == "average_precision_adjusted"


def test_a_precision_of_1_among_sampled_negatives_is_not_believed():
    frame = pl.DataFrame({"y": [1] * 60 + [0] * 500, "p": [1] * 40 + [0] * 520, "w": [1] * 60 + [100] * 500})
    found = record(run(frame, prediction="p", weight="w"), "precision")
    assert found["value"] == 1 and found["low"] < 40 / 139


def test_rough_and_too_small_count_effective_rows():
    frame = binary(300).with_columns(w=pl.when(pl.int_range(300) < 12).then(1000).otherwise(1))
    plain, uneven = (run(frame, **TWO_MODELS, baseline="a", weight=weight) for weight in (None, "w"))
    assert (plain.groups["rough"].item(), uneven.groups["rough"].item()) == (False, True)
    assert record(uneven, "roc_auc", "comparisons")["verdict"] == "too_small"
    assert "which count as about" in uneven.findings.filter(code="few_rows")["message"].item()


def test_a_macro_average_over_rare_classes_is_tested_at_the_mean_counts_and_called_rough():
    """One model gets the rare class's three rows right and the other wrong, which at their own counts has no noise."""
    y = ["x"] * 50 + ["y"] * 50 + ["z"] * 3
    frame = pl.DataFrame({"y": y, "a": y, "b": [*y[:100], "x", "x", "y"]})
    report = run(frame, models={name: {"prediction": name} for name in "ab"}, baseline="a")
    test = record(report, "recall", "comparisons", average="macro")
    by_row = np.array([0] * 100 + [-1 / 9] * 3)
    assert test["standard_error"] == pytest.approx(np.linalg.norm(by_row - by_row.mean()))
    assert test["verdict"] == "within_noise" and test["note"].startswith("Rough")
    assert "macro F1 is rough" in report.findings.filter(code="few_rows")["message"].item()


def test_the_noise_floor_is_what_calibrated_models_score():
    frame = binary(200 * 400, prevalence=0.4).with_columns(g=pl.int_range(200 * 400) // 200)
    groups = run(frame, score="a", segments=["g"]).metrics.filter(pl.col("segment") != "{}")
    error, floor = (
        groups.filter(metric=name)["value"].mean() for name in ("calibration_error", "calibration_noise_floor")
    )
    assert error == pytest.approx(0.07, abs=0.01) and floor == pytest.approx(error, rel=0.05)


def test_weighted_and_micro_averages_are_tested_in_the_groups_that_a_gate_covers():
    gates = [
        {"metric": "roc_auc", "average": own, "no_worse_than": "baseline", "segments": "all"}
        for own in ("weighted", "micro")
    ]
    models = {name: {"scores": f"{name}_{{class}}"} for name in "ab"}
    report = run(multiclass(3000), models=models, baseline="a", segments=["h"], gates=gates)
    tests = report.comparisons.filter(pl.col("average").is_in(["weighted", "micro"]), metric="roc_auc")
    assert tests["verdict"].to_list() == ["worse"] * 6 and report.gates["status"].to_list() == ["fail"] * 6


def table(tp, fn, fp, tn):
    return pl.DataFrame({"y": [1] * (tp + fn) + [0] * (fp + tn), "p": [1] * tp + [0] * fn + [1] * fp + [0] * tn})


def test_a_likelihood_ratio_of_0_is_unsure_by_its_denominator():
    keys, unseen = (
        {"prediction": "p", "metrics": ["positive_likelihood_ratio", "negative_likelihood_ratio"]},
        wilson(0, 40)[1],
    )
    negative = record(run(table(40, 0, 900, 100), **keys), "negative_likelihood_ratio")
    positive = record(run(table(0, 40, 2, 898), **keys), "positive_likelihood_ratio")
    assert (*ends(negative), *ends(positive)) == pytest.approx((0, unseen / 0.1, 0, unseen / (2 / 900)), abs=1e-9)


@pytest.mark.parametrize(("caught", "missed"), [(30, 0), (29, 1), (3, 27)])
def test_a_formula_on_few_rows_gets_about_the_interval_of_the_metric_that_it_spells(caught, missed):
    report = run(table(caught, missed, 40, 400), prediction="p", metrics=[{"name": "own", "formula": "tp / (tp + fn)"}])
    assert ends(record(report, "own")) == pytest.approx(ends(record(report, "recall")), abs=0.015)


def test_a_formula_allows_for_the_negatives_that_were_not_sampled():
    frame = table(60, 140, 0, 2000).with_columns(w=100 - 99 * pl.col("y"))
    found = record(
        run(frame, prediction="p", weight="w", metrics=[{"name": "own", "formula": "tp / (tp + fp)"}]), "own"
    )
    assert ends(found) == pytest.approx((60 / (60 + 100 * Z**2), 1))


def test_the_guard_for_sampled_negatives_never_narrows_a_difference():
    """These models are worse than chance, where one more false alarm raises kappa."""
    row = np.arange(220)
    frame = pl.DataFrame(
        {"y": row < 200, "a": row >= 202, "b": (row >= 202) | (row == 0), "w": np.where(row < 200, 1, 20)}
    )
    report = run(frame, models={name: {"prediction": name} for name in "ab"}, baseline="a", weight="w")
    test = record(report, "kappa", "comparisons")
    assert test["low"] < 0 < test["difference"] < test["high"] and test["verdict"] == "within_noise"
