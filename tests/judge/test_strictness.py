"""Limits that are tested, and gates on thresholds that were tuned in sample."""

import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport import InputError
from evalreport.render.pages import render_page
from tests.support import TASKS, TWO_MODELS, binary, codes, run


def catches(caught, positives=50):
    return pl.DataFrame({"y": [1] * positives + [0] * 100, "p": [1] * caught + [0] * (positives - caught + 100)})


def check(frame, strictness, metric="recall", keys=None, **limits):
    gate = {"metric": metric, "strictness": strictness, **limits}
    return run(frame, **(keys or {"prediction": "p"}), gates=[gate]).gates.row(0, named=True)


@pytest.mark.parametrize(
    ("caught", "passes"),
    [(30, ""), (38, "lenient"), (40, "lenient point"), (43, "lenient point"), (47, "lenient point strict")],
)
def test_each_strictness_puts_the_burden_of_proof_on_its_own_side(caught, passes):
    for strictness in ("lenient", "point", "strict"):
        expected = "pass" if strictness in passes else "fail"
        assert check(catches(caught), strictness, min=0.8)["status"] == expected
        assert check(catches(caught), strictness, "false_negative_rate", max=0.2)["status"] == expected


def test_the_reasons():
    lenient, strict = check(catches(38), "lenient", min=0.8), check(catches(43), "strict", min=0.8)
    assert lenient["name"] == "recall at least 0.8, lenient"
    assert "76.0%, below the minimum of 80.0%. But noise could explain it (p = 0.2" in lenient["reason"]
    assert "meets the minimum of 80.0%. But noise" in strict["reason"] and "needs proof" in strict["reason"]
    assert "That is beyond noise" in check(catches(30), "lenient", min=0.8)["reason"]


def test_a_met_range_names_both_limits():
    assert "is 50.0%, between the limits of 20.0% and 80.0%." in check(catches(25), "point", min=0.2, max=0.8)["reason"]


def test_a_strict_range_must_be_shown_at_both_ends():
    assert check(catches(25), "strict", min=0.2, max=0.8)["status"] == "pass"
    close = check(catches(25), "strict", min=0.2, max=0.55)
    assert (close["status"], close["limit"]) == ("fail", 0.55) and "limits of 20.0% and 55.0%" in close["reason"]


def test_a_value_without_an_interval_is_no_proof_either_way():
    frame, keys = pl.DataFrame({"y": [1] + [0] * 99, "s": [50.5, *range(99)]}), {"score": "s"}
    assert check(frame, "strict", "roc_auc", keys, min=0.1)["status"] == "fail"
    assert check(frame, "lenient", "roc_auc", keys, min=0.1)["status"] == "pass"
    doubtful = check(frame, "lenient", "roc_auc", keys, min=0.9)
    assert (doubtful["status"], doubtful["blocks"]) == ("undecided", True)


@pytest.mark.parametrize("strictness", ["lenient", "strict"])
@pytest.mark.parametrize(
    ("metric", "limit"), [("roc_auc", {"min": 0.8}), ("recall", {"min": 0.6}), ("log_loss", {"max": 0.45})]
)
def test_a_gate_that_has_failed_never_passes_as_the_model_decays(strictness, metric, limit):
    """Each model gives one more positive a score of 0, until all have it."""
    frame = binary(150, separations=(3, 1))
    rank = pl.col("a").rank("ordinal").over("y")
    steps = [0, 1, 2, 3, 5, 8, 12, 18, 25, 35, frame["y"].sum()]
    frame = frame.with_columns(pl.when(rank <= step, y=1).then(0).otherwise("a").alias(f"m{step}") for step in steps)
    models = {f"m{step}": {"score": f"m{step}"} for step in steps}
    gates = [{"metric": metric, "strictness": strictness, "models": name, **limit} for name in models]
    blocks = run(frame, models=models, threshold=0.3, gates=gates).gates["blocks"].to_list()
    assert blocks == sorted(blocks) and (blocks[0], blocks[-1]) == (False, True)


