"""report.xlsx, read back from its XML and held to the report's tables."""

import json
import re
import subprocess
import sys
from functools import cache
from io import BytesIO
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import fastexcel
import polars as pl
import pytest
import xlsxwriter

import evalreport
from evalreport.render.workbook import is_workbook, sheet, workbook
from evalreport.render.workbook.formats import number_format
from evalreport.render.workbook.room import lines
from evalreport.report import Report
from tests.support import ROOT, TASKS, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, record, run, value

COSTS = {"false_positive": 2, "false_negative": 7, "currency": "€"}
BUILT_IN = {"0": "General", "3": "#,##0", "4": "#,##0.00"}


class Cell(NamedTuple):
    value: str | float
    format: str


class Book:
    def __init__(self, content):
        self.content, archive = content, ZipFile(BytesIO(content))
        self.parts = {name: ElementTree.fromstring(archive.read(name)) for name in archive.namelist()}
        self.names = [own.get("name") for own in self.parts["xl/workbook.xml"].iterfind(".//{*}sheet")]
        styles = self.parts["xl/styles.xml"]
        codes = BUILT_IN | {own.get("numFmtId"): own.get("formatCode") for own in styles.iterfind(".//{*}numFmt")}
        self.formats = [codes[own.get("numFmtId")] for own in styles.find("{*}cellXfs")]
        self.texts = [
            re.sub("_x([0-9A-Fa-f]{4})_", lambda escape: chr(int(escape[1], 16)), "".join(own.itertext()))
            for own in self.parts["xl/sharedStrings.xml"]
        ]

    def xml(self, name):
        return self.parts[f"xl/worksheets/sheet{self.names.index(name) + 1}.xml"]

    def cell(self, cell):
        if (held := cell.findtext("{*}v")) is None:
            return None
        return Cell(self.texts[int(held)] if cell.get("t") == "s" else float(held), self.formats[int(cell.get("s"))])

    def grid(self, name):
        return [list(map(self.cell, row)) for row in self.xml(name).find("{*}sheetData")]

    def rows(self, name, **wanted):
        """By heading. The ends of a model's interval, whose headings repeat, go by `model 95% low`."""
        _, _, header, *body = self.grid(name)
        headings = [cell.value for cell in header]
        if name == "Metrics":
            for place, heading in enumerate(header):
                if heading.value.startswith("95% "):
                    headings[place] = f"{header[place - (1 if 'low' in heading.value else 2)].value} {heading.value}"
        rows = [dict(zip(headings, row, strict=True)) for row in body]
        return [row for row in rows if all(held(row, key) == own for key, own in wanted.items())]

    def row(self, name, **wanted):
        (found,) = self.rows(name, **wanted)
        return found

    def caption(self, name):
        return self.grid(name)[1][0].value

    @property
    def decision(self):
        return {row[0].value: row[1].value for row in self.grid("Decision") if len(row) == 2 and all(row)}


def held(row, *headings):
    values = [row[heading] and row[heading].value for heading in headings]
    return values if len(values) > 1 else values[0]


def exactly(expected):
    """To the 16 digits that the file holds."""
    if isinstance(expected, list):
        return list(map(exactly, expected))
    return None if expected is None else float(f"{expected:.16g}")


def opened(report):
    return Book(workbook(report))


@cache
def validation():
    """Two datasets, a group of five rows without a positive, and most of what a binary run can have."""
    test = binary(900).with_columns(g=pl.when(pl.int_range(900) < 5).then(pl.lit("tiny")).otherwise("g"))
    test = test.with_columns(y=pl.when(g="tiny").then(0).otherwise("y"))
    config = {
        "label": "y", **TWO_MODELS, "baseline": "b", "threshold": 0.4, "costs": COSTS, "primary_dataset": "test",
        "segments": ["g", {"column": "h", "compare_to": "p"}, {"column": "w", "bins": [1, 2]}],
        "reference": {"dataset": "train"}, "bands": {"quantiles": 4},
        "gates": [
            {"metric": "roc_auc", "min": 0.5, "name": "ranks", "segments": ["g"]},
            {"metric": "recall", "min": 0.99, "name": "catches", "models": ["b"]},
            {"metric": "pass_rate", "min_ratio": 0.5, "name": "fair", "segments": ["h"]},
        ],
    }  # fmt: skip
    report = evalreport.evaluate(config, {"train": binary(500, seed=1), "test": test})
    return report, opened(report)


