"""Works out how a run's labels, predictions and scores are laid out, from the first rows of their columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.config import Config
from evalreport.data import answers, scores, values
from evalreport.data.categories import distinct
from evalreport.data.fields import PLACEHOLDER, Field, plan_fields
from evalreport.data.rules import Rules
from evalreport.data.sample import Holders, distinct_values, first_values
from evalreport.data.scored_classes import names_in_order, scored_classes
from evalreport.data.separators import check_separator
from evalreport.errors import InputError
from evalreport.spelling import config_key, natural_order


@dataclass(frozen=True)
class Shape:
    multilabel: bool
    classes: tuple[str, ...]  # that fill the patterns and lists; empty where there are none
    fields: list[Field]


def find_shape(config: Config, models: Sequence[str], holders: Holders, order: Sequence[str]) -> Shape:
    """`order` is that of the label column, if it has one."""
    plain = [field for field in plan_fields(config, models, (), False) if PLACEHOLDER not in field.column]
    samples = {}
    for field in (field for field in plain if field.holds_classes):
        with first_values(holders(field), field) as column:
            samples[field] = column
    multilabel = _is_multilabel(config, models, samples, holders)
    lists = [field for field, column in samples.items() if multilabel or holds_lists(column)]
    lengths = _hot_lengths(lists, holders, config.label_separator)
    if multilabel:
        _check_separator(config, {field: samples[field] for field in lists if field.key not in lengths}, holders)
    named = {field.key: _score_names(field, holders) for field in plain if field.kind == "scores"}
    classes = scored_classes(config, models, holders, multilabel, lengths, named, order)
    fields = []
    for field in plan_fields(config, models, classes, multilabel):
        if field.key in lengths:
            field = replace(field, kind="hot")
        elif named.get(field.key):
            field = replace(field, names=names_in_order(field, named[field.key], classes, config))
        fields.append(field)
    _check_spellings(config, fields, classes)
    if config.allows_pending and fields[0].kind == "set":
        raise InputError(
            f"on_missing: an empty cell in '{config.label}' means that no class applies, so it cannot mean pending. "
            "Give the labels as a column of 0 and 1 for each class, or as lists of 0 and 1, and leave those empty."
        )
    return Shape(multilabel, classes, fields)


def holds_lists(column: pl.Series) -> bool:
    if not values.is_text(column):
        return column.dtype in (pl.List, pl.Array)
    text = values.unwrapped(column.cast(pl.String).drop_nulls())
    text = text.filter(text != "")
    return not text.is_empty() and bool(text.str.contains(r"(?s)^\[.*\]$").all())


def _is_split(column: pl.Series, separator: str) -> bool:
    return values.is_text(column) and column.cast(pl.String).str.contains(separator, literal=True).any()


def _is_multilabel(config: Config, models: Sequence[str], samples: Mapping[Field, pl.Series], holders: Holders) -> bool:
    if config.task:
        return config.task == "multilabel"
    if any(PLACEHOLDER in (name or "") for name in [config.label, *(config.model(one).prediction for one in models)]):
        return True
    label, column = next(iter(samples.items()))
    if _is_split(column, config.label_separator):
        raise InputError(
            f"{holders(label)[0].name}, column '{config.label}': labels hold '{config.label_separator}', as sets of "
            "labels do. Set task: multilabel, or task: multiclass if each is one class."
        )
    return holds_lists(column)


def _hot_lengths(fields: Sequence[Field], holders: Holders, separator: str) -> dict[str, int]:
    """Of the fields that hold lists of indicators. One that says [0, 1] throughout goes by the others."""

    def is_telling(column: pl.Series) -> bool:
        return not answers.could_be_either(values.label_sets(column, separator))

    sure, unsure = dict[str, int | None](), dict[str, int | None]()
    for field in fields:
        with first_values(holders(field), field, is_telling) as column:
            (sure if is_telling(column) else unsure)[field.key] = answers.hot_length(
                values.label_sets(column, separator)
            )
    return {key: length for key, length in (sure | unsure if all(sure.values()) else sure).items() if length}


def _check_separator(config: Config, samples: Mapping[Field, pl.Series], holders: Holders) -> None:
    """Text that never holds the separator may be joined by something else."""
    separator, rules = config.label_separator, Rules.of(config, multilabel=True)
    unsplit = [own for own, column in samples.items() if not holds_lists(column) and not _is_split(column, separator)]
    if unsplit and "label_separator" not in config.model_fields_set:
        names = {own: distinct_values(holders(own), [replace(own, kind="set")], rules)[own.key] for own in samples}
        check_separator({name for own in unsplit for name in names[own]}, set().union(*names.values()), config)


def _score_names(field: Field, holders: Holders) -> list[str]:
    with first_values(holders(field), field) as column:
        named = scores.named_scores(scores.shaped(column))
    return [] if named is None else sorted(distinct(named["name"]), key=natural_order)


def _check_spellings(config: Config, fields: Sequence[Field], classes: Sequence[str]) -> None:
    """These keys go by what a cell holds, so they would quietly miss a class that is a column or a position."""
    rules = Rules.of(config)
    marked = [field for field in fields if field.kind in ("indicator", "hot")]
    ignored = rules.ignored if any(field.is_label for field in marked) else ()
    for setting, values_ in {"ignore_labels": ignored, "aliases": rules.aliases if marked else ()}.items():
        if clashing := [name for name in classes if config_key(name) in values_]:
            raise InputError(
                f"{setting}: '{clashing[0]}' is a class with its own indicator in '{marked[0].column}', and this key "
                "applies to the indicators' values. Remove it; to mean a value, give the classes names under classes."
            )
