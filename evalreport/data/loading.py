"""Reads and checks every dataset of a run. A first pass settles classes and groups; later passes only encode."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalreport import wording
from evalreport.config import Config
from evalreport.data import memory, sources
from evalreport.data.batches import Batch, batches
from evalreport.data.categories import first_row
from evalreport.data.classes import Classes, StrayLabel, markers_of_empty, settle_classes
from evalreport.data.cleaning import ALL_ROLES, Rules, readers, repeated_columns
from evalreport.data.fields import Field, key, segment_columns
from evalreport.data.joining import join, repeated_ids
from evalreport.data.missing import count_lacking, missing_predictions
from evalreport.data.models import Encoder, settle_model
from evalreport.data.segments import Grouping, cut_numbers, settle_groups, similar_values
from evalreport.data.sources import Plan
from evalreport.data.survey import Survey, complete_rows, survey
from evalreport.data.table import PIECE_CELLS, PIECE_ROWS, Table, check_unchanged
from evalreport.errors import InputError, Notice
from evalreport.predictions import CLUSTER, Dataset, Mapper, Task, discover_column, group_column

MOST_CELLS = 500_000  # models × classes × groups, each of which gets some 30 metrics
MOST_DISCOVER_COLUMNS = 20


@dataclass
class _Read:
    """A dataset after the first pass: its batches if it streams, else its cleaned rows."""

    survey: Survey = dataclasses.field(default_factory=Survey)
    batches: list[Batch] = dataclasses.field(default_factory=list)
    frame: pl.DataFrame | None = None
    notices: list[Notice] = dataclasses.field(default_factory=list)


def check(config: Config, scratch: Path) -> list[Table]:
    """Finds every configured column without reading the rows, beyond those that name classes or models."""
    return [table for source in sources.plan(config, {}, scratch).sources.values() for table in source.tables]


def load(config: Config, frames: Mapping[str, Any], mapper: Mapper, scratch: Path) -> tuple[Task, list[Dataset]]:
    plan = sources.plan(config, frames, scratch)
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
    rules = Rules(config.droppable, config.weight_type == "count", config.label_separator, len(plan.classes))
    while True:
        reads = {name: _first_pass(config, plan, name, rules, mapper if streams[name] else None) for name in streams}
        found = Survey()
        for read in reads.values():
            found.add(read.survey)
        empty = markers_of_empty({label for counts in found.labels.values() for label in counts}, config)
        if plan.multilabel or set(empty) <= set(rules.empty_labels):
            break
        # Only the whole column shows whether NA is a class, so where it is not, the rows are read again.
        rules = replace(rules, empty_labels=(*rules.empty_labels, *empty))

    classes = _classes(config, plan, found, rules)
    settled = [settle_model(config, position, name, classes, found) for position, name in enumerate(plan.models)]
    models = tuple(model for model, _ in settled)
    task = Task(classes.kind, classes.names, models, config.weight_type if config.weight else None, classes.reason)
    scored_for = [config.model(name).score_for for name in plan.models]
    flipped = [name is not None and classes.position(name, "score_for") == 0 for name in scored_for]
    encoder = Encoder(classes, models, plan.classes, flipped, config.costs)
    reads[config.primary].notices += [notice for _, notices in settled for notice in notices]
    reads[config.primary].notices += similar_values(set(classes.names), f"Column '{config.label}'")
    return task, [_dataset(config, plan, name, reads.pop(name), encoder, task) for name in streams]


def _segmentations(config: Config, plan: Plan) -> dict[str, list[Field]]:
    """The fields behind each group column of a partition."""
    by_key, parts = {field.key: field for field in plan.fields}, segment_columns(config)
    groups = [[by_key[key("group", parts.index(part))] for part in segment] for segment in config.segments]
    discover = [field for field in plan.fields if field.kind == "discover"]
    return {group_column(i): fields for i, fields in enumerate(groups)} | {
        discover_column(i): [field] for i, field in enumerate(discover)
    }


def _sift(
    rows: pl.DataFrame, fields: Sequence[Field], names: dict[tuple[str, ...], str], rules: Rules
) -> tuple[pl.DataFrame, Survey]:
    """The complete rows with their groups, and what is learnt from all of them."""
    complete, dropped = complete_rows(rows)
    frame = cut_numbers(complete, fields)
    found = survey(frame, dropped, names)
    if dropped:
        found.lacking = count_lacking(rows, complete, fields, list(names), rules.whole_weights)
    return frame, found


def _survey_batch(names: dict[tuple[str, ...], str], read: Batch) -> Survey:
    return _sift(read(), read.fields, names, read.rules)[1]


def _most_rows(columns: int) -> int:
    return min(PIECE_ROWS, PIECE_CELLS // columns)


def _first_pass(config: Config, plan: Plan, name: str, rules: Rules, mapper: Mapper | None) -> _Read:
    names = {
        tuple(field.key for field in fields): f"The segment '{wording.column_name([field.name for field in fields])}'"
        for fields in _segmentations(config, plan).values()
    }
    read, (tables, fields) = _Read(), plan.parts(name)[0]
    if mapper:
        fields = [field for field in fields if field.kind != "id"]
        most_rows = _most_rows(len(fields) + len(plan.classes))
        pieces = [reader for table in tables for reader in readers(table, fields, rules, most_rows)]
        batched = batches(pieces, most_rows)
        surveys = mapper(partial(_survey_batch, names), batched, f"Checking {name}")
        for batch, found in zip(batched, surveys, strict=True):
            read.survey.add(found)
            read.batches += [batch] if found.rows else []
    else:
        read.frame, read.survey = _sift(_whole(config, plan, name, rules, read.notices), plan.fields, names, rules)
    if not read.survey.rows:
        raise _no_rows(tables, read.survey.dropped)
    if dropped := read.survey.dropped:
        roles = ["label", "score", "weight", *sorted(config.droppable & {"cluster", "cost"})]
        message = (
            f"{dropped:,} of {dropped + read.survey.rows:,} rows of {name} were left out for an empty "
            f"{', '.join(roles[:-1])} or {roles[-1]}, or an unmatched id."
        )
        read.notices.append(Notice("rows_dropped", message))
    return read


def _no_rows(tables: Sequence[Table], dropped: int = 0) -> InputError:
    cause = f"all {dropped:,} have an empty value or an unmatched id" if dropped else "none with a weight above 0"
    detail = f" ({cause})" if dropped or any(table.rows for table in tables) else ""
    return InputError(f"{tables[0].name} has no rows to evaluate{detail}. Check the export.")


def _stacked(tables: Sequence[Table], fields: Sequence[Field], rules: Rules) -> pl.DataFrame:
    pieces = [reader for table in tables for reader in readers(table, fields, rules, None)]
    frames = [read() for read in batches(pieces, _most_rows(len(fields) + rules.list_length))]
    if not frames:
        raise _no_rows(tables)
    return pl.concat(frames, how="vertical_relaxed")


def _whole(config: Config, plan: Plan, name: str, rules: Rules, notices: list[Notice]) -> pl.DataFrame:
    (main, fields), *own = plan.parts(name)
    parts: list[tuple[str, pl.DataFrame, list[Field]]] = []
    if config.model_column:
        shared = [field for field in fields if field.model is None]
        for position, model in enumerate(plan.models):
            wanted = [field for field in fields if field.model in (None, position)]
            frame = _stacked(main, wanted, replace(rules, only=(sources.model_field(config), model)))
            if not config.id:
                frame = frame.with_columns(id=pl.int_range(1, frame.height + 1).cast(pl.String))
            parts.append((f"{main[0].name} (model '{model}')", frame, shared))
        if not config.id and len(parts) > 1:
            notices.append(
                Notice("paired_by_order", f"Without an id, the models' rows in {name} were paired in order.")
            )
    else:
        parts.append((main[0].name, _stacked(main, fields, rules), []))
    parts += [(tables[0].name, _stacked(tables, wanted, rules), []) for tables, wanted in own]
    (first, frame, _), *others = parts
    for other, right, shared in others:
        frame = join(frame, right, (first, other), shared, drop="id" in config.droppable)
    if config.id and not config.cluster and not others and (repeats := repeated_ids(frame)):
        message = (
            f"{first} repeats the id {repeats}. Every row was counted as independent, which makes intervals too "
            f"narrow. Set cluster: {config.id} to allow for that."
        )
        notices.append(Notice("repeated_ids", message))
    return frame.drop("id", strict=False)


def _classes(config: Config, plan: Plan, found: Survey, rules: Rules) -> Classes:
    labelled = [field for field in plan.fields if field.key in found.labels]
    predictions = {field.name: found.labels[field.key] for field in labelled if field.model is not None}
    labels = found.labels.get("label", Counter())
    with_scored = config if not plan.classes else config.model_copy(update={"classes": plan.classes})
    try:
        return settle_classes(with_scored, labels, predictions, plan.multilabel)
    except StrayLabel as stray:
        for dataset in plan.sources:
            for tables, fields in plan.parts(dataset):
                for held in (field for field in fields if field.kind == "label" and field in labelled):
                    lenient = replace(rules, droppable=ALL_ROLES)
                    for read in (read for table in tables for read in readers(table, [held], lenient, PIECE_ROWS)):
                        if (row := first_row(read()[held.key] == stray.value)) is not None:
                            raise read.error(held, row, str(stray)) from None
        raise InputError(f"The labels or predictions: {stray}") from None


def _encoded(frame: pl.DataFrame, encoder: Encoder, groupings: Mapping[str, Grouping]) -> pl.DataFrame:
    return pl.DataFrame(encoder(frame) + [grouping.encode(frame).alias(name) for name, grouping in groupings.items()])


def _by_cluster(frame: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's rows together, under the number of its first row."""
    first_row = pl.int_range(pl.len(), dtype=pl.UInt32).alias(CLUSTER)
    frame = frame.with_columns(row=first_row).with_columns(pl.col("row").first().over(CLUSTER).alias(CLUSTER))
    return frame.drop("row").sort(CLUSTER, maintain_order=True).rechunk()


