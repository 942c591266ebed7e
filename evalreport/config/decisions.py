"""Thresholds, costs and gates."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import Discriminator, Field, Tag, model_validator

from evalreport.config.base import Name, Names, OrAlone, Section
from evalreport.metrics.metric import Average

NamedRule = Literal["max_f1", "max_f_beta", "closest_to_corner", "youden", "min_cost", "reference"]
LimitRule = Literal["min_recall", "min_precision", "max_false_positive_rate", "max_flag_rate", "max_flags"]
NAMED_RULES: tuple[NamedRule, ...] = get_args(NamedRule)
LIMIT_RULES: tuple[LimitRule, ...] = get_args(LimitRule)


class Threshold(Section):
    """Written as a number, a rule's name, or one `rule: limit` pair."""

    shorthands: ClassVar = [
        {"type": "number"},
        {"enum": list(NAMED_RULES)},
        {"type": "object", "propertyNames": {"enum": list(LIMIT_RULES)}, "minProperties": 1, "maxProperties": 1},
        {"const": {"match": "baseline"}},
    ]

    rule: Literal["fixed", "match", NamedRule, LimitRule]
    value: float | None = None  # the threshold itself, or the rule's limit

    @model_validator(mode="before")
    @classmethod
    def _from_shorthand(cls, written: Any) -> Any:
        if isinstance(written, dict) and "rule" in written:
            return written
        rule, value = (
            next(iter(written.items())) if isinstance(written, dict) and len(written) == 1 else (written, None)
        )
        if rule == "match":
            if value != "baseline":
                raise ValueError("write {match: baseline}, to flag as many rows as the model under baseline does")
            return {"rule": rule}
        if rule in (NAMED_RULES if value is None else LIMIT_RULES):
            return {"rule": rule, "value": value}
        try:
            return {"rule": "fixed", "value": float(written)}
        except (TypeError, ValueError):
            raise ValueError(
                f"found '{rule}', expected a number, one of {', '.join(NAMED_RULES)}, {{match: baseline}}, or a "
                f"limit such as {{min_recall: 0.9}} on one of {', '.join(LIMIT_RULES)}"
            ) from None

    @model_validator(mode="after")
    def _sound_limit(self) -> Self:
        if self.rule == "max_flags":
            if self.value is None or self.value < 1:
                raise ValueError(
                    f"max_flags is a number of rows, such as 1400, and max_flag_rate a share; found {self.value}"
                )
        elif self.rule in LIMIT_RULES and not (self.value is not None and 0 <= self.value <= 1):
            raise ValueError(f"{self.rule} is a share from 0 to 1, such as 0.9; found {self.value}")
        if self.rule == "fixed" and self.value is None:
            raise ValueError("a fixed threshold needs its value")
        return self


def _number_or_column(written: Any) -> str:
    try:
        float(written)
    except (TypeError, ValueError):
        return "a column"
    return "a number"


Cost = Annotated[
    Annotated[float, Field(ge=0), Tag("a number")] | Annotated[str, Field(min_length=1), Tag("a column")],
    Discriminator(_number_or_column),
]


class Costs(Section):
    false_positive: Cost
    """The cost of one false alarm: a number, or the column that holds each row's."""
    false_negative: Cost
    """The cost of one miss, likewise. A column adds the metric `recall_by_value`."""
    currency: Annotated[Name, Field(max_length=12)] | None = None
    """Shown with every cost, such as `"€"` or `EUR`."""

    @property
    def by_mistake(self) -> dict[str, float | str]:
        return {"false_positive": self.false_positive, "false_negative": self.false_negative}

    @property
    def columns(self) -> dict[str, str]:
        return {mistake: cost for mistake, cost in self.by_mistake.items() if isinstance(cost, str)}

    @property
    def numbers(self) -> dict[str, float]:
        return {mistake: cost for mistake, cost in self.by_mistake.items() if not isinstance(cost, str)}


class Gate(Section):
    metric: Name
    """The metric to check."""
    name: Name | None = None
    """Shown in the report and in JUnit. Made from the rule when left out."""
    min: float | None = None
    """Fail below this value."""
    max: float | None = None
    """Fail above this value."""
    strictness: Literal["point", "lenient", "strict"] = "point"
    """Of `min`, `max` and `min_ratio`: judge the value itself, fail only on proof, or pass only on proof."""
    no_worse_than: Literal["baseline", "previous", "reference"] | None = None
    """Fail when a test shows harm beyond `margin`."""
    better_than: Literal["baseline"] | None = None
    """Fail unless a test shows a gain beyond `margin`."""
    max_gap: Annotated[float, Field(ge=0)] | None = None
    """Fail when a test shows that two groups of a column differ by more."""
    min_ratio: Annotated[float, Field(gt=0)] | None = None
    """Fail when a group's rate is under this share of that of the `compare_to` group, else of the highest."""
    margin: float = 0.0
    """In the metric's own units."""
    dataset: Name | None = None
    """Default: the primary dataset."""
    models: Names | None = None
    """Default: every model."""
    segments: Literal["all"] | Annotated[tuple[Names, ...], OrAlone()] | None = None
    """`all`, or a list of segment columns and crossings. Default: the whole dataset; for a gap or ratio, all."""
    class_: Name | None = Field(default=None, alias="class")
    """One class of a multiclass or multilabel task."""
    average: Average | None = None
    """An average over classes. Default: `macro`, unless the metric covers the whole task."""
    undecided: Literal["fail", "pass"] | None = None
    """Whether an undecided check fails the run. Default: it does, unless its group is merely too small."""
    severity: Literal["block", "warn"] = "block"
    """With `warn`, a failed check is reported on page one and does not fail the run."""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        bounded = self.min is not None or self.max is not None
        tests = [self.no_worse_than, self.better_than, self.max_gap, self.min_ratio]
        if bounded + sum(test is not None for test in tests) != 1:
            raise ValueError(
                "a gate needs exactly one of: min and/or max, no_worse_than, better_than, max_gap, min_ratio"
            )
        if (self.min_ratio or 0) > 1:
            raise ValueError(f"min_ratio is a share up to 1, such as 0.8 for four fifths; found {self.min_ratio:g}")
        return self

    @property
    def against_baseline(self) -> bool:
        return "baseline" in (self.no_worse_than, self.better_than)

    @property
    def compares_groups(self) -> bool:
        return self.max_gap is not None or self.min_ratio is not None

    def covers(self, columns: set[str]) -> bool:
        """The groups of these segment columns, or with none the whole dataset."""
        if self.compares_groups and not columns:
            return False
        if self.segments is None:
            return self.compares_groups or not columns
        return self.segments == "all" or columns in map(set, self.segments)
