"""The findings on why a metric got worse: because the rows changed, or because the model did."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.judge.attribution import MOST_GONE, Change
from evalreport.judge.causes import cause_in_words
from evalreport.judge.finding import Context, Finding
from evalreport.judge.harm import Fallen, harm_z, watched
from evalreport.judge.pending import atypical_flag_rates
from evalreport.results.basis import Basis
from evalreport.results.reading import Measure
from evalreport.results.rows import ChangeRow, Severity
from evalreport.wording import listed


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
        if (split := change.hidden_decay) and not _doubt_about_labels(change):
            return _hidden_decay(change, split)
    return None


def _doubt_about_labels(change: Change) -> str | None:
    """A sentence, if either side was judged on labels that came first for some kind of row."""
    for reading, which in ((change.now, "at hand"), (change.basis.reading, f"in {change.basis.name}")):
        if atypical_flag_rates(reading, change.model):
            return f"But the labels {which} are incomplete and not typical, so the change may not be real."
    return None


def _doubt_about_amounts(change: Change) -> str | None:
    """A sentence, if a cost column adds up to more though mistakes are no more frequent. No split sees amounts."""
    gain = change.steady.gain() if change.measure.metric.adds_up_amounts else None
    if gain and gain.z(0) >= -harm_z(change.now):
        return f"But its {change.steady.measure.title} shows no clear fall, so larger amounts may be the cause."
    return None


def _movement(change: Change) -> str:
    """Follows "its"."""
    measure, split = change.measure, change.splits[0]
    earlier, value = measure.format(split.reference_value), measure.format(split.reference_value + split.total)
    return f"{measure.title} {'fell' if split.total < 0 else 'rose'} from {earlier} in {change.basis.name} to {value}"


def _where(change: Change, fallen: Fallen) -> str:
    """A class that fell pulls down the groups that hold it, so it is named first."""
    if classes := change.fallen_classes():
        return f" on {change.now.class_word} {listed(classes, 3)}"
    return f" in {fallen.names}" if fallen.are_few else ""


def _does_worse(change: Change, fallen: Fallen) -> str:
    everywhere = f" in every {fallen.column} that is large enough to judge" if len(fallen.segments) > 1 else ""
    return f"does worse{_where(change, fallen) or everywhere}"


def _finding(change: Change, code: str, severity: Severity, evidence: str, fallen: Fallen | None = None) -> Finding:
    message, falling = f"For {change.model}, {evidence}", fallen.worth_drawing if fallen else []
    return Finding(code, severity, message, change.model, evidence=f"Its {evidence}", falling=falling)


def _decay_finding(change: Change, evidence: str, fallen: Fallen) -> Finding:
    where = _where(change, fallen)
    caveat = (
        f"does worse than on {change.basis.name}{where}" if change.is_against_a_dataset else f"has got worse{where}"
    )
    return replace(_finding(change, "model_decay", "critical", evidence, fallen), caveat=caveat)


def _decay(change: Change) -> Finding:
    if doubt := _doubt_about_labels(change) or _doubt_about_amounts(change):
        finding = _finding(change, "model_decay", "warning", f"{_movement(change)}. {doubt}")
        return replace(finding, caveat="may have got worse")
    fallen = change.fallen_in(change.splits)
    sentences = [f"{_movement(change)}.", _blame(change, fallen)]
    if change.is_against_a_dataset and "train" in change.basis.name.casefold():
        sentences.append("Against training data, that may be overfitting.")
    earlier, now = change.thresholds
    if change.measure.metric.at_threshold and earlier is not None and now is not None and earlier != now:
        shown = Measure("threshold").format
        sentences.append(f"Its threshold also moved, from {shown(earlier)} to {shown(now)}.")
    return _decay_finding(change, " ".join(sentences), fallen)


def _blame(change: Change, fallen: Fallen) -> str:
    """The larger cause first."""
    does_worse, split = _does_worse(change, fallen), change.partial_excuse
    if split and change.rows_part(split) < -change.harm / 2:
        return f"Most of that comes from {cause_in_words(change, split)}, but the model itself also {does_worse}."
    if split:
        return f"The model itself {does_worse}. Part of it comes from {cause_in_words(change, split)}."
    if change.splits[0].column is None:
        return f"The model {does_worse}, unless the mix has changed: there was no segment column to try."
    return f"The model itself {does_worse}."


def _hidden_decay(change: Change, split: ChangeRow) -> Finding:
    fallen, part = change.fallen_in([split]), change.models_part(split)
    mix = f"the mix by {split.column}" if split.column else "the classes' shares"
    size = change.measure.format_difference(abs(part.size) if part else None)
    evidence = (
        f"{change.measure.title} would be {size} worse than in {change.basis.name}, had {mix} stayed the same. "
        f"The model itself {_does_worse(change, fallen)}, and easier {change.now.rows_name} hide that."
    )
    return _decay_finding(change, evidence, fallen)


def _mix_shift(change: Change, split: ChangeRow) -> Finding:
    fallen = change.fallen_in([] if change.is_from_new_classes(split) else [split])
    sentence, is_sure = _cause(change, split, fallen)
    if doubt := _doubt_about_labels(change):
        sentence, is_sure = f"{sentence} {doubt}", False
    finding = _finding(change, "mix_shift", "warning", f"{_movement(change)}. {sentence}", fallen)
    because = "because" if is_sure else "perhaps because"
    aside = f"scores worse than before, {because} the {change.compared_rows} have changed"
    return replace(finding, aside=aside, cause=cause_in_words(change, split))


def _cause(change: Change, split: ChangeRow, fallen: Fallen) -> tuple[str, bool]:
    """The sentence, and whether it clears the model."""
    z, part = change.now.z, change.models_part(split)
    cause, drop = cause_in_words(change, split), "The drop" if change.measure.metric.sign > 0 else "The rise"
    if split.new_groups and split.gone_groups and split.gone_share > MOST_GONE:
        new, gone = listed(split.new_groups, 3), listed(split.gone_groups, 3)
        swap = f"{drop} comes from a change of groups in {split.column}: {new} in place of {gone}."
        return f"{swap} If that is only a new name, the model has got worse there.", False
    if part is None or change.is_in_doubt(split):
        return f"{drop} may come from {cause}; there is too little data to tell if the model has changed.", False
    if fallen.segments:
        return f"{drop} comes mostly from {cause}, though the model also does worse in {fallen.names}.", True
    scope = "on each class"
    if split.column:
        scope = f"within each other {split.column}" if split.new_groups else f"within each {split.column}"
    is_unchanged = part.z(-change.harm / 2) > z > part.z(0)  # its interval rules out half of the harm, and holds 0
    state = "is unchanged" if is_unchanged else "shows no clear decline"
    return f"{drop} comes from {cause}; {scope} the model {state}.", True
