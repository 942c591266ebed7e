"""Reads a config, applies overrides, and reports all of its faults at once."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalreport.config.consistency import contradictions
from evalreport.config.document import Document, Location, read_text
from evalreport.config.model import Config
from evalreport.errors import InputError, did_you_mean, scrub

ONLY_DATASET = ""  # the name of a frame that is given without one
_EXPECTED = {
    "float_parsing": "a number, with a point as its decimal mark",
    "float_type": "a number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "string_type": "text; quote it if it holds braces or brackets",
    "string_too_short": "some text",
    "string_pattern_mismatch": 'a colour in quotes, such as "#0b6e99"',
    "tuple_type": "a list, such as [a, b]",
    "too_short": "at least one entry",
    "dict_type": "a mapping, such as {name: value}",
    "model_type": "a mapping, such as {key: value}",
    "byte_size": "a size, such as 4GB",
}


def load_config(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = (), frames: Sequence[str] = ()
) -> Config:
    """`overrides` are `dotted.key=value`. `frames` names the datasets that arrive in memory."""
    if isinstance(source, Mapping):
        document, folder = Document("config"), Path.cwd()
        values = document.expand(dict(source))
    else:
        document, folder = Document(os.fspath(source)), Path(source).absolute().parent
        values = document.parse(read_text(Path(source)))
    if not isinstance(values, dict):
        raise InputError(f"{document.name} holds no keys. A config needs at least datasets, label and score.")
    for override in overrides:
        _override(values, override, document)
    values = _without_blanks(values)
    if isinstance(datasets := values.setdefault("datasets", {}), dict):
        frames = [_only_dataset(values) if name == ONLY_DATASET else name for name in frames]
        for name in frames:  # a frame takes the place of a file, and the same rows of it count
            given = datasets.get(name)
            datasets[name] = {"where": given["where"]} if isinstance(given, dict) and "where" in given else {}

    config, faults = _validate(values, document.secrets)
    if config:
        faults += contradictions(config, frames)
    problems = document.problems + [
        f"{document.place(location)}: {'.'.join(map(str, location))}{': ' if location else ''}{message}"
        for location, message in faults
    ]
    if problems or not config:
        problems = list(dict.fromkeys(problems))
        head = f"The config has {len(problems)} problems:\n" if len(problems) > 1 else ""
        raise InputError(scrub(head + "\n".join(problems[:50]), document.secrets))
    config.anchor(folder, document.secrets)
    return config


def _only_dataset(values: Mapping[str, Any]) -> str:
    names = list(values["datasets"]) or [values.get("primary_dataset", "test")]
    if len(names) > 1:
        raise InputError(
            f"The config has the datasets {', '.join(map(str, names))}. Say which the frame is, as in "
            f"evaluate(config, {{'{names[-1]}': frame}})."
        )
    return str(names[0])


def _override(values: dict[str, Any], override: str, document: Document) -> None:
    key, equals, text = override.partition("=")
    if not equals or not key:
        raise InputError("--set needs KEY=VALUE, such as --set threshold=0.4.")
    parts = key.strip().split(".")
    holder: Any = values
    location: Location = ()
    while True:
        step: Any
        if isinstance(holder, list):
            if not parts[0].isdecimal() or int(parts[0]) >= len(holder):
                raise InputError(f"--set {key}: '{parts[0]}' is not a position in a list of {len(holder)}.")
            step, parts = int(parts[0]), parts[1:]
        else:  # a name may itself hold dots
            length = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in holder), 1)
            step, parts = ".".join(parts[:length]), parts[length:]
        location = (*location, step)
        if not parts:
            break
        inner = holder[step] if isinstance(holder, list) else holder.get(step)
        if location[0] == "datasets" and len(location) == 2 and isinstance(inner, str | list):
            inner = {"path": inner}
        holder[step] = holder = inner if isinstance(inner, dict | list) else {}
    document.lines = {at: line for at, line in document.lines.items() if at[: len(location)] != location}
    document.lines[location] = "--set"
    structured = text.lstrip().startswith(("[", "{", '"', "'")) or text in ("", "null")
    holder[step] = document.parse(text, location, "--set") if structured else document.expand(text)


def _without_blanks(values: dict[str, Any], location: Location = ()) -> dict[str, Any]:
    """A key left blank takes its default. A blank under `datasets` or `models` still names one."""
    kept = {}
    for key, value in values.items():
        if value is None and (location in (("datasets",), ("models",)) or (*location, key) == ("mlflow",)):
            value = {}
        # An unquoted colour is a comment to YAML, and must not pass for no colour, nor a blank filter for none.
        if value is not None or key == "accent" or location[-1:] in (("scores",), ("where",), ("aliases",)):
            kept[key] = _without_blanks(value, (*location, key)) if isinstance(value, dict) else value
    return kept


def _validate(values: dict[str, Any], secrets: set[str]) -> tuple[Config | None, list[tuple[Location, str]]]:
    try:
        return Config.model_validate(values), []
    except ValidationError as error:
        faults: dict[Location, str] = {}
        for detail in error.errors():
            location = _written_location(values, detail)
            if not any(known[: len(location)] == location for known in faults):  # one fault for a union or a list
                faults[location] = _explain(detail, secrets)
    # The keys that are sound may contradict each other too, and that is told in the same breath.
    broken = {location[0] for location in faults if location}
    if broken & Config.model_fields.keys() <= {"title", "report", "output", "compute", "min_rows", "beta", "segments"}:
        try:
            sound = Config.model_validate({key: value for key, value in values.items() if key not in broken})
            return sound, list(faults.items())
        except ValidationError:
            pass
    return None, list(faults.items())


def _written_location(values: Any, detail: ErrorDetails) -> Location:
    """Without the steps that shorthands and unions add."""
    location: list[str | int] = []
    step: Any
    for step in detail["loc"]:
        if (isinstance(values, dict) and step in values) or (isinstance(values, list) and step in range(len(values))):
            location.append(step)
            values = values[step]
    return (*location, detail["loc"][-1]) if detail["type"] == "missing" else tuple(location)


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections(argument)


def _keys_at(location: Location) -> list[str]:
    section: type[BaseModel] = Config
    is_name = False  # of a dataset or model, and so no key
    for step in location:
        if not is_name and isinstance(step, str) and step in section.model_fields:
            section = next(_sections(section.model_fields[step].annotation), section)
        is_name = not is_name and step in ("datasets", "models", "class_thresholds")
    return [field.alias or name for name, field in section.model_fields.items()]


def _explain(detail: ErrorDetails, secrets: set[str]) -> str:
    kind, found = detail["type"], detail["input"]
    if kind == "missing":
        return "this key is required. Add it."
    if kind == "extra_forbidden":
        known = _keys_at(detail["loc"][:-1])
        return "unknown key." + (did_you_mean(str(detail["loc"][-1]), known) or f" Known keys: {', '.join(known)}.")
    if kind == "value_error":
        return detail["msg"].removeprefix("Value error, ") + "."
    expected = _EXPECTED.get(kind) or detail["msg"].removeprefix("Input should be ")
    hidden = isinstance(found, dict | list) or {"uri", "storage_options"} & set(detail["loc"])
    shown = "" if hidden else "found nothing, " if found is None else f"found '{scrub(str(found), secrets)[:60]}', "
    hint = did_you_mean(str(found), expected.split("'")[1::2]) if kind == "literal_error" else ""
    if found == "pending" and detail["loc"][0] == "on_missing":
        hint = " Only a label can be pending: write on_missing: {label: pending}."
    return f"{shown}expected {expected}.{hint}"


def json_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
