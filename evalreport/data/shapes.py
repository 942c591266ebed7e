"""Works out how labels, predictions and scores are laid out, and the classes that fill their patterns and lists."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.config import Config
from evalreport.data import answers, scores, values
from evalreport.data.categories import distinct
from evalreport.data.fields import NO_SCORES, PLACEHOLDER, Field, pattern_classes, plan_fields
from evalreport.data.labels import (
    StrayLabel,
    check_labels,
    check_separator,
    in_order,
    listed_classes,
    markers_of_empty,
    quoted,
)
from evalreport.data.predicted import by_position, respelling
from evalreport.data.read.table import Table
from evalreport.data.rules import Rules
from evalreport.data.sample import distinct_values, first_values
from evalreport.data.spelling import binary_key, config_key, label_text, natural_order
from evalreport.errors import InputError

Holders = Callable[[Field], list[Table]]  # the tables of all datasets that hold a field


@dataclass(frozen=True)
class Shape:
    multilabel: bool
    classes: tuple[str, ...]  # that fill the patterns and lists; empty where there are none
    fields: list[Field]


def find_shape(config: Config, models: Sequence[str], holders: Holders, order: Sequence[str]) -> Shape:
    """`order` is that of the label column, if it has one."""
    patterned = any(
        PLACEHOLDER in (name or "") for name in [config.label, *(config.model(m).prediction for m in models)]
    )
    plain = [field for field in plan_fields(config, models, (), False) if PLACEHOLDER not in field.column]
    lengths, has_lists = {}, False
    for field in (field for field in plain if field.holds_classes):
        with first_values(holders(field), field) as column:
            is_lists = holds_lists(column)
            if field.is_label and not patterned:
                has_lists = is_lists
                _check_single_labels(config, column, holders(field)[0].name)
            is_multilabel = config.task == "multilabel" or (not config.task and (patterned or has_lists))
            if (is_lists or is_multilabel) and (
                length := answers.hot_length(values.label_sets(column, config.label_separator))
            ):
                lengths[field.key] = length
    multilabel = config.task == "multilabel" if config.task else patterned or has_lists
    named = {field.key: _score_names(field, holders) for field in plain if field.kind == "scores"}
    classes = _classes(config, models, holders, multilabel, lengths, named, order)
    fields = []
    for field in plan_fields(config, models, classes, multilabel):
        if field.key in lengths:
            field = replace(field, kind="hot")
        elif named.get(field.key):
            field = replace(field, names=_names_in_order(field, named[field.key], classes, config))
        fields.append(field)
    return Shape(multilabel, classes, fields)


def holds_lists(column: pl.Series) -> bool:
    if not values.is_text(column):
        return column.dtype in (pl.List, pl.Array)
    text = values.unwrapped(column.cast(pl.String).drop_nulls())
    text = text.filter(text != "")
    return not text.is_empty() and bool(text.str.contains(r"(?s)^\[.*\]$").all())


def _check_single_labels(config: Config, column: pl.Series, table: str) -> None:
    mark = config.label_separator
    if not config.task and values.is_text(column) and column.cast(pl.String).str.contains(mark, literal=True).any():
        raise InputError(
            f"{table}, column '{config.label}': labels hold '{mark}', as sets of labels do. "
            "Set task: multilabel, or task: multiclass if each is one class."
        )


def _score_names(field: Field, holders: Holders) -> list[str]:
    with first_values(holders(field), field) as column:
        named = scores.named_scores(scores.shaped(column))
    return [] if named is None else sorted(distinct(named["name"]), key=natural_order)


def _meanings(names: Sequence[str], classes: Sequence[str] | set[str], config: Config) -> list[str]:
    """The class that each name of a score stands for."""
    names = list(map(Rules.of(config).meaning, names))
    positions = by_position(names, classes, config)
    return [positions.get(name, name) for name in names]


def _names_in_order(field: Field, names: Sequence[str], classes: Sequence[str], config: Config) -> tuple[str, ...]:
    spelling = binary_key if len(classes) == 2 else str
    by_class = dict(zip(map(spelling, _meanings(names, classes, config)), names, strict=True))
    if len(names) != len(classes) or by_class.keys() != {*map(spelling, classes)}:
        lacking = {*map(spelling, classes)} - by_class.keys()
        fix = NO_SCORES if len(lacking) < len(classes) - 1 and lacking else "List the classes, in order, under classes."
        raise InputError(
            f"The column '{field.name}' has scores for {quoted(names)}, but the classes are {quoted(classes)}. {fix}"
        )
    return tuple(by_class[spelling(name)] for name in classes)


def _classes(
    config: Config,
    models: Sequence[str],
    holders: Holders,
    multilabel: bool,
    lengths: Mapping[str, int],
    named: Mapping[str, Sequence[str]],
    order: Sequence[str],
) -> tuple[str, ...]:
    """`lengths` are those of the lists of indicators, and `named` the names in each column of scores."""
    keys = [config.model(name) for name in models]
    by_class = lengths or any(PLACEHOLDER in (own.prediction or "") + config.label or own.scores for own in keys)
    if config.classes or not by_class:
        return tuple(listed_classes(config))
    if PLACEHOLDER in config.label:
        return _of_label_pattern(config, models, holders(Field("label", config.label, "label"))[0])
    if lengths:
        return tuple(map(str, range(max(lengths.values()))))
    for field in plan_fields(config, models, (), multilabel):
        if field.kind == "scores" and not named[field.key]:
            name = models[field.model or 0]
            raise InputError(f"The scores of the model '{name}' are one list column. Give its order under classes.")
    labels, predictions = _written_classes(config, models, holders, multilabel)
    mapped = [label_text(name) for own in keys if isinstance(own.scores, dict) for name in own.scores]
    scored = {meaning for names in named.values() for meaning in _meanings(names, labels, config)}
    found = {*labels, *scored}
    for column, written in predictions.items():
        try:
            changes = respelling(written, column, {*labels, *scored, *mapped}, config, multilabel)
        except StrayLabel:  # the first pass will name its row
            continue
        if not config.stray_predictions:
            found |= {changes.get(value) or value for value in written}
    if not multilabel:
        found -= set(markers_of_empty(found, config))
        check_labels(Counter(dict.fromkeys(found, 2)), config.label, config)
    else:
        check_separator(found, config)
    names = list(dict.fromkeys([*mapped, *in_order(found, order)]))
    folded = {binary_key(name): name for name in reversed(names)}
    return tuple(name for name in names if multilabel or len(folded) > 2 or name in folded.values())


def _of_label_pattern(config: Config, models: Sequence[str], table: Table) -> tuple[str, ...]:
    others = {field.name for field in plan_fields(config, models, (), True)}
    header = [name for name in table.header if name not in others]
    if not (named := pattern_classes(config.label, header)):
        raise InputError(f"No column of {table.name} fits the pattern '{config.label}'. Check label.")
    return tuple(dict.fromkeys(named.values()))


def _written_classes(
    config: Config, models: Sequence[str], holders: Holders, multilabel: bool
) -> tuple[set[str], dict[str, set[str]]]:
    """The labels, and the values of each column of predictions."""
    rules = Rules.of(config, multilabel)
    label, *others = (field for field in plan_fields(config, models, (), multilabel) if field.holds_classes)
    beside = [field for field in others if holders(field) == holders(label)]
    found = distinct_values(holders(label), [label, *beside], rules)
    for field in (field for field in others if field not in beside):
        own = distinct_values(holders(field), [field], rules)[field.key]
        found[field.key] = {value for value in own if config_key(value) not in rules.ignored}
    labels = found[label.key] - set(() if multilabel else markers_of_empty(found[label.key], config))
    return labels, {field.name: found[field.key] for field in others}
