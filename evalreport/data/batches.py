"""Small pieces are cleaned together, because a query costs much the same for a few rows as for many."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from evalreport.data.cleaning import Cells, FieldFault, Reader, Rules
from evalreport.data.fields import Field
from evalreport.errors import InputError

MOST_PIECES = 500  # in a batch, since each takes some memory however few its rows


@dataclass(frozen=True)
class Batch:
    """Consecutive pieces. Calling it gives what calling each reader would, in one frame."""

    readers: Sequence[Reader]

    @property
    def fields(self) -> Sequence[Field]:
        return self.readers[0].fields

    @property
    def rules(self) -> Rules:
        return self.readers[0].rules

    def __call__(self, groups: bool = True) -> pl.DataFrame:
        if len(self.readers) == 1:
            return self.readers[0](groups)
        try:
            frames = self._cleaned_together(groups)
        except (FieldFault, InputError):  # one at a time, the first faulty piece names its own file and line
            frames = [read(groups) for read in self.readers]
        return pl.concat(frames, how="vertical_relaxed", rechunk=True)

    def _cleaned_together(self, groups: bool) -> list[pl.DataFrame]:
        """A frame for each piece."""
        alike: dict[Hashable, dict[int, Cells]] = defaultdict(dict)
        for position, reader in enumerate(self.readers):
            cells = reader.cells(groups)
            # With both decimal marks in a piece, each column goes by its own values, so nothing may join it.
            kind = position if len(cells.marks) > 1 else (cells.types, frozenset(cells.marks))
            alike[kind][position] = cells

        frames = {}
        for pieces in alike.values():
            cleaned = self.readers[0].clean(_stacked(list(pieces.values())))
            start = 0
            for position, cells in pieces.items():
                frames[position] = cleaned.slice(start, cells.height)
                start += cells.height
        return [frames[position] for position in range(len(self.readers))]


def _stacked(pieces: Sequence[Cells]) -> Cells:
    first = pieces[0]
    columns = {key: pl.concat([cells.columns[key] for cells in pieces], rechunk=True) for key in first.columns}
    return Cells(columns, first.marks)


def batches(pieces: Iterable[Reader], most_rows: int) -> list[Batch]:
    """A piece of more than `most_rows` rows is a batch of its own."""
    found: list[list[Reader]] = []
    rows = 0
    for reader in pieces:
        if not found or rows + reader.piece.rows > most_rows or len(found[-1]) == MOST_PIECES:
            found.append([])
            rows = 0
        found[-1].append(reader)
        rows += reader.piece.rows
    return [Batch(members) for members in found]
