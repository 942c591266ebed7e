"""The metrics of sweeps, for every model, class and group, with their variances and those of paired differences."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

import numpy as np

from evalreport import progress
from evalreport.compute.corners import PLACES
from evalreport.compute.influence import Influence, OneAgainstOne, SquaredInfluence
from evalreport.compute.layout import Key, Layout, Measured, Pair, PairKey
from evalreport.compute.mappers import threaded
from evalreport.compute.sums import Sums
from evalreport.compute.sweeps import POOLED, Sweeps
from evalreport.metrics import WHOLE_TASK, Metric, curves
from evalreport.metrics.record import OfPairs, OfSweep
from evalreport.metrics.sweep import Floats, Places, Sweep

Visit = Callable[[int, int, int, Sweep], Any]  # told of each model, target, split and sweep, to draw more from it


@dataclass
class Curves:
    measured: dict[Key, Measured] = field(default_factory=dict)
    macro_variances: dict[Key, Floats] = field(default_factory=dict)
    paired: dict[PairKey, Floats] = field(default_factory=dict)
    visits: dict[tuple[int, int, int], Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _OfOneSweep:
    measured: dict[str, Measured]  # arrays by group
    varying: list[str]  # the metrics in the influence table's columns
    influence: Influence | None
    outranked: Influence | None
    positives: Floats
    outranked_bound: Floats | None
    visit: Any


def class_sizes(sweep: Sweep) -> tuple[Floats, Floats]:
    """The effective number of positives and of negatives in each group."""
    if sweep.squares is sweep.weights:
        return sweep.positives, sweep.negatives
    return (
        sweep.positives**2 / sweep.total(sweep.squares.positive),
        sweep.negatives**2 / sweep.total(sweep.squares.tied + sweep.squares.above),
    )


def influence_and_variance(sweep: Sweep, formula: OfSweep, influence: Places) -> tuple[Places, Floats]:
    """`influence` is scaled in place for DeLong's sample variance."""
    positives, negatives = class_sizes(sweep)
    several = 1 + 1e-9
    if formula.delong:
        for values, size in zip(influence, (positives, negatives, negatives), strict=True):
            values *= sweep.spread(np.where(size > several, np.sqrt(size / (size - 1)), 1))
    return influence, np.where((positives > several) & (negatives > several), sweep.variance(influence), np.nan)


@dataclass(frozen=True)
class _Measure:
    layout: Layout
    sweeps: Sweeps
    metrics: Sequence[Metric]
    by_row: Container[int]  # the splits that need influence values row by row
    one_against_one: bool
    visit: Visit | None

    def __call__(self, job: tuple[int, int, int]) -> _OfOneSweep:
        model, target, split = job
        swept = self.sweeps.sweep(model, target, split)
        sweep, pooled, binned = swept.sweep, target == POOLED, swept.sweep.coarse is not None
        locate = swept.locator() if (split in self.by_row or self.one_against_one) and not pooled else None
        del swept  # it holds arrays as long as the dataset
        measured, columns = {}, {}
        for metric in self.metrics:
            assert isinstance(metric.formula, OfSweep)
            if pooled and not metric.is_measure:
                continue
            estimate, variance = metric.formula.estimate(sweep), None
            if estimate.influence and not pooled:
                influence, variance = influence_and_variance(sweep, metric.formula, estimate.influence())
                if split in self.by_row:
                    columns[metric.name] = influence
            bound = estimate.error_bound() if binned and estimate.error_bound else None
            measured[metric.name] = Measured(estimate.value, variance, error_bound=bound)
        outranked = None
        if locate and self.one_against_one:
            outranked = Influence(
                _stacked([curves.outranked_by(sweep)._replace(positive=np.zeros_like(sweep.tp))]), locate
            )
        return _OfOneSweep(
            measured,
            list(columns),
            Influence(_stacked(list(columns.values())), locate) if locate and columns else None,
            outranked,
            sweep.positives,
            curves.outranked_bound(sweep) if binned else None,
            self.visit(model, target, split, sweep) if self.visit and not pooled else None,
        )


def _stacked(columns: Sequence[Places]) -> Floats:
    corners = len(columns[0].positive)
    table = np.empty((corners, PLACES * len(columns)))
    for start in range(0, corners, 2**12):  # in blocks, so that the transposition stays in cache
        block = slice(start, start + 2**12)
        part = np.array([places[place][block] for place in range(PLACES) for places in columns])
        table[block] = np.where(np.isfinite(part), part, 0).T  # an undefined class adds nothing to an average
    return table.reshape(-1, len(columns))


