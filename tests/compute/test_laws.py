"""What must hold for the whole catalogue, whatever the data."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalreport.compute.sweep.sort import descending_order
from evalreport.metrics import CATALOGUE, PER_CLASS, WHOLE_TASK
from evalreport.results import Results
from tests.support import KEYS, TASKS, TWO_MODELS, assert_same, everything, run

COUNTS = ["tp", "fp", "fn", "tn"]
scores = st.sampled_from([0.0, 0.1, 0.5, 0.5, 0.9, 1.0]) | st.floats(0, 1)
row = st.tuples(st.integers(0, 1), scores, scores, st.sampled_from("xy"), st.integers(1, 3))
small_tables = st.lists(row, min_size=1, max_size=25).map(lambda rows: pl.DataFrame(rows, list("yabgn"), orient="row"))
COMPARED = {**TWO_MODELS, "baseline": "a", "segments": ["g"], "min_rows": 2}
few = settings(max_examples=12)


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["n"])]


def without_counts(report):
    return Results(
        report.run,
        {name: getattr(report, name).filter(~pl.col("metric").is_in(COUNTS)) for name in ("metrics", "comparisons")},
    )


@few
@given(small_tables)
def test_row_order_is_irrelevant(frame):
    first, second = run(frame, **COMPARED), run(frame.sample(fraction=1, shuffle=True, seed=1), **COMPARED)
    assert_same(first, second)
    assert_same(first, second, "comparisons")


@few
@given(small_tables)
def test_a_count_weight_equals_repeated_rows(frame):
    first, second = run(frame, **COMPARED, weight="n", weight_type="count"), run(repeated(frame), **COMPARED)
    assert_same(first, second)
    assert_same(first, second, "comparisons", tolerance=1e-7)


@few
@given(small_tables)
def test_a_segment_equals_its_rows_alone(frame):
    group = frame["g"][0]
    together, alone = run(frame, **COMPARED, threshold=0.5), run(frame.filter(g=group), **TWO_MODELS, threshold=0.5)
    part = together.metrics.filter(segment=json.dumps({"g": group})).with_columns(segment=pl.lit("{}"))
    assert_same(Results(together.run, {"metrics": part}), alone)


def check_bounds_and_notes(report):
    catalogue = CATALOGUE | WHOLE_TASK[report.run.task.kind]
    for found in report.metrics.to_dicts():
        lowest, highest = catalogue[found["metric"]].bounds
        numbers = [found[name] for name in ("low", "value", "high") if found[name] is not None]
        assert numbers == sorted(numbers) and all(lowest <= number <= highest for number in numbers), found
        explained = found["value"] is not None and (
            found["low"] is not None or not catalogue[found["metric"]].is_measure
        )
        assert explained or found["note"], found
    assert report.comparisons["p_value"].drop_nulls().is_between(0, 1).all()
    json.loads(report.to_json(), parse_constant=pytest.fail)


@given(small_tables, st.booleans())
def test_values_stay_within_bounds_and_gaps_have_reasons(frame, weighted):
    check_bounds_and_notes(run(frame.with_columns(w=pl.col("n") / 7), **COMPARED, weight="w" if weighted else None))


@few
@given(small_tables, st.sampled_from([None, "n", "g"]))
def test_so_do_the_metrics_on_request_and_in_clusters(frame, cluster):
    weighted = frame.with_columns(w=pl.when(y=1).then(1).otherwise(pl.col("n") * 20))
    check_bounds_and_notes(run(weighted, **COMPARED, **everything("binary"), weight="w", cluster=cluster))


@pytest.mark.parametrize("task", TASKS)
class TestInEveryTask:
    @pytest.fixture
    def case(self, task):
        make, config = TASKS[task]
        return make(200), config | everything(task) | {"baseline": "a", "segments": ["g"]}

    def test_count_weights(self, case):
        frame, config = case
        first, second = run(frame, **config, weight="n", weight_type="count"), run(repeated(frame), **config)
        assert_same(first, second)
        assert_same(first, second, "comparisons", tolerance=1e-7)

    def test_scaling_sampling_weights_changes_only_counts(self, case):
        frame, config = case
        first, second = (
            without_counts(run(frame.with_columns(pl.col("w") * scale), **config, weight="w")) for scale in (1, 4096)
        )
        assert_same(first, second)
        assert_same(first, second, "comparisons")

    def test_a_row_of_weight_zero_is_no_row(self, case):
        frame, config = case
        zeroed = frame.with_columns(w=pl.when(pl.col("n") == 1).then(0).otherwise("w"))
        assert_same(run(zeroed, **config, weight="w"), run(frame.filter(pl.col("n") > 1), **config, weight="w"))

    def test_split_and_merge_equals_the_whole(self, case, monkeypatch):
        frame, config = case
        monkeypatch.setattr("evalreport.data.first_pass.PIECE_ROWS", 70)
        monkeypatch.setattr("evalreport.compute.rows.SLICE_ROWS", 90)
        whole, split = (run(frame, **config, weight="w", compute={"mode": mode}) for mode in ("exact", "streaming"))
        assert split.run.datasets[0].mode == "streaming"
        assert_same(whole, split)
        assert_same(whole, split, "comparisons", tolerance=1e-7)

    def test_tiny_groups(self, case):
        frame, config = case
        check_bounds_and_notes(run(frame.head(40).with_columns(g=pl.int_range(40) // 3), **config, weight="w"))


def metric_of(found, task):
    """The record behind a row of the results."""
    of_whole_task = task != "binary" and found["class"] is None and found["average"] is None
    return (WHOLE_TASK[task] if of_whole_task else PER_CLASS)[found["metric"]]


@pytest.mark.parametrize("task", TASKS)
def test_a_perfect_model_scores_each_metrics_ideal(task):
    make, config = TASKS[task]
    truths = {
        "binary": {"a": pl.col("y")},
        "multiclass": {f"a_c{one}": pl.col("y") == f"c{one}" for one in range(4)},
        "multilabel": {f"a_c{one}": pl.col(f"is_c{one}") for one in range(3)},
    }
    frame = make(100).with_columns(truth.cast(pl.Float64).alias(name) for name, truth in truths[task].items())
    report, checked = run(frame, **config, **everything(task), threshold=0.5, weight="w"), set()
    for found in report.metrics.filter(model="a").to_dicts():
        if (metric := metric_of(found, task)).direction:
            ideal = metric.ideal if np.isfinite(metric.ideal) else None  # the results hold no infinity
            assert found["value"] == pytest.approx(ideal, abs=1e-12), found
            checked.add(metric)
    assert checked == {metric for metric in (*PER_CLASS.values(), *WHOLE_TASK[task].values()) if metric.direction}


@pytest.mark.parametrize("task", TASKS)
def test_a_metric_moves_with_prevalence_just_when_its_record_says_so(task):
    """The negatives of one class weigh ten times as much. Averages mix in the other classes, and are left out."""
    make, config = TASKS[task]
    positive = {"binary": pl.col("y") == 1, "multiclass": pl.col("y") == "c1", "multilabel": pl.col("is_c1") == 1}
    frame = make(300).with_columns(tilted=pl.col("w") * pl.when(positive[task]).then(1).otherwise(10))
    before, after = (
        run(frame, **config, **everything(task), threshold=0.4, weight=name).metrics for name in ("w", "tilted")
    )
    both, checked = before.join(after, KEYS, nulls_equal=True).filter(pl.col("average").is_null()), set()
    for found in both.filter((pl.col("class").fill_null("c1") == "c1") | (task == "binary")).to_dicts():
        if (metric := metric_of(found, task)).is_measure:
            change = abs(found["value"] - found["value_right"])
            assert change > 1e-4 if metric.moves_with_prevalence else change < 1e-12, found
            checked.add(metric)
    assert checked == {metric for metric in (*PER_CLASS.values(), *WHOLE_TASK[task].values()) if metric.is_measure}


@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False) | st.integers(0, 9).map(lambda step: 1 + step * 2.3e-16),
        min_size=1,
    )
)
@settings(max_examples=200)
def test_the_packed_sort_orders_any_scores(values):
    score = np.array(values)
    truth = np.arange(len(score)) % 3 == 0
    order, ranked_truth, ties = descending_order(score, truth)
    assert sorted(order) == list(range(len(score)))
    assert list(score[order]) == sorted(values, reverse=True)
    assert list(ties.shared) == [values.count(value) > 1 for value in score[order]]
    assert list(ranked_truth) == list(truth[order])
