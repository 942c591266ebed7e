"""mistakes.csv names the very rows of the input on which a model was most sure and wrong."""

import csv

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import evalreport
from evalreport import InputError, Report
from tests.support import (
    MULTILABEL,
    TWO_CLASSIFIERS,
    TWO_MODELS,
    assert_same,
    binary,
    command,
    multiclass,
    multilabel,
    project,
    run,
)

TABLE = binary(400).with_row_index("row", 1).with_columns(key=pl.format("00{}", "row"))
FEW = {"output": {"formats": "mistakes", "max_mistakes": 7}, "threshold": 0.4}


def expected(table, model="a", most=7):
    alarms = table.filter(pl.col(model) >= 0.4, y=0).sort(-pl.col(model), "row").head(most)
    misses = table.filter(pl.col(model) < 0.4, y=1).sort(model, "row").head(most)
    return pl.concat([misses, alarms])


def test_the_worst_false_alarms_and_misses_of_each_model():
    found = run(TABLE, **TWO_MODELS, **FEW, id="key", segments=["g", ["g", "h"]], weight="w").mistakes()
    for model in "ab":
        ours = found.filter(model=model).select("id", "row", "score", "weight", "g", "h")
        assert ours.rows() == expected(TABLE, model).select("key", "row", model, "w", "g", "h").rows()
    kinds = found.select("mistake", "label", "prediction", "threshold").unique(maintain_order=True)
    assert kinds.rows() == [("false_negative", "1", "0", 0.4), ("false_positive", "0", "1", 0.4)]


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_rows_keep_their_numbers_whatever_is_left_out_before_them(suffix, mode, tmp_path, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 60)
    row = pl.col("row")
    table = TABLE.with_columns(
        pl.col("a").round(1),  # so that many tie
        y=pl.when(row % 7 == 0).then(-100).when(row % 11 > 0).then("y"),
        w=pl.when(row % 13 == 0).then(0).otherwise("w"),
    ).with_columns(a=pl.when(row % 5 > 0).then("a"))
    for number, part in enumerate([table[:250], table[250:]]):
        getattr(part, f"write_{suffix.replace('jsonl', 'ndjson')}")(tmp_path / f"part-{number}.{suffix}")
    keys = {"label": "y", "score": "a", "weight": "w", "id": "key", "ignore_labels": [-100], "compute": {"mode": mode}}
    keys |= {"datasets": {"test": {"path": str(tmp_path), "where": {"h": "p"}}}}
    keys |= {"on_missing": {"label": "pending", "score": "drop"}}
    report = evalreport.evaluate(keys | FEW)
    found, worst = report.mistakes(), expected(table.filter(pl.col("w") > 0, h="p"))
    assert found["id"].to_list() == worst["key"].to_list()
    is_second = found["source"].str.ends_with(f"part-1.{suffix}")
    assert (found["row"] + 250 * is_second.cast(int)).to_list() == worst["row"].to_list() and is_second.any()
    assert_same(report, evalreport.evaluate(keys | {"threshold": 0.4}), tolerance=0)


def test_clusters_joined_files_and_long_tables_reorder_the_rows_but_not_their_numbers(tmp_path):
    TABLE.select("key", "a").reverse().write_csv(own := tmp_path / "own.csv")
    for keys in ({"cluster": "g"}, {"id": "key", "path": str(own)}):
        assert run(TABLE, score="a", **FEW, **keys).mistakes()["row"].to_list() == expected(TABLE)["row"].to_list()
    long = TABLE.unpivot(["a", "b"], index=["key", "y"]).sample(fraction=1, shuffle=True, seed=0)
    found = run(long, model_column="variable", score="value", id="key", **FEW).mistakes()
    assert (
        long[found["row"] - 1].select("key", "variable", "value").rows() == found.select("id", "model", "score").rows()
    )


def test_points_are_the_users_own():
    points = TABLE.with_columns(points=900 - 500 * pl.col("a"))
    found = run(points, score="points", lower_is_positive=True, **FEW | {"threshold": 700}).mistakes()
    assert found.select("row", "score").rows() == expected(points).select("row", "points").rows()
    assert set(found["threshold"]) == {700}


