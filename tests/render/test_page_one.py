"""Page one's sentences, with their figures worked out from the rows."""

import html
import re

import polars as pl
import pytest

import evalreport
from evalreport.render.pages import render_page
from tests.judge.test_decision import AT_A_HALF, CLOSE, FRAME, broken_in_x, only
from tests.monitoring.traffic import traffic
from tests.support import MULTILABEL, ROOT, TWO_CLASSIFIERS, TWO_MODELS, binary, multiclass, multilabel, run

a, y = pl.col("a"), pl.col("y")
EUROS = {"false_positive": 1, "false_negative": 3, "currency": "€"}


def page_one(report):
    """Its tone in brackets, and then its text."""
    page = render_page(report, "html", only="summary")
    tone, body = re.search(r'<div class="answer (\w+)">(.*)</section>', page, re.DOTALL).groups()
    body = re.sub(r"<(svg|a) .*?</\1>|<wbr>", "", body, flags=re.DOTALL)
    return f"[{tone}] " + " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())


def counts(frame, model, threshold=0.5):
    """Catches, misses and false alarms."""
    flagged = pl.col(model) >= threshold
    return [
        frame.filter(condition).height for condition in (flagged & (y == 1), ~flagged & (y == 1), flagged & (y == 0))
    ]


def cost(frame, model):
    _, missed, alarms = counts(frame, model)
    return alarms + 3 * missed


def since(train, test, **config):
    config = {"label": "y", "score": "a", "threshold": 0.5, "reference": {"dataset": "train"}} | config
    return page_one(evalreport.evaluate(config, {"train": train, "test": test}))


def test_a_model_that_is_best_overall_and_broken_in_a_group():
    frame = broken_in_x(1 - a)
    page, there, elsewhere = (
        page_one(run(frame, **AT_A_HALF, baseline="b", segments=["g"], costs=EUROS)),
        frame.filter(g="x"),
        frame.filter(g="y"),
    )
    saved = cost(frame, "b") - cost(frame, "a")
    assert page.startswith(f"[warn] Keep b for now. a is clearly better than b overall, and would save €{saved:,} ")
    assert f"there it raises {counts(there, 'a')[2]} false alarms, against {counts(there, 'b')[2]} for b" in page
    assert f"everywhere else, which would save €{cost(elsewhere, 'b') - cost(elsewhere, 'a'):,}." in page
    assert f"Not advised: what switching to a would change Would save €{saved:,} " in page
    assert "Where it fails: a wrongly flags" in page and f"b (use this) €{cost(frame, 'b'):,}" in page
    low, high = (int(end.replace(",", "")) for end in re.search(r"save between €(\S+) and €(\S+) ", page).groups())
    assert low < saved < high


def test_a_trade_off_shows_both_sides_and_a_cut_off_that_settles_it():
    models = {"a": {"score": "a", "threshold": 0.75}, "b": {"score": "b", "threshold": 0.5}}
    page, ours, theirs = page_one(run(FRAME, models=models, baseline="b")), counts(FRAME, "a", 0.75), counts(FRAME, "b")
    assert f"catch {theirs[0] - ours[0]} fewer positives, but raise {theirs[2] - ours[2]} fewer false alarms" in page
    better = counts(FRAME, "a", float(re.search(r"from 0.75 to about (\S+)\. ", page)[1]))
    assert better[0] >= theirs[0] - 1 and better[2] < theirs[2]


def test_a_lead_within_noise_says_how_many_rows_would_settle_it():
    page = page_one(run(CLOSE, **TWO_MODELS, baseline="b", primary_metric="roc_auc"))
    assert "Not sure which is better" in page and re.search(r"About [\d,]+ rows would settle it", page)
    assert re.search(r"between \S+ worse and \S+ better", page)


def test_many_classes_count_errors_per_hundred_and_have_one_worst_class():
    frame = multiclass(2000)
    report = run(frame, **TWO_CLASSIFIERS, baseline="b")
    answers = {model: frame.select(f"^{model}_c.$").to_numpy().argmax(axis=1) for model in "ab"}
    ours, theirs = (100 * (frame["y"].str.slice(1).cast(int) != pl.Series(answers[model])).mean() for model in "ab")
    assert f"{theirs - ours:.1f} fewer errors per 100 rows {ours:.1f}, against {theirs:.1f} for b" in page_one(report)
    worst = report.metrics.filter(model="a", metric="f1").drop_nulls("class").sort("value")["class"][0]
    page = render_page(report, "html")
    assert set(re.findall(r"(?:worst|on the|Have the) class “(\w+)”", page)) == {worst}
    assert re.search(r'id="class-\d+">(\w+)', page)[1] == re.search(r"<bdi>(\w+): area", page)[1] == worst


def test_a_label_with_more_false_alarms_than_catches_is_the_next_step():
    frame = multilabel(2000)
    page = page_one(run(frame, **MULTILABEL, class_thresholds={"c0": 0.05}))
    caught, _, alarms = counts(frame.select(y="is_c0", a="a_c0"), "a", 0.05)
    assert (
        f"label “c0” reviewed before relying on it: a raises {alarms:,} false alarms there for {caught} catches" in page
    )


