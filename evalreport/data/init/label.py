"""Finds the true class: by its name, and by what the scores predict."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, as_list, patterns, quoted
from evalreport.data.init.evidence import agrees, is_copy, separation
from evalreport.data.init.outputs import is_confidence
from evalreport.data.init.profiles import Profile
from evalreport.data.label_faults import likely_markers
from evalreport.data.positive import MINORITY
from evalreport.errors import InputError
from evalreport.spelling import CONVENTIONAL_PAIRS, binary_key, natural_order
from evalreport.wording import listed

_FAMILY = re.compile(r"((?:y_)?(?:true|labels?|target|actual|y)[_.:-])(.+)", re.IGNORECASE)


def put_label(draft: Draft, data: str, given: str | None) -> Target:
    if given is None and (target := _indicator_family(draft)):
        return target
    label = draft.unused[given] if given else _choose(list(draft.unused.values()), data)
    draft.take(label.name)
    if not label.counts:
        what = "numbers that are not whole" if label.is_numeric and label.labels is None else "too many values"
        raise InputError(f"The column '{label.name}' of {data} holds {what}, so it is no class. Name another.")
    markers = [] if label.holds_sets else _markers(label, draft)
    classes = label.classes - set(markers)
    shown = f"a list of {len(classes)} indicators" if label.is_hot else listed(sorted(classes, key=natural_order))
    draft.put("label", quoted(label.name), f"the true class: {shown}")
    if label.holds_sets:
        return _put_task(draft, Target(label.name, classes, label.labels), label.separator)
    if markers:
        draft.put("ignore_labels", as_list(markers), "marks rows without a label")
    labels = label.labels if label.labels is None else label.labels.set(label.labels.is_in(markers), None)
    is_binary = len(set(map(binary_key, classes))) <= 2
    return Target(label.name, classes, labels, _positive(draft, label, classes) if is_binary else None)


def _markers(label: Profile, draft: Draft) -> list[str]:
    """A negative label is a class if it has a score of its own, or if it is predicted and is not PyTorch's -100."""
    if not (markers := likely_markers(label.classes)) or patterns(label.classes, draft.unused.values()):
        return []
    outputs = [column for column in draft.unused.values() if names.mentions(column.name, names.PREDICTION)]
    return [value for value in markers if value == "-100" or not any(value in own.classes for own in outputs)]


def _put_task(draft: Draft, target: Target, separator: str | None = None) -> Target:
    if target.multilabel:
        draft.put("task", "multilabel", "each row holds a set of classes")
    else:
        draft.put("task", "multiclass", "each row marks exactly one class")
    if separator not in (None, "|"):
        draft.put("label_separator", quoted(separator or ""), "between a row's classes")
    return target


def _indicator_family(draft: Draft) -> Target | None:
    """Such as true_cat and true_dog: a prefix for truth that several yes-or-no columns share."""
    families: dict[str, dict[str, Profile]] = {}
    for name, column in draft.unused.items():
        parts = _FAMILY.fullmatch(name)
        is_marked = column.is_indicator or column.classes == {"-1", "0", "1"}
        if parts and is_marked and not names.mentions(parts[2], names.PREDICTION, names.TRUTH, "test"):
            families.setdefault(parts[1], {})[parts[2]] = column
    prefix, columns = next(((prefix, own) for prefix, own in families.items() if len(own) > 1), ("", {}))
    if not columns and len(columns := _scored_indicators(draft)) < 2:
        return None
    draft.put("label", quoted(f"{prefix}{{class}}"), f"a yes-or-no column for each of {listed(sorted(columns))}")
    if not prefix:
        draft.put("classes", as_list(columns), "each has a column of labels and one of scores")
    draft.take(*(column.name for column in columns.values()))
    if {"-1", "0"} <= {value for column in columns.values() for value in column.classes}:
        draft.put("ignore_labels", "[-1]", "if -1 is unknown; if it means no, write aliases: {-1: 0}")
    ones = ("1", "true", "yes", "y", "t")
    marked = [
        pl.when(column.labels.str.to_lowercase().is_in(ones)).then(pl.lit(name))
        for name, column in columns.items()
        if column.labels is not None
    ]
    sets = pl.select(pl.concat_list(marked).list.drop_nulls()).to_series()
    labels = sets.list.first() if (sets.list.len() == 1).all() else None
    return _put_task(draft, Target(f"{prefix}{{class}}", set(columns), labels))


