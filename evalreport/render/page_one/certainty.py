"""How sure the action is, in words and a range."""

from collections.abc import Iterator

from evalreport import significance
from evalreport.metrics.selections import TALLIED
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.scale import Scale
from evalreport.render.page_one.tally import right_answers
from evalreport.results.reading import Measure
from evalreport.results.rows import MetricRow
from evalreport.wording import WHOLE_DATASET, decimal, describe_segment, percent


def about(rows: float) -> str:
    return f"{float(f'{rows:.2g}'):,.0f}"


def _range_of_the_difference(case: Case) -> str:
    view, advice, scale = case.view, case.view.advice, Scale(case.view)
    if advice.difference_low is None or advice.difference_high is None:
        return ""
    least, most = sorted(view.quality.metric.sign * end for end in (advice.difference_low, advice.difference_high))
    counts_errors = view.task.kind != "binary" and view.quality.name in TALLIED[view.task.kind]

    def size(gain: float) -> str:
        return decimal(100 * abs(gain), 1) if counts_errors else scale.size(gain)

    theirs = scale.format(view.value(str(case.other), view.quality))
    verb, good, bad, unit = "scores", "better", "worse", f" than the {theirs} of {case.other} in {scale.title}"
    if scale.is_total_cost:
        verb, good, bad, unit = "costs", "less", "more", " overall" if case.spot else ""
    elif counts_errors:
        verb, good, bad, unit = "makes", "fewer", "more", f" errors per 100 {view.rows_name}"
    ends = f"{size(least)} {bad} and {size(most)} {good}"
    if least * most > 0:
        ends = f"{size(least)} and {size(most)} {good}" if least > 0 else f"{size(most)} and {size(least)} {bad}"
    return f"With {view.level} confidence, {case.model} {verb} between {ends}{unit}."


def _passes_a_check_for_a_gain(case: Case) -> bool:
    """Its test is one-sided, and so a little easier than the one that the action goes by."""
    view = case.view
    return not case.obstacles(case.model) and any(
        gate.better_than and gate.metric == view.quality.name and gate.margin >= 0 and gate.severity == "block"
        for gate in view.settings.gates
        if case.model in (gate.models or view.models) and gate.dataset in (None, view.dataset)
    )


def _of_the_difference(case: Case, is_decisive: bool) -> Iterator[str]:
    view, advice = case.view, case.view.advice
    verdict, span = advice.difference_verdict, _range_of_the_difference(case)
    if verdict in ("better", "worse"):
        yield f"Confident: the difference is too large to be luck. {span}" if is_decisive else span
    elif verdict == "within_noise":
        yield f"{'Not sure which is better: the' if is_decisive else 'The overall'} difference could be luck. {span}"
        if (advice.difference_low or 0) * (advice.difference_high or 0) > 0:
            yield "But among several models, one can get that far by luck."
        if _passes_a_check_for_a_gain(case):
            yield "It passes its check for a gain, but only narrowly."
        if (needed := advice.rows_to_settle or 0) > view.whole.rows:
            yield f"About {about(needed)} {view.rows_name} would settle it."
    elif verdict == "tied":
        yield "The two score exactly the same here."
    elif view.follows_tuning(view.quality, case.model, case.other):
        yield f"The difference is not tested, as the cut-offs were fitted to these same {view.rows_name}."
    elif not advice.too_little_data:
        yield "The difference between the two could not be tested."


def _range_of_the_record(case: Case) -> str:
    view = case.view
    row = view.overall(case.model, Measure(TALLIED[view.task.kind][0]))
    if row.interval is None:
        return ""
    share = f"between {percent(row.low, 0)} and {percent(row.high, 0)} of"
    does = f"gets {right_answers(view, f'{share} {view.rows_name}')}"
    if view.task.kind == "binary":
        does = f"catches {share} {view.cases()}"
    return f"With {view.level} confidence, on {view.rows_name} like these {case.model} {does}."


def _of_a_failed_check(case: Case, model: str) -> str:
    view = case.view
    failed = [check for check in case.objections if check.blocks and check.model == model]
    if any(check.beyond_noise for check in failed):
        return "Confident: the failure is too large to be luck."
    doubt = ""
    for check in (check for check in failed if check.status == "fail" and check.dataset == view.dataset):
        measure = view.scoped(check.metric, check.average, check.class_name)
        for row in view.rows(MetricRow, measure.selects, model=model, segment=check.segment):
            if row.interval and check.limit is not None and row.value == check.value:
                low, high = row.interval
                span = f"with {view.level} confidence, the figure that fails lies between {measure.format(low)} and {measure.format(high)}"
                if not low <= check.limit <= high:
                    return f"Confident of the failure: {span}."
                doubt = doubt or f"The failure could be luck: {span}."
    if failed and all(check.status == "undecided" for check in failed):
        return "No failure is shown, but a check that cannot be made counts as failed."
    return doubt


def _of_the_obstacle(case: Case, model: str) -> str:
    first = case.obstacles(model)[0]
    if first.cause == "no_skill":
        return f"Confident: there is enough data to rule out that {model} is much better than guessing."
    if first.cause == "failed_check":
        return _of_a_failed_check(case, model)
    if case.view.follows_tuning(case.view.quality, model, case.view.baseline):
        return ""
    place = "" if first.segment == WHOLE_DATASET else f" in {describe_segment(first.segment)}"
    return f"Confident: the failure{place} is too large to be luck."


def _sentences(case: Case) -> Iterator[str]:
    view, advice = case.view, case.view.advice
    if not view.has_labels:
        yield "Not sure. Without labels, nobody can tell right answers from wrong ones."
        return
    if advice.too_little_data:
        yield "Not sure at all."
    blocked = next((model for model in (case.model, view.baseline) if case.obstacles(model)), None)
    verdict = _of_the_obstacle(case, blocked) if blocked and not advice.too_little_data else ""
    if not verdict and case.flaw and case.flaw.code == "model_decay" and case.flaw.severity == "critical":
        verdict = "Confident that it has got worse: the decline is too large to be luck."
    yield verdict
    if case.other and advice.action != "reject":
        yield from _of_the_difference(case, is_decisive=not (verdict or advice.too_little_data))
    if not case.other or advice.action == "reject" or advice.difference_low is None:
        if not (case.other or verdict or blocked or advice.too_little_data):
            yield "Confident that it beats guessing."
        has_no_skill = any(obstacle.cause == "no_skill" for obstacle in case.obstacles(case.model))
        if "confidence" not in verdict and not has_no_skill:
            yield _range_of_the_record(case)
    if view.task.kind == "binary" and view.whole.rough and not advice.too_little_data:
        yield f"With under {significance.ROUGH_BELOW} {view.units_name} of one kind, the figures are rough."


def certainty(case: Case) -> str:
    return " ".join(filter(None, (sentence.strip() for sentence in _sentences(case))))
