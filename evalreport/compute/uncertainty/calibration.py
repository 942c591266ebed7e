"""How far clusters widen the noise in a reliability diagram."""

from collections.abc import Iterator, Mapping

import polars as pl

from evalreport.compute.decisions import TRUTH, Decisions
from evalreport.compute.rows import Rows
from evalreport.compute.uncertainty.units import Clusters, SingleRows
from evalreport.significance import critical_value

_PROBABILITY = pl.col("probability")


def calibration_design_effects(
    rows: Rows, decisions: Decisions, bins: Mapping[int, pl.DataFrame], z: float
) -> dict[int, float]:
    """By model, the larger of those of the two sums that its verdict tests: the mean error, and its tilt.

    A cluster's errors run the same way in every bin, so one effect for all bins keeps their sums right too.
    """
    layout = rows.layout
    if not layout.clusters:
        return {}
    classes = [None] if layout.task.kind == "multiclass" else list(layout.classes)
    errors = {}
    for model, own in bins.items():
        if layout.task.models[model].states_confidence:
            stated, happened = own.select(pl.sum("probability", "positives") / pl.sum("weight")).row(0)
            error = TRUTH - _PROBABILITY - (happened - stated)
            errors[model] = {"mean": error, "tilt": pl.when(stated <= _PROBABILITY).then(error).otherwise(-error)}

    def count(frame: pl.DataFrame) -> Iterator[tuple[tuple[int, str], pl.DataFrame]]:
        clusters, single_rows = Clusters.of(layout, frame, 0), SingleRows.of(layout, frame, 0)
        for model, terms in errors.items():
            tables = [
                decisions.columns(frame, model, one).select(**terms).collect(engine="in-memory") for one in classes
            ]
            yield from (((model, "rows"), single_rows.variances(table)) for table in tables)
            yield (model, "clusters"), clusters.variances(clusters.totals(sum(tables[1:], tables[0])))

    if (clusters := layout.clusters[0]) == 1:  # then all rows count as one
        return {model: bins[model].select(pl.sum("weight") ** 2 / pl.sum("squared_weight")).item() for model in errors}
    sums = rows.reduce(count, "Adding up clusters") if errors else {}
    # The verdict tests by z, so Student's wider t goes in as more variance.
    widening = clusters / (clusters - 1) * pl.select(critical_value(z, pl.lit(float(clusters))) / z).item() ** 2
    effects = {model: sums[model, "clusters"].drop("group") / sums[model, "rows"].drop("group") for model in errors}
    return {model: max(1.0, *(table.fill_nan(1) * widening).row(0)) for model, table in effects.items()}
