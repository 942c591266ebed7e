"""What was read, what was warned of, how the numbers were made, and what each metric means."""

from dataclasses import replace

from evalreport.metrics.stability import PSI
from evalreport.render.config_text import config_lines
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.metric_tables import Selection, averages, side_by_side
from evalreport.render.view import View, count_cell
from evalreport.results.rows import StabilityRow, WarningRow
from evalreport.wording import count, listed


def _inputs(view: View) -> Table:
    rows = []
    for dataset in view.results.run.datasets:
        files = [f"{file.source} ({file.digest or 'no fingerprint'})" for file in dataset.fingerprints]
        shown = files[: view.most(3, 20)]
        more = f"and {count(len(files) - len(shown))} more files" if len(shown) < len(files) else ""
        pending = f"and {count(dataset.rows_pending)} pending" if dataset.rows_pending else ""
        rows.append(
            [
                Cell(dataset.name),
                replace(count_cell(dataset.rows), detail=pending),
                count_cell(dataset.rows_dropped),
                Cell(dataset.mode),
                Cell("; ".join(shown), more),
            ]
        )
    return Table(
        [
            name("Dataset"),
            Head("Rows (unweighted)" if view.task.weight_type else "Rows"),
            Head("Dropped"),
            Head("Computed", "words"),
            Head("Source and fingerprint", "text"),
        ],
        rows,
    )


def _settings(view: View) -> list[str]:
    lines, longest, most = config_lines(view.results.run.config), view.most(300, 5000), view.most(70, 500)
    lines = [line if len(line) <= longest else f"{line[:longest]} … (whole in report.json)" for line in lines]
    return [*lines[:most], *(f"# {note}" for note in left_out(len(lines), most, "lines", "report.json"))]


def _glossary(view: View) -> Table:
    """Of the metrics that the report shows."""
    shown = {own.name for own in Selection(view).every} | set(view.results.gates["metric"])
    if not view.table(StabilityRow).is_empty():
        shown.add(PSI.name)
    metrics = [metric for metric in view.settings.catalogue.values() if metric.name in shown and metric.is_measure]
    rows = [[Cell(metric.heading), Cell(metric.meaning, metric.definition)] for metric in metrics]
    terms = {}
    if view.has_curves and view.task.kind != "multiclass":
        terms["Threshold"] = "The score from which a row is flagged. Page one calls it the cut-off."
    if view.baseline and len(view.models) > 1:
        terms["Baseline"] = "The model to beat, such as the one in use."
    if view.results.verdict:
        terms["Gate"] = "A requirement from the config. It makes a check of each model, in each group that it covers."
    if len(view.models) > 1 or view.columns:
        terms["Within noise"] = "A difference that the luck of the sample could explain."
    rows += [[Cell(term), Cell(meaning)] for term, meaning in terms.items()]
    rows.sort(key=lambda row: row[0].text.casefold())
    return Table([name("Term"), Head("Meaning and definition", "text")], rows, layout="prose")


def build(view: View) -> dict[str, object]:
    run, findings, selection = view.results.run, view.findings(), Selection(view)
    has_tables = view.has_labels and "metrics" in view.appearance.sections
    most = view.most(60, 500)
    shown = findings[:most]
    said = {(finding.code, finding.dataset, finding.model) for finding in shown}
    warnings = [
        own.message
        for own in WarningRow.from_frame(view.results.warnings)
        if (own.code, own.dataset, own.model) not in said
    ]
    weights = {
        "sampling": "Counts marked as weighted are sums of sampling weights, and every rate and metric is weighted.",
        "count": "Each row stands for as many rows as its weight.",
        None: "",
    }
    return {
        "title": "Appendix",
        "findings": shown,
        "more_findings": left_out(len(findings), most, "findings", "report.json"),
        "warnings": [*warnings[:most], *left_out(len(warnings), most, "warnings", "report.json")],
        "inputs": _inputs(view),
        "about": f"{run.task.positive_reason or ''} {weights[run.task.weight_type]}",
        "provenance": f"Run {run.run_id}, at {run.time[:16].replace('T', ' ')} UTC, with evalreport {run.version}.",
        "has_bands": not view.results.bands.is_empty(),
        "has_ratios": not view.results.ratios.is_empty(),
        "flagging_low_scores": listed(view.flagging_low_scores),
        "level": view.level,
        "cluster": view.settings.cluster,
        "units": view.units_name,
        "settings": _settings(view),
        "glossary": _glossary(view),
        "more_metrics": list(side_by_side(view, selection.rest)) if has_tables else [],
        "averages": has_tables and view.task.kind != "binary" and not selection.averages_are_main and averages(view),
        "has_labels": view.has_labels,
        "has_scores": view.has_curves,
        "has_thresholds": view.has_curves and view.task.kind != "multiclass",
        "has_costs": view.settings.costs is not None,
        "compares": len(view.models) > 1,
        "has_groups": bool(view.columns),
    }
