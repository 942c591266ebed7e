"""The PDF, through WeasyPrint. It may fetch nothing: fonts and the logo are part of the page."""

import gc
import logging
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalreport.errors import EvalReportError, Notice
from evalreport.render.pages import render_page
from evalreport.render.sections.summary import MOST_SQUEEZE
from evalreport.results import Results

_PANGO = (
    "The PDF needs Pango. On Debian or Ubuntu: sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0. On macOS: brew install pango. Without root: conda install -c conda-forge pango."
)
_ONE_AT_A_TIME = threading.Lock()  # WeasyPrint has one logger, so two threads would get each other's warnings
_FONTS = {
    "CJK": "fonts-noto-cjk",
    "HIRAGANA": "fonts-noto-cjk",
    "KATAKANA": "fonts-noto-cjk",
    "HANGUL": "fonts-noto-cjk",
}


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _weasyprint_log() -> Iterator[list[str]]:
    collector, logger = _Collector(), logging.getLogger("weasyprint")
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Layout makes millions of objects that live to its end, and searching them for garbage takes a sixth of it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _notices(messages: list[str]) -> list[Notice]:
    glyphs = [message for message in messages if ".notdef" in message]
    notices = [
        Notice("pdf_warning", f"While making the PDF: {message:.200}")
        for message in dict.fromkeys(messages)
        if message not in glyphs
    ]
    if glyphs:
        letters = list(
            dict.fromkeys(
                chr(int(code, 16)) for message in glyphs for code in re.findall(r"U\+([0-9A-Fa-f]+)", message)
            )
        )
        fonts = {
            "fonts-noto-color-emoji"
            if ord(letter) > 0x1F000
            else _FONTS.get(unicodedata.name(letter, "? ").split()[0], "fonts-noto-core")
            for letter in letters
        }
        message = (
            f"No installed font has the characters {' '.join(letters[:8])}, so the PDF shows boxes for them. "
            f"On Debian or Ubuntu, install {' and '.join(sorted(fonts)) or 'fonts-noto-core'}."
        )
        notices.append(Notice("missing_glyphs", message))
    return notices


def _summary_fits(document: Any) -> bool:
    return sum("summary" in page.anchors for page in document.pages) <= 1


def render_pdf(results: Results, identifier: bytes) -> tuple[bytes, list[Notice]]:
    try:
        from weasyprint import HTML
        from weasyprint.text.fonts import FontConfiguration
        from weasyprint.urls import URLFetcher
    except OSError:
        raise EvalReportError(_PANGO) from None
    options = {"pdf_identifier": identifier} | (
        {"pdf_variant": "pdf/a-3b"} if results.run.settings.appearance.archival else {}
    )

    def laid_out(squeeze: int, only: str | None = None) -> Any:
        page = HTML(
            string=render_page(results, "pdf", squeeze, only), url_fetcher=URLFetcher(allowed_protocols={"data"})
        )
        return page.render(font_config=FontConfiguration(), **options)

    with _ONE_AT_A_TIME, _without_collecting(), _weasyprint_log() as messages:
        document = laid_out(0)
        if not _summary_fits(document):
            fitting = (squeeze for squeeze in range(1, MOST_SQUEEZE) if _summary_fits(laid_out(squeeze, "summary")))
            document = laid_out(next(fitting, MOST_SQUEEZE))
        return document.write_pdf(**options), _notices(messages)
