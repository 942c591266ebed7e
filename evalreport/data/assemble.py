"""Turns a dataset's first pass into the `Dataset` that is computed on: its groups, its partitions and its notices."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import polars as pl

from evalreport.config import Config
from evalreport.config.bands import MOST_BANDS
from evalreport.data import pending
from evalreport.data.cutting import cut_numbers
from evalreport.data.encode import Encoder
from evalreport.data.fields import Field
from evalreport.data.first_pass import FirstPass, segmentations
from evalreport.data.missing import missing_predictions
from evalreport.data.origins import trace
from evalreport.data.pieces import repeated_columns
from evalreport.data.plan import Plan, order_of
from evalreport.data.read.table import check_unchanged
from evalreport.data.segments import Grouping, settle_groups
from evalreport.data.survey import complete_rows
from evalreport.errors import InputError, Notice
from evalreport.predictions import (
    CLUSTER,
    Dataset,
    Partition,
    Partitions,
    Segmentation,
    Task,
    band_column,
    discover_column,
    group_column,
)

MOST_CELLS = 500_000  # models × classes × groups, each of which gets some 30 metrics


@dataclass(frozen=True)
class _Encoding:
    """From cleaned rows to a partition: of the labelled ones, or of all."""

    encoder: Encoder
    groupings: Mapping[str, Grouping]  # by the column that each fills
    with_pending: bool

    def __call__(self, frame: pl.DataFrame, groups: bool = True) -> pl.DataFrame:
        if self.with_pending:
            frame = pending.with_made_up_labels(frame, self.encoder.classes.names)
        else:
            frame = pending.labelled(frame)
        columns = self.encoder(frame)
        if groups:
            columns += [grouping.encode(frame).alias(name) for name, grouping in self.groupings.items()]
        return pl.DataFrame(columns)


def _by_cluster(frame: pl.DataFrame) -> pl.DataFrame:
    """Each cluster's rows together, under the number of its first row."""
    first_row = pl.int_range(pl.len(), dtype=pl.UInt32).alias(CLUSTER)
    frame = frame.with_columns(row=first_row).with_columns(pl.col("row").first().over(CLUSTER).alias(CLUSTER))
    return frame.drop("row").sort(CLUSTER, maintain_order=True).rechunk()


def _streamed(fields: Sequence[Field], encoding: _Encoding, read: Partition, groups: bool = True) -> pl.DataFrame:
    return encoding(cut_numbers(complete_rows(read(groups))[0], fields), groups).rechunk()


@dataclass(frozen=True)
class _Streamed:
    batches: Iterable[Partition]
    filled: Sequence[bool]
    encode: Callable[..., pl.DataFrame]

    def __iter__(self) -> Iterator[Partition]:
        return (partial(self.encode, read) for read in compress(self.batches, self.filled))

    def __len__(self) -> int:
        return sum(self.filled)


def _partitions(plan: Plan, read: FirstPass, encoding: _Encoding, last_use: bool) -> Partitions:
    """After their `last_use` the cleaned rows are let go, before the encoded ones are copied."""
    if read.frame is None:
        filled = read.filled if encoding.with_pending else read.labelled
        return _Streamed(read.batches, filled, partial(_streamed, plan.fields, encoding))
    whole = encoding(read.frame)
    if last_use:
        read.frame = None
    whole = _by_cluster(whole) if CLUSTER in whole else whole.rechunk()
    return [lambda groups=True: whole]


def _groupings(
    plan: Plan, name: str, read: FirstPass, fields_by_column: Mapping[str, Sequence[Field]]
) -> tuple[dict[str, Grouping], list[Notice]]:
    groupings, notices = {}, []
    for column, fields in fields_by_column.items():
        as_named = [field for field in fields if not field.numeric and not (field.cut and field.cut.every)]
        orders = {field.key: order_of(plan.sources[name].main, field) for field in as_named}
        groupings[column], found = settle_groups(fields, read.survey.groups[tuple(f.key for f in fields)], name, orders)
        notices += found
    return groupings, notices


def _check_size(task: Task, groupings: Sequence[Grouping]) -> None:
    groups = 1 + sum(len(grouping.segmentation.groups) for grouping in groupings)
    if groups * len(task.models) * len(task.targets) > MOST_CELLS:
        raise InputError(
            f"{len(task.models)} models, {len(task.targets):,} classes and {groups:,} groups make more than "
            f"{MOST_CELLS:,} combinations. Use fewer segments or models."
        )


def _check_bands(groupings: Sequence[Grouping]) -> None:
    for split in (grouping.segmentation for grouping in groupings):
        if len(split.groups) > MOST_BANDS:
            raise InputError(
                f"bands: the column '{split.columns[0]}' has {len(split.groups):,} values, and the limit is "
                f"{MOST_BANDS}. To cut a model's score, use quantiles or bins in the place of column."
            )


def assemble(config: Config, plan: Plan, name: str, read: FirstPass, encoder: Encoder, task: Task) -> Dataset:
    found, sources, segments = read.survey, plan.sources[name], len(config.segments)
    fields_by_column = segmentations(config, plan)
    groupings, of_groups = _groupings(plan, name, read, fields_by_column)
    _check_size(task, list(groupings.values())[:segments])
    _check_bands([groupings[band_column(position)] for position in range(len(config.band_columns))])
    notices = [*sources.notices, *read.notices, *of_groups]
    for tables, fields in plan.parts(name):
        notices += [notice for table in tables for notice in (*table.notices, *repeated_columns(table, fields))]

    def of_rows(encoding: _Encoding, rows: int) -> Dataset:
        def splits(column_of: Callable[[int], str], count: int) -> tuple[Segmentation, ...]:
            return tuple(encoding.groupings[column_of(position)].segmentation for position in range(count))

        return Dataset(
            name,
            _partitions(plan, read, encoding, last_use=not encoding.with_pending) if rows else [],
            streaming=bool(read.filled),
            rows=rows,
            rows_dropped=found.dropped,
            clustered=config.cluster is not None,
            priced=bool(config.costs and config.costs.columns),
            segmentations=splits(group_column, segments),
            discover=splits(discover_column, len(set(config.discover))),
            bands=splits(band_column, len(config.band_columns)),
        )

    with_pending = of_rows(_Encoding(encoder, groupings, with_pending=True), found.rows) if found.pending else None
    labelled = {column: own.among(found.labelled_groups.get(own.keys, ())) for column, own in groupings.items()}
    segment_fields = list(fields_by_column.values())[:segments]
    read_again = [table for table in sources.tables if read.filled and not table.local_only]
    fingerprints = [table.fingerprint() for table in sources.tables if table.fingerprint]
    return replace(
        of_rows(_Encoding(encoder, labelled, with_pending=False), found.rows - found.pending),
        with_pending=with_pending,
        fingerprints=tuple(replace(own, source=config.scrub(own.source)) for own in fingerprints),
        notices=tuple(replace(notice, dataset=name) for notice in dict.fromkeys(notices)),
        missing_predictions=missing_predictions(
            found.lacking, found.groups, segment_fields, plan.models, encoder.classes, name
        ),
        check_unchanged=partial(check_unchanged, read_again),
        trace=partial(trace, sources.main, plan.fields, read.piece_rows) if plan.traced else None,
    )
