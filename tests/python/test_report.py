"""`evaluate` and `Report` as a notebook uses them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import evalreport
from evalreport import InputError, Report
from tests.support import TWO_CLASSIFIERS, TWO_MODELS, assert_same, binary, multiclass, project, run, value

TABLE = binary(300).with_columns(
    big=pl.col("w") > 2, n=pl.when(pl.col("n") < 3).then("n"), only=pl.when(y=1).then(pl.lit("positives"))
)
CONFIG = {"label": "y", "score": "a"}


@pytest.fixture(scope="module")
def report():
    segments = ["n", "big", "only", ["g", "h"], {"column": "w", "bins": [1]}]
    frames = {"before": binary(100, seed=1).with_columns(big=True, only=pl.lit("")), "test": TABLE}
    return evalreport.evaluate({"label": "y", "segments": segments, **TWO_MODELS}, frames)


@pytest.fixture(scope="module")
def of_classes():
    return run(multiclass(200), **TWO_CLASSIFIERS)


@pytest.mark.parametrize(
    ("segment", "rows"),
    [
        (None, True),
        ({}, True),
        ({"n": np.int64(2)}, pl.col("n") == 2),
        ({"n": 1.0}, pl.col("n") == 1),
        ({"n": None}, pl.col("n").is_null()),
        ({"big": True}, pl.col("big")),
        ({"h": "p", "g": "x"}, (pl.col("g") == "x") & (pl.col("h") == "p")),
        ({"w": "< 1"}, pl.col("w") < 1),
        ({"w": "1 or more"}, pl.col("w") >= 1),
    ],
)
def test_a_value_is_found_by_the_names_in_the_data(segment, rows, report):
    expected = metrics.roc_auc_score(*TABLE.filter(rows).select("y", "b"))
    assert report.value("roc_auc", model="b", segment=segment) == pytest.approx(expected)


def test_other_datasets_classes_averages_and_undefined_values(report, of_classes):
    assert report.value("f1", model="a", dataset="before") == value(report, "f1", model="a", dataset="before")
    assert report.value("roc_auc", model="a", segment={"only": "positives"}) is None
    for asked, keys in [
        ({}, {"average": "macro"}),
        ({"average": "micro"},) * 2,
        ({"class_name": "c1"}, {"label": "c1"}),
    ]:
        assert of_classes.value("f1", model="a", **asked) == value(of_classes, "f1", model="a", **keys)
    assert of_classes.value("accuracy", model="a") == value(of_classes, "accuracy", model="a")


@pytest.mark.parametrize(
    ("metric", "keys", "message"),
    [
        ("f1", {"model": None}, "has the models a and b. Name one"),
        ("f1", {"model": "c"}, "no model 'c'"),
        ("roc-auc", {}, "Did you mean 'roc_auc'"),
        ("auc", {}, "Choose from: roc_auc, "),
        ("partial_roc_auc", {}, r"metrics=\['partial_roc_auc'\]"),
        ("f1", {"dataset": "train"}, "no dataset 'train'"),
        ("f1", {"segment": "x"}, "expected a mapping"),
        ("f1", {"segment": {"region": "x"}}, "no segment column 'region'"),
        ("f1", {"segment": {"n": 7}}, "no n '7'. Choose from: 1, 2"),
        ("f1", {"segment": {"g": "x"}}, "not split by g as such"),
        ("f1", {"class_name": 0}, "takes no class_name"),
        ("f1", {"average": "macro"}, "takes no average"),
    ],
)
def test_a_value_that_is_not_there_is_an_error(metric, keys, message, report):
    with pytest.raises(InputError, match=message):
        report.value(metric, **{"model": "a"} | keys)


def test_a_day_is_found_as_a_date_or_a_timestamp():
    report = run(TABLE.with_columns(day=pl.datetime(2026, 1, 1 + pl.col("big").cast(int))), **CONFIG, segments="day")
    expected = (TABLE.filter("big")["y"]).mean()
    for day in ("2026-01-02", pd.Timestamp("2026-01-02")):
        assert report.value("prevalence", segment={"day": day}) == pytest.approx(expected)


def test_a_count_needs_its_class(of_classes):
    with pytest.raises(InputError, match="class_name='c0'"):
        of_classes.value("tp", model="a")


@pytest.mark.parametrize("frame", [TABLE, TABLE.lazy(), TABLE.to_pandas(), TABLE.to_arrow()], ids=type)
def test_a_frame_needs_no_name(frame):
    assert_same(evalreport.evaluate(CONFIG, frame), run(TABLE, **CONFIG))


def test_a_frame_takes_the_place_of_the_only_dataset(tmp_path):
    config = project(tmp_path, datasets={"week": {"path": "data.csv", "where": {"g": "x"}}})
    (dataset,) = evalreport.evaluate(config, TABLE).run.datasets
    assert (dataset.name, dataset.rows) == ("week", (TABLE["g"] == "x").sum())


def test_numpy_values_serve_in_a_config():
    keys = {"threshold": np.float32(0.5), "positive": np.int64(1), "classes": np.array([0, 1])}
    keys["segments"] = [{"column": "w", "bins": np.array([1.0, 2.0])}]
    assert_same(
        run(TABLE, **CONFIG, **keys), run(TABLE, **CONFIG, threshold=0.5, segments=[{"column": "w", "bins": [1, 2]}])
    )


PANDAS = TABLE.to_pandas()
MISUSES = {
    "config: found a DataFrame": (PANDAS, CONFIG),
    "config: found a ndarray": (np.zeros(3), np.zeros(3)),
    "datasets: found a list": (CONFIG, [TABLE]),
    "datasets: found a str": (CONFIG, "data.csv"),
    "is a ndarray. Give a Polars": (CONFIG, np.zeros((3, 2))),
    "is a Series. Give a Polars": (CONFIG, PANDAS["y"]),
    "is a Series. Give a Polars,": (CONFIG, {"y": TABLE["y"]}),
    "label: found a Series.*from_arrays": (CONFIG | {"label": PANDAS["y"]}, PANDAS),
    "segments.0: found a Series": (CONFIG | {"segments": [TABLE["g"]]}, TABLE),
    "datasets.test: found a DataFrame.*beside the config": (CONFIG | {"datasets": {"test": PANDAS}},),
    "datasets: found a LazyFrame": (CONFIG | {"datasets": TABLE.lazy()},),
    "Say which the frame is": (CONFIG | {"datasets": {"a": "a.csv", "b": "b.csv"}}, pd.DataFrame()),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_names_its_fix(message):
    with pytest.raises(InputError, match=message):
        evalreport.evaluate(*MISUSES[message])


def test_a_pickle_holds_the_results_and_no_rows():
    report = run(TABLE.with_columns(note=pl.lit("a private note")), **CONFIG)
    assert b"a private note" not in pickle.dumps(report)
    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()


def test_editors_find_the_names():
    assert {"metrics", "gates", "value"} <= set(dir(Report)) and set(evalreport.__all__) <= set(dir(evalreport))
