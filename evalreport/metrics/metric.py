"""What a metric is: one record of facts, with a formula."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import polars as pl

from evalreport import wording
from evalreport.metrics.formulas import Formula, OfCounts, OfRows

Average = Literal["macro", "weighted", "micro"]
# Newcombe's interval, or score limits on one of these.
FewRows = Literal["newcombe", "positives", "the rarer class", "mistakes", "amounts", "cells"]
AVERAGES: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True)
class Setting:
    """A number that a formula takes. It becomes a key of the config, and a column of the formula's table."""

    key: str
    description: str
    default: float  # an int makes the setting a whole number
    _: KW_ONLY
    above: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    stays_unset: bool = False  # the config holds null until the user gives it, because giving it changes the advice

    @property
    def column(self) -> pl.Expr:
        return pl.col(self.key)

    def value_in(self, config: Mapping[str, Any]) -> float:
        """Of a resolved config, which may be from before this setting existed."""
        value: float | None = config.get(self.key)
        return self.default if value is None else value


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str  # as in the middle of a sentence
    lay_title: str  # a short heading for a reader who knows no metric
    definition: str
    meaning: str
    formula: Formula
    _: KW_ONLY
    direction: Literal["higher", "lower"] | None = "higher"
    bounds: tuple[float, float] = (0, 1)  # either may be infinite
    ideal: float | None = None  # what a perfect model scores. Default: the bound that `direction` points to
    moves_with_prevalence: bool = True  # the same model scores differently where positives are more common
    needs: Literal["decisions", "scores", "probabilities", "costs", "amounts", "order", "reference"] = "decisions"
    needs_labels: bool = True  # without, it also counts the rows whose labels are pending
    on_request: bool = False  # computed only if the config lists it, gates it or ranks by it
    settings: tuple[Setting, ...] = ()
    title_with_settings: str | None = None  # a format, such as "top-{top_k} accuracy"
    # For `title` in a sentence to a reader who knows no metric. It may hold {cases}, {others} and {rows}.
    lay_phrase: str | None = None
    lay_reading: str | None = None  # what a value of it is, for that reader
    style: Literal["decimal", "percent", "count", "threshold"] = "decimal"
    currency: str | None = None  # that its values are in
    undefined: str | None = None  # when, as a clause
    no_interval: str | None = None  # why, as a clause
    no_skill: Callable[[float, Mapping[str, float]], float] | None = None  # by prevalence and settings
    no_skill_of_task: Callable[[Sequence[float], Mapping[str, float]], float] | None = None  # by shares and settings
    mcnemar: bool = False  # a share of rows that are the same for every model, so that only disagreements matter
    few_rows: FewRows | None = None  # its interval where a standard error is not to be trusted
    noise_floor: str | None = None  # the metric that says how much of this one is noise alone
    lifted_by_sampling: bool = False  # too high when the few negatives that would be flagged were not sampled
    trades_off: bool = False  # a rate that another threshold improves at the expense of another rate
    zero_in_averages: bool = False  # undefined counts as 0 for a class present on one side only
    of_labels_alone: bool = False  # no model changes it

    def __post_init__(self) -> None:
        if self.ideal is None and self.direction:
            lowest, highest = self.bounds
            object.__setattr__(self, "ideal", highest if self.direction == "higher" else lowest)

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def sign(self) -> int:
        """Multiplied by this, higher is better."""
        return -1 if self.direction == "lower" else 1

    @property
    def at_threshold(self) -> bool:
        return self.needs not in ("scores", "probabilities", "reference")

    @property
    def needs_costs(self) -> bool:
        return self.needs in ("costs", "amounts")

    @property
    def adds_up_amounts(self) -> bool:
        """Those of a cost column, of which one may outweigh all the others."""
        return self.needs_costs and not isinstance(self.formula, OfCounts)

    @property
    def has_unbounded_terms(self) -> bool:
        """It is a mean that a single row can make as bad as it likes."""
        return isinstance(self.formula, OfRows) and math.isinf(self.bounds[0 if self.sign > 0 else 1])

    @property
    def is_measure(self) -> bool:
        """False for counts and thresholds, which are never averaged or compared."""
        return self.style in ("decimal", "percent")

    @property
    def rests_on(self) -> Literal["its denominator", "all rows", "the rarer class"]:
        """The rows whose number limits its precision."""
        if isinstance(self.formula, OfCounts) and self.formula.trials:
            return "its denominator"
        of_all_rows = isinstance(self.formula, OfRows) or self.needs in ("costs", "order")
        return "all rows" if of_all_rows else "the rarer class"

    def title_in(self, config: Mapping[str, Any]) -> str:
        """With the values that a resolved config gives its settings."""
        values = {setting.key: setting.value_in(config) for setting in self.settings}
        return self.title_with_settings.format(**values) if self.title_with_settings else self.title

    def format(self, value: float | None) -> str:
        if value is not None and self.style == "threshold":
            # Near 1, the digits that tell thresholds apart are those of the distance from 1.
            nines = int(-math.log10(1 - value)) if 0.9 < value < 1 else 0
            digits = 5 if abs(value) >= 100 else 3 + nines  # a cut-off of 529.5 points must not read as 530
            return (f"{value:,.0f}" if abs(value) >= 10_000 else f"{value + 0.0:,.{digits}g}").replace("-", "−")
        if self.style == "percent":
            return wording.percent(value)
        if self.currency:
            return wording.money(value, self.currency)
        if value is not None and self.bounds[1] == 1 and 1e-7 < 1 - value < 1e-3:  # close to perfect is not perfect
            return wording.decimal(value, math.ceil(-math.log10(1 - value)))
        return wording.count(value) if self.style == "count" else wording.decimal(value)
