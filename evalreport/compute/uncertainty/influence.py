"""How much each row moves a value: the derivative of the value by the row's weight."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

_STEP = 1e-3  # with a fourth-order stencil, this gives about 12 digits
_BLOCK_ROWS = 2**14


@dataclass(frozen=True)
class Influence:
    """Rows that are alike share an entry of `table`, which has a column of derivatives for each metric."""

    table: pl.DataFrame
    locate: Callable[[pl.DataFrame], pl.Series]

    def of(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self.table[self.locate(rows)]


def or_zero(table: pl.DataFrame) -> pl.DataFrame:
    """No row moves an undefined value, so its class adds nothing to an average."""
    is_clean = all(math.isfinite(column.sum()) and not column.has_nulls() for column in table)  # which spares a copy
    return table if is_clean else table.select(pl.when(pl.all().is_finite()).then(pl.all()).otherwise(0.0))


def differentiate(table: pl.DataFrame, formulas: Mapping[str, pl.Expr], scales: Mapping[str, pl.Expr]) -> pl.DataFrame:
    """The derivatives of any formulas by the columns in `scales`: for each row of `table`, a row for each such column.

    A column's scale says what a small step in it is. Where that is 0, so is the derivative.
    """
    multiples = pl.DataFrame({"multiple": [-2.0, -1.0, 1.0, 2.0]})
    moved = pl.DataFrame({"moved": list(scales)}, {"moved": pl.Enum(list(scales))})
    step = _STEP * pl.coalesce(pl.when(pl.col("moved") == name).then(scale) for name, scale in scales.items())
    shift = pl.col("step") * pl.col("multiple")
    shifted = [pl.col(name) + pl.when(pl.col("moved") == name).then(shift).otherwise(0) for name in scales]
    blocks = []
    for block in table.iter_slices(_BLOCK_ROWS):
        points = block.lazy().join(moved.lazy(), how="cross", maintain_order="left_right").with_columns(step=step)
        points = multiples.lazy().join(points, how="cross", maintain_order="left_right").with_columns(shifted)
        values = points.select("step", **formulas).collect(engine="in-memory")
        steps = values.drop_in_place("step").head(values.height // 4)
        far_below, below, above, far_above = values.iter_slices(values.height // 4)
        blocks.append(or_zero(((above - below) * 8 - (far_above - far_below)) / (steps * 12)))
    return pl.concat(blocks, rechunk=True)
