"""Looks at a prediction file and writes a config for it, saying what was guessed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from evalreport.config import Config
from evalreport.config.sources import Source
from evalreport.data.init import names
from evalreport.data.init.draft import Draft, Target, as_list, quoted
from evalreport.data.init.evidence import determines
from evalreport.data.init.label import put_label
from evalreport.data.init.models import find_models, no_models
from evalreport.data.init.outputs import Output
from evalreport.data.init.profiles import Profile, profile_columns
from evalreport.data.init.scores import score_like
from evalreport.data.read import open_tables
from evalreport.data.read.files import readable
from evalreport.data.read.table import Sought
from evalreport.errors import InputError, one_of
from evalreport.scratch import scratch_folder
from evalreport.storage import is_remote
from evalreport.wording import listed

MOST_SEGMENTS = 4
MOST_SEGMENT_VALUES = 30
_MEANINGS = {
    "score": "higher means more likely positive",
    "scores": "a score for each class",
    "score_for": "the class that high scores go with: check it",
    "score_type": "going by the name and the values",
    "prediction": "the predicted class",
    "confidence": "the probability of the predicted class",
}


def suggest_config(data: str, folder: Path, label_name: str | None = None) -> tuple[str, list[str]]:
    """The text of a config to be saved in `folder`, and a line on each guess."""
    path = data if is_remote(data) or os.path.isabs(data) else os.path.relpath(data, folder)
    if readable(path) != path:
        raise InputError(
            f"The name {readable(path)} is not UTF-8, so a config cannot hold it. Rename it, or use a glob."
        )
    with scratch_folder() as scratch:
        config = Config.model_validate({"label": "label"})
        tables = open_tables(Source.model_validate(data), config, Sought([label_name] if label_name else []), scratch)
        columns = profile_columns(tables)
    if label_name and label_name not in columns:
        raise InputError(f"{data} has no column '{label_name}'.{one_of(label_name, columns)}")
    draft = Draft(dict(columns), lines=["# Written by `evalreport init`. Check each guess."])
    _put_datasets(draft, path, label_name)
    target = put_label(draft, data, label_name)
    if not (models := find_models(draft, target)):
        raise no_models(draft, target, data)
    _put_models(draft, models)
    if left_out := [own.name for own in score_like(draft) if names.mentions(own.name, names.SCORE, names.PREDICTION)]:
        draft.note(f"not taken for scores: {listed(left_out, 10)}")
    if gappy := [column.name for column in draft.used if column.has_gaps]:
        draft.put("on_missing", "drop", f"leaves out the rows with an empty {listed(gappy)}")
    _put_long_table(draft)
    for name in [name for name, own in draft.unused.items() if names.mentions(name, names.WEIGHT) and own.is_numeric][
        :1
    ]:
        draft.offer("weight", quoted(name), "if these are row weights")
    _put_segments(draft, target, models)
    return "\n".join(draft.lines) + "\n", draft.guesses


def _put_datasets(draft: Draft, path: str, label_name: str | None) -> None:
    """Rows that a model was trained on would flatter it, so each sample is a dataset, with the test last."""
    for name, column in draft.unused.items():
        samples = sorted(
            column.classes, key=lambda value: ("train" not in value.lower(), "test" in value.lower(), value)
        )
        if (
            name != label_name
            and names.mentions(name, names.SPLIT)
            and 1 < len(samples) <= 5
            and "train" in samples[0].lower()
        ):
            draft.lines.append("datasets:")
            for sample in samples:
                source = f"{{path: {quoted(path)}, where: {{{quoted(name)}: {quoted(sample)}}}}}"
                draft.put(f"  {quoted(sample)}", source, "one sample of the file")
            del draft.unused[name]
            return
    draft.lines.append(f"datasets: {{test: {quoted(path)}}}")


def _put_models(draft: Draft, models: Sequence[Output]) -> None:
    if len(models) == 1:
        for key, value in models[0].keys.items():
            draft.put(key, value, _MEANINGS[key])
        return
    draft.lines.append("models:")
    for model in models:
        written = ", ".join(f"{key}: {value}" for key, value in model.keys.items())
        is_taken = f"  {quoted(model.name)}" in draft.keys
        draft.put(
            f"  {quoted(model.columns[0].name if is_taken else model.name)}",
            f"{{{written}}}",
            _MEANINGS[next(iter(model.keys))],
        )
    draft.offer("baseline", quoted(models[0].name), "tests every other model against this one")


def _put_long_table(draft: Draft) -> None:
    for name, column in draft.unused.items():
        if re.fullmatch(r"model([_ ]?(name|id))?", name.lower()) and len(column.classes) > 1:
            draft.put("model_column", quoted(name), "one row for each example and model")
            draft.take(name)
            for other in [other for other in draft.unused if names.mentions(other, "id|uuid")][:1]:
                draft.put("id", quoted(other), "pairs the models' rows")
            return


def _put_segments(draft: Draft, target: Target, models: Sequence[Output]) -> None:
    unfit = (names.ID, names.WEIGHT, names.PREDICTION, names.CORRECT)
    able = [
        column
        for column in draft.unused.values()
        if 1 < len(column.classes) <= min(MOST_SEGMENT_VALUES, column.rows / 2)
        and not (column.holds_sets or names.mentions(column.name, *unfit) or _gives_away(column, target, models))
    ]
    if segments := sorted(able, key=lambda column: column.is_numeric)[:MOST_SEGMENTS]:
        draft.put("segments", as_list(column.name for column in segments), "columns with few values")


def _gives_away(column: Profile, target: Target, models: Sequence[Output]) -> bool:
    """A copy of the label, or of whether a model was right, makes groups in which no metric means anything."""
    if column.labels is None or target.labels is None:
        return False
    decisions = [own for model in models for own in model.decisions]
    is_outcome = any(determines([target.labels, own], column.labels) for own in [target.labels, *decisions])
    return is_outcome or (len(target.classes) > 1 and determines([column.labels], target.labels))
