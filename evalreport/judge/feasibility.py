"""Refuses, before any computing, what the config asks and this task's models cannot give."""

from evalreport.config import Config
from evalreport.config.metrics import name_of
from evalreport.errors import InputError, one_of
from evalreport.metrics import Metric, default_average, is_averaged, is_per_class, is_whole_task
from evalreport.predictions import Task
from evalreport.results.reading import Measure


def _check_known(task: Task, name: str, where: str) -> None:
    if not is_per_class(name) and not is_whole_task(name, task.kind):
        raise InputError(f"{where}: {name} is not a metric of a {task.kind} task. `evalreport metrics` lists them.")


def measure_of(
    config: Config, task: Task, name: str, where: str, average: str | None = None, class_name: str | None = None
) -> Measure:
    _check_known(task, name, where)
    if (average or class_name) and (task.kind == "binary" or not is_per_class(name)):
        raise InputError(f"{where}: in a {task.kind} task, {name} has no class or average. Remove that key.")
    if class_name is not None and class_name not in task.classes:
        raise InputError(f"{where}: there is no class '{class_name}'.{one_of(class_name, task.classes)}")
    average = None if class_name is not None else average or default_average(name, task.kind)
    measure = Measure(name, average, class_name, config.catalogue)
    if average and not is_averaged(measure.metric, task.kind):
        raise InputError(f"{where}: in a {task.kind} task, {name} has no {average} average. Name a class instead.")
    return measure


def _check_measurable(task: Task, metric: Metric, where: str) -> None:
    able = {"scores": lambda m: m.has_scores, "probabilities": lambda m: m.states_confidence}
    if metric.needs in able and not any(map(able[metric.needs], task.models)):
        raise InputError(f"{where}: {metric.name} needs {metric.needs}, which no model gives. Choose another.")


def _check_validation(config: Config, task: Task) -> None:
    banded = [(model, bands) for model in task.models if (bands := config.model(model.name).bands)]
    asked = {
        "bands": bool(banded),
        "compare_to": any(part.compare_to for segment in config.segments for part in segment),
        "min_ratio": any(gate.min_ratio for gate in config.gates),
    }
    for key, is_asked in asked.items():
        if is_asked and task.kind != "binary":
            raise InputError(f"{key} belongs to a binary task, and this one is {task.kind}. Remove it.")
    if banded and not any(bands.column or model.has_scores for model, bands in banded):
        raise InputError("bands: there is no score to cut. Name one, or a column of grades, as in {column: grade}.")


def check_feasible(config: Config, task: Task) -> None:
    _check_validation(config, task)
    for model in task.models:
        if config.goal == "probabilities" and not model.has_probabilities:
            has = "rank scores" if model.has_scores else "no scores"
            raise InputError(
                f"goal: probabilities needs probabilities, but the model '{model.name}' has {has}. "
                "Give it scores from 0 to 1, set score_type: logit if they are logits, or change goal."
            )
    if config.ordinal and task.kind != "multiclass":
        raise InputError(f"ordinal belongs to a multiclass task, and this one is {task.kind}. Remove it.")
    if config.primary_metric:
        measure = measure_of(config, task, config.primary_metric, "primary_metric")
        _check_measurable(task, measure.metric, "primary_metric")
    for position, name in enumerate(map(name_of, config.metrics)):
        _check_known(task, name, f"metrics.{position}")
        _check_measurable(task, config.catalogue[name], f"metrics.{position}")
    for position, gate in enumerate(config.gates):
        measure_of(config, task, gate.metric, f"gates.{position}", gate.average, gate.class_)
        compares = gate.against_baseline
        if compares and set(gate.models or [model.name for model in task.models]) <= {config.baseline}:
            raise InputError(
                f"gates.{position} has nothing to check: its only model is the baseline. Add another model."
            )
