import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, f1_score, log_loss, roc_auc_score

from evalreport.compute.sweep.binned import BinnedSweeper
from evalreport.compute.sweep.exact import ExactSweeper
from evalreport.metrics import PER_CLASS, WHOLE_TASK
from evalreport.render.pages import render_page
from tests.monitoring.traffic import STREAMING, against, drifts, message, traffic
from tests.support import MULTILABEL, TASKS, TWO_CLASSIFIERS, codes, everything, multiclass, multilabel

BY_CHANNEL = {"segments": ["region", "channel"]}


def weights_as_in(then, now, keys):
    earlier = then.group_by(keys).agg(earlier=pl.col("w").sum())
    return now.join(earlier, keys, "left", maintain_order="left").select(
        pl.col("w") * pl.col("earlier").fill_null(0) / pl.col("w").sum().over(keys)
    )["w"]


def expected_parts(metric, then, now, group, label="y"):
    first, second = (metric(now, weights_as_in(then, now, keys)) for keys in ([group], [group, label]))
    value, earlier = metric(now, now["w"]), metric(then, then["w"])
    return np.array([value - earlier, value - first, first - second, second - earlier])


def parts(report, metric, **keys):
    return report.changes.filter(metric=metric, **keys).select("total", "mix", "base_rate", "within").row(0)


def cost(rows, weights):
    is_wrong = rows["y"].to_numpy() != (rows["s"].to_numpy() >= 0.2)
    return np.average(np.where(rows["y"], rows["c"], 2) * is_wrong, weights=weights.to_numpy())


BINARY = {
    "roc_auc": lambda rows, w: roc_auc_score(rows["y"], rows["s"], sample_weight=w),
    "average_precision": lambda rows, w: average_precision_score(rows["y"], rows["s"], sample_weight=w),
    "f1": lambda rows, w: f1_score(rows["y"], rows["s"] >= 0.2, sample_weight=w),
    "log_loss": lambda rows, w: log_loss(rows["y"], rows["s"], sample_weight=w),
    "cost": cost,
}


