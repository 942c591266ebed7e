"""`lower_is_positive`: the same results as for the negated score, in the user's own points."""

import json
import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import brier_score_loss, log_loss

import evalreport
from evalreport import InputError, Report
from evalreport.render.pages import render_page
from tests.support import assert_same, binary, codes, run, value

LOW = {"score": "points", "lower_is_positive": True}
SCORES = ["threshold", "best_f1_threshold"]


def scorecard(rows=1500, seed=0):
    frame = binary(rows, seed)
    return frame.with_columns(points=(560 - 29 * (pl.col("a") / (1 - pl.col("a"))).log()).round())


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize("rule", [560, "max_f1", "min_cost", {"min_recall": 0.9}, {"max_flags": 300}])
def test_results_are_those_of_the_negated_score(rule, mode):
    keys = {"segments": ["g"], "weight": "w", "costs": {"false_positive": 1, "false_negative": 3}}
    keys |= {"compute": {"mode": mode}}
    ours = run(scorecard(), **LOW, threshold=rule, **keys)
    negated = scorecard().with_columns(-pl.col("points"))
    theirs = run(negated, score="points", threshold=-rule if rule == 560 else rule, **keys)
    turned = pl.when(pl.col("metric").is_in(SCORES)).then(-pl.col("value")).otherwise("value")
    assert_frame_equal(ours.metrics, theirs.metrics.with_columns(value=turned))
    for table in ("sweeps", "thresholds"):
        assert_frame_equal(getattr(ours, table), getattr(theirs, table).with_columns(-pl.col("threshold")))
    mirrored = theirs.distributions.reverse().with_columns(start=-pl.col("end"), end=-pl.col("start"))
    assert_frame_equal(ours.distributions, mirrored)
    flagged = scorecard().filter(pl.col("points") <= value(ours, "threshold"), y=1)
    assert value(ours, "tp") == pytest.approx(flagged["w"].sum())


@pytest.mark.parametrize(("score_type", "top"), [(None, 1), ("percent", 100)])
def test_a_probability_is_that_of_the_other_class(score_type, top):
    frame = binary(2000).with_columns(good=(1 - pl.col("a")) * top)
    report = run(frame, score="good", lower_is_positive=True, score_type=score_type, threshold=0.7 * top)
    plain = run(frame, score="a", threshold=0.3)
    assert value(report, "threshold") == 0.7 * top and value(report, "tp") == value(plain, "tp")
    assert value(report, "log_loss") == pytest.approx(log_loss(frame["y"], frame["a"]))
    assert value(report, "brier") == pytest.approx(brier_score_loss(frame["y"], frame["a"]))
    for table in ("calibration", "net_benefit"):
        assert_frame_equal(getattr(report, table).drop("model"), getattr(plain, table).drop("model"))
    assert report.distributions["start"].min() == frame["good"].min() and report.distributions["start"].is_sorted()


def test_a_logit_is_that_of_the_other_class():
    frame = binary().with_columns(good=((1 - pl.col("a")) / pl.col("a")).log())
    report = run(frame, score="good", lower_is_positive=True, score_type="logit")
    assert value(report, "log_loss") == pytest.approx(log_loss(frame["y"], frame["a"]))


def test_zero_points_flag_and_read_as_zero(tmp_path):
    frame = pl.DataFrame({"y": [1, 1, 0, 0, 1], "points": [-2.0, 0.0, -0.0, 3.0, 1.0]})
    report = run(frame, **LOW, threshold=0)
    assert [value(report, cell) for cell in ("tp", "fp", "threshold")] == [2, 1, 0]
    assert "−0<" not in render_page(report, "html")


def test_score_for_keeps_its_scale_and_points_to_the_other_key():
    report = run(scorecard(), score="points", score_for=0, threshold=530)
    assert value(report, "flag_rate") == 0
    assert "lower_is_positive" in report.warnings.filter(code="threshold_outside_scores")["message"].item()
    with pytest.raises(InputError, match="score_for already says"):
        run(scorecard(), **LOW, score_for=0)


@pytest.mark.parametrize(("threshold", "flags"), [(5, "nothing"), (5000, "every row")])
def test_a_threshold_outside_the_points_warns(threshold, flags):
    report = run(scorecard(), **LOW, threshold=threshold)
    assert f"flags {flags}" in report.warnings.filter(code="threshold_outside_scores")["message"].item()
    assert value(report, "flag_rate") == (flags == "every row")


