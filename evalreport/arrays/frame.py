"""Gathers the arguments of `from_arrays` into one frame, whose column names read as those arguments in any error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evalreport.arrays.classes import by_class
from evalreport.arrays.reading import Array, read_array
from evalreport.config.document import literal
from evalreport.errors import InputError


@dataclass
class Frame:
    labels: Array
    columns: dict[str, pl.Series] = field(default_factory=dict)
    _indexed: Array | None = None  # the first that came from pandas

    def add(self, name: str, array: Array) -> str:
        """Returns the name for the config."""
        if array.width > 1:
            raise InputError(f"{array.argument} has {array.width} columns, expected one value for each row.")
        self._add(name, array, array.columns[0])
        return literal(name)

    def add_by_class(self, name: str, array: Array, classes: Sequence[str]) -> str:
        """Returns the pattern for the config."""
        for class_name, column in by_class(array, classes).items():
            self._add(f"{name}[{class_name}]", array, column)
        return literal(name) + "[{class}]"

    def add_named(self, argument: str, given: Any) -> list[str]:
        """A mapping of names to arrays, a frame, or a series that has a name."""
        if isinstance(given, Mapping):
            arrays = {str(name): read_array(f"{argument}[{name!r}]", own) for name, own in given.items()}
            return [self.add(name, array) for name, array in arrays.items()]
        array = read_array(argument, given)
        names = array.names or [getattr(given, "name", None) or ""]
        if not names[0]:
            raise InputError(f"{argument} needs a name for each array, as in {argument}={{'region': region}}.")
        for name, column in zip(names, array.columns, strict=True):
            self._add(str(name), array, column)
        return [literal(str(name)) for name in names]

    def _add(self, name: str, array: Array, column: pl.Series) -> None:
        self._check_rows(array)
        if name in self.columns and not self.columns[name].equals(column):
            raise InputError(f"{array.argument}: another array is named '{name}' too. Give this one another name.")
        self.columns[name] = column

    def _check_rows(self, array: Array) -> None:
        """Rows are paired by position, as in scikit-learn. pandas users expect them to be paired by index."""
        if array.height != self.labels.height:
            raise InputError(
                f"{array.argument} has {array.height:,} rows, and y_true has {self.labels.height:,}. "
                "Give the same rows, in the same order, to both."
            )
        if array.index is None:
            return
        first = self._indexed = self._indexed or array
        if not first.index.equals(array.index) and array.index.isin(first.index).all():
            raise InputError(
                f"{array.argument} has the index of {first.argument} in another order, so it is unclear which rows "
                f"belong together. To pair them by index, give .reindex({first.argument}.index). To pair them by "
                "position, give .to_numpy()."
            )
