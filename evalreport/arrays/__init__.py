"""`from_arrays`: makes a frame and a config of labels and scores that are in memory, and evaluates those."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from evalreport import progress
from evalreport.arrays.classes import check_one_column, check_order, find_classes, is_one_hot
from evalreport.arrays.frame import Frame
from evalreport.arrays.reading import Array, read_array, unpacked
from evalreport.config.document import literal
from evalreport.config.python_values import as_python, holds_data
from evalreport.errors import InputError, one_of
from evalreport.pipeline import evaluate
from evalreport.report import Report
from evalreport.results.rows import WarningRow

ONLY_MODEL = "model"
_FROM_THE_ARRAYS = ("datasets", "label", "score", "scores", "prediction", "model_column", "path")
_IN_SCIKIT_LEARN = {"sample_weight": "weight", "labels": "classes", "pos_label": "positive", "y_proba": "y_score"}


def from_arrays(
    y_true: Any,
    y_score: Any = None,
    *,
    y_pred: Any = None,
    segments: Any = None,
    weight: Any = None,
    columns: Any = None,
    run_id: str | None = None,
    **config: Any,
) -> Report:
    """Evaluate predictions that are in NumPy, pandas or Polars arrays, or in lists. Rows are paired by position.

    `y_true` has a label for each row, or a column of 0 and 1 for each class. `y_score` is one column, what
    `predict_proba` returns, or a mapping of model names to either. `y_pred` takes hard predictions likewise.
    `segments` maps names to arrays. `columns` does too, for any other column that a config key names.
    Other keywords are config keys, such as `threshold`, `baseline`, `classes` and `gates`.
    """
    _check_keywords(config)
    for key in config.keys() & ("classes", "ignore_labels"):
        config[key] = as_python(config[key], (key,)) if holds_data(config[key]) else config[key]
    frame = Frame(unpacked(read_array("y_true", y_true), indicators=True))
    scores = {model: unpacked(array) for model, array in _by_model("y_score", y_score).items()}
    predictions = {model: unpacked(array, indicators=True) for model, array in _by_model("y_pred", y_pred).items()}
    if not scores and not predictions:
        raise InputError("from_arrays needs predictions. Give scores as y_score, or predicted classes as y_pred.")
    if scores and predictions and isinstance(y_score, Mapping) != isinstance(y_pred, Mapping):
        raise InputError("Only one of y_score and y_pred names its models. Give both as dicts, with the same names.")
    _check_not_swapped(frame.labels, scores.values(), predictions.values())

    config |= _answer_keys(frame, scores, predictions, config)
    config |= _column_keys(frame, {**config, "segments": segments, "weight": weight}, columns)
    report = evaluate(config, pl.DataFrame(frame.columns), run_id=run_id)
    for warning in WarningRow.from_frame(report.warnings):  # one who only asks for a value never sees the pages
        progress.warn(warning.code, warning.message)
    return report


def _check_keywords(config: Mapping[str, Any]) -> None:
    for key in config:
        if key in _FROM_THE_ARRAYS:
            raise InputError(f"from_arrays takes no {key}, since the arrays stand for it. Remove it, or use evaluate.")
        if key in _IN_SCIKIT_LEARN:
            raise InputError(f"from_arrays takes no {key}. Here it is called {_IN_SCIKIT_LEARN[key]}.")


def _check_not_swapped(labels: Array, scores: Iterable[Array], predictions: Iterable[Array]) -> None:
    """Scores under y_pred, or predicted classes under y_score."""

    def has_fractions(column: pl.Series) -> bool:
        return column.dtype.is_float() and (column.fill_nan(None) % 1 != 0).any()

    for array in predictions:
        if has_fractions(array.columns[0]) and not has_fractions(labels.columns[0]):
            raise InputError(f"{array.argument} holds fractions, expected predicted classes. Give scores as y_score.")
    for array in scores:
        column, truth = array.columns[0], labels.columns[0]
        if array.width == labels.width == 1 and not column.dtype.is_float() and column.dtype == truth.dtype:
            answers = column.drop_nulls().unique()
            if len(answers) > 2 and answers.is_in(truth.implode()).all():
                raise InputError(f"{array.argument} holds classes, expected scores. Give predicted classes as y_pred.")


def _by_model(argument: str, given: Any) -> dict[str, Array]:
    if isinstance(given, Mapping):
        return {str(model): read_array(f"{argument}[{model!r}]", own) for model, own in given.items()}
    return {} if given is None else {ONLY_MODEL: read_array(argument, given)}


def _answer_keys(
    frame: Frame, scores: Mapping[str, Array], predictions: Mapping[str, Array], config: Mapping[str, Any]
) -> dict[str, Any]:
    """The config's `label` and `models`, and its `classes` and `task` where the arrays settle them."""
    labels = frame.labels
    keys: dict[str, Any] = {}
    matrices = [array for array in (*scores.values(), *predictions.values()) if array.width > 1]
    classes = find_classes(labels, matrices, config) if matrices or labels.width > 1 else []
    if classes:
        keys["classes"] = list(map(literal, classes))
    has_many = len(classes) > 2 and labels.width == 1 and not labels.columns[0].dtype.is_nested()
    if not config.get("task") and (has_many or is_one_hot(labels, [*scores.values(), *predictions.values()])):
        keys["task"] = "multiclass"

    def column_of(array: Array) -> str:
        name = array.argument.replace("['", "[").replace("']", "]")
        return frame.add(name, array) if array.width == 1 else frame.add_by_class(name, array, classes)

    keys["label"] = column_of(labels)
    models = _model_keys(config.get("models") or {}, list({**scores, **predictions}))
    for model, array in scores.items():
        models[model]["score" if array.width == 1 else "scores"] = column_of(array)
        if array.width > 1:
            check_order(labels, array, classes)
        elif all(own.get(key) is None for own in (config, models[model]) for key in ("positive", "score_for")):
            check_one_column(labels, array)
    for model, array in predictions.items():
        models[model]["prediction"] = column_of(array)
    return keys | {"models": models}


