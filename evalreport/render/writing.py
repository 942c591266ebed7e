"""Renders the requested formats and puts them in a folder, touching no file that evalreport did not write."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args

from polars.exceptions import PolarsError

from evalreport import files, progress
from evalreport.config.running import Format
from evalreport.errors import EvalReportError, InputError, one_of
from evalreport.render import exports, junit
from evalreport.render.ownership import PDF_IDENTIFIER, is_ours
from evalreport.results import Results
from evalreport.results.rows import WarningRow
from evalreport.results.store import saved_facts


@dataclass(frozen=True)
class _Output:
    format: Format
    render: Callable[[Results], files.Content] | None = None


def _whole(render: Callable[[Results], str]) -> Callable[[Results], bytes]:
    """For a small file, which is made before the folder is locked. The large ones are made as they are written."""
    return lambda results: render(results).encode()


def _page(medium: str) -> Callable[[Results], bytes]:
    return _whole(lambda results: import_module("evalreport.render.pages").render_page(results, medium))


# report.json comes last, so that once it is new, all the others are.
_OUTPUTS = {
    "report.pdf": _Output("pdf"),
    "report.html": _Output("html", _page("html")),
    "metrics.csv": _Output("csv", exports.metrics_csv),
    "sweeps.csv": _Output("csv", exports.sweeps_csv),
    "summary.md": _Output("md", _page("md")),
    "junit.xml": _Output("junit", _whole(junit.junit)),
    "metrics.json": _Output("dvc", _whole(exports.metrics_tree)),
    "report.json": _Output("json", Results.json_pieces),
}


def output_names(formats: Iterable[str] | str) -> list[str]:
    wanted = {name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)}
    for name in wanted - {*get_args(Format), ""}:
        raise InputError(f"There is no format '{name}'.{one_of(name, get_args(Format))}")
    return [name for name, output in _OUTPUTS.items() if output.format in {*wanted, "json"}]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    if folder.is_file():
        raise InputError(f"The output folder {folder} is a file. Choose another with --out.")
    for path in (folder / name for name in names):
        if path.exists() and path.stat().st_size and not is_ours(path):
            raise InputError(
                f"{path} was not written by evalreport as far as it can tell, so it is not replaced. "
                "Move it, or choose another folder."
            )


def write_outputs(results: Results, folder: Path, formats: Iterable[str] | str) -> list[Path]:
    """The folder becomes this run's: another run's outputs are replaced, or removed if their format is not written."""
    names = output_names(formats)
    contents, failure = _render(results, names)
    with files.locked(folder):
        check_folder(folder, names)
        stale = []
        if not results.run.is_same_run(saved_facts(folder / "report.json")):
            others = (name for name in _OUTPUTS if name not in contents and os.access(folder / name, os.R_OK))
            stale = [name for name in others if is_ours(folder / name)]
        files.replace_files(folder, contents, stale)
    return _written(folder, contents, failure)


def render_again(results: Results, source: Path, folder: Path, formats: Iterable[str] | str) -> list[Path]:
    """The outputs of the report saved at `source`. No other run's results are replaced, and nothing is removed."""
    from jinja2 import TemplateError  # here, so that a run without pages does not load Jinja

    names, saved = output_names(formats), folder / "report.json"

    def check() -> None:
        check_folder(folder, names)
        taken = [folder / name for name in names if is_ours(folder / name)]
        if taken and not results.run.is_same_run(saved_facts(saved)):
            raise InputError(f"{taken[-1]} may be another run's, so it stays. Choose another folder with --out.")

    check()
    wanted = names
    if _is_whole(saved, source):  # then it stays: it may hold more than the source, or than this release reads
        wanted = [name for name in names if name != saved.name]
    try:
        contents, failure = _render(results, wanted)
        with files.locked(folder):
            check()
            files.replace_files(folder, contents)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, TemplateError, PolarsError) as error:
        # Loading checks what a verdict rests on. What the pages need besides shows only here.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(
            f"{source} cannot be rendered ({cause}). "
            "If it was edited, restore it or run the evaluation again. If it was not, please report this."
        ) from None
    return _written(folder, contents, failure)


def _is_whole(saved: Path, source: Path) -> bool:
    """`source` has been read already, and is not parsed again."""
    try:
        if not saved.samefile(source):
            Results.load(saved)
    except (OSError, InputError):
        return False
    return True


def _render(results: Results, names: Sequence[str]) -> tuple[dict[str, files.Content], EvalReportError | None]:
    """Each file's content, and the reason if the PDF is not among them."""
    contents: dict[str, files.Content] = {}
    failure = None
    if "report.pdf" in names:
        from evalreport.render.pdf import render_pdf

        progress.step("Rendering the PDF")
        try:
            contents["report.pdf"], notices = render_pdf(results, PDF_IDENTIFIER)
            notices = [notice for notice in notices if notice.message not in results.warnings["message"]]
            results = results.adding(warnings=list(map(WarningRow.from_notice, notices)))
            for notice in notices:
                progress.warn(notice.code, notice.message)
        except EvalReportError as error:
            if isinstance(error, InputError):
                raise
            failure = error
    contents |= {name: render(results) for name in names if (render := _OUTPUTS[name].render)}
    return contents, failure


def _written(folder: Path, contents: Iterable[str], failure: EvalReportError | None) -> list[Path]:
    if failure:
        raise EvalReportError(f"{failure}\nThe other outputs are in {folder}.")
    return [folder / name for name in contents]
