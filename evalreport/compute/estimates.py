"""The long table that every step returns: one row for each model, group, class or average, and metric."""

import polars as pl

from evalreport.compute.plan import Subject

Estimates = pl.DataFrame  # with these columns. Models, groups and classes are numbered from 0
STATUS = pl.Enum(["estimated", "undefined", "no_variance", "too_few_rows", "degenerate"])
NUMBERS = ("value", "variance", "trials", "error_bound")
SCHEMA = pl.Schema(
    {
        "model": pl.UInt32(),
        "baseline": pl.UInt32(),  # null, except in a row that holds only the variance of a paired difference
        "group": pl.UInt32(),
        "class": pl.UInt32(),  # null for an average or a metric of the whole task
        "average": pl.Categorical(),
        "metric": pl.Categorical(),
        **dict.fromkeys(NUMBERS, pl.Float64()),
        "status": STATUS,
        "note": pl.Categorical(),
    }
)
_NO_ROWS = SCHEMA.to_frame()
NEGLIGIBLE = 1e-12  # a difference below this share of a value is rounding
NO_NOISE = 1e-10  # and so is a standard error below this one, since derivatives have fewer good digits than sums
IS_PAIRED = pl.col("baseline").is_not_null()


def labelled(table: pl.DataFrame, subject: Subject) -> pl.DataFrame:
    return table.with_columns(model=pl.lit(subject.model, pl.UInt32), baseline=pl.lit(subject.baseline, pl.UInt32))


def estimates(places: pl.DataFrame, **numbers: pl.DataFrame) -> Estimates:
    """From wide tables of some of NUMBERS, with a row for each of `places` and a column for each metric that has one.

    What is not finite becomes null here, once, since Polars counts NaN as greater than every number.
    """
    metrics = pl.Series("metric", next(iter(numbers.values())).columns, pl.Categorical)
    table = metrics.to_frame().join(places, how="cross", maintain_order="left_right")
    nothing = pl.Series(dtype=pl.Float64).extend_constant(None, places.height)
    for name, wide in numbers.items():
        given = wide.cast(pl.Float64).to_dict()
        column = pl.concat([given.get(metric, nothing) for metric in metrics], rechunk=True).alias(name)
        table = table.hstack([column.set(~column.is_finite(), None)])
    with_variance = numbers["variance"].columns if "variance" in numbers else []
    return combined(table).with_columns(status=status(pl.col("metric").is_in(with_variance)))


def status(has_variance: pl.Expr) -> pl.Expr:
    """`no_variance`: the method gives none. `degenerate`: no row moves the value, which does not make it certain."""
    value, variance = pl.col("value"), pl.col("variance")
    return first_that_holds(
        undefined=value.is_null(),
        no_variance=~has_variance,
        too_few_rows=variance.is_null(),
        degenerate=variance.sqrt() <= NO_NOISE * value.abs(),
        estimated=True,
    ).cast(STATUS)


def first_that_holds(**conditions: pl.Expr | bool) -> pl.Expr:
    return pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in conditions.items())


def noted(table: Estimates, where: pl.Expr, note: str, undefined: bool = False) -> Estimates:
    changes = {"note": note, "value": None, "status": "undefined"} if undefined else {"note": note}
    return table.with_columns(
        pl.when(where).then(pl.lit(new, SCHEMA[name])).otherwise(name).alias(name) for name, new in changes.items()
    )


def combined(*tables: pl.DataFrame) -> Estimates:
    """End to end. A column that a table lacks is null."""
    return pl.concat([_NO_ROWS, *tables], how="diagonal")
