"""The variances of metrics over counts when rows come in clusters.

A cluster moves such a metric by Σ its weight in a cell × that cell's derivative. So the sum of the squares over all
clusters needs only the `moments`: Σ weight in one cell × weight in another. One pass finds them for every metric.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import polars as pl

from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import NEGLIGIBLE
from evalreport.compute.plan import Subject
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.units import Clusters


def moment(first: int, second: int) -> str:
    """A column's name. The cells are numbered by the bits of the truth and of each model's flag, as in CELLS."""
    return f"moment_{min(first, second)}_{max(first, second)}"


def cluster_moments(rows: Rows, decisions: Decisions, subjects: Sequence[Subject]) -> dict[Subject, pl.DataFrame]:
    """In order of group and class. A model has four cells, and a pair eight."""
    layout = decisions.layout

    def count(frame: pl.DataFrame) -> Iterator[tuple[Subject, pl.DataFrame]]:
        for segmentation in layout.segmentations:
            clusters = Clusters.of(layout, frame, segmentation)
            for subject, class_ in ((subject, class_) for subject in subjects for class_ in layout.classes):
                cell, cells = layout.truth(class_).cast(pl.UInt8), range(2 ** (len(subject.models) + 1))
                for model in subject.models:
                    cell = 2 * cell + decisions.flagged(model, class_).cast(pl.UInt8)
                weights = clusters.weights_by_code(frame.select(cell).to_series(), len(cells))
                table = pl.DataFrame({"group": clusters.groups, **dict(zip(map(str, cells), weights, strict=True))})
                products = {
                    moment(first, second): (pl.col(str(first)) * pl.col(str(second))).sum()
                    for first, second in combinations_with_replacement(cells, 2)
                }
                sums = aggregate(table, ["group"], **products)
                yield subject, sums.with_columns(pl.lit(class_, pl.UInt32).alias("class"))

    found = rows.reduce(count, "Adding up clusters") if subjects else {}
    return {subject: table.sort("group", "class").drop("group", "class") for subject, table in found.items()}


def cluster_variances(moments: pl.DataFrame, by_cell: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """`by_cell` has the derivatives for each cell: a row for each of `moments`, and a column for each metric."""
    total = size = by_cell[0] * 0
    for first, second in combinations_with_replacement(range(len(by_cell)), 2):
        term = by_cell[first] * by_cell[second] * moments[moment(first, second)]
        if first == second:
            total, size = total + term, size + term
        else:
            total += term * 2
    return total * (total > size * NEGLIGIBLE).cast(pl.Float64)  # else the terms cancel, and rounding is what is left
