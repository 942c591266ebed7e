import numpy as np
import polars as pl
import pytest
from scipy import stats

from evalreport import InputError
from evalreport.significance import t_as_z, z_as_t
from tests.support import KEYS, TASKS, TWO_MODELS, assert_same, binary, codes, everything, record, run


def copies(frame, times=5):
    return pl.concat([frame.with_row_index("patient")] * times)


@pytest.mark.parametrize("task", TASKS)
def test_copies_of_each_row_add_no_evidence(task):
    make, config = TASKS[task]
    frame, config = make(400), config | everything(task) | {"baseline": "a", "segments": ["h"], "threshold": 0.4}
    once, repeated = run(frame, **config), run(copies(frame), **config, cluster="patient")
    for table in ("metrics", "comparisons"):
        both = getattr(once, table).join(getattr(repeated, table), KEYS, nulls_equal=True).drop_nulls("low")
        ratios = both.select((pl.col("high_right") - pl.col("low_right")) / (pl.col("high") - pl.col("low")))
        assert both.height > 50 and ratios.to_series().fill_nan(1).is_between(0.9, 1.3).all()
        assert ratios.median().item() == pytest.approx(1.01, abs=0.02)
    assert repeated.groups["rarest_class_effective"].to_list() == once.groups["rarest_class_rows"].to_list()
    assert repeated.groups["clusters"].to_list() == once.groups["rows"].to_list()


@pytest.mark.parametrize("task", TASKS)
def test_neither_the_order_of_the_rows_nor_the_slices_matter(task, monkeypatch):
    """Clusters span the groups, and one is longer than a slice."""
    make, config = TASKS[task]
    frame = make(300).with_columns(site=pl.when(pl.int_range(300) % 3 == 0).then(99).otherwise(pl.int_range(300) % 41))
    config = config | everything(task) | {"baseline": "a", "segments": ["g"], "cluster": "site", "weight": "w"}
    whole = run(frame, **config)
    monkeypatch.setattr("evalreport.compute.rows.SLICE_ROWS", 90)
    sliced = run(frame.reverse().with_columns(site="site " + pl.col("site").cast(str)), **config)
    assert_same(whole, sliced, tolerance=1e-7)
    assert_same(whole, sliced, "comparisons", tolerance=1e-7)


def test_a_group_has_the_errors_of_its_rows_alone():
    frame, keys = (
        binary(500).with_columns(site=pl.int_range(500) % 37),
        {**TWO_MODELS, "cluster": "site", "threshold": 0.4},
    )
    together, alone = run(frame, **keys, segments=["g"]), run(frame.filter(g="y"), **keys)
    for metric in ("roc_auc", "f1", "recall", "log_loss"):
        ours, theirs = record(together, metric, segment={"g": "y"}, model="a"), record(alone, metric, model="a")
        assert (ours["standard_error"], ours["low"]) == pytest.approx((theirs["standard_error"], theirs["low"]))


def test_a_proportion_gets_wilsons_interval_on_the_rows_that_its_variance_implies():
    frame = copies(binary(60), 3).with_columns(right=(pl.col("a") >= 0.4) == (pl.col("y") == 1))
    found = record(run(frame, score="a", threshold=0.4, cluster="patient"), "accuracy")
    shares = frame.group_by("patient").agg(pl.mean("right"))["right"].to_numpy()
    share, error, t = shares.mean(), stats.sem(shares), stats.t.ppf(0.975, 59)
    rows = share * (1 - share) / error**2
    assert (found["standard_error"], found["effective_rows"]) == pytest.approx((error, rows))
    assert sorted(np.roots([1 + t**2 / rows, -2 * share - t**2 / rows, share**2])) == pytest.approx(
        [found["low"], found["high"]], abs=1e-4
    )


def test_a_perfect_score_rests_on_the_clusters():
    frame = pl.DataFrame({"y": [1] * 12 + [0] * 50}).with_columns(s="y")
    once, repeated = run(frame, score="s"), run(copies(frame, 20), score="s", cluster="patient")
    for metric in ("roc_auc", "average_precision", "recall", "precision", "f1"):
        assert record(repeated, metric)["low"] == pytest.approx(record(once, metric)["low"])


def test_few_clusters_are_tested_by_students_t_and_warned_of():
    frame = binary(1200).with_columns(site=pl.int_range(1200) % 12)
    report = run(frame, **TWO_MODELS, baseline="a", cluster="site")
    errors = frame.group_by("site").agg(((pl.col("a", "b") - pl.col("y")) ** 2).mean())
    expected = stats.ttest_rel(errors["b"], errors["a"])
    test = record(report, "brier", "comparisons")
    assert (test["low"], test["high"]) == pytest.approx(tuple(expected.confidence_interval()), rel=1e-3)
    assert test["p_value"] == pytest.approx(expected.pvalue, rel=0.15)
    assert "few_clusters" in codes(report) & codes(report, "findings")
    assert "few_clusters" not in codes(
        run(frame.with_columns(site=pl.int_range(1200) % 30), **TWO_MODELS, cluster="site")
    )


