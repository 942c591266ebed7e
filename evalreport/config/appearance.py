"""How the report looks and which words it uses."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from evalreport.config.base import Name, OrAlone, Section

ReportSection = Literal[
    "summary", "notes", "monitoring", "segments", "ratios", "classes", "advice", "metrics", "confusion", "swaps",
    "curves", "thresholds", "explorer", "calibration", "bands", "datasets", "gates", "signatures", "appendix",
]  # fmt: skip
SECTIONS: tuple[ReportSection, ...] = get_args(ReportSection)
Line = Annotated[Name, Field(max_length=200)]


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
    focus: Name | None = None
    """The model that the pages after the first describe. Default: the one that page one is about."""
    details: Annotated[dict[Line, Line], Field(max_length=12)] = Field(default_factory=dict)
    """Up to 12 facts to show under the title, as in `{Owner: Retail risk, Version: 4.2}`."""
    notes: str | None = None
    """A Markdown file with a section of your own, which follows page one."""
    signatures: Annotated[tuple[Line, ...], OrAlone()] = ()
    """Those who sign the report, as in `[Model owner, Validator]`. Each gets a line to do so."""
    sections: Annotated[tuple[ReportSection, ...], Field(min_length=1), OrAlone()] = SECTIONS
    """The sections to show, in order."""
    templates: str | None = None
    """A folder whose `<section>.html.j2` files replace those sections."""
