"""The classes that fill a config's patterns and a file's lists, which must be known before the first pass."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from evalreport.config import Config
from evalreport.data.fields import NO_SCORES, PLACEHOLDER, Field, pattern_classes, plan_fields
from evalreport.data.label_faults import StrayLabel, check_labels, quoted
from evalreport.data.labels import in_order, listed_classes, markers_of_empty
from evalreport.data.predicted import by_position, respelling
from evalreport.data.read.table import Table
from evalreport.data.rules import Rules
from evalreport.data.sample import Holders, distinct_values
from evalreport.errors import InputError
from evalreport.spelling import binary_key, config_key, label_text


def _meanings(names: Sequence[str], classes: Collection[str], config: Config) -> list[str]:
    """The class that each name of a score stands for."""
    meaning = Rules.of(config).meaning
    names = [name if name in classes else meaning(name) for name in names]
    positions = by_position(names, classes, config)
    return [positions.get(name, name) for name in names]


def names_in_order(field: Field, names: Sequence[str], classes: Sequence[str], config: Config) -> tuple[str, ...]:
    spelling = binary_key if len(classes) == 2 else str
    by_class = dict(zip(map(spelling, _meanings(names, classes, config)), names, strict=True))
    if len(names) != len(classes) or by_class.keys() != {*map(spelling, classes)}:
        lacking = {*map(spelling, classes)} - by_class.keys()
        fix = NO_SCORES if len(lacking) < len(classes) - 1 and lacking else "List the classes, in order, under classes."
        raise InputError(
            f"The column '{field.name}' has scores for {quoted(names)}, but the classes are {quoted(classes)}. {fix}"
        )
    return tuple(by_class[spelling(name)] for name in classes)


def scored_classes(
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
    found = {*labels, *scored, *_ignored_but_scored(config, models, holders)}
    if config.allows_pending:  # the labels at hand may lack a class that has a score
        found |= _of_score_patterns(config, models, holders)
    for column, written in predictions.items():
        try:
            changes = respelling(written, column, {*labels, *scored, *mapped}, config, multilabel)
        except StrayLabel:  # the first pass will name its row
            continue
        if not config.stray_predictions and not scored:
            found |= {changes.get(value) or value for value in written}
    if not multilabel:
        found -= set(markers_of_empty(found, config))
        check_labels(Counter(dict.fromkeys(found, 2)), config.label, config)
    names = list(dict.fromkeys([*mapped, *in_order(found, order)]))
    folded = {binary_key(name): name for name in reversed(names)}
    return tuple(name for name in names if multilabel or len(folded) > 2 or name in folded.values())


def _ignored_but_scored(config: Config, models: Sequence[str], holders: Holders) -> set[str]:
    """A label that is left out is still a class that a model can give its top score to."""
    rules, found = Rules.of(config), set()
    for position, name in enumerate(models if rules.ignored or rules.aliases else ()):
        if isinstance(pattern := config.model(name).scores, str) and PLACEHOLDER in pattern:
            table = holders(Field("score", pattern, "score", position))[0]
            scored = set(pattern_classes(pattern, table.header).values())
            found |= {own for own in scored if config_key(own) in rules.ignored}
            if merged := sorted(
                own for own in scored - {*rules.aliases.values()} if rules.meaning(own) in scored - {own}
            ):
                raise InputError(
                    f"aliases: '{merged[0]}' has a score of its own in {table.name}, so it is no other spelling of "
                    f"'{rules.meaning(merged[0])}'. To merge two classes, add up their scores in the export."
                )
    return found


def _of_score_patterns(config: Config, models: Sequence[str], holders: Holders) -> set[str]:
    """The classes for which every model with a pattern has a column."""
    others, meaning, by_model = (
        {field.name for field in plan_fields(config, models, (), False)},
        Rules.of(config).meaning,
        [],
    )
    for position, name in enumerate(models):
        if isinstance(pattern := config.model(name).scores, str) and PLACEHOLDER in pattern:
            header = holders(Field("score", pattern, "score", position))[0].header
            named = pattern_classes(pattern, [column for column in header if column not in others])
            by_model.append(set(map(meaning, named.values())))
    return set.intersection(*by_model) if by_model else set()


def _of_label_pattern(config: Config, models: Sequence[str], table: Table) -> tuple[str, ...]:
    others = {field.name for field in plan_fields(config, models, (), True)}
    header = [name for name in table.header if name not in others]
    if not (named := pattern_classes(config.label, header)):
        raise InputError(f"No column of {table.name} fits the pattern '{config.label}'. Check label, or list classes.")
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
