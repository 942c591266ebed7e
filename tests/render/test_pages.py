import base64
import csv
import json
import re
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl
import pytest
from pypdf import PdfReader

import evalreport
from evalreport import InputError, Report
from evalreport.render.pages import render_page
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, codes, multiclass, multilabel, run

EVERY_FORMAT = "html,pdf,csv,md,junit,dvc"
PIXEL = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")
LONG = "gradient_boosted_trees_with_all_features_2026_v{:03}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.texts.append(data)


def pdf_pages(folder):
    return [" ".join(page.extract_text().split()) for page in PdfReader(folder / "report.pdf").pages]


def twelve_models():
    frame = binary(2000).with_columns(
        pl.col("g").replace_strict({key: LONG.format(at) for at, key in enumerate("xyz")})
    )
    frame = frame.with_columns(
        (pl.col("a") ** (1 + at / 4) * pl.col("b").shuffle(seed=at) ** (at / 3)).alias(f"m{at}") for at in range(12)
    )
    models = {LONG.format(at): {"score": f"m{at}"} for at in range(12)}
    gates = [{"metric": "roc_auc", "no_worse_than": "baseline", "segments": "all"}]
    return run(
        frame, title=" ".join(["A long title"] * 9), models=models, baseline=LONG.format(3), segments=["g"], gates=gates
    )


ODD_CASES = {
    "one_model": lambda: run(binary(), score="a"),
    "twelve_models": twelve_models,
    "hard_predictions": lambda: run(binary().with_columns(p=pl.col("a") > 0.5), prediction="p", segments=["g"]),
    "twelve_rows": lambda: run(binary(12), **TWO_MODELS, baseline="b", segments=["g"]),
    "no_positives": lambda: run(binary(40).with_columns(y=0), **TWO_MODELS, segments=["g"]),
    "only_positives": lambda: run(
        binary(40).with_columns(y=1), score="a", costs={"false_positive": 0, "false_negative": 0}
    ),
    "constant_score": lambda: run(binary(90).with_columns(a=0.0), score="a", segments=["g"]),
    "nothing_flagged": lambda: run(binary().with_columns(pl.col("a") * 1e6 - 5), score="a", threshold=1e9, weight="w"),
    "unreachable": lambda: run(
        binary().with_columns(a=1 - pl.col("a")), **TWO_MODELS, threshold={"min_precision": 1}, goal="decisions"
    ),
    "rare_positives": lambda: run(
        binary(100_000, prevalence=0.001, separations=(3, 2.5)), **TWO_MODELS, compute={"mode": "streaming"}
    ),
    "hundred_classes": lambda: run(multiclass(4000, classes=100), scores="a_{class}"),
    "multilabel": lambda: run(multilabel().with_columns(is_c1=0), **MULTILABEL, segments=["g"]),
    "long_names": lambda: run(
        binary(2000).with_columns(g=(pl.int_range(2000) % 5).cast(pl.String) + " very long group name" * 120),
        **TWO_MODELS,
        baseline="b",
        segments=["g"],
        gates=[{"metric": "recall", "min": 0.99, "segments": "all"}],
    ),
    "many_groups": lambda: run(
        binary(80_000).with_columns(g=pl.int_range(80_000) % 2000), **TWO_MODELS, baseline="b", segments=["g"]
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case != "twelve_rows")) for case in ODD_CASES]
)
def test_odd_cases_render_with_the_summary_on_one_page(case, tmp_path):
    ODD_CASES[case]().write(tmp_path, EVERY_FORMAT)
    pages, html = pdf_pages(tmp_path), (tmp_path / "report.html").read_text()
    assert "Leaderboard" in pages[0] and "Contents" in pages[1][:200] and len(pages) <= 18
    assert not re.search(
        r"\b(nan|None|inf)\b", " ".join([*pages, *Page(html).texts, (tmp_path / "summary.md").read_text()])
    )
    assert len(html) < 1_500_000


def test_users_text_stays_text_in_every_output(tmp_path):
    attacks = ["<img src=x>", "{{ 7*7 }}", "=1+1", "</script><u>", "a|b*c"]
    names = dict(zip(["c0", "c1", "c2", "c3"], attacks, strict=False))
    frame = multiclass(200).with_columns(
        pl.col("y").replace(names), g=pl.lit(attacks[2]), p=pl.col("y").replace(names).reverse()
    )
    title, models = f'</title></style>"{attacks[0]} {attacks[1]}', {name: {"prediction": "p"} for name in attacks}
    run(frame, title=title, models=models, segments=["g"], gates=[{"metric": "f1", "min": 1, "name": "\x07]]>"}]).write(
        tmp_path, EVERY_FORMAT
    )
    page, printed = Page((tmp_path / "report.html").read_text()), " ".join(pdf_pages(tmp_path))
    assert not {"img", "u"} & set(page.tags) and page.tags.count("script") == 1
    assert all(attack in page.texts and attack in printed for attack in attacks) and title in page.texts
    assert PdfReader(tmp_path / "report.pdf").metadata.title == title
    cells = {cell for row in csv.reader((tmp_path / "metrics.csv").read_text().splitlines()) for cell in row}
    assert "'=1+1" in cells and "=1+1" not in cells
    summary = (tmp_path / "summary.md").read_text()
    assert r"a\|b\*c" in summary and r"\<img src=x\>" in summary and not re.search(r"(?<!\\)<[^!]", summary)
    cases = [case.get("name") for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")]
    assert len(set(cases)) == len(attacks) and attacks[3] in cases[3]
    explorer = Page(render_page(run(binary(), models={attacks[3]: {"score": "a"}}), "html"))
    assert "u" not in explorer.tags and explorer.tags.count("script") == 2


def test_branding_survives_in_the_saved_report(tmp_path):
    (tmp_path / "logo.png").write_bytes(PIXEL)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "advice.html.j2").write_text("<p>Our own words on {{ section.quality }}.</p>")
    branding = {
        "logo": tmp_path / "logo.png",
        "templates": tmp_path / "mine",
        "accent": "#123abc",
        "page_size": "Letter",
    }
    branding |= {"positive_name": "churn", "rows_name": "customers", "sections": ["summary", "advice"]}
    run(binary(), score="a", report=branding).write(tmp_path / "first", "json")
    (tmp_path / "logo.png").unlink(), (tmp_path / "mine" / "advice.html.j2").unlink()
    Report.load(tmp_path / "first").write(tmp_path, "html,pdf")
    pdf, pages = PdfReader(tmp_path / "report.pdf"), pdf_pages(tmp_path)
    assert len(pages) == 2 and "of 160 churn cases" in pages[0] and "600 customers" in pages[0]
    assert "Our own words on adjusted average precision." in pages[1]
    assert list(pdf.pages[0].mediabox) == [0, 0, 612, 792] and len(pdf.pages[0].images) == 1 and pdf.outline
    assert "#123abc" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("template", ["{{ section.nothing }}", "{% if %}", "{{ run.__class__.__mro__ }}"])
