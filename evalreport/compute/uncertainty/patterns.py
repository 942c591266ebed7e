"""The pass that sees a row's cells in all classes and under two models at once, as pooled and paired variances need.

A row matters only through that pattern of cells, so rows are merged by it. A pattern is then held as its entries:
the few classes in which it is anything but a true negative.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import polars as pl

from evalreport import predictions
from evalreport.compute.decisions import Decisions
from evalreport.compute.estimates import NEGLIGIBLE
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Subject
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, sum_by_group, weighted_sum
from evalreport.compute.uncertainty.influence import Influence
from evalreport.compute.uncertainty.variance import SQUARED_WEIGHT, variance
from evalreport.metrics.formulas import CELLS
from evalreport.metrics.metric import Average

MOST_ENTRIES = 2**17  # at a time; each gets a derivative for every pooled metric
Key = tuple[Subject, Average | Literal["joint"] | None]


def _flagged(model: int) -> str:
    return f"flagged_{model}"


def cell_influence(layout: Layout, derivatives: pl.DataFrame, model: int) -> Influence:
    """`derivatives` has a row for each model, group, class and cell."""
    place = (model * layout.groups + pl.col("group")) * len(layout.classes) + pl.col("class")
    entry = place * len(CELLS) + 2 * pl.col("truth").cast(pl.UInt32) + pl.col(_flagged(model)).cast(pl.UInt32)
    return Influence(derivatives, lambda entries: entries.select(entry).to_series())


@dataclass(frozen=True)
class PooledInfluence:
    """A pattern's derivative is that of a row that is a true negative in every class, plus what its entries change."""

    layout: Layout
    of_true_negative: pl.DataFrame  # by model and group
    changes: pl.DataFrame  # by model, group, class and cell

    @classmethod
    def of(cls, layout: Layout, derivatives: pl.DataFrame) -> Self:
        entry = pl.int_range(derivatives.height, dtype=pl.UInt32, eager=True)
        true_negatives = derivatives.gather_every(len(CELLS))
        owner = entry.gather_every(len(CELLS)) // (len(CELLS) * len(layout.classes))
        summed = aggregate(true_negatives.with_columns(owner=owner), ["owner"], pl.all().sum()).drop("owner")
        return cls(layout, summed, derivatives - true_negatives[entry // len(CELLS)])

    def of_patterns(self, model: int, patterns: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
        changes = cell_influence(self.layout, self.changes, model).of(entries).with_columns(entries["pattern"])
        changed = aggregate(changes, ["pattern"], pl.all().sum()).drop("pattern")
        return changed + self.of_true_negative[patterns["group"] + model * self.layout.groups]


def sum_patterns(
    rows: Rows, decisions: Decisions, subjects: Sequence[Subject], pooled: Mapping[Average | None, PooledInfluence]
) -> dict[Key, pl.DataFrame]:
    """For each subject: by average, the variances of each group's pooled metrics; and for a pair, its `joint` cells."""
    return rows.reduce(partial(_count, decisions, subjects, pooled), "Pairing outcomes") if subjects else {}


def _count(
    decisions: Decisions,
    subjects: Sequence[Subject],
    pooled: Mapping[Average | None, PooledInfluence],
    frame: pl.DataFrame,
) -> Iterator[tuple[Key, pl.DataFrame]]:
    layout = decisions.layout
    entries_each = 3 if layout.task.kind == "multiclass" else len(layout.classes)
    for subject in subjects:
        columns = _pattern_columns(decisions, subject)
        sums = {"squared_weight": weighted_sum(None, layout.squared_weight)}
        merged = sum_by_group(layout, frame.with_columns(**columns), list(columns), sums)
        for patterns in merged.iter_slices(max(MOST_ENTRIES // entries_each, 1)):
            entries = _entries(layout, patterns.with_row_index("pattern"), subject, list(columns))
            if subject.baseline is not None:
                joint = ["group", "class", "truth", *map(_flagged, subject.models)]
                yield (subject, "joint"), aggregate(entries, joint, SQUARED_WEIGHT.sum())
            for average, influence in pooled.items():
                derivatives = influence.of_patterns(subject.model, patterns, entries)
                if subject.baseline is not None:
                    derivatives -= influence.of_patterns(subject.baseline, patterns, entries)
                table = derivatives.hstack(patterns.select("group", "squared_weight"))
                yield (subject, average), aggregate(table, ["group"], variance(pl.col(derivatives.columns)))


def _pattern_columns(decisions: Decisions, subject: Subject) -> dict[str, pl.Expr]:
    """Multiclass: the label, and each model's prediction. Else for each class, the truth and the flags as bits."""
    layout = decisions.layout
    if layout.task.kind == "multiclass":
        names = [predictions.LABEL, *map(predictions.predicted_column, subject.models)]
        return {name: pl.col(name).cast(pl.UInt32) for name in names}
    columns = {}
    for class_ in layout.classes:
        bits = [layout.truth(class_), *(decisions.flagged(model, class_) for model in subject.models)]
        columns[str(class_)] = pl.sum_horizontal(bit.cast(pl.UInt8) * 2**at for at, bit in enumerate(bits))
    return columns


def _entries(layout: Layout, patterns: pl.DataFrame, subject: Subject, columns: list[str]) -> pl.DataFrame:
    """In order of pattern. Each has at least one entry, so that a sum by pattern leaves none out."""
    names, class_, bits = ["truth", *map(_flagged, subject.models)], pl.col("class"), pl.col("bits")
    if layout.task.kind == "multiclass":
        entries = patterns.with_columns(pl.concat_list(columns).list.unique(maintain_order=True).alias("class"))
        holds = [class_ == pl.col(column) for column in columns]
        entries = entries.explode("class")
    else:
        classes = pl.DataFrame({"class": layout.classes}, {"class": pl.UInt32})
        entries = patterns.drop(columns).join(classes, how="cross", maintain_order="left_right")
        entries = entries.with_columns(bits=patterns.select(pl.concat_arr(columns).arr.explode()).to_series())
        entries = entries.filter((bits > 0) | (class_ == 0))
        holds = [bits & 2**at > 0 for at in range(len(names))]
    held = dict(zip(names, holds, strict=True))
    return entries.select(pl.col("pattern").set_sorted(), "group", "class", "squared_weight", **held)


def paired_variances(
    layout: Layout, derivatives: pl.DataFrame, pair: Subject, joint: pl.DataFrame, sizes: pl.DataFrame
) -> pl.DataFrame:
    """Of each group's and class's own metrics. The rows that have no entry in `joint` are true negatives to both."""
    by = ["group", "class"]
    listed = aggregate(joint, by, listed=SQUARED_WEIGHT.sum())
    rest = SQUARED_WEIGHT - pl.col("listed").fill_null(0)
    unlisted = sizes.join(listed, by, "left", maintain_order="left").select(
        *by,
        *(pl.lit(False).alias(name) for name in ("truth", *map(_flagged, pair.models))),
        squared_weight=pl.when(rest > NEGLIGIBLE * SQUARED_WEIGHT).then(rest).otherwise(0),
    )
    cells = pl.concat([unlisted, joint])
    ours, theirs = (cell_influence(layout, derivatives, model).of(cells) for model in pair.models)
    table = (ours - theirs).hstack(cells.select(*by, "squared_weight"))
    return aggregate(table, by, variance(pl.col(derivatives.columns)))
