"""Lines up the rows of separate files, or of a long table's models: by id, or else in order."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.data.categories import first_row
from evalreport.data.fields import Field
from evalreport.data.read.table import Table
from evalreport.data.validate import IGNORED, PENDING
from evalreport.errors import InputError
from evalreport.predictions import Partition
from evalreport.wording import listed


def _some(ids: pl.Series) -> str:
    shown = [f"'{value:.40}'" for value in ids.head(3)]
    return listed([*shown, f"{len(ids) - 3:,} more"] if len(ids) > 3 else shown)


def repeated_ids(frame: pl.DataFrame) -> str | None:
    ids = frame["id"].drop_nulls()
    return None if ids.n_unique() == len(ids) else _some(ids.filter(ids.is_duplicated()).unique(maintain_order=True))


def join(
    left: pl.DataFrame, right: pl.DataFrame, names: tuple[str, str], shared: Sequence[Field], drop: bool
) -> pl.DataFrame:
    """A row without a partner gets nulls, and is dropped with the other incomplete rows. `shared` fields must agree."""
    common = {column: field for field in shared if field.kind != "id" for column in left.select(field.cleaned).columns}
    for frame, name in zip((left, right), names, strict=True):
        if repeats := repeated_ids(frame):
            raise InputError(f"{name} repeats the id {repeats}. Each id may appear once: remove the copies.")
        if frame["id"].has_nulls() and not drop:
            raise InputError(f"{name} has rows without an id. Fill them in, or set on_missing: {{id: drop}}.")
    joined = left.with_columns(in_left=True).join(
        right.with_columns(in_right=True), "id", "full", coalesce=True, maintain_order="left_right", suffix="/right"
    )
    marks = [mark for mark in (IGNORED, PENDING) if f"{mark}/right" in joined.columns]
    joined = joined.with_columns(pl.coalesce(mark, f"{mark}/right") for mark in marks)
    needed = ~pl.col(IGNORED).fill_null(False) if IGNORED in joined.columns else True
    for side, (lacking, having) in {"in_right": names[::-1], "in_left": names}.items():
        unmatched = joined.filter(pl.col(side).is_null(), needed)["id"].drop_nulls()
        if len(unmatched) and not drop:
            raise InputError(
                f"{lacking} lacks the id {_some(unmatched)}, which {having} has. "
                "Add the rows, or set on_missing: {id: drop} to leave them out."
            )
    both = joined.drop_nulls(["in_left", "in_right"])
    for column, field in common.items():
        if (row := first_row(both[column].ne_missing(both[f"{column}/right"]))) is not None:
            raise InputError(
                f"{names[0]} and {names[1]} disagree on '{field.name}' for the id '{both['id'][row]}'. "
                "It must be the same for every model; check the column under id."
            )
    # A row that only the right side has keeps its label and groups, which show where the left model lacks rows.
    filled = [pl.coalesce(column, f"{column}/right") for column in common]
    return joined.with_columns(filled).drop("in_left", "in_right", "^.*/right$")


def check_pairable(*sides: tuple[Sequence[Table], int]) -> None:
    """In order. Each side comes with the number of its rows that were read."""
    fix = "or name a column that both files have under id."
    for tables, height in sides:
        if height == sum(table.rows for table in tables):  # no line was skipped
            continue
        for table in tables:
            if place := table.first_empty_row():
                raise InputError(
                    f"{table.name}, {place} is empty, so rows cannot be paired in order. Fill it in, {fix}"
                )
    (left, left_rows), (right, right_rows) = sides
    if left_rows != right_rows:
        raise InputError(
            f"{left[0].name} has {left_rows:,} rows and {right[0].name} has {right_rows:,}, so they cannot be paired "
            f"in order. Export the same rows to both, {fix}"
        )


@dataclass(frozen=True)
class Beside:
    """A batch, with the same rows of a model's own file."""

    left: Partition
    right: Sequence[Partition]  # those that hold the rows
    skipped: int  # rows of the first of them, which belong to earlier batches

    def __call__(self, groups: bool = True) -> pl.DataFrame:
        left = self.left(groups)
        right = pl.concat([read(groups) for read in self.right], how="vertical_relaxed")
        return left.hstack(right.slice(self.skipped, left.height))


@dataclass(frozen=True)
class InOrder:
    """Pairs two files that are read in batches, whose bounds need not agree. The heights are those of the batches."""

    left: Iterable[Partition]
    left_heights: Sequence[int]
    right: Iterable[Partition]
    right_heights: Sequence[int]

    def __iter__(self) -> Iterator[Beside]:
        coming = zip(self.right, self.right_heights, strict=False)
        held: deque[tuple[Partition, int]] = deque([next(coming)])
        skipped = 0
        for left, height in zip(self.left, self.left_heights, strict=False):
            while sum(rows for _, rows in held) < skipped + height:
                held.append(next(coming))
            yield Beside(left, [read for read, _ in held], skipped)
            skipped += height
            while len(held) > 1 and held[0][1] <= skipped:
                skipped -= held.popleft()[1]

    def __length_hint__(self) -> int:
        return len(self.left_heights)
