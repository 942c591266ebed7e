"""The findings on the data itself, which limit what can be said of any model."""

from collections.abc import Iterator

from evalreport.judge.finding import Context, Finding
from evalreport.results.reading import Measure, Reading
from evalreport.results.rows import Severity, WarningRow
from evalreport.wording import count, describe_segment, listed, percent

SLIGHT_OPTIMISM_FROM = 100  # positives. A tuned F1 is about 0.03 too high there, and 0.13 with ten
_REPEATED_WARNINGS: dict[str, Severity] = {
    "threshold_unreachable": "warning",
    "flagging_nothing_is_cheaper": "warning",
    "reference_replaced": "warning",
    "ratio_far_above_one": "warning",
    "rows_dropped": "warning",
    "similar_values": "note",
    "not_in_order": "note",
    "suspicious_class": "warning",
    "stray_predictions": "note",
    "threshold_outside_scores": "warning",
    "scores_may_be_misread": "warning",
    "where_unmatched": "warning",
    "repeated_ids": "warning",
    "few_clusters": "warning",
    "too_few_sampled_negatives": "warning",
    "gate_on_tuned_threshold": "note",
}


def _tuned_in_sample(reading: Reading) -> Finding:
    chosen = f"Thresholds were chosen on these same {reading.rows_name}"
    if reading.whole.rarest_class_effective >= SLIGHT_OPTIMISM_FROM:
        return Finding("threshold_tuned_in_sample", "note", f"{chosen}, so the counts are a little optimistic.")
    message = f"{chosen}, with few of one class, so the counts flatter: expect worse on new {reading.rows_name}."
    return Finding("threshold_tuned_in_sample", "note", message)


def _few_rows(reading: Reading, measure: Measure) -> str | None:
    rows, effective = reading.whole.rarest_class_rows, reading.whole.rarest_class_effective
    cause = f"because they share their {reading.settings.cluster}" if reading.settings.cluster else "by their weights"
    worth = f", which count as about {max(effective, 1):,.0f} {cause}" if effective < rows - 0.5 else ""
    if reading.task.kind != "binary":
        evidence = f"The rarest class has {'' if worth else 'only '}{count(rows)} of the {reading.rows_name}{worth}"
        return f"{evidence}, so {measure.title} is rough." if measure.average == "macro" else None
    rare = reading.cases(reading.prevalence <= 0.5)
    if not rows:
        return f"There are no {rare}, so most metrics are undefined."
    if worth:
        return f"The rarer class has {count(rows)} {reading.rows_name}{worth}, so every figure here is rough."
    if reading.task.weight_type == "sampling":  # the class with the fewer rows may have the greater weight
        return f"With only {count(rows)} {reading.rows_name} of one class, every figure here is rough."
    return f"With only {count(rows)} {rare}, every figure here is rough."


def about_the_data(context: Context) -> Iterator[Finding]:
    reading, whole = context.reading, context.reading.whole
    for warning in reading.rows(WarningRow):
        if warning.code in _REPEATED_WARNINGS:
            yield Finding(warning.code, _REPEATED_WARNINGS[warning.code], warning.message, warning.model)
        elif warning.code == "threshold_tuned_in_sample":
            yield _tuned_in_sample(reading)
    if reading.has_labels and whole.rough and (message := _few_rows(reading, context.measure)):
        yield Finding("few_rows", "warning", message)
    if reading.has_labels and reading.task.kind == "binary" and 0.6 < reading.prevalence < 1:
        message = (
            f"The {reading.cases(False)} are the rarer class ({percent(1 - reading.prevalence)}). "
            "If they are what must be found, make them the positive class."
        )
        yield Finding("rare_negative_class", "note", message)
    if small := [
        describe_segment(key) for key, group in reading.groups.items() if group.small and group.column and group.rows
    ]:
        yield Finding(
            "small_groups",
            "note",
            f"Too small to judge, with under {reading.settings.min_rows} {reading.rows_name}: {listed(small, 3)}.",
        )
