"""What a model would score that knows only how common the classes are."""

from statistics import fmean

import polars as pl

from evalreport.compute.plan import Plan, formulas
from evalreport.compute.pooling import pooled_metrics
from evalreport.metrics import CATALOGUE
from evalreport.metrics.formulas import OfCounts


def no_skill(shares: list[float], plan: Plan) -> pl.DataFrame:
    """For metrics at a threshold, the best of some ways to answer without looking at the row."""
    counts, binary = _guesses(shares, plan), plan.task.kind == "binary"
    tried: dict[str | None, pl.DataFrame]
    if binary:
        directed = formulas((metric for metric in plan.per_class if metric.direction), OfCounts)
        tried = {None: counts.select(**{name: formula.value for name, formula in directed.items()})}
    else:
        tried = {pooled.average: pooled.values for pooled in pooled_metrics(counts, plan, pl.DataFrame)}
    found: list[tuple[str | None, str, float | None]] = []
    for metric in plan.whole_task:
        if metric.name in tried.get(None, ()):
            found.append((None, metric.name, _best(tried[None][metric.name])))
    for metric in plan.per_class if binary else plan.averaged:
        found += [
            (average, metric.name, _best(own[metric.name])) for average, own in tried.items() if metric.name in own
        ]
    for metric in plan.per_class if binary else plan.averaged:
        if metric.no_skill and any(shares):
            mean = fmean(metric.no_skill(share) for share in shares if share)
            found.append((None if binary else "macro", metric.name, mean))
    for metric in plan.whole_task:
        if metric.no_skill_of_task:
            found.append((None, metric.name, metric.no_skill_of_task(shares, plan.settings)))
    return pl.DataFrame(found, {"average": pl.String, "metric": pl.String, "value": pl.Float64}, orient="row")


def _guesses(shares: list[float], plan: Plan) -> pl.DataFrame:
    """The contingency tables of three models, each of which flags every class at some fixed rate."""
    classes = len(shares)
    if plan.task.kind == "multiclass":
        commonest = shares.index(max(shares))
        rates = [float(class_ == commonest) for class_ in range(classes)] + shares + [1 / classes] * classes
    else:
        rates = [0.0] * classes + shares + [1.0] * classes
    share, rate = pl.col("share"), pl.col("rate")
    return pl.DataFrame({"share": shares * 3, "rate": rates}).select(
        *plan.setting_columns,
        tp=share * rate,
        fp=(1 - share) * rate,
        fn=share * (1 - rate),
        tn=(1 - share) * (1 - rate),
    )


def _best(values: pl.Series) -> float | None:
    defined = [value for value in values if value is not None and abs(value) < float("inf")]
    return max(defined, key=lambda value: CATALOGUE[values.name].sign * value, default=None)
