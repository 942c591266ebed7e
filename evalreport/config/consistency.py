"""Faults between keys that are each valid alone. Those that depend on the data are found when it is read."""

import codecs
from collections.abc import Collection, Iterator

from evalreport.config.decisions import Gate
from evalreport.config.document import Location
from evalreport.config.metrics import name_of
from evalreport.config.model import Config
from evalreport.config.sources import Source
from evalreport.errors import one_of
from evalreport.metrics import CATALOGUE, Metric
from evalreport.metrics.selections import RATIOS
from evalreport.metrics.stability import PSI

MOST_MODELS = 50
_NAME_A_REFERENCE = "Name one, as in reference: {run: 2026-W01} or {dataset: train}."
Faults = Iterator[tuple[Location, str]]


def contradictions(config: Config, frames: Collection[str]) -> Faults:
    if not config.datasets:
        yield ("datasets",), "name at least one, such as datasets: {test: predictions.csv}."
    for name, source in config.datasets.items():
        if name not in frames:
            yield from _source(("datasets", name), source)
    for key in ("primary_dataset", "tune_on"):
        yield from _known((key,), getattr(config, key), config.datasets, "dataset")
    yield from _models(config)
    yield from _reference(config)
    yield from _report(config)
    yield from _metric(("primary_metric",), config.primary_metric, config, ranked=True)
    requests = list(map(name_of, config.metrics))
    for index, name in enumerate(requests):
        yield from _metric(("metrics", index), name, config, ranked=False)
        if name in requests[:index]:
            yield ("metrics", index), f"{name} is listed twice. Remove one."
    if config.ordinal and not config.classes:
        yield ("ordinal",), "list the classes from lowest to highest, as in classes: [low, medium, high]."
    if config.classes and len(set(config.classes)) < len(config.classes):
        yield ("classes",), "a class is listed twice. Remove one."
    yield from _spellings(config)
    seen: set[frozenset[str]] = set()
    for index, segment in enumerate(config.segments):
        columns = frozenset(part.column for part in segment)
        if len(columns) < len(segment) or columns in seen:
            yield ("segments", index), "a column may be cut one way only, and each segment listed once. Remove one."
        seen.add(columns)
        if len({part.compare_to is None for part in segment}) > 1:
            yield ("segments", index), "give compare_to for every column of a crossing, or for none."
    for index, gate in enumerate(config.gates):
        yield from _gate(("gates", index), gate, config, seen)
    if config.compute.dask and config.compute.mode == "exact":
        yield ("compute", "dask"), "Dask streams, so it cannot run with mode: exact. Remove one of the two."


def _known(location: Location, name: str | None, known: Collection[str], kind: str) -> Faults:
    if name is not None and known and name not in known:
        yield location, f"there is no {kind} '{name}'.{one_of(name, known)}"


def _spellings(config: Config) -> Faults:
    classes = {*(config.classes or ()), config.positive}
    for label in config.ignore_labels:
        if label in classes:
            yield ("ignore_labels",), f"'{label}' is also named as a class. Remove it from one of the two."
    if config.ordinal and config.stray_predictions == "wrong":
        yield ("stray_predictions",), "a prediction that is no class has no place in the order. Use error or drop."


def _source(location: Location, source: Source) -> Faults:
    if bool(source.path) == bool(source.uri) or bool(source.uri) != bool(source.query):
        yield location, "give either a path, or a uri with a query."
    if source.columns and (source.uri or len(set(source.columns)) < len(source.columns)):
        yield (*location, "columns"), "give each column of a file without a header a name of its own."
    if source.separator is not None and (len(source.separator.encode()) != 1 or source.separator in '"\r\n'):
        yield (*location, "separator"), 'expected one character, such as ";" or "\\t".'
    try:
        "".encode(codecs.lookup(source.encoding or "utf-8").name)
    except (LookupError, ValueError):
        yield (*location, "encoding"), f"'{source.encoding}' is no encoding. Try utf-8, utf-16 or cp1252."


def _models(config: Config) -> Faults:
    if len(config.models) > MOST_MODELS:
        yield ("models",), f"{len(config.models)} models are more than a report can hold ({MOST_MODELS}). Split them."
    yield from _known(("baseline",), config.baseline, config.model_names, "model")
    for name in config.model_names or [""]:
        keys = config.model(name)
        location: Location = ("models", name) if config.models else ()
        if not (keys.score or keys.scores or keys.prediction):
            yield location, "nothing to evaluate. Name a column under score, scores or prediction."
        if sum(key is not None for key in (keys.score, keys.scores, keys.confidence)) > 1:
            yield location, "give only one of score, scores and confidence."
        if keys.confidence and not keys.prediction:
            yield (*location, "confidence"), "it is the probability of the predicted class, so name prediction too."
        if keys.lower_is_positive and (keys.scores or keys.confidence or (keys.score and keys.score_for)):
            other = "scores" if keys.scores else "confidence" if keys.confidence else "score_for"
            yield (*location, "lower_is_positive"), f"{other} already says which way the scores run. Remove one."
        if keys.path:
            yield from _source((*location, "path"), keys.path)
        rules = [keys.threshold, *(keys.class_thresholds or {}).values()]
        named = {rule.rule for rule in rules if rule}
        if "min_cost" in named and not config.costs:
            yield (*location, "threshold"), "min_cost needs costs: {false_positive: ..., false_negative: ...}."
        if "reference" in named and not config.reference:
            yield (*location, "threshold"), f"this is the reference's threshold. {_NAME_A_REFERENCE}"
        if "match" in named and not config.baseline:
            yield (*location, "threshold"), "this matches the baseline's flag rate. Name a model under baseline."


