"""The HTML in headless Chromium."""

import json

import polars as pl
import pytest

from evalreport.wording import percent
from tests.judge.test_decision import broken_in_x
from tests.support import TWO_MODELS, run

pytestmark = pytest.mark.extras
PHONE = {"viewport": {"width": 390, "height": 800}}
# The place on the screen of a point in an SVG's own units.
ON_SCREEN = """(own, [x, y]) => {
  const place = new DOMPoint(x, y).matrixTransform(own.ownerSVGElement.getScreenCTM());
  return [place.x, place.y];
}"""


@pytest.fixture(scope="module")
def report():
    frame = broken_in_x(1 - pl.col("a")).with_columns(
        g=pl.when(pl.int_range(6000) > 5990).then(pl.lit("tiny")).otherwise("g")
    )
    frame = frame.with_columns(amount=pl.col("w") ** 6)
    gates = [{"metric": "roc_auc", "no_worse_than": "baseline", "segments": ["g"]}]
    segments, costs = ["g", {"column": "amount", "bins": [5, 20, 100]}], {"false_positive": 2, "false_negative": 7}
    return run(frame, **TWO_MODELS, baseline="b", segments=segments, gates=gates, costs=costs, bands={"quantiles": 4})


def tip(page):
    return page.locator("#pointer").inner_text()


def point_at(page, element, x, y):
    element.scroll_into_view_if_needed()
    page.mouse.move(*element.evaluate(ON_SCREEN, [x, y]))


def test_every_chart_answers_the_pointer(visit):
    page = visit()
    charts = page.locator("section:not(#explorer) svg.chart, section:not(#explorer) svg.dots").all()
    for chart in charts:
        chart.hover()
        assert any(map(str.isdigit, tip(page))) and chart.locator("circle").count() == 1
    assert len(charts) > 20


def test_a_marker_answers_for_its_own_model_and_a_line_with_its_nearest_point(visit, report):
    page = visit()
    roc = page.locator("#curves svg.chart").nth(1)
    for marker in roc.locator(".point").all():
        marker.hover(force=True)
        assert tip(page) == marker.get_attribute("data-text")
    for line in roc.locator("[data-readout]").all():
        readout = json.loads(line.get_attribute("data-readout"))
        x, y, *_ = readout["points"][len(readout["points"]) // 3].split("|")
        point_at(page, line, float(x), float(y))
        sweep = report.sweeps.filter(model=readout["name"], segment="{}")
        rates = sweep.select(alarms=pl.col("fp") / pl.max("fp"), recall=pl.col("tp") / pl.max("tp")).rows()
        name, _, *shown = tip(page).splitlines()
        assert name == readout["name"]
        assert shown in [[f"False positive rate: {percent(x)}", f"Recall: {percent(y)}"] for x, y in rates]


def test_a_chart_answers_the_arrow_keys(visit):
    page, told = visit(), []
    page.locator("#curves svg.chart").first.focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
        told.append(tip(page))
    assert len(set(told)) == 4 and "Threshold" in told[-1]


def test_every_table_shows_that_it_sorts_and_does_so_by_value(visit):
    page = visit()
    tables = [
        own
        for own in page.locator("table:not(.matrix):visible").all()
        if own.locator("tbody").first.locator("tr").count() > 1
    ]
    for table in tables:
        button = table.locator("thead button").last
        assert "↕" in button.evaluate("own => getComputedStyle(own, '::after').content")
        column = button.evaluate("own => own.parentElement.cellIndex")
        for descending in (False, True):
            button.press("Enter")
            values = table.evaluate(
                "(own, at) => [...own.tBodies[0].rows].map(row => row.cells[at].dataset.sort)", column
            )
            known = [float(own) for own in values if own is not None]
            assert known == sorted(known, reverse=descending) and None not in values[: len(known)]
    assert len(tables) > 15


def test_bins_sort_by_their_place(visit):
    table = visit().locator("#segments table", has_text="100 or more").first
    for _ in range(2):
        table.get_by_role("button", name="amount").click()
    assert table.locator("tbody th").all_inner_texts() == ["100 or more", "20 to under 100", "5 to under 20", "under 5"]


def test_a_metric_puts_the_models_in_its_order(visit):
    table, orders = visit().locator("#metrics table").first, []
    for _ in range(2):
        table.get_by_role("button", name="Cost per row").click()
        costs = [float(cell.get_attribute("data-sort")) for cell in table.locator("tbody tr").first.locator("td").all()]
        orders.append((table.locator("thead bdi").all_inner_texts(), costs == sorted(costs)))
    assert orders == [(["a", "b"], True), (["b", "a"], False)]


def test_a_failed_check_and_a_finding_lead_to_their_evidence(visit):
    page = visit()
    page.locator("#summary .failure a").click()
    check = page.locator("tr:has(> :target)")
    assert "The ROC AUC of a in g x" in check.inner_text()
    for link in (check.locator("a"), page.locator("#appendix .findings a").first):
        link.first.click()
        assert page.locator(":target").inner_text() == "x" and 0 < page.locator(":target").bounding_box()["y"] < 700
    page.locator("#segments-gaps-between-groups a").click()
    assert page.url.endswith("#segments-gaps-between-groups")


def test_a_phone_shows_every_plotted_point_and_no_text_over_another(visit):
    page = visit(**PHONE)
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390
    rights = page.locator("svg.dots .point").evaluate_all("all => all.map(own => own.getBoundingClientRect().right)")
    assert len(rights) > 15 and max(rights) < 390
    assert page.locator("#gates th", has_text="undecided").count()
    cells = page.locator("th:visible, td:visible")
    assert (
        cells.evaluate_all(
            "all => all.filter(own => own.scrollWidth > own.clientWidth + 1).map(own => own.textContent)"
        )
        == []
    )


def test_printing_keeps_the_shading_of_the_matrices(visit):
    page = visit()
    page.emulate_media(media="print")
    cell = page.locator("#confusion td[style]").first
    assert cell.evaluate("own => getComputedStyle(own).printColorAdjust") == "exact"


def test_the_page_is_complete_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert page.locator("#explorer-body").is_hidden() and page.locator("#curves svg.chart").count() == 2
    assert page.locator("#curves .point title").count() == 4
    assert all(page.locator(link.get_attribute("href")).is_visible() for link in page.locator("nav a").all())
