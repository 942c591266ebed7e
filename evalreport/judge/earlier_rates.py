"""The earlier rates of a model that has no rival, which is then measured against its own past."""

from collections.abc import Iterator

import polars as pl

from evalreport.metrics.selections import TALLIED
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading
from evalreport.results.rows import EarlierRateRow, MetricRow


def earlier_rates(now: Reading, basis: Basis | None) -> Iterator[EarlierRateRow]:
    model, *others = now.models
    if others or basis is None or basis.is_itself or not now.has_labels:
        return
    names = [name for name in TALLIED[now.task.kind] if not basis.obstacle(now, name)]
    if not names:
        return
    then = basis.reading
    ours = {theirs: segment for segment, theirs in basis.segments(now).items()}
    for row in then.rows(
        MetricRow, pl.col("metric").is_in(names), pl.col("class").is_null(), model=model, average=None
    ):
        if row.value is not None and row.segment in ours and not then.groups[row.segment].small:
            yield EarlierRateRow(
                dataset=now.dataset,
                model=model,
                segment=ours[row.segment],
                metric=row.metric,
                reference=basis.name,
                value=row.value,
            )
