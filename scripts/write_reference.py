"""Writes docs/config.md and docs/metrics.md from the config's schema and the metric catalogue."""

import json
import math
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from evalreport.config.appearance import Appearance
from evalreport.config.bands import Bands
from evalreport.config.decisions import Costs, Gate
from evalreport.config.metrics import OwnMetric
from evalreport.config.model import Config, ModelKeys, OnMissing
from evalreport.config.monitoring import Reference
from evalreport.config.running import Compute, Mlflow, Output
from evalreport.config.sources import SegmentColumn, Source
from evalreport.metrics import AGAINST_REFERENCE, PER_CLASS, WHOLE_TASK, Metric

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- Written by scripts/write_reference.py. -->"
CONFIG_INTRODUCTION = """\
Paths are relative to the config file. `${NAME}` and `${NAME:-default}` read the environment, and `$${` is a literal
`${`. `NO`, `010` and `1.10` are read as text without quotes. Quote text that has braces. A list of one needs no
brackets. [Input](input.md) shows the usual shapes, and
[Choosing a metric](choosing-a-metric.md) the threshold rules."""
SECTIONS: dict[str, tuple[str, type[BaseModel]]] = {
    "Top level": ("", Config),
    "A model": ("Under `models`, or at the top level as the default for every model.", ModelKeys),
    "A dataset": ("Under `datasets`, or a model's `path`. A path alone will do.", Source),
    "A segment column": (
        "Under `segments`. A name alone will do, and a list of columns is their crossing.",
        SegmentColumn,
    ),
    "`bands`": ("One of `column`, `quantiles` and `bins`; see [Validation](validation.md#bands).", Bands),
    "A gate": ("Under `gates`; see [Gates](gates.md).", Gate),
    "`on_missing`": ("As in `on_missing: {label: drop}`.", OnMissing),
    "`reference`": ("One of the two; see [Monitoring](monitoring.md).", Reference),
    "`costs`": ("", Costs),
    "A formula": ("Under `metrics`; see [Real evaluation data](real-data.md#a-metric-of-your-own).", OwnMetric),
    "`compute`": ("", Compute),
    "`output`": ("", Output),
    "`report`": ("", Appearance),
    "`mlflow`": ("", Mlflow),
}


def table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in choices(argument)]


def key_row(name: str, field: FieldInfo) -> list[str]:
    default, allowed = "required" if field.is_required() else "", choices(field.annotation)
    if isinstance(field.default, str | int | float) or (isinstance(field.default, tuple) and field.default):
        default = "all" if field.default == tuple(allowed) else f"`{json.dumps(field.default)}`".replace('"', "")
    values = f" Values: {', '.join(f'`{choice}`' for choice in allowed)}." if len(allowed) > 1 else ""
    return [f"`{field.alias or name}`", default, f"{field.description}{values}"]


def config_page() -> str:
    parts = [GENERATED, "# Config", CONFIG_INTRODUCTION]
    for title, (introduction, section) in SECTIONS.items():
        inherited = ModelKeys.model_fields if section is Config else {}
        rows = [key_row(name, field) for name, field in section.model_fields.items() if name not in inherited]
        parts += [f"## {title}", introduction, table(["Key", "Default", "Meaning"], rows)]
    return "\n\n".join(filter(None, parts)) + "\n"


def better(metric: Metric) -> str:
    if metric.ideal is None:
        return ""
    ideal = f" ({metric.ideal:g})".replace("-", "−") if math.isfinite(metric.ideal) else ""
    return f"{metric.direction}{ideal}" if metric.direction else f"near {metric.ideal:g}"


def metric_row(metric: Metric) -> list[str]:
    undefined = f" Undefined when {metric.undefined}." if metric.undefined else ""
    moves = ("yes" if metric.moves_with_prevalence else "no") if metric.is_measure else ""
    return [f"`{metric.name}`", better(metric), moves, metric.definition, metric.meaning + undefined]


def metrics_page() -> str:
    usual = [metric for metric in PER_CLASS.values() if not metric.on_request]
    groups = {
        "At a threshold": [metric for metric in usual if metric.at_threshold],
        "Across thresholds": [metric for metric in usual if not metric.at_threshold],
        "On request": [metric for metric in PER_CLASS.values() if metric.on_request],
        "Against a reference": list(AGAINST_REFERENCE.values()),
        **{
            f"Only in a {task} task": [own for own in metrics.values() if own.name not in PER_CLASS]
            for task, metrics in WHOLE_TASK.items()
            if metrics
        },
    }
    introduction = (
        "TP are the catches, FP the false alarms, FN the misses and TN "
        "the negatives left alone. Rₖ and Pₖ are recall and\n"
        "precision at the kth highest distinct score. [Methods](methods.md) covers intervals and averages over classes."
        "\nA metric moves with prevalence if the same model scores differently where positives are more common."
        "\nA metric on request is computed when it is listed under `metrics`, gated, or the `primary_metric`."
    )
    parts = [GENERATED, "# Metrics", introduction]
    head = ["Metric", "Better (ideal)", "Moves with prevalence", "Definition", "Meaning"]
    for title, metrics in groups.items():
        parts += [f"## {title}", table(head, list(map(metric_row, metrics)))]
    return "\n\n".join(parts) + "\n"


PAGES = {"config.md": config_page, "metrics.md": metrics_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), encoding="utf-8")
