"""The metrics that a config asks for, and the catalogue as that config makes it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag, field_validator

from evalreport.config.base import Name, OrAlone, Section
from evalreport.config.decisions import Costs
from evalreport.metrics import AVERAGES, CATALOGUE, Metric, own
from evalreport.metrics.costs import COST, COST_OF_EACH_ROW


class OwnMetric(Section):
    name: Name
    """For gates, `primary_metric` and the report: letters from a to z, digits and underscores."""
    formula: Annotated[str, Field(max_length=500)]
    """Arithmetic over `tp`, `fp`, `fn` and `tn`, in quotes."""
    direction: Literal["higher", "lower"] | None = None
    """Which way is better. Without it, the metric ranks nothing."""

    @field_validator("name")
    @classmethod
    def _free_name(cls, name: str) -> str:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,39}", name):
            raise ValueError("expected up to 40 letters from a to z, digits and underscores, such as net_profit")
        # metrics.json and MLflow name an average as in f1_macro.
        if name.lower() in CATALOGUE or name.rpartition("_")[2] in AVERAGES:
            raise ValueError(f"'{name}' is taken by a built-in metric or an average. Choose another name")
        return name

    @field_validator("formula")
    @classmethod
    def _arithmetic(cls, formula: str) -> str:
        own.parse(formula)
        return " ".join(formula.split())


Request = Annotated[
    Annotated[Name, Tag("by name")] | Annotated[OwnMetric, Tag("by formula")],
    Discriminator(lambda written: "by formula" if isinstance(written, dict | OwnMetric) else "by name"),
]
Requests = Annotated[tuple[Request, ...], OrAlone()]


def name_of(request: str | OwnMetric) -> str:
    return request if isinstance(request, str) else request.name


def catalogue_with(requests: Sequence[str | OwnMetric], costs: Costs | None) -> dict[str, Metric]:
    """Every metric that a run knows by name, whether or not it computes it."""
    catalogue = dict(CATALOGUE)
    if costs:
        formula = COST_OF_EACH_ROW if costs.columns else COST.formula
        catalogue[COST.name] = replace(COST, formula=formula, currency=costs.currency)
    for request in requests:
        if isinstance(request, OwnMetric):
            catalogue[request.name] = own.own_metric(request.name, request.formula, request.direction)
    return catalogue
