"""YAML text in; plain values out, with every scalar as typed and the line of every key."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from evalreport.config.python_values import as_python, holds_data
from evalreport.encoding import Undecodable, text_of
from evalreport.errors import InputError

MOST_BYTES = 1_000_000
MOST_VALUES = 100_000  # after aliases are expanded
DEEPEST = 20

Location = tuple[str | int, ...]
_VARIABLE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^}\n]*))?\}")
_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")
_SECRET_NAME = re.compile("pass|pwd|secret|token|key|credential", re.IGNORECASE)
_SYNTAX_HINTS = {
    "escape": "Write a Windows path in single quotes, or with forward slashes.",
    "'\\t'": "Indent with spaces, not tabs.",
    "another document": "Remove the second '---'.",
}


@dataclass
class Document:
    """Scalars stay text, so `NO`, `010` and `1.10` reach the schema unchanged; it converts the numbers."""

    name: str
    lines: dict[Location, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    _variables: list[re.Match[str]] = field(default_factory=list)
    _values: int = 0

    def place(self, location: Location) -> str:
        known = (self.lines[location[:end]] for end in range(len(location), 0, -1) if location[:end] in self.lines)
        return next(known, self.name)

    def parse(self, text: str, location: Location = (), origin: str | None = None) -> Any:
        # Variables are set aside while parsing, so neither their braces nor their values can change the structure.
        def set_aside(match: re.Match[str]) -> str:
            self._variables.append(match)
            return f"\ue000{len(self._variables) - 1}\ue001"

        if re.search(rf"(?:[\[{{]\s*){{{DEEPEST}}}", text):  # the parser is quadratic in open brackets
            raise self._too_deep()
        try:
            root = YAML(typ="rt").compose(_VARIABLE.sub(set_aside, text))
        except MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hints = (hint for clue, hint in _SYNTAX_HINTS.items() if clue in str(error.problem))
            fix = next(hints, "Check the indentation and brackets, and quote text that holds { } [ ] : or #.")
            where = origin or f"{self.name}, line {line}"
            raise InputError(f"{where}: this is not valid YAML ({error.problem}). {fix}") from None
        except (YAMLError, ValueError, AssertionError):
            raise InputError(f"{origin or self.name} is not YAML text. Give the path of a config file.") from None
        except RecursionError:
            raise self._too_deep() from None
        return None if root is None else self._plain(root, location, origin)

    def expand(self, value: Any, location: Location = ()) -> Any:
        """Fill in the variables of a config given as a dict."""
        if len(location) > DEEPEST:
            raise self._too_deep()
        if holds_data(value):
            value = as_python(value, location)
        if isinstance(value, Mapping):
            return {
                as_python(key, location) if holds_data(key) else key: self.expand(item, (*location, key))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | range):
            return [self.expand(item, (*location, index)) for index, item in enumerate(value)]
        if isinstance(value, str | os.PathLike):
            return _VARIABLE.sub(lambda match: self._look_up(match, self.name), os.fspath(value))
        return value

    def _too_deep(self) -> InputError:
        return InputError(f"{self.name} nests more than {DEEPEST} levels deep. Check its brackets and aliases.")

    def _look_up(self, match: re.Match[str], where: str) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        value = os.environ.get(name)
        if value and _SECRET_NAME.search(name):
            self.secrets.add(value)
        if value is None and default is None:
            self.problems.append(f"{where}: the variable {name} is not set. Set it, or write ${{{name}:-default}}.")
            return match[0]
        return value or default or ""

    def _text(self, node: Node, where: str) -> str:
        def restore(match: re.Match[str]) -> str:
            index = int(match[1])
            return self._look_up(self._variables[index], where) if index < len(self._variables) else match[0]

        return _PLACEHOLDER.sub(restore, node.value)

    def _plain(self, node: Node, location: Location, origin: str | None) -> Any:
        self._values += 1
        if self._values > MOST_VALUES:
            raise InputError(f"{self.name} expands to more than {MOST_VALUES:,} values. Use fewer aliases.")
        if len(location) > DEEPEST:
            raise self._too_deep()
        where = origin or f"{self.name}, line {node.start_mark.line + 1}"
        self.lines.setdefault(location, where)
        if isinstance(node, SequenceNode):
            return [self._plain(item, (*location, index), origin) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, location, origin)
        empty = not getattr(node, "style", None) and node.value in ("", "~", "null")
        return None if empty else self._text(node, where)

    def _mapping(self, node: MappingNode, location: Location, origin: str | None) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            where = origin or f"{self.name}, line {key_node.start_mark.line + 1}"
            if not isinstance(key_node.value, str):
                raise InputError(f"{where}: a key must be plain text. Quote text that holds braces.")
            key = self._text(key_node, where)
            if key == "<<":
                others = self._plain(value_node, (*location, key), origin)
                for other in others if isinstance(others, list) else [others]:
                    if not isinstance(other, dict):
                        raise InputError(f"{where}: '<<' must name a mapping.")
                    merged = other | merged
                continue
            if key in own:
                self.problems.append(f"{where}: the key '{key}' is given twice. Remove one.")
            self.lines[(*location, key)] = where
            own[key] = self._plain(value_node, (*location, key), origin)
        return merged | own


def literal(text: str) -> str:
    """Escaped, so that nothing in it is taken for a variable."""
    return _VARIABLE.sub(r"$\g<0>", text)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read the config {path}: {error.strerror}. Check the path, or write one with `evalreport init`."
        ) from None
    if len(raw) > MOST_BYTES:
        raise InputError(f"{path} is larger than a config may be ({MOST_BYTES:,} bytes). Is it the data file?")
    try:
        text = text_of(raw)
    except Undecodable as error:
        raise InputError(f"{path}, {error}. Save the config with the encoding UTF-8.") from None
    return text.rstrip("\x1a").replace(":\xa0", ": ")
