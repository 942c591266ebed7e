"""A next stage that follows decision.json flags the rows that the report counted."""

import json

import polars as pl
import pytest

from evalreport import Report
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, run

TABLE = binary(1500, separations=(2, 0.7))


@pytest.fixture
def decide(tmp_path):
    def written(report):
        report.write(tmp_path, "decision")
        return json.loads((tmp_path / "decision.json").read_text())

    return written


def test_the_threshold_gives_the_reports_flags_on_either_side(decide):
    table = TABLE.with_columns(points=900 - 500 * pl.col("b"))
    report = run(
        table, models={"a": {"score": "a"}, "card": {"score": "points", "lower_is_positive": True}}, baseline="card"
    )
    decision = decide(report)
    assert (decision["verdict"], decision["action"], decision["model"]) == (None, "switch", "a")
    assert decision["threshold"] == decision["thresholds"]["a"] and decision["positive"] == "1"
    assert [model["flags"] for model in decision["models"].values()] == ["at_or_above", "at_or_below"]
    flags = {"a": table["a"] >= decision["threshold"], "card": table["points"] <= decision["thresholds"]["card"]}
    for model, flagged in flags.items():
        assert flagged.sum() == report.value("tp", model=model) + report.value("fp", model=model)


def test_it_says_which_number_the_threshold_applies_to(decide):
    table = TABLE.with_columns(q=1 - pl.col("a"), z=-9 * pl.col("a"), shifted=9 * pl.col("a") + pl.col("w"))
    applied = {
        "score": ({"scores": {0: "q", 1: "a"}}, pl.col("a")),
        "complement": ({"score": "q", "score_for": 0}, 1 - pl.col("q")),
        "negated_score": ({"score": "z", "score_for": 0}, -pl.col("z")),
        "difference": ({"scores": {0: "w", 1: "shifted"}}, pl.col("shifted") - pl.col("w")),
    }
    decision = decide(report := run(table, models={name: keys for name, (keys, _) in applied.items()}))
    for name, (_, number) in applied.items():
        assert decision["models"][name]["applies_to"] == name
        flags = table.filter(number >= decision["thresholds"][name]).height
        assert flags == report.value("tp", model=name) + report.value("fp", model=name)


def test_a_rejection_offers_no_threshold_and_lists_what_failed(decide):
    gates = [{"metric": "recall", "min": 0.999, "segments": "all"}, {"metric": "f1", "min": 1, "severity": "warn"}]
    decision = decide(run(TABLE, **TWO_MODELS, segments=["g"], threshold=0.5, gates=gates))
    assert [decision[key] for key in ("verdict", "action", "model", "threshold")] == ["fail", "reject", None, None]
    assert (decision["checks"], decision["checks_failed"], len(decision["warning_checks"])) == (10, 8, 2)
    assert [check["segment"] for check in decision["failed_checks"][:2]] == [{}, {"g": "x"}]


def test_it_stays_small_and_counts_what_it_leaves_out(decide):
    gates = [{"metric": "accuracy", "min": 1.1, "segments": ["many"]}]
    table = TABLE.with_columns(many=pl.int_range(1500) % 150)
    decision = decide(run(table, score="a", segments=["many"], min_rows=0, gates=gates))
    assert (decision["checks_failed"], len(decision["failed_checks"])) == (150, 100)


def test_a_missing_threshold_has_its_reason(decide):
    models = {"a": {"score": "a"}, "hard": {"prediction": "said"}, "b": {"score": "b", "threshold": {"max_flags": 1}}}
    decision = decide(run(TABLE.with_columns(said=pl.col("a") > 0.5, b=0.5), models=models))
    assert decision["thresholds"]["hard"] is None and decision["models"]["hard"]["flags"] is None
    assert decision["thresholds"]["b"] is None and "would flag too many" in decision["models"]["b"]["note"]
    assert decision["models"]["a"]["tuned_on"] == "test"


def test_other_tasks(decide):
    assert decide(run(multiclass(200), **TWO_CLASSIFIERS))["thresholds"] == {"a": None, "b": None}
    report = run(multilabel(200), **MULTILABEL)
    by_class = {name: report.value("threshold", model="b", class_name=name) for name in ("c0", "c1", "c2")}
    assert decide(report)["thresholds"]["b"] == by_class


def test_from_a_report_of_format_version_1(decide):
    report = Report.load(ROOT / "tests/fixtures/version_1")
    decision = decide(report)
    assert decision["action"] and decision["verdict"] == report.verdict
    assert decision["thresholds"] == {name: report.value("threshold", model=name) for name in decision["models"]}


def test_a_model_whose_rule_finds_no_threshold_is_not_ready_for_use(decide):
    decision = decide(run(TABLE.with_columns(pl.col("b").round(0)), score="b", threshold={"min_precision": 0.999}))
    assert (decision["model"], decision["threshold"], decision["badly_set"]) == ("b", None, True)
