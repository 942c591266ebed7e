"""How sure the action is, in words and a range."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from evalreport import significance
from evalreport.metrics.selections import TALLIED
from evalreport.render.checks import Check, has_finding
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.lens import Lens, lens_on
from evalreport.render.page_one.scale import Scale
from evalreport.results.reading import Measure
from evalreport.results.rows import MetricRow
from evalreport.wording import WHOLE_DATASET, decimal, describe_segment, in_segment, percent

_MOST_CHECKS = 20  # whose ranges are looked up


def about(rows: float) -> str:
    return f"{float(f'{rows:.2g}'):,.0f}"


def _between(least: float, most: float, size: Callable[[float], str], above: str, below: str) -> str:
    """The ends of a range. `above` and `below` follow a size on that side of 0."""
    if least * most <= 0:
        return f"between {size(least)}{below} and {size(most)}{above}"
    near, far = map(size, sorted((least, most), key=abs))
    return (f"about {near}" if near == far else f"between {near} and {far}") + (above if least > 0 else below)


def _range_of_the_difference(case: Case) -> str:
    view, advice, scale = case.view, case.view.advice, Scale(case.view)
    if advice.difference_low is None or advice.difference_high is None:
        return ""
    least, most = sorted(view.quality.metric.sign * end for end in (advice.difference_low, advice.difference_high))
    counts_errors = view.task.kind != "binary" and view.quality.name in TALLIED[view.task.kind]

    def size(gain: float) -> str:
        return decimal(100 * abs(gain), 1) if counts_errors else scale.size(gain)

    theirs = scale.format(view.value(str(case.other), view.quality))
    verb, good, bad, unit = "scores", " better", " worse", f" than the {theirs} of {case.other} in {scale.title}"
    if scale.is_total_cost:
        verb, good, bad, unit = "would cost", " less", " more", " overall" if case.spot else ""
        verb, good = ("would save", "") if least > 0 else (verb, good)
    elif counts_errors:
        verb, good, bad, unit = "makes", " fewer", " more", f" errors per 100 {view.rows_name}"
    return f"With {view.level} confidence, {case.model} {verb} {_between(least, most, size, good, bad)}{unit}."


def _range_in_counts(case: Case) -> str:
    """Beside that of a metric which a reader cannot picture."""
    view, measure = case.view, Measure(TALLIED[case.view.task.kind][0])
    test, tally = view.against_baseline(case.model, measure), case.tallies.of(case.model)
    is_pictured = Scale(view).is_total_cost or view.quality == measure
    if is_pictured or tally is None or test is None or test.low is None or test.high is None:
        return ""
    if view.follows_tuning(measure, case.model, case.other):
        return ""
    amount = _between(test.low, test.high, lambda share: f"{abs(share) * tally.sought:,.0f}", " more", " fewer")
    return f"In counts, it {Lens(view).does(amount)}."


def _passes_a_check_for_a_gain(case: Case) -> bool:
    """Its test is one-sided, and so a little easier than the one that the action goes by."""
    view = case.view
    return (
        case.model != view.baseline
        and not case.obstacles(case.model)
        and any(
            gate.better_than and gate.metric == view.quality.name and gate.margin >= 0 and gate.severity == "block"
            for gate in view.gates_on(case.model)
        )
    )


def _of_the_difference(case: Case, is_decisive: bool) -> Iterator[str]:
    view, advice = case.view, case.view.advice
    verdict, span = advice.difference_verdict, f"{_range_of_the_difference(case)} {_range_in_counts(case)}".strip()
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
        yield "The difference is not tested, as it depends on the luck of where the cut-offs fell."
    elif verdict == "untested" and Scale(view).ranges_overlap:
        yield "Not sure which is better: their ranges overlap, so the difference could be luck."
    elif not advice.too_little_data:
        yield "The difference between the two could not be tested."


def _range_of_the_record(case: Case) -> str:
    """In the group where the model fails, if that is in what it finds."""
    view, spot, segment = case.view, case.spot, WHOLE_DATASET
    if spot and spot.model == case.model and lens_on(case, spot) == Lens(view):
        segment = spot.group.segment
    row = view.by_group(MetricRow, Measure(TALLIED[view.task.kind][0])).get((case.model, segment))
    if row is None or row.interval is None:
        return ""
    share = f"between {percent(row.low, 0)} and {percent(row.high, 0)} of"
    where = f"on {view.rows_name} like these" if segment == WHOLE_DATASET else f"in {describe_segment(segment)}"
    return f"With {view.level} confidence, {where} {case.model} {Lens(view).does(share)}."


@dataclass(frozen=True)
class _Verdict:
    sentence: str = ""
    has_a_range: bool = False


def _against_a_limit(case: Case, check: Check) -> tuple[bool, str] | None:
    """Whether the value's whole range is past a plain minimum or maximum, and that range."""
    view, measure = case.view, case.view.scoped(check.metric, check.average, check.class_name)
    limits = {limit for gate in view.settings.gates if gate.metric == check.metric for limit in (gate.min, gate.max)}
    if check.status != "fail" or check.dataset != view.dataset or check.limit is None or check.limit not in limits:
        return None
    row = view.by_group(MetricRow, measure).get((check.model, check.segment))
    if row is None or row.interval is None or row.value != check.value:
        return None
    low, high = row.interval
    return not low <= check.limit <= high, f"between {measure.format(low)} and {measure.format(high)}"


