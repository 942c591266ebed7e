"""Seeded synthetic predictions, and short ways to run them and read the results."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import evalreport
from evalreport.cli.commands import app
from evalreport.metrics import CATALOGUE

ROOT = Path(__file__).parent.parent
TWO_MODELS = {"models": {"a": {"score": "a"}, "b": {"score": "b"}}}
TWO_CLASSIFIERS = {"models": {"a": {"scores": "a_{class}"}, "b": {"scores": "b_{class}"}}}
MULTILABEL = {"label": "is_{class}", **TWO_CLASSIFIERS}
KEYS = ["model", "segment", "class", "average", "metric"]


def expit(logit):
    return 1 / (1 + np.exp(-logit))


def binary(rows=600, seed=0, prevalence=0.3, decimals=None, separations=(1.5, 1.0)):
    """Calibrated probabilities of two models whose errors are correlated."""
    random = np.random.default_rng(seed)
    label, shared = random.random(rows) < prevalence, random.normal(size=rows)
    frame = pl.DataFrame({"y": label.astype(int), **extras(random, rows)})
    for name, separation in zip("ab", separations, strict=True):
        signal = separation * (label - 0.5) + 0.8 * shared + 0.6 * random.normal(size=rows)
        score = expit(separation * signal + np.log(prevalence / (1 - prevalence)))
        frame = frame.with_columns(pl.Series(name, score if decimals is None else score.round(decimals)))
    return frame


def extras(random, rows):
    return {
        "g": random.choice(["x", "y", "z"], rows),
        "h": random.choice(["p", "q"], rows),
        "w": random.uniform(0.2, 3, rows),
        "n": random.integers(1, 4, rows),
    }


def multiclass(rows=600, seed=0, classes=4):
    random = np.random.default_rng(seed)
    shares = np.arange(1, classes + 1) / np.arange(1, classes + 1).sum()
    label = random.choice(classes, rows, p=shares)
    columns = {"y": [f"c{one}" for one in label], **extras(random, rows)}
    for name, separation in (("a", 1.6), ("b", 1.2)):
        odds = np.exp(random.normal(size=(rows, classes)) + separation * np.eye(classes)[label])
        columns |= {f"{name}_c{one}": odds[:, one] / odds.sum(axis=1) for one in range(classes)}
    return pl.DataFrame(columns)


def multilabel(rows=600, seed=0, classes=3):
    random = np.random.default_rng(seed)
    columns = extras(random, rows)
    for one in range(classes):
        truth = random.random(rows) < 0.15 + 0.3 * one / classes
        columns[f"is_c{one}"] = truth.astype(int)
        columns |= {
            f"{name}_c{one}": expit(gap * (truth - 0.6) + random.normal(size=rows))
            for name, gap in (("a", 2), ("b", 1.4))
        }
    return pl.DataFrame(columns)


TASKS = {
    "binary": (binary, TWO_MODELS),
    "multiclass": (multiclass, TWO_CLASSIFIERS),
    "multilabel": (multilabel, MULTILABEL),
}


def everything(task):
    """The keys that switch on every metric of a task. A miss costs the row's `n`."""
    keys = {
        "costs": {"false_positive": 1.5, "false_negative": "n"},
        "metrics": [name for name, metric in CATALOGUE.items() if metric.on_request],
    }
    return keys | ({"ordinal": True, "classes": ["c0", "c1", "c2", "c3"]} if task == "multiclass" else {})


def run(frame, **config):
    return evalreport.evaluate({"label": "y"} | config, {"test": frame})


def record(report, metric, table="metrics", segment=None, **keys):
    keys = {
        "class": keys.pop("label", None),
        "average": None,
        "segment": json.dumps(segment or {}),
        "metric": metric,
    } | keys
    (found,) = (
        getattr(report, table).filter(pl.col(name).eq_missing(wanted) for name, wanted in keys.items()).to_dicts()
    )
    return found


def value(report, metric, **keys):
    return record(report, metric, **keys)["value"]


def assert_same(first, second, table="metrics", columns=None, tolerance=1e-9):
    ours, theirs = (getattr(report, table).sort(KEYS) for report in (first, second))
    columns = KEYS + (columns or [name for name in ours.columns if name not in (*KEYS, "dataset", "error_bound")])
    assert ours.height
    assert_frame_equal(ours.select(columns), theirs.select(columns), abs_tol=tolerance, rel_tol=tolerance)


def codes(report, table="warnings"):
    return set(getattr(report, table)["code"])


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def project(folder, frame=None, **config):
    """A config file beside its data."""
    (binary() if frame is None else frame).write_csv(folder / "data.csv")
    path = folder / "config.yaml"
    path.write_text(json.dumps({"datasets": {"test": "data.csv"}, "label": "y", **TWO_MODELS} | config))
    return path