def test_a_lenient_floor_over_many_groups_spares_a_healthy_model_and_catches_a_broken_group():
    frame = binary(45 * 150, separations=(1.47, 1)).with_columns(g=pl.int_range(45 * 150) % 45)
    frame = frame.with_columns(
        b=pl.when(g=7).then(pl.Series(np.random.default_rng(1).random(frame.height))).otherwise("a")
    )
    gates = [{"metric": "roc_auc", "min": 0.8, "segments": "all", "strictness": own} for own in ("point", "lenient")]
    failed = run(frame, **TWO_MODELS, segments=["g"], gates=gates).gates.filter("blocks")
    assert failed.filter(name="ROC AUC at least 0.8", model="a").height
    assert failed.filter(name="ROC AUC at least 0.8, lenient")["model", "segment"].rows() == [("b", '{"g": "7"}')]


@pytest.mark.parametrize(
    ("gate", "words"),
    [({"metric": "ks", "min": 0.1}, "ks has no interval"), ({"metric": "f1", "max_gap": 0.1}, "goes with min, max or")],
)
def test_refusals(gate, words):
    with pytest.raises(InputError, match=f"gates.0.strictness: .*{words}"):
        run(binary(), score="a", segments=["g"], gates=[gate | {"strictness": "strict"}])


def test_a_limit_on_calibration_error_says_what_noise_alone_gives():
    assert (
        "Noise alone would give 0.0"
        in check(binary(200), "point", "calibration_error", {"score": "a"}, max=0.02)["reason"]
    )


@pytest.mark.parametrize(
    ("gate", "warns"),
    [
        ({"metric": "recall", "no_worse_than": "baseline"}, True),
        ({"metric": "precision", "min": 0.1}, True),
        ({"metric": "f1", "min": 0.1}, True),
        ({"metric": "f1", "no_worse_than": "baseline"}, False),
        ({"metric": "roc_auc", "min": 0.1}, False),
        ({"metric": "prevalence", "min": 0.1}, False),
    ],
)
def test_a_gate_warns_of_a_threshold_tuned_in_sample_unless_it_is_fixed_or_tuned_elsewhere(gate, warns):
    keys = {"label": "y", **TWO_MODELS, "baseline": "a", "gates": [gate]}
    frames = {"validation": binary(seed=1), "test": binary()}
    assert ("gate_on_tuned_threshold" in codes(evalreport.evaluate(keys, frames))) == warns
    for remedy in ({"threshold": 0.4}, {"tune_on": "validation"}):
        assert "gate_on_tuned_threshold" not in codes(evalreport.evaluate(keys | remedy, frames))


def test_rates_at_a_tuned_threshold_are_not_marked_or_called_the_best():
    def marked(report):
        rows = render_page(report, "html", only="metrics").split("<tr>")
        return {name for name in ("Precision", "F1") for row in rows if f">{name} <" in row and 'class="mark"' in row}

    frame, keys = binary(3000, separations=(2.5, 0.5)), {**TWO_MODELS, "baseline": "a", "primary_metric": "precision"}
    tuned, fixed = run(frame, **keys), run(frame, **keys, threshold=0.3)
    assert (marked(tuned), marked(fixed)) == ({"F1"}, {"Precision", "F1"})
    findings = run(frame, **keys, segments=["g"]).findings.filter(code="worse_than_baseline")["message"].item()
    assert findings.startswith("b is behind a overall") and "thresholds that were chosen on these rows" in findings
    assert (tuned.recommendation("test").lead, fixed.recommendation("test").lead) == ("untested", "better")


@pytest.mark.parametrize(
    ("task", "rows", "is_slight"),
    [("binary", 150, False), ("binary", 3000, True), ("multilabel", 400, False), ("multilabel", 3000, True)],
)
def test_tuning_in_sample_is_called_a_little_optimistic_only_with_many_of_every_class(task, rows, is_slight):
    make, config = TASKS[task]
    message = run(make(rows), **config).findings.filter(code="threshold_tuned_in_sample")["message"].item()
    assert ("a little optimistic" in message) == is_slight
