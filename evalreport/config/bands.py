"""How a model's rows are put into bands of risk."""

from typing import Any, Self

from pydantic import model_validator

from evalreport.config.base import Name, Section
from evalreport.config.sources import Bins, Order, Quantiles, SegmentColumn

MOST_BANDS = 100


class Bands(Section):
    column: Name | None = None
    """The column with each row's band, such as a rating grade."""
    order: Order | None = None
    """That column's values, from the safest to the riskiest or the reverse. Default: by number, else by mean score."""
    quantiles: Quantiles | None = None
    """Cut the model's score into this many equally large bands; with a `reference`, at its cut points."""
    bins: Bins | None = None
    """Rising cut points of the model's score; each band is [low, high)."""

    @model_validator(mode="before")
    @classmethod
    def _says_which(cls, written: Any) -> Any:
        if isinstance(written, str | int | float | list):
            raise ValueError("say what makes them, as in {column: grade}, {quantiles: 10} or {bins: [500, 550]}")
        return written

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if sum(way is not None for way in (self.column, self.quantiles, self.bins)) != 1:
            raise ValueError("give exactly one of column, quantiles and bins")
        if self.order and not self.column:
            raise ValueError("order goes with column, since bands of the score have their own. Remove it")
        if len(self.bins or ()) >= MOST_BANDS:
            raise ValueError(f"these bins make over {MOST_BANDS} bands. Give fewer")
        return self

    @property
    def as_segment(self) -> SegmentColumn | None:
        """A column of bands is read and ordered as a segment's is."""
        return SegmentColumn(column=self.column, order=self.order) if self.column else None
