"""Lines up the rows of separate files, or of a long table's models, by id."""

from collections.abc import Sequence

import polars as pl

from evalreport.data.categories import first_row
from evalreport.data.fields import Field
from evalreport.errors import InputError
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
    for frame, name in zip((left, right), names, strict=True):
        if repeats := repeated_ids(frame):
            raise InputError(f"{name} repeats the id {repeats}. Each id may appear once: remove the copies.")
        if frame["id"].has_nulls() and not drop:
            raise InputError(f"{name} has rows without an id. Fill them in, or set on_missing: {{id: drop}}.")
    joined = left.with_columns(in_left=True).join(
        right.with_columns(in_right=True), "id", "full", coalesce=True, maintain_order="left_right", suffix="/right"
    )
    for side, (lacking, having) in {"in_right": names[::-1], "in_left": names}.items():
        unmatched = joined.filter(pl.col(side).is_null())["id"].drop_nulls()
        if len(unmatched) and not drop:
            raise InputError(
                f"{lacking} lacks the id {_some(unmatched)}, which {having} has. "
                "Add the rows, or set on_missing: {id: drop} to leave them out."
            )
    both = joined.drop_nulls(["in_left", "in_right"])
    for field in shared:
        if field.key != "id" and (row := first_row(both[field.key].ne_missing(both[f"{field.key}/right"]))) is not None:
            raise InputError(
                f"{names[0]} and {names[1]} disagree on '{field.name}' for the id '{both['id'][row]}'. "
                "It must be the same for every model; check the column under id."
            )
    # A row that only the right side has keeps its label and groups, which show where the left model lacks rows.
    filled = [pl.coalesce(field.key, f"{field.key}/right") for field in shared if field.key != "id"]
    return joined.with_columns(filled).drop("in_left", "in_right", "^.*/right$")
