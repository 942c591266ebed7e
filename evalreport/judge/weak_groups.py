"""The findings on where a model fails: groups that it skips, or serves worse than the baseline or its other groups."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from evalreport import significance
from evalreport.judge.differences import NormalDifference
from evalreport.judge.estimates import Estimates
from evalreport.judge.finding import Context, Finding
from evalreport.judge.gaps import LARGE_GAP, GroupValue, judged
from evalreport.judge.losses import losses
from evalreport.judge.obstacles import constant_answers, worse_than_baseline
from evalreport.results.reading import Measure
from evalreport.results.rows import GapRow, MetricRow, WeakSpotRow
from evalreport.wording import WHOLE_DATASET, count, describe_segment, listed, spoken


def missing_predictions(context: Context) -> Iterator[Finding]:
    reading, lost = context.reading, losses(context.reading).values()
    for model in reading.models:
        own = [loss for loss in lost if model in loss.lacking]
        own.sort(key=lambda loss: (loss.segment != WHOLE_DATASET, -loss.lacking[model]))
        if not own:
            continue
        worst, *others = own
        place = describe_segment(worst.segment)
        size = worst.extent(model)
        also = listed([describe_segment(loss.segment) for loss in others], 3)
        effect = "They are left out for every model." + (f" It lacks most in {also} too." if also else "")
        message = f"{model} has no prediction for {size} in {place}. {effect}"
        caveat, evidence = f"lacks predictions in {place}", f"It has no prediction for {size} there. {effect}"
        yield Finding("missing_predictions", "critical", message, model, caveat, evidence)


def constant_groups(context: Context) -> Iterator[Finding]:
    """Where one constant answer leaves the recommended metric without a value, and so out of every other finding."""
    reading, found = context.reading, constant_answers(context.score_bands, context.measure)
    for model in reading.models:
        own = {segment: answer for (name, segment), answer in found.items() if name == model}
        if own:
            segment, *others = sorted(own, key=lambda segment: -reading.groups[segment].rows)
            caveat = f"{own[segment]} in {describe_segment(segment)}"
            also = f" It gives one answer in {listed(list(map(describe_segment, others)), 3)} too." if others else ""
            evidence = f"Its rate elsewhere does not explain that.{also}"
            yield Finding(
                "broken_segment", "critical", f"{model} {caveat}. {evidence}", model, caveat, evidence, segment
            )


def groups_behind_baseline(context: Context) -> Iterator[Finding]:
    reading, measure = context.reading, context.measure
    worse = worse_than_baseline(context.score_bands, measure)
    values = reading.by_group(MetricRow, measure) if worse else {}
    for model in reading.models:
        own = [test for test in worse if test.model == model]
        groups = [test.segment for test in own if test.segment != WHOLE_DATASET]
        if not groups:
            continue
        ours, theirs = (measure.format(values[name, groups[0]].value) for name in (model, str(reading.baseline)))
        evidence = f"its {measure.title} is {ours} against {theirs}"
        worse_than = "clearly worse than"
        if reading.follows_tuning(measure, model, reading.baseline):
            worse_than, evidence = "behind", f"{evidence}, at thresholds that were chosen on these {reading.rows_name}"
        if len(groups) < len(own):  # the leaderboard shows that already, so the groups are no surprise
            message = (
                f"{model} is {worse_than} {reading.baseline} overall and in {len(groups):,} of "
                f"{len(reading.groups) - 1:,} groups, most of all in {describe_segment(groups[0])}, where {evidence}."
            )
            yield Finding("worse_than_baseline", "note", message, model)
            continue
        caveat = f"{worse_than} {reading.baseline} in {describe_segment(groups[0])}"
        also = f" It is also worse in {listed(list(map(describe_segment, groups[1:])), 3)}." if groups[1:] else ""
        message = f"{model} is {caveat}: {evidence}.{also}"
        yield Finding(
            "broken_segment", "critical", message, model, f"is {caveat}", f"There {evidence}.{also}", groups[0]
        )


def _far_below(group: GroupValue, others: list[GroupValue], needed: float) -> tuple[float, str] | None:
    """The value that it falls short of, and whose that is. When most groups are broken, so is the typical one."""

    def is_clear(drop: NormalDifference, beyond: float) -> bool:
        return drop.size > LARGE_GAP and (drop.at_face_value() or drop).z(beyond) > needed

    usual = median(other.value for other in others)
    typical = min(others, key=lambda other: abs(other.value - usual))
    if is_clear(replace(typical.estimate, value=usual).minus(group.estimate), 0):
        return usual, "a typical group"
    best = max(others, key=lambda other: other.value - needed * other.estimate.error_below)
    if is_clear(best.estimate.minus(group.estimate), LARGE_GAP):
        return best.value, describe_segment(best.segment)
    return None


def weak_groups(context: Context) -> Iterator[Finding]:
    """Needs no baseline: a group where ROC AUC, which prevalence does not move, is far below that of the others."""
    reading, measure = context.reading, context.reading.measure("roc_auc")
    estimates = Estimates(reading, measure)
    needed = significance.quantile(1 - reading.alpha / 2 / len(estimates.rows))
    for model in reading.models:
        weak = []
        for groups in reading.columns.values():
            values = judged(estimates, model, [group for group in groups if not group.rough])
            lowest = sorted(values, key=lambda group: group.value + needed * group.estimate.error_above)
            for group in lowest[: min(len(values) - 1, 3)]:
                if context.score_bands.explain_poor_ranking(model, reading.groups[group.segment]):
                    continue
                if above := _far_below(group, [other for other in values if other is not group], needed):
                    weak.append((group.value - above[0], group.segment, group.value, *above))
        if weak:
            _, segment, value, usual, whose = min(weak)
            evidence = f"its {measure.title} is {measure.format(value)}, against {measure.format(usual)} in {whose}"
            caveat = f"does much worse in {describe_segment(segment)}"
            message = f"{model} {caveat}: {evidence}."
            yield Finding("broken_segment", "warning", message, model, caveat, f"There {evidence}.", segment)


def weak_spots(context: Context) -> Iterator[Finding]:
    reading = context.reading
    for model in reading.models:
        for spot in reading.rows(WeakSpotRow, model=model)[:2]:
            measure, place = Measure(spot.metric), describe_segment(spot.segment)
            evidence = (
                f"its {measure.title} is {measure.format(spot.value)}, against {measure.format(spot.rest)} elsewhere"
            )
            message = f"{model} has a weak spot in {place} ({count(spot.rows)} {reading.rows_name}): {evidence}."
            caveat = f"has a weak spot in {place}" if spot.rest - spot.value >= LARGE_GAP else None
            yield Finding("weak_spot", "warning", message, model, caveat, f"There {evidence}.", spot.segment)


def _named(column: str, group: str) -> str:
    """A bin means nothing without its column."""
    return group if spoken(group) == group else f"{column} {spoken(group)}"


def large_gaps(context: Context) -> Iterator[Finding]:
    """Of the best model, and of that in focus."""
    reading = context.reading
    for model in dict.fromkeys(filter(None, [reading.ranking(context.measure)[0], reading.appearance.focus])):
        gaps = reading.rows(GapRow, model=model, beyond_noise=True, across_score_bands=False)
        # A gap in a rate without a direction, such as the flag rate, says nothing about quality.
        gaps = [gap for gap in gaps if Measure(gap.metric).metric.direction]
        if gaps and (gap := max(gaps, key=lambda gap: gap.gap)).gap >= LARGE_GAP:
            measure = Measure(gap.metric, gap.average)
            highest = f"{measure.format(gap.highest_value)} in {_named(gap.column, gap.highest)}"
            lowest = f"{measure.format(gap.lowest_value)} in {_named(gap.column, gap.lowest)}"
            what = reading.lay_title(measure)
            message = f"For {model}, the {what} differs by {gap.column} beyond noise: it is {highest} and {lowest}."
            yield Finding("gap", "note", message, model, column=gap.column)
