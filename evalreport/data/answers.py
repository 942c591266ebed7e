"""A column of labels or predictions in: single classes, sets, indicators or lists of them. Clean ones out."""

from collections.abc import Callable, Sequence

import polars as pl

from evalreport.data import values
from evalreport.data.categories import Fault, distinct, first_row, look_up
from evalreport.data.fields import Field
from evalreport.data.rules import Respelling, Rules
from evalreport.spelling import EMPTY_MARKERS, binary_key, config_key, label_text, trim

_INDICATES = {"-1": -1, "0": 0, "no": 0, "n": 0, "f": 0, "1": 1, "yes": 1, "y": 1, "t": 1}
_DROPPED = "\0"


def is_ignored(field: Field, raw: pl.Series, rules: Rules) -> pl.Series:
    """For each row, whether its label, or one of its labels, is under `ignore_labels`."""

    def marked(labels: pl.Series) -> pl.Series:
        spellings = (str, rules.meaning)
        return look_up(labels, lambda one: any(config_key(of(one)) in rules.ignored for of in spellings), pl.Boolean)

    if field.kind in ("label", "indicator"):
        return marked(values.labels(raw))
    members = values.set_members(values.label_sets(raw, rules.label_separator))
    return pl.repeat(False, len(raw), eager=True).scatter(members["row"].filter(marked(members["name"])), True)


def _changed(column: pl.Series, change: Callable[[str], str | None]) -> pl.Series:
    if all(change(value) == value for value in distinct(column.drop_nulls())):
        return column
    return look_up(column.fill_null(""), lambda value: change(value) if value else None, pl.Categorical)


def single(field: Field, raw: pl.Series, rules: Rules) -> pl.Series:
    empty = ("",) if rules.keeps_strays and not field.is_label else rules.empty_labels
    return _changed(values.labels(raw), lambda label: None if (own := rules.meaning(label)) in empty else own)


def sets(raw: pl.Series, rules: Rules) -> pl.Series:
    found = values.label_sets(raw, rules.label_separator)
    if repeats_indicators(found.head(100)):
        raise Fault("found lists of 0 and 1, where other rows hold sets of classes. Export them all alike.")
    return _with_members(found, rules.meaning) if rules.aliases else found


def _with_members(sets: pl.Series, change: Callable[[str], str]) -> pl.Series:
    written = sets.explode(empty_as_null=True).drop_nulls().unique()
    changes = {member: change(label_text(trim(member))) for member in written}
    return sets.list.eval(pl.element().replace(changes)) if changes else sets


def respelt(column: pl.Series, respelling: Respelling) -> pl.Series:
    """Of single predictions, or sets of them."""
    if column.dtype != pl.List:
        return _changed(column, lambda value: respelling.get(value, value))
    column = _with_members(column, lambda value: value and (respelling.get(value, value) or _DROPPED))
    return column.gather(pl.int_range(len(column), eager=True).set(column.list.contains(_DROPPED), None))


def _digits(sets: pl.Series) -> pl.DataFrame:
    """The members, with `is_digit` for 0 and 1, and `is_code` also for the negative numbers that mark an unknown."""
    members = values.set_members(sets)
    members = members.filter(~pl.col("name").cast(pl.String).str.to_lowercase().is_in([*EMPTY_MARKERS, "nan"]))
    text = look_up(members["name"], binary_key, pl.String)
    return members.with_columns(is_digit=text.is_in(["0", "1"]), is_code=text.str.contains(r"^(0|1|-\d+)$"))


def repeats_indicators(sets: pl.Series) -> bool:
    """Mostly 0 and 1, in lists of much one length, and one of them twice in a row, which a set would not have."""
    members = _digits(sets)
    codes, lengths = members.filter("is_code"), members["row"].unique_counts()
    repeating = codes.filter(codes.is_duplicated())["row"].n_unique()
    if not repeating or 2 * codes.height < members.height:
        return False
    return 2 * repeating > len(lengths) or 3 * (lengths == max(lengths.mode().sort()[-1], 2)).sum() >= 2 * len(lengths)


def could_be_either(sets: pl.Series) -> bool:
    """[0, 1] marks the second of two classes, or names both."""
    text = _digits(sets).group_by("row").agg(pl.col("name").cast(pl.String).str.join(","))["name"]
    return bool((text == "0,1").all())


def hot_length(sets: pl.Series) -> int | None:
    """The lists' length, if they are indicators by position and no sets of classes."""
    lengths = _digits(sets).group_by("row").agg(pl.len(), pl.col("is_digit").all())
    alike = lengths["is_digit"].all() and lengths["len"].n_unique() == 1 and lengths["len"][0] > 1
    return int(lengths["len"].mode().sort()[-1]) if alike or repeats_indicators(sets) else None


def indicators(raw: pl.Series, rules: Rules) -> pl.Series:
    """1, 0 or -1, and null where empty. Only the whole dataset shows whether -1 stands for 0 or beside it."""
    column = _changed(values.labels(raw), rules.meaning).fill_null("")
    for value in distinct(column):
        if binary_key(value) not in (*_INDICATES, *EMPTY_MARKERS):
            raise Fault(
                f"found '{value:.60}', expected 0 or 1, or true or false. Correct it, say what it means under "
                "aliases, or leave such rows out with ignore_labels.",
                first_row(column == value),
            )
    return look_up(column, lambda value: _INDICATES.get(binary_key(value)), pl.Int8)


def hot(raw: pl.Series, rules: Rules) -> list[pl.Series]:
    """A list of indicators in each row. An empty one gives nulls."""
    lists, count = values.label_sets(raw, rules.label_separator), len(rules.classes)
    is_empty = lists.list.join("").str.strip_chars().str.to_lowercase().is_in(EMPTY_MARKERS)
    if (row := first_row((lists.list.len() != count) & ~is_empty)) is not None:
        raise Fault(
            f"found a list of {len(lists[row])} indicators, expected {count}, one for each class. "
            "Correct it, or list every class, in order, under classes.",
            row,
        )
    return [lists.list.get(position, null_on_oob=True) for position in range(count)]


def one_hot(columns: Sequence[pl.Series], classes: Sequence[str]) -> pl.Series:
    """The class of each row's one true indicator. Null where one is empty."""
    frame = pl.DataFrame(column == 1 for column in columns).cast(pl.UInt32)
    ones = frame.sum_horizontal(ignore_nulls=False)
    if (row := first_row(ones != 1)) is not None:
        raise Fault(
            f"found {ones[row]} classes marked, expected exactly one. Correct the row, or set task: multilabel.", row
        )
    position = pl.DataFrame(column * at for at, column in enumerate(frame)).sum_horizontal(ignore_nulls=False)
    return pl.Series(classes, dtype=pl.Categorical).gather(position)
