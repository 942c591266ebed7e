"""The keys of a run's saved config that the judge and the outputs read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evalreport.config.appearance import Appearance
from evalreport.config.decisions import Costs
from evalreport.config.metrics import OwnMetric, catalogue_with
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

    @property
    def discover(self) -> list[str]:
        return list(self.resolved["discover"] or ())

    @property
    def formats(self) -> list[str]:
        return list(self.resolved["output"]["formats"])

    @property
    def appearance(self) -> Appearance:
        return Appearance.model_validate(self.resolved["report"])
