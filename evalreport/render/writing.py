"""Renders the requested formats and puts them in a folder, touching no file that evalreport did not write."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import get_args

from evalreport import files, progress
from evalreport.config.model import Format
from evalreport.errors import EvalReportError, InputError, one_of
from evalreport.render import exports
from evalreport.results import Results

PDF_IDENTIFIER = b"evalreport"


@dataclass(frozen=True)
class _Output:
    format: Format
    # Files are known by their content. A list of them would go stale when git or DVC restores an earlier one.
    is_ours: Callable[[bytes], bool]
    render: Callable[[Results], str] | None = None


def _page(medium: str) -> Callable[[Results], str]:
    return lambda results: str(import_module("evalreport.render.pages").render_page(results, medium))


# report.json comes last, so that once it is new, all the others are.
_OUTPUTS = {
    "report.pdf": _Output("pdf", lambda data: data.startswith(b"%PDF") and PDF_IDENTIFIER in data),
    "report.html": _Output(
        "html", lambda data: b'<meta name="generator" content="evalreport' in data[:2000], _page("html")
    ),
    "metrics.csv": _Output("csv", lambda data: b"dataset,model,segment,group,class," in data[:50], exports.metrics_csv),
    "sweeps.csv": _Output("csv", lambda data: b"dataset,model,segment,group,class," in data[:50], exports.sweeps_csv),
    "summary.md": _Output("md", lambda data: data.startswith(b"<!-- evalreport"), _page("md")),
    "junit.xml": _Output("junit", lambda data: b'<testsuites name="evalreport"' in data[:200], exports.junit),
    "metrics.json": _Output("dvc", exports.is_metrics_tree, exports.metrics_tree),
    "report.json": _Output("json", lambda data: b'"format_version"' in data[:50], Results.to_json),
}


def output_names(formats: Iterable[str] | str) -> list[str]:
    wanted = {name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)}
    for name in wanted - {*get_args(Format), ""}:
        raise InputError(f"There is no format '{name}'.{one_of(name, get_args(Format))}")
    return [name for name, output in _OUTPUTS.items() if output.format in {*wanted, "json"}]


def _is_ours(path: Path) -> bool:
    return path.is_file() and _OUTPUTS[path.name].is_ours(path.read_bytes())


def check_folder(folder: Path, names: Iterable[str]) -> None:
    if folder.is_file():
        raise InputError(f"The output folder {folder} is a file. Choose another with --out.")
    for path in (folder / name for name in names):
        if path.exists() and path.stat().st_size and not _is_ours(path):
            raise InputError(
                f"{path} was not written by evalreport, so it is not replaced. Move it, or choose another folder."
            )


def write_outputs(results: Results, folder: Path, formats: Iterable[str] | str) -> list[Path]:
    names, contents, failure = output_names(formats), {}, None
    if "report.pdf" in names:
        from evalreport.render.pdf import render_pdf

        progress.step("Rendering the PDF")
        try:
            contents["report.pdf"], notices = render_pdf(results, PDF_IDENTIFIER)
            notices = [notice for notice in notices if notice.message not in results.warnings["message"]]
            results = results.adding(warnings=list(map(asdict, notices)))
            for notice in notices:
                progress.warn(notice.code, notice.message)
        except EvalReportError as error:
            if isinstance(error, InputError):
                raise
            failure = error
    contents |= {name: render(results).encode() for name in names if (render := _OUTPUTS[name].render)}
    with files.locked(folder):
        check_folder(folder, names)
        saved = folder / "report.json"
        same_run = saved.exists() and saved.read_bytes().splitlines()[:4] == contents["report.json"].split(b"\n", 4)[:4]
        stale = [name for name in _OUTPUTS if name not in contents and not same_run and _is_ours(folder / name)]
        files.replace_files(folder, contents, stale)
    if failure:
        raise EvalReportError(f"{failure}\nThe other outputs are in {folder}.")
    return [folder / name for name in contents]
