"""The threshold explorer in headless Chromium."""

import json
import re
from urllib.parse import parse_qsl

import polars as pl
import pytest

from evalreport.render.pages import render_page
from evalreport.wording import count, money, percent
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, run, value

pytestmark = pytest.mark.extras
PRICED = {"false_positive": 0.25, "false_negative": "w", "currency": "€"}
CELLS = ("tp", "fp", "fn", "tn")
PHONE = {"width": 390, "height": 800}
RELEASED_TEMPLATE = (ROOT / "tests/fixtures/version_1_templates/explorer.html.j2").read_text()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a report of the test's own, and fails on any script error."""
    pages, complaints = [], []

    def open_report(report, fragment="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto(report.write(tmp_path / str(len(pages)), "html")[0].as_uri() + fragment)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not complaints


def shown(page, *names):
    return [page.locator(f'[data-shows="{name}"]').inner_text() for name in names]


def type_in(page, field, text):
    page.get_by_label(f"Go to {field}").fill(text)
    page.get_by_label(f"Go to {field}").press("Enter")


def pick(page, **menus):
    for menu, option in menus.items():
        page.select_option(f"#explorer-{menu}", option)


def whole_view(page):
    controls = [page.input_value(f"#explorer-{name}") for name in ("model", "segment", "threshold")]
    return [*controls, *shown(page, "threshold", *CELLS)]


def in_address(page):
    return dict(parse_qsl(page.evaluate("() => location.hash").partition("?")[2]))


def wait_until_at(page, anchor):
    from playwright.sync_api import expect

    expect(page.locator(anchor)).to_be_in_viewport()


def assert_reproduced(page, frame, score, truth="y", weight=None):
    """Counts the rows afresh at the threshold on show."""
    threshold, side = shown(page, "threshold", "side")
    flagged = pl.col(score) >= float(threshold) if side == "or above" else pl.col(score) <= float(threshold)
    positive = pl.col(truth) == 1
    cells = [flagged & positive, flagged & ~positive, ~flagged & positive, ~flagged & ~positive]
    sums = [frame.filter(cell)[weight].sum() if weight else frame.filter(cell).height for cell in cells]
    assert shown(page, *CELLS) == list(map(count, sums))


def on_chart(page, index, x, y):
    """Where two rates lie on the screen."""
    chart = page.locator("#explorer svg.chart").nth(index)
    chart.scroll_into_view_if_needed()
    box, (left, top, right, bottom) = chart.bounding_box(), map(float, chart.get_attribute("data-area").split())
    scale = box["width"] / 330
    return box["x"] + scale * (left + x * (right - left)), box["y"] + scale * (bottom - y * (bottom - top))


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
        assert float(shown(page, "threshold")[0]) == point["threshold"]
        dots.add(
            tuple(dot.get_attribute(axis) for dot in page.locator("#explorer .stop").all() for axis in ("cx", "cy"))
        )
        page.keyboard.press("ArrowLeft")
    assert len(dots) > 30
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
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


@pytest.mark.parametrize("way", ["back", "reload", "link"])
def test_the_view_outlasts_leaving_the_page(open_report, report, way):
    page = open_report(report)
    pick(page, model="b", segment="g y")
    type_in(page, "recall", "90")
    view, address = whole_view(page), page.url
    assert in_address(page) == {"model": "b", "group": "g y", "threshold": view[3]}
    if way == "reload":
        page.reload()
    else:
        page.goto("about:blank")
        page.go_back() if way == "back" else page.goto(address)
    assert whole_view(page) == view and page.url == address
    wait_until_at(page, "#explorer-threshold")
    page.press("#explorer-threshold", "ArrowRight")
    assert float(shown(page, "threshold")[0]) > float(view[3])
    assert_reproduced(page, binary(3000).filter(g="y"), "b")


def test_a_long_drag_ends_up_in_the_address(open_report, report):
    page = open_report(report)
    entries = page.evaluate("() => history.length")
    page.evaluate(
        """() => {
            window.changes = 0;
            navigation.addEventListener("currententrychange", () => changes++);
            const slider = document.getElementById("explorer-threshold");
            for (let step = 0; step < 500; step++) {
                slider.value = step % 90;
                slider.dispatchEvent(new Event("input"));
            }
        }"""
    )
    page.wait_for_url(re.compile(f"threshold={shown(page, 'threshold')[0]}$"))
    assert page.evaluate("() => history.length") == entries
    assert page.evaluate("() => changes") == 1  # Playwright lifts the browser's own limit on them


def test_links_in_the_page_scroll_and_keep_the_view(open_report, report):
    page = open_report(report)
    pick(page, model="b", segment="g z")
    page.press("#explorer-threshold", "ArrowLeft")
    view = whole_view(page)
    page.press('nav a[href="#metrics"]', "Enter")
    page.wait_for_url(re.compile(r"#metrics\?model=b"))
    wait_until_at(page, "#metrics h2")
    page.keyboard.press("Tab")
    assert page.evaluate("() => document.activeElement.closest('section').id") == "metrics"
    page.reload()
    wait_until_at(page, "#metrics h2")
    assert whole_view(page) == view
    page.go_back()
    wait_until_at(page, "#explorer-threshold")
    assert whole_view(page) == view and in_address(page)["threshold"] == view[3]


def test_a_link_in_the_page_can_hold_a_view(open_report, report):
    page = open_report(report)
    page.locator("nav a").first.evaluate("link => link.setAttribute('href', '#explorer?model=b&group=g+x')")
    for _ in range(2):
        page.evaluate("() => scrollTo(0, 0)")
        page.locator("nav a").first.click()
        wait_until_at(page, "#explorer-threshold")
        page.wait_for_url(re.compile(r"#explorer\?model=b"))
        assert whole_view(page)[:2] == ["b", "g x"]


@pytest.mark.parametrize(
    "query", ["model=gone&threshold=0.9", "group=%E0%A4%A&threshold=x", "threshold=1e999", "threshold=", "=&&?"]
)
def test_a_faulty_address_gives_the_default_view(open_report, report, query):
    assert whole_view(open_report(report, f"#explorer?{query}")) == whole_view(open_report(report))


def test_odd_names_stay_text_and_survive_the_address(open_report):
    name, frame = "<b>a&b=c?#%  北", binary()
    frame = frame.with_columns(pl.col("g").replace({"x": "h p", "y": name}), pl.col("h").alias("g h"))
    models = {"a": {"score": "a"}, name: {"score": "b"}}
    page = open_report(run(frame, models=models, segments=["g", "g h"]))
    page.select_option("#explorer-model", index=1)
    for group in range(page.locator("#explorer-segment option").count()):  # two of them read "g h p"
        page.select_option("#explorer-segment", index=group)
        view = whole_view(page)
        page.reload()
        assert whole_view(page) == view and in_address(page)["model"] == name


def test_the_explorer_and_links_work_in_a_notebooks_frame(open_report, report, tmp_path):
    (tmp_path / "notebook.html").write_text(report._repr_html_(), encoding="utf-8")
    page = open_report(report)
    page.goto((tmp_path / "notebook.html").as_uri())
    frame = page.frames[1]
    pick(frame, model="b", segment="g y")
    assert_reproduced(frame, binary(3000).filter(g="y"), "b")
    view = whole_view(frame)
    frame.click('nav a[href="#metrics"]')
    wait_until_at(frame, "#metrics h2")
    assert whole_view(frame) == view and "#" not in page.url


def test_a_typed_threshold_goes_to_the_nearest_stop_and_does_not_drift(open_report, report):
    page = open_report(report)
    type_in(page, "threshold", "0.4")
    for group in ("x", "y", "z", "x"):
        pick(page, segment=f"g {group}")
        stops = report.sweeps.filter(model="a", segment=json.dumps({"g": group}))["threshold"]
        assert float(shown(page, "threshold")[0]) == min(stops, key=lambda stop: abs(stop - 0.4))
        assert "no stop at 0.4 here" in shown(page, "about_stop")[0]
        assert_reproduced(page, binary(3000).filter(g=group), "a")
    assert page.input_value("#explorer-typed-threshold") == ""
    type_in(page, "threshold", "−1e30")
    assert shown(page, "flag_rate") == ["100.0%"]
    pick(page, model="b")
    assert shown(page, "about_stop") == ["This is the chosen threshold."]


@pytest.mark.parametrize("low", [False, True])
def test_a_typed_recall_goes_to_the_strictest_stop_that_reaches_it(open_report, low):
    frame = binary(2000).with_columns(points=600 - 200 * pl.col("a") if low else pl.col("a"))
    report = run(frame, score="points", lower_is_positive=low, threshold="max_f1", weight="w")
    page = open_report(report)
    for target in (80, 100):
        type_in(page, "recall", f"{target}%")
        reaching = report.sweeps.filter(pl.col("tp") / (pl.col("tp") + pl.col("fn")) >= target / 100 - 1e-12)
        assert float(shown(page, "threshold")[0]) == (min if low else max)(reaching["threshold"])
        assert_reproduced(page, frame, "points", weight="w")


@pytest.mark.parametrize(("field", "text"), [("threshold", "high"), ("recall", "101"), ("recall", "-1")])
def test_faulty_typing_is_explained_and_moves_nothing(open_report, report, field, text):
    page = open_report(report)
    view = whole_view(page)
    type_in(page, field, text)
    assert whole_view(page) == view and f"Type the {field} as" in shown(page, "about_stop")[0]
    assert page.get_attribute(f"#explorer-typed-{field}", "aria-invalid") == "true"


@pytest.mark.parametrize("mode", ["exact", "streaming"])
def test_thresholds_near_one_reproduce_their_counts(open_report, mode):
    frame = binary(400).with_columns(a=1 - (1 - pl.col("a")) * 1e-9)
    page = open_report(run(frame, score="a", compute={"mode": mode}))
    page.press("#explorer-threshold", "End")
    for _ in range(25):
        assert_reproduced(page, frame, "a")
        page.keyboard.press("ArrowLeft")


def test_the_chosen_threshold_stays_marked(open_report, report):
    page = open_report(report)
    slider = page.locator("#explorer-threshold")
    along = int(slider.input_value()) / int(slider.get_attribute("max"))
    chosen = page.locator("#explorer .stop").first.get_attribute("cx")
    slider.press("Home")
    ring = page.locator("#explorer .own").first
    assert ring.is_visible() and ring.get_attribute("cx") == chosen
    track, mark = slider.bounding_box(), page.locator("#explorer-chosen span").bounding_box()
    assert mark["x"] <= track["x"] + along * track["width"] <= mark["x"] + mark["width"]
    assert shown(page, "about_stop", "own_point") == ["", "the chosen threshold"]


@pytest.mark.parametrize("chart", [0, 1])
def test_a_chart_answers_the_pointer_and_takes_a_click(open_report, report, chart):
    page = open_report(report)
    point = report.sweeps.filter(model="a", segment="{}").row(70, named=True)
    tp, fp, fn, tn = (point[cell] for cell in CELLS)
    recall, precision, alarms = tp / (tp + fn), tp / (tp + fp), fp / (fp + tn)
    place = on_chart(page, chart, *((alarms, recall) if chart else (recall, precision)))
    view, tip = whole_view(page), page.locator("#pointer")
    page.mouse.move(*place)
    assert tip.is_visible() and whole_view(page) == view
    assert all(text in tip.inner_text() for text in (str(point["threshold"]), percent(recall), percent(alarms)))
    page.mouse.click(*place)
    assert float(shown(page, "threshold")[0]) == float(in_address(page)["threshold"]) == point["threshold"]
    page.mouse.move(0, 0)
    assert tip.is_hidden() and page.locator("#explorer .panel-name").nth(chart).inner_text()


def test_a_model_without_a_threshold_is_explained(open_report):
    frame = binary().with_columns(p=pl.col("b") > 0.5)
    models = {"own": {"score": "a", "prediction": "p"}, "hard": {"prediction": "p"}}
    report = run(frame, models=models)
    page = open_report(report)
    (about,) = shown(page, "about_model")
    assert "own predictions decide" in about and f"recall {percent(value(report, 'recall', model='own'))}" in about
    assert page.locator("#explorer-chosen span").is_hidden() and page.locator("#explorer .own").first.is_visible()
    assert "no threshold to move for hard" in page.inner_text("#explorer-body")
    assert_reproduced(page, frame, "a")

    page = open_report(run(frame.with_columns(a=1 - pl.col("a")), score="a", threshold={"min_precision": 1}))
    assert "No threshold meets" in shown(page, "about_model")[0]


def test_a_multiclass_task_has_a_view_by_class(open_report):
    frame = multiclass()
    report = run(frame, **TWO_CLASSIFIERS, segments=["g"])
    page = open_report(report, "#explorer?model=b&group=g+y&class=c2&threshold=0.3")
    assert_reproduced(page, frame.filter(g="y").with_columns(y=pl.col("y") == "c2"), "b_c2")
    pick(page, segment="The whole dataset", **{"class": "c1"})
    assert_reproduced(page, frame.with_columns(y=pl.col("y") == "c1"), "b_c1")
    (about,) = shown(page, "about_model")
    assert "top class" in about and f"recall {percent(value(report, 'recall', model='b', label='c1'))}" in about
    assert in_address(page) == {"model": "b", "class": "c1"}
    text = page.inner_text("#explorer-body")
    assert "one class against the rest" in text and "log-odds" not in text
    of_logits = open_report(run(frame, scores="a_{class}", score_type="logit"))
    assert "log-odds" in of_logits.inner_text("#explorer-body")


@pytest.mark.parametrize(("group", "words"), [("x", "nothing to catch"), ("y", "No flag can be wrong")])
def test_a_group_of_one_class_is_explained(open_report, group, words):
    frame = binary().with_columns(y=pl.col("g").replace_strict({"x": 0, "y": 1}, default=pl.col("y")))
    page = open_report(run(frame, score="a", segments=["g"], costs=PRICED))
    pick(page, segment=f"g {group}")
    type_in(page, "recall", "50")
    for chart in (0, 1):
        page.mouse.click(*on_chart(page, chart, 0.5, 0.5))
    assert words in shown(page, "about_group")[0] and "NaN" not in page.inner_html("#explorer-body")
    assert_reproduced(page, frame.filter(g=group), "a")


def test_the_explorer_fits_a_phone_and_names_its_controls(open_report):
    frame = binary().with_columns(g=pl.col("g") + "_with_a_long_name" * 5)
    models = {"a_long_name_" * 6: {"score": "a"}}
    page = open_report(run(frame, models=models, segments=["g"]), viewport=PHONE, has_touch=True)
    assert page.get_by_role("slider", name="Threshold", exact=True).count() == 1
    for x, y in ((0, 1), (1, 0.3)):
        view = whole_view(page)
        page.touchscreen.tap(*on_chart(page, 0, x, y))
        assert whole_view(page) != view and page.locator("#pointer").is_visible()
        assert page.locator("#explorer").evaluate("section => section.scrollWidth <= section.clientWidth")


@pytest.mark.parametrize(
    ("frame", "config"),
    [
        (binary(), TWO_MODELS | {"costs": PRICED}),
        (multiclass(), TWO_CLASSIFIERS),
        (multilabel(), MULTILABEL),
    ],
)
def test_a_copy_of_the_released_template_keeps_working(open_report, tmp_path, frame, config):
    (tmp_path / "explorer.html.j2").write_text(RELEASED_TEMPLATE)
    page = open_report(run(frame, **config, segments=["g"], report={"templates": tmp_path}))
    assert not page.locator("#explorer-typed-recall").count()
    pick(page, model="b", segment="g y")
    start = whole_view(page)
    page.mouse.click(*on_chart(page, 1, 0.8, 1))
    view = whole_view(page)
    page.goto("about:blank")
    page.go_back()
    assert whole_view(page) == view != start
    page.click("#explorer-reset")
    assert whole_view(page) == start


@pytest.mark.parametrize(
    "case",
    [
        lambda: run(
            binary(30_000).with_columns(g=pl.int_range(30_000) % 200),
            **TWO_MODELS,
            segments=["g"],
            weight="w",
            costs=PRICED,
        ),
        lambda: run(
            multiclass(3000, classes=20), models={f"m{at}": {"scores": "a_{class}"} for at in range(12)}, weight="w"
        ),
    ],
    ids=["groups", "classes"],
)
def test_the_explorer_stays_small(case):
    section = re.search(r'<section id="explorer">.*?</section>', render_page(case(), "html"), re.DOTALL)[0]
    assert len(section) < 500_000 and "the others are in sweeps.csv" in section
