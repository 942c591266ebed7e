"""One whole run, as the command and the schedulers make it: evaluate, write, remember, publish."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from evalreport import progress
from evalreport.config import Config
from evalreport.errors import EvalReportError, InputError
from evalreport.pipeline import compute_report, remember
from evalreport.render.outputs import CHARTS, MISTAKES, output_names
from evalreport.render.writing import check_folder, write_outputs
from evalreport.report import Report
from evalreport.results.rows import WarningRow
from evalreport.storage import Location


def run_evaluation(
    config: Config, out: str | None, formats: Iterable[str] | str | None, run_id: str | None
) -> tuple[Report, list[Path | str]]:
    formats = formats or config.output.formats
    with config.scrubbing_errors():
        folder = Location.of(out, config.storage_options) if out else config.folder(config.output.folder)
        names = output_names(formats)
        _check_early(config, folder, names)
    if config.mlflow:
        from evalreport.integrations import mlflow

        mlflow.require()
    report = compute_report(config, {}, run_id, with_mistakes=MISTAKES in names)
    for warning in WarningRow.from_frame(report.warnings):
        progress.warn(warning.code, warning.message)
    with config.scrubbing_errors():
        paths = write_outputs(report, folder, formats, report.mistakes)
    try:
        remember(report, config)
    except EvalReportError as error:
        written = f"The outputs are in {config.scrub(str(folder))}, but the run is not in the history."
        raise type(error)(f"{error}\n{written}") from None
    if config.mlflow:
        try:
            mlflow.log_report(
                report, paths, experiment=config.mlflow.experiment, tracking_uri=config.mlflow.tracking_uri
            )
        except EvalReportError as error:  # a tracking outage must not change whether a model ships
            cause = shorten(config.scrub(str(error)), 350, placeholder=" ...")
            progress.warn("mlflow_failed", f"{cause} The report is in {config.scrub(str(folder))}.")
    return report, paths


def _check_early(config: Config, folder: Location, names: list[str]) -> None:
    """Now, and not after an hour's work. A store that is down may be back by then, or else the report is kept."""
    try:
        (folder / CHARTS).files()  # only a listing tells a missing bucket from a missing key
        check_folder(folder, names)
    except InputError:
        raise
    except EvalReportError:
        message = f"The output folder {folder} cannot be reached. It is tried again once the report is finished."
        progress.warn("store_unreachable", config.scrub(message))
