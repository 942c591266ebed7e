"""The pass that sees a row's cells in all classes and under two models at once, as pooled and paired variances need.

A row matters only through that pattern of cells, so rows are merged by it. A pattern is then held as its entries:
the few classes in which it is anything but a true negative.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from evalreport.compute.contingency import cell_shares
from evalreport.compute.decisions import LABEL, Decisions, predicted
from evalreport.compute.estimates import NEGLIGIBLE, Estimates, combined
from evalreport.compute.layout import Layout
from evalreport.compute.plan import Subject
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, repeat_rows, sum_by_group, sum_runs, weighted_sum
from evalreport.compute.uncertainty.influence import Influence
from evalreport.compute.uncertainty.rowwise import Part, as_estimates, variance_parts
from evalreport.compute.uncertainty.units import units_of
from evalreport.compute.uncertainty.variance import SQUARED_WEIGHT, variance
from evalreport.metrics.formulas import CELLS

MOST_ENTRIES = 2**17  # at a time; each gets a derivative for every pooled metric
Key = tuple[Subject, str | None]  # an average, None for the whole task, or "joint"


class PooledInfluence(NamedTuple):
    """A pattern's derivative is that of a row that is a true negative in every class, plus what its entries change."""

    of_true_negative: pl.DataFrame  # by model and group
    changes: pl.DataFrame  # by model, group, class and cell
    models: Sequence[int]  # in the order of those tables


PooledInfluences = Mapping[Subject, Mapping[str | None, PooledInfluence]]  # then by average, None for the whole task


def pooled(layout: Layout, derivatives: pl.DataFrame, models: Sequence[int]) -> PooledInfluence:
    true_negatives = derivatives.gather_every(len(CELLS))
    changes = derivatives - repeat_rows(true_negatives, derivatives.height)
    return PooledInfluence(sum_runs(true_negatives, len(layout.classes)), changes, models)


def centred(layout: Layout, derivatives: pl.DataFrame, models: Sequence[int], counts: pl.DataFrame) -> PooledInfluence:
    """For derivatives that were taken at other counts than these, whose mean over the rows would pass for noise."""
    influence = pooled(layout, derivatives, models)
    mean = sum_runs(derivatives * cell_shares(counts), len(layout.classes) * len(CELLS))
    return influence._replace(of_true_negative=influence.of_true_negative - mean)


def _of_entries(layout: Layout, derivatives: pl.DataFrame, model: int, position: int) -> Influence:
    """`derivatives` are by model, group, class and cell, and `position` is the model's among them."""
    place = (position * layout.groups + pl.col("group")) * len(layout.classes) + pl.col("class")
    entry = place * len(CELLS) + 2 * pl.col("truth") + pl.col(f"flagged_{model}")
    return Influence(derivatives, lambda entries: entries.select(entry).to_series())


