import re

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

from evalreport import InputError
from tests.support import MULTILABEL, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, run

COUNTED = {"weight": "n", "weight_type": "count"}
OLD_AND_NEW = {"models": {"old": {"prediction": "old"}, "new": {"prediction": "new"}}, "baseline": "old", **COUNTED}
UNEQUAL, EQUAL = binary(3000), binary(3000, separations=(1.5, 1.5))
AUC, AGAINST = {"metric": "roc_auc"}, {"no_worse_than": "baseline"}


def statuses(frame, gate, **config):
    report = run(frame, **TWO_MODELS, gates=[gate], **config)
    assert all(len(reason) > 30 for reason in report.gates["reason"])
    return dict(report.gates.filter(segment="{}").select("model", "status").rows())


@pytest.mark.parametrize(
    ("frame", "gate", "baseline", "expected"),
    [
        (UNEQUAL, AUC | {"min": 0.8}, "b", {"a": "pass", "b": "fail"}),
        (UNEQUAL, {"metric": "log_loss", "max": 0.47}, "b", {"a": "pass", "b": "fail"}),
        (UNEQUAL, AUC | {"min": 0.7, "max": 0.8, "models": ["a"]}, "b", {"a": "fail"}),
        (UNEQUAL, AUC | AGAINST, "a", {"b": "fail"}),
        (UNEQUAL, AUC | AGAINST | {"margin": 0.2}, "a", {"b": "pass"}),
        (UNEQUAL, {"metric": "log_loss"} | AGAINST, "a", {"b": "fail"}),
        (UNEQUAL, {"metric": "log_loss"} | AGAINST, "b", {"a": "pass"}),
        (EQUAL, AUC | AGAINST, "a", {"b": "pass"}),
        (UNEQUAL, AUC | {"better_than": "baseline"}, "b", {"a": "pass"}),
        (UNEQUAL, AUC | {"better_than": "baseline", "margin": 0.2}, "b", {"a": "fail"}),
        (EQUAL, AUC | {"better_than": "baseline"}, "a", {"b": "fail"}),
        (EQUAL, AUC | {"better_than": "baseline", "margin": -0.05}, "a", {"b": "pass"}),
        (EQUAL.with_columns(b="a"), AUC | {"better_than": "baseline"}, "a", {"b": "fail"}),
    ],
)
def test_limits_and_paired_gates(frame, gate, baseline, expected):
    assert statuses(frame, gate, baseline=baseline) == expected


def test_a_passing_test_states_the_largest_drop_not_ruled_out():
    assert (
        "could be worse by up to 0.0"
        in run(EQUAL, **TWO_MODELS, baseline="a", gates=[AUC | AGAINST]).gates["reason"].item()
    )


def test_gaps():
    frame = EQUAL.with_columns(b=pl.when(pl.col("g") == "x").then(pl.col("b") ** 4).otherwise("b"))
    assert statuses(frame, {"metric": "recall", "max_gap": 0.05}, segments=["g"]) == {"a": "pass", "b": "fail"}


def test_a_gap_names_the_pair_that_is_clearly_apart():
    cells = pl.DataFrame({"g": list("AABBCC"), "y": 1, "p": [1, 0] * 3, "n": [900, 100, 600, 400, 2, 2]})
    gates = [{"metric": "recall", "max_gap": 0.1}]
    report = run(cells, prediction="p", **COUNTED, segments=["g"], min_rows=1, gates=gates)
    gap = report.gaps.filter(metric="recall").select("highest", "lowest", "beyond_noise").row(0)
    assert gap == ("A", "B", True) and "90.0% in g A and 60.0% in g B" in report.gates.filter("blocks")["reason"].item()


