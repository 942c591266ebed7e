"""Reads and checks every dataset of a run. A first pass settles classes and groups; later passes only encode."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.config import Config
from evalreport.data import memory, settle
from evalreport.data.encode import Encoder
from evalreport.data.fields import Field
from evalreport.data.first_pass import FirstPass, first_pass, segmentations
from evalreport.data.missing import missing_predictions
from evalreport.data.models import model_notices, settle_model, threshold_notices
from evalreport.data.numbers import UnsettledMark
from evalreport.data.pieces import repeated_columns
from evalreport.data.plan import Plan, make_plan, order_of
from evalreport.data.predicted import respelling_notices, suspicious_classes
from evalreport.data.read.table import Table, check_unchanged
from evalreport.data.rules import Rules
from evalreport.data.segments import Grouping, cut_numbers, settle_groups, similar_values
from evalreport.data.survey import Survey, complete_rows
from evalreport.errors import InputError
from evalreport.predictions import CLUSTER, Dataset, Mapper, Partition, Partitions, Task

MOST_CELLS = 500_000  # models × classes × groups, each of which gets some 30 metrics
MOST_DISCOVER_COLUMNS = 20


def check_columns(config: Config, scratch: Path) -> list[Table]:
    """Finds every configured column without reading the rows, beyond those that name classes or models."""
    return [table for source in make_plan(config, {}, scratch).sources.values() for table in source.tables]


def load_datasets(
    config: Config, frames: Mapping[str, Any], mapper: Mapper, scratch: Path
) -> tuple[Task, list[Dataset]]:
    plan = make_plan(config, frames, scratch)
    try:
        return _load_within_the_limit(config, plan, mapper)
    finally:  # a change is also the true cause of any error that it led to
        check_unchanged([table for source in plan.sources.values() for table in source.tables])


def _load_within_the_limit(config: Config, plan: Plan, mapper: Mapper) -> tuple[Task, list[Dataset]]:
    if len(config.discover) > MOST_DISCOVER_COLUMNS:
        raise InputError(
            f"discover lists {len(config.discover)} columns; the limit is {MOST_DISCOVER_COLUMNS}. Remove some."
        )
    sizes = [memory.Size.before_reading(config, plan, name) for name in plan.sources]
    streamed = memory.choose_streamed(config, sizes)
    while True:
        task, datasets = _load(config, plan, mapper, {name: name in streamed for name in plan.sources})
        # Only the rows show how many classes, groups and positives there are, so more may have to stream.
        sizes = [size.as_read(task, dataset) for size, dataset in zip(sizes, datasets, strict=True)]
        loaded_streamed, streamed = streamed, memory.choose_streamed(config, sizes, streamed)
        if streamed == loaded_streamed:
            memory.announce(config, streamed)
            return task, datasets
        del datasets


def _load(config: Config, plan: Plan, mapper: Mapper, streams: Mapping[str, bool]) -> tuple[Task, list[Dataset]]:
    reads, found, as_written, rules = _read_until_settled(config, plan, mapper, streams)
    # A class whose every row a model abstained on must not vanish from the averages.
    found.labels.get("label", Counter()).update(
        dict.fromkeys({*as_written.labels.get("label", ())} - {*rules.empty_labels}, 0)
    )
    classes = settle.find_classes(config, plan, found, rules)
    models, scorings = zip(*(settle_model(config, *own, classes, found) for own in enumerate(plan.models)), strict=True)
    task = Task(classes.kind, classes.names, models, config.weight_type if config.weight else None, classes.reason)
    encoder = Encoder(classes, models, plan.classes, scorings, config.costs)
    notices, positive = reads[config.primary].notices, encoder.score_fields.get(classes.spelling(classes.names[-1]), 0)
    for at, model in enumerate(models):
        notices += model_notices(config, at, model, classes, found)
        for read in reads.values():
            read.notices += threshold_notices(config, at, model, scorings[at], classes, positive, read.survey)
    if rules.respelt:
        for field, written in settle.written_predictions(plan, as_written).items():
            notices += respelling_notices(plan.models[field.model or 0], written, rules.respelt[field.key], classes)
    predicted = {plan.models[field.model or 0]: own for field, own in settle.written_predictions(plan, found).items()}
    notices += suspicious_classes(config, classes, found.labels.get("label", ()), predicted, bool(plan.classes))
    notices += similar_values(set(classes.names), f"Column '{config.label}'")
    return task, [_dataset(config, plan, name, reads.pop(name), encoder, task) for name in streams]


def _read_until_settled(
    config: Config, plan: Plan, mapper: Mapper, streams: Mapping[str, bool]
) -> tuple[dict[str, FirstPass], Survey, Survey, Rules]:
    """A clean file is read once. Where the whole of it changes what a cell means, it is read again.

    The surveys are of all datasets: as they are in the end, and before their predictions were respelt.
    """
    rules, as_written = replace(Rules.of(config, plan.multilabel, plan.classes), droppable=config.droppable), Survey()
    while True:
        try:
            reads = {name: first_pass(config, plan, name, rules, mapper, streams[name]) for name in streams}
        except UnsettledMark:
            rules = replace(rules, marks=settle.find_decimal_marks(plan))
            continue
        found = Survey()
        for read in reads.values():
            found.add(read.survey)
        if (empty := settle.empty_labels(config, plan, found, rules)) != rules.empty_labels:
            rules = replace(rules, empty_labels=empty)
        elif rules.respelt is None and any((respelt := settle.respellings(config, plan, found, rules)).values()):
            rules, as_written = replace(rules, respelt=respelt), found
        else:
            return reads, found, as_written, rules
        del reads, read


def _encoded(frame: pl.DataFrame, encoder: Encoder, groupings: Mapping[str, Grouping]) -> pl.DataFrame:
    return pl.DataFrame(encoder(frame) + [grouping.encode(frame).alias(name) for name, grouping in groupings.items()])


def _by_cluster(frame: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's rows together, under the number of its first row."""
    first_row = pl.int_range(pl.len(), dtype=pl.UInt32).alias(CLUSTER)
    frame = frame.with_columns(row=first_row).with_columns(pl.col("row").first().over(CLUSTER).alias(CLUSTER))
    return frame.drop("row").sort(CLUSTER, maintain_order=True).rechunk()


