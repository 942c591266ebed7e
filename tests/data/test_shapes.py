"""Nested and positional exports give the results of the flat table that they stand for."""

import re
import uuid
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import evalreport
from evalreport import InputError
from tests.support import assert_same, binary, codes, multiclass, multilabel, run, value

CLASSES = ["c0", "c1", "c2", "c3"]
MANY = multiclass(120).with_columns(pl.col("^a_.*$").round(6))
ROWS = MANY.select(f"a_{name}" for name in CLASSES).rows()
SEVERAL = multilabel(120).with_columns(pl.col("^a_.*$").round(6))


@cache
def flat():
    return run(MANY, models={"m": {"scores": "a_{class}"}})


def best_first(row, names=CLASSES):
    return sorted(zip(names, row, strict=True), key=lambda pair: -pair[1])


NAMED = {
    "object": lambda row: dict(zip(CLASSES[::-1], row[::-1], strict=True)),
    "records": lambda row: [{"label": name, "score": score} for name, score in best_first(row)],
    "two lists": lambda row: {"classes": CLASSES, "scores": list(row)},
}
BY_POSITION = {
    "dense vector": lambda row: {"type": 1, "size": None, "indices": None, "values": list(row)},
    "LABEL_n": lambda row: [{"label": f"LABEL_{at}", "score": score} for at, score in best_first(row, range(4))],
}


@pytest.mark.parametrize("shape", [*NAMED, *BY_POSITION])
def test_a_score_for_each_class_in_one_column(shape, exported):
    frame = MANY.select("y", s=pl.Series(map((NAMED | BY_POSITION)[shape], ROWS)))
    listed = {"classes": CLASSES} if shape in BY_POSITION else {}
    assert_same(exported(frame, models={"m": {"scores": "s"}}, **listed), flat())


PRINTED = {
    "a dict": lambda row: str(dict(zip(CLASSES, row, strict=True))),
    "NumPy numbers": lambda row: str(dict(zip(CLASSES, np.array(row), strict=True))),
    "pairs": lambda row: str(best_first(row)),
    "records in two lists": lambda row: str([NAMED["records"](row)]),
    "an array": lambda row: repr(np.array(row)),
    "a tensor": lambda row: f"tensor([{list(row)}], device='cuda:0')",
}


@pytest.mark.parametrize("shape", PRINTED)
def test_scores_as_python_prints_them(shape):
    frame = MANY.select("y", s=pl.Series(map(PRINTED[shape], ROWS)))
    assert_same(run(frame, models={"m": {"scores": "s"}}, classes=CLASSES), flat())


def test_an_arrow_map():
    scores = pa.array([best_first(row) for row in ROWS], pa.map_(pa.string(), pa.float64()))
    table = pa.table({"y": MANY["y"].to_list(), "s": scores})
    assert_same(run(table, models={"m": {"scores": "s"}}), flat())
    assert_same(run(table, models={"m": {"scores": "s.{class}"}}), flat())


def test_a_sparse_vector_is_0_where_it_has_no_value(exported):
    vectors = [
        {"type": 0, "size": 3, "indices": [2], "values": [1.0]},
        {"type": 1, "size": None, "indices": None, "values": [0.5, 0.25, 0.25]},
        {"type": 0, "size": 3, "indices": [0, 1], "values": [0.75, 0.25]},
    ]
    as_text = ["(3,[2],[1.0])", "[0.5,0.25,0.25]", "(3,[0,1],[0.75,0.25])"]
    for scores in (vectors, as_text):
        report = exported(pl.DataFrame({"y": [2, 0, 1], "s": scores}), scores="s", classes=[0, 1, 2])
        assert value(report, "log_loss") == pytest.approx(np.log(8) / 3)


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (['{"a": 0.6, "b": 0.3, "c": 0.1}', '{"b": 0.7, "c": 0.3}'], "row 2.*no scores for 'a'.*not only the top"),
        (['{"a": 0.6, "c": 0.4}', '{"a": 0.7, "c": 0.3}'], "has scores for 'a' and 'c', but the classes are"),
        (['{"a": 0.6, "b": NaN}', '{"a": 0.7, "b": 0.3}'], "row 1.*finite"),
        (['{"a": 0.6, "b": 0.4}', '{"a": 0.7, "b": "high"}'], "row 2.*'high', expected a number"),
        (['{"a": 0.6, "b": 0.4}', '{"a": 0.7, "b"'], "row 2.*expected a record"),
        (
            [
                '[{"label": "a", "score": 0.6}, {"label": "b", "score": 0.4}]',
                '[{"label": "b", "score": 0.5}, {"label": "b", "score": 0.5}]',
            ],
            "row 2",
        ),
    ],
)
def test_scores_that_do_not_cover_the_classes_are_refused_even_with_drop(cells, says):
    with pytest.raises(InputError, match=says):
        run(pl.DataFrame({"y": ["a", "b"], "s": cells}), scores="s", on_missing="drop")


