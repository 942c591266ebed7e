"""The one chart of where the model fails: its worst groups or classes, else its trend, else its curve."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalreport import significance
from evalreport.render import charts, trends
from evalreport.render.elements import Cell, Head, Table, name
from evalreport.render.gains import gains_chart
from evalreport.render.page_one.case import Case, Spot
from evalreport.render.page_one.lens import Lens, lens_on
from evalreport.render.page_one.tally import Tally, false_alarms
from evalreport.render.styles import NO_SKILL, Style, yardstick_style
from evalreport.render.view import View, sentence_case
from evalreport.results.banding import Banding
from evalreport.results.reading import Measure
from evalreport.results.rows import DRIFTS, GapRow, GroupRow
from evalreport.wording import count, describe_segment, fine_percent, listed, percent

PLOT_WIDTH = 290
_ROWS = (6, 5, 4, 3, 2)  # by squeeze


@dataclass(frozen=True)
class Failing:
    title: str
    caption: str
    table: Table | None = None
    chart: charts.Chart | None = None
    legend: Sequence[Style] = ()
    covers: Sequence[str] = ()  # the findings that would only repeat it


@dataclass(frozen=True)
class _Row:
    name: Cell
    values: Sequence[float | None]  # one for each series
    figures: Sequence[str]


def _pairs(
    what: str, styles: Sequence[Style], rows: Sequence[_Row], axis: charts.Axis, width: int = PLOT_WIDTH
) -> Table:
    body = []
    for row in rows:
        series = list(zip(styles, row.values, row.figures, strict=True))
        dots = [(style, value, f"{style.name}: {figure}") for style, value, figure in series if value is not None]
        figures = [Cell(figure, sort=value) for _, value, figure in series]
        body.append([row.name, Cell(plot=charts.pair_plot(axis, width, dots)), *figures])
    head = [name(what), Head(kind="plot", plot=charts.dot_plot(axis, width, []))]
    return Table([*head, *(Head(style.name, model=style) for style in styles)], body)


def _style(view: View, tally: Tally) -> Style:
    return yardstick_style(f"at the rate of {tally.name}") if tally.is_earlier else view.style(tally.name)


def _is_judged(group: GroupRow) -> bool:
    """A group of a task with many classes need not hold them all."""
    return not group.small and (group.positives is None or group.rarest_class_rows >= significance.FEWEST_OF_A_CLASS)


def _of_groups(case: Case, spot: Spot, lens: Lens, is_failure: bool) -> Failing | None:
    view, column = case.view, case.view.columns[str(spot.group.column)]
    tallied = {group.segment: case.tallied(spot.model, group.segment) for group in column}
    ours, theirs = tallied[spot.group.segment]
    if ours is None or lens.share(ours) is None:
        return None
    badness = {segment: lens.badness(own) for segment, (own, _) in tallied.items() if own and lens.whole(own)}
    judged = [group for group in column if group.segment in badness and (_is_judged(group) or group == spot.group)]
    shown = sorted(judged, key=lambda group: (group != spot.group, -badness[group.segment]))[: _ROWS[view.squeeze]]
    sides = [ours, theirs] if theirs else [ours]
    rows = []
    for group in shown:
        own = tallied[group.segment][: len(sides)]
        tone = "" if group != spot.group else "worse" if is_failure else "best"
        label = Cell(group.label, sort=column.index(group) if group.ordered else None, tone=tone)
        rows.append(
            _Row(
                label,
                [lens.share(side) if side else None for side in own],
                [lens.figure(side) if side else "n/a" for side in own],
            )
        )
    shares = [share for row in rows for share in row.values]
    axis = charts.linear("", [0, *shares], charts.as_percent, 4) if lens.on_false_alarms else charts.unit("")
    caption = f"{view.counted(lens.title)}, by {spot.group.column}"
    caption += f": the worst {len(shown)} of {len(judged):,} groups." if len(shown) < len(judged) else "."
    if small := [group.label for group in column if not _is_judged(group) and group != spot.group]:
        caption += f" Too small to judge: {listed(small, 3)}."
    gaps = view.table(GapRow, model=spot.model, column=spot.group.column, metric="recall", beyond_noise=True)
    if not is_failure and len(shown) > 1 and gaps.is_empty():
        caption += " The differences between them could be luck."
    title = f"{spot.model} {lens.in_percent(ours)} in {describe_segment(spot.group.segment)}"
    table = _pairs(str(spot.group.column), [_style(view, side) for side in sides], rows, axis)
    return Failing(
        f"Where it {'fails' if is_failure else 'does worst'}: {title}", caption, table, covers=("gap", "small_groups")
    )


def _weakest_group(case: Case, model: str) -> GroupRow | None:
    """Among those with cases enough to tell. Bands of a score differ by design."""
    view, lens = case.view, Lens(case.view)
    by_design = set(view.table(GapRow, across_score_bands=True)["column"])
    groups = [own for column in view.columns.keys() - by_design for own in view.columns[column] if _is_judged(own)]
    tallied = [(group, tally) for group in groups if (tally := case.tallies.of(model, group.segment))]
    return max(tallied, key=lambda own: (lens.badness(own[1]), own[0].segment))[0] if tallied else None


def _of_classes(case: Case) -> Failing | None:
    view, models = case.view, [case.model, *filter(None, [case.other])]
    classes, kind = view.worst_classes(case.model), "class" if view.task.kind == "multiclass" else "label"

    def score(model: str, label: str) -> float | None:
        return view.value(model, Measure("f1", None, label))

    def mistakes(model: str, label: str) -> str:
        missed, alarms = (count(view.value(model, Measure(cell, None, label))) for cell in ("fn", "fp"))
        return f"{missed} missed, {false_alarms(alarms)}"

    if not classes or score(case.model, classes[0]) == 1:
        return None
    rows = [
        _Row(
            Cell(label, tone="best" * (label == classes[0])),
            [score(model, label) for model in models],
            [mistakes(model, label) for model in models],
        )
        for label in classes[: _ROWS[view.squeeze]]
    ]
    axis = charts.linear("", [1, *(value for row in rows for value in row.values)], steps=4)
    which = f"The worst {len(rows)} of {len(classes):,}" if len(rows) < len(classes) else "Worst first"
    caption = f"{which}. A dot is a score (F1) that is 1 without mistakes, and falls with every miss and false alarm."
    if view.task.weight_type:
        caption += " The counts are weighted."
    title = f"Where it fails: {case.model} does worst on {kind} “{classes[0]}”"
    return Failing(title, caption, _pairs(sentence_case(kind), view.styles(models), rows, axis, width=190))


def _of_bands(view: View, model: str) -> Failing | None:
    banding = Banding.of(view, model)
    tested = [band for band in banding.bands if band.p_value is not None]
    worst = sorted(tested, key=lambda band: band.p_value or 0)[: _ROWS[view.squeeze]]
    rows = [
        _Row(
            Cell(banding.name(band), sort=place, tone="worse" * band.understated),
            [band.observed, band.predicted],
            [fine_percent(band.observed), fine_percent(band.predicted)],
        )
        for place, band in enumerate(tested)
        if band in worst
    ]
    axis = charts.square_root("", max(value or 0 for row in rows for value in row.values))
    styles = [replace(view.style(model), name="happened"), yardstick_style("predicted")]
    title = f"Where it fails: {model} predicts {fine_percent(worst[0].predicted)} in {banding.describe(worst[0])}, and {fine_percent(worst[0].observed)} happened"
    caption = f"Share of {view.rows_name} that are {view.cases()}, by the risk that the model gave them. The scale stretches small shares."
    if len(rows) < len(banding.bands):
        caption += f" These are the worst {len(rows)} of {len(banding.bands)}."
    return Failing(title, caption, _pairs(banding.column or "Score", styles, rows, axis), covers=("understated_band",))


def _of_the_trend(view: View) -> Failing | None:
    if (trend := trends.trend(view, height=150, with_panels=False)) is None:
        return None
    return Failing(f"Over time: {trend.movement}", trend.caption, chart=trend.chart, legend=trend.legend)


def _of_the_curve(case: Case, model: str) -> Failing | None:
    view, tally = case.view, case.tallies.of(model)
    if view.task.kind != "binary" or tally is None or not (tally.sought and tally.negatives):
        return None
    missed, flagged = percent(tally.missed / tally.sought, 0), Lens(view, on_false_alarms=True).in_percent(tally)
    title = f"Where it fails: {model} misses {missed} of {view.cases()} and {flagged}"
    models = list(dict.fromkeys(filter(None, [model, case.model, case.other])))
    if view.has_curves and (scored := [own for own in models if own in view.scored])[:1] == [model]:
        caption = (
            f"The more {view.rows_name} are flagged, the more are caught. A marker shows where a model is set now."
        )
        return Failing(
            title, caption, chart=gains_chart(view, scored, 680, 165), legend=[*view.styles(scored), NO_SKILL]
        )
    tallies = [own for own in map(case.tallies.of, models) if own]
    rows = [
        _Row(Cell(lens.title), [lens.share(own) for own in tallies], [lens.figure(own) for own in tallies])
        for lens in (Lens(view), Lens(view, on_false_alarms=True))
    ]
    caption = view.counted("A perfect model has 100% in the first row and 0% in the second") + "."
    return Failing(title, caption, _pairs("", [view.style(own.name) for own in tallies], rows, charts.unit("")))


def failing(case: Case) -> Failing | None:
    view, spot, flaw = case.view, case.spot, case.flaw
    if not view.has_labels:
        return _of_the_trend(view)
    if spot and (found := _of_groups(case, spot, lens_on(case, spot), is_failure=True)):
        return found
    if flaw and flaw.code == "understated_band":
        return _of_bands(view, str(flaw.model))
    if flaw and flaw.code in DRIFTS and flaw.code != "mix_shift" and (found := _of_the_trend(view)):
        return found
    if view.task.kind != "binary":
        return _of_classes(case) or _of_the_trend(view)
    if group := _weakest_group(case, case.model):
        return _of_groups(case, Spot(case.model, group), Lens(view), is_failure=False)
    return _of_the_trend(view) or _of_the_curve(case, case.model)
