"""One whole run, as the command and the schedulers make it: evaluate, write, remember, publish."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from evalreport import progress
from evalreport.config import Config
from evalreport.errors import EvalReportError
from evalreport.pipeline import compute_report, remember
from evalreport.render.writing import check_folder, output_names
from evalreport.report import Report
from evalreport.results.rows import WarningRow


def run_evaluation(
    config: Config, out: Path | None, formats: Iterable[str] | str | None, run_id: str | None
) -> tuple[Report, list[Path]]:
    folder, formats = out or config.locate(config.output.folder), formats or config.output.formats
    with config.scrubbing_errors():
        check_folder(folder, output_names(formats))  # now, and not after an hour's work
    if config.mlflow:
        from evalreport.integrations import mlflow

        mlflow.require()
    report = compute_report(config, {}, run_id)
    for warning in WarningRow.from_frame(report.warnings):
        progress.warn(warning.code, warning.message)
    with config.scrubbing_errors():
        paths = report.write(folder, formats)
    remember(report, config)
    if config.mlflow:
        try:
            mlflow.log_report(
                report, paths, experiment=config.mlflow.experiment, tracking_uri=config.mlflow.tracking_uri
            )
        except EvalReportError as error:  # a tracking outage must not change whether a model ships
            cause = shorten(config.scrub(str(error)), 350, placeholder=" ...")
            progress.warn("mlflow_failed", f"{cause} The report is in {config.scrub(str(folder))}.")
    return report, paths