def test_multiclass_by_confidence_and_hard_predictions_in_order():
    table = multiclass(300)
    scores, names = table.select("^a_.*$").to_numpy(), np.array(["c0", "c1", "c2", "c3"])
    table = table.with_row_index("row", 1).with_columns(top=scores.max(axis=1), said=names[scores.argmax(axis=1)])
    models = {"a": TWO_CLASSIFIERS["models"]["a"], "hard": {"prediction": "said"}}
    found, wrong = (
        run(table, models=models, output=FEW["output"]).mistakes(),
        table.filter(pl.col("y") != pl.col("said")),
    )
    worst = wrong.sort("top", descending=True).head(7).select("row", "y", "said", "top")
    assert found.filter(model="a").select("row", "label", "prediction", "score").rows() == worst.rows()
    assert found.filter(model="hard").select("row", "score").rows() == [(row, None) for row in wrong["row"][:7]]


def test_multilabel_across_the_classes():
    table = multilabel(300).with_row_index("row", 1)
    cells = pl.concat(table.select("row", y=f"is_c{at}", a=f"a_c{at}", name=pl.lit(f"c{at}")) for at in range(3))
    found = run(table, **MULTILABEL, **FEW).mistakes().filter(model="a")
    assert found.select("row", "class", "score").rows() == expected(cells).select("row", "name", "a").rows()


def test_a_perfect_model_and_a_week_without_labels_have_none(tmp_path):
    for table in (TABLE.with_columns(a="y"), TABLE.with_columns(y=None)):
        run(table, score="a", on_missing={"label": "pending"}, **FEW).write(tmp_path, "mistakes")
        assert len((tmp_path / "mistakes.csv").read_text().splitlines()) == 1


def test_only_that_file_holds_rows_and_only_on_request(tmp_path):
    table = TABLE.with_columns(key=pl.format("=secret{}", "row"), model="h").rename({"g": "@g", "h": "^h.*$"})
    config, out = project(tmp_path, table, id="key", segments=["@g", "model", "^h.*$"]), tmp_path / "report"
    assert command("run", config, "--format", "mistakes,html,csv,decision").exit_code == 0
    assert [path.name for path in out.iterdir() if b"secret" in path.read_bytes()] == ["mistakes.csv"]
    header, first, *_ = csv.reader((out / "mistakes.csv").read_text().splitlines())
    assert header[6:9] == ["'@g", "model (segment)", "^h.*$"] and first[3].startswith("'=secret")
    again = command("render", out, "--format", "mistakes")
    assert again.exit_code == 2 and "holds no rows" in again.stderr
    assert command("run", config, "--format", "csv").exit_code == 0 and not (out / "mistakes.csv").exists()


def test_render_passes_over_the_mistakes_of_the_saved_config(tmp_path):
    assert command("run", project(tmp_path, output={"formats": ["mistakes", "md"]})).exit_code == 0
    assert command("render", tmp_path / "report").exit_code == 0 and (tmp_path / "report/mistakes.csv").exists()
    with pytest.raises(InputError, match="holds no rows"):
        Report.load(tmp_path / "report").mistakes()


def test_python_may_ask_afterwards_unless_the_data_has_changed(tmp_path):
    report = evalreport.evaluate(project(tmp_path, TABLE, threshold=0.4))
    assert_frame_equal(
        report.mistakes().select("row").head(7), expected(TABLE).select("row").head(7), check_dtypes=False
    )
    TABLE.reverse().write_csv(tmp_path / "data.csv")
    with pytest.raises(InputError, match="has changed"):
        report.mistakes()


def test_an_arrow_reader_serves_twice():
    assert run(TABLE.to_arrow().to_reader(), score="a", threshold=0.4).mistakes()["row"][0] == expected(TABLE)["row"][0]


def test_a_file_with_a_column_of_notes_is_the_users(tmp_path):
    run(TABLE, score="a", segments="g", **FEW).write(tmp_path, "mistakes")
    pl.read_csv(file := tmp_path / "mistakes.csv").with_columns(note=pl.lit("mislabelled")).write_csv(file)
    run(TABLE, score="b").write(tmp_path, "json")
    assert "mislabelled" in file.read_text()
