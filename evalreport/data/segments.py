"""Segment columns as categories in; each row's group, and the groups' names and order, out."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.data import dates
from evalreport.data.categories import distinct, look_up
from evalreport.data.fields import Field
from evalreport.errors import InputError, Notice, did_you_mean
from evalreport.predictions import Cuts, Segmentation
from evalreport.spelling import config_key, natural_order, trim
from evalreport.wording import bin_edges, bin_names, bin_start, column_name, group_name, listed

MOST_GROUPS = 10_000
# As pandas and R name a bin.
_INTERVAL = re.compile(r"[(\[](-?(?:inf|\d+\.?\d*(?:e[+-]?\d+)?)), ?[^,]+[)\]]", re.IGNORECASE)
Group = tuple[str, ...]  # as in a cleaned frame, "" where missing
Named = tuple[str | None, ...]  # as the report shows it


def check_group_count(count: int, name: str, slack: int = 1) -> None:
    if count > MOST_GROUPS * slack:
        raise InputError(
            f"{name} makes {count:,} groups, and the limit is {MOST_GROUPS:,}. If it is an id, remove it from "
            "segments; cut a number with bins or quantiles, and a date with every."
        )


def group_keys(frame: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return distinct(frame[keys[0]]).to_frame() if len(keys) == 1 else frame.select(keys).unique()


def quantile_cuts(fields: Sequence[Field], groups: Mapping[tuple[str, ...], set[Group]]) -> Cuts:
    """Those that made the `groups`, which are by the fields of each segmentation."""
    by_key, cuts = {field.key: field for field in fields}, {}
    for keys, found in groups.items():
        for position, field in enumerate(by_key[key] for key in keys):
            if field.cut and field.cut.quantiles:
                cuts[field.column, field.cut.quantiles] = bin_edges(group[position] for group in found)
    return cuts


@dataclass(frozen=True)
class Grouping:
    """How a segmentation's fields become each row's position in its groups."""

    segmentation: Segmentation
    keys: tuple[str, ...]
    positions: Mapping[Group, int]

    def among(self, found: Collection[Group]) -> "Grouping":
        """With only the groups that hold one of these."""
        kept = sorted({self.positions[group] for group in found})
        renumbered = {old: new for new, old in enumerate(kept)}
        segmentation = replace(self.segmentation, groups=tuple(self.segmentation.groups[old] for old in kept))
        return Grouping(segmentation, self.keys, {group: renumbered[self.positions[group]] for group in found})

    def encode(self, frame: pl.DataFrame) -> pl.Series:
        dtype = pl.UInt8 if len(self.segmentation.groups) <= 256 else pl.UInt16
        if len(self.keys) == 1:
            return look_up(frame[self.keys[0]], lambda value: self.positions[(value,)], dtype)
        known = pl.DataFrame(list(self.positions), dict.fromkeys(self.keys, pl.Categorical), orient="row")
        known = known.with_columns(position=pl.Series(list(self.positions.values()), dtype=dtype))
        return frame.select(self.keys).join(known, self.keys, "left", maintain_order="left")["position"]


def _place(field: Field, dataset: str) -> str:
    return f"Dataset '{dataset}', column '{field.name}'"


def name_groups(fields: Sequence[Field], found: set[Group], dataset: str) -> dict[Group, Named]:
    """Each group's values as the report shows them: a day becomes its period, and an empty cell None."""
    names: list[Mapping[str, str]] = []
    for position, field in enumerate(fields):
        written = {group[position] for group in found} - {""}
        if field.cut and field.cut.every:
            names.append(dates.periods(written, field.cut.every, _place(field, dataset)))
        else:
            names.append({value: value for value in written})
    return {group: tuple(name.get(value) for name, value in zip(names, group, strict=True)) for group in found}


def _rank(field: Field, value: str | None, places: Mapping[str, int]) -> tuple[object, ...]:
    if value in places:
        return (0, places[value or ""])
    if value and field.numeric:
        return (1, bin_start(value))
    if interval := _INTERVAL.fullmatch(value or ""):
        return (1, float(interval[1]), value)
    return (2, *natural_order(value))


def _places(field: Field, values: Collection[str | None], of_categories: Sequence[str]) -> dict[str, int]:
    """By the config's `order`, else by that of an ordered categorical column."""
    if not (field.cut and field.cut.order):
        return {trim(value): at for at, value in enumerate(of_categories)}
    places = {config_key(value): at for at, value in enumerate(field.cut.order)}
    return {value: places[config_key(value)] for value in values if value and config_key(value) in places}


