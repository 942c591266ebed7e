"""What a saved report must hold to be believed. It may have been edited, or cut short, since it was written."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, Field, ValidationError

from evalreport.config.decisions import Costs
from evalreport.config.metrics import Request
from evalreport.results.comparability import matching_groups
from evalreport.results.facts import RunFacts
from evalreport.results.rows import Verdict
from evalreport.wording import WHOLE_DATASET, column_name

# Columns that every release has filled in, and that a verdict or a comparison between runs rests on.
_NEVER_NULL = {
    "metrics": "dataset model metric rows",
    "recommendations": "dataset metric headline ranking",
    "gates": "name dataset model metric status reason blocks",
    "groups": "dataset rows weight rarest_class_rows small",
}


class _SegmentColumn(BaseModel):
    column: str
    quantiles: int | None


class _Output(BaseModel):
    formats: list[str]


class _Settings(BaseModel):
    """The keys of the saved config that a later run reads."""

    label: str
    confidence_level: Annotated[float, Field(ge=0.5, lt=1, strict=True)]
    goal: Literal["ranking", "decisions", "probabilities"]
    gates: list[object]
    output: _Output
    segments: list[list[_SegmentColumn]]
    costs: Costs | None = None
    metrics: list[Request] = []


def first_complaint(error: ValidationError, within: str) -> str:
    detail = error.errors()[0]
    return f"{'.'.join([within, *map(str, detail['loc'])])}: {detail['msg'].lower()}"


def find_fault(run: RunFacts, tables: Mapping[str, pl.DataFrame], verdict: object) -> str | None:
    """The first, as a clause. Each check relies on those before it."""
    return next(_faults(run, tables, verdict), None)


def _faults(run: RunFacts, tables: Mapping[str, pl.DataFrame], verdict: object) -> Iterator[str]:
    try:
        _Settings.model_validate(run.config)
    except ValidationError as error:
        yield first_complaint(error, "run.config")
    if re.search("[\ud800-\udfff]", run.run_id):
        yield "its run id is not text"
    for name, columns in _NEVER_NULL.items():
        for column in columns.split():
            if tables[name][column].has_nulls():
                yield f"a record of {name} lacks '{column}'"
    yield from _gate_faults(tables["gates"], verdict, configured=bool(run.config["gates"]))

    if run.primary_dataset not in [dataset.name for dataset in run.datasets]:
        yield f"its primary dataset '{run.primary_dataset}' is not among its datasets"
    if len(run.task.classes) < 2 and run.task.kind == "binary":
        yield "its task lacks a class"
    for dataset in run.datasets:
        own = pl.col("dataset") == dataset.name
        advised = tables["recommendations"].filter(own)["metric"]
        if len(advised) != 1 or advised[0] not in run.settings.catalogue:
            yield f"it recommends no known metric for {dataset.name}"
        segments = tables["groups"].filter(own)["segment"]
        metrics = tables["metrics"].lazy().filter(own)
        if set(segments) != _distinct(metrics, "segment"):
            yield f"its groups of {dataset.name} are not those of its metrics"
        try:
            matching_groups(run, segments, run, segments)
        except (ValueError, TypeError, AttributeError):
            yield f"a group of {dataset.name} has a name that evalreport does not give"
        groups = tables["groups"].filter(own).select("segment", "column")
        if any((column or "") != column_name(list(json.loads(segment))) for segment, column in groups.iter_rows()):
            yield f"a group of {dataset.name} is not under its own column"
        has_labels = dataset.rows > 0  # without them, there may be no value at all
        measured = metrics.filter(pl.col("value").is_not_null() | (not has_labels), segment=WHOLE_DATASET)
        if _distinct(measured, "model") != {model.name for model in run.task.models}:
            yield f"its metrics of {dataset.name} are not those of its models"


def _distinct(table: pl.LazyFrame, column: str) -> set[str]:
    return set(table.select(pl.col(column).unique()).collect(engine="in-memory").to_series())


def _gate_faults(checks: pl.DataFrame, verdict: object, configured: bool) -> Iterator[str]:
    if configured and checks.is_empty():
        yield "its config has gates, but it holds no checks"
    for status, blocks, warns in checks.select("status", "blocks", "warns").unique().iter_rows():
        if status != "undecided" and (status, blocks) not in (("pass", False), ("fail", not warns)):
            yield f"a gate check has the status '{status}', and blocks is {str(blocks).lower()}"
    if verdict != verdict_of(checks):
        yield "its verdict is not that of its gate checks"


def verdict_of(checks: pl.DataFrame) -> Verdict | None:
    if checks.is_empty():
        return None
    return "fail" if checks["blocks"].any() else "pass"
