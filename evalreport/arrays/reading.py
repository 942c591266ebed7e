"""An array of any library in; its columns out, as Polars series."""

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from evalreport.data.read.typed import pandas_column
from evalreport.errors import InputError

_EMPTY = ("None", "nan", "<NA>", "NaT")  # as Python, NumPy and pandas print it


@dataclass(frozen=True)
class Array:
    argument: str  # as the user would know it, such as y_score['old']
    columns: list[pl.Series]
    names: list[str] | None = None  # of the columns, if the user chose them
    index: Any = None  # of a pandas object

    @property
    def height(self) -> int:
        return len(self.columns[0])

    @property
    def width(self) -> int:
        return len(self.columns)


def read_array(argument: str, given: Any) -> Array:
    if hasattr(given, "toarray"):  # SciPy's sparse matrices
        given = given.toarray()
    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if given is None or isinstance(given, str | bytes | Mapping | Set) or not hasattr(given, "__len__"):
        raise InputError(f"{argument}: found a {type(given).__name__}, expected an array with a value for each row.")
    try:
        array = _read(argument, given)
    except (TypeError, ValueError, RuntimeError, pa.ArrowException, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{argument} cannot be read ({cause}). Give a NumPy, pandas or Polars array.") from None
    if not array.width or not array.height:
        raise InputError(f"{argument} is empty. Give a value for each row.")
    return array


def _read(argument: str, given: Any) -> Array:
    if type(given).__module__.startswith("pandas"):
        return _from_pandas(argument, given)
    if isinstance(given, pl.DataFrame | pa.Table | pa.RecordBatch):
        frame = pl.DataFrame(given)
        is_named = frame.columns != [f"column_{position}" for position in range(frame.width)]
        return Array(argument, frame.get_columns(), frame.columns if is_named else None)
    if isinstance(given, pl.Series | pa.Array | pa.ChunkedArray):
        return Array(argument, [pl.Series(given)])
    if isinstance(given, list | tuple | range) and not (given and np.ndim(given[0]) == 2):
        return Array(argument, [_series(list(map(_plain, given)))])
    array = np.asanyarray(given)
    if isinstance(given, list | tuple) and array.shape[2:] == (2,):  # predict_proba of a model with several outputs
        array = array[:, :, 1].T  # from (outputs, rows, 2) to each row's probability of 1 in each output
    if array.ndim not in (1, 2):
        raise InputError(f"{argument} has the shape {array.shape}, expected (rows,) or (rows, classes). Reshape it.")
    columns = np.asarray(array).T if isinstance(array, np.matrix) else array.T
    return Array(argument, list(map(_series, [array] if array.ndim == 1 else columns)))


def _from_pandas(argument: str, given: Any) -> Array:
    pandas = sys.modules["pandas"]
    if isinstance(given, pandas.DataFrame):
        columns = [pandas_column(given.iloc[:, position]) for position in range(given.shape[1])]
        names = None if list(given.columns) == list(range(given.shape[1])) else list(map(str, given.columns))
        return Array(argument, columns, names, given.index)
    index = given.index if isinstance(given, pandas.Series) else None
    return Array(argument, [pandas_column(pandas.Series(given))], index=index)


def _plain(value: Any) -> Any:
    """Of a list, which may hold a tensor or a set of labels for each row."""
    if isinstance(value, Set):
        return list(value)
    return np.asarray(value).tolist() if hasattr(value, "__array__") else value


def _series(values: Any) -> pl.Series:
    """NaN and masked values are empty."""
    try:
        return pl.Series(pa.array(values, from_pandas=not np.ma.isMaskedArray(values)))
    except (pa.ArrowException, OverflowError):  # mixed objects
        return pl.Series([None if str(value) in _EMPTY else str(value) for value in values], dtype=pl.String)


def unpacked(array: Array, indicators: bool = False) -> Array:
    """A column of equally long lists as a column for each position. With `indicators`, only lists of 0 and 1."""
    column = array.columns[0]
    if array.width > 1 or column.dtype not in (pl.List, pl.Array):
        return array
    lists = column.arr.to_list() if column.dtype == pl.Array else column
    lengths, values = lists.list.len().drop_nulls().unique(), lists.explode(empty_as_null=False).drop_nulls()
    fits = len(lengths) == 1 and lengths[0] > 0
    if fits and indicators and lengths[0] > 1:  # else they may be sets of labels that happen to be equally large
        fits = not values.dtype.is_nested() and values.dtype != pl.String and {*values.unique()} <= {0, 1}
    if fits:
        return Array(array.argument, [lists.list.get(position) for position in range(lengths[0])], index=array.index)
    if not indicators:
        raise InputError(f"{array.argument} has rows of different lengths. Give each row a score for every class.")
    return array
