"""What a run is compared with, and the date that places it in the history."""

from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from evalreport.config.base import Name, Section


class Reference(Section):
    run: Name | None = None
    """The id of a run in the `history`. The run with that id is its own reference."""
    dataset: Name | None = None
    """One of `datasets`, such as the training data. All the others are compared with it."""

    @model_validator(mode="before")
    @classmethod
    def _says_which(cls, written: Any) -> Any:
        if isinstance(written, str | int | float):
            raise ValueError(f"say what it is, as in {{run: {written}}} or {{dataset: {written}}}")
        return written

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.run is None) == (self.dataset is None):
            raise ValueError("give either run or dataset")
        return self


def _day(written: Any) -> date:
    """Schedulers hand over timestamps too. Pydantic would take a bare number for seconds since 1970."""
    try:
        return datetime.fromisoformat(str(written)).date()
    except ValueError:
        raise ValueError(f"found '{written!s:.60}', expected a date such as 2026-03-02") from None


Day = Annotated[date, BeforeValidator(_day)]
