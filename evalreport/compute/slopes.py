"""Formulas over counts, and their slopes in each cell. The slopes are the influence values behind every interval."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from evalreport.config import Config
from evalreport.config.decisions import DEFAULT_BETA
from evalreport.metrics import PER_CLASS
from evalreport.metrics.record import CELLS, OfClasses, OfCounts
from evalreport.metrics.sweep import Floats

_STEP = 1e-3
_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}  # fourth order, so about 12 digits at this step


def settings(config: Config) -> list[pl.Expr]:
    values = {"beta": config.beta or DEFAULT_BETA}
    if config.costs:
        values |= {
            "false_positive_cost": config.costs.false_positive,
            "false_negative_cost": config.costs.false_negative,
        }
    return [pl.lit(value, pl.Float64).alias(name) for name, value in values.items()]


def value_of(metric: str) -> pl.Expr:
    formula = PER_CLASS[metric].formula
    assert isinstance(formula, OfCounts)
    return formula.value


def evaluate(formulas: Sequence[pl.Expr], inputs: Mapping[str, Floats], config: Config) -> Floats:
    """The inputs' shape × formulas."""
    frame = pl.DataFrame({name: values.ravel() for name, values in inputs.items()}).with_columns(settings(config))
    values = frame.select(formula.cast(pl.Float64).alias(str(at)) for at, formula in enumerate(formulas)).to_numpy()
    return values.reshape(*next(iter(inputs.values())).shape, len(formulas))


def slopes(
    formulas: Sequence[pl.Expr], inputs: Mapping[str, Floats], steps: Mapping[str, Floats], config: Config
) -> Floats:
    """The inputs' shape × inputs × formulas. Zero where the step is, or where the formula is undefined."""
    multiples, weights = np.array(list(_STENCIL)), np.array(list(_STENCIL.values()))
    found = []
    for name, step in steps.items():
        moved = {other: np.repeat(values[..., None], len(multiples), -1) for other, values in inputs.items()}
        moved[name] = moved[name] + _STEP * step[..., None] * multiples
        values = evaluate(formulas, moved, config)
        # Taking one value off first makes the slope of a constant exactly zero.
        found.append(np.einsum("...sf,s->...f", values - values[..., :1, :], weights) / (_STEP * step[..., None]))
    return np.asarray(np.nan_to_num(np.stack(found, axis=-2), nan=0, posinf=0, neginf=0))


def by_cell(counts: Floats) -> dict[str, Floats]:
    return {cell: counts[..., position] for position, cell in enumerate(CELLS)}


def of_classes(formulas: Sequence[OfClasses], counts: Floats, config: Config) -> tuple[Floats, Floats]:
    """From counts of groups × classes × cells: values of groups × formulas, and slopes of counts × formulas."""
    cells, values, found = by_cell(counts), [], []
    every_term = [term for formula in formulas for term in formula.terms.values()]
    terms, term_slopes, start = evaluate(every_term, cells, config), slopes(every_term, cells, cells, config), 0
    for formula in formulas:
        own = slice(start, start := start + len(formula.terms))
        sums = dict(zip(formula.terms, terms[..., own].sum(axis=1).T, strict=True))
        sizes = np.abs(terms[..., own]).sum(axis=1).T
        steps = dict(zip(formula.terms, np.where(sizes > 0, sizes, 1), strict=True))
        values.append(evaluate([formula.value], sums, config)[:, 0])
        found.append(
            np.einsum("gkct,gt->gkc", term_slopes[..., own], slopes([formula.value], sums, steps, config)[..., 0])
        )
    return np.stack(values, axis=-1), np.stack(found, axis=-1)
