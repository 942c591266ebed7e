"""What needs each row's place in several sweeps at once: paired differences, macro averages and pairs of classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalreport.compute.corners import take
from evalreport.compute.layout import Layout, Pair
from evalreport.compute.sums import Sums
from evalreport.compute.sweeps import Locate
from evalreport.metrics.sweep import Floats, Indices
from evalreport.predictions import LABEL

BLOCK_ROWS = 2**14  # small enough for a block's intermediate values to stay in the processor's cache


@dataclass(frozen=True)
class Influence:
    table: Floats  # places × metrics
    locate: Locate


@dataclass(frozen=True)
class SquaredInfluence:
    """Sums over one split's rows, each groups × metrics, under these keys:

    (pair, target)   squared differences of influence
    (pair, None)     the same, of the influence summed over the classes
    (model, None)    squared influence summed over the classes
    """

    layout: Layout
    split: int
    influences: Mapping[tuple[int, int], Influence]  # by model and target
    pairs: Sequence[Pair]

    def __call__(self, frame: pl.DataFrame, start: int) -> Sums:
        places = {column: influence.locate(frame, start) for column, influence in self.influences.items()}
        codes, squares = self.layout.codes(frame, self.split), self.layout.squares(self.layout.weights(frame))
        sums = Sums()
        for first in range(0, frame.height, BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            by_row: Iterator[Any] = (None if values is None else values[block] for values in (codes, squares))
            sums.add(self._block({column: placed[block] for column, placed in places.items()}, *by_row))
        return sums

    def _block(self, places: dict[tuple[int, int], Indices], codes: Indices | None, squares: Floats | None) -> Sums:
        groups, width = self.layout.sizes[self.split], next(iter(self.influences.values())).table.shape[1]
        cells = None if codes is None else (codes.astype(np.intp)[:, None] * width + np.arange(width)).ravel()

        def summed_squares(values: Floats) -> Floats:
            weighted = values if squares is None else values * squares[:, None]
            if cells is None:
                return np.asarray(np.einsum("ij,ij->j", weighted, values)[None])
            return np.asarray(np.bincount(cells, (weighted * values).ravel(), groups * width).reshape(groups, width))

        sums, over_classes = Sums(), dict[int, Floats]()
        models = list(dict.fromkeys(model for model, _ in places))
        for target in range(self.layout.targets):
            rows = {model: self.influences[model, target].table.take(places[model, target], axis=0) for model in models}
            for model, other in self.pairs:
                sums[(model, other), target] = summed_squares(rows[model] - rows[other])
            for model, values in rows.items():
                over_classes[model] = np.add(over_classes[model], values, out=values) if target else values
        if self.layout.task.kind != "binary":
            for model, other in self.pairs:
                sums[(model, other), None] = summed_squares(over_classes[model] - over_classes[other])
            for model, values in over_classes.items():
                sums[model, None] = summed_squares(values)
        return sums


@dataclass(frozen=True)
class OneAgainstOne:
    """By model: the ROC AUC of each class against each other one, summed over those pairs in each group.

    That of class i against class j is the share of i's rows that outrank a row of j, averaged over j's rows.
    """

    layout: Layout
    split: int
    outranked: Mapping[tuple[int, int], Influence]  # by model and target; zero for the class's own rows
    class_weights: Floats

    def __call__(self, frame: pl.DataFrame, start: int) -> Sums:
        codes, weights = self.layout.codes(frame, self.split), self.layout.weights(frame)
        groups = np.zeros(frame.height, np.intp) if codes is None else codes.astype(np.intp)
        shares = (1 if weights is None else weights) / self.class_weights[groups, frame[LABEL].to_numpy()]
        by_model = Sums()
        for (model, _), own in self.outranked.items():
            by_model.add(Sums({model: take(own.table.ravel(), own.locate(frame, start))}))
        return Sums(
            {model: np.bincount(groups, total * shares, len(self.class_weights)) for model, total in by_model.items()}
        )
