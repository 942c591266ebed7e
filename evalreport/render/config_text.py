"""A run's config as its author would write it: YAML, without the defaults, and in the short forms."""

from collections.abc import Mapping
from io import StringIO
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML

from evalreport.config import Config
from evalreport.config.decisions import Threshold

_NAMED_BY_THE_USER = ("datasets", "models", "aliases", "where", "details", "columns", "storage_options")
_MAY_STAND_ALONE = ("path", "models")  # lists whose only entry needs no brackets


def _threshold(written: Mapping[str, Any]) -> object:
    rule, value = written["rule"], written.get("value")
    if rule == "match":
        return {rule: "baseline"}
    return value if rule == "fixed" else rule if value is None else {rule: value}


def _short(value: Any, key: str = "") -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, list):
        entries = [_short(entry, "crossing" if key == "segments" else "") for entry in value]
        return entries[0] if len(entries) == 1 and key in (*_MAY_STAND_ALONE, "crossing", "of where") else entries
    if not isinstance(value, dict):
        return value
    if key in _NAMED_BY_THE_USER:
        return {name: _short(own, f"of {key}") for name, own in value.items()}
    if "rule" in value and value.keys() <= Threshold.model_fields.keys():
        return _short(_threshold(value))
    short = {name: _short(own, name) for name, own in value.items() if own not in (None, {}, [])}
    if (key, list(short)) in (("of datasets", ["path"]), ("path", ["path"]), ("", ["column"])):
        return next(iter(short.values()))
    return short


def _lines(key: str, value: object) -> list[str]:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    # The innermost lists and mappings go on one line, unless that is the top level.
    yaml.default_flow_style, yaml.width = None if isinstance(value, dict | list) else False, 1_000_000
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump({key: value}, text)
    return text.getvalue().splitlines()


def config_lines(resolved: Mapping[str, Any]) -> list[str]:
    try:
        given = Config.model_validate(resolved).model_dump(mode="json", by_alias=True, exclude_defaults=True)
    except ValidationError:  # a masked secret, or a rule that came after the run
        given = dict(resolved)
    entries = sorted(_short(given).items(), key=lambda entry: entry[0] != "title")
    return [line for key, value in entries for line in _lines(key, value)]
