"""Checked predictions: what `data` hands to `compute`.

A partition is a Polars frame with no nulls, no non-finite numbers and no rows of weight 0. Its columns are
named by the functions below, where `model` and `target` are positions in `Task.models` and `Task.targets`:

    every task           WEIGHT (Float64, only when weighted), group_column(i), discover_column(i), band_column(i),
                         CLUSTER if there are clusters, and both cost_column(mistake) if either cost is a column,
                         and where rows are traced ORIGIN, or from a long table each model's origin_column
    binary, multilabel   truth_column(target), and per model score_column and/or flag_column, and any stray_column
    multiclass           LABEL, and per model predicted_column, score_column if scored, confidence_column if given
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

import polars as pl

from evalreport.errors import Notice

TaskKind = Literal["binary", "multiclass", "multilabel"]
ScoreType = Literal["probability", "percent", "logit", "rank"]
# How the columns become a score: as they are, the other class's turned round, one less the other, or a share of 100.
Scoring = Literal["as given", "flipped", "difference", "percent"]
Cuts = Mapping[tuple[str, int], Sequence[float]]  # where quantiles cut a column, by its name and number of parts

WEIGHT = "weight"
LABEL = "label"  # unsigned position in Task.classes
NO_CLASS = "(no class)"  # a prediction that names no class and counts as wrong
SQUARED_WEIGHT = "row_squared_weight"  # of a reweighted row: what it adds to a variance
CLUSTER = "cluster"  # UInt32. The rows are sorted by it
ORIGIN = "origin"  # UInt64, rising in the order of the input. `Dataset.trace` says which row it stands for


def origin_column(model: int) -> str:
    """In a long table, each model's answer is in a row of its own."""
    return f"{ORIGIN}_{model}"


def cost_column(mistake: str) -> str:
    """Float64, of a `false_positive` or a `false_negative` on this row."""
    return f"{mistake}_cost"


def truth_column(target: int) -> str:
    """Boolean: the row belongs to the class."""
    return f"truth_{target}"


def class_weight_column(target: int) -> str:
    """Float64, in a reweighted multilabel dataset: the row's weight where this one class is evaluated."""
    return f"weight_{target}"


def score_column(model: int, target: int) -> str:
    """Float64, higher for the class, so negated under `lower_is_positive`.

    Multiclass logits arrive as each class's log-odds against the rest.
    """
    return f"score_{model}_{target}"


def flag_column(model: int, target: int) -> str:
    """Boolean: the model's own prediction names the class."""
    return f"flag_{model}_{target}"


def predicted_column(model: int) -> str:
    """Unsigned position in `Task.classes`: the given prediction, else the first class with the top score.

    One past the last class is `NO_CLASS`.
    """
    return f"predicted_{model}"


def stray_column(model: int) -> str:
    """Boolean: among the model's predictions for a multilabel row is one that names no class."""
    return f"stray_{model}"


def confidence_column(model: int) -> str:
    """Float64 probability of the predicted class. In a binary task it has already become a score."""
    return f"confidence_{model}"


def group_column(segmentation: int) -> str:
    """Unsigned position in that segmentation's `groups`."""
    return f"group_{segmentation}"


def discover_column(column: int) -> str:
    """Unsigned position in the `groups` of that entry of `Dataset.discover`."""
    return f"discover_{column}"


def band_column(column: int) -> str:
    """Unsigned position in the `groups` of that entry of `Dataset.bands`."""
    return f"band_{column}"


def share_of(percent: pl.Expr) -> pl.Expr:
    """Polars divides by a constant through its inverse, which would put 70% a hair off the bin edge 0.7."""
    return percent / (percent * 0 + 100)