def test_a_faulty_template_is_the_users_to_fix(template, tmp_path):
    (tmp_path / "summary.html.j2").write_text(template)
    with pytest.raises(InputError, match=r"summary\.html\.j2"):
        run(binary(50), score="a", report={"templates": tmp_path}).write(tmp_path, "html")


@pytest.mark.provokes_weasyprint
def test_the_pdf_reads_no_file_and_names_a_font_for_missing_glyphs(tmp_path):
    (tmp_path / "secret.png").write_bytes(PIXEL)
    (tmp_path / "summary.html.j2").write_text(f'<img src="{(tmp_path / "secret.png").as_uri()}">')
    run(binary(50), score="a", title="\U0010fffd", report={"templates": tmp_path, "sections": ["summary"]}).write(
        tmp_path, "pdf"
    )
    saved = Report.load(tmp_path)
    assert not PdfReader(tmp_path / "report.pdf").pages[0].images and "pdf_warning" in codes(saved)
    assert "install fonts-noto" in saved.warnings.filter(code="missing_glyphs")["message"].item()


@pytest.mark.extras
def test_chinese_hindi_and_arabic_names_have_glyphs(tmp_path):
    names = dict(zip("xyz", ["北京市", "दिल्ली", "القاهرة"], strict=True))
    models = {"模型": {"score": "a"}, "نموذج": {"score": "b"}}
    run(binary().with_columns(pl.col("g").replace(names)), title="मॉडल", models=models, segments=["g"]).write(
        tmp_path, "pdf"
    )
    assert "北京市" in " ".join(pdf_pages(tmp_path)) and "missing_glyphs" not in codes(Report.load(tmp_path))


@pytest.mark.extras
def test_verapdf_accepts_the_archival_pdf(tmp_path):
    validator = ROOT / ".venv-verapdf"
    if not validator.exists():
        pytest.skip("scripts/setup extras installs veraPDF where micromamba is present")
    run(binary(), **TWO_MODELS, segments=["g"], report={"archival": True}).write(tmp_path, "pdf")
    command = ["micromamba", "run", "-p", validator, "verapdf", "--format", "text", tmp_path / "report.pdf"]
    assert re.match("PASS .* 3b", subprocess.run(command, capture_output=True, text=True).stdout)


@pytest.mark.parametrize(
    "name", ["credit", "digits", "doctor_visits", "fraud", "topics"]
)  # tests/monitoring plays `weekly`
def test_each_example_runs(name):
    report = evalreport.evaluate(ROOT / "configs" / name / "config.yaml")
    assert "Leaderboard" in report._repr_html_() and report.recommendations["lead"].to_list()[-1] == "better"
    assert ("LATAM" in render_page(report, "md")) == (report.verdict == "fail") == (name == "fraud")


def test_exports(tmp_path):
    models = {"v1.0": TWO_CLASSIFIERS["models"]["a"], "v1_0": TWO_CLASSIFIERS["models"]["b"]}
    gates = [{"metric": "accuracy", "min": 0.6, "segments": "all"}] * 2
    report = run(multiclass(), models=models, segments=[["g", "h"]], min_rows=100, gates=gates)
    report.write(tmp_path, "csv,dvc,junit")
    table = pl.read_csv(tmp_path / "metrics.csv", infer_schema_length=None)
    assert table["value"].equals(report.metrics["value"]) and table.select("segment", "group").row(-1) == (
        "g × h",
        "z × q",
    )
    tree = json.loads((tmp_path / "metrics.json").read_text())["test"]
    assert list(tree) == ["v1_0_2", "v1_0"] and tree["v1_0"]["f1_macro"] < tree["v1_0_2"]["f1_macro"]
    junit = ElementTree.parse(tmp_path / "junit.xml")
    assert len({case.get("name") for case in junit.iter("testcase")}) == report.gates.height
    counted = [len(list(junit.iter(tag))) for tag in ("failure", "skipped")]
    assert counted == [report.gates.filter(status=status).height for status in ("fail", "undecided")] and all(counted)
