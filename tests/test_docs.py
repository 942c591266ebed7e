"""The docs' configs and snippets run, their links lead somewhere, and the reference pages are current."""

import re
import runpy
from datetime import date

import polars as pl
import pytest

from tests.support import ROOT, binary, command

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, marked_by):
    found = [
        (page, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    chosen = [pytest.param(block, id=page.stem) for page, block in found if marked_by in block]
    assert chosen
    return chosen


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = binary(200).select(
        customer=pl.int_range(200), churned="y", p_churn="a", p_old="b", region="g", plan="h", spend=pl.col("w") * 300
    )
    frame = frame.with_columns(flagged=pl.col("p_old") > 0.5, risk=pl.col("p_old") * 900, scored_on=date(2026, 3, 1))
    frame = frame.with_columns(example=pl.col("customer") // 2, sampling_weight=100 - 99 * pl.col("churned"))
    frame = frame.with_columns(
        points=600 - 200 * pl.col("p_old"), grade=pl.col("region").replace(list("xyz"), list("ABC"))
    )
    for name in ("predictions.csv", "validation.csv", "vendor_test.csv", "folds.csv"):
        frame.write_csv(name)
    return tmp_path


@pytest.mark.parametrize("config", blocks("yaml", "datasets:"))
def test_configs_run(config, folder):
    (folder / "config.yaml").write_text(config)
    result = command("run", "config.yaml", "--format", "md")
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize("snippet", blocks("python", "evalreport.evaluate"))
def test_snippets_run(snippet, folder, capsys):
    exec(snippet)
    assert "segment" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    for name, page in runpy.run_path(str(ROOT / "scripts/write_reference.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == page(), "run scripts/write_reference.py"
