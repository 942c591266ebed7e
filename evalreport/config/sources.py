"""Where a dataset is, how it is read, and how it is split into segments."""

import re
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self
from urllib.parse import unquote

from pydantic import Field, field_validator, model_validator

from evalreport.config.base import Name, Names, OrAlone, Section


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
    """Settings and credentials of an object store."""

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
        public = re.compile("region|endpoint|allow_http|profile|skip_signature|timeout", re.IGNORECASE)
        found = {value for key, value in self.storage_options.items() if not public.search(key)}
        for password in re.findall(r"://[^:/]*:(.*)@|password=([^&\s]*)", self.uri or ""):
            found |= {"".join(password), unquote("".join(password))}
        return found


class SegmentColumn(Section):
    shorthands: ClassVar = [{"type": ["string", "number"]}]

    column: Name
    """The column to split by."""
    bins: Annotated[tuple[float, ...], Field(min_length=1)] | None = None
    """Rising cut points; each group is [low, high)."""
    quantiles: Annotated[int, Field(ge=2, le=100)] | None = None
    """Cut a number into this many equally large groups."""
    every: Literal["day", "week", "month", "quarter", "year"] | None = None
    """Group a date by period."""
    date_format: str | None = None
    """A strftime pattern, for dates whose order is ambiguous."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"column": value} if isinstance(value, str | int | float) else value

    @model_validator(mode="after")
    def _one_way_to_cut(self) -> Self:
        if sum(way is not None for way in (self.bins, self.quantiles, self.every)) > 1:
            raise ValueError("give only one of bins, quantiles and every")
        if self.bins and any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must rise, as in [50, 500]")
        return self


Segment = Annotated[tuple[SegmentColumn, ...], Field(min_length=1), OrAlone()]
