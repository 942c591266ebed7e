"""Reads and checks every row of one dataset, and keeps the rows or, if it streams, the way to read them again."""

import dataclasses
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from evalreport import wording
from evalreport.config import Config
from evalreport.config.sources import SegmentColumn
from evalreport.data.batches import Batches
from evalreport.data.cutting import cut_alike, cut_numbers
from evalreport.data.fields import Field, key, segment_columns
from evalreport.data.join import InOrder, check_pairable, join, repeated_ids
from evalreport.data.missing import count_lacking
from evalreport.data.plan import Plan, model_field
from evalreport.data.read.table import PIECE_CELLS, PIECE_ROWS, Table
from evalreport.data.rules import Rules
from evalreport.data.survey import Survey, complete_rows, survey
from evalreport.data.validate import IGNORED, MOST_COUNT
from evalreport.errors import InputError, Notice
from evalreport.predictions import (
    ORIGIN,
    Cuts,
    Mapper,
    Partition,
    band_column,
    discover_column,
    group_column,
    origin_column,
)

SegmentNames = dict[tuple[str, ...], str]  # by the fields of each segmentation, its name for errors


@dataclass
class FirstPass:
    survey: Survey = dataclasses.field(default_factory=Survey)
    frame: pl.DataFrame | None = None  # the cleaned rows, unless it streams
    batches: Iterable[Partition] = ()
    piece_rows: int | None = None  # the most in a piece of those batches
    filled: list[bool] = dataclasses.field(default_factory=list)  # for each batch, whether a row of it counts
    labelled: list[bool] = dataclasses.field(default_factory=list)  # and whether one of those has its label
    notices: list[Notice] = dataclasses.field(default_factory=list)


def segmentations(config: Config, plan: Plan) -> dict[str, list[Field]]:
    """The fields behind each group column of a partition."""
    by_key, parts = {field.key: field for field in plan.fields}, segment_columns(config)

    def field_of(part: SegmentColumn) -> Field:
        return by_key[key("group", parts.index(part))]

    discover = [field for field in plan.fields if field.kind == "discover"]
    return {
        **{group_column(i): list(map(field_of, segment)) for i, segment in enumerate(config.segments)},
        **{discover_column(i): [field] for i, field in enumerate(discover)},
        **{band_column(i): [field_of(part)] for i, part in enumerate(config.band_columns)},
    }


def first_pass(
    config: Config, plan: Plan, name: str, rules: Rules, mapper: Mapper, streams: bool, cuts: Cuts
) -> FirstPass:
    """`cuts` are the reference's, which take the place of this dataset's own quantiles."""
    names = {
        tuple(field.key for field in fields): f"The segment '{wording.column_name([field.name for field in fields])}'"
        for fields in segmentations(config, plan).values()
    }
    read, sources = FirstPass(), plan.sources[name]
    if streams:
        read.piece_rows = _most_rows([field for field in plan.fields if field.kind != "id"], rules)
        read.batches = _batches(plan, name, rules, mapper, read.piece_rows)
        for found in mapper(partial(_survey_batch, plan.fields, names, rules), read.batches, f"Checking {name}"):
            read.survey.add(found)
            read.filled.append(found.rows > 0)
            read.labelled.append(found.rows > found.pending)
    else:
        read.frame, read.survey = _sift(
            _whole(config, plan, name, rules, mapper, read.notices), cut_alike(plan.fields, cuts), names, rules
        )
    if not config.id and (sources.own or (config.model_column and len(plan.models) > 1)):
        message = f"Without an id, the models' rows in {name} were paired in order."
        read.notices.append(Notice("paired_by_order", message))
    if not read.survey.rows:
        raise _no_rows(sources.main, read.survey.dropped)
    if rules.whole_weights and read.survey.weight > MOST_COUNT:
        raise InputError(f"The counts of {name} add up to over 1e18. Correct them, or set weight_type: sampling.")
    if read.survey.dropped:
        read.notices.append(_dropped(config, name, read.survey))
    return read


def _sift(
    rows: pl.DataFrame, fields: Sequence[Field], names: SegmentNames, rules: Rules
) -> tuple[pl.DataFrame, Survey]:
    """The complete rows with their groups, and what is learnt from all of them."""
    ignored = int(rows[IGNORED].sum()) if IGNORED in rows.columns else 0
    complete, dropped = complete_rows(rows)
    frame = cut_numbers(complete, fields)
    found = replace(survey(frame, dropped, names), ignored=ignored)
    if dropped > ignored:
        found.lacking = count_lacking(rows, complete, fields, list(names), rules.whole_weights)
    return frame, found


def _survey_batch(fields: Sequence[Field], names: SegmentNames, rules: Rules, read: Partition) -> Survey:
    return _sift(read(), fields, names, rules)[1]


