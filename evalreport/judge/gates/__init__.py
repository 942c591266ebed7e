"""Each gate's checks, with their status and the reason for it in words.

The law: a worse value never turns a failed gate into a pass. So a check that cannot be decided is only listed when
its group has too few rows, and blocks when the model, the history or the computation is at fault.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from evalreport.config import Config
from evalreport.judge.feasibility import measure_of
from evalreport.judge.gates.check import Check, Gating
from evalreport.judge.gates.earlier import Pinned, Previous
from evalreport.judge.gates.limits import within_gap, within_limits
from evalreport.judge.gates.ratios import Ratios
from evalreport.judge.gates.references import against_baseline, decide
from evalreport.judge.gates.stability import stable
from evalreport.judge.gates.strictness import against_limits
from evalreport.judge.losses import Loss, losses
from evalreport.judge.silences import Silence, silences
from evalreport.metrics.stability import PSI
from evalreport.results import EarlierRuns
from evalreport.results.basis import Basis
from evalreport.results.reading import Reading
from evalreport.results.rows import ALL_MODELS, GateRow, MissingPredictionRow
from evalreport.significance import FEWEST_OF_A_CLASS
from evalreport.wording import WHOLE_DATASET, in_segment, listed


@dataclass(frozen=True)
class Checked:
    gating: Gating
    check: Check

    @property
    def blocks(self) -> bool:
        return self.gating.blocks(self.check)

    def row(self) -> GateRow:
        gating, check, measure = self.gating, self.check, self.gating.measure
        place = in_segment(check.segment)
        subject = check.column if check.model == ALL_MODELS and measure.name == PSI.name else check.model
        plainly = f"For {subject}{place}, the {gating.reading.lay_title(measure)} {check.plain_reason}"
        return GateRow(
            name=gating.name + (f" by {check.column}" if check.column and not gating.gate.name else ""),
            dataset=gating.reading.dataset,
            model=check.model,
            segment=check.segment,
            class_name=measure.class_name,
            average=measure.average,
            metric=measure.name,
            value=check.value,
            limit=check.limit,
            status=check.status,
            reason=f"The {measure.title} of {subject}{place} {check.reason}",
            blocks=self.blocks,
            not_compared=check.not_compared and check.status == "pass",
            warns=gating.objects(check) and not self.blocks,
            plain_reason=plainly if gating.objects(check) else None,
            beyond_noise=check.beyond_noise and check.status == "fail",
        )


def check_gates(
    readings: Mapping[str, Reading], config: Config, earlier: EarlierRuns, bases: Mapping[str, Basis]
) -> Iterator[Checked]:
    for position, gate in enumerate(config.gates):
        reading = readings[gate.dataset or config.primary]
        measure = measure_of(config, reading.task, gate.metric, f"gates.{position}", gate.average, gate.class_)
        named = gate.model_copy(update={"name": gate.name and config.mask(gate.name)})
        gating = Gating(named, reading, measure)
        if measure.name == PSI.name:
            checks = _stability_checks(gating, bases[reading.dataset])
        elif gate.min_ratio is not None:
            ratios = Ratios(gating, gate.min_ratio)
            checks = ratios.by_column(_checks(gating, ratios.compare))
        elif gate.no_worse_than == "reference":
            checks = _checks(gating, partial(_judged, gating, Pinned(gating, bases[reading.dataset])))
        else:
            checks = _checks(gating, partial(_judged, gating, Previous(gating, earlier)))
        yield from (Checked(gating, check) for check in checks)


def _stability_checks(gating: Gating, reference: Basis) -> list[Check]:
    lost = losses(gating.reading).get(WHOLE_DATASET)
    return [check if check.column else _after_loss(gating, check, lost) for check in stable(gating, reference)]


def _checks(gating: Gating, judge: Callable[[Check], Check]) -> list[Check]:
    gate, lost, silent = gating.gate, losses(gating.reading), silences(gating.reading, gating.measure)
    with_missing_rows = gating.reading.table(MissingPredictionRow)["segment"].unique(maintain_order=True)
    segments = dict.fromkeys([*gating.reading.groups, *with_missing_rows])
    checks = [_opened(gating, *place) for place in product(gating.models, filter(gating.covers, segments))]
    if gate.max_gap is None:
        checks = decide(gating, list(map(judge, checks)))
        checks = _after_few_clusters(gating, checks)
        checks = _after_nothing_checked(gating, checks)
    checks = [_after_silence(gating, check, silent.get((check.model, check.segment))) for check in checks]
    checks = [_after_loss(gating, check, lost.get(check.segment)) for check in checks]
    if gate.max_gap is None:
        return checks
    # A group without a value takes no part in a gap, so the model's fault there is a check of its own.
    return [*within_gap(gating, gate.max_gap), *(check for check in checks if check.blocks)]


def _opened(gating: Gating, model: str, segment: str) -> Check:
    """With a reason already if there is nothing to judge."""
    group, value = gating.reading.groups.get(segment), gating.estimates.value((model, segment))
    check = Check(model, segment, value, limit=gating.first_limit)
    if group is None:
        return replace(check, reason="has no value, as every row was dropped.")
    if (model, segment) not in gating.estimates.rows:
        return replace(check, reason="has no value. This task does not compute it.", blocks=True)
    if value is None:
        return replace(check, reason=f"has no value. {gating.estimates.rows[model, segment].note or ''}".strip())
    if gating.estimates.is_small(group):
        return replace(check, reason=gating.too_few(gating.estimates.rows_in(group)))
    return check


def _judged(gating: Gating, earlier: Previous | Pinned, check: Check) -> Check:
    if check.reason or check.value is None:
        return check
    if gating.gate.no_worse_than in ("previous", "reference"):
        return earlier.compare(check)
    if gating.gate.against_baseline:
        return against_baseline(gating, check)
    limited = within_limits(gating, check, check.value)
    return limited if gating.gate.strictness == "point" else against_limits(gating, limited)


def _after_few_clusters(gating: Gating, checks: list[Check]) -> list[Check]:
    """Where clusters leave no group of a column enough for a test, the gate could never fail there."""
    reading, untestable = gating.reading, set[str]()
    tested = {check.segment for check in checks if check.gain}
    for groups in reading.columns.values() if reading.settings.cluster else ():
        if all(group.rarest_class_effective < FEWEST_OF_A_CLASS for group in groups):
            # Few rows of one class leave a rate of the other testable, so few clusters may be the cause there too.
            none_tested = not any(group.segment in tested for group in groups)
            for group in groups:
                lacks_clusters = none_tested and (group.clusters or 0) < FEWEST_OF_A_CLASS
                if not group.small and (group.rarest_class_rows >= FEWEST_OF_A_CLASS or lacks_clusters):
                    untestable.add(group.segment)
    remedy = "No group of this column has clusters enough for a test. Gate its groups with a plain min or max."
    return [
        check.blocked(remedy, "There is too little data to test that.")
        if check.segment in untestable and check.status == "undecided" and check.value is not None
        else check
        for check in checks
    ]


def _after_nothing_checked(gating: Gating, checks: list[Check]) -> list[Check]:
    """Labels that never come, or groups that the reference lacks, would let a gate on groups pass for good."""
    waits = bool(gating.reading.whole.pending_rows) and gating.measure.metric.needs_labels
    if not waits and gating.gate.no_worse_than != "reference":
        return checks
    checked = {check.model for check in checks if check.status != "undecided"}
    why = "The gate could check no group at all.", "No group at all could be checked."
    return [check if check.model in checked or gating.objects(check) else check.blocked(*why) for check in checks]


def _after_silence(gating: Gating, check: Check, silence: Silence | None) -> Check:
    if silence is None or check.status == "fail" or gating.reading.groups[check.segment].small:
        return check
    if silence.answer is None:
        return replace(check, blocks=True)
    if check.value is not None:
        return _with_value(gating, check).blocked(f"But that leaves out a class: {check.model} {silence.answer}.")
    cause = "" if silence.everywhere else " there, which its rate elsewhere does not explain"
    return replace(check, reason=f"has no value, as {check.model} {silence.answer}{cause}.", blocks=True)


def _after_loss(gating: Gating, check: Check, loss: Loss | None) -> Check:
    """No check passes on the rows that remain. A failure on them still stands."""
    if loss is None or check.status == "fail":
        return check
    check = _with_value(gating, check)
    if check.model in loss.lacking:
        return check.blocked(f"{check.model} has no prediction for {loss.extent(check.model)}.")
    check = check.saying(f"The predictions of {listed([*loss.lacking])} are missing for too many rows to judge.")
    return replace(check, status="undecided", blocks=False) if check.status == "pass" else check


def _with_value(gating: Gating, check: Check) -> Check:
    """A gap gate has said nothing of a group's own value."""
    return replace(check, reason=check.reason or f"is {gating.measure.format(check.value)}.")
