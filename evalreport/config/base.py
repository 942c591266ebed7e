"""The building blocks that every part of the config shares."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    WithJsonSchema,
)
from pydantic_core import CoreSchema


def _as_text(value: Any) -> Any:
    # YAML scalars arrive as typed; a dict from Python may hold real numbers and booleans.
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


@dataclass(frozen=True)
class OrAlone:
    """Marks a list whose brackets may be left out around a single entry."""

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return BeforeValidator(as_list).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(schema)
        return {"anyOf": [many["items"], many]}


Name = Annotated[
    str, Field(min_length=1), BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
Names = Annotated[tuple[Name, ...], Field(min_length=1), OrAlone()]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
    shorthands: ClassVar[list[dict[str, Any]]] = []  # the JSON Schemas of the other ways to write it

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        written = handler(schema)
        if cls.shorthands:
            definition = handler.resolve_ref_schema(written)
            in_full = dict(definition)
            definition.clear()
            definition["anyOf"] = [*cls.shorthands, in_full]
        return written
