"""The figures that need scores: curves, thresholds, calibration and bands."""

from collections.abc import Sequence
from dataclasses import replace

from evalreport.render.bands import AcrossDatasets
from evalreport.render.elements import Panel
from evalreport.render.figures.drawing import Drawing, FigureView, Lacking
from evalreport.render.gains import gains_chart
from evalreport.render.sections import bands as band_section
from evalreport.render.sections import calibration as calibration_section
from evalreport.render.sections import curves
from evalreport.render.sections import thresholds as threshold_section
from evalreport.render.styles import NO_SKILL, Style
from evalreport.results.reading import Measure
from evalreport.results.rows import BandRow, CalibrationRow, CalibrationVerdictRow, GainRow
from evalreport.wording import decimal

MOST_PANELS, MOST_BANDS_NAMED = 4, 25
MARKERS = "A marker shows where a model operates."


def _scored(view: FigureView, most: int) -> list[str]:
    if not view.scored:
        raise Lacking(f"{view.model} gives no scores" if view.model else "no model gives scores")
    if not view.has_curves:
        raise Lacking(f"{view.dataset} has no curves, which need rows of at least two classes")
    return view.featured(most, view.scored)


def _of_a_binary_task(view: FigureView, most: int = threshold_section.MOST_MODELS) -> list[str]:
    if view.task.kind != "binary":
        raise Lacking(f"it needs a binary task, and this one is {view.task.kind}")
    return _scored(view, most)


def optimism(view: FigureView, models: Sequence[str]) -> list[str]:
    """The report warns of it elsewhere, but a figure travels alone."""
    if view.tuned_here.isdisjoint(models):
        return []
    return [f"Thresholds were chosen on these same {view.rows_name}, so results at a threshold are optimistic."]


def as_panels(found: Sequence[curves.CurvePanel]) -> list[Panel]:
    return [Panel(panel["name"], chart) for panel in found for chart in panel["charts"] if chart]


def _with_area(view: FigureView, model: str, roc: bool, label: str | None = None) -> Style:
    """For a legend, as no table of metrics is near."""
    area = view.value(model, Measure("roc_auc" if roc else "average_precision", None, label))
    return view.style(model) if area is None else replace(view.style(model), name=f"{model} (area {decimal(area)})")


def _curve(view: FigureView, roc: bool) -> Drawing:
    if view.task.kind != "binary":
        return _curves_of_classes(view, roc)
    if view.class_name_asked is not None:
        raise Lacking("a binary task has one curve for each model, so leave out class_name")
    models = _scored(view, 12)
    marked = [model for model in curves.deciding(view, models) if view.model in (None, model)]
    marked = [model for model in marked if model in models] + view.featured(12, set(marked) - set(models))
    chart = curves.overlaid(view, curves.whole_sweeps(view, models), marked, roc)
    if chart is None:
        raise Lacking(f"{view.dataset} lacks rows of one class or the other")
    shown = list(dict.fromkeys([*models, *marked]))
    note = "The further a curve lies above the line of no skill, the better its model ranks."
    notes = [f"{note} {MARKERS}" if chart.marks else note]
    legend = [_with_area(view, model, roc) for model in shown]
    return Drawing(chart.title, shown, chart, [*legend, NO_SKILL], notes)


def _curves_of_classes(view: FigureView, roc: bool) -> Drawing:
    models, curve = _scored(view, 4), "ROC" if roc else "Precision and recall"
    classes = view.worst_classes(view.focus)
    asked = view.class_name_asked
    shown = classes[:MOST_PANELS] if asked is None else [asked]
    shown = [label for label in shown if view.value(models[0], Measure("roc_auc", None, label)) is not None]
    if not shown:
        raise Lacking(f"{view.dataset} has no rows of the class, or no others")
    if asked is not None:
        (panel,) = as_panels(curves.class_panels(view, models, shown, roc, small=False))
        legend = [*(_with_area(view, model, roc, asked) for model in models), NO_SKILL]
        notes = [MARKERS] if panel.chart.marks else []
        return Drawing(f"{curve} of “{asked}” against the rest", models, panel.chart, legend, notes)
    panels = as_panels(curves.class_panels(view.in_quarters, models, shown, roc))
    kind, kinds = ("class", "classes") if view.task.kind == "multiclass" else ("label", "labels")
    total = len(view.task.classes)
    which = f"{len(shown)} of the {total:,} {kinds}" if len(shown) < total else f"each {kind}"
    note = f"The {kinds} with the lowest F1 under {view.focus} come first. The area is that of {models[0]}."
    if any(panel.chart.marks for panel in panels):
        note += f" {MARKERS}"
    return Drawing(f"{curve} of {which}, against the rest", models, panels, [*view.styles(models), NO_SKILL], [note])


