"""Charts that stand alone: what they draw, what they say, and what they refuse."""

import re
import subprocess
import sys
from dataclasses import FrozenInstanceError
from itertools import pairwise
from xml.etree import ElementTree

import polars as pl
import pytest

import evalreport
from evalreport.errors import EvalReportError, InputError
from evalreport.render.figures import SVG_OPENING, chart_files, figure, text
from evalreport.render.figures.catalogue import KINDS
from evalreport.render.pages import render_page
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, run, value

SVG = "{http://www.w3.org/2000/svg}"
NAMES = [
    "gradient_boosting_" * 6,
    "不正検知モデル" * 5,
    "نموذج الاحتيال الجديد",
    '<script>&"x"]]>',
    "Model",
    "model",
    "../CON",
    "W" * 16,
    *(f"candidate {number}" for number in range(4)),
]


@pytest.fixture(scope="module")
def full():
    """Has every chart of a binary task but the trend. Model a is broken in group x."""
    broken = pl.when(pl.col("g") == "x").then(1 - pl.col("a")).otherwise("a")
    config = {
        "label": "y",
        **TWO_MODELS,
        "baseline": "b",
        "segments": [{"column": "g", "compare_to": "y"}, "h"],
        "costs": {"false_positive": 2, "false_negative": 7},
        "bands": {"quantiles": 5},
        "reference": {"dataset": "train"},
    }
    return evalreport.evaluate(config, {"train": binary(900, seed=1), "test": binary(1500).with_columns(a=broken)})


@pytest.fixture(scope="module")
def crowded():
    frame = binary(300).with_columns(pl.col("g").replace(list("xyz"), NAMES[:3]))
    models = {name: {"score": "ab"[place % 2]} for place, name in enumerate(NAMES)}
    return run(frame, models=models, segments=["g"], threshold=0.5)


@pytest.fixture(scope="module")
def hard():
    frame = pl.DataFrame({"y": [1] * 10 + [0] * 30, "p": [1] * 7 + [0] * 3 + [1] * 5 + [0] * 25})
    return run(frame, models={"rules": {"prediction": "p"}})


@pytest.fixture(scope="module")
def old():
    return evalreport.Report.load(ROOT / "tests/fixtures/version_1")


@pytest.fixture(scope="module")
def files(full):
    return chart_files(full)


