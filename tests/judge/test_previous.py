import json
from pathlib import Path

import polars as pl
import pytest

import evalreport
from evalreport import InputError
from evalreport.render.pages import render_page
from tests.support import binary, codes

PREVIOUS = {"metric": "roc_auc", "no_worse_than": "previous"}
IN_GROUPS = {"segments": ["g"], "gates": [PREVIOUS | {"segments": ["g"]}]}


def scored(separation):
    return binary(3000, separations=(separation, 1))


@pytest.fixture
def week(tmp_path):
    def week(run_id, data, **config):
        frames = data if isinstance(data, dict) else {"test": data if isinstance(data, pl.DataFrame) else scored(data)}
        config = {"label": "y", "score": "a", "history": tmp_path, "gates": [PREVIOUS]} | config
        return evalreport.evaluate(config, frames, run_id=run_id)

    return week


def test_a_failed_run_never_becomes_the_reference(week):
    verdicts = [week(*one).verdict for one in (("1", 2), ("2", 1), ("3", 1), ("4", 1.98))]
    assert verdicts == ["pass", "fail", "fail", "pass"]


def test_running_an_id_again_replaces_it(week, tmp_path):
    week("../a/B:1", 2)
    assert week("../a/B:1", 1).verdict == "pass"
    assert week("next", 1).trends["run_id"].to_list() == ["../a/B:1", "next"]
    assert len(list(tmp_path.glob("*/report.json"))) == 2


def test_an_id_that_is_run_again_keeps_its_place(week):
    week("1", 1), week("2", 1.5), week("3", 2)
    for _ in range(2):
        again = week("2", 1.5)
        assert "in run 1." in again.gates["reason"].item() and again.trends["run_id"].to_list() == ["1", "2"]
    latest = week("4", 1.5)
    assert latest.verdict == "fail" and latest.trends["run_id"].to_list() == ["1", "2", "3", "4"]


def test_page_one_says_what_was_not_compared(week):
    first, second = week("1", 2), week("2", 2)
    renamed = week("3", 1, models={"new": {}}, **IN_GROUPS)
    for medium in ("html", "md"):
        said = ["not compared" in render_page(report, medium, only="summary") for report in (first, second, renamed)]
        assert said == [True, False, True]


def test_the_primary_dataset_is_matched_whatever_its_name(week):
    week("1", {"train": scored(1), "march": scored(2)})
    report = week("2", {"march": scored(2), "april": scored(1)})
    assert report.verdict == "fail" and report.trends.filter(dataset="april")["run_id"].to_list() == ["1", "2"]


def test_another_dataset_that_the_earlier_run_lacks_blocks(week):
    week("1", 2)
    report = week("2", {"valid": scored(1), "test": scored(2)}, gates=[PREVIOUS | {"dataset": "valid"}])
    assert report.verdict == "fail" and "no dataset 'valid'" in report.gates["reason"].item()


def test_quantile_groups_are_matched_by_position_also_in_a_crossing(week):
    config = {"segments": [["h", {"column": "w", "quantiles": 3}]], "gates": [PREVIOUS | {"segments": [["h", "w"]]}]}
    week("1", 2, **config)
    cell = (pl.col("h") == "q") & (pl.col("w") > pl.col("w").quantile(0.7))
    shifted = scored(2).with_columns(a=pl.when(cell).then(1 - pl.col("a")).otherwise("a"), w=pl.col("w") * 7)
    checks = week("2", shifted, **config).gates
    failed = json.loads(checks.filter("blocks")["segment"].item())
    assert failed["h"] == "q" and failed["w"].startswith(">=") and not checks["limit"].has_nulls()


def test_quantile_groups_are_matched_when_ties_merge_their_cuts(week):
    config = {"segments": [{"column": "w", "quantiles": 4}], "gates": [PREVIOUS | {"segments": ["w"]}]}
    rank = pl.int_range(3000)
    assert week("1", scored(2).with_columns(w=rank.clip(1600)), **config).gates.height == 3
    dead_top = scored(2).with_columns(w=rank, a=pl.when(rank < 2250).then("a").otherwise(0.5))
    checks = week("2", dead_top, **config).gates
    assert checks["blocks"].to_list() == [False, False, False, True] and not checks["limit"].has_nulls()


def lucky_in_x(positives):
    """A perfect ROC AUC there, on a few positives."""
    kept = (pl.col("g") != "x") | (pl.int_range(pl.len()).over("g", "y") < pl.when(y=1).then(positives).otherwise(50))
    return scored(2).filter(kept).with_columns(a=pl.when(g="x").then(pl.col("y")).otherwise("a"))


@pytest.mark.parametrize("positives", [1, 3])
def test_a_lucky_reference_fails_no_healthy_model(week, positives):
    week("1", lucky_in_x(positives), **IN_GROUPS)
    assert week("2", 2, **IN_GROUPS).verdict == "pass"


