"""The action, and what rules a model out."""

import json

import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport import Report
from evalreport.cli import terminal
from evalreport.render.pages import render_page
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, record, run

a, b, y = pl.col("a"), pl.col("b"), pl.col("y")
FRAME, CLOSE = binary(3000), binary(1000, separations=(1.5, 1.45))
THREE = {"models": {name: {"score": name} for name in "abc"}}
AT_A_HALF = {**TWO_MODELS, "threshold": 0.5}
NOISE = pl.Series(np.random.default_rng(1).random(3000))


def only(model, **gate):
    return [{"metric": "roc_auc", "min": 0.99, "models": [model]} | gate]


def broken_in_x(expression):
    """With x small enough for a to stay ahead overall."""
    frame = binary(6000, separations=(2, 1)).with_columns(
        g=pl.when(pl.int_range(6000) < 500).then(pl.lit("x")).otherwise(pl.lit("y"))
    )
    return frame.with_columns(a=pl.when(g="x").then(expression).otherwise(a))


def decided(report):
    return report.recommendation(report.run.primary_dataset)


@pytest.mark.parametrize(
    ("frame", "config", "action", "sentence"),
    [
        (FRAME, {**TWO_MODELS, "baseline": "b"}, ("switch", "a"), "Switch to a."),
        (FRAME, {**TWO_MODELS, "baseline": "a"}, ("keep", "a"), "Keep a."),
        (FRAME.with_columns(b=a), {**TWO_MODELS, "baseline": "b"}, ("keep", "b"), "Keep b."),
        (FRAME, {**TWO_MODELS, "baseline": "b", "gates": only("a")}, ("keep", "b"), "Keep b for now."),
        (FRAME, {**TWO_MODELS, "baseline": "b", "gates": only("a", severity="warn")}, ("switch", "a"), "Switch to a."),
        (FRAME, {**TWO_MODELS, "baseline": "a", "gates": only("a")}, ("switch", "b"), "Switch to b."),
        (FRAME, TWO_MODELS, ("choose", "a"), "Use a."),
        (FRAME, {**TWO_MODELS, "gates": only("a")}, ("choose", "b"), "Use b."),
        (FRAME, {"score": "a"}, ("choose", "a"), "Use a."),
        (FRAME, {"score": "a", "gates": only("a")}, ("reject", None), "Do not rely on a as it stands."),
        (FRAME.with_columns(a=1 - a, b=NOISE), TWO_MODELS, ("reject", None), "Do not rely on any of these models yet."),
        (
            FRAME.with_columns(c=a**2 * b),
            {**THREE, "baseline": "b", "gates": only("a")},
            ("switch", "c"),
            "Switch to c.",
        ),
        (
            binary(12),
            {**TWO_MODELS, "baseline": "b"},
            ("keep", "b"),
            "There is too little data to judge. Keep b for now.",
        ),
        (binary(12), {"score": "a"}, ("choose", "a"), "There is too little data to judge. Use a only on trial."),
        (FRAME, {"score": "a", "threshold": 1}, ("choose", "a"), "Use a, but not at its present cut-off."),
        (multiclass(3000), {**TWO_CLASSIFIERS, "baseline": "b"}, ("switch", "a"), "Switch to a."),
        (multilabel(2000), {**MULTILABEL, "baseline": "a"}, ("keep", "a"), "Keep a."),
    ],
)
def test_the_rule(frame, config, action, sentence):
    found = decided(run(frame, **config))
    assert ((found.action, found.action_model), found.action_sentence) == (action, sentence)


@pytest.mark.parametrize(
    ("damage", "config", "reason"),
    [
        (1 - a, {}, "is clearly worse than b in g x"),
        (0.0, {"primary_metric": "precision"}, "flags nothing in g x"),
        (None, {"on_missing": "drop"}, "has no prediction for any of the 500 rows in g x"),
    ],
)
def test_the_best_model_is_not_used_if_it_serves_a_group_worse(damage, config, reason):
    report = run(broken_in_x(damage), **AT_A_HALF, baseline="b", segments=["g"], **config)
    assert (decided(report).best_model, decided(report).action, report.verdict) == ("a", "keep", None)
    assert report.obstacles.select("model", "cause", "reason").rows() == [("a", "worse_in_group", reason)]


