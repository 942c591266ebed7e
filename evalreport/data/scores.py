"""One column with a score for each class in, as a list, a vector, a map or records; a column for each class out."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from evalreport.data import values
from evalreport.data.categories import Fault, distinct, first_row, look_up
from evalreport.data.nested import decoded, only_item
from evalreport.data.numbers import numbers
from evalreport.spelling import binary_key

EVERY_CLASS = "Export one score for every class in each row, not only the top ones."
_SPARK_FIELDS = {"type", "size", "indices", "values"}
_SPARSE_TEXT = r"^\((\d+), ?(\[.*?\]), ?(\[.*\])\)$"
_NAMED_TEXT = r"""^[\[\s]*(\{[^}]*:|[\[(]\s*["'])"""
_SCORE_NAME = re.compile("score|prob|conf|logit|value", re.IGNORECASE)
_CLASS_NAME = re.compile("label|class|name|categor|key", re.IGNORECASE)


def shaped(column: pl.Series) -> pl.Series:
    """As lists of numbers where the scores go by position, and else as records, maps or lists of pairs."""
    if values.is_text(column):
        column = _parsed(column)
    if isinstance(column.dtype, pl.Struct) and {"values"} <= set(column.struct.fields) <= _SPARK_FIELDS:
        return _dense(column)
    if isinstance(column.dtype, pl.Map):
        return column.map.entries()
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if isinstance(column.dtype, pl.List) and column.dtype.inner == pl.List:
        column = only_item(column)
    if column.dtype not in (pl.List, pl.Struct, pl.Null):
        raise Fault("found single values, expected a score for each class in each row. For one score, use score.")
    return column


def _parsed(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars()
    if text.str.contains(_NAMED_TEXT).any():
        return decoded(text)
    text = values.unwrapped(values.filled_text(text))
    if text.str.contains(_SPARSE_TEXT).any():
        sparse = text.str.replace(_SPARSE_TEXT, '{"size": $1, "indices": $2, "values": $3}')
        return decoded(sparse.str.replace(r"^(\[.*\])$", '{"values": $1}'))
    items = values.items(text.str.replace(r"(?s)^\[(\[[^\[]*\])\]$", "$1")).str.extract_all(r"[^\s,;|]+")
    number = pl.element().cast(pl.Float64, strict=False).fill_null(float("nan"))
    return items.list.eval(pl.when(~pl.element().is_in(["null", "None", "NULL"])).then(number))


def _dense(vectors: pl.Series) -> pl.Series:
    """A sparse vector of Spark's lists the indices of its values, and the rest are 0."""
    parts = vectors.struct.unnest().with_row_index("row")
    dense = parts["values"].cast(pl.List(pl.Float64))
    if not {"size", "indices"} <= set(parts.columns) or not (is_sparse := parts["size"].is_not_null()).any():
        return dense
    sparse = parts.with_columns(dense, pl.col("indices").cast(pl.List(pl.Int64))).filter(is_sparse)
    size, indices = sparse["size"][0], pl.col("indices").list
    broken = (indices.n_unique() != pl.col("values").list.len()) | (indices.min() < 0) | (indices.max() >= size)
    if (faulty := sparse.filter(broken | (pl.col("size") != size) | (not 0 < size <= 100_000))).height:
        raise Fault("found a sparse vector whose size, indices and values do not agree.", faulty["row"][0])
    entries = sparse.select("row", "indices", "values").explode("indices", "values", empty_as_null=True)
    entries = entries.drop_nulls("indices")
    filled = np.zeros((len(vectors), size))
    filled[entries["row"].to_numpy(), entries["indices"].to_numpy()] = entries["values"].to_numpy()
    return pl.Series(filled).arr.to_list().zip_with(is_sparse, dense)


def named_scores(column: pl.Series) -> pl.DataFrame | None:
    """Of a `shaped` column: `row`, `name` and `score`. None if its scores go by position."""
    inner = column.dtype.inner if isinstance(column.dtype, pl.List) else None
    if column.dtype == pl.Struct:
        fields = column.struct.unnest()
        if fields.width == 2 and all(dtype == pl.List for dtype in fields.dtypes):  # the names, and their scores
            rows = fields.with_row_index("\0row").explode(fields.columns, empty_as_null=True)
            return _pairs(rows["\0row"], rows[fields.columns])
        if any(dtype.is_nested() for dtype in fields.dtypes):
            raise Fault(f"found a record of {', '.join(fields.columns)}. Name the field with the scores: column.field.")
        long = fields.with_row_index("\0row").unpivot(index="\0row", variable_name="\0name", value_name="\0score")
        return _long(*long.sort("\0row", maintain_order=True))
    if inner not in (pl.Struct, pl.List):
        return None
    row, entry = column.to_frame("entry").with_row_index("row").explode("entry", empty_as_null=True)
    if inner == pl.Struct:
        return _pairs(row, entry.struct.unnest())
    return _long(row, *(entry.list.get(at, null_on_oob=True) for at in (0, 1)))


def _pairs(row: pl.Series, records: pl.DataFrame) -> pl.DataFrame:
    """Finds the field with the class and that with its score, by their types and else by their names."""
    fields = records.get_columns()
    texts = [field for field in fields if values.is_text(field)]
    floats = [field for field in fields if field.dtype.is_numeric()]
    if len(texts) != 1 or len(floats) != 1:
        floats = [field for field in fields if _SCORE_NAME.search(field.name)]
        texts = [field for field in fields if _CLASS_NAME.search(field.name) and not _SCORE_NAME.search(field.name)]
    if len(texts) != 1 or len(floats) != 1:
        raise Fault(f"found records of {', '.join(records.columns)}, expected one text field and one number field.")
    return _long(row, texts[0], floats[0])


def _long(row: pl.Series, name: pl.Series, score: pl.Series) -> pl.DataFrame:
    try:
        found = pl.DataFrame({"row": row, "name": values.labels(name), "score": numbers(score, ".")})
    except Fault as fault:
        raise Fault(str(fault), None if fault.row is None else row[fault.row]) from None
    return found.drop_nulls("score")


def class_scores(column: pl.Series, count: int, names: Sequence[str], in_percent: bool = False) -> list[pl.Series]:
    """`names` are the classes as this column spells them, if it does."""
    if in_percent and values.is_text(column):
        column = column.cast(pl.String).str.replace_all(r"(\d) ?%", "$1")
    column = shaped(column)
    named = named_scores(column)
    if named is not None:
        return _by_name(named, len(column), names)
    column = column.cast(pl.List(pl.Float64))
    if names and (row := first_row(column.list.len() > 0)) is not None:
        raise Fault("found scores without the names of their classes, which other rows have. Export all alike.", row)
    if not names and (row := first_row(column.list.len() != count)) is not None:
        found = len(column[row])
        raise Fault(
            f"found a list of {found} scores, expected {count}. List every class, in order, under classes.", row
        )
    return [column.list.get(position, null_on_oob=True) for position in range(count)]


def _by_name(named: pl.DataFrame, height: int, names: Sequence[str]) -> list[pl.Series]:
    spelling = binary_key if len({*map(binary_key, names)}) == len(names) else str
    positions = {spelling(name): position for position, name in enumerate(names)}
    for name in distinct(named["name"]):
        if spelling(name) not in positions:
            row = named.filter(pl.col("name") == name)["row"][0]
            raise Fault(f"found a score for '{name:.60}', which other rows lack. {EVERY_CLASS}", row)
    at = look_up(named["name"], lambda name: positions[spelling(name)], pl.UInt32).to_numpy(), named["row"].to_numpy()
    scores, times = np.zeros((len(names), height)), np.zeros((len(names), height), np.uint8)
    scores[at] = named["score"].to_numpy()
    np.add.at(times, at, 1)
    is_empty = pl.Series(times.max(axis=0) == 0)
    # To drop the rows that lack a class would keep only those where the model ranks it high.
    if (row := first_row(pl.Series((times != 1).any(axis=0)) & ~is_empty)) is not None:
        position = int(np.argmax(times[:, row] != 1))
        raise Fault(f"found {times[position, row] or 'no'} scores for '{names[position]}'. {EVERY_CLASS}", row)
    return [pl.Series(own).set(is_empty, None) for own in scores]
