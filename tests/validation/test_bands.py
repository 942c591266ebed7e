"""Bands and their back-test, against SciPy's Wilson interval and a quadrature of the Beta density."""

import math

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.integrate import quad
from scipy.stats import binomtest

import evalreport
from evalreport import InputError
from tests.support import TWO_CLASSIFIERS, TWO_MODELS, binary, codes, multiclass, record, run

GRADES = {"bands": {"column": "grade", "order": ["AA", "A", "B"]}}
COUNTED = {"score": "s", "weight": "n", "weight_type": "count"}


def grades(*bands):
    """Each band is its name, predicted rate, positives and negatives."""
    rows = [(name, y, rate, n) for name, rate, *counts in bands for y, n in zip((1, 0), counts, strict=True)]
    return pl.DataFrame(rows, ["grade", "y", "s", "n"], orient="row")


def jeffreys(positives, negatives, predicted):
    """With x = sin²t, which takes away the density's poles."""
    a, b = positives + 0.5, negatives + 0.5
    scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)

    def density(t):
        return 2 * math.exp(scale + (2 * a - 1) * math.log(math.sin(t)) + (2 * b - 1) * math.log(math.cos(t)))

    end, peak = math.asin(math.sqrt(predicted)), math.asin(math.sqrt(a / (a + b)))
    return quad(density, 0, end, points=[min(peak, end)], epsabs=0, epsrel=1e-11, limit=200)[0]


def holm(p_values):
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)).clip(0, 1)
    return adjusted[np.argsort(order)]


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_deciles_agree_with_numpy_and_scipy(weight, mode):
    frame = binary(3000).with_columns(pl.col("a") * 0.85)
    report = run(frame, score="a", weight=weight, bands={"quantiles": 10}, compute={"mode": mode})
    y, score = frame["y"].to_numpy(), frame["a"].to_numpy()
    w = frame["w"].to_numpy() if weight else np.ones(3000)
    order = np.argsort(score)
    cuts = score[order][np.searchsorted(np.cumsum(w[order]), w.sum() * np.arange(1, 10) / 10, "right")]
    assert report.bands["start"].to_list() == [None, *cuts] and report.bands["end"].to_list() == [*cuts, None]
    for place, band in enumerate(report.bands.to_dicts()):
        held = np.searchsorted(cuts, score, "right") == place
        observed, predicted = (np.average(own[held], weights=w[held]) for own in (y, score))
        effective = observed * (1 - observed) * w[held].sum() ** 2 / ((w * (y - observed))[held] ** 2).sum()
        p_value = jeffreys(observed * effective, (1 - observed) * effective, predicted)
        found = [band[name] for name in ("rows", "weight", "positives", "observed", "predicted", "p_value")]
        assert found == pytest.approx([held.sum(), w[held].sum(), (w * y)[held].sum(), observed, predicted, p_value])
        if not weight:
            interval = binomtest(int(y[held].sum()), int(held.sum())).proportion_ci(method="wilson")
            assert (band["low"], band["high"]) == pytest.approx(tuple(interval))
    adjusted = holm(report.bands["p_value"].to_list())
    assert report.bands["p_adjusted"].to_list() == pytest.approx(adjusted.tolist())
    assert report.bands["understated"].to_list() == (adjusted < 0.05).tolist() and 0 < (adjusted < 0.05).sum() < 10


@pytest.mark.parametrize(
    ("rate", "positives", "negatives"), [(0.0003, 0, 5000), (0.001, 1, 20), (0.9, 50, 0), (0.01, 10_300, 989_700)]
)
def test_the_back_test_at_the_extremes(rate, positives, negatives):
    frame = grades(("AA", rate, positives, negatives), ("A", 0.5, 50, 50), ("B", 0.99, 99, 1))
    p_value = run(frame, **COUNTED, **GRADES).bands["p_value"][0]
    assert p_value == pytest.approx(jeffreys(positives, negatives, rate), rel=1e-6)


def test_a_band_without_positives_never_understates_and_a_certain_one_with_some_does():
    report = run(grades(("AA", 0.0, 0, 100), ("A", 0.0, 1, 99), ("B", 0.5, 50, 50)), **COUNTED, **GRADES)
    assert report.bands["understated"].to_list() == [False, True, False]


def test_an_understated_grade_reaches_the_headline():
    report = run(grades(("AA", 0.01, 9, 991), ("A", 0.03, 41, 759), ("B", 0.1, 28, 272)), **COUNTED, **GRADES)
    message = report.findings.filter(code="understated_band")["message"].item()
    assert message == "s understates the risk in grade A: it predicts 3.0%, and 5.1% happened."
    assert "understates the risk in grade A" in report.recommendations["headline"].item()


