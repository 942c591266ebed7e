"""The whole dataset's rows between fixed edges of a model's score, and the tables that are read off them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from evalreport.compute.decisions import bin_of
from evalreport.compute.totals import aggregate
from evalreport.metrics.counts import ALL, FN, FP, TN, TP
from evalreport.predictions import Task
from evalreport.significance import wilson

BENEFIT_THRESHOLDS = [hundredths / 100 for hundredths in range(1, 100)]
_NEAR_ZERO = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05]
_NEAR_ONE = [round(1 - edge, 4) for edge in reversed(_NEAR_ZERO)]
RELIABILITY_EDGES = [*_NEAR_ZERO, *(tenths / 10 for tenths in range(1, 10)), *_NEAR_ONE]
FEWEST_ROWS, FEWEST_EVENTS = 20, 4  # of a reliability bin
_WEIGHT = pl.col("weight")


def on_its_scale(task: Task, model: int, probabilities: Sequence[float]) -> list[float]:
    facts = task.models[model]
    if facts.certainty and task.kind != "multiclass":
        return [round(facts.impossibility + facts.certainty * probability, 10) for probability in probabilities]
    of_logits = facts.gives_logits and task.kind != "multiclass"
    return [math.log(probability / (1 - probability)) if of_logits else probability for probability in probabilities]


def edges_by_model(task: Task, others: Mapping[int, list[float]]) -> dict[int, pl.Series]:
    """For each model, every edge that some table will need: `others`, and those of probabilities."""
    found = {}
    for position, model in enumerate(task.models):
        wanted = BENEFIT_THRESHOLDS + RELIABILITY_EDGES if model.states_confidence else []
        if own := {*on_its_scale(task, position, wanted), *others.get(position, ())}:
            found[position] = pl.Series(sorted(own), dtype=pl.Float64)
    return found


def histogram(sums: pl.DataFrame, edges: pl.Series) -> pl.DataFrame:
    """The bins that hold rows, in order, each with its `start`."""
    sides = {"positives": _WEIGHT.filter("truth").sum(), "negatives": _WEIGHT.filter(~pl.col("truth")).sum()}
    if "stake" in sums:
        stake = pl.col("stake")
        sides |= {
            "positives_stake": stake.filter("truth").sum(),
            "negatives_stake": stake.filter(~pl.col("truth")).sum(),
        }
    bins = aggregate(sums.sort("bin", "truth"), ["bin"], pl.col(pl.Float64).sum(), **sides)
    return bins.with_columns(start=pl.Series([-math.inf]).append(edges).gather(bins["bin"]))


def _coarser(bins: pl.DataFrame, edges: Sequence[float]) -> pl.DataFrame:
    """The edges must be among the histogram's own."""
    table = bins.with_columns(bin=bin_of(pl.col("start"), pl.Series(edges, dtype=pl.Float64)))
    return aggregate(table.drop("start"), ["bin"], pl.all().sum())


def counts_at(bins: pl.DataFrame, thresholds: Sequence[float | None]) -> pl.DataFrame:
    """Each must be an edge, or infinite. None gives nulls."""
    cuts, found = pl.Series(thresholds, dtype=pl.Float64), {}
    first_flagged = bins["start"].search_sorted(cuts, "left").set(cuts.is_null(), None)
    for suffix in ("", "_stake") if "stake" in bins else ("",):
        for side, flagged, left_alone in (("positives", "tp", "fn"), ("negatives", "fp", "tn")):
            weights = bins[side + suffix]
            found[flagged + suffix] = weights.cum_sum(reverse=True).extend_constant(0.0, 1).gather(first_flagged)
            found[left_alone + suffix] = pl.Series([0.0]).append(weights.cum_sum()).gather(first_flagged)
    return pl.DataFrame(found)


def net_benefit(bins: pl.DataFrame, task: Task, model: int) -> pl.DataFrame:
    counts = counts_at(bins, on_its_scale(task, model, BENEFIT_THRESHOLDS))
    threshold = pl.Series("threshold", BENEFIT_THRESHOLDS)
    odds = threshold / (1 - threshold)
    return counts.select(threshold, value=(TP - FP * odds) / ALL, flag_everything=(TP + FN - (FP + TN) * odds) / ALL)


def distribution(bins: pl.DataFrame, edges: Sequence[float]) -> pl.DataFrame:
    edges = [edges[0], edges[0]] if len(edges) == 1 else edges
    table = pl.DataFrame({"start": edges[:-1], "end": edges[1:]}).with_row_index("bin")
    table = table.join(_coarser(bins, edges[1:-1]), "bin", "left", maintain_order="left")
    return table.select("start", "end", pl.col("positives", "negatives").fill_null(0))


def reliability(bins: pl.DataFrame, task: Task, model: int, z: float, design_effect: float) -> pl.DataFrame:
    """Bins that are finer near 0 and 1. From the lowest up, a bin takes in the next until it holds enough."""
    fine = _coarser(bins, on_its_scale(task, model, RELIABILITY_EDGES))
    first_bins, held = [fine["bin"][0]], Counter[str]()
    for sums in fine.iter_rows(named=True):
        if _is_enough(held):
            first_bins, held = [*first_bins, sums["bin"]], Counter()
        held.update(sums)
    if not _is_enough(held) and len(first_bins) > 1:
        first_bins.pop()
    limits = [0.0, *RELIABILITY_EDGES, 1.0]
    edges = [limits[first] for first in (*first_bins, fine["bin"][-1] + 1)]
    table = _coarser(bins, on_its_scale(task, model, edges[1:-1]))
    observed, effective_rows = pl.col("positives") / _WEIGHT, _WEIGHT**2 / pl.col("squared_weight") / design_effect
    low, high = wilson(observed, effective_rows, z)
    shares = {"predicted": pl.col("probability") / _WEIGHT, "observed": observed, "low": low, "high": high}
    ends = {"start": pl.Series(edges[:-1]), "end": pl.Series(edges[1:])}
    return table.select("weight", "rows", effective_rows=effective_rows, **ends, **shares)


def _is_enough(held: Counter[str]) -> bool:
    if held["rows"] < FEWEST_ROWS:
        return False
    shares = (held["positives"] / held["weight"], held["probability"] / held["weight"])
    return held["rows"] * max(min(share, 1 - share) for share in shares) >= FEWEST_EVENTS
