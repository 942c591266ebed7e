"""Where a run computes, and where its outputs go."""

from typing import Annotated, Literal

from pydantic import ByteSize, Field

from evalreport import machine
from evalreport.config.base import Name, OrAlone, Section

Format = Literal["html", "pdf", "json", "csv", "md", "junit", "dvc", "decision", "xlsx", "charts", "mistakes"]
DEFAULT_FORMATS: tuple[Format, ...] = ("html", "pdf", "json", "csv")
MOST_THREADS = 8
BYTES_PER_THREAD = 600 * 10**6


class Compute(Section):
    mode: Literal["auto", "exact", "streaming"] = "auto"
    """`auto` is exact while the run fits in `memory_limit`. `exact` ignores the limit."""
    memory_limit: ByteSize | None = None
    """Such as `4GB`. What cannot fit is refused. Default: three quarters of the machine's or container's memory."""
    dask: str | None = None
    """`local`, or a scheduler's address. Implies streaming."""

    @property
    def limit(self) -> int:
        """In bytes."""
        return self.memory_limit or machine.memory_bytes() * 3 // 4

    @property
    def threads(self) -> int:
        """Each holds a sweep or a partition, so memory grows with them."""
        return max(1, min(machine.cores(), MOST_THREADS, self.limit // BYTES_PER_THREAD - 1))


class Output(Section):
    folder: str = "report"
    """Where the files go: a folder on the disk, or an object store's URL."""
    formats: Annotated[tuple[Format, ...], OrAlone()] = DEFAULT_FORMATS
    """`report.json` is always written."""
    max_mistakes: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The most rows in `mistakes.csv` for each dataset, model and kind of mistake."""


class Mlflow(Section):
    experiment: Name | None = None
    """The experiment to log to, when no run is active."""
    tracking_uri: str | None = None
    """Default: MLflow's own setting, such as `MLFLOW_TRACKING_URI`."""
