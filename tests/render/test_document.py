"""The report as one document: its order, links, tables and appendix."""

import re
import shutil

import polars as pl
import pytest
from pypdf import PdfReader
from ruamel.yaml import YAML

import evalreport
from evalreport import Report
from evalreport.config import Config
from evalreport.render.config_text import config_lines
from evalreport.render.labels import place_labels
from evalreport.render.pages import render_page
from evalreport.render.styles import guide
from tests.judge.test_decision import FRAME, broken_in_x
from tests.render.test_pages import Page
from tests.support import (
    MULTILABEL,
    ROOT,
    TASKS,
    TWO_CLASSIFIERS,
    TWO_MODELS,
    binary,
    everything,
    multiclass,
    multilabel,
    run,
)
from tests.validation.test_document import section, text_of

a = pl.col("a")
IN_EVERY_GROUP = [{"metric": "roc_auc", "no_worse_than": "baseline", "segments": "all"}]


@pytest.fixture(scope="module")
def broken():
    return run(broken_in_x(1 - a), **TWO_MODELS, baseline="b", segments=["g", "h"], gates=IN_EVERY_GROUP)


def row_heads(html):
    return [
        " ".join("".join(Page(cell).texts).split())
        for cell in re.findall(r'<th [^>]*scope="row".*?</th>', html, re.DOTALL)
    ]


def test_every_link_leads_to_one_place(broken):
    page = render_page(broken, "html")
    anchors, links = re.findall(r' id="([^"]+)"', page), re.findall(r'<a [^>]*href="#([^"]+)"', page)
    assert len(set(anchors)) == len(anchors) and set(links) <= set(anchors) and "data-to" not in page
    assert not re.search("<h3>", page) and {"segments-by-g", "check-2", "group-1"} <= set(links)


def test_a_claim_whose_evidence_is_left_out_has_no_link():
    page = render_page(run(FRAME, **TWO_MODELS, report={"sections": ["summary", "advice"]}), "html")
    assert set(re.findall(r'class="evidence" href="#([^"]+)"', page)) == {"advice"}


def test_segments_show_the_model_that_fails_beside_the_baseline():
    frame = broken_in_x(1 - a).with_columns(c=binary(6000, separations=(3, 1))["a"])
    models = {name: {"score": name} for name in "abc"}
    by_g, by_h = section(run(frame, models=models, baseline="b", segments=["g", "h"]), "segments").split("<h3 ")[1:3]
    assert [re.findall(r'class="spanning">(\w)<', part) for part in (by_g, by_h)] == [["a", "b"], ["c", "b"]]
    assert "x: a is weak" in by_g and 'class="chart"' not in by_h


def test_the_deciding_metric_comes_first_and_its_near_duplicates_last():
    report = run(FRAME, **TWO_MODELS, primary_metric="mcc", gates=[{"metric": "ks", "min": 0}])
    main, rest = row_heads(section(report, "metrics")), row_heads(section(report, "appendix"))
    assert main[0] == "MCC ↑" and "KS ↑" in main and len(main) <= 11
    assert {"Gini ↑", "PR AUC ↑", "Specificity ↑"} <= set(rest) - set(main)
    assert "Gini ↑" in row_heads(section(run(FRAME, **TWO_MODELS, report={"sections": "metrics"}), "metrics"))


def test_another_ranking_is_a_trade_off_only_beyond_noise():
    blunt = run(FRAME.with_columns(a=a**0.2), **TWO_MODELS, baseline="b")
    assert "but b does clearly better by the error in the probabilities (log loss)" in text_of(blunt, "advice")
    close = run(binary(300, separations=(1.5, 1.5)), **TWO_MODELS, baseline="b")
    assert "none clearly prefers another model" in text_of(close, "advice")


def test_the_grid_counts_every_check_and_only_problems_get_sentences():
    frame = FRAME.with_columns(g=pl.int_range(3000) % 30)
    gates = [{"metric": "roc_auc", "min": 0.8, "segments": "all"}, {"metric": "accuracy", "min": 0.1, "models": "a"}]
    report = run(frame, **TWO_MODELS, segments=["g"], gates=gates)
    checks = re.search('<section id="gates">(.*?)</section>', render_page(report, "pdf"), re.DOTALL)[1]
    failed = [report.gates.filter("blocks", model=model).height for model in "ab"]
    assert re.findall(r"fails (\d+) of 31", checks) == list(map(str, failed)) and "not asked" in checks
    assert "which meets" not in checks and f"Showing 20 of {sum(failed)} checks" in checks