def of_test(table, **equal):
    return table.filter(dataset="test", **equal).to_dicts()


def test_the_first_sheet_has_the_decision_and_lists_the_others():
    report, book = validation()
    assert book.names[0] == "Decision"
    assert book.decision["Action"] == report.recommendation("test").action_sentence
    assert book.decision["Verdict"] == f"Gate failed: 1 of {report.gates.height} checks."
    assert book.decision["Run"] == report.run.run_id
    links = [link.get("location") for link in book.xml("Decision").iterfind(".//{*}hyperlink")]
    assert links == [f"'{name}'!A1" for name in book.names[1:]]
    assert fastexcel.read_excel(book.content).sheet_names == book.names


def test_every_table_has_rows_frozen_headers_and_filters():
    _, book = validation()
    assert {"Classes", "Trend", "Weak spots"}.isdisjoint(book.names)
    for name in book.names[1:]:
        rows, pane = book.rows(name), book.xml(name).find(".//{*}pane")
        assert rows and (pane.get("state"), pane.get("ySplit")) == ("frozen", "3")
        assert re.fullmatch(f"A3:[A-Z]+{3 + len(rows)}", book.xml(name).find("{*}autoFilter").get("ref"))


@pytest.mark.parametrize(
    ("title", "metric", "code"),
    [
        ("ROC AUC", "roc_auc", "#,##0.000"),
        ("Recall", "recall", "#,##0.0%"),
        ("False positives", "fp", "#,##0"),
        ("Cost per row", "cost", '"€"#,##0.00'),
    ],
)
def test_metrics_are_numbers_at_full_precision_in_their_own_format(title, metric, code):
    report, book = validation()
    for dataset in ("test", "train"):
        row = book.row("Metrics", Dataset=dataset, Metric=title)
        for model in "ab":
            saved = record(report, metric, model=model, dataset=dataset)
            shown = held(row, model, f"{model} 95% low", f"{model} 95% high")
            assert shown == exactly([saved["value"], saved["low"], saved["high"]])
            assert row[model].format == code


def test_the_leaderboard_gives_a_cost_as_its_total():
    report, book = validation()
    totals = {own["model"]: own["cost"] for own in of_test(report.thresholds, chosen=True)}
    a, b = book.rows("Models")
    assert held(a, "Model", "Standing", "Failed checks") == ["a", "use this", 0]
    assert held(b, "Model", "Standing", "Failed checks") == ["b", "ruled out", 1]
    shown = held(a, "Cost of mistakes", "Difference from the baseline")
    assert shown == pytest.approx([totals["a"], totals["a"] - totals["b"]])


def test_comparisons_and_checks():
    report, book = validation()
    saved = record(report, "roc_auc", "comparisons", dataset="test")
    row = book.row("Comparisons", Dataset="test", Metric="ROC AUC")
    shown = held(row, "Difference", "95% low", "95% high", "p", "Corrected p")
    assert shown == exactly([saved[key] for key in ("difference", "low", "high", "p_value", "p_adjusted")])
    assert held(row, "Against the baseline") == "better" and row["p"].format.startswith("[<0.001]")
    checks = book.rows("Checks")
    assert sorted(held(row, "Reason") for row in checks) == sorted(report.gates["reason"])
    assert held(checks[0], "Outcome", "Gate", "Model") == ["fail", "catches", "b"]
    assert checks[0]["Limit"] == (0.99, "#,##0.0%")
    assert book.row("Checks", Gate="fair", Model="a", Group="q")["Limit"] == (0.5, "#,##0.000")
    assert held(book.row("Checks", Model="a", Group="tiny"), "Outcome") == "undecided"


