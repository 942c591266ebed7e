"""Synthetic weeks of a model that finds web harder than shop."""

import numpy as np
import polars as pl

import evalreport
from tests.support import expit

STREAMING = {"compute": {"mode": "streaming"}}
DRIFTS = {"mix_shift", "model_decay", "steady_decline", "score_drift", "segment_drift"}


def traffic(seed, web_share=0.2, web=1.0, shop=2.2, prevalence=0.1, rows=6000):
    """`web` and `shop` are how far the positives stand out there."""
    random = np.random.default_rng(seed)
    label, is_web = random.random(rows) < prevalence, random.random(rows) < web_share
    score = expit(np.where(is_web, web, shop) * label + random.normal(size=rows) - 3)
    columns = {"y": label.astype(int), "s": score, "channel": np.where(is_web, "web", "shop")}
    return pl.DataFrame(columns | {"region": random.choice(["n", "s", "w"], rows), "x": random.normal(size=rows)})


def against(reference, frame, **config):
    config = {"label": "y", "reference": {"dataset": "train"}} | config
    if not config.keys() & {"models", "scores", "prediction"}:
        config["score"] = "s"
    return evalreport.evaluate(config, {"train": reference, "test": frame})


def drifts(report):
    return DRIFTS & set(report.findings.filter(dataset="test")["code"])


def message(report, code):
    return report.findings.filter(dataset="test", code=code)["message"].item()


def waiting(frame, where, label="y"):
    return frame.with_columns(pl.when(~where).then(pl.col(label)).name.keep())
