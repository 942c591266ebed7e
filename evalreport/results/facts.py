"""The facts of a run: everything in report.json that is not a table."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from evalreport.predictions import Fingerprint, Task


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class DatasetFacts(_Facts):
    name: str
    rows: int  # physical rows evaluated
    rows_dropped: int
    mode: Literal["exact", "streaming"]
    fingerprints: tuple[Fingerprint, ...]


class RunFacts(_Facts):
    version: str
    run_id: str
    time: str  # ISO 8601, UTC
    title: str
    task: Task
    primary_dataset: str
    baseline: str | None
    datasets: tuple[DatasetFacts, ...]
    config: dict[str, Any]  # resolved, defaults included, without secrets
    assets: dict[str, str] = {}  # the logo and template overrides, so that rendering needs no other file
