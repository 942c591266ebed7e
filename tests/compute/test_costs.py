"""Costs that differ from row to row."""

import json

import numpy as np
import polars as pl
import pytest

from evalreport import InputError
from evalreport.render.pages import render_page
from evalreport.wording import money
from tests.support import TASKS, TWO_MODELS, assert_same, binary, codes, command, project, record, run, value

COSTS = {"false_positive": "fee", "false_negative": "amount"}


def priced(rows=500, **options):
    random = np.random.default_rng(5)
    return binary(rows, **options).with_columns(amount=random.lognormal(2, 1.5, rows), fee=random.uniform(0, 9, rows))


def totals(frame, threshold, model="a"):
    """The cost and the recall by value, row by row."""
    y, flag, w = frame["y"] == 1, frame[model] >= threshold, frame["w"]
    cost = (w * frame["fee"]).filter(~y & flag).sum() + (w * frame["amount"]).filter(y & ~flag).sum()
    return cost, (w * frame["amount"]).filter(y & flag).sum() / (w * frame["amount"]).filter(y).sum()


@pytest.mark.parametrize("mode", ["exact", "streaming"])
@pytest.mark.parametrize("decimals", [None, 1])
def test_every_rule_and_point_has_the_cost_of_its_own_mistakes(mode, decimals):
    frame = priced(decimals=decimals)
    report = run(frame, score="a", weight="w", costs=COSTS, segments=["h"], compute={"mode": mode})
    cheapest = min(frame["a"].unique().sort(descending=True), key=lambda threshold: totals(frame, threshold)[0])
    assert value(report, "threshold") == cheapest
    assert value(report, "cost") == pytest.approx(totals(frame, cheapest)[0] / frame["w"].sum())
    for rule in report.thresholds.to_dicts():
        threshold = {"flag_nothing": np.inf, "flag_everything": -np.inf}.get(rule["rule"], rule["threshold"])
        if threshold is not None:
            assert (rule["cost"], rule["recall_by_value"]) == pytest.approx(totals(frame, threshold)), rule
    assert report.sweeps.height > 25
    for point in report.sweeps.to_dicts():
        rows = frame.filter(True, **json.loads(point["segment"]))
        assert (point["cost"], point["recall_by_value"]) == pytest.approx(totals(rows, point["threshold"]), abs=1e-9)


def test_the_cost_curve_of_each_group_keeps_its_cheapest_point():
    frame = priced(20_000)
    report = run(frame, score="a", weight="w", costs=COSTS, segments=["h"], threshold=0.9)
    rows = frame.filter(h="p").sort("a", descending=True)
    saved = rows.select((pl.col("w") * pl.when(y=1).then("amount").otherwise(-pl.col("fee"))).cum_sum().max()).item()
    assert report.sweeps.filter(segment='{"h": "p"}')["cost"].min() == pytest.approx(totals(rows, np.inf)[0] - saved)


@pytest.mark.parametrize("task", TASKS)
def test_a_constant_column_is_that_number(task, monkeypatch):
    monkeypatch.setattr("evalreport.significance.ROUGH_BELOW", 0)  # or one of the two is tested at mean counts
    make, config = TASKS[task]
    frame, config = make(300).with_columns(amount=7), config | {"baseline": "a", "segments": ["h"], "weight": "w"}
    number, column = (
        run(frame, **config, costs={"false_positive": 2, "false_negative": miss}) for miss in (7, "amount")
    )
    for table in ("metrics", "comparisons", "no_skill"):
        ours, theirs = (
            getattr(own, table).filter(pl.col("average").fill_null("macro") == "macro", metric="cost")
            for own in (column, number)
        )
        numbers = pl.col("^(value|difference|standard_error|low|high|p_value)$")
        assert ours.height and ours.select(numbers).to_numpy() == pytest.approx(
            theirs.select(numbers).to_numpy(), nan_ok=True
        )
    assert_same(*(type(own)(own.run, {"metrics": own.metrics.filter(metric="threshold")}) for own in (number, column)))
    by_value, by_rows = (
        column.metrics.filter(pl.col("average").is_null(), metric=name)["value"]
        for name in ("recall_by_value", "recall")
    )
    assert len(by_value) and by_value.to_list() == pytest.approx(by_rows.to_list())


