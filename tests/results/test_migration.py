"""A report that lacks the newer columns gets them from what it does hold."""

import json

import pytest

from evalreport import Report
from evalreport.render.pages import render_page
from tests.support import ROOT, TWO_MODELS, binary, run

NEWER = {"gates": "not_compared", "recommendations": "against_accuracy", "groups": "rarest_class_effective"}


@pytest.mark.parametrize("prevalence", [0.2, 0.5], ids=["accuracy misleads", "accuracy only ranks otherwise"])
def test_page_one_is_the_same_without_the_newer_columns(prevalence, tmp_path):
    gates = [{"metric": "f1", "min": 0.1}, {"metric": "roc_auc", "no_worse_than": "previous"}]
    models = {"a": {"score": "a", "threshold": 0.01}, "b": {"score": "b"}}
    report = run(binary(prevalence=prevalence), models=models, gates=gates, history=tmp_path / "history")
    saved = json.loads(report.to_json())
    # The first release also listed a metric that only ranks the models in another order.
    avoid = saved["recommendations"][0]["avoid"]
    proof = next((own["reason"] for own in avoid if own["metric"] == "accuracy"), "")
    avoid[:] = [{"metric": "accuracy", "reason": f"{proof} It ranks the models in another order.".strip()}]
    for table, column in NEWER.items():
        for record in saved[table]:
            del record[column]
    (tmp_path / "report.json").write_text(json.dumps(saved))
    older = Report.load(tmp_path)
    assert older.gates.equals(report.gates) and older.recommendations.drop("avoid").equals(
        report.recommendations.drop("avoid")
    )
    assert older.groups.equals(report.groups)
    page = render_page(older, "md")
    assert "2 checks of a and b were not compared" in page
    assert ("Accuracy alone would mislead" in page) == (prevalence == 0.2)


def test_the_first_release_s_report_still_warns_against_accuracy():
    page = render_page(Report.load(ROOT / "tests/fixtures/version_1"), "md")
    assert "Accuracy alone would mislead. Flagging nothing at all is 73.8% accurate" in page


def test_an_unknown_key_in_a_file_is_ignored(tmp_path):
    report = run(binary(50), **TWO_MODELS)
    (tmp_path / "report.json").write_text(report.to_json().replace('"standard_error"', '"later":1,"standard_error"'))
    assert Report.load(tmp_path).metrics.equals(report.metrics)


def test_a_report_without_the_costs_of_its_sweeps_gets_them_and_stays_comparable(tmp_path):
    keys = {
        "score": "a",
        "threshold": 0.3,
        "history": tmp_path,
        "gates": [{"metric": "cost", "no_worse_than": "previous"}],
    }
    costs = {"false_positive": 2, "false_negative": 7}
    report = run(binary(), **keys, costs=costs)
    saved = json.loads(report.to_json())
    del saved["run"]["config"]["costs"]["currency"], saved["run"]["config"]["metrics"]
    for record in saved["sweeps"]:
        del record["cost"]
    (tmp_path / report.run.run_id / "report.json").write_text(json.dumps(saved))
    assert Report.load(tmp_path / report.run.run_id).sweeps.equals(report.sweeps)
    in_euros, in_dollars = (run(binary(), **keys, costs=costs | {"currency": sign}) for sign in "€$")
    assert "No harm is shown" in in_euros.gates["reason"].item()
    assert "the costs changed" in in_dollars.gates["reason"].item()