@pytest.mark.parametrize(("positives", "separation", "verdict"), [(3, 2, "pass"), (200, 1, "fail")])
def test_a_perfect_value_that_was_saved_without_an_interval_gets_one(week, tmp_path, positives, separation, verdict):
    week("1", lucky_in_x(positives), **IN_GROUPS)
    saved = json.loads((entry := tmp_path / "1" / "report.json").read_text())
    for record in saved["metrics"]:  # as version 0.1.0 saved them
        del record["effective_rows"]
        if record["metric"] == "roc_auc" and record["value"] == 1:
            record |= {"low": None, "high": None}
    entry.write_text(json.dumps(saved))
    assert week("2", separation, **IN_GROUPS).gates.filter(segment='{"g": "x"}')["status"].item() == verdict


@pytest.mark.parametrize("rows", [0, 8])
def test_a_group_that_skips_a_run_or_dwindles_in_it_is_compared_with_the_run_before(week, rows):
    week("1", 2, **IN_GROUPS)
    week("2", scored(2).filter((pl.col("g") != "x") | (pl.int_range(pl.len()).over("g") < rows)), **IN_GROUPS)
    back = scored(2).with_columns(a=pl.when(g="x").then(0.5).otherwise("a"))
    assert "in run 1." in week("3", back, **IN_GROUPS).gates.filter("blocks")["reason"].item()


def test_a_damaged_entry_warns_and_is_skipped(week, tmp_path):
    week("1", 2), week("2", 2)
    (saved := tmp_path / "2" / "report.json").write_text(saved.read_text()[:5000])
    report = week("3", 1)
    assert "history_entry_skipped" in codes(report) and "in run 1." in report.gates["reason"].item()


@pytest.mark.parametrize("config", [{}, IN_GROUPS])
def test_a_history_with_only_damaged_entries_blocks_until_they_are_mended(week, tmp_path, config):
    week("1", 2, **config)
    (tmp_path / "1" / "report.json").write_text("garbage")
    for run_id in ("2", "3"):  # the first blocked run must not unblock the second
        checks = week(run_id, 1, **config).gates
        assert checks["blocks"].all() and "restore or delete '1'" in checks["reason"][0]
    assert week("1", 2, **config).verdict == "pass"


@pytest.mark.parametrize("config", [{}, IN_GROUPS])
def test_runs_that_are_not_comparable_are_marked_and_block(week, config):
    week("1", 2, **config)
    report = week("2", 2, positive=0, score_for=1, **config)
    assert report.trends["note"].to_list() == ["the positive class changed", None]
    assert set(report.gates["status"]) == {"undecided"} and report.verdict == "fail"


@pytest.mark.parametrize(("key", "setting"), [("ignore_labels", [-100]), ("stray_predictions", "drop")])
def test_runs_that_leave_out_other_rows_are_not_comparable(week, key, setting):
    week("1", 2)
    assert week("2", 2, **{key: setting}).trends["note"].to_list() == [f"{key} changed", None]


def test_a_value_that_was_removed_from_an_entry_is_not_new(week, tmp_path):
    week("1", 2, **IN_GROUPS)
    (entry := tmp_path / "1" / "report.json").write_text(entry.read_text().replace('"roc_auc"', '"gini"'))
    assert week("2", 1, **IN_GROUPS).gates["blocks"].all()


def test_each_gate_is_comparable_by_its_own_metrics_settings(week):
    gates = [PREVIOUS | {"metric": metric} for metric in ("roc_auc", "f_beta", "cost")]
    week("1", 2, gates=gates, costs={"false_positive": 1, "false_negative": 5})
    report = week("2", 2, gates=gates, costs={"false_positive": 1, "false_negative": 6}, beta=2)
    assert report.gates["status"].to_list() == ["pass", "pass", "undecided"]


@pytest.mark.parametrize("text", ['{"format_version": 1}', '{"a": 1}\n{"a": 2}\n'])
def test_a_users_file_in_the_history_folder_is_not_replaced(week, tmp_path, text):
    (tmp_path / "notes").mkdir()
    (mine := tmp_path / "notes" / "report.json").write_text(text)
    with pytest.raises(InputError, match="not written by evalreport"):
        week("notes", 2)
    assert mine.read_text() == text


def test_an_entry_that_may_not_be_opened_is_not_an_absent_one(week, tmp_path, monkeypatch):
    def refusing(call):
        def refuse(path, *arguments, **options):
            if path.parent.name == "1":
                raise PermissionError(13, "Permission denied")
            return call(path, *arguments, **options)

        return refuse

    week("1", 2)
    for name in ("stat", "open"):  # permissions do not bind root
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    report = week("2", 1)
    assert report.verdict == "fail" and "Permission denied" in report.warnings["message"][-1]


@pytest.mark.parametrize(
    ("old", "new"), [('"< ', '"under '), ('"run_id": "1"', '"run_id": "\\ud800"'), ('"column": "w"', '"column": []')]
)
def test_an_entry_whose_groups_or_id_cannot_be_read_is_damaged(week, tmp_path, old, new):
    config = {"segments": [{"column": "w", "quantiles": 2}], "gates": [PREVIOUS | {"segments": ["w"]}]}
    week("1", 2, **config)
    (entry := tmp_path / "1" / "report.json").write_text(entry.read_text().replace(old, new))
    assert "history_entry_skipped" in codes(week("2", 2, **config))