def _report(config: Config) -> Faults:
    yield from _known(("report", "focus"), config.report.focus, config.model_names, "model")
    for key in ("notes", "signatures"):
        if getattr(config.report, key) and key not in config.report.sections:
            yield ("report", key), f"report.sections leaves out {key}, so this would not be shown. Add it there."


def _reference(config: Config) -> Faults:
    if config.reference is None:
        return
    yield from _known(("reference", "dataset"), config.reference.dataset, config.datasets, "dataset")
    if config.reference.run and not config.history:
        yield ("reference", "run"), "saved runs are kept in the history. Name a folder under history."
    if config.datasets and config.reference.dataset == config.primary:
        yield (
            ("reference", "dataset"),
            f"'{config.primary}' is the primary dataset, and would be compared with itself. List the dataset to watch "
            "last, or name it under primary_dataset.",
        )


def _metric(location: Location, name: str | None, config: Config, ranked: bool) -> Faults:
    yield from _known(location, name, config.catalogue, "metric")
    if metric := config.catalogue.get(name or ""):
        if lacking := config.lacks(metric):
            yield location, f"the metric {name} needs {lacking}."
        if ranked and metric.direction is None:
            yield location, _ranks_nothing(metric)


def _ranks_nothing(metric: Metric) -> str:
    if metric.ideal is not None:
        return f"{metric.name} is best at {metric.ideal:g}, so it ranks nothing. Gate it with min and max."
    fix = "Choose another metric." if metric.name in CATALOGUE else "Give it a direction under metrics."
    return f"{metric.name} is neither better high nor better low. {fix}"


def _gate(location: Location, gate: Gate, config: Config, segments: set[frozenset[str]]) -> Faults:
    against = gate.no_worse_than or gate.better_than
    yield from _metric((*location, "metric"), gate.metric, config, ranked=against is not None)
    yield from _known((*location, "dataset"), gate.dataset, config.datasets, "dataset")
    for model in gate.models or ():
        yield from _known((*location, "models"), model, config.model_names, "model")
    if against == "baseline" and not config.baseline:
        yield location, "this gate compares with the baseline. Name a model under baseline."
    if against == "previous" and not config.history:
        yield location, "this gate compares with the previous run. Name a folder under history."
    if against == "reference" and not config.reference:
        yield location, f"this gate compares with the reference. {_NAME_A_REFERENCE}"
    uses_reference = against == "reference" or gate.metric == PSI.name
    if uses_reference and gate.dataset and gate.dataset == config.reference_dataset:
        yield (*location, "dataset"), f"'{gate.dataset}' is the reference, so this gate could never fail. Name another."
    if gate.margin and not against:
        yield (*location, "margin"), "a margin goes with no_worse_than or better_than. Remove it."
    if gate.min is not None and gate.max is not None and gate.min > gate.max:
        yield location, "min is above max, so nothing could pass. Swap them."
    if gate.class_ and gate.average:
        yield location, "give a class or an average, not both."
    if (gate.compares_groups and not segments) or gate.segments == ():
        yield location, "this gate has no groups to check. List their columns under segments."
    for columns in () if gate.segments in (None, "all") else gate.segments or ():
        if frozenset(columns) not in segments:
            yield (*location, "segments"), f"'{', '.join(columns)}' is not among the run's segments. Add it there."
    if gate.metric == PSI.name and gate.segments not in (None, "all"):
        periods = {part.column for segment in config.segments for part in segment if part.every}
        for column in periods & {column for columns in gate.segments or () for column in columns}:
            yield (*location, "segments"), f"'{column}' is cut into periods, which have no PSI. Remove it."
    if gate.min_ratio is not None and gate.metric in config.catalogue and gate.metric not in RATIOS:
        yield (*location, "metric"), f"min_ratio takes one of {', '.join(RATIOS)}. For {gate.metric}, use max_gap."
    metric, is_a_limit = config.catalogue.get(gate.metric), not against and gate.max_gap is None
    if gate.strictness != "point" and not is_a_limit:
        yield (*location, "strictness"), "it goes with min, max or min_ratio. Remove it."
    if metric and (metric.no_interval or not metric.is_measure):
        if not is_a_limit:
            yield (*location, "metric"), f"{gate.metric} has no interval, so it cannot be tested. Use min or max."
        elif gate.strictness != "point":
            yield (*location, "strictness"), f"{gate.metric} has no interval, so it cannot be tested. Remove this key."