def test_an_empty_cell_of_scores_is_missing(exported):
    frame = MANY.select("y", s=pl.Series([None, *map(NAMED["records"], ROWS[1:])]))
    with pytest.raises(InputError, match="on_missing"):
        exported(frame, scores="s")
    assert exported(frame, scores="s", on_missing="drop").run.datasets[0].rows_dropped == 1


def test_multi_hot_lists(exported):
    names, flags = CLASSES[:3], [(pl.col(f"a_c{one}") > 0.5).cast(int).alias(f"p_c{one}") for one in range(3)]
    frame = SEVERAL.with_columns(flags)
    expected = run(frame, label="is_{class}", models={"m": {"prediction": "p_{class}", "scores": "a_{class}"}})
    lists = frame.select(y=pl.concat_list("^is_.*$"), p=pl.concat_list("^p_.*$"), s=pl.concat_list("^a_.*$"))
    assert_same(exported(lists, models={"m": {"prediction": "p", "scores": "s"}}, classes=names), expected)


@pytest.mark.parametrize("printed", [np.array, lambda row: np.array(row, float), lambda row: np.array(row, bool), list])
def test_multi_hot_text(printed):
    labels, predictions = [[1, 0, 1], [0, 1, 1], [0, 0, 0]], [[1, 0, 0], [0, 1, 1], [1, 0, 0]]
    frame = pl.DataFrame({"y": [str(printed(row)) for row in labels], "p": [str(printed(row)) for row in predictions]})
    report = run(frame, prediction="p")
    assert report.run.task.classes == ("0", "1", "2") and value(report, "f1", average="micro") == 0.75


def test_lists_of_class_numbers_stay_sets():
    report = run(pl.DataFrame({"y": [[0, 1], [1], [0]], "p": [[0, 1], [0], [0]]}), prediction="p")
    assert report.run.task.classes == ("0", "1") and value(report, "f1", average="micro") == 0.75


@pytest.mark.parametrize(
    ("labels", "says"),
    [
        ([[1, 0, 0], [0, 1], [0, 0, 1]], "row 2.*list of 2 indicators, expected 3"),
        ([[1, 0, 0], [0, -1, 1], [0, 0, 1]], "1, 0 and -1.*aliases"),
        ([[1, 0, 0], [0, 2, 0], [0, 0, 1]], "row 2.*found '2', expected 0 or 1"),
    ],
)
def test_faulty_multi_hot_lists_never_become_the_classes_0_and_1(labels, says):
    with pytest.raises(InputError, match=says):
        run(pl.DataFrame({"y": labels, "p": [[1, 0, 0]] * 3}), prediction="p")


def test_one_hot_lists_and_columns(exported):
    frame = MANY.with_columns((pl.col("y") == name).cast(int).alias(f"is_{name}") for name in CLASSES)
    frame = frame.select("^a_.*$", "^is_.*$", y=pl.concat_list("^is_.*$"))
    keys = {"task": "multiclass", "models": {"m": {"scores": "a_{class}"}}}
    assert_same(exported(frame, classes=CLASSES, **keys), flat())
    assert_same(exported(frame, label="is_{class}", **keys), flat())
    frame[70, "is_c0"] = frame[70, "is_c1"] = 1
    with pytest.raises(InputError, match=r"(line|row) 7[12].*expected exactly one"):
        exported(frame, label="is_{class}", **keys)


