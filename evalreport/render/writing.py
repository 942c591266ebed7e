"""Puts the outputs in a folder, on the disk or in an object store, touching no file that evalreport did not write."""

from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl
from polars.exceptions import PolarsError

from evalreport.errors import EvalReportError, InputError
from evalreport.render.outputs import CHARTS, MISTAKES, OUTPUTS, SAVED, Rendered, output_names, render_outputs
from evalreport.render.ownership import is_ours
from evalreport.results import Results
from evalreport.results.mistakes import no_rows
from evalreport.results.store import saved_facts
from evalreport.storage import Location


def check_folder(folder: Location, names: Iterable[str]) -> None:
    if folder.is_file():
        raise InputError(f"The output folder {folder} is a file. Choose another with --out.")
    for name in names:
        file = folder / name
        is_in_the_way = file.is_file() if name == CHARTS else file.size() and not is_ours(file)
        if is_in_the_way:
            raise InputError(
                f"{file} was not written by evalreport as far as it can tell, so it is not replaced. "
                "Move it, or choose another folder."
            )


def write_outputs(
    results: Results, folder: Location, formats: Iterable[str] | str, mistakes: Callable[[], pl.DataFrame]
) -> list[Path | str]:
    """The folder becomes this run's: another run's outputs are replaced, or removed if their format is not written."""
    names = output_names(formats)
    rendered = render_outputs(results, names, mistakes)
    with folder.writing(rendered.contents) as commit:
        check_folder(folder, dict.fromkeys([*names, *rendered.contents]))
        is_same_run = results.run.is_same_run(saved_facts(folder / SAVED))
        others = [] if is_same_run else [name for name in _possible(folder) if name not in rendered.contents]
        commit([name for name in others if is_ours(folder / name)])
    return _written(folder, rendered)


def _possible(folder: Location) -> list[str]:
    """The names under which an earlier run may have left a file."""
    charts = [f"{CHARTS}/{file.name}" for file in (folder / CHARTS).files() if file.name.endswith(".svg")]
    return [*(name for name in OUTPUTS if name != CHARTS), *charts]


def render_again(
    results: Results, source: Location, folder: Location, formats: Iterable[str] | str | None
) -> list[Path | str]:
    """The outputs of the report saved at `source`. No other run's results are replaced, and nothing is removed."""
    from jinja2 import TemplateError  # here, so that a run without pages does not load Jinja

    names = output_names(formats or results.run.settings.formats)
    if not formats:
        names = [name for name in names if name != MISTAKES]

    def check(names: Iterable[str]) -> None:
        check_folder(folder, names)
        taken = [folder / name for name in names if name != CHARTS and is_ours(folder / name)]
        if taken and not results.run.is_same_run(saved_facts(folder / SAVED)):
            raise InputError(f"{taken[-1]} may be another run's, so it stays. Choose another folder with --out.")

    check(names)
    wanted = names
    if _is_whole(folder / SAVED, source):  # then it stays: it may hold more than the source, or than this release reads
        wanted = [name for name in names if name != SAVED]
    try:
        rendered = render_outputs(results, wanted, no_rows)
        with folder.writing(rendered.contents) as commit:
            check(dict.fromkeys([*rendered.contents, *names]))
            commit(())
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, TemplateError, PolarsError) as error:
        # Loading checks what a verdict rests on. What the pages need besides shows only here.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(
            f"{source} cannot be rendered ({cause}). "
            "If it was edited, restore it or run the evaluation again. If it was not, please report this."
        ) from None
    return _written(folder, rendered)


def _is_whole(saved: Location, source: Location) -> bool:
    """`source` has been read already, and is not parsed again."""
    try:
        if saved != source:
            Results.read(saved)
    except InputError:
        return False
    return True


def _written(folder: Location, rendered: Rendered) -> list[Path | str]:
    if rendered.failure:
        raise EvalReportError(f"{rendered.failure}\nThe other outputs are in {folder}.")
    return [(folder / name).path_or_url for name in rendered.contents]
