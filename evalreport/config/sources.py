"""Where a dataset is, how it is read, and how it is split into segments."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, field_validator, model_validator

from evalreport.config.base import Name, Names, OrAlone, Section


def secrets_among(storage_options: Mapping[str, str]) -> set[str]:
    public = re.compile("region|endpoint|allow_http|profile|skip_signature|timeout", re.IGNORECASE)
    return {value for key, value in storage_options.items() if not public.search(key)}


class Source(Section):
    shorthands: ClassVar = [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]

    path: Names | None = None
    """A file, a glob, a folder or a list of them."""
    format: Literal["csv", "parquet", "ipc", "json", "jsonl", "xlsx", "delta"] | None = None
    """Detected when left out."""
    separator: str | None = None
    """Between the fields of a text file. Detected when left out."""
    encoding: str | None = None
    """Of a text file. Detected when left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Detected when left out."""
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    """Lines above the header. Detected when left out."""
    columns: Names | None = None
    """The names of the columns of a text file or sheet that has no header."""
    where: dict[Name, Names] = Field(default_factory=dict)
    """Keeps the rows that hold this value, or one of these, in each column named."""
    sheet: Name | None = None
    """The sheet of an xlsx file."""
    uri: str | None = Field(default=None, repr=False)
    """A database address, with `query`."""
    query: str | None = None
    """The SQL that selects the rows."""
    storage_options: dict[str, Name] = Field(default_factory=dict, repr=False)
    """Settings and credentials of this dataset's object store, in the place of the top level's."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | list | tuple) else value

    @field_validator("separator")
    @classmethod
    def _spelt_out_tab(cls, separator: str | None) -> str | None:
        return "\t" if separator in ("\\t", "tab") else separator

    @property
    def secrets(self) -> set[str]:
        found = secrets_among(self.storage_options)
        for password in re.findall(r"://[^:/]*:(.*)@|password=([^&\s]*)", self.uri or ""):
            found |= {"".join(password), unquote("".join(password))}
        return found


def _rising(bins: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(bins)):
        raise ValueError("bins must rise, as in [50, 500]")
    return bins


def _each_once(order: tuple[str, ...]) -> tuple[str, ...]:
    if twice := [value for value, times in Counter(order).items() if times > 1]:
        raise ValueError(f"'{twice[0]}' is listed twice. Remove one")
    return order


Bins = Annotated[tuple[float, ...], Field(min_length=1), AfterValidator(_rising)]
Quantiles = Annotated[int, Field(ge=2, le=100)]
Order = Annotated[Names, AfterValidator(_each_once)]


class SegmentColumn(Section):
    shorthands: ClassVar = [{"type": ["string", "number"]}]

    column: Name
    """The column to split by."""
    bins: Bins | None = None
    """Rising cut points; each group is [low, high)."""
    quantiles: Quantiles | None = None
    """Cut a number into this many equally large groups."""
    every: Literal["day", "week", "month", "quarter", "year"] | None = None
    """Group a date by period."""
    date_format: str | None = None
    """A strftime pattern, for dates whose order is ambiguous."""
    order: Order | None = None
    """The order in which to show the groups. Any others follow."""
    compare_to: Name | None = None
    """The group by whose rates the other groups' are divided. Switches on the ratios, in a binary task."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if sum(way is not None for way in (self.bins, self.quantiles, self.every, self.order)) > 1:
            raise ValueError("give only one of bins, quantiles, every and order")
        if self.quantiles and self.compare_to:
            raise ValueError("quantiles name their groups anew for each dataset, so compare_to needs bins instead")
        return self

    @property
    def cut(self) -> Self:
        """Only what decides which group a row is in."""
        return self.model_copy(update={"order": None, "compare_to": None})


Segment = Annotated[tuple[SegmentColumn, ...], Field(min_length=1), OrAlone()]
