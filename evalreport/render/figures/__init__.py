"""The report's charts as SVG files that stand alone. The code that draws them is loaded when one is asked for."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from evalreport.errors import EvalReportError, InputError
from evalreport.results import Results

__all__ = ["SVG_OPENING", "Figure", "chart_files", "figure"]

SVG_OPENING = '<svg xmlns="http://www.w3.org/2000/svg" data-generator="evalreport"'


@dataclass(frozen=True, repr=False)
class Figure:
    """One chart, complete with its title and legend. It shows itself in a notebook."""

    name: str
    title: str
    svg: str

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write it to an .svg file, making the folders on the way, and return the path."""
        if "://" in os.fspath(path):
            raise InputError("A chart is saved to a local file, not to a URL. Upload its text, `svg`, instead.")
        file = Path(os.path.expanduser(path))
        if file.suffix.lower() != ".svg":
            raise InputError(f"A chart is saved only as SVG, and {file} does not end in .svg. Give a name that does.")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self.svg.encode())
        except OSError as error:
            raise EvalReportError(f"Cannot write {file}: {error.strerror or error}. Check the path.") from None
        return file

    def __repr__(self) -> str:
        return f"<Figure {self.name}: {self.title!r}>"

    def _repr_svg_(self) -> str:
        return self.svg


def figure(
    results: Results,
    name: str,
    *,
    dataset: str | None = None,
    model: str | None = None,
    column: str | None = None,
    class_name: str | int | None = None,
    metric: str | None = None,
    segment: Mapping[str, str | None] | None = None,
) -> Figure:
    """The chart of that name. docs/charts.md lists the names, and the keywords that each takes."""
    from evalreport.render.figures import catalogue

    keywords = {"model": model, "column": column, "class_name": class_name, "metric": metric, "segment": segment}
    return catalogue.one(results, name, dataset, {key: value for key, value in keywords.items() if value is not None})


def chart_files(results: Results) -> dict[str, bytes]:
    """Every chart of the primary dataset, by file name."""
    from evalreport.render.figures import catalogue

    return {name: own.svg.encode() for name, own in catalogue.every(results).items()}
