import json
import subprocess
import sys

import polars as pl
import pytest

from evalreport import Report
from evalreport.render.pages import render_page
from evalreport.results.store import load_metrics
from evalreport.storage import Location
from tests.monitoring.traffic import drifts, message, traffic
from tests.support import ROOT, TWO_MODELS, binary, run

PREVIOUS = {"gates": [{"metric": "roc_auc", "no_worse_than": "previous"}]}


def last_of(week, changes, **config):
    return [week(str(n), traffic(n, **own), **config) for n, own in enumerate(changes)][-1]


def test_a_slide_is_found_from_the_fifth_run_and_its_group_is_drawn(week):
    reports = [week(str(n), traffic(n, shop=2.2 - 0.2 * n), segments=["channel"]) for n in range(5)]
    assert ["steady_decline" in drifts(report) for report in reports] == [False] * 4 + [True]
    assert "clearest in channel shop" in message(reports[-1], "steady_decline")
    assert reports[-1].other_trends.filter(segment='{"channel": "shop"}', metric="roc_auc").height == 5
    assert "ROC AUC in channel shop" in render_page(reports[-1], "html", only="monitoring")


@pytest.mark.parametrize(
    "shops",
    [
        [2.2] * 6,
        [2.2] * 5 + [1],
        [2.2] * 7 + [0],
        [3.5] + [2.2] * 5,
        [1.4, 1.6, 1.8, 2, 2.2],
        [2.2, 2.2, 2, 1.8, 1.6, 1.4, 1.2, 1, 0.8, 2.3],
    ],
)
def test_no_change_one_bad_week_a_rise_and_a_recovery_are_no_steady_decline(week, shops):
    assert "steady_decline" not in drifts(last_of(week, [{"shop": shop} for shop in shops]))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([{"web_share": 0.1 + 0.15 * n} for n in range(6)], "the mix is the likely cause"),
        ([{"prevalence": 0.3 - 0.04 * n, "rows": 20_000} for n in range(6)], "which moves this metric too"),
    ],
)
def test_a_slide_that_the_rows_cause_is_not_put_down_to_the_model(week, changes, words):
    report = last_of(week, changes, segments=["channel"])
    assert words in message(report, "steady_decline") and "decline" not in report.recommendation("test").headline


def test_a_new_reference_settles_the_slide_before_it(week):
    last_of(week, [{"shop": 2.4 - 0.3 * n} for n in range(5)])
    assert "steady_decline" not in drifts(week("5", traffic(5, shop=1.2), reference={"run": "4"}))


def test_a_backfill_lands_in_its_own_place(week):
    week("jan", traffic(1, shop=1), as_of="2026-01-31"), week("mar", traffic(3, shop=3), as_of="2026-03-31")
    february = week("feb", traffic(2), as_of="2026-02-28T06:00:00+00:00", **PREVIOUS)
    assert "in run jan." in february.gates["reason"].item()
    assert week("feb", traffic(2)).trends["as_of"].to_list() == ["2026-01-31", "2026-02-28"]  # it keeps its date
    assert week("apr", traffic(4), as_of="2026-04-30").trends["run_id"].to_list() == ["jan", "feb", "mar", "apr"]


def test_a_date_that_is_run_again_takes_the_first_attempts_place(week):
    week("jan", traffic(1), as_of="2026-01-31"), week("feb", traffic(2, shop=3), as_of="2026-02-28")
    assert "in run jan." in week("feb-again", traffic(2), as_of="2026-02-28", **PREVIOUS).gates["reason"].item()
    assert week("mar", traffic(3), as_of="2026-03-31").trends["run_id"].to_list() == ["jan", "feb-again", "mar"]


def test_a_date_that_never_changes_still_leaves_runs_checked(week):
    week("1", traffic(1), as_of="2026-01-31", **PREVIOUS)
    assert week("2", traffic(2, shop=1), as_of="2026-01-31", **PREVIOUS).verdict == "fail"


def test_a_failed_second_attempt_does_not_hide_the_first(week):
    week("1", traffic(1), as_of="2026-01-31", **PREVIOUS), week("2", traffic(2, shop=1), as_of="2026-01-31", **PREVIOUS)
    assert (
        "in run 1."
        in week("3", traffic(3, shop=1), as_of="2026-02-28", **PREVIOUS).gates.filter("blocks")["reason"].item()
    )


def test_the_first_dated_run_is_checked_against_those_without_a_date(week):
    week("1", traffic(1), **PREVIOUS)
    verdicts = [week(day, traffic(2, shop=1), as_of=day, **PREVIOUS).verdict for day in ("2020-01-01", "2020-01-08")]
    assert verdicts == ["fail", "fail"]


def test_trends_show_ids_the_reference_and_the_gated_metrics(week):
    config = {"reference": {"run": "<b>0"}, "gates": [{"metric": "recall", "min": 0.1}], "threshold": 0.2}
    week("<b>0", traffic(0), **config)
    report = week("week-1", traffic(1), **config)
    assert set(report.other_trends["metric"]) == {"recall", "roc_auc", "psi"}
    assert report.trends["is_reference"].to_list() == [True, False]
    page = render_page(report, "html", only="monitoring")
    assert "&lt;b&gt;0</text>" in page and "<b>0" not in page and "the reference run" in page


def test_a_list_of_sections_without_monitoring_keeps_its_trend(week):
    config = {"report": {"sections": ["summary", "datasets"]}}
    assert "Across runs" in render_page(last_of(week, [{}, {}], **config), "html")


@pytest.mark.parametrize("layout", [str, lambda text: json.dumps(json.loads(text), indent=1)])
def test_an_excerpt_of_a_report_agrees_with_the_whole(tmp_path, layout):
    frame = binary().with_columns(metric=pl.when(g="x").then(pl.lit("f1")).otherwise(pl.lit('"metric":"f1"\n]')))
    report = run(frame, **TWO_MODELS, segments=["metric"], gates=[{"metric": "recall", "min": 0.99}])
    (path := tmp_path / "report.json").write_text(layout(report.to_json()))
    found = load_metrics(Location.of(path), ["f1"])
    assert found.metrics.filter(metric="f1").equals(report.metrics.filter(metric="f1"))
    assert found.groups.equals(report.groups) and found.verdict == "fail"
    assert found.sweeps.is_empty() == (layout is str)


@pytest.mark.slow
def test_the_weekly_example_tells_the_story_of_its_docs(tmp_path):
    subprocess.run([sys.executable, ROOT / "configs/weekly/play.py", tmp_path], check=True, capture_output=True)
    weeks = [Report.load(tmp_path / f"2026-W{number:02}") for number in range(1, 11)]
    causes = [sorted({"mix_shift", "model_decay"} & set(report.findings["code"])) for report in weeks]
    assert causes == [[]] * 4 + [["mix_shift"]] * 2 + [["model_decay"]] * 4
    assert [report.verdict for report in weeks] == ["pass"] * 7 + ["fail"] * 3
    assert [report.recommendation("week").action for report in weeks] == ["choose"] * 7 + ["reject"] * 3
    quoted = weeks[4].findings.filter(code="mix_shift")["gist"].item().partition(": ")[2]
    assert quoted and quoted in (ROOT / "docs/monitoring.md").read_text()
    assert weeks[-1].groups["pending_rows"][0] == 3200