def test_one_model_is_measured_against_its_earlier_rates():
    test = binary(3000, 1).filter((y == 0) | (pl.col("h") == "p"))  # half as many positives
    (caught, missed, _), (caught_then, missed_then, alarms_then) = counts(test, "a"), counts(FRAME, "a")
    expected_catches = round(caught_then / (caught_then + missed_then) * (caught + missed))
    expected_alarms = round(alarms_then / FRAME.filter(y=0).height * test.filter(y=0).height)
    expected_cost = expected_alarms + 3 * (caught + missed - expected_catches)
    page = since(FRAME, test, costs=EUROS)
    assert f"of {caught + missed} {caught}, against {expected_catches} at its earlier rate" in page
    assert f"€{cost(test, 'a'):,}, against €{expected_cost:,} at its earlier rate" in page


def test_a_fall_in_the_catches_is_not_called_no_decline():
    assert "shows no clear decline since train" in since(FRAME, binary(3000, 1))
    page = since(FRAME, FRAME.with_columns(a=pl.when(a > 0.5, a < 0.8).then(0.4 + a / 8).otherwise(a)))
    assert page.startswith("[warn]") and "no clear decline" not in page


def test_a_monitored_model_that_has_decayed_in_a_group(tmp_path):
    config = {
        "label": "y",
        "score": "s",
        "threshold": 0.2,
        "history": tmp_path,
        "reference": {"run": "1"},
        "segments": ["channel"],
    }
    weeks = [traffic(0, 0.5, web=2.2), traffic(1, 0.5, web=2.2), traffic(2, 0.5, web=0.5)]
    pages = [
        page_one(evalreport.evaluate(config, {"test": frame}, run_id=str(at))) for at, frame in enumerate(weeks, 1)
    ]
    assert pages[0].startswith("[neutral] Use s.") and pages[1].startswith("[neutral] Keep using s.")
    caught = counts(weeks[2].filter(channel="web"), "s", 0.2)[0]
    assert pages[2].startswith(
        f"[warn] Keep using s for now. s has got worse in channel web: there it catches {caught} of"
    )


@pytest.mark.parametrize(
    ("frame", "config", "said", "unsaid"),
    [
        (FRAME.with_columns(b=a), {**TWO_MODELS, "gates": only("b")}, "b fails a check", "taking it instead"),
        (FRAME, {**TWO_MODELS, "baseline": "a", "gates": only("a")}, "b was not put to the same check", "result holds"),
        (FRAME, {**TWO_MODELS, "baseline": "a", "gates": only("a", severity="warn")}, "warning above", "Nothing needs"),
        (
            FRAME,
            {**TWO_MODELS, "baseline": "a", "gates": [{"metric": "roc_auc", "better_than": "baseline"}]},
            "needs proof",
            "could be luck",
        ),
        (FRAME, {"score": "a", "threshold": 1}, "At this one it flags nothing", "[neutral]"),
        (
            FRAME.with_columns(p=a > 0.5),
            {"models": {"p": {"prediction": "p"}, "b": {"score": "b"}}, "baseline": "p", "primary_metric": "roc_auc"},
            "no value for p",
            "too little data",
        ),
        (
            FRAME.with_columns(a=pl.when(g="x", y=0).then(a**0.6).otherwise(a)),
            {"score": "a", "threshold": 0.5, "segments": ["g"]},
            "of negatives in g x",
            "could be luck",
        ),
        (FRAME, {"score": "a", "segments": ["g"]}, "These differences could be luck", "Where it fails"),
        (FRAME.with_columns(a=y), {"score": "a", "weight": "w"}, "a makes no mistake", "misses 0"),
        (FRAME, {"score": "a", "weight": "w"}, "counts on this page are weighted", "[warn]"),
    ],
)
def test_page_one_does_not_reassure_or_alarm_without_cause(frame, config, said, unsaid):
    page = page_one(run(frame, **config))
    assert said in page and unsaid not in page


def test_a_failure_that_the_counts_do_not_show_is_drawn_in_its_own_metric():
    frame = multiclass(3000).with_columns(a_c0=pl.when(g="y").then(pl.col("a_c0") / 4).otherwise("a_c0"))
    gates = [{"metric": "recall", "class": "c0", "min": 0.5, "segments": ["g"]}]
    page = page_one(run(frame, scores="a_{class}", segments=["g"], gates=gates))
    assert re.search(r"Where it fails: in g y, model has \S+% in recall of class c0", page)


@pytest.mark.parametrize(
    ("name", "action"), [("fraud", "Keep champion for now."), ("doctor_visits", "Switch to forest.")]
)
def test_the_examples_answer_without_statistics(name, action):
    page = page_one(evalreport.evaluate(ROOT / "configs" / name / "config.yaml"))
    assert f"] {action} " in page and not re.search(r"\bp [<=]|margin|\b[Gg]ate", page)


def test_a_baseline_that_is_simply_best_is_the_subject_of_the_report():
    report = run(FRAME, **AT_A_HALF, baseline="a", segments=["g"])
    page, (caught, *_), (rivals, *_) = page_one(report), counts(FRAME, "a"), counts(FRAME, "b")
    assert page.startswith("[neutral] Keep a. a is clearly better than b") and "Where it does worst: a " in page
    assert f"What keeping a means, against b {caught - rivals} more" in page and "Nothing needs to change" in page
    assert "is weak" not in render_page(report, "html")
