"""Puts each model's rows into its bands, and adds them up. `back_test.py` then tests the sums."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from evalreport.compute.back_test import back_test
from evalreport.compute.decisions import Decisions, bin_of, score
from evalreport.compute.evaluate import Labelled
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.own_points import own_points
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, weigh_by_group
from evalreport.compute.uncertainty.units import Clusters
from evalreport.config import Config
from evalreport.config.bands import Bands
from evalreport.predictions import Segmentation, Task, band_column
from evalreport.results.basis import Basis
from evalreport.results.comparability import difference_of_scores
from evalreport.results.rows import BandRow
from evalreport.results.tables import Part
from evalreport.wording import bin_names, group_name

_WEIGHT, _POSITIVES = pl.col("weight"), pl.col("positives")
_BANDS = {"band": str, "start": float, "end": float, "cut_on": str, "has_a_place": bool}


@dataclass(frozen=True)
class _Banding:
    """Of one model."""

    code: pl.Expr  # each row's band, as its position in `bands`
    bands: pl.DataFrame  # with the columns of _BANDS. An empty cell, or a grade that `order` leaves out, has no place
    risk: Literal["rises", "falls", "either", "unknown"]  # along them


def band_table(labelled: Labelled, everyone: Rows, config: Config, reference: Basis | None) -> dict[str, Part]:
    """Of the labelled rows. Quantiles are those of `everyone`, or the reference's."""
    task, bandings = everyone.layout.task, {}
    for position, model in enumerate(task.models):
        bands = config.model(model.name).bands
        if bands and (column := bands.as_segment):
            at = config.band_columns.index(column)
            bandings[position] = _of_a_column(labelled.dataset.bands[at], band_column(at))
        elif bands and model.has_scores:
            bandings[position] = _of_scores(everyone, position, bands, reference)
    if not bandings:
        return {}
    count = partial(_count, labelled.decisions, {model: banding.code for model, banding in bandings.items()})
    sums, tables = labelled.rows.reduce(count, "Counting bands", reads_bands=bool(config.band_columns)), []
    for at, banding in bandings.items():
        table = back_test(_in_order(banding, sums[at]), config)
        tables.append(table.with_columns(dataset=pl.lit(labelled.dataset.name), model=pl.lit(task.models[at].name)))
    return {"bands": pl.concat(tables)}


def _of_a_column(grades: Segmentation, column: str) -> _Banding:
    values = [value for (value,) in grades.groups]
    bands = [(group_name([value]), None, None, None, bool(value) and value not in grades.unlisted) for value in values]
    are_numbers = not pl.Series(list(filter(None, values)), dtype=pl.String).cast(pl.Float64, strict=False).has_nulls()
    table = pl.DataFrame(bands, _BANDS, orient="row")
    return _Banding(pl.col(column), table, "either" if grades.ordered or are_numbers else "unknown")


def _of_scores(everyone: Rows, model: int, bands: Bands, reference: Basis | None) -> _Banding:
    task, column = everyone.layout.task, ScoreColumn(model, 0)
    cuts, cut_on = list(bands.bins or ()), None
    if bands.quantiles and reference and (saved := _saved_cuts(task, model, bands, reference)):
        cuts, cut_on = saved, reference.name
    elif bands.quantiles:
        cuts = everyone.ladder_in_own_points(column).cuts_into(bands.quantiles)
    ranges = zip(bin_names(cuts), [None, *cuts], [*cuts, None], strict=True)
    table = pl.DataFrame([(*own, cut_on, True) for own in ranges], _BANDS, orient="row")
    code = bin_of(own_points(task, column), pl.Series(cuts, dtype=pl.Float64))
    return _Banding(code, table, "falls" if task.models[model].lower_is_positive else "rises")


def _saved_cuts(task: Task, model: int, bands: Bands, reference: Basis) -> list[float]:
    """Empty unless the reference has the same quantiles of the same kind of score."""
    then, name = reference.reading, task.models[model].name
    if then.settings.bands(name) != bands or difference_of_scores(then.task, task, name):
        return []
    return then.table(BandRow, model=name)["start"].drop_nulls().sort().to_list()


def _count(
    decisions: Decisions, codes: Mapping[int, pl.Expr], frame: pl.DataFrame
) -> Iterator[tuple[int, pl.DataFrame]]:
    layout = decisions.layout
    for model, code in codes.items():
        facts, terms = layout.task.models[model], {"positives": layout.truth(0).cast(pl.Float64)}
        if facts.has_scores:
            terms["score"] = score(model, 0)
        if facts.has_probabilities:
            terms["probability"] = decisions.probability(model, score(model, 0))
        rows = frame.with_columns(code=code.cast(pl.UInt32), **terms)
        sums = weigh_by_group(layout.whole, rows, ["code"], list(terms), varying=["positives"]).drop("group")
        yield model, sums.join(_cluster_sums(rows), "code", maintain_order="left") if layout.clusters else sums


def _cluster_sums(rows: pl.DataFrame) -> pl.DataFrame:
    """What a band's design effect is worked out from. A slice holds whole clusters, so these add up."""
    clusters = Clusters.within(rows, rows["code"], rows["code"])
    totals = clusters.totals(rows.select(_POSITIVES, weight=pl.repeat(1.0, pl.len())))
    return aggregate(
        totals.with_columns(code=clusters.groups),
        ["code"],
        clusters=pl.len().cast(pl.Float64),
        cluster_weight_squared=(_WEIGHT**2).sum(),
        cluster_positives_squared=(_POSITIVES**2).sum(),
        cluster_products=(_WEIGHT * _POSITIVES).sum(),
    )


def _in_order(banding: _Banding, sums: pl.DataFrame) -> pl.DataFrame:
    """As they are shown, each with its `rank` in risk if it has one."""
    table = banding.bands.with_row_index("code").join(sums, "code", "left", maintain_order="left")
    table = table.with_columns(pl.col("rows", "weight", "positives").fill_null(0))
    place = pl.when("has_a_place").then(pl.int_range(pl.len()))
    if banding.risk == "either":
        return table.with_columns(rank=place * _direction(table.filter("has_a_place")))
    if banding.risk == "unknown" and "score" not in table:
        return table.with_columns(rank=pl.lit(None, pl.Int64))
    if banding.risk == "unknown":
        table = table.sort(~pl.col("has_a_place"), pl.col("score") / _WEIGHT, maintain_order=True)
    return (table.reverse() if banding.risk == "falls" else table).with_columns(rank=place)


def _direction(grades: pl.DataFrame) -> int:
    """1 if risk rises along them, by the model's scores. Where those do not say, by the outcomes."""
    position = pl.int_range(pl.len())
    centred = position - (position * _WEIGHT).sum() / _WEIGHT.sum()
    for column in ("score", "positives"):
        if column in grades:
            slope, size = grades.select((centred * pl.col(column)).sum(), size=pl.col(column).abs().sum()).row(0)
            if abs(slope) > 1e-9 * size:
                return 1 if slope > 0 else -1
    return 1
