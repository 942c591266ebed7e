import polars as pl
import pytest
from ruamel.yaml import YAML
from sklearn.metrics import log_loss, roc_auc_score

import evalreport
from tests.data.conftest import WRITERS
from tests.support import binary, command, multiclass, multilabel, value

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


def written(frame, folder, *options, suffix="csv"):
    WRITERS[suffix](frame, folder / f"p.{suffix}")
    return command("init", folder / f"p.{suffix}", "--config", folder / "c.yaml", *options)


def suggested(frame, folder, *options, suffix="csv"):
    result = written(frame, folder, *options, suffix=suffix)
    assert result.exit_code == 0, result.stderr
    return YAML(typ="safe").load(folder / "c.yaml"), evalreport.evaluate(folder / "c.yaml")


NAMES, y = ["c0", "c1", "c2", "c3"], pl.col("y")
MANY = multiclass(200).with_columns(at=pl.concat_list("^a_.*$").list.arg_max(), scores=pl.concat_list("^a_.*$"))
MANY = MANY.with_columns(top="c" + pl.col("at").cast(str), number=y.str.slice(1).cast(int))
RECORDS = pl.concat_list(pl.struct(label=pl.lit(name), score=f"a_{name}") for name in NAMES)
NUMBERED = pl.concat_list(pl.struct(label=pl.lit(f"LABEL_{at}"), score=f"a_c{at}") for at in range(4))


def vector(values):
    return pl.struct(type=1, size=pl.lit(None, int), indices=pl.lit(None, pl.List(int)), values=values)


