"""The figures that any predictions have: the models, their mistakes, and the groups and classes where they fall."""

from dataclasses import replace

from evalreport.render.elements import Table, left_out
from evalreport.render.figures.drawing import Drawing, FigureView, Grid, Lacking, Plotted
from evalreport.render.figures.of_scores import MARKERS, as_panels, optimism
from evalreport.render.page_one import leaderboard as page_one
from evalreport.render.page_one.case import Case
from evalreport.render.page_one.failing import failing
from evalreport.render.page_one.scale import Scale
from evalreport.render.sections import classes as class_section
from evalreport.render.sections import confusion as confusion_section
from evalreport.render.sections import ratios as ratio_section
from evalreport.render.sections import segments as segment_section
from evalreport.render.styles import NO_SKILL, bar_style, guide, shade
from evalreport.render.view import sentence_case
from evalreport.results.reading import Measure
from evalreport.results.rows import RatioRow
from evalreport.wording import count, listed

MOST_MODELS, MOST_CLASSES, MOST_LABELS = 12, 12, 10
_SHADES = (bar_style("right", shade(0.25)[0]), bar_style("mistake", shade(0.6, is_mistake=True)[0]))


def leaderboard(view: FigureView) -> Drawing:
    table, scale = page_one.leaderboard(view, MOST_MODELS), Scale(view)
    models = [row[0].text for row in table.rows]
    has_reference = any(cell.plot and cell.plot.reference is not None for cell in table.rows[0])
    notes = [scale.sentence]
    if any(dot.ends for row in table.rows for cell in row if cell.plot for dot in cell.plot.dots):
        notes.append(f"Lines are {view.level} intervals.")
    rows = table.rows
    if view.dataset != view.results.run.primary_dataset:  # which alone decides what model to use
        rows = [[replace(model, detail=""), *others] for model, *others in rows]
    body = Plotted(replace(table, rows=rows, footnotes=[]), sentence_case(scale.title))
    legend = [guide("no skill", "2 2")] if has_reference else []
    return Drawing(f"Leaderboard: the models by {scale.title}", models, body, legend, [" ".join(notes)])


def where_it_fails(view: FigureView) -> Drawing:
    if view.dataset != view.results.run.primary_dataset:
        raise Lacking(f"it is page one's, which is about {view.results.run.primary_dataset}")
    found = failing(Case(view))
    if found and found.chart:
        models = [style.name for style in found.legend if style in view.styles(view.models)]
        return Drawing(found.title, models, found.chart, found.legend, [found.caption])
    if found and found.table:
        styles = [head.model for head in found.table.head if head.model]
        models = [model for model in view.ranked if view.style(model) in styles]
        # A series with a name of its own, such as what a model predicts, still has the model's colour.
        models = models or [model for model in view.ranked if view.style(model).colour == styles[0].colour][:1]
        return Drawing(found.title, models, Plotted(found.table, ""), notes=[found.caption])
    raise Lacking("page one has no chart")


def _at_its_worst(view: FigureView, label: str) -> str:
    if view.value(view.focus, Measure("f1", None, label)) == 1:
        return f"{view.focus} has a perfect F1 on each that occurs"
    return f"{view.focus} has its lowest F1 on “{label}”"


def _confusion_of_labels(view: FigureView) -> Drawing:
    model, labels = view.focus, view.worst_classes(view.focus)
    if not labels or view.value(model, Measure("tp", None, labels[0])) is None:
        raise Lacking(f"{model} has no threshold, or no label occurs")
    matrix = confusion_section.of_labels(view, model, labels[:MOST_LABELS])
    notes = [
        f"Caught and missed are shares of the {view.rows_name} with the label, and the others of those without.",
        *left_out(len(view.task.classes), len(matrix.rows), "labels"),
        *optimism(view, [model]),
    ]
    title = f"Confusion matrix of each label: {_at_its_worst(view, labels[0])}"
    return Drawing(title, [model], Grid(matrix, "Label", view.counted("Outcome")), _SHADES, notes)


