"""The facts of a run: everything in report.json that is not a table."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from evalreport.predictions import Fingerprint, Task
from evalreport.results.settings import Settings

Time = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d")]  # ISO 8601 in UTC, so it sorts as text


class Place(NamedTuple):
    """Of a run in the history, which these sort."""

    day: str  # that the data is about, else that of `time`
    time: str  # when its id was first run

    @classmethod
    def of(cls, as_of: date | None, time: str) -> Self:
        return cls(as_of.isoformat() if as_of else time[:10], time)


@dataclass(frozen=True)
class Stamp:
    """What names and places a run, and is known before any row is read. `RunFacts` has the same fields."""

    run_id: str
    time: str
    as_of: date | None
    first_time: str | None = None

    @property
    def place(self) -> Place:
        return Place.of(self.as_of, self.first_time or self.time)


class _Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class DatasetFacts(_Facts):
    name: str
    rows: int  # physical rows evaluated
    rows_dropped: int
    mode: Literal["exact", "streaming"]
    fingerprints: tuple[Fingerprint, ...]
    rows_pending: int = 0  # physical rows that wait for a label, which are not among `rows`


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
    as_of: date | None = None  # that the data is about

    @property
    def settings(self) -> Settings:
        return Settings(self.config)

    @property
    def place(self) -> Place:
        return Place.of(self.as_of, self.first_time or self.time)

    def is_same_run(self, other: "RunFacts | None") -> bool:
        return other is not None and (self.run_id, self.time) == (other.run_id, other.time)
