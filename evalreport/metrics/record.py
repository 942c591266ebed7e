"""What a metric is: one record of facts, with a formula of one of a few kinds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from evalreport import wording
from evalreport.metrics.sweep import Estimate, Sweep

CELLS = ("tn", "fp", "fn", "tp")  # in the order of 2 × truth + flagged
TN, FP, FN, TP = map(pl.col, CELLS)
ALL = TP + FP + FN + TN
# Settings sit beside the counts as columns.
BETA, FP_COST, FN_COST = pl.col("beta"), pl.col("false_positive_cost"), pl.col("false_negative_cost")


@dataclass(frozen=True)
class Setting:
    """A number that a formula takes. It is a key of the config, and a column beside the formula's table."""

    key: str
    description: str
    default: float

    def value_in(self, config: Mapping[str, Any]) -> float:
        """Of a resolved config, which may be from before this setting existed."""
        value: float | None = config.get(self.key)
        return self.default if value is None else value


BETA_SETTING = Setting("beta", "", 2.0)


@dataclass(frozen=True, eq=False)
class OfCounts:
    """Any expression over the contingency table. Its interval follows from its slope in each cell."""

    value: pl.Expr
    trials: tuple[str, ...] = ()  # for a proportion, the cells of its denominator: gives a Wilson interval


@dataclass(frozen=True, eq=False)
class OfSweep:
    estimate: Callable[[Sweep], Estimate]
    delong: bool = False  # each class's variance is a sample variance, over n − 1


@dataclass(frozen=True, eq=False)
class Rescaled:
    """Another metric, times `scale`, plus `shift`."""

    source: str
    scale: float
    shift: float


@dataclass(frozen=True, eq=False)
class Outcome:
    """One row as a row-wise metric sees it. A binary task, or one class against the rest, has lists of one."""

    truths: list[pl.Expr]
    flags: list[pl.Expr]
    scores: list[pl.Expr]
    probabilities: list[pl.Expr]
    correct: pl.Expr
    true_score: pl.Expr
    surprise: pl.Expr  # −log of the probability given to what happened
    top_k: int


@dataclass(frozen=True, eq=False)
class RowMean:
    term: Callable[[Outcome], pl.Expr]
    proportion: bool = False


@dataclass(frozen=True, eq=False)
class OfClasses:
    """`terms` are evaluated on each class's counts and summed; `value` is an expression over those sums."""

    terms: Mapping[str, pl.Expr]
    value: pl.Expr


@dataclass(frozen=True, eq=False)
class OfBins:
    """An aggregation over calibration bins, which hold sums of `weight`, `observed` and `predicted`."""

    value: pl.Expr


@dataclass(frozen=True, eq=False)
class OfPairs:
    """The mean, over ordered pairs of classes, of the ROC AUC of one against the other."""


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    title: str  # as in the middle of a sentence
    definition: str
    meaning: str
    formula: OfCounts | OfSweep | Rescaled | RowMean | OfClasses | OfBins | OfPairs
    direction: Literal["higher", "lower"] | None = "higher"
    bounds: tuple[float, float] = (0, 1)
    needs: Literal["decisions", "scores", "probabilities", "costs"] = "decisions"
    style: Literal["decimal", "percent", "count", "threshold"] = "decimal"
    undefined: str | None = None  # when, as a clause
    no_interval: str | None = None  # why, as a clause
    no_skill: Callable[[float], float] | None = None  # by prevalence; formulas over counts need none
    no_skill_of_task: Callable[[Sequence[float], int], float] | None = None  # by the classes' shares and top_k
    mcnemar: bool = False  # a share of rows that are the same for every model, so that only disagreements matter
    zero_in_averages: bool = False  # undefined counts as 0 for a class present on one side only
    lay_title: str = ""  # a short heading for a reader who knows no metric
    ideal: float | None = 1  # what a perfect model scores; None where no value is better than another
    moves_with_prevalence: bool = True  # the same model scores differently where the positives are more common
    settings: tuple[Setting, ...] = ()
    title_with_settings: str | None = None  # a format, such as "top-{top_k} accuracy"

    @property
    def is_row_mean(self) -> bool:
        return isinstance(self.formula, RowMean)

    def title_in(self, config: Mapping[str, Any]) -> str:
        """With the values that a resolved config gives its settings."""
        values = {setting.key: setting.value_in(config) for setting in self.settings}
        return self.title_with_settings.format(**values) if self.title_with_settings else self.title

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def sign(self) -> int:
        """Multiplied by this, higher is better."""
        return -1 if self.direction == "lower" else 1

    @property
    def at_threshold(self) -> bool:
        return self.needs in ("decisions", "costs")

    @property
    def is_measure(self) -> bool:
        """False for counts and thresholds, which are never averaged or compared."""
        return self.style in ("decimal", "percent")

    @property
    def rests_on(self) -> Literal["its denominator", "all rows", "the rarer class"]:
        """The rows whose number limits its precision."""
        if isinstance(self.formula, OfCounts) and self.formula.trials:
            return "its denominator"
        return "all rows" if isinstance(self.formula, RowMean) or self.needs == "costs" else "the rarer class"

    def titled(self, average: str | None) -> str:
        return f"{average} {self.title}" if average else self.title

    def format(self, value: float | None) -> str:
        if value is not None and self.style == "threshold":
            # Near 1, the digits that tell thresholds apart are those of the distance from 1.
            nines = int(-math.log10(1 - value)) if 0.9 < value < 1 else 0
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.{3 + nines}g}".replace("-", "−")
        if self.style == "percent":
            return wording.percent(value)
        if value is not None and self.bounds[1] == 1 and 1e-7 < 1 - value < 1e-3:  # close to perfect is not perfect
            return wording.decimal(value, math.ceil(-math.log10(1 - value)))
        return wording.count(value) if self.style == "count" else wording.decimal(value)
