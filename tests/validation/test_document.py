"""What makes the report a document to sign: focus, details, notes, signatures, and labelled weights."""

import re

import polars as pl
import pytest

import evalreport
from evalreport import InputError, Report
from evalreport.render.pages import render_page
from tests.render.test_pages import LONG, Page, pdf_pages
from tests.support import ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, codes, multiclass, run

NOTES = """# Our *opinion*

## Scope

Approved **with** conditions, in Zürich. <script>alert(1)</script> <b>raw</b> {{ 7*7 }}

![a <chart>](chart.png) [policy](https://example.org/policy) [trap](javascript:alert(1)) [nearby](other.md)

| Finding | Due |
|---|--:|
| Recalibrate | Q2 |
"""


def section(report, name):
    return re.search(f'<section id="{name}">(.*?)</section>', render_page(report, "html"), re.DOTALL)[1]


def text_of(report, name):
    return " ".join(" ".join(Page(section(report, name)).texts).split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_notes_are_markdown_without_html_or_images_and_outlive_their_file(encoding, tmp_path):
    (tmp_path / "notes.md").write_text(NOTES, encoding, newline="\r\n")
    run(binary(50), score="a", report={"notes": tmp_path / "notes.md"}).write(tmp_path / "out", "json")
    (tmp_path / "notes.md").unlink()
    html = section(Report.load(tmp_path / "out"), "notes")
    tags = Page(html).tags
    assert "<h2>Our opinion</h2>" in html and '<h3 id="notes-scope">Scope<' in html and {"strong", "table"} <= set(tags)
    assert not {"script", "b", "img", "chart"} & set(tags) and 'href="javascript' not in html
    assert all(text in "".join(Page(html).texts) for text in ("<b>raw</b> {{ 7*7 }}", "Zürich", "a <chart>"))


def test_the_pdf_has_details_notes_and_signatures(tmp_path, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter22")
    (tmp_path / "notes.md").write_text(NOTES + "\nhunter22")
    details = {"Owner": "<i>Risk</i>", "Version": "4.10", "path": "${API_TOKEN}"}
    document = {"details": details, "notes": tmp_path / "notes.md", "signatures": ["<u>Owner</u>", "${API_TOKEN}"]}
    run(binary(), score="a", report=document).write(tmp_path, "pdf,html,md")
    pages = pdf_pages(tmp_path)
    assert "Owner: <i>Risk</i> Version: 4.10" in pages[0] and "Approved with conditions" in pages[1]
    assert re.search("Sign-off .* No gates were set.*Signature <u>Owner</u>", " ".join(pages[1:]))
    assert not {"i", "u"} & set(Page((tmp_path / "report.html").read_text()).tags)
    assert r"**Owner:** \<i\>Risk" in (tmp_path / "summary.md").read_text()
    assert "hunter22" not in (tmp_path / "report.json").read_text() and "pdf_warning" not in codes(
        Report.load(tmp_path)
    )


@pytest.mark.parametrize(
    ("document", "content", "message"),
    [
        ({"notes": "absent.md"}, b"", "cannot read .*absent.md"),
        ({"notes": "notes.md"}, b" \n", "is empty"),
        ({"notes": "notes.md"}, b"PK\x03\x04", "must be Markdown"),
        ({"notes": "notes.md", "sections": ["summary"]}, b"Fine", "leaves out notes"),
        ({"signatures": "Owner", "sections": ["summary"]}, b"", "leaves out signatures"),
        ({"focus": "c"}, b"", "no model 'c'"),
    ],
)
def test_faults_are_named(document, content, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.md").write_bytes(content)
    with pytest.raises(InputError, match=message):
        run(binary(50), **TWO_MODELS, report=document)


def test_the_detail_pages_describe_the_model_in_focus():
    report = run(binary(), **TWO_MODELS, segments=["g"], bands={"quantiles": 3}, report={"focus": "b"})
    assert "Use a." in text_of(report, "summary") and "follow describe b." in text_of(report, "summary")
    assert re.findall(r"<bdi>(\w)</bdi>", section(report, "summary"))[-2:] == ["a", "b"]
    assert re.findall(r'class="spanning">(\w)<', section(report, "segments")) == ["b"]
    assert "would choose for b" in text_of(report, "thresholds") and "table is for b" in text_of(report, "calibration")
    assert re.findall(r"<bdi>([ab])</bdi>", section(report, "bands"))[0] == "b"
    classes = run(multiclass(), **TWO_CLASSIFIERS, report={"focus": "b"})
    assert "those of b" in text_of(classes, "classes")


def test_weighted_positives_stand_beside_the_weighted_rows():
    keys = {"baseline": "b", "segments": [{"column": "h", "compare_to": "p"}], "bands": {"column": "h"}}
    frame = binary().with_columns(w=pl.when(y=1).then(5).otherwise(1))
    report, held = run(frame, **TWO_MODELS, weight="w", **keys), frame.filter(h="p")
    figures = f"p {held.height} {held['w'].sum()}"
    assert f"{figures} {held.filter(y=1)['w'].sum()}" in text_of(report, "segments") and figures in text_of(
        report, "bands"
    )
    for name in ("segments", "bands", "swaps"):
        assert re.search(r"Rows \(unweighted\) Rows \(weighted\) .*Positives \(weighted\)", text_of(report, name))
    assert "weighted)" not in "".join(Page(render_page(run(frame, **TWO_MODELS, **keys), "html")).texts)


@pytest.mark.parametrize("weight_type", ["sampling", "count"])
def test_no_table_leaves_a_count_unlabelled(weight_type):
    weights = {"weight": "n", "weight_type": weight_type, "baseline": "b", "discover": ["h"]}
    keys = {"segments": [{"column": "g", "compare_to": "x"}], "bands": {"quantiles": 3}}
    frames = {"train": binary(), "test": binary(seed=1)}
    reports = [evalreport.evaluate({"label": "y", **TWO_MODELS, **weights, **keys}, frames)]
    reports.append(run(multiclass(), **TWO_CLASSIFIERS, **weights, segments=["g"]))
    for report in reports:
        html = render_page(report, "html")
        heads = set(
            re.findall(
                r"<th [^>]*>([^<]+)</th>", re.sub('<h3 id="thresholds-gains.*?</section>', "", html, flags=re.DOTALL)
            )
        )
        assert not heads & {"Rows", "Positives", "Negatives", "Caught", "Missed", "False alarms", "Rightly passed"}
        assert "counts are weighted" in text_of(report, "confusion")


def test_the_gap_ratio_says_what_it_is():
    text = text_of(run(binary(), score="a", segments=["g"]), "segments")
    assert "Lower ÷ higher" in text and "not that of the rows that pass" in text and " Ratio " not in text


def test_datasets_with_their_own_quantiles_are_matched_by_position():
    frames = {"train": binary(), "test": binary(seed=1)}
    text = text_of(evalreport.evaluate({"label": "y", "score": "a", "bands": {"quantiles": 3}}, frames), "bands")
    assert "Band 3" in text and "quantiles of its own" in text


ODD_CASES = {
    "no_positives": lambda: (binary(60).with_columns(y=0), {"bands": {"quantiles": 10}}),
    "constant": lambda: (binary(90).with_columns(a=0.0, b=1.0), {"bands": {"quantiles": 10}, "threshold": 0.5}),
    "hundred_bands": lambda: (binary(3000), {"bands": {"quantiles": 100}}),
    "long_names": lambda: (
        binary().with_columns(k=pl.col("g").replace({"x": LONG.format(1), "y": "<b>القاهرة"})),
        {"bands": {"column": "k"}},
    ),
    "many_groups": lambda: (binary(40_000).with_columns(n=pl.int_range(40_000) % 1000), {}),
}


@pytest.mark.parametrize("case", ODD_CASES)
def test_odd_cases_render(case):
    frame, keys = ODD_CASES[case]()
    keys |= {"segments": [{"column": "n", "compare_to": 1}, "h"], "gates": [{"metric": "pass_rate", "min_ratio": 0.8}]}
    frames = {"train": frame.head(frame.height // 2), "test": frame}
    report = evalreport.evaluate({"label": "y", **TWO_MODELS, "baseline": "b", **keys}, frames)
    for medium in ("html", "pdf"):
        page = Page(render_page(report, medium))
        assert not re.search(r"\b(nan|None|inf)\b", " ".join(page.texts)) and page.tags.count("tr") < 2000
        assert "Ratios between groups" in page.texts


def test_the_credit_example_gives_what_its_page_and_its_opinion_say():
    report, manual = evalreport.evaluate(ROOT / "configs/credit/config.yaml"), (ROOT / "docs/validation.md").read_text()
    assert report.verdict == "pass" and set(report.comparisons.filter(metric="gini", segment="{}")["verdict"]) == {
        "better"
    }
    assert report.bands.filter("understated").select("dataset", "band").rows() == [
        ("out_of_time", "B"),
        ("out_of_time", "CC"),
    ]
    lowest = report.ratios.filter(dataset="out_of_time", model="candidate", metric="pass_rate").sort("value")
    assert lowest["segment"][0] == '{"age": "< 25"}'
    sections = {
        "datasets": ["0.560", "0.496"],
        "bands": ["5.8%", "8.7%"],
        "monitoring": ["0.014"],
        "swaps": ["515", "28.5%", "572", "16.1%", "7.2%", "7.8%"],
        "ratios": ["0.875"],
    }
    for name, figures in sections.items():
        text = text_of(report, name)
        assert all(figure in text and figure in manual for figure in figures)


def test_a_failed_back_test_is_amber_on_page_one_and_stands_above_the_signatures():
    keys = {"bands": {"quantiles": 4}, "gates": [{"metric": "roc_auc", "min": 0.6}], "report": {"signatures": "Owner"}}
    report = run(binary(2000).with_columns(pl.col("a") / 2), score="a", **keys)
    assert report.verdict == "pass" and 'class="answer warn"' in section(report, "summary")
    assert re.search(
        r"Gates passed. .* a understates the risk in band \d .scores of .* Signature", text_of(report, "signatures")
    )


def test_the_swap_set_says_when_it_leaves_pending_rows_out():
    frame = binary().with_columns(pl.when(pl.int_range(600) < 400).then("y"))
    report = run(frame, **TWO_MODELS, baseline="b", on_missing={"label": "pending"})
    assert "Among the labelled rows, a switch" in text_of(report, "swaps")
