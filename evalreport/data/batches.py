"""Small pieces are cleaned together, because a query costs much the same for a few rows as for many."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from evalreport.data.categories import Fault
from evalreport.data.fields import Field
from evalreport.data.pieces import Reader, readers
from evalreport.data.read.table import Table
from evalreport.data.rules import Rules
from evalreport.data.validate import Cells, clean, with_numbers
from evalreport.errors import InputError

MOST_PIECES = 500  # in a batch, since each takes some memory however few its rows


@dataclass(frozen=True)
class Batch:
    """Consecutive pieces. Calling it gives what calling each reader would, in one frame."""

    readers: Sequence[Reader]

    def __call__(self, groups: bool = True) -> pl.DataFrame:
        if len(self.readers) == 1:
            return self.readers[0](groups)
        try:
            frames = self._cleaned_together(groups)
        except (Fault, InputError):  # one at a time, the first faulty piece names its own file and line
            frames = [read(groups) for read in self.readers]
        return pl.concat(frames, how="vertical_relaxed", rechunk=True)

    def _cleaned_together(self, groups: bool) -> list[pl.DataFrame]:
        """A frame for each piece."""
        fields, rules = self.readers[0].fields, self.readers[0].rules
        alike: dict[Hashable, dict[int, Cells]] = defaultdict(dict)
        for position, reader in enumerate(self.readers):
            cells = with_numbers(reader.cells(groups), fields, rules)
            alike[tuple(column.dtype for column in cells.columns.values())][position] = cells

        frames = {}
        for pieces in alike.values():
            cleaned = clean(_stacked(list(pieces.values())), fields, rules)
            start = 0
            for position, cells in pieces.items():
                frames[position] = cleaned.slice(start, cells.height)
                start += cells.height
        return [frames[position] for position in range(len(self.readers))]


def _stacked(pieces: Sequence[Cells]) -> Cells:
    first = pieces[0]
    columns = {key: pl.concat([cells.columns[key] for cells in pieces], rechunk=True) for key in first.columns}
    return replace(first, columns=columns)


@dataclass(frozen=True)
class Batches:
    """The same batches each time that it is gone through."""

    tables: Sequence[Table]
    fields: Sequence[Field]
    rules: Rules
    most_rows: int
    cuts_pieces: bool = True  # else a piece of more than `most_rows` rows is a batch of its own

    def __iter__(self) -> Iterator[Batch]:
        members: list[Reader] = []
        rows = 0
        for reader in readers(self.tables, self.fields, self.rules, self.most_rows if self.cuts_pieces else None):
            is_full = rows + reader.piece.rows > self.most_rows or len(members) == MOST_PIECES
            if members and (is_full or members[-1].piece.is_loaded):
                yield Batch(members)
                members, rows = [], 0
            members.append(reader)
            rows += reader.piece.rows
        if members:
            yield Batch(members)

    def __length_hint__(self) -> int:
        return math.ceil(sum(table.rows for table in self.tables) / self.most_rows)
