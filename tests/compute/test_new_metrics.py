"""A record in the catalogue is all that a new metric needs."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

from tests.support import binary, project

# The config's keys are made when it is imported, so the records are added first, in a process of their own.
WITH_NEW_METRICS = """
import math
from evalreport.metrics import CATALOGUE, PER_CLASS, Metric, Setting
from evalreport.metrics.counts import FN, FP, TN, TP
from evalreport.metrics.formulas import Derivatives, OfCounts, OfSweep
from evalreport.metrics.sweep import ALL_POSITIVES, POSITIVES, SCORE, VALUE

POWER = Setting("power", "The power of `moment`.", 1.0, above=0)
TERM = SCORE**POWER.column
BY_ROW = Derivatives(positive=(TERM - VALUE) / ALL_POSITIVES, tied=0 * POSITIVES, above=0 * POSITIVES)
for metric in (
    Metric(
        "likelihood_ratio", "likelihood ratio", "Odds raised", "recall / false positive rate", "What a flag tells.",
        OfCounts(TP / (TP + FN) / (FP / (FP + TN))), bounds=(0, math.inf), undefined="there are no false alarms",
    ),
    Metric(
        "moment", "moment", "Height", "mean power of the positives' scores", "How high the positives score.",
        OfSweep((POSITIVES * TERM).sum() / POSITIVES.sum(), BY_ROW),
        needs="scores", settings=(POWER,), title_with_settings="moment of order {power:g}",
    ),
):
    PER_CLASS[metric.name] = CATALOGUE[metric.name] = metric

from evalreport.cli.commands import app
for extra in (["--set", "power=0"], ["--format", "html"]):
    try:
        app(["run", "config.yaml", "--quiet", *extra])
    except SystemExit as stop:
        print(stop.code)
"""
FRAME, Z = binary(1500, separations=(2, 1)), stats.norm.ppf(0.975)
Y = FRAME["y"].to_numpy() == 1


def likelihood_ratio(model):
    """Its value, each row's influence on it, and Simel's interval."""
    flag = FRAME[model].to_numpy() >= 0.4
    tp, fp, positives, negatives = flag[Y].sum(), flag[~Y].sum(), Y.sum(), (~Y).sum()
    ratio, reach = tp / positives / (fp / negatives), Z * np.sqrt(1 / tp - 1 / positives + 1 / fp - 1 / negatives)
    influence = ratio * np.where(Y, flag / tp - 1 / positives, 1 / negatives - flag / fp)
    return ratio, influence, ratio * np.exp([-reach, reach])


def moment(model):
    """The same of a mean over the positives, with its interval on the logit scale."""
    terms = FRAME[model].to_numpy()[Y] ** 3
    mean, reach = terms.mean(), Z * stats.sem(terms, ddof=0) / (terms.mean() * (1 - terms.mean()))
    return mean, (terms - mean) / len(terms), special.expit(special.logit(mean) + np.array([-reach, reach]))


EXPECTED = {"likelihood_ratio": likelihood_ratio, "moment": moment}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder, gates = tmp_path_factory.mktemp("new_metrics"), []
    for name, expected in EXPECTED.items():
        between = (expected("a")[0] + expected("b")[0]) / 2
        gates += [{"metric": name, "min": between}, {"metric": name, "no_worse_than": "baseline"}]
    project(folder, FRAME, baseline="a", threshold=0.4, power=3, gates=gates)
    process = subprocess.run([sys.executable, "-c", WITH_NEW_METRICS], cwd=folder, capture_output=True, text=True)
    assert process.stdout.split() == ["2", "3"], process.stderr
    saved, page = ((folder / "report" / name).read_text() for name in ("report.json", "report.html"))
    return SimpleNamespace(saved=json.loads(saved, parse_constant=pytest.fail), page=page, stderr=process.stderr)


def records(done, table, name):
    return [found for found in done.saved[table] if found["metric"] == name]


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gets_a_value_an_interval_a_paired_test_and_gates(name, done):
    for found, model in zip(records(done, "metrics", name), "ab", strict=True):
        value, influence, interval = EXPECTED[name](model)
        numbers = [found[key] for key in ("value", "standard_error", "low", "high")]
        assert numbers == pytest.approx([value, np.linalg.norm(influence), *interval], rel=1e-8)
        assert f"{value:.3f}" in done.page

    (a, by_a, _), (b, by_b, _) = map(EXPECTED[name], "ab")
    (test,), error = records(done, "comparisons", name), np.linalg.norm(by_b - by_a)
    assert (test["difference"], test["standard_error"]) == pytest.approx((b - a, error), rel=1e-8)
    assert test["p_value"] == pytest.approx(2 * stats.norm.sf(abs(b - a) / error), rel=1e-5, abs=0)
    assert test["verdict"] == "worse"
    checks = [(check["model"], check["status"]) for check in records(done, "gates", name)]
    assert checks == [("a", "pass"), ("b", "fail"), ("b", "fail")]


def test_its_setting_is_a_key_of_the_config_and_its_words_reach_the_page(done):
    assert done.saved["run"]["config"]["power"] == 3 and "greater than 0" in done.stderr
    for words in ("Likelihood ratio", "What a flag tells.", "Moment of order 3", "How high the positives score."):
        assert words in done.page