def test_gates_on_classes_and_averages():
    gates = [
        {"metric": "recall", "class": "c1", "min": 0.99},
        AUC | AGAINST | {"segments": "all"},
        {"metric": "accuracy", "min": 0.1},
    ]
    report = run(multiclass(3000), **TWO_CLASSIFIERS, baseline="a", segments=["g"], gates=gates)
    found = report.gates.select("metric", "class", "average", "status").unique(maintain_order=True).rows()
    assert found == [
        ("recall", "c1", None, "fail"),
        ("roc_auc", None, "macro", "fail"),
        ("accuracy", None, None, "pass"),
    ]
    with pytest.raises(InputError, match="no class 'c9'"):
        run(multiclass(), **TWO_CLASSIFIERS, gates=[gates[0] | {"class": "c9"}])


def test_a_gate_with_nothing_to_check_is_an_error():
    with pytest.raises(InputError, match="nothing to check"):
        run(EQUAL, score="a", baseline="a", gates=[AUC | AGAINST])


def paired_cells(gained, lost, rows):
    """Positives that only the new model catches, that only the old does, and that both do."""
    counts = [gained, lost, rows - gained - lost, 1000]
    return pl.DataFrame({"y": [1, 1, 1, 0], "old": [0, 1, 1, 0], "new": [1, 0, 1, 0], "n": counts})


def tango_by_likelihood(gained, lost, rows, null):
    """The score statistic, with the share lost found by maximising the likelihood numerically."""

    def misfit(share):
        chances = np.array([share + null, share, 1 - 2 * share - null])
        return -special.xlogy([gained, lost, rows - gained - lost], chances).sum()

    limits = (max(0, -null), (1 - null) / 2)
    share = optimize.minimize_scalar(misfit, bounds=limits, method="bounded", options={"xatol": 1e-13}).x
    return (gained - lost - rows * null) / np.sqrt(rows * (2 * share + null * (1 - null)))


@pytest.mark.parametrize("metric", ["recall", "false_negative_rate"])
@pytest.mark.parametrize(
    ("gained", "lost", "rows", "margin"), [(0, 0, 20, -0.01), (0, 0, 400, -0.01), (9, 4, 150, 0), (3, 5, 200, -0.04)]
)
def test_paired_proportions_use_tangos_test(metric, gained, lost, rows, margin):
    gates = [{"metric": metric, "better_than": "baseline", "margin": margin}]
    check = run(paired_cells(gained, lost, rows), **OLD_AND_NEW, gates=gates).gates.row(0, named=True)
    expected = stats.norm.sf(tango_by_likelihood(gained, lost, rows, margin))
    assert f"(p = {expected:.2g})" in check["reason"] and (check["status"] == "pass") == (expected < 0.05)


@pytest.mark.parametrize("metric", ["recall", "f1", "mcc", "balanced_accuracy", "precision", "cost"])
def test_agreement_proves_no_harm_only_on_many_rows(metric):
    gates = [{"metric": metric, "better_than": "baseline", "margin": -0.01}, {"metric": metric} | AGAINST]
    few, many = (
        run(paired_cells(0, 0, rows), **OLD_AND_NEW, costs={"false_positive": 1, "false_negative": 20}, gates=gates)
        for rows in (20, 20_000)
    )
    assert few.gates["status"].to_list() == ["fail", "pass"] and "could be worse by up to" in few.gates["reason"][1]
    assert many.verdict == "pass"


def test_the_drop_left_open_is_the_margin_that_can_just_be_proved():
    def check(gate):
        return run(paired_cells(2, 3, 120), **OLD_AND_NEW, gates=[{"metric": "recall"} | gate]).gates.row(0, named=True)

    points = float(re.search(r"up to ([\d.]+) points", check(AGAINST)["reason"])[1])
    proofs = [check({"better_than": "baseline", "margin": -(points + step) / 100})["status"] for step in (-0.1, 0.1)]
    assert proofs == ["fail", "pass"]


