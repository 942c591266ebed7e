"""How the sampled columns bear on one another."""

import math
from typing import NamedTuple

import polars as pl

CLEAR = 3  # standard errors


class Separation(NamedTuple):
    auc: float
    is_clear: bool

    @property
    def is_perfect(self) -> bool:
        return self.is_clear and self.auc in (0, 1)


def separation(scores: pl.Series, is_positive: pl.Series) -> Separation:
    """ROC AUC, by the Mann-Whitney statistic."""
    rows = pl.DataFrame({"score": scores, "positive": is_positive}).drop_nulls()
    positives = int(rows["positive"].sum())
    if not (pairs := positives * (rows.height - positives)):
        return Separation(0.5, False)
    auc = (float(rows["score"].rank().filter(rows["positive"]).sum()) - positives * (positives + 1) / 2) / pairs
    return Separation(auc, abs(auc - 0.5) > CLEAR * math.sqrt((rows.height + 1) / 12 / pairs))


def determines(given: list[pl.Series], column: pl.Series) -> bool:
    """Rows that agree in all of `given` agree in `column` too."""
    rows = pl.DataFrame([own.alias(str(at)) for at, own in enumerate([column, *given])]).drop_nulls().unique()
    return rows.height == rows.drop("0").n_unique()


def is_copy(first: pl.Series, second: pl.Series) -> bool:
    """The same classes, perhaps under other names."""
    return determines([first], second) and determines([second], first)


def agrees(first: pl.Series, second: pl.Series) -> bool:
    """Clearly more often than by chance, with a kappa over 0.3, but not always."""
    rows = pl.DataFrame({"first": first, "second": second}).drop_nulls()
    ours, theirs = (dict(column.value_counts(normalize=True).rows()) for column in rows)
    chance = sum(share * theirs.get(value, 0) for value, share in ours.items())
    same = (rows["first"] == rows["second"]).sum() / max(rows.height, 1)
    return chance + max(0.3 * (1 - chance), CLEAR * math.sqrt(0.25 / max(rows.height, 1))) < same < 1


def top_class(scores: pl.DataFrame) -> pl.Series:
    return pl.Series(scores.columns).gather(scores.select(pl.concat_list(pl.all()).list.arg_max()).to_series())
