"""`from_arrays` gives scikit-learn's numbers, whatever holds the arrays, and refuses what it would have to guess."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from evalreport import InputError, from_arrays
from tests.support import TWO_MODELS, assert_same, binary, run

TABLE = binary(300)
Y, A, B, G, W = (TABLE[name].to_numpy() for name in "yabgw")
PROBA = np.column_stack([1 - A, A])
HOLDERS = {
    "list": lambda array: array.tolist(),
    "pandas": lambda array: (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=np.arange(300)[::-1]),
    "polars": lambda array: pl.Series(array) if array.ndim == 1 else pl.DataFrame(array),
    "nested": pl.Series,
    "arrow": lambda array: pa.array(array.tolist()),
    "tensors": lambda array: [np.asarray(row) for row in array],
    "upright": lambda array: array.reshape(300, -1),
}


def fitted(names):
    features, positions = make_classification(400, n_informative=6, n_classes=len(names), class_sep=2, random_state=0)
    labels = np.array(names)[positions]
    model = LogisticRegression().fit(features, labels)
    return labels, model.predict_proba(features), model.predict(features), model.classes_


@pytest.fixture(scope="module")
def by_config():
    return run(TABLE, **TWO_MODELS, baseline="a", segments=["g"], weight="w", threshold=0.3)


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_kind_of_array_gives_what_a_config_does(holder, by_config):
    held = HOLDERS[holder]
    scores = {"a": held(PROBA), "b": held(B)}
    report = from_arrays(held(Y), scores, baseline="a", segments={"g": held(G)}, weight=held(W), threshold=0.3)
    assert_same(report, by_config)
    assert_same(report, by_config, "comparisons")


@pytest.mark.parametrize(
    "labels",
    [Y.astype(bool), Y.astype(np.float32), 2 * Y - 1, np.where(Y, "fraud", "genuine"), np.where(Y, "yes", "no")],
)
def test_binary_labels_follow_the_columns_of_predict_proba(labels):
    proba = LogisticRegression().fit(A[:, None], labels).predict_proba(A[:, None])
    assert from_arrays(labels, proba).value("roc_auc") == pytest.approx(metrics.roc_auc_score(Y, A))


@pytest.mark.parametrize(
    "names",
    [["c10", "c2", "Zebra", "ant"], [10, 9, 2, -1], ["10", "9", "2"], ["${HOME}", "a.b", "{x}"], ["A", "a", "b"]],
)
def test_classes_are_in_scikit_learns_order(names):
    labels, proba, predicted, classes = fitted(names)
    report = from_arrays(labels, proba)
    assert report.value("log_loss") == pytest.approx(metrics.log_loss(labels, proba))
    assert report.value("f1") == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    assert report.value("recall", class_name=names[0]) == pytest.approx(
        (predicted[labels == names[0]] == names[0]).mean()
    )
    assert list(report.run.task.classes) == list(map(str, classes))


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("names", [["low", "mid", "high"], [10, 9, 2]])
def test_the_order_of_categories_is_not_that_of_the_columns(names, ordered):
    labels, proba, _, _ = fitted(names)
    report = from_arrays(pd.Series(pd.Categorical(labels, names, ordered)), proba)
    assert report.value("log_loss") == pytest.approx(metrics.log_loss(labels, proba))


def test_one_column_for_two_words_is_never_turned_round_in_silence(caplog):
    labels, area = np.where(Y, "absent", "came"), metrics.roc_auc_score(Y, A)
    with pytest.raises(InputError, match="'absent', the rarer class, or for 'came'"):
        from_arrays(labels, 1 - A)
    assert from_arrays(labels, 1 - A, score_for="came").value("roc_auc") == pytest.approx(area)
    assert from_arrays(np.where(Y, "spam", "ham"), A).value("roc_auc") == pytest.approx(area)
    from_arrays(labels, 1 - A, positive="absent")
    assert "inverted_scores" in [record.code for record in caplog.records]


def test_many_numbers_as_text_sort_as_text():
    labels = np.arange(300) % 12
    proba = (np.eye(12)[labels] * 0.88 + 0.01)[:, np.argsort(np.arange(12).astype(str))]
    assert from_arrays(labels.astype(str), proba).value("accuracy") == 1


def test_numbered_columns_keep_their_numbers_when_reordered():
    assert from_arrays(Y, pd.DataFrame(PROBA)[[1, 0]]).value("roc_auc") == pytest.approx(metrics.roc_auc_score(Y, A))


def test_named_columns_go_by_their_names():
    labels, proba, predicted, classes = fitted(order := ["low", "mid", "high"])
    report = from_arrays(labels, pd.DataFrame(proba, columns=classes), classes=order, ordinal=True)
    kappa = metrics.cohen_kappa_score(labels, predicted, labels=order, weights="quadratic")
    assert report.value("quadratic_kappa") == pytest.approx(kappa)


def test_columns_in_another_order_than_the_classes_are_refused():
    labels, proba, _, classes = fitted(["low", "mid", "high"])
    with pytest.raises(InputError, match=r"was taken for the class.*model\.classes_"):
        from_arrays(labels, proba, classes=["low", "mid", "high"], ordinal=True)
    with pytest.raises(InputError, match="was taken for the class"):
        from_arrays(labels, proba[:, ::-1])
    assert from_arrays(labels, proba[:, ::-1], classes=classes[::-1]).value("accuracy") > 0.7
    assert from_arrays(labels, np.random.default_rng(0).permutation(proba)).value("accuracy") < 0.45  # merely bad


def test_a_class_without_rows_is_placed_only_where_that_is_certain():
    labels, proba, predicted, _ = fitted([0, 1, 2])
    kept = labels != 1
    accuracy = metrics.accuracy_score(labels[kept], predicted[kept])
    assert from_arrays(labels[kept], proba[kept]).value("accuracy") == pytest.approx(accuracy)
    with pytest.raises(InputError, match="has 3 columns, but y_true holds 2 classes"):
        from_arrays(labels[labels != 0], proba[labels != 0])  # the classes might be 1, 2 and 3


def test_one_hot_labels_with_a_softmax_are_multiclass():
    labels, proba, predicted, _ = fitted([0, 1, 2])
    report = from_arrays(np.eye(3)[labels], proba.astype(np.float32))
    assert report.run.task.kind == "multiclass"
    assert report.value("accuracy") == pytest.approx(metrics.accuracy_score(labels, predicted))


def test_hard_predictions_alone_and_beside_scores():
    labels, _, predicted, _ = fitted(["a", "b", "c"])
    assert from_arrays(labels, y_pred=predicted).value("mcc") == pytest.approx(
        metrics.matthews_corrcoef(labels, predicted)
    )
    report = from_arrays(Y, {"new": A}, y_pred={"new": A > 0.7, "rule": (B > 0.5).astype(int)})
    assert report.value("recall", model="new") == pytest.approx(metrics.recall_score(Y, A > 0.7))
    assert report.value("recall", model="rule") == pytest.approx(metrics.recall_score(Y, B > 0.5))


@pytest.mark.parametrize("shape", ["matrix", "sparse", "lists", "sets", "frame"])
def test_multilabel(shape):
    features, truth = make_multilabel_classification(200, n_classes=3, random_state=0)
    by_output = MultiOutputClassifier(LogisticRegression(max_iter=500)).fit(features, truth).predict_proba(features)
    scores, names = np.array(by_output)[:, :, 1].T, np.array(["b10", "b2", "c"])
    sets = [frozenset(map(str, names[row == 1])) for row in truth]
    assert list(MultiLabelBinarizer().fit(sets).classes_) == list(names)
    given = {
        "matrix": (truth, by_output),
        "sparse": (sparse.csr_matrix(truth), scores),
        "lists": (truth.tolist(), scores.tolist()),
        "sets": (sets, scores),
        "frame": (pd.DataFrame(truth, columns=names), pd.DataFrame(scores, columns=names).iloc[:, ::-1]),
    }
    report = from_arrays(*given[shape], threshold=0.5)
    assert report.value("roc_auc") == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert report.value("f1", average="micro") == pytest.approx(metrics.f1_score(truth, scores >= 0.5, average="micro"))


def test_arrays_stand_wherever_a_config_names_a_column():
    cut = [{"column": "w", "bins": [1, 2]}, ["g", "h"]]
    costs, customers = {"false_positive": np.float32(2)}, np.arange(300) // 3
    report = from_arrays(
        Y,
        {"a": A, "b": B},
        columns=TABLE.select("w", "g", "h"),
        segments=cut,
        cluster=customers,
        costs=costs | {"false_negative": W},
        models={"b": {"threshold": 0.4}},
    )
    models = {"a": {"score": "a"}, "b": {"score": "b", "threshold": 0.4}}
    keys = {"segments": cut, "cluster": "c", "costs": costs | {"false_negative": "w"}, "models": models}
    assert_same(report, run(TABLE.with_columns(c=customers), **keys))


def test_segments_as_a_frame_a_series_or_bins():
    for segments in (TABLE.select("g"), TABLE["g"], pd.Series(G, name="g")):
        found = from_arrays(Y, A, segments=segments).value("roc_auc", segment={"g": "x"})
        assert found == pytest.approx(metrics.roc_auc_score(Y[G == "x"], A[G == "x"]))
    assert from_arrays(Y, A, segments={"w": pd.cut(W, [0, 1, 3])}).groups.height == 3


@pytest.mark.parametrize("gaps", [np.where(G == "x", np.nan, A), np.ma.masked_where(G == "x", A)])
def test_empty_scores_are_never_numbers(gaps):
    with pytest.raises(InputError, match="'y_score': it is empty"):
        from_arrays(Y, gaps)
    found = from_arrays(Y, gaps, on_missing="drop").value("roc_auc")
    assert found == pytest.approx(metrics.roc_auc_score(Y[G != "x"], A[G != "x"]))


SHUFFLED = pd.Series(A).sample(frac=1, random_state=0)
MISUSES = {
    "needs predictions": lambda: from_arrays(Y),
    "y_score has 299 rows, and y_true has 300": lambda: from_arrays(Y, A[1:]),
    "y_true is empty": lambda: from_arrays([], []),
    "y_true: found a str": lambda: from_arrays("y", "a"),
    "y_score: found a generator": lambda: from_arrays(Y, (score for score in A)),
    "y_score has the shape": lambda: from_arrays(Y, np.array(0.5)),
    r"the shape \(300, 2, 1\)": lambda: from_arrays(Y, PROBA[:, :, None]),
    "rows of different lengths": lambda: from_arrays([0, 1], [[0.1, 0.9], [0.5]]),
    "index of y_true in another order": lambda: from_arrays(pd.Series(Y), SHUFFLED),
    "For several models, give a dict": lambda: from_arrays(Y, TABLE.select("a", "b")),
    "column 'y_true' holds 300 different numbers": lambda: from_arrays(A, Y),
    "segments needs a name": lambda: from_arrays(Y, A, segments=G),
    "segments: give arrays by name": lambda: from_arrays(Y, A, segments=[G]),
    "weight has 2 columns": lambda: from_arrays(Y, A, weight=PROBA),
    "another array is named 'weight'": lambda: from_arrays(Y, A, weight=W, segments={"weight": G}),
    "y_pred holds fractions": lambda: from_arrays(Y, y_pred=A),
    "Give predicted classes as y_pred": lambda: from_arrays(np.arange(300) % 3, np.arange(300) // 100),
    "y_score has the index of y_true": lambda: from_arrays(pd.Series(Y, Y), pd.Series(A, Y).sort_values()),
    "in the order of y_true's or of classes": lambda: from_arrays(
        pd.DataFrame({"b": Y, "a": 1 - Y}), PROBA, classes=["a", "b"]
    ),
    "Here it is called weight": lambda: from_arrays(Y, A, sample_weight=W),
    "takes no label": lambda: from_arrays(Y, A, label="y"),
    "models holds each model's config keys": lambda: from_arrays(Y, A, models={"old": B}),
    "no predictions of 'neww'": lambda: from_arrays(Y, {"new": A}, models={"neww": {}}),
    "Only one of y_score and y_pred": lambda: from_arrays(Y, {"new": A}, y_pred=Y),
    "threshold: found a ndarray": lambda: from_arrays(Y, A, threshold=A),
    "baseline: found a ndarray": lambda: from_arrays(Y, A, baseline=B),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_names_its_fix(message):
    with pytest.raises(InputError, match=message):
        MISUSES[message]()