@pytest.mark.parametrize("order", [["AA", "A", "B"], ["B", "A", "AA"], None])
def test_an_inversion_is_found_whichever_way_the_grades_are_listed(order):
    frame = grades(("AA", 0.01, 10, 990), ("A", 0.03, 120, 880), ("B", 0.1, 60, 940))
    report = run(frame, **COUNTED, bands={"column": "grade", "order": order})
    assert report.bands["band"].to_list() == (order or ["AA", "A", "B"])
    assert report.bands.drop_nulls("out_of_order_with").select("band", "out_of_order_with").rows() == [("B", "A")]
    assert "grade B should be riskier than grade A" in report.findings.filter(code="bands_out_of_order")["message"][0]


def test_grades_that_all_run_against_the_score_are_out_of_order():
    frame = grades(("AA", 0.01, 200, 800), ("A", 0.03, 100, 900), ("B", 0.1, 20, 980))
    assert run(frame, **COUNTED, **GRADES).bands["out_of_order_with"].to_list() == [None, "AA", "AA"]


def test_a_slow_fall_over_several_bands_is_found_and_a_tiny_band_is_not_judged():
    frame = grades(*((str(at), 0.01 * at, 130 - 15 * at, 870 + 15 * at) for at in range(1, 6)), ("0", 0.001, 3, 0))
    bands = run(frame, **COUNTED, bands={"column": "grade"}).bands
    assert bands["out_of_order_with"][-1] == "1" and bands["out_of_order_with"][2] is None and not bands["in_order"][0]


def test_a_sound_model_is_seldom_marked():
    marked = np.zeros(2)
    for seed in range(40):
        random = np.random.default_rng(seed)
        score = random.uniform(0.1, 0.101, 2000)
        bands = run(
            pl.DataFrame({"y": random.random(2000) < score, "s": score}), score="s", bands={"quantiles": 10}
        ).bands
        marked += [bands["understated"].any(), bands["out_of_order_with"].count() > 0]
    assert marked.max() <= 5


def test_cut_points_are_in_the_users_points_and_the_safest_band_is_first():
    frame = pl.DataFrame({"y": [1, 1, 0, 1, 0, 0], "points": [480, 500, 500, 549, 550, 700]})
    bands = run(frame, score="points", lower_is_positive=True, bands={"bins": [500, 550, 800]}).bands
    assert bands.select("band", "rows", "positives", "observed").rows() == [
        (">= 800", 0, 0, None),
        ("[550, 800)", 2, 0, 0),
        ("[500, 550)", 3, 2, 2 / 3),
        ("< 500", 1, 1, 1),
    ]
    assert bands.select(pl.count("predicted", "p_value")).row(0) == (0, 0)


@pytest.mark.parametrize(("scores", "rows"), [([0.2] * 10, [0, 10]), ([0.0] * 8 + [0.5, 0.9], [8, 2])])
def test_tied_scores_merge_quantiles(scores, rows):
    frame = pl.DataFrame({"y": [0, 1] * 5, "s": scores})
    assert run(frame, score="s", bands={"quantiles": 4}).bands["rows"].to_list() == rows


def test_quantiles_are_cut_on_the_reference(tmp_path):
    train, test = binary(1000), binary(1000, seed=1).with_columns(pl.col("a") * 0.5)
    config = {"label": "y", "score": "a", "bands": {"quantiles": 5}}
    datasets = {"tuning": binary(300, seed=2), "train": train, "test": test}
    report = evalreport.evaluate(config | {"reference": {"dataset": "train"}, "tune_on": "tuning"}, datasets)
    assert report.bands.group_by("dataset").agg("start")["start"].n_unique() == 1
    shifted = report.bands.filter(dataset="test")
    assert shifted["rows"][-1] == 0 and shifted["cut_on"][0] == "train"
    config |= {"reference": {"run": "first"}, "history": tmp_path}
    evalreport.evaluate(config, {"test": train}, run_id="first")
    assert_frame_equal(evalreport.evaluate(config, {"test": test}).bands.drop("cut_on"), shifted.drop("cut_on"))
    other = evalreport.evaluate(config | {"bands": {"quantiles": 4}}, {"test": test}).bands
    assert other["rows"].to_list() == [250] * 4 and other["cut_on"].count() == 0


