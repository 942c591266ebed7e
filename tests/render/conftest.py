"""Headless Chromium, for the tests of the HTML."""

import shutil

import pytest

from tests.support import TWO_MODELS, binary, run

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
