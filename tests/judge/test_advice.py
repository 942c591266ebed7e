import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport.metrics import CATALOGUE
from tests.support import (
    MULTILABEL,
    ROOT,
    TWO_CLASSIFIERS,
    TWO_MODELS,
    binary,
    codes,
    expit,
    multiclass,
    multilabel,
    run,
    value,
)

a, b, noise = pl.col("a"), pl.col("b"), pl.col("w") / 3
HARD = {"models": {"a": {"score": "a"}, "rules": {"prediction": "p"}}}


def advice(frame, **config):
    return run(frame, **config).recommendations.row(0, named=True)


@pytest.mark.parametrize(
    ("prevalence", "config", "metric"),
    [
        (0.1, TWO_MODELS, "average_precision_adjusted"),
        (0.1, {"score": "blunt"}, "average_precision"),
        (0.5, TWO_MODELS, "roc_auc"),
        (0.1, TWO_MODELS | {"goal": "decisions"}, "f1"),
        (0.1, HARD | {"beta": 3}, "f_beta"),
        (0.5, HARD, "accuracy"),
        (0.8, HARD, "balanced_accuracy"),
        (0.1, HARD | {"costs": {"false_positive": 1, "false_negative": 9}}, "cost"),
        (0.1, TWO_MODELS | {"goal": "probabilities", "costs": {"false_positive": 1, "false_negative": 9}}, "log_loss"),
        (0.1, TWO_MODELS | {"primary_metric": "mcc"}, "mcc"),
    ],
)
def test_the_rules_for_two_classes(prevalence, config, metric):
    assert advice(binary(prevalence=prevalence).with_columns(p=b > 0.5, blunt=a.round(1)), **config)["metric"] == metric


@pytest.mark.parametrize(("share", "metric"), [(0.005, "average_precision_adjusted"), (0.05, "average_precision")])
def test_a_shared_top_score_calls_for_plain_average_precision(share, metric):
    frame = binary(10_000, prevalence=0.1)
    cap = frame.filter(y=1)["a"].quantile(1 - share)
    assert advice(frame.with_columns(a.clip(0, cap)), **TWO_MODELS)["metric"] == metric


def test_the_rules_for_many_classes():
    uneven = advice(multiclass(), **TWO_CLASSIFIERS)
    assert (uneven["metric"], uneven["average"], uneven["good_for"][0]["metric"]) == ("f1", "macro", "accuracy")
    assert advice(multiclass().group_by("y").head(40), **TWO_CLASSIFIERS)["metric"] == "accuracy"
    labels = advice(multilabel(), **MULTILABEL)
    assert (labels["metric"], labels["average"], labels["avoid"][0]["metric"]) == (
        "average_precision",
        "macro",
        "accuracy",
    )


def test_misleading_metrics_come_with_this_datasets_proof():
    frame = binary(4000, prevalence=0.03)
    avoid = {entry["metric"]: entry["reason"] for entry in advice(frame, **TWO_MODELS)["avoid"]}
    assert f"{1 - frame['y'].mean():.1%} accurate" in avoid["accuracy"] and list(avoid) == ["accuracy", "roc_auc"]
    assert "Read it with care" in advice(frame, **TWO_MODELS, primary_metric="accuracy")["why"]


@pytest.mark.parametrize(
    "keys", [{"gates": [{"metric": "roc_auc", "min": 0.5}]}, {"primary_metric": "gini"}, {"segments": ["g"]}]
)
def test_a_metric_that_the_report_relies_on_is_never_one_to_avoid(keys):
    found = advice(binary(4000, prevalence=0.03), **TWO_MODELS, **keys)
    assert [entry["metric"] for entry in found["avoid"]] == ["accuracy"]
    assert [entry["metric"] for entry in found["good_for"]] == ["recall", "precision", "roc_auc"]


@pytest.mark.parametrize(
    ("frame", "config", "headline"),
    [
        (binary(3000), TWO_MODELS, "a is the best model."),
        (binary(separations=(1.5, 1.5)), TWO_MODELS, "but cannot be told apart from"),
        (binary().with_columns(b=a), TWO_MODELS, "a and b are tied."),
        (binary(12), TWO_MODELS, "too little data"),
        (binary(), {"score": "a"}, "a does clearly better than guessing."),
        (binary().with_columns(a=noise, b=1 - noise), TWO_MODELS, "No model does clearly better than guessing."),
        (binary().with_columns(y=0), TWO_MODELS, "cannot show"),
    ],
)
def test_the_headline_is_true_in_the_odd_cases(frame, config, headline):
    assert headline in advice(frame, **config)["headline"]


