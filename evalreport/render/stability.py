"""How far scores and groups have shifted since the reference: every PSI, and the bins behind the largest."""

from collections.abc import Callable, Sequence

from evalreport.metrics.stability import MATERIAL_PSI, PSI
from evalreport.render import charts
from evalreport.render.elements import Cell, Head, Panel, Table, left_out, name, words
from evalreport.render.styles import Style, bar_style
from evalreport.render.view import View, percent_cell
from evalreport.results.reading import Measure
from evalreport.results.rows import StabilityBinRow, StabilityRow
from evalreport.wording import percent, spoken

PLOT_WIDTH = 220
THEN, NOW = bar_style("The reference"), bar_style("Now", "#64748b")
THEN_AS_A_LINE = Style("The reference", "#1c2733", "3 3")
Compared = tuple[StabilityRow, list[StabilityBinRow]]


def subject(view: View, row: StabilityRow) -> str:
    if row.column:
        return row.column
    what = "Scores" if row.model in view.scored and view.task.kind != "multiclass" else "Predictions"
    return f"{what} of {row.model}" + (f" for {row.class_name}" if row.class_name else "")


def _largest_first(view: View) -> list[StabilityRow]:
    return sorted(view.rows(StabilityRow), key=lambda row: (row.psi is not None, not row.beyond_noise, -(row.psi or 0)))


def _verdict(row: StabilityRow) -> Cell:
    if row.psi is None:
        return Cell("", "not compared")
    if not row.beyond_noise:
        return Cell("", "within noise")
    return Cell("shifted", tone="worse") if row.psi >= MATERIAL_PSI else Cell("", f"under {MATERIAL_PSI:g}")


def overview(view: View) -> Table | None:
    every = _largest_first(view)
    if not every:
        return None
    shown = every[: view.most(10, 200)]
    axis, body = charts.linear("", [0, 0.25, *(row.psi for row in shown)], steps=4), []
    for row in shown:
        style = bar_style("", view.style(row.model).colour) if row.model else NOW
        plot = charts.bar_plot(axis, PLOT_WIDTH, [(style, row.psi or 0, PSI.format(row.psi))], MATERIAL_PSI)
        figures = [Cell(PSI.format(value), sort=value) for value in (row.psi, row.noise_level)]
        body.append([Cell(subject(view, row)), *figures, Cell(plot=plot), _verdict(row)])
    head = [name("Compared"), Head("PSI"), Head("Noise level")]
    head += [Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])), words("")]
    notes = [f"{subject(view, row)}: {row.note}" for row in shown if row.note][:3]
    return Table(head, body, notes + left_out(len(every), len(shown), "comparisons, the largest", "report.json"))


def compared(view: View, wanted: Callable[[StabilityRow], bool] = lambda _: True) -> list[Compared]:
    """The largest shifts, each with its bins."""
    by_subject = view.table(StabilityBinRow).partition_by("model", "class", "column", as_dict=True)
    rows = [row for row in _largest_first(view) if row.psi is not None and wanted(row)][: view.most(8, 40)]
    return [(row, list(StabilityBinRow.from_frame(by_subject[row.model, row.class_name, row.column]))) for row in rows]


def is_of_scores(bins: Sequence[StabilityBinRow]) -> bool:
    return any(one.start is not None for one in bins)


def _histogram(view: View, model: str, bins: Sequence[StabilityBinRow], y: charts.Axis) -> charts.Chart:
    cut = Measure("threshold").format
    ticks = [(place, cut(one.start)) for place, one in enumerate(bins) if place]
    x = charts.Axis("Score, in steps of a tenth of the reference", 0, len(bins), ticks)
    chart, style = view.chart(x, y, 330, 170), Style(model, view.style(model).colour)
    for place, one in enumerate(bins):
        left, right = place + 0.08, place + 0.92
        top = ((place + 0.5, one.share), [percent(one.share), percent(one.reference_share)])
        told = charts.Readout(f"{model}, {spoken(one.bin)}", ["Now", "In the reference"], [top])
        outline = [(left, 0), (left, one.share), (right, one.share), (right, 0)]
        chart.line(outline, style, 0.8, filled=True, readout=told)
    chart.line(
        [(place + end, one.reference_share) for place, one in enumerate(bins) for end in (0, 1)], THEN_AS_A_LINE, 1
    )
    return chart


def histograms(view: View, among: Sequence[Compared]) -> list[Panel]:
    scored = [(row, bins) for row, bins in among if is_of_scores(bins)][: view.most(4, 12)]
    shares = [share for _, bins in scored for one in bins for share in (one.share, one.reference_share)]
    y = charts.linear("Share of the rows", [0, *shares], charts.as_percent, steps=4)
    return [Panel(subject(view, row), _histogram(view, str(row.model), bins, y)) for row, bins in scored]


def share_table(view: View, row: StabilityRow, bins: Sequence[StabilityBinRow]) -> Table:
    moved = sorted(bins, key=lambda one: -abs(one.share - one.reference_share))[: view.most(10, 30)]
    shown = [one for one in bins if one in moved]
    shares = [share for one in shown for share in (one.share, one.reference_share)]
    axis, body = charts.linear("", [0, *shares], charts.as_percent, steps=4), []
    for one in shown:
        sides = [(THEN, one.reference_share), (NOW, one.share)]
        plot = charts.bar_plot(
            axis, PLOT_WIDTH, [(style, share, f"{style.name}: {percent(share)}") for style, share in sides]
        )
        body.append(
            [Cell(spoken(one.bin), sort=bins.index(one)), *(percent_cell(share) for _, share in sides), Cell(plot=plot)]
        )
    head = [name(subject(view, row)), Head("Reference"), Head("Now")]
    head.append(Head(kind="plot", plot=charts.dot_plot(axis, PLOT_WIDTH, [])))
    return Table(head, body, left_out(len(bins), len(shown), "shares, those that moved most", "report.json"))


def share_tables(view: View) -> list[Table]:
    """Of the groups and predicted classes that moved. On paper, the others would only fill pages."""
    named = [(row, bins) for row, bins in compared(view) if not is_of_scores(bins)]
    moved = [(row, bins) for row, bins in named if row.beyond_noise or view.medium == "html"]
    return [share_table(view, row, bins) for row, bins in moved[: view.most(3, 20)]]
