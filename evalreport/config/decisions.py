"""Thresholds, costs and gates."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from evalreport.config.base import Name, Names, Section

NamedRule = Literal["max_f1", "max_f_beta", "closest_to_corner", "youden", "min_cost"]
LimitRule = Literal["min_recall", "min_precision", "max_false_positive_rate", "max_flag_rate"]
Average = Literal["macro", "weighted", "micro"]


class Threshold(Section):
    """Written as a number, a rule's name, or one `rule: limit` pair."""

    rule: Literal["fixed"] | NamedRule | LimitRule
    value: float | None = None  # the threshold itself, or the rule's limit

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, written: Any) -> Any:
        if isinstance(written, dict):
            if len(written) == 1 and "rule" not in written:
                [(rule, value)] = written.items()
                return {"rule": rule, "value": value}
            return written
        try:
            return {"rule": "fixed", "value": float(written)}
        except (TypeError, ValueError):
            return {"rule": written}


class Costs(Section):
    false_positive: Annotated[float, Field(ge=0)]
    """The cost of one false alarm."""
    false_negative: Annotated[float, Field(ge=0)]
    """The cost of one miss."""


class Gate(Section):
    metric: Name
    """The metric to check."""
    name: Name | None = None
    """Shown in the report and in JUnit. Made from the rule when left out."""
    min: float | None = None
    """Fail below this value."""
    max: float | None = None
    """Fail above this value."""
    no_worse_than: Literal["baseline", "previous"] | None = None
    """Fail when a test shows harm beyond `margin`."""
    better_than: Literal["baseline"] | None = None
    """Fail unless a test shows a gain beyond `margin`."""
    max_gap: Annotated[float, Field(ge=0)] | None = None
    """Fail when a test shows that two groups of a column differ by more."""
    margin: float = 0.0
    """In the metric's own units."""
    dataset: Name | None = None
    """Default: the primary dataset."""
    models: Names | None = None
    """Default: every model."""
    segments: Literal["all"] | tuple[Names, ...] | None = None
    """`all`, or a list of segment columns and crossings. Default: the whole dataset."""
    class_: Name | None = Field(default=None, alias="class")
    """One class of a multiclass or multilabel task."""
    average: Average | None = None
    """An average over classes. Default: `macro`, unless the metric covers the whole task."""
    undecided: Literal["fail", "pass"] | None = None
    """Whether an undecided check fails the run. Default: it does for the whole dataset, and not for a segment."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        bounded = self.min is not None or self.max is not None
        tests = [self.no_worse_than, self.better_than, self.max_gap]
        if bounded + sum(test is not None for test in tests) != 1:
            raise ValueError("a gate needs exactly one of: min and/or max, no_worse_than, better_than, max_gap")
        return self
