"""The groups that lost so many rows to empty scores or predictions that the rest cannot be judged."""

from dataclasses import dataclass

import polars as pl

from evalreport.results.reading import Reading
from evalreport.results.rows import MetricRow, MissingPredictionRow
from evalreport.significance import FEWEST_OF_A_CLASS


@dataclass(frozen=True)
class Loss:
    segment: str
    rows: int  # before any was dropped
    rows_name: str  # what they are, in the plural
    lacking: dict[str, int]  # the models to blame, each with the rows that it lacks

    def extent(self, model: str) -> str:
        """Follows "no prediction for"."""
        part = "any" if self.lacking[model] == self.rows else f"{self.lacking[model]:,}"
        return f"{part} of the {self.rows:,} {self.rows_name}"


def losses(reading: Reading) -> dict[str, Loss]:
    """By segment: over half of its rows, or so much of one class that too few are left to test."""
    missing = reading.table(MissingPredictionRow)
    if missing.is_empty():
        return {}
    class_rows, min_rows = _class_rows(reading, missing), reading.settings.min_rows
    found: dict[str, Loss] = {}
    for _, table in missing.group_by("segment", "class", "pending", maintain_order=True):
        models = list(MissingPredictionRow.from_frame(table))
        segment, class_name, dropped = models[0].segment, models[0].class_name, models[0].dropped
        group, pending = reading.groups.get(segment), models[0].pending
        in_group = 0
        if group:
            in_group = group.all_rows - group.rows if pending else group.rows
        enough = in_group + dropped >= min_rows
        if class_name is None:
            kept, name = in_group, f"pending {reading.rows_name}" if pending else reading.rows_name
        else:
            kept, name = class_rows.get((segment, class_name), 0), _rows_of(reading, class_name)
            enough = enough and kept < FEWEST_OF_A_CLASS <= dropped
        if enough and dropped > kept:
            # A model that lacks a stray row beside another's outage is not to blame.
            most = max(own.rows for own in models)
            blamed = {own.model: own.rows for own in models if 2 * own.rows >= most}
            found.setdefault(segment, Loss(segment, kept + dropped, name, blamed))
    return found


def _rows_of(reading: Reading, class_name: str) -> str:
    if reading.task.kind == "binary":
        return reading.cases(class_name == reading.task.classes[1])
    return f"{reading.rows_name} of class {class_name}"


def _class_rows(reading: Reading, missing: pl.DataFrame) -> dict[tuple[str, str], int]:
    """The effective rows that remain in each segment and class that lost some: the denominators of these rates."""
    rates = {"recall": pl.col("class")}
    if reading.task.kind == "binary":
        rates = dict(zip(("specificity", "recall"), map(pl.lit, reading.task.classes), strict=True))
    found = {}
    for metric, class_name in rates.items():
        table = reading.table(MetricRow, metric=metric, model=reading.models[0], average=None)
        table = table.select("segment", class_name.alias("class"), "effective_rows")
        for segment, name, rows in table.join(missing, ["segment", "class"], "semi").iter_rows():
            found[segment, name] = round(rows or 0)
    return found
