"""Refuses, before any computing, what the config asks and this task's models cannot give."""

from evalreport.config import Config
from evalreport.errors import InputError, one_of
from evalreport.metrics import AVERAGES, CATALOGUE, PER_CLASS, WHOLE_TASK, default_average, is_averaged
from evalreport.predictions import Task
from evalreport.results.reading import Measure


def measure_of(task: Task, name: str, where: str, average: str | None = None, class_name: str | None = None) -> Measure:
    if name not in PER_CLASS and name not in WHOLE_TASK[task.kind]:
        raise InputError(f"{where}: {name} is not a metric of a {task.kind} task. `evalreport metrics` lists them.")
    if (average or class_name) and (task.kind == "binary" or name not in PER_CLASS):
        raise InputError(f"{where}: in a {task.kind} task, {name} has no class or average. Remove that key.")
    if class_name is not None:
        if class_name not in task.classes:
            raise InputError(f"{where}: there is no class '{class_name}'.{one_of(class_name, task.classes)}")
        return Measure(name, None, class_name)
    average = average or default_average(name, task.kind)
    if average in AVERAGES and not is_averaged(PER_CLASS[name], task.kind):
        raise InputError(f"{where}: in a {task.kind} task, {name} has no {average} average. Name a class instead.")
    return Measure(name, average)


def check_feasible(config: Config, task: Task) -> None:
    for model in task.models:
        if config.goal == "probabilities" and not model.has_probabilities:
            has = "rank scores" if model.has_scores else "no scores"
            raise InputError(
                f"goal: probabilities needs probabilities, but the model '{model.name}' has {has}. "
                "Give it scores from 0 to 1, set score_type: logit if they are logits, or change goal."
            )
    if config.primary_metric:
        measure_of(task, config.primary_metric, "primary_metric")
        needs = CATALOGUE[config.primary_metric].needs
        able = {"scores": lambda m: m.has_scores, "probabilities": lambda m: m.has_probabilities or m.has_confidence}
        if needs in able and not any(map(able[needs], task.models)):
            raise InputError(
                f"primary_metric: {config.primary_metric} needs {needs}, which no model gives. Choose another."
            )
    for position, gate in enumerate(config.gates):
        measure_of(task, gate.metric, f"gates.{position}", gate.average, gate.class_)
        compares = "baseline" in (gate.no_worse_than, gate.better_than)
        if compares and set(gate.models or [model.name for model in task.models]) <= {config.baseline}:
            raise InputError(
                f"gates.{position} has nothing to check: its only model is the baseline. Add another model."
            )
