"""One model's bands in every dataset: side by side in a table, and as a chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.styles import Style, dataset_style
from evalreport.render.view import View, percent_cell, rate_cell
from evalreport.results.banding import Banding
from evalreport.results.reading import Reading
from evalreport.results.rows import BandRow
from evalreport.wording import fine_percent

DATASETS_ABREAST = 3
MOST_DRAWN = 4  # datasets
LONGEST_TICK = 8  # characters; longer names are numbered


@dataclass(frozen=True)
class AcrossDatasets:
    view: View
    bandings: Mapping[str, Banding]  # by dataset, the primary one among them

    @classmethod
    def of(cls, view: View, model: str) -> Self:
        readings = (Reading(view.results, dataset.name) for dataset in view.results.run.datasets)
        return cls(view, {own.dataset: banding for own in readings if (banding := Banding.of(own, model)).bands})

    @property
    def primary(self) -> Banding:
        return self.bandings[self.view.dataset]

    @cached_property
    def by_position(self) -> bool:
        """Each dataset is cut at quantiles of its own."""
        cuts = {tuple(band.start for band in own.bands) for own in self.bandings.values()}
        return self.primary.column is None and len(cuts) > 1

    @cached_property
    def _bands(self) -> dict[str, dict[str, BandRow]]:
        """By dataset and name."""
        return {
            dataset: {
                f"Band {place}" if self.by_position else own.name(band): band for place, band in enumerate(own.bands, 1)
            }
            for dataset, own in self.bandings.items()
        }

    @cached_property
    def names(self) -> list[str]:
        """In the order of the dataset that lacks the fewest."""
        fullest_first = sorted(
            self._bands, key=lambda dataset: (-len(self._bands[dataset]), dataset != self.view.dataset)
        )
        return list(dict.fromkeys(name for dataset in fullest_first for name in self._bands[dataset]))

    @cached_property
    def are_numbered(self) -> bool:
        """SVG text has room for short names only, and turns some scripts round."""
        return not all(name.isascii() and len(name) <= LONGEST_TICK for name in self.names) or self.by_position

    def label(self, name: str) -> str:
        """For a table, with the number that the chart gives it."""
        is_numbered = self.are_numbered and not self.by_position
        return f"{self.names.index(name) + 1}: {name}" if is_numbered else name

    def own_label(self, place: int) -> str:
        """Of one of the primary dataset's bands, by its range even where the others' differ."""
        name = self.primary.name(self.primary.bands[place])
        return f"{place + 1}: {name}" if self.by_position else self.label(name)

    def tables(self, names: Sequence[str]) -> list[Table]:
        datasets, tables = list(self.bandings), []
        columns = ["Share", "Observed", "Predicted"] if self.primary.has_predictions else ["Share", "Observed"]
        for start in range(0, len(datasets), DATASETS_ABREAST):
            shown = datasets[start : start + DATASETS_ABREAST]
            head = [name(self.primary.column or "Band")]
            head += [Head(column, above=dataset) for dataset in shown for column in columns]
            rows = [
                [
                    Cell(self.label(band), sort=place),
                    *(cell for own in shown for cell in self._cells(own, band)[: len(columns)]),
                ]
                for place, band in enumerate(names)
            ]
            totals = (cell for own in shown for cell in self._totals(own)[: len(columns)])
            tables.append(Table(head, rows, totals=[[Cell("All", tone="best"), *totals]]))
        return tables

    def _cells(self, dataset: str, name: str) -> list[Cell]:
        if (band := self._bands[dataset].get(name)) is None:
            return [percent_cell(0), percent_cell(None), percent_cell(None)]
        marks = ("*" if band.understated else "") + ("†" if band.out_of_order_with else "")
        observed = rate_cell(band.observed)
        if marks:
            observed = replace(observed, text=f"{marks}\u2009{observed.text}", tone="worse")
        return [percent_cell(band.weight / self.bandings[dataset].weight), observed, rate_cell(band.predicted)]

    def _totals(self, dataset: str) -> list[Cell]:
        banding = self.bandings[dataset]
        observed = sum(band.positives for band in banding.bands) / banding.weight
        predicted = sum(band.weight * (band.predicted or 0) for band in banding.bands) / banding.weight
        return [Cell(), *(replace(rate_cell(rate), tone="best") for rate in (observed, predicted))]

    @cached_property
    def styles(self) -> dict[str, Style]:
        """By dataset, of those that are drawn."""
        others = [dataset for dataset in self.bandings if dataset != self.view.dataset][: MOST_DRAWN - 1]
        styles = {dataset: dataset_style(f"observed on {dataset}", place) for place, dataset in enumerate(others)}
        own = self.view.style(self.primary.model)
        return styles | {self.view.dataset: replace(own, name=f"observed on {self.view.dataset}", dash="none")}

    @property
    def predicted_style(self) -> Style:
        return Style(f"predicted on {self.view.dataset}", "#1c2733", "3 2")

    @property
    def legend(self) -> list[Style]:
        observed = list(self.styles.values())
        return [*observed, self.predicted_style] if self.primary.has_predictions else observed

    def chart(self) -> charts.Chart:
        drawn = [band for dataset in self.styles for band in self._bands[dataset].values() if band.observed is not None]
        steady = [band.high for band in drawn if band.in_order]  # a tiny band's wild interval is cut off
        highest = max(
            end or 0 for end in (*steady, *(own for band in drawn for own in (band.observed, band.predicted)))
        )
        step = 1 + len(self.names) // 25
        ticks = [(at, str(at + 1) if self.are_numbered else own) for at, own in enumerate(self.names)][::step]
        x = charts.Axis("Band", -0.5, len(self.names) - 0.5, ticks)
        chart = self.view.chart(x, charts.square_root("Rate", highest), 680, 185)
        places = {own: at for at, own in enumerate(self.names)}
        for order, (dataset, style) in enumerate(self.styles.items()):
            offset = 0.13 * (order - (len(self.styles) - 1) / 2)
            for own, band in self._bands[dataset].items():
                _draw(chart, places[own] + offset, band, style, f"{own} on {dataset}")
        for own, band in self._bands[self.view.dataset].items():
            if band.predicted is not None:
                chart.line([(places[own] + end, band.predicted) for end in (-0.36, 0.36)], self.predicted_style, 1.1)
        return chart


def _draw(chart: charts.Chart, x: float, band: BandRow, style: Style, title: str) -> None:
    if band.low is not None and band.high is not None:
        chart.line([(x, band.low), (x, band.high)], style, 1.2)
    if band.observed is not None:
        predicted = "" if band.predicted is None else f", predicted {fine_percent(band.predicted)}"
        chart.mark((x, band.observed), style, f"{title}: observed {fine_percent(band.observed)}{predicted}")
