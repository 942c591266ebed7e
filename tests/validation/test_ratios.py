"""Ratios between groups, against SciPy's relative risk, and the `min_ratio` gate."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import binomtest
from scipy.stats.contingency import relative_risk

import evalreport
from evalreport import InputError
from evalreport.results.reading import Reading
from evalreport.results.rows import GateRow
from tests.support import TWO_CLASSIFIERS, TWO_MODELS, binary, codes, multiclass, record, run

TO_M = [{"column": "g", "compare_to": "M"}]


def approvals(**groups):
    """Each group's passed and flagged rows. Half of either are positive."""
    rows = [(g, y, p, n // 2 + y * (n % 2)) for g, own in groups.items() for p, n in enumerate(own) for y in (0, 1)]
    return pl.DataFrame(rows, ["g", "y", "p", "n"], orient="row")


def gated(frame, segments=TO_M, **gate):
    gates = [{"metric": "pass_rate", "min_ratio": 0.8} | gate]
    return run(frame, prediction="p", weight="n", weight_type="count", segments=segments, gates=gates)


def statuses(report):
    return {json.loads(check["segment"])["g"]: (check["status"], check["blocks"]) for check in report.gates.to_dicts()}


@pytest.mark.parametrize("level", [0.95, 0.8])
def test_every_ratio_is_scipys_relative_risk(level):
    frame, segments = binary(2000), [{"column": "g", "compare_to": "y"}, "h"]
    report = run(frame, **TWO_MODELS, threshold=0.3, segments=segments, confidence_level=level)
    assert report.ratios.height == 2 * 3 * 5  # none for h, which has no compare_to
    for row in report.ratios.to_dicts():
        flagged, truth = pl.col(row["model"]) >= 0.3, pl.col("y") == 1
        part, whole = {
            "pass_rate": (~flagged, True),
            "flag_rate": (flagged, True),
            "recall": (flagged, truth),
            "false_positive_rate": (flagged, ~truth),
            "precision": (truth, flagged),
        }[row["metric"]]
        group = json.loads(row["segment"])["g"]
        ours, theirs = (frame.filter(whole, g=own).select(part.sum(), pl.len()).row(0) for own in (group, "y"))
        expected = relative_risk(*ours, *theirs)
        interval = (None, None) if group == "y" else tuple(expected.confidence_interval(level))
        assert (row["value"], row["ratio"]) == pytest.approx((ours[0] / ours[1], expected.relative_risk))
        assert (row["low"], row["high"]) == pytest.approx(interval) and row["compared_to"] == "y"


def test_weights_count_as_effective_rows():
    frame = binary(1000)
    report = run(frame, score="a", threshold=0.3, weight="w", segments=[{"column": "h", "compare_to": "p"}])
    rates, variance = [], 0
    for group in "qp":
        w, passed = frame.filter(h=group).select("w", pl.col("a") < 0.3).to_numpy().T
        rates.append(np.average(passed, weights=w))
        variance += (1 - rates[-1]) / rates[-1] * (w**2).sum() / w.sum() ** 2
    row = record(report, "pass_rate", "metrics", {"h": "q"})
    assert row["value"] == pytest.approx(rates[0])
    found = report.ratios.filter(metric="pass_rate").drop_nulls("low")
    assert found["low"].item() == pytest.approx(rates[0] / rates[1] * np.exp(-1.959964 * variance**0.5))


def test_clusters_widen_the_interval():
    frame = pl.concat([binary(300).with_row_index("customer")] * 4)
    keys = {"score": "a", "threshold": 0.3, "segments": [{"column": "h", "compare_to": "p"}]}
    reports = run(frame, **keys, cluster="customer"), run(frame.head(300), **keys)
    clustered, once = (report.ratios.drop_nulls("low")["low"].to_list() for report in reports)
    assert clustered == pytest.approx(once, rel=0.01) and (np.array(clustered) < once).all()


@pytest.mark.parametrize(("ours", "theirs"), [((0, 40), (30, 20)), ((40, 0), (50, 0)), ((40, 0), (30, 20))])
def test_a_rate_at_its_bound_has_an_interval(ours, theirs):
    row = gated(approvals(F=ours, M=theirs)).ratios.filter(metric="pass_rate").row(0, named=True)
    rate, other = (own[0] / sum(own) for own in (ours, theirs))
    (low, high), (other_low, other_high) = (
        binomtest(own[0], sum(own)).proportion_ci(method="wilson") for own in (ours, theirs)
    )
    upper = brentq(lambda r: r * other - rate - np.hypot(high - rate, r * (other - other_low)), rate / other, 99)
    lower = rate and brentq(
        lambda r: rate - r * other - np.hypot(rate - low, r * (other_high - other)), 0, rate / other
    )
    assert (row["low"], row["high"]) == pytest.approx((lower, upper)) and row["low"] < row["high"]


def test_without_compare_to_the_highest_judged_group_is_the_base():
    report = gated(approvals(A=(50, 50), B=(70, 30), tiny=(5, 0)), ["g"])
    rows = report.ratios.filter(metric="pass_rate")
    assert set(rows["compared_to"]) == {"B"} and rows["ratio"].to_list() == pytest.approx([5 / 7, 1, 1 / 0.7])
    assert statuses(report) == {"A": ("fail", True), "B": ("pass", False), "tiny": ("undecided", False)}


def test_ratios_are_only_made_when_asked_for():
    keys = {"score": "a", "segments": ["g"]}
    plain, asked = run(binary(), **keys), run(binary(), **keys, metrics=["pass_rate"])
    assert plain.ratios.is_empty() and "pass_rate" not in plain.metrics["metric"] and asked.ratios.height == 15


@pytest.mark.parametrize(
    ("passed", "expected"),
    [(30, "FFF"), (76, "FPF"), (80, "PPF"), (84, "PPF"), (130, "PPP")],
)
def test_strictness(passed, expected):
    frame = approvals(F=(passed, 200 - passed), M=(100, 100))
    found = [gated(frame, strictness=own).gates["status"].item() for own in ("point", "lenient", "strict")]
    assert "".join(status[0].upper() for status in found) == expected


@pytest.mark.parametrize("segments", [TO_M, ["g"]])
@pytest.mark.parametrize("strictness", ["point", "lenient", "strict"])
def test_fewer_approvals_never_turn_a_failure_into_a_pass(strictness, segments):
    verdicts = [
        gated(approvals(F=(passed, 60 - passed), M=(300, 700), X=(310, 690)), segments, strictness=strictness).verdict
        for passed in (18, 12, 8, 5, 3, 2, 1, 0)
    ]
    assert verdicts == sorted(verdicts, reverse=True) and verdicts[-1] == "fail"


def test_a_small_group_on_top_does_not_hide_a_clear_shortfall():
    frame = approvals(A=(3000, 7000), B=(4200, 5800), small=(13, 17))
    assert statuses(gated(frame, ["g"], strictness="lenient"))["A"] == ("fail", True)


def test_a_strict_gate_needs_proof_against_a_group_that_may_truly_be_the_highest():
    frame = approvals(A=(5000, 5000), B=(5000, 5000), small=(14, 16))
    assert statuses(gated(frame, ["g"], strictness="strict"))["A"] == ("fail", True)


def test_equal_groups_seldom_fail_a_lenient_gate_at_parity():
    failures = 0
    for seed in range(30):
        passed = np.random.default_rng(seed).binomial(200, 0.5, 12).tolist()
        frame = approvals(**{f"g{at}": (own, 200 - own) for at, own in enumerate(passed)})
        failures += gated(frame, ["g"], strictness="lenient", min_ratio=1).verdict == "fail"
    assert failures <= 4


@pytest.mark.parametrize(
    ("groups", "segments"),
    [
        ({"F": (10, 90), "M": (9, 1)}, TO_M),  # the base is too small
        ({"F": (0, 100), "M": (0, 100)}, TO_M),  # nobody passes
        ({"F": (0, 100), "M": (0, 100)}, ["g"]),
        ({"F": (100, 0), "M": (100, 0)}, TO_M),  # everybody does
        ({"M": (50, 50)}, TO_M),  # there is no other group
        ({"F": (0, 9), "M": (50, 50)}, TO_M),
        ({"F": (0, 9), "M": (50, 50)}, ["g"]),
        ({"F": (0, 9), "M": (9, 0)}, ["g"]),
    ],
)
def test_a_gate_that_can_compare_nothing_blocks(groups, segments):
    report = gated(approvals(**groups), segments)
    assert report.verdict == "fail" and set(report.gates["status"]) == {"undecided"}
    assert gated(approvals(**groups), segments, undecided="pass").verdict == "pass"


def test_a_base_that_only_another_dataset_has_blocks():
    config = {"label": "y", "prediction": "p", "weight": "n", "weight_type": "count", "segments": TO_M}
    config["gates"] = [{"metric": "pass_rate", "min_ratio": 0.8}]
    frames = {"train": approvals(F=(50, 50), M=(50, 50)), "test": approvals(F=(50, 50), X=(50, 50))}
    report = evalreport.evaluate(config, frames)
    assert report.verdict == "fail" and "lacks the group" in report.gates["reason"][0]


def test_a_base_that_lost_its_predictions_blocks():
    frame = binary(900).with_columns(pl.when((pl.col("g") != "x") | (pl.int_range(900) < 300)).then("a"))
    keys = {"segments": [{"column": "g", "compare_to": "x"}], "gates": [{"metric": "pass_rate", "min_ratio": 0.1}]}
    report = run(frame, score="a", threshold=0.5, on_missing="drop", **keys)
    assert statuses(report)["x"] == ("undecided", True)


def test_the_pass_rate_needs_no_labels(tmp_path):
    frame = approvals(F=(30, 70), M=(50, 50)).with_columns(y=pl.lit(None, pl.Int64))
    keys = {"prediction": "p", "weight": "n", "weight_type": "count", "classes": [0, 1], "segments": TO_M}
    report = run(frame, **keys, on_missing={"label": "pending"}, gates=[{"metric": "pass_rate", "min_ratio": 0.8}])
    assert report.gates.select("value", "status").row(0) == (0.6, "fail")
    assert "Ratios between groups" in report.write(tmp_path, "html")[0].read_text()


def test_crossings_bins_and_empty_cells_can_be_compared_to():
    frame = binary().with_columns(pl.col("g").replace("z", None))
    crossing = [{"column": "h", "compare_to": "q"}, {"column": "n", "compare_to": 2.0}]
    segments = [
        crossing,
        {"column": "w", "bins": [1], "compare_to": ">= 1"},
        {"column": "g", "compare_to": "(missing)"},
    ]
    assert set(run(frame, score="a", segments=segments).ratios["compared_to"]) == {"q × 2", ">= 1", "(missing)"}


def test_compare_to_and_order_do_not_change_how_a_column_is_cut(tmp_path):
    config = {"label": "y", "score": "a", "history": tmp_path, "reference": {"run": "first"}}
    evalreport.evaluate(config | {"segments": ["h"]}, {"test": binary()}, run_id="first")
    segments = [{"column": "h", "compare_to": "q", "order": ["q", "p"]}]
    report = evalreport.evaluate(config | {"segments": segments}, {"test": binary()})
    assert report.stability.filter(column="h")["psi"].item() == 0 and "reference_lacks" not in codes(report, "findings")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"segments": [{"column": "h", "compare_to": "P"}]}, "compare_to names 'P'.*holds 'p' and 'q'. Did you mean"),
        ({"segments": [{"column": "w", "bins": [1], "compare_to": 1}]}, "holds '< 1' and '>= 1'"),
        ({"segments": [{"column": "w", "quantiles": 2, "compare_to": 1}]}, "needs bins"),
        ({"segments": [["g", {"column": "h", "compare_to": "p"}]]}, "every column of a crossing"),
        ({"segments": ["g"], "gates": [{"metric": "f1", "min_ratio": 0.8}]}, "min_ratio takes one of"),
        ({"segments": ["g"], "gates": [{"metric": "recall", "min_ratio": 80}]}, "such as 0.8"),
        ({"gates": [{"metric": "pass_rate", "min_ratio": 0.8}]}, "no groups to check"),
    ],
)
def test_faults_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        run(binary(), score="a", **keys)