@pytest.mark.parametrize("metric", BINARY)
@pytest.mark.parametrize("keys", [{}, {"weight_type": "count"}, {"cluster": "customer"}, STREAMING])
def test_the_parts_are_those_of_scikit_learn_on_reweighted_rows(metric, keys):
    extras = {"w": pl.int_range(pl.len()) % 3 + 1, "c": pl.col("x").abs() * 9, "customer": pl.int_range(pl.len()) // 3}
    then, now = traffic(1, rows=1500).with_columns(**extras), traffic(2, 0.6, 0.7, 2, 0.2, 1200).with_columns(**extras)
    now = now.with_columns(channel=pl.when(pl.col("x") > 1.5).then(pl.lit("app")).otherwise("channel"))
    costs = {"false_positive": 2, "false_negative": "c"}
    report = against(then, now, **BY_CHANNEL, **keys, weight="w", threshold=0.2, costs=costs, primary_metric=metric)
    for column in ("channel", "region"):
        expected = expected_parts(BINARY[metric], then, now, column)
        assert parts(report, metric, column=column) == pytest.approx(expected, abs=1e-9)
    assert report.changes.filter(column="channel")["new_groups"][0].to_list() == ["app"]


@pytest.mark.parametrize("mode", [{}, STREAMING])
def test_the_parts_of_a_multiclass_task(mode):
    then, now = multiclass(900, seed=1), multiclass(1500, seed=2).remove(pl.col("w") > 1.5, g="x", y="c1")
    report = against(then, now, **TWO_CLASSIFIERS, **mode, weight="w", segments=["g"], primary_metric="f1")

    def f1(rows, w):
        predicted = [f"c{one}" for one in rows.select("^b_.*$").to_numpy().argmax(axis=1)]
        return f1_score(rows["y"], predicted, sample_weight=w, average="macro")

    def area(rows, w):
        return np.mean([roc_auc_score(rows["y"] == f"c{k}", rows[f"b_c{k}"], sample_weight=w) for k in range(4)])

    for name, metric in {"f1": f1, "roc_auc": area}.items():
        assert parts(report, name, model="b") == pytest.approx(expected_parts(metric, then, now, "g"), abs=1e-9)


@pytest.mark.parametrize("mode", [{}, STREAMING])
@pytest.mark.parametrize("name", ["average_precision", "f1"])
def test_each_label_of_a_multilabel_task_is_reweighted_by_its_own_positives(name, mode):
    then, now = multilabel(900, seed=1), multilabel(1500, seed=2).remove(pl.col("w") > 1.5, g="x", is_c1=1)
    report = against(then, now, **MULTILABEL, **mode, weight="w", segments=["g"], threshold=0.2, primary_metric=name)
    by_label = [
        expected_parts(BINARY[name], *(own.rename({f"is_c{k}": "y", f"a_c{k}": "s"}) for own in (then, now)), "g")
        for k in range(3)
    ]
    assert parts(report, name, model="a") == pytest.approx(np.mean(by_label, axis=0), abs=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_every_metric_that_can_rank_is_split_and_shows_no_change_on_the_same_rows(task):
    make, keys = TASKS[task]
    own = {"name": "gain", "formula": "3 * tp - fp", "direction": "higher"}
    keys = keys | everything(task) | {"segments": ["g"], "metrics": [own], "threshold": 0.4}
    catalogue = PER_CLASS | WHOLE_TASK[task]
    for name in ["gain", *(name for name, metric in catalogue.items() if metric.direction)]:
        changes = against(make(200), make(200), **keys, primary_metric=name).changes.filter(metric=name)
        assert (
            changes.height == 2 and changes.select("mix", "within").rows() == [pytest.approx((0, 0), abs=1e-9)] * 2
        ), name


def test_a_metric_of_whole_label_sets_has_no_base_rate():
    report = against(multilabel(seed=1), multilabel(seed=2), **MULTILABEL, segments=["g"], primary_metric="exact_match")
    total, mix, base_rate, within = parts(report, "exact_match", model="a")
    assert base_rate is None and mix + within == pytest.approx(total)


def test_count_weights_give_the_error_of_the_rows_repeated():
    frames = [traffic(1, rows=900), traffic(2, 0.8, rows=900)]
    frames = [frame.with_columns(n=pl.int_range(900) % 4 + 1) for frame in frames]
    keys = {"segments": ["channel"], "threshold": 0.2, "primary_metric": "f1"}
    weighted = against(*frames, weight="n", weight_type="count", **keys)
    repeated = against(*(frame[np.repeat(np.arange(900), frame["n"])] for frame in frames), **keys)
    assert weighted.changes["standard_error"].to_list() == pytest.approx(repeated.changes["standard_error"].to_list())


@pytest.mark.parametrize("keys", [{}, {"weight": "w"}, {"weight": "w", "weight_type": "count"}, STREAMING])
def test_reweighting_a_sweep_gives_the_errors_of_a_new_evaluation(keys, monkeypatch):
    frames = [traffic(1, 0.3, rows=900), traffic(2, 0.8, rows=900)]
    frames = [frame.with_columns(w=pl.int_range(900) % 4 + 1) for frame in frames]
    quick = against(*frames, **BY_CHANNEL, **keys)
    for sweeper in (ExactSweeper, BinnedSweeper):
        monkeypatch.setattr(sweeper, "can_reweigh", lambda *_: False)
    assert_frame_equal(quick.changes, against(*frames, **BY_CHANNEL, **keys).changes)
    assert not quick.changes["standard_error"].has_nulls()


def test_a_harder_mix_is_not_blamed_on_the_model():
    report = against(traffic(1), traffic(2, web_share=0.8), **BY_CHANNEL)
    assert drifts(report) == {"mix_shift", "segment_drift"} and "overfitting" not in codes(report, "findings")
    sentence = "which is harder; within each channel the model is unchanged."
    assert "more rows in channel web" in (advice := report.recommendation("test")).detail and sentence in advice.detail
    assert ", because the rows have changed" in advice.headline and 'class="answer warn"' in render_page(report, "html")


def test_decay_names_the_group_that_fell():
    report = against(traffic(1), traffic(2, shop=1.4), **BY_CHANNEL)
    assert drifts(report) == {"model_decay"} and "worse in channel shop." in message(report, "model_decay")


def test_decay_beside_a_harder_mix_is_still_decay():
    report = against(traffic(1), traffic(2, web_share=0.5, web=0.4, shop=1.5), **BY_CHANNEL)
    assert "comes from more rows in channel web" in message(report, "model_decay") and "mix_shift" not in drifts(report)


@pytest.mark.parametrize("seed", range(3))
def test_decay_in_the_group_that_grew_is_no_harder_mix(seed):
    report = against(traffic(seed, 0.05, web=2.2, rows=15_000), traffic(seed + 10, 0.5, web=1), **BY_CHANNEL)
    assert "worse in channel web" in (said := message(report, "model_decay")) and "which is harder" not in said


def test_more_positives_in_the_hard_group_are_named_there():
    web = traffic(3, web_share=1, prevalence=0.5, rows=3000)
    report = against(traffic(1, 0.5), pl.concat([traffic(2, 0, rows=3000), web]), segments=["channel"])
    assert "ROC AUC fell" in (said := message(report, "mix_shift")) and "more positives in channel web" in said


def test_fewer_positives_make_no_group_worse_at_a_threshold():
    frames = traffic(1, prevalence=0.2), traffic(2, prevalence=0.05)
    report = against(*frames, **BY_CHANNEL, threshold=0.2, primary_metric="f1")
    assert "does worse" not in message(report, "mix_shift")


def test_a_total_that_follows_the_volume_is_no_decay():
    own = {"name": "gain", "formula": "10 * tp - fp", "direction": "higher"}
    report = against(
        traffic(1), traffic(2, rows=3000), **BY_CHANNEL, threshold=0.2, metrics=[own], primary_metric="gain"
    )
    assert "fewer rows (3,000, against 6,000)" in message(report, "mix_shift")


@pytest.mark.parametrize(("shop", "words"), [(2.2, "larger amounts may be the cause"), (1, "The model itself")])
def test_larger_amounts_are_not_taken_for_a_worse_model(shop, words):
    frames = traffic(1).with_columns(amount=5), traffic(1, shop=shop).with_columns(amount=10)
    report = against(*frames, **BY_CHANNEL, threshold=0.2, costs={"false_positive": 1, "false_negative": "amount"})
    assert words in message(report, "model_decay")


def test_a_new_class_is_no_decay():
    frame = multiclass(4000, classes=5).select("g", "y", p=pl.format("c{}", pl.concat_list("^a_.*$").list.arg_max()))
    earlier = frame.head(2000).remove(y="c0").remove(p="c0")
    now = frame.tail(2000).with_columns(p=pl.when(y="c0").then(pl.lit("c1")).otherwise("p")).remove(p="c0")
    now = now.with_columns(p=pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("c0")).otherwise("p"))
    report = against(earlier, now, prediction="p", segments=["g"], primary_metric="f1")
    assert "a new class, c0" in message(report, "mix_shift")


def test_a_split_on_few_rows_clears_no_model():
    def moved(seed):
        is_new = pl.int_range(pl.len()) >= 60
        return traffic(seed, 0, shop=1.5).with_columns(channel=pl.when(is_new).then(pl.lit("app")).otherwise("channel"))

    headlines = [
        against(traffic(0, 0), moved(seed), segments=["channel"]).recommendation("test").headline
        for seed in range(1, 6)
    ]
    assert all("does worse than on train" in headline or "perhaps" in headline for headline in headlines)


def test_decay_that_an_easier_mix_hides_is_found():
    report = against(traffic(1, web_share=0.8, rows=20_000), traffic(2, 0.1, 0.5, 1.5, rows=20_000), **BY_CHANNEL)
    assert parts(report, "roc_auc")[0] > 0 and "easier rows hide that" in message(report, "model_decay")


@pytest.mark.parametrize("keys", [{}, BY_CHANNEL])
def test_fewer_positives_are_no_decay(keys):
    report = against(traffic(1, prevalence=0.2), traffic(2, prevalence=0.04), **keys)
    assert "model_decay" not in drifts(report) and "fewer positives" in message(report, "mix_shift")


GRADES = {
    "five grades": pl.sum_horizontal(pl.col("s") > cut for cut in (0.02, 0.05, 0.1, 0.3)),
    "a rare flag": pl.col("s") > 0.45,
    "with overrides": (pl.col("s").log() + 0.2 * pl.col("x")).clip(-4, -1).floor(),
    "one group of a column": pl.when(pl.col("s") > 0.3).then(pl.lit("declined")).otherwise("region"),
}


@pytest.mark.parametrize("grade", GRADES)
def test_a_column_cut_from_the_score_excuses_nothing(grade):
    then, now = (frame.with_columns(grade=GRADES[grade]) for frame in (traffic(1), traffic(2, web=0.5, shop=1.4)))
    report = against(then, now, segments=["grade", "channel"])
    assert "model_decay" in drifts(report) and "column_follows_score" in codes(report)
    assert set(report.changes["column"]) == {"channel"}


def test_the_predicted_class_as_a_column_excuses_nothing():
    answer = pl.concat_list("^a_.*$").list.arg_max()
    then, now = (multiclass(2000, seed).with_columns(answer=answer) for seed in (1, 2))
    assert set(against(then, now, **TWO_CLASSIFIERS, segments=["answer", "g"]).changes["column"]) == {"g"}


@pytest.mark.parametrize("seed", range(4))
def test_a_column_of_tiny_groups_excuses_nothing(seed):
    store = (pl.col("x").rank() % 1500).cast(pl.Int32)
    then, now = (own.with_columns(store=store) for own in (traffic(seed), traffic(seed + 10, shop=1.6)))
    assert drifts(against(then, now, segments=["store"], threshold=0.2)) == {"model_decay"}


@pytest.mark.parametrize(("web", "code"), [(1.0, "mix_shift"), (0.1, "model_decay")])
def test_when_the_easy_group_is_gone_the_other_is_judged_alone(web, code):
    report = against(traffic(1, web_share=0.5), traffic(2, web_share=1, web=web), segments=["channel"])
    assert drifts(report) & {"mix_shift", "model_decay"} == {code}
    assert report.changes["gone_groups"][0].to_list() == ["shop"]


def test_a_renamed_group_clears_no_model_and_blocks_a_gate_on_groups():
    now = traffic(2, shop=1.2).with_columns(pl.col("channel").replace("shop", "Shop"))
    gates = [{"metric": "roc_auc", "no_worse_than": "reference", "segments": ["channel"]}]
    report = against(traffic(1), now, segments=["channel"], gates=gates)
    assert "Shop in place of shop. If that is only a new name" in message(report, "mix_shift")
    assert "It has shop instead" in report.gates.filter("blocks")["reason"].item()


def test_the_headline_leads_with_a_model_that_decayed_though_another_is_best():
    then, now = (
        frame.with_columns(t=traffic(seed)["s"]) for seed, frame in ((1, traffic(1)), (2, traffic(2, shop=1.2)))
    )
    report = against(then, now, models={"champion": {"score": "s"}, "challenger": {"score": "t"}}, **BY_CHANNEL)
    assert report.recommendation("test").headline.startswith(
        "champion does worse than on train in channel shop. challenger is"
    )


def test_decay_names_the_class_that_fell():
    noise = pl.col("a_c1").shuffle(seed=0)
    then, now = multiclass(3000, seed=1), multiclass(3000, seed=2).with_columns(a_c1=noise)
    assert "on class c1" in message(against(then, now, scores="a_{class}", segments=["g"]), "model_decay")
    then, now = multilabel(3000, seed=1), multilabel(3000, seed=2).with_columns(a_c1=noise)
    assert "on label c1." in message(
        against(then, now, label="is_{class}", scores="a_{class}", segments=["g"]), "model_decay"
    )


@pytest.mark.parametrize("rows", [15, 120, 400])
def test_few_rows_make_no_column_follow_the_score(rows):
    assert "column_follows_score" not in codes(against(traffic(1), traffic(2, 0.5, rows=rows), **BY_CHANNEL))


def test_without_a_reference_the_previous_run_that_passed_is_the_basis(week):
    config = BY_CHANNEL | {"gates": [{"metric": "roc_auc", "no_worse_than": "previous"}]}
    assert week("1", traffic(1), **config).changes.is_empty()
    for run_id in ("2", "3"):
        report = week(run_id, traffic(int(run_id), shop=1.2), **config)
        assert set(report.changes["reference"]) == {"run 1"} and drifts(report) == {"model_decay"}
    assert report.stability.is_empty()
