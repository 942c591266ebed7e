"""The findings on why a metric got worse: because the rows changed, or because the model did."""

from collections.abc import Iterator

from evalreport.judge.attribution import Change
from evalreport.judge.causes import cause_in_words
from evalreport.judge.finding import Context, Finding
from evalreport.judge.harm import Fallen, watched
from evalreport.judge.pending import atypical_flag_rates
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure
from evalreport.results.rows import ChangeRow


def explain_changes(context: Context) -> Iterator[Finding]:
    if context.basis:
        yield from filter(None, (_explained(context, context.basis, model) for model in context.reading.models))


def _explained(context: Context, basis: Basis, model: str) -> Finding | None:
    """Decay in either metric outweighs a mix that explains the other."""
    changes = []
    for measure in watched(context):
        if splits := context.reading.rows(ChangeRow, model=model, metric=measure.name):
            changes.append(Change(context.reading, basis, model, measure, splits))
    harmed = [change for change in changes if change.is_harm]
    for change in harmed:
        if not change.excuse:
            return _decay(change)
    if harmed and (excuse := harmed[0].excuse):
        return _mix_shift(harmed[0], excuse)
    for change in changes:
        if (split := change.hidden_decay) and not _has_atypical_labels(change):
            return _hidden_decay(change, split)
    return None


def _has_atypical_labels(change: Change) -> bool:
    return any(atypical_flag_rates(reading, change.model) for reading in (change.now, change.basis.reading))


def _movement(change: Change) -> str:
    """Follows "its"."""
    measure, split = change.measure, change.splits[0]
    earlier, value = measure.format(split.reference_value), measure.format(split.reference_value + split.total)
    return f"{measure.title} {'fell' if split.total < 0 else 'rose'} from {earlier} in {change.basis.name} to {value}"


def _where(fallen: Fallen) -> str:
    if fallen.are_few:
        return f" in {fallen.names}"
    return f" in every {fallen.column} that is large enough to judge" if len(fallen.segments) > 1 else ""


def _decay_finding(change: Change, evidence: str, fallen: Fallen) -> Finding:
    caveat = f"has got worse in {fallen.names}" if fallen.are_few else "has got worse"
    message = f"For {change.model}, {evidence}"
    return Finding(
        "model_decay", "critical", message, change.model, caveat, f"Its {evidence}", falling=fallen.worth_drawing
    )


def _decay(change: Change) -> Finding:
    if _has_atypical_labels(change):
        evidence = (
            f"{_movement(change)}. But labels are pending, and those at hand are not typical, so it may not last."
        )
        message, caveat = f"For {change.model}, {evidence}", "may have got worse"
        return Finding("model_decay", "warning", message, change.model, caveat, f"Its {evidence}")
    fallen = change.fallen_in(change.splits)
    sentences = [f"{_movement(change)}.", f"The model itself does worse{_where(fallen)}."]
    if change.splits[0].column is None:
        sentences[-1] = "The classes' shares do not explain that, and there was no segment column to try."
    if change.basis.reading.results.run is change.now.results.run and "train" in change.basis.name.casefold():
        sentences.append("Against training data, that may be overfitting.")
    if split := change.partial_excuse:
        sentences.append(f"Part of it comes from {cause_in_words(change, split)}.")
    earlier, now = change.thresholds
    if change.measure.metric.at_threshold and earlier is not None and now is not None and earlier != now:
        shown = Measure("threshold").format
        sentences.append(f"Its threshold also moved, from {shown(earlier)} to {shown(now)}.")
    return _decay_finding(change, " ".join(sentences), fallen)


def _hidden_decay(change: Change, split: ChangeRow) -> Finding:
    fallen, part = change.fallen_in([split]), change.models_part(split)
    mix = f"the mix by {split.column}" if split.column else "the classes' shares"
    size = change.measure.format_difference(abs(part.size) if part else None)
    evidence = (
        f"{change.measure.title} would be {size} worse than in {change.basis.name}, had {mix} stayed the same. "
        f"The model itself does worse{_where(fallen)}, and easier {change.now.rows_name} hide that."
    )
    return _decay_finding(change, evidence, fallen)


def _mix_shift(change: Change, split: ChangeRow) -> Finding:
    now, part = change.now, change.models_part(split)
    fallen = change.fallen_in([] if change.is_from_new_classes(split) else [split])
    cause, way = cause_in_words(change, split), "drop" if change.measure.metric.sign > 0 else "rise"
    scope = "on each class"
    if split.column:
        scope = f"within each other {split.column}" if split.new_groups else f"within each {split.column}"
    aside = f"It scores worse than before because the {change.compared_rows} have changed"
    # Each claim for the model needs an interval that rules its share of the harm out: all of it, or half.
    if part is None or change.is_in_doubt(split):
        sentence = f"The {way} may come from {cause}; there is too little data to tell if the model has changed."
        aside = f"It scores worse than before, perhaps because the {change.compared_rows} have changed"
    elif fallen.segments:
        sentence = f"The {way} comes mostly from {cause}, though the model also does worse in {fallen.names}."
    elif part.z(-change.harm / 2) > now.z > part.z(0):
        sentence = f"The {way} comes from {cause}; {scope} the model is unchanged."
    else:
        sentence = f"The {way} comes from {cause}; {scope} the model shows no clear decline."
    evidence = f"{_movement(change)}. {sentence}"
    return Finding(
        "mix_shift",
        "warning",
        f"For {change.model}, {evidence}",
        change.model,
        evidence=f"Its {evidence}",
        aside=aside,
        falling=fallen.worth_drawing,
    )
