"""The charts by name: the keywords that each takes, which of them a report has, and their files."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from evalreport.bundled import bundled
from evalreport.errors import InputError, did_you_mean
from evalreport.render.charts import Chart, DotPlot
from evalreport.render.figures import SVG_OPENING, Figure, of_change, of_quality, of_scores, text
from evalreport.render.figures.drawing import Drawing, FigureView, Lacking
from evalreport.render.figures.layout import MARGIN, Box, Words, lay_out
from evalreport.render.names import Shortener
from evalreport.render.styles import Style
from evalreport.results import Results
from evalreport.results.lookup import known, known_segment
from evalreport.wording import count, listed

MOST_MODEL_FILES, MOST_COLUMN_FILES = 4, 6  # of one chart
_LONGEST_SLUG = 40
_ZOOM = 1.6  # pixels to a unit, where nothing else sets the size


@dataclass(frozen=True)
class _Kind:
    draw: Callable[[FigureView], Drawing]
    keywords: tuple[str, ...] = ("model",)
    file_for_each: Literal["model", "column"] | None = None
    needs_labels: bool = True


KINDS = {
    "leaderboard": _Kind(of_quality.leaderboard, ()),
    "where_it_fails": _Kind(of_quality.where_it_fails, ()),
    "confusion": _Kind(of_quality.confusion, file_for_each="model"),
    "classes": _Kind(of_quality.classes),
    "segments": _Kind(of_quality.segments, ("model", "column"), "column"),
    "segment_curves": _Kind(of_quality.segment_curves, ("model", "column")),
    "ratios": _Kind(of_quality.ratios, file_for_each="model", needs_labels=False),
    "roc": _Kind(of_scores.roc, ("model", "class_name")),
    "precision_recall": _Kind(of_scores.precision_recall, ("model", "class_name")),
    "gains": _Kind(of_scores.gains),
    "thresholds": _Kind(of_scores.thresholds, file_for_each="model"),
    "cost": _Kind(of_scores.cost),
    "score_distribution": _Kind(of_scores.score_distribution, file_for_each="model"),
    "calibration": _Kind(of_scores.calibration),
    "net_benefit": _Kind(of_scores.net_benefit),
    "bands": _Kind(of_scores.bands, file_for_each="model"),
    "trend": _Kind(of_change.trend, ("model", "metric", "class_name", "segment"), needs_labels=False),
    "changes": _Kind(of_change.changes, ("model", "metric")),
    "stability": _Kind(of_change.stability, (), needs_labels=False),
    "score_shift": _Kind(of_change.score_shift, needs_labels=False),
    "share_shift": _Kind(of_change.share_shift, ("model", "column"), needs_labels=False),
}


def _draw(view: FigureView, name: str) -> Drawing:
    if KINDS[name].needs_labels and not view.has_labels:
        raise Lacking(f"{view.dataset} has no labels yet")
    return KINDS[name].draw(view)


def _drawings(view: FigureView) -> Iterator[tuple[str, Drawing]]:
    for name in KINDS:
        with suppress(Lacking):
            yield name, _draw(view, name)


def _on_offer(view: FigureView) -> str:
    return f"For {view.dataset}, this report has: {', '.join(name for name, _ in _drawings(view)) or 'no chart'}."


def _narrowed(view: FigureView, name: str, keywords: Mapping[str, Any]) -> FigureView:
    takes = ["dataset", *KINDS[name].keywords]
    for key in keywords:
        if key not in takes:
            raise InputError(f"The chart '{name}' takes no {key}. Leave it out: it takes only {listed(takes, 6)}.")

    def asked(key: str, what: str, names: Iterable[str]) -> str | None:
        return known(what, keywords[key], names) if key in keywords else None

    return replace(
        view,
        model=asked("model", "model", view.models),
        column=asked("column", "segment column", view.columns),
        class_name_asked=asked("class_name", "class", view.task.classes),
        metric=asked("metric", "metric", view.settings.catalogue),
        segment=json.loads(known_segment(view, keywords.get("segment"))),
    )


def one(results: Results, name: str, dataset: str | None, keywords: Mapping[str, Any]) -> Figure:
    datasets = [own.name for own in results.run.datasets]
    whole = FigureView(
        results, results.run.primary_dataset if dataset is None else known("dataset", str(dataset), datasets)
    )
    if not isinstance(name, str) or name not in KINDS:
        raise InputError(f"There is no chart '{name}'.{did_you_mean(str(name), KINDS)} {_on_offer(whole)}")
    view = _narrowed(whole, name, keywords)
    try:
        drawing = _draw(view, name)
    except Lacking as reason:
        raise InputError(f"The chart '{name}' cannot be drawn: {reason}. {_on_offer(whole)}") from None
    return _figure(view, name, drawing, Shortener(results))


def _slugs(names: list[str]) -> dict[str, str]:
    """By name. They are in lower case and differ, so no file system takes two for one."""
    slugs: dict[str, str] = {}
    for place, name in enumerate(names, 1):
        slug = re.sub("[^a-z0-9]+", "_", name.lower())[:_LONGEST_SLUG].strip("_")
        slugs[name] = slug if slug and slug not in slugs.values() else f"{slug or 'other'}-{place}"
    return slugs


def every(results: Results) -> dict[str, Figure]:
    """By file name. A chart of a single model or column comes again for each of the first few."""
    view, shorten = FigureView(results, results.run.primary_dataset), Shortener(results)
    models, columns = _slugs(view.models), _slugs(list(view.columns))
    variants = {
        "model": {models[own]: replace(view, model=own) for own in view.featured(MOST_MODEL_FILES)},
        "column": {columns[own]: replace(view, column=own) for own in list(columns)[:MOST_COLUMN_FILES]},
    }
    found = {}
    for name, drawing in _drawings(view):
        found[f"{name}.svg"] = _figure(view, name, drawing, shorten)
        narrowed = variants.get(KINDS[name].file_for_each or "", {})
        if len(narrowed) < 2:
            continue
        for slug, own in narrowed.items():
            with suppress(Lacking):
                found[f"{name}-{slug}.svg"] = _figure(own, name, _draw(own, name), shorten)
    return found


def _subtitle(view: FigureView, name: str, drawing: Drawing) -> str:
    size = f"{count(view.whole.all_rows)} {view.rows_name}"
    if KINDS[name].needs_labels and view.whole.pending_rows:
        size = f"{count(view.whole.rows)} {view.rows_name} with labels"
    parts = [f"Dataset {view.dataset}", size + (", results weighted" if view.task.weight_type == "sampling" else "")]
    if as_of := view.results.run.as_of:
        parts.append(f"as of {as_of}")
    shown, total = len(drawing.models), len(view.models)
    if shown == 1:
        parts.append(f"model {drawing.models[0]}")
    elif shown:
        parts.append(f"{shown} models" if shown == total else f"{shown} of {total} models")
    return " · ".join(parts)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(bundled("templates")),
        autoescape=True,
        finalize=lambda value: text.in_reading_order(text.legal(value)) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = isinstance
    environment.globals.update(Words=Words, Box=Box, Style=Style, Chart=Chart, DotPlot=DotPlot)
    return environment.get_template("charts/figure.svg.j2")


def _figure(view: FigureView, name: str, drawing: Drawing, shorten: Shortener) -> Figure:
    title, subtitle = text.legal(shorten(drawing.title)), shorten(_subtitle(view, name, drawing))
    sheet = lay_out(drawing, subtitle, shorten)
    size = [math.ceil(side + 2 * MARGIN) for side in (sheet.width, sheet.height)]
    rest = _template().render(
        title=title,
        subtitle=subtitle,
        size=size,
        pixels=[round(side * _ZOOM) for side in size],
        placed=[(round(x + MARGIN, 1), round(y + MARGIN, 1), thing) for x, y, thing in sheet.placed],
        font=text.FONT,
    )
    return Figure(name, title, f"{SVG_OPENING} {rest}\n")
