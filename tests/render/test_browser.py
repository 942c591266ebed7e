"""The HTML in headless Chromium."""

import json
import shutil

import polars as pl
import pytest

from evalreport.wording import count, money, percent
from tests.support import TWO_MODELS, binary, run, value

pytestmark = pytest.mark.extras
PRICED = {"false_positive": 0.25, "false_negative": "w", "currency": "€"}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def report(request):
    costs = getattr(request, "param", {"false_positive": 2, "false_negative": 7})
    return run(binary(3000), **TWO_MODELS, baseline="b", segments=["g"], costs=costs)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser, report, tmp_path):
    address, requests, complaints = report.write(tmp_path, "html")[0].as_uri(), [], []

    def visit(**options):
        page = browser.new_page(**options)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(address)
        return page

    yield visit
    assert not complaints and {url for url in requests if not url.startswith("data:")} == {address}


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


def test_tables_sort_by_value(visit):
    table = visit().locator("#segments table").first
    for descending in (False, True):
        table.get_by_role("button", name="Rows").press("Enter")
        rows = [int(text.replace(",", "")) for text in table.locator("tbody td:nth-child(2)").all_inner_texts()]
        assert len(rows) == 3 and rows == sorted(rows, reverse=descending)


def test_a_phone_needs_no_sideways_scrolling(visit):
    page = visit(viewport={"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    before = shown(page, "tp")
    page.locator("#explorer-threshold").click(position={"x": 5, "y": 5})
    assert shown(page, "tp") != before


def test_the_page_is_complete_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert page.locator("#explorer-body").is_hidden() and page.locator("#curves svg.chart").count() == 2
    assert all(page.locator(link.get_attribute("href")).is_visible() for link in page.locator("nav a").all())


def test_the_explorer_runs_from_few_points_to_many_for_a_scorecard(browser, tmp_path):
    frame = binary(1000).with_columns(points=(600 - 200 * pl.col("a")).round())
    page = browser.new_page()
    page.goto(run(frame, score="points", lower_is_positive=True, threshold=530).write(tmp_path, "html")[0].as_uri())
    assert shown(page, "threshold", "side") == ["530", "or below"]
    page.focus("#explorer-threshold")
    page.keyboard.press("ArrowRight")
    threshold, caught = map(int, shown(page, "threshold", "tp"))
    assert threshold > 530 and caught == frame.filter(pl.col("points") <= threshold)["y"].sum()
