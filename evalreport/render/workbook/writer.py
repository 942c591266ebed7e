"""Lays the contents out with xlsxwriter. Users' text goes through `write_string` alone, which never interprets it."""

import math
from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from itertools import accumulate
from typing import Any

import polars as pl
from xlsxwriter import Workbook

from evalreport.render.names import Shortener
from evalreport.render.workbook import seal
from evalreport.render.workbook.formats import number_format
from evalreport.render.workbook.room import LINE, length, lines
from evalreport.render.workbook.sheet import Block, Column, Contents, Line, Sheet, Tone
from evalreport.wording import printable

HEADER_ROW = 2  # under the topic and the caption
LONGEST_TEXT = 32_767  # UTF-16 units, which is Excel's limit
_PAPERS = {"Letter": 1, "A4": 9}

# Widths, in digits.
_WIDEST_TEXT = {"name": 46, "prose": 80}
_PADDING = 3
_LABELS, _SENTENCES = 26, 100  # the first sheet's two columns
_MOST_FROZEN, _CAPTION, _PAGE = 75, 140, 230

_RULED = {"valign": "top", "bottom": 1, "bottom_color": "#e2e8f0"}
_TEXT = {"text_wrap": True, "align": "left", "indent": 1, "quote_prefix": True}  # the prefix outlasts an edit
_HEADER = {**_RULED, **_TEXT, "bold": True, "font_color": "#ffffff", "bg_color": "#1c2733"}
_TONES: dict[Tone | None, dict[str, object]] = {
    None: {},
    "good": {"font_color": "#166534", "bg_color": "#e7f5ec"},
    "bad": {"font_color": "#b42318", "bg_color": "#fdecea"},
    "doubtful": {"font_color": "#854d0e", "bg_color": "#fdf3d7"},
    "muted": {"font_color": "#64748b"},
    "strong": {"bold": True},
}


def _fitting(text: str) -> str:
    units = printable(text).encode("utf-16-le", "replace")
    if len(units) <= 2 * LONGEST_TEXT:
        return units.decode("utf-16-le")
    return units[: 2 * (LONGEST_TEXT - 1)].decode("utf-16-le", "ignore") + "…"


def _columns_within(widths: Sequence[int], room: int) -> int:
    return sum(total <= room for total in accumulate(widths))


