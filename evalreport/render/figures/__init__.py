"""The report's charts as SVG files that stand alone. The code that draws them is loaded when one is asked for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalreport.errors import EvalReportError, InputError
from evalreport.results import Results

__all__ = ["SVG_OPENING", "Figure", "chart_files", "figure", "file_opening"]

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


def figure(results: Results, name: str, *, dataset: str | None = None, **keywords: Any) -> Figure:
    """The chart of that name. `catalogue.KINDS` lists the names, and the keywords that each takes."""
    from evalreport.render.figures import catalogue

    return catalogue.one(results, name, dataset, {key: value for key, value in keywords.items() if value is not None})


def file_opening(file_name: str) -> str:
    """Marks a run's own file. A chart that a user saves or copies beside it lacks this, and is never removed."""
    return f'{SVG_OPENING} data-file="{file_name}"'


def chart_files(results: Results) -> dict[str, bytes]:
    """Every chart of the primary dataset, by file name."""
    from evalreport.render.figures import catalogue

    figures = catalogue.every(results).items()
    return {name: (file_opening(name) + own.svg.removeprefix(SVG_OPENING)).encode() for name, own in figures}