def test_one_lucky_flag_proves_no_better_precision():
    cells = pl.DataFrame({"y": [1, 1, 0, 0], "old": [1, 1, 1, 0], "new": [1, 0, 0, 0], "n": [1, 899, 100, 5000]})
    assert run(cells, **OLD_AND_NEW, gates=[{"metric": "precision", "better_than": "baseline"}]).verdict == "fail"


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "log_loss"])
@pytest.mark.parametrize("average", ["weighted", "micro"])
def test_an_average_without_an_exact_test_is_tested_conservatively(metric, average):
    healthy = multilabel(4500).with_columns(pl.col(f"a_c{one}").alias(f"b_c{one}") for one in range(3))
    scores = pl.col("^b_.*$")
    broken = healthy.with_columns(pl.when(pl.col("g") == "x").then(1 - scores).otherwise(scores).name.keep())
    gate = {"metric": metric, "average": average, "segments": ["g"], "models": ["b"]}
    config = {**MULTILABEL, "baseline": "a", "segments": ["g"], "gates": [gate | AGAINST, gate | {"max_gap": 0.05}]}
    if (metric, average) == ("log_loss", "micro"):  # which is not computed, and so can pass nothing
        assert run(healthy, **config).gates["blocks"].all()
        return
    assert set(run(healthy, **config).gates["status"]) == {"pass"}
    assert run(broken, **config).gates.filter(status="fail")["segment"].to_list() == ['{"g": "x"}', "{}"]


class TestStreaming:
    @pytest.mark.parametrize("copy", [pl.col("a").round(4), pl.col("a").cast(pl.Float32)])
    def test_binning_is_no_difference(self, copy):
        gates = [{"metric": metric, "segments": "all"} | AGAINST for metric in ("roc_auc", "average_precision")]
        frame = binary(300_000, prevalence=0.1).with_columns(b=copy)
        report = run(frame, **TWO_MODELS, baseline="a", segments=["g"], gates=gates, compute={"mode": "streaming"})
        curves = report.comparisons.filter(pl.col("metric").is_in(["roc_auc", "average_precision"]))
        assert set(report.gates["status"]) == {"pass"} and set(curves["verdict"]) == {"within_noise"}

    def test_a_group_that_the_bins_cannot_resolve_does_not_pass(self, monkeypatch):
        monkeypatch.setattr("evalreport.compute.sweep.binned.MOST_BINS", 40)
        small = pl.int_range(40_000) < 200
        squeezed = 0.3 + 1e-9 * pl.col("w")
        frame = binary(40_000, separations=(2, 2)).with_columns(g=small, b=pl.when(small).then(squeezed).otherwise("a"))
        gates = [AUC | AGAINST | {"segments": ["g"]}, AUC | {"max_gap": 0.1, "models": ["b"]}]
        report = run(frame, **TWO_MODELS, baseline="a", segments=["g"], gates=gates, compute={"mode": "streaming"})
        blocked = report.gates.filter("blocks")
        assert blocked["reason"].str.contains("too coarse").to_list() == [True, True]


@pytest.mark.slow
def test_a_hundred_weeks_stop_harm_and_let_noise_pass():
    failures = {"equal": 0, "broken": 0}
    for week in range(100):
        random = np.random.default_rng(1000 + week)
        frame = binary(50_000, week, 0.02, separations=(1.8, 1.8))
        frame = frame.with_columns(
            **{
                name: random.integers(0, size, 50_000)
                for name, size in {"region": 8, "channel": 4, "device": 5}.items()
            }
        )
        frame = frame.with_columns(
            broken=pl.when(pl.col("region") == 0).then(pl.col("b").shuffle(seed=week)).otherwise("b")
        )
        models = {"champion": {"score": "a"}, "equal": {"score": "b"}, "broken": {"score": "broken"}}
        gates = [AUC | AGAINST | {"segments": "all", "models": [model]} for model in failures]
        report = run(frame, models=models, baseline="champion", segments=["region", "channel", "device"], gates=gates)
        for model in report.gates.filter("blocks")["model"].unique():
            failures[model] += 1
    print(failures)
    assert failures["equal"] <= 10 and failures["broken"] == 100