def _model_keys(given: Any, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Such as a threshold for each model."""
    if not isinstance(given, Mapping) or not all(isinstance(keys, Mapping) for keys in given.values()):
        raise InputError("models holds each model's config keys. Give its scores as in y_score={'old': scores}.")
    given = {str(name): keys for name, keys in given.items()}
    if unknown := [name for name in given if name not in names]:
        raise InputError(f"models: there are no predictions of '{unknown[0]}'.{one_of(unknown[0], names)}")
    return {name: dict(given.get(name, {})) for name in names}


def _column_keys(frame: Frame, config: Mapping[str, Any], columns: Any) -> dict[str, Any]:
    """Where a config names columns, arrays may stand in their place."""

    def column_of(name: str, given: Any) -> Any:
        is_array = isinstance(given, list | tuple | range) or (holds_data(given) and getattr(given, "shape", 1) != ())
        return frame.add(name, read_array(name, given)) if is_array else given

    if columns is not None:
        frame.add_named("columns", columns)
    keys = {key: column_of(key, config.get(key)) for key in ("weight", "id", "cluster", "confidence")}
    if isinstance(costs := config.get("costs"), Mapping):
        keys["costs"] = {mistake: column_of(f"{mistake}_cost", cost) for mistake, cost in costs.items()}
    for key in ("segments", "discover"):
        given = config.get(key)
        if holds_data(given) or (isinstance(given, Mapping) and not isinstance(given.get("column"), str)):
            given = frame.add_named(key, given)
        elif given is not None and columns is None:
            raise InputError(
                f"{key}: give arrays by name, as in {key}={{'region': region}}. To name columns as a config does, "
                "give their arrays as in columns={'age': age}."
            )
        keys[key] = given
    return keys