def test_each_group_has_its_own_figures_under_its_name():
    report, book = validation()
    rows = book.rows("Segments", Dataset="test")
    assert len(rows) == 2 * (4 + 2 + 3) and rows == book.rows("Segments")[: len(rows)]
    names = {"under 1": "< 1", "1 to under 2": "[1, 2)", "2 or more": ">= 2"}
    for row in rows:
        column, group, model = held(row, "Column", "Group", "Model")
        place = {"dataset": "test", "model": model, "segment": {column: names.get(group, group)}}
        saved = [value(report, metric, **place) for metric in ("cost", "fn", "recall", "roc_auc")]
        assert held(row, "Cost per row", "Missed", "Recall", "ROC AUC") == exactly(saved)
        assert held(row, "95% high") == exactly(record(report, "cost", **place)["high"])
        assert (held(row, "Remark") == "too small to judge") == (group == "tiny")
    tiny = book.row("Segments", Group="tiny", Model="a")
    why = record(report, "recall", model="a", segment={"g": "tiny"})["note"]
    assert tiny["Recall"] is None and re.search(f"Recall[^:]*: {re.escape(why)}", held(tiny, "Note"))


def test_confusion_has_actual_classes_in_rows():
    report, book = validation()
    tn, fp, fn, tp = (value(report, cell, model="b", dataset="test") for cell in ("tn", "fp", "fn", "tp"))
    rows = book.rows("Confusion", Dataset="test", Model="b")
    shown = [held(row, "Actual", "Predicted negative", "Predicted positive", "All") for row in rows]
    assert shown == [["negative", tn, fp, tn + fp], ["positive", fn, tp, fn + tp]]


@pytest.mark.parametrize(
    ("name", "table", "columns"),
    [
        ("Thresholds", "thresholds", {"Caught": "tp", "Missed": "fn", "False alarms": "fp", "Total cost": "cost"}),
        ("Gains", "gains", {"Share flagged": "share", "Caught": "positives", "Lift": "lift"}),
        ("Calibration", "calibration", {"Predicted": "predicted", "Observed": "observed", "95% low": "low"}),
        ("Bands", "bands", {"Predicted": "predicted", "Observed": "observed", "Corrected p": "p_adjusted"}),
        ("Swaps", "swaps", {"Rows": "rows", "Positives": "positives", "Negatives": "negatives"}),
        ("Ratios", "ratios", {"Rate": "value", "Ratio": "ratio", "95% high": "high"}),
        ("Gaps", "gaps", {"Higher value": "highest_value", "Lower value": "lowest_value", "Gap": "gap"}),
        ("Changes", "changes", {"Then": "reference_value", "From mix": "mix", "Within groups": "within"}),
    ],
)
def test_a_sheet_holds_its_table(name, table, columns):
    report, book = validation()
    rows, saved = book.rows(name, Dataset="test", Model="a"), of_test(getattr(report, table), model="a")
    assert saved
    for row, own in zip(rows, saved, strict=True):
        assert held(row, *columns) == exactly([own[key] for key in columns.values()])


def test_stability_and_findings():
    report, book = validation()
    (saved,) = of_test(report.stability, column="g")
    row = book.row("Stability", Dataset="test", What="Groups of g")
    assert held(row, "PSI", "Noise level") == exactly([saved["psi"], saved["noise_level"]])
    assert held(book.row("Shares", What="Groups of g", **{"Range or group": "tiny"}), "Now") == exactly(5 / 900)
    assert {held(row, "Finding") for row in book.rows("Findings")} == {
        *report.findings["message"],
        *report.warnings["message"],
    }


def test_a_rate_at_thresholds_tuned_on_the_same_rows_gets_no_verdict():
    report = run(binary(), **TWO_MODELS, baseline="b", threshold="max_f1")
    assert record(report, "recall", "comparisons")["p_value"] is not None
    row = opened(report).row("Comparisons", Metric="Recall")
    assert held(row, "Against the baseline", "p", "95% low") == ["not tested", None, None]


@pytest.mark.parametrize("task", ["multiclass", "multilabel"])
def test_classes(task):
    make, config = TASKS[task]
    report = run(make(300), **config, baseline="b", segments=["h"], weight="w")
    book = opened(report)
    rows = book.rows("Classes")
    assert len(rows) == 2 * len(report.run.task.classes)
    for row in rows:
        saved = [value(report, own, model=held(row, "Model"), label=held(row, "Class")) for own in ("f1", "fp")]
        assert held(row, "F1", "False alarms (weighted)") == exactly(saved)
    saved = value(report, "recall", model="b", average="macro", segment={"h": "q"})
    assert held(book.row("Segments", Group="q", Model="b"), "Macro recall") == exactly(saved)
    assert held(book.row("Metrics", Metric="Micro F1"), "a") == exactly(value(report, "f1", model="a", average="micro"))
    assert ("Confusion" in book.names) == (task == "multiclass")
    for cell in report.confusions.to_dicts():
        row = book.row("Confusion", Model=cell["model"], Actual=cell["actual"])
        assert held(row, f"Predicted {cell['predicted']}") == exactly(cell["weight"])


