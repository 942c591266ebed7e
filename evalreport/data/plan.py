"""Opens every source of a run, and works out the models and the fields to read from each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evalreport.config import Config
from evalreport.config.consistency import MOST_MODELS
from evalreport.data.fields import PLACEHOLDER, Field, plan_fields
from evalreport.data.labels import listed_classes
from evalreport.data.pieces import locate, where_fields
from evalreport.data.read import open_tables, reading
from evalreport.data.read.table import Sought, Table
from evalreport.data.read.typed import in_memory
from evalreport.data.rules import Rules
from evalreport.data.sample import Holders, check_nested_fields, distinct_values, where_notices
from evalreport.data.shapes import find_shape
from evalreport.errors import InputError, Notice, one_of
from evalreport.spelling import header_key, natural_order


@dataclass(frozen=True)
class Sources:
    """Of one dataset."""

    main: list[Table]
    own: dict[int, list[Table]]  # by model, for those with a file of their own
    notices: Sequence[Notice]

    def holding(self, field: Field) -> list[Table]:
        return self.main if field.model is None else self.own.get(field.model, self.main)

    @property
    def tables(self) -> list[Table]:
        return [*self.main, *(table for tables in self.own.values() for table in tables)]


@dataclass(frozen=True)
class Plan:
    sources: dict[str, Sources]
    models: tuple[str, ...]
    multilabel: bool
    classes: tuple[str, ...]  # that fill the patterns and lists; empty where there are none
    fields: list[Field]
    label_order: Sequence[str]  # of an ordered categorical column
    traced: bool = False  # each row keeps its origin

    def parts(self, dataset: str) -> list[tuple[list[Table], list[Field]]]:
        """Each source with the fields that it supplies, the one with the labels first."""
        sources = self.sources[dataset]
        main = [field for field in self.fields if field.model not in sources.own]
        return [(sources.main, main)] + [
            (tables, [field for field in self.fields if field.model == model or field.kind == "id"])
            for model, tables in sources.own.items()
        ]


def model_field(config: Config) -> Field:
    return Field("model", config.model_column or "", "group")


def make_plan(config: Config, frames: Mapping[str, Any], scratch: Path) -> Plan:
    sought = _sought(config)
    main = {}
    for name, source in config.datasets.items():
        with reading(name):
            framed = (
                [replace(in_memory(f"The frame '{name}'", frames[name]), where=source.where)]
                if name in frames
                else None
            )
        main[name] = framed or open_tables(source, config, sought, scratch)
    notices = {name: _where_notices(tables) for name, tables in main.items()}
    labelled = [table for tables in main.values() for table in tables]
    models = _models(config, labelled)
    sources = {}
    for name, tables in main.items():
        own = _own_tables(config, models, name, sought, scratch)
        notices[name] += [notice for held in own.values() for notice in _where_notices(held)]
        notices[name] += [notice for at in own for notice in _unread_bands(config, models[at], own[at][0], tables[0])]
        sources[name] = Sources(tables, own, notices[name])

    def holders(field: Field) -> list[Table]:
        return [table for source in sources.values() for table in source.holding(field)]

    _check_columns(
        holders, [field for field in plan_fields(config, models, (), False) if PLACEHOLDER not in field.name]
    )
    label_order = () if PLACEHOLDER in config.label else order_of(labelled, Field("label", config.label, "label"))
    shape = find_shape(config, models, holders, label_order)
    planned = Plan(sources, models, shape.multilabel, shape.classes, shape.fields, label_order)
    _check_columns(holders, [field for field in shape.fields if field.class_name])
    for table in (table for source in sources.values() for own in source.own.values() for table in own):
        check_nested_fields(table, [field for field in shape.fields if field.kind == "id"])
    return planned


def _sought(config: Config) -> Sought:
    models = config.model_names or [""]
    fields = plan_fields(config, models, listed_classes(config), False)
    scores = [own for name in models if (own := config.model(name).scores)]
    by_class = [column for own in scores for column in ([own] if isinstance(own, str) else own.values())]
    return Sought(
        names=[field.name for field in fields],
        classes=[config.label, *filter(None, (config.model(name).prediction for name in models))],
        numbers=[*by_class, *(field.name for field in fields if field.numeric and not field.splits)],
        listed=listed_classes(config),
    )


def _check_columns(holders: Holders, fields: Sequence[Field]) -> None:
    """All of a table's fields at once, so that one error lists every missing column."""
    by_table: dict[int, tuple[Table, list[Field]]] = {}
    for field in fields:
        for table in holders(field):
            by_table.setdefault(id(table), (table, []))[1].append(field)
    for table, held in by_table.values():
        check_nested_fields(table, held)


def _where_notices(tables: Sequence[Table]) -> list[Notice]:
    if not tables[0].where:
        return []
    for table in tables:
        check_nested_fields(replace(table, where={}), list(where_fields(table)))
    return list(where_notices(tables))


def _unread_bands(config: Config, model: str, own: Table, main: Table) -> list[Notice]:
    bands = config.model(model).bands
    if not (bands and bands.column and header_key(bands.column) in map(header_key, own.header)):
        return []
    message = f"The bands of {model} are read from {main.name}, and not from the column '{bands.column}' of {own.name}."
    return [Notice("duplicate_column", message, model=model)]


def order_of(tables: Sequence[Table], field: Field) -> Sequence[str]:
    """Of an ordered categorical column, as the first table that has rows gives it."""
    table = next((table for table in tables if table.rows), tables[0])
    [position, *_], path = locate(table, [field])[0][field.key]
    with reading(table.name):
        return () if path or position >= len(table.header) else table.order(position)


def _own_tables(
    config: Config, models: Sequence[str], dataset: str, sought: Sought, scratch: Path
) -> dict[int, list[Table]]:
    own = {}
    for position, model in enumerate(models):
        if source := config.model(model).path:
            paths = source.path and tuple(path.replace("{dataset}", dataset) for path in source.path)
            own[position] = open_tables(source.model_copy(update={"path": paths}), config, sought, scratch)
    return own


def _models(config: Config, tables: Sequence[Table]) -> tuple[str, ...]:
    if not config.model_column:
        return config.model_names
    found = distinct_values(tables, [model_field(config)], Rules())["model"]
    if "" in found or not 0 < len(found) <= MOST_MODELS:
        raise InputError(
            f"The column '{config.model_column}' holds {'an empty cell' if '' in found else f'{len(found):,} models'}, "
            f"expected 1 to {MOST_MODELS} model names. Check model_column."
        )
    gated = [model for gate in config.gates for model in gate.models or ()]
    for name in [*config.models, *filter(None, [config.baseline, config.report.focus]), *gated]:
        if name not in found:
            raise InputError(f"The column '{config.model_column}' has no model '{name}'.{one_of(name, sorted(found))}")
    return tuple(config.models or sorted(found, key=natural_order))
