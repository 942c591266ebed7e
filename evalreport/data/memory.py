"""Estimates a run's peak memory, to choose which datasets stream and to refuse what cannot fit.

The figures are bytes, set a little above the peaks of whole processes; `benchmarks/run.py memory` checks them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from evalreport import progress
from evalreport.config import Config
from evalreport.data.plan import Plan
from evalreport.data.read.table import PIECE_CELLS, PIECE_ROWS
from evalreport.errors import InputError
from evalreport.metrics import is_per_class
from evalreport.predictions import Dataset, Task, truth_column
from evalreport.wording import listed

TOLERANCE = 1.2  # a run is refused only beyond this multiple of the limit
NEVER_REFUSED = 400 * 10**6  # no run can keep a much smaller limit, so one only asks for streaming

_PROGRAM = 200 * 10**6  # Python, the libraries and a PDF
_METRIC_ROW, _COMPARISON_ROW, _DRAWN_CURVE = 280, 220, 4000
_NUMBER, _CODE, _ID = 8, 4, 130  # a cell of the input
_FIRST_CORNER, _OTHER_CORNER = 480, 300  # on the first thread and on each other, which is seldom on the longest sweep
_INFLUENCE_CORNER = 80
_MOST_BINS = 3_000_000  # of a streamed dataset


@dataclass(frozen=True)
class Size:
    """Of a dataset. The defaults are the least that it can have, until its rows have been read."""

    name: str
    rows: int
    models: int
    scores: int  # columns, over all models
    row_bytes: int  # as read, without an id, which only an exact run reads and none keeps
    reader_bytes: int
    piece_rows: int
    multilabel: bool
    obstacles: Sequence[str]  # to streaming
    classes: int = 1  # that are evaluated
    groups: int = 1
    positives: int = 0  # rows, added over the classes. Each counts as a corner, which is too many if scores tie

    @classmethod
    def before_reading(cls, config: Config, plan: Plan, name: str) -> Self:
        tables, kinds = plan.sources[name].tables, [field.kind for field in plan.fields]
        cells = {"id": 0, "scores": _NUMBER * len(plan.classes), "hot": _CODE * len(plan.classes)}  # lists, by class
        return cls(
            name,
            rows=max(sum(table.rows for table in own) for own, _ in plan.parts(name)),
            models=len(plan.models),
            scores=kinds.count("score") + kinds.count("scores") * len(plan.classes),
            row_bytes=sum(cells.get(field.kind, _NUMBER if field.numeric else _CODE) for field in plan.fields),
            reader_bytes=max((table.reader_bytes for table in tables), default=0),
            piece_rows=min(PIECE_ROWS, PIECE_CELLS // len(plan.fields)),
            multilabel=plan.multilabel,
            obstacles=_obstacles(config, plan, name),
        )

    def as_read(self, task: Task, dataset: Dataset) -> Self:
        positives = dataset.rows
        if task.kind != "multiclass" and dataset.rows and not dataset.streaming:
            truths = map(truth_column, range(len(task.targets)))
            positives = sum(dataset.whole().select(pl.col(truths).sum()).row(0))
        groups = 1 + sum(len(segmentation.groups) for segmentation in dataset.everyone.segmentations)
        rows = dataset.rows + (dataset.with_pending.rows if dataset.with_pending else 0)  # both are held
        return replace(self, rows=rows, classes=len(task.targets), groups=groups, positives=positives)

    @property
    def cells(self) -> int:
        """Each has a row of results for every metric."""
        return self.models * self.classes * self.groups


def peak_bytes(config: Config, sizes: Sequence[Size], streamed: Collection[str]) -> int:
    """Every dataset's results and every exact dataset's rows are held, while one dataset at a time is worked on."""
    held = sum(size.rows * size.row_bytes for size in sizes if size.name not in streamed)
    work = max((_streaming if size.name in streamed else _exact)(config, size) for size in sizes)
    return _PROGRAM + sum(_results(config, size) for size in sizes) + held + work


def _results(config: Config, size: Size) -> int:
    of_a_metric = _METRIC_ROW + (_COMPARISON_ROW if config.baseline else 0)
    metrics = sum(is_per_class(name) and config.computes(metric) for name, metric in config.catalogue.items())
    return size.cells * (metrics * of_a_metric + (_DRAWN_CURVE if size.scores else 0))


def _summed_columns(config: Config) -> int:
    """That a sweep carries beside the scores: the weights, and the rows' own costs."""
    return bool(config.weight) + bool(config.costs and config.costs.columns)


