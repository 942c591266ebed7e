"""Variances that need each row's place in several sweeps at once: paired differences and macro averages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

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
    (model, "mean")  with `class_weights`: influence summed over the classes, averaged within each true class
    """

    layout: Layout
    split: int
    influences: Mapping[tuple[int, int], Influence]  # by model and target
    pairs: Sequence[Pair]
    class_weights: Floats | None

    def __call__(self, frame: pl.DataFrame, start: int) -> Sums:
        places = {column: influence.locate(frame, start) for column, influence in self.influences.items()}
        codes, weights = self.layout.codes(frame, self.split), self.layout.weights(frame)
        squares, shares = self.layout.squares(weights), None
        if self.class_weights is not None:
            shares = (1 if weights is None else weights) / self.class_weights[
                0 if codes is None else codes, frame[LABEL].to_numpy()
            ]
        sums = Sums()
        for first in range(0, frame.height, BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            by_row = (None if values is None else values[block] for values in (codes, squares, shares))
            sums.add(self._block({column: placed[block] for column, placed in places.items()}, *by_row))
        return sums

    def _block(
        self,
        places: dict[tuple[int, int], Indices],
        codes: Indices | None,
        squares: Floats | None,
        shares: Floats | None,
    ) -> Sums:
        groups, width = self.layout.sizes[self.split], next(iter(self.influences.values())).table.shape[1]
        cells = None if codes is None else (codes.astype(np.intp)[:, None] * width + np.arange(width)).ravel()

        def by_group(values: Floats, weights: Floats | None) -> Floats:
            if cells is None:
                return np.einsum("ij,i->j", values, np.ones(len(values)) if weights is None else weights)[None]
            values = values if weights is None else values * weights[:, None]
            return np.asarray(np.bincount(cells, values.ravel(), groups * width).reshape(groups, width))

        sums, over_classes = Sums(), dict[int, Floats]()
        models = list(dict.fromkeys(model for model, _ in places))
        for target in range(self.layout.targets):
            rows = {model: self.influences[model, target].table.take(places[model, target], axis=0) for model in models}
            for model, other in self.pairs:
                sums[(model, other), target] = by_group(np.square(rows[model] - rows[other]), squares)
            for model, values in rows.items():
                over_classes[model] = np.add(over_classes[model], values, out=values) if target else values
        if self.layout.task.kind != "binary":
            for model, other in self.pairs:
                sums[(model, other), None] = by_group(np.square(over_classes[model] - over_classes[other]), squares)
            for model, values in over_classes.items():
                sums[model, None] = by_group(np.square(values), squares)
                if shares is not None:
                    sums[model, "mean"] = by_group(values, shares)
        return sums
