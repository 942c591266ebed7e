"""What was read, what was warned of, how the numbers were made, and what each metric means."""

import json
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.view import View, count_cell
from evalreport.results.rows import MetricRow, WarningRow
from evalreport.wording import WHOLE_DATASET, count, listed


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
        sortable=False,
    )


def _given_keys(section: Mapping[str, object]) -> dict[str, object]:
    """Without the keys that are not set."""
    return {key: kept for key, item in section.items() if (kept := _given(item)) not in (None, {}, [])}


def _given(value: object) -> object:
    if isinstance(value, dict):
        return _given_keys(value)
    return list(map(_given, value)) if isinstance(value, list) else value


def _settings(view: View) -> list[str]:
    given = _given_keys(view.results.run.config)
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items()]
    longest = view.most(500, 5000)
    return [line if len(line) <= longest else f"{line[:longest]} … (whole in report.json)" for line in lines]


def build(view: View) -> dict[str, object]:
    run = view.results.run
    findings = view.findings()
    defined = set(view.table(MetricRow, pl.col("value").is_not_null(), segment=WHOLE_DATASET)["metric"].unique())
    glossary = [
        [Cell(metric.heading), Cell(metric.meaning, metric.definition)]
        for metric in view.settings.catalogue.values()
        if metric.name in defined and metric.is_measure
    ]
    most = view.most(15, 200)
    shown = findings[:most] if len(findings) > 1 or len(run.datasets) > 1 else []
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
        "glossary": Table(
            [name("Metric"), Head("Meaning and definition", "text")], glossary, sortable=False, layout="prose"
        ),
    }