@dataclass(frozen=True)
class Model:
    name: str
    score_type: ScoreType | None  # None without scores
    has_prediction: bool  # the user gave predictions; no threshold applies
    has_confidence: bool = False  # multiclass only
    has_strays: bool = False  # predictions that name no class
    lower_is_positive: bool = False  # binary only
    scoring: Scoring | None = None  # a report of version 0.1.0 does not say

    @property
    def sign(self) -> int:
        """Turns the user's points into a score column's, and back."""
        return -1 if self.lower_is_positive else 1

    @property
    def has_scores(self) -> bool:
        return self.score_type is not None

    @property
    def gives_logits(self) -> bool:
        return self.score_type == "logit"

    @property
    def has_probabilities(self) -> bool:
        return self.score_type in ("probability", "percent", "logit")

    @property
    def states_confidence(self) -> bool:
        """It gives a probability for the predicted class at least, so it can be calibrated."""
        return self.has_probabilities or self.has_confidence

    @property
    def certainty(self) -> float | None:
        """The score that stands for a probability of 1, if there is one."""
        return {"probability": 1.0, "percent": 100.0}.get(self.score_type or "")

    @property
    def impossibility(self) -> float:
        """Where there is a `certainty`: the value in a score column that stands for a probability of 0."""
        return -self.certainty if self.lower_is_positive and self.certainty else 0.0


@dataclass(frozen=True)
class Task:
    """What is settled once for the whole run."""

    kind: TaskKind
    classes: tuple[str, ...]  # binary: (negative, positive)
    models: tuple[Model, ...]
    weight_type: Literal["sampling", "count"] | None = None  # None without weights
    positive_reason: str | None = None  # binary: a sentence on which class is positive and why

    @property
    def targets(self) -> tuple[str | None, ...]:
        """The classes evaluated one against the rest. A binary task has one, which results leave unnamed."""
        return (None,) if self.kind == "binary" else self.classes


@dataclass(frozen=True)
class Segmentation:
    """One way to split a dataset. Every group holds at least one row, and `groups` is in display order."""

    columns: tuple[str, ...]
    groups: tuple[tuple[str | None, ...], ...]
    ordered: bool = False  # bins, periods and listed values, whose order means something
    unlisted: frozenset[str] = frozenset()  # the values that a column's `order` leaves out
    compare_to: tuple[str | None, ...] | None = None  # the group that the config names, if this dataset has it


@dataclass(frozen=True)
class Fingerprint:
    source: str  # a path as the config gives it, or a URI without credentials
    size: int | None  # bytes
    digest: str | None  # "<method>:<hex>"


class Partition(Protocol):
    def __call__(self, groups: bool = True) -> pl.DataFrame:
        """Without `groups`, the segment columns may be left out, which reads much faster."""


class Partitions(Protocol):
    """In turn and as often as needed, but not by position, since a large CSV file can only be read from its top."""

    def __iter__(self) -> Iterator[Partition]: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Dataset:
    """Exact: one partition, which the loader reads once. Streaming: many, each picklable and read on every call."""

    name: str
    partitions: Partitions
    streaming: bool
    rows: int  # physical rows kept. Without any, there are no partitions
    rows_dropped: int  # by on_missing
    with_pending: "Dataset | None" = None  # these rows and those that wait for a label, which have a made-up one
    reweighted: bool = False  # its rows have a SQUARED_WEIGHT
    clustered: bool = False  # only ever in an exact dataset
    priced: bool = False  # its rows have costs of their own
    segmentations: tuple[Segmentation, ...] = ()
    discover: tuple[Segmentation, ...] = ()  # one column each, numbers cut at quartiles
    bands: tuple[Segmentation, ...] = ()  # one for each of the config's `band_columns`
    fingerprints: tuple[Fingerprint, ...] = ()
    notices: tuple[Notice, ...] = ()
    missing_predictions: pl.DataFrame = field(default_factory=pl.DataFrame)  # as the results hold it
    check_unchanged: Callable[[], None] = lambda: None  # raises if a file that the partitions read was replaced
    trace: Callable[[pl.Series], pl.DataFrame] | None = None  # from origins to their `source`, `row` and `id`

    @property
    def everyone(self) -> "Dataset":
        """For what needs no label."""
        return self.with_pending or self

    def whole(self) -> pl.DataFrame:
        """The rows of an exact dataset."""
        (partition,) = self.partitions
        return partition()


Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    """Runs a picklable function over items, here or on a cluster, and yields the results in order."""

    def __call__(self, work: Callable[[Item], Result], items: Iterable[Item], step: str) -> Iterator[Result]: ...