def _of_a_failed_check(case: Case, model: str) -> _Verdict:
    failed = [check for check in case.objections if check.blocks and check.model == model]
    if any(check.beyond_noise for check in failed):
        return _Verdict("Confident: the failure is too large to be luck.")
    if failed and all(check.status == "undecided" for check in failed):
        return _Verdict("No failure is shown, but a check that cannot be made counts as failed.")
    ranges = [found for check in failed[:_MOST_CHECKS] if (found := _against_a_limit(case, check))]
    if not ranges:
        return _Verdict()
    is_clear, span = max(ranges, key=lambda found: found[0])
    opening = "Confident of the failure" if is_clear else "The failure could be luck"
    return _Verdict(f"{opening}: with {case.view.level} confidence, the figure that fails lies {span}.", True)


def _of_the_obstacle(case: Case, model: str) -> _Verdict:
    first = case.obstacles(model)[0]
    if first.cause == "no_skill":
        return _Verdict(f"Confident: the range of {model} leaves no room for a real gain over guessing.", True)
    if first.cause == "failed_check":
        return _of_a_failed_check(case, model)
    if case.view.follows_tuning(case.view.quality, model, case.view.baseline):
        return _Verdict()
    return _Verdict(f"Confident: the failure{in_segment(first.segment)} is too large to be luck.")


def _verdict(case: Case) -> _Verdict:
    """On whatever decides, if that is not the difference between two models."""
    view, flaw = case.view, case.flaw
    if view.advice.too_little_data:
        return _Verdict("Not sure at all.")
    if blocked := next((model for model in (case.model, view.baseline) if model and case.obstacles(model)), None):
        return _of_the_obstacle(case, blocked)
    if flaw and flaw.code == "model_decay" and flaw.severity == "critical":
        return _Verdict("Confident that it has got worse: the decline is too large to be luck.")
    if flaw and flaw.code == "mix_shift" and not has_finding(view, ["atypical_labels"]):
        return _Verdict("Confident that the drop is real: it is too large to be luck.")
    return _Verdict("" if case.other else "Confident that it beats guessing.")


def _sentences(case: Case) -> Iterator[str]:
    view, advice = case.view, case.view.advice
    if not view.has_labels:
        yield "Not sure. Without labels, nobody can tell right answers from wrong ones."
        return
    verdict, compares = _verdict(case), case.other is not None and advice.action != "reject"
    yield verdict.sentence
    if compares:
        yield from _of_the_difference(case, is_decisive=not verdict.sentence)
    if not verdict.has_a_range and (not compares or advice.difference_low is None):
        yield _range_of_the_record(case)
    if view.task.kind == "binary" and view.whole.rough and not advice.too_little_data:
        yield f"With under {significance.ROUGH_BELOW} {view.units_name} of one kind, the figures are rough."
    if case.model in view.tuned_here:
        yield f"The counts are optimistic, as the cut-offs were fitted to these same {view.rows_name}."


def certainty(case: Case) -> str:
    return " ".join(filter(None, (sentence.strip() for sentence in _sentences(case))))