def _dropped(config: Config, name: str, found: Survey) -> Notice:
    roles = ["score", "weight", *sorted(config.droppable & {"cluster", "cost"})]
    roles = roles if config.allows_pending else ["label", *roles]
    causes = [f"an empty {', '.join(roles[:-1])} or {roles[-1]}, or an unmatched id"] if config.droppable else []
    causes += ["a prediction that is no class"] if config.stray_predictions == "drop" else []
    others, why = found.dropped - found.ignored, f"for {', or '.join(causes)}"
    if found.ignored:
        ignoring = "for a label under ignore_labels"
        why = f"({found.ignored:,} {ignoring}, and {others:,} {why})" if others else ignoring
    return Notice(
        "rows_dropped", f"{found.dropped:,} of {found.dropped + found.rows:,} rows of {name} were left out {why}."
    )


def _no_rows(tables: Sequence[Table], dropped: int = 0) -> InputError:
    cause = "none with a weight above 0" + (" that fits where" if tables[0].where else "")
    if dropped:
        cause = f"all {dropped:,} have an empty value, an ignored label or an unmatched id"
    detail = f" ({cause})" if dropped or any(table.rows for table in tables) else ""
    return InputError(f"{tables[0].name} has no rows to evaluate{detail}. Check the export.")


def _most_rows(fields: Sequence[Field], rules: Rules) -> int:
    return min(PIECE_ROWS, PIECE_CELLS // (len(fields) + len(rules.classes)))


def _height(read: Partition) -> int:
    return read().height


def _batches(plan: Plan, name: str, rules: Rules, mapper: Mapper, most_rows: int) -> Iterable[Partition]:
    main, *own = (
        Batches(tables, [field for field in fields if field.kind != "id"], rules, most_rows)
        for tables, fields in plan.parts(name)
    )
    paired: Iterable[Partition] = main
    heights = list(mapper(_height, main, f"Counting {name}")) if own else []
    for other in own:
        own_heights = list(mapper(_height, other, f"Counting {other.tables[0].name}"))
        check_pairable((main.tables, sum(heights)), (other.tables, sum(own_heights)))
        if not own_heights:
            raise _no_rows(main.tables)
        paired = InOrder(paired, heights, other, own_heights)
    return paired


def _stacked(tables: Sequence[Table], fields: Sequence[Field], rules: Rules, mapper: Mapper) -> pl.DataFrame:
    batches = iter(Batches(tables, fields, rules, _most_rows(fields, rules), cuts_pieces=False))
    if not (frames := list[pl.DataFrame](mapper(operator.call, batches, "Reading predictions"))):
        raise _no_rows(tables)
    return pl.concat(frames, how="vertical_relaxed")


def _whole(config: Config, plan: Plan, name: str, rules: Rules, mapper: Mapper, notices: list[Notice]) -> pl.DataFrame:
    (main, fields), *own = plan.parts(name)
    first, drop = main[0].name, "id" in config.droppable
    if config.model_column:
        first, frame = f"{first} (model '{plan.models[0]}')", _long_table(config, plan, main, fields, rules, mapper)
    else:
        frame = _stacked(main, fields, rules, mapper)
    for tables, wanted in own:
        right, names = _stacked(tables, wanted, rules, mapper), (first, tables[0].name)
        if not config.id:
            check_pairable((main, frame.height), (tables, right.height))
            frame = frame.hstack(right)
            continue
        if main[0].where:  # the model's file may well hold the other samples too
            right = right.filter(pl.col("id").is_in(frame["id"].implode()))
        frame = join(frame, right, names, [], drop)
    is_joined = own or (config.model_column and len(plan.models) > 1)
    if config.id and not config.cluster and not is_joined and (repeats := repeated_ids(frame)):
        message = (
            f"{first} repeats the id {repeats}. Every row was counted as independent, which makes intervals too "
            f"narrow. Set cluster: {config.id} to allow for that."
        )
        notices.append(Notice("repeated_ids", message))
    return frame.drop("id", strict=False)


def _long_table(
    config: Config, plan: Plan, tables: Sequence[Table], fields: Sequence[Field], rules: Rules, mapper: Mapper
) -> pl.DataFrame:
    """One row for each example, from one for each example and model."""

    def rows_of(position: int) -> pl.DataFrame:
        wanted = [field for field in fields if field.model in (None, position)]
        frame = _stacked(tables, wanted, replace(rules, only=(model_field(config), plan.models[position])), mapper)
        frame = frame.rename({ORIGIN: origin_column(position)}, strict=False)
        return frame if config.id else frame.with_columns(id=pl.int_range(1, frame.height + 1).cast(pl.String))

    names = [f"{tables[0].name} (model '{model}')" for model in plan.models]
    frame, shared = rows_of(0), [field for field in fields if field.model is None]
    for position in range(1, len(plan.models)):
        frame = join(frame, rows_of(position), (names[0], names[position]), shared, "id" in config.droppable)
    return frame
