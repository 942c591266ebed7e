"""Bytes become text, and text rows, whatever saved them."""

import bz2
import gzip
import lzma
import os
import shutil
import struct

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalreport
from evalreport import InputError
from evalreport.config import load_config
from evalreport.encoding import detect_encoding
from tests.support import binary, codes, command, value

TEXT = binary(60).select("y", s="a").write_csv().encode()
HALVES = TEXT[: TEXT.index(b"\n", 500) + 1], TEXT[TEXT.index(b"\n", 500) + 1 :]
SCORED = {"score": "s"}


def evaluate(path, content, source=None, **keys):
    path.write_bytes(content)
    return evalreport.evaluate({"datasets": {"test": {"path": path, **(source or {})}}, "label": "y"} | SCORED | keys)


def rows(report):
    return report.run.datasets[0].rows


def as_pzstd(part):
    """Each frame follows a skippable one that gives its size."""
    frame = pa.compress(part, "zstd", asbytes=True)
    return struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame


PACKED = {
    "bzip2 at level 1": bz2.compress(TEXT, 1),
    "two gzip members": b"".join(map(gzip.compress, HALVES)),
    "pzstd": b"".join(map(as_pzstd, HALVES)),
    "xz": lzma.compress(TEXT),
    "UTF-16 in gzip": gzip.compress(TEXT.decode().encode("utf-16")),
    "not packed at all": TEXT,
}


@pytest.mark.parametrize("packing", PACKED)
def test_the_content_says_how_a_file_is_compressed(packing, tmp_path):
    assert rows(evaluate(tmp_path / "p.csv.gz", PACKED[packing])) == 60


def test_a_padded_xz_file_loses_no_rows(tmp_path, monkeypatch):
    padded = bytes(8).join(map(lzma.compress, HALVES))
    if shutil.which("xz"):
        assert rows(evaluate(tmp_path / "p.xz", padded)) == 60
    monkeypatch.setenv("PATH", "")
    assert rows(evaluate(tmp_path / "p.xz", PACKED["xz"])) == 60
    with pytest.raises(InputError, match="need the program xz"):
        evaluate(tmp_path / "p.xz", padded)


@pytest.mark.parametrize("packing", ["bzip2 at level 1", "two gzip members", "pzstd", "xz"])
def test_a_compressed_file_that_is_cut_short_is_refused(packing, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*p\.bin"):
        evaluate(tmp_path / "p.bin", PACKED[packing][:-9])


@pytest.mark.parametrize("name", ["PAR1", "ARROW1", "BZh9"])
def test_a_first_column_may_be_named_like_a_signature(name, tmp_path):
    assert rows(evaluate(tmp_path / "p.csv", f"{name},y,s\nx,1,0.9\nx,0,0.1\n".encode())) == 2


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_cell_of_several_megabytes(place, write, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.read.delimited.PIECE_BYTES", 2**20)
    notes = ["x"] * 3
    notes[place] = "word, " * 1_000_000
    assert rows(evaluate(tmp_path / "p", write(pl.DataFrame({"y": [1, 0, 1], "note": notes, "s": 0.5})).encode())) == 3


@pytest.mark.parametrize("mode", ["exact", "streaming"])
def test_an_error_deep_in_a_large_file_names_its_line(mode, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.read.delimited.PIECE_BYTES", 1000)
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 100)
    body = b'1,0.5,"two\nlines"\n\n,,\n , \n' * 300
    for last, says in [
        (b"0,x,", "line 1503, column 's'"),
        (b"0,1", "line 1503: found 2"),
        (b'0,1,"', "line 1503: a quote"),
    ]:
        with pytest.raises(InputError, match=says):
            evaluate(tmp_path / "p.csv", b"Title\ny,s,note\n" + body + last + b"\n", compute={"mode": mode})


WORDS = st.lists(
    st.sampled_from(["Zürich", "é", "Ñandú", "€", "–", "œuf", "São", "Å", "ß", "½", "x", "Ærø"]), min_size=1
)


@given(WORDS, st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]))
@settings(max_examples=300)
def test_even_a_tiny_table_is_decoded_rightly(words, encoding):
    text = "y,g\n" + "".join(f"1,{word}\n" for word in words)
    assert text.encode(encoding).decode(detect_encoding(text.encode(encoding))).lstrip("\ufeff") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_letter_beyond_ascii_may_come_late(encoding, tmp_path):
    text = "y,s,g\n" + "1,0.5,a\n" * 40_000 + "0,0.1,Zürich\n"
    report = evaluate(tmp_path / "p.csv", text.encode(encoding), segments=["g"])
    assert "Zürich" in report.groups["group"] and ("encoding_guessed" in codes(report)) == (encoding == "cp1252")