def test_many_classes_list_their_mistakes(monkeypatch):
    monkeypatch.setattr("evalreport.render.workbook.outcomes.MOST_CLASSES", 3)
    frame = multiclass(200)
    report = run(frame, **TWO_CLASSIFIERS)
    rows = opened(report).rows("Confusion", Model="a")
    counts = [held(row, "Rows") for row in rows]
    assert counts == sorted(counts, reverse=True)
    assert sum(counts) == round(200 * (1 - value(report, "accuracy", model="a")))
    assert held(rows[0], "Share of the actual class") == exactly(
        counts[0] / (frame["y"] == held(rows[0], "Actual")).sum()
    )


def test_hard_predictions_leave_a_score_metric_empty_and_say_why():
    report = run(binary(200).with_columns(p=(pl.col("a") > 0.4).cast(int)), models={"m": {"prediction": "p"}})
    book = opened(report)
    row = book.row("Metrics", Metric="ROC AUC")
    assert held(row, "m", "Note") == [None, record(report, "roc_auc")["note"]]
    assert {"Calibration", "Gains", "Comparisons", "Checks", "Segments"}.isdisjoint(book.names)
    assert book.decision["Verdict"].startswith("None")


@pytest.mark.parametrize("task", TASKS)
def test_all_labels_pending(task):
    make, config = TASKS[task]
    frame = make(200).with_columns(pl.when(False).then(pl.col("^(y|is_.*)$")).name.keep())
    known = {"threshold": 0.5, "positive": 1} if task == "binary" else {}
    report = run(frame, **config, **known, segments=["h"], on_missing={"label": "pending"})
    book = opened(report)
    assert "All 200 rows are waiting" in book.decision["Note"]
    assert {"Models", "Confusion", "Classes", "Calibration"}.isdisjoint(book.names)
    row = book.row("Segments", Group="p", Model="a")
    assert held(row, "Remark", "Waiting for labels") == ["waiting for labels", (frame["h"] == "p").sum()]
    if task == "binary":
        assert held(book.row("Metrics", Metric="Flag rate"), "a") == pytest.approx((frame["a"] >= 0.5).mean())


def test_a_report_of_the_first_release():
    report = Report.load(ROOT / "tests/fixtures/version_1")
    book = opened(report)
    assert book.decision["Action"]
    assert sorted(held(row, "Value") for row in book.rows("Trend")) == exactly(sorted(report.trends["value"]))


def test_users_text_stays_text():
    names = ["=1+1", "+x", "@x", "007", "1e5", "TRUE", "http://localhost/x", "{=A1}", "_x0041_", "<r>x</r>", "a&b"]
    long = "😀" * 20_000
    groups = pl.Series([*names, "a\x01b\x1b", long] * 30)
    frame = binary(len(groups)).with_columns(groups.alias("=g"))
    report = run(
        frame,
        models={"=A1": {"score": "a"}, "007": {"score": "b"}},
        baseline="007",
        segments=["=g"],
        title="=2+2",
        costs=COSTS | {"currency": '";0%\\'},
        gates=[{"metric": "recall", "min": 0.1, "name": "{=B2}", "segments": "all"}],
        report={"details": {"=x": "http://localhost/y"}, "positive_name": "=c", "negative_name": "=c"},
    )
    book = opened(report)
    shown = {held(row, "Group") for row in book.rows("Segments", Column="=g", Model="=A1")}
    assert shown == {*names, "a b ", "😀" * 16_383 + "…"}
    assert book.grid("Decision")[0][0].value == "=2+2" and book.decision["=x"] == "http://localhost/y"
    assert all(len(held(row, "Reason")) < 300 for row in book.rows("Checks", Gate="{=B2}"))
    assert book.row("Metrics", Metric="Cost per row")["007"].format == '"”;0%\uff3c"#,##0.00'
    for name in book.names:
        assert book.xml(name).find(".//{*}f") is None
        assert all(link.get("location") for link in book.xml(name).iterfind(".//{*}hyperlink"))
    assert set(names) < set(
        fastexcel.read_excel(book.content).load_sheet("Segments", header_row=2).to_polars()["Group"]
    )


