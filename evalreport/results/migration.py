"""Fills in the facts that a report of an earlier release holds only in its words, or by implication."""

from collections.abc import Collection, Sequence

import polars as pl

from evalreport.results.rows import Avoided
from evalreport.results.settings import Settings


def with_newer_columns(
    name: str, table: pl.DataFrame, saved_columns: Collection[str], settings: Settings
) -> pl.DataFrame:
    if name == "groups" and "rarest_class_effective" not in saved_columns:
        return table.with_columns(rarest_class_effective=pl.col("rarest_class_rows").cast(pl.Float64))
    if name == "sweeps" and "cost" not in saved_columns and (costs := settings.costs):
        return table.with_columns(cost=pl.col("fp") * costs.false_positive + pl.col("fn") * costs.false_negative)
    if name == "gates" and "warns" not in saved_columns:
        table = table.with_columns(warns=False)
    if name == "gates" and "not_compared" not in saved_columns:
        # Only a check without an earlier value passed without a limit.
        return table.with_columns(not_compared=(pl.col("status") == "pass") & pl.col("limit").is_null())
    if name == "recommendations" and "against_accuracy" not in saved_columns:
        reasons = [_against_accuracy(avoid or []) for avoid in table["avoid"].to_list()]
        return table.with_columns(against_accuracy=pl.Series(reasons, dtype=pl.String))
    if name == "thresholds" and "title" not in saved_columns:
        return table.with_columns(title=pl.col("description").str.strip_prefix("the "))
    return table


def _against_accuracy(avoid: Sequence[Avoided]) -> str | None:
    """The reason to avoid accuracy, without the closing sentence on how it ranks the models."""
    for entry in avoid:
        if entry and entry["metric"] == "accuracy" and entry["reason"]:
            return f" {entry['reason']}".split(" It ranks")[0].strip() or None
    return None
