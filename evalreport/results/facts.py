"""The facts of a run: everything in report.json that is not a table."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from evalreport.predictions import Fingerprint, Task
from evalreport.results.settings import Settings

Time = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d")]  # ISO 8601 in UTC, so it sorts as text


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
    time: Time
    title: str
    task: Task
    primary_dataset: str
    baseline: str | None
    datasets: tuple[DatasetFacts, ...]
    config: dict[str, Any]  # resolved, defaults included, without secrets
    assets: dict[str, str] = {}  # the logo and template overrides, so that rendering needs no other file
    first_time: Time | None = None  # of an id that the history already held: when it was first run

    @property
    def settings(self) -> Settings:
        return Settings(self.config)

    @property
    def place(self) -> str:
        """The time that orders the history."""
        return self.first_time or self.time

    def is_same_run(self, other: "RunFacts | None") -> bool:
        return other is not None and (self.run_id, self.time) == (other.run_id, other.time)
