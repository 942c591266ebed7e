"""A dataset's rows, which can be swept and summed. This is the only place where exact and streamed data differ."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import Self

import polars as pl

from evalreport.compute.executors import threaded
from evalreport.compute.layout import Layout, ScoreColumn
from evalreport.compute.sweep.binned import BinnedSweeper
from evalreport.compute.sweep.exact import ExactSweeper
from evalreport.compute.sweep.ladder import Ladder
from evalreport.compute.sweep.table import Corners
from evalreport.compute.totals import Key, add_up
from evalreport.predictions import CLUSTER, Dataset, Item, Mapper, Partition, Partitions, Result, Task

SLICE_ROWS = 2**18  # fixed, so that sums are added in the same order on any number of cores

Count = Callable[[pl.DataFrame], Iterable[tuple[Key, pl.DataFrame]]]  # from a slice of the rows to tables of sums


@dataclass(frozen=True)
class Rows:
    layout: Layout
    height: int
    streamed: bool
    partitions: Partitions
    sweeper: ExactSweeper | BinnedSweeper
    mapper: Mapper
    threads: int

    @classmethod
    def of(cls, task: Task, dataset: Dataset, mapper: Mapper, threads: int, swept: bool = True) -> Self:
        """Without `swept`, a streamed dataset is spared the passes that its sweeps would take."""
        layout = Layout(task, (1, *(len(segmentation.groups) for segmentation in dataset.segmentations)))
        layout = replace(layout, priced=dataset.priced, reweighted=dataset.reweighted)
        if dataset.streaming:
            binned = BinnedSweeper(layout, dataset.partitions, mapper, swept)
            return cls(layout, dataset.rows, True, dataset.partitions, binned, mapper, threads)
        frame = dataset.whole()
        starts = list(range(0, frame.height, SLICE_ROWS))
        if dataset.clustered:  # a slice holds whole clusters, so that their sums can be squared within it
            starts = frame[CLUSTER].search_sorted(frame[CLUSTER].gather(starts), "left").unique().sort().to_list()
            layout = replace(layout, clusters=_clusters_by_group(layout, frame))
        slices = [partial(_slice, frame, start, stop) for start, stop in pairwise([*starts, frame.height])]
        return cls(layout, dataset.rows, False, slices, ExactSweeper(layout, frame), mapper, threads)

    def sweep(self, column: ScoreColumn, segmentation: int, with_locate: bool = False) -> Corners:
        return self.sweeper.sweep(column, segmentation, with_locate)

    def ladder(self, column: ScoreColumn) -> Ladder:
        return self.sweeper.ladder(column, negated=False)

    def ladder_in_own_points(self, column: ScoreColumn) -> Ladder:
        return self.sweeper.ladder(column, negated=self.layout.task.models[column.model].lower_is_positive)

    def reduce(self, count: Count[Key], step: str, reads_bands: bool = False) -> dict[Key, pl.DataFrame]:
        """One pass over the rows. `count` is pickled when it goes to a Dask worker."""
        work = partial(_count_partition, count, reads_bands or self.layout.groups > 1, self.streamed)
        return add_up(chain.from_iterable(self.mapper(work, self.partitions, step)))

    def map(self, work: Callable[[pl.DataFrame], Result], step: str) -> Iterator[Result]:
        """One pass over the rows, for what does not add up. `work` is given a partition at a time."""
        return self.mapper(partial(_on_partition, work), self.partitions, step)

    def in_parallel(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return threaded(work, items, self.threads)

    def sweeps_at_once(self, pooled: bool) -> int:
        """Small sweeps share one table, since they pay for each query and not for their rows."""
        return max(1, SLICE_ROWS // (self.height * len(self.layout.classes) if pooled else self.height))

    def segmentations_by_pass(self) -> list[list[int]]:
        """An exact sweep's influence is as long as the rows, and a pass is cheap. Streamed, it is the reverse."""
        every = list(self.layout.segmentations)
        at_once = len(every) if self.streamed or self.height <= SLICE_ROWS // 16 else 2  # with 1, threads would idle
        return [every[start : start + at_once] for start in range(0, len(every), at_once)]


def _clusters_by_group(layout: Layout, frame: pl.DataFrame) -> tuple[int, ...]:
    clusters, found = pl.col(CLUSTER).rle_id().last() + 1, list[int]()  # the rows are in order of cluster
    for segmentation in layout.segmentations:
        found += frame.group_by(group=layout.group(segmentation)).agg(clusters).sort("group")[CLUSTER].to_list()
    return tuple(found)


def _slice(frame: pl.DataFrame, start: int, stop: int, groups: bool = True) -> pl.DataFrame:
    return frame[start:stop].with_row_index("row", start)


def _on_partition(work: Callable[[pl.DataFrame], Result], partition: Partition) -> Result:
    return work(partition())


def _count_partition(
    count: Count[Key], groups: bool, streamed: bool, partition: Partition
) -> list[tuple[Key, pl.DataFrame]]:
    frame = partition(groups=groups)
    if frame.is_empty():  # reweighting has left none of its rows
        return []
    slices = frame.iter_slices(SLICE_ROWS) if streamed else [frame]
    return list(add_up(chain.from_iterable(map(count, slices))).items())
