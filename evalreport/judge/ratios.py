"""Each group's rates over those of the group that it is compared to, with Katz's log interval."""

from collections.abc import Iterator

import polars as pl

from evalreport import significance
from evalreport.config import Config
from evalreport.metrics.selections import RATIOS
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import GroupRow, MetricRow, RatioRow, WarningRow
from evalreport.wording import column_name, decimal, describe_segment

_VALUE, _OTHER, _RATIO = pl.col("value"), pl.col("value_other"), pl.col("ratio")
_COMPARISON = ["model", "metric", "column"]


def find_ratios(reading: Reading, config: Config) -> pl.DataFrame:
    # By column, the group that the config names.
    named = {
        column_name([part.column for part in segment]): segment[0].compare_to
        for segment in filter(config.has_ratios, config.segments)
    }
    if not named or reading.task.kind != "binary":
        return pl.DataFrame()
    groups = reading.table(GroupRow, pl.col("column").is_in(list(named)))
    groups = groups.select("segment", "column", "group", "compare_to")
    rates = reading.table(MetricRow, pl.col("metric").is_in(RATIOS))
    rates = groups.join(rates, "segment", maintain_order="left")
    rates = rates.sort(
        pl.col("model").cast(pl.Enum(reading.models)), pl.col("metric").cast(pl.Enum(RATIOS)), maintain_order=True
    )

    is_named = pl.col("column").is_in([column for column, group in named.items() if group])
    is_judged = _VALUE.is_not_null() & (pl.col("rows") >= config.min_rows)
    candidates = rates.filter(pl.when(is_named).then("compare_to").otherwise(is_judged))
    others = candidates.sort("value", "rows", descending=True, maintain_order=True).unique(_COMPARISON, keep="first")
    table = rates.join(others, _COMPARISON, "left", suffix="_other", maintain_order="left")

    is_base = pl.col("segment").eq_missing(pl.col("segment_other"))
    ratio = pl.when(_OTHER > 0).then(_VALUE / _OTHER)
    table = table.with_columns(ratio=ratio, compared_to="group_other", is_base=is_base)
    has_interval = ~is_base & _RATIO.is_not_null() & pl.col("low").is_not_null() & pl.col("low_other").is_not_null()
    low, high = _interval(reading.z)
    note = (
        pl.when(pl.col("compared_to").is_null() & is_named)
        .then(pl.lit("This dataset lacks the group to compare to."))
        .when(pl.col("compared_to").is_null())
        .then(pl.lit("No group with a value is large enough to compare to."))
        .when(_VALUE.is_null())
        .then("note")
        .when(_RATIO.is_null())
        .then(pl.lit("The group that it is compared to has no rate above 0."))
        .when(is_base)
        .then(pl.lit("The others are compared to this group."))
        .when(~has_interval)
        .then(pl.lit("No interval: too few rows vary."))
    )
    table = table.with_columns(low=pl.when(has_interval).then(low), high=pl.when(has_interval).then(high), note=note)
    return table.select(list(RatioRow.columns()))


def _interval(z: float) -> tuple[pl.Expr, pl.Expr]:
    """Katz's gives a rate of 0 no interval, and takes a rate of 1 for certain. There it is Donner and Zou's."""
    rows, other_rows = pl.col("effective_rows"), pl.col("effective_rows_other")
    clusters = pl.min_horizontal("effective_clusters", "effective_clusters_other")
    critical = significance.critical_value(z, clusters)
    spread = (critical * ((1 - _VALUE) / (_VALUE * rows) + (1 - _OTHER) / (_OTHER * other_rows)).sqrt()).exp()

    # They solve (value − ratio × other)² = the squared reaches of the two Wilson intervals that face each other.
    low, high, other_low, other_high = map(pl.col, ("low", "high", "low_other", "high_other"))
    product = _VALUE * _OTHER
    below, other_above = low * (2 * _VALUE - low), other_high * (2 * _OTHER - other_high)
    above, other_below = high * (2 * _VALUE - high), other_low * (2 * _OTHER - other_low)
    lowest = (below / (product + (product**2 - below * other_above).sqrt())).fill_nan(0)
    highest = (product + (product**2 - above * other_below).sqrt()) / other_below

    is_inside = _VALUE.is_between(0, 1, "none") & (_OTHER < 1)
    return (
        pl.when(is_inside).then(_RATIO / spread).otherwise(lowest),
        pl.when(is_inside).then(_RATIO * spread).otherwise(highest),
    )


def unwatched_excesses(reading: Reading, config: Config) -> Iterator[WarningRow]:
    """A floor on flags passes the very group that is flagged most, which is the harm where a flag is a refusal."""
    for gate in config.gates:
        is_on_flags = gate.metric in ("flag_rate", "false_positive_rate")
        if not (gate.min_ratio and is_on_flags and (gate.dataset or config.primary) == reading.dataset):
            continue
        high = reading.rows(RatioRow, 1 / gate.min_ratio < _RATIO, pl.col("low") > 1, metric=gate.metric)
        high = [row for row in high if gate.covers(set(reading.groups[row.segment].columns_crossed))]
        if high := [row for row in high if row.model in (gate.models or reading.models)]:
            row = max(high, key=lambda row: row.ratio or 0)
            message = (
                f"The {Measure(gate.metric).title} of {row.model} in {describe_segment(row.segment)} is "
                f"{decimal(row.ratio, 2)} times that in {row.compared_to}, which min_ratio lets pass as a floor. "
                "If a flag is a refusal, gate pass_rate, or use max_gap."
            )
            yield WarningRow(code="ratio_far_above_one", dataset=reading.dataset, model=row.model, message=message)
