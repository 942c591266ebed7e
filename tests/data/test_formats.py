"""However a table is saved, the result is that of the clean one."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import evalreport
from evalreport import InputError
from tests.support import assert_same, binary, codes, command, project, run, value

TABLE = binary(60).select("y", s=pl.col("a") ** 9, city=pl.col("g").replace({"x": "Zürich", "y": "NA", "z": "007"}))
CONFIG = {"label": "y", "score": "s", "segments": ["city"]}


@pytest.fixture(scope="module")
def clean():
    return run(TABLE, **CONFIG)


def read(source, **config):
    return evalreport.evaluate({"datasets": {"test": source}} | CONFIG | config)


def zstd(path):
    with pa.output_stream(str(path), compression="zstd") as file:
        file.write(TABLE.write_csv().encode())


def workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Scores for March", "by the risk team"])
        sheet = book.add_worksheet("Scores")
        sheet.write(0, 0, "March")
        for number, row in enumerate([TABLE.columns, *TABLE.rows(), [TABLE["y"].sum(), None, "Total"]], 2):
            sheet.write_row(number, 1, row)


WRITERS = {
    "p.csv.gz": lambda path: path.write_bytes(gzip.compress(TABLE.write_csv().encode())),
    "p.csv.zst": zstd,
    "p.tsv": lambda path: TABLE.write_csv(path, separator="\t"),
    "p.parquet": TABLE.write_parquet,
    "p.arrow": TABLE.write_ipc,
    "p.arrows": TABLE.write_ipc_stream,
    "p.jsonl": TABLE.write_ndjson,
    "records.json": TABLE.write_json,
    "columns.json": lambda path: path.write_text(json.dumps(TABLE.to_pandas().to_dict(), indent=1)),
    "split.json": lambda path: path.write_text(json.dumps(TABLE.to_pandas().to_dict("split"))),
    "lists.json": lambda path: path.write_text(json.dumps(TABLE.to_dict(as_series=False))),
    "pandas.csv": lambda path: TABLE.to_pandas().to_csv(path),
    "r.txt": lambda path: path.write_text(TABLE.with_row_index("", 1).write_csv(separator=" ").split(" ", 1)[1]),
    "p.xlsx": workbook,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format(name, tmp_path, clean):
    WRITERS[name](tmp_path / name)
    report = read(tmp_path / name)
    assert_same(report, clean, tolerance=1e-13)
    assert report.run.datasets[0].fingerprints[0].size == (tmp_path / name).stat().st_size


@pytest.mark.parametrize("path", ["table", "table/*/*.parquet", "table/**/*", "table/city=*"])
def test_a_hive_folder_with_sparks_marker_files(path, tmp_path, clean):
    for (city,), rows in TABLE.group_by("city"):
        (folder := tmp_path / "table" / f"city={city.replace('ü', '%C3%BC')}").mkdir(parents=True)
        rows.drop("city").write_parquet(folder / "part-0.snappy.parquet")
        (folder / ".part-0.snappy.parquet.crc").write_bytes(b"crc\0")
    (tmp_path / "table" / "_SUCCESS").touch()
    assert_same(read(tmp_path / path), clean)


def test_a_list_of_files_that_agree_only_in_the_used_columns(tmp_path, clean):
    TABLE.head(20).with_columns(extra=1).write_parquet(tmp_path / "a.parquet")
    TABLE.tail(40).select("s", "city", Y=pl.col("y") == 1).write_csv(tmp_path / "b.csv")
    assert_same(read([tmp_path / "a.parquet", tmp_path / "b.csv", tmp_path / "*.csv"]), clean)


FRAMES = {
    "pandas": lambda: TABLE.to_pandas().astype({"city": "category", "y": "Int64"}).set_index("city"),
    "arrow": TABLE.to_arrow,
    "lazy": TABLE.lazy,
    "typed": lambda: TABLE.cast({"y": pl.Boolean, "city": pl.Enum(["007", "NA", "Zürich", "unused"])}),
    "floats": lambda: TABLE.cast({"y": pl.Float32, "s": pl.String, "city": pl.Categorical}),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_in_memory(kind, clean):
    assert_same(run(FRAMES[kind](), **CONFIG), clean)


def test_decimals_and_a_pandas_gap():
    frame = pd.DataFrame(
        {"y": [1, 0, 1, None], "s": [Decimal("0.57"), Decimal("0.29"), Decimal("0.1"), Decimal("0.2")]}
    )
    report = run(frame, score="s", threshold=0.57, on_missing="drop")
    assert (value(report, "tp"), report.run.datasets[0].rows_dropped) == (1, 1)


def test_sqlite(tmp_path, clean):
    with sqlite3.connect(tmp_path / "p.db") as database:
        database.execute("create table scores (y, s, city)")
        database.executemany("insert into scores values (?, ?, ?)", TABLE.rows())
    source = {"uri": f"sqlite:///{tmp_path}/p.db"}
    assert_same(read(source | {"query": "select * from scores"}), clean)
    with pytest.raises(InputError, match="readonly"):
        read(source | {"query": "delete from scores"})


def test_a_locked_sqlite_file_is_no_fault_of_the_input(tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.read.databases.LOCK_SECONDS", 0.01)
    with closing(sqlite3.connect(tmp_path / "p.db")) as database:
        database.executescript("create table scores (y, s, city); begin exclusive")
        source = {"uri": f"sqlite:///{tmp_path}/p.db", "query": "select * from scores"}
        result = command("run", project(tmp_path, datasets={"test": source}))
    assert result.exit_code == 1 and "locked" in result.stderr


dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "labels": st.sampled_from([("0", "1"), ("0.0", "1.0"), ("FALSE", "TRUE"), ("No", "yes"), ("-1", "+1")]),
        "title": st.sampled_from([[], ["Scores, March; final"], ["# exported", ""]]),
        **dict.fromkeys(
            ["comma", "percent", "quoted", "padded", "upper", "index", "gaps", "totals", "declared"], st.booleans()
        ),
    }
)


def written(
    separator, encoding, newline, labels, title, comma, percent, quoted, padded, upper, index, gaps, totals, declared
):
    def number(score):
        text = f"{Decimal(repr(score)).scaleb(2):f}%" if percent else repr(score)
        return text.replace(".", ",") if comma else text

    rows = [["city", "y", "s"], *([city, labels[y], number(s)] for y, s, city in TABLE.rows())]
    rows[0] = [name.upper() for name in rows[0]] if upper else rows[0]
    rows = [[str(place or ""), *row] for place, row in enumerate(rows)] if index else rows
    rows += [["Total", *[""] * index, "1", "12"]] * totals
    rows[5:5] = [[], [""] * len(rows[0])] * gaps
    cells = ([f" {cell} " if padded else cell for cell in row] for row in rows)
    lines = [separator.join(f'"{cell}"' if quoted or separator in cell else cell for cell in row) for row in cells]
    return newline.join([f"sep={separator}"] * declared + title + lines + [""] * gaps).encode(encoding)


@given(dialects)
@settings(max_examples=40)
def test_every_dialect_gives_one_result(tmp_path_factory, clean, dialect):
    (path := tmp_path_factory.getbasetemp() / "dialect.csv").write_bytes(written(**dialect))
    report = read(path)
    assert_same(report, clean, tolerance=1e-13)
    assert ("encoding_guessed" in codes(report)) == (dialect["encoding"] == "cp1252")


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from([*b',;"\n\r\x00\xff e%-.1'])),
        min_size=1,
        max_size=3,
    )
)
@settings(max_examples=60)
def test_a_mutated_file_gives_a_result_or_a_refusal(tmp_path_factory, edits):
    data = TABLE.head(6).write_csv().encode()
    for where, length, byte in edits:
        data = data[: (at := int(where * len(data)))] + bytes([byte]) + data[at + length :]
    (path := tmp_path_factory.getbasetemp() / "mutated.csv").write_bytes(data)
    try:
        assert 0 < read(path).run.datasets[0].rows <= 8
    except InputError as error:
        assert len(str(error)) > 20


@pytest.mark.parametrize("name", ["p.parquet", "p.csv.gz", "p.xlsx", "p.arrow", "records.json", "p.jsonl"])
def test_a_truncated_file_is_refused_by_name(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-25])
    with pytest.raises(InputError, match=name):
        read(path)


def test_a_decompression_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.read.text.ALWAYS_ALLOWED", 2**20)
    (tmp_path / "p.csv.gz").write_bytes(gzip.compress(b"0" * 2**24))
    with pytest.raises(InputError, match="decompresses to over"):
        read(tmp_path / "p.csv.gz")


def periods(days, every="month", **keys):
    report = run(
        pl.DataFrame({"day": days, "y": [1, 0], "p": [1, 0]}),
        prediction="p",
        segments=[{"column": "day", "every": every, **keys}],
    )
    return report.groups["group"].drop_nulls().to_list()


@pytest.mark.parametrize(
    "days",
    [
        ["2026-01-31", "2026-03-01T23:30:00-08:00"],
        ["31/01/2026", "1/3/2026 14:00"],
        ["01/31/26", "03/01/26"],
        ["31.01.2026", "01.03.2026"],
        ["Jan 31st, 2026", "Sunday, 1 March 2026"],
        [20260131, 20260301],
        [46053.0, 46082.5],
        pl.Series([datetime(2026, 1, 31, 23), datetime(2026, 3, 1)]).dt.replace_time_zone("Asia/Tokyo"),
    ],
)
def test_dates_as_people_write_them(days):
    assert periods(days) == ["2026-01", "2026-03"]


def test_periods_and_ambiguous_dates():
    days = ["2026-03-01", "2027-01-01"]
    assert [periods(days, every) for every in ("week", "quarter")] == [["2026-W09", "2026-W53"], ["2026-Q1", "2027-Q1"]]
    with pytest.raises(InputError, match="date_format"):
        periods(["01/02/2026", "03/04/2026"])
    assert periods(["01/02/2026", "03/04/2026"], date_format="%d/%m/%Y") == ["2026-02", "2026-04"]
