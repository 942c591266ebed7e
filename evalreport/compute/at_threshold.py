"""Sums in; the metrics of contingency tables, row means and calibration bins out, with their variances."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalreport.compute import slopes
from evalreport.compute.counting import mean_and_variance
from evalreport.compute.layout import Key, Layout, Measured, Scope
from evalreport.compute.sums import Sums
from evalreport.config import Config
from evalreport.metrics import PER_CLASS, WHOLE_TASK, Metric, is_averaged
from evalreport.metrics.record import CELLS, OfBins, OfClasses, OfCounts, RowMean
from evalreport.metrics.sweep import Floats
from evalreport.metrics.whole_task import AVERAGES, averaged


def applies(metric: Metric, config: Config) -> bool:
    return metric.needs != "costs" or config.costs is not None


def count_formulas(config: Config) -> dict[str, OfCounts]:
    found = ((metric.name, metric.formula) for metric in PER_CLASS.values() if applies(metric, config))
    return {name: formula for name, formula in found if isinstance(formula, OfCounts)}


def pooled_formulas(kind: str, config: Config) -> dict[tuple[str, Scope], OfClasses]:
    """The metrics that draw on the counts of all classes together."""
    found: dict[tuple[str, Scope], OfClasses] = {}
    for name, metric in WHOLE_TASK[kind].items():
        if isinstance(metric.formula, OfClasses):
            found[name, "task"] = metric.formula
    for name in count_formulas(config):
        if is_averaged(PER_CLASS[name], kind):
            found |= {(name, average): averaged(PER_CLASS[name], average) for average in AVERAGES}
    return found


@dataclass(frozen=True)
class Slopes:
    """Of one model, as groups × classes × cells × metrics."""

    class_metrics: list[str]
    by_class: Floats
    pooled_metrics: list[tuple[str, Scope]]
    pooled: Floats


def measure_counts(
    layout: Layout, model: int, cells: Floats, thresholds: Floats, config: Config
) -> tuple[dict[Key, Measured], Slopes]:
    """Pooled metrics get their variances later, from a pass that sees each row's cells in all classes."""
    counts, squares = cells[..., 0], cells[..., 1]
    formulas, measured = count_formulas(config), {}
    inputs = slopes.by_cell(counts) | {"threshold": np.broadcast_to(thresholds, counts.shape[:2])}
    values = slopes.evaluate([formula.value for formula in formulas.values()], inputs, config)
    varying = [name for name in formulas if PER_CLASS[name].is_measure]
    by_class = slopes.slopes([formulas[name].value for name in varying], inputs, slopes.by_cell(counts), config)
    variances = dict(zip(varying, np.einsum("gkcm,gkc->mgk", by_class**2, squares), strict=True))
    for position, (name, formula) in enumerate(formulas.items()):
        among = [CELLS.index(cell) for cell in formula.trials]
        trials = counts[..., among].sum(axis=-1) ** 2 / squares[..., among].sum(axis=-1) if among else None
        measured[Key(model, name, "class")] = Measured(values[..., position].copy(), variances.get(name), trials)

    pooled, pooled_slopes = pooled_formulas(layout.task.kind, config), np.zeros((*counts.shape, 0))
    if pooled:
        values, pooled_slopes = slopes.of_classes(list(pooled.values()), counts, config)
        present = counts[..., 1:].sum(axis=-1) > 0
        for position, (name, scope) in enumerate(pooled):
            found = measured[Key(model, name, scope)] = Measured(values[:, [position]])
            if scope in ("macro", "weighted") and PER_CLASS[name].zero_in_averages:
                found.noted = (present & np.isnan(measured[Key(model, name, "class")].value)).any(axis=1, keepdims=True)
                found.note = f"A class whose {name} is undefined counts as 0."
    return measured, Slopes(varying, by_class, list(pooled), pooled_slopes)


def measure_sums(layout: Layout, sums: Sums, sizes: Floats) -> dict[Key, Measured]:
    """Row means and calibration. `sizes` are the groups' weights, squares and rows."""
    measured = {}
    for (model, key), summed in sums.items():
        catalogue = WHOLE_TASK[layout.task.kind] if key[-1] == "task" else PER_CLASS
        if key[0] == "mean":
            formula = catalogue[key[1]].formula
            proportion = isinstance(formula, RowMean) and formula.proportion
            trials = sizes[:, :1] ** 2 / sizes[:, 1:2] if proportion else None
            mean, variance = mean_and_variance(summed, sizes)
            measured[Key(model, key[1], key[2])] = Measured(mean.clip(0, 1) if proportion else mean, variance, trials)
        elif key[0] == "bins":
            groups, width, bins, _ = summed.shape
            table = pl.DataFrame(summed.reshape(-1, 3), ["weight", "observed", "predicted"], orient="row")
            by_cell = table.with_columns(cell=np.arange(table.height) // bins).group_by("cell", maintain_order=True)
            for name, metric in catalogue.items():
                if isinstance(metric.formula, OfBins):
                    value = by_cell.agg(value=metric.formula.value)["value"].to_numpy()
                    measured[Key(model, name, key[1])] = Measured(value.reshape(groups, width))
    return measured
