"""The one metric that compares a dataset with its reference, and not predictions with labels."""

import math

import polars as pl

from evalreport.metrics.formulas import OfShares
from evalreport.metrics.metric import Metric

MATERIAL_PSI = 0.1  # the usual line between a stable population and one that has shifted


def _or_half_a_row(share: str, rows: str) -> pl.Expr:
    return pl.when(pl.col(share) > 0).then(share).otherwise(0.5 / pl.col(rows))


_NOW, _THEN = _or_half_a_row("share", "rows"), _or_half_a_row("reference_share", "reference_rows")
SHIFT = OfShares(((_NOW - _THEN) * (_NOW / _THEN).log()).sum())

PSI = Metric(
    "psi", "PSI", "Shift since the reference",
    "Σ (a − e) ln(a / e) over each bin's share a of these rows and e of the reference's",
    "The population stability index: how far the scores have moved. Up to 0.1 is stable, and over 0.25 a large shift.",
    SHIFT,
    direction=None, ideal=0, bounds=(0, math.inf), needs="reference", needs_labels=False,
    no_interval="noise alone makes it positive",
    lay_phrase="shift since the reference",
)  # fmt: skip
