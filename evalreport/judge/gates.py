"""Each gate's checks, with their status and the reason for it in words."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from evalreport import significance, wording
from evalreport.config import Config
from evalreport.config.decisions import Gate
from evalreport.judge.feasibility import measure_of
from evalreport.judge.gaps import clearest_gap, judged
from evalreport.results import Results
from evalreport.results.reading import Measure, Reading, Record
from evalreport.wording import WHOLE_DATASET, describe_segment

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Previous:
    """The run that `no_worse_than: previous` compares with."""

    results: Results
    difference: str | None  # why it is not comparable


@dataclass
class _Check:
    model: str
    segment: str
    value: float | None
    limit: float | None = None
    status: str = "undecided"
    reason: str = ""
    gain: float = 0  # over the reference, positive when better
    error: float | None = None  # of the gain, if it is to be tested
    column: str | None = None


def _distinct(measure: Measure, value: float, limit: float) -> tuple[str, str]:
    """With enough digits to show a value that is only just past its limit."""
    for digits in range(4, 13):
        if measure.format(value) != measure.format(limit) or abs(value - limit) <= _ROUNDING:
            break
        if f"{value:.{digits}f}" != f"{limit:.{digits}f}":
            return f"{value:.{digits}f}", f"{limit:.{digits}f}"
    return measure.format(value), measure.format(limit)


@dataclass(frozen=True)
class _Gating:
    gate: Gate
    reading: Reading
    measure: Measure
    previous: Previous | None

    @property
    def name(self) -> str:
        gate = self.gate
        limits = [
            f"{words} {limit:g}"
            for words, limit in (("at least", gate.min), ("at most", gate.max))
            if limit is not None
        ]
        rule = " and ".join(limits) or (
            f"gap at most {gate.max_gap:g}" if gate.max_gap is not None
            else f"no worse than {gate.no_worse_than}" if gate.no_worse_than else "better than baseline"
        )  # fmt: skip
        return gate.name or f"{self.measure.title} {rule}" + (f", margin {gate.margin:g}" if gate.margin else "")

    @property
    def models(self) -> list[str]:
        skips = "baseline" in (self.gate.no_worse_than, self.gate.better_than)
        return [
            model
            for model in dict.fromkeys(self.gate.models or self.reading.models)
            if not (skips and model == self.reading.baseline)
        ]

    def covers(self, segment: str) -> bool:
        if self.gate.segments is None:
            return self.gate.max_gap is not None or segment == WHOLE_DATASET
        return self.gate.segments == "all" or set(json.loads(segment)) in map(set, self.gate.segments)

    def checks(self) -> list[_Check]:
        values = self.reading.by_group("metrics", self.measure)
        if self.gate.max_gap is not None:
            return list(self._gaps(values, self.gate.max_gap))
        tests = self.reading.by_group("comparisons", self.measure)
        earlier = (
            Reading(self.previous.results, self.reading.dataset).by_group("metrics", self.measure)
            if self.previous
            else {}
        )
        checks = []
        for model, segment in product(self.models, filter(self.covers, self.reading.groups)):
            record, group = values.get((model, segment), {}), self.reading.groups[segment]
            check = _Check(
                model, segment, record.get("value"), self.gate.max if self.gate.min is None else self.gate.min
            )
            if check.value is None:
                check.reason = f"has no value. {record.get('note') or 'This task does not compute it.'}"
            elif group["small"]:
                check.reason = (
                    f"is not judged on {group['rows']:,} rows, under min_rows ({self.reading.settings['min_rows']})."
                )
            elif self.gate.no_worse_than == "previous":
                self._against_previous(check, record, earlier.get((model, segment)))
            elif self.gate.no_worse_than or self.gate.better_than:
                self._against_baseline(check, values[str(self.reading.baseline), segment], tests.get((model, segment)))
            else:
                self._within_limits(check, check.value)
            checks.append(check)
        self._test([check for check in checks if check.error is not None])
        return checks

    def _within_limits(self, check: _Check, value: float) -> None:
        low, high = self.gate.min, self.gate.max
        below, above = low is not None and value < low - _ROUNDING, high is not None and value > high + _ROUNDING
        check.limit = high if above or low is None else low
        check.status = "fail" if below or above else "pass"
        shown, limit = _distinct(self.measure, value, check.limit or 0)
        relation = (
            "below the minimum"
            if below
            else "above the maximum"
            if above
            else "within the maximum"
            if low is None
            else "which meets the minimum"
        )
        check.reason = f"is {shown}, {relation} of {limit}."

    def _set_reference(self, check: _Check, reference: float, name: str) -> None:
        sign = self.measure.metric.sign
        check.gain = sign * ((check.value or 0) - reference)
        check.limit = reference + sign * self.gate.margin * (1 if self.gate.better_than else -1)
        check.reason = f"is {self.measure.format(check.value)}, against {self.measure.format(reference)} {name}."

    def _against_baseline(self, check: _Check, reference: Record, test: Record | None) -> None:
        if reference["value"] is None:
            check.reason = f"cannot be compared, as the baseline has no value. {reference['note']}"
            return
        self._set_reference(check, reference["value"], f"for {self.reading.baseline}")
        if test and test["verdict"] == "too_small" and check.segment != WHOLE_DATASET:
            check.reason += f" With under {significance.FEWEST_OF_A_CLASS} rows of a class, that is not tested."
        elif test and test["standard_error"] is not None:
            check.error = test["standard_error"]
        else:
            check.reason += " The difference has no standard error, so it cannot be tested."

    def _against_previous(self, check: _Check, record: Record, reference: Record | None) -> None:
        if self.previous and self.previous.difference:
            check.reason = (
                f"cannot be compared with run {self.previous.results.run.run_id}: "
                f"{self.previous.difference}. Start a new history folder."
            )
        elif not (self.previous and reference and reference["value"] is not None):
            check.status = "pass"
            check.reason = f"is {self.measure.format(check.value)}, and there is no earlier value to compare it with."
        else:
            self._set_reference(check, reference["value"], f"in run {self.previous.results.run.run_id}")
            # A value at its limit has no interval; the noise of the other side then decides.
            sides = [
                side if side["low"] is not None else side | {"low": side["value"], "high": side["value"]}
                for side in (reference, record)
            ]
            higher, lower = sides[:: self.measure.metric.sign]
            check.error = significance.unpaired_error(higher, lower, self.reading.z) or (
                0.0 if check.gain >= 0 else None
            )
            check.reason += " Neither has an interval, so the drop cannot be tested." * (check.error is None)

    def _test(self, checks: Sequence[_Check]) -> None:
        """One-sided tests, corrected together."""
        gate, alpha, amount = self.gate, self.reading.alpha, self.measure.format_difference
        gains, errors = np.array([check.gain for check in checks]), np.array([check.error for check in checks], float)
        excess = gains - gate.margin if gate.better_than else -gains - gate.margin
        with np.errstate(all="ignore"):
            z = np.where(errors > 0, excess / errors, np.where(excess > _ROUNDING, np.inf, -np.inf))
        beyond = f" beyond the margin of {amount(gate.margin)}" if gate.margin else ""
        for check, error, p_value in zip(checks, errors, significance.holm(significance.tail(z)), strict=True):
            shown, evidence = p_value < alpha, wording.p_value(p_value)
            check.status = "pass" if shown == bool(gate.better_than) else "fail"
            if gate.better_than:
                check.reason += f" A gain{beyond} is {'' if shown else 'not '}shown ({evidence})."
            elif shown:
                check.reason += f" That is clearly worse{beyond and ',' + beyond} ({evidence})."
            else:
                worst = significance.quantile(1 - alpha / len(checks)) * error - check.gain
                doubt = f"it could be worse by up to {amount(worst)}" if worst > _ROUNDING else "any drop is ruled out"
                check.reason += f" No harm{beyond} is shown; {doubt}."

    def _gaps(self, values: dict[tuple[str, str], Record], limit: float) -> Iterator[_Check]:
        columns = {
            column: groups for column, groups in self.reading.columns.items() if self.covers(groups[0]["segment"])
        }
        amount = self.measure.format_difference
        for model, (column, groups) in product(self.models, columns.items()):
            records = judged(groups, values, model) if values else []
            check = _Check(model, WHOLE_DATASET, None, limit, column=column)
            check.reason = f"has a value and an interval in fewer than two groups of {column} that are large enough."
            if clearest := clearest_gap(records, self.reading.z, limit):
                p_value, higher, lower = clearest
                p_value = min(1, p_value * len(self.models) * len(columns))
                check.status = "fail" if p_value < self.reading.alpha else "pass"
                if check.status == "pass":
                    lower, *_, higher = sorted(records, key=lambda record: record["value"])
                check.value = higher["value"] - lower["value"]
                ends = " to ".join(f"{self.measure.format(end['value'])} in {end['group']}" for end in (higher, lower))
                relation = (
                    "clearly over"
                    if check.status == "fail"
                    else "within"
                    if check.value <= limit
                    else "not clearly over"
                )
                check.reason = (
                    f"ranges by {column} from {ends}. The gap of {amount(check.value)} "
                    f"is {relation} the limit of {amount(limit)}."
                )
            yield check


def check_gates(results: Results, config: Config, previous: Previous | None) -> Iterator[Record]:
    for position, gate in enumerate(config.gates):
        reading = Reading(results, gate.dataset or config.primary)
        measure = measure_of(reading.task, gate.metric, f"gates.{position}", gate.average, gate.class_)
        gating = _Gating(gate, reading, measure, previous)
        for check in gating.checks():
            whole = check.segment == WHOLE_DATASET
            if_undecided = gate.undecided or ("fail" if whole else "pass")
            place = "" if whole else f" in {describe_segment(check.segment)}"
            yield {
                "name": gating.name + (f" by {check.column}" if check.column and not gate.name else ""),
                "dataset": reading.dataset,
                "model": check.model,
                "segment": check.segment,
                "class": measure.class_name,
                "average": measure.average,
                "metric": measure.name,
                "value": check.value,
                "limit": check.limit,
                "status": check.status,
                "reason": f"The {measure.title} of {check.model}{place} {check.reason}",
                "blocks": (if_undecided if check.status == "undecided" else check.status) == "fail",
            }