def confusion(view: FigureView) -> Drawing:
    if view.task.kind == "multilabel":
        return _confusion_of_labels(view)
    found, note = confusion_section.matrices(view)
    if not found:
        raise Lacking(f"{view.model} has no threshold" if view.model else "no model has a threshold")
    matrix = found[0]
    model, columns_title = matrix.model.name, "Predicted"
    title = f"Confusion matrix: {model} makes no mistake"
    if view.task.kind == "binary":
        missed, alarms = (view.value(model, Measure(cell)) for cell in ("fn", "fp"))
        if missed or alarms:
            raised = "1 false alarm" if alarms == 1 else f"{count(alarms)} false alarms"
            title = f"Confusion matrix: {model} misses {count(missed)} of {count(view.positives)}, with {raised}"
        if matrix.detail:
            columns_title = f"Predicted: flagged at a score {matrix.detail}"
    elif matrix.confusions:
        (actual, taken_for, times, _), *others = matrix.confusions.rows
        is_tied = any(other[2].sort == times.sort for other in others)
        which = "one of the commonest mistakes" if is_tied else "the commonest mistake"
        title = f"Confusion matrix: {which} of {model} is to take “{actual.text}” for “{taken_for.text}”"
    notes = [f"The darker a mistake, the larger its share of the row. {note}", *optimism(view, [model])]
    return Drawing(title, [model], Grid(matrix, "Actual", columns_title), _SHADES, notes)


def classes(view: FigureView) -> Drawing:
    if view.task.kind == "binary":
        raise Lacking("it needs a multiclass or multilabel task")
    labels, models = view.worst_classes(view.focus), view.featured(3)
    if not labels or view.value(view.focus, Measure("f1", None, labels[0])) is None:
        raise Lacking(f"{view.focus} has no F1 for its classes")
    body = Plotted(class_section.per_class(view, labels[:MOST_CLASSES], models), "F1")
    notes = [f"The numbers are those of {view.focus}, worst first. Lines are {view.level} intervals."]
    title = f"Classes: {_at_its_worst(view, labels[0])}"
    return Drawing(title, models, body, view.styles(models), notes)


def _columns(view: FigureView) -> list[segment_section.Column]:
    if not view.columns:
        raise Lacking("the config names no segments")
    return [column for column in segment_section.segment_columns(view) if view.column in (None, column.title)]


def segments(view: FigureView) -> Drawing:
    column, measure = _columns(view)[0], sentence_case(view.quality.title)
    if view.model and view.model == view.baseline:  # which is not tested against itself
        column = replace(column, tests={})
    title = f"{measure} by {column.title}" + ("" if column.groups[0].ordered else f", worst first for {column.subject}")
    body, notes = Plotted(column.plot(), measure), [segment_section.caption(view)]
    return Drawing(title, column.models, body, view.styles(column.models), notes)


def segment_curves(view: FigureView) -> Drawing:
    for column in _columns(view.in_quarters):
        if panels := as_panels(column.curves()):
            models = column.scored_pair
            which = f", in {len(panels)} of {len(column.groups):,} groups" if len(panels) < len(column.groups) else ""
            title = f"The curves of {listed(models)} by {column.title}{which}"
            notes = [f"The worst group comes first, and higher is better. {MARKERS}"]
            return Drawing(title, models, panels, [*view.styles(models), NO_SKILL], notes)
    raise Lacking("it is drawn only where a binary model with scores fails in a group")


def _pass_rates(view: FigureView) -> Table:
    section = ratio_section.build(view)
    assert section and isinstance(section["models"], list)
    table: Table = section["models"][0]["pass_rates"]
    return table


def ratios(view: FigureView) -> Drawing:
    if view.table(RatioRow, model=view.focus).is_empty():
        raise Lacking("it needs a binary task with thresholds, and compare_to on a segment or min_ratio on a gate")
    title = f"Ratios: each group's pass rate under {view.focus}, against its base group's"
    body = Plotted(_pass_rates(view), "Ratio of pass rates")
    notes = [f"The pass rate is the share of {view.rows_name} that are not flagged. Lines are {view.level} intervals."]
    return Drawing(title, [view.focus], body, view.styles([view.focus]), notes)