def _scored_indicators(draft: Draft) -> dict[str, Profile]:
    """Such as toxic and insult, beside toxic_pred and insult_pred."""
    families: dict[str, dict[str, Profile]] = {}
    scores = [own.name for own in draft.unused.values() if own.is_probability]
    for name, column in draft.unused.items():
        for pattern in (own.replace(name, "{class}") for own in scores if column.is_indicator and name in own):
            if names.mentions(pattern, names.SCORE, names.PREDICTION) and not names.mentions(name, names.PREDICTION):
                families.setdefault(pattern, {})[name] = column
    return max(families.values(), key=len, default={})


def _positive(draft: Draft, label: Profile, classes: set[str]) -> str:
    keys = {binary_key(value): value for value in classes}
    for pair in CONVENTIONAL_PAIRS:
        if set(keys) <= set(pair):
            return keys.get(pair[1], pair[1])
    if len(says_so := [keys[key] for key in keys if key.rstrip(".") in ("pos", "positive", "true")]) == 1:
        draft.put("positive", quoted(says_so[0]), "going by its name")
        return says_so[0]
    rarer = min(sorted(classes), key=label.counts.__getitem__)
    is_clear = label.counts[rarer] < MINORITY * sum(label.counts[value] for value in classes)
    draft.put("positive", quoted(rarer), "the rarer class" if is_clear else "a guess between even classes: check it")
    return rarer


def _choose(columns: Sequence[Profile], data: str) -> Profile:
    unfit = (names.PREDICTION, names.WEIGHT, names.CORRECT)
    able = [
        column
        for column in columns
        if column.counts
        and not column.lists_every_class
        and not names.mentions(column.name, *unfit)
        and (_by_name(column, columns) > 1 or not names.mentions(column.name, names.ID, names.SCORE))
    ]
    if not able:
        raise InputError(
            f"No column of {data} looks like the true class. Name it with --label. "
            f"Its columns are: {', '.join(column.name for column in columns)}"
        )
    able.sort(key=lambda column: (-_by_name(column, columns), not _has_class_scores(column, columns)))
    able = [column for at, column in enumerate(able) if not any(_same(column, other) for other in able[:at])]
    # Where `Label` and `Score` are a classifier's answer, the truth is the column that it agrees with.
    if _is_an_answer(able[0], columns) and (truths := [own for own in able[1:] if _agree(own, able[0])]):
        able = truths
    rank = _by_name(able[0], columns)
    named = [column for column in able if _by_name(column, columns) == rank] if rank else []
    fitting = [column for column in able if _is_predicted(column, columns)]
    if len(named) == 1 and rank > 1:
        # A column that a score's threshold gives exactly may be the prediction, whatever its name.
        rivals = [own for own in fitting if _agree(own, named[0])] if _is_cut_from_a_score(named[0], columns) else []
        return _the_one([*named, *rivals], data)
    pool = [column for column in named if column in fitting] or [*named, *fitting] or able
    pool = _narrowed(pool, lambda column: _has_class_scores(column, columns))
    pool = _narrowed(pool, lambda column: not _is_cut_from_a_score(column, columns))
    pool = _narrowed(pool, lambda column: len(column.classes) > 1)
    if not any(_has_class_scores(column, columns) or _is_echoed(column, columns) for column in pool):
        pool = _narrowed(pool, lambda column: len(set(map(binary_key, column.classes))) == 2)  # for a single score
    return _the_one(pool, data)


