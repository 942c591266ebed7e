"""The formats, the files that each stands for, and their contents."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple, get_args

import polars as pl

from evalreport import progress
from evalreport.config.running import Format
from evalreport.errors import EvalReportError, InputError, one_of
from evalreport.render import exports, junit
from evalreport.render.decision import decision_json
from evalreport.render.figures import chart_files
from evalreport.render.ownership import PDF_IDENTIFIER
from evalreport.render.workbook import workbook
from evalreport.results import Results
from evalreport.results.rows import WarningRow
from evalreport.storage.files import Content

PDF, MISTAKES, CHARTS, SAVED = "report.pdf", "mistakes.csv", "charts", "report.json"


@dataclass(frozen=True)
class _Output:
    format: Format
    render: Callable[[Results], Content] | None = None  # unset where `render_outputs` has more to do


def _whole(render: Callable[[Results], str]) -> Callable[[Results], bytes]:
    """For a small file, which is made before the folder is locked. The large ones are made as they are written."""
    return lambda results: render(results).encode()


def _page(medium: str) -> Callable[[Results], bytes]:
    return _whole(lambda results: import_module("evalreport.render.pages").render_page(results, medium))


# The two that a next stage may wait for come last, so that once report.json is new, all the others are.
OUTPUTS = {
    PDF: _Output("pdf"),
    "report.html": _Output("html", _page("html")),
    "metrics.csv": _Output("csv", exports.metrics_csv),
    "sweeps.csv": _Output("csv", exports.sweeps_csv),
    MISTAKES: _Output("mistakes"),
    CHARTS: _Output("charts"),
    "report.xlsx": _Output("xlsx", workbook),
    "summary.md": _Output("md", _page("md")),
    "junit.xml": _Output("junit", _whole(junit.junit)),
    "metrics.json": _Output("dvc", _whole(exports.metrics_tree)),
    "decision.json": _Output("decision", _whole(decision_json)),
    SAVED: _Output("json", Results.json_pieces),
}


def output_names(formats: Iterable[str] | str) -> list[str]:
    listed = formats.split(",") if isinstance(formats, str) else formats
    wanted = {str(name).strip().lower() for name in listed}
    if unknown := sorted(wanted - {*get_args(Format), ""}):
        raise InputError(f"There is no format '{unknown[0]}'.{one_of(unknown[0], get_args(Format))}")
    return [name for name, output in OUTPUTS.items() if output.format in {*wanted, "json"}]


class Rendered(NamedTuple):
    contents: dict[str, Content]  # by name within the folder, in the order of writing
    failure: EvalReportError | None  # why the PDF is not among them


def render_outputs(results: Results, names: Sequence[str], mistakes: Callable[[], pl.DataFrame]) -> Rendered:
    contents: dict[str, Content] = {}
    failure = None
    if MISTAKES in names:
        contents[MISTAKES] = exports.mistakes_csv(mistakes()).encode()
    if PDF in names:
        try:
            contents[PDF], results = _pdf(results)
        except InputError:
            raise
        except EvalReportError as error:
            failure = error
    if CHARTS in names:
        contents |= {f"{CHARTS}/{name}": content for name, content in chart_files(results).items()}
    contents |= {name: render(results) for name in names if (render := OUTPUTS[name].render)}
    return Rendered(contents, failure)


def _pdf(results: Results) -> tuple[bytes, Results]:
    """And the results with the warnings that making it gave."""
    from evalreport.render.pdf import render_pdf

    progress.step("Rendering the PDF")
    content, notices = render_pdf(results, PDF_IDENTIFIER)
    notices = [notice for notice in notices if notice.message not in results.warnings["message"]]
    for notice in notices:
        progress.warn(notice.code, notice.message)
    return content, results.adding(warnings=list(map(WarningRow.from_notice, notices)))
