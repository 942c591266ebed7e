"""A sheet of a workbook. It becomes delimited text, to share that reader's handling of titles and totals."""

import logging
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from evalreport.config.sources import Source
from evalreport.data.read.delimited import open_delimited
from evalreport.data.read.table import Sought, Table
from evalreport.data.read.text import Text, check_expansion, spool
from evalreport.errors import InputError, one_of
from evalreport.spelling import header_key


def _cells(workbook: Any, sheet: str, **options: Any) -> pl.DataFrame:
    return pl.DataFrame(workbook.load_sheet(sheet, header_row=None, skip_rows=0, **options).to_polars())


def _as_text(workbook: Any, sheet: str) -> bytes:
    texts, numbers = (_cells(workbook, sheet, dtypes=dtype) for dtype in ("string", "float"))
    # fastexcel rounds a number to nine places when it makes it text, so the digits come from a second reading.
    exact = [
        pl.when(text.cast(pl.Float64, strict=False) != number).then(number.cast(pl.String)).otherwise(text)
        for text, number in zip(texts, numbers, strict=True)
    ]
    cells = pl.select(column.alias(str(position)) for position, column in enumerate(exact))
    return cells.write_csv(include_header=False).encode() if exact else b""


def _choose(name: str, workbook: Any, wanted: str | None, expected: Collection[str]) -> str:
    sheets: list[str] = workbook.sheet_names
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"{name} has no sheet '{wanted}'.{one_of(wanted, sheets)}")
        return wanted
    keys, matches = {header_key(column) for column in expected}, {}
    for sheet in sheets:
        top = _cells(workbook, sheet, dtypes="string", n_rows=100)
        found = keys & {header_key(cell) for row in top.rows() for cell in row if cell}
        shown = workbook.load_sheet(sheet, n_rows=1).visible == "visible"
        matches[sheet] = (len(found), top.height > 1, shown)
    best = [sheet for sheet in sheets if matches[sheet] == max(matches.values())]
    if len(best) > 1 and matches[best[0]][0]:
        raise InputError(f"{name} has these columns on several sheets: {', '.join(best)}. Name one under sheet.")
    return best[0]


def open_sheet(name: str, path: Path, source: Source, sought: Sought, scratch: Path) -> Table:
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_expansion(name, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
        workbook = fastexcel.read_excel(path.read_bytes())
        text = Text(name, spool([_as_text(workbook, _choose(name, workbook, source.sheet, sought.names))], scratch))
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{name} is not a readable workbook. Save it as xlsx without a password; unpack a zip archive first."
        ) from None
    table = open_delimited(text, source.model_copy(update={"separator": ","}), sought, unit="row")
    return replace(table, separator=None, held_whole="spreadsheets", local_only=True)