def test_a_byte_that_does_not_decode_names_its_line(tmp_path):
    late = "y,s,g\n1,0.5,é\n".encode() + b"1,0.5,a\n" * 40_000 + b"0,0.1,Z\xfcrich\n"
    with pytest.raises(InputError, match=r"line 40003: the byte 0xfc is not utf-8.*encoding"):
        evaluate(tmp_path / "p.csv", late)
    with pytest.raises(InputError, match=r"line 2: the byte 0x81.*encoding"):
        evaluate(tmp_path / "p.csv", b"y,s,g\n1,0.5,\x81\n")
    with pytest.raises(InputError, match=r"line 2: the byte 0xfc is not utf-8"):
        evaluate(tmp_path / "p.csv", b"\xef\xbb\xbfy,s,g\n1,0.5,\xfc\n")
    assert rows(evaluate(tmp_path / "p.csv", b"y,s,g\n1,0.5,\x81\n", {"encoding": "latin-1"})) == 1
    (tmp_path / "c.yaml").write_bytes(b"label: y\ntitle: \x81\n")
    with pytest.raises(InputError, match=r"c\.yaml, line 2.*encoding"):
        load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "ipc"])
def test_a_file_name_in_latin_1(suffix, tmp_path):
    with open(os.fsdecode(bytes(tmp_path) + b"/caf\xe9." + suffix.encode()), "wb") as file:
        getattr(binary(60), f"write_{suffix}")(file)
    (tmp_path / "c.yaml").write_text('{datasets: {test: "caf*"}, label: y, score: a}')
    assert command("run", tmp_path / "c.yaml", "--out", tmp_path / "out", "--format", "json,html,csv").exit_code == 0
    result = command("init", file.name, "--config", tmp_path / "d.yaml")
    assert result.exit_code == 2 and "not UTF-8" in result.stderr


@pytest.mark.parametrize("most_rows", [2, 1000])
def test_the_decimal_mark_does_not_depend_on_where_a_file_is_cut(most_rows, read, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", most_rows)
    keys = {"prediction": "p", "weight": "w", "compute": {"mode": "streaming"}}
    assert value(read("y;p;w / 1;1;1.234 / 0;0;2 / 1;1;2.500,5 / 0;0;3", **keys), "tp") == 3734.5
    assert value(read("y;p;w / 1;1;1.234 / 0;0;2 / 1;1;2.500 / 0;0;3", **keys), "tp") == pytest.approx(3.734)


@pytest.mark.parametrize(
    ("text", "keys", "is_data"),
    [
        ("y,s,g / 0,0.1,Good / 1,0.8,Poor / 1,0.2,Average", {"score": "s", "segments": ["g"]}, True),
        ("y,p / Good,Good / Poor,Good / Average,Poor", {"prediction": "p"}, True),
        ("y,p,n / 1,1,Ann / 2,2,Bo / 3,2,Total", {"prediction": "p"}, True),
        ("y,p_Bad,p_Good,p_Average / Bad,1,0,0 / Good,0,1,0 / Average,0,0,1", {"scores": "p_{class}"}, True),
        ("y,p_a,p_b,p_c / a,1,0,0 / c,0,1,0 / Total,,,", {"scores": "p_{class}", "positive": "a"}, False),
        ("g,y,p / a,a,a / b,b,b / Total,-,-", {"prediction": "p", "positive": "a"}, False),
        ("g,y,s / a,0,0.1 / b,1,0.8 / Total,,", SCORED, False),
        ("g,y,s / a,0,0.1 / b,1,0.8 / Average,0.5,0.45", SCORED, False),
        ("g,y,s / a,0,0.1 / b,1,0.8 / Total,1,0.9", SCORED, False),
        ("y,s / no,0.1 / yes,0.8 / Average,0.45", SCORED, False),
        ("g,y,p / a,a,a / b,b,b / Total,2,2", {"prediction": "p", "positive": "a"}, False),
    ],
)
def test_a_last_row_is_totals_only_if_it_is_no_data(text, keys, is_data, read):
    report = read(text, **keys)
    assert (rows(report), "totals_row_skipped" in codes(report)) == (2 + is_data, not is_data)


def test_a_rare_class_in_the_first_row_is_data(read):
    assert read("y,p / other,1 / 1,1 / 2,2 / 1,2", prediction="p").run.task.classes == ("1", "2", "other")


@pytest.mark.parametrize("totals", ["Total,Total", "Total,-", "Average,b"])
def test_totals_below_more_rows_than_are_looked_at(totals, read):
    report = read("y,p,n / " + "a,a,2 / b,c,3 / c,c,1 / " * 10_000 + f"{totals},60000", prediction="p", weight="n")
    assert rows(report) == 30_000


@pytest.mark.parametrize("notes", [['5" pipe', '"Great film', "x"], ['"One', "x", '"Two']])
def test_an_even_number_of_stray_quotes_swallows_no_rows(notes, read):
    with pytest.raises(InputError, match=r"line [23]: a quote opens"):
        read("y\ts\tnote / " + "".join(f"1\t0.5\t{note} / " for note in notes) + "0\t0.1\tx", **SCORED)