def _streamed(read: Batch, encoder: Encoder, groupings: Mapping[str, Grouping], groups: bool = True) -> pl.DataFrame:
    frame = cut_numbers(complete_rows(read(groups))[0], read.fields)
    return _encoded(frame, encoder, groupings if groups else {}).rechunk()


def _dataset(config: Config, plan: Plan, name: str, read: _Read, encoder: Encoder, task: Task) -> Dataset:
    groupings, notices = {}, read.notices
    for column, fields in _segmentations(config, plan).items():
        groupings[column], found = settle_groups(fields, read.survey.groups[tuple(f.key for f in fields)], name)
        notices += found
    segmentations = [grouping.segmentation for grouping in groupings.values()]
    groups = 1 + sum(len(segmentation.groups) for segmentation in segmentations[: len(config.segments)])
    if groups * len(task.models) * len(task.targets) > MOST_CELLS:
        raise InputError(
            f"{len(task.models)} models, {len(task.targets):,} classes and {groups:,} groups make more than "
            f"{MOST_CELLS:,} combinations. Use fewer segments or models."
        )
    for tables, fields in plan.parts(name):
        notices += [notice for table in tables for notice in (*table.notices, *repeated_columns(table, fields))]
    partitions: list[Callable[..., pl.DataFrame]] = [
        partial(_streamed, one, encoder, groupings) for one in read.batches
    ]
    if read.frame is not None:
        whole, read.frame = _encoded(read.frame, encoder, groupings), None
        whole = _by_cluster(whole) if config.cluster else whole.rechunk()
        partitions = [lambda groups=True: whole]
    segments = list(_segmentations(config, plan).values())[: len(config.segments)]
    missing = missing_predictions(read.survey.lacking, read.survey.groups, segments, plan.models, encoder.classes, name)
    read_again = [table for table in plan.sources[name].tables if read.batches and not table.local_only]
    fingerprints = [table.fingerprint() for table in plan.sources[name].tables if table.fingerprint]
    return Dataset(
        name,
        partitions,
        streaming=bool(read.batches),
        rows=read.survey.rows,
        rows_dropped=read.survey.dropped,
        clustered=config.cluster is not None,
        priced=bool(config.costs and config.costs.columns),
        segmentations=tuple(segmentations[: len(config.segments)]),
        discover=tuple(segmentations[len(config.segments) :]),
        fingerprints=tuple(replace(found, source=config.scrub(found.source)) for found in fingerprints),
        notices=tuple(replace(notice, dataset=name) for notice in dict.fromkeys(notices)),
        missing_predictions=missing,
        check_unchanged=partial(check_unchanged, read_again),
    )