def test_fields_of_nested_records(exported):
    frame = binary(120, decimals=6)
    nested = frame.select("y", out=pl.struct(m=pl.struct(score="a")), meta=pl.struct("g", "w"))
    report = exported(
        nested, models={"m": {"score": "out.m.score"}}, weight="meta.w", source={"where": {"meta.g": "x"}}
    )
    assert_same(report, run(frame.filter(g="x"), models={"m": {"score": "a"}}, weight="w"))
    with pytest.raises(InputError, match=r"no column 'meta\.gg'\. Did you mean 'meta\.g'"):
        exported(nested, score="out.m.score", segments=["meta.gg"])
    with pytest.raises(InputError, match=r"no column 'y\.true'"):
        exported(nested, label="y.true", score="out.m.score")


def test_a_real_column_wins_over_a_nested_field():
    frame = pl.DataFrame({"y": [0, 1], "out.s": [0.1, 0.9], "out": [{"s": 0.9}, {"s": 0.1}]})
    assert value(run(frame, score="out.s"), "roc_auc") == 1


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_percent_scores_give_the_results_of_probabilities(task):
    frame, keys = {
        "binary": (binary(300), {"score": "a", "metrics": ["calibration_slope"]}),
        "multiclass": (MANY, {"scores": "a_{class}"}),
        "multilabel": (SEVERAL, {"label": "is_{class}", "scores": "a_{class}"}),
    }[task]
    percent = frame.with_columns((pl.col("^a.*$") * 100).round())
    shares = percent.with_columns(
        pl.Series(name, percent[name].to_numpy() / 100) for name in percent.select("^a.*$").columns
    )
    ours, theirs = run(percent, score_type="percent", threshold=35, **keys), run(shares, threshold=0.35, **keys)
    assert_frame_equal(
        *(report.metrics.filter(~pl.col("metric").str.ends_with("threshold")) for report in (ours, theirs))
    )
    for table in ("calibration", "net_benefit"):
        assert np.allclose(*(getattr(one, table).select(pl.col(pl.Float64)).to_numpy() for one in (ours, theirs)))
    assert set(ours.thresholds.filter("chosen")["threshold"]) <= {35} and codes(ours) == codes(theirs)


def test_percent_with_signs_confidences_and_the_other_class(read):
    keys = {"score_type": "percent"}
    for report in (
        read("y,s / 1,80% / 0,40%", score="s", **keys),
        read("y,s / 1,20 / 0,60", score="s", score_for=0, **keys),
        read("y,p,c / 1,1,80 / 0,0,60", prediction="p", confidence="c", **keys),
    ):
        assert value(report, "brier") == pytest.approx(0.1)
    report = read("y,p,c / a,a,80 / b,b,80 / c,a,80 / c,c,80", prediction="p", confidence="c", **keys)
    assert value(report, "calibration_error") == pytest.approx(0.05)
    assert "scores_may_be_misread" in codes(read("y,s / 1,0.8 / 0,0.4", score="s", **keys))
    with pytest.raises(InputError, match=r"line 3.*percentage from 0 to 100"):
        read("y,s / 1,80 / 0,140", score="s", **keys)


@pytest.mark.parametrize(
    ("scores", "keys", "says"),
    [
        ("61 2", {"threshold": 0.5}, "flags every row"),
        ("61 0", {"threshold": 0.5}, "score_type: percent"),
        ("0.6 0.2", {"threshold": 50}, "flags nothing"),
        ("3 1", {"threshold": 2, "score_for": 0}, "from -3 to -1"),
        ("0.6 0.2", {"threshold": 0.5}, None),
        ("3 1", {"threshold": -2, "score_for": 0}, None),
    ],
)
def test_a_threshold_outside_the_scores(scores, keys, says):
    warnings = run(pl.DataFrame({"y": [1, 0], "s": scores.split()}), score="s", **keys).warnings
    found = warnings.filter(code="threshold_outside_scores")["message"].to_list()
    assert [says in message for message in found] == [True] if says else not found


