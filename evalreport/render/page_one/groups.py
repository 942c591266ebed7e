"""The chart of a model's worst groups."""

from collections.abc import Callable, Sequence

from evalreport import significance
from evalreport.render import charts
from evalreport.render.elements import Cell
from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.lens import Lens, lens_on, lenses
from evalreport.render.page_one.pairs import ROWS, Failing, Row, pairs
from evalreport.render.page_one.tally import Tally, more_or_fewer
from evalreport.render.styles import Style, yardstick_style
from evalreport.render.view import View, quality_axis, sentence_case
from evalreport.results.rows import GapRow, GroupRow, MetricRow
from evalreport.wording import count, describe_segment, listed

CLEAR_LOSS = 3  # standard errors, which allows for having looked at many groups


def _is_judged(group: GroupRow) -> bool:
    """A group of a task with many classes need not hold them all."""
    return not group.small and (group.positives is None or group.rarest_class_rows >= significance.FEWEST_OF_A_CLASS)


def _shown(view: View, first: GroupRow, badness: Callable[[GroupRow], float | None]) -> tuple[list[GroupRow], str]:
    """The worst of its column after `first`, and the end of a caption that says which those are."""
    others = [group for group in view.columns[str(first.column)] if group != first]
    judged = [group for group in others if _is_judged(group) and badness(group) is not None]
    shown = [first, *sorted(judged, key=lambda group: -(badness(group) or 0))][: ROWS[view.squeeze]]
    which = f", by {first.column}" + (
        f", in {len(shown)} of its {len(others) + 1:,} groups." if judged[len(shown) - 1 :] else "."
    )
    if small := [group.label for group in others if not _is_judged(group)]:
        which += f" Too small to judge: {listed(small, 3)}."
    return shown, which


def _name(view: View, group: GroupRow, tone: str) -> Cell:
    return Cell(group.label, sort=view.columns[str(group.column)].index(group) if group.ordered else None, tone=tone)


def _style(view: View, tally: Tally) -> Style:
    return yardstick_style(f"at the rate of {tally.name}") if tally.is_earlier else view.style(tally.name)


def _on_earlier_rates(case: Case, lens: Lens, column: Sequence[GroupRow]) -> str:
    """Why the groups' figures do not add up to that of the whole."""
    whole, parts = case.tallies.earlier(), [case.tallies.earlier(group.segment) for group in column]
    now = case.tallies.of(case.model)
    if whole is None or now is None or not all(parts):
        return ""
    total = sum(lens.part(part) for part in parts if part)
    if count(total) == count(lens.part(whole)):
        return ""
    if count(total) == count(lens.part(now)):
        return " The overall change comes from the changed mix of these groups."
    mix, within = more_or_fewer(total - lens.part(whole)), more_or_fewer(lens.part(now) - total)
    return f" Of the overall change, {mix} come from the changed mix of these groups, and {within} from within them."


def _in_counts(case: Case, model: str, first: GroupRow, lens: Lens, opening: str, remark: str = "") -> Failing:
    view = case.view

    def badness(group: GroupRow) -> float | None:
        tally = case.tallies.of(model, group.segment)
        return lens.badness(tally) if tally and lens.whole(tally) else None

    sides = [tally for tally in case.tallied(model, first.segment) if tally]
    (shown, which), rows = _shown(view, first, badness), []
    for group in shown:
        own = case.tallied(model, group.segment)[: len(sides)]
        tone = "" if group != first else "worse" if case.spot else "best"
        shares = [lens.share(side) if side else None for side in own]
        rows.append(Row(_name(view, group, tone), shares, [lens.figure(side) if side else "n/a" for side in own]))
    highest = charts.linear("", [0, *(share for row in rows for share in row.values)], charts.as_percent, 4)
    styles, axis = [_style(view, side) for side in sides], highest if lens.on_false_alarms else charts.unit("")
    caption = view.counted(lens.title) + which + remark + _on_earlier_rates(case, lens, view.columns[str(first.column)])
    title = f"{opening}: {model} {lens.in_percent(sides[0])} in {describe_segment(first.segment)}"
    return Failing(title, caption, pairs(str(first.column), styles, rows, axis), column=first.column)


def _in_its_metric(case: Case, spot: Spot) -> Failing | None:
    view, measure = case.view, spot.measure
    models = list(dict.fromkeys(filter(None, [spot.model, case.model, case.other])))
    found = view.by_group(MetricRow, measure)

    def value(model: str, group: GroupRow) -> float | None:
        row = found.get((model, group.segment))
        return row.value if row else None

    def badness(group: GroupRow) -> float | None:
        return None if (own := value(spot.model, group)) is None else -measure.metric.sign * own

    if value(spot.model, spot.group) is None:
        return None
    (shown, which), rows = _shown(view, spot.group, badness), []
    for group in shown:
        values = [value(model, group) for model in models]
        rows.append(
            Row(_name(view, group, "worse" if group == spot.group else ""), values, list(map(measure.format, values)))
        )
    axis, what = (
        quality_axis(measure, [], *(own for row in rows for own in row.values), steps=4),
        view.lay_title(measure),
    )
    place = describe_segment(spot.group.segment)
    title = f"Where it fails: in {place}, {spot.model} has {rows[0].figures[0]} in {measure.title}"
    better = f" {sentence_case(measure.metric.direction)} is better." if measure.metric.direction else ""
    table = pairs(str(spot.group.column), view.styles(models), rows, axis)
    return Failing(title, sentence_case(what) + which + better, table, column=spot.group.column)


def at_the_spot(case: Case, spot: Spot) -> Failing | None:
    lens = lens_on(case, spot)
    return _in_counts(case, spot.model, spot.group, lens, "Where it fails") if lens else _in_its_metric(case, spot)


def at_its_weakest(case: Case) -> Failing | None:
    """Of a binary model that fails nowhere: where a switch would clearly lose catches, else its own worst group."""
    view, model = case.view, case.model
    gaps = view.rows(GapRow, model=model)
    by_design = {gap.column for gap in gaps if gap.across_score_bands}
    groups = [own for own in view.groups.values() if own.column and own.column not in by_design and _is_judged(own)]
    tallied = [(group, *case.tallied(model, group.segment)) for group in groups]
    judged = [(group, ours, theirs) for group, ours, theirs in tallied if ours]
    if not judged:
        return None
    catches, alarms = lenses(view)
    losses = {group: catches.harm(ours, theirs) for group, ours, theirs in judged if theirs and case.other}
    if losses and max(losses.values()) >= CLEAR_LOSS:
        group, quality = max(losses, key=losses.__getitem__), view.lay_title(view.quality, before_a_figure=False)
        is_excused = case.other == view.baseline and not case.obstacles(model)
        excuse = f" This does not rule it out, as its {quality} is not clearly worse there." if is_excused else ""
        return _in_counts(case, model, group, catches, f"Where it loses most to {case.other}", excuse)
    for lens, metric in ((catches, "recall"), (alarms, "false_positive_rate")):
        uneven = {gap.column for gap in gaps if gap.beyond_noise and gap.metric == metric}
        if own := {group: lens.badness(ours) for group, ours, _ in judged if group.column in uneven}:
            return _in_counts(case, model, max(own, key=own.__getitem__), lens, "Where it does worst")
    worst = max(judged, key=lambda entry: catches.badness(entry[1]))[0]
    return _in_counts(case, model, worst, catches, "Where it does worst", " These differences could be luck.")
