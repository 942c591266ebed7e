"""Opens every source of a run, and works out the models and the fields to read from each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.config import Config
from evalreport.config.consistency import MOST_MODELS
from evalreport.data import values
from evalreport.data.batches import batches
from evalreport.data.categories import distinct
from evalreport.data.classes import check_labels, listed_classes, markers_of_empty
from evalreport.data.cleaning import Rules, locate, readers
from evalreport.data.fields import PLACEHOLDER, Field, pattern_classes, plan_fields
from evalreport.data.formats import open_tables, reading
from evalreport.data.formats.typed import in_memory
from evalreport.data.spelling import binary_key, label_text, natural_order
from evalreport.data.table import PIECE_ROWS, Table
from evalreport.errors import InputError, one_of


@dataclass(frozen=True)
class Sources:
    """Of one dataset."""

    main: list[Table]
    own: dict[int, list[Table]]  # by model, for those with a file of their own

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


def plan(config: Config, frames: Mapping[str, Any], scratch: Path) -> Plan:
    expected = [field.name for field in plan_fields(config, config.model_names or [""], listed_classes(config), False)]
    main = {}
    for name, source in config.datasets.items():
        with reading(name):
            framed = [in_memory(f"The frame '{name}'", frames[name])] if name in frames else None
        main[name] = framed or open_tables(source, config, expected, scratch)
    labelled = [table for tables in main.values() for table in tables]
    models = _models(config, labelled)
    sources = {
        name: Sources(tables, _own_tables(config, models, name, expected, scratch)) for name, tables in main.items()
    }
    multilabel = _is_multilabel(config, models, labelled[0])
    classes = _pattern_classes(config, models, labelled, multilabel, list(sources.values()))
    planned = Plan(sources, models, multilabel, classes, plan_fields(config, models, classes, multilabel))
    for name in sources:
        for tables, fields in planned.parts(name):
            for table in tables:
                locate(table, fields)
    return planned


def _own_tables(
    config: Config, models: Sequence[str], dataset: str, expected: list[str], scratch: Path
) -> dict[int, list[Table]]:
    own = {}
    for position, model in enumerate(models):
        if source := config.model(model).path:
            paths = source.path and tuple(path.replace("{dataset}", dataset) for path in source.path)
            own[position] = open_tables(source.model_copy(update={"path": paths}), config, expected, scratch)
    return own


def _distinct(tables: Sequence[Table], field: Field, config: Config) -> set[str]:
    found: set[str] = set()
    rules = Rules(label_separator=config.label_separator)
    pieces = (reader for table in tables for reader in readers(table, [field], rules, PIECE_ROWS))
    for read in batches(pieces, PIECE_ROWS):
        column = read()[field.key].drop_nulls()
        found.update(distinct(values.set_members(column)["name"] if field.kind == "set" else column))
    return found


def _models(config: Config, tables: Sequence[Table]) -> tuple[str, ...]:
    if not config.model_column:
        return config.model_names
    found = _distinct(tables, model_field(config), config)
    if "" in found or not 0 < len(found) <= MOST_MODELS:
        raise InputError(
            f"The column '{config.model_column}' holds {'an empty cell' if '' in found else f'{len(found):,} models'}, "
            f"expected 1 to {MOST_MODELS} model names. Check model_column."
        )
    gated = [model for gate in config.gates for model in gate.models or ()]
    for name in [*config.models, *filter(None, [config.baseline]), *gated]:
        if name not in found:
            raise InputError(f"The column '{config.model_column}' has no model '{name}'.{one_of(name, sorted(found))}")
    return tuple(config.models or sorted(found, key=natural_order))


def _is_multilabel(config: Config, models: Sequence[str], table: Table) -> bool:
    patterned = any(
        PLACEHOLDER in (name or "") for name in [config.label, *(config.model(m).prediction for m in models)]
    )
    if config.task:
        if patterned and config.task != "multilabel":
            raise InputError(
                f"A label or prediction pattern makes a multilabel task, but task is {config.task}. Mend one."
            )
        return config.task == "multilabel"
    if patterned:
        return True
    positions, constants = locate(table, [Field("label", config.label, "set")])
    position = positions["label"][0]
    with reading(table.name):
        pieces = [] if position in constants else table.pieces(max(1000, table.rows // 1000))
        piece = next(iter(pieces), None)
        first = piece.read({position: "anything"}).to_series() if piece else pl.Series()
        if first.dtype in (pl.List, pl.Array):
            return True
        text = first.cast(pl.String, strict=False).drop_nulls() if values.is_text(first) else pl.Series(dtype=pl.String)
    if text.str.contains(config.label_separator, literal=True).any():
        raise InputError(
            f"{table.name}, column '{config.label}': labels hold '{config.label_separator}', as sets of labels do. "
            "Set task: multilabel, or task: multiclass if each is one class."
        )
    return not text.is_empty() and bool(text.str.contains(r"^\[.*\]$").all())


def _pattern_classes(
    config: Config, models: Sequence[str], tables: Sequence[Table], multilabel: bool, sources: Sequence[Sources]
) -> tuple[str, ...]:
    keys = [config.model(name) for name in models]
    if config.classes or not any(PLACEHOLDER in (own.prediction or "") + config.label or own.scores for own in keys):
        return tuple(listed_classes(config))
    if PLACEHOLDER in config.label:
        others = {field.name for field in plan_fields(config, models, (), True)}
        header = [name for name in tables[0].header if name not in others]
        if not (named := pattern_classes(config.label, header)):
            raise InputError(f"No column of {tables[0].name} fits the pattern '{config.label}'. Check label.")
        return tuple(dict.fromkeys(named.values()))
    for name, own in zip(models, keys, strict=True):
        if isinstance(own.scores, str) and PLACEHOLDER not in own.scores:
            raise InputError(f"The scores of the model '{name}' are one list column. Give its order under classes.")
    found = _distinct(tables, Field("label", config.label, "set" if multilabel else "label"), config)
    mapped = [label_text(name) for own in keys if isinstance(own.scores, dict) for name in own.scores]
    for position, own in enumerate(keys):
        if own.prediction and PLACEHOLDER not in own.prediction:
            holders = [table for source in sources for table in source.own.get(position, source.main)]
            found |= _distinct(holders, Field("label", own.prediction, "set" if multilabel else "label"), config)
    if not multilabel:
        found -= set(markers_of_empty(found, config))
        check_labels(Counter(dict.fromkeys(found, 2)), config.label, config)
    names = list(dict.fromkeys([*mapped, *sorted(found, key=natural_order)]))
    folded = {binary_key(name): name for name in reversed(names)}
    return tuple(name for name in names if multilabel or len(folded) > 2 or name in folded.values())