def test_two_columns_that_are_no_probabilities(exported):
    shift, margin = pl.col("w") * 5, (pl.col("a") / (1 - pl.col("a"))).log()
    frame = binary(120).select("y", "a", l_0=shift, l_1=shift + margin, m_0=-margin, m_1=margin, n_1=margin)
    expected = value(run(frame, score="a"), "roc_auc")
    assert value(exported(frame, scores="l_{class}"), "roc_auc") == pytest.approx(expected)
    fixed = exported(frame, scores="l_{class}", threshold=5)
    assert value(fixed, "tp") == frame.filter(pl.col("l_1") >= 5, y=1).height
    assert "score_type" in fixed.warnings.filter(code="scores_may_be_misread")["message"].item()
    constant = exported(frame, scores="m_{class}")
    assert constant.thresholds["threshold"].equals(exported(frame, score="n_1").thresholds["threshold"])


class TestPandasAndArrowTypes:
    frame = binary(90).to_pandas()

    def groups(self, data, column, **keys):
        source = {"datasets": {"test": data}} if not hasattr(data, "columns") else {}
        config = {"label": "y", "score": "a", "segments": [column]} | source | keys
        return evalreport.evaluate(config, None if source else {"test": data}).groups["group"].to_list()[1:]

    def each_way(self, frame, folder):
        frame.to_parquet(folder / "p.parquet")
        frame.to_feather(folder / "p.arrow")
        return [frame, pa.Table.from_pandas(frame), folder / "p.parquet", folder / "p.arrow"]

    @pytest.mark.parametrize("frequency", ["Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
    def test_periods_are_named_as_pandas_names_them(self, frequency, tmp_path):
        periods = pd.period_range("2025-12-30", periods=3, freq=frequency)
        for data in self.each_way(self.frame.assign(p=periods.repeat(30)), tmp_path):
            assert self.groups(data, "p") == list(map(str, periods))

    def test_intervals_are_in_order_of_their_edges(self, tmp_path):
        bins = pd.IntervalIndex.from_breaks([-10, -2.5, 0.25, 5.0])
        frame = self.frame.assign(p=bins[::-1].repeat(30))
        frame.to_csv(tmp_path / "p.csv")
        for data in [*self.each_way(frame, tmp_path), tmp_path / "p.csv"]:
            assert self.groups(data, "p") == list(map(str, bins))
        cut = self.frame.assign(p=pd.cut(self.frame["w"], [1, 2, 10]))
        assert self.groups(cut, "p") == ["(1, 2]", "(2, 10]", "(missing)"]

    def test_ordered_categoricals_keep_their_order(self, tmp_path):
        grades = pd.Categorical(["high", "low", "mid"] * 30, ["low", "unused", "mid", "high"], ordered=True)
        frame = self.frame.assign(p=grades, unordered=grades.as_unordered())
        for data in self.each_way(frame, tmp_path):
            assert self.groups(data, "p") == ["low", "mid", "high"]
            assert self.groups(data, "unordered") == ["high", "low", "mid"]
        assert run(frame, label="p", prediction="unordered").run.task.classes == ("low", "mid", "high")

    def test_uuids_as_ids_and_segments(self, tmp_path):
        ids, tenants = [uuid.UUID(int=row) for row in range(90)], [uuid.UUID(int=2**127 + 7), uuid.UUID(int=2**128 - 1)]
        frame = self.frame.assign(id=ids, p=tenants * 45)
        frame[["id", "b"]][::-1].to_csv(tmp_path / "own.csv")
        pq.write_table(pa.table({name: pa.array(frame[name]) for name in frame}), tmp_path / "p.parquet")
        keys = {"id": "id", "models": {"b": {"score": "b", "path": tmp_path / "own.csv"}}}
        for data in (frame, tmp_path / "p.parquet", pl.DataFrame(frame.to_dict("list"))):
            assert self.groups(data, "p", **keys) == list(map(str, tenants))

    def test_sixteen_letters_are_no_uuid(self):
        frame = binary(90).with_columns(p=pl.lit("Zürich Oerlikon").cast(pl.Binary))
        assert self.groups(frame, "p") == ["Zürich Oerlikon"]


class TestExtremeNumbers:
    def test_whole_scores_that_would_merge_are_refused(self):
        scores = [2**60, 2**60 + 1, 5, 7]
        for column in (scores, list(map(str, scores)), pl.Series(scores).cast(pl.Decimal(38, 0))):
            with pytest.raises(InputError, match=r"row 2.*too large to be told"):
                run(pl.DataFrame({"y": [0, 1, 0, 1], "s": column}), score="s")
        assert value(run(pl.DataFrame({"y": [0, 1], "s": [2**60 + 1, 2**61 + 1]}), score="s"), "roc_auc") == 1

    @pytest.mark.parametrize("mode", ["exact", "streaming"])
    @pytest.mark.parametrize("ends", [[-1], [1], [-1, 1]])
    def test_the_largest_floats_are_ranked_and_drawn(self, ends, mode, tmp_path):
        frame, ranked = binary(60), binary(60)
        for row, end in enumerate(ends):
            frame[row, "a"], ranked[row, "a"] = end * np.finfo(float).max, end * 9.0
        report = run(frame, score="a", segments=["g"], compute={"mode": mode})
        assert value(report, "roc_auc") == pytest.approx(value(run(ranked, score="a"), "roc_auc"))
        page = report.write(tmp_path, "html")[0].read_text()
        assert not re.search(r"[ ,ML](nan|-?inf)[ ,]", page)

    def test_counts_too_large_to_add_are_refused(self, read):
        with pytest.raises(InputError, match=r"line 2.*at most 1e18"):
            read("y,s,w / 1,0.9,1e19 / 0,0.1,1", score="s", weight="w", weight_type="count")
        keys = {"score": "a", "weight": "w", "weight_type": "count", "segments": ["g"]}
        assert value(run(binary(100).with_columns(w=1e16), **keys), "roc_auc") > 0.5
        with pytest.raises(InputError, match="add up to over 1e18"):
            run(binary(1000).with_columns(w=1e16), **keys)


class TestListsThatCouldBeEither:
    def test_two_indicators_with_a_gap_are_no_sets(self, exported):
        frame = pl.DataFrame({"y": [[1, 0], [0, 1]] * 30 + [None], "p": [[0, 1], [1, 0]] * 30 + [None]})
        assert value(exported(frame, task="multilabel", prediction="p", on_missing="drop"), "f1", average="micro") == 0

    def test_0_and_1_throughout_goes_by_the_other_column(self):
        always = [[0, 1]] * 3
        assert (
            value(run(pl.DataFrame({"y": [[0], [1], [0, 1]], "p": always}), prediction="p"), "recall", average="micro")
            == 1
        )
        hot = pl.DataFrame({"y": [[1, 0], [0, 1], [1, 1]], "p": always})
        assert value(run(hot, prediction="p"), "recall", average="micro") == 0.5

    def test_a_sorted_file_is_read_on_until_it_tells(self):
        sets = [[0, 1]] * 1500 + [[2], [1]]
        assert run(pl.DataFrame({"y": sets, "p": sets}), prediction="p").run.task.classes == ("0", "1", "2")

    def test_indicators_without_brackets(self, read):
        report = read("y,p / 0 1 1,0 1 0 / 1 0 0,1 0 0", task="multilabel", prediction="p")
        assert value(report, "f1", average="micro") == 0.8

    @pytest.mark.parametrize("cell", [{"a": 1, "b": 0}, [[0, 1, 1]]])
    def test_records_and_deeper_lists_are_no_sets(self, cell, exported):
        with pytest.raises(InputError, match="expected a flat list"):
            exported(pl.DataFrame({"y": [cell] * 3, "p": [cell] * 3}), task="multilabel", prediction="p")

    def test_a_record_of_indicators_by_its_fields(self, exported):
        frame = pl.DataFrame({"y": [{"a": 1, "b": 0}] * 3, "p": [{"b": 1, "a": 0}] * 3})
        report = exported(frame, label="y.{class}", prediction="p.{class}", classes=["a", "b"])
        assert value(report, "hamming_loss") == 1


@pytest.mark.parametrize("keys", [{}, {"score_type": "logit"}])
def test_one_masked_logit_changes_only_its_own_row(keys):
    frame = binary(120).select("y", l_0=pl.col("w") * 5, l_1=pl.col("w") * 5 + pl.col("a"))
    frame[0, "l_0"], frame[0, "l_1"] = np.finfo(float).max, np.finfo(float).min
    expected = run(frame.select("y", s=(pl.col("l_1") - pl.col("l_0")).clip(-9, 9)), score="s")
    assert value(run(frame, scores="l_{class}", **keys), "roc_auc") == pytest.approx(value(expected, "roc_auc"))