def test_clusters_give_a_band_the_interval_of_a_segment():
    frame = binary(900).with_columns(customer=pl.int_range(900) // 3)
    frame = frame.with_columns(pl.col("y", "g").first().over("customer"))
    keys = {"score": "a", "segments": ["g"], "bands": {"column": "g"}}
    report, independent = run(frame, **keys, cluster="customer"), run(frame, **keys)
    for band in report.bands.to_dicts():
        group = record(report, "prevalence", segment={"g": band["band"]})
        assert (band["observed"], band["low"], band["high"]) == pytest.approx(
            (group["value"], group["low"], group["high"])
        )
    assert (report.bands["effective_rows"] < independent.bands["effective_rows"] / 2).all()
    alone = run(frame.with_columns(customer="g"), **keys, cluster="customer").bands
    assert alone.select(pl.count("low", "p_value")).row(0) == (0, 0)


def test_pending_rows_and_empty_grades():
    frame = binary(400).with_columns(pl.when(pl.int_range(400) < 300).then("y"), pl.col("g").replace("z", None))
    bands = run(frame, score="a", bands={"column": "g"}, on_missing={"label": "pending"}).bands
    assert bands["rows"].sum() == 300 and bands["band"][-1] == "(missing)" and not bands["in_order"][-1]


def test_a_streamed_column_needs_no_segment_and_each_model_has_its_own_bands():
    models = {"a": {"score": "a", "bands": {"column": "g"}}, "b": {"score": "b", "bands": {"bins": [0.5]}}}
    exact, streamed = (run(binary(), models=models, compute={"mode": mode}) for mode in ("exact", "streaming"))
    assert_frame_equal(exact.bands, streamed.bands)
    assert exact.bands["model"].to_list() == ["a"] * 3 + ["b"] * 2 and exact.groups.height == 1


def test_a_shared_column_out_of_order_is_one_finding():
    frame = grades(("AA", 0.01, 10, 990), ("A", 0.03, 120, 880), ("B", 0.1, 60, 940)).with_columns(a="s", b="s")
    report = run(frame, **TWO_MODELS, weight="n", weight_type="count", **GRADES)
    assert report.findings.filter(code="bands_out_of_order")["model"].to_list() == [None]


def test_order_sorts_a_segment_and_may_name_a_grade_that_one_dataset_lacks():
    config = {
        "label": "y",
        "score": "a",
        "segments": [{"column": "g", "order": ["z", "x"]}, {"column": "n", "order": [3.0, 1, 2]}],
    }
    report = evalreport.evaluate(config, {"train": binary(), "test": binary().filter(pl.col("g") != "z")})
    assert report.groups.filter(dataset="train")["group"].to_list() == [None, "z", "x", "y", "3", "1", "2"]
    assert report.groups.filter(column="g")["ordered"].all() and "not_in_order" in codes(report)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bands": {"column": "g", "order": ["x", "X"]}}, "order names 'X'.*holds 'x', 'y' and 'z'"),
        ({"segments": [{"column": "g", "order": ["w"]}]}, "order names 'w'.*holds 'x', 'y' and 'z'"),
        ({"segments": [{"column": "g", "order": ["x", "x"]}]}, "listed twice"),
        ({"segments": [{"column": "w", "bins": [1], "order": ["x"]}]}, "only one of"),
        ({"bands": {"column": "a"}}, "600 values.*quantiles or bins"),
        ({"bands": {"column": "grde"}}, "no column 'grde'"),
        ({"bands": 10}, "say what makes them"),
        ({"bands": {"quantiles": 10, "bins": [1]}}, "exactly one"),
        ({"bands": {"quantiles": 10, "order": ["x"]}}, "order goes with column"),
        ({"bands": {"quantiles": 10}, "score": None, "prediction": "y"}, "no score to cut"),
    ],
)
def test_faults_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        run(binary(), **{"score": "a"} | keys)


def test_bands_need_a_binary_task():
    with pytest.raises(InputError, match="bands belongs to a binary task"):
        run(multiclass(), **TWO_CLASSIFIERS, bands={"quantiles": 10})


@pytest.mark.parametrize(("of_positives", "of_negatives"), [(1, 50), (100, 10)])
def test_the_back_test_keeps_its_level_and_its_power_when_one_class_is_sampled(of_positives, of_negatives):
    random, labels = np.random.default_rng(0), []
    for band in range(100):  # the last 20 are twice as risky as they are said to be
        counts = random.poisson(
            [(150 if band < 80 else 300) / of_positives**0.5, 14_850 * of_positives**0.5 / of_negatives]
        )
        labels.append(pl.DataFrame({"y": np.repeat([1, 0], counts), "grade": band}))
    frame = pl.concat(labels).with_columns(s=0.01, w=pl.when(y=1).then(of_positives).otherwise(of_negatives))
    p_values = run(frame, score="s", weight="w", bands={"column": "grade"}).bands["p_value"]
    assert (p_values[:80] < 0.05).sum() <= 9 and (p_values[80:] < 0.05).all()


def test_a_grade_in_a_models_own_file_is_not_passed_over_in_silence(tmp_path):
    binary().select("b", "g").write_csv(tmp_path / "own.csv")
    models = {"a": {"score": "a"}, "b": {"score": "b", "path": tmp_path / "own.csv"}}
    warnings = run(binary(), models=models, bands={"column": "g"}).warnings.filter(code="duplicate_column")
    assert "bands of b are read from The frame" in warnings["message"].item()


def test_percentages_that_would_lose_their_back_test_warn():
    frame, keys = binary().with_columns(pl.col("a") * 100), {"score": "a", "bands": {"quantiles": 3}}
    assert "scores_may_be_misread" in codes(run(frame, **keys))
    assert all("scores_may_be_misread" not in codes(run(frame, **keys, score_type=own)) for own in ("rank", "percent"))