def test_bins_are_read_out_and_keep_their_stored_names(tmp_path):
    gates = [{"metric": "recall", "min": 0.99, "segments": "all"}]
    report = run(FRAME, score="a", segments=[{"column": "w", "bins": [1, 2.5]}], gates=gates)
    report.write(tmp_path, "html,junit")
    text = " ".join(Page((tmp_path / "report.html").read_text()).texts)
    assert all(name in text for name in ("under 1", "w 1 to under 2.5", "2.5 or more")) and "[1, 2.5)" not in text
    assert "[1, 2.5)" in report.groups["group"] and "a, w [1, 2.5)" in (tmp_path / "junit.xml").read_text()


def test_long_names_are_shortened_and_stay_apart():
    names = {key: f"{'head ' * 30}{key}{' tail' * 30}" for key in "xyz"}
    report = run(FRAME.with_columns(pl.col("g").replace(names)), score="a", segments=["g"])
    shown = set(row_heads(section(report, "segments"))) - {"g"}
    assert len(shown) == 3 and max(map(len, shown)) < 40 and names["x"] in report.to_json()
    assert "head " * 10 not in " ".join(Page(render_page(report, "pdf")).texts)


def test_each_labels_own_threshold_rule_is_named():
    report = run(multilabel(), **MULTILABEL, class_thresholds={"c1": {"min_recall": 0.9}})
    text = text_of(report, "metrics")
    assert "The threshold for c0 and c2 was chosen" in text and "The threshold for c1 was chosen" in text


def test_confusions_stand_beside_the_matrix_and_the_largest_is_darkest():
    matrices = section(run(multiclass(), **TWO_CLASSIFIERS), "confusion")
    assert matrices.count("Taken for") == 2 and matrices.count("background: #b42318") == 1


def test_histograms_share_their_scales():
    page = section(run(FRAME.with_columns(b=pl.col("b") / 3), **TWO_MODELS), "thresholds").split("scores-by-class")[-1]
    first, second = re.findall(r"<g font-family.*?</g>", page, re.DOTALL)[:2]
    assert "Share of the class" in first and first == second


def test_a_line_is_labelled_only_where_the_name_is_clearly_its_own():
    area, lines = (0, 0, 200, 100), [[(0, height), (200, height)] for height in (20, 70, 71, 72)]
    labels = place_labels(list(zip(lines, map(guide, ["top", "北京", "hidden", "low"]), strict=True)), area)
    assert [label.style.name for label in labels] == ["top"] and abs(labels[0].y - 20) < 10


@pytest.mark.parametrize("name", ["credit", "digits", "doctor_visits", "fraud", "topics"])
def test_the_config_shown_is_short_and_means_the_same(name):
    config = evalreport.config.load_config(ROOT / "configs" / name / "config.yaml").resolved()
    text = "\n".join(config_lines(config))
    assert "null" not in text and "min_rows" not in text
    assert Config.model_validate(YAML(typ="safe").load(text)).resolved() == config


def test_the_appendix_has_only_what_was_used():
    scored, hard = run(FRAME, **TWO_MODELS), run(FRAME.with_columns(p=a > 0.5), prediction="p")
    for words in ("DeLong", "Holm", "Log loss"):
        assert words in text_of(scored, "appendix") and words not in text_of(hard, "appendix")
    terms = row_heads(section(scored, "appendix").split('class="glossary"')[1])
    assert terms == sorted(terms, key=str.casefold)


def test_the_running_head_names_the_section_at_the_top_of_the_page(broken, tmp_path):
    broken.write(tmp_path, "pdf")
    pdf = PdfReader(tmp_path / "report.pdf")
    starts = [
        (pdf.get_destination_page_number(own), own.top, own.title)
        for own in pdf.outline[1]
        if not isinstance(own, list)
    ]
    continued = 0
    for number, page in list(enumerate(pdf.pages))[2:]:
        on_top = [title for start, top, title in starts if start < number or (start == number and top > 750)][-1]
        assert re.search(rf"Model evaluation\s*{on_top}", page.extract_text())
        continued += any(start == number and title != on_top for start, _, title in starts)
    assert continued


@pytest.mark.parametrize("task", TASKS)
def test_the_first_releases_section_templates_still_render(task, tmp_path):
    make, keys = TASKS[task]
    shutil.copytree(ROOT / "tests/fixtures/version_1_templates", tmp_path / "mine")
    keys = (
        keys
        | everything(task)
        | {"baseline": "b", "segments": ["g"], "discover": ["h"], "report": {"templates": tmp_path / "mine"}}
    )
    config = {"label": "y", "gates": [{"metric": "f1", "min": 0.99}], **keys}
    evalreport.evaluate(config, {"train": make(seed=1), "test": make()}).write(tmp_path, "json")
    page = render_page(Report.load(tmp_path), "html")
    assert (
        "a is the best model" in page and "Gate failed" in page and "MCC" in section(Report.load(tmp_path), "metrics")
    )
