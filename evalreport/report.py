"""The result of a run as users hold it."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Self, overload

import polars as pl

from evalreport.config.running import DEFAULT_FORMATS
from evalreport.metrics.metric import Average
from evalreport.render.figures import Figure, figure
from evalreport.render.writing import write_outputs
from evalreport.results import Results
from evalreport.results.lookup import find_value
from evalreport.results.mistakes import no_rows
from evalreport.results.store import report_file
from evalreport.storage import Location

Formats = Iterable[str] | str
Options = Mapping[str, object] | None


@dataclass(frozen=True, eq=False, repr=False)
class Report(Results):
    """`metrics`, `comparisons`, `gates` and the other tables of report.json as Polars frames, and the `verdict`."""

    _mistakes: Callable[[], pl.DataFrame] = no_rows

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, storage_options: Options = None) -> Self:
        """Read a report.json, or the one in a folder, from the disk or an object store."""
        report = cls.read(report_file(Location.of(path, storage_options)))
        if not report.recommendations["action"].has_nulls():
            return report
        from evalreport.judge import decide  # for one that was saved without an action

        return cls(report.run, decide(report, leads={}).tables)

    def value(
        self,
        metric: str,
        *,
        model: str | None = None,
        segment: Mapping[str, Any] | None = None,
        dataset: str | None = None,
        class_name: str | int | None = None,
        average: Average | None = None,
    ) -> float | None:
        """One number of `metrics`, or None where the metric is undefined.

        By default it is of the only model, the whole primary dataset and, over several classes, the macro average.
        Raises `InputError` for what the report does not hold, and names what it does.
        """
        return find_value(self, metric, model, segment, dataset, class_name, average)

    def chart(
        self,
        name: str,
        *,
        model: str | None = None,
        segment: Mapping[str, Any] | None = None,
        dataset: str | None = None,
        class_name: str | int | None = None,
        column: str | None = None,
        metric: str | None = None,
    ) -> Figure:
        """A chart such as `roc`, `precision_recall`, `confusion` or `calibration`, which can be shown or saved.

        Raises `InputError` for one that the report cannot have, and names those that it has.
        """
        keywords = {"model": model, "segment": segment, "class_name": class_name, "column": column, "metric": metric}
        return figure(self, name, dataset=dataset, **keywords)

    def mistakes(self) -> pl.DataFrame:
        """Each model's most confident errors, as in mistakes.csv. A report that was loaded has none."""
        return self._mistakes()

    @overload
    def write(self, folder: os.PathLike[str], formats: Formats = ...) -> list[Path]: ...
    @overload
    def write(self, folder: str, formats: Formats = ..., *, storage_options: Options = None) -> list[Any]: ...
    def write(
        self, folder: str | os.PathLike[str], formats: Formats = DEFAULT_FORMATS, *, storage_options: Options = None
    ) -> list[Any]:
        """Write the outputs into a folder, and return their paths, or in an object store their URLs.

        report.json is always among them.
        """
        return write_outputs(self, Location.of(folder, storage_options), formats, self.mistakes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.run, self.tables)  # so that a pickle holds no rows and no secrets

    def __repr__(self) -> str:
        advice = self.recommendation(self.run.primary_dataset)
        return f"<Report {self.run.title!r}: {advice.action_sentence} {advice.headline}>"

    def _repr_html_(self) -> str:
        from evalreport.render.pages import render_page

        # A frame keeps the report's styles and script apart from the notebook's.
        page = escape(render_page(self, "html"))
        return (
            '<iframe title="Report" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'
        )
