"""The tables of a report, and how frames, dicts and rows become one of them."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import polars as pl

from evalreport.results import rows
from evalreport.results.rows import Row


class _Table:
    """An attribute that reads as its table, which is empty in a run that has no such rows."""

    def __init__(self, row: type[Row]) -> None:
        self.row = row

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, holder: "Tables | None", owner: type) -> pl.DataFrame:
        return holder.tables[self.name] if holder and self.name in holder.tables else empty(self.name)


class Tables:
    """Each list of report.json as a Polars frame, in the order of that file."""

    tables: Mapping[str, pl.DataFrame]

    metrics = _Table(rows.MetricRow)
    """A value with its interval, for each dataset, model, segment, class or average, and metric."""
    comparisons = _Table(rows.ComparisonRow)
    """The paired test of each of those values against the baseline's."""
    recommendations = _Table(rows.RecommendationRow)
    """For each dataset: the action, the metric to trust, and the models' ranking."""
    gates = _Table(rows.GateRow)
    """Each check of each gate, with its status and reason."""
    gaps = _Table(rows.GapRow)
    """The two groups of a segment column that are most clearly apart."""
    weak_spots = _Table(rows.WeakSpotRow)
    """Slices of the `discover` columns in which a model does worse."""
    net_benefit = _Table(rows.NetBenefitRow)
    """The decision curve."""
    warnings = _Table(rows.WarningRow)
    """What deserves a look in the input or the config."""
    findings = _Table(rows.FindingRow)
    """What the numbers show, worst first."""
    groups = _Table(rows.GroupRow)
    """The size of each segment."""
    classes = _Table(rows.ClassRow)
    """The size of each class."""
    ties = _Table(rows.TieRow)
    """How many positives share one score."""
    no_skill = _Table(rows.NoSkillRow)
    """What each metric would be for a model without skill."""
    sweeps = _Table(rows.SweepRow)
    """The counts at each of some hundred thresholds, from which the curves are drawn."""
    thresholds = _Table(rows.ThresholdRow)
    """What each threshold rule would choose. The one in use is `chosen`."""
    confusions = _Table(rows.ConfusionRow)
    """The filled cells of a multiclass confusion matrix."""
    calibration = _Table(rows.CalibrationRow)
    """The bins of the reliability diagram."""
    calibration_verdicts = _Table(rows.CalibrationVerdictRow)
    """Whether each model's probabilities can be believed."""
    gains = _Table(rows.GainRow)
    """Recall, precision and lift by the share of rows flagged."""
    distributions = _Table(rows.DistributionRow)
    """The positives and negatives in each bin of the scores."""
    trends = _Table(rows.TrendRow)
    """The recommended metric in each saved run."""
    missing_predictions = _Table(rows.MissingPredictionRow)
    """Where a model's scores or predictions were missing."""
    deciles = _Table(rows.DecileRow)
    """The tenths of each model's scores."""
    stability = _Table(rows.StabilityRow)
    """The PSI of each model's scores and each segment column, against the reference."""
    stability_bins = _Table(rows.StabilityBinRow)
    """The bins behind each PSI."""
    changes = _Table(rows.ChangeRow)
    """A metric's change since an earlier run, split into its causes."""
    other_trends = _Table(rows.OtherTrendRow)
    """Further metrics and groups in each saved run."""
    bands = _Table(rows.BandRow)
    """The back-test of each score band or grade."""
    swaps = _Table(rows.SwapRow)
    """The rows that a model and the baseline flag alike or apart."""
    ratios = _Table(rows.RatioRow)
    """Each group's rates over those of the group that it is compared to."""
    obstacles = _Table(rows.ObstacleRow)
    """Why a model is ruled out."""
    earlier_rates = _Table(rows.EarlierRateRow)
    """Each group's rates in the reference or the previous run."""


ROWS: dict[str, type[Row]] = {name: table.row for name, table in vars(Tables).items() if isinstance(table, _Table)}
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
