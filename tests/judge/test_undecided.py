"""A check that cannot be decided is only listed when rows are lacking, and blocks when the model is at fault."""

import polars as pl
import pytest

from evalreport.render.pages import render_page
from tests.support import MULTILABEL, TWO_MODELS, binary, codes, multiclass, multilabel, run

FRAME = binary(3000, separations=(2, 2))
IN_X, X = pl.col("g") == "x", '{"g": "x"}'
MCC = {"metric": "mcc", "min": 0.1, "segments": ["g"], "models": ["b"]}


def with_b(in_x, frame=FRAME):
    return frame.with_columns(b=pl.when(IN_X).then(in_x).otherwise("b"))


def checks(frame, gate, **config):
    config = {**TWO_MODELS, "threshold": 0.5, "segments": ["g"], "on_missing": "drop"} | config
    return run(frame, gates=[gate], **config).gates


def outcome(frame, gate, **config):
    return checks(frame, gate, **config).filter(segment=X).select("status", "blocks").row(0)


def few_in_x(positives, negatives):
    kept = pl.int_range(pl.len()).over("g", "y") < pl.when(y=1).then(positives).otherwise(negatives)
    return FRAME.filter(~IN_X | kept)


@pytest.mark.parametrize(
    ("frame", "blocks"),
    [
        pytest.param(few_in_x(10, 15), False, id="under min_rows"),
        pytest.param(few_in_x(0, 500), False, id="no positives"),
        pytest.param(with_b(0.1, few_in_x(9, 500)), False, id="silent on nine positives"),
        pytest.param(with_b(0.1), True, id="flags nothing"),
        pytest.param(with_b(0.9), True, id="flags everything"),
        pytest.param(FRAME.with_columns(b=0.1), True, id="flags nothing anywhere"),
        pytest.param(with_b(None), True, id="no scores"),
        pytest.param(with_b(pl.when(pl.col("w") > 2).then("b")), True, id="few scores"),
        pytest.param(with_b(pl.when(y=0).then("b")), True, id="no scores for the positives"),
        pytest.param(with_b(None, few_in_x(10, 15)), False, id="no scores in a small group"),
    ],
)
def test_who_is_at_fault_decides_and_the_config_overrides(frame, blocks):
    assert outcome(frame, MCC) == ("undecided", blocks)
    override = "pass" if blocks else "fail"
    assert outcome(frame, MCC | {"undecided": override}) == ("undecided", not blocks)


def test_silence_is_forgiven_where_the_model_rarely_flags_anyway():
    frame = with_b(0.1, few_in_x(12, 40))
    assert outcome(frame, MCC, threshold=0.97) == ("undecided", False)
    assert outcome(frame, MCC, threshold=0.3) == ("undecided", True)


def test_an_undecided_check_of_the_whole_dataset_blocks():
    gate, frame = {"metric": "recall", "min": 0.1}, FRAME.with_columns(y=0)
    assert checks(frame, gate)["blocks"].all() and not checks(frame, gate | {"undecided": "pass"})["blocks"].any()


def test_a_model_without_a_threshold_or_scores_passes_no_gate_on_groups():
    inverted = FRAME.with_columns(b=1 - pl.col("b"), p=pl.col("b") > 0.5)
    assert outcome(inverted, MCC | {"metric": "recall"}, threshold={"min_precision": 0.99}) == ("undecided", True)
    assert outcome(inverted, MCC | {"metric": "roc_auc"}, models={"b": {"prediction": "p"}}) == ("undecided", True)


def test_a_group_of_one_class_still_tests_that_classs_rate():
    gate = {"metric": "recall", "no_worse_than": "baseline", "segments": ["g"]}
    assert outcome(with_b(0.1, few_in_x(200, 0)), gate, baseline="a") == ("fail", True)


@pytest.mark.parametrize("in_x", [0.1, None])
def test_a_group_without_a_value_does_not_leave_a_gap_gate(in_x):
    found = checks(with_b(in_x), {"metric": "mcc", "max_gap": 0.1})
    assert found.select("model", "segment", "blocks").rows() == [("a", "{}", False), ("b", "{}", False), ("b", X, True)]


def test_missing_scores_block_only_the_model_that_lacks_them():
    frame = with_b(pl.when(pl.col("w") > 2).then("b"))
    frame = frame.with_columns(a=pl.when(pl.int_range(3000) > 20).then("a"))
    report = run(frame, **TWO_MODELS, on_missing="drop", segments=["g"], gates=[MCC | {"models": ["a", "b"]}])
    found = report.gates.filter(segment=X).select("model", "status", "blocks").rows()
    assert found == [("a", "undecided", False), ("b", "undecided", True)]
    assert report.findings.filter(code="missing_predictions")["model"].to_list() == ["b"]


def test_another_models_outage_does_not_block_on_the_whole_dataset():
    frame = FRAME.with_columns(b=pl.when(pl.col("w") > 2).then("b"))
    found = checks(frame, {"metric": "roc_auc", "min": 0.5})
    assert found.select("status", "blocks").rows() == [("undecided", False), ("undecided", True)]


def test_dead_groups_do_not_excuse_each_other():
    frame = binary(1500, prevalence=0.2, separations=(2.5, 2.5)).with_columns(g=pl.int_range(1500) // 150)
    found = checks(frame.with_columns(b=pl.when(g=0).then("b").otherwise(0.01)), MCC)
    assert found["blocks"].to_list() == [False] + [True] * 9


def test_every_silent_model_keeps_its_finding_on_page_one():
    frame = with_b(0.1).with_columns(a=pl.when(g="y").then(0.1).otherwise(pl.col("y")))
    page = render_page(run(frame, **TWO_MODELS, threshold=0.5, segments=["g"], primary_metric="mcc"), "md")
    assert "flags nothing in g x" in page and "flags nothing in g y" in page


def test_a_group_that_lost_every_row_is_named_among_the_segments():
    report = run(with_b(None), **TWO_MODELS, on_missing="drop", segments=["g", "h"])
    assert render_page(report, "html", only="segments").count("as every row lacks a prediction: x.") == 1


@pytest.mark.parametrize(("rows", "classes"), [(3000, 4), (500, 40)])
def test_one_constant_class_blocks_in_a_multiclass_group(rows, classes):
    frame = multiclass(rows, classes=classes).with_columns(b=pl.when(IN_X).then(pl.lit("c3")).otherwise("y"))
    (check,) = run(frame, prediction="b", segments=["g"], gates=[MCC]).gates.filter("blocks").to_dicts()
    assert check["segment"] == X and "flags everything as c3" in check["reason"]


def test_a_dead_label_cannot_lift_an_average_by_leaving_it():
    frame = multilabel(3000).with_columns(b_c0=pl.when(IN_X).then(0.1).otherwise("b_c0"))
    report = run(frame, **MULTILABEL, threshold=0.5, segments=["g"], gates=[MCC])
    assert "flags nothing as c0" in report.gates.filter("blocks")["reason"].item()


def test_a_dead_group_is_a_finding_though_the_metric_has_no_value_there():
    frame = with_b(0.1).with_columns(p=pl.col("b") > 0.5)
    report = run(frame, prediction="p", segments=["g"], primary_metric="mcc")
    assert "broken_segment" in codes(report, "findings")
    assert report.recommendations["headline"].item().endswith("but it flags nothing in g x.")
