"""A misspelt name is an error wherever a table is filled or read, and a table is conformed without needless copies."""

import math
from dataclasses import FrozenInstanceError
from types import NoneType
from typing import get_args, get_type_hints

import polars as pl
import pytest

import evalreport
from evalreport.results import TABLES, conform
from evalreport.results.reading import Reading
from evalreport.results.rows import ClassRow, GapRow, NoSkillRow
from evalreport.results.tables import ROWS, ColumnError
from tests.support import TASKS, TWO_MODELS, binary, run

NO_SKILL = {"dataset": "test", "metric": "f1", "value": 0.5}
AS_PART = {"dicts": lambda columns: [columns], "frame": lambda columns: pl.DataFrame([columns])}


@pytest.fixture(scope="module")
def reading():
    return Reading(run(binary(200), score="a", segments=["h"]), "test")


def test_a_misspelt_field_is_an_error(reading):
    gap = reading.rows(GapRow, model="a")[0]
    with pytest.raises(AttributeError):
        _ = gap.beyond_nose
    with pytest.raises(TypeError, match="avrage"):
        NoSkillRow(**NO_SKILL, avrage="macro")
    with pytest.raises(ColumnError, match="modl"):
        reading.rows(GapRow, modl="a")
    with pytest.raises(FrozenInstanceError):
        gap.gap = 0


def test_mypy_finds_a_misspelt_field_and_an_unchecked_none(tmp_path):
    mypy = pytest.importorskip("mypy.api")
    (tmp_path / "use.py").write_text(
        "from evalreport.results.reading import Reading\n"
        "from evalreport.results.rows import GapRow\n"
        "def use(reading: Reading) -> float:\n"
        "    gap = reading.rows(GapRow)[0]\n"
        "    print(gap.beyond_nose)\n"
        "    return gap.ratio + 1\n"
    )
    said, _, _ = mypy.run([str(tmp_path / "use.py")])
    assert 'no attribute "beyond_nose"' in said and 'types for + ("None" and "int")' in said


@pytest.mark.parametrize("part", AS_PART.values(), ids=AS_PART)
class TestConform:
    def test_an_unknown_column_is_an_error(self, part):
        with pytest.raises(ColumnError, match="no column avrage"):
            conform("no_skill", part(NO_SKILL | {"avrage": "macro"}))

    def test_only_a_column_with_a_default_may_be_absent(self, part):
        assert conform("no_skill", part(NO_SKILL)).rows() == [("test", None, "f1", 0.5)]
        with pytest.raises(ColumnError, match="needs the column value"):
            conform("no_skill", part({"dataset": "test", "metric": "f1"}))

    @pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, None])
    def test_a_number_that_is_not_finite_is_null(self, part, value):
        table = conform("no_skill", part(NO_SKILL | {"average": None, "value": value}))
        assert table.schema == TABLES["no_skill"] and table["value"].to_list() == [None]


def test_rows_come_back_as_they_went_in():
    rows = [ClassRow(dataset="test", class_name="cat", weight=2.5, rows=3)]
    table = conform("classes", rows)
    assert table["class"].to_list() == ["cat"] and list(ClassRow.from_frame(table)) == rows


def test_adding_and_ordering_copy_no_rows():
    def address(table):
        return table.head(1)["value"].to_numpy(allow_copy=False).ctypes.data

    report = evalreport.evaluate({"label": "y", "score": "a"}, {"one": binary(50), "two": binary(50)})
    one, two = (conform("no_skill", [NO_SKILL | {"dataset": name}] * 3) for name in ("one", "two"))
    results = type(report)(report.run, {}).adding(no_skill=two).adding(no_skill=one).in_dataset_order()
    assert results.no_skill["dataset"].to_list() == ["one"] * 3 + ["two"] * 3
    assert address(results.no_skill) == address(one)


CASES = {name: (make(120), config) for name, (make, config) in TASKS.items()} | {
    "no positives": (binary(60).with_columns(y=0), TWO_MODELS | {"positive": 1, "classes": [0, 1]}),
    "one score": (binary(60).with_columns(a=0.5), TWO_MODELS),
}


@pytest.mark.parametrize("case", CASES)
def test_only_optional_fields_are_ever_null(case):
    frame, config = CASES[case]
    report = run(frame, **config, baseline="a", segments=["g"], gates=[{"metric": "f1", "min": 0.5}])
    for name, row in ROWS.items():
        hints = get_type_hints(row)
        for column, facts in row.columns().items():
            optional = NoneType in get_args(hints[facts.field])
            assert optional or not getattr(report, name)[column].has_nulls(), (name, column)