def test_one_large_amount_makes_the_intervals_wide_even_when_it_is_caught():
    frame = pl.DataFrame({"y": [1] * 200 + [0] * 800, "p": [1] * 150 + [0] * 800 + [1] * 50}).with_columns(
        amount=pl.when(pl.int_range(1000) == 0).then(1e5).otherwise(10)
    )
    report = run(frame, prediction="p", costs={"false_positive": 1, "false_negative": "amount"})
    by_value, cost = record(report, "recall_by_value"), record(report, "cost")
    assert by_value["value"] > 0.99 and by_value["low"] < 0.3
    assert cost["value"] == 0.55 and cost["low"] > 0.4 and cost["high"] > 100


def test_gates_and_the_warning_that_flagging_nothing_is_cheaper():
    gates = [{"metric": "recall_by_value", "min": 0.999}, {"metric": "cost", "no_worse_than": "baseline"}]
    keys = {**TWO_MODELS, "baseline": "a", "costs": COSTS | {"currency": "€"}}
    report = run(priced(20_000, separations=(2, 0.5)), **keys, threshold=0.3, gates=gates)
    assert report.gates["status"].to_list() == ["fail"] * 3 and "cost per row of b is €" in report.gates["reason"][2]
    dear = run(priced().with_columns(a=1 - pl.col("a"), fee=1e6), **keys)
    assert "would cost €" in dear.warnings.filter(code="flagging_nothing_is_cheaper", model="a")["message"].item()
    assert "flagging_nothing_is_cheaper" not in codes(run(priced(), **keys))


def test_without_a_threshold_there_is_no_cost():
    report = run(priced().with_columns(a=1 - pl.col("a")), score="a", costs=COSTS, threshold={"min_precision": 1})
    for metric in ("cost", "recall_by_value"):
        assert "no threshold meets the rule" in record(report, metric)["note"] and value(report, metric) is None


@pytest.mark.parametrize(
    ("cell", "words"), [("-20", "a cost of 0 or more"), ("", "it is empty"), ("much", "a number"), ("inf", "finite")]
)
def test_a_bad_cost_names_its_line_even_where_other_gaps_are_dropped(tmp_path, cell, words):
    frame = priced(20).with_columns(amount=pl.when(pl.int_range(20) == 4).then(pl.lit(cell)).otherwise(pl.lit("1")))
    result = command("run", project(tmp_path, frame, costs=COSTS, on_missing="drop"))
    assert result.exit_code == 2 and "line 6, column 'amount'" in result.stderr and words in result.stderr


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"costs": {"false_positive": 1, "false_negative": "amuont"}}, "no column 'amuont'. Did you mean 'amount'"),
        ({"costs": {"false_positive": "-1", "false_negative": 1}}, "costs.false_positive: found '-1'"),
        ({"costs": {"false_positive": "fee", "false_negative": 1}, "metrics": "recall_by_value"}, "needs a column"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(InputError, match=words):
        run(priced(), score="a", **keys)


def test_money():
    assert [money(size, "€") for size in (2.333, 1250.4, 5, 0.00875, 0)] == ["€2.33", "€1,250", "€5", "€0.0088", "€0"]
    assert (money(-2.5, "EUR"), money(2.5, "US$", signed=True)) == ("−2.50\xa0EUR", "+US$2.50")


def test_harm_to_a_cost_is_called_a_rise():
    gates = [
        {"metric": "cost", "no_worse_than": "baseline"},
        {"metric": "cost", "better_than": "baseline", "margin": -1},
    ]
    keys = {**TWO_MODELS, "baseline": "a", "costs": COSTS | {"currency": "€"}, "threshold": 0.3}
    no_worse, better = run(priced(20_000, separations=(0.5, 2)), **keys, gates=gates).gates["reason"]
    assert "any rise is ruled out" in no_worse and "A rise of €1 or more is ruled out" in better


@pytest.mark.parametrize(("miss", "is_drawn"), [(2, True), (1000, False)])
def test_the_cost_chart_names_flagging_nothing_only_where_it_draws_it(miss, is_drawn):
    costs, sections = {"false_positive": 1, "false_negative": miss}, {"sections": ["thresholds"]}
    page = render_page(run(priced(), score="a", costs=costs, report=sections), "html")
    assert ("flagging nothing<" in page) == is_drawn


def test_the_currency_stays_text():
    page = render_page(run(priced(), score="a", costs=COSTS | {"currency": "</script><i>"}), "html")
    assert "</script><i>" not in page and "&lt;/script&gt;&lt;i&gt;" in page