@pytest.mark.parametrize("degrees", [1, 2, 4, 9, 29, 1e3, 1e9])
def test_the_approximation_to_students_t_errs_a_little_toward_caution(degrees):
    for level in (0.9, 0.975, 0.9995):
        z = stats.norm.ppf(level)
        t = pl.select(z_as_t(z, pl.lit(float(degrees)))).item()
        assert pl.select(t_as_z(pl.lit(t), pl.lit(float(degrees)))).item() == pytest.approx(z)
        assert stats.t.sf(t, degrees) == pytest.approx(1 - level, rel=0.03 if degrees > 8 else 0.9)
        assert stats.t.sf(t, degrees) < (1 - level) * 1.01


def test_one_cluster_gives_no_interval_and_no_pass():
    gates = [
        {"metric": "recall", "no_worse_than": "baseline"},
        {"metric": "roc_auc", "min": 0.5, "strictness": "strict"},
    ]
    report = run(binary().with_columns(site=1), **TWO_MODELS, baseline="b", cluster="site", gates=gates, threshold=0.4)
    assert report.metrics["low"].is_null().all() and report.comparisons["low"].is_null().all()
    assert report.gates["blocks"].all()


def test_groups_that_are_one_cluster_are_named():
    frame = binary(2000).with_columns(site=pl.int_range(2000) % 40)
    report = run(frame, **TWO_MODELS, cluster="site", segments=["site"])
    assert (
        "share one site in site 0, site 1 and 38 more" in report.warnings.filter(code="few_clusters")["message"].item()
    )
    assert report.gaps.is_empty()


@pytest.mark.parametrize("task", TASKS)
def test_noise_that_is_repeated_makes_no_gap_weak_spot_or_failed_gate(task):
    make, config = TASKS[task]
    frame = copies(make(600).with_columns(k=pl.int_range(600) % 4), 60)
    config = config | {"threshold": 0.4, "segments": ["g"], "discover": ["g", "h", "k"]}
    config["gates"] = [{"metric": "recall", "max_gap": 0}]
    naive, clustered = run(frame, **config), run(frame, **config, cluster="patient")
    assert naive.gaps["beyond_noise"].any() and naive.weak_spots.height and naive.verdict == "fail"
    once = run(frame.head(600), **config)
    assert clustered.gaps["p_adjusted"].to_list() == pytest.approx(once.gaps["p_adjusted"].to_list(), rel=0.1, abs=0.01)
    assert clustered.weak_spots.is_empty() and clustered.verdict == once.verdict == "pass"


def test_a_true_weak_spot_and_true_harm_are_still_found():
    frame = copies(binary(1500).with_columns(b=pl.when(g="x").then(1 - pl.col("a")).otherwise("a")), 3)
    gates = [{"metric": name, "no_worse_than": "baseline", "segments": ["g"]} for name in ("roc_auc", "accuracy")]
    keys = {"baseline": "a", "threshold": 0.4, "segments": ["g"], "discover": ["g", "h"], "gates": gates}
    report = run(frame, **TWO_MODELS, **keys, cluster="patient")
    assert report.weak_spots.select("model", "segment").rows() == [("b", '{"g": "x"}')]
    assert report.gates.filter("blocks")["segment"].to_list() == ['{"g": "x"}'] * 2


def test_repeated_noise_is_no_miscalibration():
    frame = copies(binary(150, seed=3), 100)
    naive, clustered = (run(frame, score="a", cluster=cluster) for cluster in (None, "patient"))
    assert naive.calibration_verdicts["verdict"].item() not in ("calibrated", "too_small")
    assert clustered.calibration_verdicts["verdict"].item() == "too_small"
    assert clustered.calibration["effective_rows"].sum() == pytest.approx(150, rel=0.03)


def test_the_lead_is_tested_in_clusters_without_a_baseline_too():
    frame = copies(binary(200))
    for metric in ("roc_auc", "f1", "log_loss", "cost"):
        keys = {**TWO_MODELS, **everything("binary"), "cluster": "patient", "primary_metric": metric, "segments": ["g"]}
        alone, based = (run(frame, **keys, **more).recommendations for more in ({}, {"baseline": "b"}))
        assert alone["lead_p_value"].item() == pytest.approx(based["lead_p_value"].item(), rel=1e-6)


def test_repeated_ids_point_to_cluster():
    frame = copies(binary(50))
    warnings = run(frame, score="a", id="patient").warnings
    assert "Set cluster: patient" in warnings.filter(code="repeated_ids")["message"].item()
    assert "repeated_ids" not in codes(run(frame, score="a", id="patient", cluster="patient"))


