import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evalreport import InputError, Report
from evalreport.data import first_pass
from evalreport.render.pages import render_page
from tests.monitoring.traffic import STREAMING, against, drifts, message, traffic, waiting
from tests.support import KEYS, MULTILABEL, TASKS, codes, multilabel, record, run, value

PENDING = {"on_missing": {"label": "pending"}}
LATE = pl.int_range(pl.len()) >= 400
NEEDS_NO_LABEL = pl.col("metric").is_in(["flag_rate", "threshold"])


def assert_same(first, second, rows):
    columns = [*KEYS, "value", "low", "high", "rows"]
    assert_frame_equal(*(report.metrics.filter(rows).sort(KEYS)[columns] for report in (first, second)))


@pytest.mark.parametrize("mode", [{}, STREAMING, {"cluster": "customer"}])
@pytest.mark.parametrize("task", TASKS)
def test_pending_rows_count_in_the_flag_rate_and_in_nothing_else(task, mode, monkeypatch):
    monkeypatch.setattr(first_pass, "PIECE_ROWS", 150)
    make, keys = TASKS[task]
    frame = make().with_columns(customer=pl.int_range(600) // 2)
    keys = keys | mode | {"segments": ["g"], "weight": "w", "threshold": 0.4, "baseline": "b"}
    report = run(waiting(frame, LATE, "^(y|is_c1)$"), **keys, **PENDING)
    assert_same(report, run(frame.head(400), **keys), ~NEEDS_NO_LABEL)
    assert_same(report, run(frame, **keys), NEEDS_NO_LABEL)
    assert report.groups.select("rows", "pending_rows").row(0) == (400, 200)
    assert "200 of the 600 rows (33%) are waiting" in render_page(report, "md")


@pytest.mark.parametrize("mode", [{}, STREAMING])
@pytest.mark.parametrize("task", TASKS)
def test_a_dataset_without_any_label_runs_renders_and_is_read_back(task, mode, week, tmp_path):
    make, keys = TASKS[task]
    keys = (
        keys | mode | PENDING | {"score": None, "segments": ["g"], "reference": {"run": "0"}, "threshold": "reference"}
    )
    week("0", make(), **keys)
    report = week("1", waiting(make(seed=1), pl.lit(True), "^(y|is_.*)$"), **keys)
    labelled = week("2", make(seed=1), **keys)
    assert_frame_equal(report.stability, labelled.stability)
    assert set(report.metrics.drop_nulls("value")["metric"]) <= {"flag_rate", "threshold", "psi"}
    assert report.recommendation("test").best_model is None and "history_entry_skipped" not in codes(labelled)
    report.write(tmp_path / "out", "html,md,csv,junit,dvc")
    assert "No labels have arrived" in repr(Report.load(tmp_path / "out"))


def test_a_gate_that_needs_labels_blocks_without_them():
    gates = [{"metric": "roc_auc", "min": 0.5}, {"metric": "flag_rate", "max": 0.5, "segments": "all"}]
    report = run(
        waiting(traffic(1), pl.lit(True)), score="s", **PENDING, threshold=0.2, segments=["channel"], gates=gates
    )
    assert report.gates["status"].to_list() == ["undecided", "pass", "pass", "pass"] and report.verdict == "fail"
    assert "pending" in report.gates["reason"][0]


@pytest.mark.parametrize("rule", [{"min": 0.5}, {"max_gap": 0.5}])
def test_so_does_one_on_groups(rule):
    gates = [{"metric": "roc_auc", "segments": ["channel"]} | rule]
    assert (
        run(waiting(traffic(1), pl.lit(True)), score="s", **PENDING, segments=["channel"], gates=gates).verdict
        == "fail"
    )


def test_late_labels_are_not_taken_for_other_traffic_or_a_worse_model():
    keys = PENDING | {"segments": ["channel"], "threshold": 0.2}
    late_shop = waiting(traffic(2, rows=20_000), (pl.col("channel") == "shop") & (pl.col("x") > -1.2))
    assert "more labelled rows in channel web" in message(against(traffic(1), late_shop, **keys), "mix_shift")
    flagged_first = waiting(traffic(2), (pl.col("s") < 0.2) & (pl.col("x") > -1.5))
    assert against(traffic(1), flagged_first, **keys).findings.filter(severity="critical").is_empty()


def test_a_group_whose_labels_all_wait_is_still_a_group():
    frame = waiting(traffic(2, web_share=0.6), pl.col("channel") == "web")
    report = against(traffic(1), frame, **PENDING, threshold=0.2, segments=["channel"])
    web = {"dataset": "test", "segment": {"channel": "web"}}
    assert value(report, "flag_rate", **web) == pytest.approx((frame.filter(channel="web")["s"] >= 0.2).mean())
    assert "pending" in record(report, "roc_auc", **web)["note"] and drifts(report) == {"segment_drift"}
    assert "every label is pending" in render_page(report, "html")


@pytest.mark.parametrize("labelled", [0, 400])
@pytest.mark.parametrize("rule", [{"max_flags": 300}, {"max_flag_rate": 0.05}])
def test_a_budget_covers_the_pending_rows(rule, labelled):
    report = run(waiting(traffic(1), pl.int_range(pl.len()) >= labelled), score="s", **PENDING, threshold=rule)
    assert value(report, "flag_rate") == pytest.approx(0.05)


def test_labels_that_come_first_for_flagged_rows_are_pointed_out():
    typical, flagged_first = (waiting(traffic(1), where) for where in (LATE, pl.col("s") < 0.1))
    assert "atypical_labels" not in codes(run(typical, score="s", **PENDING, threshold=0.2), "findings")
    assert "not typical" in message(run(flagged_first, score="s", **PENDING, threshold=0.2), "atypical_labels")


@pytest.mark.parametrize("late", [pl.lit(True), pl.col("s") < 0.45, pl.col("y") == "fraud"])
def test_the_positive_class_carries_over(week, late):
    named = traffic(1).with_columns(y=pl.when(y=1).then(pl.lit("fraud")).otherwise(pl.lit("legit")))
    week("0", named, **PENDING)
    assert week("1", waiting(named, late), **PENDING).run.task.classes == ("legit", "fraud")


def test_a_pending_row_needs_no_cost_but_a_labelled_one_does():
    keys = PENDING | {"score": "s", "costs": {"false_positive": 1, "false_negative": "amount"}}
    frame = waiting(traffic(1).with_columns(amount=5.0), LATE, "^(y|amount)$")
    assert value(run(frame, **keys), "cost") == value(run(frame.head(400), **keys), "cost")
    with pytest.raises(InputError, match="amount"):
        run(waiting(frame, pl.int_range(pl.len()) == 3, "amount"), **keys)


def test_an_outage_among_the_pending_rows_blocks():
    frame = waiting(waiting(traffic(1), LATE), pl.int_range(pl.len()) >= 500, "s")
    gates = [{"metric": "flag_rate", "max": 0.5}]
    report = run(frame, score="s", on_missing={"label": "pending", "score": "drop"}, threshold=0.2, gates=gates)
    assert report.verdict == "fail" and "5,500 of the 5,600 pending rows" in report.gates["reason"].item()


def test_ignored_labels_are_not_pending():
    frame = waiting(traffic(1).with_columns(y=pl.when(pl.int_range(pl.len()) < 50).then(-100).otherwise("y")), LATE)
    (facts,) = run(frame, score="s", **PENDING, ignore_labels=[-100]).run.datasets
    assert (facts.rows, facts.rows_dropped, facts.rows_pending) == (350, 50, 5600)


def test_an_empty_set_of_labels_cannot_be_pending():
    frame = multilabel().with_columns(y=pl.lit("c0|c1"))
    with pytest.raises(InputError, match="cannot mean pending"):
        run(frame, **MULTILABEL | {"label": "y"}, task="multilabel", **PENDING)
