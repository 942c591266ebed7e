"""Where a model's scores or predictions are missing. Those rows are dropped, and must not vanish without trace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evalreport.data.cutting import cut_numbers
from evalreport.data.fields import Field
from evalreport.data.labels import Classes
from evalreport.data.segments import Group, name_groups
from evalreport.data.validate import PENDING
from evalreport.spelling import natural_order
from evalreport.wording import segment_key


class Lacking(NamedTuple):
    keys: tuple[str, ...]  # the fields of a segmentation; none for the whole dataset
    group: Group
    label: str | None  # as written; None in a multilabel task
    pending: bool
    model: int | None  # None for any model


def count_lacking(
    rows: pl.DataFrame,
    complete: pl.DataFrame,
    fields: Sequence[Field],
    segmentations: Sequence[tuple[str, ...]],
    whole_weights: bool,
) -> Counter[Lacking]:
    """The rows that would count but for an empty score or prediction. `complete` are the rows that do count."""

    def any_empty(chosen: Sequence[Field]) -> pl.Expr:
        return pl.any_horizontal(field.cleaned.is_null() for field in {own.stem: own for own in chosen}.values())

    models = sorted({field.model for field in fields if field.model is not None})
    lacks: dict[int | None, pl.Expr] = {
        model: any_empty([field for field in fields if field.model == model]) for model in models
    }
    lacks[None] = pl.any_horizontal(lacks.values())
    labels = [field for field in fields if field.is_label]
    weight = pl.col("weight") if "weight" in rows.columns else pl.lit(1)
    groups = [field for field in fields if field.kind == "group"]
    rows = rows.with_columns((pl.col(PENDING).fill_null(False) if PENDING in rows else pl.lit(False)).alias(PENDING))
    lost = cut_numbers(rows.filter(lacks[None], ~any_empty(labels) | pl.col(PENDING), weight > 0), groups, complete)
    if rows.schema.get("label") != pl.Categorical():
        lost = lost.with_columns(label=pl.lit(None, pl.String))

    size = weight if whole_weights else pl.lit(1)
    totals = [(lacking * size).sum().alias(f"lacking:{model}") for model, lacking in lacks.items()]
    found: Counter[Lacking] = Counter()
    for keys in [(), *segmentations]:
        if set(keys) <= {field.key for field in groups}:
            for row in lost.group_by(*keys, "label", PENDING).agg(totals).iter_rows():
                group, (label, is_pending, *by_model) = row[: len(keys)], row[len(keys) :]
                for model, total in zip(lacks, by_model, strict=True):
                    found[Lacking(keys, group, label, is_pending, model)] = int(total)
    return found


def missing_predictions(
    lacking: Counter[Lacking],
    kept: Mapping[tuple[str, ...], set[Group]],
    segments: Sequence[Sequence[Field]],
    models: Sequence[str],
    classes: Classes,
    dataset: str,
) -> pl.DataFrame:
    """The table of that name. `kept` are the groups of the complete rows, which help to read dates."""
    records: list[tuple[str | None, str, str | None, bool, int]] = []
    positions = classes.positions()
    for fields in [(), *segments] if lacking else []:
        keys = tuple(field.key for field in fields)
        own = {place: rows for place, rows in lacking.items() if place.keys == keys}
        names = name_groups(fields, {place.group for place in own} | kept.get(keys, set()), dataset)
        for place in sorted(
            own, key=lambda place: (*map(natural_order, names[place.group]), place.pending, place.label or "")
        ):
            segment = segment_key({field.name: name for field, name in zip(fields, names[place.group], strict=True)})
            position = None if place.label is None else positions.get(classes.spelling(place.label))
            model = None if place.model is None else models[place.model]
            records.append((model, segment, None, place.pending, own[place]))
            if position is not None:
                records.append((model, segment, classes.names[position], place.pending, own[place]))
    if not records:
        return pl.DataFrame()
    schema = {"model": pl.String, "segment": pl.String, "class": pl.String, "pending": pl.Boolean, "rows": pl.Int64}
    table = pl.DataFrame(records, schema, orient="row").group_by(pl.exclude("rows"), maintain_order=True).sum()
    of_any_model = pl.col("rows").filter(pl.col("model").is_null()).first().over("segment", "class", "pending")
    return table.with_columns(dropped=of_any_model).filter(pl.col("model").is_not_null(), pl.col("rows") > 0)
