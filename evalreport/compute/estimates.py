"""The long table that every step returns: one row for each model, group, class or average, and metric."""

from collections.abc import Sequence

import polars as pl

from evalreport.compute.plan import Subject

Estimates = pl.DataFrame  # with these columns. Models, groups and classes are numbered from 0
STATUS = pl.Enum(["estimated", "undefined", "no_variance", "too_few_rows", "degenerate"])
NUMBERS = ("value", "variance", "trials", "error_bound", "shift", "clusters", "design_effect")
SCHEMA = pl.Schema(
    {
        "model": pl.UInt32(),
        "baseline": pl.UInt32(),  # null, except in a row that holds only the variance of a paired difference
        "group": pl.UInt32(),
        "class": pl.UInt32(),  # null for an average or a metric of the whole task
        "average": pl.Categorical(),
        "metric": pl.Categorical(),
        # `trials`: a proportion's effective rows, and `clusters`: its effective clusters.
        # `shift`: how far one more flagged negative, of those that were not sampled, would lower the value.
        # `design_effect`: how many times clusters raise the variance.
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


def with_variances(table: Estimates, found: Estimates, clusters: Sequence[int]) -> Estimates:
    """Puts in the variances that a pass over the rows has found. `clusters` are how many each group holds, if any."""
    if found.is_empty():
        return table
    keys, new, is_new = ["model", "baseline", "group", "class", "average", "metric"], pl.col("new"), pl.col("is_new")
    if clusters:  # as a sample variance is over n − 1
        count = pl.Series(clusters, dtype=pl.Float64).gather(found["group"])
        found = found.with_columns(variance=pl.when(count > 1).then(pl.col("variance") * count / (count - 1)))
    table = table.join(
        found.select(*keys, new="variance", is_new=True), keys, "left", nulls_equal=True, maintain_order="left"
    )
    table = table.remove(IS_PAIRED, is_new).with_columns(
        variance=pl.when(is_new).then(new).otherwise("variance"),
        design_effect=pl.when(is_new, bool(clusters), status="estimated")
        .then(new / pl.col("variance"))
        .otherwise("design_effect"),
    )
    table = table.with_columns(status=pl.when(is_new).then(status(is_new)).otherwise("status"))
    return combined(table.drop("new", "is_new"), found.filter(IS_PAIRED))


def with_design_effects(table: Estimates) -> Estimates:
    """A value whose variance was never taken for independent rows borrows the largest effect of its nearest kin."""
    own = pl.when(status="estimated").then("design_effect")
    kin = (own.max().over("model", "group", *nearer) for nearer in (["metric"], []))
    return table.with_columns(design_effect=pl.coalesce(own, *kin))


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
