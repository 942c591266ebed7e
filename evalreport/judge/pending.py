"""Labels often come first for the rows that were flagged, and those are then no sample of the rest."""

import math
from collections.abc import Iterator

from evalreport.judge.finding import Context, Finding
from evalreport.results.reading import Measure, Reading
from evalreport.wording import count, percent

ATYPICAL = 1.5  # times the flag rate of the pending rows, or as many times less


def atypical_flag_rates(reading: Reading, model: str) -> tuple[float, float] | None:
    """Those of the labelled and of the pending rows, if they are clearly and materially apart."""
    whole = reading.whole
    caught, alarms, rate = (reading.value(model, Measure(name)) for name in ("tp", "fp", "flag_rate"))
    if not (whole.pending_rows and whole.pending_weight) or caught is None or alarms is None or rate is None:
        return None
    labelled = (caught + alarms) / whole.weight
    pending = max(rate * whole.all_weight - caught - alarms, 0) / whole.pending_weight
    design_effect = whole.all_rows / (whole.effective_size or whole.all_rows)
    error = math.sqrt(rate * (1 - rate) * (1 / whole.rows + 1 / whole.pending_rows) * design_effect)
    is_clear = abs(labelled - pending) > 2 * reading.z * error
    return (labelled, pending) if is_clear and max(labelled, pending) > ATYPICAL * min(labelled, pending) else None


def atypical_labels(context: Context) -> Iterator[Finding]:
    reading = context.reading
    for model in reading.models:
        if rates := atypical_flag_rates(reading, model):
            labelled, pending = map(percent, rates)
            message = (
                f"The {count(reading.whole.rows)} {reading.rows_name} with labels are not typical: {model} flags "
                f"{labelled} of them, and {pending} of those that wait. Its figures may move as labels arrive."
            )
            yield Finding("atypical_labels", "warning", message, model)
