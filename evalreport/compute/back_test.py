"""From the sums of one model's bands to each band's observed rate, its back-test, and whether it is out of order."""

import polars as pl

from evalreport import significance
from evalreport.config import Config
from evalreport.results.rows import BandRow

_WEIGHT, _OBSERVED, _PREDICTED, _EFFECTIVE = map(pl.col, ("weight", "observed", "predicted", "effective_rows"))
# Σ (positives − observed × weight)², over rows and over clusters, multiplied out.
_ROW_SCATTER = (1 - 2 * _OBSERVED) * pl.col("positives_squared") + _OBSERVED**2 * pl.col("squared_weight")
_CLUSTER_SCATTER = (
    pl.col("cluster_positives_squared")
    - 2 * _OBSERVED * pl.col("cluster_products")
    + _OBSERVED**2 * pl.col("cluster_weight_squared")
)


def back_test(bands: pl.DataFrame, config: Config) -> pl.DataFrame:
    alpha = 1 - config.confidence_level
    predicted = pl.col("probability") / _WEIGHT if "probability" in bands else pl.lit(None, pl.Float64)
    table = bands.with_columns(
        observed=(pl.col("positives") / _WEIGHT).fill_nan(None).clip(0, 1),
        predicted=predicted.clip(0, 1),
    )
    table = table.with_columns(effective_rows=_of_clusters(config.z) if "clusters" in table else _of_rows())
    low, high = significance.wilson(_OBSERVED, _EFFECTIVE, config.z)
    has_interval = _EFFECTIVE.is_not_null()
    table = table.with_columns(
        low=pl.when(has_interval).then(low),
        high=pl.when(has_interval).then(high),
        p_value=_jeffreys(table),
        in_order=pl.col("rank").is_not_null() & has_interval & (pl.col("rows") >= config.min_rows),
    )
    table = table.with_columns(p_adjusted=significance.holm_of_sorted(pl.col("p_value")).over(order_by="p_value"))
    # Without a single positive, the test still gives a small p-value to a prediction near 0.
    understated = (pl.col("p_adjusted") < alpha) & (_OBSERVED > _PREDICTED)
    table = table.join(_out_of_order(table.filter("in_order"), alpha), "code", "left", maintain_order="left")
    table = table.with_columns(understated=understated.fill_null(False))
    return table.select(column for column in BandRow.columns() if column in table)


def _jeffreys(table: pl.DataFrame) -> pl.Series:
    """The distribution function of Beta(positives + ½, negatives + ½) at the predicted rate."""
    from scipy.special import betainc

    terms = table.select(a=_OBSERVED * _EFFECTIVE + 0.5, b=(1 - _OBSERVED) * _EFFECTIVE + 0.5, x=_PREDICTED)
    return pl.Series(betainc(*(column.to_numpy() for column in terms)), nan_to_null=True)


def _effective(scatter: pl.Expr, squared_weight: pl.Expr) -> pl.Expr:
    """The plain rows that would give the observed rate its variance, which is `scatter` over the weight squared.

    Kish's count would blind the test where negatives are sampled. It stands in only where a single outcome shows no
    variance.
    """
    by_variance = _OBSERVED * (1 - _OBSERVED) / scatter
    return _WEIGHT**2 * pl.when(_OBSERVED.is_between(0, 1, "none")).then(by_variance).otherwise(1 / squared_weight)


def _of_rows() -> pl.Expr:
    return _effective(_ROW_SCATTER, pl.col("squared_weight"))


def _of_clusters(z: float) -> pl.Expr:
    """Clusters never add evidence. Student's t, for a few of them, goes in as more variance."""
    clusters, squared_weight = pl.col("clusters"), pl.col("cluster_weight_squared")
    scatter = pl.max_horizontal(_CLUSTER_SCATTER * clusters / (clusters - 1), _ROW_SCATTER)
    widening = (significance.critical_value(z, _WEIGHT**2 / squared_weight) / z) ** 2
    return pl.when(clusters > 1).then(_effective(scatter * widening, squared_weight))


def _out_of_order(bands: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """`code` and `out_of_order_with`. Every pair is tested by Newcombe's method, and all share the level."""
    pairs = max(bands.height * (bands.height - 1) // 2, 1)
    low, high = significance.wilson(_OBSERVED, _EFFECTIVE, significance.quantile(1 - alpha / pairs))
    bands = bands.select("code", "band", "rank", "observed", below=_OBSERVED - low, above=high - _OBSERVED)
    table = bands.join(bands, how="cross", suffix="_safer").filter(pl.col("rank_safer") < pl.col("rank"))
    noise = (pl.col("below_safer") ** 2 + pl.col("above") ** 2).sqrt()
    table = table.with_columns(clarity=(pl.col("observed_safer") - _OBSERVED) / noise).filter(pl.col("clarity") > 1)
    clearest = table.sort("clarity", "rank_safer").unique("code", keep="last")
    return clearest.select("code", out_of_order_with="band_safer")
