"""The metrics that a config must ask for, and formulas of the user's own."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import special, stats
from sklearn import metrics as sk

import evalreport
from evalreport import InputError
from evalreport.metrics import CATALOGUE
from evalreport.metrics.own import parse
from evalreport.render.pages import render_page
from tests.support import MULTILABEL, TWO_MODELS, binary, command, multiclass, multilabel, project, record, run, value

FITS = ["calibration_slope", "calibration_intercept", "observed_expected_ratio"]
PROFIT = {"name": "net_profit", "formula": "(40 * tp - 5 * fp) / (tp + fp + fn + tn)", "direction": "higher"}


def test_only_what_is_listed_gated_or_ranked_by_is_computed():
    def computed(**keys):
        return {name for name in run(binary(), score="a", **keys).metrics["metric"] if CATALOGUE[name].on_request}

    assert computed() == set()
    keys = {"metrics": FITS[0], "gates": [{"metric": FITS[1], "min": -1}], "primary_metric": "partial_roc_auc"}
    assert computed(**keys) == {*FITS[:2], "partial_roc_auc"}


@pytest.mark.parametrize("limit", [0.003, 0.25, 1])
def test_partial_roc_auc_at_any_limit(limit):
    frame = binary(decimals=1)
    report = run(frame, score="a", metrics="partial_roc_auc", partial_auc_limit=limit)
    assert value(report, "partial_roc_auc") == pytest.approx(sk.roc_auc_score(frame["y"], frame["a"], max_fpr=limit))


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.02, 0), (30, 0), (-1, 0), (1, 40), (1, -300)])
def test_the_fits_follow_any_distortion_of_the_logits(slope, shift):
    frame = binary(800).with_columns(s=(pl.col("a") / (1 - pl.col("a"))).log())
    keys = {"score": "s", "score_type": "logit", "metrics": FITS}
    plain, distorted = run(frame, **keys), run(frame.with_columns(pl.col("s") * slope + shift), **keys)
    assert value(distorted, FITS[0]) == pytest.approx(value(plain, FITS[0]) / slope)
    fitted = special.expit(frame["s"].to_numpy() * slope + shift + value(distorted, FITS[1]))
    assert fitted.sum() == pytest.approx(frame["y"].sum())


@pytest.mark.parametrize(
    "score",
    [pl.col("y") * 0.6 + pl.col("a") / 4, pl.lit(0.3), pl.when(g="x").then(0.5).otherwise(pl.col("y") * 0.6 + 0.2)],
    ids=["separable", "constant", "separable but for ties"],
)
def test_a_slope_that_does_not_exist_has_no_value_and_blocks_its_gate(score):
    report = run(binary(200).with_columns(s=score), score="s", metrics=FITS, gates=[{"metric": FITS[0], "min": 0.8}])
    assert value(report, FITS[0]) is None and "separate the classes" in record(report, FITS[0])["note"]
    assert value(report, FITS[1]) is not None and report.verdict == "fail"


def test_a_metric_whose_ideal_is_a_point_takes_limits_and_ranks_nothing():
    frame, gates = binary(4000).with_columns(b=pl.col("a") ** 3), [{"metric": FITS[0], "min": 0.8, "max": 1.2}]
    report = run(frame, **TWO_MODELS, baseline="a", gates=gates)
    assert report.gates["status"].to_list() == ["pass", "fail"]
    assert record(report, FITS[0], "comparisons")["verdict"] == "lower" and "ideal\xa01" in render_page(report, "html")
    for keys in ({"primary_metric": FITS[0]}, {"gates": [{"metric": FITS[0], "no_worse_than": "baseline"}]}):
        with pytest.raises(InputError, match=r"best at 1, so it ranks nothing. Gate it with min and max"):
            run(frame, **TWO_MODELS, baseline="a", **keys)


def test_ordered_classes_rank_by_how_far_the_answers_miss():
    order, label = ["low", "mid", "high"], np.arange(300) % 3
    wrong = np.arange(300) % 10 < 3
    answers = {"near": np.where(wrong, 1, label), "far": np.where(wrong, 2 - label, label)}
    frame = pl.DataFrame({name: np.array(order)[own] for name, own in {"y": label, **answers}.items()})
    report = run(frame, models={name: {"prediction": name} for name in answers}, classes=order, ordinal=True)
    advice = report.recommendation("test")
    assert value(report, "accuracy", model="near") == value(report, "accuracy", model="far")
    assert (advice.metric, advice.best_model, advice.lead) == ("quadratic_kappa", "near", "better")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ordinal": True}, "list the classes from lowest to highest"),
        ({"ordinal": True, "classes": [0, 1]}, "ordinal belongs to a multiclass task"),
        ({"metrics": ["quadratic_kappa"]}, "needs ordinal: true"),
        ({"metrics": ["partial_auc"]}, "Did you mean 'partial_roc_auc'"),
        ({"metrics": ["top_k_accuracy"]}, "not a metric of a binary task"),
        ({"metrics": FITS, "score_type": "rank"}, "metrics.0: calibration_slope needs probabilities"),
        ({"metrics": [PROFIT, PROFIT]}, "listed twice"),
        ({"metrics": [PROFIT | {"name": "F1"}]}, "metrics.0.name: 'F1' is taken"),
        ({"metrics": [PROFIT | {"name": "a b"}]}, "a to z, digits and underscores"),
        ({"metrics": [PROFIT | {"direktion": "higher"}]}, "Did you mean 'direction'"),
        ({"metrics": [PROFIT | {"direction": None}], "primary_metric": "net_profit"}, "Give it a direction"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(InputError, match=words):
        run(binary(50), score="a", **keys)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1/2*TP", 4),
        ("tp--fp", 10),
        ("-tp + 1e1", 2),
        ("power(fp, 3) / sqrt(fn)", 4),
        ("greatest(fp, fn) * .5", 2),
        ("3000000000 * 4000000000 * tn", 1.2e19),
    ],
)
def test_a_formula_is_ordinary_arithmetic(formula, expected):
    assert pl.DataFrame({"tp": [8.0], "fp": [2.0], "fn": [4.0], "tn": [1.0]}).select(parse(formula)).item() == expected


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("tq / fp", "'tq' at character 1"),
        ("sum(tp)", "'sum'"),
        ("tp ^ 2", "power(tp, 2)"),
        ("tp fp", "no operator before 'fp'"),
        ("2tp", "no operator before 'tp'"),
        ("2 (tp)", "no operator before '('"),
        ("(tp", "brackets do not pair up"),
        ("tp) + (fp", "brackets do not pair up"),
        ("tp /", "lacks a count or a number"),
        ("abs(*) + tp", "lacks a count or a number"),
        ("tp /* fp */", "lacks a count or a number"),
        ("tp, fp", "not arithmetic"),
        ("0,5 * tp", "not arithmetic"),
        ("sqrt tp", "needs brackets"),
        ("1e999 * tp", "'1e999'"),
        ("42", "names none of the four counts"),
        ("__import__('os')", "'__import__'"),
        ("(" * 200 + "tp" + ")" * 200, "not arithmetic"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_formula_exits_2_with_its_place(tmp_path, formula, words):
    result = command("check", project(tmp_path, metrics=[PROFIT | {"formula": formula}]))
    assert result.exit_code == 2 and "line 1: metrics.0.formula" in result.stderr and words in result.stderr


@pytest.mark.parametrize("name", ["weight", "value", "group", "step", "place", "rows", "model"])
def test_a_formula_for_f1_gets_the_results_of_f1_under_any_name(name):
    own = {"name": name, "formula": "2 * tp / (2 * tp + fp + fn)", "direction": "higher"}
    report = run(multilabel(200), **MULTILABEL, baseline="a", metrics=[own], segments=["h"])
    for table, columns in (
        ("metrics", ["value", "standard_error"]),
        ("comparisons", ["p_value"]),
        ("no_skill", ["value"]),
    ):
        ours, f1 = (getattr(report, table).filter(metric=one)[columns].to_numpy() for one in (name, "f1"))
        assert len(ours) and ours == pytest.approx(f1, rel=1e-7, nan_ok=True)


def test_a_total_has_the_error_of_a_sum_over_so_many_rows():
    frame, total = binary(400), PROFIT | {"formula": "40 * tp - 5 * fp"}
    report = run(frame, score="a", threshold=0.4, metrics=[total])
    gains = frame.select((pl.col("a") >= 0.4) * pl.when(y=1).then(40).otherwise(-5)).to_numpy()
    found = record(report, "net_profit")
    assert (found["value"], found["standard_error"]) == pytest.approx((gains.sum(), 400 * stats.sem(gains, ddof=0)[0]))
    assert report.no_skill.filter(metric="net_profit")["value"].item() == pytest.approx(45 * frame["y"].sum() - 2000)


def test_a_formula_that_no_row_moves_is_unsure_by_its_own_scale():
    found = record(run(binary(100), score="a", threshold=2, metrics=[PROFIT]), "net_profit")
    assert found["value"] == 0 and found["high"] > 1  # one catch in a hundred rows is worth 0.4


def test_a_formula_is_shown_for_each_class_and_as_an_average():
    page = render_page(run(multiclass(), scores="a_{class}", metrics=[PROFIT, *FITS]), "html")
    assert "Macro net profit" in page and "Further metrics" in page and "Calibration slope" in page


def test_a_formula_ranks_gates_and_survives_render_and_the_history(tmp_path):
    gates = [{"metric": "net_profit", "no_worse_than": "previous"}]
    keys = {"threshold": 0.2, "primary_metric": "net_profit", "history": "history", "gates": gates}

    def week(number, frame, profit=PROFIT):
        config = project(tmp_path, frame, **keys, metrics=[profit])
        result = command("run", config, "--run-id", number, "--format", "json")
        return result.exit_code, evalreport.Report.load(tmp_path / "report")

    good = binary(20_000, separations=(2.5, 1))
    code, first = week(1, good)
    assert (code, first.recommendation("test").lead) == (0, "better")
    code, second = week(2, good.with_columns(a="b"), PROFIT | {"formula": "(40*tp-5*fp)/(tp+fp+fn+tn)"})
    assert code == 3 and second.gates["status"].to_list() == ["fail", "pass"] and second.trends["comparable"].all()

    assert command("render", tmp_path / "report", "--out", tmp_path / "again", "--format", "html,dvc").exit_code == 0
    page = (tmp_path / "again" / "report.html").read_text()
    assert "Trust net profit" in page and "(40*tp-5*fp)/(tp+fp+fn+tn)" in page
    assert "net_profit" in json.loads((tmp_path / "again" / "metrics.json").read_text())["test"]["a"]

    code, third = week(3, good, PROFIT | {"formula": "tp / (tp + fn)"})
    assert code == 3 and "the formula of net_profit changed" in third.gates["reason"][0]


def test_a_saved_report_with_a_bad_formula_is_refused(tmp_path):
    run(binary(50), score="a", metrics=[PROFIT]).write(tmp_path, "json")
    path = tmp_path / "report.json"
    path.write_text(path.read_text().replace("40 * tp", "read_csv('x')"))
    with pytest.raises(InputError, match=r"not a whole report.json.*formula"):
        evalreport.Report.load(path)
