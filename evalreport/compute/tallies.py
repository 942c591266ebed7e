"""Counts between fixed score edges on the whole dataset, and the tables drawn from them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport.compute.intervals import wilson
from evalreport.compute.layout import Layout
from evalreport.metrics.sweep import Floats, Sweep

BENEFIT_THRESHOLDS = np.arange(1, 100) / 100
_NEAR_ZERO = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05]
RELIABILITY_EDGES = np.array([*_NEAR_ZERO, *np.arange(1, 10) / 10, *(round(1 - edge, 4) for edge in _NEAR_ZERO[::-1])])
DISTRIBUTION_BINS = 40
FEWEST_ROWS, FEWEST_EVENTS = 20, 4  # of a reliability bin


def _expit(logit: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logit)))


def _logit(probability: Floats) -> Floats:
    return np.asarray(np.log(probability / (1 - probability)))


def tally(layout: Layout, frame: pl.DataFrame, edges: Floats, logit: bool) -> Floats:
    """For each bin, and one below the first edge: negatives, positives, Σ probability, Σ squares and rows."""
    score, truth, weight = frame["score"].to_numpy(), frame["truth"].to_numpy(), layout.weights(frame)
    if weight is None:  # sorting bare scores is quicker than finding each one's bin
        ranked = np.sort(score)
        starts, positive_starts = (np.append(0, np.searchsorted(own, edges)) for own in (ranked, np.sort(score[truth])))
        rows, positives = np.diff(starts, append=len(score)), np.diff(positive_starts, append=np.count_nonzero(truth))
        predicted = np.zeros(len(rows))
        predicted[rows > 0] = np.add.reduceat(_expit(ranked) if logit else ranked, starts[rows > 0])
        return np.column_stack([rows - positives, positives, predicted, rows, rows])
    bins = pl.Series(edges).search_sorted(frame["score"], side="right").to_numpy().astype(np.intp)
    rows_each = weight if layout.task.weight_type == "count" else None
    terms = (
        weight * ~truth,
        weight * truth,
        weight * (_expit(score) if logit else score),
        layout.squares(weight),
        rows_each,
    )
    return np.column_stack([np.bincount(bins, term, len(edges) + 1) for term in terms])


def probability_edges(logit: bool) -> Floats:
    edges = np.concatenate([BENEFIT_THRESHOLDS, RELIABILITY_EDGES])
    return _logit(edges) if logit else edges


def distribution_edges(sweep: Sweep, probability: bool) -> Floats:
    """Evenly spaced, in log-odds for probabilities that crowd one end. The outer bins take in any outliers."""
    share = (sweep.tp + sweep.fp) / (sweep.tp[-1] + sweep.fp[-1])
    recall = np.nan_to_num(sweep.tp / sweep.tp[-1], nan=1)
    highest, lowest = sweep.score[0], sweep.score[-1]
    high = sweep.score[min(np.searchsorted(recall, 0.005), np.searchsorted(share, 0.005))]
    inner = np.linspace(lowest, high, DISTRIBUTION_BINS + 1)
    if probability and not 0.1 < sweep.score[np.searchsorted(share, 0.5)] < 0.9:
        ends = _logit(np.clip([lowest, high], 1e-4, 1 - 1e-4))
        inner = _expit(np.linspace(ends[0], ends[1], DISTRIBUTION_BINS + 1))
    return np.unique(np.clip([lowest, *inner[1:-1], highest], lowest, highest))


@dataclass(frozen=True)
class Tally:
    edges: Floats
    sums: Floats
    logit: bool

    def _between(self, edges: Floats) -> Floats:
        """Coarser bins, whose edges are among the tally's own."""
        return np.add.reduceat(self.sums, np.append(0, np.searchsorted(self.edges, edges) + 1))

    def _on_scale(self, probabilities: Floats) -> Floats:
        return _logit(probabilities) if self.logit else probabilities

    def counts_at(self, threshold: float) -> dict[str, float]:
        first = int(np.searchsorted(self.edges, threshold)) + 1 if threshold > -np.inf else 0
        (tn, fn), (fp, tp) = self.sums[:first, :2].sum(axis=0), self.sums[first:, :2].sum(axis=0)
        return {"tp": tp, "fp": fp, "fn": fn, "tn": tn}

    def net_benefit(self) -> pl.DataFrame:
        sums = self._between(self._on_scale(BENEFIT_THRESHOLDS))[:, :2]
        shares = np.cumsum(sums[::-1], axis=0)[::-1] / sums.sum()
        odds = BENEFIT_THRESHOLDS / (1 - BENEFIT_THRESHOLDS)
        value, everything = shares[1:, 1] - shares[1:, 0] * odds, shares[0, 1] - shares[0, 0] * odds
        return pl.DataFrame({"threshold": BENEFIT_THRESHOLDS, "value": value, "flag_everything": everything})

    def distribution(self, edges: Floats) -> pl.DataFrame:
        edges = np.repeat(edges, 2) if len(edges) == 1 else edges
        sums = self._between(edges[1:-1])
        return pl.DataFrame({"start": edges[:-1], "end": edges[1:], "positives": sums[:, 1], "negatives": sums[:, 0]})

    def reliability(self, z: float) -> pl.DataFrame:
        sums, limits = self._between(self._on_scale(RELIABILITY_EDGES)), np.array([0, *RELIABILITY_EDGES, 1])
        filled = np.flatnonzero(sums[:, 4])
        starts, held = [filled[0]], np.zeros(5)
        for position in filled:
            if _is_enough(held):
                starts, held = [*starts, position], np.zeros(5)
            held = held + sums[position]
        starts = starts if _is_enough(held) or len(starts) == 1 else starts[:-1]
        negatives, positives, predicted, squares, rows = np.add.reduceat(sums, starts).T
        weight = negatives + positives
        observed, effective = positives / weight, weight**2 / squares
        low, high = wilson(observed, effective, z)
        shares = {"predicted": predicted / weight, "observed": observed, "low": low, "high": high}
        ends = {"start": limits[starts], "end": limits[[*starts[1:], filled[-1] + 1]]}
        return pl.DataFrame(ends | shares | {"weight": weight, "effective_rows": effective, "rows": rows})


def _is_enough(sums: Floats) -> bool:
    negatives, positives, predicted, _, rows = sums
    if rows < FEWEST_ROWS:
        return False
    shares = np.array([positives, predicted]) / (negatives + positives)
    return bool(rows * np.minimum(shares, 1 - shares).max() >= FEWEST_EVENTS)