OF_MANY_CLASSES = {
    "records": MANY.select(label="y", output=RECORDS),
    "numbered records": MANY.select(label="number", output=NUMBERED),
    "numbered records of words": MANY.select(label="y", output=NUMBERED),
    "object": MANY.select(species="y", probs=pl.struct(**{name: f"a_{name}" for name in NAMES})),
    "list": MANY.select(label="y", probabilities="scores", embedding=pl.concat_list("^b_.*$") * 3),
    "logits": MANY.select(label="number", logits=pl.col("scores").list.eval(pl.element().log() + 3)),
    "Spark": MANY.select(
        label=pl.col("number").cast(float),
        features=vector(pl.concat_list("w", "n", "w", "n")),
        rawPrediction=vector(pl.col("scores") * 20),
        probability=vector("scores"),
        prediction=pl.col("at").cast(float),
    ),
    "one-hot list": MANY.select("scores", labels=pl.concat_list((y == name).cast(int) for name in NAMES)),
    "one-hot columns": MANY.select("^a_.*$", **{f"true_{name}": (y == name).cast(int) for name in NAMES}),
    "Azure": MANY.select(
        **{"kind": "y", "Scored Labels": "top"}, **{f'Scored Probabilities for Class "{n}"': f"a_{n}" for n in NAMES}
    ),
    "KNIME": MANY.select(
        **{"g": "g", "kind": "y", "Prediction (kind)": "top"}, **{f"P (kind={n})": f"a_{n}" for n in NAMES}
    ),
    "PMML": MANY.select("h", Kind="y", Predicted_Kind="top", **{f"probability({n})": f"a_{n}" for n in NAMES}),
    "Vertex": MANY.select(
        topic="y", predicted_topic=pl.struct(classes=pl.lit(NAMES[::-1]), scores=pl.col("scores").list.reverse())
    ),
    "numbered columns": MANY.select(actual="y", predicted="top", **{str(at): f"a_c{at}" for at in range(4)}),
    "percent": MANY.select("y", **{f"pct_{name}": 100 * pl.col(f"a_{name}") for name in NAMES}),
    "ignored rows": pl.concat([MANY, MANY[:9].with_columns(number=pl.lit(-100, int))]).select("scores", label="number"),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("shape", OF_MANY_CLASSES)
def test_init_finds_a_score_for_each_class(shape, suffix, tmp_path):
    _, report = suggested(OF_MANY_CLASSES[shape], tmp_path, suffix=suffix)
    assert value(report, "log_loss") == pytest.approx(log_loss(MANY["y"], MANY["scores"].to_list()))
    assert value(report, "accuracy") == pytest.approx((MANY["y"] == MANY["top"]).mean())


FLAG, LOGIT = (a > 0.5).cast(int), (a / (1 - a)).log()
SURE = pl.max_horizontal(a, 1 - a)
OF_TWO_CLASSES = {
    "percent": TWO.select("y", probability=100 * a),
    "logit": TWO.select("y", logit=LOGIT),
    "two logits": TWO.select("y", logit_0="w", logit_1=pl.col("w") + LOGIT),
    "Azure": TWO.select(**{"sex": "h", "income": WORD, "Scored Labels": SAYS, "Scored Probabilities": a}),
    "KNIME": TWO.select(**{"k": WORD, "P (k=no)": 1 - a, "P (k=yes)": a, "Prediction (k)": SAYS}),
    "PMML": TWO.select(**{"y": "y", "probability(0)": 1 - a, "probability(1)": a}),
    "the other class": TWO.select(label=WORD, p_no=1 - a),
    "a text classifier": TWO.select(true_label="y", label="LABEL_" + FLAG.cast(str), score=SURE),
    "nested": TWO.select(label=WORD, output=pl.struct(label=SAYS, score=SURE)),
    "a classifier with other words": TWO.select(
        true_label="y", label=SAYS.replace({"yes": "POSITIVE", "no": "NEGATIVE"}), score=SURE
    ),
    "PyCaret 2": TWO.select(default="y", Label=FLAG, Score=SURE),
    "SageMaker": TWO.select(
        churn=WORD,
        predicted_label=SAYS,
        probability=SURE,
        probabilities=pl.concat_list(a, 1 - a),
        labels=pl.lit(["yes", "no"]),
    ),
    "SAS": TWO.select(BAD="y", I_BAD=FLAG, P_BAD1=a, P_BAD0=1 - a, EM_PROBABILITY=SURE, phat=1 - a),
    "numbered columns": TWO.select(Churn=WORD, pred=FLAG, prob_0=1 - a, prob_1=a),
    "features like scores": TWO.select(credit_score=pl.col("w") * 200, utilization=pl.col("w") / 3, target="y", xgb=a),
    "-1 for 0": TWO.select("y", score=a, pred=2 * FLAG - 1),
    "no telling name": TWO.select(male=pl.col("h") == "p", z9="y", cut=FLAG, x1=a),
    "a name in another sense": TWO.select(target_market="h", bad="y", pd=a),
    "samples": pl.concat(
        [TWO.select("y", score="b", split=pl.lit("train")), TWO.select("y", score=a, split=pl.lit("test"))]
    ),
}


@pytest.mark.parametrize("shape", OF_TWO_CLASSES)
def test_init_finds_a_binary_model(shape, tmp_path):
    _, report = suggested(OF_TWO_CLASSES[shape], tmp_path)
    assert value(report, "log_loss", dataset="test") == pytest.approx(log_loss(TWO["y"], TWO["a"]))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_init_reads_multi_hot_lists_beside_scores(suffix, tmp_path):
    frame = multilabel(200)
    lists = frame.select(labels=pl.concat_list("^is_.*$"), probs=pl.concat_list("^a_.*$"))
    expected = roc_auc_score(lists["labels"].to_list(), lists["probs"].to_list())
    assert value(suggested(lists, tmp_path, suffix=suffix)[1], "roc_auc", average="macro") == pytest.approx(expected)


def test_init_joins_by_stem_and_gives_nothing_away_in_segments(tmp_path):
    frame = TWO.select(
        y_true="y", lr_proba=a, lr_pred=FLAG, y_prob_rf="b", y_pred_rf=(pl.col("b") > 0.5).cast(int),
        region="g", status=WORD, ok=y == FLAG,
        cell=y.cast(str) + FLAG.cast(str), reason=pl.when(y == 1).then("g").otherwise(pl.lit("-")),
    )  # fmt: skip
    config, _ = suggested(frame, tmp_path)
    assert config["models"] == {
        "lr": {"score": "lr_proba", "prediction": "lr_pred"},
        "rf": {"score": "y_prob_rf", "prediction": "y_pred_rf"},
    }
    assert config["segments"] == ["region"]


def test_init_asks_where_several_labels_fit(tmp_path):
    frame = TWO.select(late_30="y", late_90=(y == 1) & (pl.col("g") != "x"), male=pl.col("h") == "p", score=a)
    result = written(frame, tmp_path)
    assert result.exit_code == 2 and "late_30 and late_90. Name one with --label" in " ".join(result.stderr.split())
    assert suggested(frame, tmp_path, "--label", "late_90")[0]["label"] == "late_90"


@pytest.mark.parametrize(
    ("frame", "says"),
    [
        (MANY.select(label="y", output=RECORDS.list.slice(pl.col("n") - 1, 2)), "not only the top"),
        (MANY.select(label="y", probs=pl.col("scores").list.head(3)), "has 3 scores in each row"),
        (MANY.select(label="y", score="w"), "each needs a score"),
        (MANY.select(label="y", prediction="g"), "aliases"),
        (
            MANY.select(
                category="y", labels=pl.when(pl.col("n") > 1).then(NAMES).otherwise(NAMES[::-1]), scores="scores"
            ),
            "differs from row to row",
        ),
        (TWO.select(Adjusted="y", y=FLAG, p1=a), "y and Adjusted. Name one with --label"),
        (TWO.select(truth=pl.col("h"), answer="g", score=SURE), "confidence of a prediction"),
        (TWO.select("y", prediction=1 - 2 * FLAG), "anomaly detector"),
    ],
)
def test_a_refusal_names_the_obstacle(frame, says, tmp_path):
    result = written(frame, tmp_path)
    assert result.exit_code == 2 and says in " ".join(result.stderr.split())


def test_init_finds_indicators_that_only_their_scores_tell(tmp_path):
    frame = multilabel(200).select(
        pl.col("^is_.*$").name.replace("is_", ""), pl.col("^a_.*$").name.replace("a_(.*)", "${1}_pred")
    )
    config, _ = suggested(frame, tmp_path)
    assert (config["label"], config["scores"], config["classes"]) == ("{class}", "{class}_pred", NAMES[:3])


def test_init_takes_free_text_answers_for_a_model(tmp_path):
    unsure = pl.when(pl.col("n") == 1).then(pl.lit("I cannot tell")).otherwise("top")
    config, _ = suggested(MANY.select(gold="y", big=unsure, small="top", latency_s=pl.col("w") / 6 + 0.4), tmp_path)
    assert config["models"] == {"big": {"prediction": "big"}, "small": {"prediction": "small"}}
    assert config["stray_predictions"] == "wrong"
