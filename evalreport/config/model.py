"""The validated config of one run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Discriminator, Field, PrivateAttr, Tag, create_model

from evalreport.config.appearance import Appearance
from evalreport.config.bands import Bands
from evalreport.config.base import Name, Names, OrAlone, Section
from evalreport.config.decisions import Costs, Gate, Threshold
from evalreport.config.metrics import Requests, catalogue_with, name_of
from evalreport.config.monitoring import Day, Reference
from evalreport.config.running import Compute, Mlflow, Output
from evalreport.config.sources import Segment, SegmentColumn, Source, secrets_among
from evalreport.errors import EvalReportError, mask, scrub
from evalreport.metrics import Metric, Setting, all_settings
from evalreport.metrics.selections import PASS_RATE
from evalreport.significance import two_sided_z
from evalreport.storage import Location, is_remote

Keys = TypeVar("Keys", bound=Section)
Treatment = Literal["error", "drop"]
# The other keys name columns, classes, models and datasets, by which results are looked up.
_ADDRESSES = ("path", "uri", "query", "tracking_uri", "dask", "history", "folder", "logo", "notes", "templates")
_FREE_TEXT = (
    "title",
    "name",
    "currency",
    "positive_name",
    "negative_name",
    "rows_name",
    "experiment",
    "sheet",
    "label_separator",
    "signatures",
)


class ModelKeys(Section):
    score: Name | None = None
    """The column where higher means more likely positive. Any column may be a nested field, as in `output.score`."""
    score_type: Literal["probability", "percent", "logit", "rank"] | None = None
    """Default: `probability` if every score is in [0, 1], else `rank`. With `percent`, thresholds are 0 to 100 too."""
    score_for: Name | None = None
    """The class that the score is for, if not the positive one. Thresholds then apply to 1 − p, or −score."""
    lower_is_positive: bool | None = None
    """A lower score means more likely positive, as on a scorecard. Thresholds stay in its own points."""
    scores: Name | dict[Name, Name] | None = None
    """A score for each class: a pattern such as `p_{class}`, a map from class to column, or one nested column."""
    prediction: Name | None = None
    """The predicted class. Beside a score, it decides the contingency table and the score draws the curves."""
    confidence: Name | None = None
    """The probability of the predicted class."""
    threshold: Threshold | None = None
    """A number or a rule. Default: `max_f1`, or `min_cost` with `costs`."""
    class_thresholds: dict[Name, Threshold] | None = None
    """A threshold for each class of a multilabel task."""
    bands: Bands | None = None
    """Deciles, cut points or rating grades of a binary model, each with its observed rate and a back-test."""
    path: Source | None = None
    """The model's own file, joined on `id`, or else paired in order. `{dataset}` stands for the dataset's name."""


class OnMissing(Section):
    label: Literal[Treatment, "pending"] = "error"
    """An empty label. A `pending` row counts in the flag rate and stability, but not where a label is needed."""
    score: Treatment = "error"
    """An empty score, prediction or confidence."""
    weight: Treatment = "error"
    """An empty weight."""
    id: Treatment = "error"
    """An empty or unmatched id, where files or a long table's models are joined."""
    cluster: Treatment = "error"
    """An empty cluster. The one word `drop` does not cover it."""
    cost: Treatment = "error"
    """An empty cell in a cost column. The one word `drop` does not cover it."""


def _with_metric_settings(section: type[Keys]) -> type[Keys]:
    """Adds a key for each setting in the metric catalogue."""
    keys: dict[str, Any] = {}
    for setting in all_settings():
        limits = Field(gt=setting.above, ge=setting.at_least, le=setting.at_most)
        number: Any = Annotated[type(setting.default), limits]
        kind, default = (number | None, None) if setting.stays_unset else (number, setting.default)
        keys[setting.key] = (kind, Field(default, description=setting.description))
    return create_model(section.__name__, __base__=section, __module__=__name__, __doc__=section.__doc__, **keys)