def test_a_check_on_another_dataset_or_on_the_data_counts():
    config = {"label": "y", **TWO_MODELS, "baseline": "b", "gates": only("a", dataset="train")}
    assert decided(evalreport.evaluate(config, {"train": FRAME, "test": FRAME})).action == "keep"
    config |= {
        "reference": {"dataset": "train"},
        "segments": ["h"],
        "gates": [{"metric": "psi", "max": 0.1, "segments": ["h"]}],
    }
    shifted = FRAME.filter((pl.col("h") == "p") | (pl.int_range(3000) < 300))
    assert decided(evalreport.evaluate(config, {"train": FRAME, "test": shifted})).action == "reject"


@pytest.mark.parametrize(
    ("threshold", "costs", "is_badly_set"),
    [(0.5, None, False), (0.97, None, True), (0.8, {"false_positive": 1, "false_negative": 20}, True)],
)
def test_a_better_ranking_does_not_vouch_for_the_threshold(threshold, costs, is_badly_set):
    models = {"a": {"score": "a", "threshold": threshold}, "b": {"score": "b", "threshold": 0.5}}
    found = decided(run(FRAME, models=models, baseline="b", primary_metric="roc_auc", costs=costs))
    assert (found.action, found.badly_set) == ("switch", is_badly_set)


def test_the_rows_that_would_settle_a_lead_within_noise():
    report = run(CLOSE, **TWO_MODELS, baseline="b", primary_metric="roc_auc")
    test, found = record(report, "roc_auc", "comparisons", model="a"), decided(report)
    expected = 1000 * ((1.959964 + 0.84) * test["standard_error"] / test["difference"]) ** 2
    assert (found.action, found.difference_verdict) == ("keep", "within_noise")
    assert found.rows_to_settle == pytest.approx(expected, abs=1)
    unled = decided(run(CLOSE, **TWO_MODELS, primary_metric="roc_auc"))
    assert (unled.action, unled.rows_to_settle) == ("choose", pytest.approx(expected, abs=1))
    assert decided(run(FRAME, **TWO_MODELS, baseline="b")).rows_to_settle is None


def test_a_difference_is_that_of_the_model_in_question():
    led, passed_over = (decided(run(FRAME, **TWO_MODELS, gates=only(model))) for model in "ba")
    assert (passed_over.in_question, passed_over.difference_verdict) == ("b", "worse")
    assert (passed_over.difference_low, passed_over.difference_high) == (-led.difference_high, -led.difference_low)


def test_without_labels_the_action_says_so_first():
    waiting = FRAME.with_columns(y=pl.lit(None, pl.Int64), a=0.1)
    found = decided(run(waiting, **AT_A_HALF, positive=1, on_missing={"label": "pending"}))
    assert found.action_sentence == "Quality cannot be judged without labels. Use b only on trial."


def test_every_output_leads_with_the_action():
    report = run(FRAME, **TWO_MODELS, baseline="b")
    saved = json.loads(report.to_json())["recommendations"][0]
    assert (saved["action"], saved["action_model"]) == ("switch", "a")
    assert terminal.summary(report).startswith("Switch to a.\n") and "\n## Switch to a.\n" in render_page(report, "md")


def test_a_report_that_was_saved_without_an_action_gets_the_same_one(tmp_path):
    report = run(broken_in_x(1 - a), **TWO_MODELS, baseline="b", segments=["g"])
    saved = json.loads(report.to_json())
    del saved["obstacles"], saved["recommendations"][0]["action"], saved["recommendations"][0]["action_model"]
    (tmp_path / "report.json").write_text(json.dumps(saved))
    older = Report.load(tmp_path)
    assert older.recommendations.equals(report.recommendations) and older.obstacles.equals(report.obstacles)
    assert decided(Report.load(ROOT / "tests/fixtures/version_1")).action_sentence
