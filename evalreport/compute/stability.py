"""How far each model's scores, and each segment column's groups, have moved since the reference. It needs no labels."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from evalreport.compute.decisions import bin_of
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.own_points import own_points
from evalreport.compute.rows import Rows
from evalreport.compute.shift import Size, shift
from evalreport.compute.totals import aggregate, weighted_sum
from evalreport.errors import InputError
from evalreport.metrics.stability import PSI
from evalreport.predictions import NO_CLASS
from evalreport.results.basis import Basis
from evalreport.results.comparability import difference_of_scores
from evalreport.results.reading import Reading
from evalreport.results.rows import DecileRow, GroupRow, MetricRow, StabilityRow
from evalreport.results.tables import Part
from evalreport.wording import WHOLE_DATASET, bin_names

_LACKS_THE_CLASS = "it lacks this class"
_DECILES = {"model": pl.String, "class": pl.String, "start": pl.Float64, "weight": pl.Float64}


def _score_columns(rows: Rows) -> list[ScoreColumn]:
    """Those that are cut at deciles. A multiclass model, like one without scores, goes by its predictions."""
    task = rows.layout.task
    scored = [column for column in rows.layout.score_columns() if task.models[column.model].has_scores]
    return [] if task.kind == "multiclass" else scored


def deciles(rows: Rows) -> pl.DataFrame:
    task, found = rows.layout.task, []
    for column in _score_columns(rows):
        ladder = rows.ladder_in_own_points(column)
        cuts = ladder.quantiles(10)
        if ladder.weight_from(cuts[-1]) == ladder.weight:  # all tie at the lowest score, and no rise could show
            cuts.append(ladder.above_the_lowest())
        from_each = [ladder.weight, *map(ladder.weight_from, cuts), 0]
        place = (task.models[column.model].name, task.targets[column.class_ or 0])
        found += [(*place, start, from_each[at] - from_each[at + 1]) for at, start in enumerate([None, *cuts])]
    return pl.DataFrame(found, _DECILES, orient="row")


class _Subject(NamedTuple):
    model: str | None = None
    class_name: str | None = None
    column: str | None = None


# For each subject, its bins with their `weight` and `reference_weight`, or the reason why it has none.
_Weighed = Iterator[tuple[_Subject, pl.DataFrame | str]]


def stability(rows: Rows, now: Reading, reference: Basis) -> dict[str, Part]:
    """`rows` are the labelled and the pending ones."""
    weighing = _Weighing(rows, now, reference)
    found, bins = [], []
    for subject, weights in (*weighing.models(), *weighing.columns()):
        keys = {"dataset": now.dataset, "model": subject.model, "class": subject.class_name, "column": subject.column}
        row = StabilityRow.from_columns(keys | {"reference": reference.name})
        if isinstance(weights, str):
            found.append(replace(row, note=f"It cannot be compared with {reference.name}: {weights}."))
            continue
        moved = shift(weights, Size.of(now.whole), Size.of(reference.reading.whole), now.settings.confidence_level)
        found.append(replace(row, psi=moved.psi, noise_level=moved.noise_level, beyond_noise=moved.beyond_noise))
        bins.append(moved.bins.with_columns(pl.lit(value, pl.String).alias(key) for key, value in keys.items()))
    return {
        "stability": found,
        "stability_bins": pl.concat(bins, how="diagonal") if bins else [],
        "metrics": [_metric(now, [row for row in found if row.model == model]) for model in now.models],
    }


def _metric(now: Reading, own: list[StabilityRow]) -> MetricRow:
    """A multilabel model's is that of the label which moved most, since a mean would hide it among many."""
    worst = StabilityRow.most_moved(own)
    note = f"No interval: {PSI.no_interval}."
    if worst.class_name:
        note = f"That of {worst.class_name}, which moved most. {note}"
    return MetricRow(
        dataset=now.dataset,
        model=str(worst.model),
        segment=WHOLE_DATASET,
        metric=PSI.name,
        value=worst.psi,
        rows=now.whole.all_rows,
        note=worst.note or note,
    )


