"""Where a model's scores or predictions are missing. Those rows are dropped, and must not vanish without trace."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from evalreport.data.fields import Field
from evalreport.data.segments import Group, cut_numbers, name_groups
from evalreport.data.spelling import natural_order
from evalreport.predictions import MissingPredictions
from evalreport.wording import segment_key


class Lacking(NamedTuple):
    keys: tuple[str, ...]  # the fields of a segmentation; none for the whole dataset
    group: Group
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
        # A list of scores has become a column for each class.
        return pl.any_horizontal(pl.col(f"^{field.key}(:[0-9]+)?$").is_null() for field in chosen)

    models = sorted({field.model for field in fields if field.model is not None})
    lacks: dict[int | None, pl.Expr] = {
        model: any_empty([field for field in fields if field.model == model]) for model in models
    }
    lacks[None] = pl.any_horizontal(lacks.values())
    labels = [field for field in fields if field.role == "label" and not field.splits]
    weight = pl.col("weight") if "weight" in rows.columns else pl.lit(1)
    groups = [field for field in fields if field.kind == "group"]
    lost = cut_numbers(rows.filter(lacks[None], ~any_empty(labels), weight > 0), groups, complete)

    size = weight if whole_weights else pl.lit(1)
    totals = [(lacking * size).sum().alias(f"lacking:{model}") for model, lacking in lacks.items()]
    found: Counter[Lacking] = Counter()
    for keys in [(), *segmentations]:
        if set(keys) <= {field.key for field in groups}:
            for row in (lost.group_by(keys).agg(totals) if keys else lost.select(totals)).iter_rows():
                for model, total in zip(lacks, row[len(keys) :], strict=True):
                    found[Lacking(keys, row[: len(keys)], model)] = int(total)
    return found


def missing_predictions(
    lacking: Counter[Lacking],
    kept: Mapping[tuple[str, ...], set[Group]],
    segments: Sequence[Sequence[Field]],
    models: Sequence[str],
    dataset: str,
) -> Iterator[MissingPredictions]:
    """By the names of the groups. `kept` are the groups of the complete rows, which help to read dates."""
    for fields in [(), *segments] if lacking else []:
        keys = tuple(field.key for field in fields)
        own = {place: rows for place, rows in lacking.items() if place.keys == keys}
        names = name_groups(fields, {place.group for place in own} | kept.get(keys, set()), dataset)
        by_name: Counter[tuple[tuple[str | None, ...], int | None]] = Counter()
        for place, rows in own.items():
            by_name[names[place.group], place.model] += rows
        for values in sorted({values for values, _ in by_name}, key=lambda values: list(map(natural_order, values))):
            segment = segment_key({field.name: value for field, value in zip(fields, values, strict=True)})
            for position, model in enumerate(models):
                if by_name[values, position]:
                    yield MissingPredictions(model, segment, by_name[values, position], by_name[values, None])
