"""The tables of the gaps between groups, and of the weak spots."""

from evalreport.render.elements import Cell, Head, Table, left_out, name, words
from evalreport.render.view import View, count_cell, sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import GapRow, WeakSpotRow
from evalreport.wording import decimal, describe_segment, listed, p_value, spoken


def across_score_bands(view: View) -> list[str]:
    return view.table(GapRow, model=view.focus, across_score_bands=True)["column"].unique(maintain_order=True).to_list()


def gap_table(view: View) -> Table | None:
    gaps = [gap for gap in view.rows(GapRow, model=view.focus) if not gap.across_score_bands]
    gaps.sort(key=lambda gap: (not gap.beyond_noise, -gap.gap))
    clear = sum(gap.beyond_noise for gap in gaps)
    shown, rows = gaps[: view.most(min(max(clear, 3), 10), 80)], []
    for gap in shown:
        measure = Measure(gap.metric, gap.average)
        ends = [
            Cell(measure.format(gap.highest_value), spoken(gap.highest), gap.highest_value),
            Cell(measure.format(gap.lowest_value), spoken(gap.lowest), gap.lowest_value),
        ]
        size = [
            Cell(measure.format_difference(gap.gap), sort=gap.gap),
            Cell(decimal(gap.ratio, 2), sort=gap.ratio),
        ]
        verdict = Cell("beyond noise", tone="best") if gap.beyond_noise else Cell("", "within noise")
        rows.append([Cell(gap.column), Cell(sentence_case(measure.title)), *ends, *size, verdict])
    head = [
        name("Column"),
        words("Metric"),
        name("Higher"),
        name("Lower"),
        Head("Gap"),
        Head("Lower ÷ higher"),
        Head("Verdict", "words"),
    ]
    notes = left_out(len(gaps), len(shown), "gaps", "report.json")
    if any(gap.metric == "flag_rate" for gap in shown):
        where = "under Ratios between groups" if view.results.ratios.height else "shown for a segment with compare_to"
        notes.append(f"The flag rate's quotient is not that of the rows that pass, such as approvals. That is {where}.")
    if by_design := across_score_bands(view):
        notes.append(f"Left out, as bands of a score differ by design: {listed(by_design)}.")
    return Table(head, rows, notes, layout="bracketed") if rows else None


def weak_spot_table(view: View) -> Table | None:
    spots = view.rows(WeakSpotRow)
    rows = []
    for spot in spots[: view.most(12, 250)]:
        measure = Measure(spot.metric)
        values = [Cell(measure.format(value), sort=value) for value in (spot.value, spot.rest)]
        place = [view.model_cell(spot.model), Cell(describe_segment(spot.segment)), count_cell(spot.rows)]
        rows.append(
            [*place, Cell(measure.metric.heading), *values, Cell(p_value(spot.p_adjusted), sort=spot.p_adjusted)]
        )
    head = [
        name("Model"),
        name("Where"),
        view.rows_head,
        name("Metric"),
        Head("There"),
        Head("Elsewhere"),
        Head("Corrected"),
    ]
    return Table(head, rows, left_out(len(spots), len(rows), "weak spots", "report.json")) if rows else None
