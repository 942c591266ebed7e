"""What the columns are taken to mean, and what is refused."""

import polars as pl
import pytest

from evalreport import InputError
from tests.support import MULTILABEL, TWO_MODELS, assert_same, binary, codes, multiclass, multilabel, run, value

SCORED, PREDICTED = {"score": "s"}, {"prediction": "p"}


@pytest.mark.parametrize(
    ("text", "config", "says"),
    [
        ("y,s / 1,0.9 /  / 0,nan", SCORED, "line 4, column 's': found nan"),
        ("y,s / 1,0.9 / 0", SCORED, "line 3: found 1 fields, expected 2"),
        ("y,s / 1,0,9 / 0,0,2 / 1,0,3", SCORED, "line 2: found 3 fields"),
        ('y,s,note / 1,0.9,"open / 0,0.1,x', SCORED, "line 2: a quote opens"),
        ("y,s / 1,0.9 / 0,0.1 / 1,0.9 / 0,0.1 / 2,0.5", SCORED, "line 6, column 'y': found '2'"),
        ("y,s / (0/1),(prob) / 1,0.9", SCORED, "line 2.*units"),
        ("y,p / (0/1),(0/1) / 1,1 / 0,0", PREDICTED, "line 2.*units"),
        ("y,p / a,a / b,b / y,p / a,b / b,a", PREDICTED, "line 4.*second header"),
        ("y,s / 1,0.9 / NA,0.5 / 0,0.1", SCORED, "line 3.*'NA' counts as empty"),
        ("y;s / 1;1,234 / 0;2,345", SCORED, "decimal mark or a thousands mark"),
        ("y,s,s / 1,0.9,0.1 / 0,0.1,0.1", SCORED, "more than once"),
        ("y,s / 1,1.5 / 0,0.1", SCORED | {"score_type": "probability"}, "line 2.*probability"),
        ("y,s / 1,1.5 / 0,0.1", SCORED | {"goal": "probabilities"}, "rank scores"),
        ("y,s,w / 1,1,0.5", SCORED | {"weight": "w", "weight_type": "count"}, "whole count"),
        ("y,s / 0.1,1 / 0.7,0 / 0.3,1", SCORED, "Scores go under score"),
        ("y,p / 1,0.7 / 0,0.3 / 1,0.6", PREDICTED, "Scores go under score"),
        ("y,p / yes,1 / no,0", PREDICTED, "Spell the classes alike"),
        ("y,p / a,a / b,b / c,c", PREDICTED | {"task": "binary"}, "task: binary needs two classes"),
        ("y,p / a,a / b,b / c,c", PREDICTED | {"classes": ["a", "b", "d"]}, "line 4.*not under classes"),
        ("y,p / a|b,a / b,b", PREDICTED, "task: multilabel"),
        ('y,s / a,"[0.5, 0.5]"', {"scores": "s", "classes": ["a", "b", "c"]}, "list of 2 scores, expected 3"),
        ('y,s / a,"[0.5, 0.5]"', {"scores": "s"}, "order under classes"),
        ("y,s / 1,0.9 / 0,0.1", SCORED | {"primary_metric": "hamming_loss"}, "not a metric of a binary task"),
        ("y,s / 1,0.9 / 0,0.1", SCORED | {"score_for": "2"}, "not one of the classes"),
        ("", SCORED, "is empty"),
    ],
)
def test_refusals(read, text, config, says):
    with pytest.raises(InputError, match=says):
        read(text, **config)


def test_an_id_as_a_segment_or_label_is_refused():
    frame = binary(12_000).with_row_index("id")
    with pytest.raises(InputError, match=r"12,000 groups.*If it is an id"):
        run(frame, score="a", segments=["id"])
    with pytest.raises(InputError, match="12,000 classes"):
        run(frame, label="id", prediction="y")


@pytest.mark.parametrize(
    ("labels", "config", "classes"),
    [
        ("1 1 1 0", {}, ("0", "1")),
        ("True false FALSE false", {}, ("false", "True")),
        ("ok ok ok bad", {}, ("ok", "bad")),
        ("0 0 0 0", {}, ("0", "1")),
        ("ok ok ok ok", {"positive": "bad"}, ("ok", "bad")),
        ("NA EU EU EU", {}, ("EU", "NA")),
    ],
)
def test_the_positive_class(labels, config, classes):
    assert (
        run(pl.DataFrame({"y": labels.split(), "s": [0.1, 0.2, 0.3, 0.4]}), **SCORED, **config).run.task.classes
        == classes
    )


def test_words_that_could_mean_empty_are_classes_among_other_words(read):
    assert read("y,p / NA,NA / EU,EU / UK,EU / US,US", **PREDICTED).run.task.classes == ("EU", "NA", "UK", "US")
    assert read("y,p / none,none / mild,mild / severe,mild", **PREDICTED).run.task.kind == "multiclass"


def test_spellings_that_stay_apart_are_pointed_out(read):
    report = read("y,p,g,g / 1,1,eu,eu / 0,0,EU,EU", **PREDICTED, segments=["g"])
    assert {"similar_values", "duplicate_column"} <= codes(report) and report.groups.height == 3
    assert "similar_values" in codes(read("y,p,g / 1,1,São Paulo / 0,0,São\xa0Paulo.", **PREDICTED, segments=["g"]))