def test_ratios_need_a_binary_task():
    with pytest.raises(InputError, match="compare_to belongs to a binary task"):
        run(multiclass(), **TWO_CLASSIFIERS, segments=[{"column": "h", "compare_to": "p"}])


def test_a_column_that_can_compare_nothing_blocks_beside_one_that_can():
    frame = binary().with_columns(z=pl.int_range(600) // 20)
    segments, gates = ["h", {"column": "z", "compare_to": 0}], [{"metric": "pass_rate", "min_ratio": 0.1}]
    checks = run(frame, score="a", segments=segments, gates=gates).gates
    assert checks["blocks"].to_list() == [False] * 2 + [True] * 30


@pytest.mark.parametrize("segments", [TO_M, ["g"]])
def test_a_lenient_gate_that_can_test_nothing_blocks(segments):
    frame = binary(400).with_columns(g=pl.when(pl.int_range(400) < 200).then(pl.lit("F")).otherwise(pl.lit("M")))
    frame = frame.with_columns(p=(pl.col("g") == "F") | (pl.col("a") > 0.7), shop=pl.int_range(400).clip(199))
    gates = [{"metric": "pass_rate", "min_ratio": 0.8, "strictness": "lenient"}]
    assert run(frame, prediction="p", cluster="shop", segments=segments, gates=gates).verdict == "fail"


def test_the_base_is_known_by_its_group_and_not_its_name():
    frame = approvals(**{"(missing)": (50, 150), "M": (100, 100)}).with_columns(pl.col("g").replace("M", None))
    assert "is 25.0%, against 50.0%" in gated(frame, ["g"]).gates.filter("blocks")["reason"].item()


def test_a_floor_on_flags_warns_of_a_group_that_is_flagged_far_more():
    report = gated(approvals(F=(600, 400), M=(800, 200)), metric="flag_rate")
    assert report.verdict == "pass" and "2.00 times" in report.findings.filter(code="ratio_far_above_one")["message"][0]
    assert "ratio_far_above_one" not in codes(gated(approvals(F=(780, 220), M=(800, 200)), metric="flag_rate"))


def test_a_plain_limit_of_the_same_size_is_not_taken_for_a_ratio():
    gates = [{"name": key, "metric": "pass_rate", key: 0.8, "segments": ["g"]} for key in ("min", "min_ratio")]
    frame = approvals(M=(600, 400), F=(300, 700))
    report = run(frame, prediction="p", weight="n", weight_type="count", segments=TO_M, gates=gates)
    reading = Reading(report, "test")
    assert {(check.name, reading.is_of_a_ratio(check)) for check in reading.rows(GateRow)} == {
        ("min", False),
        ("min_ratio", True),
    }
