"""Metrics made from others: averages of per-class values, rescaled metrics, and the scores of having no skill."""

from collections.abc import Iterator

import numpy as np

from evalreport.compute import slopes
from evalreport.compute.at_threshold import count_formulas, pooled_formulas
from evalreport.compute.layout import Key, Measured, PairKey, Scope
from evalreport.config import Config
from evalreport.metrics import CATALOGUE, PER_CLASS, WHOLE_TASK, is_averaged
from evalreport.metrics.record import Rescaled
from evalreport.metrics.sweep import Floats

_NO_INTERVAL = {
    "macro": (
        "No interval: too few rows vary, or it is a group's and neither a baseline, a gate nor the ranking needs it."
    ),
    "weighted": "No interval: the macro average has one.",
}


def _mean(values: Floats, shares: Floats, defined: Floats) -> Floats:
    shares = np.where(np.isfinite(defined), shares, 0)
    return np.asarray(
        np.where(shares > 0, values * shares, 0).sum(axis=1, keepdims=True) / shares.sum(axis=1, keepdims=True)
    )


def add_averages(
    measured: dict[Key, Measured], macro_variances: dict[Key, Floats], class_weights: Floats, kind: str
) -> None:
    """Of the classes where a metric is defined, unless its formula has made the average already."""
    ways: dict[Scope, Floats] = {"macro": np.ones_like(class_weights), "weighted": class_weights}
    for (model, name, scope), found in list(measured.items()):
        for average, shares in ways.items():
            key = Key(model, name, average)
            if scope == "class" and is_averaged(PER_CLASS[name], kind) and key not in measured:
                bound = None if found.error_bound is None else _mean(found.error_bound, shares, found.value)
                note = _NO_INTERVAL[average]
                value = _mean(found.value, shares, found.value)
                measured[key] = Measured(value, macro_variances.get(key), error_bound=bound, note=note)


def rescaled(source: str) -> Iterator[tuple[str, Rescaled]]:
    for name, metric in PER_CLASS.items():
        if isinstance(metric.formula, Rescaled) and metric.formula.source == source:
            yield name, metric.formula


def add_rescaled(measured: dict[Key, Measured], paired: dict[PairKey, Floats]) -> None:
    for key, found in list(measured.items()):
        for name, formula in rescaled(key.metric):
            measured[key._replace(metric=name)] = Measured(
                found.value * formula.scale + formula.shift,
                None if found.variance is None else found.variance * formula.scale**2,
                error_bound=None if found.error_bound is None else found.error_bound * abs(formula.scale),
                note=found.note,
            )
    for pair_key, variance in list(paired.items()):
        paired |= {
            pair_key._replace(metric=name): variance * formula.scale**2 for name, formula in rescaled(pair_key.metric)
        }


def no_skill(kind: str, shares: Floats, config: Config) -> list[dict[str, object]]:
    """For metrics at a threshold, the best of some ways to answer without looking at the row."""
    if kind == "multiclass":
        rates = np.stack(
            [np.eye(1, len(shares), int(shares.argmax()))[0], shares, np.full_like(shares, 1 / len(shares))]
        )
    else:
        rates = np.stack([np.zeros_like(shares), shares, np.ones_like(shares)])
    counts = np.stack([(1 - shares) * (1 - rates), (1 - shares) * rates, shares * (1 - rates), shares * rates], axis=-1)
    tried: dict[tuple[str, Scope], Floats]
    if kind == "binary":
        formulas = {
            name: formula.value for name, formula in count_formulas(config).items() if PER_CLASS[name].direction
        }
        values = slopes.evaluate(list(formulas.values()), slopes.by_cell(counts[:, 0]), config)
        tried = {(name, "class"): values[:, position] for position, name in enumerate(formulas)}
    else:
        pooled = pooled_formulas(kind, config)
        tried = dict(zip(pooled, slopes.of_classes(list(pooled.values()), counts, config)[0].T, strict=True))
    found = {
        key: CATALOGUE[key[0]].sign * np.fmax.reduce(CATALOGUE[key[0]].sign * values) for key, values in tried.items()
    }
    for name, metric in PER_CLASS.items():
        if metric.no_skill and (kind == "binary" or is_averaged(metric, kind)) and shares.any():
            found[name, "class" if kind == "binary" else "macro"] = np.mean(
                [metric.no_skill(share) for share in shares if share]
            )
    for name, metric in WHOLE_TASK[kind].items():
        if metric.no_skill_of_task:
            found[name, "task"] = np.float64(metric.no_skill_of_task(shares.tolist(), config.top_k))
    return [
        {"metric": name, "average": None if scope in ("class", "task") else scope, "value": float(value)}
        for (name, scope), value in found.items()
    ]
