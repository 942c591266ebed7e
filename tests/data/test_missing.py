from datetime import date

import polars as pl
import pytest

import evalreport
from evalreport import InputError
from tests.support import MULTILABEL, TWO_MODELS, binary, multiclass, multilabel, run

ROW = pl.int_range(pl.len())
COLUMNS = {"label": "y", "score": "a", "weight": "w"}


def lacking(report, model="b"):
    table = report.missing_predictions.filter(pl.col("class").is_null(), model=model)
    return dict(table.select("segment", "rows").rows())


@pytest.mark.parametrize("empty", COLUMNS)
@pytest.mark.parametrize("dropped", COLUMNS)
def test_each_field_has_its_own_treatment(empty, dropped):
    frame = binary(50).with_columns(pl.when(ROW > 1).then(COLUMNS[empty]))
    config = {"score": "a", "weight": "w", "on_missing": {dropped: "drop"}}
    if empty == dropped:
        assert run(frame, **config).run.datasets[0].rows_dropped == 2
    else:
        with pytest.raises(InputError, match=rf"column '{COLUMNS[empty]}': it is empty.*\{{{empty}: drop\}}"):
            run(frame, **config)


@pytest.mark.parametrize(
    ("written", "says"),
    [
        ("dorp", "on_missing: found 'dorp'.*Did you mean 'drop'"),
        ({"label": "dorp"}, "on_missing.label: found 'dorp'"),
        ({"lable": "drop"}, "on_missing.lable: unknown key. Did you mean 'label'"),
    ],
)
def test_a_misspelt_treatment_is_named(written, says):
    with pytest.raises(InputError, match=says):
        run(binary(50), score="a", on_missing=written)


def test_an_unmatched_id_is_a_missing_prediction(tmp_path):
    frame = binary(300).with_columns(id=ROW)
    frame.filter(pl.col("g") != "x").select("id", "b").write_csv(tmp_path / "b.csv")
    config = {"id": "id", "models": {"a": {"score": "a"}, "b": {"score": "b", "path": tmp_path / "b.csv"}}}
    with pytest.raises(InputError, match=r"\{id: drop\}"):
        run(frame.drop("b"), **config, on_missing={"score": "drop"})
    report, rows = run(frame.drop("b"), **config, on_missing={"id": "drop"}, segments=["g"]), frame.filter(g="x").height
    assert lacking(report) == {"{}": rows, '{"g": "x"}': rows} and not lacking(report, "a")


@pytest.mark.parametrize("model", ["a", "b", "c"])
def test_any_model_of_a_long_table_may_lack_a_group(model):
    frame = binary(300).with_columns(id=ROW, c="a")
    long = frame.unpivot(["a", "b", "c"], index=["id", "y", "g"]).remove(variable=model, g="x")
    report = run(long, score="value", model_column="variable", id="id", on_missing="drop", segments=["g"])
    assert report.missing_predictions.filter(pl.col("class").is_null(), segment='{"g": "x"}').select(
        "model", "rows"
    ).rows() == [(model, frame.filter(g="x").height)]


@pytest.mark.parametrize("mode", ["exact", "streaming"])
def test_missing_rows_are_counted_in_every_kind_of_group(mode, monkeypatch):
    monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 50)
    early = ROW < 100
    frame = binary(300).with_columns(
        b=pl.when(~early).then("b"),
        y=pl.when(ROW >= 10).then("y"),
        day=pl.when(early).then(date(2026, 1, 5)).otherwise(date(2026, 2, 5)),
        h=pl.when(~early).then("h"),
        w=ROW,
        n=2,
    )
    segments = [{"column": "day", "every": "month"}, ["h", {"column": "w", "bins": [40]}]]
    config = {"on_missing": "drop", "weight": "n", "weight_type": "count", "compute": {"mode": mode}}
    assert lacking(run(frame, **TWO_MODELS, segments=segments, **config)) == {
        "{}": 180,
        '{"day": "2026-01"}': 180,
        '{"h": null, "w": "< 40"}': 60,
        '{"h": null, "w": ">= 40"}': 120,
    }


def test_missing_rows_fall_in_the_quantiles_of_the_others():
    frame = binary(300).with_columns(w=ROW, b=pl.when(ROW < 200).then("b"))
    report = run(frame, **TWO_MODELS, on_missing="drop", segments=[{"column": "w", "quantiles": 2}], discover=["g"])
    assert lacking(report) == {"{}": 100, '{"w": ">= 100"}': 100}


def test_missing_labels_of_a_multilabel_model_are_counted():
    frame = multilabel(200).with_columns(b_c1=pl.when(ROW >= 30).then("b_c1"))
    assert lacking(run(frame, **MULTILABEL, on_missing="drop")) == {"{}": 30}


def test_a_missing_list_of_scores_counts_once():
    frame = multiclass(200).with_columns(b=pl.when(ROW >= 30).then(pl.concat_list("^b_.*$")))
    config = {"label": "y", "scores": "b", "classes": ["c0", "c1", "c2", "c3"], "on_missing": {"score": "drop"}}
    assert lacking(evalreport.evaluate(config, {"test": frame})) == {"{}": 30}
