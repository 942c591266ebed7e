import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

from evalreport import InputError
from evalreport.compute.shift import Size, shift
from evalreport.significance import chi_square_quantile
from tests.monitoring.traffic import STREAMING, against, drifts, message, traffic
from tests.support import MULTILABEL, TWO_CLASSIFIERS, multiclass, multilabel, value


def psi_of_counts(now, then):
    now, then = (np.array(counts, float) for counts in (now, then))
    held = now + then > 0
    ours, theirs = (np.maximum(counts[held], 0.5) / counts.sum() for counts in (now, then))
    return ((ours - theirs) * np.log(ours / theirs)).sum()


def psi_of_scores(now, then):
    cuts = np.unique(np.sort(then)[[k * len(then) // 10 for k in range(1, 10)]])
    return psi_of_counts(*(np.bincount(np.digitize(own, cuts), minlength=len(cuts) + 1) for own in (now, then)))


def stability(report, **keys):
    return (report.stability.filter(**keys) if keys else report.stability).row(0, named=True)


@pytest.mark.parametrize("mode", [{}, STREAMING])
@pytest.mark.parametrize(("rows", "decimals", "factor"), [(997, 9, 1.5), (2000, 2, 1.5), (40, 9, 0.01), (500, 1, 1)])
def test_the_psi_of_scores_is_that_of_the_references_deciles(rows, decimals, factor, mode):
    then = traffic(1, rows=rows).with_columns(pl.col("s").round(decimals))
    now = traffic(2, rows=700).with_columns((pl.col("s") * factor).clip(0, 1).round(decimals))
    report = against(then, now, **mode)
    assert value(report, "psi", dataset="test") == pytest.approx(psi_of_scores(now["s"], then["s"]), abs=1e-12)


@pytest.mark.parametrize("mode", [{}, STREAMING])
@pytest.mark.parametrize("zero_below", [0.35, 2])
def test_a_rise_shows_when_nearly_all_of_the_reference_ties_at_its_lowest_score(zero_below, mode):
    then = traffic(1).with_columns(s=pl.when(pl.col("s") < zero_below).then(0.0).otherwise("s"))
    assert "score_drift" in drifts(against(then, then.with_columns(pl.col("s").clip(0.5)), **mode))
    assert stability(against(then, then, **mode))["psi"] == pytest.approx(0)


def test_a_label_that_the_reference_lacks_blocks(week):
    config = MULTILABEL | {"score": None, "reference": {"run": "0"}, "gates": [{"metric": "psi", "max": 0.25}]}
    week("0", multilabel(classes=2), **config)
    report = week("1", multilabel(classes=3), **config)
    assert report.gates["blocks"].all() and "scores of a for c2" in message(report, "reference_lacks")


def test_count_weights_give_the_psi_of_the_rows_repeated():
    frames = [traffic(seed, rows=300).with_columns(n=pl.int_range(300) % 4 + 1) for seed in (1, 2)]
    weighted = against(*frames, weight="n", weight_type="count", segments=["channel"])
    repeated = against(*(frame[np.repeat(np.arange(300), frame["n"])] for frame in frames), segments=["channel"])
    for column in ("psi", "noise_level"):
        assert weighted.stability[column].to_list() == pytest.approx(repeated.stability[column].to_list())


def test_a_columns_psi_and_noise_level():
    then, now = traffic(1, rows=3000), traffic(2, web_share=0.6, rows=2000)
    report = against(then, now, segments=["channel", "region"])
    counts = (frame["channel"].value_counts().sort("channel")["count"] for frame in (now, then))
    channel = stability(report, column="channel")
    assert channel["psi"] == pytest.approx(psi_of_counts(*counts)) and channel["beyond_noise"]
    assert channel["noise_level"] == pytest.approx((1 / 3000 + 1 / 2000) * chi2.ppf(0.95, 1))
    assert "channel web went from" in message(report, "segment_drift")


@pytest.mark.parametrize("degrees", [1, 2, 9, 200, 9999])
def test_the_chi_square_quantile(degrees):
    assert chi_square_quantile(0.95, degrees) == pytest.approx(chi2.ppf(0.95, degrees))


def test_many_small_groups_are_no_drift():
    random, size, alarms = np.random.default_rng(0), Size(1500, 1500), 0
    for _ in range(60):
        now, then = (random.multinomial(1500, [1 / 300] * 300).astype(float) for _ in range(2))
        alarms += shift(pl.DataFrame({"weight": now, "reference_weight": then}), size, size, 0.95).beyond_noise
    assert alarms <= 7


def test_a_finding_needs_both_noise_and_size():
    few = against(traffic(3, rows=60), traffic(4, rows=60))
    slight = against(traffic(1, rows=50_000), traffic(2, rows=50_000).with_columns(pl.col("s") * 1.1))
    assert stability(few)["psi"] > 0.1 and stability(slight)["beyond_noise"]
    assert "score_drift" not in drifts(few) | drifts(slight)
    assert "score_drift" in drifts(against(traffic(1), traffic(2).with_columns(pl.col("s") / 2)))


def test_a_multiclass_model_goes_by_its_predicted_classes():
    then, now = multiclass(seed=1), multiclass(seed=2).with_columns(pl.col("a_c0") * 3)
    counts = (np.bincount(frame.select("^a_.*$").to_numpy().argmax(axis=1)) for frame in (now, then))
    report = against(then, now, **TWO_CLASSIFIERS)
    assert value(report, "psi", dataset="test", model="a") == pytest.approx(psi_of_counts(*counts))
    assert "the answer 'c0'" in message(report, "score_drift")


def test_a_model_without_scores_goes_by_its_flags():
    then, now = (traffic(1).with_columns(flag=pl.col("s") > cut) for cut in (0.3, 0.05))
    counts = ([frame.height - frame["flag"].sum(), frame["flag"].sum()] for frame in (now, then))
    assert stability(against(then, now, prediction="flag"))["psi"] == pytest.approx(psi_of_counts(*counts))


def test_one_label_that_shifts_fails_a_multilabel_gate():
    then, now = multilabel(seed=1), multilabel(seed=2).with_columns(pl.col("a_c1") / 3)
    report = against(then, now, **MULTILABEL, gates=[{"metric": "psi", "max": 0.25}])
    assert value(report, "psi", dataset="test", model="a") == pytest.approx(psi_of_scores(now["a_c1"], then["a_c1"]))
    assert report.gates["status"].to_list() == ["fail", "pass"] and "for c1" in report.gates["reason"][0]


def test_a_gate_with_segments_checks_the_columns():
    def statuses(segments):
        gates = [{"metric": "psi", "max": 0.25, "segments": segments}]
        return against(traffic(1), traffic(2, web_share=0.7), segments=["channel", "region"], gates=gates).gates

    assert statuses("all")["status"].to_list() == ["pass", "fail", "pass"]
    assert statuses(["channel"])["reason"].item().startswith("The PSI of channel is 1.")


def test_quantiles_are_cut_on_the_reference(week):
    segments, moved = [{"column": "x", "quantiles": 4}], traffic(2).with_columns(pl.col("x").clip(-0.5) + 1)
    config = {"segments": segments, "reference": {"run": "1"}}
    first = week("1", traffic(1), **config)
    for report in (week("2", moved, **config), against(traffic(1), moved, segments=segments)):
        assert set(report.groups.filter(dataset="test")["group"]) < set(first.groups["group"])
        assert stability(report, column="x")["psi"] > 1


def test_periods_have_no_psi():
    then, now = (traffic(1).with_columns(day=pl.date(2026, month, 1)) for month in (1, 2))
    segments = [{"column": "day", "every": "month"}]
    report = against(then, now, segments=segments)
    assert report.stability["column"].to_list() == [None] and set(report.changes["column"]) == {None}
    with pytest.raises(InputError, match="periods"):
        against(then, now, segments=segments, gates=[{"metric": "psi", "max": 1, "segments": ["day"]}])
