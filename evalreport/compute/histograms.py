"""The whole dataset's rows between fixed edges of a model's score, and the tables that are read off them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from evalreport.compute.decisions import bin_of
from evalreport.compute.totals import aggregate
from evalreport.predictions import Task

BENEFIT_THRESHOLDS = [hundredths / 100 for hundredths in range(1, 100)]
_NEAR_ZERO = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05]
_NEAR_ONE = [round(1 - edge, 4) for edge in reversed(_NEAR_ZERO)]
RELIABILITY_EDGES = [*_NEAR_ZERO, *(tenths / 10 for tenths in range(1, 10)), *_NEAR_ONE]


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _of_logits(task: Task, model: int) -> bool:
    return task.models[model].score_type == "logit" and task.kind != "multiclass"


def histogram_edges(task: Task, model: int, others: Sequence[float]) -> pl.Series:
    """Every edge that some table will need."""
    edges = list(others)
    if task.models[model].has_probabilities or task.models[model].has_confidence:
        probabilities = BENEFIT_THRESHOLDS + RELIABILITY_EDGES
        edges += map(logit, probabilities) if _of_logits(task, model) else probabilities
    return pl.Series(sorted(set(edges)), dtype=pl.Float64)


@dataclass(frozen=True)
class Histogram:
    bins: pl.DataFrame  # in order: start, positives, negatives, weight, squared_weight, rows, probability
    of_logits: bool

    @classmethod
    def of(cls, task: Task, model: int, edges: pl.Series, sums: pl.DataFrame) -> Self:
        weight, starts = pl.col("weight"), pl.Series([-math.inf]).append(edges)
        bins = aggregate(
            sums.sort("bin", "truth"),
            ["bin"],
            pl.col("weight", "squared_weight", "rows", "probability").sum(),
            positives=weight.filter("truth").sum(),
            negatives=weight.filter(~pl.col("truth")).sum(),
        )
        return cls(bins.with_columns(start=starts[bins["bin"]]).drop("bin"), _of_logits(task, model))

    def on_its_scale(self, probabilities: Sequence[float]) -> Sequence[float]:
        return list(map(logit, probabilities)) if self.of_logits else probabilities

    def between(self, edges: Sequence[float]) -> pl.DataFrame:
        """Coarser bins, whose edges are among the histogram's own. Empty ones are left out."""
        table = self.bins.with_columns(bin=bin_of(pl.col("start"), pl.Series(edges, dtype=pl.Float64))).drop("start")
        return aggregate(table, ["bin"], pl.all().sum())

    def counts_at(self, thresholds: Sequence[float | None]) -> pl.DataFrame:
        """Each must be an edge, or infinite. None gives nulls."""
        wanted = pl.Series(thresholds, dtype=pl.Float64)
        first_flagged = pl.when(pl.lit(wanted).is_not_null()).then(
            pl.col("start").search_sorted(wanted.fill_null(0), "left")
        )

        def flagged(column: str) -> pl.Expr:
            return pl.col(column).cum_sum(reverse=True).append(pl.lit(0.0)).gather(first_flagged)

        def left_alone(column: str) -> pl.Expr:
            return pl.lit(0.0).append(pl.col(column).cum_sum()).gather(first_flagged)

        positives, negatives = "positives", "negatives"
        return self.bins.select(
            tp=flagged(positives), fp=flagged(negatives), fn=left_alone(positives), tn=left_alone(negatives)
        )

    def net_benefit(self) -> pl.DataFrame:
        counts = self.counts_at(self.on_its_scale(BENEFIT_THRESHOLDS)).with_columns(
            threshold=pl.Series(BENEFIT_THRESHOLDS)
        )
        tp, fp, fn, tn, threshold = map(pl.col, ("tp", "fp", "fn", "tn", "threshold"))
        odds, everyone = threshold / (1 - threshold), tp + fp + fn + tn
        everything = (tp + fn - (fp + tn) * odds) / everyone
        return counts.select(threshold, value=(tp - fp * odds) / everyone, flag_everything=everything)

    def distribution(self, edges: Sequence[float]) -> pl.DataFrame:
        edges = [edges[0], edges[0]] if len(edges) == 1 else edges
        table = pl.DataFrame({"start": edges[:-1], "end": edges[1:]}).with_row_index("bin")
        table = table.join(self.between(edges[1:-1]), "bin", "left", maintain_order="left")
        return table.select("start", "end", pl.col("positives", "negatives").fill_null(0))
