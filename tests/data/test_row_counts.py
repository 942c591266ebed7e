"""The size of a text file, and of its pieces, whatever the lengths of its rows."""

import polars as pl
import pytest

import evalreport
from evalreport import data
from evalreport.config import load_config
from evalreport.data.read import delimited, text

LONG, SHORT = ["word " * 400] * 600, ["x"] * 20_000
NOTES = {"long first": LONG + SHORT, "long last": SHORT + LONG, "long at both ends": LONG + SHORT + LONG}


def numbered(notes):
    return pl.DataFrame({"note": notes}).with_row_index("s").with_columns(y=pl.col("s") % 2)


def config(path):
    return {"datasets": {"test": path}, "label": "y", "score": "s"}


def opened(path):
    (table,) = data.check_columns(load_config(config(path)), path.parent)
    return table


def numbers_by_piece(table, most_rows):
    pieces = list(table.pieces(most_rows))
    assert sum(piece.rows for piece in pieces) <= table.rows
    return [piece.read({table.header.index("s"): "anything"}).to_series().cast(int) for piece in pieces]


@pytest.mark.parametrize("notes", NOTES)
@pytest.mark.parametrize("suffix", ["csv", "ndjson"])
def test_rows_are_counted_and_no_piece_is_far_larger_than_asked(suffix, notes, tmp_path):
    frame, path = numbered(NOTES[notes]), tmp_path / f"p.{suffix}"
    getattr(frame, f"write_{suffix}")(path)
    table = opened(path)
    pieces = numbers_by_piece(table, 1000)
    assert table.rows == frame.height
    assert max(map(len, pieces)) <= 1100
    assert pl.concat(pieces).to_list() == list(range(frame.height))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("note", ["plain", 'three\nlines,\n"quoted"'])
@pytest.mark.parametrize("scan_bytes", [32, 2**18])
def test_pieces_hold_whole_records(scan_bytes, note, line_end, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "SCAN_BYTES", scan_bytes)
    numbered([note] * 200).write_csv(tmp_path / "p.csv", line_terminator=line_end)
    table = opened(tmp_path / "p.csv")
    pieces = [piece.read({0: "anything"}).to_series().cast(int) for piece in table.pieces(20)]
    assert table.rows >= 200 and max(map(len, pieces)) <= 22
    assert pl.concat(pieces).to_list() == list(range(200))


def test_long_rows_make_pieces_of_fewer_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 100_000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(text, "SCAN_BYTES", 1000)
    numbered(LONG).write_csv(tmp_path / "p.csv")
    pieces = numbers_by_piece(opened(tmp_path / "p.csv"), None)
    assert max(map(len, pieces)) <= 55 and sum(map(len, pieces)) == len(LONG)


def test_a_stray_quote_does_not_move_a_cut_into_a_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE_BYTES", 2000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 200)
    monkeypatch.setattr(text, "SCAN_BYTES", 50)
    numbered(['5" disk', *['"two\nlines"'] * 1000]).write_csv(tmp_path / "p.csv", quote_style="never")
    pieces = numbers_by_piece(opened(tmp_path / "p.csv"), 100)
    assert max(map(len, pieces)) < 150 and sum(map(len, pieces)) == 1001


def test_a_last_row_takes_its_decimal_mark_from_the_rows_before(tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 100)
    (tmp_path / "p.csv").write_text("y;s\n" + "1;2,5\n0;0,5\n" * 50 + "1;1,234\n")
    report = evalreport.evaluate(config(tmp_path / "p.csv") | {"score_type": "rank", "compute": {"mode": "streaming"}})
    assert report.run.datasets[0].rows == 101


@pytest.mark.parametrize("suffix", ["csv", "ndjson"])
def test_a_piece_may_be_all_blank_lines(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 20)
    *first, last = getattr(numbered(["x"] * 50), f"write_{suffix}")().splitlines()
    (tmp_path / "p.txt").write_text("\n".join([*first, *[""] * 100, last]))
    report = evalreport.evaluate(config(tmp_path / "p.txt") | {"score_type": "rank", "compute": {"mode": "streaming"}})
    assert report.run.datasets[0].rows == 50


@pytest.mark.parametrize("ending", ["Total,1,", "Total,1,\n,,\n", 'Total,"of\nall\n",1', 'Total,"of\nall",1'])
def test_a_totals_row_is_not_counted(ending, tmp_path):
    (tmp_path / "p.csv").write_text(numbered(["x"] * 200).write_csv() + ending)
    assert opened(tmp_path / "p.csv").rows == 200
