"""The threshold explorer in headless Chromium."""

import json

import polars as pl
import pytest

from evalreport.wording import count, money, percent
from tests.support import binary, run, value

pytestmark = pytest.mark.extras
PRICED = {"false_positive": 0.25, "false_negative": "w", "currency": "€"}


def shown(page, *names):
    return [page.locator(f'[data-shows="{name}"]').inner_text() for name in names]


def test_the_explorer_shows_the_sweeps_counts_by_keyboard(visit, report):
    page = visit()
    assert shown(page, "tp", "fp") == [count(value(report, cell, model="a")) for cell in ("tp", "fp")]
    page.select_option("#explorer-model", "b")
    page.select_option("#explorer-segment", "g y")
    page.focus("#explorer-threshold")
    page.keyboard.press("End")
    dots = set()
    for point in report.sweeps.filter(model="b", segment=json.dumps({"g": "y"})).to_dicts():
        assert shown(page, "tp", "fp", "fn", "tn") == [count(point[cell]) for cell in ("tp", "fp", "fn", "tn")]
        assert shown(page, "recall", "cost") == [
            percent(point["tp"] / (point["tp"] + point["fn"])),
            count(2 * point["fp"] + 7 * point["fn"]),
        ]
        assert float(shown(page, "threshold")[0]) == pytest.approx(point["threshold"], rel=1e-5)
        dots.add(
            tuple(dot.get_attribute(axis) for dot in page.locator("#explorer circle").all() for axis in ("cx", "cy"))
        )
        page.keyboard.press("ArrowLeft")
    assert len(dots) > 30
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert shown(page, "tp") == [count(value(report, "tp", model="b", segment={"g": "y"}))]


@pytest.mark.parametrize("report", [PRICED], indirect=True)
def test_the_explorer_shows_each_rows_own_costs(visit, report):
    page = visit()
    page.select_option("#explorer-segment", "g y")
    page.focus("#explorer-threshold")
    page.keyboard.press("End")
    for point in report.sweeps.filter(model="a", segment=json.dumps({"g": "y"})).to_dicts():
        assert shown(page, "cost", "recall_by_value") == [money(point["cost"], "€"), percent(point["recall_by_value"])]
        page.keyboard.press("ArrowLeft")


def test_the_explorer_runs_from_few_points_to_many_for_a_scorecard(browser, tmp_path):
    frame = binary(1000).with_columns(points=(600 - 200 * pl.col("a")).round())
    page = browser.new_page()
    page.goto(run(frame, score="points", lower_is_positive=True, threshold=530).write(tmp_path, "html")[0].as_uri())
    assert shown(page, "threshold", "side") == ["530", "or below"]
    page.focus("#explorer-threshold")
    page.keyboard.press("ArrowRight")
    threshold, caught = map(int, shown(page, "threshold", "tp"))
    assert threshold > 530 and caught == frame.filter(pl.col("points") <= threshold)["y"].sum()
