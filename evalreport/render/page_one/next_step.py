"""What to do after the action, with the figure that makes it worth doing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalreport import significance
from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.certainty import about
from evalreport.render.page_one.lens import lens_on
from evalreport.render.page_one.tally import Tally, cases, change, false_alarms, more_or_fewer, saving, worst_class
from evalreport.render.points import sweep_points
from evalreport.results.reading import Measure
from evalreport.results.rows import ALL_MODELS, DRIFTS, ThresholdRow
from evalreport.wording import WHOLE_DATASET, count, describe_segment, listed

WORTH_COLLECTING = 20  # times the rows at hand
MOST_EXCEPTIONS = 3  # groups that a partial switch may leave out
_OF_THE_CUT_OFF = ("thresholds", "metrics")


@dataclass(frozen=True)
class Step:
    text: str
    evidence: Sequence[str] = ("metrics",)


def _without(whole: Tally, parts: Sequence[Tally]) -> Tally:
    def rest(total: float | None, taken: Sequence[float | None]) -> float | None:
        return None if total is None else total - sum(own or 0 for own in taken)

    return replace(
        whole,
        found=whole.found - sum(part.found for part in parts),
        false_alarms=rest(whole.false_alarms, [part.false_alarms for part in parts]),
        cost=rest(whole.cost, [part.cost for part in parts]),
    )


def _partial_switch(case: Case, spot: Spot) -> str:
    """A sentence, if a few groups of one column are all that holds a better challenger back."""
    view = case.view
    segments = list(dict.fromkeys(obstacle.segment for obstacle in case.obstacles(case.model)))
    in_the_column = {group.segment for group in view.columns[str(spot.group.column)]}
    is_wanted = view.advice.action == "keep" and view.advice.difference_verdict == "better"
    if not (is_wanted and 0 < len(segments) <= MOST_EXCEPTIONS and in_the_column.issuperset(segments)):
        return ""
    sides = []
    for model in (case.model, str(case.other)):
        tallies = [tally for segment in (WHOLE_DATASET, *segments) if (tally := case.tallies.of(model, segment))]
        if len(tallies) <= len(segments):
            return ""
        sides.append(_without(tallies[0], tallies[1:]))
    ours, theirs = sides
    outcome = change(view, ours, theirs) if ours.cost is None else saving(view, (theirs.cost or 0) - ours.cost)
    return f" Or, if two models can run side by side, use it everywhere else, which would {outcome}."


def _mend_a_group(case: Case, spot: Spot) -> Step:
    view, segment = case.view, spot.group.segment
    groups = [own.segment for own in case.obstacles(spot.model) if own.segment != WHOLE_DATASET] or [segment]
    text = f"Have {spot.model} mended for {listed(list(map(describe_segment, dict.fromkeys(groups))), MOST_EXCEPTIONS)}"
    text += ", and test it again."
    (ours, theirs), lens = case.tallied(spot.model, segment), lens_on(case, spot)
    if lens and ours and theirs and theirs.is_earlier and not spot.is_against_its_whole and lens.harm(ours, theirs) > 0:
        text += f" Back at its earlier rates in {spot.group.label}, it would {change(view, theirs, ours)}."
    if case.to_use is None:
        text += f" Until then, have the {view.rows_name} there checked another way."
    evidence = case.flaw.evidence if case.flaw and case.flaw.code in DRIFTS else ()
    return Step(text + _partial_switch(case, spot), (*evidence, view.anchors.of_group(segment), "segments", "gates"))


def _without_skill(case: Case) -> Step:
    view, model = case.view, case.model
    if not view.quality.metric.at_threshold or (view.overall(model, view.measure("roc_auc")).low or 0) <= 0.5:
        text = f"Check that the predictions of {model} are matched to the right labels. If so, it needs retraining."
        return Step(text, ("curves", "metrics"))
    text = f"Choose another cut-off for {model}: its scores themselves beat guessing."
    if view.quality.name == "cost" and view.rows(ThresholdRow, model=model, rule="min_cost", chosen=True):
        text = "Check the costs. Its scores beat guessing, but at these costs one answer for all does about as well."
    return Step(text, _OF_THE_CUT_OFF)


def _mend(case: Case) -> Step:
    """The model in question is ruled out."""
    model, first = case.model, case.obstacles(case.model)[0]
    if first.cause == "no_skill":
        return _without_skill(case)
    if case.spot and case.spot.model == model:
        return _mend_a_group(case, case.spot)
    if first.cause == "worse_in_group":
        return Step(f"Find out why {model} lacks those predictions, and test it again.", ("appendix-inputs",))
    failed = [check for check in case.objections if check.blocks]
    anchors = [*(check.anchor for check in failed[:1]), "gates"]
    if all(check.status == "undecided" for check in failed):
        return Step("Supply what the check lacks, and run this report again.", anchors)
    return Step(f"Have the cause of the failed check found and mended, and test {model} again.", anchors)


def _a_better_cut_off(case: Case, ours: Tally, theirs: Tally) -> Step | None:
    """The strictest at which the model beats the other on both counts."""
    view, model, cut_off = case.view, case.model, Measure("threshold")
    if view.value(model, cut_off) is None:  # its own predictions decide
        return None
    sweep = sweep_points(view, [WHOLE_DATASET]).get((model, WHOLE_DATASET, None), [])
    point = next((own for own in sweep if own.tp >= theirs.found and own.fp < (theirs.false_alarms or 0)), None)
    if point is None:
        return None
    outcome = change(view, replace(ours, found=point.tp, false_alarms=point.fp), theirs)
    opening = "First move" if view.advice.badly_set else "Consider moving"
    now, better = map(cut_off.format, (view.value(model, cut_off), point.threshold))
    text = (
        f"{opening} its cut-off, the score from which it flags, from {now} to about {better}. "
        f"Against {theirs.name} it would then {outcome}."
    )
    return Step(text, _OF_THE_CUT_OFF)


def _settle_a_trade_off(case: Case) -> Step | None:
    view, (ours, theirs) = case.view, case.tallied(case.model)
    if not (case.other and ours and theirs) or view.task.kind != "binary" or view.quality.name == "cost":
        return None
    found, alarms = ours.found - theirs.found, (ours.false_alarms or 0) - (theirs.false_alarms or 0)
    if found >= 0 and alarms <= 0:
        return None
    if (step := _a_better_cut_off(case, ours, theirs)) or found * alarms <= 0:
        return step
    sides = [f"{cases(view, more_or_fewer(found))} caught", false_alarms(more_or_fewer(alarms))]
    gain, price = sides if found > 0 else reversed(sides)
    return Step(f"Confirm that the gain, {gain}, is worth the price, {price}.", ("confusion", "metrics"))


def _set_the_cut_off(case: Case, model: str) -> Step:
    view, (ours, theirs) = case.view, case.tallied(model)
    text = f"First choose another cut-off for {model}, the score from which it flags."
    if view.lacks_a_threshold(model):
        return Step(f"{text} None meets the rule that was set for it.", _OF_THE_CUT_OFF)
    if view.gives_one_answer(model):
        answer = "everything" if view.value(model, Measure("flag_rate")) else "nothing"
        return Step(f"{text} At this one it flags {answer}.", _OF_THE_CUT_OFF)
    return (_a_better_cut_off(case, ours, theirs) if ours and theirs else None) or Step(text, _OF_THE_CUT_OFF)


def _review_the_worst_class(case: Case) -> Step | None:
    view, model = case.view, case.model
    if (worst := worst_class(view, model)) is None:
        return None
    evidence = (view.anchors.of_class(worst.name), "classes")
    if worst.false_alarms > worst.found:
        catches = f"{count(worst.found)} {'catch' if worst.found == 1 else 'catches'}"
        text = (
            f"Have the {worst.title} reviewed before relying on it: {model} raises {worst.alarms} there for {catches}."
        )
        return Step(text, evidence)
    misses = f"misses {count(worst.missed)} of {count(worst.found + worst.missed)}"
    return Step(f"Keep an eye on the {worst.title}, where {model} {misses} and raises {worst.alarms}.", evidence)


def _after_a_flaw(case: Case) -> Step | None:
    if (flaw := case.flaw) is None:
        return None
    if case.spot and case.spot.model == flaw.model and flaw.code != "mix_shift":
        return _mend_a_group(case, case.spot)
    texts = {
        "mix_shift": f"Find out whether the change in the {case.view.rows_name} will last. If so, retrain on them.",
        "score_drift": f"Find out what has changed in the inputs of {flaw.model}.",
        "understated_band": f"Use {flaw.model} only to rank and flag, until its risk estimates have been corrected.",
    }
    usual = "Find out why, and plan to retrain it." if flaw.code in DRIFTS else "Have that looked into."
    return Step(texts.get(flaw.code, usual), flaw.evidence)


def _keep(case: Case) -> Step:
    view, needed = case.view, case.view.advice.rows_to_settle
    if case.model == view.baseline or view.advice.difference_verdict not in ("within_noise", "untested"):
        return Step("Nothing needs to change.")
    if view.follows_tuning(view.quality, case.model, case.other):
        return Step("Set the cut-offs on other data, and compare the models again.", _OF_THE_CUT_OFF)
    if needed and needed > WORTH_COLLECTING * view.whole.rows:
        return Step("Nothing needs to change: any gain is too small to be worth proving.")
    rows = f"about {about(needed)}" if needed and needed > view.whole.rows else "more"
    return Step(f"Compare {case.model} again on {rows} {view.rows_name}.")


def _before_any_verdict(case: Case) -> Step | None:
    view = case.view
    if not view.has_labels:
        return Step("Run this report again when the labels have arrived.", ("monitoring",))
    if view.advice.too_little_data:
        enough = f", with at least {significance.ROUGH_BELOW} of each kind," if view.whole.rough else ","
        return Step(f"Collect more labelled {view.rows_name}{enough} and run this report again.")
    if case.to_use and case.is_unranked:
        return Step("Compare the models by a measure for which each has a value.")
    return None


def _heed_the_checks(case: Case) -> Step | None:
    """Those that do not decide the action, and that it must not make one forget."""
    view = case.view
    if view.advice.action == "switch" and case.gain < 0:
        return Step(f"Weigh mending {view.baseline} against that loss before you switch.", ("gates",))
    warned = [check for check in case.objections if check.warns and check.model in (case.to_use, ALL_MODELS)]
    return Step("Have the warning above looked into.", (warned[0].anchor, "gates")) if warned else None


def next_step(case: Case) -> Step:
    view, advice = case.view, case.view.advice
    if step := _before_any_verdict(case):
        return step
    if case.to_use is None or (case.obstacles(case.model) and case.gain > 0):
        return _mend(case)
    if advice.badly_set:
        return _set_the_cut_off(case, case.to_use)
    if step := _after_a_flaw(case) or _heed_the_checks(case):
        return step
    if advice.action == "keep" and case.other:
        return _keep(case)
    if case.has_slipped:
        return Step(f"Find out why {case.model} does worse than at its earlier rates.", ("monitoring", "metrics"))
    if step := _settle_a_trade_off(case) or _review_the_worst_class(case):
        return step
    if advice.difference_verdict in ("within_noise", "tied") and not case.obstacles(case.other):
        return Step(f"If {case.other} is cheaper or simpler to run, no clear loss speaks against taking it instead.")
    return Step(f"Run this report again on newer {view.rows_name}, to see that the result holds.")
