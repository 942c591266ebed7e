"""The groups that lost so many rows to empty scores or predictions that the rest cannot be judged."""

from dataclasses import dataclass

import polars as pl

from evalreport.results.reading import Reading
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
    missing, found = reading.table("missing_predictions"), dict[str, Loss]()
    class_rows = _class_rows(reading) if missing.height else {}
    for (segment, class_name), models in missing.group_by("segment", "class", maintain_order=True):
        dropped, in_group = models["dropped"][0], reading.groups.get(segment, {}).get("rows", 0)
        if class_name is None:
            kept, name, enough = in_group, reading.rows_name, in_group + dropped >= reading.settings["min_rows"]
        else:
            kept, name = class_rows.get((segment, class_name), 0), _rows_of(reading, class_name)
            enough = kept < FEWEST_OF_A_CLASS <= dropped and in_group + dropped >= reading.settings["min_rows"]
        if enough and dropped > kept:
            # A model that lacks a stray row beside another's outage is not to blame.
            blamed = models.filter(2 * pl.col("rows") >= pl.col("rows").max()).select("model", "rows")
            found.setdefault(segment, Loss(segment, kept + dropped, name, dict(blamed.iter_rows())))
    return found


def _rows_of(reading: Reading, class_name: str) -> str:
    if reading.task.kind == "binary":
        return reading.cases(class_name == reading.task.classes[1])
    return f"{reading.rows_name} of class {class_name}"


def _class_rows(reading: Reading) -> dict[tuple[str, str], int]:
    """The effective rows that remain, by segment and class. They are the denominators of these rates."""
    rates = {"recall": pl.col("class")}
    if reading.task.kind == "binary":
        rates = dict(zip(("specificity", "recall"), map(pl.lit, reading.task.classes), strict=True))
    found = {}
    for metric, class_name in rates.items():
        table = reading.table("metrics", metric=metric, model=reading.models[0], average=None)
        for segment, name, rows in table.select("segment", class_name, "effective_rows").iter_rows():
            found[segment, name] = round(rows or 0)
    return found