def words(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def shapes(svg, colour):
    """The longest line in that colour, as shares of the box around it."""
    paths = re.findall(rf'<path d="M([-\d., ]+)" stroke="{colour}"', svg)
    xs, ys = zip(*(map(float, point.split(",")) for point in max(paths, key=len).split()), strict=True)
    return [
        ((x - min(xs)) / (max(xs) - min(xs)), (max(ys) - y) / (max(ys) - min(ys))) for x, y in zip(xs, ys, strict=True)
    ]


def area(points):
    return sum((x - left) * (y + low) / 2 for (left, low), (x, y) in pairwise(points))


def test_every_name_is_drawn_and_documented(files, old):
    drawn = {name.removesuffix(".svg") for name in [*files, *chart_files(old)] if "-" not in name}
    assert drawn == set(KINDS) - {"classes"}
    page = (ROOT / "docs/charts.md").read_text()
    assert all(f"`{name}`" in page for name in KINDS)


def test_a_file_stands_alone(files):
    for name, content in files.items():
        root = ElementTree.fromstring(content)
        assert content.decode().startswith(SVG_OPENING)
        assert {element.tag.removeprefix(SVG) for element in root.iter()} <= {
            *("svg", "title", "desc", "rect", "g", "path", "text")
        }
        assert not {"id", "style", "href"} & {key for element in root.iter() for key in element.attrib}
        assert root.find(f"{SVG}rect").get("fill") == "#ffffff"
        assert root.find(f"{SVG}title").text in " ".join(words(content)), name
        assert any(line.startswith("Dataset test · 1,500 rows") for line in words(content))


def test_the_roc_curve_is_the_reports_and_has_its_area(full):
    svg, page = figure(full, "roc").svg, render_page(full, "pdf", only="curves")
    in_the_report = page[page.index("ROC: ") :]
    for model, colour in (("a", "#d55e00"), ("b", "#0072b2")):
        expected = value(full, "roc_auc", model=model, dataset="test")
        assert area(shapes(svg, colour)) == pytest.approx(expected, abs=0.003)
        assert area(shapes(svg, colour)) == pytest.approx(area(shapes(in_the_report, colour)), abs=0.001)
        assert f"{model} (area {expected:.3f})" in words(svg)
    assert {"Recall", "False positive rate", "no skill"} <= set(words(svg))


def test_dataset_and_model_choose_what_is_drawn(full):
    svg = figure(full, "roc", dataset="train", model="a").svg
    assert area(shapes(svg, "#d55e00")) == pytest.approx(value(full, "roc_auc", model="a", dataset="train"), abs=0.003)
    assert "#0072b2" not in svg
    assert "Dataset train · 900 rows · model a" in words(svg)
    for name in (name for name, kind in KINDS.items() if kind.file_for_each == "model"):
        for model in "ab":
            assert f"Dataset test · 1,500 rows · model {model}" in words(figure(full, name, model=model).svg)
    assert {"p", "q"} <= set(words(figure(full, "segments", column="h").svg))
    assert "a is worse" in words(figure(full, "segments", model="a").svg)
    assert not {"a is worse", "within noise"} & set(words(figure(full, "segments", model="b").svg))
    assert "use this" in words(figure(full, "leaderboard").svg)
    assert "use this" not in words(figure(full, "leaderboard", dataset="train").svg)


def test_hard_predictions_have_a_confusion_matrix(hard):
    chart = figure(hard, "confusion")
    assert chart.title == "Confusion matrix: rules misses 3 of 10, with 5 false alarms"
    assert "negative 25 83.3% 5 16.7% positive 3 30.0% 7 70.0%" in " ".join(words(chart.svg))


def test_many_classes_are_cut_to_the_worst():
    report = run(multiclass(900, classes=20), **TWO_CLASSIFIERS, segments=["g"])
    files = chart_files(report)
    assert {"confusion.svg", "classes.svg", "roc.svg", "precision_recall.svg", "calibration.svg"} <= files.keys()
    assert "rest" in words(files["confusion.svg"])
    assert "Showing 12 of 20 classes" in files["classes.svg"].decode()
    expected = value(report, "roc_auc", model="b", label="c19")
    svg = figure(report, "roc", class_name="c19").svg
    assert area(shapes(svg, "#0072b2")) == pytest.approx(expected, abs=0.005)
    with pytest.raises(InputError, match="no class 'dog'"):
        figure(report, "roc", class_name="dog")
    with pytest.raises(InputError, match="needs a binary task, and this one is multiclass"):
        figure(report, "gains")


def test_each_label_has_its_four_counts():
    frame = multilabel(200)
    shown = words(figure(run(frame, **MULTILABEL, threshold=0.5), "confusion", model="b").svg)
    truth, flagged = frame["is_c1"] == 1, frame["b_c1"] >= 0.5
    counts = [(truth & flagged), (truth & ~flagged), (~truth & flagged), (~truth & ~flagged)]
    assert shown[shown.index("c1") + 1 :][:8:2] == [str(cell.sum()) for cell in counts]


def test_a_trend_comes_from_a_first_release_report(old):
    chart = figure(old, "trend", model="b")
    assert chart.title.startswith("Over time: the cost per row of b went from")
    assert {"week-1", "week-2"} <= set(words(chart.svg))
    with pytest.raises(InputError, match="the history follows only these: Cost per row"):
        figure(old, "trend", segment={"h": "p"})


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("rok", {}, "no chart 'rok'. Did you mean 'roc'.* this report has: leaderboard, where_it_fails, confusion.$"),
        (["roc"], {}, "There is no chart"),
        ("roc", {}, "no model gives scores. For test, this report has: leaderboard, where_it_fails, confusion.$"),
        ("calibration", {"model": "rules"}, "rules gives no probabilities"),
        ("trend", {}, "needs a history"),
        ("segments", {}, "names no segments"),
        ("confusion", {"model": "forest"}, "no model 'forest'. Choose from: rules"),
        ("confusion", {"dataset": "holdout"}, "no dataset 'holdout'. Choose from: test"),
        ("confusion", {"column": "g"}, "takes no column. .* only dataset and model"),
        ("trend", {"segment": "EU"}, "expected a mapping"),
    ],
)
def test_what_cannot_be_drawn_is_explained(hard, name, keywords, message):
    with pytest.raises(InputError, match=message):
        figure(hard, name, **keywords)


