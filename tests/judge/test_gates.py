import numpy as np
import polars as pl
import pytest

import evalreport
from evalreport import InputError
from tests.support import TWO_CLASSIFIERS, TWO_MODELS, binary, codes, multiclass, run

UNEQUAL, EQUAL = binary(3000), binary(3000, separations=(1.5, 1.5))
AUC, AGAINST = {"metric": "roc_auc"}, {"no_worse_than": "baseline"}


def statuses(frame, gate, **config):
    report = run(frame, **TWO_MODELS, gates=[gate], **config)
    assert all(len(reason) > 30 for reason in report.gates["reason"])
    return dict(report.gates.filter(segment="{}").select("model", "status").rows())


@pytest.mark.parametrize(
    ("frame", "gate", "baseline", "expected"),
    [
        (UNEQUAL, AUC | {"min": 0.8}, "b", {"a": "pass", "b": "fail"}),
        (UNEQUAL, {"metric": "log_loss", "max": 0.47}, "b", {"a": "pass", "b": "fail"}),
        (UNEQUAL, AUC | {"min": 0.7, "max": 0.8, "models": ["a"]}, "b", {"a": "fail"}),
        (UNEQUAL, AUC | AGAINST, "a", {"b": "fail"}),
        (UNEQUAL, AUC | AGAINST | {"margin": 0.2}, "a", {"b": "pass"}),
        (UNEQUAL, {"metric": "log_loss"} | AGAINST, "a", {"b": "fail"}),
        (UNEQUAL, {"metric": "log_loss"} | AGAINST, "b", {"a": "pass"}),
        (EQUAL, AUC | AGAINST, "a", {"b": "pass"}),
        (UNEQUAL, AUC | {"better_than": "baseline"}, "b", {"a": "pass"}),
        (UNEQUAL, AUC | {"better_than": "baseline", "margin": 0.2}, "b", {"a": "fail"}),
        (EQUAL, AUC | {"better_than": "baseline"}, "a", {"b": "fail"}),
        (EQUAL, AUC | {"better_than": "baseline", "margin": -0.05}, "a", {"b": "pass"}),
        (EQUAL.with_columns(b="a"), AUC | {"better_than": "baseline"}, "a", {"b": "fail"}),
    ],
)
def test_limits_and_paired_gates(frame, gate, baseline, expected):
    assert statuses(frame, gate, baseline=baseline) == expected


def test_a_passing_test_states_the_largest_drop_not_ruled_out():
    assert (
        "could be worse by up to 0.0"
        in run(EQUAL, **TWO_MODELS, baseline="a", gates=[AUC | AGAINST]).gates["reason"].item()
    )


def test_gaps():
    frame = EQUAL.with_columns(b=pl.when(pl.col("g") == "x").then(pl.col("b") ** 4).otherwise("b"))
    assert statuses(frame, {"metric": "recall", "max_gap": 0.05}, segments=["g"]) == {"a": "pass", "b": "fail"}


@pytest.mark.parametrize(
    ("segments", "undecided", "verdict"),
    [(None, None, "fail"), (None, "pass", "pass"), (["g"], None, "pass"), (["g"], "fail", "fail")],
)
def test_undecided_checks(segments, undecided, verdict):
    gate = {"metric": "precision", "min": 0.1, "segments": segments, "undecided": undecided}
    report = run(EQUAL, score="a", threshold=2, segments=["g"], gates=[gate])
    assert (set(report.gates["status"]), report.verdict) == ({"undecided"}, verdict)


def test_gates_on_classes_and_averages():
    gates = [
        {"metric": "recall", "class": "c1", "min": 0.99},
        AUC | AGAINST | {"segments": "all"},
        {"metric": "accuracy", "min": 0.1},
    ]
    report = run(multiclass(3000), **TWO_CLASSIFIERS, baseline="a", segments=["g"], gates=gates)
    found = report.gates.select("metric", "class", "average", "status").unique(maintain_order=True).rows()
    assert found == [
        ("recall", "c1", None, "fail"),
        ("roc_auc", None, "macro", "fail"),
        ("accuracy", None, None, "pass"),
    ]
    with pytest.raises(InputError, match="no class 'c9'"):
        run(multiclass(), **TWO_CLASSIFIERS, gates=[gates[0] | {"class": "c9"}])


def test_a_gate_with_nothing_to_check_is_an_error():
    with pytest.raises(InputError, match="nothing to check"):
        run(EQUAL, score="a", baseline="a", gates=[AUC | AGAINST])


class TestHistory:
    @pytest.fixture
    def week(self, tmp_path):
        def week(run_id, separation, **config):
            config = {
                "label": "y",
                "score": "a",
                "history": tmp_path,
                "gates": [AUC | {"no_worse_than": "previous"}],
            } | config
            return evalreport.evaluate(config, {"test": binary(3000, separations=(separation, 1))}, run_id=run_id)

        return week

    def test_a_failed_run_never_becomes_the_reference(self, week):
        assert [week(*one).verdict for one in (("1", 2), ("2", 1), ("3", 1), ("4", 1.98))] == [
            "pass",
            "fail",
            "fail",
            "pass",
        ]

    def test_running_an_id_again_replaces_it(self, week, tmp_path):
        week("../a/B:1", 2)
        assert week("../a/B:1", 1).verdict == "pass"
        assert week("next", 1).trends["run_id"].to_list() == ["../a/B:1", "next"]
        assert len(list(tmp_path.glob("*/report.json"))) == 2

    def test_a_damaged_entry_warns_and_is_skipped(self, week, tmp_path):
        week("1", 2), week("2", 2)
        (saved := tmp_path / "2" / "report.json").write_text(saved.read_text()[:5000])
        report = week("3", 1)
        assert "history_entry_skipped" in codes(report) and "in run 1." in report.gates["reason"].item()

    def test_runs_that_are_not_comparable_are_marked(self, week):
        week("1", 2)
        report = week("2", 2, positive=0, score_for=1)
        assert report.trends["note"].to_list() == ["the positive class changed", None]
        assert report.gates["status"].item() == "undecided"


@pytest.mark.slow
def test_a_hundred_weeks_stop_harm_and_let_noise_pass():
    failures = {"equal": 0, "broken": 0}
    for week in range(100):
        random = np.random.default_rng(1000 + week)
        frame = binary(50_000, week, 0.02, separations=(1.8, 1.8))
        frame = frame.with_columns(
            **{
                name: random.integers(0, size, 50_000)
                for name, size in {"region": 8, "channel": 4, "device": 5}.items()
            }
        )
        frame = frame.with_columns(
            broken=pl.when(pl.col("region") == 0).then(pl.col("b").shuffle(seed=week)).otherwise("b")
        )
        models = {"champion": {"score": "a"}, "equal": {"score": "b"}, "broken": {"score": "broken"}}
        gates = [AUC | AGAINST | {"segments": "all", "models": [model]} for model in failures]
        report = run(frame, models=models, baseline="champion", segments=["region", "channel", "device"], gates=gates)
        for model in report.gates.filter("blocks")["model"].unique():
            failures[model] += 1
    print(failures)
    assert failures["equal"] <= 10 and failures["broken"] == 100
