"""Which rows count, and what their labels and predictions stand for."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from evalreport import InputError
from tests.support import TWO_MODELS, assert_same, binary, codes, multiclass, record, run, value

CLASSES = ["c0", "c1", "c2", "c3"]
TWO = binary(120, decimals=6).with_row_index("id")
TOP = pl.concat_list(f"a_{name}" for name in CLASSES).list.arg_max()
MANY = multiclass(150).with_columns(at=TOP, p="c" + TOP.cast(str))
SCORED, PREDICTED = {"score": "s"}, {"prediction": "p"}


def message(report, code):
    return " ".join(report.warnings.filter(code=code)["message"])


class TestWhere:
    def test_the_other_rows_are_never_checked(self, exported):
        frame = TWO.with_columns(a=pl.when(pl.col("g") != "z").then("a"), flag=pl.col("h") == "p")
        report = exported(frame, {"where": {"g": ["x", "y"], "flag": True, "n": ["1.0", 2]}}, score="a")
        assert_same(report, run(frame.filter(pl.col("g") != "z", "flag", pl.col("n") < 3), score="a"))
        assert report.run.datasets[0].rows_dropped == 0

    def test_an_error_names_the_line_in_the_file(self, read):
        with pytest.raises(InputError, match="line 5, column 's'"):
            read("y,s,k / 1,x,a / 1,0.5,b /  / 0,x,b", {"where": {"k": "b"}}, **SCORED)

    def test_a_value_that_does_not_occur(self, read):
        text = "y,s,k / 1,0.9,test / 0,0.5,test / 0,0.1,Test / 0,0.1,oot"
        with pytest.raises(InputError, match=r"has 'tset' in the column 'k'\. Did you mean"):
            read(text, {"where": {"k": "tset"}}, **SCORED)
        said = message(read(text, {"where": {"k": ["test", "oto"]}}, **SCORED), "where_unmatched")
        assert "'oto'" in said and "'Test'" in said
        with pytest.raises(InputError, match=r"where\.k"):
            read(text, {"where": {"k": None}}, **SCORED)

    def test_a_frame_and_a_models_own_file_with_every_sample(self, tmp_path):
        TWO.select("id", "b").write_csv(tmp_path / "b.csv")
        models = {"a": {"score": "a"}, "b": {"score": "b", "path": tmp_path / "b.csv"}}
        report = run(TWO.drop("b"), datasets={"test": {"where": {"g": "x"}}}, id="id", models=models)
        assert_same(report, run(TWO.filter(g="x"), **TWO_MODELS))


class TestHeaders:
    @pytest.mark.parametrize(
        "text", ["1,0.9 / 0,0.1 / 0,0.95", "1 0.9 / 0 0.1 / 0 0.95", "y;s / 1;0,9 / 0;0,1 / 0;0,95"]
    )
    def test_columns_names_them(self, text, read):
        assert value(read(text, {"columns": ["y", "s"]}, **SCORED), "roc_auc") == 0.5

    @pytest.mark.parametrize(
        ("text", "source", "keys", "says"),
        [
            ("1,0.9 / 0,0.1", {}, SCORED, "line 1.*no header.*columns"),
            ("1,0.9 / 0,0.1", {}, {"label": "1", "score": "0.9"}, "no header"),
            ("a,b / b,b / a,a", {}, PREDICTED, "no header"),
            ("u1,1,0.9 / u2,0,0.1", {}, SCORED, "(?s)no column 'y'.*columns: "),
            ("1,0.9,x / 0,0.1,x", {"columns": ["y", "s"]}, SCORED, "3 fields, but columns names 2"),
            ("s,y / 0.9,1 / 0.1,0", {"columns": ["y", "s"]}, SCORED, "looks like a header"),
            ("true,pred / 1,1 / 0,0", {"columns": ["y", "p"]}, PREDICTED, "looks like a header"),
            ("y,p / actual,predicted / 1,1 / 0,0", {}, PREDICTED, "line 2.*second header"),
            ("1,0.9 / 0,x", {"columns": ["y", "s"]}, SCORED, "line 2, column 's'"),
            ('{"a": 1, "b": 1} / {"a": 1, "b": 1}', {"columns": ["y", "s"]}, SCORED, "names its own columns"),
        ],
    )
    def test_refusals(self, text, source, keys, says, read):
        with pytest.raises(InputError, match=says):
            read(text, source, **keys)

    def test_pandas_numbers_the_columns_of_an_array(self, read):
        assert value(read("0,1 / 1,0.9 / 0,0.1", label="0", score="1"), "roc_auc") == 1


class TestIgnoredLabels:
    def test_their_rows_are_left_out_unchecked_and_counted(self, exported):
        ignored = pl.col("id") % 3 == 0
        frame = TWO.with_columns(y=pl.when(ignored).then(-100).otherwise("y"), a=pl.when(~ignored).then("a"))
        report = exported(frame, score="a", ignore_labels=-100, segments=["g"])
        assert_same(report, run(TWO.filter(~ignored), score="a", segments=["g"]))
        assert (
            message(report, "rows_dropped") == "40 of 120 rows of test were left out for a label under ignore_labels."
        )
        assert report.missing_predictions.is_empty()

    def test_they_need_no_score_column_and_no_partner(self, tmp_path):
        frame = MANY.with_row_index("id").with_columns(y=pl.when(pl.col("id") < 9).then(pl.lit("-100")).otherwise("y"))
        frame[9:].write_csv(tmp_path / "own.csv")
        with pytest.raises(InputError, match=r"class '-100'.*ignore_labels"):
            run(frame, scores="a_{class}")
        own = {"scores": "a_{class}", "path": tmp_path / "own.csv"}
        assert_same(run(frame, id="id", ignore_labels=[-100], **own), run(MANY[9:], scores="a_{class}"))

    def test_an_unknown_among_indicators(self):
        frame = pl.DataFrame({"t_a": [1, 0, -1, 1], "t_b": [0, 1, 1, 1], "p_a": [1, 0, 1, 0], "p_b": [0, 1, 1, 1]})
        keys = {"label": "t_{class}", "prediction": "p_{class}"}
        assert_same(run(frame, ignore_labels=[-1], **keys), run(frame[[0, 1, 3]], **keys))
        as_0 = run(frame.with_columns(pl.col("t_a").clip(0)), **keys)
        assert_same(run(frame, aliases={-1: 0}, **keys), as_0)
        assert_same(run(frame.with_columns(pl.all().clip(0) * 2 - 1), **keys), as_0)

    def test_a_marker_is_pointed_out_and_a_negative_class_is_not(self, read):
        assert "ignore_labels: [-100]" in message(read("y,p / 0,0 / 1,1 / -100,1", **PREDICTED), "suspicious_class")
        assert "suspicious_class" not in codes(read("y,p / 0,0 / 1,1 / -1,-1", **PREDICTED))
        assert "suspicious_class" not in codes(read("y,p / 0,0 / 1,1 / -1,1", classes=[-1, 0, 1], **PREDICTED))
        with pytest.raises(InputError, match=r"line 2.*found '-100'.*ignore_labels"):
            read("y,s / -100,0.5 / -100,0.5 / -100,0.5 / 0,0.1 / 1,0.9", **SCORED)


class TestOtherSpellings:
    def test_aliases_in_labels_predictions_and_sets(self, exported):
        frame = MANY.select(y=pl.col("y").replace("c1", "GON+"), p=pl.col("p").replace("c2", "-1"))
        aliases = {"GON+": "c1", -1: "c2"}
        assert_same(exported(frame, aliases=aliases, **PREDICTED), run(MANY, **PREDICTED))
        keys = {"task": "multilabel", **PREDICTED}
        assert_same(exported(frame, aliases=aliases, **keys), run(MANY, **keys))

    def test_aliases_are_applied_once(self, read):
        assert value(read("y,s / 1,0.1 / 2,0.9", aliases={1: 0, 2: 1}, **SCORED), "roc_auc") == 1

    @pytest.mark.parametrize("prefix", ["", "LABEL_"])
    def test_positions_under_classes(self, prefix, exported):
        frame = MANY.select("y", "^a_.*$", p=prefix + (3 - pl.col("at")).cast(str))
        assert_same(exported(frame, classes=CLASSES[::-1], **PREDICTED), run(MANY, **PREDICTED))

    def test_numbered_labels_beside_a_pattern(self):
        frame = MANY.select(pl.col("^a_.*$").name.replace("a_c", "s"), "at", y=pl.col("y").str.slice(1))
        numbered = frame.with_columns(p="LABEL_" + pl.col("at").cast(str))
        keys = {"models": {"m": {"scores": "s{class}", "prediction": "p"}}}
        assert_same(run(numbered, **keys), run(frame.rename({"at": "p"}), **keys))
        assert (
            value(
                run(pl.DataFrame({"y": ["LABEL_1", "LABEL_0"], "p": ["LABEL_1"] * 2}), positive="LABEL_1", **PREDICTED),
                "tp",
            )
            == 1
        )

    @pytest.mark.parametrize("strays", [None, "wrong"])
    def test_positions_that_count_from_1_are_never_shifted_quietly(self, strays, read):
        keys = {"classes": ["a", "b", "c"], "stray_predictions": strays, **PREDICTED}
        with pytest.raises(InputError, match="aliases"):
            read("y,p / a,1 / b,2 / c,3", **keys)
        assert "count from 1" in message(read("y,p / a,1 / b,2 / c,2", **keys), "suspicious_class")

    @pytest.mark.parametrize("text", ["y,p / 0,-1 / 1,1", "y,p / -1,0 / 1,1"])
    @pytest.mark.parametrize("keys", [{}, {"task": "binary"}, {"positive": 1}, {"stray_predictions": "drop"}])
    def test_0_against_minus_1_is_refused(self, text, keys, read):
        with pytest.raises(InputError, match="Say what -1 means: aliases"):
            read(text, **PREDICTED, **keys)

    @pytest.mark.parametrize("mark", [",", ", ", ";", " ", "+"])
    def test_labels_joined_by_another_mark(self, mark):
        sets = pl.Series(["a", "b", "c", f"a{mark}b", f"b{mark}c"])
        keys = {"task": "multilabel", **PREDICTED}
        with pytest.raises(InputError, match="label_separator"):
            run(pl.DataFrame({"y": sets, "p": sets}), **keys)
        with pytest.raises(InputError, match="label_separator"):
            run(pl.DataFrame({"y": sets.str.split(mark), "p": sets}), stray_predictions="drop", **keys)
        as_lists = pl.DataFrame({"y": sets.str.split("|"), "p": sets.str.split("|")})
        assert len(run(as_lists, **keys).run.task.classes) == 5
        assert len(run(pl.DataFrame({"y": sets, "p": sets}), label_separator=mark, **keys).run.task.classes) == 3

    def test_a_mark_within_a_class_name_is_no_separator(self):
        sets = pl.Series(["Arts, crafts|news", "world news", "news", "R&D", "local news"])
        assert len(run(pl.DataFrame({"y": sets, "p": sets}), task="multilabel", **PREDICTED).run.task.classes) == 5


class TestStrays:
    stray = pl.int_range(pl.len()) % 7 == 0
    frame = MANY.with_columns(
        p=pl.when(stray).then(pl.when(pl.col("n") == 1).then(pl.lit("N/A")).otherwise(pl.lit("hm"))).otherwise("p"),
        q="p",
    )

    def test_wrong_is_a_miss_and_no_false_alarm(self, exported):
        report = exported(self.frame, stray_predictions="wrong", weight="w", **PREDICTED)
        truth, answers, weights = self.frame["y"], self.frame["p"].replace("N/A", "hm"), self.frame["w"]
        for name, oracle in {
            "accuracy": metrics.accuracy_score,
            "mcc": metrics.matthews_corrcoef,
            "kappa": metrics.cohen_kappa_score,
        }.items():
            assert value(report, name) == pytest.approx(oracle(truth, answers, sample_weight=weights))
        for average in ("macro", "micro", "weighted"):
            expected = metrics.f1_score(truth, answers, labels=CLASSES, average=average, sample_weight=weights)
            assert value(report, "f1", average=average) == pytest.approx(expected)
        assert report.run.task.classes == tuple(CLASSES) and "'hm'" in message(report, "stray_predictions")

    @pytest.mark.parametrize("cluster", [None, "row"])
    def test_its_intervals_are_those_of_a_class_that_is_only_predicted(self, cluster):
        frame = self.frame.with_row_index("row").with_columns(pl.col("p").replace("N/A", "hm"))
        keys = {"models": {"p": PREDICTED, "q": {"prediction": "q"}}, "baseline": "q", "cluster": cluster}
        ours, theirs = run(frame, stray_predictions="wrong", **keys), run(frame, **keys)
        for metric, where in [("mcc", {}), ("kappa", {}), ("recall", {"average": "weighted"}), ("f1", {"label": "c0"})]:
            for table in ("metrics", "comparisons"):
                first, second = (record(report, metric, table, model="p", **where) for report in (ours, theirs))
                assert (first["low"], first["high"]) == pytest.approx((second["low"], second["high"]), rel=1e-5)

    def test_beside_scores_and_in_the_report(self, tmp_path):
        report = run(self.frame, stray_predictions="wrong", scores="a_{class}", **PREDICTED)
        assert value(report, "log_loss") == pytest.approx(value(run(MANY, scores="a_{class}"), "log_loss"))
        assert report.confusions.filter(predicted="(no class)")["weight"].sum() == 22
        assert "(no class)" in report.write(tmp_path, "html")[0].read_text()

    def test_drop_leaves_the_row_out_for_every_model(self, exported):
        keys = {"models": {"p": PREDICTED, "q": {"prediction": "q"}}}
        report = exported(self.frame, stray_predictions="drop", **keys)
        assert_same(report, run(self.frame.filter(~self.stray), **keys))
        assert "22 of 150" in message(report, "rows_dropped")
        assert report.missing_predictions.filter(pl.col("class").is_null())["model", "rows"].rows() == [("p", 22)]

    def test_error_names_the_line_and_unset_warns(self, read):
        text = "y,p / a,a / b,b / c,c / c,hm"
        with pytest.raises(InputError, match=r"line 5.*'hm', which is no class"):
            read(text, stray_predictions="error", **PREDICTED)
        assert "stray_predictions" in message(read(text, **PREDICTED), "suspicious_class")

    def test_in_a_binary_task_it_is_wrong_either_way(self, read):
        report = read("y,p / 1,1 / 1,? / 0,? / 0,? / 0,0", stray_predictions="wrong", **PREDICTED)
        assert [value(report, cell) for cell in ("tp", "fn", "fp", "tn")] == [1, 1, 2, 1]
        assert value(read("y,p / 0,1 / 0,0 / 0,?", stray_predictions="drop", **PREDICTED), "fp") == 1

    def test_in_a_multilabel_task_it_spoils_the_exact_match(self, read):
        text, keys = "y,p / a|b,a|b / a,a|hm / b,b / b,a", {"task": "multilabel", **PREDICTED}
        assert value(read(text, stray_predictions="wrong", **keys), "exact_match") == 0.5
        assert value(read(text, stray_predictions="drop", **keys), "exact_match") == pytest.approx(2 / 3)

    @pytest.mark.parametrize("classes", [255, 256])
    def test_past_the_last_of_many_classes(self, classes):
        labels = list(map(str, range(classes)))
        report = run(pl.DataFrame({"y": [*labels, "0"], "p": [*labels, "?"]}), stray_predictions="wrong", **PREDICTED)
        assert value(report, "accuracy") == pytest.approx(classes / (classes + 1))


class TestPairingInOrder:
    def models(self, folder, rows):
        for number, part in enumerate(rows.select("b").iter_slices(37)):
            (folder / f"b{number}.csv").write_text(part.write_csv() + "\n\n")
        return {"a": {"score": "a"}, "b": {"score": "b", "path": folder / "b?.csv"}}

    def test_files_that_are_cut_in_other_places(self, exported, tmp_path):
        frame = TWO.with_columns(y=pl.when(pl.col("id") % 9 == 0).then(-100).otherwise("y"))
        keys = {"baseline": "a", "segments": ["g"], "ignore_labels": [-100]}
        report = exported(frame.drop("b"), models=self.models(tmp_path, TWO), **keys)
        assert_same(report, run(frame, **TWO_MODELS, **keys))
        assert "paired_by_order" in codes(report)

    @pytest.mark.parametrize("rows", [119, 121])
    def test_unequal_lengths_are_refused_even_with_drop(self, rows, exported, tmp_path):
        with pytest.raises(InputError, match=f"has 120 rows and .* has {rows}"):
            exported(TWO, models=self.models(tmp_path, TWO[np.arange(rows) % 120]), on_missing="drop")

    @pytest.mark.parametrize("gap", ["", '""'])
    def test_empty_rows_never_shift_the_others(self, gap, read, tmp_path):
        (tmp_path / "own.csv").write_text(f"p\na\na|b\n{gap}\nb\n")
        with pytest.raises(InputError, match="line 3 is empty, so rows cannot be paired"):
            read(f"y / a / {gap} / a|b / b", task="multilabel", path=tmp_path / "own.csv", **PREDICTED)

    def test_part_10_comes_after_part_9(self, tmp_path):
        for number, part in enumerate(TWO.select("b").iter_slices(10)):
            part.write_csv(tmp_path / f"part-{number}.csv")
        assert_same(run(TWO.drop("b"), score="b", path=tmp_path), run(TWO, score="b"))

    def test_a_models_own_file_shows_the_decimal_mark(self, read, tmp_path):
        (tmp_path / "own.csv").write_text("s;t\n0,9;1\n0,1;1\n")
        assert value(read("y;w / 1;1.234 / 0;2", weight="w", path=tmp_path / "own.csv", **SCORED), "tp") == 1234


class TestKeysBesideClassColumns:
    frame = MANY.with_columns(**{f"is_{name}": pl.col("y") == name for name in CLASSES})

    def test_an_ignored_class_can_still_be_predicted(self):
        expected = MANY.filter(pl.col("y") != "c3").select((pl.col("y") == pl.col("p")).mean()).item()
        assert value(run(MANY, scores="a_{class}", ignore_labels="c3"), "accuracy") == pytest.approx(expected)

    @pytest.mark.parametrize("keys", [{"ignore_labels": "c3"}, {"aliases": {"c3": "c2"}}])
    def test_a_class_with_its_own_indicator_is_not_quietly_kept(self, keys):
        with pytest.raises(InputError, match="'c3' is a class with its own indicator"):
            run(self.frame, task="multiclass", label="is_{class}", **PREDICTED, **keys)

    def test_an_alias_cannot_merge_scored_classes(self):
        with pytest.raises(InputError, match="'c3' has a score of its own"):
            run(MANY, scores="a_{class}", aliases={"c3": "c2"})

    def test_an_alias_never_renames_a_score_that_names_a_class(self):
        frame = TWO.select("y", s=pl.struct(**{"0": 1 - pl.col("a"), "1": "a"}))
        keys = {"aliases": {0: 1, 1: 0}}
        assert value(run(frame, scores="s", **keys), "roc_auc") == value(run(TWO, score="a", **keys), "roc_auc")

    def test_numbered_predictions_take_aliases(self, read):
        report = read("y,p / 0,LABEL_0 / 1,LABEL_2 / 2,LABEL_1", aliases={2: 1}, **PREDICTED)
        assert value(report, "accuracy") == 1

    def test_one_position_past_the_classes_is_a_stray(self, read):
        report = read("y,p / a,0 / b,1 / c,2 / c,7", classes=["a", "b", "c"], stray_predictions="wrong", **PREDICTED)
        assert value(report, "accuracy") == 0.75

    def test_0_for_the_positive_class_is_pointed_out(self, read):
        text = "y,p / yes,1 / no,0"
        assert "other way round" in message(read(text, classes=["yes", "no"], **PREDICTED), "suspicious_class")
        assert "suspicious_class" not in codes(read(text, classes=["no", "yes"], **PREDICTED))

    def test_a_class_that_is_always_abstained_on_stays(self, read):
        report = read("y,p / a,a / b,b / c,?", stray_predictions="drop", **PREDICTED)
        assert report.run.task.classes == ("a", "b", "c")
