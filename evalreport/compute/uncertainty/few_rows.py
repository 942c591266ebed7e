"""Score intervals, for where a standard error is not to be trusted: few rows of a class, or few mistakes.

Each takes over gradually as the mistakes grow few. A jump in width would let a worse value pass a gate that a better
one fails.
"""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from evalreport import significance
from evalreport.compute.contingency import SIDES, Counts, effective_count, squared_weight
from evalreport.compute.totals import added
from evalreport.config.decisions import Costs
from evalreport.metrics.counts import ALL
from evalreport.metrics.formulas import CELLS
from evalreport.metrics.metric import FewRows

FEW_MISRANKED = (4, 8)  # rows' worth of errors in a curve: the score interval alone, and the usual one alone
FEW_MISTAKES = (10, 30)  # likewise, of one kind of mistake
_VALUE, _LOW, _HIGH, _CRITICAL = map(pl.col, ("value", "low", "high", "critical"))
_POSITIVES, _NEGATIVES = pl.col("effective_positives"), pl.col("effective_negatives")
_RARER = pl.min_horizontal(_POSITIVES, _NEGATIVES)
_MISTAKES = {"fp": ("negatives", "false_positive"), "fn": ("positives", "false_negative")}


def with_score_intervals(table: pl.DataFrame, formulas: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """`formulas` are those over counts, by metric. Each method gives its metrics' rows with `low` and `high`."""
    wanting = (table["few_rows"].is_not_null() & table["low"].is_not_null()).arg_true()
    if wanting.is_empty():
        return table
    methods: dict[FewRows, Callable[[pl.DataFrame], pl.DataFrame]] = {
        "newcombe": _newcombe,
        "positives": lambda part: _wilson(part, _POSITIVES, _of_a_curve(_POSITIVES, 1 - _VALUE)),
        "the rarer class": lambda part: _wilson(part, _RARER, _of_a_curve(_RARER, 1 - _VALUE)),
        "mistakes": _on_mistakes,
        "amounts": _on_amounts,
        "cells": lambda part: pl.concat(
            _on_cells(own, formulas[own["metric"][0]]) for own in part.partition_by("metric")
        ),
    }
    parts = table[wanting].with_columns(at=wanting).partition_by("few_rows")
    found = pl.concat(methods[part["few_rows"][0]](part)["at", "low", "high"] for part in parts)
    return table.with_columns(table[end].clone().scatter(found["at"], found[end]) for end in ("low", "high"))


def _scarcity(count: pl.Expr, ends: tuple[int, int]) -> pl.Expr:
    """From 1 at the first end to 0 at the second."""
    return ((ends[1] - count) / (ends[1] - ends[0])).clip(0, 1)


def _of_a_curve(rows: pl.Expr, errors: pl.Expr) -> pl.Expr:
    is_rough = rows.round(9) < significance.ROUGH_BELOW
    return pl.when(is_rough).then(1.0).otherwise(_scarcity(rows * errors, FEW_MISRANKED))


def _blended(table: pl.DataFrame, share: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.DataFrame:
    ends = {}
    for name, end in {"low": low, "high": high}.items():
        between = pl.when(share > 0).then(pl.col(name) + share * (end - pl.col(name))).otherwise(name)
        ends[name] = pl.when(share == 1).then(end).otherwise(between)
    return table.with_columns(**ends)


def _newcombe(table: pl.DataFrame) -> pl.DataFrame:
    """It assumes one shape of the curve, so DeLong's interval stays wherever that reaches further."""
    lowest, span, unmoved = pl.col("lowest"), pl.col("highest") - pl.col("lowest"), pl.col("unmoved")
    table = table.with_columns(area=(_VALUE - lowest) / span)
    share = pl.when(unmoved).then(1.0).otherwise(_of_a_curve(_RARER, pl.min_horizontal("area", 1 - pl.col("area"))))
    table = table.filter(share > 0)
    if table.is_empty():
        return table
    columns = (column.to_numpy() for column in table.select("area", _POSITIVES, _NEGATIVES, _CRITICAL))
    low, high = (lowest + span * pl.Series(end) for end in significance.newcombe(*columns))
    low = pl.when(unmoved).then(low).otherwise(pl.min_horizontal(low, _LOW))
    high = pl.when(unmoved).then(high).otherwise(pl.max_horizontal(high, _HIGH))
    return _blended(table, share, low, high)


def _wilson(table: pl.DataFrame, most_rows: pl.Expr, share: pl.Expr) -> pl.DataFrame:
    """As if the value were a proportion with this variance, of no more rows than there are."""
    rows = pl.min_horizontal(_VALUE * (1 - _VALUE) / pl.col("standard_error") ** 2, most_rows)
    return _blended(table, share, *significance.wilson(_VALUE, rows, _CRITICAL))


def _inflation(in_a_cluster: str) -> pl.Expr:
    """Where a value shows no design effect, all that a cluster holds of a class counts as one."""
    return pl.coalesce("inflation", in_a_cluster)


def _on_amounts(table: pl.DataFrame) -> pl.DataFrame:
    amounts = pl.col("amounts") / _inflation("fn_cluster_trials")
    return _wilson(table, amounts, _scarcity(amounts * pl.min_horizontal(_VALUE, 1 - _VALUE), FEW_MISTAKES))


def _on_mistakes(table: pl.DataFrame) -> pl.DataFrame:
    """Each kind of mistake is a proportion with Wilson's interval, and their reaches add up like standard errors."""
    below, above, counts = [], [], []
    for cell in _MISTAKES:
        cost, rate = pl.col(f"{cell}_cost"), pl.col(f"{cell}_rate")
        inflation = _inflation(f"{cell}_cluster_trials")
        seen, possible = (pl.col(f"{cell}_{trials}") / inflation for trials in ("trials_seen", "trials"))
        below.append((cost * (rate - significance.wilson(rate, seen, _CRITICAL)[0])) ** 2)
        above.append((cost * (significance.wilson(rate, possible, _CRITICAL)[1] - rate)) ** 2)
        counts.append(rate * possible)
    share = _scarcity(pl.min_horizontal(counts), FEW_MISTAKES).fill_null(0)
    low, high = _VALUE - added(below).sqrt(), _VALUE + added(above).sqrt()
    return _blended(table, share, low.clip(0), high)


def _on_cells(table: pl.DataFrame, formula: pl.Expr) -> pl.DataFrame:
    """Each cell in turn goes to its count's score limits, with all rows held. The reaches add up as above."""
    below, above, counts = [], [], []
    for cell in CELLS:
        row = pl.col(f"{cell}_row") * _inflation(f"{cell}_cluster_rows")
        count = pl.col(cell) / row
        centre, reach = count + _CRITICAL**2 / 2, _CRITICAL * (count + _CRITICAL**2 / 4).sqrt()
        moves = []
        for end in ((centre - reach).clip(0), centre + reach):
            moved = table.with_columns((end * row).alias(cell), before=ALL)
            moved = moved.with_columns(pl.col(CELLS) * pl.col("before") / ALL).select(move=formula - _VALUE)
            moves.append(moved.select(pl.when(pl.col("move").is_finite()).then("move")).to_series())
        below.append(pl.min_horizontal(*moves, 0) ** 2)
        above.append(pl.max_horizontal(*moves, 0) ** 2)
        counts.append(count)
    low, high = _VALUE - added(below).sqrt(), _VALUE + added(above).sqrt()
    # Where no cell alone moves the value, as with fp * fn at 0, the interval for unseen rows stays.
    share = pl.when(low < high).then(_scarcity(pl.min_horizontal(counts), FEW_MISTAKES)).otherwise(0)
    return _blended(table, share, low.clip(pl.col("lowest")), high)


def cells_with_row_weights(counts: Counts, clustered: bool) -> pl.DataFrame:
    """The four counts, each with what a `row` that falls there typically weighs, and its class's `cluster_rows`."""
    columns = {}
    for cells in SIDES.values():
        of_its_class = _or_the_wholes(squared_weight(cells) / added(cells))
        for cell in cells:
            of_its_own = (squared_weight([cell]) / pl.col(cell)).fill_nan(None)
            columns[f"{cell}_row"] = pl.max_horizontal(of_its_class, of_its_own).fill_null(squared_weight(CELLS) / ALL)
            columns[f"{cell}_cluster_rows"] = _per_cluster(effective_count(cells), cells, clustered)
    return counts.select(*CELLS, **columns)


def _per_cluster(count: pl.Expr, cells: Sequence[str], clustered: bool) -> pl.Expr:
    if not clustered:
        return pl.lit(1.0)
    return _or_the_wholes(count / effective_count(cells, of_clusters=True)).fill_null(1).clip(1)


def _or_the_wholes(value: pl.Expr) -> pl.Expr:
    """For a group that lacks the class."""
    return value.fill_nan(None).fill_null(value.fill_nan(None).first().over("model", "class"))


def mistakes_as_shares(counts: Counts, costs: Costs, clustered: bool) -> pl.DataFrame:
    """For each row of the counts and each kind of mistake: a `rate` of so many `trials`, at a mean `cost`.

    With one cost and no weights these are FP / n or FN / n, n, and that cost. Otherwise a trial is worth a typical
    weight × cost of its class, so that a few heavy rows count as few. A large amount that was caught can only
    raise the cost, so `trials_seen` go by the mistakes alone. All are null where a mistake is free. A cluster
    holds `cluster_trials` of the class.
    """
    table = counts.lazy()
    for side, mistake in () if costs.columns else _MISTAKES.values():
        price = costs.numbers[mistake]
        for cell in SIDES[side]:
            stakes = {
                f"{cell}_stake": pl.col(cell) * price,
                f"{cell}_stake_squared": pl.col(f"{cell}_squared") * price**2,
            }
            table = table.with_columns(**stakes)

    columns: dict[str, pl.Expr] = {}
    for cell, (side, _) in _MISTAKES.items():
        weight, stake, squared = (
            added(own + suffix for own in SIDES[side]) for suffix in ("", "_stake", "_stake_squared")
        )
        of_the_mistakes = (pl.col(f"{cell}_stake_squared") / pl.col(f"{cell}_stake")).fill_nan(None)
        cost, worth = (
            _or_the_wholes(stake / weight),
            pl.max_horizontal(_or_the_wholes(squared / stake), of_the_mistakes),
        )
        cost = pl.when(cost > 0).then(cost)
        columns |= {
            f"{cell}_cost": cost,
            f"{cell}_rate": (pl.col(f"{cell}_stake") / (ALL * cost)).clip(0, 1),
            f"{cell}_trials": ALL * cost / worth,
            f"{cell}_trials_seen": ALL * cost / pl.coalesce(of_the_mistakes, worth),
            f"{cell}_cluster_trials": _per_cluster(stake**2 / squared, SIDES[side], clustered),
        }
        if side == "positives":
            columns["amounts"] = stake**2 / squared  # how many they count for
    return table.select(**columns).collect(engine="in-memory")
