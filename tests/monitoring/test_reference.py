import json
import shutil
from xml.etree import ElementTree

import polars as pl
import pytest

import evalreport
from evalreport import InputError, Report
from evalreport.render.pages import render_page
from tests.monitoring.traffic import STREAMING, against, message, traffic, waiting
from tests.support import MULTILABEL, ROOT, TWO_MODELS, binary, command, multilabel, project, run, value

GATE = {"metric": "roc_auc", "no_worse_than": "reference", "margin": 0.02}
PINNED = {"reference": {"run": "0"}, "gates": [GATE]}


def test_a_pinned_run_catches_what_small_steps_hide(week):
    gates = [GATE | {"no_worse_than": "previous"}, GATE | {"severity": "warn"}]
    reports = [week(str(n), traffic(1, shop=2.2 - 0.12 * n), **PINNED | {"gates": gates}) for n in range(6)]
    assert reports[0].gates["not_compared"].all() and "This run is the reference" in render_page(reports[0], "md")
    assert reports[-1].gates.select("status", "blocks", "warns").rows() == [
        ("pass", False, False),
        ("fail", False, True),
    ]


def test_a_warning_shows_everywhere_and_fails_nothing(tmp_path):
    config = project(tmp_path, gates=[{"metric": "roc_auc", "min": 0.99, "severity": "warn", "models": ["a"]}])
    result = command("run", config, "--format", "md,junit,html")
    assert result.exit_code == 0 and "Gates passed, with 1 warning" in result.stdout
    assert "A gate warns" in command("run", config, "--quiet", "--format", "md,junit,html").stderr
    out = tmp_path / "report"
    assert "Warning: The ROC AUC of a" in (out / "summary.md").read_text() and command("gate", out).exit_code == 0
    junit = ElementTree.parse(out / "junit.xml").getroot()
    assert (junit.get("failures"), junit.get("skipped"), Report.load(out).verdict) == ("0", "1", "pass")


def test_an_unknown_reference_lists_the_saved_runs(week):
    week("january", traffic(1)), week("february", traffic(2))
    with pytest.raises(InputError, match=r"no run 'march'.*It holds: january, february"):
        week("april", traffic(3), reference={"run": "march"})


def test_a_damaged_reference_is_refused(week, tmp_path):
    week("0", traffic(1))
    (entry := tmp_path / "history/0/report.json").write_text(entry.read_text()[:6000])
    with pytest.raises(InputError, match="cannot be read"):
        week("1", traffic(2), **PINNED)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"models": {"renamed": {}}}, "no model 'renamed'"),
        ({"positive": "0", "score_for": "1"}, "the positive class changed"),
        ({"segments": ["region"]}, "not split by this column"),
    ],
)
def test_nothing_that_the_reference_lacks_passes(week, keys, why):
    week("0", traffic(1))
    where = {"segments": keys.get("segments")}
    gates = [GATE | where, {"metric": "psi", "max": 0.25} | where]
    checks = week("1", traffic(2), **PINNED | keys | {"gates": gates}).gates
    assert checks["blocks"].all() and checks["reason"].str.contains(why, literal=True).all()


def test_a_new_group_is_listed_as_undecided(week):
    config = PINNED | {"segments": ["channel"], "gates": [GATE | {"segments": ["channel"]}]}
    week("0", traffic(1, web_share=0), **config)
    assert week("1", traffic(2), **config).gates.select("status", "blocks").rows() == [
        ("pass", False),
        ("undecided", False),
    ]


def test_a_gate_that_could_check_no_group_blocks(week):
    config = PINNED | {"segments": ["channel"], "gates": [GATE | {"segments": ["channel"]}]}
    week("0", traffic(1), **config)
    assert week("1", traffic(2).with_columns(pl.col("channel").str.to_uppercase()), **config).verdict == "fail"


def test_a_group_whose_labels_the_reference_still_awaited_blocks(week):
    config = PINNED | {"segments": ["region"], "gates": [GATE | {"segments": ["region"]}]}
    week("0", waiting(traffic(1), pl.col("region") == "w"), **config, on_missing={"label": "pending"})
    assert "were still pending" in week("1", traffic(2), **config).gates.filter("blocks")["reason"].item()


def test_damaged_deciles_are_refused(week, tmp_path):
    week("0", traffic(1))
    saved = json.loads((entry := tmp_path / "history/0/report.json").read_text())
    del saved["deciles"][4]
    entry.write_text(json.dumps(saved))
    with pytest.raises(InputError, match="deciles of run 0 are damaged"):
        week("1", traffic(2), **PINNED)


