"""A sentence claims no more than its numbers show, and page one hides nothing that it should say."""

import re

import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport.cli import terminal
from evalreport.render.pages import render_page
from tests.support import TWO_MODELS, binary, codes, expit, run

FRAME = binary(3000)
COUNTED = {"weight": "n", "weight_type": "count"}
OLD_AND_NEW = {"models": {"old": {"prediction": "old"}, "new": {"prediction": "new"}}, "baseline": "old", **COUNTED}


def said(report):
    return " ".join(report.recommendations.select("headline", "detail").row(-1))


@pytest.mark.parametrize(
    ("frame", "config", "sentence"),
    [
        (FRAME, {"threshold": 0, "costs": {"false_positive": 1, "false_negative": 1}}, "worse than guessing in cost"),
        (FRAME, {"threshold": 2, "goal": "decisions"}, "worse than guessing in F1"),
        (FRAME.with_columns(a=pl.col("a") ** 0.05), {"goal": "probabilities"}, "worse than guessing in log loss"),
        (FRAME, {"primary_metric": "ks"}, "clearly better than guessing. Its ROC AUC"),
        (FRAME, {"primary_metric": "recall"}, "clearly better than guessing. Its ROC AUC"),
        (binary(60).with_columns(a=pl.col("w")), {}, "too little data to tell whether a beats guessing"),
        (binary(30_000).with_columns(a=pl.col("w")), {}, "no better than guessing"),
        (binary(60).with_columns(a=0.2), {}, "no better than guessing"),
    ],
)
def test_guessing_is_compared_in_the_metric_that_is_quoted(frame, config, sentence):
    assert sentence in said(run(frame, score="a", **config))


def test_a_promising_model_on_few_rows_is_not_called_useless():
    frame = pl.DataFrame({"y": [1, 1, 0, 0], "s": [0.8, 0.2, 0.8, 0.2], "n": [8, 4, 16, 24]})
    found = codes(run(frame, score="s", **COUNTED), "findings")
    assert "skill_not_shown" in found and "no_better_than_chance" not in found


@pytest.mark.parametrize(("rows", "verdict"), [(400, "too_small"), (40_000, "calibrated")])
def test_calibration_is_vouched_for_only_on_enough_rows(rows, verdict):
    assert run(binary(rows, prevalence=0.1), score="a").calibration_verdicts["verdict"].item() == verdict


def test_the_best_must_beat_every_model_and_not_only_the_second():
    random = np.random.default_rng(3)
    label = random.random(600) < 0.5
    first = 1.5 * label + random.normal(size=600)
    scores = {"first": first, "twin": first - 0.1 * label, "stranger": 1.35 * label + random.normal(size=600)}
    frame = pl.DataFrame({"y": label, **{name: expit(score) for name, score in scores.items()}})

    def advice(*names):
        return run(frame, models={name: {"score": name} for name in names}).recommendations.row(0, named=True)

    assert advice("first", "twin")["headline"] == "first is the best model."
    found = advice(*scores)
    assert found["runner_up"] == "twin" and found["headline"].endswith("cannot be told apart from stranger.")


@pytest.mark.parametrize(
    ("gained", "lost", "gate", "sentence"),
    [
        (36, 22, {"better_than": "baseline"}, "new is narrowly ahead of old."),
        (22, 36, {"no_worse_than": "baseline"}, "old is narrowly ahead of new."),
        (80, 20, {"min": 0.99}, "new is the best model, but it fails a gate."),
        (30, 28, {"min": 0.99}, "new scores highest, but cannot be told apart from old. Every model fails a gate."),
    ],
)
def test_the_headline_agrees_with_the_gates(gained, lost, gate, sentence):
    cells = {"y": [1, 1, 1, 0], "old": [0, 1, 1, 0], "new": [1, 0, 1, 0], "n": [gained, lost, 400, 500]}
    report = run(pl.DataFrame(cells), **OLD_AND_NEW, gates=[{"metric": "accuracy"} | gate])
    assert report.recommendations["headline"].item() == sentence


def test_groups_do_not_excuse_harm_that_the_headline_states():
    cells = pl.DataFrame({"y": [1, 1, 1, 0], "old": [0, 1, 1, 0], "new": [1, 0, 1, 0], "n": [2, 3, 40, 50]})
    frame = cells.join(pl.DataFrame({"g": range(25)}), how="cross")
    gates = [{"metric": "accuracy", "no_worse_than": "baseline", "segments": "all"}]
    report = run(frame, **OLD_AND_NEW, segments=["g"], gates=gates)
    assert said(report).startswith("old is the best model.") and report.verdict == "fail"


def test_page_one_counts_the_failed_checks_that_it_leaves_out_and_begins_with_the_leaders():
    gates = [{"metric": "roc_auc", "min": 0.99, "segments": "all", "models": [model]} for model in "ba"]
    report = run(FRAME, **TWO_MODELS, segments=["g", "h"], gates=gates)
    page, summary = render_page(report, "html", only="summary"), render_page(report, "md")
    assert re.findall(r"Failed check:</b> For (\w)", page) == ["a", "a"] and "4 for a and 6 for b." in page
    assert re.findall(r"The ROC AUC of (\w)", summary) == ["a", "a"] and "10 more checks failed, of a and b." in summary
    assert "2 more checks failed, of b." in terminal.summary(report)


def test_overfitting_reaches_the_pages_whichever_dataset_is_primary():
    frames = {"train": FRAME.with_columns(a="y"), "test": binary(3000, 1), "later": binary(3000, 2)}
    report = evalreport.evaluate({"label": "y", "score": "a"}, frames)
    message = report.findings.filter(code="overfitting", dataset="test")["message"].item()
    assert message in render_page(report, "md")
    assert all(message in render_page(report, "html", only=name) for name in ("summary", "datasets", "appendix"))
    assert "On train: a is suspiciously close to perfect" in render_page(report, "html", only="appendix")
