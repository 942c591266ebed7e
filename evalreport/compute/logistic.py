"""Fits truth ~ intercept + slope × log-odds in every group and class at once, by Newton's method: a pass a step."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from evalreport.compute.decisions import TRUTH, Decisions
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, weighted_sum
from evalreport.metrics.formulas import OfFit

MOST_STEPS = 60  # a fit that exists takes about ten. Where the scores part the classes, the slope grows for ever
SETTLED = 1e-9  # a step, as a share of its coefficient or of 1
SINGULAR = 1e-10  # a determinant, as a share of the diagonal's product
_PLACE = ["model", "group", "class"]

_X, _INTERCEPT, _SLOPE = pl.col("log_odds"), pl.col("intercept"), pl.col("slope")
_SIGN = pl.when(TRUTH).then(1.0).otherwise(-1.0)
_MARGIN = _SIGN * (_INTERCEPT + _SLOPE * _X)  # these forms keep their digits far out in the tails
_RESIDUAL = _SIGN / (1 + _MARGIN.exp())
_SPREAD = 1 / (2 + _MARGIN.exp() + (-_MARGIN).exp())
_TERMS = {
    "loss": (-_MARGIN).clip(0) + (-_MARGIN.abs()).exp().log1p(),
    "residual": _RESIDUAL,
    "residual_x": _RESIDUAL * _X,
    "spread": _SPREAD,
    "spread_x": _SPREAD * _X,
    "spread_xx": _SPREAD * _X**2,
    "positives": TRUTH.cast(pl.Float64),
    "negatives": (~TRUTH).cast(pl.Float64),
}
_LOSS, _R, _RX, _S, _SX, _SXX, _POSITIVES, _NEGATIVES = map(pl.col, _TERMS)
_DETERMINANT = _S * _SXX - _SX**2


def fit_lines(rows: Rows, decisions: Decisions, models: Sequence[int], formula: OfFit) -> tuple[pl.DataFrame, pl.Expr]:
    """The fits that exist, with a null `value` for the others, and the value's derivative by a row's weight."""
    layout, with_slope = rows.layout, formula.coefficient == "slope"
    places = pl.DataFrame({"model": models}, {"model": pl.UInt32})
    for name, count in (("group", layout.groups), ("class", len(layout.classes))):
        places = places.join(pl.select(pl.int_range(count, dtype=pl.UInt32).alias(name)), how="cross")
    # A flat line is a safe start however extreme the scores are.
    trying = places.with_columns(
        intercept=0.0, slope=0.0 if with_slope else 1.0, intercept_step=0.0, slope_step=0.0, best_loss=float("inf")
    )
    settled = []
    for _ in range(MOST_STEPS):
        sums = rows.reduce(partial(_count, decisions, trying), "Fitting calibration")[None]
        done, trying = _step(trying.join(sums, _PLACE, maintain_order="left"), with_slope)
        settled.append(done)
        if trying.is_empty():
            break
    fits = places.join(pl.concat(settled), _PLACE, "left").sort(_PLACE).with_columns(value=formula.coefficient)
    return fits, _RESIDUAL * (_S * _X - _SX) / _DETERMINANT if with_slope else _RESIDUAL / _S


def _count(decisions: Decisions, trying: pl.DataFrame, frame: pl.DataFrame) -> Iterator[tuple[None, pl.DataFrame]]:
    layout = decisions.layout
    sums = [weighted_sum(pl.col(name), layout.weight) for name in _TERMS]
    for (model, class_), lines in trying.partition_by("model", "class", as_dict=True).items():
        columns = decisions.columns(frame, model, class_)
        for segmentation in layout.segmentations:
            groups = layout.groups_of(segmentation)
            own = lines.filter(pl.col("group").is_between(groups[0], groups[-1]))
            if own.height:
                table = columns.with_columns(group=layout.group(segmentation))
                table = table.join(own.lazy(), "group", maintain_order="left").with_columns(**_TERMS)
                place = {"model": pl.lit(model, pl.UInt32), "class": pl.lit(class_, pl.UInt32)}
                yield None, aggregate(table.collect(engine="in-memory"), ["group"], *sums).with_columns(**place)


def _step(table: pl.DataFrame, with_slope: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The fits that have settled, and the lines to try next. A fit that cannot exist is in neither."""
    # A step that made the fit worse went too far, and half of it is taken back.
    overshot = _LOSS.gt(pl.col("best_loss") * (1 + 1e-12))
    if with_slope:
        newton = {"intercept": (_SXX * _R - _SX * _RX) / _DETERMINANT, "slope": (_S * _RX - _SX * _R) / _DETERMINANT}
        solvable = _DETERMINANT.gt(SINGULAR * _S * _SXX)
    else:  # far from the answer there is next to no curvature, and the step would be endless
        reach = 10 + _INTERCEPT.abs()
        newton, solvable = {"intercept": (_R / _S).fill_nan(0).clip(-reach, reach), "slope": pl.lit(0.0)}, pl.lit(True)
    table = table.filter(_POSITIVES > 0, _NEGATIVES > 0, _LOSS > 0, _LOSS.is_finite(), overshot | solvable)
    small = [step.abs() <= SETTLED * pl.col(name).abs().clip(1) for name, step in newton.items()]
    is_settled = ~overshot & pl.all_horizontal(small)
    moves = {"best_loss": pl.min_horizontal(_LOSS, "best_loss")}
    for name, step in newton.items():
        half = pl.col(f"{name}_step") / 2
        moves[name] = pl.col(name) + pl.when(overshot).then(-half).otherwise(step)
        moves[f"{name}_step"] = pl.when(overshot).then(half).otherwise(step)
    done = table.filter(is_settled, _S > 0).with_columns(**moves)
    return done.select(*_PLACE, "intercept", "slope", _S, _SX, _SXX), table.remove(is_settled).select(*_PLACE, **moves)