def roc(view: FigureView) -> Drawing:
    return _curve(view, roc=True)


def precision_recall(view: FigureView) -> Drawing:
    return _curve(view, roc=False)


def gains(view: FigureView) -> Drawing:
    models = _of_a_binary_task(view)
    if view.table(GainRow, model=models[0]).is_empty():
        raise Lacking(f"{view.dataset} has no gains")
    chart, title = gains_chart(view, models), f"Gains: the {threshold_section.gain_in_words(view, models[0])}"
    return Drawing(title, models, chart, [*view.styles(models), NO_SKILL], [MARKERS] if chart.marks else [])


def thresholds(view: FigureView) -> Drawing:
    (model,) = _of_a_binary_task(view, 1)
    panel = threshold_section.sweep_panel(view, model, curves.whole_sweeps(view, [model])[model])
    return Drawing(f"Thresholds: {panel['title']}", [model], panel["chart"], panel["legend"], optimism(view, [model]))


def cost(view: FigureView) -> Drawing:
    models = _of_a_binary_task(view)
    if view.settings.costs is None:
        raise Lacking("the config sets no costs")
    panel = threshold_section.cost_panel(view, curves.whole_sweeps(view, models))
    notes = [" ".join([MARKERS, *optimism(view, models)])] if panel["chart"].marks else []
    return Drawing(panel["title"], models, panel["chart"], panel["legend"], notes)


def score_distribution(view: FigureView) -> Drawing:
    _of_a_binary_task(view)
    if not (found := threshold_section.distributions(view)):
        raise Lacking("the scores hardly vary")
    style, chart = found[0]
    title = f"Scores of {style.name}: the less the classes overlap, the better a threshold can part them"
    notes = ["The outermost bars take in all scores beyond."]
    return Drawing(title, [style.name], chart, threshold_section.distribution_legend(view), notes)


def _calibrated(view: FigureView) -> list[str]:
    models = view.featured(calibration_section.MOST_MODELS, view.table(CalibrationVerdictRow)["model"].to_list())
    if not models:
        raise Lacking(f"{view.model} gives no probabilities" if view.model else "no model gives probabilities")
    return models


def calibration(view: FigureView) -> Drawing:
    models = _calibrated(view)
    chart = calibration_section.reliability(view, {own: view.rows(CalibrationRow, model=own) for own in models})
    note = f"Points on the diagonal mean that the probabilities come true; bars are {view.level} intervals."
    title = f"Calibration: {chart.title[0].lower()}{chart.title[1:]}"
    legend = [*view.styles(models), calibration_section.PERFECT]
    return Drawing(title, models, chart, legend, [note + calibration_section.SUBJECT[view.task.kind]])


def net_benefit(view: FigureView) -> Drawing:
    _of_a_binary_task(view)
    models = _calibrated(view)
    if (curve := calibration_section.decision_curve(view, models)) is None:
        raise Lacking(f"{view.dataset} has no decision curve")
    chart, notes = curve["chart"], [curve["caption"]]
    if any(y == chart.bottom for line in chart.lines if line.is_labelled for _, y in line.points):
        notes.append("A net benefit below the scale is drawn along its foot.")
    title = "Decision curve: at each risk, the highest line is the best course"
    return Drawing(title, models, chart, curve["legend"], notes)


def bands(view: FigureView) -> Drawing:
    if not (models := view.featured(1, view.table(BandRow)["model"].to_list())):
        raise Lacking(f"the config sets no bands for {view.model or 'any model'}")
    across = AcrossDatasets.of(view, models[0])
    banding = across.primary
    title = f"Bands: the rate of {view.cases()} in each band of {models[0]}"
    if understated := [band for band in banding.bands if band.understated]:
        title = f"Bands: {models[0]} clearly understates the risk in {banding.mention(*understated)}"
    notes = [f"Bands are {band_section.way(view, banding)}. Bars are {view.level} intervals."]
    if across.by_position:
        notes.append("Each dataset is cut at quantiles of its own.")
    elif across.are_numbered and len(across.names) <= MOST_BANDS_NAMED:
        notes.append("; ".join(across.label(name).replace(" ", "\xa0") for name in across.names))
    return Drawing(title, models, across.chart(), across.legend, notes)