def test_thousands_marks_follow_the_files_decimal_mark(read):
    assert value(read("y;s;w / 1;0,9;1.234 / 0;0,1;2", **SCORED, weight="w"), "tp") == 1234
    assert value(read('y,s,w / 1,0.9,"1,234" / 0,0.1,2', **SCORED, weight="w"), "tp") == 1234
    assert value(read("y,s,w / 1,0.9,1.234 / 0,0.1,2", **SCORED, weight="w"), "tp") == 1.234


def test_a_score_for_the_other_class_and_a_confidence_become_scores():
    frame = (
        binary()
        .with_columns(a=(pl.col("a") * 1024).round() / 1024)
        .with_columns(p=pl.col("a") >= 0.5, other=1 - pl.col("a"))
    )
    assert_same(run(frame, models={"m": {"score": "other", "score_for": 0}}), run(frame, models={"m": {"score": "a"}}))
    sure = frame.with_columns(sure=pl.max_horizontal("a", "other"))
    assert_same(
        *(run(sure, models={"m": {"prediction": "p", **keys}}) for keys in ({"confidence": "sure"}, {"score": "a"}))
    )


def test_class_scores_by_pattern_map_list_or_text():
    names = ["c2", "c0", "c3", "c1"]
    frame = multiclass(100).with_columns(listed=pl.concat_list(f"a_{name}" for name in names))
    frame = frame.with_columns(
        text="[" + pl.col("listed").cast(pl.List(str)).list.join(", ") + "]", array=pl.col("listed").list.to_array(4)
    )
    expected = run(frame, models={"m": {"scores": "a_{class}"}})
    assert_same(run(frame, models={"m": {"scores": {name: f"a_{name}" for name in names}}}), expected)
    for column in ("listed", "text", "array"):
        assert_same(run(frame, models={"m": {"scores": column}}, classes=names), expected)


def test_label_sets_as_indicators_lists_or_text():
    sets = pl.concat_list(
        pl.when(pl.col(f"is_c{one}") == 1).then(pl.lit(f"c{one}")) for one in range(3)
    ).list.drop_nulls()
    frame = multilabel(100).with_columns(listed=sets, text=sets.list.join("; "))
    frame = frame.with_columns(printed=pl.Series([str(labels) for labels in frame["listed"].to_list()]))
    for keys in (
        {"label": "listed"},
        {"label": "printed"},
        {"label": "text", "task": "multilabel", "label_separator": ";"},
    ):
        assert_same(run(frame, **MULTILABEL | keys), run(frame, **MULTILABEL))


def test_quantiles_cut_evenly_at_observed_values():
    groups = run(
        binary(100).with_columns(x=pl.int_range(100)), score="a", segments=[{"column": "x", "quantiles": 4}]
    ).groups
    assert groups.select("group", "rows").rows()[1:] == [
        ("< 25", 25),
        ("[25, 50)", 25),
        ("[50, 75)", 25),
        (">= 75", 25),
    ]


class TestJoins:
    frame = binary(80).with_row_index("id")
    compared = {"baseline": "a", "segments": ["g"], "id": "id"}  # noqa: RUF012

    def joined(self, folder, own, **config):
        own.write_csv(folder / "test.csv")
        models = {"a": {"score": "a"}, "b": {"score": "b", "path": folder / "{dataset}.csv"}}
        return run(self.frame.drop("b"), models=models, **self.compared, **config)

    def test_a_models_own_file_in_any_order(self, tmp_path):
        report = self.joined(tmp_path, self.frame.select(pl.col("id").cast(float), "b").reverse())
        assert_same(report, run(self.frame, **TWO_MODELS, **self.compared), "comparisons")

    def test_unmatched_ids_are_named_or_dropped(self, tmp_path):
        own = self.frame.select("b", id=pl.col("id").replace(3, 999))
        with pytest.raises(InputError, match=r"test\.csv lacks the id '3'"):
            self.joined(tmp_path, own)
        report = self.joined(tmp_path, own, on_missing="drop")
        assert report.run.datasets[0].rows_dropped == 2
        assert_same(report, run(self.frame.filter(pl.col("id") != 3), **TWO_MODELS, **self.compared))

    def test_repeated_ids(self, tmp_path):
        with pytest.raises(InputError, match="repeats the id '0'"):
            self.joined(tmp_path, pl.concat([self.frame, self.frame.head(1)]))
        assert "repeated_ids" in codes(run(pl.concat([self.frame, self.frame.head(1)]), score="a", id="id"))

    def test_a_long_table(self):
        long = self.frame.unpivot(["a", "b"], index=["id", "y", "g"], variable_name="model").sample(
            fraction=1, shuffle=True, seed=0
        )
        config = {"score": "value", "model_column": "model", **self.compared}
        assert_same(run(long, **config), run(self.frame, **TWO_MODELS, **self.compared), "comparisons")
        with pytest.raises(InputError, match="disagree on 'y'"):
            run(long.with_columns(y=pl.col("model") == "a"), **config)