def _compare_to(fields: Sequence[Field]) -> list[str]:
    return [field.cut.compare_to for field in fields if field.cut and field.cut.compare_to]


def compared_to(fields: Sequence[Field], groups: Iterable[Named]) -> Named | None:
    """The group that `compare_to` names."""
    wanted = [config_key(value) for value in _compare_to(fields)]
    if not wanted:
        return None
    return next((group for group in groups if [config_key(group_name([own])) for own in group] == wanted), None)


def check_named_groups(fields: Sequence[Field], groups: Sequence[Named]) -> None:
    """`groups` are those of all datasets, since one sample may well lack a rare grade."""
    for position, field in enumerate(fields):
        if field.cut and field.cut.order:
            _check_order(field, field.cut.order, {value for group in groups if (value := group[position])})
    if (wanted := _compare_to(fields)) and compared_to(fields, groups) is None:
        raise _no_such_group("compare_to", group_name(wanted), fields, groups)


def _check_order(field: Field, order: Sequence[str], values: set[str]) -> None:
    known = {config_key(value) for value in values}
    for name in order:
        if config_key(name) not in known:
            held = sorted(values, key=lambda value: _rank(field, value, {}))
            raise _no_such_group("order", name, [field], [(value,) for value in held])


def _no_such_group(key: str, name: str, fields: Sequence[Field], groups: Sequence[Named]) -> InputError:
    names = list(dict.fromkeys(map(group_name, groups)))
    held = listed([f"'{own:.60}'" for own in names], 30) or "no value"
    return InputError(
        f"{key} names '{name}', which does not occur in '{column_name([field.name for field in fields])}'. "
        f"It holds {held}.{did_you_mean(name, names) or ' Name one of those.'}"
    )


def settle_groups(
    fields: Sequence[Field], found: set[Group], dataset: str, orders: Mapping[str, Sequence[str]]
) -> tuple[Grouping, list[Notice]]:
    """`orders` are those of ordered categorical columns, by field."""
    columns, named, notices = tuple(field.name for field in fields), name_groups(fields, found, dataset), []
    if len(fields) == 1 and (cut := fields[0].cut):
        shown, where = {name for (name,) in named.values() if name}, _place(fields[0], dataset)
        notices += similar_values(shown, where)
        if cut.bins and (empty := [name for name in bin_names(cut.bins) if name not in shown]):
            notices.append(Notice("empty_group", f"{where}: no row falls in {listed(empty)}."))

    values = [{group[position] for group in named.values()} for position in range(len(fields))]
    places = [_places(field, own, orders.get(field.key, ())) for field, own in zip(fields, values, strict=True)]
    groups = tuple(sorted(set(named.values()), key=lambda group: list(map(_rank, fields, group, places))))
    check_group_count(len(groups), f"The segment '{column_name(columns)}'")
    ordered = len(fields) == 1 and bool(places[0] or fields[0].numeric or (fields[0].cut and fields[0].cut.every))
    unlisted = [value for (value, *_) in groups if value and value not in places[0]] if ordered and places[0] else []
    if unlisted:
        message = f"{_place(fields[0], dataset)}: order leaves out {listed(unlisted)}, shown last. Add what is missing."
        notices.append(Notice("not_in_order", message))
    segmentation = Segmentation(columns, groups, ordered, frozenset(unlisted), compared_to(fields, groups))
    index = {group: position for position, group in enumerate(groups)}
    positions = {group: index[name] for group, name in named.items()}
    return Grouping(segmentation, tuple(field.key for field in fields), positions), notices


def similar_values(found: set[str], where: str) -> list[Notice]:
    spellings = defaultdict(list)
    for value in sorted(found):
        spellings[unicodedata.normalize("NFKC", value).casefold().removesuffix(".")].append(f"'{value}'")
    similar = [" / ".join(values) for values in spellings.values() if len(values) > 1]
    how = "case" if len({*map(str.casefold, found)}) == len(spellings) else "case, a full stop or a letter's form"
    message = f"{where}: {listed(similar)} differ only by {how} and were kept apart. If they are one, spell them alike."
    return [Notice("similar_values", message)] if similar else []