def test_no_skill_values():
    frame = binary()
    share, found = frame["y"].mean(), dict(run(frame, score="a").no_skill.select("metric", "value").rows())
    expected = {
        "accuracy": 1 - share,
        "f1": 2 * share / (1 + share),
        "mcc": 0,
        "average_precision": share,
        "roc_auc": 0.5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


HEALTHY = binary(6000, separations=(1.5, 1.5))
BROKEN = pl.when(pl.col("g") == "x").then(a.shuffle(seed=0)).otherwise(a)
FINDINGS = {
    "broken_segment": (HEALTHY.with_columns(a=BROKEN), {"segments": ["g"]}),
    "weak_spot": (HEALTHY.with_columns(a=BROKEN), {"discover": ["g", "h"]}),
    "gap": (
        HEALTHY.with_columns(pl.when(pl.col("g") == "x").then(own**3).otherwise(own) for own in (a, b)),
        {"segments": ["g"]},
    ),
    "worse_than_baseline": (binary(6000, separations=(0.7, 2)), {"segments": ["g"], "baseline": "b"}),
    "miscalibration": (HEALTHY.with_columns(a=a.sqrt()), {}),
    "inverted_scores": (HEALTHY.with_columns(a=1 - a), {}),
    "no_better_than_chance": (HEALTHY.with_columns(a=a.shuffle(seed=1)), {}),
    "skill_not_shown": (HEALTHY.head(80).with_columns(a=noise), {}),
    "suspiciously_perfect": (HEALTHY.with_columns(a=(a + pl.col("y")) / 2), {}),
    "rare_negative_class": (HEALTHY, {"positive": 0, "score_for": 1}),
    "few_rows": (HEALTHY.head(50), {}),
    "small_groups": (HEALTHY, {"segments": ["g"], "min_rows": 3000}),
}


@pytest.mark.parametrize("code", FINDINGS)
def test_each_finding_fires(code):
    frame, config = FINDINGS[code]
    assert code in codes(run(frame, **TWO_MODELS, **config), "findings")


def test_every_finding_stays_quiet_on_healthy_models():
    config = {
        "label": "y",
        **TWO_MODELS,
        "segments": ["g"],
        "discover": ["g", "h"],
        "baseline": "b",
        "tune_on": "train",
    }
    assert evalreport.evaluate(
        config, {"train": binary(6000, 1, separations=(1.5, 1.5)), "test": HEALTHY}
    ).findings.is_empty()


@pytest.mark.parametrize(("first", "code"), [("train", "overfitting"), ("march", "dataset_drop")])
def test_a_drop_between_datasets(first, code):
    frames = {first: binary(3000, 1, separations=(2.5, 1)), "test": binary(3000, 2)}
    found = evalreport.evaluate({"label": "y", **TWO_MODELS}, frames).findings.filter(code=code)
    assert found.select("dataset", "model").rows() == [("test", "a")]


@pytest.mark.parametrize(
    ("slope", "shift", "verdict"),
    [
        (1, 0, "calibrated"),
        (1, 0.7, "overstates"),
        (1, -0.7, "understates"),
        (2.5, 0, "overconfident"),
        (0.4, 0, "underconfident"),
    ],
)
def test_calibration_in_words(slope, shift, verdict):
    frame = binary(8000, prevalence=0.5)
    score = expit(slope * np.log(frame["a"] / (1 - frame["a"])).to_numpy() + shift)
    assert run(frame.with_columns(a=score), score="a").calibration_verdicts["verdict"].item() == verdict


def test_a_gap_is_called_out_only_beyond_noise():
    def gap(scale):
        cells = pl.DataFrame({"g": list("AABB"), "y": 1, "p": [1, 0, 1, 0], "n": np.array([8, 2, 4, 6]) * scale})
        report = run(cells, prediction="p", weight="n", weight_type="count", segments=["g"], min_rows=5)
        return report.gaps.filter(metric="recall").select("gap", "ratio", "highest", "lowest", "beyond_noise").row(0)

    assert gap(1) == (0.4, 0.5, "A", "B", False) and gap(20) == (0.4, 0.5, "A", "B", True)


def test_a_good_multiclass_model_is_not_called_suspicious():
    report = evalreport.evaluate(ROOT / "configs/digits/config.yaml")
    area = value(report, "roc_auc", model="forest", average="macro")
    assert area > 0.999 and CATALOGUE["roc_auc"].format(area).startswith("0.999")
    assert "suspiciously_perfect" not in codes(report, "findings")