def test_files_repeat_and_match_the_single_charts(full, files, tmp_path):
    def unmarked(name):
        return files[name].decode().replace(f' data-file="{name}"', "")

    full.write(tmp_path, "json")
    assert chart_files(evalreport.Report.load(tmp_path)) == files
    assert unmarked("roc.svg") == figure(full, "roc").svg
    assert unmarked("confusion-a.svg") == figure(full, "confusion", model="a").svg
    assert unmarked("segments-h.svg") == figure(full, "segments", column="h").svg
    assert full.run.time[:10].encode() not in b"".join(files.values())


def test_file_names_are_few_and_safe(crowded):
    names = list(chart_files(crowded))
    assert all(re.fullmatch(r"[a-z_]+(-[a-z0-9_]{1,40}(-\d+)?)?\.svg", name) for name in names)
    assert sum(name.startswith("confusion-") for name in names) == 4


def test_names_that_differ_only_in_case_get_a_file_each():
    models = {name: {"score": "a"} for name in ("Model", "model", "model-2")}
    files = chart_files(run(binary(60), models=models, threshold=0.5))
    assert {"confusion-model.svg", "confusion-model-2.svg", "confusion-model_2.svg"} <= files.keys()


def test_users_names_stay_text(crowded):
    shown = words(figure(crowded, "roc").svg)
    for name in NAMES[1:]:
        assert any(line.replace("\u200e", "").startswith(f"{name} (area") for line in shown)
    assert "6 of 12 models" in figure(crowded, "gains").svg


def test_what_xml_forbids_is_left_out():
    frame = binary(90).with_columns(pl.col("g").replace({"x": "bell\x07\uffff\u202eend"}))
    assert "bell  end" in words(figure(run(frame, **TWO_MODELS, segments=["g"]), "segments").svg)


@pytest.mark.parametrize("name", NAMES[:4])
def test_wrapping_loses_no_letter_and_keeps_to_the_room(name):
    lines = text.wrapped(name, 80, most=99)
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert max(map(text.width, lines)) <= 80
    assert text.wrapped(name * 9, 80, most=2)[1].endswith("…")


def test_a_figure_saves_and_shows_itself(hard, tmp_path):
    chart, path = figure(hard, "confusion"), tmp_path / "new" / "folder" / "matrix.SVG"
    assert chart.save(str(path)) == path
    assert path.read_bytes().decode() == chart.svg == chart._repr_svg_()
    assert repr(chart) == f"<Figure confusion: {chart.title!r}>"
    with pytest.raises(FrozenInstanceError):
        chart.title = ""
    with pytest.raises(InputError, match="only as SVG"):
        chart.save(tmp_path / "matrix.png")
    with pytest.raises(InputError, match="not to a URL"):
        chart.save("s3://bucket/matrix.svg")
    with pytest.raises(EvalReportError, match="Cannot write"):
        chart.save(path / "below.svg")


def test_the_import_is_cheap():
    code = "import sys, evalreport.render.figures; assert not {'jinja2', 'evalreport.render.view'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.extras
def test_no_words_overlap_or_leave_the_page(browser, crowded, files):
    page = browser.new_page()
    page.set_content(b"".join([*files.values(), *chart_files(crowded).values()]).decode())
    faults = page.evaluate("""() => [...document.querySelectorAll("svg")].flatMap(svg => {
        const edge = svg.getBoundingClientRect();
        const boxes = [...svg.querySelectorAll("text")].map(own => [own.textContent, own.getBoundingClientRect()]);
        const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5
            && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 6;
        return boxes.filter(([words, box], place) => words && (
            box.left < edge.left || box.right > edge.right || box.bottom > edge.bottom
            || boxes.slice(0, place).some(([, other]) => touch(box, other)))).map(([words]) => words);
    })""")
    assert faults == []
