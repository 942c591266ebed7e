"""How far apart the groups of each segment column lie, and whether that is more than noise."""

from collections.abc import Iterator, Sequence
from itertools import product

from evalreport import significance
from evalreport.results.reading import Reading, Record

_COMPARED = {
    "binary": ("flag_rate", "recall", "false_positive_rate", "precision"),
    "multiclass": ("accuracy", "recall", "false_positive_rate", "precision"),
    "multilabel": ("exact_match", "recall", "false_positive_rate", "precision"),
}
_CONTENDERS = 30  # at each end, among thousands of groups


def gap_p_value(higher: Record, lower: Record, groups: int, z: float, beyond: float = 0) -> float | None:
    """That two groups differ by more than `beyond`, corrected for every ordered pair that could have been picked."""
    error = significance.unpaired_error(higher, lower, z)
    if error is None:
        return None
    return min(
        1.0, groups * (groups - 1) * float(significance.tail((higher["value"] - lower["value"] - beyond) / error))
    )


def clearest_gap(records: Sequence[Record], z: float, beyond: float) -> tuple[float, Record, Record] | None:
    """The extreme groups are often the small, noisy ones, so other pairs are tried too."""
    testable = [record for record in records if record["low"] is not None]
    highs = sorted(testable, key=lambda record: -record["low"])[:_CONTENDERS]
    lows = sorted(testable, key=lambda record: record["high"])[:_CONTENDERS]
    tests = [
        (p_value, higher, lower)
        for higher, lower in product(highs, lows)
        if higher is not lower and (p_value := gap_p_value(higher, lower, len(testable), z, beyond)) is not None
    ]
    return min(tests, key=lambda test: (test[0], test[2]["value"] - test[1]["value"]), default=None)


def judged(groups: Sequence[Record], values: dict[tuple[str, str], Record], model: str) -> list[Record]:
    """A model's records in the groups that are large enough and have a value, each with its group's name."""
    found = (values[model, group["segment"]] | {"group": group["group"]} for group in groups if not group["small"])
    return [record for record in found if record["value"] is not None]


def find_gaps(reading: Reading) -> Iterator[Record]:
    values = {
        measure: reading.by_group("metrics", measure) for measure in map(reading.measure, _COMPARED[reading.task.kind])
    }
    for model, (column, groups), measure in product(reading.models, reading.columns.items(), values):
        records = sorted(judged(groups, values[measure], model), key=lambda record: record["value"])
        if len(records) > 1:
            lowest, highest = records[0], records[-1]
            p_value = gap_p_value(highest, lowest, len(records), reading.z)
            yield {
                "dataset": reading.dataset,
                "model": model,
                "column": column,
                "average": measure.average,
                "metric": measure.name,
                "gap": highest["value"] - lowest["value"],
                "ratio": lowest["value"] / highest["value"] if highest["value"] else None,
                "highest": highest["group"],
                "lowest": lowest["group"],
                "highest_value": highest["value"],
                "lowest_value": lowest["value"],
                "p_adjusted": p_value,
                "beyond_noise": p_value is not None and p_value < reading.alpha,
            }
