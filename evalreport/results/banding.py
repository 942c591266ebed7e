"""One model's bands in one dataset, and the words for them. The judge and the report share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from evalreport.results.reading import Reading
from evalreport.results.rows import BandRow
from evalreport.wording import listed, told_apart_figures


@dataclass(frozen=True)
class Banding:
    model: str
    column: str | None  # None for ranges of the score
    bands: Sequence[BandRow]

    @classmethod
    def of(cls, reading: Reading, model: str) -> Self:
        configured = reading.settings.bands(model)
        return cls(model, configured.column if configured else None, reading.rows(BandRow, model=model))

    @cached_property
    def _figures(self) -> dict[float, str]:
        return told_apart_figures([band.start for band in self.bands if band.start is not None])

    @cached_property
    def weight(self) -> float:
        return sum(band.weight for band in self.bands)

    @cached_property
    def has_predictions(self) -> bool:
        return any(band.predicted is not None for band in self.bands)

    def name(self, band: BandRow) -> str:
        """`AA`, or `500 to under 550`."""
        if band.start is None:
            return band.band if band.end is None else f"under {self._figures[band.end]}"
        start = self._figures[band.start]
        return f"{start} or more" if band.end is None else f"{start} to under {self._figures[band.end]}"

    def describe(self, band: BandRow) -> str:
        """As in a sentence."""
        return self.mention(band) + ("" if self.column else f" (scores of {self.name(band)})")

    def mention(self, *bands: BandRow) -> str:
        """`grade B and CC`, or `bands 2, 3 and 4`: a range goes by its number."""
        names = [band.band if self.column else str(at) for at, band in enumerate(self.bands, 1) if band in bands]
        return f"{self.column or ('bands' if len(names) > 1 else 'band')} {listed(names, 12)}"

    @property
    def out_of_order(self) -> list[tuple[BandRow, BandRow]]:
        """Each such band with the one that should be safer, those furthest apart first."""
        by_name = {band.band: band for band in self.bands}
        pairs = [(band, by_name[band.out_of_order_with]) for band in self.bands if band.out_of_order_with]
        return sorted(pairs, key=lambda pair: (pair[0].observed or 0) - (pair[1].observed or 0))
