"""How the report looks and which words it uses."""

from typing import Literal

from evalreport.config.base import Name, Section


class Appearance(Section):
    page_size: Literal["A4", "Letter"] = "A4"
    """The PDF's paper."""
    positive_name: Name | None = None
    """What to call the positive class, such as `fraud`."""
    negative_name: Name | None = None
    """What to call the negative class."""
    rows_name: Name = "rows"
    """What to call the rows, in the plural, such as `transactions`."""
