"""The HTML in headless Chromium."""

import pytest

pytestmark = pytest.mark.extras


def test_tables_sort_by_value(visit):
    table = visit().locator("#segments table").first
    for descending in (False, True):
        table.get_by_role("button", name="Rows").press("Enter")
        rows = [int(text.replace(",", "")) for text in table.locator("tbody td:nth-child(2)").all_inner_texts()]
        assert len(rows) == 3 and rows == sorted(rows, reverse=descending)


def test_a_phone_needs_no_sideways_scrolling(visit):
    page = visit(viewport={"width": 360, "height": 700})
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360


def test_the_page_is_complete_without_scripts(visit):
    page = visit(java_script_enabled=False)
    assert page.locator("#explorer-body").is_hidden() and page.locator("#curves svg.chart").count() == 2
    assert all(page.locator(link.get_attribute("href")).is_visible() for link in page.locator("nav a").all())