def test_a_run_of_format_version_1_serves_for_all_that_it_holds(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/version_1", tmp_path / "week-2")
    saved = Report.load(tmp_path / "week-2")
    column = saved.groups["column"][1]
    groups = saved.groups.filter(column=column)["group"]
    frame = binary(900).with_columns(groups.sample(900, with_replacement=True, seed=0).alias(column))
    config = {"label": saved.run.config["label"], "models": {"a": {"score": "a"}}, "segments": [column]}
    config |= {"history": tmp_path, "reference": {"run": "week-2"}, "threshold": "reference"}
    config["gates"] = [GATE | {"margin": 0.2}, {"metric": "psi", "max": 0.25}]
    report = evalreport.evaluate(config, {"test": frame.rename({"y": config["label"]})})
    assert value(report, "threshold") == value(saved, "threshold", model="a")
    assert report.gates["status"].to_list() == ["pass", "undecided"] and report.verdict == "fail"
    assert report.stability.filter(column=column)["psi"].item() < 0.1 and not report.changes["within"].has_nulls()
    assert "without the deciles" in message(report, "reference_lacks") and "What changed" in render_page(report, "html")


def test_a_report_holds_no_more_for_more_rows():
    sizes = [run(traffic(1, rows=rows), score="s").deciles.height for rows in (1000, 50_000)]
    assert sizes == [10, 10]


def test_the_references_threshold_is_used_again(week):
    config = {"reference": {"run": "0"}, "threshold": "reference"}
    first, later = week("0", traffic(1), **config), week("1", traffic(2, shop=1), **config)
    assert first.thresholds.filter("chosen")["rule"].item() == "max_f1"
    assert value(later, "threshold") == value(first, "threshold") and later.warnings.is_empty()
    for keys, why in [({"models": {"new": {}}}, "no model 'new'"), ({"score_type": "logit"}, "kind of score")]:
        with pytest.raises(InputError, match=why):
            week("2", traffic(3), **config, **keys)


def test_each_label_takes_its_threshold_from_a_reference_dataset():
    report = against(multilabel(seed=1), multilabel(seed=2), **MULTILABEL, threshold="reference")
    then, now = (report.thresholds.filter(dataset=name)["threshold"] for name in ("train", "test"))
    assert then.equals(now) and then.n_unique() == 6


def test_the_dataset_that_is_tuned_on_is_compared_with_the_reference_too():
    frames = {name: traffic(seed) for seed, name in enumerate(("train", "valid", "test"))}
    config = {"label": "y", "score": "s", "tune_on": "valid", "reference": {"dataset": "train"}}
    report = evalreport.evaluate(config, frames)
    assert report.stability["dataset"].to_list() == ["valid", "test"]
    assert report.metrics.filter(metric="threshold")["value"].n_unique() == 1


@pytest.mark.parametrize("mode", [{}, STREAMING])
def test_a_budget_of_flags_is_used_in_full_and_tunes_nothing(mode):
    report = run(binary(), score="a", threshold={"max_flags": 60}, **mode)
    assert value(report, "threshold") == binary()["a"].sort(descending=True)[59] and report.warnings.is_empty()


def test_replacing_the_reference_with_other_data_is_pointed_out(week):
    reports = [week("0", traffic(seed), reference={"run": "0"}) for seed in (1, 1, 2)]
    assert ["reference_replaced" in report.findings["code"] for report in reports] == [False, False, True]


def test_a_reference_with_only_its_flagged_rows_labelled_blocks(week):
    week("0", waiting(traffic(1), pl.col("s") < 0.1), threshold=0.2, on_missing={"label": "pending"}, **PINNED)
    assert "incomplete and not typical" in week("1", traffic(2), **PINNED).gates.filter("blocks")["reason"].item()


@pytest.mark.parametrize("mode", [{}, STREAMING])
@pytest.mark.parametrize("baseline", [{"score": "b"}, {"score": "b", "threshold": 0.4}, {"prediction": "flag"}])
def test_a_model_can_match_the_baselines_flag_rate(baseline, mode):
    frame, models = binary().with_columns(flag=pl.col("b") > 0.3), {"a": {"score": "a"}, "b": baseline}
    report = run(frame, models=models, baseline="b", threshold={"match": "baseline"}, **mode)
    assert value(report, "flag_rate", model="a") == value(report, "flag_rate", model="b")


def test_tied_scores_never_flag_more_than_the_baseline():
    report = run(binary(decimals=1), **TWO_MODELS, baseline="b", threshold={"match": "baseline"})
    below = binary(decimals=1).filter(pl.col("a") < value(report, "threshold", model="a"))["a"].max()
    one_lower = (binary(decimals=1)["a"] >= below).mean()
    assert value(report, "flag_rate", model="a") <= value(report, "flag_rate", model="b") < one_lower


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"reference": "train"}, "{run: train} or {dataset: train}"),
        ({"reference": {"run": "1"}}, "Name a folder under history"),
        ({"reference": {"dataset": "test"}}, "compared with itself"),
        ({"reference": {"run": "1", "dataset": "test"}}, "either run or dataset"),
        ({"threshold": "reference"}, "Name one, as in reference"),
        ({"threshold": {"match": "baseline"}}, "Name a model under baseline"),
        ({"threshold": {"max_flags": 0.05}}, "max_flag_rate a share"),
        ({"gates": [GATE]}, "Name one, as in reference"),
        ({"gates": [{"metric": "psi", "max": 0.2}]}, "needs a reference"),
        ({"on_missing": "pending"}, "write on_missing: {label: pending}"),
        ({"as_of": "03/02/2026"}, "a date such as"),
    ],
)
def test_a_config_that_cannot_work_says_why(tmp_path, keys, words):
    result = command("check", project(tmp_path, **keys))
    assert result.exit_code == 2 and words in " ".join(result.stderr.split())