@pytest.mark.parametrize("mode", ["exact", "streaming"])
def test_the_reference_hands_on_its_threshold_and_deciles_in_points(mode, tmp_path):
    config = {"label": "y", **LOW, "history": tmp_path, "reference": {"run": "first"}, "threshold": "reference"}
    config |= {"compute": {"mode": mode}}
    weeks = [scorecard(), scorecard(seed=1).with_columns(pl.col("points") - 15)]
    first = evalreport.evaluate(config, {"test": weeks[0]}, run_id="first")
    second = evalreport.evaluate(config, {"test": weeks[1]}, run_id="second")
    assert 500 < value(second, "threshold") == value(first, "threshold")
    cuts = np.unique(np.sort(weeks[0]["points"])[150::150])
    assert first.deciles["start"].drop_nulls().to_list() == cuts.tolist()
    then, now = (np.bincount(np.searchsorted(cuts, week["points"], "right")) / 1500 for week in weeks)
    assert value(second, "psi") == pytest.approx(((now - then) * np.log(now / then)).sum())
    with pytest.raises(InputError, match="lower_is_positive changed"):
        evalreport.evaluate(config | {"lower_is_positive": False}, {"test": weeks[1]}, run_id="third")


def test_thresholds_are_tuned_and_matched_across_scales():
    models = {"card": LOW, "new": {"score": "b", "threshold": {"match": "baseline"}}}
    config = {"label": "y", "models": models, "baseline": "card", "tune_on": "train"}
    report = evalreport.evaluate(config, {"train": scorecard(), "test": scorecard(seed=1)})
    cut = value(report, "threshold", model="card", dataset="train")
    assert value(report, "threshold", model="card", dataset="test") == cut
    assert value(report, "flag_rate", model="card", dataset="test") == (scorecard(seed=1)["points"] <= cut).mean()
    rates = [value(report, "flag_rate", model=model, dataset="train") for model in models]
    assert rates[0] == pytest.approx(rates[1]) and "inverted_scores" not in codes(report)


def test_the_report_speaks_in_points(tmp_path):
    report = run(scorecard(), **LOW, threshold=559.5)
    report.write(tmp_path, "html")
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("≤ 559.5", "559.5 or below", "Raising the threshold flags more"))
    explorer = json.loads(re.search(r'id="explorer-data">(.*?)</script>', page)[1])
    assert explorer["flags_low_scores"] == [True] and min(explorer["sweeps"][0][0][0]["threshold"]) > 400
    assert not re.search(r"[−-][456]\d\d\b", re.sub(r"<style.*</style>|<[^>]*>|Run [\w-]+", " ", page, flags=re.DOTALL))
    assert_same(report, Report.load(tmp_path))


@pytest.mark.parametrize(("score_type", "top"), [(None, 1), ("percent", 100)])
def test_a_probability_on_the_edge_of_a_bin_falls_where_its_complement_does(score_type, top):
    risk = pl.Series("risk", np.repeat(np.arange(1, 100), 20))
    frame = pl.DataFrame({"y": np.random.default_rng(0).random(1980) < 0.3, "p": risk.to_numpy() / 100})
    frame = frame.with_columns(good=(100 - risk).to_numpy() / (100 / top))
    report = run(frame, score="good", lower_is_positive=True, score_type=score_type, calibration_bins=20)
    plain = run(frame, score="p", calibration_bins=20)
    assert value(report, "calibration_error") == pytest.approx(value(plain, "calibration_error"))


@pytest.mark.parametrize("keys", [{}, {"score_for": 0}])
def test_a_scorecard_that_is_read_the_wrong_way_is_never_green(keys):
    report = run(scorecard(), score="points", threshold=530, gates=[{"metric": "accuracy", "min": 0.1}], **keys)
    assert report.verdict == "pass" and re.search('class="answer (warn|fail)"', render_page(report, "html"))


def test_the_caveat_on_a_tuned_threshold_follows_the_sentence_that_it_refers_to():
    report = run(scorecard(), models={"card": LOW, "new": {"score": "b"}}, baseline="card")
    page = render_page(report, "html")
    assert re.search(r"was chosen on [^.]+\. As thresholds were chosen on these same rows", page)
    assert "For card, a score at or below the threshold is flagged." in page