def _streamed(
    fields: Sequence[Field], encoder: Encoder, groupings: Mapping[str, Grouping], read: Partition, groups: bool = True
) -> pl.DataFrame:
    frame = cut_numbers(complete_rows(read(groups))[0], fields)
    return _encoded(frame, encoder, groupings if groups else {}).rechunk()


@dataclass(frozen=True)
class _Streamed:
    batches: Iterable[Partition]
    filled: Sequence[bool]
    encode: Callable[..., pl.DataFrame]

    def __iter__(self) -> Iterator[Partition]:
        return (partial(self.encode, read) for read in compress(self.batches, self.filled))

    def __len__(self) -> int:
        return sum(self.filled)


def _dataset(config: Config, plan: Plan, name: str, read: FirstPass, encoder: Encoder, task: Task) -> Dataset:
    groupings, notices = {}, [*plan.sources[name].notices, *read.notices]
    for column, fields in segmentations(config, plan).items():
        as_named = [field for field in fields if not field.numeric and not (field.cut and field.cut.every)]
        orders = {field.key: order_of(plan.sources[name].main, field) for field in as_named}
        groupings[column], found = settle_groups(fields, read.survey.groups[tuple(f.key for f in fields)], name, orders)
        notices += found
    splits = [grouping.segmentation for grouping in groupings.values()]
    groups = 1 + sum(len(segmentation.groups) for segmentation in splits[: len(config.segments)])
    if groups * len(task.models) * len(task.targets) > MOST_CELLS:
        raise InputError(
            f"{len(task.models)} models, {len(task.targets):,} classes and {groups:,} groups make more than "
            f"{MOST_CELLS:,} combinations. Use fewer segments or models."
        )
    for tables, fields in plan.parts(name):
        notices += [notice for table in tables for notice in (*table.notices, *repeated_columns(table, fields))]
    partitions: Partitions = _Streamed(read.batches, read.filled, partial(_streamed, plan.fields, encoder, groupings))
    if read.frame is not None:
        whole, read.frame = _encoded(read.frame, encoder, groupings), None
        whole = _by_cluster(whole) if config.cluster else whole.rechunk()
        partitions = [lambda groups=True: whole]
    segments = list(segmentations(config, plan).values())[: len(config.segments)]
    missing = missing_predictions(read.survey.lacking, read.survey.groups, segments, plan.models, encoder.classes, name)
    read_again = [table for table in plan.sources[name].tables if read.filled and not table.local_only]
    fingerprints = [table.fingerprint() for table in plan.sources[name].tables if table.fingerprint]
    return Dataset(
        name,
        partitions,
        streaming=bool(read.filled),
        rows=read.survey.rows,
        rows_dropped=read.survey.dropped,
        clustered=config.cluster is not None,
        priced=bool(config.costs and config.costs.columns),
        segmentations=tuple(splits[: len(config.segments)]),
        discover=tuple(splits[len(config.segments) :]),
        fingerprints=tuple(replace(found, source=config.scrub(found.source)) for found in fingerprints),
        notices=tuple(replace(notice, dataset=name) for notice in dict.fromkeys(notices)),
        missing_predictions=missing,
        check_unchanged=partial(check_unchanged, read_again),
    )
