"""Groups that are bands of a score differ by design. A group that the model fails must not pass for one."""

import numpy as np
import polars as pl
import pytest

from tests.support import TWO_MODELS, binary, codes, run


def graded(overridden=0.0):
    frame = binary(20_000, separations=(1.5, 1.45)).with_columns(points=-pl.col("a"))
    grade = np.searchsorted([0.1, 0.15, 0.3, 0.35], frame["a"])
    random = np.random.default_rng(0)
    return frame.with_columns(grade=np.where(random.random(20_000) < overridden, random.integers(0, 5, 20_000), grade))


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize(
    "keys",
    [
        {"score": "a", "segments": ["grade", ["grade", "h"]]},
        {"score": "a", "segments": [{"column": "a", "bins": [0.3]}]},
        {"score": "points", "lower_is_positive": True, "segments": ["grade"]},
        {**TWO_MODELS, "baseline": "b", "segments": ["grade"], "primary_metric": "gini"},
    ],
)
def test_bands_of_the_score_raise_no_finding(keys, mode):
    report = run(graded(), **keys, bands={"column": "grade"}, compute={"mode": mode})
    assert report.gaps["across_score_bands"].all() and report.gaps["gap"].max() > 0.9
    assert not {"gap", "broken_segment"} & codes(report, "findings")


def test_a_gap_across_grades_that_are_not_named_is_no_finding():
    report = run(graded(), score="a", segments=["grade", "h"])
    assert report.gaps.select("column", "across_score_bands").unique().sort("column").rows() == [
        ("grade", True),
        ("h", False),
    ]
    assert "gap" not in codes(report, "findings")


def broken(report):
    return set(report.findings.filter(code="broken_segment")["model"])


@pytest.mark.parametrize("bands", [None, {"column": "g"}])
def test_ranking_backwards_is_never_excused(bands):
    within = pl.when(g="x").then(1 - pl.col("a")).otherwise("a")
    frame = binary(6000).with_columns(a=within + pl.col("g").replace_strict({"x": 0, "y": 1, "z": 2}))
    assert broken(run(frame, **TWO_MODELS, baseline="b", segments=["g"], bands=bands)) == {"a"}


def test_losing_to_the_baseline_within_its_own_grades_is_a_finding():
    frame = graded().with_columns(b=pl.when(grade=4).then(pl.col("b").shuffle(seed=0).over("grade")).otherwise("b"))
    findings = run(frame, **TWO_MODELS, baseline="a", segments=["grade"], bands={"column": "grade"}).findings
    assert "grade 4" in " ".join(findings.filter(model="b")["message"])


def test_a_column_that_is_only_called_bands_or_is_another_models_score_excuses_nothing():
    frame = binary(6000).with_columns(a=pl.when(n=1).then(pl.col("a").shuffle(seed=0)).otherwise("a"))
    for keys in ({"score": "a", "bands": {"column": "n"}}, {"models": {"a": {"score": "a"}, "rule": {"score": "n"}}}):
        report = run(frame, **keys, segments=["n"], report={"focus": "rule" if "models" in keys else None})
        assert "a" in broken(report) and "a" in report.findings.filter(code="gap")["model"]


def test_grades_with_overrides_must_be_named():
    keys = {"score": "a", "segments": ["grade"]}
    assert "gap" in codes(run(graded(0.05), **keys), "findings")
    assert "gap" not in codes(run(graded(0.05), **keys, bands={"column": "grade"}), "findings")


@pytest.mark.parametrize("dead", [{"x": -1.0}, {"x": -1.0, "y": 2.0}, {"x": -1.0, "y": -2.0}])
def test_dead_groups_whose_scores_lie_apart_are_still_found(dead):
    frame = binary(6000).with_columns(a=pl.col("g").replace_strict(dead, default=pl.col("a")))
    report = run(frame, score="a", threshold=0.3, segments=["g"])
    assert {"gap", "broken_segment"} <= codes(report, "findings") and not report.gaps["across_score_bands"].any()


def test_a_baseline_of_each_groups_base_rate_excuses_no_other_model():
    frame = binary(6000).with_columns(
        a=pl.when(g="x").then(pl.col("a").shuffle(seed=0)).otherwise("a"),
        b=pl.col("g").replace_strict({"x": 0.29, "y": 0.3, "z": 0.31}),
    )
    assert "a" in run(frame, **TWO_MODELS, baseline="b", segments=["g"]).findings.filter(code="broken_segment")["model"]