def _exact(config: Config, size: Size) -> int:
    threads, weight = config.compute.threads, _NUMBER * _summed_columns(config)
    names = _ID if config.id or config.cluster else 0
    reading = size.rows * (size.row_bytes * 3 // 2 + names) + size.reader_bytes
    if not size.scores:
        return reading + threads * _patterns(size)
    # With many classes, the longest sweep pools them all, and the pooled rows are sorted besides each class's own.
    pooled = size.classes > 1
    orders = size.rows * size.scores * (6 + weight) * (2 if pooled else 1)
    if config.history or config.reference:  # a change is split on reweighted rows, which some tasks sort anew
        at_once = size.scores * (2 if pooled else 1) if pooled or config.cluster else threads
        orders += size.rows * at_once * (6 + 2 * _NUMBER)
    sorting = threads * size.rows * size.classes * (20 + 2 * weight)
    corners = size.positives * (_FIRST_CORNER + _OTHER_CORNER * (threads - 1)) // (2 if pooled else 1)
    influence = 0
    if config.baseline or config.cluster or pooled:
        of_one = size.rows * size.scores * 4 + size.positives * size.models * _INFLUENCE_CORNER
        influence = of_one * (2 if config.segments else 1)  # two segmentations share a pass
    return max(reading, orders + sorting + corners + influence + size.reader_bytes // 2) + threads * _patterns(size)


def _streaming(config: Config, size: Size) -> int:
    threads = 1 if config.compute.dask else config.compute.threads  # Dask's workers have memory of their own
    piece = min(size.rows, size.piece_rows) * (2 * size.row_bytes + 50) + size.reader_bytes + _patterns(size)
    bins = min(_MOST_BINS, size.rows * size.scores * (1 + len(config.segments)))
    filled = bins * 16 * (1 + _summed_columns(config))
    influence = bins * _INFLUENCE_CORNER if config.baseline or size.classes > 1 else 0
    return threads * (piece + filled) + filled + influence


def _patterns(size: Size) -> int:
    """Few rows of a multilabel task share their cells in all classes, so merging a slice of them saves little."""
    return min(size.rows, 2**18) * (600 + 20 * size.classes) if size.multilabel else 0


def _obstacles(config: Config, plan: Plan, name: str) -> list[str]:
    tables = plan.sources[name].tables
    found = [table.held_whole for table in tables if table.held_whole]
    if config.id and plan.sources[name].own:
        found.append("a model's own path, which is joined on id")
    if config.model_column:
        found.append("model_column")
    if any(field.cut and field.cut.quantiles for field in plan.fields):
        found.append("segments by quantiles (bins can)")
    if config.cluster:
        found.append("cluster")
    if config.discover:
        found.append("discover")
    if config.compute.dask not in (None, "local") and any(table.local_only for table in tables):
        found.append("frames in memory and compressed, re-encoded or remote text, which workers cannot reach")
    return list(dict.fromkeys(found))


def choose_streamed(config: Config, sizes: Sequence[Size], already: Collection[str] = ()) -> set[str]:
    """In `auto` mode, as few datasets as make the run fit, the largest first. `exact` mode ignores the limit."""
    compute, streamed = config.compute, set(already)
    if compute.mode == "exact":
        return streamed
    for size in sorted(sizes, key=lambda size: -size.rows):
        if not _is_automatic(config):
            if size.obstacles:
                raise InputError(_cannot_stream(size))
            streamed.add(size.name)
        elif not size.obstacles and peak_bytes(config, sizes, streamed) > compute.limit:
            streamed.add(size.name)

    allowed = max(TOLERANCE * compute.limit, NEVER_REFUSED)
    if (needed := peak_bytes(config, sizes, streamed)) <= allowed:
        return streamed
    if _is_automatic(config) and peak_bytes(config, sizes, already) <= allowed:
        return set(already)  # streaming saves nothing when the rows are few beside the results
    if (least := peak_bytes(config, sizes, [size.name for size in sizes])) > allowed:
        raise InputError(_too_large(config, sizes, least))
    size = max((size for size in sizes if size.name not in streamed), key=lambda size: size.rows)
    why = f"Computing '{size.name}' exactly {_needs(config, needed)}, so it must stream."
    raise InputError(f"{why} {_cannot_stream(size)}")


def announce(config: Config, streamed: Collection[str]) -> None:
    if streamed and _is_automatic(config):
        names, limit = listed(sorted(streamed)), config.compute.limit / 1e9
        progress.announce(f"{names}: streaming mode, since exact mode needs more than the {limit:.2f} GB allowed")


def _is_automatic(config: Config) -> bool:
    return config.compute.mode == "auto" and not config.compute.dask


def _needs(config: Config, needed: int) -> str:
    return f"needs about {needed / 1e9:.2f} GB of the {config.compute.limit / 1e9:.2f} GB allowed"


def _cannot_stream(size: Size) -> str:
    return f"These cannot stream: {'; '.join(size.obstacles)}. Remove them, or set compute.mode: exact."


def _too_large(config: Config, sizes: Sequence[Size], needed: int) -> str:
    results = sum(_results(config, size) for size in sizes)
    message = f"Even streamed, this run {_needs(config, needed)}."
    if results < needed / 10:
        return f"{message} Raise compute.memory_limit."
    return (
        f"{message} Its {sum(size.cells for size in sizes):,} combinations of dataset, model, class and group make "
        f"{results / 1e9:.2f} GB of results. Use fewer segments, models or datasets, or raise compute.memory_limit."
    )
