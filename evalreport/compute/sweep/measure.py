"""Evaluates formulas on a sweep."""

from collections.abc import Mapping

import polars as pl

from evalreport.compute.sweep.table import PLACES, Sweep
from evalreport.compute.totals import aggregate
from evalreport.compute.uncertainty.variance import variance
from evalreport.metrics.formulas import OfSweep
from evalreport.metrics.sweep import CURVE, EFFECTIVE_NEGATIVES, EFFECTIVE_POSITIVES, SEVERAL


def measure(
    sweep: Sweep, formulas: Mapping[str, OfSweep], with_bounds: bool = False, with_derivatives: bool = False
) -> dict[str, pl.DataFrame]:
    """Tables with a column for each metric: `value`, `variance` and `error_bound` by curve, and on request the
    derivatives by corner, for each of PLACES.
    """
    columns = {name: column for formula in formulas.values() for name, column in formula.columns.items()}
    steps = sweep.lazy()
    for name, column in columns.items():
        steps = steps.with_columns(column.alias(name))
    table = steps.collect(engine="in-memory")

    enough_rows = (EFFECTIVE_POSITIVES > SEVERAL) & (EFFECTIVE_NEGATIVES > SEVERAL)
    values = aggregate(table, [CURVE], enough_rows=enough_rows, **{name: own.value for name, own in formulas.items()})
    found = {"value": values[list(formulas)]}
    if with_bounds:
        bounds = {name: own.error_bound for name, own in formulas.items() if own.error_bound is not None}
        found["error_bound"] = aggregate(table, [CURVE], **bounds)

    varying = {name: own.derivatives for name, own in formulas.items() if own.derivatives}
    if not varying:
        return found
    curve = table.select(pl.col(CURVE).rle_id()).to_series()
    table = table.hstack(values.select(pl.col(list(varying)).name.prefix("value_of_"))[curve])
    parts = []
    for at, place in enumerate(PLACES):
        # Most corners have no ties, and a place without rows adds nothing.
        corners = table.filter(pl.col(place) > 0) if place == "tied" and not with_derivatives else table
        by_metric = [
            corners.lazy().with_columns(value=f"value_of_{name}").with_columns(own[at].alias(name)).select(name)
            for name, own in varying.items()
        ]
        derivatives = pl.DataFrame([own.collect(engine="in-memory").to_series() for own in by_metric])
        sums = variance(pl.col(derivatives.columns), pl.col(f"{place}_squared"))
        parts.append(aggregate(derivatives.hstack(corners[CURVE, f"{place}_squared"]), [CURVE], sums))
        if with_derivatives:
            found[place] = derivatives
    variances = aggregate(pl.concat(parts), [CURVE], pl.all().sum()).drop(CURVE)
    return found | {"variance": variances.select(pl.when(values["enough_rows"]).then(pl.all()))}