@_with_metric_settings
class Config(ModelKeys):
    title: Name = "Model evaluation"
    """The report's title."""
    task: Literal["binary", "multiclass", "multilabel"] | None = None
    """Inferred when clear."""
    datasets: dict[Name, Source] = Field(default_factory=dict)
    """Each is evaluated apart."""
    primary_dataset: Name | None = None
    """The dataset that page one and the gates speak of. Default: the last one."""
    label: Name
    """The column with the true class; in a multilabel task also a pattern such as `true_{class}`."""
    label_separator: Annotated[str, Field(min_length=1)] = "|"
    """Between the classes in a multilabel text column."""
    positive: Name | None = None
    """The positive class of a binary task."""
    classes: Names | None = None
    """Fixes the class list and its order."""
    aliases: dict[Name, Name] = Field(default_factory=dict)
    """Other spellings of a class in labels and predictions, each with the class that it means."""
    ignore_labels: Annotated[tuple[Name, ...], OrAlone()] = ()
    """Rows with these labels, such as -100, are left out and counted."""
    stray_predictions: Literal["error", "wrong", "drop"] | None = None
    """What to do with a prediction that is no class. Default: an error with `classes`, else it becomes a class."""
    ordinal: bool = False
    """`classes` are in order, so a far miss is worse than a near one. Ranks by `quadratic_kappa`."""
    id: Name | None = None
    """The column that joins files and pairs models."""
    cluster: Name | None = None
    """Rows that share this column's value, such as one customer's, are not independent."""
    weight: Name | None = None
    """The column of row weights."""
    weight_type: Literal["sampling", "count"] = "sampling"
    """With `count`, a row stands for that many rows."""
    on_missing: Annotated[
        Annotated[Treatment, Tag("for all")] | Annotated[OnMissing, Tag("by field")],
        Discriminator(lambda written: "by field" if isinstance(written, dict | OnMissing) else "for all"),
    ] = "error"
    """What to do with an empty label, score or weight, or an unmatched id: one word for all, or one for each."""
    models: dict[Name, ModelKeys] = Field(default_factory=dict)
    """Each model's keys. Any of them may stand at the top level as the default for all."""
    model_column: Name | None = None
    """Names the model in a long table with one row per example and model."""
    baseline: Name | None = None
    """Switches on paired comparisons against this model."""
    segments: Annotated[tuple[Segment, ...], OrAlone()] = ()
    """Columns, lists of columns to cross, and cut numbers or dates."""
    min_rows: Annotated[int, Field(ge=0)] = 30
    """Smaller groups are shown but not judged."""
    tune_on: Name | None = None
    """Choose thresholds on this dataset and apply them everywhere."""
    costs: Costs | None = None
    """What each kind of mistake costs."""
    goal: Literal["ranking", "decisions", "probabilities"] = "ranking"
    """What the model is used for; steers the recommended metric."""
    primary_metric: Name | None = None
    """Overrides the recommendation."""
    metrics: Requests = ()
    """Metrics to compute on request: names, and formulas of your own."""
    confidence_level: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    """Of every interval and test."""
    discover: Annotated[tuple[Name, ...], OrAlone()] = ()
    """Columns to search for weak spots."""
    gates: tuple[Gate, ...] = ()
    """Checks that decide the exit code."""
    history: str | None = None
    """A folder, on the disk or in an object store, that keeps every run, for trends and `no_worse_than: previous`."""
    reference: Reference | None = None
    """A saved run or a dataset that stays the yardstick, for drift and `no_worse_than: reference`."""
    as_of: Day | None = None
    """The date that the data is about, which orders the history. Default: the day of the run."""
    compute: Compute = Field(default_factory=Compute)
    """Memory and machines."""
    output: Output = Field(default_factory=Output)
    """Folder and formats."""
    storage_options: dict[str, Name] = Field(default_factory=dict, repr=False)
    """Settings and credentials of the object store that holds the outputs, the history or the datasets."""
    report: Appearance = Field(default_factory=Appearance)
    """Branding and wording."""
    mlflow: Mlflow | None = None
    """Log the run to MLflow."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _secrets: set[str] = PrivateAttr(default_factory=set)

    def anchor(self, folder: Path, secrets: set[str]) -> None:
        """Set once, by the loader."""
        sources = [*self.datasets.values(), self.path, *(keys.path for keys in self.models.values())]
        self._folder = folder
        self._secrets = secrets.union(
            secrets_among(self.storage_options), *(source.secrets for source in sources if source)
        )

    def locate(self, path: str) -> Path:
        """Relative paths start from the config file, and may be written the Windows way."""
        as_typed = self._folder / os.path.expanduser(path)
        return as_typed if os.path.exists(as_typed) else self._folder / os.path.expanduser(path.replace("\\", "/"))

    def folder(self, path: str) -> Location:
        """Like `locate`, for what may be in an object store."""
        location = Location.of(path, self.storage_options)
        return location if is_remote(location.address) else Location.of(self.locate(path))

    def mask(self, text: str) -> str:
        return mask(text, self._secrets)

    def scrub(self, text: str) -> str:
        return scrub(text, self._secrets)

    @contextmanager
    def scrubbing_errors(self) -> Iterator[None]:
        try:
            yield
        except EvalReportError as error:
            error.args = (self.scrub(str(error)),)
            raise error from None
        except OSError as error:  # it may name a path
            if (masked := self.scrub(str(error))) == str(error):
                raise
            raise EvalReportError(f"{masked}.") from None

    def resolved(self) -> dict[str, Any]:
        """With every default, and without secrets."""

        def clean(value: Any, key: str = "") -> Any:
            if isinstance(value, dict):
                if key == "metrics":  # a formula must still parse, and its name is looked up
                    return value
                hide = key == "storage_options"
                return {name: "***" if hide else clean(item, name) for name, item in value.items()}
            if isinstance(value, list):
                return [clean(item, key) for item in value]
            # Names are left alone: a password such as "test" must not rename the dataset of that name.
            if not isinstance(value, str) or key not in (*_ADDRESSES, *_FREE_TEXT):
                return value
            return self.scrub(value) if key in _ADDRESSES else self.mask(value)

        resolved = dict(clean(self.model_dump(mode="json", by_alias=True)))
        resolved["report"]["details"] = {self.mask(key): self.mask(text) for key, text in self.report.details.items()}
        return resolved

    @property
    def primary(self) -> str:
        return self.primary_dataset or list(self.datasets)[-1]

    @property
    def z(self) -> float:
        """How many standard errors an interval reaches each way."""
        return two_sided_z(self.confidence_level)

    @property
    def droppable(self) -> frozenset[str]:
        """The keys of `OnMissing` whose empty cells leave a row out."""
        if isinstance(self.on_missing, OnMissing):
            return frozenset(name for name, treatment in self.on_missing if treatment == "drop")
        # An amount is often empty for all rows of one class, and dropping those would flatter every model.
        return frozenset(("label", "score", "weight", "id") if self.on_missing == "drop" else ())

    @property
    def allows_pending(self) -> bool:
        return isinstance(self.on_missing, OnMissing) and self.on_missing.label == "pending"

    @property
    def reference_dataset(self) -> str | None:
        return self.reference.dataset if self.reference else None

    @property
    def model_names(self) -> tuple[str, ...]:
        """Empty for a long table whose models the data alone names."""
        if self.models or self.model_column:
            return tuple(self.models)
        column = self.score or self.prediction or self.scores
        return (column if isinstance(column, str) and "{class}" not in column else "model",)

    def model(self, name: str) -> ModelKeys:
        """A model's own keys over the top-level defaults."""
        own = self.models.get(name, ModelKeys())
        inherited = {key: getattr(self, key) for key in ModelKeys.model_fields if getattr(own, key) is None}
        return own.model_copy(update=inherited)

    @property
    def band_columns(self) -> list[SegmentColumn]:
        keys = [self.model(name) for name in self.models] or [self]
        return list(dict.fromkeys(filter(None, (own.bands.as_segment for own in keys if own.bands))))

    def has_ratios(self, segment: Segment) -> bool:
        """It names a group to compare to, a `min_ratio` gate covers it, or the pass rate is listed under `metrics`."""
        columns = {part.column for part in segment}
        is_gated = any(gate.min_ratio is not None and gate.covers(columns) for gate in self.gates)
        return is_gated or any(part.compare_to for part in segment) or PASS_RATE in self.metrics

    def gives(self, setting: Setting) -> bool:
        return getattr(self, setting.key, None) is not None

    def setting(self, setting: Setting) -> float:
        return float(getattr(self, setting.key) if self.gives(setting) else setting.default)

    @property
    def catalogue(self) -> dict[str, Metric]:
        return catalogue_with(self.metrics, self.costs)

    @property
    def requested(self) -> list[str]:
        """The metrics that the config names: listed, gated or ranked by; and that which ratios call for."""
        named = [*map(name_of, self.metrics), *(gate.metric for gate in self.gates), self.primary_metric]
        if any(map(self.has_ratios, self.segments)):
            named.append(PASS_RATE)
        return list(dict.fromkeys(filter(None, named)))

    def lacks(self, metric: Metric) -> str | None:
        """What the config would have to say for the metric to be computed."""
        if metric.needs == "costs" and not self.costs:
            return "costs: {false_positive: ..., false_negative: ...}"
        if metric.needs == "amounts" and not (self.costs and "false_negative" in self.costs.columns):
            return "a column as the cost of a miss, as in costs: {false_positive: 5, false_negative: amount}"
        if metric.needs == "reference" and not self.reference:
            return "a reference, as in reference: {dataset: train} or {run: 2026-W01}"
        return "ordinal: true" if metric.needs == "order" and not self.ordinal else None

    def computes(self, metric: Metric) -> bool:
        return not self.lacks(metric) and (not metric.on_request or metric.name in self.requested)

    @property
    def default_threshold(self) -> Threshold:
        return Threshold(rule="min_cost" if self.costs else "max_f1")

    def threshold_of(self, model: str, class_name: str | None) -> Threshold:
        keys = self.model(model)
        rule = (keys.class_thresholds or {}).get(class_name or "", keys.threshold or self.default_threshold)
        matches_itself = rule.rule == "match" and model == self.baseline
        return self.default_threshold if matches_itself else rule
