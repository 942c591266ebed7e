import json
import re

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from evalreport import InputError
from evalreport.config import json_schema, load_config
from tests.support import ROOT

SMALLEST = "datasets: {test: p.csv}\nlabel: y\nscore: s\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "c.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "c.yaml", overrides)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_stay_as_typed_however_the_file_is_saved(load, encoding):
    text = SMALLEST + "title: Zürich\npositive: NO\nmodels: {1.10: {}, 010: , 12:30: {}}\n"
    config = load(text.replace("\n", "\r\n"), encoding=encoding)
    assert (config.title, config.positive, config.model_names) == ("Zürich", "NO", ("1.10", "010", "12:30"))


def test_paths_start_from_the_config_and_may_use_backslashes(load, tmp_path):
    config = load("datasets:\n  test: data\\p.csv\nlabel: y\nscore: s")
    assert config.locate(config.datasets["test"].path[0]) == tmp_path / "data" / "p.csv"


def test_variables_fill_values_and_cannot_change_the_structure(load, monkeypatch):
    monkeypatch.setenv("FILE", "a.csv}\nlabel: other")
    config = load("datasets: {test: ${FILE}}\nlabel: y\nscore: s # ${UNSET}\nmin_rows: ${ROWS:-7}\ntitle: $${FILE}")
    assert (config.datasets["test"].path, config.label, config.min_rows, config.title) == (
        ("a.csv}\nlabel: other",),
        "y",
        7,
        "${FILE}",
    )


def test_overrides(load):
    text = SMALLEST + "models: {v1.2: {threshold: 0.1}}\ngates: [{metric: recall, min: 0.5}]"
    config = load(
        text, "models.v1.2.threshold={min_recall: 0.8}", "gates.0.min=0.7", "datasets.test.separator=;", "title=a: b"
    )
    assert (config.threshold_of("v1.2", None).rule, config.gates[0].min, config.title) == ("min_recall", 0.7, "a: b")
    assert (config.datasets["test"].path, config.datasets["test"].separator) == (("p.csv",), ";")
    with pytest.raises(InputError, match="--set: min_rows: found 'many'"):
        load(SMALLEST, "min_rows=many")


def test_all_problems_come_at_once_with_their_lines(load):
    with pytest.raises(InputError) as caught:
        load(SMALLEST + "treshold: 1\nmin_rows: x\nbaseline: t\ntitle: ${NOT_SET_ANYWHERE}\nlabel: z")
    for expected in (
        "line 4: treshold.*'threshold'",
        "line 5: min_rows",
        "line 6: baseline",
        "line 7.*NOT_SET_ANYWHERE",
        "line 8.*twice",
    ):
        assert re.search(expected, str(caught.value))


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("costs: {false_positive: -1, false_negative: 1}", "false_positive: found '-1'"),
        ("tune_on: tset", "Did you mean 'test'"),
        ("threshold: min_cost", "needs costs"),
        ("threshold: {min_recall: 90}", "share from 0 to 1"),
        ("goal: rankng", "Did you mean 'ranking'"),
        ("segments: [{column: a, bins: [5, 1]}]", "must rise"),
        ("gates: [{metric: recall}]", "exactly one of"),
        ("gates: [{metric: recall, no_worse_than: baseline}]", "Name a model under baseline"),
        ("gates: [{metric: recall, no_worse_than: previous}]", "under history"),
        ("gates: [{metric: recall, max_gap: 0.1}]", "no groups to check"),
        ("gates: [{metric: recall, min: 0.1, segments: [a]}]", "not among the run's segments"),
        ("report:\n  accent: #123456", "accent"),
        ("report: {accent: 'red;}'}", "a colour in quotes"),
        ("classes: [0, 1]\nignore_labels: 1", "also named as a class"),
        ("classes: [a, b, c]\nordinal: true\nstray_predictions: wrong", "no place in the order"),
        ("models: {a: {path: {path: a.csv, columns: [s, s]}}}", "a name of its own"),
        ('title: "C:\\data"', "single quotes"),
        ("x: " + "[" * 5000, "levels deep"),
        ("x: &x [*x]", "levels deep|unknown key"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 9)), "expands to more"),
        ("# " + "x" * 1_000_000, "larger than"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_cause(load, line, says):
    with pytest.raises(InputError, match=says):
        load(SMALLEST + line)


def test_the_resolved_config_has_no_secrets(load, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "tok-12345")
    datasets = {
        "a": {"uri": "postgresql://ann:p@ss/word@db/x?password=hunter2", "query": "select '${API_TOKEN}'"},
        "b": {"path": "s3://bucket/p.csv", "storage_options": {"aws_secret_access_key": "very-secret"}},
    }
    resolved = json.dumps(load(json.dumps({"datasets": datasets, "label": "y", "score": "s"})).resolved())
    assert "db/x" in resolved and not re.search("ann|ss/word|hunter2|tok-12345|very-secret", resolved)


@pytest.mark.parametrize("path", sorted(ROOT.glob("configs/*/config.yaml")), ids=lambda path: path.parent.name)
def test_the_schema_accepts_the_examples_and_refuses_a_typo(path):
    config = YAML(typ="safe").load(path)
    jsonschema.validate(config, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"treshold": 1}, json_schema())


pieces = st.sampled_from(
    [*"[]{}:,-&*!|>'\"#\n\t? ", "null", "${X}", "<<: ", "1e999", "-1", "\x00", "\n  ", "!!set ", ""]
)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), pieces), min_size=1, max_size=3))
@settings(max_examples=300)
def test_a_mutated_config_loads_or_is_refused(tmp_path_factory, edits):
    text = re.sub("#.*", "", (ROOT / "configs/fraud/config.yaml").read_text())
    for where, length, piece in edits:
        at = int(where * len(text))
        text = text[:at] + piece + text[at + length :]
    (path := tmp_path_factory.getbasetemp() / "mutated.yaml").write_text(text)
    try:
        assert load_config(path).label
    except InputError as error:
        assert "mutated.yaml" in str(error)


@pytest.mark.parametrize("history", ["s3://models/runs/", "s3:/models/runs", "s3://models//runs"])
def test_a_url_that_lost_or_gained_a_slash_is_no_local_folder(history):
    config = load_config({"datasets": {"test": "p.csv"}, "label": "y", "score": "s", "history": history})
    assert config.folder(config.history).path_or_url == "s3://models/runs"
