"""Many small files are read in batches, and each keeps its own types, decimal mark and name."""

from functools import cache

import cloudpickle
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalreport
from evalreport import InputError, data
from evalreport.config import load_config
from evalreport.predictions import score_column
from tests.support import TASKS, TWO_MODELS, assert_same, binary, command, project, run

CONFIG = {"label": "y", **TWO_MODELS, "segments": ["g", "h"]}
SUFFIXES = ["parquet", "csv", "ndjson"]


@pytest.fixture(params=["streaming", "exact"])
def mode(request):
    return request.param


def write(folder, frames, suffix="parquet"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate(frames):
        getattr(frame, f"write_{suffix}")(folder / f"{number:02}.{suffix}")


def settings(folder, mode, **keys):
    return CONFIG | {"datasets": {"test": folder}, "compute": {"mode": mode}} | keys


def loaded(folder, mode="streaming", **keys):
    config = load_config(settings(folder, mode, **keys))
    _, (dataset,) = data.load_datasets(config, {}, lambda work, items, step: map(work, items), folder.parent)
    return dataset


def rows(dataset):
    return pl.concat(partition() for partition in dataset.partitions)


@cache
def of_one_frame(task):
    make, keys = TASKS[task]
    return run(make(), **CONFIG | keys, weight="w")


@pytest.mark.parametrize(("task", "suffix"), list(zip(TASKS, SUFFIXES, strict=True)))
def test_many_files_give_the_results_of_one(task, suffix, mode, tmp_path):
    make, keys = TASKS[task]
    write(tmp_path, make().iter_slices(50), suffix)
    config = CONFIG | keys | {"weight": "w"}
    assert_same(evalreport.evaluate(settings(tmp_path, mode, **config)), of_one_frame(task))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("most_rows", "most_pieces", "heights"),
    [(1000, 500, [600]), (250, 500, [200, 200, 200]), (50, 500, [50] * 12), (1000, 4, [400, 200])],
)
def test_a_partition_is_bounded_in_rows_and_in_files(most_rows, most_pieces, heights, suffix, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", most_rows)
    monkeypatch.setattr("evalreport.data.batches.MOST_PIECES", most_pieces)
    write(tmp_path, binary().iter_slices(100), suffix)
    assert [partition().height for partition in loaded(tmp_path).partitions] == heights


@pytest.mark.parametrize(("suffix", "place"), [("parquet", "row 8"), ("csv", "line 9"), ("ndjson", "line 8")])
def test_the_first_bad_row_names_its_own_file_and_place(suffix, place, mode, tmp_path):
    frame = binary()
    frame[307, "b"] = float("inf") if suffix != "ndjson" else None
    frame[420, "y"] = None
    write(tmp_path, frame.iter_slices(100), suffix)
    with pytest.raises(InputError, match=f"03.{suffix}, {place}, column 'b'"):
        loaded(tmp_path, mode, on_missing={"score": "error", "label": "error"})


def test_a_ragged_row_names_its_own_file_and_line(mode, tmp_path):
    write(tmp_path, binary().iter_slices(100), "csv")
    with (tmp_path / "02.csv").open("a") as file:
        file.write("1,2\n")
    with pytest.raises(InputError, match=r"02\.csv, line 102: found 2 fields"):
        loaded(tmp_path, mode)


def test_files_may_differ_in_column_order_types_and_format(mode, tmp_path):
    changes = [
        pl.all(),
        pl.nth(range(binary().width)[::-1]),
        [pl.exclude("y"), pl.col("y").cast(float)],
        [pl.exclude("g"), pl.col("g").cast(pl.Enum(["z", "y", "x"]))],
        [pl.exclude("g", "a"), pl.col("g").cast(pl.Categorical), pl.col("a").cast(pl.String)],
    ]
    *parts, last = binary().iter_slices(100)
    write(tmp_path / "many", [part.select(change) for part, change in zip(parts, changes, strict=True)])
    last.write_csv(tmp_path / "many" / "05.csv")
    write(tmp_path / "one", [binary()])
    assert_frame_equal(rows(loaded(tmp_path / "many", mode)), rows(loaded(tmp_path / "one", mode)))


def test_a_file_without_a_column_or_with_a_wrong_type_is_refused_by_name(mode, tmp_path):
    write(tmp_path, [binary(), binary().drop("b"), binary()])
    with pytest.raises(InputError, match=r"01\.parquet has no column 'b'"):
        loaded(tmp_path, mode)
    write(tmp_path, [binary(), binary().with_columns(b=pl.date(2024, 1, 1))])
    with pytest.raises(InputError, match=r"01\.parquet, column 'b': found values of type Date"):
        loaded(tmp_path, mode)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_each_file_keeps_its_hive_values(suffix, mode, tmp_path):
    frame = binary().with_columns(pl.col("g").replace("z", None))
    for (g, h), part in frame.partition_by("g", "h", as_dict=True, include_key=False).items():
        write(tmp_path / f"g={g or '__HIVE_DEFAULT_PARTITION__'}" / f"h={h}", part.iter_slices(40), suffix)
    assert_same(evalreport.evaluate(settings(tmp_path, mode)), run(frame, **CONFIG))


def scores_of_texts(folder, mode, *texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.csv").write_text("y;a;b\n" + text)
    models = {name: {"score": name, "score_type": "rank"} for name in "ab"}
    return rows(loaded(folder, mode, models=models, segments=[]))[score_column(0, 0)].to_list()


def test_each_file_has_its_own_decimal_mark(mode, tmp_path):
    comma, point = "1;0,5;1\n0;1,234;1\n", "1;0.5;1\n0;1,234;1\n"
    assert scores_of_texts(tmp_path, mode, comma, point, comma) == [0.5, 1.234, 0.5, 1234, 0.5, 1.234]


def test_files_with_a_mark_for_each_column_stay_apart(mode, tmp_path):
    texts = "1;0,5;0.5\n0;1,234;1%\n", "1;0.5;0,5\n0;1,234;1%\n"
    assert scores_of_texts(tmp_path, mode, *texts) == [0.5, 1.234, 0.5, 1234]


def test_a_file_that_does_not_show_its_decimal_mark_has_that_of_the_others(mode, tmp_path):
    assert scores_of_texts(tmp_path, mode, "1;0,5;1\n", "0;1,234;1\n", "0;1.234;1\n") == [0.5, 1.234, 1234]


def test_no_mark_is_borrowed_from_files_that_disagree(mode, tmp_path):
    with pytest.raises(InputError, match=r"2\.csv, line 2, column 'a': '1.234' could hold a decimal mark"):
        scores_of_texts(tmp_path, mode, "1;0,5;1\n", "1;0.5;1\n", "0;1.234;1\n")


def test_no_mark_is_borrowed_from_a_file_with_another_separator(mode, tmp_path):
    (tmp_path / "9.csv").write_text("y,a,b\n0,1.234,1\n")
    assert scores_of_texts(tmp_path, mode, "1;0,5;1\n") == [0.5, 1.234]


@pytest.fixture(scope="module")
def partly_scored():
    """Rows with scores, rows without, and the report of one frame that has both."""
    frame = binary(100)
    unscored = frame.head(50).with_columns(a=None, g=pl.lit("gone"))
    together = pl.concat([unscored, frame, unscored], how="vertical_relaxed")
    return frame, unscored, run(together, **CONFIG, on_missing="drop")


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("most_rows", [50, 1000])
def test_files_that_are_empty_or_wholly_dropped(most_rows, suffix, mode, partly_scored, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", most_rows)
    frame, unscored, expected = partly_scored
    write(tmp_path, [frame.clear(), unscored, frame.head(50), frame.clear(), frame.tail(50), unscored], suffix)
    (tmp_path / f"nothing.{suffix}").touch()
    if suffix == "csv":
        (tmp_path / "blank.csv").write_text(frame.clear().write_csv() + "\n,,,,,,\n")
    report = evalreport.evaluate(settings(tmp_path, mode, on_missing="drop"))
    assert_same(report, expected)
    assert report.run.datasets[0].rows_dropped == 100


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_partition_can_be_sent_to_a_worker(suffix, tmp_path):
    write(tmp_path, binary().iter_slices(100), suffix)
    (partition,) = loaded(tmp_path).partitions
    assert_frame_equal(cloudpickle.loads(cloudpickle.dumps(partition))(), partition())


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("new_rows", [30, 100, 200])
def test_a_file_replaced_in_a_batch_is_noticed(new_rows, suffix, tmp_path, monkeypatch):
    def load_then_replace(*arguments):
        found = load(*arguments)
        write(tmp_path / "new", [binary(new_rows, seed=1)], suffix)
        (tmp_path / "new" / f"00.{suffix}").replace(tmp_path / "parts" / f"03.{suffix}")
        return found

    load = data.load_datasets
    monkeypatch.setattr(data, "load_datasets", load_then_replace)
    write(tmp_path / "parts", binary().iter_slices(100), suffix)
    config = project(tmp_path, datasets={"test": "parts"}, compute={"mode": "streaming"})
    result = command("run", config, "--format", "json")
    assert result.exit_code == 1 and f"03.{suffix} changed while it was being read" in result.stderr
