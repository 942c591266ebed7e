"""Which class each column of a two-dimensional array stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from evalreport.arrays.reading import Array
from evalreport.config.base import as_list
from evalreport.data.label_faults import quoted
from evalreport.errors import InputError
from evalreport.spelling import CONVENTIONAL_PAIRS, binary_key, is_number, label_text, trim, value_key

CLEARLY = 6  # standard errors
_NAME_THEM = "Name the columns in order, as in classes=model.classes_"


def _text(value: Any) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return text.lower() if isinstance(value, bool) else label_text(trim(text))


def find_classes(labels: Array, matrices: Sequence[Array], keys: Mapping[str, Any]) -> list[str]:
    """In the order of columns that have no names. By default that is scikit-learn's: the labels, sorted."""
    if keys.get("classes") is not None:
        listed = list(map(_text, as_list(keys["classes"])))
        _check_one_order(labels, matrices, listed)
        return listed
    if labels.width > 1:
        named = next((array.names for array in (labels, *matrices) if array.names), None)
        return list(map(label_text, named or map(str, range(labels.width))))
    ignored = {value_key(_text(label)) for label in as_list(keys.get("ignore_labels") or ())}
    found = [label for label in _sorted_labels(labels.columns[0]) if value_key(label) not in ignored]
    unnamed = next((array for array in matrices if not array.names), None)
    if unnamed is None:
        names = list(map(label_text, matrices[0].names or ()))
        return names if keys.get("aliases") or {*map(value_key, found)} <= {*map(value_key, names)} else found
    if keys.get("aliases"):
        raise InputError(
            f"With aliases, the labels do not show what the columns of {unnamed.argument} are. {_NAME_THEM}."
        )
    positions = list(map(str, range(unnamed.width)))
    sort_alike = labels.columns[0].dtype.is_numeric() or positions == sorted(positions)  # as text, 10 comes before 2
    if sort_alike and {positions[0], positions[-1]} <= set(found) <= set(positions):  # one between may have no row
        return positions
    if len(found) != unnamed.width:
        raise InputError(
            f"{unnamed.argument} has {unnamed.width} columns, but {labels.argument} holds {len(found):,} "
            f"{'class' if len(found) == 1 else 'classes'}: {quoted(found)}. {_NAME_THEM}."
        )
    return found


def _check_one_order(labels: Array, matrices: Sequence[Array], classes: Sequence[str]) -> None:
    unnamed = next((array for array in matrices if not array.names), None)
    if unnamed and labels.width > 1 and labels.names and [*map(value_key, labels.names)] != [*map(value_key, classes)]:
        raise InputError(
            f"The columns of {unnamed.argument} may be in the order of y_true's or of classes, which differ. Give it "
            "as a frame whose columns are named after the classes, or leave classes out."
        )


def _sorted_labels(column: pl.Series) -> list[str]:
    values = (column.explode(empty_as_null=False) if column.dtype.is_nested() else column).drop_nulls().unique()
    labels = [value for value in values.to_list() if value == value and value != ""]
    if column.dtype == pl.Enum and all(map(is_number, labels)):  # ordered numbers, which have become text
        labels = list(map(float, labels))
    return list(map(_text, sorted(labels)))


def by_class(array: Array, classes: Sequence[str]) -> dict[str, pl.Series]:
    """Columns go by their names if they have any, and else by their order."""
    if array.names is None:
        if array.width != len(classes):
            raise InputError(
                f"{array.argument} has {array.width} columns, expected one for each of the {len(classes):,} classes "
                f"{quoted(classes)}. {_NAME_THEM}."
            )
        return dict(zip(classes, array.columns, strict=True))
    columns = dict(zip(map(value_key, array.names), array.columns, strict=True))
    if array.width != len(classes) or columns.keys() != {*map(value_key, classes)}:
        raise InputError(
            f"{array.argument} has the columns {quoted(array.names)}, but the classes are {quoted(classes)}. Name each "
            "column after its class, or give .to_numpy() to take them in order. For several models, give a dict."
        )
    return {name: columns[value_key(name)] for name in classes}


def is_one_hot(labels: Array, scores: Sequence[Array]) -> bool:
    """Each row has one class, and each model's scores add up to 1, as from a softmax."""

    def add_up_to_one(array: Array) -> bool:
        numbers = [column.cast(pl.Float64, strict=False) for column in array.columns]
        return bool(((pl.select(pl.sum_horizontal(numbers, ignore_nulls=False)).to_series() - 1).abs() < 0.01).all())

    return labels.width > 1 and all(map(add_up_to_one, (labels, *scores)))


def check_order(labels: Array, scores: Array, classes: Sequence[str]) -> None:
    """Columns in another order than the classes would pass for a bad model, and every number would be wrong."""
    is_settled = scores.names is not None or list(map(value_key, classes)) == list(map(str, range(len(classes))))
    if is_settled or labels.width > 1 or labels.columns[0].dtype.is_nested():
        return
    numbers = {
        str(at): column.cast(pl.Float64, strict=False).fill_nan(None) for at, column in enumerate(scores.columns)
    }
    values = pl.exclude("label")
    # How far a column's mean within a class is from its mean in all rows, in standard errors.
    leads = (
        pl.DataFrame({"label": labels.columns[0], **numbers})
        .drop_nulls()
        .with_columns((values - values.mean()) / values.std())
        .group_by("label")
        .agg((values.mean() * pl.len().sqrt()).fill_nan(0).fill_null(0))
        .sort("label")
    )
    positions, misplaced = {value_key(name): at for at, name in enumerate(classes)}, []
    for label, *lead in leads.iter_rows():
        own = positions.get(value_key(_text(label)))
        if own is not None and lead[own] < 0 and max(lead) > CLEARLY:
            misplaced.append((classes[own], own, lead.index(max(lead))))
    if len(misplaced) > 1:
        name, own, likely = misplaced[0]
        raise InputError(
            f"{scores.argument}: column {own} was taken for the class '{name}', but column {likely} is the one that is "
            f"high on its rows. {_NAME_THEM}. To keep another order under classes, or if the model is that wrong, "
            f"name the columns themselves, as in pd.DataFrame({scores.argument}, columns=model.classes_)."
        )


def check_one_column(labels: Array, scores: Array) -> None:
    """evalreport takes the rarer of two words for the positive class, and predict_proba's second column the later."""
    column = labels.columns[0]
    if labels.width > 1 or column.dtype.is_nested() or len(found := _sorted_labels(column)) != 2:
        return
    if any({*map(binary_key, found)} == set(pair) for pair in CONVENTIONAL_PAIRS):
        return
    rows = {_text(label): count for label, count in column.alias("label").value_counts().iter_rows()}
    if rows[found[0]] < rows[found[1]]:
        raise InputError(
            f"{scores.argument} may be the score for '{found[0]}', the rarer class, or for '{found[1]}', as "
            f"predict_proba(X)[:, 1] is. Give the whole of predict_proba(X), or name its class, as in "
            f"positive='{found[0]}'."
        )
