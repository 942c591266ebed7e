"""Models side by side. A few metrics are in the main tables, and the rest in the appendix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evalreport.config.metrics import name_of
from evalreport.metrics import AVERAGES, PER_CLASS, WHOLE_TASK, is_averaged, is_per_class
from evalreport.metrics.selections import EVERY_AVERAGE, MACRO_AVERAGES, MAIN_METRICS
from evalreport.render.elements import Cell, Head, Table, name, side_by_side_sets
from evalreport.render.view import View, sentence_case
from evalreport.results.reading import Measure
from evalreport.wording import listed

MODELS_ABREAST = 4
AVERAGES_DIFFER = 0.02  # from which they tell different stories
_ARROWS = {"higher": "↑", "lower": "↓", None: ""}


@dataclass(frozen=True)
class Selection:
    view: View

    @cached_property
    def every(self) -> list[Measure]:
        """The deciding one first."""
        view, kind, catalogue = self.view, self.view.task.kind, self.view.settings.catalogue
        if kind == "binary":
            names = [name for name, own in catalogue.items() if own.style != "count" and not own.of_labels_alone]
            measures = [view.scoped(name) for name in names if is_per_class(name)]
        else:
            names = [name for name in (*MACRO_AVERAGES, *self._asked_for) if is_per_class(name)]
            measures = list(map(Measure, WHOLE_TASK[kind]))
            measures += [view.scoped(name, "macro") for name in names if is_averaged(catalogue[name], kind)]
        defined = (
            own for own in (view.quality, *measures) if any(view.value(model, own) is not None for model in view.models)
        )
        return list(dict.fromkeys(defined))

    @cached_property
    def _asked_for(self) -> list[str]:
        view = self.view
        names = [*(metric.name for metric in view.special_metrics), *map(name_of, view.settings.requests)]
        return [*names, *(gate.metric for gate in view.settings.gates)]

    @cached_property
    def _appendix_has_room(self) -> bool:
        return self.view.shows("appendix")

    @cached_property
    def main(self) -> list[Measure]:
        wanted = {*MAIN_METRICS[self.view.task.kind], *self._asked_for}
        return [
            own for own in self.every if own == self.view.quality or own.name in wanted or not self._appendix_has_room
        ]

    @property
    def rest(self) -> list[Measure]:
        return [measure for measure in self.every if measure not in self.main]

    @property
    def averages_are_main(self) -> bool:
        view = self.view
        for metric in EVERY_AVERAGE:
            values = [value for own in AVERAGES if (value := view.value(view.focus, Measure(metric, own))) is not None]
            if values and max(values) - min(values) >= AVERAGES_DIFFER:
                return True
        return not self._appendix_has_room


def _row(view: View, measure: Measure, models: Sequence[str], anchor: str) -> list[Cell]:
    metric = measure.metric
    defined = [model for model in view.ranking(measure) if view.value(model, measure) is not None]
    best = view.value(defined[0], measure) if len(defined) > 1 and metric.direction else None
    title = " ".join(filter(None, [measure.average, metric.title_in(view.results.run.config)]))
    tone = "best" if measure == view.quality else ""
    better = _ARROWS[metric.direction] or ("" if metric.ideal is None else f"ideal\xa0{metric.ideal:g}")
    cells = [Cell(sentence_case(title), better, tone=tone, hover=metric.meaning, anchor=anchor)]
    for model in models:
        found, verdict = view.overall(model, measure), view.verdict(view.against_baseline(model, measure), measure)
        mark = verdict if verdict in ("better", "worse") else ""
        tone = "best" if best is not None and found.value == best else ""
        cells.append(view.value_cell(found, measure, tone=tone, mark=mark))
    return cells


def side_by_side(view: View, measures: Sequence[Measure]) -> Iterator[Table]:
    if not measures:
        return
    sets = side_by_side_sets(view.ranked, MODELS_ABREAST if len(view.models) <= 8 else 6)
    for position, models in enumerate(sets):
        lacking: dict[str, dict[str, None]] = {}
        for measure in measures:
            for model in models:
                found = view.overall(model, measure)
                if found.value is None and found.note:
                    lacking.setdefault(found.note, {})[model] = None
        notes = [f"n/a for {listed(list(names))}: {note[0].lower()}{note[1:]}" for note, names in lacking.items()]
        rows = [_row(view, measure, models, "" if position else f"metric-{measure.name}") for measure in measures]
        yield Table(
            [name("Metric"), *map(view.model_head, models)],
            rows,
            notes,
            layout="stacked" if len(sets[0]) > MODELS_ABREAST else "aligned",
            sorts_columns=True,
        )


def averages(view: View) -> Table:
    names = [name for name in EVERY_AVERAGE if view.has(name)]
    rows = [
        [view.model_cell(model), Cell(average), *(view.overall_cell(model, Measure(name, average)) for name in names)]
        for model in view.featured(view.most(4, 50))
        for average in AVERAGES
    ]
    return Table([name("Model"), name("Average"), *(Head(PER_CLASS[own].heading) for own in names)], rows)
