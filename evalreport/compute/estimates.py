"""The long table that every step returns: one row for each model, group, class or average, and metric."""

from typing import NewType

import polars as pl

Estimates = NewType("Estimates", pl.DataFrame)

NEGLIGIBLE = 1e-12  # derivatives and sums are good to about this, relative to the value
STATUS = pl.Enum(["estimated", "undefined", "no_variance", "too_few_rows", "degenerate"])
PLACE = {
    "model": pl.UInt32,
    "baseline": pl.UInt32,  # null, except in a row that holds only the variance of a paired difference
    "group": pl.UInt32,
    "class": pl.UInt32,  # null for an average or a metric of the whole task
    "average": pl.Categorical,
}
KEYS = [*PLACE, "metric"]
COLUMNS = [*KEYS, "value", "variance", "trials", "error_bound", "status", "note"]


def place(model: int, baseline: int | None = None, class_: int | None = None) -> list[pl.Expr]:
    """Columns that say whose a table is."""
    numbers = {"model": model, "baseline": baseline, "class": class_}
    return [pl.lit(number, pl.UInt32).alias(name) for name, number in numbers.items()]


def estimates(places: pl.DataFrame, **fields: pl.DataFrame) -> Estimates:
    """From wide tables of `value`, `variance`, `trials` and `error_bound`, with a column for each metric that has one.

    Their rows go with those of `places`. What is not finite becomes null here, since Polars sorts NaN above all numbers.
    """
    metrics = next(iter(fields.values())).columns
    nothing = pl.repeat(None, places.height, dtype=pl.Float64, eager=True)
    long = {}
    for field in ("value", "variance", "trials", "error_bound"):
        given = fields.get(field, pl.DataFrame()).cast(pl.Float64).to_dict()
        long[field] = pl.concat([nothing.clear(), *(given.get(metric, nothing) for metric in metrics)], rechunk=True)
    numbers = pl.col(pl.Float64)
    table = pl.DataFrame({"metric": pl.Series(metrics, dtype=pl.Categorical)}).lazy()
    table = table.join(
        places.lazy().select(pl.selectors.by_name(PLACE, require_all=False)), how="cross", maintain_order="left_right"
    )
    table = pl.concat([table, pl.LazyFrame(long)], how="horizontal")
    table = table.with_columns(
        *((pl.col(name) if name in places else pl.lit(None)).cast(dtype).alias(name) for name, dtype in PLACE.items()),
        pl.when(numbers.is_finite()).then(numbers),
        note=pl.lit(None, pl.String),
    )
    with_variance = fields.get("variance", pl.DataFrame()).columns
    table = table.with_columns(status=status(pl.col("metric").is_in(with_variance)))
    return Estimates(table.select(COLUMNS).collect(engine="in-memory"))


def status(has_variance: pl.Expr) -> pl.Expr:
    """`no_variance`: the method gives none. `degenerate`: no row moves the value, which does not make it certain."""
    value, variance = pl.col("value"), pl.col("variance")
    return (
        pl.when(value.is_null())
        .then(pl.lit("undefined", STATUS))
        .when(~has_variance)
        .then(pl.lit("no_variance", STATUS))
        .when(variance.is_null())
        .then(pl.lit("too_few_rows", STATUS))
        .when(variance.sqrt() <= NEGLIGIBLE * value.abs())
        .then(pl.lit("degenerate", STATUS))
        .otherwise(pl.lit("estimated", STATUS))
    )


def undefined_where(table: Estimates, condition: pl.Expr, note: str) -> Estimates:
    return Estimates(
        table.with_columns(
            value=pl.when(condition).then(None).otherwise("value"),
            status=pl.when(condition).then(pl.lit("undefined", STATUS)).otherwise("status"),
            note=pl.when(condition).then(pl.lit(note)).otherwise("note"),
        )
    )


_NONE = estimates(pl.DataFrame(schema=PLACE), value=pl.DataFrame())


def combined(*tables: pl.DataFrame) -> Estimates:
    return Estimates(pl.concat([_NONE, *tables]))
