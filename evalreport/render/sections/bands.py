"""Each model's deciles or rating grades: what happened in each, the back-test, and the other datasets beside it."""

from collections.abc import Iterator

from evalreport.render.bands import AcrossDatasets
from evalreport.render.elements import Cell, Head, Table, left_out, name
from evalreport.render.view import View, count_cell, percent_cell, rate_cell
from evalreport.results.banding import Banding
from evalreport.results.rows import BandRow
from evalreport.wording import NOT_AVAILABLE, fine_percent, listed

ROOMY_COLUMNS, MOST_COLUMNS = 9, 11  # that fit the paper in the usual type, and in a smaller one


def _p_cell(value: float | None) -> Cell:
    if value is None:
        return Cell(NOT_AVAILABLE, tone="muted")
    return Cell("< 0.001" if value < 0.001 else f"{value:.3f}", sort=value)


def _remark(band: BandRow) -> Cell:
    faults = ["risk understated"] if band.understated else []
    if band.out_of_order_with:
        faults.append("out of order")
    return Cell(", ".join(faults), tone="worse") if faults else Cell("", "" if band.rows else "no rows")


def _row(view: View, banding: Banding, band: BandRow) -> list[Cell]:
    interval = "" if band.low is None else f"{fine_percent(band.low).rstrip('%')}–{fine_percent(band.high)}"
    row = [*view.size_cells(band.rows, band.weight), percent_cell(band.weight / banding.weight)]
    return [*row, count_cell(band.positives), rate_cell(band.observed), Cell("", interval, band.low)]


def _back_test(band: BandRow) -> list[Cell]:
    return [rate_cell(band.predicted), _p_cell(band.p_value), _p_cell(band.p_adjusted)]


def _with_safer_bands(banding: Banding, place: int) -> list[Cell]:
    """What a cut-off after this band would pass."""
    bands = banding.bands[: place + 1]
    weight, positives = sum(band.weight for band in bands), sum(band.positives for band in bands)
    return [percent_cell(weight / banding.weight), rate_cell(positives / weight if weight else None)]


def _most_bands(view: View) -> int:
    return view.most(30, 100)


def _places_shown(view: View, banding: Banding) -> list[int]:
    """All that fit, else the marked bands and then the largest."""

    def urgency(place: int) -> tuple[bool, float]:
        band = banding.bands[place]
        return band.understated or band.out_of_order_with is not None, band.weight

    return sorted(sorted(range(len(banding.bands)), key=urgency, reverse=True)[: _most_bands(view)])


def _table(view: View, across: AcrossDatasets) -> Table:
    banding, rows = across.primary, []
    head = [name(banding.column or "Score"), *view.size_heads, Head("Share"), Head(view.counted("Positives"))]
    head += [Head("Observed"), Head(f"{view.level} interval")]
    if banding.has_predictions:
        head += [Head("Predicted"), Head("p"), Head("Corrected p")]
    is_cumulated = banding.column is None and len(head) + 2 <= MOST_COLUMNS
    if is_cumulated:
        head += [Head(text, above="With all safer bands") for text in ("Share", "Observed")]
    for place in _places_shown(view, banding):
        band = banding.bands[place]
        row = [Cell(across.own_label(place), sort=place), *_row(view, banding, band)]
        if banding.has_predictions:
            row += _back_test(band)
        if is_cumulated:
            row += _with_safer_bands(banding, place)
        rows.append([*row, _remark(band)])
    notes = left_out(len(banding.bands), len(rows), "bands", "report.json")
    return Table([*head, Head("", "flags")], rows, notes, layout="dense" if len(head) > ROOMY_COLUMNS else "")


def _verdicts(view: View, banding: Banding) -> Iterator[str]:
    if not banding.has_predictions:
        yield f"The table is for {view.dataset}. The model gives no probabilities, so there is nothing to back-test."
    elif understated := [band for band in banding.bands if band.understated]:
        yield f"On {view.dataset}, it clearly understates the risk in {banding.mention(*understated)}."
    elif any(band.p_value is not None for band in banding.bands):
        yield f"On {view.dataset}, no band is shown to understate the risk."
    if pairs := banding.out_of_order:
        each = [f"{banding.mention(band)} is below {banding.mention(safer)}" for band, safer in pairs]
        yield f"The observed rates are clearly out of order: {listed(each, 3)}."
    elif sum(band.in_order for band in banding.bands) > 1:
        yield "No observed rate is clearly out of order."
    else:
        yield f"The order was not tested. That takes two bands of known order with {view.settings.min_rows} rows each."


def way(view: View, banding: Banding) -> str:
    if banding.column:
        return f"by {banding.column}"
    bands, cut_on = view.settings.bands(banding.model), banding.bands[0].cut_on
    if not (bands and bands.quantiles):
        return "by score, safest first"
    parts = "deciles" if bands.quantiles == 10 else "quantiles"
    return f"by {parts} of its score on {cut_on or view.dataset}, safest first"


def _of_a_model(view: View, model: str) -> dict[str, object]:
    across = AcrossDatasets.of(view, model)
    bandings = across.bandings
    every = [band for banding in bandings.values() for band in banding.bands]
    notes = ["* The risk is clearly understated."] if any(band.understated for band in every) else []
    if any(band.out_of_order_with for band in every):
        notes.append("† Clearly lower than in a band that should be safer.")
    if across.by_position:
        notes.append("Each dataset is cut at quantiles of its own. With a reference, all are cut at the same scores.")
    shown = across.names[: _most_bands(view)]
    return {
        "model": view.style(model),
        "way": way(view, across.primary),
        "verdicts": " ".join(_verdicts(view, across.primary)),
        "table": _table(view, across),
        "legend": across.legend,
        "chart": across.chart(),
        "across": across.tables(shown) if len(bandings) > 1 else [],
        "notes": [" ".join(notes), *left_out(len(across.names), len(shown), "bands", "report.json")],
    }


def build(view: View) -> dict[str, object] | None:
    bands = view.table(BandRow)
    if bands.is_empty():
        return None
    models, is_back_tested = set(bands["model"]), bands["predicted"].count() > 0
    shown = view.featured(view.most(3, 12), models)
    column = Banding.of(view, shown[0]).column
    return {
        "title": f"Calibration by {column or 'band'}" if is_back_tested else "Bands",
        "rows_name": view.rows_name,
        "level": view.level,
        "positives": view.cases(),
        "is_back_tested": is_back_tested,
        "alpha": f"{view.alpha:.3g}",
        "models": [_of_a_model(view, model) for model in shown],
        "notes": left_out(len(models), len(shown), "models", "report.json"),
    }
