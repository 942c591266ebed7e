"""A row class is the schema of its table: the fields are the columns, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from types import NoneType, UnionType
from typing import Literal, Self, Union, get_args, get_origin, get_type_hints, is_typeddict

import polars as pl

_COLUMN_NAMES = {"class_name": "class"}  # which Python keeps for itself
_SCALARS: dict[object, pl.DataType] = {str: pl.String(), float: pl.Float64(), int: pl.Int64(), bool: pl.Boolean()}


@dataclass(frozen=True)
class Column:
    field: str
    dtype: pl.DataType
    required: bool  # False where the field has a default, which is always None


@dataclass(frozen=True, kw_only=True)
class Row:
    @classmethod
    def columns(cls) -> Mapping[str, Column]:
        if cls not in _COLUMNS:
            _COLUMNS[cls] = _columns(cls)
        return _COLUMNS[cls]

    @classmethod
    def schema(cls) -> dict[str, pl.DataType]:
        return {name: column.dtype for name, column in cls.columns().items()}

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Iterator[Self]:
        """Other columns than this class's are passed over."""
        columns = cls.columns()
        if frame.columns != list(columns):
            frame = frame[list(columns)]
        names = [column.field for column in columns.values()]
        for values in frame.iter_rows():
            # Filled as pickle does it, because the constructor of a frozen dataclass is several times slower.
            row = object.__new__(cls)
            vars(row).update(zip(names, values, strict=True))
            yield row

    @classmethod
    def from_columns(cls, values: Mapping[str, object]) -> Self:
        columns = cls.columns()
        return cls(**{columns[name].field: value for name, value in values.items()})

    def to_columns(self) -> dict[str, object]:
        return {name: getattr(self, column.field) for name, column in self.columns().items()}


_COLUMNS: dict[type[Row], dict[str, Column]] = {}


def _columns(row: type[Row]) -> dict[str, Column]:
    return {
        _COLUMN_NAMES.get(field.name, field.name): Column(field.name, _dtype(field.type), field.default is MISSING)
        for field in fields(row)
    }


def _dtype(annotation: object) -> pl.DataType:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        (present,) = set(arguments) - {NoneType}
        return _dtype(present)
    if origin is Literal:
        return pl.String()
    if origin is Sequence:
        return pl.List(_dtype(arguments[0]))
    if is_typeddict(annotation):
        return pl.Struct({name: _dtype(inner) for name, inner in get_type_hints(annotation).items()})
    return _SCALARS[annotation]
