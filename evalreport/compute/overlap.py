"""Finds the segment columns that follow a model's score, such as a grade.

When a model decays, its rows move between such groups, so reweighting them would put any decay down to the mix.
"""

from collections.abc import Iterator

import polars as pl

from evalreport.compute.decisions import Decisions, bin_of, predicted, score
from evalreport.compute.histograms import RELIABILITY_EDGES
from evalreport.compute.layout import ScoreColumn
from evalreport.compute.rows import Rows
from evalreport.compute.totals import aggregate, sum_by_group, weighted_sum

SCORE_BINS = 40  # at most, and with ten rows or more in each
FEWEST_ROWS = 100  # below which no two groups overlap much
HARDLY = 0.25  # of the overlap that the group would have with the other rows if the column were unrelated
TELLING_SHARE = 0.1  # of the rows or of the positives, in groups that hardly overlap


def _answers(rows: Rows, decisions: Decisions, bins: int) -> Iterator[tuple[pl.Expr, pl.Expr]]:
    """Each way in which a model sorts the rows into bins, with the rows that matter most to it."""
    layout, models = rows.layout, rows.layout.task.models
    for position, model in enumerate(models):
        if layout.task.kind == "multiclass":
            yield predicted(position), ~decisions.correct(position)
            if model.states_confidence:
                yield bin_of(decisions.confidence(position), pl.Series(RELIABILITY_EDGES)), ~decisions.correct(position)
            continue
        for class_ in layout.classes:
            answer = decisions.flagged(position, class_).cast(pl.UInt32)
            if model.has_scores:
                cuts = rows.ladder(ScoreColumn(position, class_)).quantiles(bins)
                answer = bin_of(score(position, class_), pl.Series(cuts))
            yield answer, layout.truth(class_)


def following_the_score(rows: Rows, decisions: Decisions, rows_counted: int) -> set[int]:
    """The segmentations whose groups' scores hardly overlap, under any model."""
    layout = rows.layout
    if layout.groups == 1 or rows_counted < FEWEST_ROWS:
        return set()
    answers, weight = list(_answers(rows, decisions, min(SCORE_BINS, rows_counted // 10))), layout.weight
    sums = {"weight": weighted_sum(None, weight), "positives": weighted_sum(pl.col("matters"), weight)}
    sums["rows"] = weighted_sum(None, layout.row_count)

    def count(frame: pl.DataFrame) -> Iterator[tuple[None, pl.DataFrame]]:
        for position, (answer, matters) in enumerate(answers):
            binned = frame.with_columns(bin=answer.cast(pl.UInt32), matters=matters.cast(pl.Float64))
            yield None, sum_by_group(layout, binned, ["bin"], sums).with_columns(answer=pl.lit(position, pl.UInt32))

    groups = _overlaps(rows.reduce(count, "Comparing groups")[None])
    apart = groups.filter(pl.col("overlap") < HARDLY)

    def follows(segmentation: int) -> bool:
        own = apart.filter(pl.col("group").is_in(layout.groups_of(segmentation)))
        shares = aggregate(own, ["answer"], pl.col("of_rows", "of_positives").sum())
        return not shares.filter(pl.max_horizontal("of_rows", "of_positives") >= TELLING_SHARE).is_empty()

    return set(filter(follows, layout.segmentations[1:]))


def _overlaps(sums: pl.DataFrame) -> pl.DataFrame:
    """For each answer and group: the share of its rows that the other rows' histogram covers."""
    weight, whole = pl.col("weight"), sums.filter(group=0)
    totals = aggregate(whole, ["answer"], all_weight=weight.sum(), all_positives=pl.col("positives").sum())
    table = sums.filter(pl.col("group") > 0).join(whole.select("answer", "bin", in_bin="weight"), ["answer", "bin"])
    table = table.join(totals, "answer").sort("answer", "group", "bin")
    of_the_rest = (pl.col("in_bin") - weight) / (pl.col("all_weight") - weight.sum())
    # A few rows cannot cover many bins, however alike they are: n rows reach about 1 − exp(−n / bins) of them.
    # Uneven bins count as 1 / Σ share².
    bins = aggregate(whole, ["answer"], bins=weight.sum() ** 2 / (weight**2).sum())
    by_chance = 1 - (-pl.col("rows").sum() / pl.col("bins").first()).exp()
    return aggregate(
        table.join(bins, "answer", maintain_order="left"),
        ["answer", "group"],
        overlap=pl.when(weight.sum() < pl.col("all_weight").first() * (1 - 1e-9)).then(
            pl.min_horizontal(weight / weight.sum(), of_the_rest).sum() / by_chance
        ),
        of_rows=weight.sum() / pl.col("all_weight").first(),
        of_positives=(pl.col("positives").sum() / pl.col("all_positives").first()).fill_nan(0),
    )
