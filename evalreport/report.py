"""The result of a run as users hold it."""

import os
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Self

from evalreport.config.running import DEFAULT_FORMATS
from evalreport.render.writing import write_outputs
from evalreport.results import Results


class Report(Results):
    """`metrics`, `comparisons`, `gates` and the other tables of report.json as Polars frames, and the `verdict`."""

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a report.json, or the one in a folder. One that was saved without an action gets it."""
        report = super().load(path)
        if not report.recommendations["action"].has_nulls():
            return report
        from evalreport.judge import decide

        return cls(report.run, decide(report, leads={}).tables)

    def write(self, folder: str | os.PathLike[str], formats: Iterable[str] | str = DEFAULT_FORMATS) -> list[Path]:
        """Write the outputs into a folder, and return their paths. report.json is always among them."""
        return write_outputs(self, Path(folder), formats)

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
