"""What reading a piece must know of the config, and of what earlier passes found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from evalreport.config import Config
from evalreport.config.model import OnMissing
from evalreport.data.fields import Field
from evalreport.spelling import config_key, label_text, trim

ALL_ROLES = frozenset(OnMissing.model_fields)
Respelling = Mapping[str, str | None]  # what a prediction stands for. None leaves its row out


@dataclass(frozen=True)
class Rules:
    droppable: frozenset[str] = ALL_ROLES  # an empty cell in any other role is an error
    pending: bool = False  # a row with an empty label is marked, and stays
    whole_weights: bool = False
    label_separator: str = "|"
    aliases: Mapping[str, str] = field(default_factory=dict)  # by `config_key`
    ignored: frozenset[str] = frozenset()  # labels, by `config_key`
    keeps_strays: bool = False  # a prediction such as N/A is a stray and not empty
    multilabel: bool = False
    classes: Sequence[str] = ()  # that fill the patterns and lists
    only: tuple[Field, str] | None = None  # the model column of a long table, and the model to keep
    traced: bool = False  # each row keeps its origin, so that mistakes can be listed

    # Only the whole dataset shows these, so the rows are read again once they are known.
    empty_labels: tuple[str, ...] = ("",)
    respelt: Mapping[str, Respelling] | None = None  # by prediction field
    marks: Mapping[tuple[str, str], frozenset[str]] | None = None  # decimal marks, by table and field

    @classmethod
    def of(cls, config: Config, multilabel: bool = False, classes: Sequence[str] = ()) -> Self:
        """With every empty cell allowed, as for a first look."""
        return cls(
            whole_weights=config.weight_type == "count",
            label_separator=config.label_separator,
            aliases={config_key(alias): label_text(trim(name)) for alias, name in config.aliases.items()},
            ignored=frozenset(map(config_key, config.ignore_labels)),
            keeps_strays=config.stray_predictions in ("wrong", "drop"),
            multilabel=multilabel,
            classes=classes,
        )

    def meaning(self, label: str) -> str:
        return self.aliases.get(config_key(label), label) if self.aliases else label
