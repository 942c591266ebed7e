"""What to do after the action, with the figure that makes it worth doing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalreport import significance
from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.certainty import about
from evalreport.render.page_one.lens import lens_on
from evalreport.render.page_one.tally import Tally, cases, change, false_alarms, more_or_fewer, saving
from evalreport.render.points import sweep_points
from evalreport.results.reading import Measure
from evalreport.results.rows import DRIFTS
from evalreport.wording import WHOLE_DATASET, count, describe_segment, listed

WORTH_COLLECTING = 20  # times the rows at hand
MOST_EXCEPTIONS = 3  # groups that a partial switch may leave out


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
    return f" Using it everywhere else would {outcome}."


def _mend_a_group(case: Case, spot: Spot) -> Step:
    view, segment = case.view, spot.group.segment
    groups = [own.segment for own in case.obstacles(spot.model) if own.segment != WHOLE_DATASET] or [segment]
    places = listed(list(map(describe_segment, dict.fromkeys(groups))), MOST_EXCEPTIONS)
    figure, (ours, theirs), lens = _partial_switch(case, spot), case.tallied(spot.model, segment), lens_on(case, spot)
    has_fallen = ours and theirs and theirs.is_earlier and lens.badness(ours) > lens.badness(theirs)
    if ours and theirs and has_fallen and not spot.beside_its_other_groups:
        figure = f" Back at its earlier rates in {spot.group.label}, it would {change(view, theirs, ours)}."
    evidence = case.flaw.evidence if case.flaw and case.flaw.code in DRIFTS else ()
    text = f"Have {spot.model} mended for {places}, and test it again.{figure}"
    return Step(text, (*evidence, view.anchors.of_group(segment), "segments", "gates"))


def _mend(case: Case) -> Step:
    """The model in question is ruled out."""
    model, first = case.model, case.obstacles(case.model)[0]
    ranking = case.view.overall(model, case.view.measure("roc_auc")).low
    if first.cause == "no_skill" and case.view.quality.metric.at_threshold and (ranking or 0) > 0.5:
        return Step(
            f"Choose another cut-off for {model}: its scores themselves beat guessing.", ("thresholds", "metrics")
        )
    if first.cause == "no_skill":
        text = (
            f"Check that the predictions of {model} are matched to the right labels. If they are, it needs retraining."
        )
        return Step(text, ("curves", "metrics"))
    if case.spot and case.spot.model == model:
        return _mend_a_group(case, case.spot)
    if first.cause == "worse_in_group":
        return Step(f"Find out why {model} lacks those predictions, and test it again.", ("appendix-inputs",))
    failed = [check for check in case.objections if check.blocks]
    anchors = [*(check.anchor for check in failed[:1]), "gates"]
    if all(check.status == "undecided" for check in failed):
        return Step("Supply what the check lacks, and run this report again.", anchors)
    return Step(f"Have the cause of the failed check found and mended, and test {model} again.", anchors)


def _settle_a_trade_off(case: Case, ours: Tally, theirs: Tally) -> Step | None:
    view, model = case.view, case.model
    found, alarms = ours.found - theirs.found, (ours.false_alarms or 0) - (theirs.false_alarms or 0)
    if found >= 0 >= alarms or ours.false_alarms is None or view.quality.name == "cost":
        return None
    # Where the model's own predictions decide, there is no cut-off to move.
    has_cut_off = view.value(model, Measure("threshold")) is not None
    sweep = sweep_points(view, [WHOLE_DATASET]).get((model, WHOLE_DATASET, None), []) if has_cut_off else []
    for point in (point for point in sweep if point.tp >= theirs.found and point.fp < (theirs.false_alarms or 0)):
        cut_off, outcome = (
            Measure("threshold").format(point.threshold),
            replace(ours, found=point.tp, false_alarms=point.fp),
        )
        text = (
            f"Choose the cut-off of {model}, the score at which it flags. At about {cut_off} it would "
            f"{change(view, outcome, theirs)} than {theirs.name}, on these {view.rows_name}."
        )
        return Step(text, ("thresholds", "curves"))
    if found * alarms <= 0:
        return None
    sides = [f"{cases(view, more_or_fewer(found))} caught", false_alarms(more_or_fewer(alarms))]
    gain, price = sides if found > 0 else reversed(sides)
    return Step(f"Confirm that the gain, {gain}, is worth the price, {price}.", ("confusion", "metrics"))


def _review_the_worst_class(case: Case) -> Step | None:
    view, model = case.view, case.to_use or case.model
    for label in view.worst_classes(model)[:1] if view.task.kind != "binary" else ():
        found, missed, alarms = (view.value(model, Measure(cell, None, label)) or 0 for cell in ("tp", "fn", "fp"))
        kind, evidence = (
            "class" if view.task.kind == "multiclass" else "label",
            (view.anchors.of_class(label), "classes"),
        )
        if alarms > found:
            figures = f"{false_alarms(count(alarms))} for {count(found)} {'catch' if found == 1 else 'catches'}"
            return Step(
                f"Before relying on {kind} {label}, have it reviewed: {model} raises {figures} there.", evidence
            )
        if missed or alarms:
            figures = f"misses {count(missed)} of {count(found + missed)} and raises {false_alarms(count(alarms))}"
            return Step(f"Keep an eye on its worst {kind}, {label}, where {model} {figures}.", evidence)
    return None


def _after_a_flaw(case: Case) -> Step | None:
    if (flaw := case.flaw) is None:
        return None
    if case.spot and case.spot.model == flaw.model and flaw.code != "mix_shift":
        return _mend_a_group(case, case.spot)
    texts = {
        "mix_shift": f"Find out whether the change in the {case.view.rows_name} will last. If so, retrain on them.",
        "score_drift": f"Find out what has changed in the inputs of {flaw.model}.",
        "understated_band": f"Have the risk estimates of {flaw.model} corrected before anyone relies on them.",
    }
    usual = "Find out why, and plan to retrain it." if flaw.code in DRIFTS else "Have that looked into."
    return Step(texts.get(flaw.code, usual), flaw.evidence)


def _keep(case: Case) -> Step:
    view, needed = case.view, case.view.advice.rows_to_settle
    if case.gain <= 0 or view.advice.difference_verdict not in ("within_noise", "untested"):
        return Step("Nothing needs to change.")
    if view.follows_tuning(view.quality, case.model, case.other):
        return Step("Set the cut-offs on other data, and compare the models again.", ("thresholds", "metrics"))
    if needed and needed > WORTH_COLLECTING * view.whole.rows:
        return Step("Nothing needs to change: any gain is too small to be worth proving.")
    rows = f"about {about(needed)}" if needed and needed > view.whole.rows else "more"
    return Step(f"Compare {case.model} again on {rows} {view.rows_name}.")


def next_step(case: Case) -> Step:
    view, advice = case.view, case.view.advice
    if not view.has_labels:
        return Step("Run this report again when the labels have arrived.", ("monitoring",))
    if advice.too_little_data:
        enough = f", with at least {significance.ROUGH_BELOW} of each kind," if view.whole.rough else ","
        return Step(f"Collect more labelled {view.rows_name}{enough} and run this report again.")
    if case.obstacles(case.model) and (case.to_use is None or case.gain > 0):
        return _mend(case)
    if case.gives_one_answer:
        model = case.to_use or case.model
        answer = "everything" if view.value(model, Measure("flag_rate")) else "nothing"
        return Step(f"Choose another cut-off for {model}: at this one it flags {answer}.", ("thresholds", "metrics"))
    if step := _after_a_flaw(case):
        return step
    if advice.action == "keep" and case.other:
        return _keep(case)
    ours, theirs = case.tallied(case.model)
    step = _settle_a_trade_off(case, ours, theirs) if ours and theirs and case.other else None
    if step := step or _review_the_worst_class(case):
        return step
    if advice.difference_verdict in ("within_noise", "tied") and advice.action == "choose":
        return Step(f"If {case.other} is cheaper or simpler to run, nothing here speaks against taking it instead.")
    return Step(f"Run this report again on newer {view.rows_name}, to see that the result holds.")
