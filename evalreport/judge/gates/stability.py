"""The gates on PSI: of each model's scores, and with `segments` of those columns' groups."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.judge.gates.check import Check, Gating
from evalreport.judge.gates.limits import within_limits
from evalreport.results.basis import Basis
from evalreport.results.rows import ALL_MODELS, StabilityRow
from evalreport.wording import WHOLE_DATASET, listed


def stable(gating: Gating, reference: Basis) -> Iterator[Check]:
    reading = gating.reading
    if gating.covers(WHOLE_DATASET):
        for model in gating.models:
            rows = reading.rows(StabilityRow, model=model)
            check = _checked(gating, reference, StabilityRow.most_moved(rows))
            lacking = [row.class_name for row in rows if row.psi is None and row.class_name]
            if lacking and check.status == "pass":
                check = check.blocked(f"But {reference.name} lacks {listed(lacking)}. Run it again, or name another.")
            yield check
    for row in reading.rows(StabilityRow, model=None):
        if gating.covers(reading.columns[str(row.column)][0].segment):
            yield _checked(gating, reference, row)


def _checked(gating: Gating, reference: Basis, row: StabilityRow) -> Check:
    rows = gating.reading.whole.all_rows
    check = Check(row.model or ALL_MODELS, WHOLE_DATASET, row.psi, limit=gating.first_limit, column=row.column)
    if row.psi is None:
        return replace(check, reason=f"has no value. {row.note}")
    if reference.is_itself:
        return replace(
            check, status="pass", reason="was not compared, as this run is the reference.", not_compared=True
        )
    if rows < gating.reading.settings.min_rows:
        return replace(check, reason=gating.too_few(rows))
    check = within_limits(gating, check, row.psi)
    if row.class_name:
        check = check.saying(f"That is for {row.class_name}, which moved most.")
    return check.saying(f"Noise alone could give {gating.measure.format(row.noise_level)}.", plainly="")
