"""How often monitoring is right, on seeded synthetic series: `python benchmarks/monitoring.py [--series N]`.

Every run has 5,000 rows with 500 positives. Prints a Markdown table.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import NormalDist, median

import numpy as np
import polars as pl

import evalreport

ROWS, POSITIVES = 5000, 500
DRIFTS = {"score_drift", "segment_drift", "mix_shift", "model_decay", "steady_decline"}
CONFIG = {"label": "label", "score": "score", "segments": ["channel", "region"]}
PINNED = {"metric": "roc_auc", "no_worse_than": "reference", "margin": 0.02}
USUAL = {"web_share": 0.2, "web": 0.78, "shop": 0.93}  # a ROC AUC of 0.90 in all
HARDER_MIX = USUAL | {"web_share": 0.733}  # 0.82
DECAYED = USUAL | {"shop": 0.83}  # 0.82


def week(random: np.random.Generator, web_share: float, web: float, shop: float) -> pl.DataFrame:
    """`web` and `shop` are the true ROC AUCs in the two channels. Their negatives score alike."""
    label, is_web = np.arange(ROWS) < POSITIVES, random.random(ROWS) < web_share
    separation = np.where(is_web, *(2**0.5 * NormalDist().inv_cdf(area) for area in (web, shop)))
    score = 1 / (1 + np.exp(3 - separation * label - random.normal(size=ROWS)))
    columns = {"label": label.astype(int), "score": score, "channel": np.where(is_web, "web", "shop")}
    columns["region"] = random.choice(["north", "south", "east", "west"], ROWS)
    columns["grade"] = np.digitize(score, [0.03, 0.06, 0.12, 0.25])
    return pl.DataFrame(columns)


def drifts(report: evalreport.Report) -> set[str]:
    return DRIFTS.intersection(report.findings["code"])


def slide(seed: int) -> float | None:
    """The true ROC AUC that is lost when the pinned gate first fails."""
    random = np.random.default_rng([1, seed])
    with tempfile.TemporaryDirectory() as history:
        config = CONFIG | {"history": history, "reference": {"run": "0"}, "gates": [PINNED]}
        for run, area in enumerate(np.linspace(0.9, 0.7, 26)):
            if evalreport.evaluate(config, {"week": week(random, 0.2, area, area)}, run_id=str(run)).verdict == "fail":
                return 0.9 - area
    return None


def drop(seed: int, now: dict[str, float], segments: list[str]) -> set[str]:
    random = np.random.default_rng([2, seed])
    frames = {"reference": week(random, **USUAL), "week": week(random, **now)}
    report = evalreport.evaluate(CONFIG | {"reference": {"dataset": "reference"}, "segments": segments}, frames)
    return drifts(report) & {"mix_shift", "model_decay"}


def steady(seed: int, pinned: bool) -> set[str]:
    random = np.random.default_rng([3, seed])
    with tempfile.TemporaryDirectory() as history:
        config = CONFIG | {"history": history} | ({"reference": {"run": "0"}} if pinned else {})
        reports = [evalreport.evaluate(config, {"week": week(random, **USUAL)}, run_id=str(run)) for run in range(8)]
    return drifts(reports[-1])


def main(series: int) -> None:
    print("| Simulation | Result |\n|---|---|")
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:

        def each(work, *arguments):
            return list(pool.map(work, range(series), *([argument] * series for argument in arguments)))

        def show(name: str, hits: int, what: str) -> None:
            print(f"| {name} | {hits} of {series} {what} |", flush=True)

        lost = [loss for loss in each(slide) if loss is not None]
        caught = f"caught, at a median loss of {median(lost):.3f} and at most {max(lost):.3f}"
        show("ROC AUC slides from 0.90 to 0.70 over 26 runs", len(lost), caught)
        for name, now, segments, right in (
            ("It drops by 0.08 from mix alone", HARDER_MIX, CONFIG["segments"], "mix_shift"),
            ("It drops by 0.08 from decay alone", DECAYED, CONFIG["segments"], "model_decay"),
            ("The same decay, with a grade cut from the score", DECAYED, [*CONFIG["segments"], "grade"], "model_decay"),
        ):
            show(name, each(drop, now, segments).count({right}), f"named `{right}`")
        for name, pinned in (("Eight steady runs, with a reference", True), ("The same without one", False)):
            show(name, sum(map(bool, each(steady, pinned))), "end with any drift finding")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100)
    main(parser.parse_args().series)
