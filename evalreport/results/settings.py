"""The keys of a run's saved config that the judge and the outputs read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalreport.config.appearance import Appearance
from evalreport.config.bands import Bands
from evalreport.config.decisions import Costs, Gate
from evalreport.config.metrics import OwnMetric, catalogue_with
from evalreport.config.monitoring import Reference
from evalreport.config.sources import SegmentColumn
from evalreport.metrics import Metric


@dataclass(frozen=True)
class Settings:
    """Each key is read when it is asked for, so a saved run that lacks one still serves wherever it is not needed."""

    resolved: Mapping[str, Any]

    @property
    def confidence_level(self) -> float:
        return float(self.resolved["confidence_level"])

    @property
    def goal(self) -> str:
        return str(self.resolved["goal"])

    @property
    def min_rows(self) -> int:
        return int(self.resolved["min_rows"])

    @property
    def costs(self) -> Costs | None:
        costs = self.resolved.get("costs")
        return None if costs is None else Costs.model_validate(costs)

    @cached_property
    def requests(self) -> list[str | OwnMetric]:
        listed = self.resolved.get("metrics", ())
        return [own if isinstance(own, str) else OwnMetric.model_validate(own) for own in listed]

    @cached_property
    def catalogue(self) -> dict[str, Metric]:
        return catalogue_with(self.requests, self.costs)

    @property
    def cluster(self) -> str | None:
        column: str | None = self.resolved.get("cluster")
        return column

    @property
    def tune_on(self) -> str | None:
        dataset: str | None = self.resolved["tune_on"]
        return dataset

    @cached_property
    def _segments(self) -> dict[frozenset[str], frozenset[SegmentColumn]]:
        segments = [list(map(SegmentColumn.model_validate, parts)) for parts in self.resolved["segments"]]
        return {frozenset(part.column for part in parts): frozenset(part.cut for part in parts) for parts in segments}

    def segment(self, columns: frozenset[str]) -> frozenset[SegmentColumn]:
        """How the segment of these columns cuts each. Empty if there is none."""
        return self._segments.get(columns, frozenset())

    def is_periods(self, columns: frozenset[str]) -> bool:
        return any(part.every for part in self.segment(columns))

    def model_key(self, model: str, key: str) -> Any:
        """A model's own, else the default for all."""
        return self.resolved["models"].get(model, {}).get(key) or self.resolved.get(key)

    def bands(self, model: str) -> Bands | None:
        bands = self.model_key(model, "bands")
        return None if bands is None else Bands.model_validate(bands)

    def score_column(self, model: str) -> str | None:
        column: str | None = self.model_key(model, "score")
        return column

    def gates_between_groups(self, metric: str) -> bool:
        """Such a gate's limit is on a gap or a ratio, and not on the metric's values."""
        return any(gate.metric == metric and gate.compares_groups for gate in self.gates)

    @cached_property
    def gates(self) -> list[Gate]:
        return list(map(Gate.model_validate, self.resolved["gates"]))

    @property
    def reference(self) -> Reference | None:
        reference = self.resolved.get("reference")
        return None if reference is None else Reference.model_validate(reference)

    @property
    def discover(self) -> list[str]:
        return list(self.resolved["discover"] or ())

    @property
    def formats(self) -> list[str]:
        return list(self.resolved["output"]["formats"])

    @property
    def appearance(self) -> Appearance:
        return Appearance.model_validate(self.resolved["report"])
