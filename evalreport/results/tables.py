"""The tables of a report, and how frames, dicts and rows become one of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import polars as pl

from evalreport.results import rows
from evalreport.results.rows import Row

# In the order of report.json.
ROWS: dict[str, type[Row]] = {
    "metrics": rows.MetricRow,
    "comparisons": rows.ComparisonRow,
    "recommendations": rows.RecommendationRow,
    "gates": rows.GateRow,
    "gaps": rows.GapRow,
    "weak_spots": rows.WeakSpotRow,
    "net_benefit": rows.NetBenefitRow,
    "warnings": rows.WarningRow,
    "findings": rows.FindingRow,
    "groups": rows.GroupRow,
    "classes": rows.ClassRow,
    "ties": rows.TieRow,
    "no_skill": rows.NoSkillRow,
    "sweeps": rows.SweepRow,
    "thresholds": rows.ThresholdRow,
    "confusions": rows.ConfusionRow,
    "calibration": rows.CalibrationRow,
    "calibration_verdicts": rows.CalibrationVerdictRow,
    "gains": rows.GainRow,
    "distributions": rows.DistributionRow,
    "trends": rows.TrendRow,
    "missing_predictions": rows.MissingPredictionRow,
    "deciles": rows.DecileRow,
    "stability": rows.StabilityRow,
    "stability_bins": rows.StabilityBinRow,
    "changes": rows.ChangeRow,
    "other_trends": rows.OtherTrendRow,
    "bands": rows.BandRow,
    "swaps": rows.SwapRow,
    "ratios": rows.RatioRow,
    "obstacles": rows.ObstacleRow,
    "earlier_rates": rows.EarlierRateRow,
}
TABLES: dict[str, dict[str, pl.DataType]] = {name: row.schema() for name, row in ROWS.items()}
TABLE_NAMES: dict[type[Row], str] = {row: name for name, row in ROWS.items()}

Part = pl.DataFrame | Sequence[Row] | Sequence[Mapping[str, object]]


class ColumnError(Exception):
    """A bug: the code that fills a table misspells a column, or leaves one out."""


def conform(name: str, *parts: Part) -> pl.DataFrame:
    """The parts as one table with the stored columns and types. Numbers that are not finite become null.

    A part takes one query at most, and a frame that conforms already takes none and is not copied.
    """
    frames = [_from_frame(name, part) if isinstance(part, pl.DataFrame) else _from_rows(name, part) for part in parts]
    return stacked(name, frames)


def stacked(name: str, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames that conform, end to end and without a copy."""
    filled = [frame for frame in frames if frame.height]
    return pl.concat(filled, rechunk=False) if filled else empty(name)


def empty(name: str) -> pl.DataFrame:
    return _empty(name).clone()  # a frame can be changed in place


def from_dicts(name: str, records: Sequence[Mapping[str, object]]) -> pl.DataFrame:
    """Without any check of the keys: an unknown one is ignored, and an absent one is null."""
    if not records:
        return empty(name)
    return _from_frame(name, pl.DataFrame(records, schema=TABLES[name]))


@cache
def _empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=TABLES[name])


def _check_columns(name: str, given: Collection[str]) -> None:
    columns = ROWS[name].columns()
    if unknown := [column for column in given if column not in columns]:
        raise ColumnError(f"The table {name} has no column {', '.join(unknown)}.")
    if absent := [column for column, facts in columns.items() if facts.required and column not in given]:
        raise ColumnError(f"The table {name} needs the column {', '.join(absent)}.")


def _from_rows(name: str, part: Sequence[Row] | Sequence[Mapping[str, object]]) -> pl.DataFrame:
    records = [row.to_columns() if isinstance(row, Row) else row for row in part]
    for keys in {tuple(record) for record in records}:
        _check_columns(name, keys)
    return from_dicts(name, records)


def _from_frame(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    if not frame.width:
        return empty(name)
    schema = TABLES[name]
    given = dict(zip(frame.columns, frame.dtypes, strict=True))
    _check_columns(name, given)
    mended: dict[str, pl.Expr] = {}
    for column, dtype in schema.items():
        if column not in given:
            mended[column] = pl.lit(None, dtype)
        elif dtype == pl.Float64 and not _is_finite(frame[column]):
            number = pl.col(column).cast(dtype)
            mended[column] = pl.when(number.is_finite()).then(number)
        elif given[column] != dtype:
            mended[column] = pl.col(column).cast(dtype)
    if mended:
        frame = frame.with_columns(**mended)
    return frame if frame.columns == list(schema) else pl.DataFrame([frame[column] for column in schema])


def _is_finite(column: pl.Series) -> bool:
    """Whether it holds only finite floats and nulls. Its sum tells, and takes no query."""
    return column.dtype == pl.Float64 and math.isfinite(column.sum())