def sum_patterns(rows: Rows, decisions: Decisions, influences: PooledInfluences) -> dict[Key, pl.DataFrame]:
    """For each subject and average, the variances of each group's pooled metrics; and a pair's `joint` cells."""
    layout = decisions.layout
    entries_each = 3 if layout.task.kind == "multiclass" else len(layout.classes)

    def count(frame: pl.DataFrame) -> Iterator[tuple[Key, pl.DataFrame]]:
        for subject, by_average in influences.items():
            columns = _pattern_columns(decisions, subject)
            sums = {"squared_weight": weighted_sum(None, layout.squared_weight)}
            merged = sum_by_group(layout, frame.with_columns(**columns), list(columns), sums)
            for patterns in merged.iter_slices(MOST_ENTRIES // entries_each + 1):
                entries = _entries(layout, patterns.with_row_index("pattern"), subject, list(columns))
                if subject.baseline is not None:
                    joint = entries.drop("pattern", "squared_weight").columns
                    yield (subject, "joint"), aggregate(entries, joint, SQUARED_WEIGHT.sum())
                for average, influence in by_average.items():
                    ours, *theirs = map(partial(_of_patterns, layout, influence, patterns, entries), subject.models)
                    table = (ours - theirs[0] if theirs else ours).hstack(patterns["group", "squared_weight"])
                    yield (subject, average), aggregate(table, ["group"], variance(pl.col(ours.columns)))

    return rows.reduce(count, "Pairing outcomes") if influences else {}


def sum_clusters(rows: Rows, decisions: Decisions, influences: PooledInfluences) -> Estimates:
    """The same variances of the pooled metrics, where the rows of a cluster must stay apart from the others."""
    layout = decisions.layout

    def count(frame: pl.DataFrame) -> Iterator[Part]:
        for segmentation in layout.segmentations:
            units = units_of(layout, frame, segmentation)
            for subject, by_average in influences.items():
                entries = {model: _row_entries(decisions, frame, model) for model in subject.models}
                for average, influence in by_average.items():
                    derivatives = {
                        model: _of_rows(layout, influence, units.row_groups, own, model)
                        for model, own in entries.items()
                    }
                    yield from variance_parts(units, [subject], derivatives, None, average)

    return as_estimates(rows.reduce(count, "Adding up clusters").items()) if any(influences.values()) else combined()


def _row_entries(decisions: Decisions, frame: pl.DataFrame, model: int) -> pl.DataFrame:
    """Columns of class × 4 + cell, which hold between them all of each row's entries. A true negative adds nothing."""
    layout = decisions.layout
    if layout.task.kind == "multiclass":
        label, answer = LABEL.cast(pl.UInt32), predicted(model).cast(pl.UInt32)
        right = (label == answer).cast(pl.UInt32)
        answered = pl.when(answer < len(layout.classes)).then(answer * len(CELLS) + 1 - right).otherwise(0)
        return frame.select(own=label * len(CELLS) + 2 + right, answered=answered)
    cells = {one: 2 * layout.truth(one).cast(pl.UInt32) + decisions.flagged(model, one) for one in layout.classes}
    return frame.select((cell + class_ * len(CELLS)).alias(str(class_)) for class_, cell in cells.items())


def _of_rows(
    layout: Layout, influence: PooledInfluence, groups: pl.Series, entries: pl.DataFrame, model: int
) -> pl.DataFrame:
    place = layout.place(influence.models.index(model), groups, None)
    derivatives = influence.of_true_negative[place]
    for entry in entries:
        derivatives += influence.changes[place * (len(layout.classes) * len(CELLS)) + entry]
    return derivatives


def _of_patterns(
    layout: Layout, influence: PooledInfluence, patterns: pl.DataFrame, entries: pl.DataFrame, model: int
) -> pl.DataFrame:
    position = influence.models.index(model)
    changes = _of_entries(layout, influence.changes, model, position).of(entries).hstack([entries["pattern"]])
    changed = aggregate(changes, ["pattern"], pl.all().sum()).drop("pattern")
    return changed + influence.of_true_negative[layout.place(position, patterns["group"], None)]


def _pattern_columns(decisions: Decisions, subject: Subject) -> dict[str, pl.Expr]:
    """Multiclass: the label, and each model's prediction. Else for each class, the truth and the flags as bits."""
    if decisions.layout.task.kind == "multiclass":
        return {str(at): own.cast(pl.UInt32) for at, own in enumerate([LABEL, *map(predicted, subject.models)])}
    columns = {}
    for class_ in decisions.layout.classes:
        bits = [decisions.layout.truth(class_), *(decisions.flagged(model, class_) for model in subject.models)]
        columns[str(class_)] = pl.sum_horizontal(bit.cast(pl.UInt8) * 2**at for at, bit in enumerate(bits))
    return columns


def _entries(layout: Layout, patterns: pl.DataFrame, subject: Subject, columns: list[str]) -> pl.DataFrame:
    """In order of pattern. Each has at least one entry, so that a sum by pattern leaves none out."""
    names, class_ = ["truth", *(f"flagged_{model}" for model in subject.models)], pl.col("class")
    if layout.task.kind == "multiclass":
        named = pl.concat_list(columns).list.unique(maintain_order=True).alias("class")
        entries = patterns.with_columns(named).explode("class").filter(class_ < len(layout.classes))  # not NO_CLASS
        held = {name: class_ == pl.col(column) for name, column in zip(names, columns, strict=True)}
    else:
        entries = patterns.select(pl.exclude(columns), bits=pl.concat_arr(columns)).explode("bits")
        entries = entries.with_columns((pl.int_range(pl.len(), dtype=pl.UInt32) % len(columns)).alias("class"))
        entries = entries.filter((pl.col("bits") > 0) | (class_ == 0))
        held = {name: pl.col("bits") & 2**at > 0 for at, name in enumerate(names)}
    pattern = pl.col("pattern").xor(0)  # hides that it is sorted, which makes Polars sum tiny groups far more slowly
    return entries.select(pattern, "group", "class", "squared_weight", **held)


def paired_variances(
    layout: Layout, derivatives: pl.DataFrame, pair: Subject, joint: pl.DataFrame, sizes: pl.DataFrame
) -> pl.DataFrame:
    """Of each group's and class's own metrics. The rows that have no entry in `joint` are true negatives to both."""
    by, rest = ["group", "class"], SQUARED_WEIGHT - pl.col("listed").fill_null(0)
    unlisted = sizes.join(aggregate(joint, by, listed=SQUARED_WEIGHT.sum()), by, "left", maintain_order="left")
    unlisted = unlisted.select(*by, squared_weight=rest * (rest > NEGLIGIBLE * SQUARED_WEIGHT))
    cells = pl.concat([unlisted, joint], how="diagonal").with_columns(pl.col(pl.Boolean).fill_null(False))
    ours, theirs = (_of_entries(layout, derivatives, model, model).of(cells) for model in pair.models)
    return aggregate(cells.hstack(ours - theirs), by, variance(pl.col(derivatives.columns)))