@pytest.mark.parametrize(
    ("style", "number", "code"),
    [
        ("percent", 0.0002, "#,##0.00%"),
        ("percent", 0.99999, "#,##0.000%"),
        ("decimal", 0.99996, "#,##0.00000"),
        ("decimal", 1e-17, "#,##0.000"),
        ("count", 2.5, "#,##0.00"),
        ("money", 1250.4, '#,##0"\xa0EUR"'),
        ("money", 0.004, '#,##0.000"\xa0EUR"'),
        ("threshold", 529.5, "#,##0.00"),
        ("threshold", 0.99987, "#,##0.000000"),
        ("threshold", 3e-12, "0.000E+00"),
        ("count", 1e300, "0.000E+00"),
    ],
)
def test_no_format_rounds_a_value_to_nothing_or_to_perfect(style, number, code):
    assert number_format(style, number, "EUR").code == code


def test_rows_are_tall_enough_for_their_text():
    assert [lines(text, 10) for text in ("ten digits", "sixsix sixsix sixsix", "x" * 25, "漢" * 6)] == [1, 3, 3, 2]
    _, book = validation()
    rows = zip(book.grid("Decision"), book.xml("Decision").find("{*}sheetData"), strict=True)
    heights = [float(row.get("ht")) for cells, row in rows if cells[-1] and len(cells[-1].value) > 100]
    assert heights and min(heights) >= 30


def test_a_sheet_past_the_cap_says_what_it_left_out(monkeypatch):
    report, whole = validation()
    monkeypatch.setattr(sheet, "MOST_ROWS", 7)
    book, total = opened(report), len(whole.rows("Segments"))
    note = f"Showing 7 of {total} rows. All are in report.json."
    assert [held(row, "Dataset") for row in book.rows("Segments")] == ["test"] * 7
    assert book.caption("Segments").startswith(note) and book.decision["Segments"].endswith(note)
    assert "Showing" not in book.caption("Models") + whole.caption("Segments")


def test_bytes_repeat_even_from_the_saved_report(tmp_path):
    report, book = validation()
    report.write(tmp_path, "json")
    assert workbook(Report.load(tmp_path)) == book.content
    created = book.parts["docProps/core.xml"].findtext("{*}created")
    assert created == json.loads(report.to_json())["run"]["time"][:16] + ":00Z"


def repacked(content, change):
    file = BytesIO()
    with ZipFile(BytesIO(content)) as old, ZipFile(file, "w") as new:
        for name, part in change({name: old.read(name) for name in old.namelist()}).items():
            new.writestr(name, part)
    return file.getvalue()


def test_only_an_untouched_workbook_is_ours():
    content = validation()[1].content
    assert is_workbook(content) and is_workbook(repacked(content, dict))
    edits = {
        "xl/sharedStrings.xml": lambda part: part.replace(b"Action", b"Motion"),
        "xl/worksheets/sheet2.xml": lambda part: part.replace(b"<v>0</v>", b"<v>1</v>"),
        "docProps/custom.xml": lambda part: part.replace(b"</Properties>", b"<property/></Properties>"),
        "xl/comments1.xml": lambda _: b"<comments/>",
    }
    for name, edit in edits.items():
        assert not is_workbook(repacked(content, lambda parts: parts | {name: edit(parts.get(name))}))  # noqa: B023


def test_other_files_are_not_ours():
    content, theirs = validation()[1].content, BytesIO()
    with xlsxwriter.Workbook(theirs) as book:
        book.set_custom_property("evalreport", "a property of the same name")
    for other in (b"", b"PK\x03\x04", b"a,b\n1,2\n", content[:-30], theirs.getvalue()):
        assert not is_workbook(other)


def test_asking_whose_file_it_is_loads_no_xlsxwriter():
    code = "import sys, evalreport.render.workbook as w; w.is_workbook(b''); sys.exit('xlsxwriter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
