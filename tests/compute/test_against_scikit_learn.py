import numpy as np
import polars as pl
import pytest
from scipy import optimize
from scipy.special import expit, logit, softmax
from sklearn import metrics as sk

from evalreport.metrics import PER_CLASS
from tests.support import MULTILABEL, TWO_CLASSIFIERS, binary, everything, multiclass, multilabel, run, value

close = lambda expected: pytest.approx(expected, abs=1e-9, rel=1e-12)  # noqa: E731


def logistic_fit(y, weight, columns, offset):
    """The last coefficient, by SciPy's root finder on the likelihood's gradient."""
    design = np.column_stack([np.ones(len(y)), *columns])

    def gradient(coefficients):
        return design.T @ (weight * (y - expit(design @ coefficients + offset)))

    return optimize.root(gradient, np.zeros(design.shape[1]), tol=1e-14).x[-1]


def noise_floor(score, weight, bins):
    total, stated, squared = (
        np.bincount(bins, terms)[np.unique(bins)] for terms in (weight, weight * score, weight**2)
    )
    spread = stated / total * (1 - stated / total)
    return np.minimum(np.sqrt(2 / np.pi * squared * spread), 2 * total * spread).sum() / weight.sum()


def binary_metrics(y, score, weight, amount):
    flag, options = score >= 0.4, {"sample_weight": weight}
    tn, fp, fn, tp = sk.confusion_matrix(y, flag, **options).ravel()
    precision, recall, thresholds = sk.precision_recall_curve(y, score, **options)
    alarms, hits, _ = sk.roc_curve(y, score, drop_intermediate=False, **options)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-300))[:-1]
    bins = np.minimum(np.searchsorted(np.arange(11) / 10, score, side="right") - 1, 9)
    log_odds, ratios = logit(score.clip(2**-52, 1 - 2**-52)), sk.class_likelihood_ratios(y, flag, **options)
    return {
        "threshold": 0.4, "tp": tp, "fp": fp, "fn": fn, "tn": tn,
        "accuracy": sk.accuracy_score(y, flag, **options),
        "precision": sk.precision_score(y, flag, **options),
        "recall": sk.recall_score(y, flag, **options),
        "specificity": sk.recall_score(y, flag, pos_label=0, **options),
        "false_positive_rate": fp / (fp + tn),
        "false_negative_rate": fn / (fn + tp),
        "negative_predictive_value": sk.precision_score(y, flag, pos_label=0, **options),
        "f1": sk.f1_score(y, flag, **options),
        "f_beta": sk.fbeta_score(y, flag, beta=2, **options),
        "balanced_accuracy": sk.balanced_accuracy_score(y, flag, **options),
        "mcc": sk.matthews_corrcoef(y, flag, **options),
        "kappa": sk.cohen_kappa_score(y, flag, **options),
        "prevalence": np.average(y, weights=weight),
        "flag_rate": np.average(flag, weights=weight),
        "pass_rate": (fn + tn) / (tp + fp + fn + tn),
        "positive_likelihood_ratio": ratios[0],
        "negative_likelihood_ratio": ratios[1],
        "cost": (1.5 * fp + (weight * amount * y * ~flag).sum()) / weight.sum(),
        "recall_by_value": sk.recall_score(y, flag, sample_weight=weight * amount),
        "partial_roc_auc": sk.roc_auc_score(y, score, max_fpr=0.1, **options),
        "calibration_noise_floor": noise_floor(score, weight, bins),
        "calibration_slope": logistic_fit(y, weight, [log_odds], 0),
        "calibration_intercept": logistic_fit(y, weight, [], log_odds),
        "observed_expected_ratio": (weight * y).sum() / (weight * score).sum(),
        "roc_auc": sk.roc_auc_score(y, score, **options),
        "gini": 2 * sk.roc_auc_score(y, score, **options) - 1,
        "ks": np.abs(hits - alarms).max(),
        "average_precision": sk.average_precision_score(y, score, **options),
        "average_precision_adjusted": sk.auc(recall[:-1], precision[:-1]) / (1 - recall[-2]),
        "pr_auc": sk.auc(recall, precision),
        "best_f1": f1.max(),
        "best_f1_threshold": thresholds[f1 >= f1.max() - 1e-14].max(),
        "log_loss": sk.log_loss(y, score, **options),
        "brier": sk.brier_score_loss(y, score, **options),
        "calibration_error": np.abs(np.bincount(bins, weight * (y - score))).sum() / weight.sum(),
    }  # fmt: skip


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("decimals", "dtype"), [(None, pl.Float64), (None, pl.Float32), (1, pl.Float64), (2, pl.Float32)]
)
def test_every_binary_metric_in_every_segment(weighted, decimals, dtype):
    frame = binary(900, decimals=decimals).with_columns(pl.col("a").cast(dtype), w=pl.col("w") if weighted else 1.0)
    keys = {"score": "a", "threshold": 0.4, "segments": ["g", ["g", "h"]], "weight": "w" if weighted else None}
    report = run(frame, **keys, **everything("binary"))
    one_cost = run(frame, **keys, costs={"false_positive": 2, "false_negative": 7})
    for segment in ({}, {"g": "y"}, {"g": "z", "h": "p"}):
        rows = frame.filter(True, **segment)
        expected = binary_metrics(
            rows["y"].to_numpy(), rows["a"].cast(pl.Float64).to_numpy(), rows["w"].to_numpy(), rows["n"].to_numpy()
        )
        cost = (2 * expected["fp"] + 7 * expected["fn"]) / rows["w"].sum()
        assert value(one_cost, "cost", segment=segment) == close(cost)
        assert expected.keys() == PER_CLASS.keys()
        assert {name: value(report, name, segment=segment) for name in expected} == close(expected)


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize(("dtype", "weight"), [(pl.Float64, None), (pl.Float32, "w")])
def test_many_groups_whose_scores_hold_both_zeros(dtype, weight, mode):
    """0.0 and -0.0 differ in their bits and are one score. Each group has both, in both classes."""
    row = pl.int_range(1140)
    zero = pl.Series(np.where(np.arange(1140) % 2, 0.0, -0.0))
    score = pl.when(row < 380).then(zero).otherwise((pl.col("a") - 0.3).round(1))
    frame = binary(1140, prevalence=0.5).with_columns(g=row % 19, a=score.cast(dtype), w=weight or pl.lit(1.0))
    assert frame.filter(a=0).select(pl.struct("g", "y", sign=1 / pl.col("a")).n_unique()).item() == 19 * 4
    report = run(frame, score="a", threshold=0, segments=["g"], weight=weight, compute={"mode": mode})
    for segment, rows in [({}, frame), *(({"g": str(group)}, frame.filter(g=group)) for group in range(19))]:
        y, score, options = rows["y"].to_numpy(), rows["a"].to_numpy(), {"sample_weight": rows["w"].to_numpy()}
        expected = {
            "roc_auc": sk.roc_auc_score(y, score, **options),
            "average_precision": sk.average_precision_score(y, score, **options),
            "f1": sk.f1_score(y, score >= 0, **options),
        }
        assert {name: value(report, name, segment=segment) for name in expected} == close(expected)


