"""What a workbook holds, apart from how it is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from evalreport.render.elements import left_out
from evalreport.render.view import View

MOST_ROWS = 20_000  # of a sheet. Excel takes 1,048,576, but nobody reads them, and writing them takes minutes

NumberStyle = Literal["count", "decimal", "percent", "rate", "money", "threshold", "p_value"]
Style = Literal["name", "prose", NumberStyle]
Tone = Literal["good", "bad", "doubtful", "muted", "strong"]


@dataclass(frozen=True, eq=False)
class Column:
    heading: str
    values: str | pl.Expr  # in the sheet's frame
    style: Style | pl.Expr = "name"  # an expression gives each row's own
    tone: Tone | pl.Expr | None = None  # likewise
    signed: bool = False  # of a difference

    def cells(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Each row's value, style and tone."""
        style, tone = (own if isinstance(own, pl.Expr) else pl.lit(own, pl.String) for own in (self.style, self.tone))
        return frame.with_columns(value=self.values, style=style, tone=tone).select("value", "style", "tone")


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table, so that its filters cover it."""

    name: str
    topic: str  # a heading, which the first sheet also lists
    caption: str
    frame: pl.DataFrame
    keys: Sequence[Column]  # say what a row is about, and stay in sight
    columns: Sequence[Column]
    left_out: str = ""

    def trimmed(self) -> "Sheet":
        """Without the rows past the cap, and the columns that hold nothing."""
        frame = self.frame.head(MOST_ROWS)

        def filled(columns: Sequence[Column]) -> list[Column]:
            return [column for column in columns if column.cells(frame)["value"].count()]

        note = "".join(left_out(self.frame.height, frame.height, "rows", "report.json"))
        return replace(self, frame=frame, keys=filled(self.keys), columns=filled(self.columns), left_out=note)


@dataclass(frozen=True)
class Line:
    label: str
    text: str
    tone: Tone | None = None


@dataclass(frozen=True)
class Block:
    heading: str
    lines: Sequence[Line]


@dataclass(frozen=True)
class Contents:
    view: View  # of the primary dataset
    decision: Sequence[Block]  # the first sheet
    sheets: Sequence[Sheet]
