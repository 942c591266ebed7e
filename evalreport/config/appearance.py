"""How the report looks and which words it uses."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from evalreport.config.base import Name, OrAlone, Section

ReportSection = Literal[
    "summary", "monitoring", "advice", "metrics", "confusion", "curves", "thresholds", "explorer", "calibration",
    "segments", "classes", "datasets", "gates", "appendix",
]  # fmt: skip
SECTIONS: tuple[ReportSection, ...] = get_args(ReportSection)


class Appearance(Section):
    page_size: Literal["A4", "Letter"] = "A4"
    """The PDF's paper."""
    archival: bool = False
    """Write the PDF as PDF/A-3b."""
    logo: str | None = None
    """A PNG, JPEG or SVG file for the top of page one."""
    accent: Annotated[str, Field(pattern=r"^#([0-9a-fA-F]{3}){1,2}$")] = "#0b6e99"
    """The colour of links and of the summary box, in quotes."""
    positive_name: Name | None = None
    """What to call the positive class, such as `fraud`."""
    negative_name: Name | None = None
    """What to call the negative class."""
    rows_name: Name = "rows"
    """What to call the rows, in the plural, such as `transactions`."""
    sections: Annotated[tuple[ReportSection, ...], Field(min_length=1), OrAlone()] = SECTIONS
    """The sections to show, in order."""
    templates: str | None = None
    """A folder whose `<section>.html.j2` files replace those sections."""