def averaged(truth, flags, scores, average, weight):
    options = {"average": average, "sample_weight": weight}
    return {
        "precision": sk.precision_score(truth, flags, **options),
        "recall": sk.recall_score(truth, flags, **options),
        "f1": sk.f1_score(truth, flags, **options),
        "f_beta": sk.fbeta_score(truth, flags, beta=2, **options),
        "roc_auc": sk.roc_auc_score(truth, scores, **options),
        "average_precision": sk.average_precision_score(truth, scores, **options),
    }


def check_averages(report, segment, truth, flags, scores, weight):
    for average in ("macro", "weighted", "micro"):
        expected = averaged(truth, flags, scores, average, weight)
        assert {name: value(report, name, model="a", segment=segment, average=average) for name in expected} == close(
            expected
        )
    for name, per_class in averaged(truth, flags, scores, None, weight).items():
        assert [
            value(report, name, model="a", segment=segment, label=f"c{one}") for one in range(len(per_class))
        ] == close(per_class)


@pytest.mark.parametrize("weighted", [False, True])
def test_multiclass(weighted):
    frame = multiclass(900)
    report = run(
        frame, **TWO_CLASSIFIERS, segments=["g"], top_k=2, weight="w" if weighted else None, **everything("multiclass")
    )
    for segment in ({}, {"g": "x"}):
        rows = frame.filter(True, **segment)
        y, scores = rows["y"].str.slice(1).cast(int).to_numpy(), rows.select("^a_.*$").to_numpy()
        weight, top = rows["w"].to_numpy() if weighted else np.ones(len(y)), scores.argmax(axis=1)
        check_averages(report, segment, np.eye(4, dtype=int)[y], np.eye(4, dtype=int)[top], scores, weight)
        options, confidence = {"sample_weight": weight}, scores.max(axis=1)
        pairs = [((y == i) | (y == j), i) for i in range(4) for j in range(4) if i != j]
        expected = {
            "accuracy": sk.accuracy_score(y, top, **options),
            "balanced_accuracy": sk.balanced_accuracy_score(y, top, **options),
            "mcc": sk.matthews_corrcoef(y, top, **options),
            "kappa": sk.cohen_kappa_score(y, top, **options),
            "quadratic_kappa": sk.cohen_kappa_score(y, top, weights="quadratic", **options),
            "log_loss": sk.log_loss(y, scores, **options),
            "brier": sk.brier_score_loss(y, scores, **options),
            "top_k_accuracy": sk.top_k_accuracy_score(y, scores, k=2, **options),
            "roc_auc_ovo": np.mean(
                [sk.roc_auc_score(y[both] == i, scores[both, i], sample_weight=weight[both]) for both, i in pairs]
            ),
            "calibration_error": np.abs(
                np.bincount((confidence * 10).astype(int), weight * ((y == top) - confidence))
            ).sum()
            / weight.sum(),
        }
        assert {name: value(report, name, model="a", segment=segment) for name in expected} == close(expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_multilabel(weighted):
    frame = multilabel(900)
    report = run(
        frame,
        **MULTILABEL,
        threshold=0.5,
        class_thresholds={"c1": 0.3},
        segments=["g"],
        weight="w" if weighted else None,
    )
    for segment in ({}, {"g": "x"}):
        rows = frame.filter(True, **segment)
        truth, scores = rows.select("^is_.*$").to_numpy(), rows.select("^a_.*$").to_numpy()
        weight, flags = rows["w"].to_numpy() if weighted else None, scores >= [0.5, 0.3, 0.5]
        check_averages(report, segment, truth, flags, scores, weight)
        assert value(report, "exact_match", model="a", segment=segment) == close(
            sk.accuracy_score(truth, flags, sample_weight=weight)
        )
        assert value(report, "hamming_loss", model="a", segment=segment) == close(
            sk.hamming_loss(truth, flags, sample_weight=weight)
        )


def test_multiclass_logits_equal_their_softmax_however_each_row_is_shifted():
    frame = multiclass()
    logits = np.log(frame.select("^a_.*$").to_numpy()) * 3 + np.random.default_rng(0).normal(0, 50, (frame.height, 1))
    names = [f"a_c{one}" for one in range(4)]
    of_logits = run(frame.with_columns(pl.DataFrame(logits, names)), scores="a_{class}", score_type="logit")
    of_softmax = run(frame.with_columns(pl.DataFrame(softmax(logits, axis=1), names)), scores="a_{class}")
    for name, average in (
        ("log_loss", None),
        ("brier", None),
        ("accuracy", None),
        ("calibration_error", None),
        ("roc_auc", "macro"),
    ):
        assert value(of_logits, name, average=average) == close(value(of_softmax, name, average=average))


def test_gains_net_benefit_and_calibration_bins():
    frame = binary(2000).with_columns(logit=(pl.col("a") / (1 - pl.col("a"))).log())
    y, score = frame["y"].to_numpy(), frame["a"].to_numpy()
    for keys in ({"score": "a"}, {"score": "logit", "score_type": "logit"}, {"score": "a", "weight": "one"}):
        report = run(frame.with_columns(one=1), **keys)
        top = report.gains.filter(share=0.05).row(0, named=True)
        assert top["positives"] == close(y[np.argsort(-score)[:100]].sum())
        assert top["lift"] == close(top["positives"] / 100 / y.mean())
        flagged = score >= 0.25
        assert report.net_benefit.filter(threshold=0.25)["value"].item() == close(
            (y[flagged].sum() - (1 - y[flagged]).sum() / 3) / 2000
        )
        assert report.calibration["rows"].sum() == 2000
        for one in report.calibration.to_dicts():
            inside = (score >= one["start"]) & (score < one["end"])
            assert (one["rows"], one["predicted"], one["observed"]) == close(
                (inside.sum(), score[inside].mean(), y[inside].mean())
            )
        assert report.distributions["positives"].sum() == y.sum()


def test_every_point_of_a_thinned_sweep_has_exact_counts():
    frame = binary(3000, decimals=3)
    report = run(frame, score="a", segments=["g"], weight="w")
    for segment, rows in (("{}", frame), ('{"g": "y"}', frame.filter(g="y"))):
        points, (y, score, weight) = report.sweeps.filter(segment=segment), (rows[name].to_numpy() for name in "yaw")
        flagged = score >= points["threshold"].to_numpy()[:, None]
        assert 20 < points.height < 400
        assert points["tp"].to_numpy() == close(flagged @ (weight * y))
        assert points["fp"].to_numpy() == close(flagged @ (weight * (1 - y)))
        assert points.filter("chosen")["threshold"].item() == value(report, "threshold")
