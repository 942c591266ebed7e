"""Searches single columns and pairs for the groups where a model does worse than on the other rows.

Quality is measured so that a group's class mix cannot pass for a weakness: by ROC AUC in a binary task, and
otherwise by how often a row is right compared with the rows of its own class.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import prod
from typing import NamedTuple

import polars as pl

from evalreport import predictions, progress, significance, wording
from evalreport.compute.decisions import Decisions, score
from evalreport.compute.layout import Layout
from evalreport.compute.rows import Rows
from evalreport.compute.sweep.exact import Ranking
from evalreport.compute.sweep.table import PLACES, measure, sweep_of
from evalreport.compute.totals import aggregate, weighted_sum
from evalreport.compute.uncertainty.influence import or_zero
from evalreport.compute.uncertainty.units import Clusters
from evalreport.compute.uncertainty.variance import variance
from evalreport.config import Config
from evalreport.metrics.curves import ROC_AREA
from evalreport.metrics.selections import WEAK_SPOTS
from evalreport.metrics.sweep import CURVE, EFFECTIVE_NEGATIVES, EFFECTIVE_POSITIVES
from evalreport.predictions import CLUSTER, Dataset, Segmentation

MOST_SPOTS = 5  # for each model
SMALLEST_DROP = 0.03  # with millions of rows, smaller ones are significant and still not worth a look
FEWEST_ROWS_OF_A_CLASS = 20

# From each row's group to a table of the groups that hold rows, in order: `group`, `value`, the `merit` that is tested,
# its `variance`, how much the group counts in an average of merits (`size`), and whether it is `testable`.
Quality = Callable[[pl.Series], pl.DataFrame]


class _Candidate(NamedTuple):
    z: float
    columns: tuple[int, ...]
    group: int


def find_weak_spots(dataset: Dataset, rows: Rows, decisions: Decisions, config: Config) -> list[pl.DataFrame]:
    if not dataset.discover:
        return []
    progress.step("Searching for weak spots")
    frame, layout, spots = dataset.whole(), rows.layout, []
    for position, model in enumerate(layout.task.models):
        if layout.task.kind == "binary":  # without scores, the ROC AUC of a yes-or-no answer
            ranked_by = score(position, 0) if model.has_scores else decisions.flagged(position, 0).cast(pl.Float64)
            scored = frame.with_columns(score=ranked_by, truth=layout.truth(0))
            quality = partial(_by_ranking, Ranking(layout, scored), scored)
            metric = WEAK_SPOTS["scores" if model.has_scores else "binary"]
        else:
            quality = partial(_by_correctness, layout, _with_surplus(layout, frame, decisions.correct(position)))
            metric = WEAK_SPOTS[layout.task.kind]
        search = _Search(rows, frame, dataset.discover, quality, config)
        spots += [spot.with_columns(model=pl.lit(model.name), metric=pl.lit(metric)) for spot in search.spots()]
    return [pl.concat(spots).sort("z", descending=True, maintain_order=True).drop("z")] if spots else []


def _by_ranking(ranking: Ranking, frame: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    corners = ranking.corners(groups.to_numpy(), with_locate=CLUSTER in frame)
    sweep = sweep_of(corners.table)
    measured = measure(sweep, {"area": ROC_AREA}, with_derivatives=CLUSTER in frame)
    size = EFFECTIVE_POSITIVES * EFFECTIVE_NEGATIVES / (EFFECTIVE_POSITIVES + EFFECTIVE_NEGATIVES)
    testable = pl.min_horizontal(EFFECTIVE_POSITIVES, EFFECTIVE_NEGATIVES) >= FEWEST_ROWS_OF_A_CLASS
    table = aggregate(sweep, [CURVE], size=size, testable=testable).rename({CURVE: "group"})
    area = measured["value"].to_series()
    table = table.with_columns(value=area, merit=area, variance=measured["variance"].to_series())
    if not corners.locate:
        return table
    derivatives = or_zero(pl.concat(measured[place] for place in PLACES))[corners.locate(frame.with_row_index("row"))]
    return _in_clusters(table, frame, groups, derivatives.to_series(), [frame["truth"], ~frame["truth"]])


def _in_clusters(
    table: pl.DataFrame, frame: pl.DataFrame, groups: pl.Series, derivative: pl.Series, classes: Sequence[pl.Series]
) -> pl.DataFrame:
    """Clusters may raise a group's variance, and must be enough in each of the classes."""
    clusters = Clusters.within(frame, groups.cast(pl.UInt32), groups)
    weights = clusters.totals(pl.DataFrame({str(at): own.cast(pl.Float64) for at, own in enumerate(classes)}))
    effective = pl.col(weights.columns).sum() ** 2 / (pl.col(weights.columns) ** 2).sum()
    count = (
        aggregate(weights.hstack([clusters.groups]), ["group"], effective).drop("group").fill_nan(0).min_horizontal()
    )
    spread = clusters.variances(clusters.totals(derivative.to_frame("variance")))["variance"]
    variances = pl.when(pl.col("variance").is_not_null()).then(
        pl.max_horizontal("variance", spread * count / (count - 1).clip(1))
    )
    return table.with_columns(variance=variances, clusters=count, testable=count >= FEWEST_ROWS_OF_A_CLASS)


def _with_surplus(layout: Layout, frame: pl.DataFrame, correct: pl.Expr) -> pl.DataFrame:
    """A row's surplus is whether it is right, less how often the rows with the same truth are."""
    multiclass = layout.task.kind == "multiclass"
    truths = [predictions.LABEL] if multiclass else list(map(predictions.truth_column, layout.classes))
    table = frame.with_columns(right=correct.cast(pl.Float64))
    usual = aggregate(table, truths, usual=_mean(layout, pl.col("right")))
    return table.join(usual, truths, maintain_order="left").with_columns(surplus=pl.col("right") - pl.col("usual"))


