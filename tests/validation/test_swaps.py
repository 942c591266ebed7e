import polars as pl
import pytest

from tests.support import MULTILABEL, TWO_MODELS, binary, multilabel, run


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize("weights", [{}, {"weight": "w"}, {"weight": "n", "weight_type": "count"}])
def test_the_swap_set_is_a_cross_table_of_the_flags(weights, mode):
    frame = binary(1000).with_columns(points=-pl.col("b"))
    models = {
        "a": {"score": "a", "threshold": 0.4},
        "b": {"score": "points", "lower_is_positive": True, "threshold": -0.3},
    }
    swaps = run(frame, models=models, baseline="b", compute={"mode": mode}, **weights).swaps
    assert swaps.select("model", "baseline").unique().rows() == [("a", "b")]
    flags = {"both": (True, True), "model": (True, False), "baseline": (False, True), "neither": (False, False)}
    frame = frame.with_columns(weight=weights.get("weight", 1), ours=pl.col("a") >= 0.4, theirs=pl.col("b") >= 0.3)
    assert swaps["flagged_by"].to_list() == list(flags)
    for swap, (ours, theirs) in zip(swaps.to_dicts(), flags.values(), strict=True):
        held = frame.filter(ours=ours, theirs=theirs)
        assert [swap["positives"], swap["negatives"]] == pytest.approx(
            [held.filter(y=y)["weight"].sum() for y in (1, 0)]
        )
        assert swap["rows"] == (held["n"].sum() if "weight_type" in weights else held.height)


def test_models_that_agree_swap_nothing(tmp_path):
    report = run(binary().with_columns(b="a"), **TWO_MODELS, baseline="b")
    assert report.swaps["rows"].to_list()[1:3] == [0, 0]
    assert "newly flag none, and newly pass none" in report.write(tmp_path, "html")[0].read_text()


def test_there_is_none_without_a_baseline_a_decision_or_two_classes():
    unreachable = {"a": {"score": "a", "threshold": {"max_flags": 1}}, "b": {"score": "b"}}
    assert run(binary(), **TWO_MODELS).swaps.is_empty()
    assert run(binary().with_columns(a=0.5), models=unreachable, baseline="b").swaps.is_empty()
    assert run(multilabel(), **MULTILABEL, baseline="b").swaps.is_empty()
