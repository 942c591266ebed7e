"""How far two sets of shares lie apart, as a PSI, and how far noise alone would put them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from evalreport.metrics.stability import SHIFT
from evalreport.results.rows import GroupRow
from evalreport.significance import chi_square_quantile

SPARSE_BELOW = 20  # rows that a bin should hold on each side. With fewer, PSI runs higher than χ² says
_DRAWS = 1000


class Size(NamedTuple):
    rows: int
    effective: float  # rows or clusters

    @classmethod
    def of(cls, whole: GroupRow) -> "Size":
        """With any pending rows. Version 0.1.0 saved no effective size."""
        return cls(whole.all_rows, whole.effective_size or whole.all_rows)

    @classmethod
    def of_labelled(cls, whole: GroupRow) -> "Size":
        return cls(whole.rows, cls.of(whole).effective * whole.rows / whole.all_rows)


@dataclass(frozen=True)
class Shift:
    bins: pl.DataFrame  # with `share` and `reference_share`
    psi: float
    noise_level: float

    @property
    def beyond_noise(self) -> bool:
        return self.psi > self.noise_level


def shift(weights: pl.DataFrame, now: Size, then: Size, confidence_level: float) -> Shift:
    """`weights` has a row for each bin, with its `weight` and `reference_weight`. One that both lack is no bin."""
    weight, reference_weight = pl.col("weight").fill_null(0), pl.col("reference_weight").fill_null(0)
    bins = weights.filter(weight + reference_weight > 0)
    bins = bins.with_columns(share=weight / weight.sum(), reference_share=reference_weight / reference_weight.sum())
    psi = bins.with_columns(rows=now.rows, reference_rows=then.rows).select(SHIFT.value).item()
    noise_level = _noise_level(bins, now.effective, then.effective, confidence_level) if bins.height > 1 else 0
    return Shift(bins.drop("weight", "reference_weight"), psi, noise_level)


def _noise_level(bins: pl.DataFrame, now: float, then: float, confidence_level: float) -> float:
    level = (1 / now + 1 / then) * chi_square_quantile(confidence_level, bins.height - 1)
    rows = (bins["share"] * now + bins["reference_share"] * then).to_numpy()
    if rows.min() * min(now, then) / (now + then) >= SPARSE_BELOW:
        return level
    return max(level, float(np.quantile(_by_chance(rows.round().astype(np.int64), now, then), confidence_level)))


def _by_chance(rows: np.ndarray, now: float, then: float) -> np.ndarray:
    """The PSIs that come of dealing each bin's rows to the two sides at random. The seed keeps runs repeatable."""
    random, found = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        ours = random.binomial(rows, now / (now + then))
        share, reference_share = (np.maximum(side, 0.5) / max(side.sum(), 1) for side in (ours, rows - ours))
        found.append(((share - reference_share) * np.log(share / reference_share)).sum())
    return np.array(found)