@dataclass(frozen=True)
class _Weighing:
    rows: Rows
    now: Reading
    reference: Basis

    @property
    def then(self) -> Reading:
        return self.reference.reading

    def _obstacle(self, model: str) -> str | None:
        return self.reference.obstacle(self.now, PSI.name) or difference_of_scores(self.then.task, self.now.task, model)

    def _subject(self, column: ScoreColumn) -> _Subject:
        return _Subject(self.now.models[column.model], self.now.task.targets[column.class_ or 0])

    def _saved_deciles(self, columns: Sequence[ScoreColumn]) -> dict[ScoreColumn, pl.DataFrame]:
        """Of those that the reference has."""
        tables, found = self.then.table(DecileRow).partition_by("model", "class", as_dict=True), {}
        for column in columns:
            subject = self._subject(column)
            if (table := tables.get((subject.model, subject.class_name))) is None:
                continue
            if not _are_whole(table, self.then.whole.all_weight):
                raise InputError(f"The deciles of {self.reference.name} are damaged. Restore it, or run it again.")
            found[column] = table
        return found

    def models(self) -> _Weighed:
        scored = _score_columns(self.rows)
        saved = self._saved_deciles(scored)
        weights = self._weigh_scores({column: table["start"].drop_nulls() for column, table in saved.items()})
        for position, model in enumerate(self.now.models):
            columns = [column for column in scored if column.model == position]
            if obstacle := self._obstacle(model):
                yield _Subject(model), obstacle
            elif not columns:
                yield from self._predictions(model)
            elif self.then.results.deciles.is_empty():
                yield _Subject(model), "it was saved without the deciles of its scores, so run it again"
            else:
                for column in columns:
                    bins = _beside(saved[column], weights[column]) if column in saved else _LACKS_THE_CLASS
                    yield self._subject(column), bins

    def _weigh_scores(self, cuts: Mapping[ScoreColumn, pl.Series]) -> dict[ScoreColumn, pl.DataFrame]:
        # `count` is pickled for Dask, so it must not hold on to `self`.
        task, weight = self.now.task, weighted_sum(None, self.rows.layout.weight)

        def count(frame: pl.DataFrame) -> Iterator[tuple[ScoreColumn, pl.DataFrame]]:
            for column, edges in cuts.items():
                binned = frame.with_columns(position=bin_of(own_points(task, column), edges))
                yield column, aggregate(binned, ["position"], weight=weight)

        return replace(self.rows, layout=self.rows.layout.whole).reduce(count, "Comparing scores") if cuts else {}

    def _predictions(self, model: str) -> _Weighed:
        ours, theirs = (_flag_rates(reading, model) for reading in (self.now, self.then))
        if self.now.task.kind == "multiclass":
            names = list(dict.fromkeys([*ours, *theirs]))
            sides = [[*(rates.get(name, 0) for name in names), _rest(sum(rates.values()))] for rates in (ours, theirs)]
            yield _Subject(model), _bins([*map(str, names), NO_CLASS], *sides)
            return
        for class_name, rate in ours.items():
            if (earlier := theirs.get(class_name)) is None:
                yield _Subject(model, class_name), _LACKS_THE_CLASS
            else:
                bins = _bins(["not flagged", "flagged"], [1 - rate, rate], [1 - earlier, earlier])
                yield _Subject(model, class_name), bins

    def columns(self) -> _Weighed:
        obstacle = self.reference.obstacle(self.now, PSI.name)
        for column, groups in self.now.columns.items():
            if self.now.settings.is_periods(groups[0].columns_crossed):
                continue
            if why := obstacle or self.reference.column_obstacle(self.now, column):
                yield _Subject(column=column), why
            else:
                yield _Subject(column=column), _both_sides(groups, self.reference.groups_like(groups[0]))


def _are_whole(saved: pl.DataFrame, weight: float) -> bool:
    is_in_order = saved["start"].is_null().arg_true().to_list() == [0] and saved["start"].is_sorted()
    return is_in_order and saved.height > 1 and math.isclose(float(saved["weight"].sum()), weight, rel_tol=1e-6)


def _beside(saved: pl.DataFrame, weights: pl.DataFrame) -> pl.DataFrame:
    names = bin_names(saved["start"].drop_nulls().to_list())
    table = saved.select("start", bin=pl.Series(names), reference_weight="weight")
    return table.with_row_index("position").join(weights, "position", "left", maintain_order="left").drop("position")


def _flag_rates(reading: Reading, model: str) -> dict[str | None, float]:
    rates = reading.rows(MetricRow, model=model, metric="flag_rate", segment=WHOLE_DATASET)
    return {row.class_name: row.value or 0 for row in rates}


def _rest(share: float) -> float:
    return 1 - share if share < 1 - 1e-12 else 0


def _bins(names: list[str], weights: list[float], reference_weights: list[float]) -> pl.DataFrame:
    schema = {"bin": pl.String, "start": pl.Float64, "weight": pl.Float64, "reference_weight": pl.Float64}
    return pl.DataFrame([names, [None] * len(names), weights, reference_weights], schema, orient="col")


def _both_sides(ours: list[GroupRow], theirs: list[GroupRow]) -> pl.DataFrame:
    sides = [{group.values: group for group in groups} for groups in (ours, theirs)]
    groups = sides[1] | sides[0]
    weights = ([side[key].all_weight if key in side else 0 for key in groups] for side in sides)
    return _bins([group.name for group in groups.values()], *weights)