def measure_curves(
    layout: Layout,
    sweeps: Sweeps,
    models: Sequence[int],
    metrics: Sequence[Metric],
    pairs: Sequence[Pair],
    visit: Visit | None = None,
    macro_in_groups: bool = True,
) -> Curves:
    """Each sweep is measured and dropped, so memory holds one split at a time. Without `visit`, only `pairs` matter.

    A macro average's interval takes a pass over the rows, which `macro_in_groups` can spare for all but split 0.
    """
    found, many, splits = Curves(), layout.task.kind != "binary", range(len(layout.sizes))
    pairs = [pair for pair in pairs if set(pair) <= set(models)]
    of_pairs = [own for own in WHOLE_TASK[layout.task.kind].values() if isinstance(own.formula, OfPairs) and visit]
    by_row = splits if pairs or (many and macro_in_groups) else splits[:many]
    targets = [*([POOLED] if many and visit else []), *range(layout.targets)]
    jobs = [(model, target, split) for split in splits for model in models for target in targets]
    measure = _Measure(layout, sweeps, metrics, by_row, bool(of_pairs), visit)
    # The pooled sweep is as long as all the others together, and they need not wait for it.
    results = zip(jobs, threaded(measure, jobs, ahead=len(targets) - 1), strict=True)
    squared, paired_classes, varying = [], [], list[str]()
    class_weights, bounds = (
        np.zeros((layout.groups, layout.targets)),
        {model: layout.empty(layout.targets) for model in models},
    )
    for split in splits if models else ():
        rows, influences, outranked = layout.rows_of(split), {}, {}
        if visit:
            progress.step("Sweeping thresholds", split + 1, len(layout.sizes))
        for (model, target, _), result in islice(results, len(models) * len(targets)):
            for name, part in result.measured.items():
                _fill(found, layout, Key(model, name, "micro" if target == POOLED else "class"), rows, target, part)
            if target != POOLED:
                found.visits[model, target, split], class_weights[rows, target] = result.visit, result.positives
                bounds[model][rows, target] = np.nan if result.outranked_bound is None else result.outranked_bound
            if result.influence:
                influences[model, target], varying = result.influence, result.varying
            if result.outranked:
                outranked[model, target] = result.outranked
        if influences:
            squared.append(sweeps.over_rows(SquaredInfluence(layout, split, influences, pairs), split))
        if outranked:
            paired_classes.append(sweeps.over_rows(OneAgainstOne(layout, split, outranked, class_weights[rows]), split))
        del influences, outranked, result
    _row_variances(found, layout, _joined(layout, squared), varying, models, pairs)
    present = (class_weights > 0).sum(axis=1, keepdims=True)
    for (model, areas), metric in product(_joined(layout, paired_classes).items(), of_pairs):
        bound = np.where(class_weights > 0, bounds[model], 0).sum(axis=1, keepdims=True) / present
        found.measured[Key(model, metric.name, "task")] = Measured(
            areas[:, None] / (present * (present - 1)), error_bound=bound
        )
    return found


def _joined(layout: Layout, requests: Sequence[Callable[[], Sums]]) -> Sums:
    """The first splits' sums as arrays over all groups, NaN in the others."""
    answers, joined = [request() for request in requests], Sums()
    for key in answers[0] if answers else ():
        known = np.concatenate([answer[key] for answer in answers])
        joined[key] = np.concatenate([known, np.full((layout.groups - len(known), *known.shape[1:]), np.nan)])
    return joined


def _fill(found: Curves, layout: Layout, key: Key, rows: slice, target: int, part: Measured) -> None:
    width = 1 if target == POOLED else layout.targets
    if key not in found.measured:
        note = "No interval: the pooled classes share their rows." if target == POOLED else None
        found.measured[key] = Measured(layout.empty(width), note=note)
    whole = found.measured[key]
    for name in ("value", "variance", "error_bound"):
        if getattr(part, name) is not None:
            if getattr(whole, name) is None:
                setattr(whole, name, layout.empty(width))
            getattr(whole, name)[rows, max(target, 0)] = getattr(part, name)


def _row_variances(
    found: Curves, layout: Layout, sums: Sums, varying: Sequence[str], models: Sequence[int], pairs: Sequence[Pair]
) -> None:
    for column, name in enumerate(varying):
        # Whether a class is defined depends on the labels alone, so any model will do.
        per_class = found.measured[Key(models[0], name, "class")]
        assert per_class.variance is not None
        defined, testable = np.isfinite(per_class.value).sum(axis=1, keepdims=True), np.isfinite(per_class.variance)
        scale = np.where(testable.any(axis=1, keepdims=True), 1 / defined**2, np.nan)
        for pair in pairs:
            variances = np.column_stack([sums[pair, target][:, column] for target in range(layout.targets)])
            found.paired[PairKey(pair, name, "class")] = np.where(testable, variances, np.nan)
            if (pair, None) in sums:
                found.paired[PairKey(pair, name, "macro")] = sums[pair, None][:, [column]] * scale
        for model in models:
            if (model, None) in sums:
                found.macro_variances[Key(model, name, "macro")] = sums[model, None][:, [column]] * scale
