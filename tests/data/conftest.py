import json

import polars as pl
import pytest
import xlsxwriter

import evalreport


def as_text(frame):
    """Nested cells as JSON, which is how a flat file holds them."""
    nested = [column for column in frame if column.dtype.is_nested()]
    return frame.with_columns(
        pl.Series(own.name, [cell and json.dumps(cell) for cell in own.to_list()]) for own in nested
    )


def write_xlsx(frame, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *as_text(frame).rows()]):
            sheet.write_row(number, 0, row)


WRITERS = {
    "parquet": pl.DataFrame.write_parquet,
    "jsonl": pl.DataFrame.write_ndjson,
    "csv": lambda frame, path: as_text(frame).write_csv(path),
    "xlsx": write_xlsx,
}


@pytest.fixture(params=["parquet exact", "jsonl streaming", "csv streaming", "xlsx exact"])
def exported(request, tmp_path, monkeypatch):
    """Evaluates a frame from a file of each format, whole and in several pieces."""
    suffix, mode = request.param.split()
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 50)

    def evaluate(frame, source=None, **config):
        WRITERS[suffix](frame, path := tmp_path / f"p.{suffix}")
        keys = {"datasets": {"test": {"path": path, **(source or {})}}, "label": "y", "compute": {"mode": mode}}
        return evalreport.evaluate(keys | config)

    return evaluate


@pytest.fixture
def read(tmp_path):
    """Evaluates CSV text whose lines are parted by slashes."""

    def read(text, source=None, **config):
        (tmp_path / "p.csv").write_text(text.replace(" / ", "\n") + "\n")
        source = {"path": tmp_path / "p.csv", **(source or {})}
        return evalreport.evaluate({"datasets": {"test": source}, "label": "y"} | config)

    return read
