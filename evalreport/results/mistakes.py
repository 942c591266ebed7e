"""The list of mistakes. It holds rows of the input, and so is no table of the results and is never in report.json."""

from collections.abc import Sequence

import polars as pl

from evalreport.errors import InputError

# The segment columns go between these. So a column that a user appends, such as for notes, shows in the header.
FIRST = pl.Schema({**dict.fromkeys(["dataset", "model", "mistake", "id", "source"], pl.String()), "row": pl.UInt64()})
LAST = pl.Schema(
    {
        **dict.fromkeys(["class", "label", "prediction"], pl.String()),
        **dict.fromkeys(["score", "threshold", "weight"], pl.Float64()),
    }
)


def stacked_mistakes(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts) if parts else pl.DataFrame(schema=FIRST | LAST)


def no_rows() -> pl.DataFrame:
    """In the place of the mistakes of a report that was saved."""
    raise InputError("A saved report holds no rows, so it has no mistakes to list. Run again with --format mistakes.")
