"""A worse model never turns a failed gate into a pass, and noise alone fails few."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import evalreport
from tests.support import TWO_MODELS, binary, codes, expit, run

METRICS = ("roc_auc", "average_precision", "balanced_accuracy", "mcc")


def gates_of_every_kind(healthy):
    """Each at several distances from the healthy model's value, so that they begin to fail at different steps."""
    for metric, room in product(METRICS, (0.02, 0.08, 0.15)):
        rules = {
            "min": {"min": healthy[metric] - room},
            "range": {"min": healthy[metric] - room, "max": 1},
            "baseline": {"no_worse_than": "baseline", "margin": room},
            "proof": {"better_than": "baseline", "margin": -room},
            "previous": {"no_worse_than": "previous", "margin": room},
            "gap": {"max_gap": room},
        }
        for kind, rule in rules.items():
            yield {"name": f"{kind} {metric} {room}", "metric": metric, "models": ["b"], "segments": ["g"]} | rule


def degradations(scores, labels, random):
    order, shuffled = random.permutation(len(scores)), random.permutation(scores)
    for share in (0, 0.35, 0.7, 1):
        yield f"{share:.0%} shuffled", np.where(order < share * len(scores), shuffled, scores)
    yield "constant and low", np.full(len(scores), 0.1)
    yield "constant and high", np.full(len(scores), 0.9)
    yield "inverted", 1 - scores
    yield "perfectly inverted", np.where(labels, 0.1, 0.9)
    yield "mostly missing", np.where(order < 0.6 * len(scores), np.nan, scores)
    yield "missing", np.full(len(scores), np.nan)


def assert_the_law(seed, positives, prevalence, mode, folder):
    random, rows = np.random.default_rng(seed), round(positives / prevalence)
    groups = np.repeat(["x", "y", "z", "worst"], [1500, 1500, 1500, rows])
    labels = np.concatenate([random.random(4500) < prevalence, np.arange(rows) < positives])
    shared = random.normal(size=len(labels))
    old, new = (expit(3 * (labels - 0.5) + 0.8 * shared + 0.6 * random.normal(size=len(labels))) for _ in range(2))
    frame = pl.DataFrame({"y": labels, "g": groups, "a": old, "b": new})
    config = {"label": "y", **TWO_MODELS, "baseline": "a", "threshold": 0.5, "segments": ["g"], "on_missing": "drop"}
    config |= {"history": folder, "compute": {"mode": mode}}
    reference = evalreport.evaluate(config, {"test": frame}, run_id="healthy")
    healthy = dict(reference.metrics.filter(model="b", segment="{}").select("metric", "value").rows())
    config["gates"] = list(gates_of_every_kind(healthy))

    failed, counts, found_broken = set(), [], False
    for step, scores in degradations(new[-rows:], labels[-rows:], random):
        degraded = frame.with_columns(b=pl.Series(np.concatenate([new[:-rows], scores])).fill_nan(None))
        report = evalreport.evaluate(config, {"test": degraded}, run_id="degraded")
        blocked = set(report.gates.filter("blocks")["name"])
        assert failed <= blocked, f"{failed - blocked} pass again at: {step}"
        broken = bool({"broken_segment", "missing_predictions"} & codes(report, "findings"))
        assert broken >= found_broken, f"the finding is gone at: {step}"
        failed, found_broken = blocked, broken
        counts.append(len(blocked))
    assert counts[0] < counts[3] and failed == {gate["name"] for gate in config["gates"]}


def test_a_gate_that_has_failed_never_passes_again(tmp_path):
    assert_the_law(0, 150, 0.15, "exact", tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize(
    ("seed", "positives", "prevalence"), [(1, 30, 0.1), (2, 40, 0.45), (3, 100, 0.03), (4, 400, 0.3), (5, 1125, 0.1)]
)
def test_the_law_holds_for_groups_of_any_size(seed, positives, prevalence, mode, tmp_path):
    assert_the_law(seed, positives, prevalence, mode, tmp_path)


def healthy_gates_that_fail(seed, groups, rows, prevalence, folder):
    def week(seed):
        frame = binary(groups * rows, seed, prevalence, separations=(2.5, 2.5))
        return {"test": frame.with_columns(g=pl.int_range(groups * rows) // rows)}

    rules = {
        "baseline": {"no_worse_than": "baseline"},
        "previous": {"no_worse_than": "previous"},
        "gap": {"max_gap": 0.1},
    }
    gates = [
        {"name": f"{kind} {metric}", "metric": metric, "models": ["b"], "segments": "all"} | rule
        for metric, (kind, rule) in product(METRICS, rules.items())
    ]
    config = {"label": "y", **TWO_MODELS, "baseline": "a", "threshold": 0.5, "segments": ["g"], "history": folder}
    evalreport.evaluate(config, week(2 * seed))
    checks = evalreport.evaluate(config | {"gates": gates}, week(2 * seed + 1)).gates
    assert checks.filter(status="pass")["name"].n_unique() == len(gates)
    return set(checks.filter("blocks")["name"])


def test_a_healthy_model_with_many_small_groups_passes(tmp_path):
    assert not healthy_gates_that_fail(0, 100, 50, 0.12, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "prevalence"), [(40, 0.1), (60, 0.3), (150, 0.1)])
def test_many_small_groups_raise_few_false_alarms(rows, prevalence, tmp_path):
    runs = 15
    failures = sum(
        len(healthy_gates_that_fail(seed, 100, rows, prevalence, tmp_path / str(seed))) for seed in range(runs)
    )
    print(f"100 groups of {rows} rows, {prevalence:.0%} positive: {failures} of {12 * runs} gates fail")
    assert failures <= 0.08 * 12 * runs


def test_a_total_loss_is_the_clearest_harm():
    cells = pl.DataFrame({"y": [1, 0], "old": [1, 0], "new": [0, 0], "n": [1125, 5000]})
    models = {name: {"prediction": name} for name in ("old", "new")}
    gates = [
        {"metric": metric, "no_worse_than": "baseline"} for metric in ("recall", "f1", "balanced_accuracy", "kappa")
    ]
    report = run(cells, models=models, baseline="old", weight="n", weight_type="count", gates=gates)
    assert report.gates["status"].to_list() == ["fail"] * 4
    assert report.recommendations["headline"].item() == "old is the best model."


@pytest.mark.parametrize("mistakes", [0, 1, 2, 5])
def test_certain_mistakes_do_not_hide_a_worse_log_loss_in_their_own_noise(mistakes):
    frame = binary(3000, 1, separations=(2, 2)).head(600)
    certain = (pl.col("y") == 1) & (pl.col("y").cum_sum() <= mistakes)
    frame = frame.with_columns(b=pl.when(certain).then(0.0).otherwise(0.85 * pl.col("a") + 0.06))
    gates = [{"metric": "log_loss", "no_worse_than": "baseline"}]
    assert run(frame, **TWO_MODELS, baseline="a", gates=gates).verdict == "fail"


@pytest.mark.parametrize("dead", [1, 2, 3])
def test_breaking_most_groups_does_not_remove_the_finding(dead):
    frame = binary(4000, separations=(2, 2)).with_columns(g=pl.int_range(4000) % 4)
    frame = frame.with_columns(a=pl.when(pl.col("g") < dead).then(pl.col("a").shuffle(seed=0)).otherwise("a"))
    assert "broken_segment" in codes(run(frame, score="a", segments=["g"]), "findings")
