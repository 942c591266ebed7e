"""The keys of a run's saved config that the judge and the outputs read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evalreport.config.appearance import Appearance
from evalreport.config.decisions import Costs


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
        costs = self.resolved["costs"]
        return None if costs is None else Costs.model_validate(costs)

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