class _Writer:
    def __init__(self, book: Workbook, contents: Contents) -> None:
        view, costs = contents.view, contents.view.settings.costs
        self.book, self.paper = book, _PAPERS[view.appearance.page_size]
        self.currency = costs.currency if costs else None
        self.shorten = Shortener(view.results)
        self._formats: dict[tuple[str | None, Tone | None], Any] = {}
        self.title = book.add_format({"bold": True, "font_size": 14, "valign": "vcenter", "quote_prefix": True})
        self.caption = book.add_format({**_TEXT, **_TONES["muted"], "valign": "top", "indent": 0})
        self.text_header = book.add_format(_HEADER)
        self.number_header = book.add_format(_HEADER | {"align": "right", "indent": 0})
        self.link = book.add_format({**_RULED, **_TEXT, "font_color": "#0b6e99", "underline": 1})

    def _format(self, number: str | None, tone: Tone | None) -> Any:
        """Without a number format, for text."""
        if (number, tone) not in self._formats:
            own = _TEXT if number is None else {"num_format": number}
            self._formats[number, tone] = self.book.add_format({**_RULED, **own, **_TONES[tone]})
        return self._formats[number, tone]

    def _sentence(self, text: str) -> str:
        """A name stays whole in a cell of its own, and must not crowd out the rest of a sentence."""
        return _fitting(self.shorten(text))

    def _page(self, name: str, title: str) -> Any:
        page = self.book.add_worksheet(name)
        page.hide_gridlines(2)
        page.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        page.set_paper(self.paper)
        page.set_margins(0.5, 0.5, 0.6, 0.7)
        page.set_footer("&L&A&RPage &P of &N")
        page.set_row(0, 26)
        page.write_string(0, 0, _fitting(title), self.title)
        return page

    def first_sheet(self, title: str, blocks: Sequence[Block], sheets: Sequence[Sheet]) -> None:
        page, row = self._page("Decision", title), 1
        page.fit_to_pages(1, 0)
        page.set_column(0, 0, _LABELS + _PADDING)
        page.set_column(1, 1, _SENTENCES + _PADDING)
        for block in blocks:
            self._block(page, row, block)
            row += len(block.lines) + 2
        if topics := [Line(sheet.name, f"{sheet.topic}. {sheet.left_out}".strip()) for sheet in sheets]:
            self._block(page, row, Block("The other sheets", topics))
        for place, sheet in enumerate(sheets, row + 1):
            page.write_url(place, 0, f"internal:'{sheet.name}'!A1", self.link, sheet.name)

    def _block(self, page: Any, row: int, block: Block) -> None:
        heading = self._sentence(block.heading)
        page.merge_range(row, 0, row, 1, "", self.text_header)
        page.write_string(row, 0, heading, self.text_header)
        page.set_row(row, LINE * lines(heading, _SENTENCES) + 3)
        for place, line in enumerate(block.lines, row + 1):
            label, text = self._sentence(line.label), self._sentence(line.text)
            page.write_string(place, 0, label, self._format(None, "strong"))
            page.write_string(place, 1, text, self._format(None, line.tone))
            page.set_row(place, LINE * max(lines(label, _LABELS), lines(text, _SENTENCES)) + 3)

    def table(self, sheet: Sheet) -> None:
        page, columns = self._page(sheet.name, sheet.topic), [*sheet.keys, *sheet.columns]
        heights: dict[int, int] = {}
        widths = [self._column(page, place, column, sheet.frame, heights) for place, column in enumerate(columns)]
        heights[HEADER_ROW] = min(heights[HEADER_ROW], 5) + 1  # the filters' buttons get a line of their own
        for row, height in heights.items():
            page.set_row(row, LINE * height + 1)
        self._caption(page, self._sentence(f"{sheet.left_out} {sheet.caption}".strip()), widths)
        page.autofilter(HEADER_ROW, 0, HEADER_ROW + sheet.frame.height, len(columns) - 1)
        frozen = _columns_within(widths[: len(sheet.keys)], _MOST_FROZEN)
        page.freeze_panes(HEADER_ROW + 1, frozen)
        page.set_landscape()
        page.fit_to_pages(math.ceil(sum(widths) / _PAGE), 0)
        page.repeat_rows(HEADER_ROW)
        if frozen:
            page.repeat_columns(0, frozen - 1)

    def _caption(self, page: Any, text: str, widths: Sequence[int]) -> None:
        """Over the columns of the first screen."""
        spanned = max(_columns_within(widths, _CAPTION), 2)
        page.merge_range(1, 0, 1, spanned - 1, "", self.caption)
        page.write_string(1, 0, text, self.caption)
        page.set_row(1, LINE * lines(text, sum(widths[:spanned]) - _PADDING) + 4)

    def _column(self, page: Any, place: int, column: Column, frame: pl.DataFrame, heights: dict[int, int]) -> int:
        """Returns its width, and raises in `heights` the lines of each row that it wraps in."""
        cells, heading, width = column.cells(frame), _fitting(column.heading), 6
        is_text = cells["style"][0] in _WIDEST_TEXT
        for row, (value, style, tone) in enumerate(cells.iter_rows(), HEADER_ROW + 1):
            if value is None:
                page.write_blank(row, place, None, self._format(None if is_text else "General", None))
            elif is_text:
                text, widest = self._sentence(value) if style == "prose" else _fitting(value), _WIDEST_TEXT[style]
                page.write_string(row, place, text, self._format(None, tone))
                width = max(width, min(length(text), widest))
                if (height := lines(text, widest)) > heights.get(row, 1):
                    heights[row] = height
            else:
                number = number_format(style, value, self.currency, column.signed)
                page.write_number(row, place, value, self._format(number.code, tone))
                width = max(width, number.width)
        # A heading may take about two lines, and its bold letters are wider.
        for_heading = max([length(heading) // 2, *map(length, heading.split())]) + 1
        width = max(width, min(for_heading, _WIDEST_TEXT["name"]))
        page.write_string(HEADER_ROW, place, heading, self.text_header if is_text else self.number_header)
        heights[HEADER_ROW] = max(heights.get(HEADER_ROW, 1), lines(heading, width))
        page.set_column(place, place, width + _PADDING)
        return width + _PADDING


def write(contents: Contents) -> bytes:
    run, file = contents.view.results.run, BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        created = datetime.fromisoformat(run.time[:16])  # not now, so that the bytes repeat
        book.set_properties({"title": printable(run.title)[:255], "author": "evalreport", "created": created})
        book.set_custom_property(seal.PROPERTY, seal.BLANK)
        writer = _Writer(book, contents)
        writer.first_sheet(run.title, contents.decision, contents.sheets)
        for sheet in contents.sheets:
            writer.table(sheet)
    return seal.sealed(file.getvalue())