def _the_one(pool: Sequence[Profile], data: str) -> Profile:
    if len(pool) > 1:
        raise InputError(
            f"Several columns of {data} could be the true class: {listed([column.name for column in pool], 10)}. "
            "Name one with --label."
        )
    return pool[0]


def _narrowed(pool: list[Profile], holds: Callable[[Profile], bool]) -> list[Profile]:
    return list(filter(holds, pool)) or pool


def _same(first: Profile, second: Profile) -> bool:
    return first.labels is not None and second.labels is not None and is_copy(first.labels, second.labels)


def _agree(first: Profile, second: Profile) -> bool:
    return first.labels is not None and second.labels is not None and agrees(first.labels, second.labels)


def _is_an_answer(column: Profile, columns: Sequence[Profile]) -> bool:
    """It is called label, and stands beside a confidence that no prediction claims."""
    is_claimed = any(names.mentions(own.name, names.PREDICTION) for own in columns)
    has_confidence = any(is_confidence(own, max(len(column.classes), 2)) for own in columns)
    return (
        names.words(column.name)[-1:] == ["label"]
        and _by_name(column, columns) < 3
        and has_confidence
        and not is_claimed
    )


def _by_name(column: Profile, columns: Sequence[Profile]) -> int:
    """3 says truth, 2 label, and 1 an outcome or what a score is named after. Any other word in it makes that 1."""
    own = names.words(column.name)
    for rank, kind in ((3, names.TRUTH), (2, names.LABEL)):
        if names.mentions(column.name, kind):
            is_pure = all(
                re.fullmatch(f"{names.TRUTH}|{names.LABEL}|{names.OUTCOME}|test|name|id", word) for word in own
            )
            is_merged = column.name.endswith("_y") and any(one.name == f"{column.name[:-1]}x" for one in columns)
            return rank if is_pure and not is_merged else 1
    outputs = [other.name for other in columns if names.mentions(other.name, names.SCORE, names.PREDICTION)]
    echoed = any(
        word[:5] == theirs[:5] for word in own if len(word) > 2 for name in outputs for theirs in names.words(name)
    )
    return int(echoed or names.mentions(column.name, names.OUTCOME))


def _scores(columns: Sequence[Profile]) -> list[Profile]:
    named = [own for own in columns if own.is_numeric and names.mentions(own.name, names.SCORE, names.PREDICTION)]
    return named or [column for column in columns if column.is_probability]


def _is_cut_from_a_score(column: Profile, columns: Sequence[Profile]) -> bool:
    if column.labels is None or len(column.classes) != 2:
        return False
    is_first = column.labels == min(column.classes)
    return any(separation(own.numbers, is_first).is_perfect for own in _scores(columns) if not own.is_indicator)


def _has_class_scores(column: Profile, columns: Sequence[Profile]) -> bool:
    named = (own.scores.columns for own in columns if own.scores is not None and own.names_classes)
    numbers = [own for own in columns if own.is_numeric and not own.is_indicator]
    return any(column.classes <= set(own) for own in named) or (
        not column.is_indicator and bool(patterns(column.classes, numbers))
    )


def _is_echoed(column: Profile, columns: Sequence[Profile]) -> bool:
    """Most of its classes, which are more than a plain yes and no, turn up in a column of predictions."""
    predictions = (own for own in columns if names.mentions(own.name, names.PREDICTION))
    return not column.is_indicator and any(
        2 * len(own.classes & column.classes) > len(column.classes) for own in predictions
    )


def _is_predicted(column: Profile, columns: Sequence[Profile]) -> bool:
    if _has_class_scores(column, columns) or _is_echoed(column, columns):
        return True
    if column.labels is None:
        return False
    vectors = [own.scores for own in columns if own.scores is not None and own.scores.width == len(column.classes)]
    scores = [own for vector in vectors for own in vector]
    scores += [own.numbers for own in _scores(columns)] if len(column.classes) == 2 else []
    is_commonest = column.labels == max(column.counts, key=column.counts.__getitem__)
    return any(separation(own, is_commonest).is_clear for own in scores[:100])
