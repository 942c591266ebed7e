"""The config being written, and the columns that it has not used yet."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import polars as pl

from evalreport.data.init.profiles import Profile


def quoted(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*|-?\d+", text) and text != "null"
    return text if plain else json.dumps(text.replace("${", "$${"), ensure_ascii=False)


def as_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, texts))}]"


@dataclass(frozen=True)
class Target:
    """The true class, as the models' columns are matched against it."""

    name: str
    classes: set[str]
    labels: pl.Series | None  # each row's, unless the task is multilabel
    positive: str | None = None

    @property
    def multilabel(self) -> bool:
        return self.labels is None


@dataclass
class Draft:
    unused: dict[str, Profile]
    used: list[Profile] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)

    def put(self, key: str, value: str, guess: str) -> None:
        """The first guess at a key stands."""
        if key not in self.keys:
            self.keys.add(key)
            self._write(f"{key}: {value}", guess)
            self.guesses.append(f"{key.strip()}: {value}, {guess}")

    def offer(self, key: str, value: str, reason: str) -> None:
        self._write(f"# {key}: {value}", reason)

    def note(self, remark: str) -> None:
        self.lines.append(f"# {' '.join(remark.split())}")
        self.guesses.append(remark)

    def _write(self, setting: str, comment: str) -> None:
        self.lines.append(f"{setting:34}  # {' '.join(comment.split())}")

    def take(self, *names: str) -> None:
        """Each with the fields of its records."""
        self.used += [self.unused.pop(name) for name in names if name in self.unused]
        for name in (column.name for column in self.used if column.scores is not None):
            self.unused = {other: column for other, column in self.unused.items() if not other.startswith(f"{name}.")}


def patterns(classes: Collection[str], among: Iterable[Profile]) -> dict[str, dict[str, Profile]]:
    """Patterns such as `p_{class}` that give every class a column, with those columns."""
    found: dict[str, dict[str, Profile]] = {}
    for column in among:
        for label in (label for label in classes if label.lower() in column.name.lower()):
            for match in re.finditer(re.escape(label), column.name, re.IGNORECASE):
                pattern = f"{column.name[: match.start()]}{{class}}{column.name[match.end() :]}"
                found.setdefault(pattern, {})[label] = column
    return {pattern: columns for pattern, columns in found.items() if len(columns) == len(classes) > 1}
