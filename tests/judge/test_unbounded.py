"""The judge and page one go by a metric's record, whatever its bounds and its ideal value."""

import math
from dataclasses import replace

import polars as pl
import pytest

from evalreport.judge.estimates import Estimates
from evalreport.judge.skill import skill
from evalreport.metrics import CATALOGUE, PER_CLASS
from evalreport.metrics.counts import FN, FP, TN, TP
from evalreport.metrics.formulas import OfCounts
from evalreport.render.page_one.scale import Scale
from evalreport.render.pages import render_page
from evalreport.render.view import View
from evalreport.results import Results
from evalreport.results.reading import Measure
from tests.support import binary, run


@pytest.fixture
def view(monkeypatch):
    """Of a weak MCC on few rows, which is then taken to have no bounds."""
    report = run(binary(60), score="a", primary_metric="mcc")
    weak = {"value": 0.05, "low": -0.2, "high": 0.3, "effective_rows": 12.0}
    metrics = report.metrics.with_columns(
        pl.when(metric="mcc").then(value).otherwise(column).alias(column) for column, value in weak.items()
    )
    monkeypatch.setitem(CATALOGUE, "mcc", replace(CATALOGUE["mcc"], bounds=(-math.inf, math.inf), ideal=None))
    return View(Results(report.run, {**report.tables, "metrics": metrics}), "test", "md")


def test_few_rows_do_not_make_the_error_infinite(view):
    estimate = Estimates(view, Measure("mcc")).uncertain(("a", "{}"))
    assert (estimate.error_below, estimate.error_above) == pytest.approx((0.25 / view.z, 0.25 / view.z))


def test_a_wide_interval_is_not_taken_for_no_skill(view):
    assert skill(view, "a", Measure("mcc")).standing == "unclear"


def test_no_perfect_score_is_named_without_an_ideal(view):
    assert Scale(view).sentence == "Prediction quality is MCC. Higher is better. With no skill it is 0."


def test_page_one_promises_no_interval_where_the_metric_has_none():
    pages = [render_page(run(binary(), score="a", primary_metric=name), "md") for name in ("ks", "roc_auc")]
    assert ["where the true value lies" in page for page in pages] == [False, True]


@pytest.mark.parametrize(("rows", "verdict"), [(200, "fail"), (8, "pass")])
def test_a_ratio_that_a_model_leaves_undefined_blocks_where_the_group_has_rows_enough(rows, verdict, monkeypatch):
    odds_ratio = replace(CATALOGUE["mcc"], formula=OfCounts(TP * TN / (FP * FN)), bounds=(0, math.inf), ideal=None)
    for catalogue in (CATALOGUE, PER_CLASS):
        monkeypatch.setitem(catalogue, "mcc", odds_ratio)
    row = pl.int_range(pl.len())
    sound = pl.select(y=pl.int_range(4000) % 2, g=pl.lit("sound")).with_columns(p=(pl.col("y") + (row % 11 == 0)) % 2)
    collapsed = sound.head(rows).with_columns(g=pl.lit("collapsed"), p=(row > 0).cast(pl.Int64))  # all but one negative
    gates = [{"metric": "mcc", "min": 10, "segments": "all"}]
    report = run(pl.concat([sound, collapsed]), prediction="p", segments=["g"], gates=gates)
    assert report.gates["status"].to_list().count("undecided") == 1 and report.verdict == verdict