def test_refusals():
    frame = binary(50).with_columns(site=pl.when(pl.int_range(50) != 7).then(pl.int_range(50) // 2))
    with pytest.raises(InputError, match=r"row 8, column 'site': it is empty.*\{cluster: drop\}"):
        run(frame, score="a", cluster="site", on_missing="drop")
    assert run(frame, score="a", cluster="site", on_missing={"cluster": "drop"}).run.datasets[0].rows_dropped == 1
    with pytest.raises(InputError, match="no column 'sight'"):
        run(frame, score="a", cluster="sight")
    with pytest.raises(InputError, match="cannot stream: cluster"):
        run(frame, score="a", cluster="g", compute={"mode": "streaming"})


@pytest.mark.parametrize("clusters", [5, 40])
def test_a_large_difference_in_an_average_is_not_taken_for_noise_between_clusters(clusters):
    """Micro F1 is accuracy. One class is rare, so the pair's derivatives are taken at the mean counts."""
    random, row = np.random.default_rng(0), np.arange(3000)
    y = np.where(row < 12, 3, row % 3)
    good = np.where(random.random(3000) < 0.95, y, random.permutation(y))
    frame = pl.DataFrame({"y": y, "a": good, "b": random.permutation(y), "site": row % clusters})
    keys = {"baseline": "a", "cluster": "site", "gates": [{"metric": "f1", "no_worse_than": "baseline"}]}
    report = run(frame, models={name: {"prediction": name} for name in "ab"}, **keys)
    micro, accuracy = record(report, "f1", "comparisons", average="micro"), record(report, "accuracy", "comparisons")
    assert micro["standard_error"] == pytest.approx(accuracy["standard_error"]) and report.verdict == "fail"


def test_one_huge_cluster_among_many_is_few():
    frame = binary().with_columns(site=pl.int_range(600).clip(0, 40))
    message = run(frame, score="a", cluster="site").warnings.filter(code="few_clusters")["message"].item()
    assert "41 values of site, so uneven in size that they count as 1" in message


def test_a_tested_gate_on_the_groups_of_the_cluster_column_does_not_pass_for_want_of_a_test():
    frame = binary(8000).with_columns(site=pl.int_range(8000) % 40)
    frame = frame.with_columns(b=pl.when(site=7).then(1 - pl.col("a")).otherwise("a"))

    def blocking(**gate):
        gates = [{"metric": "roc_auc", "segments": ["site"], **gate}]
        return run(frame, **TWO_MODELS, baseline="a", cluster="site", segments=["site"], gates=gates).gates.filter(
            "blocks"
        )

    assert blocking(no_worse_than="baseline")["reason"].str.contains("with a plain min or max").sum() == 40
    assert blocking(min=0.6, strictness="lenient")["model", "segment"].rows() == [("b", '{"site": "7"}')]


@pytest.mark.parametrize("gate", [{"no_worse_than": "baseline"}, {"max": 0.05, "strictness": "lenient"}])
def test_nor_does_a_tested_gate_there_pass_when_positives_are_rare(gate):
    site, place = np.divmod(np.arange(4000), 200)
    frame = pl.DataFrame({"y": place < 8, "site": site, "a": place < 10, "b": (place < 10) | (site == 0)})
    keys = {"models": {name: {"prediction": name} for name in "ab"}, "baseline": "a", "segments": ["site"]}
    gates = [{"metric": "false_positive_rate", "segments": ["site"], **gate}]
    assert run(frame, **keys, gates=gates, cluster="site").verdict == "fail"


def test_recall_by_value_has_a_design_effect_of_its_own():
    row, random = np.arange(1200), np.random.default_rng(0)
    y, site = row % 2 == 1, row // 20
    frame = pl.DataFrame({"y": y, "site": site, "amount": random.lognormal(0, 0.5, 1200)})
    caught = y & (random.random(1200) > 0.08)
    keys = {"prediction": "p", "cluster": "site", "costs": {"false_positive": 1, "false_negative": "amount"}}
    quiet, with_false_alarms = (
        record(run(frame.with_columns(p=flags), **keys), "recall_by_value")
        for flags in (caught, caught | ~y & (site < 10))
    )
    assert quiet == with_false_alarms and quiet["effective_rows"] > 400


def test_groups_that_lack_rows_and_not_clusters_are_only_listed():
    row = np.arange(2000)
    y = row % 49 == 0
    frame = pl.DataFrame({"y": y, "a": y ^ (row % 23 == 0), "b": y, "user": row, "g": row // 200})
    keys = {"models": {name: {"prediction": name} for name in "ab"}, "baseline": "a", "segments": ["g"]}
    gates = [{"metric": "f1", "no_worse_than": "baseline", "segments": "all"}]
    assert run(frame, **keys, gates=gates, cluster="user").verdict == "pass"