def _mean(layout: Layout, term: pl.Expr) -> pl.Expr:
    return weighted_sum(term, layout.weight) / weighted_sum(None, layout.weight)


def _by_correctness(layout: Layout, table: pl.DataFrame, groups: pl.Series) -> pl.DataFrame:
    surplus, size = pl.col("surplus"), weighted_sum(None, layout.weight)
    squared = weighted_sum(None, layout.squared_weight)
    own_variance = variance(surplus - _mean(layout, surplus), layout.squared_weight)
    # A small group that is always wrong has no spread of its own, so it is given at least the overall one.
    overall = aggregate(table, [], _mean(layout, surplus**2)).item()
    table = table.with_columns(group=groups.cast(pl.UInt32))
    found = aggregate(
        table,
        ["group"],
        value=_mean(layout, pl.col("right")),
        merit=_mean(layout, surplus),
        variance=pl.max_horizontal(own_variance, overall * squared) / size**2,
        size=size,
        testable=size**2 / squared >= FEWEST_ROWS_OF_A_CLASS,
    ).sort("group")
    if not layout.clusters:
        return found
    table = table.join(found["group", "merit", "size"], "group", maintain_order="left")
    derivative = (table["surplus"] - table["merit"]) / table["size"]
    return _in_clusters(found, table, groups, derivative, [table["size"] > 0])


@dataclass(frozen=True)
class _Search:
    rows: Rows
    frame: pl.DataFrame
    columns: Sequence[Segmentation]
    quality: Quality
    config: Config

    def spots(self) -> Iterator[pl.DataFrame]:
        """The strongest candidate is taken and its rows set aside, so those that it explains fade."""
        searched = [columns for width in (1, 2) for columns in combinations(range(len(self.columns)), width)]
        tried = len(self.rows.layout.task.models) * sum(map(self._group_count, searched))
        needed = significance.quantile(1 - (1 - self.config.confidence_level) / 2 / tried)
        explained = pl.repeat(False, self.frame.height, eager=True)
        for _ in range(MOST_SPOTS):
            by_columns = self.rows.in_parallel(partial(self._candidates, explained), searched)
            found = [candidate for candidates in by_columns for candidate in candidates if candidate.z > needed]
            for best in sorted(found, key=lambda candidate: -candidate.z):
                inside = self._groups(best.columns) == best.group
                rest, value = self.quality(inside.cast(pl.UInt8))["value"]
                if rest - value >= SMALLEST_DROP:
                    break
            else:
                return
            p_adjusted = min(1.0, 2 * tried * float(significance.tail(best.z)))
            rows = self._rows_by_group(inside).filter(group=1)["rows"]
            spot = {"segment": self._segment(best), "value": value, "rest": rest, "p_adjusted": p_adjusted, "z": best.z}
            yield pl.DataFrame(spot).with_columns(rows)
            explained |= inside
            searched = list(dict.fromkeys(candidate.columns for candidate in found))

    def _candidates(self, explained: pl.Series, columns: tuple[int, ...]) -> list[_Candidate]:
        """Each group against the average within the others, leaving out the rows of spots already found."""
        aside = self._group_count(columns)
        groups = pl.select(pl.when(explained).then(aside).otherwise(self._groups(columns)).cast(pl.UInt16)).to_series()
        merit, own_variance, size = map(pl.col, ("merit", "variance", "size"))
        table = self.quality(groups).join(self._rows_by_group(groups), "group", maintain_order="left")
        table = table.filter(merit.is_finite(), own_variance.is_finite(), pl.col("group") != aside)

        terms = (size, size * merit, size**2 * own_variance)
        size_of_others, merit_of_others, variance_of_others = (term.sum() - term for term in terms)
        drop = merit_of_others / size_of_others - merit
        z = drop / (own_variance + variance_of_others / size_of_others**2).sqrt()
        if "clusters" in table:
            z = significance.t_as_z(z, (pl.col("clusters") - 1).clip(1))
        weak = pl.col("testable") & (drop >= SMALLEST_DROP) & (pl.col("rows") >= self.config.min_rows)
        table = table.with_columns(z=z).filter(weak, size_of_others >= FEWEST_ROWS_OF_A_CLASS / 2)
        return [_Candidate(z, columns, group) for z, group in table.select("z", "group").iter_rows()]

    def _rows_by_group(self, groups: pl.Series) -> pl.DataFrame:
        table = self.frame.with_columns(group=groups.cast(pl.UInt32))
        # Whole numbers add up in any order.
        return table.group_by("group").agg(rows=weighted_sum(None, self.rows.layout.row_count))

    def _group_count(self, columns: tuple[int, ...]) -> int:
        return prod(len(self.columns[column].groups) for column in columns)

    def _groups(self, columns: tuple[int, ...]) -> pl.Series:
        first, *second = (self.frame[predictions.discover_column(column)].cast(pl.UInt16) for column in columns)
        return first * self._group_count(columns[1:]) + second[0] if second else first

    def _segment(self, spot: _Candidate) -> str:
        positions = divmod(spot.group, self._group_count(spot.columns[1:]))
        chosen = [(self.columns[column], position) for column, position in zip(spot.columns, positions, strict=False)]
        return wording.segment_key({own.columns[0]: own.groups[position][0] for own, position in chosen})
