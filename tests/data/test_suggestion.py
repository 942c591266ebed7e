import polars as pl
import pytest
from ruamel.yaml import YAML

import evalreport
from tests.support import binary, command, multiclass, multilabel

TWO, a = binary(200), pl.col("a")
WORD = pl.col("y").replace_strict({0: "no", 1: "yes"})
SAYS = pl.when(a > 0.5).then(pl.lit("yes")).otherwise(pl.lit("no"))
SHAPES = {
    "plain": (
        TWO.select(row_id=pl.int_range(200), churned="y", p_churn=a, region="g"),
        {"label": "churned", "score": "p_churn", "segments": ["region"]},
    ),
    "h2o": (
        TWO.select(predict=(a > 0.5).cast(int), p0=1 - a, p1=a, response="y"),
        {"label": "response", "score": "p1", "prediction": "predict"},
    ),
    "pycaret": (
        TWO.select(
            age=pl.col("w") * 20, Purchase=WORD, prediction_label=SAYS, prediction_score=pl.max_horizontal(a, 1 - a)
        ),
        {"label": "Purchase", "prediction": "prediction_label", "confidence": "prediction_score"},
    ),
    "tidymodels": (
        TWO.select(**{".pred_class": SAYS, ".pred_no": 1 - a, ".pred_yes": a, "default": WORD}),
        {"label": "default", "score": ".pred_yes", "prediction": ".pred_class"},
    ),
    "two models": (
        TWO.select("y", score_a=a, score_b="b"),
        {"models": {"score_a": {"score": "score_a"}, "score_b": {"score": "score_b"}}},
    ),
    "even words": (TWO.select(truth=pl.col("h"), prob=a), {"label": "truth", "score": "prob"}),
    "class columns": (
        multiclass(200).select(species="y", **{f"c{n}": f"a_c{n}" for n in range(4)}),
        {"label": "species", "scores": "{class}"},
    ),
    "multilabel": (
        multilabel(200).select(pl.col("^is_.*$").name.replace("is", "true"), "^a_.*$"),
        {"label": "true_{class}", "scores": "a_{class}"},
    ),
    "gaps": (TWO.select("y", score=pl.when(a > 0.05).then(a)), {"on_missing": "drop"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_init_writes_a_config_that_runs(shape, tmp_path, monkeypatch):
    frame, expected = SHAPES[shape]
    monkeypatch.chdir(tmp_path)
    frame.write_csv("my: data.csv", separator=";")
    result = command("init", "my: data.csv", "--config", "configs/c.yaml")
    assert result.exit_code == 0 and "label:" in result.stdout
    assert YAML(typ="safe").load(tmp_path / "configs/c.yaml").items() >= expected.items()
    assert evalreport.evaluate("configs/c.yaml").recommendations["best_model"].item()


def test_init_overwrites_only_when_asked(tmp_path):
    TWO.write_csv(tmp_path / "p.csv")
    (config := tmp_path / "c.yaml").write_text("mine")
    assert command("init", tmp_path / "p.csv", "--config", config).exit_code == 2 and config.read_text() == "mine"
    assert (
        command("init", tmp_path / "p.csv", "--config", config, "--force").exit_code == 0
        and "label: y" in config.read_text()
    )
