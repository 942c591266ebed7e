"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evalreport.bundled import bundled
from evalreport.cli.messages import GATE_FAILED, reporting
from evalreport.cli.streams import say
from evalreport.errors import InputError, scrub
from evalreport.scratch import scratch_folder
from evalreport.version import __version__
from evalreport.wording import printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


class LogFormat(StrEnum):
    text = "text"
    json = "json"


_FORMATS = "html, pdf, json, csv, md, junit, dvc, decision, xlsx, charts, mistakes"  # here, to keep `--help` instant
ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.", show_default=False)]
SavedReport = Annotated[
    str,
    typer.Argument(metavar="REPORT_JSON", help="A report.json or its folder, as a path or URL.", show_default=False),
]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="The folder to write to, as a path or URL.")]
Formats = Annotated[str | None, typer.Option("--format", metavar="LIST", help=f"Any of {_FORMATS}.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a dotted config key.")
]


def _show(text: str) -> None:
    say(sys.stdout, text)


def _wrote(paths: list[Path | str]) -> list[str]:
    """One line stands for all the charts."""
    shown = [str(path).removeprefix(f"{Path.cwd()}{os.sep}") for path in paths]
    grouped = [os.path.join(os.path.dirname(path), "*.svg") if path.endswith(".svg") else path for path in shown]
    return [f"Wrote {path}" for path in dict.fromkeys(grouped)]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"evalreport {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turns classifiers' predictions into a decision.

    Exit codes: 0 done, 1 the machine failed, 2 fix the command, config or data, 3 a gate failed.
    """


@app.command()
def run(
    config: ConfigPath,
    out: Out = None,
    formats: Formats = None,
    overrides: Overrides = None,
    run_id: Annotated[
        str | None, typer.Option(metavar="ID", help="The run's name in the history. Default: its time.")
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date that the data is about, which orders the history.")
    ] = None,
    no_fail: Annotated[bool, typer.Option("--no-fail", help="Exit 0 even when a gate fails.")] = False,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print only warnings, errors and failed gates.")] = False,
    log_format: Annotated[LogFormat, typer.Option(help="Of the lines on stderr.")] = LogFormat.text,
) -> None:
    """Evaluate the predictions and write the report."""
    with reporting(quiet, log_format is LogFormat.json):
        from evalreport import progress
        from evalreport.config import load_config
        from evalreport.run import run_evaluation

        dated = [] if as_of is None else [f"as_of={json.dumps(as_of)}"]
        loaded = load_config(config, [*(overrides or ()), *dated])
        report, paths = run_evaluation(loaded, out, formats, run_id)
        if quiet or log_format is LogFormat.json:
            for reason in report.gates.filter("blocks")["reason"]:
                progress.warn("gate_failed", f"Gate failed. {reason}")
            for reason in report.gates.filter("warns")["reason"]:
                progress.warn("gate_warned", f"A gate warns. {reason}")
    if not quiet:
        from evalreport.cli import terminal

        _show("\n".join([terminal.summary(report), "", *map(loaded.scrub, _wrote(paths))]))
    if report.verdict == "fail" and not no_fail:
        raise typer.Exit(GATE_FAILED)


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path("evalreport-demo"),
) -> None:
    """Copy the bundled example into a folder and run it."""
    with reporting():
        example = {
            folder / path.name: path.read_bytes()
            for path in bundled("configs/doctor_visits").iterdir()
            if path.is_file()
        }
        for path, content in example.items():
            if folder.is_file() or (path.exists() and path.read_bytes() != content):
                raise InputError(
                    f"{path} is in the way, and is not replaced. Choose another folder, or use `evalreport run`."
                )
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in example.items():
            path.write_bytes(content)
    run(folder / "config.yaml")


@app.command()
def init(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A prediction file, glob or folder.", show_default=False)],
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config to write.")] = Path("evalreport.yaml"),
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The true class, if it is guessed wrong.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing config.")] = False,
) -> None:
    """Look at a prediction file and write a config for it."""
    with reporting():
        from evalreport.data.init import suggest_config

        if config.exists() and (not force or (os.path.exists(data) and config.samefile(data))):
            raise InputError(f"{config} exists. Choose another name with --config, or replace it with --force.")
        text, guesses = suggest_config(data, config.absolute().parent, label)
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text, encoding="utf-8")
    _show("\n".join([*map(printable, guesses), "", f"Wrote {config}. Check it, then run: evalreport run {config}"]))


@app.command()
def check(config: ConfigPath, overrides: Overrides = None) -> None:
    """Check the config against the files' columns, without computing."""
    with reporting(), scratch_folder() as scratch:
        from evalreport import data
        from evalreport.config import load_config
        from evalreport.history import entry_file
        from evalreport.render.assets import collect_assets

        loaded = load_config(config, overrides or ())
        with loaded.scrubbing_errors():
            collect_assets(loaded)
            tables = data.check_columns(loaded, scratch)
            reference = loaded.reference and loaded.reference.run
            is_unsaved = (
                loaded.history and reference and not entry_file(loaded.folder(loaded.history), reference).size()
            )
    files = tables[0].name if len(tables) == 1 else f"each of its {len(tables):,} files"
    _show(loaded.scrub(f"{config} is valid, and {files} has the columns that it names."))
    if is_unsaved:
        _show(printable(f"The reference is not saved yet, so the first run needs --run-id {reference}."))


@app.command()
def render(report_json: SavedReport, out: Out = None, formats: Formats = None) -> None:
    """Write the outputs again from saved results alone."""
    with reporting():
        from evalreport.render.writing import render_again
        from evalreport.report import Report
        from evalreport.results.store import report_file
        from evalreport.storage import Location

        source = report_file(Location.of(report_json))
        paths = render_again(Report.load(str(source)), source, Location.of(out) if out else source.parent, formats)
    _show("\n".join(_wrote(paths)) or "report.json is there already. Name other outputs with --format.")


@app.command()
def gate(report_json: SavedReport) -> None:
    """Print the saved gate checks, and exit 3 if the run failed them."""
    with reporting():
        from evalreport.cli import terminal
        from evalreport.report import Report

        report = Report.load(report_json)
        if report.verdict is None:
            raise InputError(
                f"{scrub(report_json)} has no gates, so nothing was checked. Add gates to the config and run it again."
            )
    _show(terminal.gates(report))
    if report.verdict == "fail":
        raise typer.Exit(GATE_FAILED)


@app.command()
def metrics() -> None:
    """List every metric."""
    from evalreport.cli import terminal

    _show(terminal.catalogue())


@app.command()
def schema() -> None:
    """Print the config's JSON Schema."""
    from evalreport.config import json_schema

    print(json.dumps(json_schema(), indent=2))
